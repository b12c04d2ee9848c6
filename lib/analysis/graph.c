// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "analysis/graph.h"

static int execution_by_task(const void *left, const void *right)
{
	const struct execution *a = left, *b = right;

	return ORDER(a->task, b->task) ?: ORDER(a->start, b->start);
}

static int dep_by_task(const void *left, const void *right)
{
	const struct prof_dep_record *a = left, *b = right;

	return ORDER(a->task, b->task);
}

static int node_by_task(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return ORDER(a->task, b->task);
}

struct node *graph_node(const struct graph *graph, uint64_t task)
{
	const struct node key = { .task = task };

	return array_find(&graph->nodes, &key, node_by_task);
}

static int add_executed(struct graph *graph)
{
	struct recording *recording = graph->recording;
	struct node *node = NULL;

	array_sort(&recording->executions, execution_by_task);
	array_for_each(execution, &recording->executions) {
		if (!node || node->task != execution->task) {
			if (array_push(&graph->nodes,
				       (struct node){ execution->task,
						      execution, execution,
						      PROF_UNKNOWN }))
				return -ENOMEM;
			node = &graph->nodes.at[graph->nodes.count - 1];
			continue;
		}
		graph->repeated += execution == node->first + 1;
		if (execution_end(execution) > execution_end(node->last))
			node->last = execution;
	}
	return 0;
}

static int add_if_absent(struct graph *more, const struct graph *graph,
			 uint64_t task)
{
	const struct node node = { .task = task, .submitted = PROF_UNKNOWN };

	return graph_node(graph, task) ? 0 : array_push(&more->nodes, node);
}

/* Tasks that only an edge or a submission speaks of. */
static int add_unexecuted(struct graph *graph)
{
	struct graph more = {};
	int err = 0;

	array_for_each(dep, &graph->recording->deps) {
		err = err ?: add_if_absent(&more, graph, dep->after);
		err = err ?: add_if_absent(&more, graph, dep->task);
	}
	array_for_each(submit, &graph->recording->submits)
		err = err ?: add_if_absent(&more, graph, submit->record.task);
	array_sort(&more.nodes, node_by_task);
	array_for_each(other, &more.nodes)
		if (other == more.nodes.at || other[-1].task != other->task)
			err = err ?: array_push(&graph->nodes, *other);
	if (more.nodes.count)
		array_sort(&graph->nodes, node_by_task);
	graph_free(&more);
	return err;
}

int graph_init(struct graph *graph, struct recording *recording)
{
	*graph = (struct graph){ .recording = recording };
	array_sort(&recording->deps, dep_by_task);
	if (add_executed(graph) || add_unexecuted(graph)) {
		graph_free(graph);
		return -ENOMEM;
	}
	array_for_each(submit, &recording->submits) {
		struct node *node = graph_node(graph, submit->record.task);

		if (node && submit->record.start < node->submitted)
			node->submitted = submit->record.start;
	}
	return 0;
}

void graph_free(struct graph *graph)
{
	free(graph->nodes.at);
}

static size_t first_dep(const struct recording *recording, uint64_t task)
{
	size_t low = 0, high = recording->deps.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (recording->deps.at[middle].task < task)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct node *later(struct node *a, struct node *b)
{
	return !a || execution_end(b->last) > execution_end(a->last) ? b : a;
}

/* Of the tasks that @node waits for, the last to end. A cycle ends here. */
static struct node *last_awaited(const struct graph *graph,
				 const struct node *node, struct path *path)
{
	const struct recording *recording = graph->recording;
	const struct prof_dep_record *deps = recording->deps.at;
	struct node *last = NULL;

	for (size_t i = first_dep(recording, node->task);
	     i < recording->deps.count && deps[i].task == node->task; i++) {
		struct node *other = graph_node(graph, deps[i].after);

		if (!other || !other->last || other->last->critical)
			path->broken = true;
		else
			last = later(last, other);
	}
	return last;
}

/* Moves *@now on to @time, if that is later, and returns how far. */
static uint64_t advance(uint64_t *now, uint64_t time)
{
	uint64_t ns = time_between(*now, time);

	*now += ns;
	return ns;
}

static void split(const struct recording *recording, struct step *step,
		  uint64_t *now)
{
	const struct node *node = step->node;
	uint64_t start = node->first->start, ready = node->first->ready;
	uint64_t since = *now;

	if (node->submitted == PROF_UNKNOWN)
		step->unsubmitted_ns = PROF_UNKNOWN;
	else if (node->submitted <= start)
		step->unsubmitted_ns = advance(now, node->submitted);
	if (ready != PROF_UNKNOWN)
		advance(now, MIN(ready, start));
	step->data_ns = *now - since;
	step->core_ns = advance(now, start);
	step->compute_ns = advance(now, execution_end(node->last));
	step->length_ns = *now - since;

	if (execution_untimed(node->last))
		step->compute_ns = PROF_UNKNOWN;
	if (node->first->dispatched == PROF_UNKNOWN &&
	    recording->partial & KIND_BIT(DISPATCH)) {
		step->data_ns = PROF_UNKNOWN;
		step->core_ns = PROF_UNKNOWN;
	}
}

/* Where tasks before the first may be missing, its own wait for them is too. */
void step_split(const struct recording *recording, struct step *step,
		uint64_t *now, bool headless)
{
	const struct execution *first = step->node->first;

	if (headless)
		advance(now, MIN(first->ready, first->start));
	split(recording, step, now);
	if (!headless)
		return;
	step->data_ns = PROF_UNKNOWN;
	step->unsubmitted_ns = PROF_UNKNOWN;
	if (first->ready == PROF_UNKNOWN)
		step->core_ns = PROF_UNKNOWN;
}

int graph_critical_path(struct graph *graph, struct path *path)
{
	uint64_t now = graph->recording->first;
	struct node *node = NULL;

	*path = (struct path){};
	array_for_each(other, &graph->nodes)
		if (other->last)
			node = later(node, other);
	for (; node; node = last_awaited(graph, node, path)) {
		const struct step step = { .node = node };

		node->last->critical = true;
		if (array_push(&path->steps, step)) {
			free(path->steps.at);
			return -ENOMEM;
		}
	}

	for (size_t i = 0; i < path->steps.count / 2; i++) {
		struct step *mirror =
			&path->steps.at[path->steps.count - 1 - i];
		struct step step = *mirror;

		*mirror = path->steps.at[i];
		path->steps.at[i] = step;
	}
	array_for_each(step, &path->steps)
		step_split(graph->recording, step, &now,
			   step == path->steps.at &&
				   (path->broken || graph_partial(graph)));
	return 0;
}

int graph_init_marked(struct graph *graph, struct recording *recording)
{
	int err = graph_init(graph, recording);
	struct path path;

	if (err)
		return err;
	err = graph_critical_path(graph, &path);
	if (err)
		graph_free(graph);
	else
		free(path.steps.at);
	return err;
}
