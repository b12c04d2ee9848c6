// SPDX-License-Identifier: MIT
/* A page has a line for every run, and the records of as many as fit. */
#include <string.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/detail.h"
#include "analysis/summary.h"
#include "analysis/tally.h"
#include "output/html/html.h"

#define DETAIL_BYTES (12U << 20) /* unless one run alone takes more */
#define MOST_RUNS 1000U /* in detail, if those are all */
#define SOME_RUNS 200U /* if they are not */
#define FEW_STEPS 8U
#define MOST_NAMES 5000U /* of each list */
#define MOST_LANES 5000U /* that lost records, in the other runs */

/* For a first guess at how many runs fit. */
#define BYTES_A_RECORD 4
#define BYTES_A_LANE 50

enum {
	RUN_CHOSEN = 1 << 2, /* above its verdict */
	RUN_FAILED_QUEUE = 1 << 3,
};

struct page {
	struct detail detail;
	struct prof_extent capture;
	struct ranked_runs ranked;
	size_t count; /* of those, that are in detail */
};

static int by_time(const void *left, const void *right)
{
	const struct prof_extent *a = left, *b = right;

	return ORDER(a->first_ns, b->first_ns);
}

static void merge_windows(struct detail *detail)
{
	struct prof_extent *at = detail->windows.at;
	size_t kept = 0;

	array_sort(&detail->windows, by_time);
	array_for_each(window, &detail->windows) {
		if (kept && window->first_ns <= at[kept - 1].last_ns)
			at[kept - 1].last_ns =
				MAX(at[kept - 1].last_ns, window->last_ns);
		else
			at[kept++] = *window;
	}
	detail->windows.count = kept;
}

/* Gives *@item its "from" and "to", which may lie before the origin. */
static void add_window(struct detail *detail, json_t **item,
		       struct prof_extent window)
{
	if (window.first_ns > window.last_ns)
		return;
	object_merge(item,
		     json_pack("{sIsI}", "from",
			       (json_int_t)(window.first_ns - detail->origin),
			       "to",
			       (json_int_t)(window.last_ns - detail->origin)));
	*item = drop_if(array_push(&detail->windows, window), *item);
}

/* Sets the detail's runs and windows, and describes them. */
static json_t *choose(struct page *page)
{
	struct detail *detail = &page->detail;
	json_t *about = json_object(), *list = json_array();

	detail->windows.count = 0;
	for (size_t i = 0; i < page->ranked.all.count; i++)
		detail->wanted[page->ranked.all.at[i]] = i < page->count;
	for (size_t i = 0; i < page->count; i++) {
		size_t index = page->ranked.all.at[i];
		json_t *item = json_pack("{sI}", "index", (json_int_t)index);

		add_window(detail, &item,
			   run_window(detail->report, index, &page->capture));
		list_add(&list, item);
	}
	object_set(&about, "runs", list);
	/* Records of no run may lie anywhere. */
	if (page->count == page->ranked.chosen &&
	    !detail->report->choice.nr_runs)
		add_window(detail, &about,
			   choice_cut(&detail->report->choice, page->capture));
	merge_windows(detail);
	return about;
}

/* The tracks have all of a path's steps, so a long list of them would only take room. */
static int put_run(void *context, json_t *run)
{
	json_t *path =
		json_object_get(json_object_get(run, "deps"), "critical_path");
	const struct detail *detail = context;
	int err;

	if (json_array_size(json_object_get(path, "steps")) > FEW_STEPS)
		json_object_del(path, "steps");
	html_begin_data(detail->out, "run-%zu",
			run_index_of(detail->report->reader, run));
	err = html_put_json(detail->out, run);
	html_end_data(detail->out);
	return err;
}

static int put_detail(struct page *page)
{
	struct detail *detail = &page->detail;
	json_t *about = choose(page);
	int err = lanes_attach(detail->report->reader, &about, detail->wanted,
			       MOST_LANES);

	html_begin_data(detail->out, "detail");
	err = err ?: html_put_json(detail->out, about);
	html_end_data(detail->out);
	json_decref(about);
	err = err   ?:
		      runs_wanted(detail->report, detail->wanted, put_run,
				  detail);
	return err				     ?:
		       html_write_collectors(detail) ?:
						       html_write_events(detail);
}

static size_t guess_count(const struct page *page)
{
	const struct prof_reader *reader = page->detail.report->reader;
	size_t most = page->ranked.all.count, count = 0;
	double bytes = 0;

	if (most < page->ranked.chosen)
		most = MIN(most, SOME_RUNS);
	for (; count < most; count++) {
		const struct prof_capture_run *run =
			prof_reader_run(reader, page->ranked.all.at[count]);

		bytes += BYTES_A_RECORD * (double)run->ledger.counts.delivered +
			 BYTES_A_LANE *
				 (double)prof_reader_stream(reader, run->stream)
					 ->lanes;
		if (count && bytes > DETAIL_BYTES &&
		    !choice_is_timed(&page->detail.report->choice))
			break;
	}
	return count;
}

/* Only writing them tells how large the runs are. If they do not fit, fewer must. */
static int put_what_fits(FILE *out, struct page *page)
{
	page->count = guess_count(page);
	while (page->count > 1) {
		size_t size = 0;
		char *text = NULL;
		int err;

		page->detail.out = open_memstream(&text, &size);
		if (!page->detail.out)
			return no_memory();
		err = put_detail(page);
		if (ferror(page->detail.out) | fclose(page->detail.out))
			err = no_memory();
		if (!err && size <= DETAIL_BYTES)
			fwrite(text, 1, size, out);
		free(text);
		if (err || size <= DETAIL_BYTES)
			return err;
		page->count =
			MAX(page->count * (DETAIL_BYTES / 8 * 7) / size, 1);
	}
	page->detail.out = out;
	return put_detail(page);
}

static void put_runs(FILE *out, const struct prof_report *report)
{
	const struct prof_capture_run *run;
	uint64_t serial = 0, id = 0;

	html_begin_data(out, "runs");
	fprintf(out, "{\"count\":%zu,\"data\":\"",
		prof_reader_info(report->reader)->runs);
	for (size_t i = 0; (run = prof_reader_run(report->reader, i)); i++) {
		const struct prof_ledger *ledger = &run->ledger;
		const struct run_time *time = &report->tally->times[i];

		pack_id(out, &id, ledger->run);
		pack(out, run->stream);
		pack_change(out, &serial, ledger->serial);
		pack(out,
		     ledger->verdict | (time->chosen ? RUN_CHOSEN : 0) |
			     (any_queue_failed(ledger) ? RUN_FAILED_QUEUE : 0));
		pack_count(out, time->ns);
		pack_count(out, ledger->counts.produced);
		pack(out, ledger->counts.delivered);
		for (unsigned int cause = 0;
		     ledger->verdict != PROF_VERDICT_COMPLETE &&
		     cause < PROF_CAUSES;
		     cause++)
			pack_count(out, ledger->counts.lost[cause]);
		pack_count(out, ledger->counts.waited_ns);
	}
	fputs("\"}", out);
	html_end_data(out);
}

/* Gives *@object a shorter list under @key, and returns how much shorter. */
static size_t shorten(json_t **object, const char *key)
{
	json_t *all = json_object_get(*object, key), *some;
	size_t count = json_array_size(all);

	if (count <= MOST_NAMES)
		return 0;
	some = json_array();
	for (size_t i = 0; i < MOST_NAMES; i++)
		list_add(&some, json_incref(json_array_get(all, i)));
	object_set(object, key, some);
	return count - MOST_NAMES;
}

static size_t shorten_lists(json_t **object)
{
	size_t left_out = shorten(object, "summary");

	left_out += shorten(object, "instants");
	return left_out + shorten(object, "counters");
}

static json_t *files_json(const struct prof_reader *reader)
{
	json_t *files = json_array();
	const char *path;

	for (size_t i = 0; (path = prof_reader_path(reader, i)); i++)
		list_add(&files, text_json(path));
	return files;
}

static json_t *causes_json(void)
{
	json_t *causes = json_array();

	for (unsigned int cause = 0; cause < PROF_CAUSES; cause++)
		list_add(&causes, json_string(prof_cause_name(cause)));
	return causes;
}

/* The report's document, with what only the page shows. */
static int put_document(FILE *out, const struct page *page)
{
	const struct prof_report *report = page->detail.report;
	json_t *all = whole_copy(report->document), *stages;
	json_t *spans = whole_copy(json_object_get(all, "spans"));
	size_t left_out = shorten_lists(&all) + shorten_lists(&spans);
	int err = stage_times(report->reader, &stages);

	if (json_object_get(all, "spans"))
		object_set(&all, "spans", json_incref(spans));
	json_decref(spans);
	shorten(&all, "lagging");
	object_set(&all, "causes", causes_json());
	object_merge(&all,
		     json_pack("{so so so so sI}", "stages", stages, "files",
			       files_json(report->reader), "histograms",
			       histograms_json(report->tally, MOST_NAMES),
			       "names_left_out", count_json(left_out),
			       "length_ns",
			       (json_int_t)time_between(page->capture.first_ns,
							page->capture.last_ns)));
	html_begin_data(out, "report");
	err = err ?: html_put_json(out, all);
	html_end_data(out);
	json_decref(all);
	return err;
}

int html_write_report(FILE *out, const struct prof_report *report)
{
	size_t runs = prof_reader_info(report->reader)->runs;
	struct page page = { .detail = { .report = report,
					 .wanted = calloc(runs + 1,
							  sizeof(bool)) } };
	int err = page.detail.wanted ?
			  prof_reader_extent(report->reader, &page.capture) :
			  no_memory();

	if (page.capture.first_ns != PROF_UNKNOWN)
		page.detail.origin = page.capture.first_ns;
	err = err ?: rank_runs(report, MOST_RUNS, &page.ranked);
	err = err ?: put_document(out, &page);
	if (!err) {
		put_runs(out, report);
		err = put_what_fits(out, &page);
	}
	free(page.ranked.all.at);
	free(page.detail.windows.at);
	free(page.detail.wanted);
	return err;
}
