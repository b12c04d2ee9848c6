/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The records of the five collectors. Times are in the stream's ticks. A
 * record's core, scheduler or orchestrator is the number of its lane.
 */
#ifndef PROF_RECORDS_H
#define PROF_RECORDS_H

#include <profring/wire.h>

/* The first kinds of a stream that has the collectors. */
enum prof_collector_kind {
	PROF_KIND_TASK, /* timeline, on cores */
	PROF_KIND_DISPATCH, /* timeline, on schedulers */
	PROF_KIND_PHASE, /* timeline, on schedulers */
	PROF_KIND_SUBMIT, /* timeline, on orchestrators */
	PROF_KIND_PMU, /* pmu, on cores */
	PROF_KIND_DEP, /* deps, on orchestrators */
	PROF_KIND_ARG, /* args, on cores */
	PROF_KIND_PAYLOAD, /* args, on cores: struct prof_fragment */
	PROF_KIND_SCOPE, /* scopes, on cores, schedulers, orchestrators in turn */
	PROF_COLLECTOR_KINDS
};

/* A time or a count that the runtime does not know. */
#define PROF_NO_VALUE (~0ULL)

/* Task ids may repeat: it is core and token that join this to its dispatch. */
struct prof_task_record {
	__u64 start;
	__u64 end;
	__u64 task;
	__u32 function;
	__u32 token;
};

struct prof_dispatch_record {
	__u64 ready; /* when its last wait ended, or PROF_NO_VALUE */
	__u64 dispatched;
	__u64 finished; /* when the scheduler saw that */
	__u32 core;
	__u32 token;
};

/* What PROF_NO_VALUE becomes in a count of 32 bits. */
#define PROF_NO_COUNT (~0U)

/* Any count may be PROF_NO_COUNT. */
struct prof_phase_record {
	__u64 start;
	__u64 end;
	__u32 phase;
	__u32 tasks; /* handled */
	__u32 ready; /* queue depths at the end */
	__u32 running;
};

struct prof_submit_record {
	__u64 start;
	__u64 end;
	__u64 task;
};

#define PROF_PMU_COUNTERS 16U

/* What one execution of a task used. Any count may be PROF_NO_VALUE. */
struct prof_pmu_record {
	__u64 time;
	__u64 task;
	__u32 function;
	__u32 counters; /* in use */
	__u64 cycles;
	__u64 counter[PROF_PMU_COUNTERS];
};

/* A runtime numbers and names further causes from PROF_DEP_CAUSES on. */
enum prof_dep_cause {
	PROF_DEP_EXPLICIT,
	PROF_DEP_READ_AFTER_WRITE,
	PROF_DEP_WRITE_AFTER_READ,
	PROF_DEP_WRITE_AFTER_WRITE,
	PROF_DEP_CAUSES
};

#define PROF_NO_ARG (~0U)

/* One edge: @task waits for @after. */
struct prof_dep_record {
	__u64 task;
	__u64 after;
	__u32 cause;
	__u32 arg; /* of @task, through which it waits; or PROF_NO_ARG */
};

enum prof_element {
	PROF_ELEMENT_BOOL,
	PROF_ELEMENT_U8,
	PROF_ELEMENT_I8,
	PROF_ELEMENT_U16,
	PROF_ELEMENT_I16,
	PROF_ELEMENT_F16,
	PROF_ELEMENT_BF16,
	PROF_ELEMENT_U32,
	PROF_ELEMENT_I32,
	PROF_ELEMENT_F32,
	PROF_ELEMENT_U64,
	PROF_ELEMENT_I64,
	PROF_ELEMENT_F64,
	PROF_ELEMENTS, /* those above; programs size arrays by it */

	PROF_ELEMENT_F8_E4M3FN = 32,
	PROF_ELEMENT_F8_E5M2,
	PROF_ELEMENT_F8_E4M3FNUZ,
	PROF_ELEMENT_F8_E5M2FNUZ,
	PROF_ELEMENT_F8_E8M0,
	PROF_ELEMENT_F4_E2M1X2 /* a byte of two values: shapes count the pairs */
};

/* In bytes; 0 for an element type out of range. */
PROF_FN __u32 prof_element_size(__u32 element)
{
	if (element < PROF_ELEMENT_U16 || (element >= PROF_ELEMENT_F8_E4M3FN &&
					   element <= PROF_ELEMENT_F4_E2M1X2))
		return 1;
	if (element < PROF_ELEMENT_U32)
		return 2;
	if (element < PROF_ELEMENT_U64)
		return 4;
	return element < PROF_ELEMENTS ? 8 : 0;
}

enum prof_direction {
	PROF_ARG_IN,
	PROF_ARG_OUT,
	PROF_ARG_INOUT
};
enum prof_moment {
	PROF_ARG_BEFORE,
	PROF_ARG_AFTER
};

#define PROF_MAX_RANK 8U

/*
 * The elements follow on the same core's payload lane, packed in row-major
 * order and tagged with their type.
 */
struct prof_arg_record {
	__u64 time;
	__u64 task;
	__u64 payload; /* its id, or PROF_NO_VALUE if no elements follow */
	__u32 function;
	__u32 arg;
	__u32 direction;
	__u32 moment;
	__u32 element;
	__u32 rank;
	__u64 shape[PROF_MAX_RANK];
	long long strides[PROF_MAX_RANK]; /* in bytes, on the device */
};

enum prof_scope_event {
	PROF_SCOPE_BEGIN,
	PROF_SCOPE_END,
	PROF_SCOPE_LEVEL,
	PROF_SCOPE_NAME
};

#define PROF_SCOPE_TEXT 40U

/*
 * A begin is a record of its own, so that a scope that hangs is seen.
 *
 * A name that does not fit is cut as a label, and comes whole in the
 * PROF_SCOPE_NAME records just before. Each has a piece of it in @name and the
 * next in @file, and in @level how many bytes came earlier.
 */
struct prof_scope_record {
	__u64 time;
	__u64 level;
	__u64 capacity; /* or PROF_NO_VALUE */
	__u32 event;
	__u32 depth; /* scopes around this scope or level */
	__u32 line;
	__u32 serial; /* counts the lane's records, so that a gap shows */
	char name[PROF_SCOPE_TEXT]; /* of the scope or the resource */
	char file[PROF_SCOPE_TEXT]; /* the end of its name */
};

#endif /* PROF_RECORDS_H */
