// SPDX-License-Identifier: MIT
/*
 * hung SCENE [FILE]: five runs end, and the sixth gets into trouble.
 *
 *   dump    core 0 hangs in two scopes, and a watchdog dumps to FILE
 *   crash   the same, but the process is killed
 *   starve  the collector sticks; prints how many tasks were dropped, and waits
 *   spend   after 200 ms, core 1 outruns its budget; the capture goes to FILE
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <profring/collectors.h>

#define MS 1000000ULL
#define TROUBLED 6U
#define CORES 2U
#define PAUSE_US 200000

static struct prof_stream *stream;
static struct prof_queue queue[2];
static struct prof_tracer core[CORES];
static bool stuck;

static void check(int result)
{
	if (result)
		errx(EXIT_FAILURE, "error %d: %s", result, prof_last_error());
}

static int collect(void *context, const struct prof_buffer *buffer)
{
	while (__atomic_load_n(&stuck, __ATOMIC_RELAXED))
		usleep(1000);
	return 0;
}

static void open_stream(const char *scene, const char *file)
{
	static struct prof_producer producer;
	struct prof_config config = { .size = sizeof(config),
				      .collect = collect };
	struct prof_collectors collectors;
	struct prof_kind *tasks = &collectors.kind[PROF_KIND_TASK];

	check(prof_collectors_init(&collectors, &config, CORES, 1, 1));
	tasks->policy = PROF_POLICY_DROP;
	if (!strcmp(scene, "dump"))
		config.keep_bytes = 1 << 20;
	if (!strcmp(scene, "spend")) {
		config.output = file;
		tasks->policy = PROF_POLICY_BLOCK;
		tasks->budget_ns = 3 * MS;
	}
	check(prof_stream_open(&config, &stream));
	check(prof_stream_name(stream, PROF_NAMES_FUNCTION, 1, "attention"));
	check(prof_stream_producer(stream, &producer));
	for (uint32_t i = 0; i < 2; i++)
		check(prof_queue_init(&queue[i], &producer, i));
	for (uint32_t i = 0; i < CORES; i++)
		check(prof_tracer_init(&core[i], queue, PROF_CORE, i, 0));
}

static void begin(uint64_t run)
{
	check(prof_run_begin(stream, run, PROF_ALL_KINDS));
	for (uint32_t i = 0; i < CORES; i++)
		check(prof_tracer_begin(&core[i], run));
}

static void end(uint64_t run)
{
	for (uint32_t i = 0; i < CORES; i++)
		prof_tracer_end(&core[i]);
	for (uint32_t i = 0; i < 2; i++)
		check(prof_queue_end(&queue[i], run));
	check(prof_run_finish(stream, run, prof_deadline(60000 * MS), NULL));
}

static void work(uint32_t tasks, unsigned int each_us)
{
	for (uint32_t i = 0; i < tasks; i++) {
		uint64_t start = prof_timeline_now(&core[1]);

		if (each_us)
			usleep(each_us);
		prof_trace_task(&core[1], i, 1, i, start,
				prof_timeline_now(&core[1]));
	}
}

static void hang(void)
{
	prof_scope_begin(&core[0], "step");
	prof_scope_begin(&core[0], "forward");
	prof_scope_end(&core[0]);
	prof_scope_begin(&core[0],
			 "all-reduce of the gradients of every layer, bucket 7");
	work(3, 0);
	usleep(PAUSE_US);
}

static void flood(void)
{
	__atomic_store_n(&stuck, true, __ATOMIC_RELAXED);
	work(100000, 0);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	open_stream(scene, argv[argc - 1]);
	for (uint64_t run = 1; run < TROUBLED; run++) {
		begin(run);
		work(2, 1000);
		end(run);
	}
	begin(TROUBLED);
	if (!strcmp(scene, "dump")) {
		hang();
		check(prof_stream_dump(stream, argv[argc - 1], 0));
	} else if (!strcmp(scene, "crash")) {
		hang();
		raise(SIGKILL);
	} else if (!strcmp(scene, "starve")) {
		flood();
		printf("%llu\n", core[1].lane[PROF_KIND_TASK].part.no_buffer);
		fflush(stdout);
		sleep(100);
	} else {
		usleep(PAUSE_US);
		flood();
		__atomic_store_n(&stuck, false, __ATOMIC_RELAXED);
		end(TROUBLED);
	}
	check(prof_stream_close(stream, prof_deadline(60000 * MS)));
	return 0;
}
