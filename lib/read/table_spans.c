// SPDX-License-Identifier: MIT
/* A row for each span, which comes when it ends, and for each other event. */
#include "read/tables.h"

enum {
	STREAM,
	RUN,
	PID,
	TID,
	THREAD_NAME,
	TYPE,
	NAME,
	CATEGORY,
	TIME,
	DURATION,
	SELF,
	DEPTH,
	PARENT,
	VALUE,
	FLOW,
	COLUMNS
};

static const struct prof_column columns[COLUMNS] = {
	[STREAM] = { "stream_index", PROF_U32 },
	[RUN] = { "run", PROF_U64, .flags = PROF_COLUMN_NULLABLE },
	[PID] = { "pid", PROF_U64, .flags = PROF_COLUMN_NULLABLE },
	[TID] = { "tid", PROF_U32 },
	[THREAD_NAME] = { "thread_name", PROF_TEXT,
			  .flags = PROF_COLUMN_NAMES },
	[TYPE] = { "type", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[NAME] = { "name", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[CATEGORY] = { "category", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[TIME] = { "time_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[DURATION] = { "duration_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[SELF] = { "self_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[DEPTH] = { "depth", PROF_U32, .flags = PROF_COLUMN_NULLABLE },
	[PARENT] = { "parent", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[VALUE] = { "value", PROF_F64, .flags = PROF_COLUMN_NULLABLE },
	[FLOW] = { "flow_id", PROF_U64,
		   .flags = PROF_COLUMN_NULLABLE | PROF_COLUMN_VARIANT },
};

static void put_name(const struct prof_table *table, size_t column,
		     uint32_t stream, uint32_t id)
{
	struct prof_batch *batch = table->batch;
	char spare[PROF_SPAN_LABEL_SIZE];

	if (!id)
		prof_batch_null(batch, column, batch->rows);
	else if (!prof_batch_repeat(batch, column, batch->rows, stream, id))
		prof_batch_name(batch, column, batch->rows, stream, id,
				prof_span_label(table->reader, stream, id,
						spare));
}

static void put_if(struct prof_batch *batch, size_t column, bool known,
		   uint64_t number)
{
	if (known)
		prof_batch_number(batch, column, batch->rows, number);
	else
		prof_batch_null(batch, column, batch->rows);
}

static int put_span(void *context, const struct prof_span_item *item)
{
	const struct prof_table *table = context;
	struct prof_batch *batch = table->batch;
	const char *type = prof_span_type_name(item->type);
	bool lasts = item->type == PROF_SPAN_END ||
		     item->type == PROF_SPAN_ASYNC_END;
	bool whole = lasts && !item->flags;
	size_t row = batch->rows;

	if (item->type == PROF_SPAN_BEGIN ||
	    !prof_table_wants_run(table, item->run,
				  item->run != PROF_UNKNOWN) ||
	    !prof_table_wants_time(table, item->start_ns, item->end_ns) ||
	    prof_batch_reserve(batch, 1))
		return batch->err;
	if (lasts && !(item->flags & PROF_SPAN_UNMATCHED))
		type = item->type == PROF_SPAN_END ? "span" : "async";
	prof_batch_number(batch, STREAM, row, item->stream);
	prof_batch_count(batch, RUN, row, item->run);
	prof_batch_count(batch, PID, row,
			 prof_reader_stream(table->reader, item->stream)->pid);
	prof_batch_number(batch, TID, row, item->thread);
	if (!prof_batch_repeat(batch, THREAD_NAME, row, item->stream,
			       item->thread))
		prof_batch_name(batch, THREAD_NAME, row, item->stream,
				item->thread,
				prof_span_thread_name(table->spans,
						      item->stream,
						      item->thread));
	if (!prof_batch_repeat(batch, TYPE, row, 0, (uintptr_t)type))
		prof_batch_name(batch, TYPE, row, 0, (uintptr_t)type, type);
	put_name(table, NAME, item->stream, item->name);
	put_name(table, CATEGORY, item->stream, item->category);
	put_name(table, PARENT, item->stream, item->parent);
	put_if(batch, TIME, !(item->flags & PROF_SPAN_UNTIMED), item->start_ns);
	put_if(batch, DURATION, whole, item->end_ns - item->start_ns);
	put_if(batch, SELF, whole && item->self_ns != PROF_UNKNOWN,
	       item->self_ns);
	put_if(batch, DEPTH, item->type <= PROF_SPAN_INSTANT, item->depth);
	put_if(batch, VALUE, item->type == PROF_SPAN_COUNTER, item->value);
	put_if(batch, FLOW,
	       item->type == PROF_SPAN_FLOW_BEGIN ||
		       item->type == PROF_SPAN_FLOW_END,
	       item->value);
	batch->rows++;
	return batch->err;
}

int prof_table_start_spans(struct prof_table *table, struct prof_walk *walk)
{
	int err = prof_table_add(table, columns, COLUMNS);

	err = err ?: prof_span_reader_open(table->reader, &table->spans);
	if (err)
		return err;
	table->span_walker =
		(struct prof_span_walker){ .spans = table->spans,
					   .output = { put_span, table } };
	return prof_span_walker_start(&table->span_walker, walk);
}
