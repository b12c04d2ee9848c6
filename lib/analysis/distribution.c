// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include <profring/schema.h>

#include "analysis/distribution.h"

/* Each doubling of the value has 2^PRECISION buckets. */
#define PRECISION 6U
#define BUCKETS ((65 - PRECISION) << PRECISION)

/* A histogram's are coarser, and each of them is made of whole ones of those. */
#define BAR_PRECISION 2U

static unsigned int bucket_of(uint64_t value, unsigned int precision)
{
	unsigned int shift =
		63 - __builtin_clzll(value | 1U << precision) - precision;

	return (shift << precision) + (value >> shift);
}

static uint64_t floor_of(unsigned int bucket, unsigned int precision)
{
	unsigned int shift = MAX(bucket >> precision, 1) - 1;

	return (uint64_t)(bucket - (shift << precision)) << shift;
}

static uint64_t middle_of(unsigned int bucket)
{
	uint64_t floor = floor_of(bucket, PRECISION);

	return floor + (floor_of(bucket + 1, PRECISION) - floor) / 2;
}

int distribution_add(struct distribution *distribution, uint64_t value)
{
	distribution->min =
		distribution->count++ ? MIN(distribution->min, value) : value;
	distribution->max = MAX(distribution->max, value);
	if (distribution->count <= BUCKETS)
		return array_push(&distribution->values, value);
	if (!distribution->buckets) {
		distribution->buckets = calloc(BUCKETS, sizeof(uint64_t));
		if (!distribution->buckets)
			return no_memory();
		array_for_each(old, &distribution->values)
			distribution->buckets[bucket_of(*old, PRECISION)]++;
		free(distribution->values.at);
		distribution->values.at = NULL;
	}
	distribution->buckets[bucket_of(value, PRECISION)]++;
	return 0;
}

static int ascending(const void *left, const void *right)
{
	return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

uint64_t distribution_percentile(struct distribution *distribution,
				 unsigned int percent)
{
	uint64_t rank = MAX(howmany(distribution->count * percent, 100), 1);
	unsigned int bucket = 0;

	if (!distribution->count)
		return PROF_UNKNOWN;
	if (!distribution->buckets) {
		array_sort(&distribution->values, ascending);
		return distribution->values.at[rank - 1];
	}
	while (rank > distribution->buckets[bucket])
		rank -= distribution->buckets[bucket++];
	return MAX(MIN(middle_of(bucket), distribution->max),
		   distribution->min);
}

uint64_t histogram_floor(unsigned int bar)
{
	return floor_of(bar, BAR_PRECISION);
}

void distribution_histogram(const struct distribution *distribution,
			    uint64_t counts[HISTOGRAM_BARS])
{
	memset(counts, 0, HISTOGRAM_BARS * sizeof(*counts));
	array_for_each(value, &distribution->values)
		counts[bucket_of(*value, BAR_PRECISION)]++;
	for (unsigned int i = 0; distribution->buckets && i < BUCKETS; i++)
		counts[bucket_of(floor_of(i, PRECISION), BAR_PRECISION)] +=
			distribution->buckets[i];
}

void distribution_free(struct distribution *distribution)
{
	free(distribution->values.at);
	free(distribution->buckets);
}
