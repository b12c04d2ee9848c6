// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include <profring/read.h>

#include "base/counts.h"

uint64_t prof_count_add(uint64_t a, uint64_t b)
{
	uint64_t sum;

	return __builtin_add_overflow(a, b, &sum) ? PROF_UNKNOWN : sum;
}

void prof_counts_unknown(struct prof_counts *counts)
{
	unsigned int cause;

	memset(counts, 0, sizeof(*counts));
	counts->produced = PROF_UNKNOWN;
	counts->delivered = PROF_UNKNOWN;
	counts->waited_ns = PROF_UNKNOWN;
	for (cause = 0; cause < PROF_CAUSES; cause++)
		counts->lost[cause] = PROF_UNKNOWN;
}

bool prof_counts_add(struct prof_counts *total, const struct prof_counts *part)
{
	bool known = total->produced != PROF_UNKNOWN &&
		     part->produced != PROF_UNKNOWN;

	total->produced = prof_count_add(total->produced, part->produced);
	total->delivered = prof_count_add(total->delivered, part->delivered);
	total->buffers = prof_count_add(total->buffers, part->buffers);
	total->waited_ns = prof_count_add(total->waited_ns, part->waited_ns);
	for (unsigned int cause = 0; cause < PROF_CAUSES; cause++)
		total->lost[cause] =
			prof_count_add(total->lost[cause], part->lost[cause]);
	return known && total->produced == PROF_UNKNOWN;
}

uint64_t prof_counts_rest(const struct prof_counts *counts)
{
	uint64_t told = counts->delivered;

	for (unsigned int cause = 0; cause < PROF_LOST_UNACCOUNTED; cause++)
		told = prof_count_add(told, counts->lost[cause]);
	if (counts->produced == PROF_UNKNOWN || told > counts->produced)
		return PROF_UNKNOWN;
	return counts->produced - told;
}

/* Salvage, or an early copy, can have records that were given up. */
static void recover(struct prof_counts *counts, uint64_t surplus)
{
	static const uint32_t causes[] = {
		PROF_LOST_SINK_FAILED, PROF_LOST_UNSETTLED,
		PROF_LOST_UNREADABLE,  PROF_LOST_UNACCOUNTED,
		PROF_LOST_RING_FULL,
	};
	size_t i;

	for (i = 0; i < sizeof(causes) / sizeof(*causes); i++) {
		uint64_t *lost = &counts->lost[causes[i]];
		uint64_t part = MIN(*lost, surplus);

		surplus -= part;
		if (*lost != PROF_UNKNOWN)
			*lost -= part;
	}
	if (surplus) {
		counts->produced = PROF_UNKNOWN;
		counts->lost[PROF_LOST_UNACCOUNTED] = PROF_UNKNOWN;
	}
}

uint64_t prof_counts_reconcile(struct prof_counts *counts,
			       const struct prof_found *found)
{
	uint64_t stated = counts->delivered, *lost = counts->lost;
	uint64_t missing, overwritten;

	counts->delivered = found->records;
	counts->buffers = found->buffers;
	if (stated == PROF_UNKNOWN)
		return 0;
	if (stated < found->records) {
		recover(counts, found->records - stated);
		return 0;
	}
	overwritten = MIN(stated - found->records, found->overwritten);
	missing = stated - found->records - overwritten;
	lost[PROF_LOST_OVERWRITTEN] =
		prof_count_add(lost[PROF_LOST_OVERWRITTEN], overwritten);
	lost[PROF_LOST_UNACCOUNTED] =
		prof_count_add(lost[PROF_LOST_UNACCOUNTED], missing);
	return missing;
}

uint32_t prof_ledger_verdict(const struct prof_ledger *ledger)
{
	const struct prof_counts *counts = &ledger->counts;
	uint64_t lost = 0;
	unsigned int cause;

	for (cause = 0; cause < PROF_CAUSE_SLOTS; cause++)
		lost = prof_count_add(lost, counts->lost[cause]);
	if (ledger->failed_queues || counts->produced == PROF_UNKNOWN ||
	    counts->produced != prof_count_add(counts->delivered, lost))
		return PROF_VERDICT_UNKNOWN;
	return lost ? PROF_VERDICT_LOSSY : PROF_VERDICT_COMPLETE;
}

uint64_t prof_counts_lost(const struct prof_counts *counts)
{
	uint64_t sum = 0;
	unsigned int cause;

	for (cause = 0; cause < PROF_CAUSE_SLOTS; cause++)
		if (counts->lost[cause] != PROF_UNKNOWN)
			sum += counts->lost[cause];
	return sum;
}
