// SPDX-License-Identifier: MIT
/* standby of=stream|spans: what standing by costs, and how soon it ends. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <profring/spans.h>

#include "../cli/ctl/numbered.h"
#include "support/bursts.h"

#define SETTLE_NS (1200 * NS_PER_MS)
#define QUIET_NS (500 * NS_PER_MS)
#define STEP_NS (100 * NS_PER_US)

static struct numbered own;
static bool spans;

static void burst(void)
{
	for (int i = spans ? BURST : 0; i; i--) {
		PROF_SPAN("all-reduce");
		__asm__ volatile("" ::: "memory");
	}
	for (int i = spans ? 0 : BURST; i; i--) {
		if (prof_reserve(&own.lane))
			prof_commit(&own.lane);
		__asm__ volatile("" ::: "memory");
	}
}

/* One short run. Returns when its record was made, or 0 if it was not. */
static uint64_t step(void)
{
	struct prof_ledger ledger;
	uint64_t at;

	bench_sleep_until(bench_now_ns() + STEP_NS);
	if (spans) {
		int on = prof_spans_on(1);

		prof_instant("step");
		at = bench_now_ns();
		prof_step();
		return on ? at : 0;
	}
	numbered_begin(&own);
	numbered_write(&own, 1);
	at = bench_now_ns();
	numbered_finish(&own, &ledger);
	return ledger.counts.delivered ? at : 0;
}

static long others_sleeps(void)
{
	struct rusage all, mine;

	getrusage(RUSAGE_SELF, &all);
	getrusage(RUSAGE_THREAD, &mine);
	return all.ru_nvcsw - mine.ru_nvcsw;
}

static void count_wakeups(void)
{
	uint64_t end;
	long before;

	bench_sleep_until(bench_now_ns() + SETTLE_NS);
	before = others_sleeps();
	for (end = bench_now_ns() + QUIET_NS; bench_now_ns() < end;)
		if (step())
			bench_fail("a run was recorded in standby");
	bench_metric("wakeups_per_s",
		     (double)(others_sleeps() - before) * NS_PER_S / QUIET_NS);
}

static void time_start(void)
{
	char pid[16], path[] = "/var/tmp/standby.XXXXXX";
	char *const words[] = { "profring", "ctl", pid, "start",
				"-o",	    path,  NULL };
	char *nothing = NULL; /* for an environment */
	uint64_t began, first = 0, next, at;
	pid_t client;
	int status;

	snprintf(pid, sizeof(pid), "%d", getpid());
	close(bench_check(mkstemp(path), path));
	began = bench_now_ns();
	bench_check(-posix_spawnp(&client, *words, NULL, NULL, words, &nothing),
		    *words);
	while (!waitpid(client, &status, WNOHANG)) {
		at = step();
		first = first ?: at;
	}
	unlink(path);
	next = bench_now_ns() + STEP_NS;
	if (status)
		bench_fail("profring ctl has failed");
	while (!(at = step()))
		if (bench_now_ns() > next + NS_PER_S)
			bench_fail("nothing is recorded after the start");
	bench_metric("late_ms", (double)(at - next) / NS_PER_MS);
	bench_metric("start_ms", (double)((first ?: at) - began) / NS_PER_MS);
}

int main(int argc, char **argv)
{
	double before;

	bench_init(argc, argv);
	spans = !strcmp(bench_word("of", "stream"), "spans");
	before = bench_resident_kib();
	setenv("PROFRING_STANDBY", "1", 1);
	if (!spans) {
		numbered_open(&own, "tick", (struct prof_config){ 0 });
		numbered_begin(&own);
	}
	bench_bursts(burst);
	if (!spans)
		numbered_finish(&own, NULL);
	count_wakeups();
	bench_metric("memory_kib", bench_resident_kib() - before);
	time_start();
	CHECK(spans ? prof_spans_stop() :
		      prof_stream_close(own.stream, PROF_FOREVER));
	bench_fact("of", spans ? "spans" : "stream");
	return bench_finish((double)BURST * BURSTS, "records");
}
