/* SPDX-License-Identifier: MIT */
/* The ledger's arithmetic, for the drain, salvage and the reader alike. */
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

/* Adds @part to @total. True if the records produced became too many to hold. */
bool prof_counts_add(struct prof_counts *total, const struct prof_counts *part);

/*
 * The records produced that are neither delivered nor lost to a known cause.
 * Unknown if the counts cannot be true.
 */
uint64_t prof_counts_rest(const struct prof_counts *counts);

/*
 * Makes stated counts true of the records that the files really hold. Returns
 * how many are missing with no known cause.
 */
uint64_t prof_counts_reconcile(struct prof_counts *counts,
			       const struct prof_found *found);

/* The best verdict that the ledger's own counts bear out. */
uint32_t prof_ledger_verdict(const struct prof_ledger *ledger);

#endif /* PROF_BASE_COUNTS_H */
