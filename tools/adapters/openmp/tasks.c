// SPDX-License-Identifier: MIT
/* Explicit tasks: their submission, their edges, their pieces and their end. */
#include <stdlib.h>

#include <profring/adapter.h>

#include "notice.h"
#include "openmp/sites.h"
#include "openmp/state.h"

static ompt_get_task_info_t get_task_info;

/* The clauses come in a call of their own, which does not name the parent. */
static __thread struct {
	struct task *parent;
	uint64_t task; /* 0 for a wait */
} creating;

static void keep_run_open(struct region *region)
{
	if (region && !__atomic_load_n(&region->held, __ATOMIC_RELAXED) &&
	    !__atomic_exchange_n(&region->held, true, __ATOMIC_RELAXED))
		prof_spans_hold();
}

static struct task *submit(const struct task *parent, const void *site)
{
	struct task *task = calloc(1, sizeof(*task));
	static uint64_t tasks;

	if (!task)
		return NULL;
	task->id = __atomic_add_fetch(&tasks, 1, __ATOMIC_RELAXED);
	task->name = site_name("task", site);
	task->site = site;
	task->outermost = parent->outermost;
	keep_run_open(task->outermost);
	prof_span_task_submit(task->id);
	return task;
}

/*
 * An undeferred task with clauses comes as a wait that has them, and then a task
 * that has none. libomp asserts that a wait's data stay null.
 */
static void on_task_create(ompt_data_t *parent_data, const ompt_frame_t *stack,
			   ompt_data_t *data, int flags, int has_clauses,
			   const void *site)
{
	struct task *task, *parent = task_of(parent_data);

	creating.parent = NULL;
	if (!prof_spans_on(1))
		return;
	if (!parent->outermost)
		check_loaded_code();
	site = site_or(site, parent->site);
	if (flags & ompt_task_taskwait) {
		creating.parent = parent;
		creating.task = 0;
		parent->wait = site_name("taskwait", site);
		layer_begin(frame_now(), LAYER_WAIT, parent->wait);
		return;
	}
	if (has_clauses || !(flags & ompt_task_undeferred))
		edges_drop_held(&parent->children);
	task = submit(parent, site);
	data->ptr = task;
	if (!task || !edges_record(&parent->children, task->id)) {
		out_of_memory();
	} else if (has_clauses) {
		creating.parent = parent;
		creating.task = task->id;
	}
}

static void on_dependences(ompt_data_t *data, const ompt_dependence_t *clauses,
			   int count)
{
	struct task *parent = creating.parent;

	creating.parent = NULL;
	if (count <= 0)
		return;
	if (clauses->dependence_type == ompt_dependence_type_source ||
	    clauses->dependence_type == ompt_dependence_type_sink)
		notice_once("OpenMP dependences between a loop's iterations are not recorded");
	else if (parent && (!edges_hold(&parent->children, clauses, count) ||
			    (creating.task &&
			     !edges_record(&parent->children, creating.task))))
		out_of_memory();
}

/* A cancelled task may end without having begun, and be said to end twice. */
static void finish(ompt_data_t *data)
{
	struct task *task = task_of(data);

	if (!task->id)
		return;
	prof_span_task_done(task->id, task->name,
			    task->began ?: prof_span_now());
	data->ptr = NULL;
	edges_free(&task->children);
	free(task);
}

static void end_taskwait(void)
{
	ompt_data_t *data = NULL;

	get_task_info(0, NULL, &data, NULL, NULL, NULL);
	task_of(data)->wait = 0;
	layer_end(frame_now(), LAYER_WAIT);
}

static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status,
			     ompt_data_t *next_data)
{
	struct task *next;

	if (status == ompt_taskwait_complete) {
		end_taskwait();
		return;
	}
	if (status == ompt_task_complete || status == ompt_task_cancel ||
	    status == ompt_task_late_fulfill)
		finish(prior);
	/* Fulfilling an event switches no task. */
	if (!next_data)
		return;
	next = task_of(next_data);
	if (next->id && !next->began)
		next->began = prof_span_now();
	frame_show(frame_now(), next);
}

bool tasks_attach(ompt_function_lookup_t lookup)
{
	get_task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
	return get_task_info && ATTACH(lookup, task_schedule) &&
	       ATTACH(lookup, task_create) && ATTACH(lookup, dependences);
}
