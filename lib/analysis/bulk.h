/* SPDX-License-Identifier: MIT */
/*
 * The graph of a run too large to keep its records: about 40 bytes for a task,
 * and a few for an edge. It holds what a critical path needs, and no more.
 */
#ifndef PROFRING_ANALYSIS_BULK_H
#define PROFRING_ANALYSIS_BULK_H

#include "analysis/graph.h"

/* Takes the executions @at, and the recording's edges and submissions. */
int bulk_add(struct recording *recording, const struct execution *at,
	     size_t count);
int bulk_add_edges(struct bulk *bulk, const struct prof_dep_record *at,
		   size_t count);
void bulk_free(struct bulk *bulk);

uint64_t bulk_tasks(const struct bulk *bulk);
/* When the task first ran, or unknown. */
uint64_t bulk_start(const struct bulk *bulk, uint64_t task);

struct graph_size {
	uint64_t tasks, repeated;
	bool broken; /* as for a path */
};

/* Once all is added, and only once. A step lasts until @visit returns. */
int bulk_critical_path(struct recording *recording, struct graph_size *size,
		       int (*visit)(void *context, const struct step *step),
		       void *context);

#endif
