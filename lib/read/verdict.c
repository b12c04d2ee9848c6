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

void prof_outcome_add(struct prof_outcome *outcome,
		      const struct prof_ledger *ledger)
{
	outcome->runs[ledger->verdict]++;
	outcome->delivered += ledger->counts.delivered;
	outcome->lost += prof_counts_lost(&ledger->counts);
}

/* Whether no run that is asked for can be missing. */
static bool has_all(const struct prof_reader *reader,
		    const struct prof_run_range *ranges, size_t count)
{
	bool single = count;

	for (size_t i = 0; i < count; i++)
		single &= ranges[i].first == ranges[i].last;
	return (single || reader->info.intact) &&
	       !(count && reader->outcome.unlisted);
}

void prof_outcome_judge(struct prof_outcome *outcome,
			const struct prof_reader *reader,
			const struct prof_run_range *ranges, size_t count)
{
	const uint64_t *runs = outcome->runs;

	outcome->verdict = PROF_VERDICT_UNKNOWN;
	if (runs[PROF_VERDICT_UNKNOWN] || !has_all(reader, ranges, count))
		return;
	if (runs[PROF_VERDICT_LOSSY])
		outcome->verdict = PROF_VERDICT_LOSSY;
	else if (runs[PROF_VERDICT_COMPLETE])
		outcome->verdict = PROF_VERDICT_COMPLETE;
}

void prof_reader_judge(struct prof_reader *reader)
{
	struct prof_outcome *outcome = &reader->outcome;

	*outcome = reader->unlisted.outcome;
	for (size_t i = 0; i < reader->info.runs; i++)
		prof_outcome_add(outcome, &reader->runs[i].run.ledger);
	prof_outcome_judge(outcome, reader, NULL, 0);
}

const struct prof_outcome *prof_reader_outcome(const struct prof_reader *reader)
{
	return &reader->outcome;
}

uint32_t prof_reader_verdict(const struct prof_reader *reader,
			     const struct prof_run_range *ranges, size_t count)
{
	struct prof_outcome outcome = { 0 };

	if (!count)
		return reader->outcome.verdict;
	for (size_t i = 0; i < reader->info.runs; i++) {
		const struct prof_ledger *ledger = &reader->runs[i].run.ledger;

		if (prof_runs_include(ranges, count, ledger->run))
			prof_outcome_add(&outcome, ledger);
	}
	prof_outcome_judge(&outcome, reader, ranges, count);
	return outcome.verdict;
}
