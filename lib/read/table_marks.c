// SPDX-License-Identifier: MIT
/* A row for each span of a GPU's warp, which comes when it ends, or instant. */
#include "read/tables.h"

enum {
	STREAM,
	RUN,
	KERNEL,
	LAUNCH,
	BLOCK,
	WARP,
	UNIT,
	TYPE,
	NAME,
	TIME,
	DURATION,
	SELF,
	DEPTH,
	PARENT,
	VALUE,
	COLUMNS
};

static const struct prof_column columns[COLUMNS] = {
	[STREAM] = { "stream_index", PROF_U32 },
	[RUN] = { "run", PROF_U64, .flags = PROF_COLUMN_NULLABLE },
	[KERNEL] = { "kernel", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[LAUNCH] = { "launch", PROF_U32 },
	[BLOCK] = { "block", PROF_U32 },
	[WARP] = { "warp", PROF_U32 },
	[UNIT] = { "unit", PROF_U32 },
	[TYPE] = { "type", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[NAME] = { "name", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[TIME] = { "time_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[DURATION] = { "duration_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[SELF] = { "self_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[DEPTH] = { "depth", PROF_U32 },
	[PARENT] = { "parent", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[VALUE] = { "value", PROF_U32 },
};

#define STEADY                                                    \
	(1U << STREAM | 1U << RUN | 1U << KERNEL | 1U << LAUNCH | \
	 1U << BLOCK | 1U << WARP | 1U << UNIT | 1U << TYPE)

static bool same_place(const struct prof_span_warp *a,
		       const struct prof_span_warp *b)
{
	return a->launch == b->launch && a->block == b->block &&
	       a->warp == b->warp && a->unit == b->unit;
}

static void put_steady(struct prof_table *table,
		       const struct prof_span_item *item)
{
	struct prof_batch *batch = table->batch;
	size_t row = batch->rows;

	prof_table_start_steady(table);
	table->like = *item;
	prof_batch_number(batch, STREAM, row, item->stream);
	prof_batch_count(batch, RUN, row, item->run);
	prof_table_label(table, KERNEL, item->stream, item->category);
	prof_batch_number(batch, LAUNCH, row, item->warp.launch);
	prof_batch_number(batch, BLOCK, row, item->warp.block);
	prof_batch_number(batch, WARP, row, item->warp.warp);
	prof_batch_number(batch, UNIT, row, item->warp.unit);
	prof_batch_word(batch, TYPE, row, prof_table_item_type(item));
}

static int put_mark(void *context, const struct prof_span_item *item)
{
	struct prof_table *table = context;
	bool whole = item->type == PROF_SPAN_END && !item->flags;
	struct prof_batch *batch = table->batch;
	size_t row = batch->rows;

	if (!prof_table_wants_item(table, item) || prof_batch_reserve(batch, 1))
		return batch->err;
	if (!prof_table_is_like(table, item) ||
	    !same_place(&item->warp, &table->like.warp))
		put_steady(table, item);
	prof_table_label(table, NAME, item->stream, item->name);
	prof_table_label(table, PARENT, item->stream, item->parent);
	prof_batch_wide(&batch->columns[TIME], row,
			!(item->flags & PROF_SPAN_UNTIMED), item->start_ns);
	prof_batch_wide(&batch->columns[DURATION], row, whole,
			item->end_ns - item->start_ns);
	prof_batch_wide(&batch->columns[SELF], row,
			whole && item->self_ns != PROF_UNKNOWN, item->self_ns);
	prof_batch_number(batch, DEPTH, row, item->depth);
	prof_batch_number(batch, VALUE, row, item->value);
	batch->rows++;
	return batch->err;
}

int prof_table_start_marks(struct prof_table *table, struct prof_walk *walk)
{
	table->steady = STEADY;
	return prof_table_add(table, columns, COLUMNS) ?:
		       prof_table_follow_spans(table, true, put_mark, walk);
}
