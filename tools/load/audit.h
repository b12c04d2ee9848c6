/* SPDX-License-Identifier: MIT */
/*
 * Holds a ledger to two witnesses: the records that the collector saw, and the
 * writers' own tallies.
 */
#ifndef PROFRING_STRESS_AUDIT_H
#define PROFRING_STRESS_AUDIT_H

#include <stdbool.h>

#include <profring/schema.h>
#include "kmod/sim/plan.h"

struct audit;

/* Null with no memory. The first violations are told to @complain. */
struct audit *audit_new(uint32_t lanes, uint32_t queues,
			void (*complain)(const char *fmt, ...));
void audit_free(struct audit *audit);

/* Runs open and close in order, at most PROF_STRESS_WINDOW apart. */
void audit_open(struct audit *audit, uint32_t run);

/* From the collector: one thread at a time for each lane. */
void audit_buffer(struct audit *audit, const struct prof_buffer *buffer);

/* Once the run has retired. @lanes is null unless its cut was done. */
void audit_close(struct audit *audit, const struct prof_ledger *ledger,
		 const struct prof_counts *lanes,
		 const struct prof_stress_tally *tallies);

uint64_t audit_violations(const struct audit *audit);

#endif
