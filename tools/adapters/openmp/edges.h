/* SPDX-License-Identifier: MIT */
/*
 * Derives edges from the depend clauses of sibling tasks. The runtime reports
 * only those whose first task has yet to finish.
 */
#ifndef PROFRING_ADAPTERS_EDGES_H
#define PROFRING_ADAPTERS_EDGES_H

#include <stdbool.h>

#include <omp-tools.h>

/* What one task's children depend on. Zeroed, it is empty. */
struct siblings {
	void *variables;
	/* The clauses of a wait, which may be those of an undeferred task. */
	ompt_dependence_t *held;
	size_t nr_held;
};

/* These two return false if they ran out of memory. */
bool edges_hold(struct siblings *siblings, const ompt_dependence_t *clauses,
		size_t count);
/* Records the edges into @task, whose clauses are held, and drops those. */
bool edges_record(struct siblings *siblings, uint64_t task);

void edges_drop_held(struct siblings *siblings);
void edges_free(struct siblings *siblings);

#endif
