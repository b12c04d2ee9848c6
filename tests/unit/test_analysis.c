// SPDX-License-Identifier: MIT
/* The analyses, on captures whose answers can be worked out on paper. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "analysis/analysis.h"
#include "analysis/source.h"
#include "output/html/html.h"

#define CORES 2
#define LANES (5 * CORES + 6)
#define NONE PROF_NO_VALUE

static struct {
	struct prof_collectors collectors;
	struct prof_writer *writer;
	struct prof_counts lanes[LANES];
	char path[32];
	int fd;
	uint32_t kinds; /* that are on */
	uint32_t scope_serial;
	uint64_t payloads;
	bool garbage; /* whose order decides what is made of it */
	json_t *runs;
} the;

static int begin(void **state)
{
	struct prof_config config = {};
	const struct prof_capture_stream stream = {
		.size = sizeof(stream),
		.kinds = the.collectors.kind,
		.nr_kinds = PROF_COLLECTOR_KINDS,
	};

	memset(&the, 0, sizeof(the));
	the.fd = memfd_create("capture", MFD_CLOEXEC);
	snprintf(the.path, sizeof(the.path), "/proc/self/fd/%d", the.fd);
	the.kinds = (1U << PROF_COLLECTOR_KINDS) - 1;
	if (prof_collectors_init(&the.collectors, &config, CORES, 1, 1) ||
	    prof_writer_open(the.path, PROF_WRITER_OVERWRITE, &stream,
			     &the.writer))
		return -1;
	return prof_writer_run_begin(the.writer, 1, 1, the.kinds);
}

static int end(void **state)
{
	json_decref(the.runs);
	return close(the.fd);
}

static struct prof_counts *lane(uint32_t kind, uint32_t core)
{
	while (kind--)
		core += the.collectors.kind[kind].lanes;
	return &the.lanes[core];
}

static void put(uint32_t kind, uint32_t core, const void *record)
{
	struct prof_counts *counts = lane(kind, core);
	const struct prof_buffer buffer = { .records = record,
					    .count = 1,
					    .kind = kind,
					    .core = core,
					    .run = 1,
					    .serial = 1,
					    .seq = counts->buffers++ };

	counts->produced++;
	counts->delivered++;
	assert_int_equal(prof_writer_buffer(the.writer, &buffer), 0);
}

static void lose(uint32_t kind, uint32_t core)
{
	lane(kind, core)->produced++;
	lane(kind, core)->lost[PROF_LOST_NO_BUFFER]++;
}

/* A large run is added up part by part. Here each record is a part. */
static void analyse_in_parts(const struct prof_reader *reader)
{
	struct prof_report *report;
	json_t *runs;

	assert_int_equal(prof_report_open(reader, NULL, &report), 0);
	report->fold_at = 1;
	runs = json_object_get(prof_report_json(report), "runs");
	assert_non_null(runs);
	if (!the.garbage && !json_equal(runs, the.runs))
		fail_msg("in parts: %s\nwhole: %s", json_dumps(runs, 0),
			 json_dumps(the.runs, 0));
	prof_report_close(report);
}

/* Makes the page too, for the sanitizers to watch. */
static void analyse(void)
{
	struct prof_ledger ledger = { .run = 1,
				      .serial = 1,
				      .kinds = the.kinds,
				      .verdict = PROF_VERDICT_COMPLETE };
	struct prof_report *report;
	FILE *nowhere = fopen("/dev/null", "we");
	const char *path = the.path;
	struct prof_reader *reader;

	for (size_t i = 0; i < LANES; i++) {
		ledger.counts.produced += the.lanes[i].produced;
		ledger.counts.delivered += the.lanes[i].delivered;
	}
	ledger.counts.lost[PROF_LOST_NO_BUFFER] =
		ledger.counts.produced - ledger.counts.delivered;
	if (ledger.counts.lost[PROF_LOST_NO_BUFFER])
		ledger.verdict = PROF_VERDICT_LOSSY;
	assert_int_equal(prof_writer_run_end(the.writer, &ledger, the.lanes),
			 0);
	assert_int_equal(prof_writer_close(the.writer), 0);
	assert_int_equal(prof_reader_open(&path, 1, NULL, &reader), 0);
	assert_int_equal(prof_report_open(reader, NULL, &report), 0);
	the.runs =
		json_incref(json_object_get(prof_report_json(report), "runs"));
	assert_int_equal(html_write_report(nowhere, report), 0);
	prof_report_close(report);
	analyse_in_parts(reader);
	prof_reader_close(reader);
	fclose(nowhere);
}

/* @path is keys and indices between dots. */
static const json_t *at(const char *path)
{
	const json_t *value = json_array_get(the.runs, 0);
	char *copy = strdupa(path), *key;

	while ((key = strsep(&copy, ".")))
		value = json_is_array(value) ?
				json_array_get(value, strtoul(key, NULL, 10)) :
				json_object_get(value, key);
	return value;
}

static void expect(const char *path, const char *json)
{
	char *got = json_dumps(at(path), JSON_ENCODE_ANY | JSON_COMPACT |
						 JSON_REAL_PRECISION(6));

	if (!got || strcmp(got, json) != 0)
		fail_msg("%s is %s, not %s", path, got ?: "absent", json);
	free(got);
}

static void task(uint32_t core, uint64_t id, uint32_t function, uint32_t token,
		 uint64_t start, uint64_t finish)
{
	put(PROF_KIND_TASK, core,
	    &(struct prof_task_record){ start, finish, id, function, token });
}

static void dispatch(uint32_t core, uint32_t token, uint64_t ready,
		     uint64_t dispatched, uint64_t finished)
{
	put(PROF_KIND_DISPATCH, 0,
	    &(struct prof_dispatch_record){ ready, dispatched, finished, core,
					    token });
}

static void dep(uint64_t id, uint64_t after)
{
	put(PROF_KIND_DEP, 0, &(struct prof_dep_record){ id, after, 0, 0 });
}

static void tasks_join_on_core_and_token_though_ids_repeat(void **state)
{
	task(0, 7, 0, 1, 10, 20);
	task(1, 7, 1, 1, 10, 40);
	dispatch(1, 1, 0, 5, 50);
	dispatch(0, 1, 2, 8, 25);
	analyse();
	expect("timeline.functions.0.name", "\"function 1\"");
	expect("timeline.functions.0.execution.p50_ns", "30");
	expect("timeline.functions.0.latency.p50_ns", "45");
	expect("timeline.functions.0.wait.p50_ns", "10");
	expect("timeline.functions.1.latency.p50_ns", "17");
	expect("timeline.functions.1.wait.p50_ns", "8");
	expect("deps.repeated_ids", "1");
}

static void a_reused_token_does_not_take_another_dispatch(void **state)
{
	lose(PROF_KIND_TASK, 0);
	dispatch(0, 1, NONE, 100, 200);
	task(0, 2, 2, 1, 200, 290);
	dispatch(0, 1, NONE, 200, 307);
	task(0, 3, 3, 1, 310, 320);
	lose(PROF_KIND_DISPATCH, 0);
	task(0, 4, 4, 1, 410, 415);
	dispatch(0, 1, NONE, 400, 420);
	analyse();
	expect("timeline.functions.0.latency.max_ns", "107");
	expect("timeline.functions.1.latency", "null");
	expect("timeline.functions.2.latency.max_ns", "20");
	expect("timeline.without_dispatch", "1");
	expect("timeline.without_execution", "1");
}

/* Core 1 idles throughout [0, 60), but work is ready only from 20 on. */
static void busy_and_idle(void)
{
	task(0, 1, 0, 0, 0, 100);
	dispatch(0, 0, 0, 0, 100);
	task(1, 2, 0, 0, 60, 85);
	dispatch(1, 0, 20, 50, 90);
}

static void idle_time_counts_only_while_work_is_ready(void **state)
{
	busy_and_idle();
	analyse();
	expect("timeline.span_ns", "100");
	expect("timeline.idle_while_ready_share", "0.4");
	expect("timeline.cores.0.busy_share", "1.0");
	expect("timeline.cores.1.busy_share", "0.25");
	expect("timeline.partial", "false");
}

static void a_lost_task_is_not_taken_for_idle_time(void **state)
{
	busy_and_idle();
	lose(PROF_KIND_TASK, 1);
	analyse();
	expect("timeline.idle_while_ready_share", "null");
	expect("timeline.cores.0.busy_share", "1.0");
	expect("timeline.cores.1.busy_share", "null");
	expect("timeline.partial", "true");
	expect("deps.critical_path.partial", "true");
	expect("pmu.partial", "false");
}

static void an_end_before_its_start_is_kept_and_flagged(void **state)
{
	task(0, 1, 0, 0, 1000, 1010);
	task(0, 2, 0, 1, 1020, 3);
	analyse();
	expect("timeline.tasks", "2");
	expect("timeline.untimed", "1");
	expect("timeline.span_ns", "20");
	expect("timeline.functions.0.total_ns", "10");
}

static void what_never_ended_has_no_length(void **state)
{
	task(0, 1, 0, 0, 1000, 1010);
	task(0, 2, 1, 1, 1020, NONE);
	dispatch(1, 0, NONE, NONE, NONE);
	put(PROF_KIND_PHASE, 0,
	    &(struct prof_phase_record){ .start = 1000, .end = NONE });
	put(PROF_KIND_SUBMIT, 0, &(struct prof_submit_record){ 1000, 999, 1 });
	dep(2, 1);
	analyse();
	expect("timeline.span_ns", "20");
	expect("timeline.untimed", "1");
	expect("timeline.functions.1.total_ns", "null");
	expect("timeline.phases.0.total_ns", "null");
	expect("timeline.submits.total_ns", "null");
	expect("deps.critical_path.steps.1.compute_ns", "null");
	expect("deps.critical_path.compute_ns", "10");
	expect("deps.critical_path.partial", "true");
}

static void a_wait_counts_only_within_the_span(void **state)
{
	task(0, 1, 0, 0, 110, 120);
	dispatch(0, 0, 0, 100, 120);
	analyse();
	expect("timeline.span_ns", "20");
	expect("timeline.idle_while_ready_share", "0.5");
}

static void a_kind_that_was_off_gives_no_zeroes(void **state)
{
	the.kinds = 1U << PROF_KIND_DISPATCH | 1U << PROF_KIND_DEP;
	dispatch(0, 0, 0, 0, 10);
	dispatch(0, 1, 10, 10, 20);
	dep(2, 1);
	analyse();
	expect("timeline.cores.0",
	       "{\"core\":0,\"type\":null,\"tasks\":null,\"busy_ns\":null,\"busy_share\":null}");
	expect("timeline.tasks", "null");
	expect("timeline.submits", "{\"count\":null,\"total_ns\":null}");
	expect("deps.repeated_ids", "null");
}

static void a_kind_that_was_lost_gives_no_zeroes(void **state)
{
	lose(PROF_KIND_TASK, 0);
	lose(PROF_KIND_DEP, 0);
	lose(PROF_KIND_ARG, 0);
	analyse();
	expect("timeline.tasks", "null");
	expect("timeline.cores.0.tasks", "null");
	expect("timeline.cores.1.tasks", "0");
	expect("timeline.submits.count", "0");
	expect("deps.tasks", "null");
	expect("deps.edges", "null");
	expect("args.tensors", "null");
	expect("args.bytes", "null");
	expect("args.not_finite", "null");
}

static void a_task_is_slow_against_its_own_function(void **state)
{
	for (uint64_t i = 0; i < 9; i++) {
		task(0, i, 0, i, 100 * i, 100 * i + (i == 4 ? 90 : 10));
		task(1, 10 + i, 1, i, 1000 * i, 1000 * i + 900);
	}
	analyse();
	expect("timeline.slow_tasks",
	       "[{\"task\":4,\"function\":\"function 0\",\"core\":0,\"start_ns\":400,\"execution_ns\":90,\"median_ns\":10}]");
}

static void the_critical_path_follows_the_last_input(void **state)
{
	task(0, 1, 0, 0, 0, 10);
	task(0, 2, 0, 1, 12, 20);
	task(1, 3, 0, 0, 15, 50);
	dispatch(1, 0, 11, 12, 52);
	task(0, 4, 0, 2, 70, 100);
	dispatch(0, 2, 61, 65, 100);
	put(PROF_KIND_SUBMIT, 0, &(struct prof_submit_record){ 58, 59, 4 });
	dep(2, 1);
	dep(3, 1);
	dep(4, 2);
	dep(4, 3);
	analyse();
	expect("deps.edges", "4");
	expect("deps.critical_path.tasks", "3");
	expect("deps.critical_path.steps.1.task", "3");
	expect("deps.critical_path.length_ns", "100");
	expect("deps.critical_path.compute_ns", "75");
	expect("deps.critical_path.data_wait_ns", "12");
	expect("deps.critical_path.unsubmitted_ns", "8");
	expect("deps.critical_path.core_wait_ns", "13");
	expect("deps.critical_path.partial", "false");
}

static void a_lost_dispatch_leaves_a_wait_unsplit(void **state)
{
	task(0, 1, 0, 0, 0, 10);
	dispatch(0, 0, 0, 0, 10);
	task(0, 2, 0, 1, 50, 60);
	lose(PROF_KIND_DISPATCH, 0);
	dep(2, 1);
	analyse();
	expect("deps.critical_path.steps.1.data_wait_ns", "null");
	expect("deps.critical_path.steps.1.core_wait_ns", "null");
	expect("deps.critical_path.steps.1.length_ns", "50");
	expect("deps.critical_path.length_ns", "60");
	expect("deps.critical_path.data_wait_ns", "null");
	expect("deps.critical_path.unsubmitted_ns", "null");
	expect("deps.critical_path.partial", "true");
}

static void a_path_that_lost_its_head_starts_with_an_unknown_wait(void **state)
{
	task(0, 1, 0, 0, 0, 10);
	task(0, 2, 0, 1, 50, 60);
	dispatch(0, 1, 45, 46, 60);
	lose(PROF_KIND_DEP, 0);
	analyse();
	expect("deps.critical_path.data_wait_ns", "null");
	expect("deps.critical_path.core_wait_ns", "5");
	expect("deps.critical_path.length_ns", "15");
}

static void a_cycle_or_an_absent_task_makes_the_path_partial(void **state)
{
	task(0, 1, 0, 0, 0, 10);
	task(0, UINT64_MAX, 0, 1, 10, 20);
	dep(1, UINT64_MAX);
	dep(UINT64_MAX, 1);
	dep(1, 99);
	analyse();
	expect("deps.tasks", "3");
	expect("deps.critical_path.tasks", "2");
	expect("deps.critical_path.steps.1.task", "\"18446744073709551615\"");
	expect("deps.critical_path.partial", "true");
}

static void a_count_that_is_not_known_is_not_zero(void **state)
{
	put(PROF_KIND_PMU, 0,
	    &(struct prof_pmu_record){
		    .counters = 3, .cycles = 100, .counter = { 50, 8, NONE } });
	put(PROF_KIND_PMU, 1,
	    &(struct prof_pmu_record){ .counters = 3,
				       .cycles = 300,
				       .counter = { 750, NONE, NONE } });
	analyse();
	expect("pmu.functions.0.cycles", "{\"total\":400,\"per_task\":200.0}");
	expect("pmu.functions.0.counters.0.per_cycle", "2.0");
	expect("pmu.functions.0.counters.1.total", "null");
	expect("pmu.functions.0.counters.1.per_cycle", "0.08");
	expect("pmu.functions.0.counters.2.per_task", "null");
}

/* A tensor of 2 by 3 half floats, whose element @place has @bits. */
static void arg(uint64_t time, uint32_t direction, uint32_t moment,
		uint32_t place, uint16_t bits, uint32_t flags)
{
	struct {
		struct prof_fragment header;
		uint16_t data[512];
	} fragment = { { .id = the.payloads,
			 .size = 12,
			 .bytes = flags ? 12 : 4,
			 .tag = PROF_ELEMENT_F16,
			 .flags = flags },
		       {} };

	fragment.data[place] = bits;
	put(PROF_KIND_PAYLOAD, 0, &fragment);
	put(PROF_KIND_ARG, 0,
	    &(struct prof_arg_record){ .time = time,
				       .task = time / 10,
				       .payload = the.payloads++,
				       .direction = direction,
				       .moment = moment,
				       .element = PROF_ELEMENT_F16,
				       .rank = 2,
				       .shape = { 2, 3 } });
}

static void
the_first_nan_is_by_time_and_not_in_an_unwritten_output(void **state)
{
	const uint32_t whole = PROF_FRAGMENT_LAST;

	arg(30, PROF_ARG_IN, PROF_ARG_BEFORE, 0, 0x7e00, whole);
	arg(10, PROF_ARG_OUT, PROF_ARG_BEFORE, 0, 0x7e00, whole);
	arg(11, PROF_ARG_IN, PROF_ARG_BEFORE, 0, 0, 0);
	arg(12, PROF_ARG_OUT, PROF_ARG_AFTER, 1, 0xfc00, whole);
	arg(20, PROF_ARG_IN, PROF_ARG_BEFORE, 0, 0x7bff, whole);
	arg(21, PROF_ARG_OUT, PROF_ARG_AFTER, 5, 0xfc01, whole);
	analyse();
	expect("args.first_nan.task", "2");
	expect("args.first_nan.index", "[1,2]");
	expect("args.first_nan.inputs_finite", "true");
	expect("args.first_infinity.index", "[0,1]");
	expect("args.first_infinity.inputs_finite", "null");
	expect("args.missing", "1");
	expect("args.not_finite", "3");
}

static void scope(uint64_t time, uint32_t event, uint32_t depth,
		  const char *name, uint64_t level)
{
	struct prof_scope_record record = { .time = time,
					    .level = level,
					    .capacity = 8,
					    .event = event,
					    .depth = depth,
					    .serial = the.scope_serial++ };

	strcpy(record.name, name);
	put(PROF_KIND_SCOPE, CORES, &record);
}

static void the_scope_that_exhausts_a_resource_is_named(void **state)
{
	scope(0, PROF_SCOPE_BEGIN, 0, "outer", 0);
	scope(1, PROF_SCOPE_LEVEL, 1, "heap", 3);
	scope(2, PROF_SCOPE_BEGIN, 1, "inner", 0);
	scope(3, PROF_SCOPE_LEVEL, 2, "heap", 8);
	scope(7, PROF_SCOPE_END, 1, "", 0);
	scope(8, PROF_SCOPE_LEVEL, 1, "heap", 5);
	analyse();
	expect("scopes.resources.0.exhausted", "true");
	expect("scopes.resources.0.scope.name", "\"inner\"");
	expect("scopes.resources.0.thread", "\"scheduler 0\"");
	expect("scopes.resources.0.peaks.1.peak", "5");
	expect("scopes.scopes.0.total_ns", "5");
	expect("scopes.scopes.1.name", "\"outer\"");
	expect("scopes.scopes.1.unfinished", "1");
	expect("scopes.scopes.1.total_ns", "null");
}

static void a_scope_does_not_take_the_end_of_one_that_was_lost(void **state)
{
	scope(0, PROF_SCOPE_BEGIN, 0, "outer", 0);
	scope(1, PROF_SCOPE_BEGIN, 1, "first", 0);
	the.scope_serial += 2; /* its end, and the begin of a second */
	scope(50, PROF_SCOPE_LEVEL, 2, "heap", 8);
	scope(60, PROF_SCOPE_END, 1, "", 0);
	scope(70, PROF_SCOPE_END, 0, "", 0);
	analyse();
	expect("scopes.scopes.0.total_ns", "70");
	expect("scopes.scopes.1.name", "\"first\"");
	expect("scopes.scopes.1.unfinished", "1");
	expect("scopes.resources.0.scope", "null");
}

static void a_lost_level_may_have_exhausted_the_resource(void **state)
{
	scope(0, PROF_SCOPE_LEVEL, 0, "heap", 3);
	lose(PROF_KIND_SCOPE, CORES);
	analyse();
	expect("scopes.resources.0.exhausted", "null");
}

/* Mostly small words, so that records meet each other, and some extremes. */
static uint32_t garbage(unsigned int *seed, size_t word)
{
	int pick = rand_r(seed) % 16;

	if (pick < 2)
		return pick ? UINT32_MAX : (uint32_t)rand_r(seed);
	return word % 2 && pick < 12 ? 0 : rand_r(seed) % (pick < 14 ? 4 : 16);
}

static void garbage_in_every_record_still_gives_a_report(void **state)
{
	for (unsigned int round = 1; round <= 40; round++) {
		unsigned int seed = round;
		uint32_t words[266];
		uint64_t tasks = 0;

		for (int n = 0; n < 300; n++) {
			uint32_t kind = rand_r(&seed) % PROF_COLLECTOR_KINDS;

			for (size_t i = 0; i < ARRAY_SIZE(words); i++)
				words[i] = garbage(&seed, i);
			put(kind,
			    rand_r(&seed) % the.collectors.kind[kind].lanes,
			    words);
			tasks += kind == PROF_KIND_TASK;
		}
		the.garbage = true;
		analyse();
		assert_int_equal(json_integer_value(at("timeline.tasks")),
				 tasks);
		assert_true(at("pmu") && at("deps") && at("args") &&
			    at("scopes"));
		assert_int_equal(end(state) ?: begin(state), 0);
	}
	analyse();
	expect("timeline.span_ns", "null");
	expect("deps.critical_path", "null");
}

static void a_recursive_scopes_time_counts_once(void **state)
{
	scope(0, PROF_SCOPE_BEGIN, 0, "walk", 0);
	scope(10, PROF_SCOPE_BEGIN, 1, "visit", 0);
	scope(20, PROF_SCOPE_BEGIN, 2, "walk", 0);
	scope(30, PROF_SCOPE_END, 2, "", 0);
	scope(40, PROF_SCOPE_END, 1, "", 0);
	scope(100, PROF_SCOPE_END, 0, "", 0);
	/* What ended within one that did not is all that is known of it. */
	scope(200, PROF_SCOPE_BEGIN, 0, "walk", 0);
	scope(210, PROF_SCOPE_BEGIN, 1, "walk", 0);
	scope(215, PROF_SCOPE_END, 1, "", 0);
	/* Another thread's time is its own. */
	put(PROF_KIND_SCOPE, CORES + 1,
	    &(struct prof_scope_record){ .time = 50, .name = "walk" });
	put(PROF_KIND_SCOPE, CORES + 1,
	    &(struct prof_scope_record){
		    .time = 52, .event = PROF_SCOPE_END, .serial = 1 });
	analyse();
	expect("scopes.scopes.0.count", "5");
	expect("scopes.scopes.0.total_ns", "107");
	expect("scopes.scopes.0.max_ns", "100");
	expect("scopes.scopes.1.total_ns", "30");
}

static void a_name_that_lost_a_piece_stays_cut(void **state)
{
	scope(0, PROF_SCOPE_NAME, 0, "one ", 0);
	the.scope_serial +=
		3; /* its rest, its record, and the start of the next */
	scope(0, PROF_SCOPE_NAME, 0, "other", 4);
	scope(0, PROF_SCOPE_BEGIN, 0, "an...#1", 0);
	scope(9, PROF_SCOPE_END, 0, "", 0);
	scope(10, PROF_SCOPE_NAME, 0, "of a scope that is lost", 0);
	the.scope_serial += 2;
	scope(10, PROF_SCOPE_BEGIN, 0, "short", 0);
	scope(15, PROF_SCOPE_END, 0, "", 0);
	scope(20, PROF_SCOPE_NAME, 0, "all ", 0);
	scope(20, PROF_SCOPE_NAME, 0, "here", 4);
	scope(20, PROF_SCOPE_BEGIN, 0, "al...#2", 0);
	scope(21, PROF_SCOPE_END, 0, "", 0);
	analyse();
	expect("scopes.scopes.0.name", "\"an...#1\"");
	expect("scopes.scopes.1.name", "\"short\"");
	expect("scopes.scopes.2.name", "\"all here\"");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(tasks_join_on_core_and_token_though_ids_repeat),
		TEST(a_reused_token_does_not_take_another_dispatch),
		TEST(idle_time_counts_only_while_work_is_ready),
		TEST(a_lost_task_is_not_taken_for_idle_time),
		TEST(an_end_before_its_start_is_kept_and_flagged),
		TEST(what_never_ended_has_no_length),
		TEST(a_wait_counts_only_within_the_span),
		TEST(a_kind_that_was_off_gives_no_zeroes),
		TEST(a_kind_that_was_lost_gives_no_zeroes),
		TEST(a_task_is_slow_against_its_own_function),
		TEST(the_critical_path_follows_the_last_input),
		TEST(a_lost_dispatch_leaves_a_wait_unsplit),
		TEST(a_path_that_lost_its_head_starts_with_an_unknown_wait),
		TEST(a_cycle_or_an_absent_task_makes_the_path_partial),
		TEST(a_count_that_is_not_known_is_not_zero),
		TEST(the_first_nan_is_by_time_and_not_in_an_unwritten_output),
		TEST(the_scope_that_exhausts_a_resource_is_named),
		TEST(a_scope_does_not_take_the_end_of_one_that_was_lost),
		TEST(a_lost_level_may_have_exhausted_the_resource),
		TEST(garbage_in_every_record_still_gives_a_report),
		TEST(a_recursive_scopes_time_counts_once),
		TEST(a_name_that_lost_a_piece_stays_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
