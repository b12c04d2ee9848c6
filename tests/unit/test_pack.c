// SPDX-License-Identifier: MIT
/* Compression: whatever goes into a pack comes out, and no pack expands far. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <zstd.h>

#include <cmocka.h>

#include "format/pack.h"

#define KINDS 3U
#define FIELDS 8U
#define SEEDS 300U

static struct rig {
	struct prof_field fields[KINDS][FIELDS];
	struct prof_kind kinds[KINDS];
	struct prof_description description;
	struct prof_unpacker *unpacker;
	struct prof_bytes plain;
	struct prof_bytes packed;
} rig;

static uint32_t below(uint32_t limit)
{
	return random() % limit;
}

static int set_up(void **state)
{
	memset(&rig, 0, sizeof(rig));
	rig.unpacker = prof_unpacker_new();
	return !rig.unpacker;
}

static int tear_down(void **state)
{
	prof_unpacker_free(rig.unpacker);
	prof_description_free(&rig.description);
	prof_bytes_free(&rig.plain);
	prof_bytes_free(&rig.packed);
	return 0;
}

/* Fields of any type, which overlap, leave gaps and lie at odd offsets. */
static void pick_kind(struct prof_kind *kind, struct prof_field *fields)
{
	*kind = (struct prof_kind){
		.name = "kind",
		.fields = fields,
		.nr_fields = below(FIELDS + 1),
		.record_size = 8 + below(below(8) ? 60 : 3000),
	};
	for (uint32_t i = 0; i < kind->nr_fields; i++) {
		uint32_t type = below(PROF_TYPES), size = PROF_TYPE_SIZE(type);
		uint32_t offset = below(kind->record_size - size + 1);
		uint32_t most = (kind->record_size - offset) / size;

		fields[i] = (struct prof_field){
			.name = "field",
			.type = type,
			.offset = offset,
			.role = below(PROF_ROLES),
			.count = below(4) ? 0 : 1 + below(most),
		};
	}
}

static void describe(void)
{
	const struct prof_capture_stream stream = { .kinds = rig.kinds,
						    .nr_kinds = KINDS,
						    .tick_hz = 1 };
	const size_t head = sizeof(struct prof_frame);
	struct prof_bytes chunk = { 0 };

	for (uint32_t i = 0; i < KINDS; i++)
		pick_kind(&rig.kinds[i], rig.fields[i]);
	prof_encode_stream(&chunk, &stream);
	prof_description_free(&rig.description);
	assert_int_equal(prof_description_decode(&rig.description, 0,
						 chunk.data + head,
						 chunk.size - head),
			 0);
	prof_bytes_free(&chunk);
}

/* Each record is the last with one byte in @guard changed; 0 leaves all zero. */
static void add_buffer(uint32_t kind, uint32_t count, uint32_t guard)
{
	size_t size = rig.kinds[kind].record_size;
	uint8_t *records = calloc(count + 1, size);
	const struct prof_buffer buffer = { .records = records,
					    .record_size = size,
					    .count = count,
					    .lane = kind,
					    .seq = rig.plain.size };
	struct prof_buffer_head head;

	for (size_t i = 0; guard && i < count * size; i++)
		records[i] = i >= size && below(guard) ? records[i - size] :
							 below(256);
	prof_encode_buffer(&head, 0, &buffer);
	prof_bytes_add(&rig.plain, &head, sizeof(head));
	prof_bytes_add(&rig.plain, records, count * size);
	free(records);
}

static const uint8_t *next_chunk(const struct prof_bytes *bytes, size_t *at,
				 struct prof_frame *frame)
{
	const uint8_t *chunk = bytes->data + *at;

	assert_true(*at < bytes->size);
	memcpy(frame, chunk, sizeof(*frame));
	assert_true(prof_frame_valid(frame));
	*at += sizeof(*frame) + frame->size;
	return chunk;
}

static void expect_chunk(size_t *at, const struct prof_unpacked *got)
{
	struct prof_frame frame;
	const uint8_t *chunk = next_chunk(&rig.plain, at, &frame);

	assert_int_equal(got->type, frame.type);
	assert_int_equal(got->size, frame.size);
	assert_true(!memcmp(got->payload, chunk + sizeof(frame), frame.size));
}

/* The chunks from @at on are those of the pack, but for buffers' records. */
static void expect_heads(size_t at, const uint8_t *payload, size_t size,
			 enum prof_unpack_depth depth)
{
	const struct prof_unpacked *got;
	int count = prof_unpack(rig.unpacker, payload, size, depth, &got);

	assert_true(count > 0);
	for (; count--; got++) {
		struct prof_frame frame;
		const uint8_t *chunk = next_chunk(&rig.plain, &at, &frame);

		assert_int_equal(got->type, frame.type);
		assert_int_equal(got->size, frame.size);
		assert_memory_equal(got->payload, chunk + sizeof(frame),
				    frame.type == PROF_FRAME_BUFFER ?
					    sizeof(struct prof_stored_buffer) :
					    frame.size);
	}
}

/* Packs the plain chunks and reads them back. Returns how many packs it made. */
static uint32_t round_trip(void)
{
	struct prof_packer *packer = prof_packer_new(&rig.description);
	struct prof_frame frame;
	size_t at = 0, read = 0;
	uint32_t packs = 0;

	prof_bytes_clear(&rig.packed);
	while (at < rig.plain.size)
		prof_packer_add(packer, next_chunk(&rig.plain, &at, &frame),
				NULL, &rig.packed);
	prof_packer_flush(packer, &rig.packed);
	prof_packer_free(packer);
	assert_true(rig.packed.size <= rig.plain.size);

	for (at = 0; at < rig.packed.size;) {
		const uint8_t *payload =
			next_chunk(&rig.packed, &at, &frame) + sizeof(frame);
		const struct prof_unpacked *chunks =
			&(struct prof_unpacked){ frame.type, frame.size,
						 payload };
		int count = 1;

		if (frame.type == PROF_FRAME_PACK) {
			expect_heads(read, payload, frame.size,
				     PROF_UNPACK_HEADS);
			expect_heads(read, payload, frame.size,
				     PROF_UNPACK_CHECKED);
			count = prof_unpack(rig.unpacker, payload, frame.size,
					    PROF_UNPACK_ALL, &chunks);
			packs++;
		}
		assert_true(count > 0);
		for (int i = 0; i < count; i++)
			expect_chunk(&read, &chunks[i]);
	}
	assert_int_equal(read, rig.plain.size);
	return packs;
}

static void any_schema_and_any_records_come_back_exactly(void **state)
{
	uint32_t packs = 0;

	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		srandom(seed);
		describe();
		prof_bytes_clear(&rig.plain);
		for (uint32_t n = below(8); n; n--) {
			add_buffer(below(KINDS), below(below(2) ? 5 : 300),
				   below(40));
			if (!below(3))
				prof_encode_name(&rig.plain, "table", n, "name",
						 0);
		}
		packs += round_trip();
	}
	assert_in_range(packs, SEEDS / 2, SEEDS);
}

static void many_chunks_make_several_packs(void **state)
{
	describe();
	for (uint32_t i = 0; i < 3 * PROF_PACK_CHUNKS; i++)
		prof_encode_name(&rig.plain, "table", i, "name", 0);
	assert_int_equal(round_trip(), 3);
}

static void what_shrinks_too_well_is_padded_and_else_refused(void **state)
{
	const struct prof_unpacked *chunks;
	const uint8_t *payload;
	size_t size;

	describe();
	add_buffer(0, PROF_CHUNK_SIZE / rig.kinds[0].record_size, 0);
	assert_int_equal(round_trip(), 1);
	payload = rig.packed.data + sizeof(struct prof_frame);
	size = rig.packed.size - sizeof(struct prof_frame);
	assert_true(ZSTD_findFrameCompressedSize(payload, size) < size - 1);
	assert_int_equal(prof_unpack(rig.unpacker, payload, size - 1,
				     PROF_UNPACK_ALL, &chunks),
			 -EBADMSG);
}

/* A pack of one buffer, of @rows rows of 8 zeros that take no room at all. */
static int unpack_zeros(uint32_t rows, size_t padded)
{
	const struct prof_stored_buffer head = { .count = rows };
	const uint64_t values[] = { 2, sizeof(head), 1, 8, rows, 8, 0, 0, 1, 1 };
	const struct prof_unpacked *chunks;
	uint8_t *payload = calloc(1, padded);
	const uint64_t first[2] = { 0 };
	int ret;

	prof_bytes_clear(&rig.plain);
	for (size_t i = 0; i < sizeof(values) / sizeof(*values); i++)
		prof_put_number(&rig.plain, values[i]);
	prof_bytes_add(&rig.plain, &head, sizeof(head));
	prof_bytes_add(&rig.plain, first, sizeof(first));
	assert_false(ZSTD_isError(ZSTD_compress(payload, padded, rig.plain.data,
						rig.plain.size, 1)));
	ret = prof_unpack(rig.unpacker, payload, padded, PROF_UNPACK_ALL,
			  &chunks);
	free(payload);
	return ret;
}

static void no_pack_expands_past_its_bounds(void **state)
{
	const uint32_t most = (PROF_MAX_PAYLOAD - 80) / 8;

	assert_int_equal(unpack_zeros(10000, 100), 1);
	assert_int_equal(unpack_zeros(13000, 100), -EBADMSG);
	assert_int_equal(unpack_zeros(most, 1 << 20), 1);
	assert_int_equal(unpack_zeros(most + 1, 1 << 20), -EBADMSG);
	assert_int_equal(unpack_zeros(UINT32_MAX, 1 << 20), -EBADMSG);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(any_schema_and_any_records_come_back_exactly),
		TEST(many_chunks_make_several_packs),
		TEST(what_shrinks_too_well_is_padded_and_else_refused),
		TEST(no_pack_expands_past_its_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
