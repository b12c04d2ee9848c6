// SPDX-License-Identifier: MIT
/* The runtime's threads, and the state that they share. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

void check_producer(int result, const char *what)
{
	if (result)
		errx(EXIT_FAILURE, "cannot %s: %s", what, strerror(-result));
}

void runtime_init(struct runtime *runtime, const struct options *options)
{
	*runtime = (struct runtime){
		.options = options,
		.orchestrator.wake = PTHREAD_COND_INITIALIZER,
		.schedulers =
			calloc(options->schedulers, sizeof(struct scheduler)),
		.cores = calloc(options->cores, sizeof(struct core)),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.window = calloc(options->window, sizeof(struct task)),
		.ready_end = &runtime->ready,
	};
	if (!runtime->schedulers || !runtime->cores || !runtime->window ||
	    matrix_init(&runtime->matrix, options->tiles, options->tile_size))
		errx(EXIT_FAILURE,
		     "out of memory; lower --tiles or --tile-size");

	for (unsigned int i = 0; i < options->schedulers; i++) {
		struct scheduler *scheduler = &runtime->schedulers[i];
		unsigned int c;

		scheduler->runtime = runtime;
		scheduler->index = i;
		pthread_cond_init(&scheduler->wake, NULL);
		for_each_core(c, scheduler) {
			runtime->cores[c].scheduler = scheduler;
			pthread_cond_init(&runtime->cores[c].wake, NULL);
		}
	}
}

void runtime_free(struct runtime *runtime)
{
	matrix_free(&runtime->matrix);
	free(runtime->window);
	free(runtime->cores);
	free(runtime->schedulers);
}

void runtime_make_ready(struct runtime *runtime, struct task *task,
			uint64_t now)
{
	task->ready_at = now;
	task->next_ready = NULL;
	*runtime->ready_end = task;
	runtime->ready_end = &task->next_ready;
	runtime->nr_ready++;
}

void runtime_wake_for_idle_cores(struct runtime *runtime)
{
	for (unsigned int i = 0; i < runtime->options->cores; i++) {
		struct core *core = &runtime->cores[i];

		if (core->executed == core->dispatched)
			pthread_cond_signal(&core->scheduler->wake);
	}
}

static void spawn(pthread_t *thread, const char *role, unsigned int index,
		  void *(*body)(void *), void *arg)
{
	int error = pthread_create(thread, NULL, body, arg);
	char name[16];

	if (error)
		errx(EXIT_FAILURE, "cannot start a %s: %s", role,
		     strerror(error));
	snprintf(name, sizeof(name), "%s %u", role, index);
	pthread_setname_np(*thread, name);
}

void runtime_run(struct runtime *runtime, uint64_t run)
{
	const struct options *options = runtime->options;

	runtime->run = run;
	runtime->submitted = 0;
	runtime->retired = 0;
	runtime->stopping = false;
	for (unsigned int i = 0; i < options->cores; i++)
		spawn(&runtime->cores[i].thread, "core", i, core_main,
		      &runtime->cores[i]);
	for (unsigned int i = 0; i < options->schedulers; i++)
		spawn(&runtime->schedulers[i].thread, "scheduler", i,
		      scheduler_main, &runtime->schedulers[i]);

	orchestrator_main(runtime);

	pthread_mutex_lock(&runtime->lock);
	runtime->stopping = true;
	for (unsigned int i = 0; i < options->cores; i++)
		pthread_cond_signal(&runtime->cores[i].wake);
	runtime_wake_for_idle_cores(runtime);
	pthread_mutex_unlock(&runtime->lock);
	for (unsigned int i = 0; i < options->schedulers; i++)
		pthread_join(runtime->schedulers[i].thread, NULL);
}
