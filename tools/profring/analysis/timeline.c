// SPDX-License-Identifier: MIT
/* Is a task slow, or waiting? */
#include "analysis/analysis.h"
#include "analysis/recording.h"
#include "stages/timing.h"

#define SLOW_FACTOR 4
#define SLOW_TASKS 5

/* A measure of one execution, or PROF_UNKNOWN. */
typedef uint64_t measure_fn(const struct execution *execution);

static uint64_t duration(const struct execution *execution)
{
	return execution_inverted(execution) ?
		       PROF_UNKNOWN :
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
	struct timing timing;
	uint64_t total;
};

static json_t *spread_json(struct spread *spread, const struct execution *at,
			   size_t count, measure_fn *measure)
{
	uint64_t *values = must(calloc(count + 1, sizeof(*values)));
	size_t known = 0;

	spread->total = 0;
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

		json_array_append_new(
			tasks,
			json_pack(
				"{sososIsososo}", "task",
				id_json(execution->task), "function",
				origin_name_json(recording->origin,
						 PROF_NAMES_FUNCTION,
						 execution->function),
				"core", (json_int_t)execution->core, "start_ns",
				count_json(execution->start - recording->first),
				"execution_ns", count_json(duration(execution)),
				"median_ns", count_json(list->at[i].median)));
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
	return json_pack(
		"{sosososososo}", "name",
		origin_name_json(recording->origin, PROF_NAMES_FUNCTION,
				 at->function),
		"tasks", count_json(count), "total_ns",
		count_json(own.timing.count ? own.total : PROF_UNKNOWN),
		"execution", execution, "latency", latencies, "wait", waits);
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
		json_array_append_new(functions,
				      function_json(recording, &at[i], end - i,
						    slow));
	}
	return largest_first(functions, "total_ns", SIZE_MAX);
}

/* At @time, one more or one fewer core is busy, or task is waiting. */
struct change {
	uint64_t time;
	int32_t busy, waiting;
};

struct changes {
	DECLARE_ARRAY(all, struct change);
};

static void add_period(struct changes *changes, uint64_t from, uint64_t to,
		       int32_t busy, int32_t waiting)
{
	if (from >= to)
		return;
	*array_add(&changes->all) = (struct change){ from, busy, waiting };
	*array_add(&changes->all) = (struct change){ to, -busy, -waiting };
}

static int by_time(const void *left, const void *right)
{
	const struct change *a = left, *b = right;

	return ORDER(a->time, b->time);
}

static uint64_t idle_while_ready(struct changes *changes, uint32_t cores)
{
	int64_t busy = 0, waiting = 0;
	uint64_t total = 0, since = 0;

	array_sort(&changes->all, by_time);
	array_for_each(change, &changes->all) {
		if (busy < cores && waiting > 0)
			total += change->time - since;
		since = change->time;
		busy += change->busy;
		waiting += change->waiting;
	}
	return total;
}

/* A lost task would pass for idle time, so after loss a use is not given. */
static json_t *cores_json(struct recording *recording, uint64_t span,
			  struct changes *changes)
{
	uint32_t cores = origin_lanes(recording->origin, PROF_KIND_TASK);
	const struct execution *at = recording->executions.at;
	json_t *result = json_array();
	size_t next = 0;

	array_sort(&recording->executions, execution_by_core);
	for (uint32_t core = 0; core < cores; core++) {
		bool whole =
			recording_lane_whole(recording, PROF_KIND_TASK, core);
		uint64_t busy = 0, until = 0, tasks = 0;

		for (; next < recording->executions.count &&
		       at[next].core == core;
		     next++, tasks++) {
			uint64_t from =
				at[next].start > until ? at[next].start : until;

			whole &= !execution_inverted(&at[next]);
			if (at[next].end <= from)
				continue;
			until = at[next].end;
			busy += until - from;
			add_period(changes, from, until, 1, 0);
		}
		json_array_append_new(
			result,
			json_pack("{sIsososo}", "core", (json_int_t)core,
				  "tasks", count_json(tasks), "busy_ns",
				  count_json(whole ? busy : PROF_UNKNOWN),
				  "use", ratio_json(busy, whole ? span : 0)));
	}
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

	array_sort(&recording->phases, by_phase);
	array_for_each(phase, &recording->phases) {
		size_t next = phase - recording->phases.at + 1;

		count++;
		tasks += phase->record.tasks;
		total = add_capped(total, time_between(phase->record.start,
						       phase->record.end));
		if (next < recording->phases.count &&
		    !by_phase(phase, phase + 1))
			continue;
		json_array_append_new(
			phases, json_pack("{sosososo}", "name",
					  origin_name_json(recording->origin,
							   PROF_NAMES_PHASE,
							   phase->record.phase),
					  "count", count_json(count), "tasks",
					  count_json(tasks), "total_ns",
					  count_json(total)));
		count = 0;
		tasks = 0;
		total = 0;
	}
	return phases;
}

static json_t *submits_json(const struct recording *recording)
{
	uint64_t total = 0;

	array_for_each(submit, &recording->submits)
		total = add_capped(total, time_between(submit->record.start,
						       submit->record.end));
	return json_pack("{soso}", "count",
			 count_json(recording->submits.count), "total_ns",
			 count_json(total));
}

json_t *timeline_json(struct recording *recording)
{
	uint64_t span = time_between(recording->first, recording->last);
	uint32_t cores = origin_lanes(recording->origin, PROF_KIND_TASK);
	uint64_t inverted = 0, undispatched = 0, idle = 0;
	struct slow_list slow = {};
	struct changes changes = {};
	json_t *functions = functions_json(recording, &slow);
	json_t *use = cores_json(recording, span, &changes);
	bool known;

	array_for_each(execution, &recording->executions) {
		inverted += execution_inverted(execution);
		if (execution_wait(execution) == PROF_UNKNOWN)
			undispatched++;
		else
			add_period(&changes,
				   execution->start - execution_wait(execution),
				   execution->start, 0, 1);
	}
	known = recording->executions.count && !inverted && !undispatched &&
		!recording->unmatched && !(recording->partial & KIND_BIT(TASK));
	if (known)
		idle = idle_while_ready(&changes, cores);
	free(changes.all.at);

	return json_pack("{sososososososososososo}", "tasks",
			 count_json(recording->executions.count), "span_ns",
			 count_json(recording->first > recording->last ?
					    PROF_UNKNOWN :
					    span),
			 "idle_while_ready", ratio_json(idle, known ? span : 0),
			 "inverted", count_json(inverted), "without_dispatch",
			 count_json(undispatched), "without_execution",
			 count_json(recording->unmatched), "functions",
			 functions, "slow_tasks", slow_json(recording, &slow),
			 "cores", use, "phases", phases_json(recording),
			 "submits", submits_json(recording));
}
