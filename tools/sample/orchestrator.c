// SPDX-License-Identifier: MIT
/*
 * The orchestrator submits a Cholesky factorisation, and finds what each task
 * waits for. It writes the timeline's submissions, deps and scopes.
 */
#include "runtime.h"

static void note_level(struct runtime *runtime, uint64_t in_flight)
{
	prof_scope_level(&runtime->orchestrator.tracer, "task window",
			 in_flight, runtime->options->window);
}

static void wait_for_fewer(struct runtime *runtime, uint64_t most)
{
	uint64_t in_flight;

	pthread_mutex_lock(&runtime->lock);
	while ((in_flight = runtime->submitted - runtime->retired) > most)
		pthread_cond_wait(&runtime->orchestrator.wake, &runtime->lock);
	pthread_mutex_unlock(&runtime->lock);
	note_level(runtime, in_flight);
}

/* Adds the task, for which there is room. Returns how many are in flight. */
static uint64_t add_task(struct runtime *runtime, enum function function,
			 struct tile *const *tile, uint64_t now)
{
	uint64_t window = runtime->options->window, in_flight;
	struct task *task = &runtime->window[runtime->submitted % window];

	pthread_mutex_lock(&runtime->lock);
	*task = (struct task){ .id = runtime->submitted++,
			       .function = function };
	for (unsigned int i = 0; i < MAX_ARGS && tile[i]; i++) {
		uint64_t after = tile[i]->writer;
		struct task *other = &runtime->window[after % window];

		task->tile[i] = tile[i]->values;
		if (after == NO_TASK || after < runtime->retired ||
		    other->finished)
			continue;
		task->wait[i] = (struct wait){ task, other->waiters };
		other->waiters = &task->wait[i];
		task->waits++;
	}
	if (!task->waits) {
		runtime_make_ready(runtime, task, now);
		runtime_wake_for_idle_cores(runtime);
	}
	in_flight = runtime->submitted - runtime->retired;
	pthread_mutex_unlock(&runtime->lock);
	return in_flight;
}

/*
 * No tile is updated after another task has read it, so a task waits only for
 * the last one that updated each of its tiles.
 */
static void submit(struct runtime *runtime, enum function function,
		   struct tile *a, struct tile *b, struct tile *c)
{
	struct prof_tracer *tracer = &runtime->orchestrator.tracer;
	uint64_t id = runtime->submitted, window = runtime->options->window;
	struct tile *updated = c ?: b ?: a;
	struct tile *const tile[MAX_ARGS] = { a, b, c };
	uint64_t start = prof_timeline_now(tracer);
	uint64_t in_flight = add_task(runtime, function, tile, start);

	prof_trace_submit(tracer, id, start, prof_timeline_now(tracer));
	for (unsigned int i = 0; i < MAX_ARGS && tile[i]; i++)
		if (tile[i]->writer != NO_TASK)
			prof_trace_dep(tracer, id, tile[i]->writer,
				       tile[i] == updated ?
					       PROF_DEP_WRITE_AFTER_WRITE :
					       PROF_DEP_READ_AFTER_WRITE,
				       i);
	updated->writer = id;

	note_level(runtime, in_flight);
	if (in_flight == window)
		wait_for_fewer(runtime, window / 2);
}

static void submit_step(struct runtime *runtime, size_t k)
{
	struct prof_tracer *tracer = &runtime->orchestrator.tracer;
	const struct matrix *m = &runtime->matrix;

	prof_scope_begin(tracer, "panel");
	submit(runtime, POTRF, matrix_tile(m, k, k), NULL, NULL);
	for (size_t i = k + 1; i < m->tiles; i++)
		submit(runtime, TRSM, matrix_tile(m, k, k),
		       matrix_tile(m, i, k), NULL);
	prof_scope_end(tracer);

	prof_scope_begin(tracer, "update");
	for (size_t i = k + 1; i < m->tiles && !interruption; i++) {
		submit(runtime, SYRK, matrix_tile(m, i, k),
		       matrix_tile(m, i, i), NULL);
		for (size_t j = k + 1; j < i; j++)
			submit(runtime, GEMM, matrix_tile(m, i, k),
			       matrix_tile(m, j, k), matrix_tile(m, i, j));
	}
	prof_scope_end(tracer);
}

void orchestrator_main(struct runtime *runtime)
{
	struct prof_tracer *tracer = &runtime->orchestrator.tracer;

	check_producer(prof_tracer_begin(tracer, runtime->run),
		       "begin the orchestrator's run");

	prof_scope_begin(tracer, "cholesky");
	for (size_t k = 0; k < runtime->matrix.tiles && !interruption; k++)
		submit_step(runtime, k);
	wait_for_fewer(runtime, 0);
	prof_scope_end(tracer);

	prof_tracer_end(tracer);
	if (runtime->profiled)
		check_producer(prof_queue_end(&runtime->orchestrator.queue,
					      runtime->run),
			       "end the orchestrator's run");
}
