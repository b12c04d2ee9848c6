/* SPDX-License-Identifier: MIT */
/* The records of a process's stream of spans. */
#ifndef PROF_SPAN_RECORDS_H
#define PROF_SPAN_RECORDS_H

#include <profring/adapter.h>
#include <profring/schema.h>

#define PROF_SPANS_COLLECTOR "spans"
#define PROF_NAMES_SPAN "span" /* the table of all its names */

#define PROF_SPAN_NAMES 65536U /* that a process can have */
#define PROF_SPAN_NAME_BYTES (32U << 20) /* and their text, at most */

/* Names that every process has. */
#define PROF_SPAN_NAME_MISSING 1U /* for a null or empty one */
#define PROF_SPAN_MISSING_TEXT "(no name)"
#define PROF_SPAN_NAME_EXCESS 2U /* for all those past the limits */
#define PROF_SPAN_EXCESS_TEXT "(too many names)"

/*
 * Lane N of each kind belongs to the same thread, and when that ends, to
 * another. Threads with no lane of their own share one more, in each kind but
 * the first. The last three kinds are the collectors' own.
 */
enum prof_span_kind {
	PROF_SPAN_KIND_MARK, /* "span" */
	PROF_SPAN_KIND_RECORD, /* "span_event" */
	PROF_SPAN_KIND_TASK,
	PROF_SPAN_KIND_SUBMIT,
	PROF_SPAN_KIND_DEP,
	PROF_SPAN_KINDS
};

/* Types that only the library writes, beside enum prof_span_type. */
enum prof_span_own_type {
	PROF_SPAN_THREAD = 12,
	PROF_SPAN_THREAD_SEEN, /* only brings the thread's name up to date */
	PROF_SPAN_THREAD_END,
	PROF_SPAN_RESTATE,
};

/* How many of a thread's open spans are restated, from the outermost. */
#define PROF_SPAN_RESTATED 64U

#define PROF_SPAN_TYPE_BITS 4

/*
 * A begin, an end or an instant, of no category. Each buffer, and each new owner
 * of the lane, starts by saying where the thread stands, so that a buffer can be
 * read without those before it:
 *
 *   PROF_SPAN_THREAD        with its id, and perhaps PROF_SPAN_MARKS_LOST
 *   PROF_SPAN_THREAD_SEEN   with its name
 *   PROF_SPAN_RESTATE       with how many spans it has open
 *   PROF_SPAN_BEGIN         again, for each of those that is restated
 */
struct __attribute__((__packed__, __aligned__(4))) prof_span_mark {
	uint64_t time;
	uint32_t tag; /* the type, and above that a name or a number */
};

/* The lane has dropped marks since its last, in this run or an earlier one. */
#define PROF_SPAN_MARKS_LOST (1U << 27)

/* The thread has dropped such a record since its last. */
#define PROF_SPAN_AFTER_LOSS (1U << 0)

/* Any other event, and all of a thread that has no lane of its own. */
struct prof_span_record {
	uint64_t time;
	uint64_t value;
	uint32_t name;
	uint32_t category;
	uint32_t thread;
	uint32_t thread_name; /* 0 if @thread is not the writer */
	uint32_t type;
	uint32_t flags;
};

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Whether a capture's kinds are those of enum prof_span_kind. */
int prof_span_kinds_match(const struct prof_kind *kinds, uint32_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_SPAN_RECORDS_H */
