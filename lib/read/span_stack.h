/* SPDX-License-Identifier: MIT */
/* Pairs the begins and ends of one thread's spans in one category. */
#ifndef PROF_READ_SPAN_STACK_H
#define PROF_READ_SPAN_STACK_H

#include "read/spans.h"

/* A stamp that goes back by more than this is no skew between two CPUs. */
#define PROF_SPAN_DISORDER_NS 100000

/* Where items go. The first failure stays in @err, and stops the rest. */
struct prof_span_output {
	int (*visit)(void *context, const struct prof_span_item *item);
	void *context;
	int err;
	bool ends_only; /* it is given no PROF_SPAN_BEGIN */
};

static inline void prof_span_output(struct prof_span_output *output,
				    const struct prof_span_item *item)
{
	if (!output->err &&
	    !(output->ends_only && item->type == PROF_SPAN_BEGIN))
		output->err = output->visit(output->context, item);
}

void prof_span_output_no_memory(struct prof_span_output *output);

struct prof_span_frame {
	struct prof_span_item item;
	uint64_t ticks; /* of its begin, by which a buffer restates it */
	uint64_t inside_ns; /* of the spans directly in it; may be unknown */
	uint64_t counted_ns; /* of those in it that have its name */
	size_t namesake; /* the nearest such frame around it, plus 1 */
};

struct prof_span_stack {
	struct prof_span_output *output;
	struct prof_span_frame *frames;
	size_t count, room;
	struct prof_map
		innermost; /* a name, to its frame plus 1, if that is deep */
	uint32_t depth; /* more than @count where beginnings are missing */
	uint64_t now_ns;
};

/* Each takes an item that has its time in @start_ns, and fills in the rest. */
void prof_span_push(struct prof_span_stack *stack, struct prof_span_item *item,
		    uint64_t ticks);
void prof_span_pop(struct prof_span_stack *stack, struct prof_span_item *item);
void prof_span_place(struct prof_span_stack *stack,
		     struct prof_span_item *item);

/*
 * The first two for the usual mark, without building its item: that is @like but
 * for its name and time, which is good. False if it is not so simple after all.
 */
bool prof_span_try_push(struct prof_span_stack *stack,
			const struct prof_span_item *like, uint32_t name,
			uint64_t ticks, uint64_t ns);
bool prof_span_try_pop(struct prof_span_stack *stack, uint64_t ns);

/* Gives up the spans at @depth and deeper, as unfinished, with @flags. */
void prof_span_unwind(struct prof_span_stack *stack, uint32_t depth,
		      uint32_t flags);

/* Records may be missing here, so no open span's self time can be known. */
void prof_span_doubt(struct prof_span_stack *stack);

void prof_span_stack_free(struct prof_span_stack *stack);

#endif /* PROF_READ_SPAN_STACK_H */
