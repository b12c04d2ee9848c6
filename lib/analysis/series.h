/* SPDX-License-Identifier: MIT */
/* How sure a mean is, of values that may resemble their neighbours. */
#ifndef PROFRING_ANALYSIS_SERIES_H
#define PROFRING_ANALYSIS_SERIES_H

#include <stdint.h>

#include "analysis/array.h"

/* Values in order, added up in at most 64 batches of one size. Starts zeroed. */
struct series {
	uint64_t count;
	unsigned int shift; /* a batch has 2^shift values */
	double rest; /* the sum of those that fill no batch yet */
	DECLARE_ARRAY(batches, double);
};

struct estimate {
	double mean;
	double variance; /* of the mean */
	double freedom; /* its degrees; 0 if it is not known */
};

int series_close_batch(struct series *series);

static inline int series_add(struct series *series, double value)
{
	series->rest += value;
	if (++series->count & ((1ULL << series->shift) - 1))
		return 0;
	return series_close_batch(series);
}

/* It must have a value. */
struct estimate series_estimate(const struct series *series);

static inline void series_free(struct series *series)
{
	free(series->batches.at);
}

/* What Student's t exceeds, in either direction, with probability @risk. */
double student_bound(double freedom, double risk);

/* These reorder @values, of which there must be one. */
double median_of(double *values, size_t count);
/* The standard deviation that their median distance from @median implies. */
double deviation_of(double *values, size_t count, double median);

#endif
