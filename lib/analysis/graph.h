/* SPDX-License-Identifier: MIT */
/* A run's tasks, and what each waits for. */
#ifndef PROFRING_ANALYSIS_GRAPH_H
#define PROFRING_ANALYSIS_GRAPH_H

#include "analysis/recording.h"

/* What a graph is made from. */
#define GRAPH_KINDS (PROF_TIMELINE_KINDS | KIND_BIT(DEP))

/* Those whose loss can hide a task or an edge. */
#define GRAPH_PARTS (KIND_BIT(DEP) | KIND_BIT(TASK))

/* Executions that share an id, as on several cores at once, are one task. */
struct node {
	uint64_t task;
	/* The one that starts first, and that ends last; null if none is here. */
	struct execution *first, *last;
	uint64_t submitted; /* or unknown */
};

struct graph {
	struct recording *recording; /* whose arrays must keep their order */
	DECLARE_ARRAY(nodes, struct node); /* by task */
	uint64_t repeated; /* ids that ran more than once */
};

/*
 * One task on the critical path. Its three parts lie end to end within its
 * length, and any of them may be unknown.
 */
struct step {
	const struct node *node;
	uint64_t length_ns;
	uint64_t data_ns, core_ns, compute_ns;
	uint64_t unsubmitted_ns; /* a part of @data_ns */
};

struct path {
	DECLARE_ARRAY(steps, struct step); /* first to last */
	bool broken; /* a task on it waits for one whose time is not known */
};

/* These leave nothing to free if they fail. */
int graph_init(struct graph *graph, struct recording *recording);
/* The same, with the executions of the critical path marked. */
int graph_init_marked(struct graph *graph, struct recording *recording);

void graph_free(struct graph *graph);
struct node *graph_node(const struct graph *graph, uint64_t task);

/* Whether a task or an edge may be missing. */
static inline bool graph_partial(const struct graph *graph)
{
	return graph->recording->partial & GRAPH_PARTS;
}

/*
 * Works out the parts of the step that follows *@now, and moves that on. A first
 * step is @headless if tasks before it may be missing.
 */
void step_split(const struct recording *recording, struct step *step,
		uint64_t *now, bool headless);

/* Marks the path's executions too. The caller frees path->steps.at. */
int graph_critical_path(struct graph *graph, struct path *path);

#endif
