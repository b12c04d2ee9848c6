/* SPDX-License-Identifier: MIT */
/* One stamp ring and its file. */
#ifndef PROF_STAMP_RING_H
#define PROF_STAMP_RING_H

#include <stdint.h>
#include <time.h>

#include <profring/stamp.h>

/* Its thread alone stamps. Any thread may beat its heartbeat. */
struct prof_stamp_ring {
	struct prof_latrec_record *records;
	uint64_t mask;
	uint64_t written;
	const int *cpu; /* of its thread, or negative if that must be asked */
	struct prof_latrec_header *header;
	struct prof_stamp_ring *next; /* among the open rings, under their lock */
};

static inline uint64_t prof_stamp_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* $PROFRING_LATREC_DIR, or NULL if it is unset or empty. */
const char *prof_stamp_default_dir(void);

int prof_stamp_ring_create(const char *dir, const char *role,
			   struct prof_stamp_ring **result);
void prof_stamp_ring_beat(struct prof_stamp_ring *ring);
void prof_stamp_ring_destroy(struct prof_stamp_ring *ring);

#endif /* PROF_STAMP_RING_H */
