/* SPDX-License-Identifier: MIT */
/*
 * Tracks, slices and counters, as Perfetto and Chrome both show them. Times
 * are the reader's. Events may come in any order, and their text is
 * untrusted. Running out of memory fails the export at the next buffer.
 */
#ifndef PROFRING_EXPORT_TIMELINE_H
#define PROFRING_EXPORT_TIMELINE_H

#include "analysis/flows.h"
#include "output/export.h"
#include "output/value.h"

struct timeline;
struct track;

struct annotation {
	const char *name;
	struct prof_value value;
};

#define EVENT_ANNOTATIONS (2 * PROF_MAX_FIELDS + 8)

/* The names of marks. */
#define MARK_NO_END "end not recorded"
#define MARK_NO_BEGINNING "beginning not recorded"

struct event {
	const char *kind; /* as the summary has it; null for a mark of our own */
	const char *category;
	const char *name;
	const char *track; /* set by tracks.c, in place of the schema's */
	uint64_t unknown; /* likewise: a bit for each field that has no value */
	uint64_t start_ns;
	uint64_t end_ns;
	const char *flaw; /* why those are not to be trusted, or null */
	struct flow_ids flows; /* single arrows */
	struct flow_ids chains; /* that pass through it, or end in it */
	size_t nr_annotations;
	struct annotation *annotations;
	/* Of a mark of loss: its run, and the last time that its lane recorded. */
	uint64_t serial, recorded_ns;
};

/* Each finds a stream's track by its name, or makes it. Null is a valid one. */
__printf(3, 4) struct track *timeline_track(struct timeline *timeline,
					    uint32_t stream, const char *fmt,
					    ...);
__printf(3, 4) struct track *timeline_counter(struct timeline *timeline,
					      uint32_t stream, const char *fmt,
					      ...);

/* A thread's own track, or with a @category one under it. @name may be null. */
struct track *timeline_thread(struct timeline *timeline, uint32_t stream,
			      uint32_t thread, const char *name,
			      const char *category);

/* A track under @parent, in a format that has such. */
struct track *timeline_child(struct timeline *timeline, struct track *parent,
			     const char *name);

/* Slices that overlap are spread over several rows of the track. */
void timeline_slice(struct timeline *timeline, struct track *track,
		    const struct event *event);
void timeline_instant(struct timeline *timeline, struct track *track,
		      const struct event *event);
/* For slices that nest: in order of time, each ended, on a track of theirs. */
void timeline_begin(struct timeline *timeline, struct track *track,
		    const struct event *event);
void timeline_end(struct timeline *timeline, struct track *track, uint64_t ns);
void timeline_level(struct timeline *timeline, struct track *counter,
		    uint64_t ns, struct prof_value value);

#endif
