// SPDX-License-Identifier: MIT
/* Why does B wait for A, and what made the run as long as it was? */
#include "analysis/analysis.h"
#include "analysis/graph.h"

#define LISTED_STEPS 1000

static int longest_first(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return ORDER(b->length_ns, a->length_ns);
}

static int by_start(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return ORDER(a->node->first->start, b->node->first->start);
}

static json_t *split_json(const struct step *step)
{
	return json_pack("{sososososo}", "length_ns",
			 count_json(step->length_ns), "compute_ns",
			 count_json(step->compute_ns), "data_wait_ns",
			 count_json(step->data_ns), "core_wait_ns",
			 count_json(step->core_ns), "unsubmitted_ns",
			 count_json(step->unsubmitted_ns));
}

static json_t *steps_json(const struct recording *recording, struct path *path)
{
	json_t *steps = json_array();

	if (path->steps.count > LISTED_STEPS) {
		array_sort(&path->steps, longest_first);
		path->steps.count = LISTED_STEPS;
		array_sort(&path->steps, by_start);
	}
	array_for_each(step, &path->steps) {
		const struct execution *first = step->node->first;
		json_t *item =
			json_pack("{sososIso}", "task", id_json(first->task),
				  "function",
				  source_name_json(recording->source,
						   PROF_NAMES_FUNCTION,
						   first->function),
				  "core", (json_int_t)first->core, "start_ns",
				  count_json(first->start - recording->first));

		object_merge(&item, split_json(step));
		list_add(&steps, item);
	}
	return steps;
}

/* Adds a part if it is known. Of a sum that lacks one, zero says nothing. */
struct sum {
	uint64_t ns;
	bool lacking;
};

static void sum_add(struct sum *sum, uint64_t ns)
{
	if (ns == PROF_UNKNOWN)
		sum->lacking = true;
	else
		sum->ns += ns;
}

static uint64_t sum_of(const struct sum *sum)
{
	return sum->ns || !sum->lacking ? sum->ns : PROF_UNKNOWN;
}

static json_t *path_json(struct graph *graph)
{
	struct sum data = {}, core = {}, compute = {}, unsubmitted = {};
	struct step all = {};
	struct path path;
	json_t *result;
	bool partial;

	if (graph_critical_path(graph, &path))
		return NULL;
	if (!path.steps.count)
		return json_null();
	array_for_each(step, &path.steps) {
		all.length_ns += step->length_ns;
		sum_add(&data, step->data_ns);
		sum_add(&core, step->core_ns);
		sum_add(&compute, step->compute_ns);
		sum_add(&unsubmitted, step->unsubmitted_ns);
	}
	all.data_ns = sum_of(&data);
	all.core_ns = sum_of(&core);
	all.compute_ns = sum_of(&compute);
	all.unsubmitted_ns = sum_of(&unsubmitted);
	partial = path.broken || compute.lacking ||
		  graph->recording->partial & GRAPH_KINDS & ~KIND_BIT(PHASE);
	result = split_json(&all);
	object_set(&result, "partial", json_boolean(partial));
	object_set(&result, "tasks", count_json(path.steps.count));
	object_set(&result, "steps", steps_json(graph->recording, &path));
	free(path.steps.at);
	return result;
}

static int by_cause(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return ORDER(*a, *b);
}

static json_t *causes_json(const struct recording *recording)
{
	DECLARE_ARRAY(all, uint32_t) = {};
	json_t *causes = json_array();
	size_t first = 0;

	array_for_each(dep, &recording->deps)
		causes = drop_if(array_push(&all, dep->cause), causes);
	array_sort(&all, by_cause);
	for (size_t i = 1; i <= all.count; i++) {
		if (i < all.count && all.at[i] == all.at[first])
			continue;
		list_add(&causes, json_pack("{soso}", "name",
					    source_name_json(recording->source,
							     PROF_NAMES_CAUSE,
							     all.at[first]),
					    "edges", count_json(i - first)));
		first = i;
	}
	free(all.at);
	return causes;
}

json_t *deps_json(struct recording *recording)
{
	bool edges = recording_whole(recording, KIND_BIT(DEP));
	bool tasks = recording_whole(recording, KIND_BIT(TASK));
	struct graph graph;
	json_t *result;

	if (graph_init(&graph, recording))
		return NULL;
	result = json_pack("{sosososo}", "tasks",
			   found_json(graph.nodes.count, edges && tasks),
			   "edges", found_json(recording->deps.count, edges),
			   "repeated_ids", found_json(graph.repeated, tasks),
			   "critical_path", path_json(&graph));
	graph_free(&graph);
	object_set(&result, "causes", causes_json(recording));
	return result;
}
