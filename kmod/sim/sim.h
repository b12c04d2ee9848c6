/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PROF_SIM_H
#define PROF_SIM_H

#include <linux/types.h>

struct prof_faulty_link;
struct prof_producer;
struct prof_stress_advance;
struct prof_stress_plan;
struct prof_stress_result;
struct sim_crew;

/*
 * A stream's producer threads, one for each queue. The calls come one at a
 * time, with arguments that are the user's. Starting returns ERR_PTR().
 */
struct sim_crew *sim_crew_start(const struct prof_producer *producer,
				const struct prof_faulty_link *link,
				const struct prof_stress_plan *plan);
int sim_crew_advance(struct sim_crew *crew,
		     const struct prof_stress_advance *to);
int sim_crew_result(struct sim_crew *crew, struct prof_stress_result *result);
/* Returns once every thread has ended, and frees @crew. */
void sim_crew_stop(struct sim_crew *crew);

#endif /* PROF_SIM_H */
