// SPDX-License-Identifier: MIT
/* The drain, driven by hand: its order, its read-backs, its stalls and its pool. */
#include "sim/hand.h"

#define RING (SLOTS * PER_BUFFER) /* records that a lane can have out */

static struct prof_queue_state *queue_0(void)
{
	return &rig.core.queues[0];
}

static enum rig_target order[16];
static uint32_t ordered;

static void log_access(const struct rig_access *access)
{
	if (ordered < ARRAY_SIZE(order))
		order[ordered++] = access->target;
	if (access->target == RIG_PAYLOAD)
		assert_int_equal(access->size, 64 + 32);
	assert_false(prof_shard_collectable(rig.core.shards));
}

static void
a_buffer_is_copied_acknowledged_replaced_then_delivered(void **state)
{
	static const enum rig_target expected[] = {
		RIG_TAIL, RIG_DECLARATION, RIG_DESC,	  RIG_PAYLOAD,
		RIG_HEAD, RIG_FREE_SLOTS,  RIG_FREE_TAIL,
	};

	hand.config.shape.queues = 1;
	hand.config.shape.kind[0].slots = 1;
	hand_open();
	begin(1);
	drain();
	produce(0, 1);
	prof_lane_flush(as_writer(0));
	hand.on_access = log_access;
	prof_shard_step(rig.core.shards);
	assert_int_equal(ordered, ARRAY_SIZE(expected));
	assert_memory_equal(order, expected, sizeof(expected));
	assert_true(prof_shard_collectable(rig.core.shards));
}

static uint32_t doomed_copy, copies, failures, doomed_buffer;

/* Once the Nth buffer's turn has come, its reads fail. */
static void doom_a_copy(const struct rig_access *access)
{
	if (access->target == RIG_PAYLOAD && !access->fault)
		copies++;
	if (copies != doomed_copy || hand.nr_rules ||
	    access->target != RIG_DESC)
		return;
	doomed_buffer = ((const struct prof_desc *)access->words)->buffer;
	spoil(RIG_READ, RIG_PAYLOAD, doomed_buffer, RIG_FAILED, failures);
}

static void fail_copy(uint32_t nth, uint32_t times)
{
	struct prof_run *run;

	hand_reset();
	hand_open();
	run = begin(1);
	doomed_copy = nth;
	failures = times;
	copies = 0;
	hand.on_access = doom_a_copy;
	for (uint32_t i = 0; i < 3 * SLOTS; i++) {
		produce(0, PER_BUFFER);
		settle();
		hand.rules[0].times = 0;
	}
	if (times == ALWAYS)
		assert_ledger(finish(run), 3 * RING - PER_BUFFER,
			      PROF_LOST_UNREADABLE, PER_BUFFER);
	else
		assert_complete(finish(run), 3 * RING);
	assert_int_equal(hand.nr_rules, 1);
	assert_stream_works();
}

static void a_failed_copy_is_repeated_or_counted_for_every_n(void **state)
{
	for (uint32_t n = 0; n < 3 * SLOTS; n++) {
		fail_copy(n, 3);
		fail_copy(n, ALWAYS);
	}
}

static void a_dead_payload_costs_its_batch_nothing_else(void **state)
{
	for (uint32_t n = 0; n < SLOTS; n++) {
		struct prof_run *run;

		hand_reset();
		hand_open();
		run = begin(1);
		produce(0, RING);
		spoil(RIG_READ, RIG_PAYLOAD, rig_desc(0, n)->buffer,
		      n % 2 ? RIG_ONES : RIG_FAILED, ALWAYS);
		drain();
		assert_int_equal(queue_0()->head, n);
		assert_ledger(finish(run), RING - PER_BUFFER,
			      PROF_LOST_UNREADABLE, PER_BUFFER);
		heal();
		assert_stream_works();
	}
}

static void check_booking(void)
{
	struct prof_ledger ledger;

	prof_ledger_read(&rig.core, rig.core.runs, &ledger);
	assert_true(ledger.counts.lost[PROF_LOST_UNREADABLE] == PER_BUFFER ||
		    !queue_0()->head);
}

static void a_loss_is_booked_before_the_position_passes_it(void **state)
{
	hand.config.probed = true;
	hand_open();
	begin(1);
	produce(0, RING);
	spoil(RIG_READ, RIG_PAYLOAD, rig_desc(0, 0)->buffer, RIG_FAILED,
	      ALWAYS);
	hand.on_interrupt = check_booking;
	settle();
	assert_int_equal(queue_0()->head, SLOTS);
}

static void a_paused_collector_causes_no_loss_on_the_host(void **state)
{
	struct prof_run *run;
	uint32_t kept = 0;

	hand.config.shape.ready_slots = 1;
	hand.config.buffers[0] = 8 * SLOTS;
	hand_open();
	run = begin(1);
	hand.paused = true;
	for (uint32_t i = 0; i < 100; i++) {
		kept += produce(0, 1);
		drain();
	}
	assert_int_equal(kept, 7 * RING);
	hand.paused = false;
	assert_ledger(finish(run), kept, PROF_LOST_NO_BUFFER, 100 - kept);
}

static void a_dry_lane_resumes_and_stalls_no_other(void **state)
{
	struct prof_run *run;

	hand.config.shape.queues = 1;
	hand_open();
	run = begin(1);
	hand.holding = 1;
	produce(0, RING);
	drain();
	for (uint32_t i = 0; i < 10; i++) {
		assert_int_equal(produce(0, 1), 0);
		assert_int_equal(produce(1, RING), RING);
		drain();
	}
	assert_true(queue_0()->stats->starved);
	assert_false(prof_shard_idle(rig.core.shards));

	/* The lane has nothing to publish, so only the return can wake it. */
	release_all();
	drain();
	assert_true(prof_shard_idle(rig.core.shards));
	assert_int_equal(produce(0, RING), RING);
	assert_ledger(finish(run), 12 * RING, PROF_LOST_NO_BUFFER, 10);
}

static void spares_move_to_the_shard_that_needs_them(void **state)
{
	hand.config.shape.shards = 2;
	hand.config.buffers[0] = 2 * SLOTS + 32;
	hand_open();
	begin(1);
	hand.holding = 1;
	while (produce(0, PER_BUFFER))
		drain();
	/* Its own share is 16; the other shard keeps a reserve. */
	assert_in_range(hand.nr_held, SLOTS + 24, SLOTS + 32);
	assert_int_equal(produce(1, RING), RING);
}

static void the_pool_grows_when_it_runs_low_up_to_its_cap(void **state)
{
	hand.config.buffers[0] = 2 * SLOTS + 4;
	hand.config.growth[0] = 8;
	hand_open();
	begin(1);
	assert_false(prof_pool_wanted(&rig.core, 0));
	hand.holding = 1;
	while (produce(0, PER_BUFFER)) {
		drain();
		if (prof_pool_wanted(&rig.core, 0))
			rig_grow(0, 4);
		drain();
	}
	assert_int_equal(hand.nr_held, SLOTS + 4 + 8);
}

static void a_collector_that_fails_is_counted(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	hand.failing = 2;
	produce(0, 3);
	produce(1, 5);
	assert_ledger(finish(run), 3, PROF_LOST_SINK_FAILED, 5);
}

static uint32_t heads[4], nr_heads;

static void publish_during_the_ack(const struct rig_access *access)
{
	if (access->target != RIG_HEAD || access->op != RIG_WRITE ||
	    nr_heads == ARRAY_SIZE(heads))
		return;
	heads[nr_heads++] = access->words[0];
	if (nr_heads == 1)
		produce(0, PER_BUFFER);
}

static void a_lost_acknowledgment_is_repeated_with_the_same_value(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, 2 * PER_BUFFER);
	spoil(RIG_WRITE, RIG_HEAD, 0, RIG_FAILED, 2);
	hand.on_access = publish_during_the_ack;
	drain();
	assert_int_equal(hand.collected[0], 0);
	assert_complete(finish(run), 3 * PER_BUFFER);
	assert_memory_equal(heads, ((uint32_t[]){ 2, 2, 2, 3 }), sizeof(heads));
	assert_int_equal(queue_0()->stats->readbacks[PROF_READBACK_OLD], 2);
}

static void an_index_that_landed_despite_an_error_is_not_repeated(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	spoil(RIG_WRITE, RIG_HEAD, 0, RIG_LANDED, ALWAYS);
	spoil(RIG_WRITE, RIG_FREE_TAIL, 0, RIG_LANDED, ALWAYS);
	for (uint32_t i = 0; i < 3; i++) {
		assert_int_equal(produce(0, RING), RING);
		drain();
	}
	assert_int_equal(hand.accesses[RIG_WRITE][RIG_HEAD], 3);
	assert_int_equal(hand.accesses[RIG_WRITE][RIG_FREE_TAIL], 3);
	assert_complete(finish(run), 3 * RING);
}

static void a_posted_write_that_was_lost_is_noticed(void **state)
{
	static const enum rig_target targets[] = { RIG_HEAD, RIG_FREE_TAIL,
						   RIG_FREE_SLOTS, RIG_RUN };

	for (uint32_t i = 0; i < ARRAY_SIZE(targets); i++) {
		struct prof_run *run;

		hand_reset();
		hand.config.posted = true;
		hand.config.shape.ready_slots = SLOTS;
		hand_open();
		spoil(RIG_WRITE, targets[i], 0, RIG_ONES, 2);
		run = begin(1);
		produce(0, RING);
		settle();
		produce(0, RING);
		assert_complete(finish(run), 2 * RING);
		assert_int_equal(hand.rules[0].times, 0);
	}
}

/* Queue 0 has one buffer in doubt, and queue 1 one delivered. */
static void assert_quarantined(struct prof_run *run)
{
	struct prof_ledger ledger;

	produce(0, PER_BUFFER);
	produce(1, PER_BUFFER);
	ledger = finish(run);
	assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.failed_queues, 1);
	assert_int_equal(ledger.failed[0], 1);
	assert_int_equal(ledger.counts.lost[PROF_LOST_UNSETTLED], PER_BUFFER);
	assert_int_equal(ledger.counts.produced, PROF_UNKNOWN);
	assert_int_equal(hand.collected[0], 0);
	assert_int_equal(hand.collected[1], PER_BUFFER);
	assert_int_equal(queue_0()->head, rig_shape()->start_index);
	assert_non_null(strstr(rig.warning, "queue 0 is quarantined"));
}

static void a_third_value_read_back_quarantines_that_queue_alone(void **state)
{
	hand_open();
	spoil(RIG_WRITE, RIG_HEAD, 0, RIG_GARBLED, 1, .error = 77);
	assert_quarantined(begin(1));
}

static void a_head_that_cannot_be_written_quarantines_in_the_end(void **state)
{
	hand_open();
	spoil(RIG_WRITE, RIG_HEAD, 0, RIG_FAILED, ALWAYS);
	assert_quarantined(begin(1));
	assert_in_range(rig.now, STALL_NS, STALL_NS + STALL_NS / 10);
}

static void all_ones_is_never_believed_at_any_index(void **state)
{
	static const uint32_t starts[] = { 0, UINT32_MAX - 1, UINT32_MAX };

	for (uint32_t i = 0; i < ARRAY_SIZE(starts); i++) {
		struct prof_run *run;

		/* The old head, the new one, or neither is all ones. */
		hand_reset();
		hand.config.shape.start_index = starts[i];
		hand_open();
		spoil(RIG_WRITE, RIG_HEAD, 0, RIG_FAILED, 1);
		spoil(RIG_READ, RIG_HEAD, 0, RIG_ONES, 1);
		assert_quarantined(begin(1));

		/* A dead tail looks like an empty ring, or one with an entry. */
		hand_reset();
		hand.config.shape.start_index = starts[i];
		hand_open();
		run = begin(1);
		drain();
		hand.everything = RIG_ONES;
		arm(NULL);
		settle();
		assert_true(rig_quarantined(0));
		assert_int_equal(rig.core.unattributed, 0);
		assert_int_equal(finish(run).failed_queues, 2);

		/* A free ring's tail that is all ones before, or after. */
		hand_reset();
		hand.config.shape.start_index = starts[i] - SLOTS;
		hand_open();
		begin(1);
		spoil(RIG_WRITE, RIG_FREE_TAIL, 0, RIG_FAILED, 1);
		spoil(RIG_READ, RIG_FREE_TAIL, 0, RIG_ONES, 1);
		produce(0, PER_BUFFER);
		settle();
		assert_true(rig_quarantined(0));
	}
}

static void a_live_link_runs_through_all_ones(void **state)
{
	struct prof_run *run;

	hand.config.shape.start_index = UINT32_MAX - 5;
	hand.config.posted = true;
	hand_open();
	run = begin(1);
	for (uint32_t i = 0; i < 12; i++) {
		produce(0, PER_BUFFER);
		drain();
	}
	assert_complete(finish(run), 12 * PER_BUFFER);
	assert_int_equal(queue_0()->head, UINT32_MAX + 7ULL);
}

static void
an_unknown_refill_freezes_its_buffers_and_loses_nothing(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	spoil(RIG_WRITE, RIG_FREE_TAIL, 0, RIG_LANDED, 1);
	spoil(RIG_READ, RIG_FREE_TAIL, 0, RIG_FAILED, 1);
	produce(0, RING);
	settle();
	assert_true(rig_quarantined(0));

	/* It had landed, so the producer uses them. */
	assert_int_equal(produce(0, RING), RING);
	settle();
	assert_int_equal(hand.collected[0], RING);
	assert_int_equal(prof_queue_recover(queue_0()), 0);
	assert_complete(finish(run), 2 * RING);
}

static void recovery_repeats_nothing_and_the_lost_stay_lost(void **state)
{
	for (enum rig_fault fault = RIG_FAILED; fault <= RIG_GARBLED; fault++) {
		struct prof_run *run;

		hand_reset();
		hand_open();
		run = begin(1);
		assert_int_equal(prof_queue_recover(queue_0()), 0);
		spoil(RIG_WRITE, RIG_HEAD, 0, fault, ALWAYS, .error = 77);
		spoil(RIG_READ, RIG_HEAD, 0, RIG_FAILED, ALWAYS);
		produce(0, PER_BUFFER);
		settle();
		produce(0, 2 * PER_BUFFER);

		assert_int_equal(prof_queue_recover(queue_0()), -EIO);
		assert_non_null(strstr(prof_last_error(), "link still fails"));
		heal();
		assert_int_equal(prof_queue_recover(queue_0()), 0);
		assert_ledger(finish(run), 2 * PER_BUFFER, PROF_LOST_UNSETTLED,
			      PER_BUFFER);
		assert_stream_works();
	}
}

static void recovery_is_refused_without_proof(void **state)
{
	hand_open();
	begin(1);
	spoil(RIG_WRITE, RIG_HEAD, 0, RIG_GARBLED, 1, .error = 77);
	produce(0, PER_BUFFER);
	settle();
	rig_words(0)->tail += 2;
	assert_int_equal(prof_queue_recover(queue_0()), -EIO);
	rig_words(0)->tail += 1000;
	assert_int_equal(prof_queue_recover(queue_0()), -EIO);
	assert_non_null(strstr(prof_last_error(), "do not prove"));
	assert_true(rig_quarantined(0));
}

static void every_stall_backs_off_and_ends_with_its_budget(void **state)
{
	static const struct hand_rule rules[] = {
		{ .op = RIG_READ, .target = RIG_TAIL },
		{ .op = RIG_READ, .target = RIG_DESC },
		{ .op = RIG_READ, .target = RIG_MARKS },
		{ .op = RIG_READ, .target = RIG_TOTALS },
		{ .op = RIG_WRITE, .target = RIG_HEAD },
		{ .op = RIG_WRITE, .target = RIG_FREE_SLOTS },
		{ .op = RIG_WRITE, .target = RIG_FREE_TAIL },
	};

	for (uint32_t i = 0; i < ARRAY_SIZE(rules); i++) {
		struct hand_rule rule = rules[i];
		struct prof_run *run;

		hand_reset();
		hand.config.buffers[0] += SLOTS;
		hand_open();
		run = begin(1);
		produce(0, RING);
		produce(1, RING);
		rule.fault = RIG_FAILED;
		rule.times = 1000;
		hand_add_rule(rule);
		end(1);
		arm(run);
		drain();
		assert_int_equal(queue_0()->health, PROF_QUEUE_STALLED);
		assert_int_equal(hand.collected[1], RING);

		/* With the clock standing still it is not tried again. */
		rule.times = hand.rules[0].times;
		drain();
		assert_int_equal(hand.rules[0].times, rule.times);
		settle();
		assert_true(run->final);
		assert_true(rig_quarantined(0) ||
			    run->ledger.verdict == PROF_VERDICT_UNKNOWN);
		assert_in_range(rig.now, STALL_NS, STALL_NS + STALL_NS / 10);
		assert_in_range(hand.rules[0].times, 850, 990);
	}
}

static void publish_flat_out(void)
{
	if (hand.written[0] < 1000)
		produce(0, RING);
}

static void a_busy_queue_does_not_keep_the_others_waiting(void **state)
{
	hand.config.buffers[0] = 64;
	hand_open();
	begin(1);
	produce(1, PER_BUFFER);
	hand.on_interrupt = publish_flat_out;
	prof_shard_step(rig.core.shards);
	assert_in_range(queue_0()->head, 1, SLOTS);
	assert_int_equal(rig.core.queues[1].head, 1);
}

static void a_turn_takes_a_bounded_batch_of_a_deep_ring(void **state)
{
	hand.config.shape.ready_slots = 128;
	hand.config.shape.kind[0].slots = 128;
	hand.config.buffers[0] = 256;
	hand_open();
	begin(1);
	produce(0, 128 * PER_BUFFER);
	prof_shard_step(rig.core.shards);
	assert_int_equal(queue_0()->head, PROF_QUANTUM);
}

static void a_copied_batch_is_delivered_when_the_device_goes(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, RING);
	spoil(RIG_WRITE, RIG_HEAD, 0, RIG_GONE, ALWAYS);
	spoil(RIG_READ, RIG_HEAD, 0, RIG_GONE, ALWAYS);
	drain();
	assert_int_equal(hand.collected[0], RING);
	assert_int_equal(finish(run).failed_queues, 2);
	assert_int_equal(prof_queue_recover(queue_0()), -ENODEV);
}

static void die_during_the_second_copy(const struct rig_access *access)
{
	if (access->target != RIG_PAYLOAD ||
	    access->index != rig_desc(0, 1)->buffer)
		return;
	memset(&rig.copy[access->offset + access->size - 8], 0xff, 8);
	hand.everything = RIG_GONE;
}

static void a_copy_that_the_device_did_not_outlive_is_not_believed(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, 2 * PER_BUFFER);
	hand.on_access = die_during_the_second_copy;
	drain();
	assert_int_equal(hand.collected[0], PER_BUFFER);
	assert_int_equal(finish(run).counts.lost[PROF_LOST_UNREADABLE],
			 PER_BUFFER);
}

static void an_abandoned_device_is_not_touched(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, RING);
	prof_core_lose(&rig.core, true);
	memset(hand.accesses, 0, sizeof(hand.accesses));
	prof_shard_doze(rig.core.shards);
	assert_int_equal(finish(run).verdict, PROF_VERDICT_UNKNOWN);
	for (uint32_t i = 0; i < RIG_TARGETS; i++)
		assert_false(hand.accesses[RIG_READ][i] ||
			     hand.accesses[RIG_WRITE][i]);
}

static void set_up_fails_if_the_lanes_cannot_be_filled(void **state)
{
	static const enum rig_target targets[] = { RIG_HEAD, RIG_FREE_SLOTS,
						   RIG_FREE_TAIL };

	for (uint32_t i = 0; i < ARRAY_SIZE(targets); i++) {
		hand_reset();
		spoil(RIG_WRITE, targets[i], 0, RIG_FAILED, ALWAYS);
		assert_int_equal(hand_open_host(), -EIO);
		assert_non_null(strstr(prof_last_error(), "the link fails"));
	}
}

static void a_lane_moves_between_runs_with_its_buffers(void **state)
{
	struct prof_run *run;

	hand.config.shape.shards = 2;
	hand_open();
	run = begin(1);
	produce(0, 3);
	assert_int_equal(prof_lane_check_runs(&rig.core, 0, 1), -EBUSY);
	assert_int_equal(prof_lane_check_runs(&rig.core, 0, 0), 0);
	assert_int_equal(prof_lane_move(&rig.lanes[0], as_publisher(1)),
			 -PROF_EINVAL);
	finish(run);
	assert_int_equal(prof_lane_check_runs(&rig.core, 0, 1), 0);
	assert_int_equal(prof_lane_reassign(&rig.core, 0, 1), 0);
	assert_int_equal(prof_lane_move(&rig.lanes[0], as_publisher(1)), 0);
	assert_stream_works();
	assert_int_equal(queue_0()->head, 2);
}

static void a_move_in_doubt_quarantines_the_lanes_queue(void **state)
{
	hand_open();
	spoil(RIG_WRITE, RIG_FREE_QUEUE, 0, RIG_GARBLED, ALWAYS, .error = 7);
	assert_int_equal(prof_lane_reassign(&rig.core, 0, 1), -EIO);
	assert_true(rig_quarantined(0));
	assert_int_equal(prof_lane_reassign(&rig.core, 1, 0), -EBUSY);
	heal();
	assert_int_equal(prof_queue_recover(queue_0()), 0);
	as_publisher(0);
	assert_int_equal(prof_lane_home(&rig.producer, 0, 0), 0);
	assert_stream_works();
}

static uint32_t buffers_out(uint32_t lane)
{
	return rig.core.lanes[lane].offered - rig.core.lanes[lane].claimed;
}

static void a_shallow_lane_gets_what_its_rate_needs(void **state)
{
	struct prof_run *run;

	hand.config.shallow = 1;
	hand_open();
	run = begin(1);
	for (uint32_t burst = 1; burst <= SLOTS; burst++) {
		for (uint32_t i = 0; i < 3 * burst; i++) {
			if (i % burst == 0)
				rig.now += PROF_PAUSE_NS;
			produce(0, PER_BUFFER);
			drain();
		}
		assert_int_equal(buffers_out(0),
				 burst < SLOTS ? burst + 1 : SLOTS);
		assert_int_equal(buffers_out(1), PROF_SHALLOW_DEPTH);
	}

	produce(1, PROF_SHALLOW_DEPTH * PER_BUFFER);
	drain();
	assert_int_equal(buffers_out(1), SLOTS);
	assert_int_equal(finish(run).verdict, PROF_VERDICT_COMPLETE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		hand_test(a_shallow_lane_gets_what_its_rate_needs),
		hand_test(a_buffer_is_copied_acknowledged_replaced_then_delivered),
		hand_test(a_failed_copy_is_repeated_or_counted_for_every_n),
		hand_test(a_dead_payload_costs_its_batch_nothing_else),
		hand_test(a_loss_is_booked_before_the_position_passes_it),
		hand_test(a_paused_collector_causes_no_loss_on_the_host),
		hand_test(a_dry_lane_resumes_and_stalls_no_other),
		hand_test(spares_move_to_the_shard_that_needs_them),
		hand_test(the_pool_grows_when_it_runs_low_up_to_its_cap),
		hand_test(a_collector_that_fails_is_counted),
		hand_test(a_lost_acknowledgment_is_repeated_with_the_same_value),
		hand_test(an_index_that_landed_despite_an_error_is_not_repeated),
		hand_test(a_posted_write_that_was_lost_is_noticed),
		hand_test(a_third_value_read_back_quarantines_that_queue_alone),
		hand_test(a_head_that_cannot_be_written_quarantines_in_the_end),
		hand_test(all_ones_is_never_believed_at_any_index),
		hand_test(a_live_link_runs_through_all_ones),
		hand_test(an_unknown_refill_freezes_its_buffers_and_loses_nothing),
		hand_test(recovery_repeats_nothing_and_the_lost_stay_lost),
		hand_test(recovery_is_refused_without_proof),
		hand_test(every_stall_backs_off_and_ends_with_its_budget),
		hand_test(a_busy_queue_does_not_keep_the_others_waiting),
		hand_test(a_turn_takes_a_bounded_batch_of_a_deep_ring),
		hand_test(a_copied_batch_is_delivered_when_the_device_goes),
		hand_test(a_copy_that_the_device_did_not_outlive_is_not_believed),
		hand_test(an_abandoned_device_is_not_touched),
		hand_test(set_up_fails_if_the_lanes_cannot_be_filled),
		hand_test(a_lane_moves_between_runs_with_its_buffers),
		hand_test(a_move_in_doubt_quarantines_the_lanes_queue),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
