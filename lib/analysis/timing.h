/* SPDX-License-Identifier: MIT */
/* Stage timings, whether the probes or the stamp rings took them. */
#ifndef PROFRING_STAGES_TIMING_H
#define PROFRING_STAGES_TIMING_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "bpf/stages.h"

/* Bar N counts the durations under 2^N ns that no earlier bar holds. */
#define TIMING_BARS 65

struct timing {
	uint64_t count;
	uint64_t p50_ns, p99_ns, max_ns; /* unknown while the count is 0 */
	uint64_t bars[TIMING_BARS];
};

struct stream_timing {
	uint64_t id;
	struct prof_stream_value info; /* the pid is 0 if unknown */
	struct timing stages[PROF_JOURNEY_POINTS]; /* by the point at its end */
};

/* A growing array, in the order in which streams were first asked for. */
struct timings {
	struct stream_timing *streams;
	size_t count;
};

/* NULL for a point that ends no stage. */
const char *stage_name(unsigned int point);

/* In these a buffer only waits its turn: a backlog shows here, not its cause. */
static inline bool stage_is_wait(unsigned int point)
{
	return point == PROF_POINT_LOOK || point == PROF_POINT_DELIVER;
}

/* Exact. Sorts @ns. */
void timing_from_values(struct timing *timing, uint64_t *ns, size_t count);
/* Percentiles are within 1/32 of the true value. */
void timing_from_buckets(struct timing *timing,
			 const struct prof_fine_value *fine, uint64_t max_ns);

struct stream_timing *timings_find(const struct timings *timings, uint64_t id);
/* Finds or adds. Returns NULL when out of memory. */
struct stream_timing *timings_add(struct timings *timings, uint64_t id);
void timings_free(struct timings *timings);

/* The point that ends the buffer's stage with the highest median, or 0. */
unsigned int timing_slowest(const struct stream_timing *stream);
/* The same, leaving out the stages that are waits. */
unsigned int timing_slowest_work(const struct stream_timing *stream);

static inline uint64_t bar_limit(unsigned int bar)
{
	return bar < 63 ? UINT64_C(1) << bar : INT64_MAX;
}

void timing_print_heading(FILE *out, const char *label, int width);
void timing_print_row(FILE *out, const char *name, int width,
		      const struct timing *timing);
void timings_print(FILE *out, const struct timings *timings, bool histograms);

json_t *timing_json(const struct timing *timing);
json_t *timings_json(const struct timings *timings);

#endif
