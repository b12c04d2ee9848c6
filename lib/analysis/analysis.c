// SPDX-License-Identifier: MIT
/* The collectors' analyses of each run, of which none is kept for long. */
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/bulk.h"
#include "analysis/loans.h"
#include "analysis/report.h"
#include "analysis/summary.h"
#include "analysis/tally.h"

/* Runs may end out of order. One that is this far ahead waits for another walk. */
#define AHEAD 256U

static const struct {
	const char *key;
	uint32_t kinds; /* its own */
	json_t *(*analyse)(struct recording *recording);
	bool finds; /* it may have a finding */
} collectors[] = {
	{ "timeline", PROF_TIMELINE_KINDS, timeline_json },
	{ "pmu", KIND_BIT(PMU), pmu_json },
	{ "deps", KIND_BIT(DEP), deps_json },
	{ "args", KIND_BIT(ARG) | KIND_BIT(PAYLOAD), args_json, true },
	{ "scopes", KIND_BIT(SCOPE), scopes_json, true },
};

json_t *analyses_json(const struct prof_report *report,
		      struct recording *recording, bool in_full)
{
	json_t *all = json_object();

	if (in_full &&
	    (loans_lend(report->loans, recording) || deps_add(recording)))
		return drop_if(true, all);
	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
		json_t *result;

		if (!(recording->on & collectors[i].kinds) ||
		    !(in_full || collectors[i].finds))
			continue;
		result = collectors[i].analyse(recording);
		object_set(&result, "partial",
			   json_boolean(recording->partial &
					collectors[i].kinds));
		object_set(&all, collectors[i].key, result);
	}
	if (!in_full)
		object_set(&all, "timeline",
			   json_pack("{so}", "slow_tasks",
				     slow_tasks_json(recording)));
	else if (json_object_get(all, "timeline"))
		object_set(&all, "bound", bound_json(recording, all));
	return all;
}

/* Moves the executions that have all that they will get to the end. Returns the rest. */
static size_t set_aside(struct recording *recording)
{
	struct execution *at = recording->executions.at;
	size_t waiting = 0;

	if (!source_records(recording->source, PROF_KIND_DISPATCH))
		return 0;
	array_for_each(execution, &recording->executions) {
		struct execution other = at[waiting];

		if (execution->joined)
			continue;
		at[waiting++] = *execution;
		*execution = other;
	}
	return waiting;
}

int analyses_fold(const struct prof_report *report, struct recording *recording,
		  bool last)
{
	const struct run_time *time = &report->tally->times[recording->index];
	size_t waiting = recording->waiting,
	       count = recording->executions.count;
	struct execution none, *at = recording->executions.at ?: &none;
	int err;

	recording->reach_first = time->first_ns;
	recording->reach_ns = time->ns;
	err = timeline_occupy(recording, at + waiting, count - waiting);
	if (err)
		return err;
	recording_join(recording, last);
	waiting = last ? 0 : set_aside(recording);
	err = timeline_add(recording, at + waiting, count - waiting);
	if (err || !recording->folded)
		return err;
	if (report->loans || recording->on & KIND_BIT(DEP) ||
	    source_had_on(recording->source, recording->run, PROF_KIND_DEP) ||
	    (!recording->run->ledger.kinds &&
	     source_records(recording->source, PROF_KIND_DEP)))
		err = bulk_add(recording, at + waiting, count - waiting) ?:
			      deps_add(recording);
	recording->waiting = waiting;
	recording->executions.count = waiting;
	recording->phases.count = 0;
	recording->submits.count = 0;
	recording->deps.count = 0;
	return err;
}

struct queue {
	const struct prof_report *report;
	int (*visit)(void *context, json_t *run);
	void *context;
	size_t *next; /* the index of the run to hand out */
	const bool *wanted; /* or else any of these, as it ends */
	struct {
		json_t *analyses; /* null with none */
		bool ended;
	} ahead[AHEAD];
};

static bool admit(void *context, size_t index)
{
	const struct queue *queue = context;

	return queue->wanted ? queue->wanted[index] :
			       index - *queue->next < AHEAD;
}

static int fold(void *context, struct recording *recording, bool last)
{
	const struct queue *queue = context;

	return analyses_fold(queue->report, recording, last);
}

static int analyse(void *context, struct recording *recording)
{
	struct queue *queue = context;
	json_t *analyses = analyses_json(queue->report, recording, true);

	queue->ahead[recording->index % AHEAD].analyses = analyses;
	return analyses ? 0 : no_memory();
}

static int hand_out_one(struct queue *queue, size_t index)
{
	__typeof__(&queue->ahead[0]) place = &queue->ahead[index % AHEAD];
	json_t *run = run_json(queue->report->reader, index);
	int err;

	if (place->analyses)
		object_merge(&run, place->analyses);
	memset(place, 0, sizeof(*place));
	err = run ? queue->visit(queue->context, run) : no_memory();
	json_decref(run);
	return err;
}

static int hand_out(void *context, size_t index)
{
	struct queue *queue = context;
	int err = 0;

	if (queue->wanted)
		return hand_out_one(queue, index);
	queue->ahead[index % AHEAD].ended = true;
	while (!err && queue->ahead[*queue->next % AHEAD].ended) {
		err = hand_out_one(queue, *queue->next);
		*queue->next += !err;
	}
	return err;
}

static int walk_runs(struct queue *queue)
{
	const struct recording_walk walk = { .kinds = PROF_ALL_KINDS,
					     .choice = &queue->report->choice,
					     .admit = admit,
					     .fold = fold,
					     .fold_at = queue->report->fold_at,
					     .visit = analyse,
					     .ended = hand_out,
					     .context = queue };
	int err = recordings_walk(queue->report->reader, &walk);

	for (size_t i = 0; i < AHEAD; i++) {
		json_decref(queue->ahead[i].analyses);
		memset(&queue->ahead[i], 0, sizeof(*queue->ahead));
	}
	return err;
}

int runs_each(const struct prof_report *report, bool analysed, size_t *next,
	      int (*visit)(void *context, json_t *run), void *context)
{
	struct queue queue = { .report = report,
			       .visit = visit,
			       .context = context };
	int err = 0;

	queue.next = next;
	analysed &= report->tally && capture_has_collectors(report->reader);
	while (!err && *next < prof_reader_info(report->reader)->runs)
		err = analysed ? walk_runs(&queue) : hand_out(&queue, *next);
	return err;
}

int runs_wanted(const struct prof_report *report, const bool *wanted,
		int (*visit)(void *context, json_t *run), void *context)
{
	struct queue queue = { report, visit, context, .wanted = wanted };
	size_t runs = prof_reader_info(report->reader)->runs;
	int err = 0;

	if (capture_has_collectors(report->reader))
		return walk_runs(&queue);
	for (size_t i = 0; !err && i < runs; i++)
		err = wanted[i] ? hand_out_one(&queue, i) : 0;
	return err;
}
