// SPDX-License-Identifier: MIT
/* The report library as a program uses it, and with each allocation failing. */
#include <errno.h>
#include <ftw.h>
#include <jansson.h>
#include <limits.h>
#include <search.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include <profring/report.h>
#include <profring/spans.h>

#include "base/crc32c.h"

#define SAMPLE "tests/abi/captures/sample-1.0.profcap"
#define FLIGHT "tests/abi/captures/flight-1.0.profcap"
/* Of a long job, about so many allocations are failed, evenly spread. */
#define FAILURES 120

static char folder[32] = "/tmp/test_report.XXXXXX";
static char path[PATH_MAX];
/* They count from 1. The threads that write a capture have their own. */
static __thread size_t allocations, failing;
static uint32_t sum;

#define WRAP(name, parameters, ...)                                           \
	void *__real_##name parameters;                                       \
	void *__wrap_##name parameters;                                       \
	void *__wrap_##name parameters                                        \
	{                                                                     \
		return ++allocations == failing ? NULL :                      \
						  __real_##name(__VA_ARGS__); \
	}

WRAP(malloc, (size_t size), size)
WRAP(calloc, (size_t count, size_t size), count, size)
WRAP(realloc, (void *old, size_t size), old, size)
WRAP(reallocarray, (void *old, size_t count, size_t size), old, count, size)
WRAP(strdup, (const char *text), text)
WRAP(tsearch, (const void *key, void **root, __compar_fn_t order), key, root,
     order)

static int take_entry(const char *name, const struct stat *about, int type,
		      struct FTW *place)
{
	FILE *file = type == FTW_F ? fopen(name, "re") : NULL;
	uint32_t check = 1;
	char data[4096];
	size_t size;

	while (file && (size = fread(data, 1, sizeof(data), file)))
		check = prof_crc32c(check, data, size);
	if (file)
		fclose(file);
	if (!place->level)
		return 0;
	sum += check;
	return remove(name);
}

/* Empties the folder. Returns a checksum of what it held, or 0 for nothing. */
static uint32_t take_output(void)
{
	sum = 0;
	assert_int_equal(nftw(folder, take_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
	return sum;
}

static int compare(const struct prof_reader *reader,
		   const struct prof_output *output)
{
	struct prof_diff *diff;
	int err = prof_diff_open(reader, NULL, reader, NULL, &diff);

	if (err)
		return err;
	err = prof_diff_html(diff, output);
	prof_diff_close(diff);
	return err;
}

static int produce(const struct prof_reader *reader, const char *format)
{
	const struct prof_output output = { .size = sizeof(output),
					    .path = path };
	const struct prof_report_options options = {
		.size = sizeof(options),
		.kind = strcmp(format, "csv") ? NULL : "task"
	};
	struct prof_report *report;
	int err;

	allocations = 0;
	if (!strcmp(format, "diff"))
		return compare(reader, &output);
	if (strcmp(format, "html") != 0)
		return prof_export(reader, format, &options, &output);
	err = prof_report_open(reader, NULL, &report);
	if (err)
		return err;
	err = prof_report_html(report, &output);
	prof_report_close(report);
	return err;
}

static struct prof_reader *open_capture(const char *name)
{
	struct prof_reader *reader;

	assert_int_equal(prof_reader_open(&name, 1, NULL, &reader), 0);
	return reader;
}

/* The output is whole, or else there is an error and no output. */
static void starve(const struct prof_reader *reader, const char *format)
{
	size_t count, step, refused = 0;
	uint32_t whole;

	failing = 0;
	assert_int_equal(produce(reader, format), 0);
	count = allocations;
	step = getenv("EXHAUSTIVE") ? 1 : count / FAILURES + 1;
	whole = take_output();
	for (failing = 1; failing <= count; failing += step) {
		int err;

		prof_set_error("nothing");
		err = produce(reader, format);
		if (take_output() != (err ? 0 : whole) ||
		    (err &&
		     (err != -ENOMEM || !strstr(prof_last_error(), "memory"))))
			fail_msg("%s, allocation %zu: %d, %s", format, failing,
				 err, prof_last_error());
		refused += !!err;
	}
	failing = 0;
	assert_true(refused);
}

static void lack_of_memory_is_an_error_in_every_format(void **state)
{
	struct prof_reader *reader = open_capture(SAMPLE);

	for (size_t i = 0; prof_export_format(i); i++)
		starve(reader, prof_export_format(i));
	starve(reader, "diff");
	starve(reader, "html");
	prof_reader_close(reader);
	reader = open_capture(FLIGHT);
	starve(reader, "html");
	prof_reader_close(reader);
}

static void lack_of_memory_is_an_error_with_spans(void **state)
{
	struct prof_reader *reader;

	setenv("PROFRING_DEVICE", "embedded", 1);
	assert_int_equal(prof_spans_start(path), 0);
	prof_span_begin("never ended");
	prof_span_begin("step");
	prof_instant("now");
	prof_counter("level", 1.5);
	prof_span_end();
	assert_int_equal(prof_spans_stop(), 0);
	reader = open_capture(path);
	take_output();
	starve(reader, "html");
	starve(reader, "chrome");
	prof_reader_close(reader);
}

static void keep_note(void *kept, const char *text)
{
	snprintf(kept, 256, "%s", text);
}

static void a_stream_gets_the_trace_and_the_callback_hears_of_loss(void **state)
{
	struct prof_reader *reader = open_capture(FLIGHT);
	const struct prof_output output = { .size = sizeof(output),
					    .file = tmpfile() };
	char note[256] = "";
	const struct prof_report_options options = { .size = sizeof(options),
						     .note = keep_note,
						     .context = note };
	json_t *trace;

	assert_int_equal(prof_export(reader, "chrome", &options, &output), 0);
	assert_non_null(strstr(note, " lost"));
	rewind(output.file);
	trace = json_loadf(output.file, 0, NULL);
	assert_true(json_array_size(json_object_get(trace, "traceEvents")));
	json_decref(trace);
	fclose(output.file);
	prof_reader_close(reader);
}

static void senseless_requests_are_refused(void **state)
{
	struct prof_reader *reader = open_capture(SAMPLE);
	struct prof_output output = { .size = sizeof(output) };
	struct prof_report_options options = { .size = sizeof(options),
					       .kind = "task" };
	struct prof_report *report;

	assert_int_equal(prof_export(reader, "chrome", NULL, &output), -EINVAL);
	output.path = path;
	assert_int_equal(prof_export(reader, "svg", NULL, &output), -EINVAL);
	assert_int_equal(prof_export(reader, NULL, NULL, &output), -EINVAL);
	assert_int_equal(prof_export(reader, "csv", NULL, NULL), -EINVAL);
	assert_int_equal(prof_report_open(reader, &options, &report), -EINVAL);
	options.nr_runs = 1;
	assert_int_equal(prof_export(reader, "csv", &options, &output),
			 -EINVAL);
	options.nr_runs = 0;
	options.kind = "absent";
	assert_int_equal(prof_export(reader, "csv", &options, &output),
			 -ENOENT);
	output.flags = 2;
	assert_int_equal(prof_export(reader, "chrome", NULL, &output), -EINVAL);
	assert_int_equal(take_output(), 0);
	prof_reader_close(reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_gets_the_trace_and_the_callback_hears_of_loss),
		cmocka_unit_test(senseless_requests_are_refused),
		cmocka_unit_test(lack_of_memory_is_an_error_in_every_format),
		cmocka_unit_test(lack_of_memory_is_an_error_with_spans),
	};
	int failed;

	if (!mkdtemp(folder))
		return 1;
	snprintf(path, sizeof(path), "%s/out", folder);
	json_set_alloc_funcs(__wrap_malloc, free);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rmdir(folder);
	return failed;
}
