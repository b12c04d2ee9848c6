// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/utf8.h"
#include "read/batch.h"
#include "read/field.h"

static int no_memory(struct prof_batch *batch)
{
	batch->err = prof_fail(-ENOMEM, "out of memory for a batch of rows");
	return batch->err;
}

struct prof_batch *prof_batch_new(const struct prof_column *columns,
				  size_t count, size_t rows)
{
	struct prof_batch *batch =
		calloc(1, sizeof(*batch) + count * sizeof(*batch->columns));

	if (!batch)
		return NULL;
	batch->nr_columns = count;
	for (size_t i = 0; i < count; i++) {
		struct prof_batch_column *own = &batch->columns[i];

		own->field.type = columns[i].type;
		own->field.count = columns[i].width;
		own->width = columns[i].width;
		own->flags = columns[i].flags;
		if (own->field.type != PROF_TEXT && own->width)
			continue;
		own->offsets = calloc(1, sizeof(*own->offsets));
		own->text = malloc(1);
		if (!own->offsets || !own->text)
			no_memory(batch);
	}
	if (!prof_batch_reserve(batch, rows ?: 1))
		return batch;
	prof_batch_free(batch);
	return NULL;
}

void prof_batch_free(struct prof_batch *batch)
{
	if (!batch)
		return;
	for (size_t i = 0; i < batch->nr_columns; i++) {
		struct prof_batch_column *own = &batch->columns[i];

		free(own->offsets);
		free(own->text);
		prof_map_free(&own->ids);
		prof_map_free(&own->hashes);
	}
	free(batch->block);
	free(batch);
}

/* Lays the column out at @to, and returns where it ends. */
static char *move_column(struct prof_batch_column *own, char *to, size_t rows,
			 size_t room)
{
	if (own->values)
		memcpy(to, own->values, rows * own->width);
	own->values = own->width ? to : NULL;
	to += room * own->width;
	if (!(own->flags & PROF_COLUMN_NULLABLE))
		return to;
	memset(to, 0xff, room / 8);
	if (own->valid)
		memcpy(to, own->valid, howmany(rows, 8));
	own->valid = (uint8_t *)to;
	return to + room / 8;
}

int prof_batch_grow(struct prof_batch *batch, size_t more)
{
	size_t room = batch->rows + more, size = 0;
	char *block, *to;

	if (batch->err)
		return batch->err;
	/* This keeps each column aligned to 8 bytes. */
	room = roundup(MAX(room, 2 * batch->room), 64);
	for (size_t i = 0; i < batch->nr_columns; i++)
		size += room * batch->columns[i].width + room / 8;
	block = malloc(size + 1);
	if (!block)
		return no_memory(batch);
	to = block;
	for (size_t i = 0; i < batch->nr_columns; i++)
		to = move_column(&batch->columns[i], to, batch->rows, room);
	free(batch->block);
	batch->block = block;
	batch->room = room;
	return 0;
}

static void fill_down(struct prof_batch_column *own, size_t first, size_t end)
{
	size_t row = first + 1;
	uint64_t *wide = (uint64_t *)own->values;
	uint32_t *narrow = (uint32_t *)own->values;

	if (own->width == sizeof(*wide))
		for (uint64_t value = wide[first], at = row; at < end; at++)
			wide[at] = value;
	else
		for (uint64_t value = narrow[first], at = row; at < end; at++)
			narrow[at] = value;
	if (!own->valid || own->valid[first / 8] >> first % 8 & 1)
		return;
	while (row < end && row % 8)
		prof_batch_invalid(own, row++);
	for (; end - row >= 8; row += 8, own->cells.nulls += 8)
		own->valid[row / 8] = 0;
	while (row < end)
		prof_batch_invalid(own, row++);
}

void prof_batch_fill_down(struct prof_batch *batch, uint32_t columns,
			  size_t first)
{
	for (; columns && first + 1 < batch->rows; columns &= columns - 1)
		fill_down(&batch->columns[__builtin_ctz(columns)], first,
			  batch->rows);
}

void prof_batch_seal(struct prof_batch *batch)
{
	for (size_t i = 0; i < batch->nr_columns; i++) {
		struct prof_batch_column *own = &batch->columns[i];

		own->cells.values = own->values;
		own->cells.valid = own->valid;
		own->cells.offsets = own->offsets;
		own->cells.text = own->text;
		prof_map_free(&own->ids);
		prof_map_free(&own->hashes);
	}
}

/* For @count more entries, which have @size bytes together. */
static int reserve_text(struct prof_batch *batch, struct prof_batch_column *own,
			size_t count, size_t size)
{
	size_t room = own->offsets[own->cells.entries] + size;
	void *grown;

	count += own->cells.entries;
	if (count > own->entry_room) {
		grown = reallocarray(own->offsets, 2 * count + 1,
				     sizeof(*own->offsets));
		if (!grown)
			return no_memory(batch);
		own->offsets = grown;
		own->entry_room = 2 * count;
	}
	if (room <= own->text_room)
		return 0;
	if (room > INT32_MAX) {
		batch->err =
			prof_fail(-E2BIG,
				  "a column of one batch cannot hold over 2 GiB");
		return batch->err;
	}
	grown = realloc(own->text, 2 * room);
	if (!grown)
		return no_memory(batch);
	own->text = grown;
	own->text_room = 2 * room;
	return 0;
}

/* Eight bytes at a time, as far as they are ASCII. It writes up to @max of them. */
static char *copy_text(char *to, const char *text, size_t max)
{
	const uint64_t ones = UINT64_MAX / 0xff, highs = ones << 7;

	for (; max >= sizeof(uint64_t); max -= sizeof(uint64_t)) {
		uint64_t word = PROF_LOAD(uint64_t, text);
		uint64_t odd = ((word - ones) | word) & highs;
		size_t plain = odd ? __builtin_ctzll(odd) / 8 : 8;

		memcpy(to, &word, sizeof(word));
		to += plain;
		text += plain;
		if (!odd)
			continue;
		if (!*text)
			return to;
		max -= plain;
		break;
	}
	return prof_utf8_copy(to, text, strnlen(text, max));
}

void prof_batch_texts(struct prof_batch *batch, size_t column, const char *text,
		      size_t max, size_t stride, size_t count)
{
	struct prof_batch_column *own = &batch->columns[column];
	int32_t *offset;
	char *end;

	if (batch->err ||
	    reserve_text(batch, own, count, PROF_UTF8_GROWTH * max * count))
		return;
	offset = &own->offsets[own->cells.entries];
	own->cells.entries += count;
	for (end = own->text + *offset; count--; text += stride) {
		end = copy_text(end, text, max);
		*++offset = (int32_t)(end - own->text);
	}
}

void prof_batch_bytes(struct prof_batch *batch, size_t column, const void *data,
		      size_t size)
{
	struct prof_batch_column *own = &batch->columns[column];
	int32_t at = own->offsets[own->cells.entries];

	if (batch->err || reserve_text(batch, own, 1, size))
		return;
	if (!data)
		prof_batch_invalid(own, own->cells.entries);
	else
		memcpy(own->text + at, data, size);
	own->offsets[++own->cells.entries] = at + (int32_t)size;
	batch->bytes += size;
}

static struct prof_value entry_of(const struct prof_batch_column *own,
				  size_t entry)
{
	return (struct prof_value){
		.type = own->field.type == PROF_TEXT ? PROF_VALUE_TEXT :
						       PROF_VALUE_BYTES,
		.data = own->text + own->offsets[entry],
		.size = own->offsets[entry + 1] - own->offsets[entry],
	};
}

/* Takes the last entry back if an earlier one equals it. Returns what is left. */
static size_t merge_last(struct prof_batch *batch,
			 struct prof_batch_column *own)
{
	size_t last = own->cells.entries - 1;
	const struct prof_value text = entry_of(own, last);
	uint64_t hash = prof_label_hash(text.data, text.size);

	for (uint64_t attempt = 0;; attempt++) {
		uint64_t *place = prof_map_insert(&own->hashes, hash, attempt);
		struct prof_value other;

		if (!place) {
			no_memory(batch);
			return last;
		}
		if (!*place) {
			*place = last + 1;
			return last;
		}
		other = entry_of(own, *place - 1);
		if (other.size == text.size &&
		    !memcmp(other.data, text.data, text.size)) {
			own->cells.entries--;
			return *place - 1;
		}
	}
}

void prof_batch_name(struct prof_batch *batch, size_t column, size_t row,
		     uint32_t stream, uint64_t id, const char *name)
{
	struct prof_batch_column *own = &batch->columns[column];
	uint64_t *known = prof_map_insert(&own->ids, stream, id);

	if (!known) {
		no_memory(batch);
		return;
	}
	if (name)
		prof_batch_texts(batch, column, name, strlen(name), 0, 1);
	*known = name && !batch->err ? merge_last(batch, own) + 2 : 1;
	prof_batch_repeat(batch, column, row, stream, id);
}

size_t prof_batch_rows(const struct prof_batch *batch)
{
	return batch->rows;
}

const struct prof_cells *prof_batch_cells(const struct prof_batch *batch,
					  size_t column)
{
	return column < batch->nr_columns ? &batch->columns[column].cells :
					    NULL;
}

bool prof_batch_value(const struct prof_batch *batch, size_t column, size_t row,
		      struct prof_value *value)
{
	const struct prof_batch_column *own;

	if (column >= batch->nr_columns || row >= batch->rows)
		return false;
	own = &batch->columns[column];
	if (own->valid && !(own->valid[row / 8] >> row % 8 & 1))
		return false;
	if (!own->offsets)
		*value = prof_field_value(&own->field,
					  own->values + row * own->width, 0);
	else if (own->flags & PROF_COLUMN_DICTIONARY)
		*value = entry_of(own, ((const uint32_t *)own->values)[row]);
	else
		*value = entry_of(own, row);
	return true;
}
