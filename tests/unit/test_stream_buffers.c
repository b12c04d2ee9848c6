// SPDX-License-Identifier: MIT
/* The pool, back-pressure and both policies, with real threads. */
#include "support/live.h"

static void a_paused_collector_behind_a_tiny_ring_loses_nothing(void **state)
{
	struct live *live = *state;

	live->config.ready_slots = 1;
	live_open(live);
	live->gated = 1;
	live_announce(live, 2, PROF_ALL_KINDS);
	live_load(live, 2);
	for (int pause = 0; pause < 10; pause++) {
		const uint64_t seen = live->seen[2];

		gate_shut(&live->gate);
		gate_await(&live->gate);
		assert_int_equal(prof_stream_quiesce(live->stream, 0),
				 -ETIMEDOUT);
		gate_open(&live->gate);
		eventually(live->seen[2] > seen + 50);
	}
	live_unload(live);
	live_finish(live, 2, PROF_VERDICT_COMPLETE);
}

static void drops_are_counted_to_the_record(void **state)
{
	struct live *live = *state;
	struct prof_counts counts;
	uint32_t taken;

	live->kinds[0].policy = PROF_POLICY_DROP;
	live->kinds[0].buffers = 12;
	live_open(live);
	live_begin(live, 1);
	live_wedge(live, 0);
	taken = live_write(live, 0, 1000);
	assert_in_range(taken, 3 * PER_BUFFER, 11 * PER_BUFFER);
	live_end(live, 1);
	gate_open(&live->gate);
	counts = live_finish(live, 1, PROF_VERDICT_LOSSY).counts;
	assert_int_equal(counts.lost[PROF_LOST_NO_BUFFER], 1000 - taken);
	assert_int_equal(counts.waited_ns, 0);
	assert_int_equal(live_info(live).queues.lost[PROF_LOST_NO_BUFFER],
			 1000 - taken);
}

static void a_full_ring_is_a_cause_of_its_own(void **state)
{
	struct live *live = *state;
	struct prof_counts counts;

	live->kinds[0].policy = PROF_POLICY_DROP;
	live->config.ready_slots = 2;
	live->config.flags |= PROF_STREAM_STOPPED;
	live_open(live);
	live_begin(live, 1);
	live_write(live, 0, 100);
	live_end(live, 1);
	assert_ok(prof_stream_start(live->stream));
	counts = live_finish(live, 1, PROF_VERDICT_LOSSY).counts;
	assert_int_equal(counts.delivered, 2 * PER_BUFFER);
	assert_int_equal(counts.lost[PROF_LOST_RING_FULL],
			 100 - 2 * PER_BUFFER);

	/* The buffers that were given up come back. */
	eventually(live_info(live).queues.offered == 8);
	live_run(live, 2, 2 * PER_BUFFER);
}

static void a_blocked_lane_spends_its_budget_once_a_run(void **state)
{
	struct live *live = *state;

	live->kinds[0].budget_ns = 10 * MS;
	live->kinds[0].buffers = 12;
	live_open(live);
	for (uint64_t run = 1; run <= 2; run++) {
		const uint64_t start = prof_deadline(0);
		struct prof_counts counts;
		uint64_t waited;

		eventually(live_info(live).queues.offered == 8);
		live_begin(live, run);
		live_wedge(live, 0);
		assert_true(live_write(live, 0, 100) < 100);
		waited = live->lane[0].part.waited;
		assert_true(live_write(live, 0, 100000) < 100);
		assert_int_equal(live->lane[0].part.waited, waited);
		live_end(live, run);
		gate_open(&live->gate);
		counts = live_finish(live, run, PROF_VERDICT_LOSSY).counts;
		assert_in_range(counts.waited_ns, 9 * MS,
				2 * (prof_deadline(0) - start));
	}
}

static void a_failed_collector_is_counted(void **state)
{
	struct live *live = live_open(*state);
	struct prof_counts counts;

	live->failing = 2;
	live_begin(live, 1);
	live_write(live, 0, 50);
	live_write(live, 1, 70);
	live_end(live, 1);
	counts = live_finish(live, 1, PROF_VERDICT_LOSSY).counts;
	assert_int_equal(counts.lost[PROF_LOST_SINK_FAILED], 70);
	live->failing = 0;
	live_run(live, 2, 100);
}

static void a_held_buffer_delays_retiring_but_not_the_cut(void **state)
{
	struct live *live = live_open(*state);
	struct prof_ledger ledger;
	struct prof_cut *cut;

	live->holding = 1;
	live_begin(live, 1);
	live_write(live, 0, 3);
	live_end(live, 1);
	assert_ok(prof_run_cut(live->stream, 1, &cut));
	assert_ok(prof_cut_wait(cut, PATIENT));
	prof_cut_release(cut);
	assert_int_equal(live->nr_held, 1);
	live->holding = 0;
	assert_refused(prof_run_retire(live->stream, 1, BRIEF, NULL),
		       -ETIMEDOUT, "holds");

	/* Its records must outlast many laps of the pool. */
	live_run(live, 2, 500);
	live_release(live);
	assert_ok(prof_run_retire(live->stream, 1, PATIENT, &ledger));
	live_check(live, &ledger, PROF_VERDICT_COMPLETE);
}

/* There is no spare, so nothing but a release can feed the dry lane. */
static void a_dry_lane_resumes_and_stalls_no_other(void **state)
{
	struct live *live = *state;

	live->config.queues = 1;
	live->config.shards = 1;
	live->kinds[0].lanes = 2;
	live->kinds[0].buffers = 8;
	live_open(live);
	live->holding = 1;
	live_begin(live, 1);
	live_write(live, 0, 4 * PER_BUFFER);
	eventually(live->nr_held == 4);
	eventually(live_info(live).queues.starved);

	assert_int_equal(live_write(live, 1, 1000), 1000);
	assert_ok(prof_stream_quiesce(live->stream, PATIENT));

	live_release(live);
	eventually(live_info(live).queues.offered == 8);
	assert_int_equal(live_write(live, 0, 1000), 1000);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void buffers_are_released_from_another_thread_under_load(void **state)
{
	struct live *live = *state;

	live->kinds[0].lanes = 4;
	live->kinds[0].buffers = 32;
	live_open(live);
	live_announce(live, 1, PROF_ALL_KINDS);
	live_load(live, 1);
	for (int round = 0; round < 30; round++) {
		live->holding = UINT64_MAX;
		eventually(live->nr_held >= 8);
		live_release(live);
	}
	live_unload(live);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
	eventually(live_info(live).queues.offered == 16);
}

/* Each shard in turn needs more than its half of a pool that cannot grow. */
static void spares_move_to_the_shard_that_needs_them(void **state)
{
	struct live *live = *state;

	live->kinds[0].buffers = 8 + 64;
	live_open(live);
	live_begin(live, 1);
	for (uint32_t turn = 0; turn < 4; turn++) {
		live->holding = 1 << turn % 2;
		assert_int_equal(live_write(live, turn % 2, 48 * PER_BUFFER),
				 48 * PER_BUFFER);
		eventually(live->nr_held == 48);
		live_release(live);
	}
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
	assert_int_equal(live_info(live).pool_buffers, 8 + 64);
}

static void the_pool_grows_by_2048_under_load_and_stops_at_its_cap(void **state)
{
	const uint32_t cap = 24 + 2048;
	struct live *live = *state;

	live->kinds[0].lanes = 4;
	live->kinds[0].buffers = 24;
	live->kinds[0].max_buffers = cap;
	live_open(live);
	assert_int_equal(live_info(live).pool_buffers, 24);
	live->holding = UINT64_MAX;
	live_announce(live, 1, PROF_ALL_KINDS);
	live_load(live, 1);
	eventually(live->nr_held >= 2048);
	eventually(live_info(live).pool_buffers >= cap);
	live_release(live);
	live_unload(live);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
	assert_int_equal(live_info(live).pool_buffers, cap);
}

static void *write_as_a_core(void *arg)
{
	struct live_load *core = arg;
	struct prof_lane *lane = &core->live->lane[core->queue];

	must(!prof_lane_begin(lane, core->run));
	for (uint32_t i = 0; i < 200; i++) {
		live_write(core->live, core->queue, i % 7);
		if (i % 5 == 0)
			prof_lane_flush(lane);
	}
	prof_lane_end(lane);
	return NULL;
}

static void writers_hand_their_buffers_to_a_publisher(void **state)
{
	struct live *live = *state;
	struct live_load cores[2];
	struct prof_queue *queue = &live->queue[0];
	const uint64_t total = 2 * (28 * 21 + 6);

	live->config.queues = 1;
	live->config.shards = 1;
	live->kinds[0].lanes = 2;
	live_open(live);
	live_announce(live, 1, PROF_ALL_KINDS);
	for (uint32_t i = 0; i < 2; i++) {
		live->lane[i].flags = PROF_LANE_HANDOVER;
		cores[i] = (struct live_load){ live, 0, i, 1 };
		assert_ok(pthread_create(&cores[i].thread, NULL,
					 write_as_a_core, &cores[i]));
	}
	while (live->attempted[1] < total || prof_queue_end(queue, 1))
		if (!prof_queue_poll(queue))
			usleep(50);
	for (uint32_t i = 0; i < 2; i++)
		pthread_join(cores[i].thread, NULL);
	assert_int_equal(live_finish(live, 1, PROF_VERDICT_COMPLETE)
				 .counts.delivered,
			 total);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ALL(a_paused_collector_behind_a_tiny_ring_loses_nothing),
		LIVE_ALL(drops_are_counted_to_the_record),
		LIVE_ALL(a_full_ring_is_a_cause_of_its_own),
		LIVE_ALL(a_blocked_lane_spends_its_budget_once_a_run),
		LIVE_ALL(a_failed_collector_is_counted),
		LIVE_ALL(a_held_buffer_delays_retiring_but_not_the_cut),
		LIVE_ALL(a_dry_lane_resumes_and_stalls_no_other),
		LIVE_ALL(buffers_are_released_from_another_thread_under_load),
		LIVE_ALL(spares_move_to_the_shard_that_needs_them),
		LIVE_SHARED(the_pool_grows_by_2048_under_load_and_stops_at_its_cap),
		LIVE_ALL(writers_hand_their_buffers_to_a_publisher),
	};

	return live_main(tests);
}
