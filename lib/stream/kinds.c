// SPDX-License-Identifier: MIT
/* Checks and copies a stream's kinds, and decides which are on. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <profring/layout.h>
#include <profring/span_records.h>

#include "base/error.h"
#include "base/scale.h"
#include "stream/plan.h"

#define DEFAULT_BUFFER_SIZE (32U << 10)
#define DEFAULT_SLOTS 8U

static bool fits(const char *name)
{
	return !name || strnlen(name, PROF_MAX_NAME + 1) <= PROF_MAX_NAME;
}

static bool is_name(const char *name)
{
	return name && *name && fits(name);
}

static const char *field_error(const struct prof_kind *kind, uint32_t index)
{
	const struct prof_field *field = &kind->fields[index];
	uint64_t size = prof_type_size(field->type) * (field->count ?: 1);

	if (!fits(field->unit) || !fits(field->names))
		return "a unit or a table's name has at most 255 bytes";
	if (!size)
		return "its type is not an enum prof_type";
	if (field->role > PROF_ROLE_FLOW_END)
		return "its role is not an enum prof_role";
	if (field->offset + size > kind->record_size)
		return "it does not lie within the record";
	if (field->role >= PROF_ROLE_TIME &&
	    field->role <= PROF_ROLE_DURATION &&
	    (field->type > PROF_U64 || field->count > 1))
		return "a time is one unsigned integer";
	if (field->role >= PROF_ROLE_FLOW && field->type >= PROF_F32)
		return "a flow's id is an integer";
	if (field->role == PROF_ROLE_COUNTER && field->type > PROF_F64)
		return "a counter is a number";
	for (uint32_t i = 0; i < index; i++)
		if (!strcmp(kind->fields[i].name, field->name))
			return "another field has that name";
	return NULL;
}

static int check_fields(const struct prof_kind *kind)
{
	if (kind->nr_fields > PROF_MAX_FIELDS)
		return prof_fail(-EINVAL,
				 "kind %s: a kind has at most %u fields, not %u",
				 kind->name, PROF_MAX_FIELDS, kind->nr_fields);
	if (kind->nr_fields && !kind->fields)
		return prof_fail(-EINVAL,
				 "kind %s: nr_fields is set, but fields is null",
				 kind->name);
	for (uint32_t i = 0; i < kind->nr_fields; i++) {
		if (!is_name(kind->fields[i].name))
			return prof_fail(-EINVAL,
					 "kind %s: field %u needs a name of 1 to %u bytes",
					 kind->name, i, PROF_MAX_NAME);
		if (field_error(kind, i))
			return prof_fail(-EINVAL, "kind %s, field %s: %s",
					 kind->name, kind->fields[i].name,
					 field_error(kind, i));
	}
	return 0;
}

/*
 * The most slots that leave a third of @buffers spare. But a second slot matters
 * more than a spare: with it, a lane outlives a buffer that never comes back.
 */
static uint32_t slots_to_fit(const struct prof_kind *kind)
{
	uint32_t slots = PROF_MAX_FREE_SLOTS;

	while (slots > 2 &&
	       (uint64_t)kind->lanes * slots * 3 / 2 > kind->buffers)
		slots /= 2;
	return kind->buffers / kind->lanes < 2 ? 1 : slots;
}

static void fill_defaults(struct prof_kind *kind, uint32_t queues)
{
	kind->collector = kind->collector ?: kind->name;
	kind->lanes = kind->lanes ?: queues;
	kind->buffer_size = kind->buffer_size ?: DEFAULT_BUFFER_SIZE;
	if (kind->buffer_size <= PROF_CHUNK_SIZE)
		kind->buffer_size =
			prof_round_up(kind->buffer_size, PROF_BUFFER_ALIGN);
	if (!kind->slots)
		kind->slots = kind->buffers ? slots_to_fit(kind) :
					      DEFAULT_SLOTS;
	kind->budget_ns = kind->budget_ns ?: PROF_NS_PER_S;
}

/* Leaves @max_buffers zero if the pool is free to choose. */
static int size_pool(struct prof_kind *kind)
{
	uint32_t out = kind->lanes * kind->slots;

	kind->max_buffers = kind->max_buffers ?: kind->buffers;
	if (!kind->buffers) {
		kind->buffers = prof_full_pool(kind);
		if (kind->max_buffers && kind->buffers > kind->max_buffers)
			kind->buffers = kind->max_buffers;
	}
	if (kind->buffers < out)
		return prof_fail(-EINVAL,
				 "kind %s: %u lanes of %u slots need at least %u buffers, not %u",
				 kind->name, kind->lanes, kind->slots, out,
				 kind->buffers);
	if (kind->max_buffers && kind->max_buffers < kind->buffers)
		return prof_fail(-EINVAL,
				 "kind %s: max_buffers is %u, less than its %u buffers",
				 kind->name, kind->max_buffers, kind->buffers);
	return 0;
}

static int check_geometry(const struct prof_kind *kind, uint32_t queues)
{
	const struct prof_kind_shape shape = {
		.lanes = kind->lanes,
		.slots = kind->slots,
		.buffer_size = kind->buffer_size,
		.record_size = kind->record_size,
		.policy = kind->policy,
		.reserved = kind->reserved[0] || kind->reserved[1],
	};

	if (prof_kind_error(&shape))
		return prof_fail(-EINVAL, "kind %s: %s", kind->name,
				 prof_kind_error(&shape));
	if (kind->budget_period_ns && kind->budget_period_ns <= kind->budget_ns)
		return prof_fail(-EINVAL,
				 "kind %s: budget_period_ns must be longer than budget_ns, which is 1 s unless set",
				 kind->name);
	for (uint32_t i = 0; kind->queues && i < kind->lanes; i++)
		if (kind->queues[i] >= queues)
			return prof_fail(-EINVAL,
					 "kind %s: lane %u is on queue %u, but the stream has %u queues",
					 kind->name, i, kind->queues[i],
					 queues);
	return 0;
}

static bool keep(struct prof_plan *plan, struct prof_kind *kind)
{
	bool ok = prof_plan_keep_text(plan, &kind->name) &&
		  prof_plan_keep_text(plan, &kind->collector) &&
		  prof_plan_keep(plan, &kind->queues,
				 kind->lanes * sizeof(*kind->queues)) &&
		  prof_plan_keep(plan, &kind->fields,
				 kind->nr_fields * sizeof(*kind->fields));

	for (uint32_t i = 0; ok && i < kind->nr_fields; i++) {
		struct prof_field *field =
			(struct prof_field *)&kind->fields[i];

		ok = prof_plan_keep_text(plan, &field->name) &&
		     prof_plan_keep_text(plan, &field->unit) &&
		     prof_plan_keep_text(plan, &field->names);
	}
	return ok;
}

static int read_kind(struct prof_plan *plan, uint32_t index)
{
	struct prof_kind *kind = &plan->kinds[index];
	int err;

	*kind = plan->config.kinds[index];
	if (!kind->slots && !kind->buffers && !kind->max_buffers)
		plan->unsized |= 1U << index;
	fill_defaults(kind, plan->config.queues);
	if (!is_name(kind->name) || !is_name(kind->collector))
		return prof_fail(-EINVAL,
				 "kind %u and its collector need names of 1 to %u bytes",
				 index, PROF_MAX_NAME);
	for (uint32_t i = 0; i < index; i++)
		if (!strcmp(plan->kinds[i].name, kind->name))
			return prof_fail(-EINVAL, "two kinds are named %s",
					 kind->name);
	err = check_geometry(kind, plan->config.queues);
	if (!err)
		err = check_fields(kind);
	if (!err)
		err = size_pool(kind);
	if (!err && !keep(plan, kind))
		err = prof_fail(-ENOMEM, "out of memory for kind %s",
				kind->name);
	return err;
}

int prof_plan_kinds(struct prof_plan *plan)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < plan->config.nr_kinds; i++)
		err = read_kind(plan, i);
	plan->config.kinds = plan->kinds;
	return err;
}

static uint32_t kinds_of(const struct prof_plan *plan, const char *collector)
{
	uint32_t kinds = 0;

	for (uint32_t i = 0; i < plan->config.nr_kinds; i++)
		if (!strcmp(collector, "all") ||
		    !strcmp(collector, plan->kinds[i].collector))
			kinds |= 1U << i;
	return kinds;
}

int prof_plan_check_names(const struct prof_plan *plan)
{
	char known[PROF_MESSAGE_SIZE] = "";
	uint32_t listed = 0;

	if (!plan->stray)
		return 0;
	for (uint32_t i = 0; i < plan->config.nr_kinds; i++) {
		size_t used = strlen(known);

		if (listed >> i & 1)
			continue;
		listed |= kinds_of(plan, plan->kinds[i].collector);
		snprintf(known + used, sizeof(known) - used, "%s, ",
			 plan->kinds[i].collector);
	}
	return prof_fail(-EINVAL,
			 "the stream has no collector named %s: choose from %sall and none",
			 plan->stray, known);
}

/* Unless @strict, a name may be meant for another of the program's streams. */
int prof_plan_collectors(struct prof_plan *plan, bool strict)
{
	const struct prof_config *config = &plan->config;
	char *list = (char *)config->collectors; /* the plan's own copy */
	char *name, *rest = NULL;

	if (!list)
		plan->on = kinds_of(plan, "all");
	for (name = list ? strtok_r(list, ", ", &rest) : NULL; name;
	     name = strtok_r(NULL, ", ", &rest)) {
		if (!kinds_of(plan, name) && strcmp(name, "none") &&
		    (strict || strcmp(name, PROF_SPANS_COLLECTOR)))
			plan->stray = name;
		plan->on |= kinds_of(plan, name);
	}
	/* Beside a stream of spans, the other names are for a device's. */
	if (!strict && kinds_of(plan, PROF_SPANS_COLLECTOR))
		plan->stray = NULL;
	if (!config->collect && !config->output && !config->keep_bytes &&
	    !plan->reachable)
		plan->on = 0;
	return strict ? prof_plan_check_names(plan) : 0;
}
