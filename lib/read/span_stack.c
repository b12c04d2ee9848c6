// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "read/span_stack.h"

/* So many frames are searched for a name. A map has the names of deeper ones. */
#define SHALLOW 8U

void prof_span_output_no_memory(struct prof_span_output *output)
{
	output->err =
		output->err ?:
			      prof_fail(-ENOMEM,
					"out of memory for the spans that are open");
}

static struct prof_span_frame *top(const struct prof_span_stack *stack)
{
	return stack->count ? &stack->frames[stack->count - 1] : NULL;
}

/* The frame directly around what happens now, unless its begin is missing. */
static struct prof_span_frame *around(const struct prof_span_stack *stack)
{
	struct prof_span_frame *frame = top(stack);

	return frame && frame->item.depth + 1 == stack->depth ? frame : NULL;
}

/* A viewer sorts by time, which must not undo the nesting. */
void prof_span_place(struct prof_span_stack *stack, struct prof_span_item *item)
{
	const struct prof_span_frame *parent = around(stack);

	if (item->start_ns + PROF_SPAN_DISORDER_NS < stack->now_ns)
		item->flags |= PROF_SPAN_UNTIMED;
	if (!item->flags || !stack->now_ns)
		stack->now_ns = MAX(stack->now_ns, item->start_ns);
	item->start_ns = stack->now_ns;
	item->end_ns = stack->now_ns;
	item->depth = stack->depth;
	item->parent = parent ? parent->item.name : 0;
}

static bool make_room(struct prof_span_stack *stack)
{
	size_t room = 2 * stack->room + 4;
	struct prof_span_frame *grown;

	if (stack->count < stack->room)
		return true;
	grown = reallocarray(stack->frames, room, sizeof(*grown));
	if (!grown)
		return false;
	stack->frames = grown;
	stack->room = room;
	return true;
}

static inline size_t find_shallow(const struct prof_span_stack *stack,
				  uint32_t name)
{
	size_t place = MIN(stack->count, SHALLOW);

	while (place && stack->frames[place - 1].item.name != name)
		place--;
	return place;
}

/* The next frame has its item already. */
static inline void open_frame(struct prof_span_stack *stack, uint64_t ticks,
			      size_t namesake)
{
	struct prof_span_frame *frame = &stack->frames[stack->count++];

	frame->ticks = ticks;
	frame->inside_ns = 0;
	frame->counted_ns = 0;
	frame->namesake = namesake;
	stack->depth++;
	prof_span_output(stack->output, &frame->item);
}

void prof_span_push(struct prof_span_stack *stack, struct prof_span_item *item,
		    uint64_t ticks)
{
	size_t namesake = find_shallow(stack, item->name);
	uint64_t unused = 0, *deep = &unused;

	if (stack->count >= SHALLOW)
		deep = prof_map_insert(&stack->innermost, item->name, 0);
	if (!deep || !make_room(stack)) {
		prof_span_output_no_memory(stack->output);
		return;
	}
	namesake = *deep ?: namesake;
	*deep = stack->count + 1;
	item->type = PROF_SPAN_BEGIN;
	prof_span_place(stack, item);
	stack->frames[stack->count].item = *item;
	open_frame(stack, ticks, namesake);
}

bool prof_span_try_push(struct prof_span_stack *stack,
			const struct prof_span_item *like, uint32_t name,
			uint64_t ticks, uint64_t ns)
{
	const struct prof_span_frame *parent = around(stack);
	struct prof_span_item *item;

	if (ns < stack->now_ns || stack->count >= MIN(stack->room, SHALLOW))
		return false;
	stack->now_ns = ns;
	item = &stack->frames[stack->count].item;
	*item = *like;
	item->type = PROF_SPAN_BEGIN;
	item->name = name;
	item->start_ns = ns;
	item->end_ns = ns;
	item->depth = stack->depth;
	item->parent = parent ? parent->item.name : 0;
	open_frame(stack, ticks, find_shallow(stack, name));
	return true;
}

static inline __attribute__((__always_inline__)) void
close_top(struct prof_span_stack *stack, uint32_t flags)
{
	struct prof_span_frame *frame = &stack->frames[--stack->count];
	struct prof_span_item *item = &frame->item;
	uint64_t ns = stack->now_ns - item->start_ns;
	struct prof_span_frame *parent;

	flags |= item->flags;
	item->type = PROF_SPAN_END;
	item->flags = flags;
	item->end_ns = stack->now_ns;
	item->self_ns = flags || frame->inside_ns == PROF_UNKNOWN ?
				PROF_UNKNOWN :
				ns - frame->inside_ns;
	item->added_ns = flags ? 0 : ns - frame->counted_ns;

	stack->depth = item->depth;
	parent = around(stack);
	if (parent && parent->inside_ns != PROF_UNKNOWN)
		parent->inside_ns = flags ? PROF_UNKNOWN :
					    parent->inside_ns + ns;
	if (frame->namesake)
		stack->frames[frame->namesake - 1].counted_ns +=
			frame->counted_ns + item->added_ns;
	if (frame->namesake > SHALLOW)
		*prof_map_find(&stack->innermost, item->name, 0) =
			frame->namesake;
	else if (stack->count >= SHALLOW)
		prof_map_take(&stack->innermost, item->name, 0);
	prof_span_output(stack->output, item);
}

bool prof_span_try_pop(struct prof_span_stack *stack, uint64_t ns)
{
	if (ns < stack->now_ns || !around(stack))
		return false;
	stack->now_ns = ns;
	close_top(stack, 0);
	return true;
}

void prof_span_pop(struct prof_span_stack *stack, struct prof_span_item *item)
{
	prof_span_place(stack, item);
	if (around(stack)) {
		close_top(stack, item->flags);
		return;
	}
	stack->depth -= !!stack->depth;
	item->flags = PROF_SPAN_UNMATCHED;
	item->name = 0;
	item->depth = stack->depth;
	item->self_ns = PROF_UNKNOWN;
	prof_span_output(stack->output, item);
}

void prof_span_unwind(struct prof_span_stack *stack, uint32_t depth,
		      uint32_t flags)
{
	while (stack->count && top(stack)->item.depth >= depth)
		close_top(stack, PROF_SPAN_UNFINISHED | flags);
	stack->depth = MIN(stack->depth, depth);
}

/* Any frame may have had the missing spans directly in it. */
void prof_span_doubt(struct prof_span_stack *stack)
{
	for (size_t i = 0; i < stack->count; i++)
		stack->frames[i].inside_ns = PROF_UNKNOWN;
}

void prof_span_stack_free(struct prof_span_stack *stack)
{
	prof_map_free(&stack->innermost);
	free(stack->frames);
}
