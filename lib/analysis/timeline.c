// SPDX-License-Identifier: MIT
/* Adds up a timeline's records, so that they need not all be in memory at once. */
#include <string.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/timeline.h"

void ranking_add(struct ranking *ranking, const struct execution *execution,
		 uint64_t score)
{
	size_t i = ranking->count;

	for (; i && ranking->at[i - 1].score < score; i--)
		ranking->at[i] = ranking->at[i - 1];
	if (i == SLOW_TASKS)
		return;
	ranking->at[i] = (struct ranked_task){ *execution, score };
	ranking->count += ranking->count < SLOW_TASKS;
}

static int add_group(struct recording *recording, const char *type)
{
	struct timeline_sums *sums = recording->timeline;
	const struct core_group group = { .type = type };

	if (array_push(&sums->groups, group))
		return -ENOMEM;
	if (!recording->folded || !sums->dispatched)
		return 0;
	return idle_sample(&sums->groups.at[sums->groups.count - 1].idle,
			   recording->reach_first, recording->reach_ns);
}

static int start_sums(struct recording *recording)
{
	const struct source *source = recording->source;
	uint32_t cores = source_lanes(source, PROF_KIND_TASK);
	struct timeline_sums *sums = calloc(1, sizeof(*sums));
	int err;

	recording->timeline = sums;
	if (sums)
		sums->cores = calloc(cores + 1, sizeof(*sums->cores));
	if (!sums || !sums->cores)
		return no_memory();
	sums->dispatched = source_records(source, PROF_KIND_DISPATCH);
	err = add_group(recording, NULL);
	for (uint32_t core = 0; !err && core < cores; core++) {
		const char *type = source_core_type(source, core);
		size_t group = 1;

		if (!type)
			continue;
		while (group < sums->groups.count &&
		       strcmp(sums->groups.at[group].type, type) != 0)
			group++;
		if (group == sums->groups.count)
			err = add_group(recording, type);
		sums->cores[core].group = group;
	}
	return err;
}

static int add_period(struct timeline_sums *sums, uint32_t core,
		      enum period type, uint64_t from, uint64_t to)
{
	size_t group = sums->cores[core].group;
	int err;

	if (!sums->dispatched)
		return 0;
	err = idle_add(&sums->groups.at->idle, type, from, to);
	return err || !group ?
		       err :
		       idle_add(&sums->groups.at[group].idle, type, from, to);
}

static int add_work(struct timeline_sums *sums,
		    const struct execution *execution)
{
	struct core_sums *core = &sums->cores[execution->core];
	uint64_t from = MAX(execution->start, core->until);

	core->tasks++;
	core->unknown |= execution_untimed(execution) ||
			 execution->start < core->last_start;
	core->last_start = execution->start;
	if (execution_untimed(execution) || execution->end <= from)
		return 0;
	core->until = execution->end;
	core->busy = add_capped(core->busy, core->until - from);
	return add_period(sums, execution->core, PERIOD_WORK, from,
			  core->until);
}

static bool starts_rise_on_each_core(const struct execution *at, size_t count,
				     uint32_t cores)
{
	uint64_t last[PROF_MAX_LANES];

	memset(last, 0, cores * sizeof(*last));
	for (size_t i = 0; i < count; i++) {
		if (at[i].start < last[at[i].core])
			return false;
		last[at[i].core] = at[i].start;
	}
	return true;
}

int timeline_occupy(struct recording *recording, struct execution *at,
		    size_t count)
{
	int err = recording->timeline ? 0 : start_sums(recording);

	if (!starts_rise_on_each_core(at, count,
				      source_lanes(recording->source,
						   PROF_KIND_TASK)))
		array_sort_all(at, count, sizeof(*at), execution_by_core);
	for (size_t i = 0; !err && i < count; i++)
		err = add_work(recording->timeline, &at[i]);
	return err;
}

static int spread_add(struct spread *spread, uint64_t ns)
{
	if (ns == PROF_UNKNOWN)
		return 0;
	spread->total = add_capped(spread->total, ns);
	return distribution_add(&spread->values, ns);
}

static int add_execution(struct timeline_sums *sums,
			 const struct execution *execution)
{
	struct function_sums *function = keyed_get(&sums->functions,
						   execution->function,
						   sizeof(*function));
	uint64_t ns = execution_ns(execution), wait = execution_wait(execution);
	int err;

	if (!function)
		return no_memory();
	function->tasks++;
	sums->tasks++;
	sums->untimed += ns == PROF_UNKNOWN;
	sums->undispatched += wait == PROF_UNKNOWN;
	if (ns != PROF_UNKNOWN)
		ranking_add(&function->longest, execution, ns);
	err = spread_add(&function->spreads[MEASURE_EXECUTION], ns);
	err = err   ?:
		      spread_add(&function->spreads[MEASURE_LATENCY],
				 execution_latency(execution));
	if (err || wait == PROF_UNKNOWN)
		return err;
	err = spread_add(&function->spreads[MEASURE_WAIT], wait);
	return err   ?:
		       add_period(sums, execution->core, PERIOD_WAIT,
				  execution->start - wait, execution->start);
}

static void add_time(struct phase_sums *sums, uint64_t start, uint64_t end,
		     bool untimed)
{
	sums->count++;
	sums->untimed |= untimed;
	sums->total = add_capped(sums->total, time_between(start, end));
}

static int add_phase(struct timeline_sums *all, const struct phase *phase)
{
	struct phase_sums *sums =
		keyed_get(&all->phases, phase->record.phase, sizeof(*sums));

	if (!sums)
		return no_memory();
	add_time(sums, phase->record.start, phase->record.end, phase->untimed);
	if (phase->record.tasks == PROF_NO_COUNT)
		sums->tasks = PROF_UNKNOWN;
	else if (sums->tasks != PROF_UNKNOWN)
		sums->tasks += phase->record.tasks;
	return 0;
}

int timeline_add(struct recording *recording, const struct execution *at,
		 size_t count)
{
	struct timeline_sums *sums = recording->timeline;
	int err = 0;

	for (size_t i = 0; !err && i < count; i++)
		err = add_execution(sums, &at[i]);
	array_for_each(phase, &recording->phases)
		err = err ?: add_phase(sums, phase);
	array_for_each(submit, &recording->submits)
		add_time(&sums->submits, submit->record.start,
			 submit->record.end, submit->untimed);
	return err;
}

void timeline_sums_free(struct timeline_sums *sums)
{
	if (!sums)
		return;
	array_for_each(item, &sums->functions.all) {
		struct function_sums *function = *item;

		for (int i = 0; i < MEASURES; i++)
			distribution_free(&function->spreads[i].values);
	}
	array_for_each(group, &sums->groups)
		idle_free(&group->idle);
	keyed_free(&sums->functions);
	keyed_free(&sums->phases);
	free(sums->groups.at);
	free(sums->cores);
	free(sums);
}
