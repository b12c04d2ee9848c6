// SPDX-License-Identifier: MIT
/* The columns that say where a row came from, in any table. */
#include "read/tables.h"

enum {
	HOST,
	STREAM_ID,
	PID, /* last, since a table of spans has its own */
	COLUMNS
};

static const struct prof_column columns[COLUMNS] = {
	[HOST] = { "host", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[STREAM_ID] = { "stream_id", PROF_U64 },
	[PID] = { "pid", PROF_U64, .flags = PROF_COLUMN_NULLABLE },
};

int prof_table_add_origin(struct prof_table *table)
{
	size_t pid = prof_table_find(table, "pid"), count = COLUMNS;
	int err = 0;

	table->origin = table->nr_columns;
	if (!(table->selection.flags & PROF_SELECT_ORIGIN))
		return 0;
	if (pid != SIZE_MAX && !table->columns[pid].field)
		count = PID;
	for (size_t i = 0; !err && i < count; i++)
		err = prof_table_add_own(table, columns[i]);
	return err;
}

int prof_table_put_origin(struct prof_table *table)
{
	struct prof_batch *batch = table->batch;
	const uint32_t *streams = (const uint32_t *)batch->columns->values;
	size_t first = table->origin, count = table->nr_columns - first;

	for (size_t row = 0; count && row < batch->rows; row++) {
		const struct prof_capture_stream *stream =
			&table->reader->streams[streams[row]].description.stream;

		prof_batch_word(batch, first + HOST, row,
				*stream->host ? stream->host : NULL);
		prof_batch_number(batch, first + STREAM_ID, row, stream->id);
		if (count > PID)
			prof_batch_count(batch, first + PID, row, stream->pid);
	}
	return batch->err;
}
