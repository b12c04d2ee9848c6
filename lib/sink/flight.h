/* SPDX-License-Identifier: MIT */
/*
 * The flight recorder: the newest buffers, and beside them all that gives them
 * meaning. Any thread may call, and none waits for a dump's output.
 */
#ifndef PROF_SINK_FLIGHT_H
#define PROF_SINK_FLIGHT_H

#include "sink/output.h"

struct prof_flight;

int prof_flight_new(uint64_t id, uint32_t lanes, uint64_t keep_bytes,
		    struct prof_flight **out);
void prof_flight_free(struct prof_flight *flight);

/* These return false with no memory. Names are kept for good. */
bool prof_flight_name(struct prof_flight *flight,
		      const struct prof_bytes *chunk);
bool prof_flight_run_begin(struct prof_flight *flight, uint64_t serial,
			   const struct prof_bytes *chunk);
bool prof_flight_run_end(struct prof_flight *flight, uint64_t serial,
			 const struct prof_bytes *chunk);

void prof_flight_clock(struct prof_flight *flight,
		       const struct prof_clock_pair *pair);
/* Counts a buffer as overwritten at once. */
void prof_flight_pass(struct prof_flight *flight,
		      const struct prof_buffer *buffer);
void prof_flight_buffer(struct prof_flight *flight,
			const struct prof_buffer *buffer);

/*
 * Writes all that it holds now, and then those of @parts, which are partial
 * buffers, that it does not count as overwritten. @runs is the highest serial.
 */
int prof_flight_dump(struct prof_flight *flight, struct prof_output *output,
		     struct prof_bytes *parts, uint64_t *runs);

#endif /* PROF_SINK_FLIGHT_H */
