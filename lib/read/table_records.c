// SPDX-License-Identifier: MIT
/* A row for each record of a kind, and a column for each value in it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "read/field.h"
#include "read/tables.h"
#include "read/time.h"

#define MAX_COLUMNS (1U << 17)
#define STRIDE 256U /* records that are timed at once */
#define NAME_SIZE (PROF_MAX_NAME + 16)

enum {
	STREAM,
	RUN,
	LANE,
	TIME,
	DURATION,
};

static const struct prof_column own_columns[] = {
	[STREAM] = { "stream_index", PROF_U32 },
	[RUN] = { "run", PROF_U64, .flags = PROF_COLUMN_NULLABLE },
	[LANE] = { "lane", PROF_U32 },
	[TIME] = { "time_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[DURATION] = { "duration_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
};

/* How many of those the kind has. */
static size_t count_own(const struct prof_roles *roles)
{
	if (prof_roles_last(roles))
		return DURATION + 1;
	return roles->time || roles->end ? TIME + 1 : LANE + 1;
}

static int make_room(struct prof_table *table, size_t count)
{
	bool window = prof_table_has_window(table);

	if (count > table->room) {
		free(table->indices);
		free(table->chosen);
		table->indices = calloc(count, sizeof(*table->indices));
		table->chosen =
			window ? calloc(count, table->kind->record_size) : NULL;
		if (!table->indices || (window && !table->chosen))
			return prof_reader_no_memory();
		table->room = count;
	}
	return prof_batch_reserve(table->batch, count);
}

static void put_time(struct prof_table *table, size_t row,
		     struct prof_interval time)
{
	struct prof_batch_column *columns = table->batch->columns;
	size_t own = count_own(&table->roles);

	if (own > TIME)
		prof_batch_wide(&columns[TIME], row, !time.estimated,
				time.start_ns);
	if (own > DURATION)
		prof_batch_wide(&columns[DURATION], row, !time.flaw,
				time.end_ns - time.start_ns);
}

static void put_times(struct prof_table *table, uint32_t count)
{
	struct prof_timer *timer = prof_timer_of(&table->records);
	struct prof_batch *batch = table->batch;
	size_t own = count_own(&table->roles);
	uint64_t ends[STRIDE];

	for (uint32_t at = 0, done; own > TIME && at < count; at += done ?: 1) {
		size_t row = batch->rows + at;
		uint64_t *starts =
			(uint64_t *)batch->columns[TIME].values + row;

		done = prof_timer_try_records(timer, at,
					      MIN(count - at, STRIDE), starts,
					      ends);
		if (!done) {
			put_time(table, row,
				 prof_records_time(&table->records, at));
		} else if (own > DURATION) {
			uint64_t *lengths =
				(uint64_t *)batch->columns[DURATION].values +
				row;

			for (uint32_t i = 0; i < done; i++)
				lengths[i] = ends[i] - starts[i];
		}
	}
}

/* Copies out the records that lie in the window, and returns how many do. */
static size_t choose(struct prof_table *table, const struct prof_buffer *buffer)
{
	size_t size = buffer->record_size, count = 0;
	const char *record = buffer->records;

	for (uint32_t i = 0; i < buffer->count; i++, record += size) {
		struct prof_interval time =
			prof_records_time(&table->records, i);

		if (!prof_table_wants_time(table, time.start_ns, time.end_ns))
			continue;
		memcpy(table->chosen + count * size, record, size);
		table->indices[count] = i;
		put_time(table, table->batch->rows + count++, time);
	}
	return count;
}

static inline __attribute__((__always_inline__)) void
gather_as(char *to, size_t width, const char *from, size_t stride, size_t count)
{
#pragma GCC unroll 4
	for (; count--; to += width, from += stride)
		memcpy(to, from, width);
}

/* With a constant width, each copy is one move. */
static void gather(struct prof_batch *batch, size_t column, const void *from,
		   size_t stride, size_t count)
{
	size_t width = batch->columns[column].width;
	char *to = batch->columns[column].values + batch->rows * width;

	if (width == 8)
		gather_as(to, 8, from, stride, count);
	else if (width == 4)
		gather_as(to, 4, from, stride, count);
	else if (width == 2)
		gather_as(to, 2, from, stride, count);
	else if (width == 1)
		gather_as(to, 1, from, stride, count);
	else
		gather_as(to, width, from, stride, count);
}

static const char *name_at(struct prof_table *table,
			   const struct prof_field *field, size_t row)
{
	size_t index = row - table->batch->rows;

	return prof_records_name(&table->records, field,
				 table->chosen ? table->indices[index] : index);
}

static void put_names(struct prof_table *table, size_t column, uint32_t stream,
		      const struct prof_kind *kind, const char *record,
		      size_t count)
{
	/* The streams agree on the field, but each has its own table of names. */
	const struct prof_field *kept =
		&kind->fields[table->columns[column].field -
			      table->kind->fields];
	/* A copy that no store can alias. */
	const struct prof_field field = { .type = kept->type,
					  .offset = kept->offset };
	size_t size = table->kind->record_size;
	struct prof_batch *batch = table->batch;
	bool renamed = prof_reader_stream(table->reader, stream)->flags &
		       PROF_CAPTURE_RENAMED;

	for (size_t row = batch->rows; count--; row++, record += size) {
		uint64_t id = renamed ? (uintptr_t)name_at(table, kept, row) :
					prof_field_bits(&field, record);

		if (!prof_batch_repeat(batch, column, row, stream, id))
			prof_batch_name(batch, column, row, stream, id,
					name_at(table, kept, row));
	}
}

static int put_buffer(void *context, uint32_t stream,
		      const struct prof_buffer *buffer)
{
	struct prof_table *table = context;
	const struct prof_kind *kind =
		&prof_reader_stream(table->reader, stream)->kinds[buffer->kind];
	bool in_run = !(buffer->flags & PROF_BUFFER_NO_RUN);
	struct prof_batch *batch = table->batch;
	size_t count, offset = 0;
	const char *records;
	int err;

	if (!prof_table_wants_buffer(table, stream, buffer))
		return 0;
	err = make_room(table, buffer->count);
	if (err)
		return err;
	prof_records_start(&table->records, table->reader, stream, buffer);
	records = table->chosen ?: buffer->records;
	count = table->chosen ? choose(table, buffer) : buffer->count;
	if (!table->chosen)
		put_times(table, count);
	gather(batch, STREAM, &stream, 0, count);
	gather(batch, RUN, &buffer->run, 0, count);
	gather(batch, LANE, &buffer->core, 0, count);
	for (size_t i = 0; !in_run && i < count; i++)
		prof_batch_null(batch, RUN, batch->rows + i);
	for (size_t i = count_own(&table->roles); i < table->origin; i++) {
		const struct prof_column *column = &table->columns[i];

		if (column->field != column[-1].field)
			offset = column->field->offset;
		if (column->flags & PROF_COLUMN_DICTIONARY)
			put_names(table, i, stream, kind, records, count);
		else if (column->type == PROF_TEXT)
			prof_batch_texts(batch, i, records + offset,
					 column->field->count ?: 1,
					 buffer->record_size, count);
		else
			gather(batch, i, records + offset, buffer->record_size,
			       count);
		offset += column->width;
	}
	batch->rows += count;
	return batch->err;
}

static int add_field(struct prof_table *table, const struct prof_field *field)
{
	uint32_t count = prof_field_values(field);
	char name[NAME_SIZE];
	struct prof_column column = { name, field->type, .field = field };
	int err = 0;

	if (table->nr_columns + count > MAX_COLUMNS)
		return prof_fail(-E2BIG,
				 "with the field '%s', a table would have over %u columns: give such an array the type bytes",
				 field->name, MAX_COLUMNS);
	for (uint32_t i = 0; !err && i < count; i++) {
		snprintf(name, sizeof(name), count > 1 ? "%s_%u" : "%s",
			 field->name, i);
		err = prof_table_add(table, &column, 1);
	}
	if (err || !prof_field_is_named(field))
		return err;
	snprintf(name, sizeof(name), "%s_name", field->name);
	column.type = PROF_TEXT;
	column.flags = PROF_COLUMN_NAMES;
	return prof_table_add(table, &column, 1);
}

int prof_table_start_records(struct prof_table *table, struct prof_walk *walk)
{
	int err = 0;

	walk->buffer = put_buffer;
	prof_roles_find(&table->roles, table->kind);
	for (size_t i = 0; !err && i < count_own(&table->roles); i++)
		err = prof_table_add_own(table, own_columns[i]);
	for (uint32_t i = 0; !err && i < table->kind->nr_fields; i++)
		err = add_field(table, &table->kind->fields[i]);
	return err;
}
