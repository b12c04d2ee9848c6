// SPDX-License-Identifier: MIT
/* A tally's rows as the report lists them. */
#include <inttypes.h>
#include <math.h>

#include "analysis/summary.h"
#include "analysis/tally.h"

json_t *row_json(const struct name_row *row)
{
	return json_pack("{sososo}", "kind", text_json(row->key.kind), "name",
			 text_json(row_name(row)), "category",
			 *row->key.category ? text_json(row->key.category) :
					      json_null());
}

static json_t *level_json(const struct name_row *row, double value)
{
	return row->count && isfinite(value) ? json_real(value) : json_null();
}

static json_t *figures_json(struct name_row *row)
{
	struct distribution *durations = &row->durations;

	if (row->key.type == ROW_INSTANT)
		return json_object();
	if (row->key.type == ROW_COUNTER)
		return json_pack("{sososo}", "min", level_json(row, row->min),
				 "max", level_json(row, row->max), "last",
				 level_json(row, row->last));
	return json_pack("{sosososososososo}", "unfinished",
			 count_json(row->unfinished), "untimed",
			 count_json(row->untimed), "total_ns",
			 count_json(row->count ? row->total_ns : PROF_UNKNOWN),
			 "self_ns",
			 count_json(row->count ? row->self_ns : PROF_UNKNOWN),
			 "p50_ns",
			 count_json(distribution_percentile(durations, 50)),
			 "p99_ns",
			 count_json(distribution_percentile(durations, 99)),
			 "max_ns",
			 count_json(row->count ? durations->max : PROF_UNKNOWN),
			 "longest",
			 row->longest_in ? run_key_json(row->longest_in) :
					   json_null());
}

static bool has_records(const struct name_row *row)
{
	return row->count || row->unfinished || row->untimed;
}

json_t *rows_json(const struct tally *tally, enum row_type type,
		  bool of_threads)
{
	json_t *list = json_array();

	array_for_each(at, &tally->rows) {
		struct name_row *row = *at;
		json_t *item;

		if (row->key.type != type ||
		    (type != ROW_DURATION &&
		     row->key.of_threads != of_threads) ||
		    !has_records(row))
			continue;
		item = row_json(row);
		object_set(&item, "count", count_json(row->count));
		object_set(&item, "partial",
			   json_boolean(tally_partial(tally, &row->key)));
		object_merge(&item, figures_json(row));
		list_add(&list, item);
	}
	return largest_first(list, type == ROW_DURATION ? "total_ns" : "count");
}

static json_t *histogram_json(const struct distribution *durations)
{
	json_t *bars = json_array();
	uint64_t counts[HISTOGRAM_BARS];

	distribution_histogram(durations, counts);
	for (unsigned int bar = 0; bar < HISTOGRAM_BARS; bar++)
		if (counts[bar])
			list_add(&bars,
				 json_pack("[oo]",
					   count_json(histogram_floor(bar)),
					   count_json(counts[bar])));
	return bars;
}

json_t *histograms_json(const struct tally *tally, size_t most)
{
	json_t *order = json_array(), *all = json_array(), *item;
	size_t i;

	array_for_each(row, &tally->rows)
		if ((*row)->key.type == ROW_DURATION && has_records(*row))
			list_add(&order,
				 json_pack("{sIso}", "row",
					   (json_int_t)(row - tally->rows.at),
					   "total_ns",
					   count_json((*row)->total_ns)));
	order = largest_first(order, "total_ns");
	for (i = 0; i < most && (item = json_array_get(order, i)); i++) {
		size_t row = json_integer_value(json_object_get(item, "row"));

		list_add(&all, histogram_json(&tally->rows.at[row]->durations));
	}
	all = drop_if(!order, all);
	json_decref(order);
	return all;
}

void warn_of(json_t **warnings, uint64_t count, const char *what)
{
	if (count)
		list_add(warnings, json_sprintf("%s: %" PRIu64, what, count));
}

static void warn_of_clocks(const struct prof_reader *reader, json_t **warnings)
{
	char text[CLOCK_WARNING_SIZE];

	for (size_t at = 0; next_clock_warning(reader, &at, text);)
		list_add(warnings, json_string(text));
}

int tally_attach(const struct tally *tally, json_t **report)
{
	json_t *warnings = json_array();
	uint64_t untimed = 0, unfinished = 0;

	array_for_each(row, &tally->rows) {
		untimed += (*row)->untimed;
		if (!(*row)->key.of_threads)
			unfinished += (*row)->unfinished;
	}
	warn_of_clocks(tally->reader, &warnings);
	warn_of(&warnings, untimed,
		"records whose times cannot be trusted, left out of the figures");
	warn_of(&warnings, unfinished,
		"scopes whose ends are not here, left out of the times");
	warn_of(&warnings, tally->excess,
		"records past 65,536 names, kept as " TALLY_OTHER_NAMES);
	object_set(report, "summary", rows_json(tally, ROW_DURATION, false));
	object_set(report, "instants", rows_json(tally, ROW_INSTANT, false));
	object_set(report, "counters", rows_json(tally, ROW_COUNTER, false));
	object_set(report, "lagging", lagging_json(tally));
	spans_attach(tally, report, &warnings);
	object_set(report, "warnings", warnings);
	return *report ? across_attach(tally, report) : no_memory();
}
