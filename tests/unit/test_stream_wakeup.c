// SPDX-License-Identifier: MIT
/* Sleeping and waking: none is lost, and an idle stream has none. */
#include <dlfcn.h>
#include <liburing.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "stream/stream.h"
#include "support/live.h"

static sem_t pong;

static int answer(void *context, const struct prof_buffer *buffer)
{
	return sem_post(&pong);
}

#define FEAT_MULTISHOT (1U << 10)
#define FEAT_NO_IOWAIT (1U << 17)

/* What the next stream's kernel is to lack, and what the real one has. */
static uint32_t hidden_features, real_features;

int io_uring_queue_init_params(unsigned int entries, struct io_uring *ring,
			       struct io_uring_params *params)
{
	__typeof__(io_uring_queue_init_params) *real =
		dlsym(RTLD_NEXT, __func__);
	int err = real(entries, ring, params);

	real_features = params->features;
	params->features &= ~hidden_features;
	return err;
}

static struct live *open_for_kernel(struct live *live)
{
	live_open(live);
	hidden_features = 0;
	return live;
}

static void spin_for(uint64_t ns)
{
	const uint64_t until = prof_deadline(ns);

	while (prof_deadline(0) < until)
		;
}

/*
 * Nothing but the doorbell can end a sleep here, so a lost wakeup is a hang.
 * The pauses sweep across the moment at which the drain gives up spinning.
 */
static void ping_pong(struct live *live, enum prof_wait wait)
{
	const char *wanted = getenv("PING_PONGS");
	const unsigned long rounds = wanted ? strtoul(wanted, NULL, 0) : 1500;

	sem_init(&pong, 0, 0);
	live->config.wait = wait;
	live->config.collect = answer;
	live->config.silence_ns = 3600000 * MS;
	live_begin(open_for_kernel(live), 1);
	for (unsigned long i = 0; i < rounds; i++) {
		live_write(live, 0, PER_BUFFER);
		while (sem_wait(&pong))
			;
		spin_for(i * 997 % (1000UL << i % 8));
		if (i % 1024 == 0)
			alarm(100);
	}
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
	assert_int_equal(live_info(live).queues.delivered_buffers, rounds);
}

static void no_wakeup_is_lost_by_io_uring(void **state)
{
	ping_pong(*state, PROF_WAIT_URING);
}

static void no_wakeup_is_lost_by_an_old_io_uring(void **state)
{
	hidden_features = FEAT_NO_IOWAIT;
	ping_pong(*state, PROF_WAIT_URING);
}

static void no_wakeup_is_lost_by_poll(void **state)
{
	ping_pong(*state, PROF_WAIT_POLL);
}

/* Returns the counters of a stream whose shards are all asleep. */
static struct prof_shard_stats await_sleep(struct live *live)
{
	for (;; usleep(200)) {
		const struct prof_shard_stats stats = live_info(live).shards;

		if (stats.sleeps == stats.wakeups + live->config.shards)
			return stats;
	}
}

static void an_idle_stream_wakes_nothing(void **state)
{
	struct live *live = *state;
	struct prof_shard_stats before, after;

	live->config.silence_ns = 3600000 * MS;
	live_run(live_open(live), 1, 100);
	if (!(live->config.flags & PROF_STREAM_NO_DOORBELL))
		live_begin(live, 2);

	/* A wakeup may still be on its way, but no stream of them. */
	for (int tries = 0; tries < 5; tries++) {
		before = await_sleep(live);
		usleep(50000);
		after = live_info(live).shards;
		if (after.wakeups == before.wakeups)
			break;
	}
	assert_int_equal(after.wakeups, before.wakeups);
	assert_int_equal(after.spins, before.spins);
	assert_int_equal(after.link_ops, before.link_ops);
}

static void with_no_doorbell_the_watcher_rests_between_runs(void **state)
{
	struct live *live = *state;

	live->config.flags |= PROF_STREAM_NO_DOORBELL;
	an_idle_stream_wakes_nothing(state);
}

static void with_no_doorbell_records_come_all_the_same(void **state)
{
	struct live *live = *state;

	live->config.flags |= PROF_STREAM_NO_DOORBELL;
	live_open(live);
	for (uint64_t run = 1; run <= 3; run++) {
		live_begin(live, run);
		for (uint32_t i = 1; i <= 5; i++) {
			live_write(live, i % 2, PER_BUFFER);
			eventually(live->seen[run] == i * PER_BUFFER);
		}
		live_end(live, run);
		live_finish(live, run, PROF_VERDICT_COMPLETE);
	}
}

/* Far more rings than a completion queue holds, while none is reaped. */
static void a_storm_of_doorbells_does_not_end_the_wakeups(void **state)
{
	struct live *live = *state;

	live->config.silence_ns = 3600000 * MS;
	live_begin(open_for_kernel(live), 1);
	for (uint32_t i = 1; i <= 3; i++) {
		await_sleep(live);
		live_wedge(live, 0);
		for (int ring = 0; ring < 5000; ring++)
			assert_ok(prof_stream_doorbell(live->stream, 0));
		gate_open(&live->gate);
		eventually(live->seen[1] == (2 * i - 1) * PER_BUFFER);
		await_sleep(live);
		live_write(live, 0, PER_BUFFER);
		eventually(live->seen[1] == 2 * i * PER_BUFFER);
	}
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void an_old_io_uring_outlasts_a_storm_too(void **state)
{
	hidden_features = FEAT_NO_IOWAIT;
	a_storm_of_doorbells_does_not_end_the_wakeups(state);
}

static void a_spurious_wakeup_delivers_nothing(void **state)
{
	struct live *live = live_open(*state);

	live_begin(live, 1);
	for (int i = 0; i < 20; i++) {
		const uint64_t wakeups = await_sleep(live).wakeups;

		assert_ok(prof_stream_doorbell(live->stream, i % 2));
		eventually(live_info(live).shards.wakeups > wakeups);
	}
	assert_int_equal(live_info(live).queues.buffers, 0);
	live_write(live, 0, 100);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void a_spinning_drain_never_sleeps(void **state)
{
	struct live *live = *state;

	live->config.wait = PROF_WAIT_SPIN;
	live->config.shards = 1;
	live_run(live_open(live), 1, 30);
	assert_int_equal(live_info(live).wait, PROF_WAIT_SPIN);
	assert_int_equal(live_info(live).shards.sleeps, 0);
}

/* As a container's policy does. It holds for this thread and those it makes. */
static void *open_with_io_uring_forbidden(void *arg)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { 4, rules };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		return NULL;
	return live_open(arg);
}

static void without_io_uring_the_drain_polls_and_says_so(void **state)
{
	pthread_t thread;
	struct live *live;

	assert_ok(pthread_create(&thread, NULL, open_with_io_uring_forbidden,
				 *state));
	pthread_join(thread, (void **)&live);
	if (!live) {
		print_message("# this kernel has no seccomp filters\n");
		skip();
	}
	assert_int_equal(live_info(live).wait, PROF_WAIT_POLL);
	assert_int_equal(live->warnings, 1);
	assert_non_null(strstr(live->warning, "io_uring"));
	await_sleep(live);
	live_run(live, 1, 500);
}

static void without_multishot_the_drain_polls_and_says_so(void **state)
{
	struct live *live;

	hidden_features = FEAT_MULTISHOT | FEAT_NO_IOWAIT;
	live = open_for_kernel(*state);
	assert_int_equal(live_info(live).wait, PROF_WAIT_POLL);
	assert_int_equal(live->warnings, 1);
	assert_non_null(strstr(live->warning, "no multishot poll"));
	await_sleep(live);
	live_run(live, 1, 500);
}

/* epoll_wait() is never restarted, so it shows any interruption. */
static int idle_for(int ms)
{
	int fd = epoll_create1(0), err;
	struct epoll_event event;

	err = epoll_wait(fd, &event, 1, ms) < 0 ? errno : 0;
	close(fd);
	return err;
}

/* The kernel takes a ring apart later, and nothing tells when. */
static void the_programs_thread_is_never_interrupted(void **state)
{
	struct live *live = open_for_kernel(*state);
	const uint32_t wait = live_info(live).wait;

	for (uint64_t run = 1; run <= 3; run++) {
		await_sleep(live);
		live_run(live, run, 100);
		assert_ok(prof_stream_stop(live->stream, 0, PATIENT));
		assert_ok(prof_stream_start(live->stream));
	}
	await_sleep(live);
	live_run(live, 4, 100);
	assert_int_equal(live_info(live).wait, wait);
	live_close(live);
	assert_int_equal(idle_for(200), 0);
}

static void nor_is_it_by_an_old_io_uring(void **state)
{
	hidden_features = FEAT_NO_IOWAIT;
	the_programs_thread_is_never_interrupted(state);
}

static atomic_int collector_errno;

static int block(void *context, const struct prof_buffer *buffer)
{
	struct live *live = context;

	sem_post(&pong);
	collector_errno = idle_for(100);
	live->seen[1]++;
	return 0;
}

static void a_doorbell_does_not_interrupt_a_collector(void **state)
{
	struct live *live = *state;

	sem_init(&pong, 0, 0);
	live->config.collect = block;
	live_begin(live_open(live), 1);
	if (!(real_features & FEAT_NO_IOWAIT)) {
		print_message("# this kernel cannot defer a drain's wakeups\n");
		skip();
	}
	await_sleep(live);
	live_write(live, 0, PER_BUFFER);
	while (sem_wait(&pong))
		;
	while (!live->seen[1]) {
		assert_ok(prof_stream_doorbell(live->stream, 0));
		usleep(1000);
	}
	assert_int_equal(collector_errno, 0);
}

#define LIVE_THREADED(test) \
	LIVE_ONCE(test), LIVE_CASE(test, "threads", THREADS, SHARED)

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ALL(no_wakeup_is_lost_by_io_uring),
		LIVE_THREADED(no_wakeup_is_lost_by_an_old_io_uring),
		LIVE_THREADED(no_wakeup_is_lost_by_poll),
		LIVE_THREADED(an_idle_stream_wakes_nothing),
		LIVE_CASE(an_idle_stream_wakes_nothing, "copy", INLINE, COPY),
		LIVE_THREADED(with_no_doorbell_the_watcher_rests_between_runs),
		LIVE_ALL(with_no_doorbell_records_come_all_the_same),
		LIVE_THREADED(a_storm_of_doorbells_does_not_end_the_wakeups),
		LIVE_ONCE(an_old_io_uring_outlasts_a_storm_too),
		LIVE_THREADED(a_spurious_wakeup_delivers_nothing),
		LIVE_THREADED(a_spinning_drain_never_sleeps),
		LIVE_THREADED(without_io_uring_the_drain_polls_and_says_so),
		LIVE_ONCE(without_multishot_the_drain_polls_and_says_so),
		LIVE_THREADED(the_programs_thread_is_never_interrupted),
		LIVE_ONCE(nor_is_it_by_an_old_io_uring),
		LIVE_ONCE(a_doorbell_does_not_interrupt_a_collector),
	};

	return live_main(tests);
}
