/* SPDX-License-Identifier: MIT */
/* Runs the simulation over many seeds, and shrinks one that fails. */
#ifndef SIM_SEARCH_H
#define SIM_SEARCH_H

#include <stdbool.h>
#include <stdint.h>

#define SIM_STEPS 512U

/* Each seed has some of these. */
enum sim_feature {
	SIM_INTERRUPTS,
	SIM_NOISE,
	SIM_SPELL,
	SIM_GARBAGE,
	SIM_LOSS,
	SIM_HOLD,
	SIM_SINK,
	SIM_MOVE,
	SIM_RECOVER,
	SIM_HASTE,
	SIM_OUTPUT,
	SIM_SHALLOW,
	SIM_FEATURES
};

extern const char *const sim_feature_names[SIM_FEATURES];

/* A step draws from the seed and its own number, so others can be left out. */
struct sim_case {
	uint64_t seed;
	uint32_t without; /* a bit for each feature */
	bool skip[SIM_STEPS];
};

/* What the seeds reached, to show that the checks had something to judge. */
enum sim_event {
	SIM_SAW_STEP,
	SIM_SAW_RECORD,
	SIM_SAW_FAULT,
	SIM_SAW_COMPLETE,
	SIM_SAW_LOSSY,
	SIM_SAW_UNKNOWN,
	SIM_SAW_NO_BUFFER,
	SIM_SAW_RING_FULL,
	SIM_SAW_UNREADABLE,
	SIM_SAW_UNSETTLED,
	SIM_SAW_SINK_FAILED,
	SIM_SAW_UNACCOUNTED,
	SIM_SAW_QUARANTINE,
	SIM_SAW_RECOVERY,
	SIM_SAW_MOVE,
	SIM_SAW_GROWTH,
	SIM_SAW_HOLD,
	SIM_SAW_WRAP,
	SIM_SAW_OUTPUT_STALL,
	SIM_SAW_FAILED_WRITE,
	SIM_EVENTS
};

extern const char *const sim_event_names[SIM_EVENTS];
extern uint64_t sim_seen[SIM_EVENTS];

/* A check that fails says why, and ends the process with status 1. */
void sim_run(const struct sim_case *test, bool tracing);

/* False if a seed fails, which is then named and, with @shrink, replayed. */
bool sim_search(uint64_t first, uint64_t count, bool shrink);

#endif /* SIM_SEARCH_H */
