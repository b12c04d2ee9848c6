/* SPDX-License-Identifier: MIT */
/*
 * A small task runtime, shaped like an accelerator's:
 *
 *   orchestrator -> ready list -> schedulers -> a mailbox for each core
 *
 * Cores only write records. Each scheduler publishes its cores' buffers and its
 * own on one queue; the orchestrator has a queue to itself. Records are written
 * outside the lock, since a writer may have to wait for a buffer.
 */
#ifndef SAMPLE_RUNTIME_H
#define SAMPLE_RUNTIME_H

#include <stdatomic.h>

#include <profring/collectors.h>

#include "../profring/interrupt.h"
#include "counters.h"
#include "matrix.h"
#include "options.h"

#define MAILBOX_SLOTS 32U

enum phase {
	PHASE_COMPLETE,
	PHASE_DISPATCH
};

/* Links a task into the list of one that it waits for. */
struct wait {
	struct task *task;
	struct wait *next;
};

struct task {
	uint64_t id;
	enum function function;
	double *tile[MAX_ARGS];
	struct wait wait[MAX_ARGS];
	unsigned int waits; /* that have yet to end */
	struct wait *waiters;
	struct task *next_ready;
	bool finished;
	uint64_t ready_at;
	uint64_t dispatched_at;
};

struct core {
	struct prof_tracer tracer;
	struct counters counters;
	struct scheduler *scheduler;
	pthread_t thread;
	pthread_cond_t wake;
	/* A task's token is its position here. */
	struct task *mailbox[MAILBOX_SLOTS];
	uint32_t dispatched;
	uint32_t executed;
	uint32_t completed;
};

struct scheduler {
	struct prof_tracer tracer;
	struct prof_queue queue;
	struct runtime *runtime;
	unsigned int index;
	pthread_t thread;
	pthread_cond_t wake;
};

struct orchestrator {
	struct prof_tracer tracer;
	struct prof_queue queue;
	pthread_cond_t wake;
};

struct runtime {
	const struct options *options;
	const struct event_set *events; /* null with no counters */
	bool profiled;
	uint64_t run;
	struct matrix matrix;
	struct orchestrator orchestrator;
	struct scheduler *schedulers;
	struct core *cores;

	/* Guards what follows, the tasks' waits and the mailboxes. */
	pthread_mutex_t lock;
	struct task *window; /* task n lies at n modulo options->window */
	uint64_t submitted;
	uint64_t retired; /* every task before this one has finished */
	struct task *ready;
	struct task **ready_end;
	uint32_t nr_ready;
	uint32_t nr_running; /* in mailboxes */
	bool stopping;
};

/* Cores are dealt to schedulers in turn, as the collectors expect. */
#define for_each_core(i, scheduler)                      \
	for ((i) = (scheduler)->index;                   \
	     (i) < (scheduler)->runtime->options->cores; \
	     (i) += (scheduler)->runtime->options->schedulers)

/* These end the program if they fail. */
void runtime_init(struct runtime *runtime, const struct options *options);
void runtime_run(struct runtime *runtime, uint64_t run);
void runtime_free(struct runtime *runtime);
void check_producer(int result, const char *what);

/* With the lock held. */
void runtime_make_ready(struct runtime *runtime, struct task *task,
			uint64_t now);
void runtime_wake_for_idle_cores(struct runtime *runtime);

void orchestrator_main(struct runtime *runtime);
void *scheduler_main(void *arg);
void *core_main(void *arg);

#endif
