// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/scale.h"
#include "read/clock.h"

#define MAX_NS ((uint64_t)INT64_MAX)

bool prof_curve_add(struct prof_curve *curve, uint64_t ticks, uint64_t ns)
{
	struct prof_point *points =
		prof_array_grow(curve->points, curve->count, sizeof(*points));

	if (!points)
		return false;
	curve->points = points;
	points[curve->count++] = (struct prof_point){ ticks, MIN(ns, MAX_NS) };
	return true;
}

static int compare_points(const void *a, const void *b)
{
	const struct prof_point *left = a, *right = b;

	if (left->ticks != right->ticks)
		return prof_compare(left->ticks, right->ticks);
	return prof_compare(left->ns, right->ns);
}

static struct prof_point rise(const struct prof_point *from,
			      const struct prof_point *to)
{
	return (struct prof_point){ to->ticks - from->ticks,
				    to->ns - from->ns };
}

void prof_curve_finish(struct prof_curve *curve, uint64_t hz)
{
	struct prof_point *points = curve->points;
	size_t last = 0, i;

	curve->slope = (struct prof_point){ hz, PROF_NS_PER_S };
	if (!curve->count)
		return;
	qsort(points, curve->count, sizeof(*points), compare_points);
	for (i = 1; i < curve->count; i++)
		if (points[i].ticks > points[last].ticks &&
		    points[i].ns > points[last].ns)
			points[++last] = points[i];
	curve->count = last + 1;
	if (points[last].ns - points[0].ns >= PROF_MEASURABLE_NS)
		curve->slope = rise(&points[0], &points[last]);
}

static uint64_t scale(uint64_t ticks, struct prof_point slope)
{
	uint64_t ns = prof_scale(ticks, slope.ns, slope.ticks);

	return MIN(ns, MAX_NS);
}

/* The last point at or before @ticks, of which there is one. */
static size_t find_point(const struct prof_curve *curve, uint64_t ticks)
{
	size_t low = 0, high = curve->count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (curve->points[middle].ticks <= ticks)
			low = middle;
		else
			high = middle;
	}
	return low;
}

/* The piece that @ticks lie on, if the curve has begun by then. */
static struct prof_line find_line(const struct prof_curve *curve,
				  uint64_t ticks)
{
	struct prof_line line = { .slope = curve->slope, .span = UINT64_MAX };
	size_t at = find_point(curve, ticks);

	if (curve->count)
		line.from = curve->points[at];
	line.span -= line.from.ticks;
	if (at + 1 < curve->count) {
		line.slope = rise(&line.from, &curve->points[at + 1]);
		line.span = line.slope.ticks;
	}
	return line;
}

static uint64_t ns_on(const struct prof_line *line, uint64_t ticks)
{
	uint64_t ns =
		line->from.ns + scale(ticks - line->from.ticks, line->slope);

	return MIN(ns, MAX_NS);
}

uint64_t prof_curve_ns(const struct prof_curve *curve, uint64_t ticks)
{
	const struct prof_point *first = curve->points;
	struct prof_line line;

	if (curve->count && ticks < first->ticks) {
		uint64_t ns = scale(first->ticks - ticks, curve->slope);

		return ns < first->ns ? first->ns - ns : 0;
	}
	line = find_line(curve, ticks);
	return ns_on(&line, ticks);
}

uint64_t prof_line_move(struct prof_line *line, const struct prof_curve *curve,
			uint64_t ticks)
{
	struct prof_point slope;

	if (curve->count && ticks < curve->points->ticks)
		return prof_curve_ns(curve, ticks);
	*line = find_line(curve, ticks);
	slope = line->slope;
	line->whole = slope.ns / slope.ticks;
	line->fraction =
		((__uint128_t)(slope.ns % slope.ticks) << 64) / slope.ticks;
	/* It ends before any of its sums could overflow. */
	if (slope.ticks > MAX_NS || line->whole > MAX_NS)
		line->span = 0;
	else
		line->span = MIN(line->span,
				 (MAX_NS - line->from.ns) / (line->whole + 1));
	return ns_on(line, ticks);
}

uint64_t prof_curve_ticks(const struct prof_curve *curve, uint64_t ns)
{
	const struct prof_point *from = curve->points;
	uint64_t ticks;

	for (size_t count = curve->count; count > 1; count -= count / 2)
		if (from[count / 2].ns <= ns)
			from += count / 2;
	ticks = prof_scale(MAX(ns, from->ns) - MIN(ns, from->ns),
			   curve->slope.ticks, curve->slope.ns);
	if (ns < from->ns)
		return from->ticks - MIN(ticks, from->ticks);
	return from->ticks + MIN(ticks, UINT64_MAX - from->ticks);
}

void prof_curve_free(struct prof_curve *curve)
{
	free(curve->points);
	*curve = (struct prof_curve){ 0 };
}
