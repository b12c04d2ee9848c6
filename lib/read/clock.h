/* SPDX-License-Identifier: MIT */
/* One clock as a function of another, through the instants that pair them. */
#ifndef PROF_READ_CLOCK_H
#define PROF_READ_CLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct prof_point {
	uint64_t ticks;
	uint64_t ns;
};

/* Starts zeroed. */
struct prof_curve {
	struct prof_point *points;
	size_t count;
	struct prof_point slope; /* beyond the points */
};

/* False with no memory. */
bool prof_curve_add(struct prof_curve *curve, uint64_t ticks, uint64_t ns);
/* After the last point has been added. @hz is the rate that the ticks claim. */
void prof_curve_finish(struct prof_curve *curve, uint64_t hz);
/*
 * Never falls as @ticks rise, and lies from 0 to INT64_MAX. @near starts at 0, and
 * spares the next call a search.
 */
uint64_t prof_curve_ns(const struct prof_curve *curve, uint64_t ticks,
		       size_t *near);
/* The other way, by the last point at or before @ns. There must be a point. */
uint64_t prof_curve_ticks(const struct prof_curve *curve, uint64_t ns);
void prof_curve_free(struct prof_curve *curve);

/* Over less, the error in pairing outweighs any drift. */
#define PROF_MEASURABLE_NS 10000000

#endif /* PROF_READ_CLOCK_H */
