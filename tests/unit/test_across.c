// SPDX-License-Identifier: MIT
/* Statistics across runs and comparisons, on seeded workloads of a user's kind. */
#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/report.h>

#include "analysis/series.h"

#define NAMES 40
#define MAX_STREAMS 64
#define PLANTED 17

struct record {
	uint64_t start, end;
	uint32_t name, depth;
};

static const struct prof_field fields[] = {
	PROF_FIELD(struct record, start, PROF_U64, PROF_ROLE_TIME),
	PROF_FIELD(struct record, end, PROF_U64, PROF_ROLE_END),
	{ "op", PROF_U32, offsetof(struct record, name), PROF_ROLE_NAME },
	PROF_FIELD(struct record, depth, PROF_U32, PROF_ROLE_COUNTER),
};

static const struct prof_field timeless_fields[] = {
	PROF_FIELD(struct record, end, PROF_U64, PROF_ROLE_DURATION),
	{ "op", PROF_U32, offsetof(struct record, name), PROF_ROLE_NAME },
};

struct workload {
	unsigned int seed, runs, streams, names, calls; /* of a name in a run */
	double noise; /* the deviation of a call's logarithm */
	double spells; /* that of slow spells, which all names share */
	double factor; /* on PLANTED, in the stream and run below */
	unsigned int stream, run; /* a run of 0 is all */
	unsigned int from; /* the first run with the factor */
	double drift; /* by the last run */
	unsigned int lossy; /* every so many runs lose a record */
	const struct record *records; /* these, in one run, and nothing random */
	size_t nr_records;
	bool timeless; /* the kind has no time, and takes @end as a duration */
};

static double normal(unsigned short state[3])
{
	double radius = sqrt(-2 * log(1 - erand48(state)));

	return radius * cos(2 * M_PI * erand48(state));
}

static void write_run(struct prof_writer *writer, uint64_t run,
		      const struct record *records, size_t count, bool lossy)
{
	const struct prof_buffer buffer = {
		.records = records,
		.count = count,
		.run = run,
		.serial = run,
		.seq = run,
		.published = records[count - 1].start ? 0 : 1000000
	};
	const struct prof_ledger ledger = {
		.run = run,
		.serial = run,
		.kinds = 1,
		.verdict = lossy ? PROF_VERDICT_LOSSY : PROF_VERDICT_COMPLETE,
		.counts = { count + lossy,
			    count,
			    { [PROF_LOST_NO_BUFFER] = lossy } },
	};

	assert_int_equal(prof_writer_run_begin(writer, run, run, 1), 0);
	assert_int_equal(prof_writer_buffer(writer, &buffer), 0);
	assert_int_equal(prof_writer_run_end(writer, &ledger, &ledger.counts),
			 0);
}

static void write_runs(struct prof_writer *writer, const struct workload *work,
		       unsigned int stream)
{
	unsigned short state[3] = { 0x330e, stream * 7919, work->seed * 40503 };
	unsigned int names = work->names ?: NAMES,
		     count = names * (work->calls ?: 1);
	struct record *records = calloc(count, sizeof(*records));
	double spell = work->spells * normal(state);
	uint64_t now = 1000;

	for (unsigned int run = 1; run <= work->runs; run++) {
		spell = 0.8 * spell + 0.6 * work->spells * normal(state);
		for (unsigned int i = 0; i < count; i++) {
			double ns = 1e4 * (1 + i % names) *
				    exp(spell + work->noise * normal(state)) *
				    (1 + work->drift * run / work->runs);

			if (work->factor && i % names == PLANTED &&
			    stream == work->stream && run >= work->from &&
			    (!work->run || run == work->run))
				ns *= work->factor;
			records[i] = (struct record){ now, now + llround(ns),
						      i % names, i };
			now = records[i].end;
		}
		write_run(writer, run, records, count,
			  work->lossy && run % work->lossy == 0);
	}
	free(records);
}

static struct prof_reader *record(const struct workload *work)
{
	const struct prof_kind kind = {
		"dma", work->timeless ? timeless_fields : fields,
		work->timeless ? 2 : 4, sizeof(struct record)
	};
	unsigned int streams = work->streams ?: 1;
	const char *names[MAX_STREAMS];
	char paths[MAX_STREAMS][32];
	struct prof_reader *reader;
	int fds[MAX_STREAMS];

	for (unsigned int i = 0; i < streams; i++) {
		const struct prof_capture_stream stream = {
			.size = sizeof(stream),
			.id = i + 1,
			.kinds = &kind,
			.nr_kinds = 1,
			.program = "rank",
			.pid = 1000 + i
		};
		struct prof_writer *writer;

		fds[i] = memfd_create("capture", MFD_CLOEXEC);
		snprintf(paths[i], sizeof(*paths), "/proc/self/fd/%d", fds[i]);
		names[i] = paths[i];
		assert_int_equal(prof_writer_open(names[i],
						  PROF_WRITER_OVERWRITE,
						  &stream, &writer),
				 0);
		if (work->records)
			write_run(writer, 1, work->records, work->nr_records,
				  work->lossy);
		write_runs(writer, work, i);
		assert_int_equal(prof_writer_close(writer), 0);
	}
	assert_int_equal(prof_reader_open(names, streams, NULL, &reader), 0);
	while (streams--)
		close(fds[streams]);
	return reader;
}

/* Of the last report or comparison. */
static json_t *document;
static char *shown;

static int forget(void **state)
{
	json_decref(document);
	free(shown);
	document = NULL;
	shown = NULL;
	return 0;
}

static void report_with(const struct workload *work,
			struct prof_report_options options)
{
	struct prof_reader *reader = record(work);
	struct prof_report *report;
	size_t size;
	FILE *out;

	forget(NULL);
	options.size = sizeof(options);
	out = open_memstream(&shown, &size);
	assert_int_equal(prof_report_open(reader, &options, &report), 0);
	assert_int_equal(prof_report_print(report, out), 0);
	document = json_incref(prof_report_json(report));
	fclose(out);
	prof_report_close(report);
	prof_reader_close(reader);
}

static void report(const struct workload *work)
{
	report_with(work, (struct prof_report_options){});
}

/* Returns what the check says of @percent. */
static int compare(const struct workload *before, const struct workload *after,
		   double percent)
{
	struct prof_reader *readers[] = { record(before), record(after) };
	struct prof_diff *diff;
	int result;

	forget(NULL);
	assert_int_equal(prof_diff_open(readers[0], NULL, readers[1], NULL,
					&diff),
			 0);
	document = json_incref(prof_diff_json(diff));
	result = prof_diff_check(diff, percent);
	prof_diff_close(diff);
	prof_reader_close(readers[0]);
	prof_reader_close(readers[1]);
	return result;
}

/* @path is keys and indices between dots. */
static const json_t *at(const char *path)
{
	const json_t *value = document;
	char *copy = strdupa(path), *key;

	while ((key = strsep(&copy, ".")))
		value = json_is_array(value) ?
				json_array_get(value, strtoul(key, NULL, 10)) :
				json_object_get(value, key);
	return value;
}

static void between(const char *path, double low, double high)
{
	double value = json_number_value(at(path));

	if (!json_is_number(at(path)) || value < low || value > high)
		fail_msg("%s is %g, not from %g to %g", path, value, low, high);
}

static void is(const char *path, double value)
{
	between(path, value, value);
}

static void says(const char *path, const char *text)
{
	assert_string_equal(json_string_value(at(path)) ?: "no text", text);
}

/* The line on which the text first has @words, counting from 1. */
static size_t line_of(const char *words)
{
	const char *found = strstr(shown, words);
	size_t line = 1;

	if (!found)
		fail_msg("no '%s' in:\n%.3000s", words, shown);
	for (const char *c = shown; c < found; c++)
		line += *c == '\n';
	return line;
}

static void students_bounds_are_those_of_the_tables(void **state)
{
	assert_float_equal(student_bound(1, 0.05), 12.706, 0.001);
	assert_float_equal(student_bound(4, 0.01), 4.604, 0.001);
	assert_float_equal(student_bound(29, 0.001), 3.659, 0.001);
}

static void a_threefold_slowdown_comes_first_among_40_names(void **state)
{
	static const unsigned int shapes[][2] = { { 20, 1 },
						  { 5, 8 },
						  { 1, 30 } };

	for (unsigned int seed = 0; seed < 30; seed++) {
		struct workload before = { 2 * seed, shapes[seed % 3][0],
					   .calls = shapes[seed % 3][1],
					   .noise = 0.2 };
		struct workload after = before;

		after.seed++;
		after.factor = 3;
		assert_int_equal(compare(&before, &after, 10), -ERANGE);
		says("changes.0.kind", "dma");
		says("changes.0.name", "op 17");
		says("changes.0.over", before.runs < 5 ? "calls" : "runs");
		between("changes.0.ratio", 2.4, 3.7);
		assert_int_equal(compare(&before, &after, 300), 0);
	}
}

static void five_percent_is_found_with_200_runs_a_side(void **state)
{
	for (unsigned int seed = 0; seed < 20; seed++) {
		const struct workload before = { 2 * seed, 200, .noise = 0.05 };
		const struct workload after = { 2 * seed + 1, 200,
						.noise = 0.05, .factor = 1.05 };

		assert_int_equal(compare(&before, &after, 1), -ERANGE);
		says("changes.0.name", "op 17");
		says("changes.0.verdict", "slower");
		between("changes.0.ratio", 1.03, 1.07);
	}
}

static void a_workload_fails_against_itself_at_most_5_times_in_100(void **state)
{
	static const struct workload shapes[] = {
		{ .runs = 200, .noise = 0.05 },
		{ .runs = 200, .noise = 0.02, .spells = 0.05 },
		{ .runs = 6, .noise = 0.3 },
		{ .runs = 1, .calls = 50, .noise = 0.3 },
	};

	for (size_t shape = 0; shape < ARRAY_SIZE(shapes); shape++) {
		struct workload before = shapes[shape], after = before;
		unsigned int failed = 0;

		for (unsigned int i = 0; i < 100; i++) {
			before.seed = 2 * i;
			after.seed = 2 * i + 1;
			failed += !!compare(&before, &after, 0);
		}
		print_message("shape %zu: %u of 100 failed\n", shape, failed);
		assert_in_range(failed, 0, 5);
	}
}

static void a_side_with_loss_is_never_the_faster(void **state)
{
	const struct workload slow = { .runs = 10, .factor = 2 };
	const struct workload fast = { .runs = 10, .lossy = 10 };
	const struct workload slower = { .runs = 10, .factor = 4, .lossy = 10 };

	assert_int_equal(compare(&slow, &fast, 5), -ENODATA);
	says("changes.39.name", "op 17");
	says("changes.39.verdict", "unknown");
	assert_true(json_is_null(at("changes.39.ratio")));
	assert_true(json_is_null(at("run_time.ratio")));
	assert_int_equal(compare(&fast, &slow, 5), -ENODATA);
	assert_true(json_is_null(at("changes.39.ratio")));
	assert_int_equal(compare(&slow, &slower, 5), -ERANGE);
	says("changes.0.verdict", "slower");
}

static void names_that_came_and_went_are_listed(void **state)
{
	const struct workload few = { .runs = 3, .names = 2 },
			      more = { .runs = 3, .names = 3 };

	assert_int_equal(compare(&few, &more, 0), 0);
	says("added.0.name", "op 2");
	is("added.0.total_ns", 90000);
	assert_null(at("removed.0"));
	compare(&more, &few, 0);
	says("removed.0.name", "op 2");
	assert_null(at("changes.2"));
}

static void the_first_screen_names_the_one_slow_stream_of_64(void **state)
{
	for (unsigned int seed = 0; seed < 4; seed++) {
		struct workload work = { seed, seed % 2 ? 20 : 1, MAX_STREAMS,
					 .calls = seed % 2 ? 1 : 20,
					 .noise = 0.04 };
		char words[64];

		report(&work);
		assert_null(at("lagging.0"));
		work.factor = 1.1;
		work.stream = 5 + 19 * seed;
		report(&work);
		is("lagging.0.stream_index", work.stream);
		says("lagging.0.name", "op 17");
		between("lagging.0.ratio", 1.07, 1.13);
		assert_null(at("lagging.1"));
		snprintf(words, sizeof(words),
			 "Lagging: stream %u (rank, pid %u ", work.stream,
			 1000 + work.stream);
		assert_in_range(line_of(words), 1, 24);
		assert_int_equal(line_of("longer in dma op 17"),
				 line_of(words));
	}
}

static void a_stream_that_turns_slow_lags_but_not_one_with_a_spike(void **state)
{
	struct workload work = { .runs = 20, .streams = 16, .noise = 0.04 };

	work.factor = 2;
	work.stream = 11;
	work.from = 14;
	report(&work);
	is("lagging.0.stream_index", 11);
	says("lagging.0.name", "op 17");
	assert_null(at("lagging.1"));
	work.factor = 50;
	for (work.run = 15; work.run <= 20; work.run += 5) {
		report(&work);
		assert_null(at("lagging.0"));
	}
}

static void streams_that_drift_alike_do_not_lag(void **state)
{
	struct workload work = { 0, 20, 4, 3, .noise = 0.05 };
	unsigned int named = 0;

	for (; work.seed < 100; work.seed++) {
		work.drift = 0.1 * (work.seed % 4);
		report(&work);
		named += !!at("lagging.0");
	}
	assert_in_range(named, 0, 1);
}

static void an_outlying_run_is_explained_by_its_name(void **state)
{
	report(&(struct workload){
		.runs = 500, .noise = 0.05, .factor = 50, .run = 321 });
	is("run_time.outliers", 1);
	is("outliers.0.run", 321);
	says("outliers.0.names.0.name", "op 17");
	between("outliers.0.names.0.excess_ns", 7e6, 11e6);
	assert_null(at("outliers.0.names.1"));
	assert_null(at("outliers.1"));
	assert_true(json_is_false(at("run_time.drift.beyond_noise")));
	assert_in_range(line_of("Outlier: run 321 "), 1, 24);
}

static void drift_is_told_from_noise(void **state)
{
	report(&(struct workload){ .runs = 200, .noise = 0.1, .drift = 0.1 });
	assert_true(json_is_true(at("run_time.drift.beyond_noise")));
	between("run_time.drift.ratio", 1.06, 1.10);
	is("run_time.outliers", 0);
	assert_in_range(line_of("Drift: runs get "), 1, 24);
}

static void runs_that_are_alike_share_a_line(void **state)
{
	report(&(struct workload){ .runs = 20000, .names = 2, .lossy = 2 });
	line_of("10000 runs  complete        20000        20000            0  (in all, of runs 1, 3,");
	assert_in_range(line_of("10000 runs  lossy           30000        20000        10000  no_buffer 10000"),
			1, 30);
	line_of("and 9994 more)");
	assert_int_equal(json_array_size(at("runs")), 20000);
	assert_true(json_is_true(at("summary.0.partial")));
}

static void report_of(const struct record *records, size_t count, bool lossy)
{
	report(&(struct workload){
		.records = records, .nr_records = count, .lossy = lossy });
}

static void self_time_leaves_out_what_lies_inside_in_either_order(void **state)
{
	static const struct record orders[][5] = {
		{ { 20, 30, 2 },
		  { 10, 40, 1 },
		  { 50, 70, 1 },
		  { 1, 101, 0 },
		  { 200, 205, 2 } },
		{ { 1, 101, 0 },
		  { 10, 40, 1 },
		  { 20, 30, 2 },
		  { 50, 70, 1 },
		  { 200, 205, 2 } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(orders); i++) {
		report_of(orders[i], 5, false);
		is("summary.0.total_ns", 100);
		is("summary.0.self_ns", 50);
		is("summary.1.total_ns", 50);
		is("summary.1.self_ns", 40);
		is("summary.2.self_ns", 15);
	}
	report_of(orders[0], 5, true);
	assert_true(json_is_null(at("summary.0.self_ns")));
}

static void a_record_may_enclose_more_than_are_remembered(void **state)
{
	static struct record records[5001];

	for (size_t i = 0; i < 5000; i++)
		records[i] = (struct record){ 10 + 10 * i, 13 + 10 * i, 1 };
	records[5000] = (struct record){ 5, 60005 };
	report_of(records, 5001, false);
	is("summary.0.self_ns", 45000);
	records[5000].start = 1005;
	report_of(records, 5001, false);
	assert_true(json_is_null(at("summary.0.self_ns")));
}

static void records_side_by_side_keep_their_whole_time(void **state)
{
	static const struct record records[] = { { 20, 30, 1, 7 },
						 { 1, 101, 0, 2 },
						 { 90, 130, 1, 5 } };

	report_of(records, 3, false);
	is("summary.0.self_ns", 100);
	is("summary.1.self_ns", 50);
	says("counters.0.name", "depth");
	is("counters.0.min", 2);
	is("counters.0.max", 7);
	is("counters.0.last", 5);
}

static void durations_with_no_time_enclose_nothing(void **state)
{
	static const struct record records[] = { { 0, 10, 1 },
						 { 0, 100, 0 },
						 { 0, 40, 1 } };

	report(&(struct workload){
		.records = records, .nr_records = 3, .timeless = true });
	is("summary.0.self_ns", 100);
	is("summary.1.self_ns", 50);
	assert_true(json_is_null(at("run_time")));
}

static void a_duration_that_reaches_before_the_clock_is_not_cut(void **state)
{
	/* With a start, write_run() does not say when they were published. */
	static const struct record records[] = { { 1, 10 }, { 1, 100 } };

	report(&(struct workload){
		.records = records, .nr_records = 2, .timeless = true });
	is("summary.0.untimed", 2);
	assert_true(json_is_null(at("summary.0.max_ns")));
}

static void a_record_with_a_false_time_is_counted_and_left_out(void **state)
{
	static const struct record records[] = { { 10, 20 },
						 { 30, 5 },
						 { 40, UINT64_MAX } };

	report_of(records, 3, false);
	is("summary.0.count", 1);
	is("summary.0.untimed", 2);
	is("summary.0.max_ns", 10);
	is("run_time.max_ns", 10);
	assert_non_null(strstr(json_string_value(at("warnings.0")),
			       "trusted, left out of the figures: 2"));
}

static void runs_and_times_narrow_the_figures(void **state)
{
	static const struct prof_run_range runs[] = { { 2, 4 }, { 9, 9 } };
	const struct workload work = { .runs = 100, .names = 1, .calls = 2 };

	report_with(&work,
		    (struct prof_report_options){ .runs = runs, .nr_runs = 2 });
	is("summary.0.count", 8);
	is("run_time.runs", 4);
	report_with(&work, (struct prof_report_options){ .from_ns = 35000,
							 .to_ns = 85000 });
	is("summary.0.count", 6);
	is("run_time.runs", 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(students_bounds_are_those_of_the_tables),
		cmocka_unit_test(a_threefold_slowdown_comes_first_among_40_names),
		cmocka_unit_test(five_percent_is_found_with_200_runs_a_side),
		cmocka_unit_test(a_workload_fails_against_itself_at_most_5_times_in_100),
		cmocka_unit_test(a_side_with_loss_is_never_the_faster),
		cmocka_unit_test(names_that_came_and_went_are_listed),
		cmocka_unit_test(the_first_screen_names_the_one_slow_stream_of_64),
		cmocka_unit_test(a_stream_that_turns_slow_lags_but_not_one_with_a_spike),
		cmocka_unit_test(streams_that_drift_alike_do_not_lag),
		cmocka_unit_test(an_outlying_run_is_explained_by_its_name),
		cmocka_unit_test(drift_is_told_from_noise),
		cmocka_unit_test(runs_that_are_alike_share_a_line),
		cmocka_unit_test(self_time_leaves_out_what_lies_inside_in_either_order),
		cmocka_unit_test(a_record_may_enclose_more_than_are_remembered),
		cmocka_unit_test(records_side_by_side_keep_their_whole_time),
		cmocka_unit_test(a_duration_that_reaches_before_the_clock_is_not_cut),
		cmocka_unit_test(a_record_with_a_false_time_is_counted_and_left_out),
		cmocka_unit_test(durations_with_no_time_enclose_nothing),
		cmocka_unit_test(runs_and_times_narrow_the_figures),
	};

	return cmocka_run_group_tests(tests, NULL, forget);
}
