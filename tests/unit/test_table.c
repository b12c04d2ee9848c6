// SPDX-License-Identifier: MIT
/* Tables and their batches, as a binding would use them. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/collectors.h>
#include <profring/gpu.h>
#include <profring/span_records.h>
#include <profring/table.h>

#include "gpu/gpu.h"
#include "spans/internal.h"

#define RUNS 3
#define BUFFERS 2 /* in each run */
#define RECORDS 5 /* in each buffer */
#define ROWS (RUNS * BUFFERS * RECORDS)
#define LOSSY_RUN 2
#define NEVER_ENDS 7

/* Record N lasts from 100 N to 100 N + 50. */
struct step {
	uint64_t start, end, id;
	int16_t shape[2];
	uint32_t op;
	char note[4];
	uint8_t key[3];
};

static const struct prof_field fields[] = {
	PROF_FIELD(struct step, start, PROF_U64, PROF_ROLE_TIME),
	PROF_FIELD(struct step, end, PROF_U64, PROF_ROLE_END),
	PROF_FIELD(struct step, id, PROF_U64, PROF_ROLE_NONE),
	PROF_FIELD(struct step, shape, PROF_I16, PROF_ROLE_NONE),
	{ "op", PROF_U32, offsetof(struct step, op), .names = "op" },
	PROF_FIELD(struct step, note, PROF_TEXT, PROF_ROLE_NONE),
	PROF_FIELD(struct step, key, PROF_BYTES, PROF_ROLE_NONE),
};
static const struct prof_kind kind = { .name = "step",
				       .fields = fields,
				       .nr_fields = 7,
				       .record_size = sizeof(struct step) };

static int fd;
static char path[32];
static struct prof_writer *writer;
static struct prof_reader *reader;
static struct prof_table *table;
static struct prof_batch *batch;
static struct prof_selection selection;
static int stops;

static int stop(void *context)
{
	return stops;
}

static void begin_capture(const struct prof_kind *kinds, uint32_t count)
{
	const struct prof_capture_stream stream = { .size = sizeof(stream),
						    .kinds = kinds,
						    .nr_kinds = count,
						    .id = 77,
						    .host = "node",
						    .pid = 5 };

	fd = memfd_create("capture", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(prof_writer_open(path, PROF_WRITER_OVERWRITE, &stream,
					  &writer),
			 0);
	selection = (struct prof_selection){ .size = sizeof(selection),
					     .kind = kinds->name };
}

static int end_capture(void)
{
	const struct prof_reader_options options = { sizeof(options),
						     .stop = stop };
	const char *name = path;

	return prof_writer_close(writer) ?:
		       prof_reader_open(&name, 1, &options, &reader);
}

/* The lossy run drops 4 records between its buffers, and 6 after them. */
static void write_run(uint64_t run, uint64_t *next)
{
	struct prof_ledger ledger = { .run = run, .serial = run, .kinds = 1 };
	struct step steps[RECORDS];

	prof_writer_run_begin(writer, run, run, 1);
	for (uint32_t at = 0; at < BUFFERS; at++) {
		const struct prof_buffer buffer = {
			.records = steps,
			.count = RECORDS,
			.run = run,
			.serial = run,
			.seq = *next / RECORDS,
			.dropped = run == LOSSY_RUN ? 4 * at : 0
		};

		memset(steps, 0, sizeof(steps));
		for (struct step *step = steps; step < steps + RECORDS;
		     step++) {
			uint64_t n = (*next)++;

			step->start = 100 * n;
			step->end = n == NEVER_ENDS ? UINT64_MAX : 100 * n + 50;
			step->id = UINT64_MAX - n;
			step->shape[1] = (int16_t)-n;
			step->op = n % 4;
			step->key[2] = n;
			memcpy(step->note, n % 2 ? "a\xff\0" : "full", 4);
		}
		prof_writer_buffer(writer, &buffer);
	}
	ledger.counts.delivered = (uint64_t)BUFFERS * RECORDS;
	ledger.counts.lost[PROF_LOST_NO_BUFFER] = run == LOSSY_RUN ? 10 : 0;
	ledger.counts.produced =
		ledger.counts.delivered + prof_counts_lost(&ledger.counts);
	ledger.verdict = run == LOSSY_RUN ? PROF_VERDICT_LOSSY :
					    PROF_VERDICT_COMPLETE;
	prof_writer_run_end(writer, &ledger, &ledger.counts);
}

static int write_steps(void **state)
{
	uint64_t next = 0;

	begin_capture(&kind, 1);
	prof_writer_name(writer, "op", 0, "load");
	prof_writer_name(writer, "op", 1, "store");
	prof_writer_name(writer, "op", 2, "load");
	for (uint64_t run = 1; run <= RUNS; run++)
		write_run(run, &next);
	return end_capture();
}

static int close_all(void **state)
{
	prof_batch_free(batch);
	prof_table_close(table);
	prof_reader_close(reader);
	batch = NULL;
	table = NULL;
	reader = NULL;
	stops = 0;
	return close(fd);
}

/* Returns the rows of the next batch, or what came in its place. */
static long pull(void)
{
	int result;

	if (!table)
		assert_int_equal(prof_table_open(reader, &selection, &table),
				 0);
	prof_batch_free(batch);
	batch = NULL;
	result = prof_table_next(table, &batch);
	return result > 0 ? (long)prof_batch_rows(batch) : result;
}

static const struct prof_cells *cells(const char *name)
{
	return prof_batch_cells(batch, prof_table_find(table, name));
}

static const struct prof_outcome *outcome(void)
{
	const struct prof_outcome *found;

	assert_int_equal(prof_table_outcome(table, &found), 0);
	return found;
}

static void assert_row(size_t row, const char *wanted)
{
	char text[256] = "";
	FILE *out = fmemopen(text, sizeof(text), "w");
	struct prof_value value;

	for (size_t i = 0; prof_table_column(table, i); i++) {
		fputs(i ? " " : "", out);
		if (!prof_batch_value(batch, i, row, &value))
			fputc('-', out);
		else if (value.type == PROF_VALUE_TEXT)
			fwrite(value.data, 1, value.size, out);
		else if (value.type == PROF_VALUE_BYTES)
			fprintf(out, "..%02x",
				value.size ? value.data[value.size - 1] : 0);
		else if (value.type == PROF_VALUE_REAL)
			fprintf(out, "%g", value.real);
		else
			fprintf(out,
				value.type == PROF_VALUE_INT ? "%ld" : "%lu",
				value.u);
	}
	fclose(out);
	assert_string_equal(text, wanted);
}

static void fields_keep_their_types_and_unknowns_are_null(void **state)
{
	assert_int_equal(pull(), ROWS);
	assert_row(2,
		   "0 1 0 200 50 200 250 18446744073709551613 0 -2 2 load full ..02");
	assert_row(NEVER_ENDS,
		   "0 1 0 700 - 700 18446744073709551615 18446744073709551608 0 -7 3 - a\xef\xbf\xbd ..07");
	assert_row(ROWS, "- - - - - - - - - - - - - -");
	assert_int_equal(pull(), 0);
	assert_int_equal(pull(), 0);
}

static void columns_are_laid_out_as_arrow_has_them(void **state)
{
	const struct prof_cells *names;

	pull();
	assert_int_equal(((const int16_t *)cells("shape_1")->values)[29], -29);
	assert_int_equal(cells("duration_ns")->nulls, 1);
	assert_int_equal(cells("duration_ns")->valid[0], 0x7f);
	assert_int_equal(cells("note")->entries, ROWS);
	assert_null(cells("none"));

	/* The batch is all that is left. */
	names = cells("op_name");
	prof_table_close(table);
	prof_reader_close(reader);
	table = NULL;
	reader = NULL;
	assert_int_equal(names->entries, 2);
	assert_memory_equal(names->offsets, ((int32_t[]){ 0, 4, 9 }), 12);
	assert_memory_equal(names->text, "loadstore", 9);
	assert_memory_equal(names->values, ((int32_t[]){ 0, 1, 0 }), 12);
	assert_int_equal(names->valid[0], 0x77);
	assert_int_equal(names->nulls, ROWS / 4);
}

static void a_batch_ends_with_the_buffer_that_fills_it(void **state)
{
	selection.batch_rows = RECORDS + 1;
	for (size_t i = 0; i < RUNS; i++) {
		assert_int_equal(pull(), 2 * RECORDS);
		assert_int_equal(*(const int64_t *)cells("time_ns")->values,
				 1000 * i);
	}
	assert_int_equal(pull(), 0);
}

static void runs_and_a_window_choose_rows(void **state)
{
	const struct prof_run_range runs[] = { { 1, 1 }, { 3, 9 } };

	selection.runs = runs;
	selection.nr_runs = 2;
	selection.from_ns = 850;
	selection.to_ns = 2100;
	assert_int_equal(pull(), 3);
	assert_memory_equal(cells("start")->values,
			    ((uint64_t[]){ 800, 900, 2000 }), 24);
	assert_row(2,
		   "0 3 0 2000 50 2000 2050 18446744073709551595 0 -20 0 load full ..14");

	assert_int_equal(outcome()->verdict, PROF_VERDICT_COMPLETE);
	assert_int_equal(outcome()->delivered, 2 * BUFFERS * RECORDS);
	assert_int_equal(prof_reader_verdict(reader, runs, 2),
			 PROF_VERDICT_COMPLETE);
	assert_int_equal(prof_reader_verdict(reader, NULL, 0),
			 PROF_VERDICT_LOSSY);
	assert_int_equal(prof_reader_verdict(reader,
					     &(struct prof_run_range){ 4, 9 },
					     1),
			 PROF_VERDICT_UNKNOWN);
}

static void gaps_add_up_to_the_ledger(void **state)
{
	assert_int_equal(prof_table_open_gaps(reader, &selection, &table), 0);
	assert_int_equal(pull(), 2);
	assert_row(0, "0 2 step 0 1450 50 4 0");
	assert_int_equal(((const uint64_t *)cells("lost_records")->values)[1],
			 6);
	assert_int_equal(prof_reader_outcome(reader)->lost, 4 + 6);
}

static void bad_requests_and_files_are_errors(void **state)
{
	selection.kind = "other";
	assert_int_equal(prof_table_open(reader, &selection, &table), -ENOENT);
	assert_non_null(strstr(prof_last_error(), "'other'"));
	selection.kind = NULL;
	assert_int_equal(prof_table_open(reader, &selection, &table), -EINVAL);
	selection.kind = "step";
	assert_int_equal(ftruncate(fd, 600), 0);
	assert_int_equal(pull(), -EIO);
	assert_int_equal(pull(), -EIO);
}

static void streams_must_agree_on_the_fields(void **state)
{
	struct prof_kind other = kind;
	const struct prof_capture_stream stream = { .size = sizeof(stream),
						    .kinds = &other,
						    .nr_kinds = 1 };
	const struct prof_buffer buffer = { .records = &(struct step){ 0 },
					    .count = 1 };

	other.nr_fields--;
	prof_reader_close(reader);
	assert_int_equal(prof_writer_open(path, PROF_WRITER_APPEND, &stream,
					  &writer),
			 0);
	prof_writer_buffer(writer, &buffer);
	assert_int_equal(end_capture(), 0);
	assert_int_equal(prof_table_open(reader, &selection, &table),
			 -ENOTUNIQ);
}

static void write_large(void)
{
	static struct step steps[(4 << 20) / sizeof(struct step)];
	struct prof_buffer buffer = { .records = steps,
				      .count = sizeof(steps) / sizeof(*steps) };

	begin_capture(&kind, 1);
	for (; buffer.seq < 20; buffer.seq++)
		prof_writer_buffer(writer, &buffer);
}

static void reading_stops_when_asked(void **state)
{
	const char *name = path;

	write_large();
	stops = 1;
	assert_int_equal(end_capture(), -ECANCELED);
	stops = 0;
	assert_int_equal(prof_reader_open(&name, 1,
					  &(struct prof_reader_options){
						  sizeof(struct prof_reader_options),
						  .stop = stop },
					  &reader),
			 0);
	assert_true(pull() > 0);
	stops = 1;
	assert_int_equal(pull(), -ECANCELED);
	stops = 0;
	prof_table_close(table);
	table = NULL;
	assert_true(pull() > 0);
}

static void a_table_has_what_its_reader_was_not_asked_for(void **state)
{
	static struct step steps[(4 << 20) / sizeof(struct step)];
	const uint32_t count = sizeof(steps) / sizeof(*steps);
	const struct prof_reader_options options = {
		sizeof(options), .runs = &(struct prof_run_range){ 1, 1 },
		.nr_runs = 1
	};
	const char *name = path;

	begin_capture(&kind, 1);
	for (uint64_t run = 1; run <= 9; run++) {
		prof_writer_run_begin(writer, run, run, 1);
		prof_writer_buffer(writer,
				   &(struct prof_buffer){ .records = steps,
							  .count = count,
							  .run = run,
							  .serial = run,
							  .seq = run });
	}
	assert_int_equal(prof_writer_close(writer), 0);
	assert_int_equal(prof_reader_open(&name, 1, &options, &reader), 0);
	assert_int_equal(prof_reader_info(reader)->skipped_buffers, 8);
	selection.runs = &(struct prof_run_range){ 5, 5 };
	selection.nr_runs = 1;
	assert_int_equal(pull(), count);
}

static void a_file_that_still_grows_is_read_with_a_warning(void **state)
{
	const char *name = path;
	struct prof_reader *early;
	uint64_t next = 0;

	begin_capture(&kind, 1);
	write_run(1, &next);
	assert_int_equal(prof_reader_open(&name, 1, NULL, &early), 0);
	write_run(3, &next);
	assert_non_null(strstr(prof_reader_warning(early, 0),
			       "still being written"));
	assert_int_equal(prof_table_open(early, &selection, &table), 0);
	assert_int_equal(pull(), BUFFERS * RECORDS);
	assert_int_equal(outcome()->verdict, PROF_VERDICT_UNKNOWN);
	prof_table_close(table);
	table = NULL;
	prof_reader_close(early);

	assert_int_equal(end_capture(), 0);
	assert_non_null(strstr(prof_reader_warning(reader, 0),
			       "not in the files: 1"));
	assert_null(prof_reader_warning(reader, 1));
}

static void a_search_that_finds_nothing_still_returns(void **state)
{
	write_large();
	assert_int_equal(end_capture(), 0);
	selection.runs = &(struct prof_run_range){ 0, UINT64_MAX };
	selection.nr_runs = 1;
	assert_int_equal(pull(), 0);
	assert_non_null(batch);
	assert_int_equal(pull(), 0);
	assert_null(batch);
}

static int write_spans(void **state)
{
	static const struct prof_span_record records[] = {
		{ 10, .name = 3, .thread = 9, .type = PROF_SPAN_BEGIN },
		{ 20, .name = 4, .thread = 9, .type = PROF_SPAN_BEGIN },
		{ 25, .thread = 9, .type = PROF_SPAN_END },
		{ 30, UINT64_MAX, .name = 3, .thread = 9,
		  .type = PROF_SPAN_FLOW_END },
		{ 40, 0x3ff8ULL << 48, .name = 3, .thread = 9,
		  .type = PROF_SPAN_COUNTER },
	};
	const struct prof_buffer buffer = { .records = records,
					    .count = 5,
					    .kind = PROF_SPAN_KIND_RECORD };
	struct prof_kind kinds[PROF_SPAN_KINDS];

	prof_span_kinds_fill(kinds, 1);
	begin_capture(kinds, PROF_SPAN_KINDS);
	prof_writer_name(writer, PROF_NAMES_SPAN, 3, "outer");
	prof_writer_buffer(writer, &buffer);
	return end_capture();
}

static void spans_are_intervals_with_depth_and_parent(void **state)
{
	char wanted[128];
	static const char *const rows[] = {
		"span span 4 - 20 5 5 1 outer - -",
		"flow_end outer - 30 - - - - - 18446744073709551615",
		"counter outer - 40 - - - - 1.5 -",
		"span outer - 10 - - 0 - - -",
	};

	assert_int_equal(pull(), 4);
	for (size_t i = 0; i < 4; i++) {
		snprintf(wanted, sizeof(wanted), "0 - 5 9 - %s", rows[i]);
		assert_row(i, wanted);
	}
}

static void a_table_closes_with_spans_open(void **state)
{
	selection.batch_rows = 1;
	assert_int_equal(pull(), 3);
}

static void rows_can_say_where_they_came_from(void **state)
{
	selection.flags = PROF_SELECT_ORIGIN;
	pull();
	assert_row(0, "0 - 5 9 - span span 4 - 20 5 5 1 outer - - node 77");
	prof_table_close(table);
	table = NULL;
	selection.kind = "span_event";
	pull();
	assert_int_equal(((const uint64_t *)cells("pid")->values)[4], 5);
	assert_int_equal(cells("host")->entries, 1);
	assert_string_equal(prof_reader_stream(reader, 0)->path, path);
}

static void loss_counts_only_against_its_own_kind(void **state)
{
	struct prof_kind kinds[] = { kind, kind };
	const struct prof_counts lanes[] = {
		{ .produced = 1, .delivered = 1 },
		{ .produced = 3, .lost[PROF_LOST_NO_BUFFER] = 3 },
	};
	struct prof_ledger ledger = { .run = 1,
				      .serial = 1,
				      .kinds = 3,
				      .counts = lanes[1],
				      .verdict = PROF_VERDICT_LOSSY };

	kinds[1].name = "other";
	begin_capture(kinds, 2);
	prof_writer_run_begin(writer, 1, 1, 3);
	prof_writer_buffer(writer, &(struct prof_buffer){
					   .records = &(struct step){ 0 },
					   .count = 1,
					   .run = 1,
					   .serial = 1 });
	ledger.counts.produced++;
	ledger.counts.delivered++;
	prof_writer_run_end(writer, &ledger, lanes);
	assert_int_equal(end_capture(), 0);

	pull();
	assert_int_equal(outcome()->verdict, PROF_VERDICT_COMPLETE);
	assert_int_equal(outcome()->delivered, 1);
	prof_table_close(table);
	table = NULL;
	selection.kind = "other";
	assert_int_equal(pull(), 0);
	assert_int_equal(outcome()->verdict, PROF_VERDICT_LOSSY);
	assert_int_equal(outcome()->lost, 3);
}

static void begin_collectors(void)
{
	static struct prof_collectors collectors;
	struct prof_config config = { .size = sizeof(config) };

	assert_int_equal(prof_collectors_init(&collectors, &config, 1, 1, 1),
			 0);
	begin_capture(collectors.kind, PROF_COLLECTOR_KINDS);
}

static void write_records(uint32_t of, const void *records, uint32_t count)
{
	const struct prof_buffer buffer = { .records = records,
					    .count = count,
					    .kind = of,
					    .run = 1,
					    .serial = 1 };

	assert_int_equal(prof_writer_buffer(writer, &buffer), 0);
}

static void scopes_are_intervals_and_a_lost_end_is_null(void **state)
{
	static const struct prof_scope_record records[] = {
		{ 10, .name = "step", .file = "a.c", .line = 3 },
		{ 20, .event = PROF_SCOPE_NAME, .serial = 1, .depth = 1,
		  .name = "whole name" },
		{ 20, .serial = 2, .depth = 1, .name = "cut", .file = "a.c" },
		{ 25, .event = PROF_SCOPE_END, .serial = 3, .depth = 1 },
		{ 30, .serial = 4, .depth = 1, .name = "lost", .file = "b.c" },
		{ 90, .event = PROF_SCOPE_END, .serial = 6 },
		{ 95, .serial = 7, .name = "hangs", .file = "a.c" },
	};

	begin_collectors();
	write_records(PROF_KIND_SCOPE, records, 7);
	assert_int_equal(end_capture(), 0);
	assert_int_equal(prof_table_open_intervals(reader, &selection, &table),
			 -EINVAL);
	selection.kind = "scopes";
	assert_int_equal(prof_table_open_intervals(reader, &selection, &table),
			 0);
	assert_int_equal(pull(), 4);
	assert_row(0, "0 1 0 whole name a.c 0 20 5 1 step");
	assert_row(1, "0 1 0 lost b.c 0 30 - 1 step");
	assert_row(2, "0 1 0 step a.c 3 10 80 0 -");
	assert_row(3, "0 1 0 hangs a.c 0 95 - 0 -");

	/* And it closes with one open. */
	prof_table_close(table);
	selection.batch_rows = 1;
	assert_int_equal(prof_table_open_intervals(reader, &selection, &table),
			 0);
	assert_int_equal(pull(), 3);
}

static void a_gpus_marks_are_intervals_and_no_threads_spans(void **state)
{
	static const struct prof_gpu_mark marks[] = {
		{ 10, 7, 16, PROF_GPU_BEGIN, .block = 2, .kernel = 4 },
		{ 20, 0, 17, PROF_GPU_BEGIN, 1, .block = 2, .kernel = 4 },
		{ 26, 0, 17, PROF_GPU_END, 1, .block = 2, .kernel = 4 },
	};
	const struct prof_capture_stream stream = { sizeof(stream),
						    .kinds = &prof_gpu_kind,
						    .nr_kinds = 1 };

	prof_reader_close(reader);
	assert_int_equal(prof_writer_open(path, PROF_WRITER_APPEND, &stream,
					  &writer),
			 0);
	prof_writer_name(writer, PROF_NAMES_SPAN, 4, "gemm");
	prof_writer_name(writer, PROF_NAMES_SPAN, 16, "tile");
	prof_writer_name(writer, PROF_NAMES_SPAN, 17, "load");
	write_records(0, marks, 3);
	assert_int_equal(end_capture(), 0);
	assert_int_equal(pull(), 4);
	prof_table_close(table);

	selection.kind = PROF_GPU_KIND;
	assert_int_equal(prof_table_open_intervals(reader, &selection, &table),
			 0);
	assert_int_equal(pull(), 2);
	assert_row(0, "1 1 gemm 0 2 0 0 span load 20 6 6 1 tile 0");
	assert_row(1, "1 1 gemm 0 2 0 0 span tile 10 - - 0 - 7");
}

static void tensors_have_their_elements_or_say_why_not(void **state)
{
	static const struct prof_arg_record args[] = {
		{ 10, 1, 0, 6, .element = PROF_ELEMENT_U8, .rank = 2,
		  .shape = { 2, 3 } },
		{ 20, 2, 1, 6, .element = PROF_ELEMENT_U8, .rank = 1,
		  .shape = { 4 } },
		{ 30, 3, PROF_NO_VALUE, .moment = PROF_ARG_AFTER },
	};
	static struct {
		struct prof_fragment head;
		char data[8192];
	} sent = { { 0, 6, 0, 6, PROF_ELEMENT_U8, PROF_FRAGMENT_LAST, 0 },
		   "abcdef" };

	begin_collectors();
	prof_writer_name(writer, PROF_NAMES_FUNCTION, 6, "add");
	write_records(PROF_KIND_PAYLOAD, &sent, 1);
	write_records(PROF_KIND_ARG, args, 3);
	assert_int_equal(end_capture(), 0);
	assert_int_equal(prof_table_open_tensors(reader, &selection, &table),
			 0);
	assert_int_equal(pull(), 3);
	assert_row(0,
		   "0 1 0 10 1 add 0 in before u8 whole 2 2 3 - - - - - - ..66");
	assert_row(1,
		   "0 1 0 20 2 add 0 in before u8 missing 1 4 - - - - - - - -");
	assert_row(2,
		   "0 1 0 30 3 - 0 in after bool metadata 0 - - - - - - - - -");
	assert_memory_equal(cells("data")->text, "abcdef", 6);
	assert_memory_equal(cells("data")->offsets, ((int32_t[]){ 0, 6, 6, 6 }),
			    16);
}

#define TEST(test, setup) \
	cmocka_unit_test_setup_teardown(test, setup, close_all)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(fields_keep_their_types_and_unknowns_are_null,
		     write_steps),
		TEST(columns_are_laid_out_as_arrow_has_them, write_steps),
		TEST(a_batch_ends_with_the_buffer_that_fills_it, write_steps),
		TEST(runs_and_a_window_choose_rows, write_steps),
		TEST(gaps_add_up_to_the_ledger, write_steps),
		TEST(bad_requests_and_files_are_errors, write_steps),
		TEST(streams_must_agree_on_the_fields, write_steps),
		TEST(a_search_that_finds_nothing_still_returns, NULL),
		TEST(spans_are_intervals_with_depth_and_parent, write_spans),
		TEST(reading_stops_when_asked, NULL),
		TEST(a_table_has_what_its_reader_was_not_asked_for, NULL),
		TEST(a_file_that_still_grows_is_read_with_a_warning, NULL),
		TEST(rows_can_say_where_they_came_from, write_spans),
		TEST(loss_counts_only_against_its_own_kind, NULL),
		TEST(scopes_are_intervals_and_a_lost_end_is_null, NULL),
		TEST(a_gpus_marks_are_intervals_and_no_threads_spans,
		     write_spans),
		TEST(tensors_have_their_elements_or_say_why_not, NULL),
		TEST(a_table_closes_with_spans_open, write_spans),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
