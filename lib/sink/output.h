/* SPDX-License-Identifier: MIT */
/*
 * Where a stream's chunks end up: a file or a folder of segments, compressed or
 * not. It can begin at any point of its stream. One thread at a time uses it.
 */
#ifndef PROF_SINK_OUTPUT_H
#define PROF_SINK_OUTPUT_H

#include "sink/file.h"
#include "sink/preface.h"

#define PROF_MAX_ENTRIES 64U /* in one write */

struct prof_output;

/* Writes @preface, which it keeps up to date, and which outlives it. */
int prof_output_open(const struct prof_target *target,
		     struct prof_preface *preface, struct prof_output **out);

/* Any thread may ask these two. */
const char *prof_output_path(const struct prof_output *output);
bool prof_output_lasts(const struct prof_output *output); /* it is no pipe */

/* Takes the first few, and returns how many. Each is written or gets an error. */
uint32_t prof_output_write(struct prof_output *output,
			   struct prof_entry *entries, uint32_t count);

/* Writes whole chunks that the preface need not know of. */
int prof_output_bytes(struct prof_output *output,
		      const struct prof_bytes *chunks);

/* Begins the next segment of a folder. */
int prof_output_rotate(struct prof_output *output);

/* Ends it with @last, frees it and returns the first error that it ever had. */
int prof_output_close(struct prof_output *output,
		      const struct prof_bytes *last);

/* Frees it, and takes back all that was written. */
void prof_output_cancel(struct prof_output *output);

/* In a forked child, so async-signal-safe: closes the descriptors. */
void prof_output_disown(struct prof_output *output);

#endif /* PROF_SINK_OUTPUT_H */
