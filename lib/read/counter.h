/* SPDX-License-Identifier: MIT */
/* What a stream's clock pairs say of its counter: its rate, jumps and wraps. */
#ifndef PROF_READ_COUNTER_H
#define PROF_READ_COUNTER_H

#include "read/clock.h"

/* How far apart the two readings of a pair may lie, and how far rates drift. */
#define PROF_PAIR_ERROR_NS 100000ULL
#define PROF_DRIFT(ns) ((ns) / 512)

/* Starts zeroed. Add the pairs to @pairs, in any order. */
struct prof_counter {
	struct prof_curve pairs; /* to CLOCK_MONOTONIC */
	/* Each stretch from one jump to the next, in order. They borrow the pairs. */
	struct prof_curve *epochs;
	size_t nr_epochs;
	/* Where it wraps, or 0. Its pairs then count on, from the second lap. */
	uint64_t wrap;
	bool off_rate; /* it does not keep the rate that it claims */
};

/* After the last pair has been added. It leaves an epoch. False with no memory. */
bool prof_counter_finish(struct prof_counter *counter, uint64_t hz);
void prof_counter_free(struct prof_counter *counter);

/* How many epochs have their first pair at or before @ns. */
size_t prof_counter_begun(const struct prof_counter *counter, uint64_t ns);

/* How far @ns lies outside the time that the pairs of @curve cover. */
static inline uint64_t prof_curve_beyond(const struct prof_curve *curve,
					 uint64_t ns)
{
	uint64_t first = curve->points[0].ns;
	uint64_t last = curve->points[curve->count - 1].ns;

	if (ns < first)
		return first - ns;
	return ns > last ? ns - last : 0;
}

#endif /* PROF_READ_COUNTER_H */
