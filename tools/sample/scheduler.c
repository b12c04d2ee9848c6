// SPDX-License-Identifier: MIT
/*
 * A scheduler feeds its cores and publishes their buffers. It writes the
 * timeline's dispatches and phases.
 */
#include <time.h>

#include "runtime.h"

#define BATCH 64U

/* A core that has run out of buffers waits for a poll at most this long. */
#define POLL_NS 2000000

/* What one turn of the loop did, kept until the lock is dropped. */
struct turn {
	struct prof_dispatch_record finished[BATCH];
	struct prof_phase_record phase[2];
};

static void finish(struct runtime *runtime, struct task *task, uint64_t now)
{
	uint64_t window = runtime->options->window;

	task->finished = true;
	runtime->nr_running--;
	for (struct wait *wait = task->waiters; wait; wait = wait->next)
		if (!--wait->task->waits)
			runtime_make_ready(runtime, wait->task, now);

	while (runtime->retired < runtime->submitted &&
	       runtime->window[runtime->retired % window].finished)
		runtime->retired++;
	if (runtime->submitted - runtime->retired <= window / 2)
		pthread_cond_signal(&runtime->orchestrator.wake);
}

static uint32_t complete(struct scheduler *scheduler, struct turn *turn,
			 uint64_t now)
{
	struct runtime *runtime = scheduler->runtime;
	uint32_t count = 0, i;

	for_each_core(i, scheduler) {
		struct core *core = &runtime->cores[i];

		while (core->completed != core->executed && count < BATCH) {
			uint32_t token = core->completed++;
			struct task *task =
				core->mailbox[token % MAILBOX_SLOTS];

			turn->finished[count++] = (struct prof_dispatch_record){
				.ready = task->ready_at,
				.dispatched = task->dispatched_at,
				.core = i,
				.token = token,
			};
			finish(runtime, task, now);
		}
	}
	return count;
}

static uint32_t dispatch(struct scheduler *scheduler, uint64_t now)
{
	struct runtime *runtime = scheduler->runtime;
	uint32_t cores = runtime->options->cores, count = 0, i;
	uint32_t share =
		(runtime->nr_ready + runtime->nr_running + cores - 1) / cores;

	if (share > MAILBOX_SLOTS)
		share = MAILBOX_SLOTS;
	for_each_core(i, scheduler) {
		struct core *core = &runtime->cores[i];

		while (runtime->ready &&
		       core->dispatched - core->completed < share) {
			struct task *task = runtime->ready;

			runtime->ready = task->next_ready;
			task->dispatched_at = now;
			core->mailbox[core->dispatched++ % MAILBOX_SLOTS] =
				task;
			pthread_cond_signal(&core->wake);
			count++;
		}
	}
	runtime->nr_ready -= count;
	runtime->nr_running += count;
	if (runtime->ready)
		runtime_wake_for_idle_cores(runtime);
	else
		runtime->ready_end = &runtime->ready;
	return count;
}

/* Returns when the phase ended, which is when the next one starts. */
static uint64_t end_phase(struct scheduler *scheduler,
			  struct prof_phase_record *phase, uint64_t start,
			  uint32_t tasks)
{
	phase->start = start;
	phase->end = tasks ? prof_timeline_now(&scheduler->tracer) : start;
	phase->tasks = tasks;
	phase->ready = scheduler->runtime->nr_ready;
	phase->running = scheduler->runtime->nr_running;
	return phase->end;
}

static void write_turn(struct prof_tracer *tracer, const struct turn *turn)
{
	const struct prof_phase_record *completion =
		&turn->phase[PHASE_COMPLETE];

	for (uint32_t i = 0; i < completion->tasks; i++) {
		const struct prof_dispatch_record *task = &turn->finished[i];

		prof_trace_dispatch(tracer, task->core, task->token,
				    task->ready, task->dispatched,
				    completion->start);
	}
	for (uint32_t i = PHASE_COMPLETE; i <= PHASE_DISPATCH; i++) {
		const struct prof_phase_record *phase = &turn->phase[i];

		if (phase->tasks)
			prof_trace_phase(tracer, i, phase->start, phase->end,
					 phase->tasks, phase->ready,
					 phase->running);
	}
}

static bool has_work(const struct scheduler *scheduler)
{
	const struct runtime *runtime = scheduler->runtime;
	unsigned int i;

	for_each_core(i, scheduler) {
		const struct core *core = &runtime->cores[i];

		if (core->completed != core->executed ||
		    (runtime->ready && core->completed == core->dispatched))
			return true;
	}
	return runtime->stopping;
}

static void rest(struct scheduler *scheduler)
{
	uint64_t ns = prof_deadline(POLL_NS);
	const struct timespec until = { ns / 1000000000, ns % 1000000000 };

	pthread_cond_clockwait(&scheduler->wake, &scheduler->runtime->lock,
			       CLOCK_MONOTONIC, &until);
}

static void schedule(struct scheduler *scheduler, struct runtime *runtime)
{
	struct turn turn;

	pthread_mutex_lock(&runtime->lock);
	while (!runtime->stopping) {
		uint64_t now = prof_timeline_now(&scheduler->tracer);

		now = end_phase(scheduler, &turn.phase[PHASE_COMPLETE], now,
				complete(scheduler, &turn, now));
		end_phase(scheduler, &turn.phase[PHASE_DISPATCH], now,
			  dispatch(scheduler, now));
		pthread_mutex_unlock(&runtime->lock);

		write_turn(&scheduler->tracer, &turn);
		prof_queue_poll(&scheduler->queue);

		pthread_mutex_lock(&runtime->lock);
		if (!has_work(scheduler))
			rest(scheduler);
	}
	pthread_mutex_unlock(&runtime->lock);
}

void *scheduler_main(void *arg)
{
	struct scheduler *scheduler = arg;
	struct runtime *runtime = scheduler->runtime;
	unsigned int i;

	check_producer(prof_tracer_begin(&scheduler->tracer, runtime->run),
		       "begin a scheduler's run");
	schedule(scheduler, runtime);
	prof_tracer_end(&scheduler->tracer);

	/* A queue can end a run once all of its writers have left it. */
	for_each_core(i, scheduler)
		pthread_join(runtime->cores[i].thread, NULL);
	if (runtime->profiled)
		check_producer(prof_queue_end(&scheduler->queue, runtime->run),
			       "end a scheduler's run");
	return NULL;
}
