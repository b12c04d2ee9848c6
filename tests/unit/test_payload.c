// SPDX-License-Identifier: MIT
/* Payloads through a real stream, and the assembler given bad fragments. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/collectors.h>

#define SECOND 1000000000ULL
#define FRAGMENT 64U
#define RECORD (sizeof(struct prof_fragment) + FRAGMENT)
#define ARENA_FRAGMENTS 6U /* two buffers of three */
#define LARGEST 20000U
#define MOST 64U

struct arrival {
	uint64_t id, length, size;
	uint32_t flags;
	bool equal;
};

struct rig {
	struct prof_stream *stream;
	struct prof_assembler *assembler;
	struct prof_producer producer;
	struct prof_queue queue;
	struct prof_lane lane;
	struct prof_ledger ledger;
	unsigned int delay_us;
	pthread_mutex_t gate; /* the collector passes through it */
	struct arrival arrival[MOST];
	size_t arrivals;
};

/* Never zero, and different for each payload and place. */
static uint8_t byte_of(uint64_t id, uint64_t offset)
{
	return 1 + ((offset + 1) * (2 * id + 1) * 0x9e3779b1U >> 11) % 255;
}

static int arrive(void *context, const struct prof_payload *payload)
{
	const uint8_t *data = payload->data;
	struct rig *rig = context;
	bool equal = true;

	for (uint64_t i = 0; i < payload->length; i++)
		equal &= data[i] == byte_of(payload->id, i);
	if (rig->arrivals == MOST)
		return -ENOSPC;
	rig->arrival[rig->arrivals++] =
		(struct arrival){ payload->id, payload->length, payload->size,
				  payload->flags, equal };
	return 0;
}

/* The wait comes before the read, which is when an overwrite would show. */
static int collect(void *context, const struct prof_buffer *buffer)
{
	struct rig *rig = context;

	pthread_mutex_lock(&rig->gate);
	pthread_mutex_unlock(&rig->gate);
	if (rig->delay_us)
		usleep(rig->delay_us);
	return prof_assembler_feed(rig->assembler, buffer);
}

static void open_assembler(struct rig *rig, uint64_t limit)
{
	const struct prof_assembler_config config = { .size = sizeof(config),
						      .deliver = arrive,
						      .context = rig,
						      .limit = limit };

	*rig = (struct rig){ .gate = PTHREAD_MUTEX_INITIALIZER };
	assert_int_equal(prof_assembler_open(&config, &rig->assembler), 0);
}

static void begin(struct rig *rig, uint32_t link, uint32_t mode,
		  uint32_t policy)
{
	struct prof_kind kind;
	const struct prof_config config = { .size = sizeof(config),
					    .kinds = &kind,
					    .nr_kinds = 1,
					    .flags = PROF_STREAM_NO_ENV,
					    .device = "embedded",
					    .link = link,
					    .mode = mode,
					    .collect = collect,
					    .context = rig };

	open_assembler(rig, 0);
	assert_int_equal(prof_payload_kind(&kind, "blob", FRAGMENT), 0);
	kind.buffer_size = sizeof(struct prof_buffer_header) + 3 * RECORD;
	kind.buffers = 2;
	kind.slots = 2;
	kind.policy = policy;
	kind.budget_ns = 100 * SECOND;
	assert_int_equal(prof_stream_open(&config, &rig->stream), 0);
	assert_int_equal(prof_stream_producer(rig->stream, &rig->producer), 0);
	assert_int_equal(prof_queue_init(&rig->queue, &rig->producer, 0), 0);
	assert_int_equal(prof_lane_init(&rig->lane, &rig->queue, 0, 0, 0), 0);
	assert_int_equal(prof_run_begin(rig->stream, 1, PROF_ALL_KINDS), 0);
	assert_int_equal(prof_queue_begin(&rig->queue, 1), 0);
}

static void flush(struct rig *rig)
{
	assert_int_equal(prof_assembler_flush(rig->assembler), 0);
	prof_assembler_close(rig->assembler);
}

static void end(struct rig *rig)
{
	uint64_t deadline = prof_deadline(100 * SECOND);

	assert_int_equal(prof_queue_end(&rig->queue, 1), 0);
	assert_int_equal(prof_run_finish(rig->stream, 1, deadline,
					 &rig->ledger),
			 0);
	assert_int_equal(prof_stream_close(rig->stream, deadline), 0);
	flush(rig);
}

static int send_payload(struct rig *rig, uint64_t id, uint64_t size,
			uint64_t limit)
{
	static uint8_t data[LARGEST];

	for (uint64_t i = 0; i < size; i++)
		data[i] = byte_of(id, i);
	return prof_payload_send(&rig->lane, id, 0, data, size, limit);
}

static void expect(const struct rig *rig, size_t index, uint64_t id,
		   uint64_t length, uint64_t size, uint32_t flags)
{
	const struct arrival *arrival = &rig->arrival[index];

	assert_true(index < rig->arrivals);
	assert_int_equal(arrival->id, id);
	assert_int_equal(arrival->length, length);
	assert_int_equal(arrival->size, size);
	assert_int_equal(arrival->flags, flags);
	assert_true(arrival->equal);
}

static void through_a_tiny_arena(uint32_t link, uint32_t mode)
{
	static const uint64_t sizes[] = { 0,	1,	 63,  64,  65,
					  128,	191,	 192, 193, 384,
					  4097, LARGEST, 7 };
	const size_t count = sizeof(sizes) / sizeof(*sizes);
	struct rig rig;

	begin(&rig, link, mode, PROF_POLICY_BLOCK);
	rig.delay_us = 300;
	for (size_t id = 0; id < count; id++)
		assert_int_equal(send_payload(&rig, id, sizes[id],
					      PROF_NO_LIMIT),
				 0);
	end(&rig);

	assert_int_equal(rig.ledger.verdict, PROF_VERDICT_COMPLETE);
	assert_true(rig.ledger.counts.delivered > 50 * ARENA_FRAGMENTS);
	assert_int_equal(rig.arrivals, count);
	for (size_t id = 0; id < count; id++)
		expect(&rig, id, id, sizes[id], sizes[id], 0);
}

static void a_slow_writer_gets_every_byte_on_a_shared_link(void **state)
{
	through_a_tiny_arena(PROF_LINK_SHARED, PROF_MODE_INLINE);
	through_a_tiny_arena(PROF_LINK_SHARED, PROF_MODE_THREADS);
}

static void a_slow_writer_gets_every_byte_on_a_copy_link(void **state)
{
	through_a_tiny_arena(PROF_LINK_COPY, PROF_MODE_INLINE);
	through_a_tiny_arena(PROF_LINK_COPY, PROF_MODE_THREADS);
}

static void a_full_arena_drops_and_overwrites_nothing(void **state)
{
	for (uint32_t link = PROF_LINK_SHARED; link <= PROF_LINK_COPY; link++) {
		struct rig rig;

		begin(&rig, link, PROF_MODE_INLINE, PROF_POLICY_DROP);
		pthread_mutex_lock(&rig.gate);
		assert_int_equal(send_payload(&rig, 1, FRAGMENT, PROF_NO_LIMIT),
				 0);
		assert_int_equal(send_payload(&rig, 2, 100 * FRAGMENT,
					      PROF_NO_LIMIT),
				 -ENOBUFS);
		pthread_mutex_unlock(&rig.gate);
		end(&rig);

		assert_int_equal(rig.ledger.verdict, PROF_VERDICT_LOSSY);
		assert_int_equal(rig.ledger.counts.produced, 101);
		assert_int_equal(rig.ledger.counts.delivered, ARENA_FRAGMENTS);
		assert_int_equal(rig.arrivals, 2);
		expect(&rig, 0, 1, FRAGMENT, FRAGMENT, 0);
		expect(&rig, 1, 2, (ARENA_FRAGMENTS - 1) * FRAGMENT,
		       100 * FRAGMENT, PROF_PAYLOAD_MISSING);
	}
}

static void a_payload_over_its_limit_is_flagged(void **state)
{
	struct rig rig;

	begin(&rig, PROF_LINK_SHARED, PROF_MODE_INLINE, PROF_POLICY_BLOCK);
	send_payload(&rig, 1, 1000, 0);
	send_payload(&rig, 2, 1000, 2 * FRAGMENT);
	send_payload(&rig, 3, 1000, 999);
	send_payload(&rig, 4, 1000, 1000);
	end(&rig);

	assert_int_equal(rig.ledger.verdict, PROF_VERDICT_COMPLETE);
	expect(&rig, 0, 1, 0, 1000, PROF_PAYLOAD_CUT);
	expect(&rig, 1, 2, 2 * FRAGMENT, 1000, PROF_PAYLOAD_CUT);
	expect(&rig, 2, 3, 999, 1000, PROF_PAYLOAD_CUT);
	expect(&rig, 3, 4, 1000, 1000, 0);
}

static void a_lane_that_is_off_or_too_narrow_sends_nothing(void **state)
{
	struct rig rig;

	begin(&rig, PROF_LINK_SHARED, PROF_MODE_INLINE, PROF_POLICY_DROP);
	rig.lane.source.record_size = sizeof(struct prof_fragment);
	assert_int_equal(send_payload(&rig, 1, 100, PROF_NO_LIMIT), -EINVAL);
	prof_lane_end(&rig.lane);
	assert_int_equal(send_payload(&rig, 2, 100, PROF_NO_LIMIT), 0);
	end(&rig);
	assert_int_equal(rig.ledger.counts.produced, 0);
}

static void feed(struct rig *rig, struct prof_fragment header)
{
	struct {
		struct prof_fragment header;
		uint8_t data[FRAGMENT];
	} record = { header, {} };
	const struct prof_buffer buffer = { .records = &record,
					    .count = 1,
					    .record_size = RECORD };

	for (uint32_t i = 0; i < FRAGMENT; i++)
		record.data[i] = byte_of(header.id, header.offset + i);
	assert_int_equal(prof_assembler_feed(rig->assembler, &buffer), 0);
}

/* Fragment @n of a payload of four. */
static struct prof_fragment quarter(uint64_t id, uint32_t n)
{
	return (struct prof_fragment){ .id = id,
				       .size = 4 * FRAGMENT,
				       .offset = n * FRAGMENT,
				       .bytes = FRAGMENT,
				       .flags = n == 3 ? PROF_FRAGMENT_LAST :
							 0 };
}

static void any_lost_fragments_are_flagged_and_spare_the_next(void **state)
{
	for (uint32_t kept = 1; kept < 15; kept++) {
		struct rig rig;

		open_assembler(&rig, 0);
		for (uint32_t n = 0; n < 4; n++)
			if (kept >> n & 1)
				feed(&rig, quarter(1, n));
		for (uint32_t n = 0; n < 4; n++)
			feed(&rig, quarter(2, n));
		flush(&rig);

		assert_int_equal(rig.arrivals, 2);
		expect(&rig, 0, 1, __builtin_ctz(~kept) * FRAGMENT,
		       4 * FRAGMENT, PROF_PAYLOAD_MISSING);
		expect(&rig, 1, 2, 4 * FRAGMENT, 4 * FRAGMENT, 0);
	}
}

static void impossible_fragments_are_not_believed(void **state)
{
	const struct prof_fragment bad[] = {
		{ .id = 0, .size = UINT64_MAX, .bytes = UINT32_MAX },
		{ .id = 1, .size = 8, .bytes = 9 },
		{ .id = 2, .size = 8, .offset = UINT64_MAX, .bytes = 8 },
		{ .id = 3,
		  .size = 1ULL << 62,
		  .offset = 1ULL << 61,
		  .bytes = 8 },
	};
	struct rig rig;

	open_assembler(&rig, 0);
	for (size_t i = 0; i < 4; i++)
		feed(&rig, bad[i]);
	flush(&rig);
	for (size_t i = 0; i < 4; i++)
		expect(&rig, i, i, 0, bad[i].size, PROF_PAYLOAD_MISSING);
}

static void the_host_can_set_a_limit_too(void **state)
{
	struct rig rig;

	open_assembler(&rig, 100);
	for (uint32_t n = 0; n < 4; n++)
		feed(&rig, quarter(1, n));
	flush(&rig);
	expect(&rig, 0, 1, 100, 4 * FRAGMENT, PROF_PAYLOAD_CUT);
}

static void
a_later_releases_config_works_until_it_sets_a_new_member(void **state)
{
	struct {
		struct prof_assembler_config config;
		uint64_t added;
	} later = { { .size = sizeof(later), .deliver = arrive }, 0 };
	struct prof_assembler *assembler;

	assert_int_equal(prof_assembler_open(&later.config, &assembler), 0);
	prof_assembler_close(assembler);
	later.added = 1;
	assert_int_equal(prof_assembler_open(&later.config, &assembler),
			 -E2BIG);
	later.config.size = 0;
	assert_int_equal(prof_assembler_open(&later.config, &assembler),
			 -EINVAL);
}

static void a_shape_past_a_limit_names_it(void **state)
{
	struct prof_config config = { .size = sizeof(config) };
	struct prof_collectors collectors;
	struct prof_kind kind;

	assert_int_equal(prof_payload_kind(&kind, "blob", 12), -EINVAL);
	assert_non_null(strstr(prof_last_error(), "multiple of 8"));
	assert_int_equal(prof_collectors_init(&collectors, &config, 820, 1, 1),
			 -EINVAL);
	assert_non_null(strstr(prof_last_error(), "4096"));
	assert_int_equal(prof_collectors_init(&collectors, &config, 1, 256, 1),
			 -EINVAL);
	assert_non_null(strstr(prof_last_error(), "256"));
	assert_int_equal(prof_collectors_init(&collectors, &config, 0, 1, 1),
			 -EINVAL);
	assert_null(config.kinds);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_writer_gets_every_byte_on_a_shared_link),
		cmocka_unit_test(a_slow_writer_gets_every_byte_on_a_copy_link),
		cmocka_unit_test(a_full_arena_drops_and_overwrites_nothing),
		cmocka_unit_test(a_payload_over_its_limit_is_flagged),
		cmocka_unit_test(any_lost_fragments_are_flagged_and_spare_the_next),
		cmocka_unit_test(impossible_fragments_are_not_believed),
		cmocka_unit_test(the_host_can_set_a_limit_too),
		cmocka_unit_test(a_lane_that_is_off_or_too_narrow_sends_nothing),
		cmocka_unit_test(a_later_releases_config_works_until_it_sets_a_new_member),
		cmocka_unit_test(a_shape_past_a_limit_names_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
