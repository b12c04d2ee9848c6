/* SPDX-License-Identifier: MIT */
/* What a run's timeline adds up to. timeline.c sums it, in as many parts as it comes in. */
#ifndef PROFRING_ANALYSIS_TIMELINE_H
#define PROFRING_ANALYSIS_TIMELINE_H

#include "analysis/distribution.h"
#include "analysis/idle.h"
#include "analysis/recording.h"

#define SLOW_TASKS 5

enum measure {
	MEASURE_EXECUTION,
	MEASURE_LATENCY,
	MEASURE_WAIT,
	MEASURES
};

struct spread {
	struct distribution values;
	uint64_t total;
};

/* Executions with the highest scores, in falling order. */
struct ranking {
	struct ranked_task {
		struct execution execution;
		uint64_t score;
	} at[SLOW_TASKS + 1];
	size_t count;
};

struct function_sums {
	uint64_t id, tasks;
	struct spread spreads[MEASURES];
	struct ranking longest;
};

struct phase_sums {
	uint64_t id, count, tasks, total;
	bool untimed;
};

/* Cores of one type, or all. */
struct core_group {
	const char *type;
	struct idle idle;
};

struct core_sums {
	uint64_t tasks, busy;
	uint64_t last_start, until; /* @busy covers the time before this */
	bool unknown; /* a task is untimed, or came too late for its place */
	size_t group; /* 0 for all alone */
};

struct timeline_sums {
	struct keyed functions, phases;
	struct core_sums *cores;
	DECLARE_ARRAY(groups, struct core_group); /* the first has all cores */
	bool dispatched; /* the stream has dispatches */
	uint64_t tasks, untimed, undispatched;
	struct phase_sums submits;
};

static inline uint64_t execution_ns(const struct execution *execution)
{
	return execution_untimed(execution) ? PROF_UNKNOWN :
					      execution->end - execution->start;
}

void ranking_add(struct ranking *ranking, const struct execution *execution,
		 uint64_t score);

#endif
