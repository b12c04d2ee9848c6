/* SPDX-License-Identifier: MIT */
/* Builds a batch. The first failure stays in @err, and spoils all of it. */
#ifndef PROF_READ_BATCH_H
#define PROF_READ_BATCH_H

#include <profring/table.h>

#include "base/map.h"

struct prof_batch_column {
	struct prof_cells cells; /* set by prof_batch_seal() */
	struct prof_field field; /* a row of @values, as if it were a record */
	uint32_t width;
	uint32_t flags;
	char *values;
	uint8_t *valid;
	int32_t *offsets;
	char *text;
	size_t text_room;
	struct prof_map ids; /* stream, id: its entry plus 2, or 1 for no name */
	struct prof_map hashes; /* hash, attempt: an entry plus 1 */
};

struct prof_batch {
	size_t rows;
	size_t room;
	int err;
	size_t nr_columns;
	struct prof_batch_column columns[];
};

/* Null with no memory. */
struct prof_batch *prof_batch_new(const struct prof_column *columns,
				  size_t count);
/* Makes room for @more rows. The caller fills them in, and then counts them. */
int prof_batch_reserve(struct prof_batch *batch, size_t more);
void prof_batch_seal(struct prof_batch *batch);

void prof_batch_null(struct prof_batch *batch, size_t column, size_t row);
/* An integer, or a real's bits. */
void prof_batch_number(struct prof_batch *batch, size_t column, size_t row,
		       uint64_t number);
/* The same, but null for PROF_UNKNOWN. */
void prof_batch_count(struct prof_batch *batch, size_t column, size_t row,
		      uint64_t count);
/* Rows of text that is no dictionary must come in order. */
void prof_batch_text(struct prof_batch *batch, size_t column, const char *text,
		     size_t size);

/* Gives the row the name that @id had in the column before, if it had one. */
bool prof_batch_repeat(struct prof_batch *batch, size_t column, size_t row,
		       uint32_t stream, uint64_t id);
/* Failing that, gives it @name, which may be null. */
void prof_batch_name(struct prof_batch *batch, size_t column, size_t row,
		     uint32_t stream, uint64_t id, const char *name);

#endif /* PROF_READ_BATCH_H */
