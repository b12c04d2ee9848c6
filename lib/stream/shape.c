// SPDX-License-Identifier: MIT
/* Turns a plan into the shape that the memory's owner is asked for. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include <profring/layout.h>
#include <profring/span_records.h>

#include "base/error.h"
#include "base/scale.h"
#include "collectors/kinds.h"
#include "core/state.h"
#include "stream/clock.h"
#include "stream/plan.h"

/* How many times its full size a pool may reach, unless it has a cap. */
#define DEFAULT_GROWTH 4U
/* A pool that starts full reaches its cap in about this many steps at most. */
#define GROWTH_STEPS 32U
/* A producer reads the head once a lap, so a lap should not be short. */
#define MIN_READY_SLOTS 64U
/* Default pools that come to more than this take memory only as lanes write. */
#define LARGE_POOL_BYTES (64U << 20)
/* Over this, saving memory is worth a smaller margin for a lane's first burst. */
#define HUGE_POOL_BYTES (256U << 20)
/* A kind with so few lanes saves little by that, and they tend to be busy. */
#define FEW_LANES 16U
#define MAX_SHALLOW_SPARE_BYTES (16U << 20)

struct pool_size {
	uint64_t buffers;
	uint64_t chunks;
	uint64_t bytes;
};

static void add_chunks(struct pool_size *size, const struct prof_kind *kind,
		       uint64_t buffers, uint32_t each)
{
	uint32_t page = sysconf(_SC_PAGESIZE);

	if (!buffers || !each)
		return;
	size->buffers += buffers;
	size->chunks += howmany(buffers, each);
	size->bytes += buffers / each *
		       prof_round_up((uint64_t)each * kind->buffer_size, page);
	size->bytes += prof_round_up(buffers % each * kind->buffer_size, page);
}

/* Only a drain that comes at once, with a pool that grows, can deepen lanes. */
static bool can_deepen(const struct prof_plan *plan, bool fixed)
{
	return !fixed && plan->config.mode != PROF_MODE_THREADLESS &&
	       !(plan->config.flags & PROF_STREAM_STOPPED) &&
	       !(plan->shape.flags & PROF_SHAPE_NO_DOORBELL);
}

/* Every core writes these, so in time all their buffers would get pages. */
static bool of_the_collectors(const struct prof_kind *kind)
{
	for (uint32_t i = 0; i < PROF_COLLECTOR_KINDS; i++)
		if (!strcmp(kind->collector, prof_collector_kinds[i].collector))
			return true;
	return false;
}

/*
 * A sparse kind loses no more than a full one, but a shallow one can. So a kind
 * is shallow only where being sparse would not save the memory.
 */
static void trim_pools(struct prof_plan *plan,
		       const struct prof_backend *backend)
{
	uint32_t many = 0, costly = 0;
	uint64_t bytes = 0;

	for (uint32_t i = 0; i < plan->config.nr_kinds; i++) {
		const struct prof_kind *kind = &plan->kinds[i];

		if (!((plan->on & plan->unsized) >> i & 1))
			continue;
		bytes += (uint64_t)kind->buffers * kind->buffer_size;
		many |= (uint32_t)(kind->lanes > FEW_LANES) << i;
		if (!backend->demand_paged || of_the_collectors(kind))
			costly |= 1U << i;
	}
	plan->sparse = bytes > LARGE_POOL_BYTES ? many : 0;
	plan->shallow = 0;
	if (bytes > HUGE_POOL_BYTES && !plan->first_release &&
	    can_deepen(plan, backend->fixed))
		plan->shallow = many & costly;
	for (uint32_t i = 0; i < plan->config.nr_kinds; i++) {
		struct prof_kind *kind = &plan->kinds[i];

		/* These have lanes for threads that most programs never start. */
		if (!strcmp(kind->collector, PROF_SPANS_COLLECTOR))
			plan->sparse |= 1U << i;
		if (plan->shallow >> i & 1)
			kind->buffers =
				kind->lanes * PROF_SHALLOW_DEPTH +
				MIN(kind->lanes / 2, MAX_SHALLOW_SPARE_BYTES /
							     kind->buffer_size);
	}
}

static uint32_t cap(const struct prof_kind *kind, uint32_t growth)
{
	return growth ? kind->max_buffers ?: prof_full_pool(kind) * growth :
			kind->buffers;
}

/* @growth is 0 for a pool that is fixed. Kinds that are off get no buffers. */
static struct pool_size size_pool(struct prof_plan *plan, uint32_t growth)
{
	struct pool_size size = { 0 };

	for (uint32_t i = 0; i < plan->config.nr_kinds; i++) {
		const struct prof_kind *kind = &plan->kinds[i];
		uint32_t room = cap(kind, growth) - kind->buffers;

		if (!(plan->on >> i & 1))
			continue;
		plan->batch[i] = howmany(kind->buffers, 4ULL);
		if (!(plan->shallow >> i & 1))
			plan->batch[i] =
				MAX(plan->batch[i], room / GROWTH_STEPS);
		plan->batch[i] = MIN(plan->batch[i], prof_chunk_buffers(kind));
		add_chunks(&size, kind, kind->buffers,
			   prof_chunk_buffers(kind));
		add_chunks(&size, kind, room, plan->batch[i]);
	}
	return size;
}

static int shape_pool(struct prof_plan *plan, bool fixed)
{
	uint32_t growth = fixed ? 0 : DEFAULT_GROWTH;
	struct pool_size size = size_pool(plan, growth);

	while (size.buffers > PROF_MAX_BUFFERS ||
	       size.chunks > PROF_MAX_CHUNKS) {
		if (growth <= 1)
			return prof_fail(-EINVAL,
					 "a pool has at most %u buffers in %u chunks of 4 MiB, not %llu in %llu",
					 PROF_MAX_BUFFERS, PROF_MAX_CHUNKS,
					 (unsigned long long)size.buffers,
					 (unsigned long long)size.chunks);
		size = size_pool(plan, --growth);
	}
	for (uint32_t i = 0; i < plan->config.nr_kinds; i++)
		plan->kinds[i].max_buffers = cap(&plan->kinds[i], growth);
	plan->shape.max_buffers = MAX(size.buffers, 1);
	plan->shape.max_chunks = MAX(size.chunks, 1);
	plan->shape.pool_size = MAX(size.bytes, 1);
	return 0;
}

/* Room for all that the lanes of the fullest queue can hold. */
static uint32_t ready_slots(const struct prof_plan *plan)
{
	uint32_t held[PROF_MAX_QUEUES] = { 0 };
	uint32_t slots = MIN_READY_SLOTS;

	for (uint32_t i = 0; i < plan->config.nr_kinds; i++) {
		const struct prof_kind *kind = &plan->kinds[i];

		for (uint32_t lane = 0; plan->on >> i & 1 && lane < kind->lanes;
		     lane++)
			held[kind->queues ? kind->queues[lane] :
					    lane % plan->config.queues] +=
				kind->slots;
	}
	for (uint32_t i = 0; i < plan->config.queues; i++)
		while (slots < held[i] && slots < PROF_MAX_READY_SLOTS)
			slots *= 2;
	return slots;
}

static void shape_clock(struct prof_plan *plan,
			const struct prof_backend *backend)
{
	struct prof_shape *shape = &plan->shape;

	shape->clock = PROF_CLOCK_DEVICE;
	shape->tick_hz = backend->tick_hz ?: plan->config.tick_hz;
	if (shape->tick_hz)
		return;
	shape->clock = PROF_CLOCK_CPU;
	shape->tick_hz = backend->cpu ? prof_cpu_clock_hz() : 0;
	if (shape->tick_hz)
		return;
	shape->clock = PROF_CLOCK_MONOTONIC;
	shape->tick_hz = PROF_NS_PER_S;
}

int prof_plan_shape(struct prof_plan *plan, const struct prof_backend *backend)
{
	const struct prof_config *config = &plan->config;
	struct prof_shape *shape = &plan->shape;
	int err;

	if (config->link == PROF_LINK_COPY)
		shape->flags |= PROF_SHAPE_COPY;
	if (config->flags & PROF_STREAM_NO_DOORBELL || backend->no_doorbell)
		shape->flags |= PROF_SHAPE_NO_DOORBELL;
	shape->queues = config->queues;
	shape->shards = config->shards;
	shape->kinds = config->nr_kinds;
	shape->runs = config->max_runs;
	shape->ready_slots = config->ready_slots ?: ready_slots(plan);
	shape->start_index = config->start_index;
	shape->journal_size = config->journal_size;
	shape_clock(plan, backend);
	for (uint32_t i = 0; i < config->nr_kinds; i++) {
		const struct prof_kind *kind = &plan->kinds[i];

		shape->kind[i] = (struct prof_kind_shape){
			.lanes = kind->lanes,
			.slots = kind->slots,
			.buffer_size = kind->buffer_size,
			.record_size = kind->record_size,
			.policy = kind->policy,
			.budget = prof_scale(kind->budget_ns, shape->tick_hz,
					     PROF_NS_PER_S),
		};
	}
	if (prof_kinds_error(shape))
		return prof_fail(-EINVAL, "%s", prof_kinds_error(shape));

	trim_pools(plan, backend);
	err = shape_pool(plan, backend->fixed);
	if (!err && prof_shape_error(shape))
		err = prof_fail(-EINVAL, "%s", prof_shape_error(shape));
	return err;
}
