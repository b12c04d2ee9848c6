// SPDX-License-Identifier: MIT
/* A forked child that goes on through instrumented code never waits. */
#include <sys/wait.h>

/* Producers in this file wait as the first release's did; live_write() does not. */
#define prof_port_wait(producer, round) prof_host_wait(round)

#include "support/live.h"

#define MANY (1000 * PER_BUFFER)

/* The lanes' budget is a minute, so a child that waits at all is killed. */
static void in_a_child(struct live *live, void (*act)(struct live *live))
{
	const uint64_t waited[] = { live->lane[0].part.waited,
				    live->lane[1].part.waited };
	pid_t child = fork();
	int status;

	if (!child) {
		alarm(10);
		act(live);
		for (int i = 0; i < 2; i++)
			must(live->lane[i].part.waited == waited[i]);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

static void write_as_today(struct live *live)
{
	live_write(live, 0, MANY);
	live_write(live, 1, MANY);
}

static void write_as_released(struct live *live)
{
	for (int i = 0; i < 2 * MANY; i++)
		if (prof_reserve(&live->lane[i % 2]))
			prof_commit(&live->lane[i % 2]);
}

static void fork_between_writes(struct live *live,
				void (*act)(struct live *live))
{
	live_begin(live_open(live), 1);
	for (uint32_t i = 0; i < 20; i++) {
		in_a_child(live, act);
		live_write(live, i % 2, 3 * i);
	}
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void a_child_never_waits_for_a_buffer(void **state)
{
	struct live *live = *state;

	live->config.flags |= PROF_STREAM_NO_DOORBELL;
	fork_between_writes(live, write_as_today);
}

static void nor_on_a_copy_link_in_the_librarys_memory(void **state)
{
	struct live *live = *state;

	live->config.link = PROF_LINK_COPY;
	fork_between_writes(live, write_as_today);
}

static void nor_if_it_was_built_against_the_first_release(void **state)
{
	fork_between_writes(*state, write_as_released);
}

static void nor_if_its_lanes_were_dry_at_the_fork(void **state)
{
	struct live *live = *state;

	live->config.flags |= PROF_STREAM_STOPPED;
	live_begin(live_open(live), 1);
	live_write(live, 0, live->kinds[0].slots * PER_BUFFER);
	live_write(live, 1, live->kinds[0].slots * PER_BUFFER);
	in_a_child(live, write_as_released);
	assert_ok(prof_stream_start(live->stream));
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void fork_again(struct live *live)
{
	write_as_released(live);
	in_a_child(live, write_as_released);
}

static void nor_does_a_grandchild(void **state)
{
	fork_between_writes(*state, fork_again);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ONCE(a_child_never_waits_for_a_buffer),
		LIVE_ONCE(nor_on_a_copy_link_in_the_librarys_memory),
		LIVE_SHARED(nor_if_it_was_built_against_the_first_release),
		LIVE_ONCE(nor_if_its_lanes_were_dry_at_the_fork),
		LIVE_ONCE(nor_does_a_grandchild),
	};

	return live_main(tests);
}
