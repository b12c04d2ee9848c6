// SPDX-License-Identifier: MIT
/* Is a task slow, or waiting? */
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/timeline.h"

#define SLOW_FACTOR 4

static json_t *spread_json(struct spread *spread)
{
	struct distribution *values = &spread->values;

	if (!values->count)
		return json_null();
	return json_pack("{sososososo}", "count", count_json(values->count),
			 "mean_ns", count_json(spread->total / values->count),
			 "p50_ns",
			 count_json(distribution_percentile(values, 50)),
			 "p99_ns",
			 count_json(distribution_percentile(values, 99)),
			 "max_ns", count_json(values->max));
}

/* The executions that lie furthest over their function's median. */
json_t *slow_tasks_json(struct recording *recording)
{
	json_t *tasks = json_array();
	struct ranking slow = {};

	array_for_each(item, &recording->timeline->functions.all) {
		struct function_sums *function = *item;
		const struct ranking *longest = &function->longest;
		uint64_t median =
			distribution_percentile(&function->spreads
							 [MEASURE_EXECUTION]
								 .values,
						50);

		/* With a median of 0 the clock is too coarse to judge by. */
		for (size_t i = 0; median && i < longest->count; i++)
			if (longest->at[i].score / SLOW_FACTOR >= median)
				ranking_add(&slow, &longest->at[i].execution,
					    longest->at[i].score - median);
	}
	for (size_t i = 0; i < slow.count; i++) {
		const struct execution *execution = &slow.at[i].execution;

		list_add(&tasks,
			 json_pack("{sososIsososo}", "task",
				   id_json(execution->task), "function",
				   source_name_json(recording->source,
						    PROF_NAMES_FUNCTION,
						    execution->function),
				   "core", (json_int_t)execution->core,
				   "start_ns",
				   count_json(execution->start -
					      recording->first),
				   "execution_ns",
				   count_json(execution_ns(execution)),
				   "median_ns",
				   count_json(execution_ns(execution) -
					      slow.at[i].score)));
	}
	return tasks;
}

static json_t *functions_json(const struct recording *recording)
{
	json_t *functions = json_array();

	keyed_sort(&recording->timeline->functions);
	array_for_each(item, &recording->timeline->functions.all) {
		struct function_sums *function = *item;
		struct spread *own = &function->spreads[MEASURE_EXECUTION];

		list_add(&functions,
			 json_pack("{sosososososo}", "name",
				   source_name_json(recording->source,
						    PROF_NAMES_FUNCTION,
						    function->id),
				   "tasks", count_json(function->tasks),
				   "total_ns",
				   count_json(own->values.count ? own->total :
								  PROF_UNKNOWN),
				   "execution", spread_json(own), "latency",
				   spread_json(&function->spreads
							[MEASURE_LATENCY]),
				   "wait",
				   spread_json(&function->spreads
							[MEASURE_WAIT])));
	}
	return largest_first(functions, "total_ns");
}

/* What some cores did. */
struct use {
	uint32_t cores;
	uint64_t tasks, busy;
	bool lossy, unknown;
};

static void add_core(struct use *use, const struct recording *recording,
		     uint32_t index)
{
	const struct core_sums *core = &recording->timeline->cores[index];

	use->cores++;
	use->tasks += core->tasks;
	use->busy = add_capped(use->busy, core->busy);
	use->unknown |= core->unknown;
	use->lossy |= !recording_lane_whole(recording, PROF_KIND_TASK, index);
}

/* A stream of spans has its cores only as far as any ran a task. */
static uint32_t count_cores(const struct recording *recording)
{
	uint32_t cores = source_lanes(recording->source, PROF_KIND_TASK);

	if (stream_has_spans(recording->source->stream))
		while (cores && !recording->timeline->cores[cores - 1].tasks)
			cores--;
	return cores;
}

static struct use use_of_group(const struct recording *recording, size_t group)
{
	uint32_t cores = count_cores(recording);
	struct use use = {};

	for (uint32_t core = 0; core < cores; core++)
		if (!group || recording->timeline->cores[core].group == group)
			add_core(&use, recording, core);
	return use;
}

/* A lost task would pass for idle time, so after loss a use is not given. */
static json_t *use_json(json_t *head, const struct use *use, uint64_t span)
{
	bool timed = !use->lossy && !use->unknown;

	object_merge(&head,
		     json_pack("{sososo}", "tasks",
			       found_json(use->tasks, !use->lossy), "busy_ns",
			       count_json(timed ? use->busy : PROF_UNKNOWN),
			       "busy_share",
			       ratio_json(use->busy,
					  timed ? (double)span * use->cores :
						  0)));
	return head;
}

/* It takes every task, timed and with its dispatch. */
static json_t *idle_json(const struct recording *recording, size_t group,
			 uint64_t span)
{
	const struct timeline_sums *sums = recording->timeline;
	const struct use use = use_of_group(recording, group);

	if (!recording_whole(recording, KIND_BIT(TASK)) || !sums->tasks ||
	    sums->untimed || sums->undispatched || recording->unmatched ||
	    use.unknown ||
	    (recording->folded && recording->reach_ns == PROF_UNKNOWN))
		return json_null();
	return ratio_json(MIN(span,
			      idle_while_ready(&sums->groups.at[group].idle,
					       use.cores, recording->first)),
			  span);
}

static json_t *cores_json(const struct recording *recording, uint64_t span)
{
	uint32_t cores = count_cores(recording);
	json_t *result = json_array();

	for (uint32_t core = 0; core < cores; core++) {
		struct use use = {};

		add_core(&use, recording, core);
		list_add(&result,
			 use_json(json_pack("{sIso}", "core", (json_int_t)core,
					    "type",
					    source_core_type_json(recording->source,
								  core)),
				  &use, span));
	}
	return result;
}

static json_t *types_json(const struct recording *recording, uint64_t span)
{
	json_t *result = json_array();

	for (size_t group = 1; group < recording->timeline->groups.count;
	     group++) {
		const struct use use = use_of_group(recording, group);
		json_t *head = json_pack("{sosIso}", "name",
					 text_json(recording->timeline->groups
							   .at[group]
							   .type),
					 "cores", (json_int_t)use.cores,
					 "idle_while_ready_share",
					 idle_json(recording, group, span));

		list_add(&result, use_json(head, &use, span));
	}
	return result;
}

static json_t *phases_json(const struct recording *recording)
{
	json_t *phases = json_array();

	keyed_sort(&recording->timeline->phases);
	array_for_each(item, &recording->timeline->phases.all) {
		const struct phase_sums *phase = *item;

		list_add(&phases,
			 json_pack("{sosososo}", "name",
				   source_name_json(recording->source,
						    PROF_NAMES_PHASE,
						    phase->id),
				   "count", count_json(phase->count), "tasks",
				   count_json(phase->tasks), "total_ns",
				   found_json(phase->total, !phase->untimed)));
	}
	return phases;
}

static json_t *submits_json(const struct recording *recording)
{
	const struct phase_sums *submits = &recording->timeline->submits;
	bool whole = recording_whole(recording, KIND_BIT(SUBMIT));

	return json_pack("{soso}", "count", found_json(submits->count, whole),
			 "total_ns",
			 found_json(submits->total,
				    whole && !submits->untimed));
}

json_t *timeline_json(struct recording *recording)
{
	const struct timeline_sums *sums = recording->timeline;
	uint64_t span = time_between(recording->first, recording->last);
	bool expected = recording->on & KIND_BIT(DISPATCH) ||
			source_lanes(recording->source, PROF_KIND_DISPATCH);
	json_t *functions = functions_json(recording);

	return json_pack("{sosososososososososososo}", "tasks",
			 found_json(sums->tasks,
				    recording_whole(recording, KIND_BIT(TASK))),
			 "span_ns",
			 count_json(recording->first > recording->last ?
					    PROF_UNKNOWN :
					    span),
			 "idle_while_ready_share",
			 idle_json(recording, 0, span), "untimed",
			 count_json(sums->untimed), "without_dispatch",
			 count_json(expected ? sums->undispatched : 0),
			 "without_execution", count_json(recording->unmatched),
			 "functions", functions, "slow_tasks",
			 slow_tasks_json(recording), "cores",
			 cores_json(recording, span), "core_types",
			 types_json(recording, span), "phases",
			 phases_json(recording), "submits",
			 submits_json(recording));
}
