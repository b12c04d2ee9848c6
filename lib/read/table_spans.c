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

#define STEADY                                                           \
	(1U << STREAM | 1U << RUN | 1U << PID | 1U << TID |              \
	 1U << THREAD_NAME | 1U << TYPE | 1U << CATEGORY | 1U << VALUE | \
	 1U << FLOW)

void prof_table_new_label(const struct prof_table *table, size_t column,
			  uint32_t stream, uint32_t id)
{
	char spare[PROF_SPAN_LABEL_SIZE];

	prof_batch_name(table->batch, column, table->batch->rows, stream, id,
			id ? prof_span_label(table->reader, stream, id, spare) :
			     NULL);
}

static bool in_life(const struct prof_table *table,
		    const struct prof_span_item *item)
{
	return item->start_ns >= table->life.since_ns &&
	       (!table->life.ended || item->start_ns <= table->life.ns);
}

static void put_steady(struct prof_table *table,
		       const struct prof_span_item *item)
{
	struct prof_batch *batch = table->batch;
	size_t row = batch->rows;

	prof_table_start_steady(table);
	if (!row || item->stream != table->like.stream ||
	    item->thread != table->like.thread || !in_life(table, item))
		table->life = prof_span_find_life(table->spans, item->stream,
						  item->thread, item->start_ns);
	table->like = *item;
	prof_batch_number(batch, STREAM, row, item->stream);
	prof_batch_count(batch, RUN, row, item->run);
	prof_batch_count(batch, PID, row,
			 table->reader->streams[item->stream]
				 .description.stream.pid);
	prof_batch_number(batch, TID, row, item->thread);
	if (!prof_batch_repeat(batch, THREAD_NAME, row, item->stream,
			       table->life.name))
		prof_batch_name(batch, THREAD_NAME, row, item->stream,
				table->life.name,
				prof_span_thread_name(table->spans,
						      item->stream,
						      item->thread,
						      item->start_ns));
	prof_batch_word(batch, TYPE, row, prof_table_item_type(item));
	prof_table_label(table, CATEGORY, item->stream, item->category);
	prof_batch_wide(&batch->columns[VALUE], row,
			item->type == PROF_SPAN_COUNTER, item->value);
	prof_batch_wide(&batch->columns[FLOW], row,
			item->type == PROF_SPAN_FLOW_BEGIN ||
				item->type == PROF_SPAN_FLOW_END,
			item->value);
}

static int put_span(void *context, const struct prof_span_item *item)
{
	struct prof_table *table = context;
	struct prof_batch *batch = table->batch;
	bool lasts = item->type == PROF_SPAN_END ||
		     item->type == PROF_SPAN_ASYNC_END;
	bool whole = lasts && !item->flags;
	size_t row = batch->rows;

	if (!prof_table_wants_item(table, item) || prof_batch_reserve(batch, 1))
		return batch->err;
	if (!prof_table_is_like(table, item) || !in_life(table, item))
		put_steady(table, item);
	prof_table_label(table, NAME, item->stream, item->name);
	prof_table_label(table, PARENT, item->stream, item->parent);
	prof_batch_wide(&batch->columns[TIME], row,
			!(item->flags & PROF_SPAN_UNTIMED), item->start_ns);
	prof_batch_wide(&batch->columns[DURATION], row, whole,
			item->end_ns - item->start_ns);
	prof_batch_wide(&batch->columns[SELF], row,
			whole && item->self_ns != PROF_UNKNOWN, item->self_ns);
	prof_batch_put_if(batch, DEPTH, item->type <= PROF_SPAN_INSTANT,
			  item->depth);
	batch->rows++;
	return batch->err;
}

static int finish(struct prof_table *table, int err)
{
	return prof_span_walker_finish(&table->span_walker, err);
}

int prof_table_follow_spans(struct prof_table *table, bool on_gpu,
			    int (*put)(void *table,
				       const struct prof_span_item *item),
			    struct prof_walk *walk)
{
	int err = prof_span_reader_open_only(table->reader, on_gpu,
					     &table->spans);

	if (err)
		return err;
	table->span_walker = (struct prof_span_walker){
		.spans = table->spans,
		.output = { put, table, .ends_only = true }
	};
	table->finish = finish;
	return prof_span_walker_start(&table->span_walker, walk);
}

int prof_table_start_spans(struct prof_table *table, struct prof_walk *walk)
{
	table->steady = STEADY;
	table->pairs_kinds = true;
	return prof_table_add(table, columns, COLUMNS) ?:
		       prof_table_follow_spans(table, false, put_span, walk);
}
