/* SPDX-License-Identifier: MIT */
/*
 * The line for a stream's output. Any thread joins it without waiting, and one
 * at a time works it off. It starts no thread, and starts zeroed but for @preface.
 */
#ifndef PROF_SINK_SPOOL_H
#define PROF_SINK_SPOOL_H

#include "base/request.h"
#include "sink/output.h"

struct prof_spool {
	struct prof_request *posted; /* the newest first */
	uint64_t note_bytes;
	uint32_t role;
	int stray_error; /* for a buffer that finds no output */

	/* The worker's. An errand may change @output, even to null. */
	struct prof_preface preface;
	struct prof_output *output;
	struct prof_buffer_head heads[PROF_MAX_ENTRIES];
	struct prof_entry entries[PROF_MAX_ENTRIES];
};

/* Neither wakes anyone. True if the line was empty, so that somebody must. */
bool prof_spool_post(struct prof_spool *spool, struct prof_request *request);

/* Runs when all before it has been written, and nothing after it has. */
struct prof_errand {
	struct prof_request request;
	void (*run)(struct prof_errand *errand);
};

bool prof_spool_errand(struct prof_spool *spool, struct prof_errand *errand);

typedef void prof_written_fn(void *context, uint64_t value, int err);

/* Takes @chunks over. Returns as the above, or a negative errno. */
int prof_spool_note(struct prof_spool *spool, struct prof_bytes *chunks,
		    prof_written_fn *written, void *context, uint64_t value);

/*
 * Writes what has been posted, and returns whether there was any. If another
 * thread is at it, this returns at once and that one sees to it.
 */
bool prof_spool_work(struct prof_spool *spool);

#endif /* PROF_SINK_SPOOL_H */
