// SPDX-License-Identifier: MIT
/* What the runs' ledgers say together. */
#include "read/reader.h"

size_t prof_reader_run_index(const struct prof_reader *reader, uint32_t stream,
			     uint64_t serial)
{
	size_t low = 0, high = prof_reader_info(reader)->runs;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct prof_capture_run *run =
			prof_reader_run(reader, middle);

		if (run->stream == stream && run->ledger.serial == serial)
			return middle;
		if (run->stream == stream ? run->ledger.serial > serial :
					    run->stream > stream)
			high = middle;
		else
			low = middle + 1;
	}
	return SIZE_MAX;
}

/* @runs counts those of each verdict. Without @whole, more may be missing. */
static uint32_t worst(const uint64_t runs[PROF_VERDICTS], bool whole)
{
	if (!whole || runs[PROF_VERDICT_UNKNOWN])
		return PROF_VERDICT_UNKNOWN;
	if (runs[PROF_VERDICT_LOSSY])
		return PROF_VERDICT_LOSSY;
	return runs[PROF_VERDICT_COMPLETE] ? PROF_VERDICT_COMPLETE :
					     PROF_VERDICT_UNKNOWN;
}

void prof_outcome_add(struct prof_outcome *outcome,
		      const struct prof_ledger *ledger)
{
	outcome->runs[ledger->verdict]++;
	outcome->delivered += ledger->counts.delivered;
	outcome->lost += prof_counts_lost(&ledger->counts);
}

void prof_reader_judge(struct prof_reader *reader)
{
	const struct prof_capture_info *info = &reader->info;
	struct prof_outcome *outcome = &reader->outcome;

	*outcome = reader->unlisted.outcome;
	for (size_t i = 0; i < info->runs; i++)
		prof_outcome_add(outcome, &reader->runs[i].run.ledger);
	outcome->verdict = worst(outcome->runs, info->intact);
}

const struct prof_outcome *prof_reader_outcome(const struct prof_reader *reader)
{
	return &reader->outcome;
}

uint32_t prof_reader_verdict(const struct prof_reader *reader,
			     const struct prof_run_range *ranges, size_t count)
{
	uint64_t runs[PROF_VERDICTS] = { 0 };
	bool whole = !reader->outcome.unlisted;

	if (!count)
		return reader->outcome.verdict;
	for (size_t i = 0; i < count; i++)
		whole &= reader->info.intact ||
			 ranges[i].first == ranges[i].last;
	for (size_t i = 0; i < reader->info.runs; i++) {
		const struct prof_ledger *ledger = &reader->runs[i].run.ledger;

		runs[ledger->verdict] +=
			prof_runs_include(ranges, count, ledger->run);
	}
	return worst(runs, whole);
}
