/* SPDX-License-Identifier: MIT */
/* Who is writing a stream, and the recording parent that waits to hear so. */
#ifndef PROF_SINK_ORIGIN_H
#define PROF_SINK_ORIGIN_H

#include "format/encode.h"

/* Appends the stream's chunk, with this process as its origin by default. */
void prof_origin_describe(struct prof_bytes *bytes,
			  const struct prof_capture_stream *stream);

struct prof_parent;

/* Returns null if no parent listens, which the other calls take too. */
struct prof_parent *prof_parent_greet(uint64_t id, const char *device,
				      const char *output, int memory_fd);

/*
 * Says how the capture ended, and frees @parent. If the program has closed the
 * connection, it greets again to say so.
 */
void prof_parent_leave(struct prof_parent *parent, int err);

/* Closes the connection, and is async-signal-safe. */
void prof_parent_disown(struct prof_parent *parent);

#endif /* PROF_SINK_ORIGIN_H */
