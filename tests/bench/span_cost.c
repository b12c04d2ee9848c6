// SPDX-License-Identifier: MIT
/* span_cost op=counter|literal|built|off|threads: empty spans, into a capture. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <profring/profring.h>
#include <profring/spans.h>

#include "support/bursts.h"

#define THREADS 8
#define RATE 2000000 /* spans a second, of all threads */
#define PACE 250 /* spans between looks at the clock */

static char built_name[32];

static void read_counter(void)
{
	for (int i = 0; i < BURST; i++) {
		prof_host_clock(PROF_CLOCK_CPU);
		prof_host_clock(PROF_CLOCK_CPU);
	}
}

static void literal(void)
{
	for (int i = 0; i < BURST; i++) {
		PROF_SPAN("all-reduce");
		__asm__ volatile("" ::: "memory");
	}
}

static void built(void)
{
	for (int i = 0; i < BURST; i++) {
		PROF_SPAN(built_name);
		__asm__ volatile("" ::: "memory");
	}
}

/* Behind its pace, a thread catches up flat out. */
static void *paced(void *unused)
{
	uint64_t start = bench_now_ns();

	for (uint64_t n = 1; n <= RATE / THREADS; n++) {
		prof_span_begin("all-reduce");
		prof_span_end();
		if (n % PACE == 0)
			bench_sleep_until(start +
					  n * NS_PER_S * THREADS / RATE);
	}
	return NULL;
}

static void many_threads(void)
{
	uint64_t start = bench_now_ns();
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		bench_check(-pthread_create(&threads[i], NULL, paced, NULL),
			    "a thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	bench_metric("spans_per_s", (double)RATE * NS_PER_S /
					    (double)(bench_now_ns() - start));
}

/* Returns the capture, which has no name any more. */
static int start(void)
{
	char path[] = "/var/tmp/span_cost.XXXXXX";
	const struct prof_spans_config config = {
		.size = sizeof(config),
		.output = path,
		.flags = PROF_SPANS_OVERWRITE
	};
	int fd = mkstemp(path);

	bench_check(fd < 0 ? -errno : 0, path);
	if (prof_spans_start_with(&config))
		bench_fail("%s", prof_last_error());
	unlink(path);
	return fd;
}

static void stop(int fd, uint64_t spans)
{
	struct stat status;

	if (prof_spans_stop())
		bench_fail("%s", prof_last_error());
	bench_check(fstat(fd, &status) ? -errno : 0, "the capture");
	bench_metric("file_bytes", (double)status.st_size / (double)spans);
}

int main(int argc, char **argv)
{
	uint64_t spans = (uint64_t)BURST * (BURSTS + 1);
	const char *op;
	int fd = -1;

	bench_init(argc, argv);
	op = bench_word("op", "literal");
	snprintf(built_name, sizeof(built_name), "layer.%d.attention", argc);
	if (!strcmp(op, "threads")) {
		fd = start();
		many_threads();
		spans = RATE;
	} else if (!strcmp(op, "literal") || !strcmp(op, "built")) {
		bench_pin_to_host();
		fd = start();
		bench_pin_to_device();
		bench_bursts(*op == 'l' ? literal : built);
	} else if (!strcmp(op, "counter") || !strcmp(op, "off")) {
		bench_pin_to_device();
		bench_bursts(*op == 'c' ? read_counter : literal);
	} else {
		bench_fail("op is one of counter, literal, built, off, threads");
	}
	if (fd >= 0)
		stop(fd, spans);
	bench_fact("op", op);
	return bench_finish((double)spans, "spans");
}
