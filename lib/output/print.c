// SPDX-License-Identifier: MIT
/* The analyses as text. It is made from their JSON, so the two agree. */
#include <string.h>

#include "analysis/digest.h"
#include "output/ledger.h"
#include "output/overview.h"
#include "output/warps.h"
#include "output/words.h"

static struct word percent(const json_t *object, const char *key)
{
	struct word word = { "unknown" };

	if (get(object, key))
		snprintf(word.s, sizeof(word.s), "%.1f%%",
			 100 * real(object, key));
	return word;
}

static struct word place(const json_t *scope)
{
	struct word word = { "no known scope" };

	if (scope)
		snprintf(word.s, sizeof(word.s), "%.1023s (%.200s:%.20s)",
			 text(scope, "name").s, text(scope, "file").s,
			 text(scope, "line").s);
	return word;
}

static void heading(FILE *out, const json_t *run, const char *collector)
{
	print_run_name(out, "\nRun", run);
	fprintf(out, ", %s%s: ", collector,
		json_is_true(get(get(run, collector), "partial")) ?
			" (partial: records may be missing)" :
			"");
}

static void print_functions(FILE *out, const json_t *functions)
{
	const json_t *item;

	if (json_array_size(functions))
		fprintf(out, "  %-20s %9s %10s %10s %10s %10s %12s %10s\n",
			"function", "tasks", "total", "exec p50", "exec p99",
			"exec max", "latency p50", "wait p50");
	for (size_t i = 0; (item = row(out, functions, i)); i++) {
		const json_t *execution = get(item, "execution");

		fprintf(out, "  %-20s %9s %10s %10s %10s %10s %12s %10s\n",
			text(item, "name").s, text(item, "tasks").s,
			duration(item, "total_ns").s,
			duration(execution, "p50_ns").s,
			duration(execution, "p99_ns").s,
			duration(execution, "max_ns").s,
			duration(get(item, "latency"), "p50_ns").s,
			duration(get(item, "wait"), "p50_ns").s);
	}
}

static void print_slow_task(FILE *out, const json_t *task)
{
	fprintf(out,
		"slow task %s (%s, core %s) took %s, where the median is %s\n",
		text(task, "task").s, text(task, "function").s,
		text(task, "core").s, duration(task, "execution_ns").s,
		duration(task, "median_ns").s);
}

static void print_if_any(FILE *out, const json_t *object, const char *key,
			 const char *what)
{
	if (real(object, key))
		fprintf(out, "  %s: %s\n", what, text(object, key).s);
}

static void print_timeline(FILE *out, const json_t *timeline)
{
	const json_t *item;
	size_t i;

	if (!get(timeline, "tasks")) {
		fputs("none of its tasks' records is here\n", out);
		return;
	}
	fprintf(out, "%s tasks in %s\n", text(timeline, "tasks").s,
		duration(timeline, "span_ns").s);
	print_functions(out, get(timeline, "functions"));
	fprintf(out, "  use of each core:");
	json_array_foreach(get(timeline, "cores"), i, item)
		fprintf(out, "%s %s",
			i && i % 8 == 0 ? "\n                   " : "",
			percent(item, "busy_share").s);
	fprintf(out, "\n  share of time with a core idle and work ready: %s\n",
		percent(timeline, "idle_while_ready_share").s);
	for (i = 0; (item = row(out, get(timeline, "core_types"), i)); i++)
		fprintf(out,
			"  cores of type %s: %s, with %s tasks, %s busy; one idle and their work ready: %s\n",
			text(item, "name").s, text(item, "cores").s,
			text(item, "tasks").s, percent(item, "busy_share").s,
			percent(item, "idle_while_ready_share").s);
	for (i = 0; (item = row(out, get(timeline, "phases"), i)); i++)
		fprintf(out, "  scheduler phase %s: %s for %s tasks\n",
			text(item, "name").s, duration(item, "total_ns").s,
			text(item, "tasks").s);
	print_if_any(out, timeline, "untimed",
		     "tasks whose times cannot be trusted, left out of the times");
	print_if_any(out, timeline, "without_dispatch",
		     "tasks with no dispatch");
	print_if_any(out, timeline, "without_execution",
		     "dispatches with no task");
	json_array_foreach(get(timeline, "slow_tasks"), i, item) {
		fprintf(out, "  ");
		print_slow_task(out, item);
	}
}

static void print_counter(FILE *out, const json_t *function, const char *name,
			  const json_t *counter)
{
	fprintf(out, "  %-20s %-26s %14s %12s %10s\n", text(function, "name").s,
		name, text(counter, "total").s, text(counter, "per_task").s,
		get(counter, "per_cycle") ? text(counter, "per_cycle").s : "-");
}

static void print_pmu(FILE *out, const json_t *pmu)
{
	const json_t *functions = get(pmu, "functions"), *item, *counter;
	size_t n;

	fprintf(out, "%zu functions\n", json_array_size(functions));
	if (json_array_size(functions))
		fprintf(out, "  %-20s %-26s %14s %12s %10s\n", "function",
			"counter", "total", "per task", "per cycle");
	for (size_t i = 0; (item = row(out, functions, i)); i++) {
		if (get(get(item, "cycles"), "per_task"))
			print_counter(out, item, "cycles", get(item, "cycles"));
		json_array_foreach(get(item, "counters"), n, counter)
			print_counter(out, item, text(counter, "name").s,
				      counter);
	}
}

static void print_deps(FILE *out, const json_t *deps)
{
	const json_t *path = get(deps, "critical_path");

	if (!get(deps, "tasks")) {
		fputs("none of its records is here\n", out);
		return;
	}
	fprintf(out, "%s tasks, %s edges", text(deps, "tasks").s,
		text(deps, "edges").s);
	if (get(deps, "edges_from"))
		print_run_name(out, ", recorded in run",
			       get(deps, "edges_from"));
	putc('\n', out);
	print_if_any(out, deps, "repeated_ids",
		     "ids that ran more than once, each taken as one task");
	if (!path) {
		fputs("  the critical path needs the timeline's records\n",
		      out);
		return;
	}
	fprintf(out, "  critical path%s: %s tasks in %s\n",
		json_is_true(get(path, "partial")) ? " (partial)" : "",
		text(path, "tasks").s, duration(path, "length_ns").s);
	fprintf(out, "    %10s computing\n", duration(path, "compute_ns").s);
	fprintf(out, "    %10s waiting for data",
		duration(path, "data_wait_ns").s);
	if (real(path, "unsubmitted_ns"))
		fprintf(out, ", of which %s to be submitted",
			duration(path, "unsubmitted_ns").s);
	fprintf(out, "\n    %10s waiting for a core\n",
		duration(path, "core_wait_ns").s);
}

static void print_nonfinite(FILE *out, const char *what, const json_t *first)
{
	const json_t *finite = get(first, "inputs_finite"), *index;
	size_t i;

	fprintf(out, "first %s %s task %s (%s, core %s), in argument %s at [",
		what, text(first, "moment").s, text(first, "task").s,
		text(first, "function").s, text(first, "core").s,
		text(first, "arg").s);
	json_array_foreach(get(first, "index"), i, index)
		fprintf(out, "%s%s", i ? ", " : "", plain(index).s);
	fprintf(out, "]%s\n",
		json_is_true(finite) ? "; its inputs were finite" : "");
}

static const char *const nonfinites[][2] = { { "first_nan", "NaN" },
					     { "first_infinity", "infinity" } };

static void print_args(FILE *out, const json_t *args)
{
	fprintf(out, "%s tensors, %s bytes\n", text(args, "tensors").s,
		text(args, "bytes").s);
	print_if_any(out, args, "metadata_only",
		     "tensors of which only the metadata was saved");
	print_if_any(out, args, "cut", "tensors cut to the limit");
	print_if_any(out, args, "missing", "tensors with a piece missing");
	print_if_any(out, args, "not_finite",
		     "tensors with a NaN or an infinity");
	if (!real(args, "not_finite"))
		fputs("  no NaN or infinity in what was saved\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(nonfinites); i++) {
		if (!get(args, nonfinites[i][0]))
			continue;
		fprintf(out, "  ");
		print_nonfinite(out, nonfinites[i][1],
				get(args, nonfinites[i][0]));
	}
}

static void print_resource(FILE *out, const json_t *resource)
{
	fprintf(out, "%s %s at %s", text(resource, "name").s,
		json_is_true(get(resource, "exhausted")) ? "is exhausted" :
							   "peaks",
		text(resource, "peak").s);
	if (get(resource, "capacity"))
		fprintf(out, " of %s", text(resource, "capacity").s);
	fprintf(out, " in %s on %s\n", place(get(resource, "scope")).s,
		text(resource, "thread").s);
}

static void print_scopes(FILE *out, const json_t *scopes)
{
	const json_t *all = get(scopes, "scopes"), *item;

	fprintf(out, "%zu scopes\n", json_array_size(all));
	if (json_array_size(all))
		fprintf(out, "  %9s %10s %10s %10s  %s\n", "count",
			"unfinished", "total", "max", "scope");
	for (size_t i = 0; (item = row(out, all, i)); i++)
		fprintf(out, "  %9s %10s %10s %10s  %s\n",
			text(item, "count").s, text(item, "unfinished").s,
			duration(item, "total_ns").s,
			duration(item, "max_ns").s, place(item).s);
	for (size_t i = 0; (item = row(out, get(scopes, "resources"), i));
	     i++) {
		fprintf(out, "  ");
		print_resource(out, item);
	}
}

static const struct {
	const char *key;
	void (*print)(FILE *out, const json_t *analysis);
} collectors[] = {
	{ "timeline", print_timeline }, { "pmu", print_pmu },
	{ "deps", print_deps },		{ "args", print_args },
	{ "scopes", print_scopes },
};

/* Sentences are longer than any name, and so are not cut. */
static void print_sentence(FILE *out, const char *before, const json_t *object,
			   const char *key)
{
	fputs(before, out);
	prof_text_print(out, json_string_value(get(object, key)), SIZE_MAX);
	putc('\n', out);
}

static void print_run(FILE *out, const json_t *run)
{
	for (size_t i = 0; i < ARRAY_SIZE(collectors); i++) {
		if (!get(run, collectors[i].key))
			continue;
		heading(out, run, collectors[i].key);
		collectors[i].print(out, get(run, collectors[i].key));
		if (collectors[i].print == print_timeline && get(run, "bound"))
			print_sentence(out, "  ", get(run, "bound"), "text");
	}
}

static void print_finding(FILE *out, const json_t *finding)
{
	const char *what = json_string_value(get(finding, "what"));
	const json_t *item = get(finding, "item");

	print_run_name(out, "  run", finding);
	fputs(": ", out);
	if (!strcmp(what, "resource"))
		print_resource(out, item);
	else if (!strcmp(what, "slow task"))
		print_slow_task(out, item);
	else
		print_nonfinite(out, what, item);
}

/* What must not go unseen because its run is not shown in full. */
static void print_findings(FILE *out, const struct digest *digest)
{
	const json_t *finding;
	size_t i;

	if (digest->nr_findings)
		fputs("\nIn the other runs:\n", out);
	for (i = 0; i < ROWS && (finding = json_array_get(digest->findings, i));
	     i++)
		print_finding(out, finding);
	print_left_out(out, digest->nr_findings, i);
}

static bool same(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(get(a, key), get(b, key));
}

/* Of a few runs in full, and of many the findings. */
static void print_runs(FILE *out, const struct digest *digest)
{
	const json_t *unfinished = digest->unfinished ? digest->main : NULL,
		     *run;
	size_t i;

	if (digest->analysed <= RUNS_IN_FULL) {
		print_run(out, unfinished);
		json_array_foreach(digest->first, i, run)
			if (run != unfinished)
				print_run(out, run);
		return;
	}
	fprintf(out, "\nOf %zu runs, this is the %s. --run N shows another.\n",
		digest->analysed,
		unfinished ? "unfinished one" :
		real(get(digest->main, "timeline"), "span_ns") ? "longest" :
								 "first");
	print_run(out, digest->main);
	print_findings(out, digest);
}

static bool is_unfinished(const json_t *report, const json_t *span)
{
	const json_t *run;
	size_t i;

	json_array_foreach(get(report, "unfinished"), i, run)
		if (same(run, span, "stream_index"))
			return true;
	return false;
}

/* Those of the stream of @run; or with null, of streams whose runs all ended. */
static void print_open_spans(FILE *out, const json_t *report, const json_t *run)
{
	json_t *chosen = json_array(), *span;
	const json_t *item;
	size_t i;

	json_array_foreach(get(get(report, "spans"), "open"), i, span)
		if (run ? same(run, span, "stream_index") :
			  !is_unfinished(report, span))
			json_array_append(chosen, span);
	for (i = 0;
	     (item = run ? json_array_get(chosen, i) : row(out, chosen, i));
	     i++)
		fprintf(out,
			"  thread %s (%s) was still inside %s, after at least %s\n",
			text(item, "thread").s, text(item, "thread_name").s,
			text(item, "name").s, duration(item, "at_least_ns").s);
	json_decref(chosen);
}

static void print_spans(FILE *out, const json_t *report)
{
	const json_t *spans = get(report, "spans"), *item;
	size_t i;

	fputs("\nSpans of ", out);
	if (real(spans, "threads"))
		fprintf(out, "%s thread%s", text(spans, "threads").s,
			real(spans, "threads") == 1 ? "" : "s");
	json_array_foreach(get(get(report, "gpu"), "devices"), i, item)
		fprintf(out, "%sa GPU whose timer steps by %s",
			i || real(spans, "threads") ? ", and " : "",
			duration(item, "resolution_ns").s);
	fprintf(out, "%s\n",
		json_is_true(get(spans, "partial")) ?
			" (partial: records may be missing)" :
			"");
	print_events(out, spans);
	print_open_spans(out, report, NULL);
}

static void print_standing(FILE *out, const json_t *run)
{
	const json_t *item;
	size_t i;

	json_array_foreach(get(run, "inside"), i, item) {
		fprintf(out, "  %s was still inside %s, after at least %s",
			text(item, "thread").s, place(item).s,
			duration(item, "at_least_ns").s);
		if (real(item, "age_ns") > 2 * real(item, "at_least_ns"))
			fprintf(out, "; it began %s before the capture ends",
				duration(item, "age_ns").s);
		putc('\n', out);
	}
	for (i = 0; (item = row(out, get(run, "last_records"), i)); i++) {
		fprintf(out, "  %s last recorded %s", text(item, "core").s,
			text(item, "kind").s);
		if (get(item, "name"))
			fprintf(out, " %s", text(item, "name").s);
		if (get(item, "age_ns"))
			fprintf(out, ", %s before the capture ends",
				duration(item, "age_ns").s);
		putc('\n', out);
	}
}

static bool is_first_of_stream(const json_t *runs, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (same(json_array_get(runs, i), json_array_get(runs, index),
			 "stream_index"))
			return false;
	return true;
}

/* What a dump or a salvage is read for. */
static void print_unfinished(FILE *out, const json_t *report)
{
	const json_t *runs = get(report, "unfinished"), *run;

	for (size_t i = 0; (run = row(out, runs, i)); i++) {
		print_run_name(out, "\nRun", run);
		fputs(" was not seen to end", out);
		if (get(run, "at_least_ns"))
			fprintf(out, ", after at least %s",
				duration(run, "at_least_ns").s);
		if (real(run, "dropped_at_least"))
			fprintf(out,
				"; its producers dropped at least %s records",
				text(run, "dropped_at_least").s);
		putc('\n', out);
		print_standing(out, run);
		if (is_first_of_stream(runs, i))
			print_open_spans(out, report, run);
	}
}

static void print_budgets(FILE *out, const json_t *budgets)
{
	const json_t *item;
	size_t i;

	json_array_foreach(budgets, i, item) {
		fprintf(out,
			"\nThe budget of kind %s, %s, first ran out in lane %s",
			text(item, "kind").s, duration(item, "budget_ns").s,
			text(item, "lane").s);
		if (get(item, "after_ns"))
			fprintf(out, ", in a wait that began %s",
				duration(item, "after_ns").s);
		print_run_name(out,
			       get(item, "after_ns") ? " into run" : " in run",
			       item);
		if (get(item, "period_ns"))
			fprintf(out, ".\n  It renews every %s.\n",
				duration(item, "period_ns").s);
		else
			fputs(".\n  From then on the lane dropped instead of waiting, until the run ended. budget_period_ns renews it.\n",
			      out);
	}
}

static int print_analyses(FILE *out, const struct prof_report *whole)
{
	const json_t *report = whole->document;
	struct digest digest;
	int err;

	print_other_names(out, report);
	if (get(report, "spans"))
		print_spans(out, report);
	fflush(out); /* the rest may be long in coming */
	err = digest_make(whole, &digest);
	if (!err)
		print_runs(out, &digest);
	digest_free(&digest);
	print_warnings(out, report);
	return err;
}

static void print_verdict(FILE *out, const json_t *report)
{
	const json_t *cost = get(report, "profiler_cost"), *doubt;
	size_t i;

	fprintf(out, "Verdict: %s (%s)\n", text(report, "verdict").s,
		text(report, "headline").s);
	json_array_foreach(get(report, "doubts"), i, doubt) {
		print_sentence(out, "", doubt, "text");
		print_sentence(out, "  ", doubt, "advice");
	}
	if (cost)
		print_sentence(out, "", cost, "text");
	if (json_is_true(get(cost, "felt")))
		print_sentence(out, "  ", cost, "advice");
}

int prof_report_print(const struct prof_report *report, FILE *out)
{
	locale_t callers = locale_enter();
	int err = 0;

	print_verdict(out, report->document);
	print_unfinished(out, report->document);
	print_open_warps(out, get(report->document, "gpu"));
	if (report->tally)
		print_overview(out, report);
	print_ledgers(out, report);
	print_budgets(out, get(report->document, "spent_budgets"));
	if (report->tally)
		err = print_analyses(out, report);
	locale_leave(callers);
	return err;
}
