/* SPDX-License-Identifier: MIT */
/*
 * The flight recorder: the newest buffers in a ring, and beside it all that
 * gives them meaning. The caller locks.
 */
#ifndef PROF_SINK_FLIGHT_H
#define PROF_SINK_FLIGHT_H

#include "sink/file.h"

struct prof_flight;

/* Null with no memory. */
struct prof_flight *prof_flight_new(uint64_t id, uint64_t keep_bytes);
void prof_flight_free(struct prof_flight *flight);

/* These return false with no memory. Names are kept for good. */
bool prof_flight_name(struct prof_flight *flight,
		      const struct prof_bytes *chunk);
bool prof_flight_run(struct prof_flight *flight, uint64_t serial,
		     const struct prof_bytes *chunk, bool ends);

void prof_flight_clock(struct prof_flight *flight,
		       const struct prof_clock_pair *pair);
void prof_flight_buffer(struct prof_flight *flight,
			const struct prof_buffer *buffer);

/* Appends the chunks of all that it holds. */
void prof_flight_snapshot(const struct prof_flight *flight,
			  struct prof_bytes *bytes);

#endif /* PROF_SINK_FLIGHT_H */
