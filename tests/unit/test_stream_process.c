// SPDX-License-Identifier: MIT
/* A producer in another process, of this word size or of 32 bits. */
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "support/live.h"

#define RUN 0x100000003ULL /* both halves matter */
#define RECORDS 5001 /* for each lane */
#define FDS 3 /* the memory, and two doorbells */

static int produce(void)
{
	static const int fds[FDS] = { 3, 4, 5 };
	static struct live live;

	must(!prof_producer_attach(&live.producer, fds, FDS));
	for (uint32_t i = 0; i < 2; i++) {
		must(!prof_queue_init(&live.queue[i], &live.producer, i));
		must(!prof_lane_init(&live.lane[i], &live.queue[i], 0, i, 0));
		must(!prof_queue_begin(&live.queue[i], RUN));
		must(live_write(&live, i, RECORDS) == RECORDS);
		must(!prof_queue_end(&live.queue[i], RUN));
	}
	prof_producer_detach(&live.producer);
	return 0;
}

/* Returns the error in starting @argv, which finds the stream from fd 3 on. */
static int be_fed_by(struct live *live, char *const argv[])
{
	posix_spawn_file_actions_t actions;
	int fds[FDS], status, err;
	pid_t child;

	assert_ok(prof_stream_open(&live->config, &live->stream));
	if (live->config.mode == PROF_MODE_THREADLESS)
		assert_ok(pump_start(&live->pump, live->stream));
	assert_int_equal(prof_stream_share(live->stream, fds, FDS), FDS);
	live_announce(live, RUN, PROF_ALL_KINDS);
	live->attempted[RUN % LIVE_RUNS] = 2 * RECORDS;

	posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < FDS; i++)
		posix_spawn_file_actions_adddup2(&actions, fds[i], 100 + i);
	for (int i = 0; i < FDS; i++)
		posix_spawn_file_actions_adddup2(&actions, 100 + i, 3 + i);
	err = posix_spawn(&child, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	for (int i = 0; i < FDS; i++)
		close(fds[i]);
	if (err)
		return err;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	live_finish(live, RUN, PROF_VERDICT_COMPLETE);
	return 0;
}

static void another_process_feeds_the_stream(void **state)
{
	char *const argv[] = { "/proc/self/exe", "produce", NULL };

	assert_int_equal(be_fed_by(*state, argv), 0);
}

static void a_32_bit_process_with_no_libc_feeds_the_stream(void **state)
{
	char *const argv[] = { "build/tests/producer32", NULL };
	int err = be_fed_by(*state, argv);

	if (err == ENOEXEC) {
		print_message("# this kernel runs no 32-bit programs\n");
		skip();
	}
	assert_int_equal(err, 0);
}

static void what_is_no_stream_is_not_attached(void **state)
{
	struct live *live = live_open(*state);
	struct prof_producer producer;
	int fds[FDS];

	assert_true(prof_stream_share(live->stream, fds, FDS - 1) < 0);
	assert_int_equal(prof_stream_share(live->stream, fds, FDS), FDS);
	assert_true(prof_producer_attach(&producer, fds, 0) < 0);
	assert_true(prof_producer_attach(&producer, fds, FDS - 1) < 0);
	close(fds[0]);
	fds[0] = open("/proc/self/exe", O_RDONLY);
	assert_true(prof_producer_attach(&producer, fds, FDS) < 0);
	for (int i = 0; i < FDS; i++)
		assert_ok(close(fds[i]));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		LIVE_SHARED(another_process_feeds_the_stream),
		LIVE_SHARED(a_32_bit_process_with_no_libc_feeds_the_stream),
		LIVE_ONCE(what_is_no_stream_is_not_attached),
	};

	return argc > 1 ? produce() : live_main(tests);
}
