/* SPDX-License-Identifier: MIT */
/* Runs and their losses, on the timeline. */
#ifndef PROFRING_EXPORT_MARKS_H
#define PROFRING_EXPORT_MARKS_H

#include "output/timeline.h"

/* Marks what is missing just before a buffer. */
void mark_gap(struct timeline *timeline, uint32_t stream,
	      const struct prof_kind *kind, const struct prof_buffer *buffer,
	      const struct prof_gap *gap);

/*
 * Marks a run, and each lane's loss in it. @near_ns stands in where nothing
 * tells when the run was. Returns the loss that it marked.
 */
uint64_t mark_run(struct timeline *timeline, const struct export_job *job,
		  const struct prof_capture_run *run,
		  const struct prof_counts *counts,
		  const struct prof_lanes *lanes, uint64_t near_ns);

#endif
