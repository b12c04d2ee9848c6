/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_AB_STATS_H
#define PROFRING_AB_STATS_H

#include <stddef.h>

/* What cannot be known is NaN. */
struct ab_ratio {
	double ratio, low, high;
};

/* Sorts @values. */
double ab_median(double *values, size_t count);

/* The geometric mean of arm[i] / over[i], with its 95% confidence interval. */
struct ab_ratio ab_paired_ratio(const double *arm, const double *over,
				size_t count);

#endif
