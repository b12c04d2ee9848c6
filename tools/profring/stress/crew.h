/* SPDX-License-Identifier: MIT */
/* The workers that produce: threads of this process, or of profring_sim.ko. */
#ifndef PROFRING_STRESS_CREW_H
#define PROFRING_STRESS_CREW_H

#include "kmod/sim/plan.h"

struct prof_stream;
struct prof_info;
struct stress_memory;

/* As the simulator's commands; failure is a negative errno. */
struct crew {
	int (*advance)(struct crew *crew, struct prof_stress_advance *to);
	int (*result)(struct crew *crew, struct prof_stress_result *result);
	void (*dismiss)(struct crew *crew);
};

/* Each says what went wrong, and returns null, if the crew cannot start. */
struct crew *crew_of_threads(struct prof_stream *stream,
			     struct stress_memory *memory,
			     const struct prof_stress_plan *plan);
struct crew *crew_of_simulator(const struct prof_info *info,
			       const struct prof_stress_plan *plan);

#endif
