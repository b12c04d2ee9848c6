// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>
#include <zstd.h>

#include "format/pack.h"

#define LEVEL 1
/* A pack is closed once it holds so much. Less than the least is left as it is. */
#define FULL_BYTES ((size_t)1 << 20)
#define LEAST_BYTES 256U
/* Rows by which a column's distance is chosen. */
#define SAMPLES 32U
#define DISTANCES 6U
/* A plane this long gets a zstd block, and so a code table, of its own. */
#define OWN_BLOCK 256U
/* Bytes that no field names are numbers, unless there are more than this. */
#define SHORT_GAP 32U

struct column {
	struct prof_pack_column stored;
	uint32_t offset;
	uint32_t role;
};

struct table {
	uint32_t row_size;
	uint32_t nr_columns;
	uint32_t time; /* offset of the column with that role, plus one; or 0 */
	uint32_t end;
	struct column *columns;
	struct prof_bytes rows;
	uint32_t number; /* in this pack, if it has rows */
};

struct part {
	const uint8_t *chunk;
	const void *records;
	struct table *table; /* null if it is stored as it is */
};

struct prof_packer {
	const struct prof_description *stream;
	ZSTD_CCtx *zstd;
	struct table tables[PROF_PACK_TABLES];
	struct part parts[PROF_PACK_CHUNKS];
	uint32_t nr_parts;
	size_t size; /* of their chunks */
	struct prof_bytes index; /* what goes before the tables' bytes */
	struct prof_bytes planes;
	struct prof_bytes ends; /* of zstd's blocks within those, as size_t */
	struct prof_bytes numbers; /* one column's */
};

static const struct prof_field head_fields[] = {
	{ .type = PROF_U64, .count = 4 },
};

static const struct prof_kind head_kind = {
	.fields = head_fields,
	.nr_fields = 1,
	.record_size = sizeof(struct prof_stored_buffer),
};

/* The column that begins at @offset. Fields may overlap, or leave gaps. */
static struct column find_column(const struct prof_kind *kind, uint32_t offset)
{
	struct column column = { .offset = offset };
	uint32_t gap = kind->record_size - offset;

	for (uint32_t i = 0; i < kind->nr_fields; i++) {
		const struct prof_field *field = &kind->fields[i];
		uint32_t size = PROF_TYPE_SIZE(field->type);
		uint32_t end = field->offset + size * (field->count ?: 1);

		if (field->offset > offset)
			gap = MIN(gap, field->offset - offset);
		if (field->offset > offset || end <= offset)
			continue;
		column.stored.size = field->type >= PROF_TEXT ?
					     end - offset :
					     MIN(size, end - offset);
		column.role = field->role;
		return column;
	}
	column.stored.size = gap > SHORT_GAP ? gap : MIN(gap, 4);
	return column;
}

static bool lay_out(struct table *table, const struct prof_kind *kind)
{
	uint32_t offset = 0;

	table->row_size = kind->record_size;
	table->columns = calloc(MIN(kind->record_size, PROF_PACK_COLUMNS),
				sizeof(*table->columns));
	while (table->columns && offset < kind->record_size) {
		struct column *column = &table->columns[table->nr_columns++];

		*column = find_column(kind, offset);
		if (table->nr_columns == PROF_PACK_COLUMNS)
			column->stored.size = kind->record_size - offset;
		if (column->role == PROF_ROLE_TIME)
			table->time = offset + 1;
		if (column->role == PROF_ROLE_END)
			table->end = offset + 1;
		offset += column->stored.size;
	}
	return table->columns;
}

struct prof_packer *prof_packer_new(const struct prof_description *stream)
{
	struct prof_packer *packer = calloc(1, sizeof(*packer));
	bool ok;

	if (!packer)
		return NULL;
	packer->stream = stream;
	packer->zstd = ZSTD_createCCtx();
	ok = packer->zstd && lay_out(packer->tables, &head_kind);
	for (uint32_t i = 0; ok && i < stream->stream.nr_kinds; i++)
		ok = lay_out(&packer->tables[i + 1], &stream->kinds[i]);
	if (!ok) {
		prof_packer_free(packer);
		return NULL;
	}
	ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, LEVEL);
	return packer;
}

void prof_packer_free(struct prof_packer *packer)
{
	if (!packer)
		return;
	for (uint32_t i = 0; i < PROF_PACK_TABLES; i++) {
		free(packer->tables[i].columns);
		prof_bytes_free(&packer->tables[i].rows);
	}
	prof_bytes_free(&packer->index);
	prof_bytes_free(&packer->planes);
	prof_bytes_free(&packer->ends);
	prof_bytes_free(&packer->numbers);
	ZSTD_freeCCtx(packer->zstd);
	free(packer);
}

/* Small either side of zero, where it has something to differ from. */
static inline uint64_t residue(const uint8_t *at, uint32_t distance,
			       uint32_t shift)
{
	uint64_t value = prof_pack_load(at);

	if (!distance)
		return value << shift >> shift;
	value = (value - prof_pack_load(at - distance)) << shift;
	return (value << 1 ^ (uint64_t)((int64_t)value >> 63)) >> shift;
}

/* What the schema suggests that a column may follow: the cheapest is taken. */
static uint32_t choose_distance(const struct table *table,
				const struct column *column, size_t rows)
{
	uint32_t row = table->row_size, offset = column->offset;
	uint32_t size = column->stored.size, best = 0;
	const uint32_t distances[DISTANCES] = {
		0,
		row,
		table->time && table->time <= offset ?
			offset - table->time + 1 :
			0,
		table->end > offset + 1 ? row + offset - table->end + 1 : 0,
		offset >= size ? size : 0,
		2 * row,
	};
	size_t step = (rows / SAMPLES) | 1;
	uint64_t least = UINT64_MAX;

	for (uint32_t i = 0; i < DISTANCES; i++) {
		uint64_t bits = 0;

		if (i && distances[i] < size)
			continue;
		for (size_t n = 0; n < rows; n += step) {
			uint64_t value =
				residue(table->rows.data + offset +
						(n + PROF_PACK_PLAIN_ROWS) *
							row,
					distances[i], 64 - 8 * size);

			bits += value ? 64 - __builtin_clzll(value) : 0;
		}
		if (bits < least) {
			least = bits;
			best = distances[i];
		}
	}
	return best;
}

static void end_block(struct prof_packer *packer, size_t size)
{
	if (size >= OWN_BLOCK)
		prof_bytes_add(&packer->ends, &packer->planes.size,
			       sizeof(packer->planes.size));
}

static void split_numbers(struct prof_packer *packer, const struct table *table,
			  struct column *column, size_t rows)
{
	const size_t row = table->row_size;
	const uint8_t *at =
		table->rows.data + column->offset + PROF_PACK_PLAIN_ROWS * row;
	uint32_t distance = choose_distance(table, column, rows);
	uint32_t shift = 64 - 8 * column->stored.size;
	uint64_t *numbers, all = 0;

	packer->numbers.size = 0;
	numbers = prof_bytes_extend(&packer->numbers, rows * sizeof(*numbers));
	for (size_t n = 0; numbers && n < rows; n++, at += row) {
		numbers[n] = residue(at, distance, shift);
		all |= numbers[n];
	}
	column->stored.distance = distance;
	for (column->stored.planes = 0; all; all >>= 8) {
		const uint8_t *from =
			(const uint8_t *)numbers + column->stored.planes++;
		uint8_t *plane = prof_bytes_extend(&packer->planes, rows);

		for (size_t n = 0; plane && n < rows; n++)
			plane[n] = from[n * sizeof(*numbers)];
		end_block(packer, rows);
	}
}

static void copy_column(struct prof_packer *packer, const struct table *table,
			const struct column *column, size_t rows)
{
	for (size_t n = 0; n < rows; n++)
		prof_bytes_add(&packer->planes,
			       table->rows.data + column->offset +
				       (n + PROF_PACK_PLAIN_ROWS) *
					       table->row_size,
			       column->stored.size);
	end_block(packer, rows * column->stored.size);
}

static void split_table(struct prof_packer *packer, struct table *table)
{
	size_t rows = table->rows.size / table->row_size;
	size_t plain = MIN(rows, PROF_PACK_PLAIN_ROWS);
	static const uint8_t slack[PROF_PACK_SLACK];

	prof_bytes_add(&table->rows, slack, sizeof(slack));
	packer->planes.failed |= table->rows.failed;
	prof_bytes_add(&packer->planes, table->rows.data,
		       plain * table->row_size);
	prof_put_number(&packer->index, table->row_size);
	prof_put_number(&packer->index, rows);
	for (uint32_t i = 0;
	     rows > plain && !packer->planes.failed && i < table->nr_columns;
	     i++) {
		struct column *column = &table->columns[i];

		prof_put_number(&packer->index, column->stored.size);
		if (column->stored.size > sizeof(uint64_t)) {
			copy_column(packer, table, column, rows - plain);
			continue;
		}
		split_numbers(packer, table, column, rows - plain);
		prof_put_number(&packer->index, column->stored.planes);
		prof_put_number(&packer->index, column->stored.distance);
	}
}

static struct prof_frame frame_of(const struct part *part)
{
	struct prof_frame frame;

	memcpy(&frame, part->chunk, sizeof(frame));
	return frame;
}

/* Fills the tables, and returns how many have a part in this pack. */
static uint32_t gather(struct prof_packer *packer)
{
	const size_t head = sizeof(struct prof_stored_buffer);
	uint32_t used = 1;

	for (uint32_t i = 0; i < PROF_PACK_TABLES; i++) {
		prof_bytes_clear(&packer->tables[i].rows);
		packer->tables[i].number = 0;
	}
	for (uint32_t i = 0; i < packer->nr_parts; i++) {
		const struct part *part = &packer->parts[i];

		if (!part->table)
			continue;
		prof_bytes_add(&packer->tables->rows,
			       part->chunk + sizeof(struct prof_frame), head);
		prof_bytes_add(&part->table->rows, part->records,
			       frame_of(part).size - head);
		part->table->number = 1;
	}
	for (uint32_t i = 1; i < PROF_PACK_TABLES; i++)
		if (packer->tables[i].number)
			packer->tables[i].number = used++;
	return used;
}

static void add_payload(struct prof_bytes *out, const struct part *part)
{
	size_t size = frame_of(part).size;
	size_t first = part->records ? sizeof(struct prof_stored_buffer) : size;

	prof_bytes_add(out, part->chunk + sizeof(struct prof_frame), first);
	prof_bytes_add(out, part->records, size - first);
}

static void arrange(struct prof_packer *packer)
{
	struct prof_bytes *index = &packer->index;

	prof_bytes_clear(index);
	prof_bytes_clear(&packer->planes);
	prof_bytes_clear(&packer->ends);
	prof_bytes_clear(&packer->numbers);
	prof_put_number(index, gather(packer));
	for (uint32_t i = 0; i < PROF_PACK_TABLES; i++)
		if (!i || packer->tables[i].number)
			split_table(packer, &packer->tables[i]);
	prof_put_number(index, packer->nr_parts);
	for (uint32_t i = 0; i < packer->nr_parts; i++) {
		const struct part *part = &packer->parts[i];

		prof_put_number(index, part->table ? part->table->number : 0);
		if (part->table)
			continue;
		prof_put_number(index, frame_of(part).type);
		prof_put_number(index, frame_of(part).size);
		add_payload(index, part);
	}
}

static bool feed(struct prof_packer *packer, ZSTD_outBuffer *to,
		 const uint8_t *data, size_t size, ZSTD_EndDirective end)
{
	ZSTD_inBuffer from = { data, size, 0 };

	return !ZSTD_compressStream2(packer->zstd, to, &from, end);
}

/* False if that fails or saves nothing. It may leave bytes in @out even so. */
static bool compress(struct prof_packer *packer, struct prof_bytes *out)
{
	const struct prof_bytes *planes = &packer->planes;
	const size_t *ends = (const size_t *)packer->ends.data;
	size_t plain = packer->index.size + planes->size, at = 0;
	size_t start = prof_chunk_begin(out);
	ZSTD_outBuffer to = { prof_bytes_extend(out, packer->size),
			      packer->size - sizeof(struct prof_frame), 0 };
	size_t least = howmany(MAX(plain, packer->size), PROF_PACK_RATIO);
	bool ok = to.dst && !packer->index.failed && !planes->failed &&
		  !packer->ends.failed && !packer->numbers.failed &&
		  MAX(plain, packer->size) <= PROF_MAX_PAYLOAD;

	ZSTD_CCtx_reset(packer->zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setPledgedSrcSize(packer->zstd, plain);
	ok = ok && feed(packer, &to, packer->index.data, packer->index.size,
			ZSTD_e_flush);
	for (size_t i = 0; ok && i < packer->ends.size / sizeof(*ends); i++) {
		ok = feed(packer, &to, planes->data + at, ends[i] - at,
			  ZSTD_e_flush);
		at = ends[i];
	}
	if (!ok ||
	    !feed(packer, &to, at < planes->size ? planes->data + at : NULL,
		  planes->size - at, ZSTD_e_end))
		return false;
	if (to.pos < least)
		memset((uint8_t *)to.dst + to.pos, 0, least - to.pos);
	out->size = start + MAX(to.pos, least);
	prof_chunk_end(out, start, PROF_FRAME_PACK);
	return true;
}

void prof_packer_flush(struct prof_packer *packer, struct prof_bytes *out)
{
	size_t before = out->size;
	bool packed = false;

	if (packer->size >= LEAST_BYTES) {
		arrange(packer);
		packed = compress(packer, out);
	}
	if (!packed)
		out->size = before;
	for (uint32_t i = 0; !packed && i < packer->nr_parts; i++) {
		prof_bytes_add(out, packer->parts[i].chunk,
			       sizeof(struct prof_frame));
		add_payload(out, &packer->parts[i]);
	}
	packer->nr_parts = 0;
	packer->size = 0;
}

void prof_packer_add(struct prof_packer *packer, const void *chunk,
		     const void *records, struct prof_bytes *out)
{
	const size_t head = sizeof(struct prof_stored_buffer);
	struct part *part = &packer->parts[packer->nr_parts++];
	struct prof_buffer buffer;
	struct prof_frame frame;

	*part = (struct part){ .chunk = chunk, .records = records };
	frame = frame_of(part);
	if (frame.type == PROF_FRAME_BUFFER &&
	    prof_decode_buffer(packer->stream, part->chunk + sizeof(frame),
			       frame.size, &buffer) &&
	    frame.size == head + prof_records_size(&buffer)) {
		part->table = &packer->tables[buffer.kind + 1];
		part->records = records ?: buffer.records;
	}
	packer->size += sizeof(frame) + frame.size;
	if (packer->nr_parts == PROF_PACK_CHUNKS || packer->size >= FULL_BYTES)
		prof_packer_flush(packer, out);
}
