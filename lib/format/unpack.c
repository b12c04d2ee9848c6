// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zstd.h>

#include "format/pack.h"

#define ALIGNMENT 16U
#define FIRST_BYTES 2048U /* of the content, in which to look for the heads */

struct table {
	size_t row_size;
	size_t rows;
	uint32_t nr_columns;
	struct prof_pack_column columns[PROF_PACK_COLUMNS];
	size_t at; /* of its next row, among those of all tables */
	size_t end;
};

struct prof_unpacker {
	ZSTD_DCtx *zstd;
	struct prof_bytes plain;
	struct prof_bytes rows;
	struct prof_bytes payloads;
	size_t limit; /* on each of those */
	uint32_t nr_tables;
	struct table tables[PROF_PACK_TABLES];
	uint32_t nr_chunks;
	uint32_t table_of[PROF_PACK_CHUNKS];
	struct prof_unpacked chunks[PROF_PACK_CHUNKS];
};

struct prof_unpacker *prof_unpacker_new(void)
{
	struct prof_unpacker *unpacker = calloc(1, sizeof(*unpacker));

	if (unpacker)
		unpacker->zstd = ZSTD_createDCtx();
	if (unpacker && unpacker->zstd)
		return unpacker;
	free(unpacker);
	return NULL;
}

void prof_unpacker_free(struct prof_unpacker *unpacker)
{
	if (!unpacker)
		return;
	ZSTD_freeDCtx(unpacker->zstd);
	prof_bytes_free(&unpacker->plain);
	prof_bytes_free(&unpacker->rows);
	prof_bytes_free(&unpacker->payloads);
	free(unpacker);
}

static size_t get_within(struct prof_cursor *cursor, size_t min, size_t max)
{
	uint64_t value = prof_get(cursor);

	cursor->bad |= value < min || value > max;
	return cursor->bad ? min : value;
}

static const uint8_t *take(struct prof_cursor *cursor, size_t size)
{
	const uint8_t *data = cursor->at;

	cursor->bad |= size > (size_t)(cursor->end - data);
	if (!cursor->bad)
		cursor->at += size;
	return data;
}

/* Leaves the first @most bytes of the content in @plain. 1 if there are more. */
static int decompress(struct prof_unpacker *unpacker, const uint8_t *payload,
		      size_t size, size_t most)
{
	uint64_t plain = ZSTD_getFrameContentSize(payload, size);
	ZSTD_inBuffer from = { payload,
			       ZSTD_findFrameCompressedSize(payload, size), 0 };
	ZSTD_outBuffer to = { .size = MIN(plain, most) };

	if (ZSTD_isError(from.size) || !plain || plain > unpacker->limit)
		return -EBADMSG;
	prof_bytes_clear(&unpacker->plain);
	to.dst = prof_bytes_extend(&unpacker->plain, to.size);
	if (!to.dst)
		return -ENOMEM;
	if (to.size == plain)
		return ZSTD_decompressDCtx(unpacker->zstd, to.dst, plain,
					   payload, from.size) == plain ?
			       0 :
			       -EBADMSG;
	ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_only);
	/* Should this fail, all of it is asked for in the end. */
	ZSTD_decompressStream(unpacker->zstd, &to, &from);
	unpacker->plain.size = to.pos;
	return 1;
}

static void get_columns(struct prof_cursor *cursor, struct table *table)
{
	for (size_t left = table->row_size; left && !cursor->bad;) {
		struct prof_pack_column *column =
			&table->columns[table->nr_columns++];

		*column = (struct prof_pack_column){
			.size = get_within(cursor, 1, left)
		};
		if (column->size <= sizeof(uint64_t)) {
			column->planes = get_within(cursor, 0, column->size);
			column->distance = get_within(cursor, 0,
						      PROF_PACK_PLAIN_ROWS *
							      table->row_size);
		}
		left -= column->size;
		cursor->bad |= column->distance &&
			       column->distance < column->size;
		cursor->bad |= left && table->nr_columns == PROF_PACK_COLUMNS;
	}
}

/* Returns the size of all their rows. */
static size_t get_tables(struct prof_unpacker *unpacker,
			 struct prof_cursor *cursor)
{
	size_t size = 0;

	unpacker->nr_tables = get_within(cursor, 1, PROF_PACK_TABLES);
	for (uint32_t i = 0; i < unpacker->nr_tables; i++) {
		struct table *table = &unpacker->tables[i];

		table->row_size = get_within(cursor, 1, PROF_MAX_PAYLOAD);
		table->rows =
			get_within(cursor, 0,
				   (unpacker->limit - size) / table->row_size);
		table->nr_columns = 0;
		if (table->rows > PROF_PACK_PLAIN_ROWS)
			get_columns(cursor, table);
		table->at = size;
		size += table->rows * table->row_size;
		table->end = size;
	}
	cursor->bad |= unpacker->tables->row_size !=
		       sizeof(struct prof_stored_buffer);
	return size;
}

static void get_chunks(struct prof_unpacker *unpacker,
		       struct prof_cursor *cursor)
{
	unpacker->nr_chunks = get_within(cursor, 1, PROF_PACK_CHUNKS);
	for (uint32_t i = 0; i < unpacker->nr_chunks; i++) {
		struct prof_unpacked *chunk = &unpacker->chunks[i];

		chunk->type = PROF_FRAME_BUFFER;
		unpacker->table_of[i] =
			get_within(cursor, 0, unpacker->nr_tables - 1);
		if (unpacker->table_of[i])
			continue;
		chunk->type = get_within(cursor, 0, UINT32_MAX);
		chunk->size = get_within(cursor, 0, PROF_MAX_PAYLOAD);
		chunk->payload = take(cursor, chunk->size);
		cursor->bad |= chunk->type == PROF_FRAME_PACK;
	}
}

/* It stores eight bytes, of which the next column overwrites the excess. */
static inline void join_number(uint8_t *to, const uint8_t *from, size_t rows,
			       const struct prof_pack_column *column)
{
	uint64_t value = 0;

	for (uint32_t plane = 0; plane < column->planes; plane++)
		value |= (uint64_t)from[plane * rows] << 8 * plane;
	if (column->distance)
		value = prof_pack_load(to - column->distance) +
			(value >> 1 ^ -(value & 1));
	memcpy(to, &value, sizeof(value));
}

/* With no @to, it only passes over the table. */
static void join_table(const struct table *table, struct prof_cursor *cursor,
		       uint8_t *to)
{
	size_t plain = MIN(table->rows, PROF_PACK_PLAIN_ROWS);
	const uint8_t *first = take(cursor, plain * table->row_size);
	const struct prof_pack_column *columns = table->columns;
	const uint32_t count = table->nr_columns;
	const uint8_t *from[PROF_PACK_COLUMNS];
	size_t rows = table->rows - plain;

	for (uint32_t i = 0; i < count; i++)
		from[i] = take(cursor,
			       rows * (columns[i].size > sizeof(uint64_t) ?
					       columns[i].size :
					       columns[i].planes));
	if (cursor->bad || !to)
		return;
	to = mempcpy(to, first, plain * table->row_size);
	for (size_t row = 0; row < rows; row++) {
		for (uint32_t i = 0; i < count; i++) {
			size_t size = columns[i].size;

			if (size > sizeof(uint64_t))
				memcpy(to, from[i] + row * size, size);
			else
				join_number(to, from[i] + row, rows,
					    &columns[i]);
			to += size;
		}
	}
}

/* Returns where the table's next @rows lie among all, or SIZE_MAX. */
static size_t take_rows(struct prof_unpacker *unpacker, uint32_t index,
			size_t rows)
{
	struct table *table = &unpacker->tables[index];
	size_t at = table->at;

	if (rows * table->row_size > table->end - at)
		return SIZE_MAX;
	table->at += rows * table->row_size;
	return at;
}

/* Gives a buffer its head, and returns where its records lie, or SIZE_MAX. */
static size_t find_buffer(struct prof_unpacker *unpacker, uint32_t index)
{
	struct prof_unpacked *chunk = &unpacker->chunks[index];
	uint32_t table = unpacker->table_of[index];
	size_t at = take_rows(unpacker, 0, 1);
	struct prof_stored_buffer head;

	if (at == SIZE_MAX)
		return at;
	chunk->payload = unpacker->rows.data + at;
	memcpy(&head, chunk->payload, sizeof(head));
	chunk->size =
		sizeof(head) + head.count * unpacker->tables[table].row_size;
	return take_rows(unpacker, table, head.count);
}

/* Puts each chunk's payload together at @to, or with none leaves it in parts. */
static int assemble(struct prof_unpacker *unpacker, uint8_t *to)
{
	size_t size = 0;

	for (uint32_t i = 0; i < unpacker->nr_chunks; i++) {
		struct prof_unpacked *chunk = &unpacker->chunks[i];
		bool buffer = unpacker->table_of[i];
		size_t records = buffer ? find_buffer(unpacker, i) : 0;
		size_t first = buffer ? sizeof(struct prof_stored_buffer) :
					chunk->size;

		if (records == SIZE_MAX)
			return -EBADMSG;
		size += sizeof(struct prof_frame) + chunk->size;
		if (!to)
			continue;
		memcpy(mempcpy(to, chunk->payload, first),
		       unpacker->rows.data + records, chunk->size - first);
		chunk->payload = to;
		to += roundup(chunk->size, ALIGNMENT);
	}
	return size > unpacker->limit ? -EBADMSG : (int)unpacker->nr_chunks;
}

static int expand(struct prof_unpacker *unpacker, enum prof_unpack_depth depth)
{
	struct prof_cursor cursor = {
		.at = unpacker->plain.data,
		.end = unpacker->plain.data + unpacker->plain.size,
	};
	size_t size = get_tables(unpacker, &cursor);
	bool all = depth == PROF_UNPACK_ALL;
	uint8_t *to;

	get_chunks(unpacker, &cursor);
	if (cursor.bad)
		return -EBADMSG;
	prof_bytes_clear(&unpacker->rows);
	to = prof_bytes_extend(&unpacker->rows,
			       (all ? size : unpacker->tables->end) +
				       PROF_PACK_SLACK);
	if (!to)
		return -ENOMEM;
	join_table(unpacker->tables, &cursor, to);
	for (uint32_t i = 1;
	     depth != PROF_UNPACK_HEADS && i < unpacker->nr_tables; i++)
		join_table(&unpacker->tables[i], &cursor,
			   all ? to + unpacker->tables[i].at : NULL);
	if (cursor.bad || !all)
		return cursor.bad ? -EBADMSG : assemble(unpacker, NULL);
	prof_bytes_clear(&unpacker->payloads);
	to = prof_bytes_extend(&unpacker->payloads,
			       unpacker->plain.size + unpacker->rows.size +
				       (size_t)unpacker->nr_chunks * ALIGNMENT);
	return to ? assemble(unpacker, to) : -ENOMEM;
}

int prof_unpack(struct prof_unpacker *unpacker, const uint8_t *payload,
		size_t size, enum prof_unpack_depth depth,
		const struct prof_unpacked **chunks)
{
	size_t most = depth == PROF_UNPACK_HEADS ? FIRST_BYTES :
						   PROF_MAX_PAYLOAD;
	int more, count;

	unpacker->limit = MIN(size * PROF_PACK_RATIO, PROF_MAX_PAYLOAD);
	*chunks = unpacker->chunks;
	do {
		more = decompress(unpacker, payload, size, most);
		count = more < 0 ? more : expand(unpacker, depth);
		most *= 8;
	} while (more > 0 && count == -EBADMSG);
	return count;
}
