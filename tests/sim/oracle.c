// SPDX-License-Identifier: MIT
/*
 * Judges ledgers and cuts by the record. It is as strict one way as the other:
 * a loss, a failed queue or an unknown count needs a fault that explains it.
 */
#include <inttypes.h>
#include <string.h>

#include "sim.h"

/* Records that the host should have lost, as far as the record can tell. */
struct losses {
	uint64_t unpublished;
	uint64_t unreadable;
	uint64_t unsettled;
	uint64_t unclear; /* their descriptors were misread, or had no run */
	uint64_t unexplained;
};

static bool given_up(const struct request *request)
{
	/* An abandoned device is sent no acknowledgment. */
	uint64_t at = request->acked_at ?: rig.core.abandoned * rig.now;

	return request->copy_fails_since &&
	       at >= request->copy_fails_since + rig.core.stall_ns;
}

/* Of the requests that the host has passed, or with @all of every one. */
static struct losses add_losses(const struct share *share, bool all)
{
	struct losses losses = { 0 };

	for (struct request *p = share->requests; p; p = p->next) {
		if (p->collected && !p->no_run)
			continue;
		if (!p->published)
			losses.unpublished += p->count;
		else if (!all && p->position >= rig.core.queues[p->queue].head)
			continue;
		else if (p->misread || sim.queues[p->queue].undeclared)
			losses.unclear += p->count;
		else if (p->doubted)
			losses.unsettled += p->count;
		else if (given_up(p))
			losses.unreadable += p->count;
		else
			losses.unexplained += p->count;
	}
	return losses;
}

#define require_lane(condition, what)                                      \
	require(condition, "run %" PRIu64 ", lane %u: %s", serial_of(run), \
		lane, what)

static void judge_totals(const struct sim_run *run, uint32_t lane,
			 const struct prof_counts *counts,
			 const struct losses *losses)
{
	const struct share *share = &run->share[lane];
	const uint64_t *lost = counts->lost;
	uint64_t given = lost[PROF_LOST_NO_BUFFER] + lost[PROF_LOST_RING_FULL];
	uint64_t most = share->dropped + losses->unpublished;
	uint64_t sum = counts->delivered;

	for (uint32_t cause = 0; cause < PROF_CAUSE_SLOTS; cause++)
		sum += lost[cause];
	require_lane(counts->produced == share->attempted,
		     "produced is untrue");
	require_lane(sum == counts->produced, "the ledger does not balance");
	require_lane(lost[PROF_LOST_NO_BUFFER] <= share->dropped &&
			     given >= share->dropped && given <= most &&
			     (given == most || sim.lanes[lane].slots_garbled),
		     "the producer's losses are untrue");
	require_lane(counts->waited_ns >= share->waits * 1000ULL,
		     "time spent waiting is not reported");
}

/* @reached: the run's cut has passed the lane's queue in good order. */
static void judge_lane(const struct sim_run *run, uint32_t lane,
		       const struct prof_counts *counts, bool reached)
{
	const struct share *share = &run->share[lane];
	struct losses losses = add_losses(share, true);
	const uint64_t *lost = counts->lost;

	require_lane(counts->delivered == share->delivered &&
			     counts->buffers == share->buffers &&
			     lost[PROF_LOST_SINK_FAILED] == share->sink_failed,
		     "the ledger differs from what the collector saw");
	require_lane(lost[PROF_LOST_UNREADABLE] <=
			     losses.unreadable + losses.unclear,
		     "a payload is given up before its time");
	require_lane(lost[PROF_LOST_UNSETTLED] <=
			     losses.unsettled + losses.unclear,
		     "records that were never in doubt are unsettled");
	if (counts->produced != PROF_UNKNOWN)
		judge_totals(run, lane, counts, &losses);
	else
		require_lane(lost[PROF_LOST_NO_BUFFER] == PROF_UNKNOWN &&
				     lost[PROF_LOST_RING_FULL] ==
					     PROF_UNKNOWN &&
				     lost[PROF_LOST_UNACCOUNTED] ==
					     PROF_UNKNOWN,
			     "what is not known is shown as a number");
	if (!reached)
		return;
	require_lane(counts->produced != PROF_UNKNOWN || run->totals_spoiled ||
			     rig.core.abandoned,
		     "sound totals are unknown");
	/* Without a lane's totals, its last buffers can go out after the mark. */
	if (counts->produced == PROF_UNKNOWN)
		return;
	require_lane(!losses.unexplained,
		     "the host lost records for no reason");
	require_lane(lost[PROF_LOST_UNREADABLE] >= losses.unreadable &&
			     lost[PROF_LOST_UNSETTLED] >= losses.unsettled,
		     "a loss is not booked to its cause");
}

static void add_known(uint64_t *sum, uint64_t value)
{
	*sum = *sum == PROF_UNKNOWN || value == PROF_UNKNOWN ? PROF_UNKNOWN :
							       *sum + value;
}

static void judge_lanes(struct sim_run *run, uint32_t reached)
{
	struct prof_counts total = { 0 };

	for (uint32_t lane = 0; lane < rig.layout->lanes; lane++) {
		struct prof_counts counts;

		prof_ledger_lane(&rig.core, run->run, lane, &counts);
		judge_lane(run, lane, &counts,
			   reached >> run->share[lane].queue & 1);
		add_known(&total.produced, counts.produced);
		add_known(&total.delivered, counts.delivered);
		add_known(&total.buffers, counts.buffers);
		add_known(&total.waited_ns, counts.waited_ns);
		for (uint32_t cause = 0; cause < PROF_CAUSES; cause++)
			add_known(&total.lost[cause], counts.lost[cause]);
	}
	require(!memcmp(&total, &run->ledger.counts, sizeof(total)),
		"run %" PRIu64 " is not the sum of its lanes", serial_of(run));
}

static uint32_t true_verdict(const struct prof_ledger *ledger)
{
	if (ledger->failed_queues || ledger->counts.produced == PROF_UNKNOWN)
		return PROF_VERDICT_UNKNOWN;
	return ledger->counts.produced == ledger->counts.delivered ?
		       PROF_VERDICT_COMPLETE :
		       PROF_VERDICT_LOSSY;
}

static void count_outcome(const struct prof_ledger *ledger)
{
	static const enum sim_event by_cause[PROF_CAUSES] = {
		[PROF_LOST_NO_BUFFER] = SIM_SAW_NO_BUFFER,
		[PROF_LOST_RING_FULL] = SIM_SAW_RING_FULL,
		[PROF_LOST_UNREADABLE] = SIM_SAW_UNREADABLE,
		[PROF_LOST_UNSETTLED] = SIM_SAW_UNSETTLED,
		[PROF_LOST_SINK_FAILED] = SIM_SAW_SINK_FAILED,
		[PROF_LOST_UNACCOUNTED] = SIM_SAW_UNACCOUNTED,
	};

	sim_seen[SIM_SAW_UNKNOWN - ledger->verdict]++;
	for (uint32_t cause = 0; cause < PROF_CAUSES; cause++)
		if (ledger->counts.lost[cause] &&
		    ledger->counts.lost[cause] != PROF_UNKNOWN)
			sim_seen[by_cause[cause]]++;
}

void oracle_arm(struct sim_cut *cut)
{
	*cut = (struct sim_cut){ .open = true };
	for (uint32_t i = 0; i < rig_shape()->queues; i++) {
		cut->published[i] = record_tail(i);
		cut->target[i] = PROF_UNKNOWN;
		cut->quarantined |= (uint32_t)rig_quarantined(i) << i;
	}
}

/*
 * @excused queues may have failed without a quarantine. A cut that is not
 * @written was cut short, and waited for no buffers but its own run's to be so.
 */
static void judge_cut(struct sim_cut *cut, uint32_t failed, uint32_t excused,
		      bool written)
{
	require(!((cut->quarantined | cut->seen_failed) & ~failed),
		"a quarantined or failed queue is taken as reached");
	require(!(failed & ~cut->quarantined & ~excused),
		"a sound queue is reported as failed");
	for (uint32_t i = 0; i < rig_shape()->queues; i++) {
		struct sim_queue *queue = &sim.queues[i];

		if (failed >> i & 1)
			continue;
		require(rig.core.queues[i].head >= cut->published[i],
			"a cut is done short of what queue %u had published",
			i);
		if (written && queue->settled < cut->published[i])
			queue->settled = cut->published[i];
	}
	cut->open = false;
}

/* An abandoned link refuses reads before they reach our record of faults. */
static uint32_t excused_queues(const struct sim_run *run)
{
	if (run->doubtful || run->concluding || rig.core.abandoned)
		return all_queues();
	return run->marks_spoiled;
}

void oracle_run_end(struct prof_run *ended)
{
	struct sim_run *run = &sim.runs[ended->serial - 1];
	const struct prof_ledger *ledger = &ended->ledger;
	uint32_t failed = run->armed ? ledger->failed[0] : all_queues();

	trace("run %" PRIu64 " is %s", serial_of(run),
	      prof_verdict_name(ledger->verdict));
	require(!run->final && !(ledger->run ^ run->id),
		"run %" PRIu64 " ends twice", serial_of(run));
	run->final = true;
	run->ledger = *ledger;
	require(ledger->failed_queues ==
			(run->armed ? (uint64_t)__builtin_popcount(failed) :
				      PROF_UNKNOWN),
		"the count of failed queues is untrue");
	require(!(all_queues() & ~failed & ~run->ending),
		"a cut passes a queue that has not ended its run");
	if (run->armed)
		judge_cut(&run->cut, failed, excused_queues(run),
			  !rig.core.has_output || !run->concluding);
	judge_lanes(run, ~failed);
	require(ledger->verdict == true_verdict(ledger),
		"the verdict of run %" PRIu64 " is false", serial_of(run));
	count_outcome(ledger);
}

void oracle_cut_done(struct prof_cut *done)
{
	struct sim_run *run;

	for_each_run(run)
		require(!rig.core.has_output || !run->run ||
				run->run->cut != done || run->concluding ||
				run->ledger_offered,
			"the cut of run %" PRIu64
			" is done before its ledger is in the file",
			serial_of(run));
	for (uint32_t i = 0; i < SIM_CUTS; i++)
		if (sim.cuts[i].handle == done)
			judge_cut(&sim.cuts[i], done->failed[0], 0, true);
}

void oracle_snapshot(struct sim_cut *cut)
{
	struct prof_snapshot snapshot;
	uint64_t failed = 0;
	bool captured = true;

	prof_cut_read(cut->handle, &snapshot);
	for (uint32_t i = 0; i < snapshot.queues; i++) {
		const struct prof_cut_queue *queue = &snapshot.queue[i];
		bool fails = queue->state == PROF_CUT_FAILED;

		require(cut->target[i] == PROF_UNKNOWN ||
				cut->target[i] == queue->target,
			"the target of queue %u moves", i);
		require(queue->target >= cut->published[i],
			"the target of queue %u is older than its cut", i);
		require(fails || queue->state < PROF_CUT_COLLECTING ||
				queue->position >= queue->target,
			"queue %u passes short of its target", i);
		require(fails || !((cut->quarantined | cut->seen_failed) >> i &
				   1),
			"a quarantined or failed queue is not shown as failed");
		cut->target[i] = queue->target;
		if (cut->open)
			cut->seen_failed |= (uint32_t)fails << i;
		captured &= queue->state != PROF_CUT_UNCAPTURED;
		failed += fails;
	}
	require(snapshot.failed_queues == (captured ? failed : PROF_UNKNOWN),
		"a snapshot's count of failed queues is untrue");
}

/* At any instant: a loss is in the ledger before the position is past it. */
void oracle_ledger(struct sim_run *run)
{
	struct prof_ledger ledger;

	prof_ledger_read(&rig.core, run->run, &ledger);
	if (run->final) {
		require(!memcmp(&ledger, &run->ledger, sizeof(ledger)),
			"the ledger of run %" PRIu64 " changes after its end",
			serial_of(run));
		return;
	}
	require(ledger.verdict == PROF_VERDICT_UNKNOWN,
		"an open run has a verdict");
	if (run->totals_spoiled)
		return; /* as in judge_lane() */
	for (uint32_t lane = 0; lane < rig.layout->lanes; lane++) {
		struct prof_counts counts;

		if (ledger.failed[0] >> run->share[lane].queue & 1)
			continue;
		prof_ledger_lane(&rig.core, run->run, lane, &counts);
		require_lane(counts.lost[PROF_LOST_UNREADABLE] >=
				     add_losses(&run->share[lane], false)
					     .unreadable,
			     "the position is past a loss that is not booked");
	}
}

/* A shallow lane is sure of its first buffers, and waits in line for more. */
static bool has_its_buffers(const struct prof_lane_state *lane)
{
	uint64_t out = lane->offered - lane->claimed;

	if (sim.shallow >> lane->kind & 1 && lane->starved)
		return out >= PROF_SHALLOW_DEPTH && out < lane->depth;
	return out ==
	       (sim.shallow >> lane->kind & 1 ? lane->depth : lane->slots);
}

/* Nothing is held, and the host has come to rest. */
void oracle_at_rest(void)
{
	uint64_t out[RIG_QUEUES] = { 0 };

	for (uint32_t i = 0; i < rig.layout->lanes; i++) {
		const struct prof_lane_state *lane = &rig.core.lanes[i];

		require(sim.gone || rig_quarantined(lane->queue) ||
				has_its_buffers(lane),
			"lane %u is left short of buffers", i);
		out[lane->queue] += lane->offered - lane->claimed;
	}
	for (uint32_t i = 0; i < rig_shape()->queues; i++) {
		const struct prof_queue_state *queue = &rig.core.queues[i];

		if (sim.gone || rig_quarantined(i))
			continue;
		require(queue->health == PROF_QUEUE_HEALTHY,
			"queue %u is still stalled", i);
		require(queue->head == record_tail(i) || sim.queues[i].misled,
			"the drain sleeps on entries of queue %u", i);
		require(queue->stats->offered == out[i],
			"queue %u's count of offered buffers is untrue", i);
	}
	require(!rig.core.held, "a buffer is still counted as held");
}
