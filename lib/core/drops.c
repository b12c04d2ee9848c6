// SPDX-License-Identifier: MIT
/*
 * Shows in the statistics what producers drop, while their runs are open. A
 * tally remembers what has been shown, so that the cut adds only the rest.
 */
#include <sys/param.h>

#include "core/internal.h"

/* True if @count is more than the statistics had. */
static bool show(struct prof_core *core, struct prof_run *run, uint32_t lane,
		 enum prof_cause cause, uint64_t count)
{
	uint64_t *shown = &run->tally[lane].shown[cause];
	uint64_t old = prof_get(shown);

	do {
		if (count <= old)
			return false;
	} while (!prof_cas(shown, &old, count));
	prof_book_stats(prof_lane_queue(core, &core->lanes[lane]), cause,
			count - old);
	return true;
}

/* The lane's counts are final, and known. */
void prof_drops_settle(struct prof_core *core, struct prof_run *run,
		       uint32_t lane, const struct prof_counts *counts)
{
	const uint64_t *lost = counts->lost;
	uint64_t early;

	show(core, run, lane, PROF_LOST_NO_BUFFER, lost[PROF_LOST_NO_BUFFER]);
	/* A buffer names no cause, so what it told may stand under the wrong one. */
	early = prof_get(&run->tally[lane].shown[PROF_LOST_NO_BUFFER]) -
		lost[PROF_LOST_NO_BUFFER];
	if (lost[PROF_LOST_RING_FULL] > early)
		show(core, run, lane, PROF_LOST_RING_FULL,
		     lost[PROF_LOST_RING_FULL] - early);
	if (lost[PROF_LOST_UNACCOUNTED])
		prof_book_stats(prof_lane_queue(core, &core->lanes[lane]),
				PROF_LOST_UNACCOUNTED,
				lost[PROF_LOST_UNACCOUNTED]);
}

/* The count that ends in @word, unless that lies behind what has been shown. */
static uint64_t extend(struct prof_tally *tally, enum prof_cause cause,
		       uint32_t word)
{
	uint64_t shown = prof_get(&tally->shown[cause]);
	int32_t ahead = word - (uint32_t)shown;

	return shown + MAX(ahead, 0);
}

static bool show_words(struct prof_core *core, struct prof_run *run,
		       uint32_t lane, const struct prof_drops *first,
		       struct prof_window *again)
{
	struct prof_tally *tally = &run->tally[lane];
	uint64_t no_buffer =
		extend(tally, PROF_LOST_NO_BUFFER, first->no_buffer);
	uint64_t ring_full =
		extend(tally, PROF_LOST_RING_FULL, first->ring_full);
	const struct prof_totals *second;
	bool more;

	if (no_buffer == prof_get(&tally->shown[PROF_LOST_NO_BUFFER]) &&
	    ring_full == prof_get(&tally->shown[PROF_LOST_RING_FULL]))
		return false;
	/*
	 * Counters cannot be taken back, so it takes two reads to raise them: the
	 * first may have had the counts from before the token, or been garbled.
	 */
	again->count = 0;
	second = prof_window_load(again, lane);
	if (!second || second->drops.token != run->token)
		return false;
	no_buffer = MIN(no_buffer, extend(tally, PROF_LOST_NO_BUFFER,
					  second->drops.no_buffer));
	ring_full = MIN(ring_full, extend(tally, PROF_LOST_RING_FULL,
					  second->drops.ring_full));
	more = show(core, run, lane, PROF_LOST_NO_BUFFER, no_buffer);
	return show(core, run, lane, PROF_LOST_RING_FULL, ring_full) || more;
}

/* A producer of the first release tells of its drops only in its buffers. */
static bool show_told(struct prof_core *core, struct prof_run *run,
		      uint32_t lane)
{
	struct prof_tally *tally = &run->tally[lane];

	prof_set(&prof_lane_queue(core, &core->lanes[lane])->stats->drops_lag,
		 1);
	return show(core, run, lane, PROF_LOST_NO_BUFFER,
		    extend(tally, PROF_LOST_NO_BUFFER, prof_get(&tally->told)));
}

/* Adds to @kinds. False if the link fails. */
static bool look_at_run(struct prof_core *core, struct prof_run *run,
			uint32_t *kinds)
{
	struct prof_window window, again;
	const uint32_t lanes = core->layout.lanes;
	bool heard[PROF_MAX_LANES];

	/* First: a lane that has been heard of has joined, and its words show it. */
	for (uint32_t lane = 0; lane < lanes; lane++)
		heard[lane] = prof_get_acquire(&run->tally[lane].heard);
	prof_window_open(&window, core, NULL, run->token);
	prof_window_open(&again, core, NULL, run->token);
	for (uint32_t lane = 0; lane < lanes; lane++) {
		uint32_t kind = core->lanes[lane].kind;
		const struct prof_totals *totals;
		bool more = false;

		if (!(run->kinds >> kind & 1))
			continue;
		totals = prof_window_load(&window, lane);
		/* A dead device reads as all ones. */
		if (!totals || totals->reserved[1] == UINT32_MAX)
			return false;
		if (totals->drops.token == run->token)
			more = show_words(core, run, lane, &totals->drops,
					  &again);
		else if (heard[lane])
			more = show_told(core, run, lane);
		*kinds |= (uint32_t)more << kind;
	}
	return true;
}

uint32_t prof_drops_look(struct prof_core *core)
{
	uint32_t kinds = 0;
	bool sound = true;

	for (uint32_t i = 0; sound && i < core->layout.shape.runs; i++) {
		struct prof_run *run = prof_run_enter_slot(core, i);

		if (!run)
			continue;
		if (!prof_get_acquire(&run->final))
			sound = look_at_run(core, run, &kinds);
		prof_run_leave(core, run);
	}
	return kinds;
}
