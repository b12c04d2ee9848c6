// SPDX-License-Identifier: MIT
/*
 * Chores that stay off the drain path: growing the pool, pairing the clocks,
 * looking for drops and quiet lanes, and warning of silence. Unless the stream
 * has a flush_ns, the keeper rests while there is no traffic.
 */
#include <inttypes.h>
#include <sys/param.h>

#include "stream/clock.h"
#include "stream/stream.h"

/* Adds one chunk. */
int prof_stream_grow(struct prof_stream *stream, uint32_t kind, uint32_t count)
{
	struct prof_backend *backend = stream->backend;
	uint64_t offset;
	int err = backend->ops->grow(backend, kind, count, &offset);

	if (!err)
		prof_pool_add(&stream->core, kind, count, offset);
	return err;
}

static int fill_pool(struct prof_stream *stream, uint32_t index)
{
	const struct prof_kind *kind = &stream->plan.kinds[index];
	const struct prof_pool *pool = &stream->core.pools[index];
	int err = 0;

	stream->backend->sparse = stream->plan.sparse >> index & 1;
	while (!err && pool->buffers < kind->buffers)
		err = prof_stream_grow(stream, index,
				       MIN(kind->buffers - pool->buffers,
					   prof_chunk_buffers(kind)));
	stream->backend->sparse = false;
	if (!err)
		prof_pool_allow(&stream->core, index,
				kind->max_buffers - kind->buffers);
	return err;
}

/* Gives the pool its first size, and the lanes their buffers. No drain runs. */
int prof_stream_fill(struct prof_stream *stream)
{
	int err = 0;

	prof_core_unprime(&stream->core);
	for (uint32_t i = 0; !err && i < stream->plan.shape.kinds; i++)
		if (stream->plan.on >> i & 1)
			err = fill_pool(stream, i);
	err = err ?: prof_core_prime(&stream->core);
	err = err ?: prof_stand_in_open(stream);
	stream->stocked = !err;
	return err;
}

static void grow_pools(struct prof_stream *stream)
{
	struct prof_core *core = &stream->core;

	for (uint32_t kind = 0; kind < core->layout.shape.kinds; kind++) {
		if (!prof_pool_wanted(core, kind) || !prof_stream_live(stream))
			continue;
		if (!prof_stream_grow(stream, kind,
				      MIN(stream->plan.batch[kind],
					  core->pools[kind].room)))
			continue;
		prof_pool_allow(core, kind, 0);
		prof_core_warn(&stream->core,
			       "the pool of kind %s stops growing: %s",
			       stream->plan.kinds[kind].name,
			       prof_last_error());
	}
}

/* A number that rises with every buffer drained. */
uint64_t prof_stream_traffic(struct prof_stream *stream)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < stream->plan.shape.queues; i++)
		sum += prof_get(&stream->core.queues[i].head) -
		       stream->plan.shape.start_index;
	return sum;
}

/* Finds a run that has seen traffic and whose cut is not done. */
static bool in_mid_run(struct prof_stream *stream, uint64_t *id)
{
	bool found = false;

	pthread_mutex_lock(&stream->control);
	for (uint32_t i = 0; !found && i < PROF_MAX_RUNS; i++) {
		struct prof_run *run = &stream->core.runs[i];

		found = run->open && run->serial && !prof_get(&run->final) &&
			stream->traffic_at_begin[i] < stream->keeper.traffic;
		*id = run->id;
	}
	pthread_mutex_unlock(&stream->control);
	return found;
}

static uint64_t watch_silence(struct prof_stream *stream, uint64_t now)
{
	struct prof_keeper *keeper = &stream->keeper;
	uint64_t silence = stream->plan.config.silence_ns;
	uint64_t id;

	if (keeper->warned || silence > PROF_FOREVER - keeper->heard_at ||
	    prof_get(&stream->core.gone) || !in_mid_run(stream, &id))
		return PROF_FOREVER;
	if (now < keeper->heard_at + silence)
		return keeper->heard_at + silence;
	keeper->warned = true;
	stream->inspector.due =
		now; /* a publisher may have left its writers dry */
	prof_core_warn(&stream->core,
		       "silence: run %" PRIu64
		       " is open, but no buffer has come for %" PRIu64
		       " ms; has the producer hung?",
		       id, (now - keeper->heard_at) / 1000000);
	return PROF_FOREVER;
}

static uint64_t watch_traffic(struct prof_stream *stream)
{
	uint64_t period =
		MIN(PROF_KEEPER_PERIOD_NS, stream->plan.config.silence_ns / 2);
	struct prof_keeper *keeper = &stream->keeper;
	uint64_t now = prof_monotonic();
	uint64_t traffic;

	/* The exchange pairs with the drain's doze. */
	if (now >= keeper->heard_at + period)
		prof_swap(&keeper->resting, 1);
	traffic = prof_stream_traffic(stream);
	if (traffic != keeper->traffic) {
		prof_set(&keeper->resting, 0);
		keeper->traffic = traffic;
		keeper->heard_at = now;
		keeper->warned = false;
		prof_clock_sample(stream, PROF_KEEPER_PERIOD_NS / 2);
	}
	if (now < keeper->heard_at + period)
		return keeper->heard_at + period;
	return watch_silence(stream, now);
}

/* Does what is due, and returns when more will be, unless it is called sooner. */
uint64_t prof_keeper_work(struct prof_stream *stream)
{
	struct prof_keeper *keeper = &stream->keeper;
	uint64_t next, look, flush;

	prof_swap(&keeper->called, 0);
	prof_lock_take(&keeper->lock, PROF_FOREVER);
	grow_pools(stream);
	next = watch_traffic(stream);
	look = prof_inspector_work(stream, next);
	flush = prof_partials_flush(stream);
	prof_lock_give(&keeper->lock);
	return MIN(next, MIN(look, flush));
}

void prof_keeper_call(struct prof_stream *stream)
{
	prof_swap(&stream->keeper.called, 1);
	prof_event_signal(&stream->keeper.event);
}

void prof_keeper_main(void *arg)
{
	struct prof_stream *stream = arg;
	struct prof_keeper *keeper = &stream->keeper;

	while (prof_get(&stream->running)) {
		uint64_t next = prof_keeper_work(stream);

		prof_wait_event(&keeper->event,
				prof_get(&keeper->called) ||
					!prof_get(&stream->running),
				next);
	}
}
