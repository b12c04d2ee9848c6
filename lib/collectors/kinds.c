// SPDX-License-Identifier: MIT
/* The collectors' schemas, and their place in a stream. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "collectors/kinds.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

#define FRAGMENT_BYTES 1024U

#define FIELD(record, member, field_type, ...)                             \
	{                                                                  \
		.name = #member, .type = PROF_##field_type,                \
		.offset = offsetof(struct prof_##record##_record, member), \
		__VA_ARGS__                                                \
	}

static const struct prof_field task_fields[] = {
	FIELD(task, start, U64, .role = PROF_ROLE_TIME),
	FIELD(task, end, U64, .role = PROF_ROLE_END),
	FIELD(task, task, U64),
	FIELD(task, function, U32, .role = PROF_ROLE_NAME,
	      .names = PROF_NAMES_FUNCTION),
	FIELD(task, token, U32),
};

static const struct prof_field dispatch_fields[] = {
	FIELD(dispatch, ready, U64, .unit = "ticks"),
	FIELD(dispatch, dispatched, U64, .role = PROF_ROLE_TIME),
	FIELD(dispatch, finished, U64, .role = PROF_ROLE_END),
	{ .name = "target",
	  .type = PROF_U32,
	  .offset = offsetof(struct prof_dispatch_record, core),
	  .role = PROF_ROLE_TRACK },
	FIELD(dispatch, token, U32),
};

static const struct prof_field phase_fields[] = {
	FIELD(phase, start, U64, .role = PROF_ROLE_TIME),
	FIELD(phase, end, U64, .role = PROF_ROLE_END),
	FIELD(phase, phase, U32, .role = PROF_ROLE_NAME,
	      .names = PROF_NAMES_PHASE),
	FIELD(phase, tasks, U32),
	FIELD(phase, ready, U32, .role = PROF_ROLE_COUNTER, .unit = "tasks"),
	FIELD(phase, running, U32, .role = PROF_ROLE_COUNTER, .unit = "tasks"),
};

static const struct prof_field submit_fields[] = {
	FIELD(submit, start, U64, .role = PROF_ROLE_TIME),
	FIELD(submit, end, U64, .role = PROF_ROLE_END),
	FIELD(submit, task, U64),
};

static const struct prof_field pmu_fields[] = {
	FIELD(pmu, time, U64, .role = PROF_ROLE_TIME),
	FIELD(pmu, task, U64),
	FIELD(pmu, function, U32, .names = PROF_NAMES_FUNCTION),
	FIELD(pmu, counters, U32),
	FIELD(pmu, cycles, U64),
	FIELD(pmu, counter, U64, .count = PROF_PMU_COUNTERS),
};

static const struct prof_field dep_fields[] = {
	FIELD(dep, task, U64),
	FIELD(dep, after, U64),
	FIELD(dep, cause, U32, .names = PROF_NAMES_CAUSE),
	FIELD(dep, arg, U32),
};

static const struct prof_field arg_fields[] = {
	FIELD(arg, time, U64, .role = PROF_ROLE_TIME),
	FIELD(arg, task, U64),
	FIELD(arg, payload, U64),
	FIELD(arg, function, U32, .names = PROF_NAMES_FUNCTION),
	FIELD(arg, arg, U32),
	FIELD(arg, direction, U32),
	FIELD(arg, moment, U32),
	FIELD(arg, element, U32),
	FIELD(arg, rank, U32),
	FIELD(arg, shape, U64, .count = PROF_MAX_RANK),
	FIELD(arg, strides, I64, .count = PROF_MAX_RANK, .unit = "bytes"),
};

static const struct prof_field scope_fields[] = {
	FIELD(scope, time, U64, .role = PROF_ROLE_TIME),
	FIELD(scope, level, U64),
	FIELD(scope, capacity, U64),
	FIELD(scope, event, U32),
	FIELD(scope, depth, U32),
	FIELD(scope, line, U32),
	FIELD(scope, serial, U32),
	FIELD(scope, name, TEXT, .count = PROF_SCOPE_TEXT),
	FIELD(scope, file, TEXT, .count = PROF_SCOPE_TEXT),
};

/* The data has no field: its length differs from one fragment to the next. */
static const struct prof_field fragment_fields[] = {
	PROF_FIELD(struct prof_fragment, id, PROF_U64, PROF_ROLE_NONE),
	PROF_FIELD(struct prof_fragment, size, PROF_U64, PROF_ROLE_NONE),
	PROF_FIELD(struct prof_fragment, offset, PROF_U64, PROF_ROLE_NONE),
	PROF_FIELD(struct prof_fragment, bytes, PROF_U32, PROF_ROLE_NONE),
	PROF_FIELD(struct prof_fragment, tag, PROF_U32, PROF_ROLE_NONE),
	PROF_FIELD(struct prof_fragment, flags, PROF_U32, PROF_ROLE_NONE),
};

#define KIND(kind_name, record, switched_by)                          \
	{                                                             \
		.name = (kind_name), .fields = record##_fields,       \
		.nr_fields = COUNT(record##_fields),                  \
		.record_size = sizeof(struct prof_##record##_record), \
		.collector = (switched_by)                            \
	}

const struct prof_kind prof_collector_kinds[PROF_COLLECTOR_KINDS] = {
	[PROF_KIND_TASK] = KIND("task", task, "timeline"),
	[PROF_KIND_DISPATCH] = KIND("dispatch", dispatch, "timeline"),
	[PROF_KIND_PHASE] = KIND("phase", phase, "timeline"),
	[PROF_KIND_SUBMIT] = KIND("submit", submit, "timeline"),
	[PROF_KIND_PMU] = KIND("pmu", pmu, "pmu"),
	[PROF_KIND_DEP] = KIND("deps", dep, "deps"),
	[PROF_KIND_ARG] = KIND("args", arg, "args"),
	[PROF_KIND_PAYLOAD] = { .name = "payload",
				.fields = fragment_fields,
				.nr_fields = COUNT(fragment_fields),
				.record_size = sizeof(struct prof_fragment) +
					       FRAGMENT_BYTES,
				.collector = "args",
				.buffer_size = 128 << 10 },
	[PROF_KIND_SCOPE] = KIND("scopes", scope, "scopes"),
};

int prof_payload_kind(struct prof_kind *kind, const char *name, uint32_t bytes)
{
	const size_t most = PROF_CHUNK_SIZE - sizeof(struct prof_fragment) -
			    sizeof(struct prof_buffer_header);

	if (!bytes || bytes % 8 || bytes > most)
		return prof_fail(-EINVAL,
				 "a fragment holds a multiple of 8 bytes, from 8 to %zu, not %u",
				 most, bytes);
	*kind = (struct prof_kind){
		.name = name,
		.fields = fragment_fields,
		.nr_fields = COUNT(fragment_fields),
		.record_size = sizeof(struct prof_fragment) + bytes,
	};
	return 0;
}

static int check_shape(const struct prof_config *config, uint64_t cores,
		       uint64_t schedulers, uint64_t orchestrators)
{
	uint64_t lanes = 5 * cores + 3 * schedulers + 3 * orchestrators;

	if (!cores || !schedulers || !orchestrators)
		return prof_fail(-EINVAL,
				 "the collectors need at least one core, one scheduler and one orchestrator");
	if (schedulers + orchestrators > PROF_MAX_QUEUES)
		return prof_fail(-EINVAL,
				 "each scheduler and orchestrator needs a queue, and the limit is %u",
				 PROF_MAX_QUEUES);
	if (lanes > PROF_MAX_LANES)
		return prof_fail(-EINVAL,
				 "the collectors need %llu lanes, 5 for each core, and the limit is %u",
				 (unsigned long long)lanes, PROF_MAX_LANES);
	if (config->nr_kinds > PROF_MAX_KINDS - PROF_COLLECTOR_KINDS)
		return prof_fail(-EINVAL,
				 "the collectors leave room for %u other kinds, not %u",
				 PROF_MAX_KINDS - PROF_COLLECTOR_KINDS,
				 config->nr_kinds);
	if (config->nr_kinds && !config->kinds)
		return prof_fail(-EINVAL, "nr_kinds is set, but kinds is null");
	return 0;
}

int prof_collectors_init(struct prof_collectors *collectors,
			 struct prof_config *config, uint32_t cores,
			 uint32_t schedulers, uint32_t orchestrators)
{
	const uint32_t count[] = { cores, schedulers, orchestrators };
	uint32_t threads = 0;
	int err = check_shape(config, cores, schedulers, orchestrators);

	if (err)
		return err;
	if (config->nr_kinds)
		memmove(&collectors->kind[PROF_COLLECTOR_KINDS], config->kinds,
			config->nr_kinds * sizeof(*config->kinds));
	memcpy(collectors->kind, prof_collector_kinds,
	       sizeof(prof_collector_kinds));

	for (uint32_t role = 0; role < COUNT(count); role++) {
		for (uint32_t id = 0; id < PROF_COLLECTOR_KINDS; id++) {
			if (!(prof_role_kinds(role) >> id & 1))
				continue;
			collectors->kind[id].lanes = count[role];
			collectors->kind[id].queues =
				&collectors->home[threads];
		}
		for (uint32_t i = 0; i < count[role]; i++)
			collectors->home[threads++] =
				role == PROF_ORCHESTRATOR ? schedulers + i :
							    i % schedulers;
	}
	collectors->kind[PROF_KIND_SCOPE].lanes = threads;
	collectors->kind[PROF_KIND_SCOPE].queues = collectors->home;

	config->kinds = collectors->kind;
	config->nr_kinds += PROF_COLLECTOR_KINDS;
	config->queues = schedulers + orchestrators;
	return 0;
}

bool prof_same_schema(const struct prof_kind *a, const struct prof_kind *b)
{
	if (strcmp(a->name, b->name) || a->nr_fields != b->nr_fields)
		return false;
	for (uint32_t i = 0; i < a->nr_fields; i++)
		if (strcmp(a->fields[i].name, b->fields[i].name) ||
		    a->fields[i].type != b->fields[i].type ||
		    a->fields[i].offset != b->fields[i].offset)
			return false;
	return true;
}

/* A name is not enough: a runtime may have a "task" kind of its own. */
int prof_collector_kind_of(const struct prof_kind *kind)
{
	const struct prof_kind *kinds = prof_collector_kinds;

	for (int id = 0; id < PROF_COLLECTOR_KINDS; id++)
		if (prof_same_schema(kind, &kinds[id]) &&
		    (kind->record_size == kinds[id].record_size ||
		     (id == PROF_KIND_PAYLOAD &&
		      kind->record_size > sizeof(struct prof_fragment))))
			return id;
	return -ENOENT;
}

const char *prof_element_name(uint32_t element)
{
	static const char *const names[] = {
		[PROF_ELEMENT_BOOL] = "bool",
		[PROF_ELEMENT_U8] = "u8",
		[PROF_ELEMENT_I8] = "i8",
		[PROF_ELEMENT_U16] = "u16",
		[PROF_ELEMENT_I16] = "i16",
		[PROF_ELEMENT_F16] = "f16",
		[PROF_ELEMENT_BF16] = "bf16",
		[PROF_ELEMENT_U32] = "u32",
		[PROF_ELEMENT_I32] = "i32",
		[PROF_ELEMENT_F32] = "f32",
		[PROF_ELEMENT_U64] = "u64",
		[PROF_ELEMENT_I64] = "i64",
		[PROF_ELEMENT_F64] = "f64",
		[PROF_ELEMENT_F8_E4M3FN] = "f8_e4m3fn",
		[PROF_ELEMENT_F8_E5M2] = "f8_e5m2",
		[PROF_ELEMENT_F8_E4M3FNUZ] = "f8_e4m3fnuz",
		[PROF_ELEMENT_F8_E5M2FNUZ] = "f8_e5m2fnuz",
		[PROF_ELEMENT_F8_E8M0] = "f8_e8m0",
		[PROF_ELEMENT_F4_E2M1X2] = "f4_e2m1x2",
	};

	return element < COUNT(names) ? names[element] : NULL;
}

const char *prof_dep_cause_name(uint32_t cause)
{
	static const char *const names[PROF_DEP_CAUSES] = {
		"explicit",
		"read after write",
		"write after read",
		"write after write",
	};

	return cause < PROF_DEP_CAUSES ? names[cause] : NULL;
}
