/* SPDX-License-Identifier: MIT */
/* A walk over spans that its caller drives, with prof_walker_step(). */
#ifndef PROF_READ_SPAN_WALK_H
#define PROF_READ_SPAN_WALK_H

#include "read/span_stack.h"
#include "read/walk.h"

struct prof_span_walker {
	const struct prof_span_reader *spans;
	struct prof_span_output output;
	struct prof_records records; /* of the buffer in hand */
	struct prof_span_lane **lanes; /* by stream */
	struct prof_gpu_walk **gpus; /* likewise */
	struct prof_map tracks; /* a lane, and a thread and category */
	/* A stream and handle, to the half that came first. */
	struct prof_map halves;
};

/* With @spans and @output set, fills in the @walk that feeds it. */
int prof_span_walker_start(struct prof_span_walker *walker,
			   struct prof_walk *walk);

/* Hands out the spans that are still open, unless @err is set, and frees them. */
int prof_span_walker_finish(struct prof_span_walker *walker, int err);

/* gpu_walk.c: the same three steps, for the streams of GPUs. */
int prof_gpu_walk_buffer(struct prof_span_walker *walker, uint32_t stream,
			 const struct prof_buffer *buffer);
void prof_gpu_walk_run(struct prof_span_walker *walker,
		       const struct prof_capture_run *run);
void prof_gpu_walk_finish(struct prof_span_walker *walker);

#endif /* PROF_READ_SPAN_WALK_H */
