// SPDX-License-Identifier: GPL-2.0
/*
 * The watcher rings for a producer that cannot. It only compares the queues'
 * words with what it saw last, so no value in them can mislead it.
 */
#include "compat.h"
#include "internal.h"

/* After a change it looks this many times as often as it must. */
#define PROF_WATCH_HASTE 16

static struct workqueue_struct *watch_queue;

static void read_words(struct prof_stream *stream, u32 queue,
		       struct prof_queue_words *words)
{
	const struct prof_layout *layout = stream->layout;
	const u64 offset = layout->area[PROF_AREA_PRODUCER].offset +
			   layout->tails + queue * PROF_INDEX_STRIDE;
	const struct prof_region *chunk;

	if (stream->copy) {
		/* A link that fails is a change too, which the drain should see. */
		if (prof_link_read(stream, words, offset, sizeof(*words)))
			memset(words, 0xff, sizeof(*words));
		return;
	}
	chunk = prof_memory_find(stream, offset, sizeof(*words));
	memcpy(words, chunk->cpu + (offset - chunk->offset), sizeof(*words));
}

/* Returns the time until the next look. */
static u64 look(struct prof_stream *stream)
{
	const struct prof_shape *shape = &stream->layout->shape;
	DECLARE_BITMAP(changed, PROF_MAX_SHARDS) = {};
	struct prof_watch *watch = &stream->watch;
	struct prof_queue_words words = {};
	u32 i;

	for (i = 0; i < shape->queues; i++) {
		read_words(stream, i, &words);
		if (memcmp(&words, &watch->seen[i], sizeof(words)))
			__set_bit(i % shape->shards, changed);
		watch->seen[i] = words;
	}
	for_each_set_bit(i, changed, PROF_MAX_SHARDS)
		prof_doorbell_ring(stream->doorbell, i);

	if (bitmap_empty(changed, PROF_MAX_SHARDS))
		watch->delay_ns *= 2;
	else
		watch->delay_ns = watch->max_ns / PROF_WATCH_HASTE;
	watch->delay_ns =
		clamp(watch->delay_ns, PROF_WATCH_MIN_NS, watch->max_ns);
	return watch->delay_ns;
}

static enum hrtimer_restart watch_timer(struct hrtimer *timer)
{
	struct prof_stream *stream =
		container_of(timer, struct prof_stream, watch.timer);

	hrtimer_set_expires(timer, ktime_add_ns(ktime_get(), look(stream)));
	return HRTIMER_RESTART;
}

static void watch_work(struct work_struct *work)
{
	struct prof_stream *stream =
		container_of(work, struct prof_stream, watch.work.work);

	queue_delayed_work(watch_queue, &stream->watch.work,
			   usecs_to_jiffies(div_u64(look(stream),
						    NSEC_PER_USEC)));
}

void prof_watch_init(struct prof_stream *stream)
{
	/* Soft, so that many watchers compete with tasks and cannot lock them out. */
	prof_hrtimer_setup(&stream->watch.timer, watch_timer, CLOCK_MONOTONIC,
			   HRTIMER_MODE_REL_SOFT);
	INIT_DELAYED_WORK(&stream->watch.work, watch_work);
}

void prof_watch_set(struct prof_stream *stream, u64 max_ns)
{
	struct prof_watch *watch = &stream->watch;

	lockdep_assert_held(&stream->lock);
	if (max_ns == watch->max_ns)
		return;
	hrtimer_cancel(&watch->timer);
	cancel_delayed_work_sync(&watch->work);
	watch->max_ns = max_ns;
	watch->delay_ns = 0;
	if (!max_ns)
		return;
	if (stream->copy)
		queue_delayed_work(watch_queue, &watch->work, 0);
	else
		hrtimer_start(&watch->timer, PROF_WATCH_MIN_NS,
			      HRTIMER_MODE_REL_SOFT);
}

int prof_watchers_init(void)
{
	watch_queue = alloc_workqueue("profring", WQ_UNBOUND, 0);
	return watch_queue ? 0 : -ENOMEM;
}

void prof_watchers_exit(void)
{
	destroy_workqueue(watch_queue);
}
