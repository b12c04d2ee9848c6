// SPDX-License-Identifier: MIT
/*
 * A shard that runs low on a kind asks one that is rich in it. If none is,
 * it asks for the pool to grow, which happens off the drain path.
 */
#include "core/internal.h"

/* A shard is low with under a quarter of its lanes' share of the spares. */
void prof_spares_set_marks(struct prof_core *core, uint32_t kind)
{
	struct prof_lane_state *lanes =
		&core->lanes[core->layout.kind[kind].first_lane];
	uint64_t count = core->layout.shape.kind[kind].lanes;
	uint64_t share[PROF_MAX_SHARDS] = { 0 };

	for (uint32_t i = 0; i < count; i++)
		share[prof_lane_queue(core, &lanes[i])->shard->index] +=
			core->pools[kind].spares;
	for (uint32_t i = 0; count && i < core->layout.shape.shards; i++)
		prof_set(&core->shards[i].spares[kind].low,
			 (share[i] / count + 3) / 4);
}

static uint32_t surplus(struct prof_shard *shard, uint32_t kind)
{
	uint32_t count = prof_get(&shard->spares[kind].count);
	uint32_t low = prof_get(&shard->spares[kind].low);

	return count > 2 * low ? (count - low + 1) / 2 : 0;
}

static struct prof_shard *richest(struct prof_core *core, uint32_t kind)
{
	struct prof_shard *best = NULL;
	uint32_t most = 0;

	for (uint32_t i = 0; i < core->layout.shape.shards; i++) {
		uint32_t count = surplus(&core->shards[i], kind);

		if (count > most) {
			most = count;
			best = &core->shards[i];
		}
	}
	return best;
}

static void ask_for_spares(struct prof_shard *shard, uint32_t kind)
{
	struct prof_core *core = shard->core;
	struct prof_pool *pool = &core->pools[kind];
	bool can_grow = prof_get(&pool->room) && !prof_get(&pool->asker);
	uint64_t bit = 1ULL << shard->index;
	struct prof_shard *donor;
	uint32_t nobody = 0;

	if (!(prof_get(&pool->hungry) & bit))
		prof_or(&pool->hungry, bit);
	else if (!can_grow)
		return;

	donor = richest(core, kind);
	if (donor) {
		prof_or(&donor->asked, 1U << kind);
		core->ops->kick(donor);
	} else if (can_grow &&
		   prof_cas(&pool->asker, &nobody, shard->index + 1)) {
		core->ops->hungry(core);
	}
}

static void donate(struct prof_shard *shard, uint32_t kind, uint64_t hungry)
{
	struct prof_core *core = shard->core;

	for (; hungry && surplus(shard, kind); hungry &= hungry - 1) {
		struct prof_shard *to = &core->shards[__builtin_ctzll(hungry)];

		prof_and(&core->pools[kind].hungry, ~(1ULL << to->index));
		for (uint32_t i = surplus(shard, kind); i; i--) {
			struct prof_buf *buf = prof_pool_take(shard, kind);

			buf->view.lane = PROF_NO_LANE;
			prof_pool_post(to, buf);
		}
		core->ops->kick(to);
	}
}

static void even_out_kind(struct prof_shard *shard, uint32_t kind)
{
	struct prof_pool *pool = &shard->core->pools[kind];
	struct prof_spares *spares = &shard->spares[kind];
	uint64_t hungry = prof_get(&pool->hungry);
	uint64_t bit = 1ULL << shard->index;

	if (spares->count < spares->low || !TAILQ_EMPTY(&spares->starved)) {
		ask_for_spares(shard, kind);
		return;
	}
	if (hungry & bit)
		prof_and(&pool->hungry, ~bit);
	donate(shard, kind, hungry & ~bit);
}

void prof_spares_even_out(struct prof_shard *shard)
{
	uint32_t kinds = shard->touched;

	if (prof_get(&shard->asked))
		kinds |= prof_swap(&shard->asked, 0);
	for (; kinds; kinds &= kinds - 1)
		even_out_kind(shard, __builtin_ctz(kinds));
	shard->touched = 0;
}

void prof_pool_allow(struct prof_core *core, uint32_t kind, uint32_t room)
{
	prof_set(&core->pools[kind].room, room);
}

bool prof_pool_wanted(struct prof_core *core, uint32_t kind)
{
	return prof_get(&core->pools[kind].asker) &&
	       prof_get(&core->pools[kind].room);
}
