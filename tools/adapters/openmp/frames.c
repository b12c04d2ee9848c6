// SPDX-License-Identifier: MIT
/* The spans that each thread has open. They nest whatever the runtime omits. */
#include <stdlib.h>

#include <profring/adapter.h>

#include "notice.h"
#include "openmp/sites.h"
#include "openmp/state.h"

static __thread struct frame outside, *innermost;

/* It keeps these spans apart from any that the program makes itself. */
static uint32_t category;

void frames_init(void)
{
	category = prof_span_name("OpenMP");
}

void out_of_memory(void)
{
	notice_once("memory ran out, so some OpenMP regions, tasks or edges are not recorded");
}

struct frame *frame_now(void)
{
	return innermost ?: &outside;
}

struct frame *frame_push(void)
{
	struct frame *frame = calloc(1, sizeof(*frame));

	if (!frame) {
		out_of_memory();
		return NULL;
	}
	frame->outer = innermost;
	innermost = frame;
	return frame;
}

void frame_pop(void)
{
	struct frame *frame = innermost;

	layer_end(frame, LAYER_PARALLEL);
	edges_free(&frame->implicit.children);
	innermost = frame->outer;
	free(frame);
}

/* An initial task has no data: a forked child is not told of its own. */
struct task *task_of(const ompt_data_t *data)
{
	return data && data->ptr ? data->ptr : &frame_now()->implicit;
}

/* Ends @layer's span, and those inside it. */
void layer_end(struct frame *frame, enum layer layer)
{
	for (; layer < LAYERS; layer++) {
		struct prof_span_event end = { .type = PROF_SPAN_END,
					       .category = category };

		if (frame->open[layer])
			prof_span_emit(&end);
		frame->open[layer] = false;
	}
}

void layer_begin(struct frame *frame, enum layer layer, uint32_t name)
{
	struct prof_span_event begin = { .type = PROF_SPAN_BEGIN,
					 .name = name,
					 .category = category };

	layer_end(frame, layer);
	prof_span_emit(&begin);
	frame->open[layer] = true;
}

void member_end_wait(const struct region *region, struct member *member)
{
	struct prof_span_event wait = {
		.type = PROF_SPAN_WHOLE,
		.category = category,
		.value = __atomic_exchange_n(&member->idle_since, 0,
					     __ATOMIC_ACQUIRE),
	};

	if (!wait.value)
		return;
	wait.name = site_name("barrier", region->site);
	wait.thread = member->thread;
	prof_span_emit(&wait);
}

/* The thread goes on with @task. */
void frame_show(struct frame *frame, const struct task *task)
{
	struct member *member =
		frame->leaving ? &frame->region->members[frame->index] : NULL;

	layer_end(frame, LAYER_TASK);
	if (member)
		member_end_wait(frame->region, member);
	if (task->id)
		layer_begin(frame, LAYER_TASK, task->name);
	if (member && !task->id)
		__atomic_store_n(&member->idle_since, prof_span_now(),
				 __ATOMIC_RELEASE);
	else if (task->wait)
		layer_begin(frame, LAYER_WAIT, task->wait);
}
