/* SPDX-License-Identifier: MIT */
/* Follows each lane through a walk, to tell when and where it lost records. */
#ifndef PROFRING_EXPORT_LANES_H
#define PROFRING_EXPORT_LANES_H

#include "export/value.h"

/* The run's place in the reader, or SIZE_MAX. */
size_t run_index(const struct prof_reader *reader, uint32_t stream,
		 uint64_t serial);

/* A lane's part in one run. */
struct stint {
	uint64_t serial;
	uint64_t first_ns;
	uint64_t last_ns;
};

struct lane {
	uint64_t next_seq;
	uint32_t dropped; /* as its last buffer told */
	struct stint now;
	struct stint before; /* a run may end after its lanes have gone on */
};

/* Null if the lane had no part in the run, or that is too long ago. */
const struct stint *lane_stint(const struct lane *lane, uint64_t serial);

/* Starts zeroed, but for @reader. */
struct lanes {
	const struct prof_reader *reader;
	struct lane **streams;
};

/* One buffer, placed in its lane. */
struct passage {
	struct roles roles;
	uint64_t skipped; /* buffers of the lane that are missing before it */
	uint64_t dropped; /* records, since the last buffer or the run's start */
	uint64_t since_ns; /* the end of the buffer before, or else its start */
	uint64_t first_ns;
	uint64_t last_ns;
};

/* These return an exit status, or null, and have said what went wrong. */
int lanes_pass(struct lanes *lanes, uint32_t stream,
	       const struct prof_buffer *buffer, struct passage *passage);
struct lane *lanes_of(struct lanes *lanes, uint32_t stream);
void lanes_free(struct lanes *lanes);

#endif
