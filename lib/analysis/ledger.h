/* SPDX-License-Identifier: MIT */
/* What a ledger says. <profring/render.h> has it as JSON. */
#ifndef PROFRING_ANALYSIS_LEDGER_H
#define PROFRING_ANALYSIS_LEDGER_H

#include <profring/read.h>

#include "analysis/json.h"

/* The sum of all causes, which is unknown if any is. */
uint64_t ledger_loss(const struct prof_counts *counts);

/* As far as it is known. */
static inline uint64_t waited_of(const struct prof_counts *counts)
{
	return counts->waited_ns == PROF_UNKNOWN ? 0 : counts->waited_ns;
}

static inline bool queue_failed(const struct prof_ledger *ledger,
				unsigned int queue)
{
	return ledger->failed[queue / 64] >> queue % 64 & 1;
}

static inline bool any_queue_failed(const struct prof_ledger *ledger)
{
	uint64_t any = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ledger->failed); i++)
		any |= ledger->failed[i];
	return any;
}

#endif
