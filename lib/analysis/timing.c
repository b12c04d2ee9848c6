// SPDX-License-Identifier: MIT
/* Turns durations into percentiles, and finds the stage to blame. */
#include <stdlib.h>
#include <string.h>

#include "analysis/timing.h"

#define STAGE_NAME(name, point) [point] = #name,

const char *prof_stage_name(unsigned int point)
{
	static const char *const names[PROF_JOURNEY_POINTS] = {
		PROF_EACH_STAGE(STAGE_NAME)
	};

	return point < PROF_JOURNEY_POINTS ? names[point] : NULL;
}

static unsigned int bar_of(uint64_t ns)
{
	return ns ? 64 - __builtin_clzll(ns) : 0;
}

/* The nearest rank, from 1. */
static uint64_t rank_of(uint64_t count, unsigned int percent)
{
	return count / 100 * percent + (count % 100 * percent + 99) / 100;
}

static int compare_values(const void *a, const void *b)
{
	const uint64_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

void timing_from_values(struct prof_timing *timing, uint64_t *ns, size_t count)
{
	size_t i;

	*timing = (struct prof_timing){ .count = count };
	if (!count)
		return;
	qsort(ns, count, sizeof(*ns), compare_values);
	timing->p50_ns = ns[rank_of(count, 50) - 1];
	timing->p99_ns = ns[rank_of(count, 99) - 1];
	timing->max_ns = ns[count - 1];
	for (i = 0; i < count; i++)
		timing->bars[bar_of(ns[i])]++;
}

static uint64_t percentile(const struct prof_timing *timing,
			   const struct prof_fine_value *fine,
			   unsigned int percent)
{
	uint64_t rank = rank_of(timing->count, percent), seen = 0, middle;
	unsigned int i;

	for (i = 0; i < PROF_FINE_BUCKETS - 1; i++) {
		seen += fine->buckets[i];
		if (seen >= rank)
			break;
	}
	middle = (prof_fine_floor(i) + prof_fine_floor(i + 1)) / 2;
	return middle < timing->max_ns ? middle : timing->max_ns;
}

void prof_timing_from_buckets(struct prof_timing *timing,
			      const struct prof_fine_value *fine,
			      uint64_t max_ns)
{
	unsigned int i;

	*timing = (struct prof_timing){ .max_ns = max_ns };
	for (i = 0; i < PROF_FINE_BUCKETS; i++) {
		timing->count += fine->buckets[i];
		timing->bars[bar_of(prof_fine_floor(i))] += fine->buckets[i];
	}
	timing->p50_ns = percentile(timing, fine, 50);
	timing->p99_ns = percentile(timing, fine, 99);
}

struct prof_stream_timing *prof_timings_find(const struct prof_timings *timings,
					     uint64_t id)
{
	size_t i;

	for (i = timings->count; i--;)
		if (timings->streams[i].id == id)
			return &timings->streams[i];
	return NULL;
}

struct prof_stream_timing *prof_timings_add(struct prof_timings *timings,
					    uint64_t id)
{
	struct prof_stream_timing *stream = prof_timings_find(timings, id);

	if (stream)
		return stream;
	stream = reallocarray(timings->streams, timings->count + 1,
			      sizeof(*stream));
	if (!stream)
		return NULL;
	timings->streams = stream;
	stream += timings->count++;
	memset(stream, 0, sizeof(*stream));
	stream->id = id;
	return stream;
}

void prof_timings_free(struct prof_timings *timings)
{
	free(timings->streams);
	*timings = (struct prof_timings){ 0 };
}

static unsigned int slowest_of(const struct prof_stream_timing *stream,
			       bool waits)
{
	const struct prof_timing *stages = stream->stages;
	unsigned int point, slowest = 0;

	for (point = PROF_POINT_DOORBELL; point <= PROF_POINT_DONE; point++) {
		if (!stages[point].count ||
		    (!waits && prof_stage_is_wait(point)))
			continue;
		if (!slowest || stages[point].p50_ns > stages[slowest].p50_ns)
			slowest = point;
	}
	return slowest;
}

unsigned int prof_timing_slowest(const struct prof_stream_timing *stream)
{
	return slowest_of(stream, true);
}

unsigned int prof_timing_slowest_work(const struct prof_stream_timing *stream)
{
	return slowest_of(stream, false);
}
