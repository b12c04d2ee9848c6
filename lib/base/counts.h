/* SPDX-License-Identifier: MIT */
/* Makes a stated ledger true of the records that the files really hold. */
#ifndef PROF_BASE_COUNTS_H
#define PROF_BASE_COUNTS_H

#include <stdbool.h>

#include <profring/schema.h>

struct prof_found {
	uint64_t records;
	uint64_t buffers;
	uint64_t overwritten; /* the most that a flight recorder dropped */
};

/* Unknown if either is, or if the sum does not fit. */
uint64_t prof_count_add(uint64_t a, uint64_t b);

/* The counts of a run or lane about which nothing was stated. */
void prof_counts_unknown(struct prof_counts *counts);

/* Returns how many records are missing with no known cause. */
uint64_t prof_balance(struct prof_counts *counts,
		      const struct prof_found *found);

/* The best verdict that the ledger's own counts bear out. */
uint32_t prof_balance_verdict(const struct prof_ledger *ledger);

#endif /* PROF_BASE_COUNTS_H */
