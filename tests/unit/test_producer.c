// SPDX-License-Identifier: MIT
/* The producer header, driven by hand on caches that are not coherent. */
#include "sim/hand.h"

#define RING (SLOTS * PER_BUFFER) /* records that a lane can have out */
#define BUDGET_NS 50000U

static void open_blocking(void)
{
	hand.config.shape.kind[0].policy = PROF_POLICY_BLOCK;
	hand.config.shape.kind[0].budget = BUDGET_NS;
	hand_open();
}

static void publish_and_try_to_end(void)
{
	prof_queue_poll(as_publisher(0));
	assert_int_equal(prof_queue_end(as_publisher(0), 1), -PROF_EBUSY);
	drain();
}

/* The publisher and the host run at every point of every reserve and commit. */
static void no_record_lands_in_the_next_buffer(void **state)
{
	struct prof_run *run;

	hand.apart = 1;
	hand_open();
	run = begin(1);
	hand.on_interrupt = publish_and_try_to_end;
	for (uint32_t i = 0; i < 3 * RING + 1; i++) {
		void *record = prof_reserve(as_writer(0));

		rig_interrupt();
		assert_int_equal(hand.collected[0], i - i % PER_BUFFER);
		commit(0, record);
	}
	hand.on_interrupt = NULL;
	assert_complete(finish(run), 3 * RING + 1);
}

static void a_writer_apart_never_touches_the_ready_ring(void **state)
{
	struct prof_run *run;

	hand.apart = 1;
	hand_open();
	run = begin(1);
	produce(0, RING);
	assert_int_equal(rig_words(0)->tail, 0);
	assert_int_equal(prof_queue_poll(as_publisher(0)), SLOTS);
	assert_int_equal(prof_queue_poll(as_publisher(0)), 0);
	assert_complete(finish(run), RING);
}

static void a_buffer_can_be_read_without_its_descriptor(void **state)
{
	const struct prof_buffer_header *header;
	struct prof_run *run;

	hand.config.shape.start_index = 40;
	hand_open();
	run = begin(7ULL << 32 | 9);
	produce(1, PER_BUFFER + 1);
	header = rig.lanes[1].header;
	assert_int_equal(header->lane, 1);
	assert_int_equal(header->seq, 41);
	assert_int_equal(prof_join(header->run), run->id);
	assert_int_equal(header->count, 1);
	assert_int_equal(*(const uint32_t *)&header[1],
			 rig_record_word(1, PER_BUFFER, 0));
}

/* Producers that are written from docs/protocol.md depend on this value. */
static void the_check_word_is_the_documented_one(void **state)
{
	assert_int_equal(prof_check_words((uint32_t[]){ 1, 2, 3 }, 3, 5),
			 0xe33dcb1d);
}

static bool never_wait(void)
{
	fail_msg("the producer waits");
	return false;
}

static void drop_counts_and_never_waits(void **state)
{
	struct prof_run *run;

	hand.config.shape.kind[0].budget = BUDGET_NS;
	hand_open();
	hand.on_wait = never_wait;
	run = begin(1);
	produce(0, RING + 7);
	drain();
	produce(0, PER_BUFFER);
	assert_int_equal(rig_desc(0, SLOTS)->dropped, 7);
	assert_ledger(finish(run), RING + PER_BUFFER, PROF_LOST_NO_BUFFER, 7);
}

static void block_gives_up_on_time_when_the_consumer_has_stopped(void **state)
{
	struct prof_ledger ledger;
	struct prof_run *run;

	open_blocking();
	run = begin(1);
	assert_int_equal(produce(0, RING + 100), RING);
	assert_int_equal(rig.now, 1 + BUDGET_NS);
	ledger = finish(run);
	assert_ledger(ledger, RING, PROF_LOST_NO_BUFFER, 100);
	assert_int_equal(ledger.counts.waited_ns, BUDGET_NS);

	/* Each run has a budget of its own. */
	run = begin(2);
	produce(0, RING + 1);
	assert_int_equal(finish(run).counts.waited_ns, BUDGET_NS);
}

static bool drain_slowly(void)
{
	if (rig.now / 1000 % 8 == 0)
		drain();
	return true;
}

static void a_slow_sink_stalls_a_run_for_its_budget_in_all(void **state)
{
	struct prof_ledger ledger;
	struct prof_run *run;
	uint32_t kept;

	open_blocking();
	hand.on_wait = drain_slowly;
	run = begin(1);
	kept = produce(0, 100 * RING);
	assert_int_equal(kept, 7 * RING);
	assert_int_equal(rig.now, 1 + BUDGET_NS);
	ledger = finish(run);
	assert_ledger(ledger, kept, PROF_LOST_NO_BUFFER, 100 * RING - kept);
	assert_int_equal(ledger.counts.waited_ns, BUDGET_NS);
}

static bool give_up(void)
{
	return false;
}

static void a_port_can_end_a_wait(void **state)
{
	struct prof_run *run;

	open_blocking();
	hand.on_wait = give_up;
	run = begin(1);
	produce(0, RING + 1);
	assert_true(rig.now < BUDGET_NS);
	assert_ledger(finish(run), RING, PROF_LOST_NO_BUFFER, 1);
}

static void a_full_ring_is_counted_as_such_and_its_buffers_return(void **state)
{
	struct prof_run *run;

	hand.config.shape.ready_slots = 1;
	hand_open();
	run = begin(1);
	produce(0, RING + 3);
	assert_ledger(finish(run), PER_BUFFER, PROF_LOST_RING_FULL,
		      RING + 3 - PER_BUFFER);
	assert_stream_works();
}

static void ending_a_run_waits_for_ring_room_under_block(void **state)
{
	struct prof_ledger ledger;
	struct prof_run *run;

	hand.config.shape.ready_slots = 1;
	open_blocking();
	run = begin(1);
	produce(0, RING);
	hand.on_wait = drain_slowly;
	ledger = finish(run);
	assert_complete(ledger, RING);
	assert_int_equal(ledger.counts.waited_ns, rig.now - 1);
}

static struct prof_run *racing;
static uint32_t countdown;

/* The writer goes through a whole run in the same slot, and drops everything. */
static void reuse_the_slot(void)
{
	if (countdown--)
		return;
	retire(racing);
	racing = announce(2, 1);
	assert_int_equal(prof_lane_begin(as_writer(0), 2), 0);
	assert_int_equal(produce(0, 3), 0);
	prof_lane_end(as_writer(0));
}

static void a_slow_publisher_cannot_hide_the_next_runs_totals(void **state)
{
	for (uint32_t point = 0;; point++) {
		struct prof_ledger ledger;

		hand_reset();
		hand.config.shape.ready_slots = 1;
		hand.apart = 1;
		hand_open();
		racing = begin(1);
		produce(0, RING);
		prof_lane_end(as_writer(0));
		countdown = point;
		hand.on_interrupt = reuse_the_slot;
		prof_queue_end(as_publisher(0), 1);
		hand.on_interrupt = NULL;
		if (racing->id == 1) {
			assert_true(point > 20);
			return;
		}
		ledger = finish(racing);
		assert_true(ledger.counts.produced == 3 ||
			    ledger.verdict == PROF_VERDICT_UNKNOWN);
	}
}

static void the_doorbell_rings_once_for_each_sleep(void **state)
{
	hand_open();
	begin(1);
	produce(0, PER_BUFFER);
	assert_int_equal(hand.doorbells, 0);
	assert_true(prof_shard_doze(rig.core.shards));
	assert_int_equal(hand.accesses[RIG_READ][RIG_SLEEP], 1);
	produce(0, 2 * PER_BUFFER);
	assert_int_equal(hand.doorbells, 1);

	prof_shard_rouse(rig.core.shards);
	produce(1, PER_BUFFER);
	assert_int_equal(hand.doorbells, 1);
	assert_true(prof_shard_doze(rig.core.shards));
	assert_int_equal(prof_queue_end(as_publisher(0), 1), 0);
	assert_int_equal(hand.doorbells, 2);

	spoil(RIG_WRITE, RIG_SLEEP, 0, RIG_FAILED, 1);
	assert_false(prof_shard_doze(rig.core.shards));
}

static void a_lane_serves_one_run_at_a_time_and_each_once(void **state)
{
	struct prof_run *run;

	hand_open();
	assert_int_equal(prof_lane_begin(as_writer(0), 1), -PROF_ENOENT);
	assert_int_equal(prof_queue_begin(as_publisher(0), 0), -PROF_ENOENT);
	assert_int_equal(prof_queue_end(as_publisher(0), 1), -PROF_ENOENT);
	run = begin(1);
	announce(2, 1);
	produce(0, 1);
	assert_int_equal(prof_queue_begin(as_publisher(0), 2), -PROF_EBUSY);
	prof_lane_end(as_writer(0));
	assert_int_equal(prof_lane_begin(as_writer(0), 1), -PROF_EBUSY);
	assert_complete(finish(run), 1);
}

static void a_lane_cannot_join_a_run_that_its_queue_has_ended(void **state)
{
	hand.apart = 1;
	hand_open();
	announce(1, 1);
	assert_int_equal(prof_queue_end(as_publisher(0), 1), 0);
	assert_int_equal(prof_lane_begin(as_writer(0), 1), -PROF_EBUSY);
	assert_int_equal(prof_lane_begin(as_writer(1), 1), 0);
}

static void set_up_refuses_what_the_layout_does_not_have(void **state)
{
	struct prof_producer producer;
	struct prof_queue *queue;
	struct prof_lane lane;

	hand_open();
	queue = as_publisher(0);
	assert_int_equal(prof_queue_init(queue, &rig.producer, 2),
			 -PROF_EINVAL);
	assert_int_equal(prof_queue_init(queue, &rig.producer, 0), -PROF_EBUSY);
	assert_int_equal(prof_lane_init(&lane, queue, 1, 0, 0), -PROF_EINVAL);
	assert_int_equal(prof_lane_init(&lane, queue, 0, 2, 0), -PROF_EINVAL);
	assert_int_equal(prof_lane_init(&lane, queue, 0, 1, 0), -PROF_EINVAL);
	assert_int_equal(prof_lane_init(&lane, queue, 0, 0, 2), -PROF_EINVAL);
	assert_int_equal(prof_lane_init(&lane, queue, 0, 0, 0), -PROF_EBUSY);
	assert_int_equal(prof_lane_init(&rig.lanes[0], queue, 0, 0, 0),
			 -PROF_EBUSY);
	assert_int_equal(prof_lane_home(&rig.producer, 0, 1), 1);
	assert_int_equal(prof_lane_home(&rig.producer, 0, 2), -PROF_EINVAL);
	assert_stream_works();
	rig.layout->version++;
	assert_int_equal(prof_producer_init(&producer, rig.stale_layout, NULL),
			 -PROF_EPROTO);
}

static void a_free_slot_that_makes_no_sense_is_not_used(void **state)
{
	const uint32_t slots[] = {
		0,
		UINT32_MAX,
		prof_free_slot(4 * SLOTS, 0), /* past the pool */
		prof_free_slot(2 * SLOTS, 0), /* of another kind */
		prof_free_slot(0, -SLOTS), /* last lap's */
	};

	hand.config.shape.kinds = 2;
	hand.config.shape.kind[1] = hand.config.shape.kind[0];
	hand.config.buffers[1] = hand.config.buffers[0];
	hand_open();
	begin(1);
	for (uint32_t i = 0; i < ARRAY_SIZE(slots); i++) {
		*(uint32_t *)&rig.lanes[0].source.ring[1] = slots[i];
		assert_int_equal(produce(0, 1), 0);
	}
}

/* Past its sealed buffers, a publisher would chase them round all 32 bits. */
static void forged_totals_cannot_lead_the_publisher_on(void **state)
{
	struct prof_totals *totals;
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, 1);
	prof_lane_end(as_writer(0));
	totals = rig_totals(0, run->token);
	totals->next_seq++;
	totals->check = prof_check(totals, 0);
	assert_int_equal(prof_queue_end(as_publisher(0), 1), 0);
	assert_int_equal(rig.lanes[0].published, rig.lanes[0].sealed);
}

/* Asks for @wanted, and commits up to @most. Returns how many it had room for. */
static uint32_t produce_many(uint32_t lane, uint32_t wanted, uint32_t most)
{
	const uint32_t size = rig.lanes[lane].source.record_size;
	uint32_t room = wanted, count;
	uint8_t *records = prof_reserve_many(as_writer(lane), &room);

	if (!records) {
		assert_int_equal(room, wanted);
		return 0;
	}
	if (!rig.lanes[lane].count)
		hand.first[rig.lanes[lane].buffer] = hand.written[lane];
	for (count = 0; count < room && count < most; count++)
		rig_fill(records + count * size, lane, hand.written[lane]++);
	prof_commit_many(&rig.lanes[lane], count);
	return room;
}

static void many_records_go_as_far_as_their_buffer(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, 1);
	assert_int_equal(produce_many(0, UINT32_MAX, UINT32_MAX),
			 PER_BUFFER - 1);
	drain();
	assert_int_equal(hand.collected[0], PER_BUFFER);
	assert_int_equal(produce_many(0, PER_BUFFER, PER_BUFFER), PER_BUFFER);
	drain();
	assert_int_equal(hand.collected[0], 2 * PER_BUFFER);
	assert_complete(finish(run), 2 * PER_BUFFER);
}

static void what_is_reserved_and_not_committed_is_no_record(void **state)
{
	struct prof_run *run;

	hand_open();
	assert_int_equal(produce_many(0, 2, 2), 0); /* in no run */
	run = begin(1);
	assert_int_equal(produce_many(0, 0, 0), 0);
	assert_int_equal(produce_many(0, PER_BUFFER, 1), PER_BUFFER);
	assert_int_equal(rig.lanes[0].header->count, 1);
	assert_int_equal(produce_many(0, PER_BUFFER, 0), PER_BUFFER - 1);
	assert_int_equal(produce_many(1, PER_BUFFER, 0), PER_BUFFER);
	assert_complete(finish(run), 1);
	assert_stream_works();
}

/* The lane's last buffer is the publisher's by then, and may be the host's. */
static void an_empty_batch_touches_no_buffer(void **state)
{
	struct prof_run *run;
	uint32_t none = 0;

	hand_open();
	run = begin(1);
	produce(0, PER_BUFFER);
	assert_null(prof_reserve_many(as_writer(0), &none));
	prof_commit_many(&rig.lanes[0], none);
	assert_int_equal(rig.lanes[0].header->count, PER_BUFFER);
	assert_complete(finish(run), PER_BUFFER);
}

static void many_records_are_dropped_and_counted_together(void **state)
{
	struct prof_run *run;

	hand_open();
	run = begin(1);
	produce(0, RING);
	assert_int_equal(produce_many(0, 1000, 1000), 0);
	assert_int_equal(produce_many(0, 0, 0), 0);
	assert_int_equal(rig_totals(0, run->token)->drops.no_buffer, 1000);
	assert_ledger(finish(run), RING, PROF_LOST_NO_BUFFER, 1000);
}

static void many_records_behind_a_full_ring_are_counted_as_such(void **state)
{
	struct prof_run *run;

	hand.config.shape.ready_slots = 1;
	hand_open();
	run = begin(1);
	produce(0, RING);
	assert_int_equal(produce_many(0, 1000, 1000), 0);
	assert_ledger(finish(run), PER_BUFFER, PROF_LOST_RING_FULL,
		      RING + 1000 - PER_BUFFER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		hand_test(no_record_lands_in_the_next_buffer),
		hand_test(a_writer_apart_never_touches_the_ready_ring),
		hand_test(a_buffer_can_be_read_without_its_descriptor),
		hand_test(the_check_word_is_the_documented_one),
		hand_test(drop_counts_and_never_waits),
		hand_test(block_gives_up_on_time_when_the_consumer_has_stopped),
		hand_test(a_slow_sink_stalls_a_run_for_its_budget_in_all),
		hand_test(many_records_go_as_far_as_their_buffer),
		hand_test(what_is_reserved_and_not_committed_is_no_record),
		hand_test(many_records_are_dropped_and_counted_together),
		hand_test(an_empty_batch_touches_no_buffer),
		hand_test(many_records_behind_a_full_ring_are_counted_as_such),
		hand_test(a_port_can_end_a_wait),
		hand_test(a_full_ring_is_counted_as_such_and_its_buffers_return),
		hand_test(ending_a_run_waits_for_ring_room_under_block),
		hand_test(a_slow_publisher_cannot_hide_the_next_runs_totals),
		hand_test(the_doorbell_rings_once_for_each_sleep),
		hand_test(a_lane_serves_one_run_at_a_time_and_each_once),
		hand_test(a_lane_cannot_join_a_run_that_its_queue_has_ended),
		hand_test(set_up_refuses_what_the_layout_does_not_have),
		hand_test(a_free_slot_that_makes_no_sense_is_not_used),
		hand_test(forged_totals_cannot_lead_the_publisher_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
