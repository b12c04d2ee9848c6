/* SPDX-License-Identifier: MIT */
/* What a ledger says. <profring/render.h> has it as JSON. */
#ifndef PROFRING_ANALYSIS_LEDGER_H
#define PROFRING_ANALYSIS_LEDGER_H

#include <profring/read.h>

#include "analysis/json.h"

/* The sum of all causes, which is unknown if any is. */
uint64_t ledger_loss(const struct prof_counts *counts);

static inline bool queue_failed(const struct prof_ledger *ledger,
				unsigned int queue)
{
	return ledger->failed[queue / 64] >> queue % 64 & 1;
}

#endif
