// SPDX-License-Identifier: MIT
/* Starting, stopping and closing; threads, forks and warnings. */
#include <signal.h>
#include <sys/wait.h>

#include "support/footprint.h"
#include "support/live.h"

static void start_is_idempotent_and_nothing_flows_before_it(void **state)
{
	struct live *live = *state;
	size_t threads;

	live->config.flags |= PROF_STREAM_STOPPED;
	live_open(live);
	live_begin(live, 1);
	live_write(live, 0, 2 * PER_BUFFER);
	if (live->config.mode != PROF_MODE_THREADLESS)
		assert_int_equal(live->seen[1], 0);
	assert_ok(prof_stream_start(live->stream));
	threads = footprint().threads;
	assert_ok(prof_stream_start(live->stream));
	assert_true(footprint().threads <= threads);
	live_write(live, 0, 100);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void stop_drains_first_and_start_resumes(void **state)
{
	struct live *live = live_open(*state);

	live_begin(live, 1);
	for (uint32_t i = 1; i <= 20; i++) {
		live_write(live, 0, 10 * PER_BUFFER);
		live_write(live, 1, 10 * PER_BUFFER);
		assert_ok(prof_stream_stop(live->stream, 0, PATIENT));
		assert_int_equal(live->seen[1], i * 20 * PER_BUFFER);
		assert_ok(prof_stream_stop(live->stream, 0, PATIENT));
		assert_ok(prof_stream_start(live->stream));
	}
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void stop_and_start_lose_nothing_under_load(void **state)
{
	struct live *live = live_open(*state);

	live_announce(live, 1, PROF_ALL_KINDS);
	live_load(live, 1);
	for (uint32_t i = 0; i < 20; i++) {
		const uint64_t seen = live->seen[1];

		eventually(live->seen[1] > seen);
		assert_ok(prof_stream_stop(live->stream,
					   i % 2 ? PROF_STOP_NO_DRAIN : 0,
					   PATIENT));
		assert_ok(prof_stream_start(live->stream));
	}
	live_unload(live);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void start_does_not_mind_an_event_loop_in_mid_step(void **state)
{
	struct live *live = live_open(*state);

	live_begin(live, 1);
	live_wedge(live, 0);
	assert_refused(prof_stream_stop(live->stream, PROF_STOP_NO_DRAIN,
					BRIEF),
		       -ETIMEDOUT, "stepping");
	assert_ok(prof_stream_start(live->stream));
	gate_open(&live->gate);
	live_write(live, 0, 100);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void a_stop_with_no_drain_does_not_touch_the_device(void **state)
{
	struct live *live = *state;
	unsigned int accesses;

	live_open(live);
	live_begin(live, 1);
	pump_stop(&live->pump);
	assert_ok(prof_stream_stop(live->stream, PROF_STOP_NO_DRAIN, PATIENT));
	accesses = live->card.accesses;
	live_write(live, 0, PER_BUFFER);
	assert_ok(prof_stream_stop(live->stream, PROF_STOP_NO_DRAIN, PATIENT));
	live_close(live);
	assert_int_equal(live->card.accesses, accesses);
	assert_int_equal(live->seen[1], 0);
}

static void close_delivers_what_was_published(void **state)
{
	struct live *live = live_open(*state);
	struct prof_cut *forgotten;

	live_begin(live, 1);
	live_write(live, 0, 101);
	live_end(live, 1);
	live_begin(live, 2);
	live_write(live, 1, 3 * PER_BUFFER);
	assert_ok(prof_run_cut(live->stream, 2, &forgotten));
	live_close(live);
	assert_int_equal(live->seen[1], 101);
	assert_int_equal(live->seen[2], 3 * PER_BUFFER);
}

static void close_frees_nothing_that_is_held(void **state)
{
	struct live *live = live_open(*state);

	live->holding = 1;
	live_begin(live, 1);
	live_write(live, 0, 1);
	live_end(live, 1);
	eventually(live->nr_held);
	pump_stop(&live->pump);
	assert_refused(prof_stream_close(live->stream, prof_deadline(50 * MS)),
		       -EBUSY, "");
	live_release(live);
	live_close(live);
}

static struct live *use_the_card(struct live *live)
{
	if (!live->card.copy)
		live->config.memory = &card_shared_ops;
	return live;
}

static void a_runtimes_memory_is_zeroed_used_and_released_once(void **state)
{
	struct live *live = live_open(use_the_card(*state));

	assert_string_equal(live->card.calls, "AR");
	assert_int_equal(live_info(live).address, 1ULL << 62);
	live_run(live, 1, 500);
	live_close(live);
	assert_string_equal(live->card.calls, "ARSUF");
}

static void a_failed_release_is_reported_and_tried_again(void **state)
{
	struct live *live = live_open(use_the_card(*state));
	static const char *const done[] = { "AR", "ARS", "ARSU" };

	live_run(live, 1, 10);
	pump_stop(&live->pump);
	for (size_t i = 0; i < 3; i++) {
		live->card.refuse = "SUF"[i];
		assert_refused(prof_stream_close(live->stream, PATIENT), -EBUSY,
			       strerror(EREMOTEIO));
		assert_string_equal(live->card.calls, done[i]);
	}
	live_close(live);
	assert_string_equal(live->card.calls, "ARSUF");
}

static struct live *half_close(void **state)
{
	struct live *live = live_open(use_the_card(*state));

	pump_stop(&live->pump);
	live->card.refuse = 'S';
	assert_refused(prof_stream_close(live->stream, PATIENT), -EBUSY,
		       "stop the producer");
	return live;
}

/* A producer that will not stop is what gets a device reset. */
static void a_half_closed_stream_can_be_abandoned(void **state)
{
	struct live *live = half_close(state);

	assert_ok(prof_stream_abandon(live->stream, PATIENT));
	live_close(live);
	assert_string_equal(live->card.calls, "ARUF");
}

static void a_child_does_not_release_a_half_closed_stream(void **state)
{
	struct live *live = half_close(state);
	pid_t child = fork();
	int status;

	if (!child) {
		must(!prof_stream_close(live->stream, PROF_FOREVER));
		must(!strcmp(live->card.calls, "AR"));
		must(prof_stream_abandon(live->stream, 0) == -ECHILD);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static atomic_uint threads_made, threads_checked;

static int make_thread(void *context, pthread_t *thread, const char *name,
		       void *(*main)(void *), void *arg)
{
	must(!strncmp(name, "prof", 4) && strlen(name) < 16);
	threads_made++;
	return -pthread_create(thread, NULL, main, arg);
}

static pthread_t test_thread;

static int check_thread(void *context, const struct prof_buffer *buffer)
{
	sigset_t blocked;
	char name[16];

	must(!pthread_equal(pthread_self(), test_thread));
	must(!pthread_getname_np(pthread_self(), name, sizeof(name)));
	must(!strncmp(name, "prof", 4));
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	must(sigismember(&blocked, SIGINT) && sigismember(&blocked, SIGTERM) &&
	     sigismember(&blocked, SIGRTMIN + 1));
	threads_checked++;
	return 0;
}

static void library_threads_are_named_and_block_signals(void **state)
{
	struct live *live = *state;
	sigset_t blocked;

	test_thread = pthread_self();
	live->config.collect = check_thread;
	for (int own = 0; own < 2; own++) {
		threads_checked = 0;
		live->config.create_thread = own ? make_thread : NULL;
		live_open(live);
		live_begin(live, 1);
		live_write(live, 0, PER_BUFFER);
		live_write(live, 1, PER_BUFFER);
		eventually(threads_checked == 2);
		live_close(live);
	}
	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	assert_false(sigismember(&blocked, SIGINT));
}

static void the_runtime_makes_every_thread(void **state)
{
	static const unsigned int least[] = { [PROF_MODE_INLINE] = 2,
					      [PROF_MODE_THREADS] = 4,
					      [PROF_MODE_THREADLESS] = 0 };
	struct live *live = *state;
	const struct footprint before = footprint();

	threads_made = 0;
	live->config.create_thread = make_thread;
	assert_ok(prof_stream_open(&live->config, &live->stream));
	assert_true(threads_made >= least[live->config.mode]);
	assert_true(footprint().threads <= before.threads + threads_made);
	live_close(live);
	assert_footprint(&before);
}

/* No loop runs here: the test's one thread does everything. */
static void a_threadless_stream_needs_no_thread_at_all(void **state)
{
	struct live *live = *state;

	threads_made = 0;
	live->config.create_thread = make_thread;
	live->kinds[0].policy = PROF_POLICY_DROP;
	live_open(live);
	pump_stop(&live->pump);
	live_begin(live, 1);
	for (uint32_t i = 1; i <= 50; i++) {
		live_write(live, i % 2, 2 * PER_BUFFER);
		assert_int_equal(prof_stream_step(live->stream), 1);
		while (prof_stream_step(live->stream))
			;
		assert_int_equal(live->seen[1], i * 2 * PER_BUFFER);
	}
	live_write(live, 0, 5);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
	assert_int_equal(threads_made, 0);
	assert_int_equal(live_info(live).wait, PROF_WAIT_POLL);
}

static void act_as_a_child(struct live *live)
{
	struct prof_cut *cut;

	alarm(30);
	must(prof_run_begin(live->stream, 9, 1) == -ECHILD);
	must(prof_run_cut(live->stream, 1, &cut) == -ECHILD);
	must(prof_stream_quiesce(live->stream, PROF_FOREVER) == -ECHILD);
	must(prof_stream_stop(live->stream, 0, PROF_FOREVER) == -ECHILD);

	/* A child that goes on writing must reach nothing of its parent's. */
	if (!live->card.copy && live->lane[0].header)
		memset(live->lane[0].header, 0xee, live->kinds[0].buffer_size);
	prof_stream_close(live->stream, PROF_FOREVER);
	_exit(0);
}

static void a_forked_child_neither_hangs_nor_disturbs(void **state)
{
	struct live *live = live_open(*state);
	int status;

	live_announce(live, 1, PROF_ALL_KINDS);
	live_load(live, 1);
	for (int i = 0; i < 5; i++) {
		const uint64_t seen = live->seen[1];
		pid_t child;

		eventually(live->seen[1] > seen);
		child = fork();
		if (!child)
			act_as_a_child(live);
		assert_int_equal(waitpid(child, &status, 0), child);
		assert_int_equal(status, 0);
	}
	live_unload(live);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
	live_run(live, 2, 100);
}

static void silence_in_mid_run_draws_one_warning_each_time(void **state)
{
	const useconds_t many_periods = 20000;
	struct live *live = *state;

	live->config.silence_ns = 2 * MS;
	live_open(live);
	live_begin(live, 1);
	usleep(many_periods);
	assert_int_equal(live->warnings, 0);
	for (unsigned int i = 1; i <= 2; i++) {
		live_write(live, 0, PER_BUFFER);
		eventually(live->warnings >= i);
		usleep(many_periods);
		assert_int_equal(live->warnings, i);
	}
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
	usleep(many_periods);
	assert_int_equal(live->warnings, 2);
}

static void a_device_that_has_gone_is_not_taken_for_hung(void **state)
{
	struct live *live = *state;
	unsigned int warnings;

	live->config.silence_ns = 100 * MS;
	live_begin(live_open(live), 1);
	live_write(live, 0, PER_BUFFER);
	eventually(live->seen[1] == PER_BUFFER);
	assert_ok(prof_stream_abandon(live->stream, PATIENT));
	warnings = live->warnings;
	usleep(300000);
	assert_int_equal(live->warnings, warnings);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ALL(start_is_idempotent_and_nothing_flows_before_it),
		LIVE_ALL(stop_drains_first_and_start_resumes),
		LIVE_ALL(stop_and_start_lose_nothing_under_load),
		LIVE_CASE(start_does_not_mind_an_event_loop_in_mid_step,
			  "threadless", THREADLESS, SHARED),
		LIVE_COPY(a_stop_with_no_drain_does_not_touch_the_device),
		LIVE_ALL(close_delivers_what_was_published),
		LIVE_ALL(close_frees_nothing_that_is_held),
		LIVE_ALL(a_runtimes_memory_is_zeroed_used_and_released_once),
		LIVE_ALL(a_failed_release_is_reported_and_tried_again),
		LIVE_ALL(a_half_closed_stream_can_be_abandoned),
		LIVE_ONCE(a_child_does_not_release_a_half_closed_stream),
		LIVE_ONCE(library_threads_are_named_and_block_signals),
		LIVE_CASE(library_threads_are_named_and_block_signals,
			  "threads", THREADS, SHARED),
		LIVE_SHARED(the_runtime_makes_every_thread),
		LIVE_CASE(a_threadless_stream_needs_no_thread_at_all, "shared",
			  THREADLESS, SHARED),
		LIVE_CASE(a_threadless_stream_needs_no_thread_at_all, "copy",
			  THREADLESS, COPY),
		LIVE_ALL(a_forked_child_neither_hangs_nor_disturbs),
		LIVE_ALL(silence_in_mid_run_draws_one_warning_each_time),
		LIVE_ONCE(a_device_that_has_gone_is_not_taken_for_hung),
	};

	return live_main(tests);
}
