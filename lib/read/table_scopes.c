// SPDX-License-Identifier: MIT
/* A row for each scope of the collector "scopes", which comes when it ends. */
#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "read/field.h"
#include "read/nest.h"
#include "read/tables.h"

enum {
	STREAM,
	RUN,
	LANE,
	NAME,
	SOURCE,
	LINE,
	TIME,
	DURATION,
	DEPTH,
	PARENT,
	COLUMNS
};

static const struct prof_column columns[COLUMNS] = {
	[STREAM] = { "stream_index", PROF_U32 },
	[RUN] = { "run", PROF_U64, .flags = PROF_COLUMN_NULLABLE },
	[LANE] = { "lane", PROF_U32 },
	[NAME] = { "name", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[SOURCE] = { "file", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[LINE] = { "line", PROF_U32 },
	[TIME] = { "time_ns", PROF_I64 },
	[DURATION] = { "duration_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[DEPTH] = { "depth", PROF_U32 },
	[PARENT] = { "parent", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
};

struct lane {
	struct prof_nest nest;
	struct prof_table *table;
	uint64_t run, serial;
	uint32_t stream, core;
	struct lane *next;
};

struct scopes {
	struct prof_map lanes; /* stream, lane: one of those below */
	struct lane *first;
	struct prof_map whole_names; /* the id of one that is cut */
};

static uint64_t text_id(const char *text)
{
	uint64_t id = 0;

	for (size_t at = 0; at < PROF_SCOPE_TEXT; at += sizeof(id)) {
		id = (id ^ PROF_LOAD(uint64_t, text + at)) *
		     0x9e3779b97f4a7c15ULL;
		id ^= id >> 32;
	}
	return id;
}

static void put_text(const struct prof_table *table, size_t column,
		     const char *text)
{
	const struct scopes *scopes = table->state;
	struct prof_batch *batch = table->batch;
	uint64_t id = text_id(text);
	const uint64_t *whole =
		column == SOURCE || !scopes->whole_names.count ?
			NULL :
			prof_map_find(&scopes->whole_names, id, 0);
	char cut[PROF_SCOPE_TEXT + 1];

	if (prof_batch_repeat(batch, column, batch->rows, !!whole, id))
		return;
	memcpy(cut, text, PROF_SCOPE_TEXT);
	cut[PROF_SCOPE_TEXT] = '\0';
	prof_batch_name(batch, column, batch->rows, !!whole, id,
			whole ? (const char *)(uintptr_t)*whole : cut);
}

static void put_scope(void *context, const struct prof_scope_record *begin,
		      __u64 end, bool finished)
{
	const struct lane *lane = context;
	const struct prof_table *table = lane->table;
	struct prof_batch *batch = table->batch;
	size_t row;

	if (!batch ||
	    !prof_table_wants_time(table, begin->time,
				   end < begin->time ? begin->time : end) ||
	    prof_batch_reserve(batch, 1))
		return;
	row = batch->rows;
	prof_batch_number(batch, STREAM, row, lane->stream);
	prof_batch_put_if(batch, RUN, lane->serial, lane->run);
	prof_batch_number(batch, LANE, row, lane->core);
	put_text(table, NAME, begin->name);
	put_text(table, SOURCE, begin->file);
	prof_batch_number(batch, LINE, row, begin->line);
	prof_batch_number(batch, TIME, row, begin->time);
	prof_batch_put_if(batch, DURATION, finished && end >= begin->time,
			  end - begin->time);
	prof_batch_number(batch, DEPTH, row, begin->depth);
	if (begin != lane->nest.open && begin[-1].depth + 1 == begin->depth)
		put_text(table, PARENT, begin[-1].name);
	else
		prof_batch_null(batch, PARENT, row);
	batch->rows++;
}

static struct lane *find_lane(struct prof_table *table, uint32_t stream,
			      const struct prof_buffer *buffer)
{
	struct scopes *scopes = table->state;
	uint64_t *slot = prof_map_insert(&scopes->lanes, stream, buffer->lane);
	struct lane *lane;

	if (!slot || *slot)
		return slot ? (struct lane *)(uintptr_t)*slot : NULL;
	lane = malloc(sizeof(*lane));
	if (!lane)
		return NULL;
	*lane = (struct lane){ .nest = { put_scope, lane },
			       .table = table,
			       .stream = stream,
			       .core = buffer->core,
			       .next = scopes->first };
	scopes->first = lane;
	*slot = (uintptr_t)lane;
	return lane;
}

static int keep_name(struct scopes *scopes, const char *cut, const char *whole)
{
	uint64_t *slot = prof_map_insert(&scopes->whole_names, text_id(cut), 0);

	if (slot && !*slot)
		*slot = (uintptr_t)strdup(whole);
	return slot && *slot ? 0 : prof_reader_no_memory();
}

static int take_buffer(void *context, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	const struct prof_scope_record *records = buffer->records;
	struct prof_table *table = context;
	struct lane *lane;
	int err = 0;

	if (!prof_table_wants_buffer(table, stream, buffer))
		return 0;
	lane = find_lane(table, stream, buffer);
	if (!lane)
		return prof_reader_no_memory();
	if (lane->serial != buffer->serial)
		prof_nest_finish(&lane->nest);
	lane->serial = buffer->serial;
	lane->run = buffer->run;
	prof_records_start(&table->records, table->reader, stream, buffer);
	for (uint32_t i = 0; !err && i < buffer->count; i++) {
		struct prof_scope_record record = records[i];

		if (!prof_nest_time(&lane->nest, &table->records, &record))
			continue;
		err = prof_nest_feed(&lane->nest, &record);
		if (!err && lane->nest.whole_name)
			err = keep_name(table->state, record.name,
					lane->nest.whole_name);
	}
	return err ?: table->batch->err;
}

static int finish(struct prof_table *table, int err)
{
	struct scopes *scopes = table->state;
	struct prof_batch *batch = table->batch;

	/* With no batch, the scopes that are still open get no rows. */
	table->batch = err ? NULL : batch;
	for (struct lane *lane = scopes->first, *next; lane; lane = next) {
		next = lane->next;
		prof_nest_finish(&lane->nest);
		free(lane);
	}
	table->batch = batch;
	for (size_t i = 0; i < scopes->whole_names.capacity; i++)
		free((void *)(uintptr_t)scopes->whole_names.slots[i].value);
	prof_map_free(&scopes->whole_names);
	prof_map_free(&scopes->lanes);
	free(scopes);
	return err ?: batch->err;
}

int prof_table_start_scopes(struct prof_table *table, struct prof_walk *walk)
{
	table->state = calloc(1, sizeof(struct scopes));
	if (!table->state)
		return prof_reader_no_memory();
	table->finish = finish;
	walk->buffer = take_buffer;
	return prof_table_add(table, columns, COLUMNS);
}
