// SPDX-License-Identifier: MIT
/* A shard's step, and its half of the sleep handshake. */
#include "core/internal.h"

bool prof_shard_step(struct prof_shard *shard)
{
	struct prof_queue_state *queue;
	bool waiting = false;
	bool work;

	work = prof_cuts_adopt(shard);
	/* In this order, a released buffer has left the ring before its reuse. */
	work |= prof_pool_receive(shard);
	work |= prof_recycle(shard);

	shard->wake_at = PROF_FOREVER;
	prof_for_each_queue(queue, shard) {
		work |= prof_queue_turn(queue);
		if (queue->stalls && queue->retry_at < shard->wake_at)
			shard->wake_at = queue->retry_at;
	}

	if (shard->parts)
		work |= prof_cuts_collect(shard, &waiting);
	if (shard->touched || prof_get(&shard->asked))
		prof_spares_even_out(shard);

	/* The collector may have looked just before: that takes another step. */
	waiting |= shard->starved != 0;
	if (waiting != shard->wants_returns) {
		prof_set(&shard->wants_returns, waiting);
		work = true;
	}
	return work;
}

bool prof_shard_idle(struct prof_shard *shard)
{
	return !shard->parts && !shard->wants_returns &&
	       shard->wake_at == PROF_FOREVER && !prof_shard_collectable(shard);
}

bool prof_shard_held_up(struct prof_shard *shard)
{
	struct prof_queue_state *queue;

	prof_for_each_queue(queue, shard)
		if (prof_get(&queue->health) != PROF_QUEUE_HEALTHY)
			return true;
	return prof_get(&shard->wants_returns) || prof_shard_collectable(shard);
}

static bool watching(struct prof_shard *shard)
{
	struct prof_queue_state *queue;

	prof_for_each_queue(queue, shard)
		if (!prof_quarantined(queue))
			return true;
	return false;
}

static bool say_sleep(struct prof_shard *shard, uint32_t epoch)
{
	struct prof_core *core = shard->core;
	const struct prof_index flag = { .value = epoch };
	uint64_t at =
		prof_host_at(core, core->layout.sleeps +
					   shard->index * PROF_INDEX_STRIDE);
	int err;

	if (!watching(shard))
		return true;
	if (core->layout.shape.flags & PROF_SHAPE_NO_DOORBELL)
		return false;
	err = prof_write(shard, at, &epoch, sizeof(epoch));
	if (!epoch)
		return true; /* at worst, one doorbell too many */
	if (core->link->fetch)
		return prof_landed(shard, at, &flag, sizeof(flag));
	prof_port_mb(); /* H */
	return !err;
}

bool prof_shard_doze(struct prof_shard *shard)
{
	/* Each sleep has a number, so that a queue rings once for it. */
	shard->epoch = shard->epoch % INT32_MAX + 1;
	return say_sleep(shard, shard->epoch);
}

void prof_shard_rouse(struct prof_shard *shard)
{
	say_sleep(shard, 0);
}
