// SPDX-License-Identifier: MIT
/* A census of the pool: every place where the core can keep a buffer. */
#include "rig.h"

struct census {
	bool seen[RIG_BUFFERS];
	uint32_t count;
	const char *error;
};

static bool claim(struct census *census, uint64_t index)
{
	if (index >= rig.core.nr_bufs)
		census->error = "a buffer is out of range";
	else if (census->seen[index])
		census->error = "a buffer has two owners";
	if (census->error)
		return false;
	census->seen[index] = true;
	census->count++;
	return true;
}

static void claim_list(struct census *census, const struct prof_buf *buf)
{
	while (buf && claim(census, buf - rig.core.bufs))
		buf = buf->next;
}

static void claim_lane(struct census *census,
		       const struct prof_lane_state *lane)
{
	for (uint64_t seq = lane->claimed; seq < lane->staged; seq++)
		claim(census,
		      prof_free_slot_buffer(lane->ring[seq & (lane->slots - 1)],
					    seq));
}

static void claim_queue(struct census *census,
			const struct prof_queue_state *queue)
{
	for (uint32_t i = 0; i < queue->pending; i++)
		if (queue->batch[i])
			claim(census, queue->batch[i] - rig.core.bufs);
	claim_list(census, queue->frozen);
}

static void claim_shard(struct census *census, const struct prof_shard *shard)
{
	for (uint64_t i = shard->recycled; i < shard->queued; i++) {
		uint32_t index = shard->deliveries[i & rig.core.delivery_mask];

		if (index != UINT32_MAX) /* else it was held */
			claim(census, index);
	}
	for (uint32_t kind = 0; kind < rig_shape()->kinds; kind++)
		claim_list(census, shard->spares[kind].top);
	claim_list(census, shard->inbox);
}

const char *rig_check_owners(const struct prof_buffer *const *held,
			     uint32_t nr_held)
{
	struct prof_core *core = &rig.core;
	struct census census = { 0 };

	for (uint32_t i = 0; i < nr_held; i++)
		claim(&census, (const struct prof_buf *)held[i] - core->bufs);
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		claim_lane(&census, &core->lanes[i]);
	for (uint32_t i = 0; i < rig_shape()->queues; i++)
		claim_queue(&census, &core->queues[i]);
	for (uint32_t i = 0; i < rig_shape()->shards; i++)
		claim_shard(&census, &core->shards[i]);
	if (!census.error && census.count != rig.layout->buffers)
		return "a buffer has no owner";
	return census.error;
}
