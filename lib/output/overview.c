// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "analysis/summary.h"
#include "analysis/tally.h"
#include "output/overview.h"
#include "output/words.h"

#define FIRST_NAMES 10U
#define ALL_NAMES 50U
#define FINDINGS 3U /* of each sort */

static void print_names(FILE *out, const json_t *summary, size_t from,
			size_t to)
{
	const json_t *item;

	fprintf(out, "  %10s %10s %10s %10s %10s %10s  %-8s %s\n", "count",
		"total", "self", "p50", "p99", "max", "kind", "name");
	for (size_t i = from; i < to && (item = json_array_get(summary, i));
	     i++) {
		fprintf(out, "  %10s %10s %10s %10s %10s %10s  %-8s ",
			text(item, "count").s, duration(item, "total_ns").s,
			duration(item, "self_ns").s, duration(item, "p50_ns").s,
			duration(item, "p99_ns").s, duration(item, "max_ns").s,
			text(item, "kind").s);
		print_name(out, item);
		if (get(item, "warp_share"))
			fprintf(out, " (%.1f%% of the warps' time)",
				100 * real(item, "warp_share"));
		putc('\n', out);
	}
}

static void print_summary(FILE *out, const json_t *summary, uint64_t runs)
{
	size_t count = json_array_size(summary), i;
	bool partial = false;
	const json_t *item;

	if (!count)
		return;
	json_array_foreach(summary, i, item)
		partial |= json_is_true(get(item, "partial"));
	fprintf(out, "\nBy name, over %" PRIu64 " run%s%s\n", runs,
		plural(runs),
		partial ? " (partial: records may be missing)" : "");
	print_names(out, summary, 0, FIRST_NAMES);
	if (count > FIRST_NAMES)
		fprintf(out, "  and %zu more, below\n", count - FIRST_NAMES);
}

static void print_lag(FILE *out, const struct prof_reader *reader,
		      const json_t *lag)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(reader, (size_t)real(lag, "stream_index"));
	char shown[SHOWN_SIZE];

	fprintf(out, "Lagging: stream %s (%s", text(lag, "stream_index").s,
		name_shown(shown, stream->program));
	fprintf(out, ", pid %" PRIu64 " on %s", stream->pid,
		name_shown(shown, stream->host));
	fprintf(out, ", device %s) takes %.1f%% longer in %s ",
		name_shown(shown, stream->device),
		100 * (real(lag, "ratio") - 1), text(lag, "kind").s);
	print_name(out, lag);
	fprintf(out, ": %s, where the other%s %s\n", duration(lag, "self_ns").s,
		real(lag, "others") == 1 ? " takes" : "s take",
		duration(lag, "others_ns").s);
}

static void print_drift(FILE *out, const json_t *drift)
{
	double ratio = real(drift, "ratio");

	if (!drift)
		return;
	if (json_is_true(get(drift, "beyond_noise")))
		fprintf(out, "Drift: runs get %.1f%% %s", 100 * fabs(ratio - 1),
			ratio > 1 ? "longer" : "shorter");
	else
		fputs("No drift beyond the noise", out);
	fprintf(out,
		": the median is %s in the first fifth of them, and %s in the last\n",
		duration(drift, "first_ns").s, duration(drift, "last_ns").s);
}

static void print_outlier(FILE *out, const json_t *outlier)
{
	const json_t *names = get(outlier, "names"), *name;
	size_t i;

	print_run_name(out, "Outlier: run", outlier);
	fprintf(out, " took %s, %.3g times the median",
		duration(outlier, "time_ns").s, real(outlier, "ratio"));
	json_array_foreach(names, i, name) {
		fputs(i ? ", " : "; ", out);
		print_name(out, name);
		fprintf(out, " +%s", duration(name, "excess_ns").s);
	}
	fputs(json_array_size(names) ? "\n" : "; no one name explains it\n",
	      out);
}

static void print_run_time(FILE *out, const json_t *time,
			   const json_t *outliers)
{
	size_t count = (size_t)real(time, "outliers");
	size_t shown = MIN(json_array_size(outliers), FINDINGS);

	fprintf(out, "Time of a run: min %s, p50 %s, p90 %s, p99 %s, max %s\n",
		duration(time, "min_ns").s, duration(time, "p50_ns").s,
		duration(time, "p90_ns").s, duration(time, "p99_ns").s,
		duration(time, "max_ns").s);
	print_drift(out, get(time, "drift"));
	for (size_t i = 0; i < shown; i++)
		print_outlier(out, json_array_get(outliers, i));
	if (count > shown)
		fprintf(out,
			"  and %zu more outlier%s; --json lists each stream's %u longest\n",
			count - shown, plural(count - shown), TALLY_LONGEST);
}

void print_overview(FILE *out, const struct prof_report *report)
{
	const json_t *lagging = get(report->document, "lagging");
	const json_t *time = get(report->document, "run_time");
	size_t lags = json_array_size(lagging);

	print_summary(out, get(report->document, "summary"),
		      report->tally->runs);
	if (lags || real(time, "runs") > 1)
		putc('\n', out);
	for (size_t i = 0; i < MIN(lags, FINDINGS); i++)
		print_lag(out, report->reader, json_array_get(lagging, i));
	print_left_out(out, lags, FINDINGS);
	if (real(time, "runs") > 1)
		print_run_time(out, time, get(report->document, "outliers"));
}

/* Spans have a heading of their own, and other kinds say theirs. */
static void print_event(FILE *out, const char *what, const json_t *item,
			bool with_kind)
{
	fprintf(out, "  %10s of %s ", text(item, "count").s, what);
	print_name(out, item);
	if (with_kind && !json_equal(get(item, "kind"), get(item, "name")))
		fprintf(out, " (%s)", text(item, "kind").s);
}

void print_events(FILE *out, const json_t *holder)
{
	bool with_kind = !get(holder, "threads");
	const json_t *item;

	for (size_t i = 0; (item = row(out, get(holder, "instants"), i)); i++) {
		print_event(out, "instant", item, with_kind);
		putc('\n', out);
	}
	for (size_t i = 0; (item = row(out, get(holder, "counters"), i)); i++) {
		print_event(out, "counter", item, with_kind);
		fprintf(out, ": from %s to %s, last %s\n", text(item, "min").s,
			text(item, "max").s, text(item, "last").s);
	}
}

void print_other_names(FILE *out, const json_t *document)
{
	const json_t *summary = get(document, "summary");

	if (json_array_size(summary) > FIRST_NAMES) {
		fputs("\nThe other names\n", out);
		print_names(out, summary, FIRST_NAMES, ALL_NAMES);
		print_left_out(out, json_array_size(summary), ALL_NAMES);
	}
	if (json_array_size(get(document, "instants")) ||
	    json_array_size(get(document, "counters")))
		fputs("\nInstants and counters\n", out);
	print_events(out, document);
}
