// SPDX-License-Identifier: MIT
/* What each name of span cost, over all threads and runs, and what looks wrong. */
#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <string.h>

#include "analysis/analysis.h"
#include "analysis/distribution.h"
#include "analysis/source.h"

#define CACHED_NAMES 1024U
#define LISTED_OPEN 1000U

enum row_type {
	ROW_SPAN,
	ROW_INSTANT,
	ROW_COUNTER,
	ROW_NOTE,
};

/* Streams number their names apart, so rows go by the text. */
struct row {
	enum row_type type;
	const char *name;
	const char *category; /* empty with none */
	uint64_t count;
	uint64_t unfinished;
	uint64_t total_ns, self_ns;
	struct distribution durations;
	uint64_t last_ns; /* of a counter, as are the rest */
	double last, min, max;
};

struct summary_maker {
	const struct prof_reader *reader;
	const struct prof_span_reader *spans;
	const struct choice *choice;
	void *tree;
	DECLARE_ARRAY(rows, struct row *);
	struct {
		uint32_t stream, name, category;
		struct row *row;
	} cache[CACHED_NAMES];
	json_t *open;
	uint64_t unmatched, never_ended, ends_lost, excess;
};

static int by_text(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	int order = ORDER(a->type, b->type) ?: strcmp(a->name, b->name);

	return order ?: strcmp(a->category, b->category);
}

static void free_row(void *node)
{
	struct row *row = node;

	distribution_free(&row->durations);
	free((char *)row->name);
	free((char *)row->category);
	free(row);
}

static struct row *find_row(struct summary_maker *maker, enum row_type type,
			    const struct prof_span_item *item)
{
	char name[PROF_SPAN_LABEL_SIZE], category[PROF_SPAN_LABEL_SIZE];
	struct row key = {
		.type = type,
		.name = prof_span_label(maker->reader, item->stream, item->name,
					name),
		.category = item->category ?
				    prof_span_label(maker->reader, item->stream,
						    item->category, category) :
				    "",
	};
	struct row **found = tfind(&key, &maker->tree, by_text), *row;

	if (found)
		return *found;
	row = malloc(sizeof(*row));
	if (!row)
		return NULL;
	*row = key;
	row->name = strdup(key.name);
	row->category = strdup(key.category);
	if (!row->name || !row->category ||
	    !tsearch(row, &maker->tree, by_text)) {
		free_row(row);
		return NULL;
	}
	return array_push(&maker->rows, row) ? NULL : row;
}

/* Null with no memory. */
static struct row *row_of(struct summary_maker *maker, enum row_type type,
			  const struct prof_span_item *item)
{
	__typeof__(&maker->cache[0]) entry =
		&maker->cache[(item->name + 31 * item->stream) % CACHED_NAMES];

	if (!entry->row || entry->row->type != type ||
	    entry->stream != item->stream || entry->name != item->name ||
	    entry->category != item->category)
		*entry = (__typeof__(*entry)){ item->stream, item->name,
					       item->category,
					       find_row(maker, type, item) };
	maker->excess += item->name == PROF_SPAN_NAME_EXCESS;
	return entry->row;
}

static void list_open(struct summary_maker *maker, const struct row *row,
		      const struct prof_span_item *item)
{
	const char *thread =
		prof_span_thread_name(maker->spans, item->stream, item->thread);

	if (maker->never_ended++ >= LISTED_OPEN)
		return;
	list_add(&maker->open,
		 json_pack("{sIsIsososIsoso}", "stream_index",
			   (json_int_t)item->stream, "thread",
			   (json_int_t)item->thread, "thread_name",
			   thread ? text_json(thread) : json_null(), "name",
			   text_json(row->name), "depth",
			   (json_int_t)item->depth, "start_ns",
			   count_json(item->start_ns), "at_least_ns",
			   count_json(time_between(item->start_ns,
						   item->end_ns))));
}

static int add_span(struct summary_maker *maker,
		    const struct prof_span_item *item)
{
	struct row *row;

	if (item->flags & PROF_SPAN_UNMATCHED) {
		maker->unmatched++;
		return 0;
	}
	row = row_of(maker, ROW_SPAN, item);
	if (!row)
		return no_memory();
	if (item->flags & PROF_SPAN_UNFINISHED) {
		row->unfinished++;
		if (item->flags & PROF_SPAN_END_LOST)
			maker->ends_lost++;
		else
			list_open(maker, row, item);
		return 0;
	}
	row->count++;
	row->total_ns = add_capped(row->total_ns, item->added_ns);
	if (item->self_ns == PROF_UNKNOWN || row->self_ns == PROF_UNKNOWN)
		row->self_ns = PROF_UNKNOWN;
	else
		row->self_ns = add_capped(row->self_ns, item->self_ns);
	return distribution_add(&row->durations, item->end_ns - item->start_ns);
}

static void add_level(struct row *row, const struct prof_span_item *item)
{
	double value = span_level(item->value).real;

	row->min = row->count ? fmin(row->min, value) : value;
	row->max = row->count ? fmax(row->max, value) : value;
	row->count++;
	if (item->start_ns >= row->last_ns) {
		row->last_ns = item->start_ns;
		row->last = value;
	}
}

static int add_item(void *context, const struct prof_span_item *item)
{
	struct summary_maker *maker = context;
	struct row *row;

	if (item->type == PROF_SPAN_NOTE && !row_of(maker, ROW_NOTE, item))
		return no_memory();
	if (!choice_has_run(maker->choice, item->run) ||
	    !choice_has_time(maker->choice, item->start_ns, item->end_ns))
		return 0;
	if (item->type == PROF_SPAN_END || item->type == PROF_SPAN_ASYNC_END)
		return add_span(maker, item);
	if (item->type != PROF_SPAN_INSTANT && item->type != PROF_SPAN_COUNTER)
		return 0;
	row = row_of(maker,
		     item->type == PROF_SPAN_INSTANT ? ROW_INSTANT :
						       ROW_COUNTER,
		     item);
	if (!row)
		return no_memory();
	if (row->type == ROW_COUNTER)
		add_level(row, item);
	else
		row->count++;
	return 0;
}

static json_t *level_json(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *figures_json(struct row *row)
{
	struct distribution *durations = &row->durations;

	if (row->type == ROW_INSTANT)
		return json_object();
	if (row->type == ROW_COUNTER)
		return json_pack("{sososo}", "min", level_json(row->min), "max",
				 level_json(row->max), "last",
				 level_json(row->last));
	return json_pack("{sssosososososo}", "kind", "span", "unfinished",
			 count_json(row->unfinished), "total_ns",
			 count_json(row->count ? row->total_ns : PROF_UNKNOWN),
			 "self_ns",
			 count_json(row->count ? row->self_ns : PROF_UNKNOWN),
			 "p50_ns",
			 count_json(distribution_percentile(durations, 50)),
			 "p99_ns",
			 count_json(distribution_percentile(durations, 99)),
			 "max_ns",
			 count_json(row->count ? durations->max :
						 PROF_UNKNOWN));
}

static json_t *rows_json(const struct summary_maker *maker, enum row_type type,
			 const char *order)
{
	json_t *list = json_array();

	array_for_each(at, &maker->rows) {
		struct row *row = *at;
		json_t *item;

		if (row->type != type)
			continue;
		item = json_pack("{sososo}", "name", text_json(row->name),
				 "category",
				 *row->category ? text_json(row->category) :
						  json_null(),
				 "count", count_json(row->count));
		object_merge(&item, figures_json(row));
		list_add(&list, item);
	}
	return largest_first(list, order);
}

static bool is_cut(const char *name)
{
	size_t length = strlen(name);

	return length + 4 > PROF_MAX_LABEL &&
	       !strncmp(name + length - PROF_LABEL_MARK, "...#", 4);
}

static void warn_of(json_t **warnings, uint64_t count, const char *what)
{
	if (count)
		list_add(warnings, json_sprintf("%s: %" PRIu64, what, count));
}

static void add_warnings(const struct summary_maker *maker, json_t **warnings)
{
	uint64_t cut = 0, nameless = 0;

	array_for_each(at, &maker->rows) {
		const struct row *row = *at;

		cut += is_cut(row->name);
		if (!strcmp(row->name, PROF_SPAN_MISSING_TEXT))
			nameless += row->count + row->unfinished;
		if (row->type == ROW_NOTE)
			list_add(warnings, text_json(row->name));
	}
	warn_of(warnings, maker->never_ended,
		"spans that never ended, left out of the times");
	warn_of(warnings, maker->ends_lost,
		"spans whose ends may be among the lost records, left out of the times");
	warn_of(warnings, maker->unmatched,
		"ends of spans with no beginning in the capture");
	warn_of(warnings, nameless,
		"events with a null or empty name, kept as " PROF_SPAN_MISSING_TEXT);
	warn_of(warnings, cut,
		"names longer than 4,096 bytes, cut and marked with ...#");
	warn_of(warnings, maker->excess,
		"events past a process's 65,536 names or 32 MiB of them, kept as " PROF_SPAN_EXCESS_TEXT);
}

static bool any_span_may_be_missing(const struct summary_maker *maker)
{
	const struct prof_capture_run *run;

	for (size_t i = 0; (run = prof_reader_run(maker->reader, i)); i++)
		if (run->ledger.verdict != PROF_VERDICT_COMPLETE &&
		    choice_has_run(maker->choice, run->ledger.run) &&
		    stream_has_spans(prof_reader_stream(maker->reader,
							run->stream)))
			return true;
	return !prof_reader_info(maker->reader)->intact;
}

static void attach(struct summary_maker *maker, json_t **report)
{
	size_t threads = prof_span_reader_threads(maker->spans);
	json_t *warnings = json_array();

	add_warnings(maker, &warnings);
	object_set(report, "warnings", warnings);
	object_set(report, "summary", rows_json(maker, ROW_SPAN, "total_ns"));
	if (!threads)
		return;
	object_set(report, "spans",
		   json_pack("{sosbsososO}", "threads", count_json(threads),
			     "partial", any_span_may_be_missing(maker),
			     "instants", rows_json(maker, ROW_INSTANT, "count"),
			     "counters", rows_json(maker, ROW_COUNTER, "count"),
			     "open", maker->open));
}

int spans_attach(const struct prof_reader *reader, json_t **report,
		 const struct choice *choice)
{
	struct summary_maker *maker = calloc(1, sizeof(*maker));
	struct prof_span_reader *spans = NULL;
	int err;

	if (!maker)
		return no_memory();
	err = prof_span_reader_open(reader, &spans);
	maker->reader = reader;
	maker->spans = spans;
	maker->choice = choice;
	maker->open = json_array();
	err = err ?: prof_span_reader_walk(spans, add_item, maker);
	if (!err)
		attach(maker, report);
	json_decref(maker->open);
	tdestroy(maker->tree, free_row);
	free(maker->rows.at);
	free(maker);
	prof_span_reader_close(spans);
	return err || *report ? err : no_memory();
}
