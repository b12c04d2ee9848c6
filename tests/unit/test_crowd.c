// SPDX-License-Identifier: MIT
/* The many-writer producer, on CPU threads, against the real library. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <profring/crowd.h>
#include <profring/profring.h>

#define QUEUES 2
#define LANES 4
#define WRITERS 8
#define EACH 20000
#define CAPACITY 8 /* records in a buffer */
#define PATIENCE_NS 120000000000ULL

struct record {
	uint32_t number;
	uint32_t inverse;
};

struct rig {
	struct prof_stream *stream;
	struct prof_producer producer;
	struct prof_crowd_queue queues[QUEUES];
	struct prof_crowd_lane lanes[LANES];
	uint8_t seen[WRITERS * EACH];
	uint64_t next_seq[LANES];
	uint64_t collected;
	uint64_t wrong;
	uint32_t writers;
	bool flushing;
};

static int collect(void *context, const struct prof_buffer *buffer)
{
	const struct record *records = buffer->records;
	struct rig *rig = context;

	rig->wrong += buffer->seq < rig->next_seq[buffer->lane];
	rig->next_seq[buffer->lane] = buffer->seq + 1;
	for (uint32_t i = 0; i < buffer->count; i++)
		rig->wrong += records[i].inverse != ~records[i].number ||
			      records[i].number >= sizeof(rig->seen) ||
			      rig->seen[records[i].number]++;
	rig->collected += buffer->count;
	return 0;
}

/* Opens the stream and begins run 1. */
static struct rig *open_rig(struct prof_config config, struct prof_kind kind)
{
	struct rig *rig = calloc(1, sizeof(*rig));

	assert_non_null(rig);
	kind.name = "numbers";
	kind.record_size = sizeof(struct record);
	kind.buffer_size = sizeof(struct prof_buffer_header) +
			   CAPACITY * sizeof(struct record);
	kind.lanes = LANES;
	kind.budget_ns = kind.budget_ns ?: PATIENCE_NS;
	config.size = sizeof(config);
	config.device = "embedded";
	config.flags |= PROF_STREAM_NO_ENV;
	config.kinds = &kind;
	config.nr_kinds = 1;
	config.queues = QUEUES;
	config.collect = collect;
	config.context = rig;
	config.start_index = UINT32_MAX - 2;
	assert_int_equal(prof_stream_open(&config, &rig->stream), 0);
	assert_int_equal(prof_stream_producer(rig->stream, &rig->producer), 0);
	assert_int_equal(prof_run_begin(rig->stream, 1, PROF_ALL_KINDS), 0);
	for (uint32_t i = 0; i < QUEUES; i++) {
		assert_int_equal(prof_crowd_queue_init(&rig->queues[i],
						       &rig->producer, i),
				 0);
		for (uint32_t lane = i; lane < LANES; lane += QUEUES)
			assert_int_equal(prof_crowd_lane_init(&rig->lanes[lane],
							      &rig->queues[i],
							      0, lane),
					 0);
		assert_int_equal(prof_crowd_begin(&rig->queues[i], 1), 0);
	}
	return rig;
}

static struct prof_ledger finish(struct rig *rig, uint64_t run)
{
	struct prof_ledger ledger;

	for (uint32_t i = 0; i < QUEUES; i++)
		assert_int_equal(prof_crowd_end(&rig->queues[i], run), 0);
	assert_int_equal(prof_run_finish(rig->stream, run,
					 prof_deadline(PATIENCE_NS), &ledger),
			 0);
	assert_int_equal(rig->wrong, 0);
	assert_int_equal(ledger.counts.delivered, rig->collected);
	rig->collected = 0;
	return ledger;
}

static void close_rig(struct rig *rig)
{
	assert_int_equal(prof_stream_close(rig->stream,
					   prof_deadline(PATIENCE_NS)),
			 0);
	free(rig);
}

static bool start(struct prof_crowd_lane *lane, uint32_t number,
		  struct prof_ticket *ticket)
{
	struct record *record = prof_crowd_reserve(lane, ticket);

	if (record)
		*record = (struct record){ number, ~number };
	return record;
}

/* Returns how many of @count records, numbered from @first, found room. */
static uint32_t emit(struct prof_crowd_lane *lane, uint32_t first,
		     uint32_t count)
{
	struct prof_ticket ticket;
	uint32_t done = 0;

	for (uint32_t i = first; i < first + count; i++) {
		if (start(lane, i, &ticket)) {
			prof_crowd_commit(lane, &ticket);
			done++;
		}
	}
	return done;
}

static void *writer(void *arg)
{
	struct rig *rig = arg;
	uint32_t first =
		__atomic_fetch_add(&rig->writers, 1, __ATOMIC_RELAXED) * EACH;

	for (uint32_t i = 0; i < EACH; i++) {
		emit(&rig->lanes[i % LANES], first + i, 1);
		if (rig->flushing && i % 13 == 0)
			prof_crowd_flush(&rig->lanes[i % LANES]);
	}
	return NULL;
}

static struct prof_ledger run_crowd(struct prof_config config,
				    struct prof_kind kind, bool flushing)
{
	struct rig *rig = open_rig(config, kind);
	pthread_t threads[WRITERS];
	struct prof_ledger ledger;

	rig->flushing = flushing;
	for (int i = 0; i < WRITERS; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, writer, rig),
				 0);
	for (int i = 0; i < WRITERS; i++)
		pthread_join(threads[i], NULL);
	ledger = finish(rig, 1);
	assert_int_equal(ledger.counts.produced, WRITERS * EACH);
	assert_int_equal(ledger.counts.lost[PROF_LOST_UNACCOUNTED], 0);
	close_rig(rig);
	return ledger;
}

static void
blocking_writers_deliver_each_record_once_on_either_link(void **state)
{
	const struct prof_kind kind = { .policy = PROF_POLICY_BLOCK,
					.slots = 64 };

	for (uint32_t link = PROF_LINK_SHARED; link <= PROF_LINK_COPY; link++)
		assert_int_equal(run_crowd((struct prof_config){ .link = link },
					   kind, false)
					 .verdict,
				 PROF_VERDICT_COMPLETE);
}

static void flushes_and_a_small_ready_ring_lose_nothing(void **state)
{
	const struct prof_kind kind = { .policy = PROF_POLICY_BLOCK,
					.slots = 64 };

	assert_int_equal(run_crowd((struct prof_config){ .ready_slots = 16 },
				   kind, true)
				 .verdict,
			 PROF_VERDICT_COMPLETE);
}

static void dropping_writers_balance_to_the_record(void **state)
{
	const struct prof_kind kind = { .slots = 2 };

	assert_int_not_equal(run_crowd((struct prof_config){ .ready_slots = 2 },
				       kind, true)
				     .verdict,
			     PROF_VERDICT_UNKNOWN);
}

static struct rig *open_by_hand(uint32_t ready_slots, struct prof_kind kind)
{
	return open_rig((struct prof_config){ .mode = PROF_MODE_THREADLESS,
					      .ready_slots = ready_slots },
			kind);
}

static uint64_t quiesce(struct rig *rig)
{
	assert_int_equal(prof_stream_quiesce(rig->stream,
					     prof_deadline(PATIENCE_NS)),
			 0);
	return rig->collected;
}

static void a_stopped_writer_holds_up_only_its_lanes_buffers(void **state)
{
	const uint32_t window = PROF_CROWD_WINDOW * CAPACITY;
	struct rig *rig = open_by_hand(0, (struct prof_kind){ .slots = 32 });
	struct prof_ticket stopped;
	struct prof_ledger ledger;

	assert_true(start(&rig->lanes[0], 0, &stopped));
	assert_int_equal(emit(&rig->lanes[0], 1, window + 4), window - 1);
	assert_int_equal(emit(&rig->lanes[QUEUES], 1000, CAPACITY), CAPACITY);
	assert_int_equal(quiesce(rig), CAPACITY);
	assert_int_equal(prof_crowd_end(&rig->queues[0], 1), -EBUSY);

	prof_crowd_commit(&rig->lanes[0], &stopped);
	assert_int_equal(quiesce(rig), CAPACITY + window);
	ledger = finish(rig, 1);
	assert_int_equal(ledger.verdict, PROF_VERDICT_LOSSY);
	assert_int_equal(ledger.counts.lost[PROF_LOST_NO_BUFFER], 5);
	close_rig(rig);
}

static void a_flushed_buffer_goes_out_with_its_last_commit(void **state)
{
	struct rig *rig = open_by_hand(0, (struct prof_kind){ 0 });
	struct prof_ticket slow;

	assert_true(start(&rig->lanes[0], 0, &slow));
	assert_int_equal(emit(&rig->lanes[0], 1, 2), 2);
	prof_crowd_flush(&rig->lanes[0]);
	assert_int_equal(quiesce(rig), 0);
	prof_crowd_commit(&rig->lanes[0], &slow);
	assert_int_equal(quiesce(rig), 3);
	assert_int_equal(finish(rig, 1).verdict, PROF_VERDICT_COMPLETE);
	close_rig(rig);
}

static void buffers_with_no_ring_room_are_counted_and_come_back(void **state)
{
	struct rig *rig = open_by_hand(1, (struct prof_kind){ .slots = 4 });
	struct prof_ledger ledger;

	assert_int_equal(emit(&rig->lanes[0], 0, 4 * CAPACITY + 3),
			 4 * CAPACITY);
	ledger = finish(rig, 1);
	assert_int_equal(ledger.counts.delivered, CAPACITY);
	assert_int_equal(ledger.counts.lost[PROF_LOST_RING_FULL],
			 3 * CAPACITY + 3);

	assert_int_equal(emit(&rig->lanes[0], 100, 1), 0); /* between runs */
	assert_int_equal(prof_run_begin(rig->stream, 2, PROF_ALL_KINDS), 0);
	assert_int_equal(prof_crowd_begin(&rig->queues[0], 2), 0);
	assert_int_equal(prof_crowd_begin(&rig->queues[0], 2), -EBUSY);
	assert_int_equal(emit(&rig->lanes[0], 200, 4 * CAPACITY), 4 * CAPACITY);
	assert_int_equal(finish(rig, 2).counts.produced, 4 * CAPACITY);
	close_rig(rig);
}

static void a_blocked_lane_gives_up_once_its_budget_is_spent(void **state)
{
	const struct prof_kind kind = { .policy = PROF_POLICY_BLOCK,
					.slots = 1,
					.budget_ns = 1000000 };
	struct rig *rig = open_by_hand(0, kind);
	struct prof_ledger ledger;

	assert_int_equal(emit(&rig->lanes[0], 0, CAPACITY + 100), CAPACITY);
	ledger = finish(rig, 1);
	assert_int_equal(ledger.counts.lost[PROF_LOST_NO_BUFFER], 100);
	assert_true(ledger.counts.waited_ns + 1 >= kind.budget_ns);
	close_rig(rig);
}

static void a_lane_cannot_join_a_run_late_or_twice(void **state)
{
	struct rig *rig = open_by_hand(0, (struct prof_kind){ 0 });

	assert_int_equal(prof_run_begin(rig->stream, 2, PROF_ALL_KINDS), 0);
	assert_int_equal(prof_crowd_begin(&rig->queues[0], 2), -EBUSY);
	assert_int_equal(prof_crowd_end(&rig->queues[0], 2), 0);
	assert_int_equal(emit(&rig->lanes[0], 0, 3), 3);
	assert_int_equal(prof_crowd_end(&rig->queues[0], 1), 0);

	assert_int_equal(prof_crowd_begin(&rig->queues[0], 1), -EBUSY);
	assert_int_equal(prof_crowd_begin(&rig->queues[0], 2), -EBUSY);
	assert_int_equal(prof_crowd_begin(&rig->queues[0], 3), -ENOENT);
	assert_int_equal(emit(&rig->lanes[0], 3, 1), 0);
	assert_int_equal(finish(rig, 1).counts.produced, 3);
	assert_int_equal(finish(rig, 2).verdict, PROF_VERDICT_COMPLETE);
	close_rig(rig);
}

static void a_lane_is_set_up_once_and_on_its_own_queue(void **state)
{
	struct rig *rig = open_by_hand(0, (struct prof_kind){ 0 });
	struct prof_crowd_queue *queue = &rig->queues[0];
	struct prof_crowd_lane lane;

	assert_int_equal(prof_crowd_lane_init(&lane, queue, 0, 1), -EINVAL);
	assert_int_equal(prof_crowd_lane_init(&lane, queue, 1, 0), -EINVAL);
	assert_int_equal(prof_crowd_lane_init(&lane, queue, 0, 0), -EBUSY);
	assert_int_equal(prof_crowd_lane_init(&rig->lanes[0], queue, 0, 0),
			 -EBUSY);
	assert_int_equal(emit(&rig->lanes[0], 0, 1), 1);
	assert_int_equal(finish(rig, 1).verdict, PROF_VERDICT_COMPLETE);
	close_rig(rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocking_writers_deliver_each_record_once_on_either_link),
		cmocka_unit_test(flushes_and_a_small_ready_ring_lose_nothing),
		cmocka_unit_test(dropping_writers_balance_to_the_record),
		cmocka_unit_test(a_stopped_writer_holds_up_only_its_lanes_buffers),
		cmocka_unit_test(a_flushed_buffer_goes_out_with_its_last_commit),
		cmocka_unit_test(buffers_with_no_ring_room_are_counted_and_come_back),
		cmocka_unit_test(a_blocked_lane_gives_up_once_its_budget_is_spent),
		cmocka_unit_test(a_lane_cannot_join_a_run_late_or_twice),
		cmocka_unit_test(a_lane_is_set_up_once_and_on_its_own_queue),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
