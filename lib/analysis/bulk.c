// SPDX-License-Identifier: MIT
#include <sys/param.h>

#include "analysis/bulk.h"

#define MAX_TASKS (UINT32_MAX / 2)

/* As a struct node, with what its first and last executions say. */
struct bulk_task {
	uint64_t id, start, end;
	uint32_t function;
	uint16_t core;
	bool executed : 1, untimed : 1, repeated : 1, dispatched : 1;
	bool broken : 1; /* it waits for a task that is not here */
	bool critical : 1;
};

struct times {
	DECLARE_ARRAY(all,
		      uint64_t); /* by task; those past its end are unknown */
};

/* A task's number is its place in @tasks plus 1, and 0 is none. */
struct bulk {
	DECLARE_ARRAY(tasks, struct bulk_task);
	struct times ready, submitted;
	uint32_t *numbers; /* a hash table by id */
	uint32_t slots; /* a prime */
	DECLARE_ARRAY(edges, uint8_t); /* as put_difference() leaves them */
	uint64_t last_waiter;
};

/* Ids that count up fill slots that lie together. Others scatter at the first clash. */
static uint32_t *slot_of(const struct bulk *bulk, uint64_t id)
{
	uint32_t slot = id % bulk->slots, stride = 0;

	while (bulk->numbers[slot] &&
	       bulk->tasks.at[bulk->numbers[slot] - 1].id != id) {
		stride = stride ?:
				  1 + (uint32_t)(id * 0x9e3779b97f4a7c15ULL >>
						 32) %
						 (bulk->slots - 1);
		slot = slot < stride ? slot + (bulk->slots - stride) :
				       slot - stride;
	}
	return &bulk->numbers[slot];
}

static bool is_prime(uint64_t odd)
{
	for (uint64_t factor = 3; factor * factor <= odd; factor += 2)
		if (!(odd % factor))
			return false;
	return true;
}

static int make_room(struct bulk *bulk, uint64_t tasks)
{
	uint64_t slots = (MIN(tasks, MAX_TASKS) * 4 / 3 + 64) | 1;

	if (bulk->tasks.count >= MAX_TASKS)
		return prof_fail(-E2BIG, "a run's graph can have %u tasks",
				 MAX_TASKS);
	while (!is_prime(slots))
		slots += 2;
	free(bulk->numbers);
	bulk->slots = slots;
	bulk->numbers = calloc(slots, sizeof(*bulk->numbers));
	if (!bulk->numbers)
		return no_memory();
	for (size_t i = 0; i < bulk->tasks.count; i++)
		*slot_of(bulk, bulk->tasks.at[i].id) = i + 1;
	return 0;
}

/* Adds the task if it is new. */
static int number_of(struct bulk *bulk, uint64_t id, uint32_t *number)
{
	int err = bulk->tasks.count < bulk->slots / 5 * 4 ?
			  0 :
			  make_room(bulk, 2 * bulk->tasks.count);
	uint32_t *slot;

	if (err)
		return err;
	slot = slot_of(bulk, id);
	if (!*slot) {
		const struct bulk_task fresh = { .id = id };

		if (array_push(&bulk->tasks, fresh))
			return -ENOMEM;
		*slot = bulk->tasks.count;
	}
	*number = *slot;
	return 0;
}

static uint64_t time_of(const struct times *times, uint32_t number)
{
	return number <= times->all.count ? times->all.at[number - 1] :
					    PROF_UNKNOWN;
}

static int set_time(struct times *times, uint32_t number, uint64_t ns)
{
	if (ns == time_of(times, number))
		return 0;
	while (times->all.count < number)
		if (array_push(&times->all, PROF_UNKNOWN))
			return -ENOMEM;
	times->all.at[number - 1] = ns;
	return 0;
}

static int add_execution(struct bulk *bulk, const struct execution *execution)
{
	struct bulk_task *task;
	uint32_t number;
	int err = number_of(bulk, execution->task, &number);

	if (err)
		return err;
	task = &bulk->tasks.at[number - 1];
	if (!task->executed || execution_end(execution) > task->end) {
		task->end = execution_end(execution);
		task->untimed = execution_untimed(execution);
	}
	task->repeated = task->executed;
	if (task->executed && task->start <= execution->start)
		return 0;
	task->executed = true;
	task->start = execution->start;
	task->function = execution->function;
	task->core = execution->core;
	task->dispatched = execution->dispatched != PROF_UNKNOWN;
	return set_time(&bulk->ready, number, execution->ready);
}

static int add_submit(struct bulk *bulk,
		      const struct prof_submit_record *submit)
{
	uint32_t number;
	int err = number_of(bulk, submit->task, &number);

	return err   ?:
		       set_time(&bulk->submitted, number,
				MIN(submit->start,
				    time_of(&bulk->submitted, number)));
}

/* With its sign in the lowest bit, then seven bits to a byte, and 128 if more follow. */
static int put_difference(struct bulk *bulk, uint64_t difference)
{
	uint64_t bits = difference << 1 ^ -(difference >> 63);

	for (; bits >= 128; bits >>= 7)
		if (array_push(&bulk->edges, (uint8_t)(bits | 128)))
			return -ENOMEM;
	return array_push(&bulk->edges, (uint8_t)bits);
}

static uint64_t get_difference(const struct bulk *bulk, size_t *next)
{
	uint64_t bits = 0, byte = 128;

	for (unsigned int shift = 0; byte >= 128; shift += 7) {
		byte = bulk->edges.at[(*next)++];
		bits |= (byte & 127) << shift;
	}
	return bits >> 1 ^ -(bits & 1);
}

int bulk_add_edges(struct bulk *bulk, const struct prof_dep_record *at,
		   size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (put_difference(bulk, at[i].task - bulk->last_waiter) ||
		    put_difference(bulk, at[i].task - at[i].after))
			return -ENOMEM;
		bulk->last_waiter = at[i].task;
	}
	return 0;
}

int bulk_add(struct recording *recording, const struct execution *at,
	     size_t count)
{
	struct bulk *bulk = recording->bulk;
	int err = 0;

	if (!bulk) {
		bulk = calloc(1, sizeof(*bulk));
		if (!bulk)
			return no_memory();
		recording->bulk = bulk;
		err = make_room(bulk,
				MIN(source_records(recording->source,
						   PROF_KIND_TASK),
				    recording->run->ledger.counts.delivered));
	}
	for (size_t i = 0; !err && i < count; i++)
		err = add_execution(bulk, &at[i]);
	array_for_each(submit, &recording->submits)
		err = err ?: add_submit(bulk, &submit->record);
	return err   ?:
		       bulk_add_edges(bulk, recording->deps.at,
				      recording->deps.count);
}

void bulk_free(struct bulk *bulk)
{
	if (!bulk)
		return;
	free(bulk->tasks.at);
	free(bulk->ready.all.at);
	free(bulk->submitted.all.at);
	free(bulk->numbers);
	free(bulk->edges.at);
	free(bulk);
}

uint64_t bulk_tasks(const struct bulk *bulk)
{
	return bulk->tasks.count;
}

uint64_t bulk_start(const struct bulk *bulk, uint64_t task)
{
	uint32_t number = *slot_of(bulk, task);

	return number && bulk->tasks.at[number - 1].executed ?
		       bulk->tasks.at[number - 1].start :
		       PROF_UNKNOWN;
}

/*
 * Gives each task that ran the number of its input that ended last. Tasks that
 * only an edge speaks of are added here, and have no place in @links.
 */
static int link_tasks(struct bulk *bulk, uint32_t *links)
{
	uint64_t id = 0;

	for (size_t next = 0; next < bulk->edges.count;) {
		struct bulk_task *tasks;
		uint32_t task, after;
		int err;

		id += get_difference(bulk, &next);
		err = number_of(bulk, id, &task);
		err = err   ?:
			      number_of(bulk, id - get_difference(bulk, &next),
					&after);
		if (err)
			return err;
		tasks = bulk->tasks.at;
		if (!tasks[after - 1].executed || after == task)
			tasks[task - 1].broken = true;
		else if (tasks[task - 1].executed &&
			 (!links[task] ||
			  tasks[after - 1].end > tasks[links[task] - 1].end))
			links[task] = after;
	}
	return 0;
}

/* Turns the path's links around, and returns the number of its first task. */
static uint32_t trace_back(struct bulk *bulk, uint32_t *links,
			   struct graph_size *size)
{
	const struct bulk_task *last = NULL;
	uint32_t number, next = 0;

	size->tasks = bulk->tasks.count;
	array_for_each(task, &bulk->tasks) {
		size->repeated += task->repeated;
		if (task->executed &&
		    (!last || task->end > last->end ||
		     (task->end == last->end && task->id < last->id)))
			last = task;
	}
	number = last ? last - bulk->tasks.at + 1 : 0;
	while (number && !bulk->tasks.at[number - 1].critical) {
		uint32_t before = links[number];

		bulk->tasks.at[number - 1].critical = true;
		size->broken |= bulk->tasks.at[number - 1].broken;
		links[number] = next;
		next = number;
		number = before;
	}
	size->broken |= !!number; /* by a cycle */
	return next;
}

int bulk_critical_path(struct recording *recording, struct graph_size *size,
		       int (*visit)(void *context, const struct step *step),
		       void *context)
{
	struct bulk *bulk = recording->bulk;
	uint32_t *links = calloc(bulk->tasks.count + 1, sizeof(*links));
	int err = links ? link_tasks(bulk, links) : no_memory();
	uint32_t head = err ? 0 : trace_back(bulk, links, size);
	uint64_t now = recording->first;

	for (uint32_t number = head; !err && number; number = links[number]) {
		const struct bulk_task *task = &bulk->tasks.at[number - 1];
		struct execution first = {
			.task = task->id,
			.start = task->start,
			.ready = time_of(&bulk->ready, number),
			.dispatched = task->dispatched ? task->start :
							 PROF_UNKNOWN,
			.function = task->function,
			.core = task->core,
		};
		struct execution last = { .start = task->end,
					  .end = task->untimed ? PROF_UNKNOWN :
								 task->end };
		const struct node node = {
			.task = task->id,
			.first = &first,
			.last = &last,
			.submitted = time_of(&bulk->submitted, number)
		};
		struct step step = { .node = &node };

		step_split(recording, &step, &now,
			   number == head &&
				   (size->broken ||
				    recording->partial & GRAPH_PARTS));
		err = visit(context, &step);
	}
	free(links);
	return err;
}
