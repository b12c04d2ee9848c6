// SPDX-License-Identifier: MIT
/* A row for each stretch of time in which a lane lost records. */
#include <errno.h>
#include <sys/param.h>

#include "base/error.h"
#include "read/tables.h"

enum {
	STREAM,
	RUN,
	KIND,
	LANE,
	TIME,
	DURATION,
	RECORDS,
	BUFFERS,
	COLUMNS
};

static const struct prof_column columns[COLUMNS] = {
	[STREAM] = { "stream_index", PROF_U32 },
	[RUN] = { "run", PROF_U64, .flags = PROF_COLUMN_NULLABLE },
	[KIND] = { "kind", PROF_TEXT, .flags = PROF_COLUMN_NAMES },
	[LANE] = { "lane", PROF_U32 },
	[TIME] = { "time_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[DURATION] = { "duration_ns", PROF_I64, .flags = PROF_COLUMN_NULLABLE },
	[RECORDS] = { "lost_records", PROF_U64, .flags = PROF_COLUMN_NULLABLE },
	[BUFFERS] = { "missing_buffers", PROF_U64,
		      .flags = PROF_COLUMN_NULLABLE },
};

/* The stretch is from @gap's @since_ns to its @first_ns. All may be unknown. */
static int put_gap(struct prof_table *table, uint32_t stream,
		   const struct prof_buffer *place, const struct prof_gap *gap)
{
	const struct prof_kind *kind =
		&prof_reader_stream(table->reader, stream)->kinds[place->kind];
	bool from = gap->since_ns != PROF_UNKNOWN;
	struct prof_batch *batch = table->batch;
	size_t row = batch->rows;

	if (!prof_table_wants_kind(table, kind) ||
	    !prof_table_wants_run(table, place->run, place->serial) ||
	    !prof_table_wants_time(table, from ? gap->since_ns : 0,
				   gap->first_ns) ||
	    prof_batch_reserve(batch, 1))
		return batch->err;
	prof_batch_number(batch, STREAM, row, stream);
	if (place->serial)
		prof_batch_number(batch, RUN, row, place->run);
	else
		prof_batch_null(batch, RUN, row);
	if (!prof_batch_repeat(batch, KIND, row, stream, place->kind))
		prof_batch_name(batch, KIND, row, stream, place->kind,
				kind->name);
	prof_batch_number(batch, LANE, row, place->core);
	prof_batch_count(batch, TIME, row, gap->since_ns);
	prof_batch_count(batch, DURATION, row,
			 from && gap->first_ns != PROF_UNKNOWN ?
				 gap->first_ns - gap->since_ns :
				 PROF_UNKNOWN);
	prof_batch_count(batch, RECORDS, row, gap->dropped);
	prof_batch_count(batch, BUFFERS, row, gap->skipped);
	batch->rows++;
	return batch->err;
}

static int take_buffer(void *context, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	struct prof_table *table = context;
	struct prof_gap gap;
	uint64_t *told;
	int err = prof_lanes_advance(table->lanes, stream, buffer, &gap);

	if (err || (!gap.dropped && !gap.skipped))
		return err;
	told = prof_map_insert(&table->told,
			       prof_reader_run_index(table->reader, stream,
						     buffer->serial),
			       buffer->lane);
	if (!told)
		return prof_reader_no_memory();
	*told += gap.dropped;
	/* What missing buffers held, only the ledger tells. */
	gap.dropped = gap.dropped ?: PROF_UNKNOWN;
	return put_gap(table, stream, buffer, &gap);
}

/* The loss that no buffer told of lies somewhere in the run. */
static int take_run(void *context, const struct prof_capture_run *run,
		    const struct prof_counts *counts)
{
	struct prof_table *table = context;
	const struct prof_capture_stream *stream =
		prof_reader_stream(table->reader, run->stream);
	size_t index = prof_reader_run_index(table->reader, run->stream,
					     run->ledger.serial);
	struct prof_buffer place = { .run = run->ledger.run,
				     .serial = run->ledger.serial };
	struct prof_gap gap = {
		.skipped = PROF_UNKNOWN,
		.since_ns = run->begin_ns,
		.first_ns = run->end_ns < run->begin_ns ? PROF_UNKNOWN :
							  run->end_ns,
	};
	int err = 0;

	for (; !err && place.lane < stream->lanes; place.lane++, place.core++) {
		uint64_t lost = prof_counts_lost(&counts[place.lane]);
		uint64_t told = prof_map_take(&table->told, index, place.lane);

		for (; place.core == stream->kinds[place.kind].lanes;
		     place.kind++)
			place.core = 0;
		gap.dropped = lost - MIN(lost, told);
		if (gap.dropped)
			err = put_gap(table, run->stream, &place, &gap);
	}
	return err;
}

int prof_table_start_gaps(struct prof_table *table, struct prof_walk *walk)
{
	walk->buffer = take_buffer;
	walk->run = take_run;
	return prof_table_add(table, columns, COLUMNS) ?:
		       prof_lanes_open(table->reader, &table->lanes);
}
