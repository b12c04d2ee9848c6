// SPDX-License-Identifier: MIT
/* What a reader makes of files, clocks and names that are odd but possible. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/table.h>

#define SECOND 1000000000ULL
#define HOUR (3600 * SECOND)
#define EPOCH (1700000000 * SECOND)
#define FILES 3

struct job {
	uint64_t start, end;
	uint32_t op, other;
};

static char folder[32] = "/tmp/test_reader.XXXXXX";
static struct prof_field fields[4];
static struct prof_kind kind;
static struct prof_writer *writer;
static struct prof_reader *reader;
static struct prof_table *table;
static struct prof_batch *batch;

static const char *path_of(int file)
{
	static char path[sizeof(folder) + 24];

	snprintf(path, sizeof(path), "%s/%d.profcap", folder, file);
	return path;
}

static int reset(void **state)
{
	const struct prof_field usual[] = {
		PROF_FIELD(struct job, start, PROF_U64, PROF_ROLE_TIME),
		PROF_FIELD(struct job, end, PROF_U64, PROF_ROLE_END),
		{ "op", PROF_U32, offsetof(struct job, op), .names = "op" },
		PROF_FIELD(struct job, other, PROF_U32, PROF_ROLE_NONE),
	};

	prof_batch_free(batch);
	prof_table_close(table);
	prof_reader_close(reader);
	batch = NULL;
	table = NULL;
	reader = NULL;
	for (int i = 0; i < FILES; i++)
		unlink(path_of(i));
	memcpy(fields, usual, sizeof(fields));
	kind = (struct prof_kind){ .name = "job",
				   .fields = fields,
				   .nr_fields = 4,
				   .record_size = sizeof(struct job) };
	return 0;
}

static void begin_file(int file, const char *boot)
{
	const struct prof_capture_stream stream = { .size = sizeof(stream),
						    .kinds = &kind,
						    .nr_kinds = 1,
						    .boot_id = boot };

	assert_int_equal(prof_writer_open(path_of(file), 0, &stream, &writer),
			 0);
}

static void pair(uint64_t ns, uint64_t real_ns)
{
	prof_writer_clock(writer,
			  &(struct prof_clock_pair){ .ticks = ns,
						     .monotonic_ns = ns,
						     .real_ns = real_ns });
}

static void end_file(struct job job)
{
	prof_writer_buffer(writer, &(struct prof_buffer){ .records = &job,
							  .count = 1 });
	assert_int_equal(prof_writer_close(writer), 0);
}

static int open_table(void)
{
	const struct prof_selection jobs = { sizeof(jobs), .kind = "job" };
	const char *name = folder;

	assert_int_equal(prof_reader_open(&name, 1, NULL, &reader), 0);
	return prof_table_open(reader, &jobs, &table);
}

static struct prof_value cell(const char *column, size_t row)
{
	struct prof_value value;

	if (!batch) {
		assert_int_equal(open_table(), 0);
		assert_int_equal(prof_table_next(table, &batch), 1);
	}
	assert_true(prof_batch_value(batch, prof_table_find(table, column), row,
				     &value));
	return value;
}

static bool warns(const char *words)
{
	const char *warning;

	for (size_t i = 0; (warning = prof_reader_warning(reader, i)); i++)
		if (strstr(warning, words))
			return true;
	return false;
}

static void setting_the_clock_in_a_long_capture_stretches_nothing(void **state)
{
	begin_file(0, "a");
	pair(HOUR, EPOCH);
	pair(2 * HOUR, EPOCH + HOUR + 5 * SECOND);
	end_file((struct job){ HOUR, .end = HOUR + 1000 * SECOND });
	begin_file(1, "b");
	pair(HOUR, EPOCH);
	end_file((struct job){ HOUR, .end = HOUR });
	assert_int_equal(cell("duration_ns", 0).i, 1000 * SECOND);
	assert_true(warns("clock was set"));
}

static void an_error_in_pairing_real_time_does_not_grow(void **state)
{
	begin_file(0, "a");
	pair(HOUR, EPOCH);
	pair(HOUR + SECOND / 50, EPOCH + SECOND / 50 + 20000);
	end_file((struct job){ 2 * HOUR, .end = 3 * HOUR });
	begin_file(1, "b");
	pair(HOUR, EPOCH);
	end_file((struct job){ HOUR, .end = HOUR });
	assert_int_equal(cell("duration_ns", 0).i, HOUR);
	assert_int_equal(cell("time_ns", 0).i, EPOCH + HOUR + 20000);
}

static void files_that_a_power_cut_left_blank_hide_no_others(void **state)
{
	begin_file(0, "a");
	end_file((struct job){ 10, .end = 30 });
	for (int i = 1; i < FILES; i++) {
		int fd = open(path_of(i), O_CREAT | O_WRONLY, 0600);

		assert_int_equal(ftruncate(fd, 4096L * (i - 1)), 0);
		close(fd);
	}
	assert_int_equal(cell("duration_ns", 0).i, 20);
	assert_false(prof_reader_info(reader)->intact);
	assert_true(warns("1.profcap") && warns("2.profcap"));
}

static void no_two_columns_have_one_name(void **state)
{
	fields[3].name = "op_name";
	begin_file(0, "a");
	prof_writer_name(writer, "op", 1, "load");
	end_file((struct job){ 10, 30, 1, 77 });
	assert_int_equal(cell("op_name", 0).u, 77);
	assert_memory_equal(cell("op_name_", 0).data, "load", 4);
}

static void each_stream_names_a_field_from_its_own_table(void **state)
{
	for (int i = 0; i < 2; i++) {
		fields[2].names = i ? "second" : "first";
		begin_file(i, "a");
		prof_writer_name(writer, fields[2].names, 1, i ? "two" : "one");
		end_file((struct job){ 10, 30, .op = 1 });
	}
	assert_memory_equal(cell("op_name", 0).data, "one", 3);
	assert_memory_equal(cell("op_name", 1).data, "two", 3);
	assert_null(prof_value_name(reader, 2, "cause", 1, 0, 0));
}

static void a_small_file_cannot_ask_for_millions_of_columns(void **state)
{
	fields[3] = (struct prof_field){ "wide", PROF_U8, .count = 1 << 20 };
	kind.record_size = 1 << 20;
	begin_file(0, "a");
	assert_int_equal(prof_writer_close(writer), 0);
	assert_int_equal(open_table(), -E2BIG);
	assert_non_null(strstr(prof_last_error(), "bytes"));
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, reset, reset)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(setting_the_clock_in_a_long_capture_stretches_nothing),
		TEST(an_error_in_pairing_real_time_does_not_grow),
		TEST(files_that_a_power_cut_left_blank_hide_no_others),
		TEST(no_two_columns_have_one_name),
		TEST(each_stream_names_a_field_from_its_own_table),
		TEST(a_small_file_cannot_ask_for_millions_of_columns),
	};
	int failed;

	if (!mkdtemp(folder))
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rmdir(folder);
	return failed;
}
