// SPDX-License-Identifier: MIT
/* How long do runs take, is that changing, and which stand out, and why? */
#include <math.h>
#include <sys/param.h>

#include "analysis/tally.h"

#define FEWEST_FOR_OUTLIERS 5U
#define FEWEST_FOR_DRIFT 20U
#define OUTLYING_DEVIATIONS 5
#define OUTLYING_SHARE 0.2 /* of the median, at least */
#define EXPLAINING_NAMES 3U
#define EXPLAINING_SHARE 0.1 /* of a run's excess, at least */
#define LEAST_DRIFT 0.02
#define DRIFT_RISK 0.001

struct values {
	DECLARE_ARRAY(all, double);
};

struct across {
	const struct tally *tally;
	struct distribution times;
	/* The first and last fifths of each stream, and as logarithms over its median. */
	struct values fifth[2], relative[2];
	struct values own; /* of one stream */
	json_t *outliers;
	uint64_t nr_outliers;
};

static void keep_first(json_t *list, size_t count)
{
	while (json_array_size(list) > count)
		json_array_remove(list, json_array_size(list) - 1);
}

/* The names whose self time is furthest over its mean in the other runs. */
static json_t *explain(const struct tally_stream *stream,
		       const struct tally_run *run, double excess)
{
	json_t *names = json_array();

	array_for_each(cell, &run->cells) {
		const struct share *share = cell->share;
		double usual = (share->sum - cell->self_ns) /
			       (double)(MAX(stream->runs, share->runs) - 1);
		json_t *name;

		if (share->row->repeats ||
		    cell->self_ns - usual < EXPLAINING_SHARE * excess)
			continue;
		name = row_json(share->row);
		object_set(&name, "count", count_json(cell->count));
		object_set(&name, "self_ns", rounded_json(cell->self_ns));
		object_set(&name, "excess_ns",
			   rounded_json(cell->self_ns - usual));
		list_add(&names, name);
	}
	names = largest_first(names, "excess_ns");
	keep_first(names, EXPLAINING_NAMES);
	return names;
}

/* @limit is the time beyond which a run of this stream is an outlier. */
static void list_outliers(struct across *across,
			  const struct tally_stream *stream, double median,
			  double limit)
{
	const struct tally *tally = across->tally;

	array_for_each(run, &stream->longest) {
		const struct prof_capture_run *about =
			prof_reader_run(tally->reader, run->index);
		double ns = (double)tally->times[run->index].ns;

		if (ns <= limit)
			break;
		list_add(&across->outliers,
			 json_pack("{sosIsosososfso}", "run",
				   id_json(about->ledger.run), "stream_index",
				   (json_int_t)about->stream, "serial",
				   count_json(about->ledger.serial), "time_ns",
				   count_json(tally->times[run->index].ns),
				   "median_ns", rounded_json(median), "ratio",
				   ns / median, "names",
				   explain(stream, run, ns - median)));
	}
}

static int add_fifths(struct across *across, size_t first, size_t end,
		      double median)
{
	size_t count = across->own.all.count, seen = 0;
	int err = 0;

	for (size_t i = first; !err && i < end; i++) {
		uint64_t ns = across->tally->times[i].ns;
		bool late = seen >= count - count / 5;

		if (ns == PROF_UNKNOWN || (seen++ >= count / 5 && !late))
			continue;
		err = array_push(&across->fifth[late].all, (double)ns) ?:
			      array_push(&across->relative[late].all,
					 log(fmax((double)ns, 1) / median));
	}
	return err;
}

/* Streams may do different work, so each is judged by its own median. */
static int add_stream(struct across *across, const struct tally_stream *stream,
		      size_t first, size_t end)
{
	const struct run_time *times = across->tally->times;
	struct values *own = &across->own;
	double median, limit;

	own->all.count = 0;
	for (size_t i = first; i < end; i++)
		if (times[i].ns != PROF_UNKNOWN &&
		    (array_push(&own->all, (double)times[i].ns) ||
		     distribution_add(&across->times, times[i].ns)))
			return -ENOMEM;
	if (own->all.count < FEWEST_FOR_OUTLIERS)
		return 0;
	median = median_of(own->all.at, own->all.count);
	if (median < 1)
		return 0;
	limit = median +
		fmax(OUTLYING_SHARE * median,
		     OUTLYING_DEVIATIONS *
			     deviation_of(own->all.at, own->all.count, median));
	for (size_t i = first; i < end; i++)
		across->nr_outliers += times[i].ns != PROF_UNKNOWN &&
				       (double)times[i].ns > limit;
	list_outliers(across, stream, median, limit);
	return own->all.count < FEWEST_FOR_DRIFT ?
		       0 :
		       add_fifths(across, first, end, median);
}

static json_t *drift_json(struct across *across)
{
	size_t count = across->fifth[0].all.count;
	double median[2], variance = 0, change;

	if (!count)
		return json_null();
	for (int late = 0; late < 2; late++) {
		double *values = across->relative[late].all.at;

		median[late] = median_of(values, count);
		/* A median varies pi / 2 times as much as a mean. */
		variance += pow(deviation_of(values, count, median[late]), 2) *
			    M_PI_2 / (double)count;
	}
	change = median[1] - median[0];
	return json_pack("{sososfsb}", "first_ns",
			 rounded_json(median_of(across->fifth[0].all.at,
						count)),
			 "last_ns",
			 rounded_json(median_of(across->fifth[1].all.at,
						count)),
			 "ratio", exp(change), "beyond_noise",
			 fabs(change) > fmax(LEAST_DRIFT,
					     student_bound((double)count - 1,
							   DRIFT_RISK) *
						     sqrt(variance)));
}

static json_t *run_time_json(struct across *across)
{
	struct distribution *times = &across->times;

	if (!times->count)
		return json_null();
	return json_pack("{sosososososososo}", "runs", count_json(times->count),
			 "min_ns", count_json(times->min), "p50_ns",
			 count_json(distribution_percentile(times, 50)),
			 "p90_ns",
			 count_json(distribution_percentile(times, 90)),
			 "p99_ns",
			 count_json(distribution_percentile(times, 99)),
			 "max_ns", count_json(times->max), "outliers",
			 count_json(across->nr_outliers), "drift",
			 drift_json(across));
}

int across_attach(const struct tally *tally, json_t **report)
{
	const struct prof_capture_info *info = prof_reader_info(tally->reader);
	struct across across = { .tally = tally, .outliers = json_array() };
	size_t end = 0;
	int err = 0;

	for (size_t i = 0; !err && i < info->streams; i++) {
		size_t first = end;

		while (end < info->runs &&
		       prof_reader_run(tally->reader, end)->stream == i)
			end++;
		err = add_stream(&across, &tally->streams[i], first, end);
	}
	if (!err)
		object_set(report, "run_time", run_time_json(&across));
	across.outliers = largest_first(across.outliers, "ratio");
	object_set(report, "outliers", across.outliers);
	for (int late = 0; late < 2; late++) {
		free(across.fifth[late].all.at);
		free(across.relative[late].all.at);
	}
	free(across.own.all.at);
	distribution_free(&across.times);
	return err || *report ? err : no_memory();
}
