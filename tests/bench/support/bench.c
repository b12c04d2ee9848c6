// SPDX-License-Identifier: MIT
#include <errno.h>
#include <jansson.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/bench.h"

#define MAX_ARGUMENTS 32

static char **arguments;
static bool argument_read[MAX_ARGUMENTS];
static int argument_count;
static json_t *metrics, *facts;

void bench_fail(const char *fmt, ...)
{
	va_list args;

	fprintf(stderr, "%s: ", program_invocation_short_name);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	exit(1);
}

long bench_check(long result, const char *what)
{
	if (result < 0)
		bench_fail("%s: %s", what, strerror((int)-result));
	return result;
}

void bench_sleep_until(uint64_t ns)
{
	struct timespec time = { (time_t)(ns / NS_PER_S),
				 (long)(ns % NS_PER_S) };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) ==
	       EINTR)
		;
}

void bench_spin_for(uint64_t ns)
{
	uint64_t end = bench_now_ns() + ns;

	while (bench_now_ns() < end)
		;
}

void bench_init(int argc, char **argv)
{
	arguments = argv + 1;
	argument_count = argc - 1;
	if (argument_count > MAX_ARGUMENTS)
		bench_fail("more than %d arguments", MAX_ARGUMENTS);
}

const char *bench_word(const char *key, const char *fallback)
{
	size_t length = strlen(key);
	int i;

	for (i = 0; i < argument_count; i++) {
		if (strncmp(arguments[i], key, length) != 0 ||
		    arguments[i][length] != '=')
			continue;
		argument_read[i] = true;
		return arguments[i] + length + 1;
	}
	return fallback;
}

uint64_t bench_number(const char *key, uint64_t fallback)
{
	const char *text = bench_word(key, NULL);
	uint64_t value;
	char *end;

	if (!text)
		return fallback;
	value = strtoull(text, &end, 0);
	if (end == text || *end)
		bench_fail("%s: '%s' is not a number", key, text);
	return value;
}

static void pin(bool to_device)
{
	static cpu_set_t host, device;
	int last = CPU_SETSIZE - 1;

	if (!CPU_COUNT(&device)) {
		if (sched_getaffinity(0, sizeof(host), &host) ||
		    CPU_COUNT(&host) < 2)
			bench_fail("this benchmark needs two CPUs");
		while (!CPU_ISSET(last, &host))
			last--;
		CPU_CLR(last, &host);
		CPU_SET(last, &device);
	}
	if (sched_setaffinity(0, sizeof(host), to_device ? &device : &host))
		bench_check(-errno, "sched_setaffinity");
}

void bench_pin_to_host(void)
{
	pin(false);
}

void bench_pin_to_device(void)
{
	pin(true);
}

void *bench_alloc(size_t size)
{
	void *memory = NULL;

	bench_check(-posix_memalign(&memory, 4096, size), "posix_memalign");
	explicit_bzero(memory, size);
	return memory;
}

static int compare(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

double bench_resident_kib(void)
{
	FILE *file = fopen("/proc/self/status", "re");
	char line[256];
	double kib = 0;

	while (file && fgets(line, sizeof(line), file))
		if (!strncmp(line, "RssAnon:", strlen("RssAnon:")) ||
		    !strncmp(line, "RssShmem:", strlen("RssShmem:")))
			kib += strtod(strchr(line, ':') + 1, NULL);
	if (!file || fclose(file))
		bench_fail("cannot read /proc/self/status");
	return kib;
}

double bench_percentile(uint64_t *values, size_t count, double percent)
{
	if (!count)
		bench_fail("no samples");
	qsort(values, count, sizeof(*values), compare);
	return (double)values[(size_t)((double)(count - 1) * percent / 100)];
}

static void put(json_t **object, const char *name, json_t *value)
{
	if (!*object)
		*object = json_object();
	if (json_object_set_new(*object, name, value))
		bench_fail("%s has no finite value", name);
}

void bench_metric(const char *name, double value)
{
	put(&metrics, name, json_real(value));
}

void bench_fact(const char *name, const char *value)
{
	put(&facts, name, json_string(value));
}

int bench_finish(double work, const char *unit)
{
	const char *path = getenv("PROFRING_AB_RESULT");
	json_t *result = json_pack("{sfssso*so*}", "work", work, "unit", unit,
				   "metrics", metrics, "facts", facts);
	FILE *out;
	int i;

	for (i = 0; i < argument_count; i++)
		if (!argument_read[i])
			bench_fail("unknown argument '%s'", arguments[i]);
	out = path ? fopen(path, "we") : stdout;
	if (!out || json_dumpf(result, out, JSON_REAL_PRECISION(9)) ||
	    fputc('\n', out) == EOF || fclose(out))
		bench_fail("cannot write the result");
	json_decref(result);
	return 0;
}
