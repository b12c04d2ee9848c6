// SPDX-License-Identifier: MIT
/* stamp_cost op=clock|stamp|disabled: one such operation, over and over. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <profring/stamp.h>

#include "support/bench.h"

#define ROLE "bench"

static void read_clock(uint64_t count)
{
	struct timespec now;

	while (count--)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

/* The barrier keeps the test for a ring from being hoisted out of the loop. */
static void stamp(uint64_t count)
{
	for (; count; count--) {
		prof_stamp(PROF_STAMP_USER, count, count, count);
		__asm__ volatile("" ::: "memory");
	}
}

/* Returns the ring's file, which has no name any more. */
static FILE *open_ring(void)
{
	char dir[] = "/dev/shm/stamp_cost.XXXXXX", path[80];
	FILE *file;

	bench_check(mkdtemp(dir) ? 0 : -errno, "a folder for the ring");
	bench_check(prof_stamp_open(dir, ROLE), "the ring");
	snprintf(path, sizeof(path), "%s/" ROLE ".%d.latrec", dir, gettid());
	file = fopen(path, "re");
	bench_check(file ? 0 : -errno, path);
	unlink(path);
	rmdir(dir);
	return file;
}

static void check_ring(FILE *file, uint64_t count)
{
	struct prof_latrec_header header;

	prof_stamp_close();
	if (fread(&header, sizeof(header), 1, file) != 1 ||
	    header.written != count)
		bench_fail("the ring did not get every stamp");
	fclose(file);
}

int main(int argc, char **argv)
{
	void (*operate)(uint64_t) = stamp;
	uint64_t count, start;
	FILE *ring = NULL;
	const char *op;

	bench_init(argc, argv);
	op = bench_word("op", "stamp");
	count = bench_number("count", 5000000);
	if (!strcmp(op, "clock"))
		operate = read_clock;
	else if (!strcmp(op, "stamp"))
		ring = open_ring();
	else if (strcmp(op, "disabled") != 0)
		bench_fail("op is one of clock, stamp, disabled");

	start = bench_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	operate(count);
	bench_metric("ns_per_op",
		     (double)(bench_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) /
			     (double)count);
	if (ring)
		check_ring(ring, count);
	bench_fact("op", op);
	return bench_finish((double)count, "operations");
}
