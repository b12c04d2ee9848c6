/* SPDX-License-Identifier: MIT */
/* Builds a batch. The first failure stays in @err, and spoils all of it. */
#ifndef PROF_READ_BATCH_H
#define PROF_READ_BATCH_H

#include <profring/table.h>

#include "base/map.h"

#define PROF_BATCH_RECENT 64

struct prof_batch_id {
	uint64_t id;
	uint32_t stream;
	uint32_t entry;
};

struct prof_batch_column {
	struct prof_cells cells; /* set by prof_batch_seal() */
	struct prof_field field; /* a row of @values, as if it were a record */
	uint32_t width;
	uint32_t flags;
	char *values;
	uint8_t *valid;
	int32_t *offsets;
	char *text;
	size_t entry_room, text_room;
	struct prof_map ids; /* stream, id: its entry plus 2, or 1 for no name */
	struct prof_batch_id recent[PROF_BATCH_RECENT]; /* a cache of that */
	struct prof_map hashes; /* hash, attempt: an entry plus 1 */
};

struct prof_batch {
	size_t rows;
	size_t room;
	size_t bytes; /* from prof_batch_bytes() */
	char *block; /* all columns' values and bitmaps, so that malloc() reuses it */
	int err;
	size_t nr_columns;
	struct prof_batch_column columns[];
};

/* With room for @rows. Null with no memory. */
struct prof_batch *prof_batch_new(const struct prof_column *columns,
				  size_t count, size_t rows);
int prof_batch_grow(struct prof_batch *batch, size_t more);
void prof_batch_seal(struct prof_batch *batch);

/* Copies the cells of row @first in @columns, a bit each, to all rows after it. */
void prof_batch_fill_down(struct prof_batch *batch, uint32_t columns,
			  size_t first);

/* Makes room for @more rows. The caller fills them in, and then counts them. */
static inline int prof_batch_reserve(struct prof_batch *batch, size_t more)
{
	return batch->rows + more <= batch->room ? batch->err :
						   prof_batch_grow(batch, more);
}

/* An integer, or a real's bits. */
static inline void prof_batch_number(struct prof_batch *batch, size_t column,
				     size_t row, uint64_t number)
{
	struct prof_batch_column *own = &batch->columns[column];

	if (own->width == sizeof(uint64_t))
		((uint64_t *)own->values)[row] = number;
	else
		((uint32_t *)own->values)[row] = number;
}

static inline void prof_batch_invalid(struct prof_batch_column *own, size_t row)
{
	own->valid[row / 8] &= ~(1U << row % 8);
	own->cells.nulls++;
}

static inline void prof_batch_null(struct prof_batch *batch, size_t column,
				   size_t row)
{
	prof_batch_number(batch, column, row, 0);
	prof_batch_invalid(&batch->columns[column], row);
}

/* Null for PROF_UNKNOWN. */
static inline void prof_batch_count(struct prof_batch *batch, size_t column,
				    size_t row, uint64_t count)
{
	if (count == PROF_UNKNOWN)
		prof_batch_null(batch, column, row);
	else
		prof_batch_number(batch, column, row, count);
}

/* In the row that is being added. */
static inline void prof_batch_put_if(struct prof_batch *batch, size_t column,
				     bool known, uint64_t number)
{
	if (known)
		prof_batch_number(batch, column, batch->rows, number);
	else
		prof_batch_null(batch, column, batch->rows);
}

/* In a nullable column of 64 bits. */
static inline void prof_batch_wide(struct prof_batch_column *own, size_t row,
				   bool known, uint64_t number)
{
	((uint64_t *)own->values)[row] = known ? number : 0;
	if (!known)
		prof_batch_invalid(own, row);
}

/* The next @count rows of text that is no dictionary, each of at most @max bytes. */
void prof_batch_texts(struct prof_batch *batch, size_t column, const char *text,
		      size_t max, size_t stride, size_t count);

/* The next row of bytes. A null @data makes the cell null. */
void prof_batch_bytes(struct prof_batch *batch, size_t column, const void *data,
		      size_t size);

/* Gives the row the name that @id had in the column before, if it had one. */
static inline __attribute__((__always_inline__)) bool
prof_batch_repeat(struct prof_batch *batch, size_t column, size_t row,
		  uint32_t stream, uint64_t id)
{
	struct prof_batch_column *own = &batch->columns[column];
	struct prof_batch_id *recent =
		&own->recent[(id ^ id >> 6) % PROF_BATCH_RECENT];

	if (!recent->entry || recent->id != id || recent->stream != stream) {
		const uint64_t *entry = prof_map_find(&own->ids, stream, id);

		if (!entry)
			return false;
		*recent = (struct prof_batch_id){ id, stream, *entry };
	}
	((uint32_t *)own->values)[row] = recent->entry == 1 ? 0 :
							      recent->entry - 2;
	if (recent->entry == 1)
		prof_batch_invalid(own, row);
	return true;
}

/* Failing that, gives it @name, which may be null. */
void prof_batch_name(struct prof_batch *batch, size_t column, size_t row,
		     uint32_t stream, uint64_t id, const char *name);

/* For a name that is at hand, and stays at its address. */
static inline void prof_batch_word(struct prof_batch *batch, size_t column,
				   size_t row, const char *name)
{
	if (!prof_batch_repeat(batch, column, row, 0, (uintptr_t)name))
		prof_batch_name(batch, column, row, 0, (uintptr_t)name, name);
}

#endif /* PROF_READ_BATCH_H */
