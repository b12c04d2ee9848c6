// SPDX-License-Identifier: MIT
/* Tracks by name, and the rows that keep their slices apart. */
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "output/trace.h"

/* Past this many rows, a track forgets its oldest and starts another. */
#define OPEN_ROWS 256

/* All of the row's slices lie within this. */
struct extent {
	uint64_t id;
	uint64_t first_ns;
	uint64_t last_ns;
};

struct track {
	struct row row; /* its first */
	struct extent *rows;
	size_t nr_rows; /* ever */
	int prefix; /* bytes of its name that were not asked for */
	char name[];
};

static int compare_tracks(const void *a, const void *b)
{
	const struct row *left = a, *right = b;

	if (left->process != right->process)
		return left->process < right->process ? -1 : 1;
	if (left->counter != right->counter)
		return left->counter - right->counter;
	if (left->thread != right->thread)
		return left->thread < right->thread ? -1 : 1;
	if (left->parent != right->parent)
		return left->parent < right->parent ? -1 : 1;
	return strcmp(left->name, right->name);
}

static struct track *find_row(struct timeline *timeline, const struct row *key)
{
	struct track **found = tfind(key, &timeline->tracks, compare_tracks);
	size_t length = strlen(key->name);
	struct track *track;

	if (found)
		return *found;
	track = calloc(1, sizeof(*track) + length + 1);
	if (track) {
		track->row = *key;
		track->row.name = memcpy(track->name, key->name, length);
		track->row.id = ++timeline->last_id;
		track->row.track = track->row.id;
		track->row.pid = timeline->processes[key->process - 1].pid;
	}
	if (!track || !tsearch(track, &timeline->tracks, compare_tracks)) {
		free(track);
		timeline->failed = true;
		return NULL;
	}
	timeline->nr_tracks++;
	timeline->ops->row(timeline->trace, &track->row);
	return track;
}

static __printf(4, 0) struct track *find_track(struct timeline *timeline,
					       uint32_t stream, bool counter,
					       const char *fmt, va_list args)
{
	char name[TRACE_TEXT_SIZE];
	const struct row key = { .process = stream + 1,
				 .counter = counter,
				 .name = name };
	int prefix = timeline->processes[stream].guest ?
			     sprintf(name, "stream %u: ", stream) :
			     0;
	struct track *track;

	vsnprintf(name + prefix, sizeof(name) - prefix, fmt, args);
	track = find_row(timeline, &key);
	if (track)
		track->prefix = prefix;
	return track;
}

struct track *timeline_thread(struct timeline *timeline, uint32_t stream,
			      uint32_t thread, const char *name,
			      const char *category)
{
	struct row key = { .process = stream + 1,
			   .name = name ?: "thread",
			   .thread = thread };
	struct track *track = find_row(timeline, &key);

	if (!track || !category)
		return track;
	key.name = category;
	key.parent = track->row.id;
	return find_row(timeline, &key);
}

struct track *timeline_child(struct timeline *timeline, struct track *parent,
			     const char *name)
{
	struct row key = { .name = name };

	if (!parent)
		return NULL;
	key.process = parent->row.process;
	key.parent = parent->row.id;
	return find_row(timeline, &key);
}

struct track *timeline_track(struct timeline *timeline, uint32_t stream,
			     const char *fmt, ...)
{
	struct track *track;
	va_list args;

	va_start(args, fmt);
	track = find_track(timeline, stream, false, fmt, args);
	va_end(args);
	return track;
}

struct track *timeline_counter(struct timeline *timeline, uint32_t stream,
			       const char *fmt, ...)
{
	struct track *track;
	va_list args;

	va_start(args, fmt);
	track = find_track(timeline, stream, true, fmt, args);
	va_end(args);
	return track;
}

bool timeline_track_is(const struct track *track, const char *name)
{
	return track && !strcmp(track->name + track->prefix, name);
}

/*
 * Viewers take events of one instant in the order written, so a slice may
 * touch the one before it, but not one after it that is already out.
 */
static struct extent *fit(struct track *track, const struct event *event)
{
	size_t i;

	for (i = 0; i < track->nr_rows && i < OPEN_ROWS; i++) {
		struct extent *row = &track->rows[i];

		if (event->start_ns >= row->last_ns) {
			row->last_ns = event->end_ns;
			return row;
		}
		if (event->end_ns < row->first_ns) {
			row->first_ns = event->start_ns;
			return row;
		}
	}
	return NULL;
}

static struct extent *add_row(struct timeline *timeline, struct track *track,
			      const struct event *event)
{
	struct extent *rows = track->rows;
	struct row row = track->row;

	if (track->nr_rows < OPEN_ROWS)
		rows = reallocarray(rows, track->nr_rows + 1, sizeof(*rows));
	if (!rows) {
		timeline->failed = true;
		return NULL;
	}
	track->rows = rows;
	if (track->nr_rows) {
		row.id = ++timeline->last_id;
		timeline->ops->row(timeline->trace, &row);
	}
	rows += track->nr_rows++ % OPEN_ROWS;
	*rows = (struct extent){ row.id, event->start_ns, event->end_ns };
	return rows;
}

void timeline_slice(struct timeline *timeline, struct track *track,
		    const struct event *event)
{
	const struct extent *extent;
	struct event forward;
	struct row row;

	if (!track)
		return;
	if (event->end_ns < event->start_ns) {
		forward = *event;
		forward.end_ns = forward.start_ns;
		event = &forward;
	}
	extent = fit(track, event) ?: add_row(timeline, track, event);
	if (!extent)
		return;
	row = track->row;
	row.id = extent->id;
	timeline->ops->event(timeline->trace, &row, TRACE_SLICE, event);
}

void timeline_instant(struct timeline *timeline, struct track *track,
		      const struct event *event)
{
	if (track)
		timeline->ops->event(timeline->trace, &track->row,
				     TRACE_INSTANT, event);
}

void timeline_begin(struct timeline *timeline, struct track *track,
		    const struct event *event)
{
	if (track)
		timeline->ops->event(timeline->trace, &track->row, TRACE_BEGIN,
				     event);
}

void timeline_end(struct timeline *timeline, struct track *track, uint64_t ns)
{
	const struct event event = { .start_ns = ns, .end_ns = ns };

	if (track)
		timeline->ops->event(timeline->trace, &track->row, TRACE_END,
				     &event);
}

void timeline_level(struct timeline *timeline, struct track *counter,
		    uint64_t ns, struct prof_value value)
{
	if (counter && value.type < PROF_VALUE_TEXT)
		timeline->ops->level(timeline->trace, &counter->row, ns, value);
}

static void free_track(void *node)
{
	struct track *track = node;

	free(track->rows);
	free(track);
}

void timeline_free(struct timeline *timeline)
{
	tdestroy(timeline->tracks, free_track);
	free(timeline->processes);
}
