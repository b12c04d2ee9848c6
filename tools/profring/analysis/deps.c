// SPDX-License-Identifier: MIT
/* Why does B wait for A, and what made the run as long as it was? */
#include "analysis/analysis.h"
#include "analysis/graph.h"

#define LISTED_STEPS 1000

static uint64_t length(const struct step *step)
{
	return step->data_ns + step->core_ns + step->compute_ns;
}

static int longest_first(const void *left, const void *right)
{
	return ORDER(length(right), length(left));
}

static int by_start(const void *left, const void *right)
{
	const struct step *a = left, *b = right;

	return ORDER(a->node->first->start, b->node->first->start);
}

static json_t *split_json(const struct step *step)
{
	return json_pack("{sososososo}", "length_ns", count_json(length(step)),
			 "compute_ns", count_json(step->compute_ns),
			 "data_wait_ns", count_json(step->data_ns),
			 "core_wait_ns", count_json(step->core_ns),
			 "unsubmitted_ns", count_json(step->unsubmitted_ns));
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
		json_t *item = json_pack(
			"{sososIso}", "task", id_json(first->task), "function",
			origin_name_json(recording->origin, PROF_NAMES_FUNCTION,
					 first->function),
			"core", (json_int_t)first->core, "start_ns",
			count_json(first->start - recording->first));

		json_object_update_new(item, split_json(step));
		json_array_append_new(steps, item);
	}
	return steps;
}

static json_t *path_json(struct graph *graph)
{
	struct step sum = {};
	struct path path;
	json_t *result;

	graph_critical_path(graph, &path);
	if (!path.steps.count)
		return json_null();
	array_for_each(step, &path.steps) {
		sum.data_ns += step->data_ns;
		sum.core_ns += step->core_ns;
		sum.compute_ns += step->compute_ns;
		sum.unsubmitted_ns += step->unsubmitted_ns;
	}
	result = split_json(&sum);
	json_object_set_new(result, "partial",
			    json_boolean(path.broken || graph_partial(graph)));
	json_object_set_new(result, "tasks", count_json(path.steps.count));
	json_object_set_new(result, "steps",
			    steps_json(graph->recording, &path));
	free(path.steps.at);
	return result;
}

static int by_cause(const void *left, const void *right)
{
	const struct prof_dep_record *a = left, *b = right;

	return ORDER(a->cause, b->cause);
}

static json_t *causes_json(struct recording *recording)
{
	const struct prof_dep_record *at = recording->deps.at;
	json_t *causes = json_array();
	size_t first = 0;

	array_sort(&recording->deps, by_cause);
	for (size_t i = 1; i <= recording->deps.count; i++) {
		if (i < recording->deps.count && at[i].cause == at[first].cause)
			continue;
		json_array_append_new(
			causes, json_pack("{soso}", "name",
					  origin_name_json(recording->origin,
							   PROF_NAMES_CAUSE,
							   at[first].cause),
					  "edges", count_json(i - first)));
		first = i;
	}
	return causes;
}

json_t *deps_json(struct recording *recording)
{
	struct graph graph;
	json_t *result;

	graph_init(&graph, recording);
	result = json_pack("{sosososo}", "tasks", count_json(graph.nodes.count),
			   "edges", count_json(recording->deps.count),
			   "repeated_ids", count_json(graph.repeated),
			   "critical_path", path_json(&graph));
	graph_free(&graph);
	json_object_set_new(result, "causes", causes_json(recording));
	return result;
}
