// SPDX-License-Identifier: MIT
/* Reports of many runs, and of runs too large to keep; and edges that runs share. */
#include <jansson.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <cmocka.h>

#include "analysis/report.h"
#include "analysis/source.h"

#define CORES 3
#define LANES (5 * CORES + 6)
#define HELD 64 /* records, at most, in a buffer */
#define TIMELINE PROF_TIMELINE_KINDS
#define EDGES (1U << PROF_KIND_DEP)

struct lane {
	char records[HELD * sizeof(struct prof_task_record)];
	uint32_t kind, core, count;
	uint64_t seq;
};

static struct {
	struct prof_collectors collectors;
	struct prof_writer *writer;
	struct lane lanes[LANES];
	struct prof_counts counts[LANES];
	struct prof_ledger ledger;
	unsigned int seed;
	char path[32];
	int fd;
} the;

static int begin(void **state)
{
	const struct prof_capture_stream stream = {
		.size = sizeof(stream),
		.kinds = the.collectors.kind,
		.nr_kinds = PROF_COLLECTOR_KINDS
	};
	struct prof_config config = {};

	memset(&the, 0, sizeof(the));
	the.fd = memfd_create("capture", MFD_CLOEXEC);
	snprintf(the.path, sizeof(the.path), "/proc/self/fd/%d", the.fd);
	return prof_collectors_init(&the.collectors, &config, CORES, 1, 1) ?:
		       prof_writer_open(the.path, PROF_WRITER_OVERWRITE,
					&stream, &the.writer);
}

static void flush(struct lane *lane)
{
	const struct prof_buffer buffer = { .records = lane->records,
					    .count = lane->count,
					    .kind = lane->kind,
					    .core = lane->core,
					    .seq = lane->seq++,
					    .run = the.ledger.run,
					    .serial = the.ledger.serial };

	assert_int_equal(prof_writer_buffer(the.writer, &buffer), 0);
	lane->count = 0;
}

/* Each lane fills its buffers at its own pace, so records come far out of order. */
static void put(uint32_t kind, uint32_t core, const void *record)
{
	size_t size = the.collectors.kind[kind].record_size, index = core;
	struct lane *lane;

	if (!(the.ledger.kinds >> kind & 1))
		return;
	for (uint32_t i = 0; i < kind; i++)
		index += the.collectors.kind[i].lanes;
	lane = &the.lanes[index];
	lane->kind = kind;
	lane->core = core;
	memcpy(lane->records + lane->count++ * size, record, size);
	the.counts[index].produced = ++the.counts[index].delivered;
	the.ledger.counts.produced = ++the.ledger.counts.delivered;
	if (lane->count == HELD || !(rand_r(&the.seed) % 40))
		flush(lane);
}

static void begin_run(uint64_t run, uint32_t kinds)
{
	the.ledger = (struct prof_ledger){ .run = run,
					   .serial = run,
					   .kinds = kinds,
					   .verdict = PROF_VERDICT_COMPLETE };
	memset(the.counts, 0, sizeof(the.counts));
}

static void end_run(void)
{
	for (size_t i = 0; i < LANES; i++)
		if (the.lanes[i].count)
			flush(&the.lanes[i]);
	assert_int_equal(prof_writer_run_end(the.writer, &the.ledger,
					     the.counts),
			 0);
}

/* The @graph decides the edges, and with @ids how far apart the tasks' ids are. */
static void write_run(uint64_t run, uint32_t kinds, uint32_t tasks,
		      unsigned int graph, uint64_t ids)
{
	uint64_t *ends = calloc(tasks, sizeof(*ends)), free_at[CORES] = {};

	begin_run(run, kinds);
	for (uint32_t i = 0; i < tasks; i++) {
		uint32_t core = rand_r(&the.seed) % CORES;
		uint64_t ready = 1000 + 5000ULL * i, start;

		put(PROF_KIND_SUBMIT, 0,
		    &(struct prof_submit_record){ ready - 9, ready, i * ids });
		for (int n = 0; i && n < 2; n++) {
			uint32_t after = i - 1 - rand_r(&graph) % MIN(i, 20);

			put(PROF_KIND_DEP, 0,
			    &(struct prof_dep_record){ i * ids, after * ids, n,
						       0 });
			ready = MAX(ready, ends[after]);
		}
		start = MAX(ready, free_at[core]) + 10 +
			rand_r(&the.seed) % 3000;
		ends[i] = start + 1000 + rand_r(&the.seed) % 20000 +
			  (i % 777 ? 0 : 100000 + i);
		free_at[core] = ends[i] + 5;
		put(PROF_KIND_TASK, core,
		    &(struct prof_task_record){ start, ends[i], i * ids, i % 3,
						i % 4 });
		put(PROF_KIND_DISPATCH, 0,
		    &(struct prof_dispatch_record){ ready, start - 3,
						    ends[i] + 2, core, i % 4 });
	}
	end_run();
	free(ends);
}

static struct prof_reader *finish(void)
{
	const char *path = the.path;
	struct prof_reader *reader;

	assert_int_equal(prof_writer_close(the.writer), 0);
	assert_int_equal(prof_reader_open(&path, 1, NULL, &reader), 0);
	close(the.fd);
	return reader;
}

/* The "runs" of the JSON as it is written. A @fold_at of 0 leaves the usual. */
static json_t *runs_of(const struct prof_reader *reader, size_t fold_at)
{
	struct prof_report *report;
	json_t *document, *runs;
	FILE *out = tmpfile();

	assert_int_equal(prof_report_open(reader, NULL, &report), 0);
	report->fold_at = fold_at ?: report->fold_at;
	assert_int_equal(prof_report_write_json(report, out), 0);
	rewind(out);
	document = json_loadf(out, 0, NULL);
	assert_non_null(document);
	runs = json_incref(json_object_get(document, "runs"));
	json_decref(document);
	fclose(out);
	prof_report_close(report);
	return runs;
}

static json_t *analysis(const json_t *runs, size_t index, const char *key)
{
	return json_object_get(json_array_get(runs, index), key);
}

static double take_idle_share(const json_t *runs)
{
	json_t *timeline = analysis(runs, 0, "timeline");
	double share =
		json_real_value(json_object_get(timeline,
						"idle_while_ready_share"));

	json_object_del(timeline, "idle_while_ready_share");
	return share;
}

static void a_run_in_parts_gives_what_it_gives_whole(void **state)
{
	static const uint64_t ids[] = { 1, 4093, 1ULL << 32,
					0x9e3779b97f4a7c15ULL };

	for (unsigned int seed = 0; seed < 8; seed++) {
		struct prof_reader *reader;
		json_t *whole, *parts;
		double share;

		assert_int_equal(begin(state), 0);
		the.seed = seed;
		write_run(1, TIMELINE | EDGES, seed < 4 ? 500 : 12000, seed,
			  ids[seed % 4]);
		reader = finish();
		whole = runs_of(reader, 0);
		parts = runs_of(reader, 300);
		share = take_idle_share(whole);
		assert_true(share > 0.05 &&
			    fabs(take_idle_share(parts) / share - 1) < 0.01);
		assert_true(json_is_object(json_object_get(analysis(whole, 0,
								    "deps"),
							   "critical_path")));
		assert_true(json_equal(whole, parts));
		json_decref(whole);
		json_decref(parts);
		prof_reader_close(reader);
	}
}

static void runs_are_written_in_order_however_they_end(void **state)
{
	struct prof_reader *reader;
	json_t *runs;

	assert_int_equal(begin(state), 0);
	for (uint64_t i = 0; i < 700; i++) {
		uint64_t run = 1 + (i + 1) * 333 % 700;

		write_run(run, TIMELINE, 1 + run % 5, 0, 1);
	}
	reader = finish();
	runs = runs_of(reader, 0);
	assert_int_equal(json_array_size(runs), 700);
	for (size_t run = 1; run <= 700; run++) {
		assert_int_equal(json_integer_value(analysis(runs, run - 1,
							     "run")),
				 run);
		assert_int_equal(json_integer_value(json_object_get(
					 analysis(runs, run - 1, "timeline"),
					 "tasks")),
				 1 + run % 5);
	}
	json_decref(runs);
	prof_reader_close(reader);
}

static void edges_serve_the_runs_that_have_their_tasks(void **state)
{
	struct prof_reader *reader;

	assert_int_equal(begin(state), 0);
	write_run(1, EDGES, 200, 7, 1);
	write_run(2, EDGES, 200, 8, 1);
	write_run(3, TIMELINE | EDGES, 200, 8, 1);
	write_run(4, TIMELINE, 200, 7, 1);
	write_run(5, TIMELINE, 200, 8, 1);
	write_run(6, TIMELINE, 200, 8, 2); /* other ids */
	write_run(7, TIMELINE, 500, 8, 1); /* more tasks */
	write_run(8, TIMELINE, 200, 9, 1); /* another graph */
	reader = finish();
	for (size_t fold_at = 0; fold_at <= 100; fold_at += 100) {
		json_t *runs = runs_of(reader, fold_at);

		for (size_t index = 3; index < 5; index++) {
			json_int_t lender, edges, steps;

			assert_int_equal(json_unpack(analysis(runs, index,
							      "deps"),
						     "{s{sI}sIs{sI}}",
						     "edges_from", "run",
						     &lender, "edges", &edges,
						     "critical_path", "tasks",
						     &steps),
					 0);
			assert_int_equal(lender, index - 2);
			assert_int_equal(edges, 398);
			assert_in_range(steps, 10, 200);
		}
		assert_true(json_is_null(json_object_get(analysis(runs, 2,
								  "deps"),
							 "edges_from")));
		for (size_t index = 5; index < 8; index++)
			assert_null(analysis(runs, index, "deps"));
		json_decref(runs);
	}
	prof_reader_close(reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_run_in_parts_gives_what_it_gives_whole),
		cmocka_unit_test(runs_are_written_in_order_however_they_end),
		cmocka_unit_test(edges_serve_the_runs_that_have_their_tasks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
