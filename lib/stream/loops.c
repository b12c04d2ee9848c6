// SPDX-License-Identifier: MIT
/* The drain and collector threads. */
#include <sys/param.h>

#include "stamp/probe.h"
#include "stream/stream.h"

#define MIN_SPIN_NS 2000ULL
#define MAX_SPIN_NS 100000ULL
/* Less than any producer takes over a buffer. */
#define GATHER_NS_PER_SLOT 64U
#define MAX_GATHER_NS 2000U
/* Looks between readings of the clock. */
#define SPINS_PER_CHECK 8U
/* How often a drain that never sleeps sees whether its device has gone. */
#define SPINS_PER_POLL (1U << 20)

/* Spins for as long as has lately been worth it: sparse traffic earns none. */
struct spinner {
	uint64_t budget_ns;
	uint64_t idle_since; /* or 0 */
	uint32_t spins;
	bool slept;
};

/* There was no work. False once it is time to sleep. */
static bool spin(struct spinner *spinner)
{
	if (spinner->slept)
		return false;
	if (!spinner->budget_ns || !(++spinner->spins % SPINS_PER_CHECK)) {
		uint64_t now = prof_monotonic();

		spinner->idle_since = spinner->idle_since ?: now;
		spinner->slept = now - spinner->idle_since >=
				 spinner->budget_ns;
	}
	prof_cpu_relax();
	return !spinner->slept;
}

static void found_work(struct spinner *spinner)
{
	if (spinner->slept) {
		uint64_t budget = spinner->budget_ns;

		if (prof_monotonic() - spinner->idle_since <= MAX_SPIN_NS)
			spinner->budget_ns =
				MIN(MAX(2 * budget, MIN_SPIN_NS), MAX_SPIN_NS);
		else if (budget > MIN_SPIN_NS)
			spinner->budget_ns = budget / 2;
		else
			spinner->budget_ns = 0;
	}
	spinner->slept = false;
	spinner->idle_since = 0;
}

static uint32_t fewest_slots(const struct prof_plan *plan)
{
	uint32_t slots = PROF_MAX_FREE_SLOTS;

	for (uint32_t i = 0; i < plan->shape.kinds; i++)
		if (plan->on >> i & 1)
			slots = MIN(slots, plan->shape.kind[i].slots);
	return slots;
}

/*
 * Each look takes cache lines from a producer, whose next fence then waits for
 * them. So after a small batch the drain stays away for a moment: too short for
 * the fastest producer to use up a lane's free ring.
 */
static void let_gather(struct prof_shard *shard, uint64_t batch, uint32_t slots)
{
	uint64_t until;

	if (!batch || batch >= MIN(slots / 2, PROF_QUANTUM) || shard->parts ||
	    shard->wants_returns)
		return;
	until = prof_monotonic() +
		MIN(slots * GATHER_NS_PER_SLOT, MAX_GATHER_NS);
	do
		prof_cpu_relax();
	while (prof_monotonic() < until);
}

/* Has the collector take what has been drained, by us or by a cut's caller. */
static bool hand_over(struct prof_worker *worker)
{
	struct prof_shard *shard = worker->shard;

	if (worker->seen == shard->queued)
		return false;
	worker->seen = shard->queued;
	worker->traffic = true;
	prof_keeper_hear(worker->stream); /* first: the collector may be long */
	if (worker->stream->plan.config.mode == PROF_MODE_INLINE)
		prof_shard_collect(shard, UINT32_MAX);
	else
		prof_event_signal(&worker->deliveries);
	return true;
}

static bool work(struct prof_worker *worker)
{
	bool found = prof_shard_step(worker->shard);

	return hand_over(worker) || found;
}

/* @rings is the fallback's count from before the last look. */
static void wait_for_rings(struct prof_worker *worker, uint32_t rings,
			   uint64_t deadline)
{
	struct prof_waiter *waiter = &worker->waiter;
	int broken = waiter->broken;

	if (worker->fds_lost) {
		prof_fallback_sleep(worker->stream, rings, deadline);
		return;
	}
	prof_waiter_sleep(waiter, deadline);
	if (waiter->puzzled || waiter->broken != broken ||
	    prof_stream_fds_lost(worker->stream)) {
		worker->fds_lost = !prof_fallback_check(worker);
		waiter->puzzled = false;
	}
	if (worker->fds_lost)
		return;
	if (waiter->broken)
		prof_worker_fall_back(worker->stream, waiter->broken);
	if (prof_waiter_hung_up(waiter))
		prof_core_lose(&worker->stream->core, false);
}

/* Returns true if the last look before the sleep found work after all. */
static bool doze(struct prof_worker *worker)
{
	struct prof_stream *stream = worker->stream;
	struct prof_shard *shard = worker->shard;
	uint32_t rings = prof_fallback_rings(stream);
	uint64_t deadline;
	bool found;

	prof_swap(&worker->asleep, 1);
	if (!prof_get(&stream->running))
		return false;
	deadline = prof_worker_doze(worker);
	found = prof_shard_step(shard) || worker->seen != shard->queued;
	if (!found) {
		deadline = prof_worker_alarm(worker, deadline);
		prof_bump(&shard->stats->sleeps, 1);
		prof_lock_give(&worker->lock);
		wait_for_rings(worker, rings, deadline);
		prof_probe_wakeup();
		prof_lock_take_last(&worker->lock);
		prof_bump(&shard->stats->wakeups, 1);
	}
	prof_swap(&worker->asleep, 0);
	if (prof_get(&stream->running))
		prof_shard_rouse(shard);
	return found;
}

/* A spin would only take the CPU from the writer, which kicks when it is done. */
static bool awaits_output(const struct prof_worker *worker)
{
	return worker->shard->starved && worker->stream->core.has_output;
}

void prof_drain_main(void *arg)
{
	struct prof_worker *worker = arg;
	struct prof_shard_stats *stats = worker->shard->stats;
	struct prof_stream *stream = worker->stream;
	bool sleeps = stream->plan.config.wait != PROF_WAIT_SPIN;
	uint32_t slots = fewest_slots(&stream->plan);
	struct spinner spinner = { 0 };

	worker->fds_lost = !prof_fallback_check(worker);
	prof_lock_take_last(&worker->lock);
	while (prof_get(&stream->running)) {
		uint64_t seen = worker->seen;

		if (prof_get(&worker->lock.contenders)) {
			prof_lock_give(&worker->lock);
			prof_lock_take_last(&worker->lock);
			continue;
		}
		if (work(worker)) {
			found_work(&spinner);
			if (!sleeps || spinner.budget_ns)
				let_gather(worker->shard, worker->seen - seen,
					   slots);
			continue;
		}
		prof_bump(&stats->spins, 1);
		if (!sleeps) {
			prof_cpu_relax();
			if (!(++spinner.spins % SPINS_PER_POLL))
				wait_for_rings(worker, 0, 0);
		} else if ((awaits_output(worker) || !spin(&spinner)) &&
			   doze(worker)) {
			found_work(&spinner);
		}
	}
	hand_over(worker);
	prof_lock_give(&worker->lock);
	prof_worker_retire(worker);
}

static bool drain_ended(struct prof_worker *worker)
{
	return prof_get_acquire(&worker->drain.exited);
}

void prof_collector_main(void *arg)
{
	struct prof_worker *worker = arg;
	struct prof_shard *shard = worker->shard;
	struct spinner spinner = { 0 };

	while (!drain_ended(worker) || prof_shard_collectable(shard)) {
		/* One at a time: a starved lane should not wait for a batch. */
		if (prof_shard_collect(shard, 1)) {
			found_work(&spinner);
			/* Pairs with the exchange in doze(), as a kick's does. */
			if (prof_or(&worker->asleep, 0) &&
			    prof_get(&shard->wants_returns))
				prof_worker_kick(worker);
		} else if (!spin(&spinner)) {
			prof_wait_event(&worker->deliveries,
					prof_shard_collectable(shard) ||
						drain_ended(worker),
					PROF_FOREVER);
		}
	}
}
