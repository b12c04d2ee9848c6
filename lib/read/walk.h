/* SPDX-License-Identifier: MIT */
/* A walk that its caller drives, one step at a time. */
#ifndef PROF_READ_WALK_H
#define PROF_READ_WALK_H

#include "read/reader.h"

struct prof_walker {
	const struct prof_reader *reader;
	struct prof_walk walk;
	struct prof_map seen;
	uint64_t buffers;
	struct prof_pass pass;
	struct prof_piece piece; /* the pass's last */
	bool passed_over; /* that, by the reader's options */
	bool held; /* that waits for a copy of an earlier buffer of its lane */
	bool scanned; /* the pass is over */
	size_t salvaged; /* the next of those buffers */
	struct prof_map next_copy; /* stream, lane: the same for that lane */
	uint8_t *joined; /* the records of the last one */
	bool done;
	struct prof_scan side; /* reads single buffers out of turn */
	struct prof_scan ledgers; /* and those */

	/* Null, or which buffers have to be read. Others may be skipped. */
	bool (*wants)(void *context, uint32_t stream,
		      const struct prof_buffer *buffer);
	void *wants_context;

	/* Only for a walk that takes runs. */
	struct prof_walk_run *runs;
	struct prof_map lane_records; /* run, lane: for runs not yet done */
	struct prof_map lane_buffers;
	struct prof_counts *lanes;
};

/* Close it whatever this returns. */
int prof_walker_open(struct prof_walker *walker,
		     const struct prof_reader *reader,
		     const struct prof_walk *walk);
/*
 * Sets @wants, which also sees those that the reader's options skipped. With @few,
 * it refuses enough of them for skipping to pay.
 */
void prof_walker_filter(struct prof_walker *walker,
			bool (*wants)(void *context, uint32_t stream,
				      const struct prof_buffer *buffer),
			void *context, bool few);
/* Hands out at most one buffer. Call it until it fails or sets @done. */
int prof_walker_step(struct prof_walker *walker);
void prof_walker_close(struct prof_walker *walker);

#endif /* PROF_READ_WALK_H */
