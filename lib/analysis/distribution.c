// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include <profring/schema.h>

#include "analysis/distribution.h"

/* Each doubling of the value has 2^PRECISION buckets. */
#define PRECISION 6U
#define BUCKETS ((65 - PRECISION) << PRECISION)

static unsigned int bucket_of(uint64_t value)
{
	unsigned int shift =
		63 - __builtin_clzll(value | 1U << PRECISION) - PRECISION;

	return (shift << PRECISION) + (value >> shift);
}

static uint64_t middle_of(unsigned int bucket)
{
	unsigned int shift = MAX(bucket >> PRECISION, 1) - 1;

	return ((uint64_t)(bucket - (shift << PRECISION)) << shift) +
	       (1ULL << shift) / 2;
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
			distribution->buckets[bucket_of(*old)]++;
		free(distribution->values.at);
		distribution->values.at = NULL;
	}
	distribution->buckets[bucket_of(value)]++;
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

void distribution_free(struct distribution *distribution)
{
	free(distribution->values.at);
	free(distribution->buckets);
}
