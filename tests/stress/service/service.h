/* SPDX-License-Identifier: MIT */
/* What the service soak's load writes, and its audit expects. */
#ifndef PROFRING_TESTS_SERVICE_H
#define PROFRING_TESTS_SERVICE_H

#include "../../cli/ctl/numbered.h"

/* The streams, by their kinds. */
#define ENDLESS "endless"
#define SHORT "short"

static inline uint64_t short_run_records(uint64_t run)
{
	return 1 + run % 4;
}

static inline bool balances(const struct prof_ledger *ledger)
{
	uint64_t sum = ledger->counts.delivered;

	for (uint32_t i = 0; i < PROF_CAUSES; i++)
		sum += ledger->counts.lost[i];
	return sum == ledger->counts.produced &&
	       !ledger->counts.lost[PROF_LOST_UNACCOUNTED];
}

#endif
