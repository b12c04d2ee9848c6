/* SPDX-License-Identifier: MIT */
/* Joins the stamps of many rings by sequence. */
#ifndef PROFRING_ANALYSIS_JOIN_H
#define PROFRING_ANALYSIS_JOIN_H

#include "analysis/timing.h"

#define JOIN_MAX_STREAMS 4096
#define JOIN_MAX_LEGS 256
#define JOIN_STAGES 256

struct stamp_array {
	struct prof_latrec_record *stamps;
	size_t count;
};

/* From one stamp to a later one that has the same sequence. */
struct hop {
	uint8_t from, to;
	char *name; /* of a leg, which the join owns; or null */
	uint64_t unmatched; /* stamps of a leg that found no other end */
	struct prof_timing timing;
};

struct prof_join {
	struct stamp_array transport; /* the library's own */
	struct stamp_array other;
	struct hop legs[JOIN_MAX_LEGS];
	size_t nr_legs;
	bool partial; /* a ring has lost stamps, or may have */
};

/* One buffer's or one cut's way through the transport. */
struct journey {
	uint64_t stream;
	uint32_t queue; /* 0 for a cut */
	uint64_t number; /* the position in the ready ring, or the cut's */
	__u64 ns[PROF_JOURNEY_POINTS]; /* 0 where there is no stamp */
};

/* Whether the stage that ends at @point is known; if so, how long it took. */
bool journey_stage(const struct journey *journey, unsigned int point,
		   uint64_t *ns);

/* By stream, queue and position. Stops at the first error of @visit. */
int join_journeys(struct prof_join *join,
		  int (*visit)(const struct journey *journey, void *arg),
		  void *arg);

/* The transport's stages. -E2BIG beyond JOIN_MAX_STREAMS. */
int join_timings(struct prof_join *join, struct prof_timings *timings);

/* Marks the stages that get no hop until legs are named, and counts them. */
size_t join_unpaired(const struct prof_join *join, bool unpaired[JOIN_STAGES]);

/* The legs, or with none the hops between all other stamps, in an array to free(). */
int join_hops(struct prof_join *join, struct hop **hops, size_t *count);

#endif
