// SPDX-License-Identifier: MIT
/* A queue whose state is in doubt stops, until its position has been proved. */
#include <string.h>

#include "core/internal.h"

void prof_quarantine(struct prof_queue_state *queue, const char *reason)
{
	struct prof_core *core = queue->core;
	struct prof_lane_state *lane;

	for (uint32_t i = 0; i < queue->pending; i++) {
		struct prof_buf *buf = queue->batch[i];

		if (!buf) {
			prof_book_unattributed(queue);
			continue;
		}
		prof_book_loss(queue, buf, PROF_LOST_UNSETTLED);
		prof_mark_done(core, buf);
		buf->next = queue->frozen;
		queue->frozen = buf;
	}
	queue->doubt = queue->pending;
	queue->pending = 0;
	queue->stalls = 0;
	TAILQ_FOREACH(lane, &queue->lanes, queue_link)
		prof_pool_forget(queue->shard, lane);

	prof_set(&queue->reason, reason);
	prof_set_health(queue, PROF_QUEUE_QUARANTINED);
	prof_bump(&queue->stats->quarantines, 1);
	prof_probe_quarantine(core->layout.id, queue->index);
	if (!prof_get(&core->gone))
		prof_core_warn(core, "queue %u is quarantined: %s",
			       queue->index, reason);
	prof_cuts_fail(queue);
}

static bool whole_at(struct prof_queue_state *queue, uint64_t position)
{
	struct prof_desc desc;

	return !prof_read_descs(queue, &desc, position, 1) &&
	       desc.check == prof_check(&desc, (uint32_t)position);
}

/*
 * The tail must lie within a ring of @position, and a descriptor between them
 * must carry its own position, or the producer has trusted a wrong head. Each
 * lane's sequence numbers then keep whatever was counted from coming again.
 */
static bool prove(struct prof_queue_state *queue, uint64_t position)
{
	uint64_t tail;

	if (!prof_read_tail(queue, position, &tail))
		return false;
	return tail == position || whole_at(queue, position) ||
	       whole_at(queue, tail - 1);
}

static int rewrite(struct prof_queue_state *queue, uint64_t position)
{
	const struct prof_index head = { .value = position };
	struct prof_lane_state *lane;
	int err;

	err = prof_put(queue->core, prof_head_at(queue), &head, sizeof(head),
		       true);
	TAILQ_FOREACH(lane, &queue->lanes, queue_link)
		if (!err)
			err = prof_lane_rewrite(queue->core, lane, true);
	return err;
}

int prof_queue_recover(struct prof_queue_state *queue)
{
	uint64_t position = queue->head + queue->doubt;
	struct prof_lane_state *lane;
	int err;

	if (prof_get(&queue->core->gone))
		return prof_fail(-ENODEV,
				 "cannot recover queue %u: its device has gone",
				 queue->index);
	if (!prof_quarantined(queue))
		return 0;
	if (!prove(queue, position))
		return prof_fail(-EIO,
				 "cannot recover queue %u: its tail and descriptors do not prove its position",
				 queue->index);
	err = rewrite(queue, position);
	if (err)
		return prof_fail(err,
				 "cannot recover queue %u: the link still fails: %s",
				 queue->index, strerror(-err));

	prof_set_release(&queue->head, position);
	queue->floor = 0;
	queue->doubt = 0;
	prof_set(&queue->failed_cuts, prof_get(&queue->core->cuts_made));
	prof_set_health(queue, PROF_QUEUE_HEALTHY);
	while (queue->frozen) {
		struct prof_buf *buf = queue->frozen;

		queue->frozen = buf->next;
		prof_pool_return(queue->shard, buf);
	}
	TAILQ_FOREACH(lane, &queue->lanes, queue_link)
		prof_pool_top_up(queue->shard, lane);
	return 0;
}
