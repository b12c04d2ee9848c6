// SPDX-License-Identifier: MIT
/*
 * Parallel regions, worksharing and waits.
 *
 * A worker learns that it has passed a region's last barrier only when the next
 * region begins. So its spans end as it enters that barrier, and the primary
 * thread records the wait for it.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include <profring/adapter.h>

#include "notice.h"
#include "openmp/sites.h"
#include "openmp/state.h"

/* The kinds of loop that OpenMP 5.2 adds, by schedule. */
#define WORK_LOOP_FIRST 10
#define WORK_LOOP_LAST 13

static __thread uint32_t thread_id;

static void forget_thread_id(void)
{
	thread_id = 0;
}

static void on_parallel_begin(ompt_data_t *task_data, const ompt_frame_t *stack,
			      ompt_data_t *data, unsigned int threads,
			      int flags, const void *site)
{
	const struct task *parent = task_of(task_data);
	struct region *region;

	data->ptr = NULL;
	if (!prof_spans_on(1))
		return;
	if (!parent->outermost)
		check_loaded_code();
	if (flags & ompt_parallel_league) {
		notice_once("OpenMP teams are not recorded, though the regions in them are");
		return;
	}
	region = calloc(1, sizeof(*region) + threads * sizeof(struct member));
	if (!region) {
		out_of_memory();
		return;
	}
	region->site = site_or(site, parent->site);
	region->outermost = parent->outermost ?: region;
	region->size = threads;
	data->ptr = region;
}

static void join(struct region *region, ompt_data_t *data, unsigned int index)
{
	struct frame *frame = frame_push();

	if (!frame)
		return;
	frame->region = region;
	frame->index = index;
	frame->implicit.site = region->site;
	frame->implicit.outermost = region->outermost;
	data->ptr = &frame->implicit;
	thread_id = thread_id ?: (uint32_t)gettid();
	if (index < region->size)
		region->members[index].thread = thread_id;
	layer_begin(frame, LAYER_PARALLEL, site_name("parallel", region->site));
}

/* The primary thread's, before its workers can be given to another region. */
static void dissolve(struct region *region)
{
	for (unsigned int i = 1; i < region->size; i++)
		member_end_wait(region, &region->members[i]);
	if (region->held)
		prof_spans_release();
	free(region);
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint,
			     ompt_data_t *region_data, ompt_data_t *data,
			     unsigned int threads, unsigned int index,
			     int flags)
{
	struct frame *frame = frame_now();

	if (endpoint == ompt_scope_begin) {
		data->ptr = NULL;
		if (region_data && region_data->ptr &&
		    !(flags & ompt_task_initial))
			join(region_data->ptr, data, index);
	} else if (!frame->region) {
		edges_free(&frame->implicit.children);
	} else if (data->ptr == &frame->implicit) {
		struct region *own = frame->index ? NULL : frame->region;

		data->ptr = NULL;
		frame_pop();
		if (own)
			dissolve(own);
	}
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint,
		    ompt_data_t *region_data, ompt_data_t *data, uint64_t count,
		    const void *site)
{
	bool loop = kind == ompt_work_loop ||
		    (kind >= WORK_LOOP_FIRST && kind <= WORK_LOOP_LAST);
	struct frame *frame = frame_now();

	if ((!loop && kind != ompt_work_sections) || !prof_spans_on(1))
		return;
	if (!frame->region)
		check_loaded_code();
	if (endpoint == ompt_scope_end)
		layer_end(frame, LAYER_WORK);
	else
		layer_begin(frame, LAYER_WORK,
			    site_name(loop ? "loop" : "sections",
				      site_or(site, frame->implicit.site)));
}

/* Before it had a kind for this one, libomp told it by giving no address. */
static bool is_last_barrier(ompt_sync_region_t kind, const void *site)
{
	return kind == ompt_sync_region_barrier_implicit_parallel ||
	       (kind == ompt_sync_region_barrier_implicit && !site);
}

static void on_sync_region_wait(ompt_sync_region_t kind,
				ompt_scope_endpoint_t endpoint,
				ompt_data_t *region_data, ompt_data_t *data,
				const void *site)
{
	const char *construct =
		kind == ompt_sync_region_taskwait  ? "taskwait" :
		kind == ompt_sync_region_taskgroup ? "taskgroup" :
						     NULL;
	struct frame *frame = frame_now();
	struct task *task = construct ? task_of(data) : &frame->implicit;

	if (endpoint == ompt_scope_end) {
		task->wait = 0;
		layer_end(frame, LAYER_WAIT);
		return;
	}
	/* Outside a region there is nobody to wait for. */
	if (!construct && !frame->region)
		return;
	/* A loop that is cancelled has no end of its own. */
	if (!construct)
		layer_end(frame, LAYER_WORK);
	if (frame->index && is_last_barrier(kind, site)) {
		layer_end(frame, LAYER_PARALLEL);
		frame->leaving = frame->index < frame->region->size;
		frame_show(frame, task);
		return;
	}
	task->wait =
		site_name(construct ?: "barrier", site_or(site, task->site));
	layer_begin(frame, LAYER_WAIT, task->wait);
}

static void on_mutex_acquire(ompt_mutex_t kind, unsigned int hint,
			     unsigned int implementation, ompt_wait_id_t id,
			     const void *site)
{
	/* A process that runs no region gets no capture for this. */
	if (frame_now()->region)
		notice_once("OpenMP waits for locks, and for critical and ordered sections, are not recorded");
}

bool regions_attach(ompt_function_lookup_t lookup)
{
	ATTACH(lookup, mutex_acquire);
	return !pthread_atfork(NULL, NULL, forget_thread_id) &&
	       ATTACH(lookup, parallel_begin) &&
	       ATTACH(lookup, implicit_task) && ATTACH(lookup, work) &&
	       attach(lookup, ompt_callback_sync_region_wait,
		      (ompt_callback_t)on_sync_region_wait);
}
