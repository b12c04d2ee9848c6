// SPDX-License-Identifier: MIT
/* Sets the core up, and takes it down. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/scale.h"
#include "core/internal.h"

void prof_core_warn(struct prof_core *core, const char *format, ...)
{
	char message[PROF_MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	core->ops->warn(core, message);
}

static void *alloc_lines(size_t count, size_t size)
{
	void *memory = aligned_alloc(64, count * size);

	return memory ? memset(memory, 0, count * size) : NULL;
}

static bool allocate(struct prof_core *core)
{
	const struct prof_shape *shape = &core->layout.shape;
	size_t slots = 0;

	for (uint32_t i = 0; i < shape->kinds; i++)
		slots += (size_t)shape->kind[i].lanes * shape->kind[i].slots;
	core->shards = alloc_lines(shape->shards, sizeof(*core->shards));
	core->queues = alloc_lines(shape->queues, sizeof(*core->queues));
	core->pools = alloc_lines(shape->kinds, sizeof(*core->pools));
	core->runs = alloc_lines(PROF_MAX_RUNS, sizeof(*core->runs));
	core->lanes = calloc(core->layout.lanes, sizeof(*core->lanes));
	core->bufs = calloc(shape->max_buffers, sizeof(*core->bufs));
	core->slots = slots ? calloc(slots, sizeof(*core->slots)) : NULL;
	return core->shards && core->queues && core->pools && core->runs &&
	       core->lanes && core->bufs && core->slots;
}

static void init_stats(struct prof_core *core)
{
	const struct prof_shape *shape = &core->layout.shape;
	struct prof_stats_page *page = core->stats;

	page->version = PROF_STATS_VERSION;
	page->flags = PROF_STATS_LIVE_DROPS;
	page->queues = shape->queues;
	page->queue_offset = sizeof(*page);
	page->queue_stride = sizeof(struct prof_queue_stats);
	page->shards = shape->shards;
	page->shard_offset =
		page->queue_offset + shape->queues * page->queue_stride;
	page->shard_stride = sizeof(struct prof_shard_stats);
	page->id = core->layout.id;
	page->link = core->link->fetch ? PROF_LINK_COPY : PROF_LINK_SHARED;
	page->lanes = core->layout.lanes;
	page->ready_slots = shape->ready_slots;
}

static struct prof_queue_stats *queue_stats(struct prof_core *core, uint32_t i)
{
	return (struct prof_queue_stats *)&core->stats[1] + i;
}

static bool init_shard(struct prof_core *core, uint32_t index)
{
	const struct prof_shape *shape = &core->layout.shape;
	struct prof_shard_stats *stats =
		(void *)queue_stats(core, shape->queues);
	struct prof_shard *shard = &core->shards[index];

	shard->core = core;
	shard->index = index;
	shard->stats = &stats[index];
	shard->wake_at = PROF_FOREVER;
	shard->deliveries = calloc(core->delivery_mask + 1, sizeof(uint32_t));
	shard->spares = calloc(shape->kinds, sizeof(*shard->spares));
	if (!shard->deliveries || !shard->spares)
		return false;
	for (uint32_t i = 0; i < shape->kinds; i++)
		TAILQ_INIT(&shard->spares[i].starved);
	return true;
}

static void init_queue(struct prof_core *core, uint32_t index)
{
	const struct prof_shape *shape = &core->layout.shape;
	struct prof_queue_state *queue = &core->queues[index];

	queue->core = core;
	queue->index = index;
	queue->shard = &core->shards[index % shape->shards];
	queue->stats = queue_stats(core, index);
	queue->head = shape->start_index;
	queue->tail = queue->head;
	TAILQ_INIT(&queue->lanes);
	TAILQ_INIT(&queue->urgent);
	TAILQ_INIT(&queue->lazy);
}

static void init_lanes(struct prof_core *core,
		       const struct prof_core_config *config)
{
	const struct prof_kind *kinds = config->kinds;
	const struct prof_shape *shape = &core->layout.shape;
	struct prof_lane_state *lane = core->lanes;
	uint32_t *ring = core->slots;

	for (uint32_t kind = 0; kind < shape->kinds; kind++) {
		const uint32_t *queues = kinds[kind].queues;
		uint32_t depth = shape->kind[kind].slots;

		if (config->shallow >> kind & 1)
			depth = MIN(depth, PROF_SHALLOW_DEPTH);
		core->pools[kind].period =
			prof_scale(kinds[kind].budget_period_ns, shape->tick_hz,
				   PROF_NS_PER_S);
		for (uint32_t i = 0; i < shape->kind[kind].lanes; i++, lane++) {
			lane->kind = kind;
			lane->queue = queues ? queues[i] : i % shape->queues;
			lane->slots = shape->kind[kind].slots;
			lane->depth = depth;
			lane->ring = ring;
			ring += lane->slots;
			lane->claimed = shape->start_index;
			lane->offered = lane->claimed;
			lane->sending = lane->claimed;
			lane->staged = lane->claimed;
			TAILQ_INSERT_TAIL(&core->queues[lane->queue].lanes,
					  lane, queue_link);
		}
	}
}

int prof_core_init(struct prof_core *core,
		   const struct prof_core_config *config)
{
	const struct prof_shape *shape = &config->layout->shape;
	bool ok;

	memset(core, 0, sizeof(*core));
	core->ops = config->ops;
	core->link = config->link;
	core->layout = *config->layout;
	core->stats = config->stats;
	core->done = (void *)(config->notes + config->layout->done);
	core->stall_ns = config->stall_ns;
	core->pause_ticks =
		prof_scale(PROF_PAUSE_NS, shape->tick_hz, PROF_NS_PER_S);
	core->has_output = config->has_output;
	while (core->delivery_mask + 1 < shape->max_buffers)
		core->delivery_mask = core->delivery_mask << 1 | 1;

	ok = allocate(core);
	for (uint32_t i = 0; ok && i < shape->shards; i++)
		ok = init_shard(core, i);
	if (!ok)
		return prof_fail(-ENOMEM,
				 "out of memory for the stream's state");
	for (uint32_t i = 0; i < shape->queues; i++)
		init_queue(core, i);
	init_lanes(core, config);
	init_stats(core);
	return 0;
}

/* Fills every lane and writes the first value of every index. */
int prof_core_prime(struct prof_core *core)
{
	const struct prof_shape *shape = &core->layout.shape;
	int err = 0;

	for (uint32_t i = 0; i < shape->kinds; i++)
		prof_pool_deal(core, i);
	core->primed = true;
	for (uint32_t i = 0; !err && i < shape->queues; i++)
		err = prof_put(core, prof_head_at(&core->queues[i]),
			       &shape->start_index, sizeof(uint32_t), false);
	for (uint32_t i = 0; !err && i < core->layout.lanes; i++)
		err = prof_lane_rewrite(core, &core->lanes[i], false);
	if (err)
		return prof_fail(err,
				 "cannot fill the lanes: the link fails: %s",
				 strerror(-err));
	return 0;
}

void prof_core_unprime(struct prof_core *core)
{
	core->primed = false;
}

void prof_core_destroy(struct prof_core *core)
{
	for (struct prof_cut *cut = core->cuts; cut; cut = cut->next)
		cut->refs = 0;
	prof_cuts_reap(core);
	for (uint32_t i = 0; core->runs && i < PROF_MAX_RUNS; i++)
		free(core->runs[i].tally);
	for (uint32_t i = 0; core->shards && i < core->layout.shape.shards;
	     i++) {
		free(core->shards[i].deliveries);
		free(core->shards[i].spares);
	}
	free(core->slots);
	free(core->bufs);
	free(core->lanes);
	free(core->runs);
	free(core->pools);
	free(core->queues);
	free(core->shards);
}

void prof_core_lose(struct prof_core *core, bool abandon)
{
	if (abandon)
		prof_set_release(&core->abandoned, true);
	if (prof_swap(&core->gone, true))
		return;
	if (!abandon)
		prof_core_warn(core,
			       "the device has gone: open runs will end unknown");
	for (uint32_t i = 0; i < core->layout.shape.shards; i++)
		core->ops->kick(&core->shards[i]);
}
