// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <profring/collectors.h>
#include <profring/gpu.h>

#include "base/error.h"
#include "base/sized.h"
#include "base/utf8.h"
#include "read/tables.h"

#define BATCH_ROWS 65536U
#define BATCH_BYTES (4U << 20)
#define CALL_BYTES (64U << 20) /* of the files, that one call reads */

static uint32_t width_of(const struct prof_column *column)
{
	if (column->type == PROF_BYTES)
		return column->field ? column->field->count ?: 1 : 0;
	if (column->type != PROF_TEXT)
		return prof_type_size(column->type);
	return column->flags & PROF_COLUMN_DICTIONARY ? sizeof(int32_t) : 0;
}

int prof_table_add(struct prof_table *table, const struct prof_column *columns,
		   size_t count)
{
	for (; count--; columns++) {
		struct prof_column *all = prof_array_grow(table->columns,
							  table->nr_columns,
							  sizeof(*all));
		size_t size = strlen(columns->name);
		char *name = all ? calloc(size + 1, PROF_UTF8_GROWTH) : NULL;

		table->columns = all ?: table->columns;
		if (!name)
			return prof_reader_no_memory();
		prof_utf8_copy(name, columns->name, size);
		all += table->nr_columns++;
		*all = *columns;
		all->name = name;
		all->width = width_of(all);
	}
	return 0;
}

int prof_table_add_own(struct prof_table *table, struct prof_column column)
{
	char name[PROF_MAX_NAME];

	snprintf(name, sizeof(name), "buffer_%s", column.name);
	for (uint32_t i = 0; table->kind && i < table->kind->nr_fields; i++)
		if (!strcmp(table->kind->fields[i].name,
			    name + strlen("buffer_")))
			column.name = name;
	return prof_table_add(table, &column, 1);
}

/* Adds "_" to the column's name until it is not among the @taken. */
static int make_unique(struct prof_column *column, struct prof_map *taken)
{
	for (;;) {
		uint64_t *slot =
			prof_map_insert(taken, prof_hash_text(column->name), 0);
		char *longer;

		if (slot && !(*slot)++)
			return 0;
		if (!slot || asprintf(&longer, "%s_", column->name) < 0)
			return prof_reader_no_memory();
		free((void *)column->name);
		column->name = longer;
	}
}

/* Data frames refuse two columns of one name. Those named as their fields keep it. */
static int settle_names(struct prof_table *table)
{
	struct prof_map taken = { 0 };
	int err = 0;

	for (int plain = 1; plain >= 0; plain--) {
		for (size_t i = 0; !err && i < table->nr_columns; i++) {
			struct prof_column *column = &table->columns[i];
			const struct prof_field *field = column->field;

			if (plain == (field && field->type == column->type &&
				      prof_field_values(field) == 1))
				err = make_unique(column, &taken);
		}
	}
	prof_map_free(&taken);
	return err;
}

bool prof_table_wants_kind(const struct prof_table *table,
			   const struct prof_kind *kind)
{
	return !table->selection.kind ||
	       !strcmp(table->selection.kind, kind->name);
}

static bool same_fields(const struct prof_kind *a, const struct prof_kind *b)
{
	if (a->nr_fields != b->nr_fields || a->record_size != b->record_size)
		return false;
	for (uint32_t i = 0; i < a->nr_fields; i++) {
		const struct prof_field *left = &a->fields[i];
		const struct prof_field *right = &b->fields[i];

		if (strcmp(left->name, right->name) != 0 ||
		    left->type != right->type ||
		    left->offset != right->offset ||
		    left->role != right->role || left->count != right->count)
			return false;
	}
	return true;
}

/* Takes the schema from a stream that has records of the kind, if any has. */
static int find_kind(struct prof_table *table)
{
	const struct prof_capture_stream *stream;
	bool found = false, filled = false;

	if (!table->selection.kind)
		return 0;
	for (size_t i = 0; (stream = prof_reader_stream(table->reader, i));
	     i++) {
		for (uint32_t at = 0; at < stream->nr_kinds; at++) {
			const struct prof_kind *kind = &stream->kinds[at];

			if (!prof_table_wants_kind(table, kind) ||
			    (found && !stream->records[at]))
				continue;
			if (filled) {
				table->unlike |=
					!same_fields(kind, table->kind);
				continue;
			}
			table->kind = kind;
			found = true;
			filled = stream->records[at];
			table->stream = stream;
		}
	}
	if (!found)
		return prof_fail(-ENOENT, "there is no kind '%s'",
				 table->selection.kind);
	return 0;
}

static int copy_selection(struct prof_table *table,
			  const struct prof_selection *from, const char *kind)
{
	struct prof_selection *to = &table->selection, own = { 0 };
	int err = prof_read_sized(&own, from, prof_selection, batch_rows);
	struct prof_run_range *runs;

	if (err)
		return err;
	if (own.flags & ~(uint64_t)PROF_SELECT_ORIGIN)
		return prof_fail(-EINVAL,
				 "a selection has unknown flags: %#llx",
				 (unsigned long long)own.flags);
	own.kind = kind ?: own.kind;
	runs = calloc(own.nr_runs + 1, sizeof(*runs));
	*to = own;
	to->to_ns = own.to_ns ?: UINT64_MAX;
	to->runs = runs;
	to->kind = own.kind ? strdup(own.kind) : NULL;
	if (!runs || (own.kind && !to->kind))
		return prof_reader_no_memory();
	for (size_t i = 0; i < own.nr_runs; i++)
		runs[i] = own.runs[i];
	return 0;
}

typedef int start_fn(struct prof_table *table, struct prof_walk *walk);

static int need_one_kind(const struct prof_table *table)
{
	if (!table->kind)
		return prof_fail(-EINVAL,
				 "a table holds one kind of record: name it");
	if (table->unlike)
		return prof_fail(-ENOTUNIQ,
				 "the streams differ in the fields of '%s': read them one at a time",
				 table->selection.kind);
	return 0;
}

static bool has_spans(const struct prof_table *table)
{
	const struct prof_capture_stream *stream = table->stream;

	return table->kind == &stream->kinds[PROF_SPAN_KIND_MARK] &&
	       prof_span_kinds_match(stream->kinds, stream->nr_kinds);
}

static int start_kind(struct prof_table *table, struct prof_walk *walk)
{
	int err = need_one_kind(table);

	if (err)
		return err;
	return has_spans(table) ? prof_table_start_spans(table, walk) :
				  prof_table_start_records(table, walk);
}

static int start_intervals(struct prof_table *table, struct prof_walk *walk)
{
	int err = need_one_kind(table);

	if (err)
		return err;
	if (has_spans(table))
		return prof_table_start_spans(table, walk);
	if (prof_gpu_kinds_match(table->stream->kinds, table->stream->nr_kinds))
		return prof_table_start_marks(table, walk);
	if (prof_collector_kind_of(table->kind) == PROF_KIND_SCOPE)
		return prof_table_start_scopes(table, walk);
	return prof_fail(-EINVAL,
			 "the kind '%s' has no begins and ends to pair: read its records",
			 table->selection.kind);
}

static bool feeds(const struct prof_table *table, uint32_t stream,
		  uint32_t kind)
{
	const struct prof_kind *kinds =
		prof_reader_stream(table->reader, stream)->kinds;

	return prof_table_wants_kind(table, &kinds[kind]) ||
	       (table->pairs_kinds && kind &&
		prof_table_wants_kind(table, &kinds[kind - 1]));
}

static bool wants_records(void *context, uint32_t stream,
			  const struct prof_buffer *buffer)
{
	const struct prof_table *table = context;
	const struct prof_reader_options *options = &table->reader->options;

	/* Each was given a window, and the reader has found this outside it. */
	if (buffer->flags & PROF_BUFFER_SKIPPED &&
	    prof_table_has_window(table) &&
	    (options->from_ns || options->to_ns))
		return false;
	/* A span may end in any later run, and a gap begin in an earlier one. */
	return feeds(table, stream, buffer->kind) &&
	       (table->spans || table->lanes ||
		prof_table_wants_run(table, buffer->run, buffer->serial));
}

static uint64_t count_records(const struct prof_table *table, bool bytes,
			      bool all)
{
	const struct prof_capture_stream *stream;
	uint64_t sum = 0;

	for (size_t i = 0; (stream = prof_reader_stream(table->reader, i)); i++)
		for (uint32_t kind = 0; kind < stream->nr_kinds; kind++)
			if (all || feeds(table, i, kind))
				sum += stream->records[kind] *
				       (bytes ? stream->kinds[kind].record_size :
						1);
	return sum;
}

static void plan(struct prof_table *table)
{
	size_t *rows = &table->selection.batch_rows;
	bool few =
		(table->selection.nr_runs && !table->spans && !table->lanes) ||
		count_records(table, true, false) <
			count_records(table, true, true) / 4 * 3;

	prof_walker_filter(&table->walker, wants_records, table, few);
	if (!*rows)
		*rows = table->kind ?
				MIN(BATCH_ROWS,
				    1 + BATCH_BYTES /
						    table->kind->record_size) :
				BATCH_ROWS;
	if (!table->lanes)
		table->usual_rows = MIN(MIN(*rows, BATCH_ROWS),
					count_records(table, false, false));
}

static int open_table(const struct prof_reader *reader,
		      const struct prof_selection *selection, const char *kind,
		      start_fn *start, struct prof_table **out)
{
	struct prof_table *table = calloc(1, sizeof(*table));
	struct prof_walk walk = { .size = sizeof(walk), .context = table };
	int err;

	if (!table)
		return prof_reader_no_memory();
	table->reader = reader;
	err = copy_selection(table, selection, kind);
	err = err ?: find_kind(table);
	err = err ?: start(table, &walk);
	err = err ?: prof_table_add_origin(table);
	err = err ?: settle_names(table);
	err = err ?: prof_walker_open(&table->walker, reader, &walk);
	if (err) {
		prof_table_close(table);
		return err;
	}
	plan(table);
	*out = table;
	return 0;
}

int prof_table_open(const struct prof_reader *reader,
		    const struct prof_selection *selection,
		    struct prof_table **out)
{
	return open_table(reader, selection, NULL, start_kind, out);
}

int prof_table_open_intervals(const struct prof_reader *reader,
			      const struct prof_selection *selection,
			      struct prof_table **out)
{
	return open_table(reader, selection, NULL, start_intervals, out);
}

int prof_table_open_tensors(const struct prof_reader *reader,
			    const struct prof_selection *selection,
			    struct prof_table **out)
{
	return open_table(reader, selection, "args", prof_table_start_tensors,
			  out);
}

int prof_table_open_gaps(const struct prof_reader *reader,
			 const struct prof_selection *selection,
			 struct prof_table **out)
{
	return open_table(reader, selection, NULL, prof_table_start_gaps, out);
}

static int finish(struct prof_table *table, int err)
{
	if (table->finish)
		err = table->finish(table, err);
	table->finish = NULL;
	return err;
}

void prof_table_close(struct prof_table *table)
{
	if (!table)
		return;
	finish(table, -ECANCELED);
	prof_span_reader_close(table->spans);
	prof_walker_close(&table->walker);
	prof_lanes_close(table->lanes);
	prof_map_free(&table->told);
	free(table->chosen);
	free(table->indices);
	for (size_t i = 0; i < table->nr_columns; i++)
		free((void *)table->columns[i].name);
	free(table->columns);
	free((void *)table->selection.kind);
	free((void *)table->selection.runs);
	free(table);
}

const struct prof_column *prof_table_column(const struct prof_table *table,
					    size_t index)
{
	return index < table->nr_columns ? &table->columns[index] : NULL;
}

size_t prof_table_find(const struct prof_table *table, const char *name)
{
	for (size_t i = 0; i < table->nr_columns; i++)
		if (!strcmp(table->columns[i].name, name))
			return i;
	return SIZE_MAX;
}

static int fill(struct prof_table *table)
{
	struct prof_walker *walker = &table->walker;
	uint64_t until = prof_pass_bytes(&walker->pass) + CALL_BYTES;
	int err = 0;

	while (!err && !walker->done &&
	       table->batch->rows < table->selection.batch_rows &&
	       table->batch->bytes < BATCH_BYTES &&
	       prof_pass_bytes(&walker->pass) < until)
		err = prof_walker_step(walker);
	if (walker->done)
		err = finish(table, err);
	if (err)
		return err;
	prof_batch_fill_down(table->batch, table->steady, table->steady_row);
	table->steady_row = 0;
	return prof_table_put_origin(table);
}

int prof_table_next(struct prof_table *table, struct prof_batch **out)
{
	if (table->err)
		return prof_fail(table->err, "the table has failed before");
	if (table->walker.done)
		return 0;
	table->batch =
		prof_batch_new(table->columns, table->nr_columns,
			       table->usual_rows + table->usual_rows / 8);
	if (!table->batch)
		return prof_reader_no_memory();
	table->err = fill(table);
	if (table->err || (table->walker.done && !table->batch->rows)) {
		prof_batch_free(table->batch);
		return table->err;
	}
	/* Blocks of one size are the cheapest to get again. */
	if (table->batch->rows > table->usual_rows + table->usual_rows / 8 ||
	    table->batch->rows < table->usual_rows / 2)
		table->usual_rows = table->batch->rows;
	prof_batch_seal(table->batch);
	*out = table->batch;
	return 1;
}
