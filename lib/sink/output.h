/* SPDX-License-Identifier: MIT */
/* Where a stream's chunks end up. One thread at a time uses it. */
#ifndef PROF_SINK_OUTPUT_H
#define PROF_SINK_OUTPUT_H

#include <sys/uio.h>

#include "sink/file.h"

#define PROF_MAX_ENTRIES 64U /* in one write */

/* Chunks end to end in the first part; or a buffer's head, and its records. */
struct prof_entry {
	struct iovec part[2];
	int err; /* why it was not written */
};

static inline size_t prof_entry_size(const struct prof_entry *entry)
{
	return entry->part[0].iov_len + entry->part[1].iov_len;
}

struct prof_output;

/* Writes @description, which outlives the output. @flags are a file's. */
int prof_output_open(const char *path, uint32_t flags,
		     const struct prof_bytes *description,
		     struct prof_output **out);

/* Any thread may ask these two. */
const char *prof_output_path(const struct prof_output *output);
bool prof_output_lasts(const struct prof_output *output); /* it is no pipe */

/* Each entry is written whole, or gets an error. */
void prof_output_write(struct prof_output *output, struct prof_entry *entries,
		       uint32_t count);

/* Likewise for one entry of whole chunks. It sets prof_last_error(). */
int prof_output_bytes(struct prof_output *output,
		      const struct prof_bytes *chunks);

/* Ends it with @last, frees it and returns the first error that it ever had. */
int prof_output_close(struct prof_output *output,
		      const struct prof_bytes *last);

/* Frees it, and takes back all that was written. */
void prof_output_cancel(struct prof_output *output);

/* In a forked child, so async-signal-safe: closes the descriptors. */
void prof_output_disown(struct prof_output *output);

#endif /* PROF_SINK_OUTPUT_H */
