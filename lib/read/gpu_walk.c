// SPDX-License-Identifier: MIT
/* Pairs the marks of a GPU's warps. A warp's stack lives until the warp ends. */
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include <profring/gpu.h>

#include "read/span_walk.h"
#include "read/time.h"

struct warp {
	struct prof_span_stack stack;
	uint32_t writer;

	TAILQ_ENTRY(warp) link;
};

struct prof_gpu_walk {
	struct prof_map index; /* a writer's number, to its warp */

	TAILQ_HEAD(, warp) warps;
	struct warp *last;
	uint64_t next_seq, serial;
	uint32_t dropped;
	bool begun;
};

static struct warp *find_warp(struct prof_span_walker *walker,
			      struct prof_gpu_walk *gpu, uint32_t writer)
{
	struct warp *warp = gpu->last;
	uint64_t *place;

	if (warp && warp->writer == writer)
		return warp;
	place = prof_map_insert(&gpu->index, writer, 0);
	warp = place ? (struct warp *)(uintptr_t)*place : NULL;
	if (place && !warp) {
		warp = calloc(1, sizeof(*warp));
		*place = (uintptr_t)warp;
		if (warp) {
			warp->stack.output = &walker->output;
			warp->writer = writer;
			TAILQ_INSERT_TAIL(&gpu->warps, warp, link);
		}
	}
	if (!warp)
		prof_span_output_no_memory(&walker->output);
	gpu->last = warp;
	return warp;
}

/* Its open spans end at its last mark, since what came later may be missing. */
static void give_up(struct prof_span_stack *stack, uint32_t depth,
		    uint32_t flags)
{
	for (size_t i = stack->count;
	     i-- && stack->frames[i].item.depth >= depth;)
		stack->frames[i].item.warp.since_ns = 0;
	prof_span_unwind(stack, depth, flags);
}

static void drop_warp(struct prof_gpu_walk *gpu, struct warp *warp,
		      uint32_t flags)
{
	give_up(&warp->stack, 0, flags);
	prof_span_stack_free(&warp->stack);
	prof_map_take(&gpu->index, warp->writer, 0);
	TAILQ_REMOVE(&gpu->warps, warp, link);
	gpu->last = NULL;
	free(warp);
}

static void drop_warps(struct prof_gpu_walk *gpu, uint32_t flags)
{
	struct warp *warp, *next;

	for (warp = TAILQ_FIRST(&gpu->warps); warp; warp = next) {
		next = TAILQ_NEXT(warp, link);
		drop_warp(gpu, warp, flags);
	}
}

static void restate(struct prof_span_stack *stack, struct prof_span_item *item,
		    const struct prof_gpu_mark *mark)
{
	for (size_t i = 0; i < stack->count; i++)
		if (stack->frames[i].item.depth == mark->depth &&
		    stack->frames[i].ticks == mark->time)
			return;
	give_up(stack, mark->depth, PROF_SPAN_END_LOST);
	stack->depth = mark->depth;
	/* The warp's later marks may have been read already. */
	stack->now_ns = item->start_ns;
	item->warp.since_ns = 0;
	prof_span_push(stack, item, mark->time);
	prof_span_doubt(stack);
}

static void nest(struct prof_span_stack *stack, struct prof_span_item *item,
		 const struct prof_gpu_mark *mark)
{
	const uint32_t type = mark->type & PROF_GPU_MARK_TYPE;

	/* A warp that is met in mid-span, as in a dump. */
	if (!stack->count && mark->depth < UINT8_MAX)
		stack->depth =
			mark->depth + (type == PROF_GPU_END && mark->name);
	if (stack->now_ns && item->start_ns > stack->now_ns)
		item->warp.since_ns = item->start_ns - stack->now_ns;
	if (mark->type & PROF_GPU_MARK_REPEATED) {
		restate(stack, item, mark);
	} else if (type == PROF_GPU_BEGIN) {
		prof_span_push(stack, item, mark->time);
	} else if (type == PROF_GPU_END) {
		item->type = PROF_SPAN_END;
		if (stack->count)
			stack->frames[stack->count - 1].item.warp.since_ns =
				item->warp.since_ns;
		prof_span_pop(stack, item);
	} else if (type == PROF_GPU_INSTANT) {
		item->type = PROF_SPAN_INSTANT;
		prof_span_place(stack, item);
		prof_span_output(stack->output, item);
	}
}

/* An end with no flag needs no item of its own. */
static bool try_end(struct prof_span_stack *stack,
		    const struct prof_gpu_mark *mark, uint64_t ns)
{
	if (mark->type != PROF_GPU_END || !stack->count || !stack->now_ns ||
	    ns == PROF_UNKNOWN || ns < stack->now_ns)
		return false;
	stack->frames[stack->count - 1].item.warp.since_ns = ns - stack->now_ns;
	return prof_span_try_pop(stack, ns);
}

static void take_mark(struct prof_span_walker *walker,
		      struct prof_gpu_walk *gpu,
		      const struct prof_span_item *like,
		      const struct prof_gpu_mark *mark)
{
	struct warp *warp = find_warp(walker, gpu, mark->writer);
	uint64_t ns = prof_timer_ns(&walker->records, mark->time);
	struct prof_span_item item;

	if (!warp || try_end(&warp->stack, mark, ns))
		return;
	item = *like;
	item.thread = mark->writer;
	item.name = mark->name;
	item.category = mark->kernel;
	item.start_ns = ns;
	if (item.start_ns == PROF_UNKNOWN) {
		item.flags = PROF_SPAN_UNTIMED;
		item.start_ns = warp->stack.now_ns ?:
					prof_records_nearby(&walker->records);
	}
	item.value = mark->value;
	item.warp = (struct prof_span_warp){
		.on_gpu = true,
		.after_loss = mark->type & PROF_GPU_MARK_AFTER_LOSS,
		.block = mark->block,
		.launch = mark->launch,
		.unit = mark->unit,
		.row = mark->row,
		.warp = mark->warp,
	};
	nest(&warp->stack, &item, mark);
	if (mark->type & PROF_GPU_MARK_LAST)
		drop_warp(gpu, warp, PROF_SPAN_LEFT);
	else if (mark->type & PROF_GPU_MARK_BEFORE_LOSS)
		drop_warp(gpu, warp, PROF_SPAN_END_LOST);
}

static struct prof_gpu_walk *find_gpu(struct prof_span_walker *walker,
				      uint32_t stream)
{
	struct prof_gpu_walk *gpu;

	if (!walker->gpus)
		walker->gpus =
			calloc(walker->spans->nr_streams, sizeof(void *));
	gpu = walker->gpus ? walker->gpus[stream] : NULL;
	if (walker->gpus && !gpu) {
		gpu = calloc(1, sizeof(*gpu));
		if (gpu)
			TAILQ_INIT(&gpu->warps);
		walker->gpus[stream] = gpu;
	}
	if (!gpu)
		prof_span_output_no_memory(&walker->output);
	return gpu;
}

int prof_gpu_walk_buffer(struct prof_span_walker *walker, uint32_t stream,
			 const struct prof_buffer *buffer)
{
	struct prof_gpu_walk *gpu = find_gpu(walker, stream);
	const struct prof_span_item item = {
		.stream = stream,
		.run = buffer->serial ? buffer->run : PROF_UNKNOWN,
	};
	struct prof_gpu_mark mark;

	if (!gpu)
		return walker->output.err;
	/* What the stream lost may be any warp's. The publisher restates after it. */
	if (gpu->begun &&
	    (buffer->seq != gpu->next_seq ||
	     buffer->dropped !=
		     (buffer->serial == gpu->serial ? gpu->dropped : 0)))
		drop_warps(gpu, PROF_SPAN_END_LOST);
	prof_records_start(&walker->records, walker->spans->reader, stream,
			   buffer);
	gpu->begun = true;
	gpu->next_seq = buffer->seq + 1;
	gpu->serial = buffer->serial;
	gpu->dropped = buffer->dropped;
	for (size_t i = 0; i < buffer->count && !walker->output.err; i++) {
		memcpy(&mark, (const char *)buffer->records + i * sizeof(mark),
		       sizeof(mark));
		take_mark(walker, gpu, &item, &mark);
	}
	return walker->output.err;
}

/* Once a run is known to have ended, so have all its warps. */
void prof_gpu_walk_run(struct prof_span_walker *walker,
		       const struct prof_capture_run *run)
{
	struct prof_gpu_walk *gpu = walker->gpus ? walker->gpus[run->stream] :
						   NULL;

	if (gpu && gpu->serial <= run->ledger.serial &&
	    run->ledger.counts.produced != PROF_UNKNOWN)
		drop_warps(gpu, PROF_SPAN_END_LOST);
}

void prof_gpu_walk_finish(struct prof_span_walker *walker)
{
	for (size_t i = 0; walker->gpus && i < walker->spans->nr_streams; i++) {
		if (!walker->gpus[i])
			continue;
		drop_warps(walker->gpus[i], 0);
		prof_map_free(&walker->gpus[i]->index);
		free(walker->gpus[i]);
	}
	free(walker->gpus);
	walker->gpus = NULL;
}
