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

void prof_reader_judge(struct prof_reader *reader)
{
	const struct prof_capture_info *info = &reader->info;
	struct prof_outcome *outcome = &reader->outcome;

	for (size_t i = 0; i < info->runs; i++) {
		const struct prof_ledger *ledger = &reader->runs[i].run.ledger;

		outcome->runs[ledger->verdict]++;
		outcome->delivered += ledger->counts.delivered;
		outcome->lost += prof_counts_lost(&ledger->counts);
	}
	if (!info->runs || !info->intact || outcome->runs[PROF_VERDICT_UNKNOWN])
		outcome->verdict = PROF_VERDICT_UNKNOWN;
	else if (outcome->runs[PROF_VERDICT_LOSSY])
		outcome->verdict = PROF_VERDICT_LOSSY;
	else
		outcome->verdict = PROF_VERDICT_COMPLETE;
}

const struct prof_outcome *prof_reader_outcome(const struct prof_reader *reader)
{
	return &reader->outcome;
}
