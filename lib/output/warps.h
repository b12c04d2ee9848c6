/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_OUTPUT_WARPS_H
#define PROFRING_OUTPUT_WARPS_H

#include "analysis/json.h"
#include "output/timeline.h"

/* Remembers the last warp's track. It starts zeroed. */
struct warp_painter {
	uint32_t stream, writer;
	struct track *track;
};

struct track *warp_track(struct warp_painter *painter,
			 const struct export_job *job,
			 struct timeline *timeline,
			 const struct prof_span_item *item);

#define WARP_ANNOTATIONS 3

/* Says whose an outermost span or an instant is. Returns how many it wrote. */
size_t warp_annotate(const struct prof_span_item *item,
		     struct annotation to[WARP_ANNOTATIONS]);

/* Where the warps of a report's "gpu" stand, if any is inside a span. */
void print_open_warps(FILE *out, const json_t *gpu);

#endif
