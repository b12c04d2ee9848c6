/* SPDX-License-Identifier: MIT */
/* What top knows, and its picture as lines of text. */
#ifndef PROFRING_TOP_VIEW_H
#define PROFRING_TOP_VIEW_H

#include "figure.h"
#include "stages/probes.h"

/* One stream's stages, each over the last interval in which it was timed. */
struct latency {
	uint64_t id;
	struct prof_timing stages[PROF_JOURNEY_POINTS];
	struct prof_fine_value seen[PROF_JOURNEY_POINTS];
};

/* Starts out zeroed, but for the first two members. */
struct view {
	uint64_t interval_ns;
	uint64_t only; /* the one stream to show, or 0 */
	struct prof_survey *now, *before;
	int probes_error; /* as of probes_read() */
	struct latency *latencies;
	size_t nr_latencies;
};

/* Takes a new sample. Returns null, or else what went wrong. */
const char *view_sample(struct view *view);
void view_free(struct view *view);

static inline bool view_shows(const struct view *view,
			      const struct prof_stream_summary *stream)
{
	return stream->state == PROF_STATE_LIVE &&
	       (!view->only || view->only == stream->id);
}

/* Null if the stream, or its latency, was not in that sample. */
const struct prof_stream_summary *
view_before(const struct view *view, const struct prof_stream_summary *stream);
const struct latency *view_latency(const struct view *view, uint64_t id);

/* The first line is the title. Tables drop columns to fit @width. */
void view_print(FILE *out, const struct view *view, int width);

/* Shows @count samples, or with 0 until the user quits. An exit status. */
int screen_run(struct view *view, uint64_t count);

#endif
