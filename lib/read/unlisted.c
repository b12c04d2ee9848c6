// SPDX-License-Identifier: MIT
/*
 * Bounds a reader's memory, for a verdict at any size. Past its options' max_runs,
 * a run whose records agree with its ledger is added to the outcome, and forgotten.
 */
#include <errno.h>
#include <sys/param.h>

#include "read/reader.h"

#define SWEEP 1024U /* runs that gather before they are looked at */

bool prof_run_is_unlisted(const struct prof_reader *reader, uint32_t stream,
			  uint64_t serial)
{
	const uint64_t *bits =
		prof_map_find(&reader->unlisted.serials, stream, serial / 64);

	return bits && *bits >> serial % 64 & 1;
}

/* Whether no other chunk could change what is known of it. */
static bool is_closed(const struct prof_reader *reader,
		      const struct reader_run *own)
{
	const struct prof_capture_run *run = &own->run;

	return run->flags == PROF_RUN_ENDED && !own->dumps &&
	       own->found.records == run->ledger.counts.delivered &&
	       run->ledger.serial > reader->streams[run->stream].runs_before;
}

static int unlist(struct prof_reader *reader, struct reader_run *own)
{
	struct reader_stream *stream = &reader->streams[own->run.stream];
	struct prof_ledger *ledger = &own->run.ledger;
	uint64_t *bits = prof_map_insert(&reader->unlisted.serials,
					 own->run.stream, ledger->serial / 64);

	if (!bits)
		return -ENOMEM;
	*bits |= 1ULL << ledger->serial % 64;
	prof_map_take(&reader->run_ids, own->run.stream, ledger->serial);
	prof_counts_reconcile(&ledger->counts, &own->found);
	if (ledger->verdict != PROF_VERDICT_UNKNOWN)
		ledger->verdict = prof_ledger_verdict(ledger);
	prof_outcome_add(&reader->unlisted.outcome, ledger);
	reader->unlisted.outcome.unlisted++;
	stream->runs = MAX(stream->runs, ledger->serial);
	stream->runs_found++;
	return 0;
}

int prof_reader_bound(struct prof_reader *reader)
{
	size_t listed = reader->options.max_runs, kept = listed;

	if (!listed || reader->info.runs < listed ||
	    reader->info.runs - listed < SWEEP + 2 * reader->unlisted.open)
		return 0;
	for (size_t i = listed; i < reader->info.runs; i++) {
		struct reader_run *run = &reader->runs[i];

		if (is_closed(reader, run)) {
			if (unlist(reader, run))
				return -ENOMEM;
			continue;
		}
		*prof_map_find(&reader->run_ids, run->run.stream,
			       run->run.ledger.serial) = kept;
		reader->runs[kept++] = *run;
	}
	reader->info.runs = kept;
	reader->unlisted.open = kept - listed;
	return 0;
}
