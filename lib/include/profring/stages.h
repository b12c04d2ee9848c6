/* SPDX-License-Identifier: MIT */
/*
 * The time from stage to stage, whether the probes or stamp rings took it, in
 * libprofring-report. Calls return 0 or a negative errno, or JSON, as there.
 */
#ifndef PROF_STAGES_H
#define PROF_STAGES_H

#include <stdio.h>

#include <profring/latrec.h>
#include <profring/stage.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct json_t; /* of <jansson.h> */
struct prof_fine_value;
struct prof_join;

#define PROF_TIMED_POINTS (PROF_POINT_CUT_STAGE2 + 1)

/* Bar N counts the durations under 2^N ns that no earlier bar holds. */
#define PROF_TIMING_BARS 65

struct prof_timing {
	uint64_t count;
	uint64_t p50_ns, p99_ns, max_ns; /* unknown while the count is 0 */
	uint64_t bars[PROF_TIMING_BARS];
};

struct prof_stream_timing {
	uint64_t id;
	uint32_t pid; /* 0 if unknown */
	char program[20]; /* untrusted, and may lack its NUL */
	uint64_t readback_old, readback_new, readback_unknown;
	uint64_t quarantines;
	uint64_t starved_lanes;
	uint64_t unjoined; /* points whose stage has no known start */
	uint64_t reserved[4];
	struct prof_timing
		stages[PROF_TIMED_POINTS]; /* by the point at its end */
};

/* A growing array, in the order in which streams were first asked for. */
struct prof_timings {
	struct prof_stream_timing *streams;
	size_t count;
};

/* NULL for a point that ends no stage. */
const char *prof_stage_name(unsigned int point);

/* In these a buffer only waits its turn: a backlog shows here, not its cause. */
static inline bool prof_stage_is_wait(unsigned int point)
{
	return point == PROF_POINT_LOOK || point == PROF_POINT_DELIVER;
}

/* From a value of the probes' map prof_fine. Percentiles are within 1/32 of the true value. */
void prof_timing_from_buckets(struct prof_timing *timing,
			      const struct prof_fine_value *fine,
			      uint64_t max_ns);

struct prof_stream_timing *prof_timings_find(const struct prof_timings *timings,
					     uint64_t id);
/* Finds or adds. Returns NULL when out of memory. */
struct prof_stream_timing *prof_timings_add(struct prof_timings *timings,
					    uint64_t id);
void prof_timings_free(struct prof_timings *timings);

/* The point that ends the buffer's stage with the highest median, or 0. */
unsigned int prof_timing_slowest(const struct prof_stream_timing *stream);
/* The same, leaving out the stages that are waits. */
unsigned int prof_timing_slowest_work(const struct prof_stream_timing *stream);

void prof_timings_print(FILE *out, const struct prof_timings *timings,
			bool histograms);
struct json_t *prof_timings_json(const struct prof_timings *timings);

/* One ring: a line about it, the same as JSON, and a row of CSV for each stamp. */
void prof_latrec_print(FILE *out, const char *path,
		       const struct prof_latrec_ring *ring);
struct json_t *prof_latrec_json(const char *path,
				const struct prof_latrec_ring *ring);
#define PROF_LATREC_COLUMNS "ring,seq,cpu,stage,ns,aux,aux2"
void prof_latrec_print_rows(FILE *out, const struct prof_latrec_ring *ring);

/* Joins the stamps of many rings by sequence. It keeps copies of them. */
int prof_join_open(struct prof_join **out);
int prof_join_add(struct prof_join *join, const struct prof_latrec_ring *ring);
/* Times @from to @to by sequence, and then no hop but such legs. @name may be null. */
int prof_join_leg(struct prof_join *join, uint8_t from, uint8_t to,
		  const char *name);
void prof_join_close(struct prof_join *join);

/* The transport's stages by stream, then the hops between all other stamps. */
int prof_join_print(FILE *out, struct prof_join *join, bool histograms);
/* Sets "streams" and "hops" in the object @document. */
int prof_join_json(struct prof_join *join, struct json_t *document);

/*
 * Adds a record for each stage of each of @stream's buffers and cuts to the
 * capture at @path. -ENODATA if it stamped none.
 */
int prof_join_save(struct prof_join *join, uint64_t stream, const char *path);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_STAGES_H */
