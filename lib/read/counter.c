// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/param.h>

#include "base/map.h"
#include "base/scale.h"
#include "read/counter.h"

/* A smaller jump cannot be told from a pair that was read slowly. */
#define LEAST_JUMP_NS 500000.0
/* Frequency scaling explains a change of rate up to this factor. */
#define SCALING 4

/* From one pair to a later one. Rates are in ns for each tick. */
struct step {
	double ticks, ns;
};

static struct step step_of(const struct prof_point *from,
			   const struct prof_point *to)
{
	return (struct step){ (double)(int64_t)(to->ticks - from->ticks),
			      (double)(to->ns - from->ns) };
}

static double error_of(struct step step, double rate)
{
	return __builtin_fabs(step.ticks * rate - step.ns);
}

static bool agrees(struct step step, double rate)
{
	double error = error_of(step, rate) - 2 * rate;

	return error <= PROF_PAIR_ERROR_NS ||
	       (error <= LEAST_JUMP_NS + PROF_DRIFT(step.ns) &&
		error <= step.ns / 2);
}

static bool is_scaled(struct step step, double rate)
{
	return step.ticks * rate <= step.ns * SCALING &&
	       step.ticks * rate >= step.ns / SCALING;
}

static int compare_times(const void *a, const void *b)
{
	const struct prof_point *left = a, *right = b;

	return prof_compare(left->ns, right->ns) ?:
		       prof_compare(left->ticks, right->ticks);
}

static int compare_rates(const void *a, const void *b)
{
	const double *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

/* The ticks from @pair to the next, with as many laps as fit the time best. */
static uint64_t unwrapped(const struct prof_point *pair, uint64_t wrap,
			  double rate)
{
	uint64_t ticks = (pair[1].ticks - pair->ticks) & (wrap - 1);
	double laps = ((double)(pair[1].ns - pair->ns) / rate - (double)ticks) /
		      (double)wrap;

	return ticks + ((uint64_t)MIN(laps + 1.5, 0x1p30) - 1) * wrap;
}

static bool wraps_at(const struct prof_curve *pairs, uint64_t wrap, double rate)
{
	bool wrapped = false;

	for (size_t i = 0; i < pairs->count; i++) {
		const struct prof_point *pair = &pairs->points[i];
		struct step step;

		if (pair->ticks >= wrap)
			return false;
		if (!i)
			continue;
		step = step_of(pair - 1, pair);
		wrapped |= !agrees(step, rate);
		step.ticks = (double)(int64_t)unwrapped(pair - 1, wrap, rate);
		if (!agrees(step, rate))
			return false;
	}
	return wrapped;
}

static void unwrap(struct prof_counter *counter, double rate)
{
	struct prof_point *points = counter->pairs.points;

	for (uint64_t wrap = 1ULL << 32; wrap <= 1ULL << 48; wrap <<= 8) {
		if (!wraps_at(&counter->pairs, wrap, rate))
			continue;
		counter->wrap = wrap;
		points->ticks += wrap;
		for (size_t i = 1; i < counter->pairs.count; i++)
			points[i].ticks = points[i - 1].ticks +
					  unwrapped(&points[i - 1], wrap, rate);
		return;
	}
}

/* How many of the steps that can be measured speak for a rate. */
struct votes {
	size_t exact, scaled;
};

static struct votes vote(const struct prof_curve *pairs, double rate)
{
	struct votes votes = { 0 };

	for (size_t i = 1; i < pairs->count; i++) {
		struct step step =
			step_of(&pairs->points[i - 1], &pairs->points[i]);

		if (step.ns < PROF_MEASURABLE_NS || !is_scaled(step, rate))
			continue;
		votes.scaled++;
		votes.exact += agrees(step, rate);
	}
	return votes;
}

/* The median step's rate, if it outvotes the one claimed. 0 with no memory. */
static double choose_rate(const struct prof_curve *pairs, double claimed)
{
	double *rates = calloc(pairs->count + 1, sizeof(*rates)), median;
	struct votes ours, theirs = vote(pairs, claimed);
	size_t count = 0;

	if (!rates)
		return 0;
	for (size_t i = 1; i < pairs->count; i++) {
		struct step step =
			step_of(&pairs->points[i - 1], &pairs->points[i]);

		if (step.ns >= PROF_MEASURABLE_NS && step.ticks > 0)
			rates[count++] = step.ns / step.ticks;
	}
	qsort(rates, count, sizeof(*rates), compare_rates);
	median = rates[count / 2];
	free(rates);
	if (count < 2)
		return claimed;
	ours = vote(pairs, median);
	if (theirs.exact ?
		    ours.exact > theirs.exact :
		    ours.scaled > MAX(theirs.scaled, 1) || ours.exact > 1)
		return median;
	return claimed;
}

/* Leaves out the pairs that add nothing, and lone ones that were misread. */
static void drop_misread(struct prof_curve *pairs, double rate)
{
	struct prof_point *last = pairs->points, *end = last + pairs->count;

	for (const struct prof_point *pair = last + 1; pair < end; pair++) {
		struct step in = step_of(last, pair), out, past;

		if ((in.ticks <= 0 || !in.ns) && agrees(in, rate))
			continue;
		if (pair + 1 < end) {
			out = step_of(pair, pair + 1);
			past = step_of(last, pair + 1);
			if (!(agrees(in, rate) && agrees(out, rate)) &&
			    agrees(past, rate) &&
			    2 * error_of(past, rate) < MIN(error_of(in, rate),
							   error_of(out, rate)))
				continue;
		}
		*++last = *pair;
	}
	pairs->count = last + 1 - pairs->points;
}

/* Salvage and segments repeat pairs, which would outvote the others. */
static void sort_pairs(struct prof_curve *pairs)
{
	struct prof_point *points = pairs->points;
	size_t last = 0;

	qsort(points, pairs->count, sizeof(*points), compare_times);
	for (size_t i = 1; i < pairs->count; i++)
		if (compare_times(&points[i], &points[last]))
			points[++last] = points[i];
	pairs->count = last + 1;
}

/* A counter with one rate jumps wherever it leaves that. Another merely may. */
static void split(struct prof_counter *counter, double rate)
{
	struct prof_curve *pairs = &counter->pairs, *epoch = counter->epochs;
	struct votes votes = vote(pairs, rate);
	bool steady = !votes.scaled || 2 * votes.exact > votes.scaled;
	struct prof_point sum = { 0 };

	*epoch = (struct prof_curve){ .points = pairs->points, .count = 1 };
	for (size_t i = 1; i < pairs->count; i++) {
		struct prof_point *pair = &pairs->points[i];
		struct step step = step_of(pair - 1, pair);

		if (pair->ticks <= pair[-1].ticks ||
		    !(agrees(step, rate) ||
		      (!steady && is_scaled(step, rate)))) {
			*++epoch = (struct prof_curve){ .points = pair,
							.count = 1 };
			continue;
		}
		counter->off_rate |= !agrees(step, rate);
		epoch->count++;
		sum.ticks += pair->ticks - pair[-1].ticks;
		sum.ns += pair->ns - pair[-1].ns;
	}
	counter->nr_epochs = epoch + 1 - counter->epochs;
	if (sum.ns >= PROF_MEASURABLE_NS && sum.ticks)
		pairs->slope = sum;
}

bool prof_counter_finish(struct prof_counter *counter, uint64_t hz)
{
	struct prof_curve *pairs = &counter->pairs;
	double claimed = (double)PROF_NS_PER_S / (double)hz, rate;

	pairs->slope = (struct prof_point){ hz, PROF_NS_PER_S };
	counter->epochs = calloc(pairs->count + 1, sizeof(*counter->epochs));
	if (!counter->epochs)
		return false;
	counter->nr_epochs = 1;
	if (pairs->count) {
		sort_pairs(pairs);
		unwrap(counter, claimed);
		/* Or those that were misread would have a vote. */
		drop_misread(pairs, claimed);
		rate = choose_rate(pairs, claimed);
		if (!rate)
			return false;
		counter->off_rate = __builtin_fabs(rate / claimed - 1) > 0.01;
		drop_misread(pairs, rate);
		split(counter, rate);
	}
	for (size_t i = 0; i < counter->nr_epochs; i++)
		counter->epochs[i].slope = pairs->slope;
	return true;
}

void prof_counter_free(struct prof_counter *counter)
{
	prof_curve_free(&counter->pairs);
	free(counter->epochs);
	*counter = (struct prof_counter){ 0 };
}

size_t prof_counter_begun(const struct prof_counter *counter, uint64_t ns)
{
	size_t low = 0, high = counter->pairs.count ? counter->nr_epochs : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (counter->epochs[middle].points->ns <= ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
