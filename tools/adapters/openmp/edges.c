// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include <profring/adapter.h>
#include <profring/records.h>

#include "notice.h"
#include "openmp/edges.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct input {
	uint64_t task;
	uint32_t cause;
};

struct inputs {
	struct input *list;
	size_t count, room;
};

/* Tasks that follow one another with one type, and need no order among them. */
struct group {
	ompt_dependence_type_t type;
	struct inputs tasks;
};

/* Each task of the last group waits for all of the group before. */
struct variable {
	uintptr_t address;
	struct group before, last;
};

static bool append(struct inputs *inputs, uint64_t task, uint32_t cause)
{
	if (inputs->count == inputs->room) {
		size_t room = 2 * inputs->room ?: 1;
		void *list =
			reallocarray(inputs->list, room, sizeof(*inputs->list));

		if (!list)
			return false;
		inputs->list = list;
		inputs->room = room;
	}
	inputs->list[inputs->count++] = (struct input){ task, cause };
	return true;
}

static int by_address(const void *a, const void *b)
{
	return COMPARE(((const struct variable *)a)->address,
		       ((const struct variable *)b)->address);
}

static int by_variable(const void *a, const void *b)
{
	return COMPARE(((const ompt_dependence_t *)a)->variable.value,
		       ((const ompt_dependence_t *)b)->variable.value);
}

static int by_task(const void *a, const void *b)
{
	const struct input *first = a, *second = b;

	return COMPARE(first->task, second->task) ?:
		       COMPARE(first->cause, second->cause);
}

static struct variable *find_variable(struct siblings *siblings,
				      uintptr_t address)
{
	struct variable key = { .address = address }, *variable;
	struct variable **found = tfind(&key, &siblings->variables, by_address);

	if (found)
		return *found;
	variable = malloc(sizeof(*variable));
	if (!variable)
		return NULL;
	*variable = key;
	if (tsearch(variable, &siblings->variables, by_address))
		return variable;
	free(variable);
	return NULL;
}

static uint32_t cause_of(const struct variable *variable)
{
	if (variable->last.type == ompt_dependence_type_in)
		return PROF_DEP_READ_AFTER_WRITE;
	return variable->before.type == ompt_dependence_type_in ?
		       PROF_DEP_WRITE_AFTER_READ :
		       PROF_DEP_WRITE_AFTER_WRITE;
}

/* Adds to @inputs what @task waits for by using @variable so. */
static bool use(struct variable *variable, ompt_dependence_type_t type,
		uint64_t task, struct inputs *inputs)
{
	const struct inputs *before = &variable->before.tasks;

	switch (type) {
	case ompt_dependence_type_in:
	case ompt_dependence_type_mutexinoutset:
	case ompt_dependence_type_inoutset:
		if (type == variable->last.type)
			break;
		/* fall through */
	case ompt_dependence_type_out:
	case ompt_dependence_type_inout:
		free(before->list);
		variable->before = variable->last;
		variable->last = (struct group){ .type = type };
		break;
	default:
		notice_once("OpenMP dependences of an unknown type, such as on omp_all_memory, are not recorded");
		return true;
	}
	for (size_t i = 0; i < before->count; i++)
		if (!append(inputs, before->list[i].task, cause_of(variable)))
			return false;
	return append(&variable->last.tasks, task, 0);
}

static bool find_inputs(struct siblings *siblings, uint64_t task,
			struct inputs *inputs)
{
	const ompt_dependence_t *clause = siblings->held;
	const ompt_dependence_t *end = clause + siblings->nr_held;

	qsort(siblings->held, siblings->nr_held, sizeof(*clause), by_variable);
	for (; clause < end; clause++) {
		ompt_dependence_type_t type = clause->dependence_type;
		struct variable *variable =
			find_variable(siblings, clause->variable.value);

		/* Two types for one variable come to the strictest. */
		for (; clause + 1 < end && !by_variable(clause, clause + 1);
		     clause++)
			if (clause[1].dependence_type != type)
				type = ompt_dependence_type_inout;
		if (!variable || !use(variable, type, task, inputs))
			return false;
	}
	return true;
}

bool edges_record(struct siblings *siblings, uint64_t task)
{
	struct inputs inputs = { 0 };
	bool whole = !siblings->held || find_inputs(siblings, task, &inputs);

	if (inputs.count)
		qsort(inputs.list, inputs.count, sizeof(*inputs.list), by_task);
	for (size_t i = 0; i < inputs.count; i++)
		if (!i || inputs.list[i].task != inputs.list[i - 1].task)
			prof_span_task_wait(task, inputs.list[i].task,
					    inputs.list[i].cause);
	free(inputs.list);
	edges_drop_held(siblings);
	return whole;
}

bool edges_hold(struct siblings *siblings, const ompt_dependence_t *clauses,
		size_t count)
{
	edges_drop_held(siblings);
	siblings->held = calloc(count, sizeof(*clauses));
	if (!siblings->held)
		return false;
	memcpy(siblings->held, clauses, count * sizeof(*clauses));
	siblings->nr_held = count;
	return true;
}

void edges_drop_held(struct siblings *siblings)
{
	free(siblings->held);
	siblings->held = NULL;
	siblings->nr_held = 0;
}

static void free_variable(void *node)
{
	struct variable *variable = node;

	free(variable->before.tasks.list);
	free(variable->last.tasks.list);
	free(variable);
}

void edges_free(struct siblings *siblings)
{
	edges_drop_held(siblings);
	tdestroy(siblings->variables, free_variable);
	siblings->variables = NULL;
}
