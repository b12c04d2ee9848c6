/* SPDX-License-Identifier: MIT */
/*
 * For code that translates another tracing interface onto spans: names by
 * number, categories, spans told after the fact, and tasks. These calls are as
 * safe in a signal handler as those of <profring/spans.h>, and do nothing while
 * spans are off.
 */
#ifndef PROF_ADAPTER_H
#define PROF_ADAPTER_H

#include <profring/spans.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Numbers a name for the life of the process, spans on or off. Never 0. */
uint32_t prof_span_name(const char *text);

/* The time, in the ticks that spans are stamped with. */
uint64_t prof_span_now(void);

enum prof_span_type {
	PROF_SPAN_BEGIN = 1,
	PROF_SPAN_END,
	PROF_SPAN_INSTANT,
	PROF_SPAN_COUNTER, /* @value has the bits of a double */
	PROF_SPAN_ASYNC_BEGIN, /* @value is set to the handle */
	PROF_SPAN_ASYNC_END, /* @value is the handle */
	PROF_SPAN_FLOW_BEGIN, /* @value is the id */
	PROF_SPAN_FLOW_END,
	/* One that ends now, and began at @value, while no other was open. */
	PROF_SPAN_WHOLE,
	PROF_SPAN_THREAD_NAME,
	PROF_SPAN_NOTE, /* @name is a sentence for the report's warnings */
};

struct prof_span_event {
	uint32_t type;
	uint32_t name;
	/* A name, or 0. A thread's spans nest within each category apart. */
	uint32_t category;
	/* For a whole span or a thread's name, another thread's id; else 0. */
	uint32_t thread;
	uint64_t value;
};

void prof_span_emit(struct prof_span_event *event);

/* Records for the timeline and deps collectors. @task is unique in a run. */
void prof_span_task_submit(uint64_t task);
void prof_span_task_wait(uint64_t task, uint64_t after, uint32_t cause);
void prof_span_task_done(uint64_t task, uint32_t name, uint64_t began);

/* While any hold stands, only prof_step() ends a run. It keeps a graph whole. */
void prof_spans_hold(void);
void prof_spans_release(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_ADAPTER_H */
