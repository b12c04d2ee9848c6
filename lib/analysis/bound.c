// SPDX-License-Identifier: MIT
/*
 * What bounds a run, in a sentence. It is made from the run's other answers, so
 * the two agree. docs/report.md gives the rules.
 */
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/ledger.h"
#include "analysis/recording.h"

#define WAITED_SHARE 0.25 /* of the span, spent waiting for profring */
#define BUSY_SHARE 0.75
#define IDLE_SHARE 0.25 /* of the span, with a core idle and work ready */

static double number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static bool is_known(const json_t *object, const char *key)
{
	return json_is_number(json_object_get(object, key));
}

static json_t *bound(const char *by, json_t *text)
{
	return json_pack("{ss?so}", "by", by, "text", text);
}

/* One lane waited that long; or all together did, and longer than the cores worked. */
static bool has_waited_long(const struct recording *recording, double span,
			    double worked)
{
	double all = (double)waited_of(&recording->run->ledger.counts);

	if (all < WAITED_SHARE * span)
		return false;
	for (uint32_t i = 0; i < recording->source->stream->lanes; i++)
		if ((double)waited_of(&recording->lanes[i]) >=
		    WAITED_SHARE * span)
			return true;
	return worked > 0 && all >= worked;
}

static json_t *by_profiler(uint64_t waited_ns, uint64_t span_ns)
{
	char waited[PROF_DURATION_SIZE], span[PROF_DURATION_SIZE];

	return bound("profiler",
		     sentence_json("The profiler bounds this run: producers waited %s for it in all, during a run of %s. The waits for data and for cores include that time.",
				   prof_duration_text(waited, waited_ns),
				   prof_duration_text(span, span_ns)));
}

struct load {
	double busy; /* share; negative if it is not known */
	size_t cores;
	const char *type; /* or null for all */
};

/* Of all cores, or of the type that is busiest. */
static struct load heaviest_load(const json_t *timeline)
{
	const json_t *cores = json_object_get(timeline, "cores"), *item;
	struct load load = { .cores = json_array_size(cores) };
	size_t i;

	json_array_foreach(cores, i, item) {
		if (!is_known(item, "busy_share"))
			return (struct load){ .busy = -1 };
		load.busy += number(item, "busy_share") / (double)load.cores;
	}
	json_array_foreach(json_object_get(timeline, "core_types"), i, item)
		if (number(item, "busy_share") > load.busy)
			load = (struct load){
				number(item, "busy_share"),
				(size_t)number(item, "cores"),
				json_string_value(json_object_get(item, "name"))
			};
	return load;
}

static json_t *by_cores(const struct load *load)
{
	char cores[32] = "one core";

	if (load->cores > 1)
		snprintf(cores, sizeof(cores), "%zu cores", load->cores);
	return bound("cores",
		     sentence_json("Computing bounds this run: the %s%s%s %s %.0f%% busy, so tasks queue for %s. More cores or faster tasks would shorten the run; better scheduling would gain little.",
				   cores, load->type ? " of type " : "",
				   load->type ?: "",
				   load->cores > 1 ? "are" : "is",
				   100 * load->busy,
				   load->cores > 1 ? "them" : "it"));
}

static json_t *by_scheduling(double idle)
{
	return bound("scheduling",
		     sentence_json("Scheduling bounds this run: for %.0f%% of it a task was ready while a core was idle.",
				   100 * idle));
}

/* @idle is negative if it is not known. */
static json_t *by_path(const json_t *path, double idle)
{
	double length = number(path, "length_ns");
	double compute = number(path, "compute_ns") / length;
	double core = number(path, "core_wait_ns") / length;
	double submit = number(path, "unsubmitted_ns") / length;
	double notice = number(path, "data_wait_ns") / length - submit;
	double most = MAX(MAX(compute, core), MAX(submit, notice));

	if (most == compute)
		return bound("dependencies",
			     sentence_json("A chain of dependencies bounds this run: %.0f%% of the critical path is computing. Faster tasks on it would shorten the run; more cores would gain little.",
					   100 * most));
	if (most == submit)
		return bound("submission",
			     sentence_json("Submission bounds this run: for %.0f%% of the critical path the next task had not been submitted yet.",
					   100 * most));
	if (most == notice)
		return bound("scheduling",
			     sentence_json("Scheduling bounds this run: %.0f%% of the critical path passes between an input's end and the next task being ready.",
					   100 * most));
	if (idle >= MAX(IDLE_SHARE, core / 2))
		return by_scheduling(idle);
	if (idle < 0)
		return bound(NULL,
			     sentence_json("Ready tasks wait to start for %.0f%% of the critical path. Without their dispatches, it is not known whether a core was free meanwhile.",
					   100 * most));
	return bound("cores",
		     sentence_json("The number of cores bounds this run at times: for %.0f%% of the critical path a ready task waits, mostly while every core is busy.",
				   100 * most));
}

json_t *bound_json(const struct recording *recording, const json_t *analyses)
{
	const json_t *timeline = json_object_get(analyses, "timeline");
	const json_t *path = json_object_get(json_object_get(analyses, "deps"),
					     "critical_path");
	uint64_t span_ns = time_between(recording->first, recording->last);
	double idle = is_known(timeline, "idle_while_ready_share") ?
			      number(timeline, "idle_while_ready_share") :
			      -1;
	struct load load = heaviest_load(timeline);

	if (!span_ns || !number(timeline, "tasks"))
		return json_null();
	if (!recording->trimmed &&
	    has_waited_long(recording, (double)span_ns,
			    load.busy * (double)load.cores * (double)span_ns))
		return by_profiler(waited_of(&recording->run->ledger.counts),
				   span_ns);
	if (load.busy < 0 || recording->trimmed ||
	    json_is_true(json_object_get(path, "partial")))
		return bound(NULL,
			     json_string("What bounds this run is not known, since some of its records or their times are not here."));
	if (load.busy >= BUSY_SHARE)
		return by_cores(&load);
	if (number(path, "length_ns"))
		return by_path(path, idle);
	if (idle >= 2 * IDLE_SHARE)
		return by_scheduling(idle);
	return bound(NULL,
		     sentence_json("The cores do not bound this run: they are at most %.0f%% busy. The deps collector would tell what they wait for.",
				   100 * load.busy));
}
