// SPDX-License-Identifier: MIT
/* Is a task slow, or waiting? */
#include <string.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/recording.h"
#include "analysis/timing.h"

#define SLOW_FACTOR 4
#define SLOW_TASKS 5

/* A measure of one execution, or PROF_UNKNOWN. */
typedef uint64_t measure_fn(const struct execution *execution);

static uint64_t duration(const struct execution *execution)
{
	return execution_untimed(execution) ? PROF_UNKNOWN :
					      execution->end - execution->start;
}

static uint64_t latency(const struct execution *execution)
{
	if (execution->finished == PROF_UNKNOWN ||
	    execution->finished < execution->dispatched)
		return PROF_UNKNOWN;
	return execution->finished - execution->dispatched;
}

struct spread {
	struct prof_timing timing;
	uint64_t total;
};

static json_t *spread_json(struct spread *spread, const struct execution *at,
			   size_t count, measure_fn *measure)
{
	uint64_t *values = calloc(count + 1, sizeof(*values));
	size_t known = 0;

	*spread = (struct spread){};
	if (!values)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		values[known] = measure(&at[i]);
		if (values[known] != PROF_UNKNOWN)
			spread->total =
				add_capped(spread->total, values[known++]);
	}
	timing_from_values(&spread->timing, values, known);
	free(values);
	if (!known)
		return json_null();
	return json_pack("{sososososo}", "count", count_json(known), "mean_ns",
			 count_json(spread->total / known), "p50_ns",
			 count_json(spread->timing.p50_ns), "p99_ns",
			 count_json(spread->timing.p99_ns), "max_ns",
			 count_json(spread->timing.max_ns));
}

/* The executions that lie furthest over their function's median. */
struct slow_list {
	struct {
		struct execution execution;
		uint64_t median, excess;
	} at[SLOW_TASKS + 1];
	size_t count;
};

static void note_if_slow(struct slow_list *list,
			 const struct execution *execution, uint64_t median)
{
	uint64_t ns = duration(execution);
	size_t i = list->count;

	/* With a median of 0 the clock is too coarse to judge by. */
	if (ns == PROF_UNKNOWN || !median || ns / SLOW_FACTOR < median)
		return;
	for (; i && list->at[i - 1].excess < ns - median; i--)
		list->at[i] = list->at[i - 1];
	list->at[i].execution = *execution;
	list->at[i].median = median;
	list->at[i].excess = ns - median;
	list->count += list->count < SLOW_TASKS;
}

static json_t *slow_json(const struct recording *recording,
			 const struct slow_list *list)
{
	json_t *tasks = json_array();

	for (size_t i = 0; i < list->count; i++) {
		const struct execution *execution = &list->at[i].execution;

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
				   count_json(duration(execution)), "median_ns",
				   count_json(list->at[i].median)));
	}
	return tasks;
}

static json_t *function_json(const struct recording *recording,
			     const struct execution *at, size_t count,
			     struct slow_list *slow)
{
	struct spread own, other;
	json_t *execution = spread_json(&own, at, count, duration);
	json_t *waits = spread_json(&other, at, count, execution_wait);
	json_t *latencies = spread_json(&other, at, count, latency);

	for (size_t i = 0; i < count; i++)
		note_if_slow(slow, &at[i], own.timing.p50_ns);
	return json_pack("{sosososososo}", "name",
			 source_name_json(recording->source,
					  PROF_NAMES_FUNCTION, at->function),
			 "tasks", count_json(count), "total_ns",
			 count_json(own.timing.count ? own.total :
						       PROF_UNKNOWN),
			 "execution", execution, "latency", latencies, "wait",
			 waits);
}

static int by_function(const void *left, const void *right)
{
	const struct execution *a = left, *b = right;

	return ORDER(a->function, b->function);
}

static json_t *functions_json(struct recording *recording,
			      struct slow_list *slow)
{
	const struct execution *at = recording->executions.at;
	size_t count = recording->executions.count, end;
	json_t *functions = json_array();

	array_sort(&recording->executions, by_function);
	for (size_t i = 0; i < count; i = end) {
		for (end = i + 1; end < count; end++)
			if (at[end].function != at[i].function)
				break;
		list_add(&functions,
			 function_json(recording, &at[i], end - i, slow));
	}
	return largest_first(functions, "total_ns");
}

/* Each is a time, doubled, plus 1 if a period begins then and 0 if one ends. */
struct periods {
	DECLARE_ARRAY(all, uint64_t);
	bool failed; /* out of memory */
};

static void add_period(struct periods *periods, uint64_t from, uint64_t to)
{
	if (from < to && (array_push(&periods->all, 2 * from + 1) ||
			  array_push(&periods->all, 2 * to)))
		periods->failed = true;
}

static int by_time(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return ORDER(*a, *b);
}

/* The time with a task waiting and fewer than @cores periods of work. */
static uint64_t idle_while_ready(struct periods *work, struct periods *waits,
				 uint32_t cores)
{
	uint64_t total = 0, since = 0;
	int64_t busy = 0, waiting = 0;
	size_t i = 0, n = 0;

	array_sort(&work->all, by_time);
	array_sort(&waits->all, by_time);
	while (n < waits->all.count) {
		bool of_work = i < work->all.count &&
			       work->all.at[i] < waits->all.at[n];
		uint64_t bound = of_work ? work->all.at[i++] :
					   waits->all.at[n++];

		if (busy < cores && waiting > 0)
			total += bound / 2 - since;
		since = bound / 2;
		*(of_work ? &busy : &waiting) += bound % 2 ? 1 : -1;
	}
	return total;
}

/* What some cores did, and when tasks that they ran were waiting for one. */
struct use {
	const char *type; /* of them all, where that is what they share */
	uint32_t cores;
	uint64_t tasks, busy;
	bool lossy, untimed;
	struct periods work, waits;
};

/* @at is the core's executions, in order of their starts. */
static void add_core(struct use *use, const struct recording *recording,
		     uint32_t core, const struct execution *at, size_t count)
{
	uint64_t until = 0;

	use->cores++;
	use->tasks += count;
	use->lossy |= !recording_lane_whole(recording, PROF_KIND_TASK, core);
	for (size_t i = 0; i < count; i++) {
		uint64_t from = MAX(at[i].start, until);
		uint64_t wait = execution_wait(&at[i]);

		use->untimed |= execution_untimed(&at[i]);
		if (wait != PROF_UNKNOWN)
			add_period(&use->waits,
				   MAX(at[i].start - wait, recording->first),
				   at[i].start);
		if (execution_end(&at[i]) <= from)
			continue;
		until = at[i].end;
		use->busy = add_capped(use->busy, until - from);
		add_period(&use->work, from, until);
	}
}

static void use_free(struct use *use)
{
	free(use->work.all.at);
	free(use->waits.all.at);
}

/* A lost task would pass for idle time, so after loss a use is not given. */
static json_t *use_json(json_t *head, const struct use *use, uint64_t span)
{
	bool timed = !use->lossy && !use->untimed;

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

/* Null for a @span of 0, which stands for a timeline that has holes. */
static json_t *idle_json(struct use *use, uint64_t span)
{
	if (!span)
		return json_null();
	if (use->work.failed || use->waits.failed)
		return NULL;
	return ratio_json(idle_while_ready(&use->work, &use->waits, use->cores),
			  span);
}

struct uses {
	struct use all;
	DECLARE_ARRAY(types, struct use);
};

static struct use *use_of_type(struct uses *uses, const char *type)
{
	const struct use fresh = { .type = type };

	array_for_each(use, &uses->types)
		if (!strcmp(use->type, type))
			return use;
	if (array_push(&uses->types, fresh))
		return NULL;
	return &uses->types.at[uses->types.count - 1];
}

static json_t *cores_json(struct recording *recording, uint64_t span,
			  struct uses *uses)
{
	const struct source *source = recording->source;
	uint32_t cores = recording_cores(recording);
	const struct execution *at = recording->executions.at;
	json_t *result = json_array();
	size_t left = recording->executions.count;

	array_sort(&recording->executions, execution_by_core);
	for (uint32_t core = 0; core < cores; core++) {
		const char *type = source_core_type(source, core);
		struct use *alike = type ? use_of_type(uses, type) : NULL;
		struct use own = {};
		size_t count = 0;

		while (count < left && at[count].core == core)
			count++;
		add_core(&own, recording, core, at, count);
		add_core(&uses->all, recording, core, at, count);
		if (alike)
			add_core(alike, recording, core, at, count);
		result = drop_if(type && !alike, result);
		list_add(&result,
			 use_json(json_pack("{sIso}", "core", (json_int_t)core,
					    "type",
					    source_core_type_json(source, core)),
				  &own, span));
		use_free(&own);
		if (count)
			at += count;
		left -= count;
	}
	return result;
}

/* Frees the types' uses. */
static json_t *types_json(struct uses *uses, uint64_t span, bool known)
{
	json_t *result = json_array();

	array_for_each(use, &uses->types) {
		json_t *head = json_pack("{sosIso}", "name",
					 text_json(use->type), "cores",
					 (json_int_t)use->cores,
					 "idle_while_ready_share",
					 idle_json(use, known ? span : 0));

		list_add(&result, use_json(head, use, span));
		use_free(use);
	}
	free(uses->types.at);
	return result;
}

static int by_phase(const void *left, const void *right)
{
	const struct phase *a = left, *b = right;

	return ORDER(a->record.phase, b->record.phase);
}

static json_t *phases_json(struct recording *recording)
{
	uint64_t count = 0, tasks = 0, total = 0;
	json_t *phases = json_array();
	bool timed = true;

	array_sort(&recording->phases, by_phase);
	array_for_each(phase, &recording->phases) {
		size_t next = phase - recording->phases.at + 1;

		count++;
		if (phase->record.tasks == PROF_NO_COUNT)
			tasks = PROF_UNKNOWN;
		else if (tasks != PROF_UNKNOWN)
			tasks += phase->record.tasks;
		timed &= !phase->untimed;
		total = add_capped(total, time_between(phase->record.start,
						       phase->record.end));
		if (next < recording->phases.count &&
		    !by_phase(phase, phase + 1))
			continue;
		list_add(&phases,
			 json_pack("{sosososo}", "name",
				   source_name_json(recording->source,
						    PROF_NAMES_PHASE,
						    phase->record.phase),
				   "count", count_json(count), "tasks",
				   count_json(tasks), "total_ns",
				   found_json(total, timed)));
		count = 0;
		tasks = 0;
		total = 0;
		timed = true;
	}
	return phases;
}

static json_t *submits_json(const struct recording *recording)
{
	bool whole = recording_whole(recording, KIND_BIT(SUBMIT));
	bool timed = whole;
	uint64_t total = 0;

	array_for_each(submit, &recording->submits) {
		total = add_capped(total, time_between(submit->record.start,
						       submit->record.end));
		timed &= !submit->untimed;
	}
	return json_pack("{soso}", "count",
			 found_json(recording->submits.count, whole),
			 "total_ns", found_json(total, timed));
}

json_t *timeline_json(struct recording *recording)
{
	uint64_t span = time_between(recording->first, recording->last);
	bool whole = recording_whole(recording, KIND_BIT(TASK));
	uint64_t untimed = 0, undispatched = 0;
	struct slow_list slow = {};
	struct uses uses = {};
	json_t *functions = functions_json(recording, &slow);
	json_t *cores = cores_json(recording, span, &uses), *types, *idle;
	bool known;

	array_for_each(execution, &recording->executions) {
		untimed += execution_untimed(execution);
		undispatched += execution_wait(execution) == PROF_UNKNOWN;
	}
	known = whole && recording->executions.count && !untimed &&
		!undispatched && !recording->unmatched;
	if (!(recording->on & KIND_BIT(DISPATCH)) &&
	    !source_lanes(recording->source, PROF_KIND_DISPATCH))
		undispatched = 0; /* none was to be expected */
	idle = idle_json(&uses.all, known ? span : 0);
	use_free(&uses.all);
	types = types_json(&uses, span, known);
	if (recording->first > recording->last)
		span = PROF_UNKNOWN;

	return json_pack("{sosososososososososososo}", "tasks",
			 found_json(recording->executions.count, whole),
			 "span_ns", count_json(span), "idle_while_ready_share",
			 idle, "untimed", count_json(untimed),
			 "without_dispatch", count_json(undispatched),
			 "without_execution", count_json(recording->unmatched),
			 "functions", functions, "slow_tasks",
			 slow_json(recording, &slow), "cores", cores,
			 "core_types", types, "phases", phases_json(recording),
			 "submits", submits_json(recording));
}
