/* SPDX-License-Identifier: MIT */
/* What records look like, and what is known about a run. */
#ifndef PROF_SCHEMA_H
#define PROF_SCHEMA_H

#include <stddef.h>
#include <stdint.h>

#include <profring/label.h>
#include <profring/stats.h>

#define PROF_MAX_FIELDS 64U
#define PROF_MAX_NAME 255U /* bytes in any name but a value's */

enum prof_type {
	PROF_U8,
	PROF_U16,
	PROF_U32,
	PROF_U64,
	PROF_I8,
	PROF_I16,
	PROF_I32,
	PROF_I64,
	PROF_F32,
	PROF_F64,
	PROF_TEXT, /* @count bytes, ended early by a NUL */
	PROF_BYTES, /* @count bytes */
	PROF_TYPES
};

/* What exports make of a field. Times are unsigned and in the stream's ticks. */
enum prof_role {
	PROF_ROLE_NONE, /* an annotation */
	PROF_ROLE_TIME, /* when it happened, or began */
	PROF_ROLE_END, /* when it ended */
	PROF_ROLE_DURATION, /* how long it took */
	PROF_ROLE_TRACK, /* its swimlane; without one, the lane's core */
	PROF_ROLE_NAME, /* its label; without one, the kind's name */
	PROF_ROLE_COUNTER, /* a level to plot over time */
	PROF_ROLES /* of the first release; later ones follow */
};

/* An id: an arrow leads to the next record that has it. */
#define PROF_ROLE_FLOW 7U
/* The same, but the arrows end here. */
#define PROF_ROLE_FLOW_END 8U

struct prof_field {
	const char *name;
	uint32_t type;
	uint32_t offset;
	uint32_t role;
	uint32_t count; /* elements of an array; 0 means one */
	const char *unit; /* or null */
	const char *names; /* the table that names its values, or null */
};

/* Bytes in one element of @type, as a constant: a hexadecimal digit each. */
#define PROF_TYPE_SIZE(type) ((uint32_t)(0x118484218421ULL >> 4 * (type)&15))

/* Does not compile unless @size is a whole number of elements. */
#define PROF_ELEMENTS(size, type)                              \
	((uint32_t)sizeof(char[(size) % PROF_TYPE_SIZE(type) ? \
				       -1 :                    \
				       (int)((size) / PROF_TYPE_SIZE(type))]))

#define PROF_QUOTE(word) #word

/* PROF_FIELD(struct sample, start, PROF_U64, PROF_ROLE_TIME); or of an array. */
#define PROF_FIELD(record, member, type, role)                              \
	{                                                                   \
		PROF_QUOTE(member), type, offsetof(record, member), role,   \
			PROF_ELEMENTS(sizeof(((record *)0)->member), type), \
			NULL, NULL                                          \
	}

/* Any member but the first four may be left zero. */
struct prof_kind {
	const char *name;
	const struct prof_field *fields;
	uint32_t nr_fields;
	uint32_t record_size; /* a multiple of 4 */
	const char *collector; /* what switches it on; by default its name */
	uint32_t lanes; /* one for each core; by default one for each queue */
	uint32_t buffer_size; /* 32 KiB; rounded up to 64 bytes */
	uint32_t slots; /* buffers that a lane has out; 8, or fit to @buffers */
	uint32_t buffers; /* at the start; half as many again as the slots */
	uint32_t max_buffers; /* @buffers if set, else 4 times the start */
	uint32_t policy; /* enum prof_policy */
	uint64_t budget_ns; /* that a lane may block in a run; 1 s */
	const uint32_t *queues; /* of each lane; by default core % queues */
	uint64_t budget_period_ns; /* after which the budget renews; never */
	uint64_t reserved[2];
};

/* Stands for any count that is not known. */
#define PROF_UNKNOWN UINT64_MAX

/* Records of one run, or of one lane in it: produced = delivered + lost. */
struct prof_counts {
	uint64_t produced;
	uint64_t delivered;
	uint64_t lost[PROF_CAUSE_SLOTS];
	uint64_t buffers; /* delivered */
	uint64_t waited_ns; /* by producers, under the block policy */
	uint64_t reserved[4];
};

struct prof_ledger {
	uint64_t run;
	uint64_t serial; /* counts runs from 1, where an id may come again */
	uint32_t kinds; /* that were on */
	uint32_t verdict; /* enum prof_verdict */
	uint64_t failed_queues; /* how many; unknown until all are captured */
	uint64_t failed[PROF_MAX_QUEUES / 64]; /* which, so far: a bit each */
	struct prof_counts counts;
	uint64_t reserved[4];
};

#define PROF_BUFFER_NO_RUN (1U << 0) /* the producer did not declare itself */

struct prof_buffer {
	const void *records;
	uint32_t count;
	uint32_t record_size;
	uint32_t kind;
	uint32_t core; /* the lane's number within its kind */
	uint32_t lane; /* and within the stream */
	uint32_t queue;
	uint64_t run;
	uint64_t serial; /* of the run */
	uint64_t seq; /* within the lane */
	uint64_t published; /* ticks */
	uint32_t flags;
	/* Low 32 bits of what the lane had dropped in the run before this. */
	uint32_t dropped;
};

/* One instant on three clocks. */
struct prof_clock_pair {
	uint64_t ticks;
	uint64_t monotonic_ns;
	uint64_t real_ns;
};

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The words that flags and JSON use. Null for a value out of range. */
const char *prof_cause_name(uint32_t cause);
const char *prof_verdict_name(uint32_t verdict);
const char *prof_link_name(uint32_t link);
const char *prof_wait_name(uint32_t wait);
const char *prof_mode_name(uint32_t mode);
const char *prof_type_name(uint32_t type);

/* Bytes in one element; 0 for a type out of range. */
size_t prof_type_size(uint32_t type);

/*
 * Values as flags and the environment spell them. K, M, G and T are powers of
 * 1024 in any spelling, as 4k, 4KB or "4 KiB". Every time but 0 needs a unit, as
 * 50us, "2 min" or 1h30m. -EINVAL or -ERANGE, which leave the result alone.
 */
int prof_parse_size(const char *text, uint64_t *bytes);
int prof_parse_time(const char *text, uint64_t *ns);

/*
 * Every call that can fail returns a negative errno. This is the calling
 * thread's last failure in words: the thing, the cause and the way out.
 */
const char *prof_last_error(void);

/* Sets those words, for a callback or a library that builds on this one. */
void prof_set_error(const char *format, ...)
	__attribute__((__format__(__printf__, 1, 2)));

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_SCHEMA_H */
