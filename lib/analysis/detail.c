// SPDX-License-Identifier: MIT
#include <math.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/detail.h"
#include "analysis/digest.h"
#include "analysis/summary.h"
#include "analysis/tally.h"

#define OF_A_SORT 10U /* runs, so that no one sort crowds out the others */
#define NAMES 100U /* whose longest records are wanted */

struct ranker {
	const struct prof_report *report;
	struct ranked_runs *ranked;
	size_t most;
	bool *taken; /* by run index */
	int err;
};

static bool is_chosen(const struct prof_report *report, size_t index)
{
	const struct prof_capture_run *run =
		prof_reader_run(report->reader, index);

	return run && report->tally->times[index].chosen;
}

static void take(struct ranker *ranker, size_t index)
{
	if (ranker->err || ranker->ranked->all.count == ranker->most ||
	    !is_chosen(ranker->report, index) || ranker->taken[index])
		return;
	ranker->taken[index] = true;
	ranker->err = array_push(&ranker->ranked->all, index);
}

/* @run has a "stream_index" and a "serial", or is null. */
static void take_named(struct ranker *ranker, const json_t *run)
{
	if (json_object_get(run, "serial"))
		take(ranker, run_index_of(ranker->report->reader, run));
}

static void take_listed(struct ranker *ranker, const json_t *list,
			const char *key, size_t most)
{
	for (size_t i = 0; i < MIN(json_array_size(list), most); i++) {
		const json_t *item = json_array_get(list, i);

		take_named(ranker, key ? json_object_get(item, key) : item);
	}
}

/* Those with findings, and the newest of those that lack records. */
static void take_troubled(struct ranker *ranker, const struct digest *digest)
{
	const struct prof_reader *reader = ranker->report->reader;
	size_t index = prof_reader_info(reader)->runs, count = 0;

	take_listed(ranker, digest->findings, NULL, OF_A_SORT);
	while (index-- && count < OF_A_SORT) {
		const struct prof_ledger *ledger =
			&prof_reader_run(reader, index)->ledger;

		if (ledger->verdict == PROF_VERDICT_COMPLETE ||
		    !ledger->counts.delivered ||
		    !is_chosen(ranker->report, index))
			continue;
		take(ranker, index);
		count++;
	}
}

/* One to compare the odd ones with. */
static void take_median(struct ranker *ranker)
{
	const struct prof_report *report = ranker->report;
	const json_t *time = json_object_get(report->document, "run_time");
	uint64_t median = json_integer_value(json_object_get(time, "p50_ns"));
	uint64_t least = PROF_UNKNOWN;
	size_t best = SIZE_MAX;

	for (size_t i = 0; i < prof_reader_info(report->reader)->runs; i++) {
		uint64_t ns = report->tally->times[i].ns;
		uint64_t distance = MAX(ns, median) - MIN(ns, median);

		if (ns != PROF_UNKNOWN && distance < least) {
			least = distance;
			best = i;
		}
	}
	take(ranker, best);
}

static void take_notable(struct ranker *ranker, const struct digest *digest)
{
	const json_t *document = ranker->report->document;
	const json_t *outliers = json_object_get(document, "outliers");

	take_listed(ranker, json_object_get(document, "unfinished"), NULL,
		    OF_A_SORT);
	if (digest->first_nan)
		take(ranker,
		     run_index(ranker->report->reader, digest->first_nan));
	take_named(ranker, digest->main);
	take_listed(ranker, outliers, NULL, 3);
	take_named(ranker, json_object_get(document, "profiler_cost"));
	take_troubled(ranker, digest);
	take_median(ranker);
	take_listed(ranker, outliers, NULL, OF_A_SORT);
	take_listed(ranker, json_object_get(document, "summary"), "longest",
		    NAMES);
}

/* Multiples of the golden ratio lie evenly, however many are taken. */
static void take_spread(struct ranker *ranker, size_t runs)
{
	take(ranker, runs - 1);
	for (size_t i = 0; i < ranker->most; i++)
		take(ranker, (size_t)(fmod((double)i * 0.6180339887, 1) *
				      (double)runs));
	for (size_t i = 0; i < runs; i++)
		take(ranker, i);
}

int rank_runs(const struct prof_report *report, size_t most,
	      struct ranked_runs *ranked)
{
	size_t runs = prof_reader_info(report->reader)->runs;
	struct ranker ranker = { report, ranked, most,
				 calloc(runs + 1, sizeof(bool)) };
	struct digest digest = {};

	*ranked = (struct ranked_runs){};
	if (!ranker.taken)
		return no_memory();
	for (size_t i = 0; i < runs; i++)
		ranked->chosen += is_chosen(report, i);
	if (ranked->chosen > 1)
		ranker.err = digest_make(report, &digest);
	take_notable(&ranker, &digest);
	take_spread(&ranker, runs);
	digest_free(&digest);
	free(ranker.taken);
	return ranker.err;
}

/* By the host's clock. A run of spans is over when the next begins, long before its cut. */
static uint64_t end_of(const struct prof_reader *reader, size_t index)
{
	const struct prof_capture_run *run = prof_reader_run(reader, index);
	const struct prof_capture_run *next =
		prof_reader_run(reader, index + 1);

	if (next && next->stream == run->stream &&
	    stream_has_spans(prof_reader_stream(reader, run->stream)))
		return MIN(run->last_ns, next->begin_ns);
	return run->last_ns;
}

struct prof_extent run_window(const struct prof_report *report, size_t index,
			      const struct prof_extent *capture)
{
	const struct prof_capture_run *run =
		prof_reader_run(report->reader, index);
	const struct prof_capture_stream *stream =
		prof_reader_stream(report->reader, run->stream);
	const struct run_time *time = &report->tally->times[index];
	struct prof_extent window = { run->ledger.serial, time->first_ns,
				      time->last_ns };
	uint64_t end_ns = end_of(report->reader, index);
	/* Spans that cross runs or never end are no part of a run's time. */
	bool open = stream_has_spans(stream) || stream_has_marks(stream);

	/* What was lost may lie before the first record, or after the last. */
	if ((open || window.first_ns > window.last_ns ||
	     run->ledger.verdict == PROF_VERDICT_LOSSY) &&
	    !(stream->flags & PROF_CAPTURE_UNPAIRED)) {
		window.first_ns = MIN(window.first_ns, run->begin_ns);
		if (end_ns != PROF_UNKNOWN)
			window.last_ns = MAX(window.last_ns, end_ns);
	}
	if (open && window.first_ns > window.last_ns)
		window = *capture;
	if (open && run->ledger.verdict == PROF_VERDICT_COMPLETE) {
		window.first_ns = MAX(window.first_ns, capture->first_ns);
		window.last_ns = MIN(window.last_ns, capture->last_ns);
	}
	return choice_cut(&report->choice, window);
}
