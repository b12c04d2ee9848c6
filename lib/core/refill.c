// SPDX-License-Identifier: MIT
/*
 * A lane's free ring. Buffers are staged in our own record of it, and then
 * written out: the slots first, the tail after.
 */
#include "core/internal.h"

uint64_t prof_free_ring_at(struct prof_core *core,
			   const struct prof_lane_state *lane)
{
	const struct prof_kind_layout *kind = &core->layout.kind[lane->kind];
	uint64_t number = lane - core->lanes - kind->first_lane;

	return prof_host_at(core,
			    kind->free_offset + number * kind->free_stride);
}

struct prof_buf *prof_lane_buffer(struct prof_core *core,
				  const struct prof_lane_state *lane,
				  uint64_t seq)
{
	return &core->bufs[prof_free_slot_buffer(lane->ring[seq &
							    (lane->slots - 1)],
						 seq)];
}

static void move_to(struct prof_lane_state *lane, struct prof_lane_list *list)
{
	if (lane->due == list)
		return;
	if (lane->due)
		TAILQ_REMOVE(lane->due, lane, refill_link);
	if (list)
		TAILQ_INSERT_TAIL(list, lane, refill_link);
	lane->due = list;
}

/*
 * Puts the lane on the list that fits. On a copy link a refill costs two
 * operations however large it is, so it waits while half the buffers are out.
 */
void prof_lane_schedule(struct prof_core *core, struct prof_lane_state *lane)
{
	struct prof_queue_state *queue = prof_lane_queue(core, lane);

	if (lane->staged == lane->offered)
		move_to(lane, NULL);
	else if (core->link->fetch && lane->sending == lane->offered &&
		 lane->offered - lane->claimed > lane->depth / 2U)
		move_to(lane, &queue->lazy);
	else
		move_to(lane, &queue->urgent);
}

/* The lane is short. */
void prof_lane_stage(struct prof_core *core, struct prof_lane_state *lane,
		     struct prof_buf *buf)
{
	buf->view.lane = lane - core->lanes;
	buf->view.core =
		buf->view.lane - core->layout.kind[lane->kind].first_lane;
	buf->view.seq = lane->staged;
	prof_set(&lane->ring[lane->staged & (lane->slots - 1)],
		 prof_free_slot(buf - core->bufs, lane->staged));
	lane->staged++;
	prof_lane_schedule(core, lane);
}

/*
 * A shallow lane has published a buffer. It is kept to one more than the most
 * that it has published within one pause, and gets all its slots if it runs dry.
 * A producer's odd clock can cost buffers or drops, but nothing else.
 */
void prof_lane_deepen(struct prof_core *core, struct prof_lane_state *lane,
		      uint64_t published)
{
	if (published - lane->counted_from >= core->pause_ticks) {
		lane->counted_from = published;
		lane->recent = 0;
	}
	if (lane->claimed == lane->offered || ++lane->recent == UINT8_MAX)
		lane->depth = lane->slots;
	else if (lane->recent >= lane->depth)
		lane->depth++;
}

/* Takes back the buffers before @seq, which are finished but never arrived. */
void prof_lane_reclaim(struct prof_queue_state *queue,
		       struct prof_lane_state *lane, uint64_t seq)
{
	while (lane->claimed < seq) {
		struct prof_buf *buf =
			prof_lane_buffer(queue->core, lane, lane->claimed);

		prof_bump(&lane->claimed, 1);
		queue->out--;
		prof_mark_done(queue->core, buf);
		prof_pool_return(queue->shard, buf);
	}
}

/* The slots from @seq that are being sent, as far as the ring's end. */
struct stretch {
	uint64_t offset;
	const uint32_t *words;
	uint32_t count;
};

static struct stretch stretch_from(struct prof_core *core,
				   const struct prof_lane_state *lane,
				   uint64_t seq)
{
	uint32_t first = seq & (lane->slots - 1);
	uint32_t count = lane->sending - seq;

	return (struct stretch){
		.offset = prof_free_ring_at(core, lane) +
			  sizeof(struct prof_free_ring) +
			  first * sizeof(uint32_t),
		.words = &lane->ring[first],
		.count = count < lane->slots - first ? count :
						       lane->slots - first,
	};
}

static void sent(struct prof_core *core, struct prof_lane_state *lane)
{
	prof_lane_queue(core, lane)->out += lane->sending - lane->offered;
	lane->offered = lane->sending;
	prof_lane_schedule(core, lane);
}

/* Off the drain path: makes the ring agree with our record, whatever it held. */
int prof_lane_rewrite(struct prof_core *core, struct prof_lane_state *lane,
		      bool verify)
{
	const uint64_t period = core->pools[lane->kind].period;
	const struct prof_free_ring ring = { lane->staged, lane->queue,
					     prof_split(period) };
	struct prof_queue_state *queue = prof_lane_queue(core, lane);
	struct stretch part;
	int err = 0;

	lane->sending = lane->staged;
	for (uint64_t seq = lane->offered; !err && seq < lane->sending;
	     seq += part.count) {
		part = stretch_from(core, lane, seq);
		err = prof_put(core, part.offset, part.words,
			       part.count * sizeof(uint32_t), verify);
	}
	if (!err)
		err = prof_put(core, prof_free_ring_at(core, lane), &ring,
			       period ? sizeof(ring) :
					offsetof(struct prof_free_ring, period),
			       verify);
	if (err)
		return err;
	sent(core, lane);
	prof_set(&queue->stats->offered, queue->out);
	return 0;
}

/* One tail is outstanding at a time: a retry sends the same one. */
static enum prof_readback send(struct prof_queue_state *queue,
			       struct prof_lane_state *lane)
{
	struct prof_core *core = queue->core;
	struct stretch part;

	if (lane->sending == lane->offered)
		lane->sending = lane->staged;
	for (uint64_t seq = lane->offered; seq < lane->sending;
	     seq += part.count) {
		size_t size;

		part = stretch_from(core, lane, seq);
		size = part.count * sizeof(uint32_t);
		if (prof_write(queue->shard, part.offset, part.words, size) ||
		    (core->link->posted &&
		     !prof_landed(queue->shard, part.offset, part.words, size)))
			return PROF_READBACK_OLD;
	}
	return prof_write_index(queue, prof_free_ring_at(core, lane),
				lane->offered, lane->sending, queue->index);
}

static bool refill_lane(struct prof_queue_state *queue,
			struct prof_lane_state *lane)
{
	enum prof_readback outcome = send(queue, lane);

	if (outcome == PROF_READBACK_NEW) {
		sent(queue->core, lane);
		prof_unstall(queue, PROF_STALL_REFILL);
		return true;
	}
	prof_lane_schedule(queue->core, lane);
	if (outcome == PROF_READBACK_UNKNOWN)
		prof_quarantine(queue,
				"a free ring's tail was written, and may or may not have landed");
	else if (prof_stall(queue, PROF_STALL_REFILL))
		prof_quarantine(queue, "a free ring cannot be written");
	return false;
}

/* Refills the urgent lanes or, if there are none and the queue is @idle, one. */
bool prof_refill(struct prof_queue_state *queue, bool idle)
{
	bool work = false;

	if (prof_quarantined(queue))
		return false;
	if (idle && TAILQ_EMPTY(&queue->urgent) && !TAILQ_EMPTY(&queue->lazy))
		return refill_lane(queue, TAILQ_FIRST(&queue->lazy));
	while (!TAILQ_EMPTY(&queue->urgent) &&
	       refill_lane(queue, TAILQ_FIRST(&queue->urgent)))
		work = true;
	return work;
}
