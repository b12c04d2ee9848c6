// SPDX-License-Identifier: MIT
/* What the files say together: duplicates, the timeline and the verdicts. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "read/reader.h"

static void settle_run(const struct prof_reader *reader, struct reader_run *own)
{
	struct prof_capture_run *run = &own->run;
	struct prof_ledger *ledger = &run->ledger;
	uint64_t paired_ns = reader->streams[run->stream].paired_ns;
	bool ended = run->flags & PROF_RUN_ENDED;

	if (!ended && reader->files[own->file].damage != own->damage)
		run->flags |= PROF_RUN_DAMAGED;
	own->missing = prof_counts_reconcile(&ledger->counts, &own->found);
	/* What one dump has dropped, another file may hold. */
	if (!own->ledger.size && own->dumps == 1 && !own->scattered)
		ledger->counts.lost[PROF_LOST_OVERWRITTEN] =
			own->found.overwritten;
	if (ledger->counts.produced == PROF_UNKNOWN && own->absent &&
	    ledger->counts.lost[PROF_LOST_OVERWRITTEN] == PROF_UNKNOWN &&
	    !own->unsegmented)
		ledger->counts.lost[PROF_LOST_OVERWRITTEN] = own->absent;

	if (ledger->verdict != PROF_VERDICT_UNKNOWN)
		ledger->verdict = prof_ledger_verdict(ledger);
	if ((own->missing && !ended) ||
	    (run->flags & PROF_RUN_DAMAGED &&
	     ledger->verdict == PROF_VERDICT_COMPLETE))
		ledger->verdict = PROF_VERDICT_UNKNOWN;

	run->last_ns = run->end_ns;
	if (run->end_ns == PROF_UNKNOWN && paired_ns &&
	    !(run->flags & PROF_RUN_DAMAGED))
		run->last_ns = paired_ns;
	if (run->last_ns != PROF_UNKNOWN)
		run->last_ns =
			prof_reader_time(reader, run->stream, run->last_ns);
	if (run->begin_ns != PROF_UNKNOWN)
		run->begin_ns =
			prof_reader_time(reader, run->stream, run->begin_ns);
	if (run->end_ns != PROF_UNKNOWN)
		run->end_ns =
			prof_reader_time(reader, run->stream, run->end_ns);
}

static int compare_runs(const void *a, const void *b)
{
	const struct prof_capture_run *left = a, *right = b;

	if (left->stream != right->stream)
		return prof_compare(left->stream, right->stream);
	return prof_compare(left->ledger.serial, right->ledger.serial);
}

static void settle_runs(struct prof_reader *reader)
{
	size_t i;

	if (!reader->runs)
		return;
	qsort(reader->runs, reader->info.runs, sizeof(*reader->runs),
	      compare_runs);
	for (i = 0; i < reader->info.runs; i++) {
		struct reader_run *run = &reader->runs[i];
		struct reader_stream *stream =
			&reader->streams[run->run.stream];
		uint64_t serial = run->run.ledger.serial;

		*prof_map_find(&reader->run_ids, run->run.stream, serial) = i;
		stream->runs = MAX(stream->runs, serial);
		stream->runs_found++;
		settle_run(reader, run);
	}
}

/* A file that breaks off hides nothing if salvage has the rest of its stream. */
bool prof_file_is_whole(const struct prof_reader *reader,
			const struct reader_file *file)
{
	if (!file->cut)
		return true;
	return file->cut_stream &&
	       reader->streams[file->cut_stream - 1].description.stream.flags &
		       PROF_CAPTURE_SALVAGED;
}

static void settle_streams(struct prof_reader *reader)
{
	const uint32_t ends = PROF_CAPTURE_CLOSED | PROF_CAPTURE_SALVAGED;
	/* Records of a run that is no longer listed cannot be accounted for. */
	bool intact = !reader->spoiled &&
		      !reader->unlisted.stand_in.found.buffers;
	size_t i;

	for (i = 0; i < reader->info.streams; i++) {
		struct reader_stream *own = &reader->streams[i];
		struct prof_capture_stream *stream = &own->description.stream;

		stream->missing_runs = PROF_UNKNOWN;
		if (stream->flags & ends)
			stream->missing_runs = own->runs - own->runs_found -
					       stream->dropped_runs;
		intact &= !stream->missing_runs;
	}
	for (i = 0; i < reader->nr_files; i++)
		intact &= prof_file_is_whole(reader, &reader->files[i]);
	reader->info.intact = intact;
}

int prof_reader_settle(struct prof_reader *reader)
{
	int err;

	if (prof_undelivered_settle(reader) || prof_timeline_settle(reader))
		return prof_reader_no_memory();
	err = prof_skip_settle(reader);
	if (err)
		return err;
	prof_map_free(&reader->seen);
	prof_segments_settle(reader);
	settle_runs(reader);
	settle_streams(reader);
	return 0;
}
