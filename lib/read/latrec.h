/* SPDX-License-Identifier: MIT */
/* Reads a latrec file, whoever wrote it and whatever became of the writer. */
#ifndef PROFRING_LATREC_READER_H
#define PROFRING_LATREC_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <profring/stamp.h>

struct latrec_ring {
	struct prof_latrec_header header; /* zero where version 1 has nothing */
	struct prof_latrec_record *stamps; /* in write order */
	size_t count;
	bool changed; /* it was written while it was read */
	size_t discarded; /* slots that changed under the reader */
	bool overwritten_known;
	uint64_t overwritten;
	char error[160];
};

static inline uint64_t stamp_seq(const struct prof_latrec_record *stamp)
{
	return stamp->tag & PROF_LATREC_SEQ_MASK;
}

static inline uint8_t stamp_cpu(const struct prof_latrec_record *stamp)
{
	return stamp->tag >> PROF_LATREC_CPU_SHIFT;
}

static inline uint8_t stamp_stage(const struct prof_latrec_record *stamp)
{
	return stamp->tag >> PROF_LATREC_STAGE_SHIFT;
}

/*
 * Reading takes two passes: the first copies the file, and the second drops
 * what has changed since and puts the rest in order. All three return 0, or -1
 * with the cause in @ring->error and nothing to free.
 */
int latrec_copy(int fd, struct latrec_ring *ring);
int latrec_settle(int fd, struct latrec_ring *ring);
int latrec_read(const char *path, struct latrec_ring *ring);

void latrec_free(struct latrec_ring *ring);

#endif
