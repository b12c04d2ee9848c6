// SPDX-License-Identifier: MIT
#include <string.h>

#include "analysis/bulk.h"
#include "analysis/loans.h"

#define MAX_LOANS 64U /* graphs that differ */
#define MAX_RECORDS 4000000U /* of one, and edges of all */

struct loan {
	const struct prof_capture_run *run;
	uint64_t hash; /* of its edges, in any order */
	uint64_t tasks;
	bool timed; /* so @tasks has those with no edge too */
	DECLARE_ARRAY(deps, struct prof_dep_record);
};

struct loans {
	DECLARE_ARRAY(all, struct loan);
	uint64_t edges;
};

static int add_loan(void *context, struct recording *recording)
{
	struct loan loan = { .run = recording->run,
			     .timed = recording_whole(recording,
						      KIND_BIT(TASK)) };
	struct loans *loans = context;
	struct graph graph;

	if (recording->too_large || !recording->deps.count ||
	    !recording_whole(recording, KIND_BIT(DEP)) ||
	    loans->all.count == MAX_LOANS ||
	    loans->edges + recording->deps.count > MAX_RECORDS)
		return 0;
	array_for_each(dep, &recording->deps)
		loan.hash += prof_label_hash((const char *)dep,
					     offsetof(struct prof_dep_record,
						      cause));
	array_for_each(other, &loans->all)
		if (other->hash == loan.hash &&
		    other->run->stream == loan.run->stream)
			return 0;
	if (graph_init(&graph, recording))
		return -ENOMEM;
	loan.tasks = graph.nodes.count;
	graph_free(&graph);
	loan.deps.at = recording->deps.at;
	loan.deps.count = recording->deps.count;
	if (array_push(&loans->all, loan))
		return -ENOMEM;
	loans->edges += loan.deps.count;
	memset(&recording->deps, 0, sizeof(recording->deps));
	return 0;
}

int loans_open(const struct prof_reader *reader, const struct choice *choice,
	       struct loans **out)
{
	const struct choice all = {};
	struct recording_walk walk = { .kinds = KIND_BIT(TASK) | KIND_BIT(DEP),
				       .choice = &all,
				       .needs = KIND_BIT(DEP),
				       .limit = MAX_RECORDS,
				       .visit = add_loan };

	*out = NULL;
	if (!capture_had_on(reader, KIND_BIT(TASK), KIND_BIT(DEP), choice) ||
	    !capture_had_on(reader, KIND_BIT(DEP), 0, &all))
		return 0;
	*out = calloc(1, sizeof(**out));
	walk.context = *out;
	return *out ? recordings_walk(reader, &walk) : no_memory();
}

void loans_close(struct loans *loans)
{
	if (!loans)
		return;
	array_for_each(loan, &loans->all)
		free(loan->deps.at);
	free(loans->all.at);
	free(loans);
}

static uint64_t start_of(const struct graph *graph, uint64_t task)
{
	const struct node *node;

	if (graph->recording->bulk)
		return bulk_start(graph->recording->bulk, task);
	node = graph_node(graph, task);
	return node && node->first ? node->first->start : PROF_UNKNOWN;
}

/* The tasks are the same, and none began before one that it waits for. */
static bool fits(const struct loan *loan, const struct graph *graph,
		 uint64_t tasks)
{
	bool whole = recording_whole(graph->recording, KIND_BIT(TASK));
	uint64_t missing = 0;

	if (tasks > (loan->timed ? loan->tasks : 2 * loan->tasks))
		return false;
	array_for_each(dep, &loan->deps) {
		uint64_t start = start_of(graph, dep->task),
			 before = start_of(graph, dep->after);

		if (start == PROF_UNKNOWN || before == PROF_UNKNOWN)
			missing++;
		else if (start < before)
			return false;
	}
	return whole ? !missing : 2 * missing < loan->deps.count;
}

/* Its own stream's come before another's. Of two that differ, neither is believed. */
static const struct loan *find_loan(const struct loans *loans,
				    const struct graph *graph, bool own)
{
	const struct recording *recording = graph->recording;
	uint64_t tasks = recording->bulk ? bulk_tasks(recording->bulk) :
					   graph->nodes.count;
	const struct loan *found = NULL;

	array_for_each(loan, &loans->all) {
		if ((own && loan->run->stream != recording->run->stream) ||
		    (found && found->hash == loan->hash) ||
		    !fits(loan, graph, tasks))
			continue;
		if (found)
			return NULL;
		found = loan;
	}
	return found;
}

int loans_lend(const struct loans *loans, struct recording *recording)
{
	const struct loan *loan;
	struct graph graph;

	if (!loans || recording->on & KIND_BIT(DEP) ||
	    !(recording->on & KIND_BIT(TASK)))
		return 0;
	if (graph_init(&graph, recording))
		return -ENOMEM;
	loan = find_loan(loans, &graph, true) ?:
						find_loan(loans, &graph, false);
	graph_free(&graph);
	if (!loan)
		return 0;
	recording->on |= KIND_BIT(DEP);
	recording->lender = loan->run;
	array_for_each(dep, &loan->deps)
		if (array_push(&recording->deps, *dep))
			return -ENOMEM;
	return 0;
}
