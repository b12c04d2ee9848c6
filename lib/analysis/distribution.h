/* SPDX-License-Identifier: MIT */
/* Percentiles in bounded memory: exact of few values, and within 1% of many. */
#ifndef PROFRING_ANALYSIS_DISTRIBUTION_H
#define PROFRING_ANALYSIS_DISTRIBUTION_H

#include <stdint.h>

#include "analysis/array.h"

/* Starts zeroed. */
struct distribution {
	uint64_t count, min, max;
	DECLARE_ARRAY(values, uint64_t); /* until there are buckets */
	uint64_t *buckets;
};

int distribution_add(struct distribution *distribution, uint64_t value);

/* By nearest rank. PROF_UNKNOWN with no values. */
uint64_t distribution_percentile(struct distribution *distribution,
				 unsigned int percent);

/* Four bars to each doubling. One holds the values from its floor to the next's. */
#define HISTOGRAM_BARS 252U
uint64_t histogram_floor(unsigned int bar);
void distribution_histogram(const struct distribution *distribution,
			    uint64_t counts[HISTOGRAM_BARS]);

void distribution_free(struct distribution *distribution);

#endif
