// SPDX-License-Identifier: MIT
/* Whether a table's records are all there, by the ledgers of its kind's lanes. */
#include "read/tables.h"

/* The lanes from @first up to @end feed the table. False if none does. */
static bool find_lanes(const struct prof_table *table,
		       const struct prof_capture_run *run, uint32_t *first,
		       uint32_t *end)
{
	const struct prof_description *about =
		&table->reader->streams[run->stream].description;
	uint32_t count = about->stream.nr_kinds, kind = 0;

	*first = 0;
	*end = about->stream.lanes;
	if (!prof_table_wants_run(table, run->ledger.run, true))
		return false;
	if (!table->kind)
		return true;
	while (kind < count &&
	       !prof_table_wants_kind(table, &about->stream.kinds[kind]))
		kind++;
	if (kind == count)
		return false;
	*first = about->first_lane[kind];
	*end = about->first_lane[kind + 1 +
				 (table->pairs_kinds && kind + 1 < count)];
	return true;
}

static int take_run(void *context, const struct prof_capture_run *run,
		    const struct prof_counts *lanes)
{
	struct prof_table *table = context;
	struct prof_outcome *outcome = &table->outcome;
	uint32_t count = prof_reader_stream(table->reader, run->stream)->lanes;
	uint32_t verdict = run->ledger.verdict, first, end;
	uint64_t here = 0, elsewhere = 0;

	if (!find_lanes(table, run, &first, &end))
		return 0;
	for (uint32_t i = 0; i < count; i++) {
		if (i < first || i >= end) {
			elsewhere += prof_counts_lost(&lanes[i]);
			continue;
		}
		outcome->delivered += lanes[i].delivered;
		here += prof_counts_lost(&lanes[i]);
	}
	outcome->lost += here;
	if (verdict == PROF_VERDICT_LOSSY && !here &&
	    elsewhere == prof_counts_lost(&run->ledger.counts))
		verdict = PROF_VERDICT_COMPLETE;
	outcome->runs[verdict]++;
	return 0;
}

/*
 * A complete run's stated ledger is true of each lane. Any other has to be held
 * against the buffers that are here, which takes a walk.
 */
static bool all_complete(const struct prof_table *table)
{
	uint32_t first, end;

	for (size_t i = 0; i < table->reader->info.runs; i++) {
		const struct prof_capture_run *run =
			&table->reader->runs[i].run;

		if (run->ledger.verdict != PROF_VERDICT_COMPLETE &&
		    find_lanes(table, run, &first, &end))
			return false;
	}
	return true;
}

static int take_ledgers(struct prof_table *table)
{
	const struct prof_reader *reader = table->reader;
	struct prof_scan scan = { .heads_only = true };
	uint32_t first, end;
	int err = 0;

	for (size_t i = 0; !err && i < reader->info.runs; i++) {
		const struct reader_run *run = &reader->runs[i];
		struct prof_counts counts;
		struct prof_cursor cursor;
		struct prof_ledger stated;
		struct prof_piece piece;

		if (!find_lanes(table, &run->run, &first, &end))
			continue;
		err = prof_reader_fetch(reader, &scan, &run->ledger, &piece);
		if (err)
			break;
		cursor = prof_piece_cursor(&piece);
		prof_get_ledger(&cursor, &stated);
		for (uint32_t lane = 0; lane < end; lane++) {
			prof_get_counts(&cursor, &counts);
			if (lane >= first)
				table->outcome.delivered += counts.produced;
		}
		table->outcome.runs[PROF_VERDICT_COMPLETE]++;
	}
	prof_scan_close(&scan);
	return err;
}

int prof_table_outcome(struct prof_table *table,
		       const struct prof_outcome **out)
{
	const struct prof_walk walk = { sizeof(walk), NULL, take_run, table };
	int err;

	*out = &table->outcome;
	if (table->judged)
		return 0;
	table->outcome = (struct prof_outcome){ 0 };
	err = all_complete(table) ? take_ledgers(table) :
				    prof_reader_walk(table->reader, &walk);
	prof_outcome_judge(&table->outcome, table->reader,
			   table->selection.runs, table->selection.nr_runs);
	/* Runs that the reader did not keep have no lanes to be asked. */
	if (err || table->reader->outcome.unlisted)
		table->outcome.verdict = PROF_VERDICT_UNKNOWN;
	table->judged = !err;
	return err;
}
