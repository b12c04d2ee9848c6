/* SPDX-License-Identifier: MIT */
/*
 * Within a region, a thread has up to four spans open, in this order:
 *
 *   parallel > loop or sections > a piece of an explicit task > a wait
 *
 * A switch of tasks ends the last two and begins those of the next task, so a
 * wait never includes the tasks that ran during it.
 */
#ifndef PROFRING_ADAPTERS_STATE_H
#define PROFRING_ADAPTERS_STATE_H

#include "openmp/edges.h"

struct region {
	const void *site;
	struct region *outermost;
	bool held; /* it has had tasks, and keeps the run from ending */
	unsigned int size;
	struct member {
		uint32_t thread;
		uint64_t idle_since; /* in the last barrier, or 0 */
	} members[];
};

struct task {
	uint64_t id; /* 0 for an implicit task */
	uint64_t began;
	uint32_t name;
	uint32_t wait; /* the name of what it is waiting in, or 0 */
	const void *site;
	struct region *outermost;
	struct siblings children;
};

enum layer {
	LAYER_PARALLEL,
	LAYER_WORK,
	LAYER_TASK,
	LAYER_WAIT,
	LAYERS
};

/* A thread's part in one region, or its life outside any. */
struct frame {
	struct frame *outer;
	struct region *region; /* a worker must not use it once it has left */
	unsigned int index;
	bool leaving; /* it is a worker in the last barrier */
	bool open[LAYERS];
	struct task implicit;
};

/* frames.c */
void frames_init(void);
struct frame *frame_now(void);
struct frame *frame_push(void);
void frame_pop(void);
struct task *task_of(const ompt_data_t *data);
void layer_begin(struct frame *frame, enum layer layer, uint32_t name);
void layer_end(struct frame *frame, enum layer layer);
void frame_show(struct frame *frame, const struct task *task);
void member_end_wait(const struct region *region, struct member *member);
void out_of_memory(void);

/* regions.c and tasks.c. False if the runtime lacks a callback. */
bool regions_attach(ompt_function_lookup_t lookup);
bool tasks_attach(ompt_function_lookup_t lookup);

/* tool.c */
bool attach(ompt_function_lookup_t lookup, ompt_callbacks_t event,
	    ompt_callback_t callback);
void check_loaded_code(void);

#define ATTACH(lookup, event)                 \
	attach(lookup, ompt_callback_##event, \
	       (ompt_callback_t)(ompt_callback_##event##_t){ on_##event })

#endif
