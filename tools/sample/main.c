// SPDX-License-Identifier: MIT
/*
 * profring-sample: how a task runtime takes up profring. This file is the
 * host's part: it opens a stream, and begins and finishes each run.
 */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <profring/capture.h>

#include "runtime.h"

#define SECOND 1000000000ULL
#define PATIENCE (60 * SECOND)
#define MAX_RESIDUAL 1e-12

static void check(int result)
{
	if (result)
		errx(EXIT_FAILURE, "%s", prof_last_error());
}

static int discard(void *context, const struct prof_buffer *buffer)
{
	return 0;
}

static struct prof_stream *open_stream(const struct options *options)
{
	struct prof_config config = {
		.size = sizeof(config),
		.flags = options->force ? PROF_STREAM_OVERWRITE : 0,
		.device = options->device,
		.link = options->link,
		.collectors = options->collect,
		.output = options->output,
		/* With nowhere for buffers to go, every kind would be off. */
		.collect = discard,
	};
	struct prof_collectors collectors;
	struct prof_stream *stream;

	check(prof_collectors_init(&collectors, &config, options->cores,
				   options->schedulers, 1));
	for (unsigned int i = 0; i < PROF_COLLECTOR_KINDS; i++) {
		struct prof_kind *kind = &collectors.kind[i];

		kind->policy = options->policy;
		kind->budget_ns = PATIENCE;
		kind->buffers = options->lane_buffers * kind->lanes;
		if (options->buffer_size)
			kind->buffer_size = options->buffer_size;
	}
	check(prof_stream_open(&config, &stream));
	return stream;
}

/* Records hold numbers; the capture gets a name for each, once. */
static void name_numbers(struct prof_stream *stream,
			 const struct event_set *events)
{
	for (unsigned int i = 0; i < FUNCTIONS; i++)
		check(prof_stream_name(stream, PROF_NAMES_FUNCTION, i,
				       kernels[i].name));
	check(prof_stream_name(stream, PROF_NAMES_PHASE, PHASE_COMPLETE,
			       "complete"));
	check(prof_stream_name(stream, PROF_NAMES_PHASE, PHASE_DISPATCH,
			       "assign"));
	for (unsigned int i = 0; events && events->first + i < events->count;
	     i++)
		check(prof_stream_name(stream, PROF_NAMES_COUNTER, i,
				       events->event[events->first + i].name));
}

/* On a real device, its control threads do this for themselves. */
static int connect_tracers(struct runtime *runtime,
			   const struct prof_producer *producer)
{
	const struct options *options = runtime->options;
	struct orchestrator *orchestrator = &runtime->orchestrator;
	int error;

	error = prof_queue_init(&orchestrator->queue, producer,
				options->schedulers);
	if (!error)
		error = prof_tracer_init(&orchestrator->tracer,
					 &orchestrator->queue,
					 PROF_ORCHESTRATOR, 0, 0);
	for (unsigned int i = 0; !error && i < options->schedulers; i++) {
		struct scheduler *scheduler = &runtime->schedulers[i];

		error = prof_queue_init(&scheduler->queue, producer, i);
		if (!error)
			error = prof_tracer_init(&scheduler->tracer,
						 &scheduler->queue,
						 PROF_SCHEDULER, i, 0);
	}
	for (unsigned int i = 0; !error && i < options->cores; i++) {
		struct core *core = &runtime->cores[i];

		error = prof_tracer_init(&core->tracer, &core->scheduler->queue,
					 PROF_CORE, i, PROF_LANE_HANDOVER);
		core->tracer.payload_limit = options->payload_limit;
	}
	return error;
}

static struct prof_stream *start_profiling(struct runtime *runtime,
					   struct prof_producer *producer)
{
	struct prof_stream *stream = open_stream(runtime->options);
	struct prof_info info = { .size = sizeof(info) };

	check(prof_stream_info(stream, &info));
	if (info.kinds & 1U << PROF_KIND_PMU) {
		runtime->events = counters_probe();
		if (!runtime->events)
			warn("no pmu records (see kernel.perf_event_paranoid)");
	}
	name_numbers(stream, runtime->events);
	check(prof_stream_producer(stream, producer));
	check_producer(connect_tracers(runtime, producer), "set up the lanes");
	runtime->profiled = true;

	printf("device %s, %s link, woken by %s\n", info.device,
	       prof_link_name(info.link), prof_wait_name(info.wait));
	if (info.output)
		printf("capture %s\n", info.output);
	/* What lies in shared memory, "profring record" salvages. */
	if (info.output &&
	    !(getenv(PROF_PARENT_ENV) && info.link == PROF_LINK_SHARED))
		catch_interruptions();
	return stream;
}

static bool wants_profile(const struct options *options)
{
	return prof_requested() || options->output ||
	       strcmp(options->collect, "none") != 0;
}

static void print_ledger(const struct prof_ledger *ledger)
{
	printf(", %s: %" PRIu64, prof_verdict_name(ledger->verdict),
	       ledger->counts.delivered);
	if (ledger->counts.produced != PROF_UNKNOWN)
		printf(" of %" PRIu64, ledger->counts.produced);
	printf(" records delivered");
}

/* False if the result is wrong. @stream is null with profiling off. */
static bool run_once(struct runtime *runtime, struct prof_stream *stream,
		     uint64_t run)
{
	struct prof_ledger ledger;
	uint64_t start, elapsed;
	double residual;

	matrix_fill(&runtime->matrix);

	start = prof_deadline(0);
	if (stream)
		check(prof_run_begin(stream, run, PROF_ALL_KINDS));
	runtime_run(runtime, run);
	if (stream)
		check(prof_run_finish(stream, run, prof_deadline(PATIENCE),
				      &ledger));
	elapsed = prof_deadline(0) - start;

	if (stream && interruption) {
		printf("run %" PRIu64 ": interrupted after %" PRIu64 " tasks",
		       run, runtime->retired);
		print_ledger(&ledger);
		putchar('\n');
		return true;
	}
	residual = matrix_residual(&runtime->matrix);
	printf("run %" PRIu64 ": %" PRIu64 " tasks in %.6f s, residual %.1e",
	       run, runtime->retired, (double)elapsed / SECOND, residual);
	if (stream)
		print_ledger(&ledger);
	putchar('\n');
	return residual < MAX_RESIDUAL;
}

static void save_tiles(const struct matrix *matrix,
		       const struct options *options)
{
	FILE *file = fopen(options->save_tiles, options->force ? "w" : "wx");

	if (!file ||
	    fwrite(matrix->values, sizeof(double), matrix->nr_values, file) !=
		    matrix->nr_values ||
	    fclose(file))
		err(EXIT_FAILURE, "cannot write %s", options->save_tiles);
}

int main(int argc, char **argv)
{
	struct prof_stream *stream = NULL;
	struct prof_producer producer;
	struct options options;
	struct runtime runtime;
	bool correct = true;

	options_parse(&options, argc, argv);
	runtime_init(&runtime, &options);
	if (wants_profile(&options))
		stream = start_profiling(&runtime, &producer);

	for (uint64_t run = 1; run <= options.runs && !interruption; run++)
		correct &= run_once(&runtime, stream, run);

	if (stream)
		check(prof_stream_close(stream, prof_deadline(PATIENCE)));
	if (interruption) {
		fflush(stdout);
		raise(interruption);
	}
	if (options.save_tiles)
		save_tiles(&runtime.matrix, &options);
	runtime_free(&runtime);
	if (fflush(stdout))
		err(EXIT_FAILURE, "standard output");
	if (!correct)
		warnx("the factor is wrong: its residual is not under %g",
		      MAX_RESIDUAL);
	return correct ? EXIT_SUCCESS : EXIT_WRONG_RESULT;
}
