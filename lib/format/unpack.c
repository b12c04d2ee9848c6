// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zstd.h>

#include "format/pack.h"

#define ALIGNMENT 16U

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

static int decompress(struct prof_unpacker *unpacker, const uint8_t *payload,
		      size_t size)
{
	uint64_t plain = ZSTD_getFrameContentSize(payload, size);

	size = ZSTD_findFrameCompressedSize(payload, size);
	if (ZSTD_isError(size) || !plain || plain > unpacker->limit)
		return -EBADMSG;
	prof_bytes_clear(&unpacker->plain);
	if (!prof_bytes_extend(&unpacker->plain, plain))
		return -ENOMEM;
	if (ZSTD_decompressDCtx(unpacker->zstd, unpacker->plain.data, plain,
				payload, size) != plain)
		return -EBADMSG;
	return 0;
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
	if (cursor->bad)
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

static const uint8_t *take_rows(struct prof_unpacker *unpacker, uint32_t index,
				size_t rows)
{
	struct table *table = &unpacker->tables[index];
	size_t at = table->at;

	if (rows * table->row_size > table->end - at)
		return NULL;
	table->at += rows * table->row_size;
	return unpacker->rows.data + at;
}

/* Puts a chunk's payload together at @to. False if its rows are not there. */
static bool assemble(struct prof_unpacker *unpacker, uint32_t index,
		     uint8_t *to)
{
	struct prof_unpacked *chunk = &unpacker->chunks[index];
	uint32_t table = unpacker->table_of[index];
	const uint8_t *from = table ? take_rows(unpacker, 0, 1) :
				      chunk->payload;
	struct prof_stored_buffer head;

	chunk->payload = to;
	if (!table) {
		memcpy(to, from, chunk->size);
		return true;
	}
	if (!from)
		return false;
	memcpy(&head, from, sizeof(head));
	from = take_rows(unpacker, table, head.count);
	if (!from)
		return false;
	chunk->size = head.count * unpacker->tables[table].row_size;
	memcpy(mempcpy(to, &head, sizeof(head)), from, chunk->size);
	chunk->size += sizeof(head);
	return true;
}

static int assemble_all(struct prof_unpacker *unpacker)
{
	size_t room = unpacker->plain.size + unpacker->rows.size +
		      (size_t)unpacker->nr_chunks * ALIGNMENT;
	size_t size = 0;
	uint8_t *to;

	prof_bytes_clear(&unpacker->payloads);
	to = prof_bytes_extend(&unpacker->payloads, room);
	if (!to)
		return -ENOMEM;
	for (uint32_t i = 0; i < unpacker->nr_chunks; i++) {
		if (!assemble(unpacker, i, to))
			return -EBADMSG;
		to += roundup(unpacker->chunks[i].size, ALIGNMENT);
		size += sizeof(struct prof_frame) + unpacker->chunks[i].size;
	}
	return size > unpacker->limit ? -EBADMSG : (int)unpacker->nr_chunks;
}

int prof_unpack(struct prof_unpacker *unpacker, const uint8_t *payload,
		size_t size, const struct prof_unpacked **chunks)
{
	struct prof_cursor cursor;
	uint8_t *rows;
	int err;

	unpacker->limit = MIN(size * PROF_PACK_RATIO, PROF_MAX_PAYLOAD);
	err = decompress(unpacker, payload, size);
	if (err)
		return err;
	cursor = (struct prof_cursor){
		.at = unpacker->plain.data,
		.end = unpacker->plain.data + unpacker->plain.size,
	};
	size = get_tables(unpacker, &cursor);
	get_chunks(unpacker, &cursor);
	if (cursor.bad)
		return -EBADMSG;

	prof_bytes_clear(&unpacker->rows);
	rows = prof_bytes_extend(&unpacker->rows, size + PROF_PACK_SLACK);
	if (!rows)
		return -ENOMEM;
	for (uint32_t i = 0; i < unpacker->nr_tables; i++)
		join_table(&unpacker->tables[i], &cursor,
			   rows + unpacker->tables[i].at);
	*chunks = unpacker->chunks;
	return cursor.bad ? -EBADMSG : assemble_all(unpacker);
}
