/* SPDX-License-Identifier: MIT */
/* A stream of one kind, with its producer in this process. Failures exit. */
#ifndef PROFRING_BENCH_RIG_H
#define PROFRING_BENCH_RIG_H

#include <profring/profring.h>

#include "support/bench.h"

struct rig_queue {
	struct prof_queue queue __cacheline_aligned;
};

struct rig {
	struct prof_config config;
	struct prof_kind kind;
	struct prof_stream *stream;
	struct prof_producer producer;
	struct rig_queue *queues;
	struct prof_lane *lanes;
};

/* Sets up an embedded stream that blocks, with a pool of twice the slots. */
void rig_configure(struct rig *rig, unsigned int queues, unsigned int lanes,
		   unsigned int slots, unsigned int buffer_size);
void rig_open(struct rig *rig);
/* The second half of rig_open(): sets the producer up. */
void rig_attach(struct rig *rig);
void rig_begin(struct rig *rig, uint64_t run);
/* The producer's part of beginning a run, and of ending it. */
void rig_join(struct rig *rig, uint64_t run);
void rig_end(struct rig *rig, uint64_t run);
/* Retires the run, which must be complete. */
struct prof_ledger rig_finish(struct rig *rig, uint64_t run);
void rig_close(struct rig *rig);

uint64_t rig_deadline(void);
struct prof_info rig_info(struct rig *rig);
/* Fails with the library's own words. */
int rig_check(int result);

static inline void *rig_reserve(struct prof_lane *lane)
{
	void *record = prof_reserve(lane);

	if (__builtin_expect(!record, 0))
		bench_fail("the producer dropped a record");
	return record;
}

#endif
