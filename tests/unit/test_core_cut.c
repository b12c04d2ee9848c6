// SPDX-License-Identifier: MIT
/* Cuts, runs and their ledgers, driven by hand. */
#include "sim/hand.h"

static struct prof_cut *cut;

static void quarantine_queue_0(void)
{
	spoil(RIG_WRITE, RIG_HEAD, 0, RIG_GARBLED, 1, .error = 77);
	produce(0, PER_BUFFER);
	drain();
	assert_true(rig_quarantined(0));
}

static uint32_t countdown;

static void publish_and_quiesce(void)
{
	if (countdown--)
		return;
	produce(0, PER_BUFFER);
	cut = arm(NULL);
}

/* At each point of a step, and so also just after the drain has looked. */
static void a_quiesce_takes_in_what_was_published_just_before(void **state)
{
	for (uint32_t point = 0;; point++) {
		hand_reset();
		hand.config.probed = true;
		hand_open();
		begin(1);
		produce(1, PER_BUFFER);
		cut = NULL;
		countdown = point;
		hand.on_interrupt = publish_and_quiesce;
		prof_shard_step(rig.core.shards);
		if (!cut) {
			assert_true(point > 10);
			return;
		}
		for (uint32_t i = 0; i < 10 && !prof_cut_is_done(cut); i++) {
			prof_shard_collect(rig.core.shards, ALWAYS);
			prof_shard_step(rig.core.shards);
		}
		assert_true(prof_cut_is_done(cut));
		assert_int_equal(snapshot(cut)->queue[0].target, 1);
		assert_int_equal(hand.collected[0], PER_BUFFER);
	}
}

static void step_during_the_callback(const struct prof_buffer *buffer)
{
	for (uint32_t i = 0; i < 5; i++)
		prof_shard_step(rig.core.shards);
	assert_false(prof_cut_is_done(cut));
	assert_int_equal(snapshot(cut)->stage, 1);
	assert_int_equal(snapshot(cut)->lagging_shards, 1);
	assert_int_equal(snapshot(cut)->queue[0].state, PROF_CUT_COLLECTING);
}

static void a_cut_stays_open_until_the_last_callback_returns(void **state)
{
	hand_open();
	begin(1);
	produce(0, 2 * PER_BUFFER);
	cut = arm(NULL);
	hand.on_collect = step_during_the_callback;
	drain();
	assert_int_equal(hand.collected[0], 2 * PER_BUFFER);
	assert_int_equal(snapshot(cut)->stage, 2);
}

static void overlapping_runs_each_balance_alone(void **state)
{
	static const uint32_t orders[][3] = { { 0, 1, 2 }, { 0, 2, 1 },
					      { 1, 0, 2 }, { 1, 2, 0 },
					      { 2, 0, 1 }, { 2, 1, 0 } };

	for (uint32_t i = 0; i < ARRAY_SIZE(orders); i++) {
		struct prof_run *runs[3];

		hand_reset();
		hand_open();
		/* One lane serves all three, and the other one stays in the first. */
		for (uint32_t n = 0; n < 3; n++) {
			runs[n] = announce(10 + n, 1);
			assert_int_equal(prof_lane_begin(as_writer(0), 10 + n),
					 0);
			produce(0, n + 1);
			prof_lane_end(as_writer(0));
		}
		assert_int_equal(prof_lane_begin(as_writer(1), 10), 0);
		produce(1, 5);
		for (uint32_t n = 0; n < 3; n++) {
			uint32_t which = orders[i][n];

			assert_complete(finish(runs[which]),
					which ? which + 1 : 6);
		}
	}
}

static void an_idle_cut_takes_one_step_and_no_time(void **state)
{
	hand_open();
	cut = arm(NULL);
	prof_shard_step(rig.core.shards);
	assert_true(prof_cut_is_done(cut));
	assert_int_equal(snapshot(cut)->failed_queues, 0);
	assert_int_equal(rig.core.shards->wake_at, PROF_FOREVER);
}

static void a_snapshot_names_the_queue_that_lags(void **state)
{
	struct prof_snapshot *seen;

	hand.config.shape.shards = 2;
	hand_open();
	cut = arm(begin(1));
	produce(1, 2 * PER_BUFFER);
	spoil(RIG_READ, RIG_PAYLOAD, rig_desc(1, 1)->buffer, RIG_FAILED,
	      ALWAYS);
	end(1);
	drain();
	seen = snapshot(cut);
	assert_int_equal(seen->stage, 0);
	assert_int_equal(seen->lagging_shards, 2);
	assert_int_equal(seen->queue[0].state, PROF_CUT_DONE);
	assert_int_equal(seen->queue[1].state, PROF_CUT_DRAINING);
	assert_int_equal(seen->queue[1].health, PROF_QUEUE_STALLED);
	assert_int_equal(seen->queue[1].position, 1);
	assert_int_equal(seen->queue[1].target, 2);
}

static void keep_the_ring_full(void)
{
	produce(0, PER_BUFFER);
}

static void a_cut_finishes_while_the_next_run_publishes_flat_out(void **state)
{
	struct prof_run *run;
	uint32_t steps = 0;

	hand.config.buffers[0] = 64;
	hand_open();
	run = begin(1);
	produce(0, 3);
	end(1);
	begin(2);
	hand.on_interrupt = keep_the_ring_full;
	cut = arm(run);
	while (!prof_cut_is_done(cut)) {
		assert_true(++steps <= 3);
		prof_shard_step(rig.core.shards);
		prof_shard_collect(rig.core.shards, ALWAYS);
		assert_true(rig_words(0)->tail > rig.core.queues[0].head);
	}
	assert_complete(retire(run), 3);
}

static void failed_queues_are_unknown_until_all_are_captured(void **state)
{
	struct prof_ledger ledger;
	struct prof_run *run;

	hand_open();
	run = begin(1);
	cut = arm(run);
	quarantine_queue_0();
	prof_ledger_read(&rig.core, run, &ledger);
	assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.failed_queues, PROF_UNKNOWN);
	assert_int_equal(ledger.counts.produced, PROF_UNKNOWN);
	assert_int_equal(snapshot(cut)->failed_queues, PROF_UNKNOWN);
	assert_int_equal(snapshot(cut)->queue[1].target, PROF_UNKNOWN);

	/* Queue 0 never ends the run, and is not waited for. */
	assert_int_equal(prof_queue_end(as_publisher(1), 1), 0);
	drain();
	assert_true(prof_cut_is_done(cut));
	assert_int_equal(snapshot(cut)->failed_queues, 1);
}

static void a_quarantined_queue_fails_every_later_cut(void **state)
{
	hand_open();
	begin(1);
	quarantine_queue_0();
	cut = arm(NULL);
	drain();
	assert_true(prof_cut_is_done(cut));
	assert_int_equal(snapshot(cut)->queue[0].state, PROF_CUT_FAILED);
	assert_int_equal(snapshot(cut)->queue[1].state, PROF_CUT_DONE);

	/* What it has answered stands, and the next cut is sound. */
	assert_int_equal(prof_queue_recover(rig.core.queues), 0);
	assert_int_equal(snapshot(cut)->failed_queues, 1);
	cut = arm(NULL);
	drain();
	assert_int_equal(snapshot(cut)->failed_queues, 0);
}

static void recovery_does_not_mend_a_cut_that_is_open(void **state)
{
	struct prof_cut *unseen;
	struct prof_run *run;

	hand.config.shape.shards = 2;
	hand_open();
	run = announce(1, 1);
	cut = arm(run);
	assert_int_equal(prof_queue_end(as_publisher(0), 1), 0);
	drain();
	assert_int_equal(snapshot(cut)->queue[0].state, PROF_CUT_DONE);

	begin(2);
	quarantine_queue_0();
	unseen = arm(NULL);
	assert_int_equal(snapshot(cut)->queue[0].state, PROF_CUT_FAILED);
	assert_int_equal(prof_queue_recover(rig.core.queues), 0);
	assert_int_equal(finish(run).failed[0], 1);
	assert_true(prof_cut_is_done(unseen));
	assert_int_equal(snapshot(unseen)->failed_queues, 1);
}

static void a_run_is_not_retired_while_its_buffer_is_held(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	hand.holding = 1;
	produce(0, 1);
	end(1);
	cut = arm(run);
	drain();
	assert_true(prof_cut_is_done(cut));

	/* A timeout grants nothing. */
	prof_run_shut(run);
	assert_false(prof_run_is_shut(run));
	assert_true(prof_run_reprieve(run));
	prof_run_shut(run);
	release_all();
	assert_true(prof_run_is_shut(run));
	assert_false(prof_run_reprieve(run));
	assert_complete(run->ledger, 1);
}

static void stragglers_are_unattributed_and_not_delivered(void **state)
{
	struct prof_ledger ledger;
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, PER_BUFFER);
	ledger = retire(run);
	assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.failed_queues, PROF_UNKNOWN);

	/* The same id and the same slot, while the lanes are still in the old run. */
	run = announce(1, 1);
	produce(0, PER_BUFFER);
	prof_lane_end(as_writer(0));
	assert_complete(finish(run), 0);
	assert_int_equal(hand.collected[0], 0);
	assert_int_equal(rig.core.unattributed, 2);
	assert_stream_works();
}

static void retiring_fails_a_cut_whose_buffers_it_turned_away(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, PER_BUFFER);
	end(1);
	cut = arm(run);
	hand.paused = true;
	drain();
	prof_run_shut(run);
	hand.paused = false;
	drain();
	prof_run_conclude(&rig.core, run);
	assert_true(prof_cut_is_done(cut));
	assert_int_equal(snapshot(cut)->queue[0].state, PROF_CUT_FAILED);
	assert_int_equal(run->ledger.verdict, PROF_VERDICT_UNKNOWN);
}

static void sixty_four_runs_are_open_and_one_more_is_refused(void **state)
{
	struct prof_run *runs[PROF_MAX_RUNS], *extra;

	hand.config.shape.runs = PROF_MAX_RUNS;
	hand_open();
	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++) {
		runs[i] = begin(i);
		arm(runs[i]);
		produce(0, i % 5);
		prof_lane_end(as_writer(0));
		prof_lane_end(as_writer(1));
		drain();
	}
	assert_int_equal(prof_run_reserve(&rig.core, 3, 1, &extra), -EEXIST);
	assert_int_equal(prof_run_reserve(&rig.core, 99, 1, &extra), -ENOSPC);
	assert_non_null(strstr(prof_last_error(), "at most 64 runs"));
	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++) {
		uint32_t which = i * 27 % PROF_MAX_RUNS;

		assert_complete(finish(runs[which]), which % 5);
	}
}

static void cuts_are_bounded_even_behind_a_stuck_shard(void **state)
{
	uint32_t released = 0;
	int err;

	hand_open();
	cut = arm(NULL);
	assert_int_equal(prof_cut_arm(&rig.core, NULL, 1, &cut), -ENOSPC);
	do {
		prof_cut_put(cut);
		err = prof_cut_arm(&rig.core, NULL, 1, &cut);
	} while (!err && ++released < 100);
	assert_int_equal(err, -EAGAIN);
	drain();
	assert_int_equal(prof_cut_arm(&rig.core, NULL, 1, &cut), 0);
	assert_int_equal(rig.core.nr_cuts, 1);
}

static void
a_run_that_may_not_have_reached_the_producer_is_unknown(void **state)
{
	struct prof_run *run;

	hand_open();
	spoil(RIG_WRITE, RIG_RUN, 0, RIG_FAILED, ALWAYS);
	run = announce(1, 1);
	assert_non_null(strstr(rig.warning, "may not have reached"));
	cut = arm(run);
	drain();
	assert_true(prof_cut_is_done(cut));
	assert_int_equal(retire(run).verdict, PROF_VERDICT_UNKNOWN);
}

static void
a_lane_that_does_not_follow_its_move_is_not_taken_as_idle(void **state)
{
	struct prof_run *run;

	hand_open();
	assert_int_equal(prof_lane_reassign(&rig.core, 0, 1), 0);
	run = begin(1);
	produce(0, 1);
	assert_int_equal(prof_queue_end(as_publisher(1), 1), 0);
	arm(run);
	drain();
	assert_int_equal(finish(run).verdict, PROF_VERDICT_UNKNOWN);
}

static void kinds_that_are_off_owe_no_totals(void **state)
{
	struct prof_run *run;

	hand.config.shape.kinds = 2;
	hand.config.shape.kind[1] = hand.config.shape.kind[0];
	hand.config.buffers[1] = hand.config.buffers[0];
	hand_open();
	run = announce(1, 2);
	assert_int_equal(prof_queue_begin(as_publisher(0), 1), 0);
	assert_false(prof_lane_on(&rig.lanes[0]));
	assert_int_equal(produce(0, 3), 0);
	assert_int_equal(produce(2, 3), 3);
	assert_complete(finish(run), 3);
	assert_int_equal(rig_totals(0, run->token)->token, 0);
}

static void the_totals_of_many_lanes_are_read_in_batches(void **state)
{
	struct prof_run *run;

	hand.config.shape.queues = 1;
	hand.config.shape.ready_slots = 128;
	hand.config.shape.kind[0].lanes = RIG_LANES;
	hand.config.shape.kind[0].slots = 1;
	hand.config.buffers[0] = RIG_LANES;
	hand_open();
	run = begin(1);
	for (uint32_t i = 0; i < RIG_LANES; i++)
		produce(i, PER_BUFFER + 1);
	assert_ledger(finish(run), RIG_LANES * PER_BUFFER, PROF_LOST_NO_BUFFER,
		      RIG_LANES);
	assert_int_equal(hand.accesses[RIG_READ][RIG_TOTALS], 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		hand_test(a_quiesce_takes_in_what_was_published_just_before),
		hand_test(a_cut_stays_open_until_the_last_callback_returns),
		hand_test(overlapping_runs_each_balance_alone),
		hand_test(an_idle_cut_takes_one_step_and_no_time),
		hand_test(a_snapshot_names_the_queue_that_lags),
		hand_test(a_cut_finishes_while_the_next_run_publishes_flat_out),
		hand_test(failed_queues_are_unknown_until_all_are_captured),
		hand_test(a_quarantined_queue_fails_every_later_cut),
		hand_test(recovery_does_not_mend_a_cut_that_is_open),
		hand_test(a_run_is_not_retired_while_its_buffer_is_held),
		hand_test(stragglers_are_unattributed_and_not_delivered),
		hand_test(retiring_fails_a_cut_whose_buffers_it_turned_away),
		hand_test(sixty_four_runs_are_open_and_one_more_is_refused),
		hand_test(cuts_are_bounded_even_behind_a_stuck_shard),
		hand_test(a_run_that_may_not_have_reached_the_producer_is_unknown),
		hand_test(a_lane_that_does_not_follow_its_move_is_not_taken_as_idle),
		hand_test(kinds_that_are_off_owe_no_totals),
		hand_test(the_totals_of_many_lanes_are_read_in_batches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
