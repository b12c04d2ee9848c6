// SPDX-License-Identifier: MIT
/* What got slower, and what faster? docs/report.md gives the method. */
#include <math.h>
#include <string.h>

#include "analysis/diff.h"
#include "analysis/report.h"
#include "analysis/tally.h"

#define RISK 0.05 /* that any interval misses its ratio */
#define FEWEST_RUNS 5U /* for their spread to stand for the noise */
#define ROUNDING 1e-9

enum {
	OLD,
	NEW,
	SIDES
};

static const char *const side_names[SIDES] = { "old", "new" };

struct comparison {
	struct prof_diff *diff;
	struct choice choices[SIDES];
	struct tally *tallies[SIDES];
	size_t common; /* names */
};

/* Welch's interval for the difference of two logarithms; NaN if there is none. */
static double margin_of(const struct estimate side[SIDES], double risk)
{
	double variance = side[OLD].variance + side[NEW].variance;

	if (!side[OLD].freedom || !side[NEW].freedom)
		return NAN;
	if (variance <= 0)
		return 0;
	return sqrt(variance) *
	       student_bound(pow(variance, 2) / (pow(side[OLD].variance, 2) /
							 side[OLD].freedom +
						 pow(side[NEW].variance, 2) /
							 side[NEW].freedom),
			     risk);
}

static json_t *exp_json(double logarithm)
{
	return isfinite(exp(logarithm)) ? json_real(exp(logarithm)) :
					  json_null();
}

/* The records that a side lost may be its slow ones: it is never the faster. */
static json_t *change_json(const struct estimate side[SIDES],
			   const bool partial[SIDES], double risk)
{
	double change = side[NEW].mean - side[OLD].mean,
	       margin = margin_of(side, risk);
	const char *verdict = "same";

	if ((partial[NEW] && change < 0) || (partial[OLD] && change > 0))
		change = NAN;
	if (change - margin > ROUNDING)
		verdict = "slower";
	else if (change + margin < -ROUNDING)
		verdict = "faster";
	else if (isnan(change + margin) || partial[OLD] || partial[NEW])
		verdict = "unknown";
	return json_pack("{sssosososbsoso}", "verdict", verdict, "ratio",
			 exp_json(change), "low", exp_json(change - margin),
			 "high", exp_json(change + margin), "partial",
			 partial[OLD] || partial[NEW], "old_ns",
			 isnan(change) && partial[OLD] ?
				 json_null() :
				 rounded_json(exp(side[OLD].mean)),
			 "new_ns",
			 isnan(change) && partial[NEW] ?
				 json_null() :
				 rounded_json(exp(side[NEW].mean)));
}

static struct estimate estimate_of(const struct name_row *row, bool over_runs)
{
	struct estimate estimate =
		series_estimate(over_runs ? &row->by_run : &row->by_call);

	if (!over_runs) {
		estimate.mean = fmax(estimate.mean, 1);
		estimate.variance /= estimate.mean * estimate.mean;
		estimate.mean = log(estimate.mean);
	}
	return estimate;
}

static json_t *name_json(const struct comparison *comparison,
			 const struct name_row *const rows[SIDES])
{
	bool over_runs = rows[OLD]->by_run.count >= FEWEST_RUNS &&
			 rows[NEW]->by_run.count >= FEWEST_RUNS;
	json_t *item = row_json(rows[NEW]);
	struct estimate estimates[SIDES];
	bool partial[SIDES];

	for (int side = 0; side < SIDES; side++) {
		estimates[side] = estimate_of(rows[side], over_runs);
		partial[side] = tally_partial(comparison->tallies[side],
					      &rows[side]->key);
	}
	object_merge(&item, change_json(estimates, partial,
					RISK / (double)comparison->common));
	object_merge(&item,
		     json_pack("{sssosososo}", "over",
			       over_runs ? "runs" : "calls", "old_count",
			       count_json(rows[OLD]->count), "new_count",
			       count_json(rows[NEW]->count), "old_runs",
			       count_json(rows[OLD]->by_run.count), "new_runs",
			       count_json(rows[NEW]->by_run.count)));
	return item;
}

static bool is_timed(const struct name_row *row)
{
	return row && row->key.type == ROW_DURATION && row->count;
}

static const struct name_row *counterpart(const struct comparison *comparison,
					  int side, const struct name_row *row)
{
	const struct name_row *other =
		tally_find(comparison->tallies[!side], &row->key);

	return is_timed(row) && is_timed(other) ? other : NULL;
}

/* Those beyond the noise come first, and a halving weighs as a doubling. */
static double weight_of(const json_t *change)
{
	const json_t *ratio = json_object_get(change, "ratio");
	const char *verdict =
		json_string_value(json_object_get(change, "verdict"));

	if (!json_is_real(ratio))
		return -1;
	return fabs(log(json_real_value(ratio))) +
	       (!strcmp(verdict, "slower") || !strcmp(verdict, "faster") ?
			1000 :
			0);
}

static json_t *changes_json(struct comparison *comparison)
{
	json_t *changes = json_array(), *change;
	size_t i;

	array_for_each(row, &comparison->tallies[NEW]->rows)
		comparison->common += !!counterpart(comparison, NEW, *row);
	array_for_each(row, &comparison->tallies[NEW]->rows) {
		const struct name_row *const rows[SIDES] = {
			counterpart(comparison, NEW, *row), *row
		};

		if (!rows[OLD])
			continue;
		change = name_json(comparison, rows);
		object_set(&change, "weight", json_real(weight_of(change)));
		list_add(&changes, change);
	}
	changes = largest_first(changes, "weight");
	json_array_foreach(changes, i, change)
		json_object_del(change, "weight");
	return changes;
}

/* The names that only @side has. They are partial if the other may have lost them. */
static json_t *only_json(struct comparison *comparison, int side)
{
	json_t *names = json_array();

	array_for_each(at, &comparison->tallies[side]->rows) {
		const struct name_row *row = *at;
		bool partial;
		json_t *item;

		if (!is_timed(row))
			continue;
		partial = tally_partial(comparison->tallies[!side], &row->key);
		comparison->diff->partial |=
			partial ||
			tally_partial(comparison->tallies[side], &row->key);
		if (counterpart(comparison, side, row))
			continue;
		item = row_json(row);
		object_merge(&item,
			     json_pack("{sososb}", "count",
				       count_json(row->count), "total_ns",
				       count_json(row->total_ns), "partial",
				       partial));
		list_add(&names, item);
	}
	return largest_first(names, "total_ns");
}

static bool lacks_any(const struct tally *tally)
{
	const struct prof_capture_info *info = prof_reader_info(tally->reader);

	for (size_t i = 0; i < info->streams; i++)
		if (tally->streams[i].partial)
			return true;
	return !info->intact && !tally->choice->nr_runs;
}

static json_t *run_time_json(const struct comparison *comparison)
{
	struct estimate estimates[SIDES];
	bool partial[SIDES];

	for (int side = 0; side < SIDES; side++) {
		const struct tally *tally = comparison->tallies[side];

		if (!tally->by_run.count)
			return json_null();
		estimates[side] = series_estimate(&tally->by_run);
		partial[side] = lacks_any(tally);
	}
	return change_json(estimates, partial, RISK);
}

static size_t count_files(const struct prof_reader *reader)
{
	size_t count = 0;

	while (prof_reader_path(reader, count))
		count++;
	return count;
}

static json_t *side_json(const struct tally *tally, const char *name,
			 json_t **warnings)
{
	const struct choice *choice = tally->choice;
	uint64_t left_out = 0;
	char what[128];

	array_for_each(row, &tally->rows)
		left_out += (*row)->untimed + (*row)->unfinished;
	snprintf(what, sizeof(what),
		 "records of the %s side that did not end, or whose times cannot be trusted, left out",
		 name);
	warn_of(warnings, left_out, what);
	if (lacks_any(tally))
		list_add(warnings,
			 json_sprintf("the %s side may lack records, so it is not shown as faster: see 'profring report', and choose complete runs",
				      name));
	return json_pack("{sosososssb}", "files",
			 count_json(count_files(tally->reader)), "file",
			 text_json(prof_reader_path(tally->reader, 0)), "runs",
			 count_json(tally->runs), "verdict",
			 prof_verdict_name(prof_reader_verdict(tally->reader,
							       choice->runs,
							       choice->nr_runs)),
			 "partial", lacks_any(tally));
}

static int compare(struct comparison *comparison)
{
	json_t **document = &comparison->diff->document;
	json_t *warnings = json_array();

	*document = json_object();
	for (int side = 0; side < SIDES; side++)
		object_set(document, side_names[side],
			   side_json(comparison->tallies[side],
				     side_names[side], &warnings));
	object_set(document, "run_time", run_time_json(comparison));
	object_set(document, "changes", changes_json(comparison));
	object_set(document, "added", only_json(comparison, NEW));
	object_set(document, "removed", only_json(comparison, OLD));
	if (!comparison->common)
		list_add(&warnings,
			 json_string("the two sides have no name with durations in common"));
	object_set(document, "warnings", warnings);
	return *document ? 0 : no_memory();
}

static int open_side(struct comparison *comparison, int side,
		     const struct prof_report_options *given)
{
	const struct prof_reader *reader = comparison->diff->readers[side];
	struct prof_report_options options;
	int err = options_copy(&options, given);

	if (err)
		return err;
	if (options.kind || options.task || options.function || options.flags)
		return prof_fail(-EINVAL,
				 "a comparison can be narrowed only to runs and times");
	err = choice_init(&comparison->choices[side], reader, &options);
	if (err == -ENOENT)
		return prof_fail(err, "the %s side: %s", side_names[side],
				 strdupa(prof_last_error()));
	return err   ?:
		       tally_open(reader, &comparison->choices[side],
				  &comparison->tallies[side]);
}

int prof_diff_open(const struct prof_reader *before,
		   const struct prof_report_options *before_options,
		   const struct prof_reader *after,
		   const struct prof_report_options *after_options,
		   struct prof_diff **out)
{
	struct prof_diff *diff = calloc(1, sizeof(*diff));
	struct comparison comparison = { .diff = diff };
	int err;

	if (!diff)
		return no_memory();
	diff->readers[OLD] = before;
	diff->readers[NEW] = after;
	err = open_side(&comparison, OLD, before_options);
	err = err ?: open_side(&comparison, NEW, after_options);
	err = err ?: compare(&comparison);
	for (int side = 0; side < SIDES; side++) {
		tally_close(comparison.tallies[side]);
		choice_free(&comparison.choices[side]);
	}
	if (err)
		prof_diff_close(diff);
	else
		*out = diff;
	return err;
}

void prof_diff_close(struct prof_diff *diff)
{
	if (diff)
		json_decref(diff->document);
	free(diff);
}

json_t *prof_diff_json(const struct prof_diff *diff)
{
	return diff->document;
}

int prof_diff_check(const struct prof_diff *diff, double percent)
{
	json_t *changes = json_object_get(diff->document, "changes"), *change;
	const json_t *worst = NULL;
	size_t i, count = 0;
	bool judged = false;

	if (isnan(percent))
		return prof_fail(-EINVAL, "the margin is not a number");
	json_array_foreach(changes, i, change) {
		const json_t *low = json_object_get(change, "low");

		judged |= json_is_number(low);
		if (json_number_value(low) <= 1 + percent / 100 + ROUNDING)
			continue;
		worst = worst ?: change;
		count++;
	}
	if (worst)
		return prof_fail(-ERANGE,
				 "%zu name%s slower by more than %g%%; %.200s takes %.3g times as long",
				 count, count == 1 ? " is" : "s are", percent,
				 json_string_value(json_object_get(worst,
								   "name")),
				 json_number_value(json_object_get(worst,
								   "ratio")));
	if (diff->partial)
		return prof_fail(-ENODATA,
				 "records may be missing, so it cannot be told");
	if (!json_array_size(changes))
		return prof_fail(-ENODATA, "there is no name to compare");
	if (!judged)
		return prof_fail(-ENODATA,
				 "no name has two calls on each side, so the noise is unknown");
	return 0;
}
