// SPDX-License-Identifier: MIT
/* Set-up that is refused, or fails at any step, leaves nothing behind. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "support/footprint.h"
#include "support/live.h"

/* The linker sends the library's allocations here. This many more succeed. */
static __thread int allowed = -1;
static bool refused;

static bool refuses(void)
{
	if (allowed < 0 || allowed--)
		return false;
	refused = true;
	errno = ENOMEM;
	return true;
}

#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name

WRAP(malloc);
WRAP(calloc);
WRAP(realloc);
WRAP(aligned_alloc);
WRAP(strdup);
WRAP(mmap);

void *__wrap_malloc(size_t size)
{
	return refuses() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
	return refuses() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *old, size_t size)
{
	return refuses() ? NULL : __real_realloc(old, size);
}

void *__wrap_aligned_alloc(size_t align, size_t size)
{
	return refuses() ? NULL : __real_aligned_alloc(align, size);
}

char *__wrap_strdup(const char *text)
{
	return refuses() ? NULL : __real_strdup(text);
}

void *__wrap_mmap(void *at, size_t size, int prot, int flags, int fd,
		  off_t offset)
{
	return refuses() ? MAP_FAILED :
			   __real_mmap(at, size, prot, flags, fd, offset);
}

static int make_thread(void *context, pthread_t *thread, const char *name,
		       void *(*main)(void *), void *arg)
{
	return refuses() ? -EAGAIN : -pthread_create(thread, NULL, main, arg);
}

/* A first stream, so that what is set up once in a process is there. */
static struct footprint warm_up(struct live *live)
{
	live_run(live_open(live), 1, 10);
	live_close(live);
	return footprint();
}

/* Returns the result of opening, after checking that nothing is left of it. */
static int open_and_close(struct live *live, const struct footprint *before)
{
	struct prof_stream *stream = NULL;
	const char *calls = live->card.calls;
	int err;

	live->card.calls[0] = '\0';
	err = prof_stream_open(&live->config, &stream);
	allowed = -1;
	if (err) {
		assert_true(err < 0 && *prof_last_error());
		assert_null(stream);
	} else {
		live->card.fail_at = 0;
		assert_ok(prof_stream_close(stream, PATIENT));
	}
	assert_int_equal(!strchr(calls, 'A'), !strchr(calls, 'F'));
	assert_int_equal(!strchr(calls, 'R'), !strchr(calls, 'U'));
	if (before)
		assert_footprint(before);
	return err;
}

static void each_allocation_and_thread_fails_in_turn(void **state)
{
	struct live *live = *state;
	struct footprint before;
	int nth = 0, failures = 0;

	live->config.create_thread = make_thread;
	live->config.keep_bytes = 1 << 20;
	before = warm_up(live);
	do {
		refused = false;
		allowed = nth++;
		failures += open_and_close(live, &before) != 0;
	} while (refused);
	assert_true(failures > 10);
	live_run(live_open(live), 1, 100);
}

static void each_descriptor_fails_in_turn(void **state)
{
	struct live *live = *state;
	const struct footprint before = warm_up(live);
	struct rlimit limit, tight;
	int failures = 0, err;

	getrlimit(RLIMIT_NOFILE, &limit);
	tight = (struct rlimit){ 3, limit.rlim_max };
	do {
		assert_ok(setrlimit(RLIMIT_NOFILE, &tight));
		err = open_and_close(live, NULL);
		assert_ok(setrlimit(RLIMIT_NOFILE, &limit));
		assert_footprint(&before);
		assert_true(!err || err == -EMFILE);
		failures += err != 0;
		tight.rlim_cur++;
	} while (err);
	assert_true(failures > 2);
}

static void a_limit_on_file_size_is_an_error_and_no_signal(void **state)
{
	struct live *live = *state;
	struct rlimit limit, tight;
	int err;

	getrlimit(RLIMIT_FSIZE, &limit);
	tight = (struct rlimit){ 4096, limit.rlim_max };
	assert_ok(setrlimit(RLIMIT_FSIZE, &tight));
	err = prof_stream_open(&live->config, &live->stream);
	assert_ok(setrlimit(RLIMIT_FSIZE, &limit));
	assert_refused(err, -EFBIG, "ulimit -f");
}

static void each_operation_of_the_runtimes_fails_in_turn(void **state)
{
	struct live *live = *state;
	struct footprint before;
	unsigned int accesses;

	live->config.stall_ns = MS;
	before = warm_up(live);
	for (const char *call = "AR"; *call; call++) {
		live->card.refuse = *call;
		assert_int_equal(open_and_close(live, &before), -EREMOTEIO);
	}

	live->config.flags |= PROF_STREAM_STOPPED;
	live->card.accesses = 0;
	assert_ok(open_and_close(live, &before));
	accesses = live->card.accesses;
	for (unsigned int nth = 1; nth <= accesses; nth++) {
		live->card.fail_at = live->card.accesses + nth;
		open_and_close(live, &before);
	}
	live->card.dead = true;
	assert_int_equal(open_and_close(live, &before), -EIO);
}

static void a_thousand_streams_of_changing_shape_leave_nothing(void **state)
{
	struct live *live = *state;
	const struct footprint before = warm_up(live);

	for (uint32_t i = 0; i < 1000; i++) {
		live->card.copy = i % 7 == 0;
		live->config.memory = live->card.copy ? &card_copy_ops : NULL;
		live->config.link = live->card.copy ? PROF_LINK_COPY :
						      PROF_LINK_SHARED;
		live->config.mode = i % 3;
		live->config.wait = i % 11 ? PROF_WAIT_POLL : PROF_WAIT_URING;
		live->config.queues = 1 + i % LIVE_QUEUES;
		live->config.shards = 1 + (i % 16 == 3);
		live->config.max_runs = 1 + i % 5;
		live->config.journal_size = 4096;
		live->kinds[0].lanes = 1 + i % 13;
		live->kinds[0].slots = 2 << i % 3;
		live->kinds[0].buffer_size = 128 + 64 * (i % 17);
		live_run(live_open(live), i, 5);
		live_close(live);
	}
	assert_footprint(&before);
}

/* Opening with @value in @member fails at once, in words that have @text. */
static void refuse(struct live *live, uint32_t *member, uint32_t value,
		   const char *text)
{
	const uint32_t good = *member;

	*member = value;
	assert_refused(prof_stream_open(&live->config, &live->stream), -EINVAL,
		       text);
	*member = good;
}

static void a_mistyped_collector_is_answered_with_the_choices(void **state)
{
	struct live *live = *state;

	live->kinds[0].collector = "timeline";
	live->config.collectors = "timelime";
	assert_refused(prof_stream_open(&live->config, &live->stream), -EINVAL,
		       "timelime: choose from timeline, all and none");

	/* The environment's names may be meant for another stream. */
	live->config.flags &= ~PROF_STREAM_NO_ENV;
	setenv("PROFRING_COLLECT", "timeline,other", 1);
	live_open(live);
	unsetenv("PROFRING_COLLECT");
	assert_non_null(strstr(live->warning, "other: choose from timeline"));
	live_run(live, 1, 10);
}

static void a_shape_past_a_limit_is_refused_by_name(void **state)
{
	struct live *live = *state;
	struct prof_config *config = &live->config;
	struct prof_kind *kind = &live->kinds[0];

	refuse(live, &config->queues, 257, "256");
	refuse(live, &config->queues, UINT32_MAX, "256");
	refuse(live, &config->shards, 3, "shards");
	refuse(live, &config->shards, 65, "64");
	refuse(live, &config->nr_kinds, 0, "kind");
	refuse(live, &config->nr_kinds, 33, "32");
	refuse(live, &config->max_runs, 65, "64");
	refuse(live, &config->ready_slots, 3, "power of two");
	refuse(live, &config->ready_slots, 1 << 17, "65536");
	refuse(live, &config->journal_size, UINT32_MAX, "64 MiB");
	refuse(live, &config->flags, 1U << 31, "flag");
	refuse(live, &config->mode, 3, "mode");
	refuse(live, &config->wait, 3, "wait");
	refuse(live, &config->link, 2, "link");
	refuse(live, &config->reserved, 1, "reserved");
	refuse(live, &kind->lanes, 4097, "4096");
	refuse(live, &kind->lanes, UINT32_MAX, "4096");
	refuse(live, &kind->slots, 3, "power of two");
	refuse(live, &kind->slots, 2048, "1024");
	refuse(live, &kind->record_size, 18, "4 bytes");
	refuse(live, &kind->record_size, 4, "number");
	refuse(live, &kind->record_size, 68, "one record");
	refuse(live, &kind->buffer_size, (4 << 20) + 1, "4 MiB");
	refuse(live, &kind->buffer_size, UINT32_MAX, "4 MiB");
	refuse(live, &kind->buffers, 1, "buffers");
	refuse(live, &kind->buffers, 262145, "262144");
	refuse(live, &kind->max_buffers, UINT32_MAX, "262144");
	refuse(live, &kind->policy, 2, "policy");
	live_run(live_open(live), 1, 10);
}

/* Or the device's address would be taken for a host pointer. */
static void a_copy_links_operations_are_refused_on_a_shared_one(void **state)
{
	struct live *live = *state;

	refuse(live, &live->config.link, PROF_LINK_SHARED, "PROF_LINK_COPY");
	assert_string_equal(live->card.calls, "");
}

static void a_shape_at_the_limits_is_taken(void **state)
{
	struct live *live = *state;

	live->config.queues = PROF_MAX_QUEUES;
	live->config.shards = PROF_MAX_SHARDS;
	live->config.nr_kinds = PROF_MAX_KINDS;
	for (uint32_t i = 0; i < PROF_MAX_KINDS; i++)
		live->kinds[i].lanes = PROF_MAX_LANES / PROF_MAX_KINDS;
	assert_ok(prof_stream_open(&live->config, &live->stream));
	assert_int_equal(live_info(live).layout->lanes, PROF_MAX_LANES);
	for (uint64_t run = 0; run < PROF_MAX_RUNS; run++)
		assert_ok(prof_run_begin(live->stream, run, PROF_ALL_KINDS));
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));
}

static void a_missing_device_is_no_fallback(void **state)
{
	struct live *live = *state;

	live->config.device = "/nonexistent/prof9";
	assert_refused(prof_stream_open(&live->config, &live->stream), -ENOENT,
		       "/nonexistent/prof9");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ALL(each_allocation_and_thread_fails_in_turn),
		LIVE_ALL(each_descriptor_fails_in_turn),
		LIVE_ONCE(a_mistyped_collector_is_answered_with_the_choices),
		LIVE_ONCE(a_limit_on_file_size_is_an_error_and_no_signal),
		LIVE_COPY(each_operation_of_the_runtimes_fails_in_turn),
		LIVE_ONCE(a_thousand_streams_of_changing_shape_leave_nothing),
		LIVE_ONCE(a_shape_past_a_limit_is_refused_by_name),
		LIVE_CASE(a_copy_links_operations_are_refused_on_a_shared_one,
			  "inline", INLINE, COPY),
		LIVE_ONCE(a_shape_at_the_limits_is_taken),
		LIVE_ONCE(a_missing_device_is_no_fallback),
	};

	return live_main(tests);
}
