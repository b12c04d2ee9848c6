// SPDX-License-Identifier: MIT
/* Why is a verdict unknown, and what would settle it? */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "analysis/summary.h"

enum reason {
	DAMAGED,
	CUT_OFF,
	DIED,
	FAILED_QUEUE,
	NOT_ENDED,
	MISSING_RUNS,
	NO_RUNS,
	REASONS
};

static const struct {
	const char *key, *text, *advice;
} reasons[REASONS] = {
	[DAMAGED] = { "damaged",
		      "A part of the capture is damaged, and was skipped",
		      "Read another copy, if there is one. --run chooses the runs that are complete." },
	[CUT_OFF] = { "cut_off",
		      "The capture breaks off: it is still being written, or its end is missing",
		      "Read it again once it is closed, or copy it again whole. If its program died and was salvaged, name that file too." },
	[DIED] = { "died",
		   "The program died before it could say how much it had produced",
		   "What it had committed was salvaged, so the last records show where it was." },
	[FAILED_QUEUE] = { "failed_queue",
			   "A queue failed, so its lanes' totals could not be read",
			   "Check the link. Once it answers, prof_stream_recover() restarts the queue." },
	[NOT_ENDED] = { "not_ended",
			"A run had not ended when it was dumped or given up, so its totals are not here",
			"If it hung, the last records show where. If not, end the run on every queue, and wait for its cut before closing." },
	[MISSING_RUNS] = { "missing_runs",
			   "Runs were begun that are not in these files",
			   "Name every file or segment of the capture." },
	[NO_RUNS] = { "no_runs", "The capture holds no run",
		      "Check that the program began one, and recorded to this file." },
};

struct doubt {
	bool holds;
	uint64_t runs; /* whose verdicts it leaves unknown */
	const struct prof_capture_run *first;
};

static bool has_end(const struct prof_capture_stream *stream)
{
	return stream->flags & (PROF_CAPTURE_CLOSED | PROF_CAPTURE_SALVAGED);
}

static enum reason reason_of(const struct prof_reader *reader,
			     const struct prof_capture_run *run)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(reader, run->stream);

	if (run->flags & PROF_RUN_DAMAGED)
		return DAMAGED;
	if (any_queue_failed(&run->ledger))
		return FAILED_QUEUE;
	if (run->flags & PROF_RUN_ENDED || stream->flags & PROF_CAPTURE_CLOSED)
		return NOT_ENDED;
	return has_end(stream) ? DIED : CUT_OFF;
}

static void doubt_files(const struct prof_reader *reader, struct doubt *doubts)
{
	const struct prof_capture_stream *stream;
	const struct prof_flaw *flaw;

	for (size_t i = 0; (flaw = prof_reader_flaw(reader, i)); i++)
		doubts[DAMAGED].holds |= flaw->type != PROF_FLAW_TORN;
	for (size_t i = 0; (stream = prof_reader_stream(reader, i)); i++) {
		if (stream->flags & PROF_CAPTURE_AUXILIARY)
			continue;
		doubts[CUT_OFF].holds |= !has_end(stream);
		doubts[MISSING_RUNS].holds |= has_end(stream) &&
					      stream->missing_runs;
	}
	/* What is left is a file that breaks off, though its streams end. */
	doubts[CUT_OFF].holds |= !doubts[DAMAGED].holds &&
				 !doubts[MISSING_RUNS].holds;
}

static json_t *doubt_json(enum reason reason, const struct doubt *doubt)
{
	char runs[RUN_NAME_SIZE + 64] = "", name[RUN_NAME_SIZE];

	if (doubt->runs > 1)
		snprintf(runs, sizeof(runs), " (%" PRIu64 " runs, from run %s)",
			 doubt->runs, run_name(name, doubt->first));
	else if (doubt->runs)
		snprintf(runs, sizeof(runs), " (run %s)",
			 run_name(name, doubt->first));
	return json_pack("{ss so so so ss}", "cause", reasons[reason].key,
			 "runs", count_json(doubt->runs), "first",
			 doubt->first ? run_key_json(doubt->first) :
					json_null(),
			 "text",
			 sentence_json("%s%s.", reasons[reason].text, runs),
			 "advice", reasons[reason].advice);
}

int doubts_attach(const struct prof_reader *reader, json_t **report)
{
	const struct prof_capture_info *info = prof_reader_info(reader);
	struct doubt doubts[REASONS] = {};
	const struct prof_capture_run *run;
	json_t *list = json_array();

	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++) {
		struct doubt *doubt;

		if (run->ledger.verdict != PROF_VERDICT_UNKNOWN)
			continue;
		doubt = &doubts[reason_of(reader, run)];
		doubt->holds = true;
		doubt->first = doubt->first ?: run;
		doubt->runs++;
	}
	if (!info->intact)
		doubt_files(reader, doubts);
	else if (!info->runs && !prof_reader_outcome(reader)->unlisted)
		doubts[NO_RUNS].holds = true;
	for (int reason = 0; reason < REASONS; reason++)
		if (doubts[reason].holds)
			list_add(&list, doubt_json(reason, &doubts[reason]));
	object_set(report, "doubts", list);
	return *report ? 0 : no_memory();
}
