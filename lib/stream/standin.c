// SPDX-License-Identifier: MIT
/*
 * The stand-in for the drain in a forked child, for producers that were compiled
 * against the first release. Those wait out a `block` budget though the stream
 * has been cut off, and call nothing of ours but the doorbell. So the doorbell
 * empties the child's private rings, and keeps its lanes supplied.
 */
#include <stdlib.h>

#include "stream/stream.h"

/* Longer than any turn takes, unless the caller has interrupted it. */
#define TURN_NS 100000000

static void *area_at(struct prof_stream *stream, uint32_t area, uint64_t offset)
{
	return stream->backend->producer_base +
	       stream->core.layout.area[area].offset + offset;
}

static uint32_t *head_of(struct prof_stream *stream, uint32_t queue)
{
	return area_at(stream, PROF_AREA_HOST,
		       stream->core.layout.heads + queue * PROF_INDEX_STRIDE);
}

static uint32_t *tail_of(struct prof_stream *stream, uint32_t queue)
{
	return area_at(stream, PROF_AREA_PRODUCER,
		       stream->core.layout.tails + queue * PROF_INDEX_STRIDE);
}

static uint32_t *sleep_of(struct prof_stream *stream, uint32_t shard)
{
	return area_at(stream, PROF_AREA_HOST,
		       stream->core.layout.sleeps + shard * PROF_INDEX_STRIDE);
}

/* Tells @found what follows each buffer from @head on, and returns the tail. */
static uint32_t scan(struct prof_stream *stream, uint32_t queue, uint32_t head,
		     void (*found)(struct prof_stream *stream, uint32_t lane,
				   uint32_t next))
{
	const struct prof_layout *layout = &stream->core.layout;
	const uint32_t slots = layout->shape.ready_slots;
	const struct prof_desc *descs =
		area_at(stream, PROF_AREA_PRODUCER,
			layout->rings + queue * slots * sizeof(*descs));
	const uint32_t tail = prof_load(tail_of(stream, queue));
	struct prof_desc desc = { 0 };

	for (; head != tail && tail - head <= slots; head++)
		if (prof_fetch_checked(&desc, &descs[head & (slots - 1)],
				       head) &&
		    desc.lane < layout->lanes)
			found(stream, desc.lane, desc.seq + 1);
	return tail;
}

/* Fills a lane's free ring from @next on, all with one buffer. */
static void supply(struct prof_stream *stream, uint32_t index, uint32_t next)
{
	const struct prof_lane_state *lane = &stream->core.lanes[index];
	const struct prof_kind_layout *kind =
		&stream->core.layout.kind[lane->kind];
	struct prof_free_ring *ring =
		area_at(stream, PROF_AREA_HOST,
			kind->free_offset +
				(index - kind->first_lane) * kind->free_stride);
	uint32_t *slots = (uint32_t *)&ring[1];

	for (uint32_t seq = next; seq != next + lane->slots; seq++)
		prof_store(&slots[seq & (lane->slots - 1)],
			   prof_free_slot(stream->stand_in.lanes[index].buffer,
					  seq));
	prof_port_wmb();
	prof_store(&ring->tail, next + lane->slots);
}

static bool blocks(const struct prof_plan *plan)
{
	for (uint32_t i = 0; i < plan->shape.kinds; i++)
		if (plan->on >> i & 1 &&
		    plan->shape.kind[i].policy == PROF_POLICY_BLOCK)
			return true;
	return false;
}

/* The lanes have been filled, and no drain has started. */
int prof_stand_in_open(struct prof_stream *stream)
{
	const struct prof_core *core = &stream->core;
	struct prof_stand_in_lane *lanes;

	if (!stream->backend->producer_base || stream->plan.memory.allocate ||
	    !blocks(&stream->plan))
		return 0;
	lanes = calloc(core->layout.lanes, sizeof(*lanes));
	if (!lanes)
		return prof_fail(-ENOMEM,
				 "out of memory for the stream's lanes");
	for (uint32_t i = 0; i < core->layout.lanes; i++) {
		const struct prof_lane_state *lane = &core->lanes[i];
		const uint32_t seq = lane->claimed;

		lanes[i].buffer =
			prof_free_slot_buffer(lane->ring[seq &
							 (lane->slots - 1)],
					      seq);
	}
	stream->stand_in.lanes = lanes;
	return 0;
}

static void note_next(struct prof_stream *stream, uint32_t lane, uint32_t next)
{
	stream->stand_in.lanes[lane].next = next;
	stream->stand_in.lanes[lane].ahead = true;
}

/* By the time that the child could read the rings, the parent has gone on. */
void prof_stand_in_prepare(struct prof_stream *stream)
{
	struct prof_core *core = &stream->core;

	if (!stream->stand_in.lanes || stream->forked)
		return;
	for (uint32_t i = 0; i < core->layout.lanes; i++)
		stream->stand_in.lanes[i].ahead = false;
	for (uint32_t i = 0; i < core->layout.shape.queues; i++)
		scan(stream, i, prof_get_acquire(&core->queues[i].head),
		     note_next);
}

/* In the child, once its view of the stream is private. */
void prof_stand_in_start(struct prof_stream *stream)
{
	const struct prof_stand_in_lane *lanes = stream->stand_in.lanes;
	const struct prof_core *core = &stream->core;

	if (!lanes)
		return;
	for (uint32_t i = 0; i < core->layout.lanes; i++)
		if (stream->plan.on >> core->lanes[i].kind & 1)
			supply(stream, i,
			       lanes[i].ahead ? lanes[i].next :
						core->lanes[i].claimed);
	for (uint32_t i = 0; i < core->layout.shape.queues; i++) {
		*head_of(stream, i) = core->queues[i].head;
		*tail_of(stream, i) = core->queues[i].head;
	}
	for (uint32_t i = 0; i < core->layout.shape.shards; i++)
		*sleep_of(stream, i) = core->shards[i].epoch + 1 ?: 1;
}

void prof_stand_in_ring(struct prof_stream *stream, uint32_t shard)
{
	const struct prof_shape *shape = &stream->core.layout.shape;
	uint32_t *epoch = sleep_of(stream, shard);

	if (!stream->stand_in.lanes)
		return;
	/* A new sleep, so that the next buffer rings as well. */
	if (!prof_add(epoch, 1))
		prof_add(epoch, 1);
	if (!prof_lock_take(&stream->stand_in.lock, prof_deadline(TURN_NS)))
		return;
	for (uint32_t i = shard; i < shape->queues; i += shape->shards) {
		uint32_t *head = head_of(stream, i);

		prof_store(head, scan(stream, i, prof_load(head), supply));
	}
	prof_lock_give(&stream->stand_in.lock);
}
