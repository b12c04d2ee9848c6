// SPDX-License-Identifier: MIT
/* Lays a stream out in the rig, and answers what the core and the port call. */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "rig.h"

#define WAIT_NS 1000

struct rig rig;

uint64_t rig_now(void)
{
	return rig.now;
}

int rig_wait(void)
{
	rig.now += WAIT_NS;
	return !rig.hooks->wait || rig.hooks->wait();
}

static void ring_doorbell(void *context, uint32_t shard)
{
	rig_interrupt();
	if (rig.hooks->doorbell)
		rig.hooks->doorbell(shard);
}

static uint64_t hook_now(struct prof_core *core)
{
	rig_interrupt();
	return rig.now;
}

static uint64_t hook_ticks_to_ns(struct prof_core *core, uint64_t ticks)
{
	return ticks;
}

static int hook_collect(struct prof_core *core,
			const struct prof_buffer *buffer)
{
	return rig.hooks->collect ? rig.hooks->collect(buffer) : 0;
}

static void hook_post(struct prof_core *core, struct prof_request *request)
{
	rig_interrupt();
	rig.hooks->post(request);
}

static void hook_kick(struct prof_shard *shard)
{
	rig_interrupt();
	if (rig.hooks->kick)
		rig.hooks->kick(shard->index);
	rig_interrupt();
}

static void hook_interrupt(struct prof_core *core)
{
	rig_interrupt();
}

static void hook_run_end(struct prof_core *core, struct prof_run *run)
{
	if (rig.hooks->run_end)
		rig.hooks->run_end(run);
	rig_interrupt();
}

static void hook_cut_done(struct prof_cut *cut)
{
	if (rig.hooks->cut_done)
		rig.hooks->cut_done(cut);
	rig_interrupt();
}

static void hook_warn(struct prof_core *core, const char *message)
{
	size_t used = strlen(rig.warning);

	rig.warnings++;
	snprintf(rig.warning + used, sizeof(rig.warning) - used, "%s\n",
		 message);
	rig_interrupt();
}

static const struct prof_core_ops core_ops = {
	.now = hook_now,
	.ticks_to_ns = hook_ticks_to_ns,
	.collect = hook_collect,
	.post = hook_post,
	.run_drained = hook_interrupt,
	.kick = hook_kick,
	.hungry = hook_interrupt,
	.run_end = hook_run_end,
	.cut_done = hook_cut_done,
	.progress = hook_interrupt,
	.warn = hook_warn,
};

void rig_grow(uint32_t kind, uint32_t count)
{
	struct prof_layout *layout = rig.layout;
	struct prof_chunk *chunk = prof_layout_next_chunk(layout, kind, count);

	assert(chunk);
	chunk->address = (uintptr_t)&rig.memory[chunk->offset];
	memset(&rig.memory[chunk->offset], 0, chunk->size);
	for (uint32_t i = 0; i < count; i++)
		rig.buffer_at[layout->buffers + i] =
			chunk->offset +
			i * layout->shape.kind[kind].buffer_size;
	layout->chunks++;
	layout->buffers += count;
	prof_pool_add(&rig.core, kind, count, chunk->offset);
}

uint32_t rig_buffer_at(uint64_t offset)
{
	uint32_t index = 0;

	for (uint32_t step = RIG_BUFFERS / 2; step; step /= 2)
		if (index + step < rig.layout->buffers &&
		    rig.buffer_at[index + step] <= offset)
			index += step;
	return index;
}

/* At worst the pool grows by one buffer a chunk. */
static void size_pool(struct prof_shape *shape, const struct rig_config *config)
{
	for (uint32_t i = 0; i < shape->kinds; i++) {
		uint32_t count = config->buffers[i] + config->growth[i];

		shape->max_buffers += count;
		shape->max_chunks += 1 + config->growth[i];
		shape->pool_size += count * shape->kind[i].buffer_size;
	}
	shape->pool_size += shape->max_chunks * config->page_size;
}

static void lay_out(const struct rig_config *config)
{
	struct prof_layout *layout = (struct prof_layout *)rig.memory;
	struct prof_shape shape = config->shape;
	const struct prof_area *area = layout->area;

	size_pool(&shape, config);
	assert(!prof_shape_error(&shape));
	memset(layout, 0, sizeof(*layout));
	prof_layout_plan(layout, &shape, config->page_size);
	assert(prof_layout_end(layout, PROF_AREA_NOTES) <= RIG_MEMORY);
	assert(area[PROF_AREA_LAYOUT].size <= sizeof(rig.stale_layout));
	assert(shape.max_buffers <= RIG_BUFFERS && layout->lanes <= RIG_LANES);

	memset(&layout[1], 0, area[PROF_AREA_POOL].offset - sizeof(*layout));
	memset(&rig.memory[area[PROF_AREA_STATS].offset], 0,
	       area[PROF_AREA_STATS].size + area[PROF_AREA_NOTES].size);
	memset(rig.stale_layout, 0, area[PROF_AREA_LAYOUT].size);
	prof_layout_add_control(layout);
	for (uint32_t i = 0; i < layout->chunks; i++) {
		struct prof_chunk *chunk = &prof_layout_chunks(layout)[i];

		chunk->address = (uintptr_t)&rig.memory[chunk->offset];
	}
	rig.layout = layout;
}

static void *area_at(uint32_t area, uint64_t offset)
{
	return &rig.memory[rig.layout->area[area].offset + offset];
}

int rig_open(const struct rig_config *config, const struct rig_hooks *hooks)
{
	struct prof_kind kinds[RIG_KINDS] = { 0 };
	struct prof_core_config core = { .ops = &core_ops,
					 .link = &rig.link,
					 .kinds = kinds,
					 .shallow = config->shallow,
					 .has_output = config->has_output,
					 .stall_ns = config->stall_ns };
	int err;

	rig.hooks = hooks;
	rig.now = 1;
	rig.warnings = 0;
	rig.warning[0] = 0;
	prof_probe_gate.tracers = config->probed;
	lay_out(config);
	rig_link_init(config->shape.flags & PROF_SHAPE_COPY, config->posted);
	memset(rig.lanes, 0, rig.layout->lanes * sizeof(rig.lanes[0]));

	core.layout = rig.layout;
	core.stats = area_at(PROF_AREA_STATS, 0);
	core.notes = area_at(PROF_AREA_NOTES, 0);
	for (uint32_t i = 0; i < RIG_KINDS; i++)
		kinds[i].queues = config->homes[i];
	err = prof_core_init(&rig.core, &core);
	if (err)
		return err;
	for (uint32_t i = 0; i < config->shape.kinds; i++) {
		if (config->buffers[i])
			rig_grow(i, config->buffers[i]);
		prof_pool_allow(&rig.core, i, config->growth[i]);
	}

	err = prof_producer_init(&rig.producer, rig.stale_layout,
				 config->scattered ? NULL : rig.memory);
	rig.producer.doorbell = ring_doorbell;
	return err ?: prof_core_prime(&rig.core);
}

void rig_close(void)
{
	prof_core_destroy(&rig.core);
}

struct prof_queue_words *rig_words(uint32_t queue)
{
	return area_at(PROF_AREA_PRODUCER,
		       rig.layout->tails + queue * PROF_INDEX_STRIDE);
}

struct prof_desc *rig_desc(uint32_t queue, uint64_t position)
{
	struct prof_desc *rings =
		area_at(PROF_AREA_PRODUCER, rig.layout->rings);
	uint32_t slots = rig_shape()->ready_slots;

	return &rings[queue * slots + (position & (slots - 1))];
}

struct prof_end_mark *rig_mark(uint32_t queue, uint32_t token)
{
	struct prof_end_mark *marks =
		area_at(PROF_AREA_PRODUCER, rig.layout->marks);

	return &marks[queue * PROF_MAX_RUNS + PROF_TOKEN_SLOT(token)];
}

struct prof_totals *rig_totals(uint32_t lane, uint32_t token)
{
	struct prof_totals *totals =
		area_at(PROF_AREA_PRODUCER, rig.layout->totals);

	return &totals[PROF_TOKEN_SLOT(token) * rig.layout->lanes + lane];
}

void rig_fill(void *record, uint32_t lane, uint32_t number)
{
	uint32_t *words = record;

	for (uint32_t i = 0; i < rig.lanes[lane].source.record_size / 4; i++)
		cache_store(&words[i], rig_record_word(lane, number, i));
}

bool rig_intact(const struct prof_buffer *buffer, uint32_t first)
{
	const uint32_t *words = buffer->records;

	for (uint32_t n = 0; n < buffer->count; n++)
		for (uint32_t i = 0; i < buffer->record_size / 4; i++)
			if (*words++ !=
			    rig_record_word(buffer->lane, first + n, i))
				return false;
	return true;
}
