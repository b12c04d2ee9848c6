// SPDX-License-Identifier: GPL-2.0
/*
 * The simulator's commands, with no library to keep them sane.
 *
 * vm-load: profring
 * vm-load: profring_sim
 */
#include <errno.h>

#include <kselftest_harness.h>
#include "kmod/sim/plan.h"

#include "support/node.h"

#define SIM_NODE "/dev/prof1"

#define command(name, data) \
	node_command(self->s.fd, PROF_STRESS_##name, &(data), sizeof(data))

static int open_stream(struct node_stream *stream, uint32_t record_size)
{
	struct prof_shape shape = node_shape();

	shape.queues = 1; /* to which lanes belong in zeroed memory */
	shape.shards = 1;
	shape.clock = PROF_CLOCK_DEVICE;
	shape.tick_hz = 1000000000;
	shape.kind[0].record_size = record_size;
	return node_stream_open(stream, SIM_NODE, &shape, 0);
}

FIXTURE(sim)
{
	struct node_stream s;
	struct prof_stress_plan plan;
};

FIXTURE_SETUP(sim)
{
	self->plan = (struct prof_stress_plan){ .records = 1, .burst = 1 };
	ASSERT_EQ(0, open_stream(&self->s, sizeof(struct prof_stress_record)));
}

FIXTURE_TEARDOWN(sim)
{
	EXPECT_EQ(0, node_plain(self->s.fd, PROF_IOC_CLOSE));
	close(self->s.fd);
}

TEST_F(sim, commands_come_in_order)
{
	struct prof_stress_advance advance = { 1, 0 };
	struct prof_stress_result result = { .run = 1 };

	EXPECT_EQ(-EBADFD, command(START, self->plan));
	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_START));
	EXPECT_EQ(-EBADFD, command(ADVANCE, advance));
	EXPECT_EQ(-EBADFD, command(RESULT, result));
	EXPECT_EQ(0, command(START, self->plan));
	EXPECT_EQ(-EBUSY, command(START, self->plan));
	EXPECT_EQ(-EINVAL, command(RESULT, result));
	EXPECT_EQ(0, command(ADVANCE, advance));
	advance.release = 0;
	EXPECT_EQ(-EINVAL, command(ADVANCE, advance));
}

TEST_F(sim, a_wrong_size_or_number_is_refused)
{
	uint32_t word = 0;

	EXPECT_EQ(-EINVAL, command(START, word));
	EXPECT_EQ(-EINVAL, command(ADVANCE, word));
	EXPECT_EQ(-EINVAL, command(RESULT, word));
	EXPECT_EQ(-ENOTTY, node_command(self->s.fd, 1, &word, sizeof(word)));
}

TEST_F(sim, a_wrong_plan_is_refused)
{
	struct prof_stress_plan plans[] = {
		{ .burst = 0 },
		{ .burst = PROF_STRESS_MAX_BURST + 1 },
		{ .burst = 1, .fault = PROF_FAULTS },
		{ .burst = 1, .fault = PROF_FAULT_ACK_LOST },
		{ .burst = 1, .round_ns = UINT64_MAX },
		{ .burst = 1, .reserved[2] = 1 },
	};

	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_START));
	for (size_t i = 0; i < sizeof(plans) / sizeof(*plans); i++)
		EXPECT_EQ(-EINVAL, command(START, plans[i]));
	EXPECT_EQ(0, command(START, self->plan));
}

TEST_F(sim, records_that_would_not_fit_are_refused)
{
	close(self->s.fd);
	ASSERT_EQ(0, open_stream(&self->s, 4));
	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_START));
	EXPECT_EQ(-EINVAL, command(START, self->plan));
}

TEST_F(sim, closing_stops_threads_that_run_ahead_of_the_host)
{
	struct prof_stress_advance advance = { PROF_STRESS_MAX_RUNS,
					       UINT32_MAX };

	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_START));
	ASSERT_EQ(0, command(START, self->plan));
	EXPECT_EQ(-EAGAIN, command(ADVANCE, advance));
}

TEST_HARNESS_MAIN
