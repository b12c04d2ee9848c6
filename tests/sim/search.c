// SPDX-License-Identifier: MIT
/* Seeds run in child processes, so a crash or a hang shrinks like any failure. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "search.h"

/* Of processor time, for a batch of seeds; so load cannot make one fail. */
#define HANG_SECONDS 20
#define BATCH 256U

const char *const sim_feature_names[SIM_FEATURES] = {
	"interrupts", "noise", "spells",   "garbage", "loss",	"holds",
	"sink",	      "moves", "recovery", "haste",   "output", "shallow",
};

const char *const sim_event_names[SIM_EVENTS] = {
	"steps",
	"records",
	"faults",
	"complete runs",
	"lossy runs",
	"unknown runs",
	"runs with no_buffer",
	"runs with ring_full",
	"runs with unreadable",
	"runs with unsettled",
	"runs with sink_failed",
	"runs with unaccounted",
	"quarantines",
	"recoveries",
	"lane moves",
	"growths",
	"holds",
	"sequences that wrapped",
	"stalls of the output",
	"writes that failed",
};

struct progress {
	uint64_t seed;
	uint64_t seen[SIM_EVENTS];
};

static void limit_time(void)
{
	const struct itimerval limit = { .it_value.tv_sec = HANG_SECONDS };

	setitimer(ITIMER_VIRTUAL, &limit, NULL);
}

static pid_t start_child(void)
{
	pid_t child;

	fflush(NULL);
	child = fork();
	if (child < 0) {
		perror("fork");
		exit(1);
	}
	return child;
}

static int status_of(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child ? status : -1;
}

static bool fails(const struct sim_case *test, bool tracing)
{
	pid_t child = start_child();

	if (child)
		return status_of(child);
	if (!tracing) {
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
	}
	limit_time();
	sim_run(test, tracing);
	_exit(0);
}

static bool try_case(struct sim_case *best, const struct sim_case *test)
{
	bool same = best->without == test->without &&
		    !memcmp(best->skip, test->skip, sizeof(best->skip));

	if (same || !fails(test, false))
		return false;
	*best = *test;
	return true;
}

/* Leaves out features, then ever shorter stretches of steps, while it fails. */
static bool shrink_once(struct sim_case *best)
{
	struct sim_case test;
	bool smaller = false;

	for (uint32_t i = 0; i < SIM_FEATURES; i++) {
		test = *best;
		test.without |= 1U << i;
		smaller |= try_case(best, &test);
	}
	for (uint32_t size = SIM_STEPS; size; size /= 2) {
		for (uint32_t at = 0; at < SIM_STEPS; at += size) {
			test = *best;
			memset(&test.skip[at], true, size);
			smaller |= try_case(best, &test);
		}
	}
	return smaller;
}

static void print_case(const struct sim_case *test)
{
	const char *separator = "";

	printf("# replay: build/tests/simulate --replay %" PRIu64, test->seed);
	for (uint32_t i = 0; i < SIM_FEATURES; i++)
		if (test->without >> i & 1)
			printf(" --without %s", sim_feature_names[i]);
	printf(" --steps '");
	for (uint32_t i = 0; i < SIM_STEPS; i++) {
		if (!test->skip[i]) {
			printf("%s%u", separator, i);
			separator = ",";
		}
	}
	printf("'\n");
}

static void run_seeds(uint64_t first, uint64_t count, struct progress *progress)
{
	struct sim_case test = { 0 };

	for (uint64_t i = 0; i < count; i++) {
		if (!(i % BATCH))
			limit_time();
		test.seed = first + i;
		progress->seed = test.seed;
		sim_run(&test, false);
	}
	memcpy(progress->seen, sim_seen, sizeof(sim_seen));
}

bool sim_search(uint64_t first, uint64_t count, bool shrink)
{
	struct progress *progress = mmap(NULL, sizeof(*progress),
					 PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct sim_case test = { 0 };
	pid_t child;
	int status;

	if (progress == MAP_FAILED) {
		perror("mmap");
		return false;
	}
	child = start_child();
	if (!child) {
		run_seeds(first, count, progress);
		exit(0);
	}
	status = status_of(child);
	test.seed = progress->seed;
	memcpy(sim_seen, progress->seen, sizeof(sim_seen));
	munmap(progress, sizeof(*progress));
	if (!status)
		return true;

	printf("# seed %" PRIu64 " fails%s%s\n", test.seed,
	       WIFSIGNALED(status) ? ": " : "",
	       WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
	if (shrink) {
		while (shrink_once(&test))
			;
		fails(&test, true);
		print_case(&test);
	}
	return false;
}
