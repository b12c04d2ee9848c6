// SPDX-License-Identifier: MIT
/* clocks STORY FILE: records through a live stream, with an odd clock or names. */
#include <stdint.h>

static uint64_t device_ticks(void);
#define prof_port_clock(producer) ((void)(producer), device_ticks())

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <profring/capture.h>
#include <profring/collectors.h>

#include "spans/internal.h"

#define MS 1000000ULL
#define BIG_ID 2089671326611537923ULL

static struct prof_stream *stream;
static struct prof_queue queues[2];
static struct prof_tracer core, orchestrator;
static uint64_t origin; /* when the counter, of 1 GHz, was 0 */

static uint64_t device_ticks(void)
{
	return prof_deadline(0) - origin;
}

static void must(int result)
{
	if (result)
		errx(1, "%d: %s", result, prof_last_error());
}

static void pair(void)
{
	uint64_t now = prof_deadline(0);

	must(prof_stream_add_clock(stream, now - origin, now));
}

static void open_stream(const char *path)
{
	static struct prof_collectors collectors;
	static struct prof_producer producer;
	struct prof_config config = { .size = sizeof(config),
				      .device = "embedded",
				      .output = path,
				      .tick_hz = 1000 * MS };

	must(prof_collectors_init(&collectors, &config, 1, 1, 1));
	collectors.kind[PROF_KIND_TASK].policy = PROF_POLICY_BLOCK;
	collectors.kind[PROF_KIND_TASK].budget_ns = 60000 * MS;
	must(prof_stream_open(&config, &stream));
	must(prof_stream_producer(stream, &producer));
	must(prof_queue_init(&queues[0], &producer, 0));
	must(prof_queue_init(&queues[1], &producer, 1));
	must(prof_tracer_init(&core, &queues[0], PROF_CORE, 0, 0));
	must(prof_tracer_init(&orchestrator, &queues[1], PROF_ORCHESTRATOR, 0,
			      0));
	origin = prof_deadline(0) - 5000000 * MS;
}

static void begin(uint64_t run)
{
	must(prof_run_begin(stream, run, PROF_ALL_KINDS));
	must(prof_tracer_begin(&core, run));
	must(prof_tracer_begin(&orchestrator, run));
}

static void end(uint64_t run)
{
	must(prof_queue_end(&queues[0], run));
	must(prof_queue_end(&queues[1], run));
	must(prof_run_finish(stream, run, prof_deadline(60000 * MS), NULL));
}

/* It lasts exactly 1 ms. */
static void task(uint64_t id)
{
	uint64_t start = device_ticks();

	usleep(1000);
	prof_trace_task(&core, id, 0, (uint32_t)id, start, start + MS);
}

/* Between two runs the counter restarts, or runs on through an hour's suspend. */
static void jump(bool restart)
{
	for (uint64_t run = 1; run <= 2; run++) {
		pair();
		begin(run);
		task(run);
		end(run);
		if (restart || run == 2)
			pair();
		origin = restart ? prof_deadline(0) : origin - 3600000 * MS;
	}
}

static void bad_stamps(void)
{
	pair();
	begin(1);
	prof_trace_task(&core, 1, 0, 1, 0, device_ticks());
	task(2);
	prof_trace_task(&core, 3, 0, 3, device_ticks(), 1ULL << 60);
	prof_trace_task(&core, 4, 0, 4, 1ULL << 59, 1ULL << 60);
	prof_trace_dep(&orchestrator, 2, 1, PROF_DEP_EXPLICIT, PROF_NO_ARG);
	prof_trace_dep(&orchestrator, 4, 2, PROF_DEP_EXPLICIT, PROF_NO_ARG);
	end(1);
	pair();
}

static void name(const char *text)
{
	must(prof_stream_name(stream, PROF_NAMES_FUNCTION, 0, text));
}

static void renames(void)
{
	pair();
	begin(1);
	task(1);
	name("first");
	end(1);
	name("second");
	begin(2);
	task(2);
	usleep(1000);
	name(" =third");
	task(3);
	end(2);
	name("unused");
	pair();
}

/* One graph, launched twice. */
static void relaunch(void)
{
	pair();
	begin(1);
	for (int i = 0; i < 2; i++) {
		task(1);
		task(BIG_ID);
		prof_trace_dep(&orchestrator, BIG_ID, 1, PROF_DEP_EXPLICIT,
			       PROF_NO_ARG);
	}
	end(1);
	pair();
}

/* 45 MB in about 2 seconds, half of them in one run. */
static void large(void)
{
	pair();
	for (uint64_t run = 1; run <= 11; run++) {
		begin(run);
		for (uint32_t i = 0; i < (run == 6 ? 700000 : 70000); i++) {
			uint64_t now = device_ticks();

			prof_trace_task(&core, i, 0, i, now, now);
			if (i % 7000 == 6999)
				usleep(10000);
		}
		end(run);
	}
	pair();
}

/* A live stream stamps its own counters, so this one is forged. */
static void untimed_counter(const char *path)
{
	static struct prof_counts lanes[PROF_MAX_LANES];
	struct prof_kind kinds[PROF_SPAN_KINDS];
	const struct prof_capture_stream about = { .size = sizeof(about),
						   .kinds = kinds,
						   .nr_kinds =
							   PROF_SPAN_KINDS };
	const struct prof_span_record record = { .time = UINT64_MAX,
						 .name = 9,
						 .thread = 1,
						 .type = PROF_SPAN_COUNTER };
	const struct prof_buffer buffer = { .records = &record,
					    .count = 1,
					    .kind = PROF_SPAN_KIND_RECORD,
					    .run = 1,
					    .serial = 1 };
	const struct prof_ledger ledger = { .run = 1,
					    .serial = 1,
					    .verdict = PROF_VERDICT_COMPLETE,
					    .counts = { 1, 1 } };
	struct prof_writer *writer;

	prof_span_kinds_fill(kinds, 1);
	lanes[kinds[PROF_SPAN_KIND_MARK].lanes] = ledger.counts;
	must(prof_writer_open(path, 0, &about, &writer));
	must(prof_writer_buffer(writer, &buffer));
	must(prof_writer_run_end(writer, &ledger, lanes));
	must(prof_writer_close(writer));
}

int main(int argc, char **argv)
{
	const char *story = argc == 3 ? argv[1] : "";

	if (argc != 3)
		errx(2, "usage: clocks STORY FILE");
	if (!strcmp(story, "untimed-counter")) {
		untimed_counter(argv[2]);
		return 0;
	}
	open_stream(argv[2]);
	if (!strcmp(story, "restart") || !strcmp(story, "suspend")) {
		jump(*story == 'r');
	} else if (!strcmp(story, "bad-stamps")) {
		bad_stamps();
	} else if (!strcmp(story, "renames")) {
		renames();
	} else if (!strcmp(story, "relaunch")) {
		relaunch();
	} else if (!strcmp(story, "large")) {
		large();
	} else if (!strcmp(story, "unpaired")) {
		begin(1);
		task(1);
		end(1);
	} else {
		errx(2, "there is no story '%s'", story);
	}
	must(prof_stream_close(stream, prof_deadline(60000 * MS)));
	return 0;
}
