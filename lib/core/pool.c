// SPDX-License-Identifier: MIT
/*
 * Spare buffers. One that returns goes to its own lane first, if that is short,
 * so each lane keeps a ring's worth however many spares the others take.
 */
#include "core/internal.h"

static void count_spares(struct prof_shard *shard, uint32_t kind, int change)
{
	prof_bump(&shard->spares[kind].count, change);
	prof_bump(&shard->stats->spares, change);
	shard->touched |= 1U << kind;
}

struct prof_buf *prof_pool_take(struct prof_shard *shard, uint32_t kind)
{
	struct prof_buf *buf = shard->spares[kind].top;

	shard->spares[kind].top = buf->next;
	count_spares(shard, kind, -1);
	return buf;
}

static void keep(struct prof_shard *shard, struct prof_buf *buf)
{
	struct prof_spares *spares = &shard->spares[buf->view.kind];

	buf->next = spares->top;
	spares->top = buf;
	count_spares(shard, buf->view.kind, 1);
}

/* The lane no longer waits for this shard's spares. */
void prof_pool_forget(struct prof_shard *shard, struct prof_lane_state *lane)
{
	if (!lane->starved)
		return;
	TAILQ_REMOVE(&shard->spares[lane->kind].starved, lane, starved_link);
	lane->starved = false;
	shard->starved--;
	shard->touched |= 1U << lane->kind;
}

static void starve(struct prof_shard *shard, struct prof_lane_state *lane)
{
	struct prof_core *core = shard->core;

	TAILQ_INSERT_TAIL(&shard->spares[lane->kind].starved, lane,
			  starved_link);
	lane->starved = true;
	shard->starved++;
	shard->touched |= 1U << lane->kind;
	prof_bump(&prof_lane_queue(core, lane)->stats->starved, 1);
	prof_probe_starved(core->layout.id, lane - core->lanes);
}

void prof_pool_top_up(struct prof_shard *shard, struct prof_lane_state *lane)
{
	struct prof_core *core = shard->core;

	while (prof_lane_short(lane) && shard->spares[lane->kind].top)
		prof_lane_stage(core, lane, prof_pool_take(shard, lane->kind));
	prof_lane_schedule(core, lane);
	if (prof_lane_short(lane) && !lane->starved &&
	    core->pools[lane->kind].buffers)
		starve(shard, lane);
}

static void feed(struct prof_shard *shard, struct prof_lane_state *lane,
		 struct prof_buf *buf)
{
	prof_lane_stage(shard->core, lane, buf);
	if (!prof_lane_short(lane))
		prof_pool_forget(shard, lane);
}

void prof_pool_return(struct prof_shard *shard, struct prof_buf *buf)
{
	struct prof_lane_list *starved = &shard->spares[buf->view.kind].starved;
	struct prof_core *core = shard->core;
	struct prof_lane_state *lane;

	if (buf->view.lane != PROF_NO_LANE) {
		struct prof_shard *home;

		lane = &core->lanes[buf->view.lane];
		home = prof_lane_queue(core, lane)->shard;
		if (home != shard) {
			prof_pool_post(home, buf);
			core->ops->kick(home);
			return;
		}
		if (prof_lane_short(lane)) {
			feed(shard, lane, buf);
			return;
		}
	}

	lane = TAILQ_FIRST(starved);
	if (!lane) {
		keep(shard, buf);
		return;
	}
	TAILQ_REMOVE(starved, lane, starved_link); /* they take turns */
	TAILQ_INSERT_TAIL(starved, lane, starved_link);
	feed(shard, lane, buf);
}

/* Any thread gives a shard a buffer, and then kicks it. */
void prof_pool_post(struct prof_shard *shard, struct prof_buf *buf)
{
	struct prof_buf *top = prof_get(&shard->inbox);

	do
		buf->next = top;
	while (!prof_cas(&shard->inbox, &top, buf));
}

bool prof_pool_receive(struct prof_shard *shard)
{
	struct prof_buf *buf, *next;

	if (!prof_get(&shard->inbox))
		return false;
	for (buf = prof_swap(&shard->inbox, NULL); buf; buf = next) {
		next = buf->next;
		shard->touched |= 1U << buf->view.kind;
		prof_pool_return(shard, buf);
	}
	return true;
}

void prof_pool_add(struct prof_core *core, uint32_t kind, uint32_t count,
		   uint64_t offset)
{
	const struct prof_kind_shape *shape = &core->layout.shape.kind[kind];
	struct prof_pool *pool = &core->pools[kind];
	uint32_t asker = prof_get(&pool->asker);
	struct prof_shard *shard = &core->shards[asker ? asker - 1 : 0];
	const uint8_t *records =
		core->link->base + offset + sizeof(struct prof_buffer_header);

	prof_bump(&core->stats->pool_buffers, count);
	prof_bump(&core->stats->pool_bytes,
		  (uint64_t)count * shape->buffer_size);
	prof_set(&pool->room, pool->room > count ? pool->room - count : 0);
	prof_set(&pool->asker, 0);

	for (uint32_t i = 0; i < count; i++, records += shape->buffer_size) {
		struct prof_buf *buf = &core->bufs[core->nr_bufs];

		buf->view.records = records;
		buf->view.record_size = shape->record_size;
		buf->view.kind = kind;
		buf->view.lane = PROF_NO_LANE;
		prof_set_release(&core->nr_bufs, core->nr_bufs + 1);
		if (core->primed) {
			prof_pool_post(shard, buf);
		} else {
			buf->next = pool->fresh;
			pool->fresh = buf;
			pool->buffers++;
		}
	}
	if (core->primed)
		core->ops->kick(shard);
}

/* Fills a kind's lanes, then deals what is left to their shards. */
void prof_pool_deal(struct prof_core *core, uint32_t kind)
{
	struct prof_lane_state *lanes =
		&core->lanes[core->layout.kind[kind].first_lane];
	uint32_t count = core->layout.shape.kind[kind].lanes;
	struct prof_pool *pool = &core->pools[kind];

	for (uint32_t i = 0; pool->fresh; i = (i + 1) % count) {
		struct prof_buf *buf = pool->fresh;

		pool->fresh = buf->next;
		if (prof_lane_short(&lanes[i])) {
			prof_lane_stage(core, &lanes[i], buf);
		} else {
			keep(prof_lane_queue(core, &lanes[i])->shard, buf);
			pool->spares++;
		}
	}
	prof_spares_set_marks(core, kind);
}
