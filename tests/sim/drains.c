// SPDX-License-Identifier: MIT
/*
 * The drains, the collectors and the keeper. A drain that has gone to sleep
 * stays so until something wakes it, so a lost wakeup is a cut that never ends.
 */
#include <errno.h>
#include <inttypes.h>
#include <sys/param.h>

#include "sim.h"

#define SETTLE_ROUNDS 10000

void drains_kick(uint32_t shard)
{
	sim.shards[shard].woken |= sim.shards[shard].asleep;
}

void drains_kick_all(void)
{
	for (uint32_t i = 0; i < rig_shape()->shards; i++)
		drains_kick(i);
}

void drains_doorbell(uint32_t shard)
{
	trace("the doorbell of shard %u rings", shard);
	sim.shards[shard].woken = true;
}

int drains_collect(const struct prof_buffer *buffer)
{
	struct request *request = record_collect(buffer);
	bool owned = !(buffer->flags & PROF_BUFFER_NO_RUN);
	bool fails = has(SIM_SINK) && !sim.guard && one_in(24);

	trace("buffer %" PRIu64 " of lane %u is collected%s", buffer->seq,
	      buffer->lane, fails ? ", and fails" : "");
	request->run->in_collectors += owned;
	if (has(SIM_HOLD) && !sim.guard && sim.nr_held < SIM_HOLDS &&
	    one_in(4)) {
		sim_seen[SIM_SAW_HOLD]++;
		prof_buffer_hold(buffer);
		request->run->in_collectors += owned;
		sim.held_requests[sim.nr_held] = request;
		sim.held[sim.nr_held++] = buffer;
	}
	rig_interrupt();
	if (rig.core.has_output && !fails)
		return 0; /* and the output has the last word on it */
	record_collected(request, buffer, fails);
	request->run->in_collectors -= owned;
	return fails ? -EIO : 0;
}

static bool collect(uint32_t index, uint32_t max)
{
	struct prof_shard *shard = &rig.core.shards[index];
	uint32_t count;

	if (sim.shards[index].collecting || !prof_shard_collectable(shard))
		return false;
	sim.shards[index].collecting = true;
	count = prof_shard_collect(shard, max);
	sim.shards[index].collecting = false;
	if (shard->wants_returns)
		drains_kick(index);
	return count;
}

void act_collect(void)
{
	uint32_t index = below(rig_shape()->shards);

	if (rig.core.has_output && (sim.inline_mode || one_in(2)))
		act_output();
	else if (!sim.inline_mode)
		collect(index, 1 + below(6));
}

void act_release(void)
{
	uint32_t i = below(sim.nr_held);
	const struct prof_buffer *buffer = sim.held[i];
	struct request *request = sim.held_requests[i];

	if (!sim.nr_held)
		return;
	trace("buffer %" PRIu64 " of lane %u is released", request->seq,
	      request->lane);
	require(buffer->seq == request->seq &&
			rig_intact(buffer, request->first),
		"a buffer was reused while it was held");
	sim.held[i] = sim.held[--sim.nr_held];
	sim.held_requests[i] = sim.held_requests[sim.nr_held];
	request->run->in_collectors -= !(buffer->flags & PROF_BUFFER_NO_RUN);
	if (one_in(4)) {
		prof_buffer_hold(buffer);
		prof_buffer_release(buffer);
	}
	prof_buffer_release(buffer);
}

/* Queues take turns, a bounded batch each. */
static bool step_shard(uint32_t index)
{
	uint32_t most = MIN(PROF_QUANTUM, rig_shape()->ready_slots);
	uint32_t queues = rig_shape()->queues;
	uint64_t heads[RIG_QUEUES];
	bool work;

	for (uint32_t i = 0; i < queues; i++)
		heads[i] = rig.core.queues[i].head;
	work = prof_shard_step(&rig.core.shards[index]);
	for (uint32_t i = index; i < queues; i += rig_shape()->shards)
		require(rig.core.queues[i].head - heads[i] <= most,
			"queue %u drains more than a batch in one turn", i);
	return (sim.inline_mode && collect(index, UINT32_MAX)) || work;
}

static bool runnable(uint32_t index)
{
	struct sim_shard *drain = &sim.shards[index];

	return !drain->asleep || drain->woken ||
	       rig.now >= rig.core.shards[index].wake_at;
}

static bool drain(uint32_t index)
{
	struct prof_shard *shard = &rig.core.shards[index];
	struct sim_shard *state = &sim.shards[index];
	bool work;

	trace("shard %u drains", index);
	state->draining = true;
	if (state->asleep)
		prof_shard_rouse(shard);
	state->asleep = false;
	state->woken = false;
	work = step_shard(index);
	if (!work) {
		state->asleep = true;
		state->watched = !prof_shard_doze(shard);
		work = step_shard(index);
		state->woken |= work;
	}
	state->draining = false;
	return work;
}

void act_drain(void)
{
	uint32_t index = below(rig_shape()->shards);

	if (!sim.shards[index].draining &&
	    (runnable(index) || sim.shards[index].watched))
		drain(index);
}

void act_grow(void)
{
	uint32_t kind = below(rig_shape()->kinds);
	uint32_t count = 1 + below(rig.core.pools[kind].room);

	if (sim.growing || !prof_pool_wanted(&rig.core, kind))
		return;
	trace("kind %u grows by %u buffers", kind, count);
	sim_seen[SIM_SAW_GROWTH]++;
	sim.growing = true;
	rig_grow(kind, count);
	sim.growing = false;
}

/* Runs the host until it has nothing to do, and no timer is set. */
void drains_settle(void)
{
	uint32_t shards = rig_shape()->shards;

	for (uint32_t i = 0; i < shards; i++)
		sim.shards[i].woken |= sim.shards[i].watched;
	for (int round = 0; round < SETTLE_ROUNDS; round++) {
		uint64_t next = PROF_FOREVER;
		bool busy = output_work();

		for (uint32_t i = 0; i < shards; i++) {
			if (runnable(i)) {
				drain(i);
				busy = true;
			}
			busy |= collect(i, UINT32_MAX);
			next = MIN(next, rig.core.shards[i].wake_at);
		}
		if (busy)
			continue;
		if (next == PROF_FOREVER)
			return;
		rig.now = next;
	}
	sim_fail("the host never comes to rest: a stall spins, or has no end");
}
