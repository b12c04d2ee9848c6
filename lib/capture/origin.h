/* SPDX-License-Identifier: MIT */
/* Who is writing a stream, and the recording parent that waits to hear so. */
#ifndef PROF_CAPTURE_ORIGIN_H
#define PROF_CAPTURE_ORIGIN_H

#include "capture/encode.h"

/* Appends the stream's chunk, with this process as its origin by default. */
void prof_origin_describe(struct prof_bytes *bytes,
			  const struct prof_capture_stream *stream);

/* Returns the connection, or -1 if no parent listens. */
int prof_parent_greet(uint64_t id, const char *device, const char *output,
		      int memory_fd);

/* Says how the capture ended, and closes @fd unless it is -1. */
void prof_parent_leave(int fd, int err);

#endif /* PROF_CAPTURE_ORIGIN_H */
