// SPDX-License-Identifier: MIT
/* How long did the workload wait for profring itself? */
#include <inttypes.h>

#include "analysis/analysis.h"
#include "analysis/summary.h"
#include "analysis/tally.h"

#define FELT_SHARE 0.01 /* of a run's time */

struct cost {
	const struct prof_reader *reader;
	const struct choice *choice;
	uint64_t waited_ns, runs;
	/* The lane that waited longest in one run. */
	const struct prof_capture_run *run;
	uint32_t kind, core;
	uint64_t lane_ns;
};

static bool has_waited(const struct cost *cost,
		       const struct prof_capture_run *run)
{
	return waited_of(&run->ledger.counts) &&
	       choice_has_run(cost->choice, run->ledger.run);
}

static int find_longest(void *context, const struct prof_capture_run *run,
			const struct prof_counts *lane)
{
	struct cost *cost = context;
	const struct prof_capture_stream *stream =
		prof_reader_stream(cost->reader, run->stream);

	if (!has_waited(cost, run))
		return 0;
	for (uint32_t kind = 0; kind < stream->nr_kinds; kind++) {
		for (uint32_t core = 0; core < stream->kinds[kind].lanes;
		     core++, lane++) {
			if (cost->run && waited_of(lane) <= cost->lane_ns)
				continue;
			cost->run =
				prof_reader_run(cost->reader,
						run_index(cost->reader, run));
			cost->kind = kind;
			cost->core = core;
			cost->lane_ns = waited_of(lane);
		}
	}
	return 0;
}

/* By its records, or with no analysis by the host's clock. */
static uint64_t time_of(const struct cost *cost, const struct tally *tally)
{
	const struct prof_capture_run *run = cost->run;
	uint64_t ns = tally ? tally->times[run_index(cost->reader, run)].ns :
			      PROF_UNKNOWN;

	if (ns != PROF_UNKNOWN || run->begin_ns == PROF_UNKNOWN ||
	    run->end_ns == PROF_UNKNOWN)
		return ns;
	return time_between(run->begin_ns, run->end_ns);
}

static json_t *cost_text(const struct cost *cost, const char *kind,
			 uint64_t run_ns)
{
	char all[PROF_DURATION_SIZE], lane[PROF_DURATION_SIZE],
		took[PROF_DURATION_SIZE] = "", name[RUN_NAME_SIZE];

	if (run_ns != PROF_UNKNOWN)
		prof_duration_text(took, run_ns);
	return sentence_json("Producers waited %s for profring itself, in %" PRIu64
			     " run%s. Lane %u of kind %s waited longest: %s in run %s%s%s.",
			     prof_duration_text(all, cost->waited_ns),
			     cost->runs, plural(cost->runs), cost->core, kind,
			     prof_duration_text(lane, cost->lane_ns),
			     run_name(name, cost->run),
			     *took ? ", which took " : "", took);
}

static const char *cost_advice(const struct prof_capture_stream *stream)
{
	if (stream_has_spans(stream) || stream_has_marks(stream))
		return "The times include those waits. Record less, or write to a faster disk.";
	return "The times include those waits. Give that kind more or larger buffers, or make its collector or its disk faster.";
}

static json_t *cost_json(const struct cost *cost, const struct tally *tally)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(cost->reader, cost->run->stream);
	const char *kind = stream->kinds[cost->kind].name;
	uint64_t run_ns = time_of(cost, tally);
	json_t *all = run_key_json(cost->run);

	object_merge(&all,
		     json_pack("{so so so sI so so sb so ss}", "waited_ns",
			       count_json(cost->waited_ns), "runs",
			       count_json(cost->runs), "kind", text_json(kind),
			       "lane", (json_int_t)cost->core, "lane_waited_ns",
			       count_json(cost->lane_ns), "run_ns",
			       count_json(run_ns), "felt",
			       run_ns == PROF_UNKNOWN ||
				       (double)cost->lane_ns >=
					       FELT_SHARE * (double)run_ns,
			       "text", cost_text(cost, kind, run_ns), "advice",
			       cost_advice(stream)));
	return all;
}

int cost_attach(const struct prof_reader *reader, json_t **report,
		const struct choice *choice, const struct tally *tally)
{
	struct cost cost = { .reader = reader, .choice = choice };
	const struct prof_walk walk = { sizeof(walk), NULL, find_longest,
					&cost };
	const struct prof_capture_run *run;
	int err;

	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++) {
		if (!has_waited(&cost, run))
			continue;
		cost.waited_ns = add_capped(cost.waited_ns,
					    run->ledger.counts.waited_ns);
		cost.runs++;
	}
	err = cost.runs ? prof_reader_walk(reader, &walk) : 0;
	if (err)
		return err;
	object_set(report, "profiler_cost",
		   cost.run ? cost_json(&cost, tally) : json_null());
	return *report ? 0 : no_memory();
}
