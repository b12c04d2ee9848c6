/* SPDX-License-Identifier: MIT */
/* For how long some cores were not all busy, while work was ready for them. */
#ifndef PROFRING_ANALYSIS_IDLE_H
#define PROFRING_ANALYSIS_IDLE_H

#include <stdbool.h>
#include <stdint.h>

#include "analysis/array.h"

enum period {
	PERIOD_WORK, /* of one core */
	PERIOD_WAIT, /* of one task */
	PERIODS
};

struct idle_change {
	int32_t of[PERIODS];
};

/* Starts zeroed, and is then exact. Periods may come in any order. */
struct idle {
	/* Each is a time, doubled, plus 1 if a period begins then and 0 if one ends. */
	DECLARE_ARRAY(bounds[PERIODS], uint64_t);

	uint64_t first, step;
	/* From each instant that is sampled to the next. */
	struct idle_change *changes;
};

/* Bounds its memory: it looks at 262,144 instants of that stretch, and no other. */
int idle_sample(struct idle *idle, uint64_t first, uint64_t length);

int idle_add(struct idle *idle, enum period type, uint64_t from, uint64_t to);
/* From @since on. */
uint64_t idle_while_ready(struct idle *idle, uint32_t cores, uint64_t since);
void idle_free(struct idle *idle);

#endif
