/* SPDX-License-Identifier: MIT */
/*
 * A table drives a walk (table.c), whose callbacks add rows to the batch in hand:
 * each table_*.c makes one sort of row. Every sort has "stream_index" first.
 */
#ifndef PROF_READ_TABLES_H
#define PROF_READ_TABLES_H

#include "read/batch.h"
#include "read/span_walk.h"

struct prof_table {
	const struct prof_reader *reader;
	struct prof_selection selection; /* with copies of its kind and runs */
	struct prof_column *columns;
	size_t nr_columns;
	struct prof_walker walker;
	struct prof_batch *batch;
	size_t usual_rows; /* a guess at the next batch's */
	int err; /* the first; the walk cannot go on from it */
	const struct prof_kind *kind; /* null if the selection names none */
	const struct prof_capture_stream *stream; /* that has that one */
	bool unlike; /* another has records of its name, with other fields */
	size_t origin; /* the first column that PROF_SELECT_ORIGIN adds */
	bool pairs_kinds; /* its rows come from the next kind's records too */
	bool judged;
	struct prof_outcome outcome;

	/*
	 * Columns, a bit each, that seldom change. A row that is like the one before
	 * may leave them out, and they are filled down from the last that had them.
	 */
	uint32_t steady;
	size_t steady_row;

	/* Adds the last rows, unless @err is set, and frees @state. Returns as that. */
	int (*finish)(struct prof_table *table, int err);
	void *state;

	/* Of records. */
	struct prof_roles roles;
	size_t room; /* for records, in the next two */
	struct prof_records records; /* of the buffer in hand */
	uint32_t *indices; /* there, of those that are chosen */
	char *chosen; /* those of a buffer that lie in the window */

	/* Of spans. */
	struct prof_span_reader *spans;
	struct prof_span_walker span_walker;
	struct prof_span_item like; /* that had the steady columns */
	struct prof_span_life life; /* of its thread */

	/* Of gaps. */
	struct prof_lanes *lanes;
	struct prof_map told; /* run, lane: the drops that have their rows */
};

/* Each adds its columns, and fills in the walk that makes its rows. */
int prof_table_start_records(struct prof_table *table, struct prof_walk *walk);
int prof_table_start_spans(struct prof_table *table, struct prof_walk *walk);
int prof_table_start_marks(struct prof_table *table, struct prof_walk *walk);
int prof_table_start_scopes(struct prof_table *table, struct prof_walk *walk);
int prof_table_start_tensors(struct prof_table *table, struct prof_walk *walk);
int prof_table_start_gaps(struct prof_table *table, struct prof_walk *walk);

#define PROF_COLUMN_NAMES (PROF_COLUMN_NULLABLE | PROF_COLUMN_DICTIONARY)

/* Adds copies of @columns, and gives each its width. */
int prof_table_add(struct prof_table *table, const struct prof_column *columns,
		   size_t count);

/* Adds one of ours. If a field has its name, it gives way and takes a prefix. */
int prof_table_add_own(struct prof_table *table, struct prof_column column);

/* table_origin.c: the columns of PROF_SELECT_ORIGIN, and their cells. */
int prof_table_add_origin(struct prof_table *table);
int prof_table_put_origin(struct prof_table *table);

bool prof_table_wants_kind(const struct prof_table *table,
			   const struct prof_kind *kind);

/* Without @known, the row belongs to no run. */
static inline bool prof_table_wants_run(const struct prof_table *table,
					uint64_t run, bool known)
{
	const struct prof_selection *selection = &table->selection;

	return !selection->nr_runs ||
	       (known &&
		prof_runs_include(selection->runs, selection->nr_runs, run));
}

static inline bool prof_table_has_window(const struct prof_table *table)
{
	return table->selection.from_ns || table->selection.to_ns != UINT64_MAX;
}

static inline bool prof_table_wants_time(const struct prof_table *table,
					 uint64_t start_ns, uint64_t end_ns)
{
	return end_ns >= table->selection.from_ns &&
	       start_ns < table->selection.to_ns;
}

static inline bool prof_table_wants_buffer(const struct prof_table *table,
					   uint32_t stream,
					   const struct prof_buffer *buffer)
{
	const struct prof_kind *kinds =
		prof_reader_stream(table->reader, stream)->kinds;

	return buffer->count &&
	       prof_table_wants_kind(table, &kinds[buffer->kind]) &&
	       prof_table_wants_run(table, buffer->run,
				    !(buffer->flags & PROF_BUFFER_NO_RUN));
}

/* The row that is being added will have its steady columns. */
static inline void prof_table_start_steady(struct prof_table *table)
{
	prof_batch_fill_down(table->batch, table->steady, table->steady_row);
	table->steady_row = table->batch->rows;
}

/* Whether the steady columns of a span's row are those of the row before. */
static inline bool prof_table_is_like(const struct prof_table *table,
				      const struct prof_span_item *item)
{
	const struct prof_span_item *like = &table->like;

	return table->batch->rows && item->type == PROF_SPAN_END &&
	       like->type == PROF_SPAN_END && !(item->flags | like->flags) &&
	       item->stream == like->stream && item->thread == like->thread &&
	       item->category == like->category && item->run == like->run;
}

static inline bool prof_table_wants_item(const struct prof_table *table,
					 const struct prof_span_item *item)
{
	return prof_table_wants_run(table, item->run,
				    item->run != PROF_UNKNOWN) &&
	       prof_table_wants_time(table, item->start_ns, item->end_ns);
}

static inline const char *
prof_table_item_type(const struct prof_span_item *item)
{
	if (item->flags & PROF_SPAN_UNMATCHED)
		return prof_span_type_name(item->type);
	if (item->type == PROF_SPAN_END)
		return "span";
	return item->type == PROF_SPAN_ASYNC_END ?
		       "async" :
		       prof_span_type_name(item->type);
}

/* Has @put called for the items of threads, or else for those of GPUs. */
int prof_table_follow_spans(struct prof_table *table, bool on_gpu,
			    int (*put)(void *table,
				       const struct prof_span_item *item),
			    struct prof_walk *walk);

void prof_table_new_label(const struct prof_table *table, size_t column,
			  uint32_t stream, uint32_t id);

/* Gives the row that is being added a span's name, or null for 0. */
static inline __attribute__((__always_inline__)) void
prof_table_label(const struct prof_table *table, size_t column, uint32_t stream,
		 uint32_t id)
{
	struct prof_batch *batch = table->batch;

	if (!prof_batch_repeat(batch, column, batch->rows, stream, id))
		prof_table_new_label(table, column, stream, id);
}

#endif /* PROF_READ_TABLES_H */
