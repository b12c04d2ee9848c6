// SPDX-License-Identifier: MIT
/* A core runs the tasks in its mailbox. It writes timeline, pmu and args. */
#include <math.h>
#include <time.h>

#include "runtime.h"

/* Inputs before the task, and the tile that it updates both times. */
static void save_args(struct core *core, const struct task *task, size_t size,
		      enum prof_moment moment)
{
	unsigned int last = kernels[task->function].args - 1;
	const __u64 shape[] = { size, size };

	for (unsigned int i = moment == PROF_ARG_BEFORE ? 0 : last; i <= last;
	     i++) {
		const struct prof_tensor tensor = {
			.data = task->tile[i],
			.element = PROF_ELEMENT_F64,
			.rank = 2,
			.shape = shape,
		};

		prof_trace_arg(&core->tracer, task->id, task->function, i,
			       i == last ? PROF_ARG_INOUT : PROF_ARG_IN, moment,
			       &tensor);
	}
}

static void save_counters(struct core *core, const struct task *task)
{
	const struct event_set *set = core->counters.set;
	__u64 delta[MAX_EVENTS];

	counters_read(&core->counters, delta);
	prof_trace_pmu(&core->tracer, task->id, task->function,
		       set->first ? delta[0] : PROF_NO_VALUE,
		       &delta[set->first], set->count - set->first);
}

static void compute(const struct options *options, const struct task *task)
{
	const struct kernel *kernel = &kernels[task->function];
	size_t size = options->tile_size;

	kernel->run(task->tile, size);

	if (task->id == options->nan_task)
		task->tile[kernel->args - 1][(size - 1) * size] = NAN;
	if (task->id == options->slow_task) {
		const struct timespec delay = { options->slow_ns / 1000000000,
						options->slow_ns % 1000000000 };

		nanosleep(&delay, NULL);
	}
}

static void execute(struct core *core, const struct task *task, uint32_t token)
{
	const struct options *options = core->scheduler->runtime->options;
	struct prof_tracer *tracer = &core->tracer;
	bool args = prof_tracer_on(tracer, PROF_KIND_ARG);
	__u64 start, end, discarded[MAX_EVENTS];

	if (args)
		save_args(core, task, options->tile_size, PROF_ARG_BEFORE);
	if (core->counters.set)
		counters_read(&core->counters, discarded);

	start = prof_timeline_now(tracer);
	compute(options, task);
	end = prof_timeline_now(tracer);

	if (core->counters.set)
		save_counters(core, task);
	prof_trace_task(tracer, task->id, task->function, token, start, end);
	if (args)
		save_args(core, task, options->tile_size, PROF_ARG_AFTER);
}

static void serve_mailbox(struct core *core, struct runtime *runtime)
{
	pthread_mutex_lock(&runtime->lock);
	while (!runtime->stopping) {
		uint32_t token = core->executed;

		if (token == core->dispatched) {
			pthread_cond_wait(&core->wake, &runtime->lock);
			continue;
		}
		pthread_mutex_unlock(&runtime->lock);
		execute(core, core->mailbox[token % MAILBOX_SLOTS], token);
		pthread_mutex_lock(&runtime->lock);

		/* While the mailbox is well stocked, completions can gather. */
		if (core->dispatched - ++core->executed <= MAILBOX_SLOTS / 4)
			pthread_cond_signal(&core->scheduler->wake);
	}
	pthread_mutex_unlock(&runtime->lock);
}

void *core_main(void *arg)
{
	struct core *core = arg;
	struct runtime *runtime = core->scheduler->runtime;

	check_producer(prof_tracer_begin(&core->tracer, runtime->run),
		       "begin a core's run");
	if (runtime->events)
		counters_open(&core->counters, runtime->events);

	serve_mailbox(core, runtime);

	if (runtime->events)
		counters_close(&core->counters);
	prof_tracer_end(&core->tracer);
	return NULL;
}
