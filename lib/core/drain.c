// SPDX-License-Identifier: MIT
/* A queue's turn: peek and copy, acknowledge, refill, deliver. */
#include "core/internal.h"

/*
 * A device that dies during a copy reads as all ones from there on. Only an
 * acknowledgment shows that it outlived the copy.
 */
static void distrust_copies(struct prof_queue_state *queue)
{
	for (uint32_t i = 0; queue->core->link->fetch && i < queue->pending;
	     i++) {
		struct prof_buf *buf = queue->batch[i];
		const uint32_t *end;

		if (!buf)
			continue;
		end = buf->view.records;
		end += buf->view.count * (buf->view.record_size / sizeof(*end));
		buf->unreadable |= end[-1] == UINT32_MAX;
	}
}

static bool acknowledge(struct prof_queue_state *queue)
{
	enum prof_readback outcome;

	outcome = prof_write_index(queue, prof_head_at(queue), queue->head,
				   queue->head + queue->pending, 0);
	/* A device that has gone for good cannot send an entry twice. */
	if (outcome == PROF_READBACK_NEW || prof_get(&queue->core->gone)) {
		if (outcome != PROF_READBACK_NEW)
			distrust_copies(queue);
		prof_unstall(queue, PROF_STALL_ACK);
		return true;
	}
	if (outcome == PROF_READBACK_UNKNOWN)
		prof_quarantine(queue,
				"its head was written, and may or may not have landed");
	else if (prof_stall(queue, PROF_STALL_ACK))
		prof_quarantine(queue, "its head cannot be written");
	return false;
}

/* Books an acknowledged entry, or queues it for the collector: true. */
static bool dispose(struct prof_queue_state *queue, struct prof_buf *buf)
{
	if (!buf) {
		prof_book_unattributed(queue);
		return false;
	}
	prof_probe_ack(queue->core->layout.id, queue->index, buf->position);
	if (buf->unreadable) {
		prof_book_loss(queue, buf, PROF_LOST_UNREADABLE);
	} else if (buf->token && prof_straggles(queue, buf)) {
		prof_book_unattributed(queue);
	} else {
		struct prof_lane_state *lane =
			&queue->core->lanes[buf->view.lane];

		prof_deliver(queue->shard, buf);
		if (lane->depth != lane->slots)
			prof_lane_deepen(queue->core, lane,
					 buf->view.published);
		prof_pool_top_up(queue->shard, lane);
		return true;
	}
	prof_mark_done(queue->core, buf);
	prof_pool_return(queue->shard, buf);
	return false;
}

static void consume(struct prof_queue_state *queue)
{
	struct prof_shard *shard = queue->shard;
	uint32_t count = queue->pending;
	uint64_t first = queue->head;
	uint64_t delivered = 0;

	/* Losses are in the ledger before the position moves past them. */
	for (uint32_t i = 0; i < count; i++)
		delivered |= (uint64_t)dispose(queue, queue->batch[i]) << i;
	queue->pending = 0;
	prof_set_release(&queue->head, first + count);
	prof_bump(&queue->stats->buffers, count);

	prof_refill(queue, false);
	for (uint32_t i = 0; prof_probe_active() && i < count; i++)
		if (delivered >> i & 1)
			prof_probe_refill(queue->core->layout.id, queue->index,
					  first + i);
	prof_set_release(&shard->ready, shard->queued);
}

bool prof_queue_turn(struct prof_queue_state *queue)
{
	struct prof_core *core = queue->core;
	bool gone = prof_get_acquire(&core->gone);
	bool cuts = !gone && (queue->shard->parts || queue->stalls);
	bool work;

	if (prof_quarantined(queue))
		return prof_cuts_fail(queue);
	if (queue->stalls && !gone && core->ops->now(core) < queue->retry_at)
		return false;

	if (!queue->pending) {
		prof_probe_look();
		if (cuts)
			prof_cuts_look(queue);
		prof_peek(queue);
	}
	if (queue->pending) {
		if (!acknowledge(queue))
			return prof_quarantined(queue);
		consume(queue);
		work = true;
	} else if (gone && !prof_quarantined(queue)) {
		prof_quarantine(queue, "its device has gone");
		work = true;
	} else {
		work = prof_refill(queue, true);
	}
	if (prof_quarantined(queue))
		return true;
	if (cuts)
		work |= prof_cuts_reach(queue);
	if (work)
		prof_set(&queue->stats->offered, queue->out);
	return work;
}
