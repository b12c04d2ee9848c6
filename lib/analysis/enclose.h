/* SPDX-License-Identifier: MIT */
/*
 * Finds the records that lie within one another on a track, for their self
 * times. They may come in the order of their ends, or of their starts.
 */
#ifndef PROFRING_ANALYSIS_ENCLOSE_H
#define PROFRING_ANALYSIS_ENCLOSE_H

#include "analysis/tally.h"

struct slice {
	uint64_t start, end;
	uint64_t covered; /* its length, or less if it stands for many */
	struct share *share; /* null if it does */
	bool inner; /* it came after one that it lies in */
};

/* The records that a later one may yet enclose. Starts zeroed. */
struct enclosure {
	DECLARE_ARRAY(stack, struct slice);
};

/* What tracks have shown. */
#define ENCLOSE_NESTED (1U << 0)
#define ENCLOSE_OVERLAP (1U << 1) /* in part: they run side by side */
#define ENCLOSE_UNKNOWN (1U << 2) /* a record reached into what is forgotten */

/* Adds a record to the tally, less what it encloses, and sets bits in *@seen. */
int enclose_add(struct tally *tally, struct enclosure *track,
		struct slice slice, uint64_t added_ns, uint32_t *seen);

#endif
