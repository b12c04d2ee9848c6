/* SPDX-License-Identifier: MIT */
/* Reads a stamp ring's file, whoever wrote it and whatever became of the writer. */
#ifndef PROF_LATREC_H
#define PROF_LATREC_H

#include <stdbool.h>
#include <stddef.h>

#include <profring/stamp.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct prof_latrec_ring {
	struct prof_latrec_header header; /* zero where version 1 has nothing */
	struct prof_latrec_record *stamps; /* in write order */
	size_t count;
	bool changed; /* it was written while it was read */
	size_t discarded; /* slots that changed under the reader */
	bool overwritten_known;
	uint64_t overwritten;
	uint64_t reserved[4];
};

static inline uint64_t prof_latrec_seq(const struct prof_latrec_record *stamp)
{
	return stamp->tag & PROF_LATREC_SEQ_MASK;
}

static inline uint8_t prof_latrec_cpu(const struct prof_latrec_record *stamp)
{
	return stamp->tag >> PROF_LATREC_CPU_SHIFT;
}

static inline uint8_t prof_latrec_stage(const struct prof_latrec_record *stamp)
{
	return stamp->tag >> PROF_LATREC_STAGE_SHIFT;
}

/* Returns 0, or a negative errno with words for prof_last_error(). */
int prof_latrec_read(const char *path, struct prof_latrec_ring *ring);
void prof_latrec_free(struct prof_latrec_ring *ring);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_LATREC_H */
