/* SPDX-License-Identifier: MIT */
/* Between the timeline and the formats that write it. */
#ifndef PROFRING_EXPORT_TRACE_H
#define PROFRING_EXPORT_TRACE_H

#include "output/timeline.h"

/* Holds a label and a few names, though bad UTF-8 trebles their length. */
#define TRACE_TEXT_SIZE (4 * PROF_MAX_LABEL)

/* One line of a trace, on which slices never overlap unless they nest. */
struct row {
	uint64_t id; /* past those of the processes */
	uint64_t track; /* the id of its track's first row */
	uint32_t process; /* the stream's index, plus 1 */
	bool counter;
	const char *name;
	uint32_t pid; /* that the process is shown under */
	uint32_t thread; /* the id of the thread whose row it is, or 0 */
	uint64_t parent; /* that thread's own row, if this one is a category's */
};

/* Ids that we make up lie above any that Linux gives. */
#define TRACE_MADE_UP_IDS (1U << 22)

enum trace_phase {
	TRACE_SLICE,
	TRACE_INSTANT,
	TRACE_BEGIN,
	TRACE_END
};

/* Errors are left in the state of the file. */
struct trace_ops {
	void (*process)(void *trace, const struct row *process);
	void (*row)(void *trace, const struct row *row);
	void (*event)(void *trace, const struct row *row,
		      enum trace_phase phase, const struct event *event);
	void (*level)(void *trace, const struct row *row, uint64_t ns,
		      struct prof_value value);
	/* More than @lost may be missing if the verdict is unknown. */
	void (*finish)(void *trace, uint64_t lost, uint32_t verdict);
};

/* What a stream is shown as a part of. */
struct process {
	uint32_t pid;
	uint32_t first; /* of its streams */
	bool guest; /* another, whose tracks must not have the same names */
	bool has_spans; /* then one more with spans had its pid after it */
};

struct timeline {
	const struct trace_ops *ops;
	void *trace;
	void *tracks; /* a tree, for tsearch() */
	size_t nr_tracks;
	uint64_t last_id;
	struct process *processes; /* by stream */
	bool failed; /* out of memory */
};

bool timeline_track_is(const struct track *track, const char *name);
void timeline_free(struct timeline *timeline);

/* Writes the job's records to @trace, which may write to the job's open file. */
int trace_write(struct export_job *job, const struct trace_ops *ops,
		void *trace);

#endif
