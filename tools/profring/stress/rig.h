/* SPDX-License-Identifier: MIT */
/* A stream under test, with its producers and its auditing collector. */
#ifndef PROFRING_STRESS_RIG_H
#define PROFRING_STRESS_RIG_H

#include "tools/load/audit.h"
#include "stress/crew.h"
#include "tools/load/memory.h"
#include "stress/options.h"
#include "tools/load/pump.h"

struct rig {
	struct stress_memory memory; /* first: one context serves it and us */
	const struct stress_options *options;
	struct prof_stream *stream;
	struct audit *audit;
	struct crew *crew;
	struct pump pump;

	/* The collector's delay, which a run that is given up cuts short. */
	pthread_mutex_t lock;
	pthread_cond_t hurried;
	uint64_t hurry_at;
};

/* These two say what went wrong, and return an exit status. Always close. */
int rig_open(struct rig *rig, const struct stress_options *options);
int rig_close(struct rig *rig);

/* prof_cut_wait(), which no delay of the collector's holds past the deadline. */
int rig_wait(struct prof_cut *cut, uint64_t deadline);

/* No delay of the collector's lasts past this time. */
void rig_hurry(struct rig *rig, uint64_t at);

#endif
