/* SPDX-License-Identifier: MIT */
/* Chooses the buffers that trap into a tracer. */
#ifndef PROF_STAMP_SAMPLE_H
#define PROF_STAMP_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>

/* Takes up the tracer's settings. With @all, prof_probe_wants() passes all. */
void prof_sample_refresh(bool all);

/*
 * At a buffer's peek: how many sampled buffers its times count for, or 0 if it
 * is not timed. @ns is the time, and need not be exact.
 */
uint32_t prof_sample_begin(uint64_t stream, uint32_t queue, uint64_t pos,
			   uint64_t ns);

/* At each later point, on any thread: whether the buffer is timed. */
bool prof_sample_follows(uint64_t stream, uint32_t queue, uint64_t pos);

#endif /* PROF_STAMP_SAMPLE_H */
