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
/* Never falls as @ticks rise, and lies from 0 to INT64_MAX. */
uint64_t prof_curve_ns(const struct prof_curve *curve, uint64_t ticks);

/* One straight piece of a curve, for @span ticks. It starts zeroed. */
struct prof_line {
	struct prof_point from;
	uint64_t span;
	struct prof_point slope;
	uint64_t whole, fraction; /* of that, the second in 64 bits */
};

/* As prof_curve_ns(), and moves @line to the piece that @ticks lie on. */
uint64_t prof_line_move(struct prof_line *line, const struct prof_curve *curve,
			uint64_t ticks);

/* The very result of prof_curve_ns(), with no division. @along is below the span. */
static inline uint64_t prof_line_along(const struct prof_line *line,
				       uint64_t along)
{
	uint64_t ns = along * line->whole +
		      (uint64_t)((__uint128_t)along * line->fraction >> 64);

	/* The fraction was rounded down, so that is short by one at most. */
	ns += along * line->slope.ns - ns * line->slope.ticks >=
	      line->slope.ticks;
	return line->from.ns + ns;
}

static inline uint64_t prof_line_ns(struct prof_line *line,
				    const struct prof_curve *curve,
				    uint64_t ticks)
{
	uint64_t along = ticks - line->from.ticks;

	if (__builtin_expect(along >= line->span, 0))
		return prof_line_move(line, curve, ticks);
	return prof_line_along(line, along);
}

/* The other way, by the last point at or before @ns. There must be a point. */
uint64_t prof_curve_ticks(const struct prof_curve *curve, uint64_t ns);
void prof_curve_free(struct prof_curve *curve);

/* Over less, the error in pairing outweighs any drift. */
#define PROF_MEASURABLE_NS 10000000

#endif /* PROF_READ_CLOCK_H */
