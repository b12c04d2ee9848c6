// SPDX-License-Identifier: MIT
/*
 * The producers on a port that supplies everything: barriers and atomics at
 * which a test can step in, and two processors that cache the producer's own
 * memory for as long as they may.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static void barrier(void);
static uint64_t exchange_if(void *word, uint64_t old, uint64_t value);
static void cache(const void *start, size_t size, int invalidate);

#define prof_port_rmb() ((void)0)
#define prof_port_wmb() ((void)0)
#define prof_port_mb() barrier()
#define prof_port_clean(p, n) cache(p, n, 0)
#define prof_port_invalidate(p, n) cache(p, n, 1)
#define prof_port_atomic_load(p) (*(p))
#define prof_port_atomic_store(p, v) (*(p) = (v))
#define prof_port_atomic_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_RELAXED)
#define prof_port_atomic_cas(p, old, v) exchange_if(p, old, v)

#include <profring/crowd.h>
#include <profring/profring.h>

#define LINE 64U
#define CAPACITY 8U /* records in a buffer */
#define PATIENCE_NS 120000000000ULL

/* What the running processor sees of the producer's own memory. */
static struct own {
	struct prof_queue queue[2];
	struct prof_lane lane[2];
} __attribute__((aligned(LINE))) own;

static struct {
	struct own memory;
	struct own cached[2];
	struct own unchanged[2]; /* a line that differs from this is dirty */
	unsigned int cpu;

	void (*after_exchange)(void); /* once */
	void (*on_barrier)(void);

	struct prof_stream *stream;
	struct prof_producer producer;
	struct prof_crowd_queue crowd;
	struct prof_crowd_lane shared;
	uint32_t dropped; /* as the last buffer told */
	bool dropped_fell;
	uint32_t count; /* before the record that is being written */
	bool fenced;
} rig;

static void barrier(void)
{
	if (rig.on_barrier)
		rig.on_barrier();
}

static uint64_t exchange_if(void *word, uint64_t old, uint64_t value)
{
	void (*after)(void) = rig.after_exchange;
	__u64 found = *(__u64 *)word;

	if (found == old)
		*(__u64 *)word = value;
	rig.after_exchange = NULL;
	if (after)
		after();
	return found;
}

static void cache(const void *start, size_t size, int invalidate)
{
	size_t from = (uintptr_t)start - (uintptr_t)&own;

	if (from >= sizeof(own))
		return;
	for (size_t at = from - from % LINE; at < from + size; at += LINE) {
		char *unchanged = (char *)&rig.unchanged[rig.cpu] + at;
		char *memory = (char *)&rig.memory + at;
		char *line = (char *)&own + at;

		if (invalidate)
			memcpy(line, memory, LINE);
		else if (memcmp(line, unchanged, LINE))
			memcpy(memory, line, LINE);
		memcpy(unchanged, line, LINE);
	}
}

static void run_on(unsigned int cpu)
{
	memcpy(&rig.cached[rig.cpu], &own, sizeof(own));
	memcpy(&own, &rig.cached[cpu], sizeof(own));
	rig.cpu = cpu;
}

static int collect(void *context, const struct prof_buffer *buffer)
{
	rig.dropped_fell |= buffer->dropped < rig.dropped;
	rig.dropped = buffer->dropped;
	return 0;
}

static void open_stream(uint32_t queues)
{
	const struct prof_kind kind = {
		.name = "numbers",
		.record_size = 8,
		.buffer_size = sizeof(struct prof_buffer_header) + CAPACITY * 8,
		.slots = 2,
	};
	const struct prof_config config = {
		.size = sizeof(config),
		.device = "embedded",
		.flags = PROF_STREAM_NO_ENV | PROF_STREAM_NO_DOORBELL,
		.mode = PROF_MODE_THREADLESS,
		.kinds = &kind,
		.nr_kinds = 1,
		.queues = queues,
		.collect = collect,
	};

	memset(&own, 0, sizeof(own));
	memset(&rig, 0, sizeof(rig));
	assert_int_equal(prof_stream_open(&config, &rig.stream), 0);
	assert_int_equal(prof_stream_producer(rig.stream, &rig.producer), 0);
}

static struct prof_ledger finish(void)
{
	uint64_t deadline = prof_deadline(PATIENCE_NS);
	struct prof_ledger ledger;

	assert_int_equal(prof_run_finish(rig.stream, 1, deadline, &ledger), 0);
	assert_int_equal(prof_stream_close(rig.stream, deadline), 0);
	return ledger;
}

static void a_port_with_a_cache_gets_whole_lines(void **state)
{
	assert_int_equal(_Alignof(struct prof_queue), LINE);
	assert_int_equal(_Alignof(struct prof_lane), LINE);
	assert_int_equal(offsetof(struct prof_lane, sealed) % LINE, 0);
	assert_int_equal(offsetof(struct prof_lane, published) % LINE, 0);
}

/* Lane 0 goes to queue 1, as docs/protocol.md says. */
static void move_on(unsigned int mover)
{
	unsigned int cpu;

	open_stream(2);
	for (cpu = 0; cpu < 2; cpu++) {
		struct prof_queue *queue = &own.queue[cpu];

		run_on(cpu);
		assert_int_equal(prof_queue_init(queue, &rig.producer, cpu), 0);
		assert_int_equal(prof_lane_init(&own.lane[cpu], queue, 0, cpu,
						0),
				 0);
		prof_port_clean(&own, sizeof(own));
	}
	assert_int_equal(prof_stream_move_lane(rig.stream, 0, 0, 1,
					       prof_deadline(PATIENCE_NS)),
			 0);
	run_on(mover);
	assert_int_equal(prof_lane_move(&own.lane[0], &own.queue[1]), 0);

	assert_int_equal(prof_run_begin(rig.stream, 1, PROF_ALL_KINDS), 0);
	for (cpu = 0; cpu < 2; cpu++) {
		run_on(cpu);
		prof_port_invalidate(&own, sizeof(own));
		assert_int_equal(prof_queue_begin(&own.queue[cpu], 1), 0);
		for (int i = 0; cpu && i < 2; i++) {
			assert_non_null(prof_reserve(&own.lane[i]));
			prof_commit(&own.lane[i]);
		}
		assert_int_equal(prof_queue_end(&own.queue[cpu], 1), 0);
	}
	assert_int_equal(finish().counts.delivered, 2);
}

static void a_lanes_old_publisher_can_move_it(void **state)
{
	move_on(0);
}

static void a_lanes_new_publisher_can_move_it(void **state)
{
	move_on(1);
}

static void begin_crowd(void)
{
	open_stream(1);
	assert_int_equal(prof_run_begin(rig.stream, 1, PROF_ALL_KINDS), 0);
	assert_int_equal(prof_crowd_queue_init(&rig.crowd, &rig.producer, 0),
			 0);
	assert_int_equal(prof_crowd_lane_init(&rig.shared, &rig.crowd, 0, 0),
			 0);
	assert_int_equal(prof_crowd_begin(&rig.crowd, 1), 0);
}

static void emit(uint32_t count)
{
	struct prof_ticket ticket;

	while (count--)
		if (prof_crowd_reserve(&rig.shared, &ticket))
			prof_crowd_commit(&rig.shared, &ticket);
}

static void fill_the_lane_and_drop_three(void)
{
	emit(2 * CAPACITY - 1 + 3);
}

/* Exports mark the difference between neighbours as lost. */
static void a_slow_opener_does_not_count_later_drops(void **state)
{
	begin_crowd();
	rig.after_exchange = fill_the_lane_and_drop_three;
	emit(1);
	assert_int_equal(prof_crowd_end(&rig.crowd, 1), 0);
	assert_int_equal(finish().counts.lost[PROF_LOST_NO_BUFFER], 3);
	assert_false(rig.dropped_fell);
}

static void note_a_barrier_before_the_count(void)
{
	rig.fenced |= rig.shared.window[0].header->count == rig.count;
}

/* Salvage believes the count. */
static void a_crowds_records_are_out_before_their_count(void **state)
{
	begin_crowd();
	emit(1);
	rig.on_barrier = note_a_barrier_before_the_count;
	for (rig.count = 1; rig.count < CAPACITY; rig.count++) {
		rig.fenced = false;
		emit(1);
		assert_true(rig.fenced);
	}
	rig.on_barrier = NULL;
	assert_int_equal(prof_crowd_end(&rig.crowd, 1), 0);
	assert_int_equal(finish().counts.delivered, CAPACITY);
}

static void note_a_barrier(void)
{
	rig.fenced = true;
}

/* A port's read barrier need not hold back a later store. */
static void a_buffer_is_taken_behind_the_full_barrier(void **state)
{
	begin_crowd();
	rig.on_barrier = note_a_barrier;
	emit(1);
	assert_true(rig.fenced);
	assert_int_equal(prof_crowd_end(&rig.crowd, 1), 0);
	assert_int_equal(finish().counts.delivered, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_port_with_a_cache_gets_whole_lines),
		cmocka_unit_test(a_lanes_old_publisher_can_move_it),
		cmocka_unit_test(a_lanes_new_publisher_can_move_it),
		cmocka_unit_test(a_slow_opener_does_not_count_later_drops),
		cmocka_unit_test(a_crowds_records_are_out_before_their_count),
		cmocka_unit_test(a_buffer_is_taken_behind_the_full_barrier),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
