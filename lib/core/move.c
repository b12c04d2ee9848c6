// SPDX-License-Identifier: MIT
/* Moves a lane to another queue, between runs. */
#include <inttypes.h>
#include <string.h>

#include "core/internal.h"

int prof_lane_check_runs(struct prof_core *core, uint32_t index, uint32_t queue)
{
	struct prof_lane_state *lane = &core->lanes[index];

	if (prof_get(&lane->queue) == queue)
		return 0;
	for (uint32_t i = 0; i < core->layout.shape.runs; i++) {
		struct prof_run *run = &core->runs[i];

		if (run->open && run->kinds >> lane->kind & 1 &&
		    !prof_get_acquire(&run->final))
			return prof_fail(-EBUSY,
					 "cannot move a lane while run %" PRIu64
					 " has its kind on: cut the run first",
					 run->id);
	}
	return 0;
}

static int check_queues(struct prof_queue_state *from,
			struct prof_queue_state *to)
{
	if (from->health != PROF_QUEUE_HEALTHY || prof_quarantined(to))
		return prof_fail(-EBUSY,
				 "cannot move a lane while queue %u is stalled or quarantined",
				 prof_quarantined(to) ? to->index :
							from->index);
	/* No cut has vouched for these, and another shard could overtake them. */
	if (from->declaration > PROF_DECLARED &&
	    prof_shard_collectable(from->shard))
		return prof_fail(-EBUSY,
				 "cannot move a lane while queue %u's buffers with no run await the collector: quiesce first",
				 from->index);
	return 0;
}

static void enlist(struct prof_queue_state *queue, struct prof_lane_state *lane)
{
	struct prof_lane_state *other;

	TAILQ_FOREACH(other, &queue->lanes, queue_link) {
		if (other > lane) {
			TAILQ_INSERT_BEFORE(other, lane, queue_link);
			return;
		}
	}
	TAILQ_INSERT_TAIL(&queue->lanes, lane, queue_link);
}

int prof_lane_reassign(struct prof_core *core, uint32_t index, uint32_t queue)
{
	struct prof_lane_state *lane = &core->lanes[index];
	struct prof_queue_state *from = prof_lane_queue(core, lane);
	struct prof_queue_state *to = &core->queues[queue];
	uint64_t at = prof_free_ring_at(core, lane) +
		      offsetof(struct prof_free_ring, queue);
	int err;

	if (from == to)
		return 0;
	err = check_queues(from, to);
	if (err)
		return err;
	err = prof_put(core, at, &queue, sizeof(queue), false);
	if (err) {
		if (prof_put(core, at, &from->index, sizeof(from->index), true))
			prof_quarantine(from,
					"a lane may or may not have moved away");
		return prof_fail(err, "cannot move a lane: the link fails: %s",
				 strerror(-err));
	}

	prof_pool_forget(from->shard, lane);
	TAILQ_REMOVE(&from->lanes, lane, queue_link);
	from->out -= lane->offered - lane->claimed;
	prof_set(&lane->queue, queue);
	to->out += lane->offered - lane->claimed;
	enlist(to, lane);
	prof_set(&from->stats->offered, from->out);
	prof_set(&to->stats->offered, to->out);
	prof_spares_set_marks(core, lane->kind);
	prof_pool_top_up(to->shard, lane);
	return 0;
}
