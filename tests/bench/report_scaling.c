// SPDX-License-Identifier: MIT
/* The time and memory that "profring report" takes for a large capture. */
#include <fcntl.h>
#include <ftw.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <profring/capture.h>
#include <profring/collectors.h>
#include <profring/span_records.h>

#include "spans/internal.h"
#include "support/rig.h"

#define MAX_CORES 100U
#define BATCH 1000U /* records in a buffer */
#define TICK_HZ 50000000ULL
#define NS_PER_TICK ((double)NS_PER_S / TICK_HZ)
/* A task takes from 1 to so many ticks, each as often as the others. */
#define LONGEST 499U

static char folder[32] = "build/bench/report.XXXXXX";

static struct {
	uint64_t runs, tasks, spans; /* the second in each run */
	uint64_t cores,
		edge; /* each task waits for the one so many ids before */
} shape;

struct forge {
	struct prof_writer *writer;
	struct prof_counts lanes[MAX_CORES + 1];
	uint64_t seqs[MAX_CORES + 1];
	struct prof_ledger ledger;
};

static void put(struct forge *forge, uint32_t kind, uint32_t core,
		const void *records, uint32_t count)
{
	uint32_t lane = kind ? shape.cores : core;
	const struct prof_buffer buffer = { .records = records,
					    .count = count,
					    .kind = kind,
					    .core = core,
					    .run = forge->ledger.run,
					    .serial = forge->ledger.serial,
					    .seq = forge->seqs[lane]++ };

	rig_check(prof_writer_buffer(forge->writer, &buffer));
	forge->lanes[lane].produced += count;
	forge->lanes[lane].delivered += count;
	forge->ledger.counts.produced += count;
	forge->ledger.counts.delivered += count;
}

/* Task N is the (N / cores)th of core N % cores. A chain's tasks run one at a time. */
static void write_batch(struct forge *forge, uint32_t core, uint64_t first,
			uint32_t count)
{
	static struct prof_task_record tasks[BATCH];
	static struct prof_dep_record deps[BATCH];
	uint32_t edges = 0;

	for (uint32_t i = 0; i < count; i++) {
		uint64_t id = (first + i) * shape.cores + core;
		uint64_t turn = shape.edge == 1 ? id : first + i;
		uint64_t start = (forge->ledger.run * shape.tasks + turn) *
				 (LONGEST + 1);

		tasks[i] = (struct prof_task_record){ start,
						      start + 1 + id % LONGEST,
						      id, i % 2, i };
		if (shape.edge && id >= shape.edge)
			deps[edges++] = (struct prof_dep_record){
				.task = id, .after = id - shape.edge
			};
	}
	put(forge, 0, core, tasks, count);
	if (edges)
		put(forge, 1, 0, deps, edges);
}

static void write_run(struct forge *forge, uint64_t run)
{
	uint64_t each = shape.tasks / shape.cores;

	forge->ledger =
		(struct prof_ledger){ .run = run,
				      .serial = run,
				      .kinds = shape.edge ? 3 : 1,
				      .verdict = PROF_VERDICT_COMPLETE };
	memset(forge->lanes, 0, (shape.cores + 1) * sizeof(*forge->lanes));
	rig_check(prof_writer_run_begin(forge->writer, run, run,
					forge->ledger.kinds));
	for (uint64_t first = 0; first < each; first += BATCH)
		for (uint32_t core = 0; core < shape.cores; core++)
			write_batch(forge, core, first,
				    MIN(BATCH, each - first));
	rig_check(prof_writer_run_end(forge->writer, &forge->ledger,
				      forge->lanes));
}

static void write_tasks(const char *path)
{
	static struct prof_collectors collectors;
	static struct forge forge;
	struct prof_config config = { .size = sizeof(config) };
	const struct prof_clock_pair pair = { 0, NS_PER_S, 0 };
	struct prof_kind kinds[2];
	const struct prof_capture_stream stream = { .size = sizeof(stream),
						    .kinds = kinds,
						    .nr_kinds = 2,
						    .clock = PROF_CLOCK_DEVICE,
						    .tick_hz = TICK_HZ };

	rig_check(prof_collectors_init(&collectors, &config, shape.cores, 1,
				       1));
	kinds[0] = collectors.kind[PROF_KIND_TASK];
	kinds[1] = collectors.kind[PROF_KIND_DEP];
	rig_check(prof_writer_open(path, 0, &stream, &forge.writer));
	prof_writer_clock(forge.writer, &pair);
	for (uint64_t run = 1; run <= shape.runs; run++)
		write_run(&forge, run);
	rig_check(prof_writer_close(forge.writer));
}

/* One thread's marks, as the library writes them, with a task's durations. */
static void write_marks(struct prof_writer *writer, struct prof_counts *lane)
{
	static struct prof_span_mark marks[3 + 2 * BATCH];
	struct prof_buffer buffer = {
		.records = marks, .count = 3 + 2 * BATCH, .run = 1, .serial = 1
	};
	const uint32_t one = 1U << PROF_SPAN_TYPE_BITS;

	for (uint64_t first = 0; first < shape.spans;
	     first += BATCH, buffer.seq++) {
		uint64_t now = (first + 1) * (LONGEST + 1);

		marks[0] =
			(struct prof_span_mark){ now, PROF_SPAN_THREAD | one };
		marks[1] =
			(struct prof_span_mark){ now, PROF_SPAN_THREAD_SEEN };
		marks[2] = (struct prof_span_mark){ now, PROF_SPAN_RESTATE };
		for (uint64_t i = 0; i < BATCH; i++, now += LONGEST + 1) {
			marks[3 + 2 * i] =
				(struct prof_span_mark){ now, PROF_SPAN_BEGIN |
								      9 * one };
			marks[4 + 2 * i] = (struct prof_span_mark){
				now + 1 + (first + i) % LONGEST, PROF_SPAN_END
			};
		}
		rig_check(prof_writer_buffer(writer, &buffer));
		lane->produced += buffer.count;
		lane->delivered += buffer.count;
	}
}

static void write_spans(const char *path)
{
	struct prof_kind kinds[PROF_SPAN_KINDS];
	const struct prof_capture_stream stream = { .size = sizeof(stream),
						    .kinds = kinds,
						    .nr_kinds = PROF_SPAN_KINDS,
						    .clock = PROF_CLOCK_DEVICE,
						    .tick_hz = TICK_HZ };
	struct prof_ledger ledger = { .run = 1,
				      .serial = 1,
				      .verdict = PROF_VERDICT_COMPLETE };
	const struct prof_clock_pair pair = { 0, NS_PER_S, 0 };
	static struct prof_counts lanes[PROF_MAX_LANES];
	struct prof_writer *writer;

	prof_span_kinds_fill(kinds, 1);
	rig_check(prof_writer_open(path, 0, &stream, &writer));
	prof_writer_clock(writer, &pair);
	write_marks(writer, lanes);
	ledger.counts = *lanes;
	rig_check(prof_writer_run_end(writer, &ledger, lanes));
	rig_check(prof_writer_close(writer));
}

static int sweep(const char *path, const struct stat *status, int type,
		 struct FTW *place)
{
	return remove(path);
}

static void remove_folder(void)
{
	nftw(folder, sweep, 4, FTW_DEPTH | FTW_PHYS);
}

static void measure(char **command, const char *output, uint64_t cap_mib)
{
	const struct rlimit cap = { cap_mib << 20, cap_mib << 20 };
	uint64_t start = bench_now_ns();
	struct rusage usage;
	pid_t pid = fork();
	int status;

	if (!pid) {
		if (freopen(output, "w", stdout) &&
		    !(cap_mib && setrlimit(RLIMIT_AS, &cap)))
			execvp(*command, command);
		_exit(127);
	}
	if (wait4(pid, &status, 0, &usage) != pid || status)
		bench_fail("profring %s failed", command[1]);
	bench_metric("seconds", (double)(bench_now_ns() - start) / NS_PER_S);
	bench_metric("cpu_seconds",
		     (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
			     (double)(usage.ru_utime.tv_usec +
				      usage.ru_stime.tv_usec) /
				     1e6);
	bench_metric("peak_mib", (double)usage.ru_maxrss / 1024);
}

static void expect_lines(const char *path, const char *words, uint64_t count)
{
	FILE *file = fopen(path, "re");
	char line[1024];

	while (file && fgets(line, sizeof(line), file))
		count -= !!strstr(line, words);
	if (!file || count)
		bench_fail("the report has '%s' too often or too seldom",
			   words);
	fclose(file);
}

static void check_figures(const char *path)
{
	json_t *report = json_load_file(path, 0, NULL);
	json_int_t count, p50, p99, edges, steps;

	if (json_unpack(report, "{s[{sIsIsI}]}", "summary", "count", &count,
			"p50_ns", &p50, "p99_ns", &p99) ||
	    (uint64_t)count != (shape.spans ?: shape.tasks / 2))
		bench_fail("the summary lacks records");
	bench_metric("percentile_error",
		     fmax(fabs((double)p50 /
				       (ceil(0.5 * LONGEST) * NS_PER_TICK) -
			       1),
			  fabs((double)p99 /
				       (ceil(0.99 * LONGEST) * NS_PER_TICK) -
			       1)));
	if (shape.edge &&
	    (json_unpack(report, "{s[{s{sIs{sI}}}]}", "runs", "deps", "edges",
			 &edges, "critical_path", "tasks", &steps) ||
	     (uint64_t)edges != shape.tasks - shape.edge ||
	     (uint64_t)steps != shape.tasks / shape.edge))
		bench_fail("the critical path is wrong");
	json_decref(report);
}

int main(int argc, char **argv)
{
	char input[64], output[64], trace[64], flag[32];
	char *export[8] = { "profring", "export", input, "--format",
			    "ctf",	"-o",	  trace, NULL };
	char *report[5] = { "profring", "report", input, flag, NULL };
	const char *form;

	bench_init(argc, argv);
	form = bench_word("form", "text"); /* or ctf, or a flag of the report */
	shape.runs = bench_number("runs", 1);
	shape.tasks = bench_number("tasks", 1000000);
	shape.spans = bench_number("spans", 0);
	shape.edge = bench_number("edge", 0);
	shape.cores = shape.tasks < (uint64_t)MAX_CORES * BATCH ? 2 : MAX_CORES;
	if (!mkdtemp(folder))
		bench_fail("cannot make %s: %m", folder);
	atexit(remove_folder);
	snprintf(input, sizeof(input), "%s/in", folder);
	snprintf(output, sizeof(output), "%s/out", folder);
	snprintf(trace, sizeof(trace), "%s/trace", folder);
	snprintf(flag, sizeof(flag), "--%s", strcmp(form, "text") ? form : "");
	(shape.spans ? write_spans : write_tasks)(input);

	measure(strcmp(form, "ctf") ? report : export, output,
		bench_number("cap_mib", 0));
	if (!strcmp(form, "json") && shape.runs == 1)
		check_figures(output);
	else if (!strcmp(form, "json"))
		expect_lines(output, "\"span_ns\"", shape.runs);
	else if (strcmp(form, "ctf") != 0)
		expect_lines(output, "Verdict: complete", 1);
	bench_fact("form", form);
	return bench_finish((double)(shape.spans ?: shape.runs * shape.tasks),
			    shape.spans ? "span" : "task");
}
