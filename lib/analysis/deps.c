// SPDX-License-Identifier: MIT
/* Why does B wait for A, and what made the run as long as it was? */
#include "analysis/analysis.h"
#include "analysis/bulk.h"

#define LISTED_STEPS ((size_t)1000)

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

struct listed_step {
	struct step step; /* without its node */
	struct execution first;
	uint64_t place; /* on the path */
};

/* A critical path, added up step by step. */
struct path_sums {
	uint64_t tasks, length_ns;
	struct sum data, core, compute, unsubmitted;
	DECLARE_ARRAY(listed, struct listed_step);
	uint64_t least_ns; /* that a step must last to be among them */
};

static int by_place(const void *left, const void *right)
{
	const struct listed_step *a = left, *b = right;

	return ORDER(a->place, b->place);
}

static int longest_first(const void *left, const void *right)
{
	const struct listed_step *a = left, *b = right;

	return ORDER(b->step.length_ns, a->step.length_ns) ?: by_place(a, b);
}

static void keep_longest(struct path_sums *sums)
{
	if (sums->listed.count <= LISTED_STEPS)
		return;
	array_sort(&sums->listed, longest_first);
	sums->listed.count = LISTED_STEPS;
	sums->least_ns = sums->listed.at[LISTED_STEPS - 1].step.length_ns + 1;
}

static int add_step(void *context, const struct step *step)
{
	struct path_sums *sums = context;

	sums->tasks++;
	sums->length_ns += step->length_ns;
	sum_add(&sums->data, step->data_ns);
	sum_add(&sums->core, step->core_ns);
	sum_add(&sums->compute, step->compute_ns);
	sum_add(&sums->unsubmitted, step->unsubmitted_ns);
	if (step->length_ns < sums->least_ns)
		return 0;
	if (sums->listed.count == 2 * LISTED_STEPS)
		keep_longest(sums);
	return array_push(&sums->listed,
			  (struct listed_step){ *step, *step->node->first,
						sums->tasks });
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

static json_t *steps_json(const struct recording *recording,
			  struct path_sums *sums)
{
	json_t *steps = json_array();

	keep_longest(sums);
	array_sort(&sums->listed, by_place);
	array_for_each(listed, &sums->listed) {
		const struct execution *first = &listed->first;
		json_t *item =
			json_pack("{sososIso}", "task", id_json(first->task),
				  "function",
				  source_name_json(recording->source,
						   PROF_NAMES_FUNCTION,
						   first->function),
				  "core", (json_int_t)first->core, "start_ns",
				  count_json(first->start - recording->first));

		object_merge(&item, split_json(&listed->step));
		list_add(&steps, item);
	}
	return steps;
}

static json_t *path_json(const struct recording *recording,
			 struct path_sums *sums, bool broken)
{
	const struct step all = {
		.length_ns = sums->length_ns,
		.data_ns = sum_of(&sums->data),
		.core_ns = sum_of(&sums->core),
		.compute_ns = sum_of(&sums->compute),
		.unsubmitted_ns = sum_of(&sums->unsubmitted),
	};
	bool partial = broken || sums->compute.lacking ||
		       recording->partial & GRAPH_KINDS & ~KIND_BIT(PHASE);
	json_t *result;

	if (!sums->tasks)
		return json_null();
	result = split_json(&all);
	object_set(&result, "partial", json_boolean(partial));
	object_set(&result, "tasks", count_json(sums->tasks));
	object_set(&result, "steps", steps_json(recording, sums));
	return result;
}

static int follow_path(struct recording *recording, struct graph_size *size,
		       struct path_sums *sums)
{
	struct graph graph;
	struct path path;
	int err;

	if (recording->bulk)
		return bulk_add_edges(recording->bulk, recording->deps.at, recording->deps.count) ?:
			       bulk_critical_path(recording, size, add_step, sums);
	err = graph_init(&graph, recording);
	if (err)
		return err;
	err = graph_critical_path(&graph, &path);
	if (!err) {
		*size = (struct graph_size){ graph.nodes.count, graph.repeated,
					     path.broken };
		array_for_each(step, &path.steps)
			err = err ?: add_step(sums, step);
		free(path.steps.at);
	}
	graph_free(&graph);
	return err;
}

struct cause {
	uint64_t id, edges;
};

int deps_add(struct recording *recording)
{
	array_for_each(dep, &recording->deps) {
		struct cause *cause = keyed_get(&recording->causes, dep->cause,
						sizeof(*cause));

		if (!cause)
			return no_memory();
		cause->edges++;
	}
	recording->edges += recording->deps.count;
	return 0;
}

static json_t *causes_json(struct recording *recording)
{
	json_t *causes = json_array();

	keyed_sort(&recording->causes);
	array_for_each(item, &recording->causes.all) {
		const struct cause *cause = *item;

		list_add(&causes, json_pack("{soso}", "name",
					    source_name_json(recording->source,
							     PROF_NAMES_CAUSE,
							     cause->id),
					    "edges", count_json(cause->edges)));
	}
	return causes;
}

static json_t *lender_json(const struct prof_capture_run *run)
{
	if (!run)
		return json_null();
	return json_pack("{sosI}", "run", id_json(run->ledger.run),
			 "stream_index", (json_int_t)run->stream);
}

json_t *deps_json(struct recording *recording)
{
	bool edges = recording_whole(recording, KIND_BIT(DEP));
	bool tasks = recording_whole(recording, KIND_BIT(TASK));
	struct graph_size size = {};
	struct path_sums sums = {};
	json_t *result = NULL;

	if (!follow_path(recording, &size, &sums))
		result = json_pack("{sosososososo}", "tasks",
				   found_json(size.tasks, edges && tasks),
				   "edges", found_json(recording->edges, edges),
				   "repeated_ids",
				   found_json(size.repeated, tasks),
				   "critical_path",
				   path_json(recording, &sums, size.broken),
				   "causes", causes_json(recording),
				   "edges_from",
				   lender_json(recording->lender));
	free(sums.listed.at);
	return result;
}
