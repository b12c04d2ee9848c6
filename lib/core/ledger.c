// SPDX-License-Identifier: MIT
/* Books losses, and adds a run's tallies up to its ledger and verdict. */
#include <inttypes.h>
#include <string.h>

#include "base/counts.h"
#include "base/scale.h"
#include "core/internal.h"

void prof_book_unattributed(struct prof_queue_state *queue)
{
	prof_add(&queue->core->unattributed, 1);
	prof_add(&queue->stats->unattributed_buffers, 1);
}

/* A producer's totals can be anything, so this sticks at PROF_UNKNOWN. */
void prof_book_stats(struct prof_queue_state *queue, enum prof_cause cause,
		     uint64_t records)
{
	__u64 *counter = &queue->stats->lost[cause];
	__u64 old = prof_get(counter);
	__u64 sum;

	do {
		if (__builtin_add_overflow(old, records, &sum))
			sum = PROF_UNKNOWN;
	} while (!prof_cas(counter, &old, sum));
}

/* The drain's losses: @cause is unreadable or unsettled. */
void prof_book_loss(struct prof_queue_state *queue, struct prof_buf *buf,
		    enum prof_cause cause)
{
	struct prof_run *run = prof_run_enter(queue->core, buf->token);

	if (prof_run_owns(run, buf) && !prof_straggles(queue, buf)) {
		struct prof_tally *tally = &run->tally[buf->view.lane];

		prof_bump(cause == PROF_LOST_UNREADABLE ? &tally->unreadable :
							  &tally->unsettled,
			  buf->view.count);
		prof_book_stats(queue, cause, buf->view.count);
	} else {
		prof_book_unattributed(queue);
	}
	if (run)
		prof_run_leave(queue->core, run);
}

/* Fills in what the producer reported. False if that cannot be true. */
static bool take_totals(struct prof_core *core, const struct prof_tally *tally,
			struct prof_counts *counts)
{
	counts->produced = tally->attempted;
	counts->lost[PROF_LOST_NO_BUFFER] = tally->no_buffer;
	counts->lost[PROF_LOST_RING_FULL] = tally->ring_full;
	counts->waited_ns = prof_scale(tally->waited, PROF_NS_PER_S,
				       core->layout.shape.tick_hz);
	counts->lost[PROF_LOST_UNACCOUNTED] = prof_counts_rest(counts);
	return counts->lost[PROF_LOST_UNACCOUNTED] != PROF_UNKNOWN;
}

static void forget_totals(struct prof_counts *counts)
{
	counts->produced = PROF_UNKNOWN;
	counts->lost[PROF_LOST_NO_BUFFER] = PROF_UNKNOWN;
	counts->lost[PROF_LOST_RING_FULL] = PROF_UNKNOWN;
	counts->lost[PROF_LOST_UNACCOUNTED] = PROF_UNKNOWN;
	counts->waited_ns = PROF_UNKNOWN;
}

/* Until the run is @over, what has yet to arrive would look like a loss. */
static void count_lane(struct prof_core *core, struct prof_run *run,
		       uint32_t lane, bool over, struct prof_counts *counts)
{
	struct prof_tally *tally = &run->tally[lane];

	memset(counts, 0, sizeof(*counts));
	if (!(run->kinds >> core->lanes[lane].kind & 1) &&
	    !(over && tally->known))
		return;
	counts->delivered = prof_get(&tally->delivered);
	counts->buffers = prof_get(&tally->buffers);
	counts->lost[PROF_LOST_UNREADABLE] = prof_get(&tally->unreadable);
	counts->lost[PROF_LOST_UNSETTLED] = prof_get(&tally->unsettled);
	counts->lost[PROF_LOST_SINK_FAILED] = prof_get(&tally->sink_failed);
	if (!over || !tally->known || !take_totals(core, tally, counts))
		forget_totals(counts);
}

void prof_ledger_lane(struct prof_core *core, struct prof_run *run,
		      uint32_t lane, struct prof_counts *counts)
{
	count_lane(core, run, lane, prof_get_acquire(&run->final), counts);
}

static void sum(struct prof_core *core, struct prof_run *run,
		struct prof_cut *cut, bool over, struct prof_ledger *ledger)
{
	bool wrapped = false;

	*ledger = (struct prof_ledger){
		.run = run->id,
		.serial = run->serial,
		.kinds = run->kinds,
		.failed_queues = PROF_UNKNOWN,
	};
	if (cut)
		prof_cut_failures(cut, over, ledger->failed,
				  &ledger->failed_queues);

	for (uint32_t lane = 0; lane < core->layout.lanes; lane++) {
		struct prof_counts counts;

		count_lane(core, run, lane, over, &counts);
		wrapped |= prof_counts_add(&ledger->counts, &counts);
		if (over && counts.produced != PROF_UNKNOWN)
			prof_drops_settle(core, run, lane, &counts);
	}
	if (wrapped)
		prof_core_warn(core,
			       "the totals of run %" PRIu64
			       " do not fit in 64 bits: it is unknown",
			       run->id);
}

void prof_ledger_read(struct prof_core *core, struct prof_run *run,
		      struct prof_ledger *ledger)
{
	if (prof_get_acquire(&run->final))
		*ledger = run->ledger;
	else
		sum(core, run, run->cut, false, ledger);
}

/* Nothing can be booked against the run any more. */
void prof_ledger_finish(struct prof_core *core, struct prof_run *run,
			struct prof_cut *cut)
{
	struct prof_ledger *ledger = &run->ledger;

	sum(core, run, cut, true, ledger);
	ledger->verdict = prof_ledger_verdict(ledger);
	if (run->serial)
		prof_add(&core->stats->runs_ended[ledger->verdict], 1);
	prof_set_release(&run->final, true);
	if (run->serial)
		core->ops->run_end(core, run);
}
