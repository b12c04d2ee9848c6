// SPDX-License-Identifier: MIT
/*
 * Shows loss while it happens. A lane with no buffer publishes nothing, and its
 * drain may be stuck in a collector, so the keeper goes and looks. It does so
 * while there is traffic or a shard is held up, since only then can lanes run dry.
 */
#include <string.h>
#include <sys/param.h>

#include <profring/span_records.h>

#include "base/counts.h"
#include "base/scale.h"
#include "stream/stream.h"

#define RETRY_NS (PROF_NS_PER_S / 16)
/* How long after a loss a queue that is not held up counts as losing. */
#define LOSING_NS (2 * PROF_NS_PER_S)

/* A link's failures have a health of their own. */
static uint64_t lost_for_haste(struct prof_queue_stats *stats)
{
	return prof_count_add(
		prof_count_add(prof_get(&stats->lost[PROF_LOST_NO_BUFFER]),
			       prof_get(&stats->lost[PROF_LOST_RING_FULL])),
		prof_get(&stats->lost[PROF_LOST_SINK_FAILED]));
}

static bool judge_queue(struct prof_stream *stream, uint32_t index,
			uint64_t now)
{
	struct prof_queue_state *queue = &stream->core.queues[index];
	struct prof_loss_mark *mark = &stream->inspector.marks[index];
	uint64_t lost = lost_for_haste(queue->stats);
	bool losing = prof_get(&queue->stats->losing);

	if (lost != mark->lost) {
		*mark = (struct prof_loss_mark){ lost, now };
		losing = true;
	} else if (losing && now >= mark->at + LOSING_NS) {
		losing = prof_shard_held_up(queue->shard) &&
			 prof_get(&stream->core.open_runs);
	}
	prof_set(&queue->stats->losing, losing);
	return losing;
}

/* With the lock. */
static void look(struct prof_stream *stream, uint64_t now)
{
	struct prof_inspector *inspector = &stream->inspector;

	if (prof_stream_live(stream))
		inspector->dropping |= prof_drops_look(&stream->core);
	inspector->losing = false;
	for (uint32_t i = 0; i < stream->plan.shape.queues; i++)
		inspector->losing |= judge_queue(stream, i, now);
}

/* For a caller that must not wait: for the keeper, or for a link. */
void prof_inspector_refresh(struct prof_stream *stream)
{
	if (stream->core.link->fetch || !prof_lock_try(&stream->inspector.lock))
		return;
	look(stream, prof_monotonic());
	if (stream->inspector.losing)
		prof_keeper_hear(stream); /* to say when that is over */
	prof_lock_give(&stream->inspector.lock);
}

/* Threads that record spans have an allowance instead, which does renew. */
static void warn_of_budgets(struct prof_stream *stream, uint32_t kinds)
{
	for (uint32_t i = 0; i < stream->plan.shape.kinds; i++) {
		const struct prof_kind *kind = &stream->plan.kinds[i];

		if (kinds >> i & 1 && kind->policy == PROF_POLICY_BLOCK &&
		    !kind->budget_period_ns &&
		    strcmp(kind->collector, PROF_SPANS_COLLECTOR) != 0)
			prof_core_warn(&stream->core,
				       "a lane of kind %s has spent its budget, and drops instead of waiting for the rest of its run: set budget_period_ns to renew it",
				       kind->name);
	}
}

static bool may_lose(struct prof_stream *stream)
{
	bool held_up = false;

	if (!prof_get(&stream->keeper.resting) || stream->inspector.losing)
		return true;
	for (uint32_t i = 0; i < stream->plan.shape.shards; i++)
		held_up |= prof_shard_held_up(&stream->core.shards[i]);
	return held_up && prof_get(&stream->core.open_runs) &&
	       prof_stream_live(stream);
}

/* A look shares the keeper's @next_wakeup, if that comes soon enough. */
uint64_t prof_inspector_work(struct prof_stream *stream, uint64_t next_wakeup)
{
	struct prof_inspector *inspector = &stream->inspector;
	uint64_t now = prof_monotonic();
	uint32_t fresh = 0;

	if (now < inspector->due)
		return inspector->due;
	/* Whoever has it may be slow, and the pool must grow meanwhile. */
	if (!prof_lock_try(&inspector->lock))
		return now + RETRY_NS;
	if (inspector->due) {
		look(stream, now);
		fresh = inspector->dropping & ~inspector->warned;
		inspector->warned |= fresh;
	}
	inspector->due = 0;
	if (may_lose(stream))
		inspector->due = MIN(next_wakeup, now + PROF_KEEPER_PERIOD_NS);
	prof_lock_give(&inspector->lock);
	warn_of_budgets(stream, fresh);
	return inspector->due ?: PROF_FOREVER;
}
