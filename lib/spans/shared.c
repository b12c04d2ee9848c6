// SPDX-License-Identifier: MIT
/*
 * The last queue, which threads without a seat share, and signal handlers that
 * have interrupted a record. Its lanes change run while no writer is inside.
 */
#include <string.h>

#include "base/error.h"
#include "spans/internal.h"

/* The gate counts the writers inside, beside these. */
#define GATE_OPEN (1U << 31)
#define GATE_PAUSED (1U << 30)

/* How long newcomers are held up for the sake of the writers inside. */
#define PAUSE_NS 10000000

static struct {
	PROF_OWN_LINE uint32_t gate;
	struct prof_event event;
	uint64_t epoch; /* the manager's, as is the allowance */
	struct prof_allowance allowance;
	struct prof_crowd_queue queue;
	struct prof_crowd_lane lane[PROF_SPAN_KINDS]; /* but for marks */
} shared;

#define for_each_lane(lane)                                \
	for ((lane) = &shared.lane[PROF_SPAN_KIND_RECORD]; \
	     (lane) < &shared.lane[PROF_SPAN_KINDS]; (lane)++)

static int begin(uint64_t epoch)
{
	uint64_t left = prof_allowance_left(&shared.allowance,
					    prof_spans_clock(),
					    prof_spans.tick_hz);
	struct prof_crowd_lane *lane;

	for_each_lane(lane) lane->source.budget = left;
	shared.epoch = epoch;
	return prof_crowd_begin(&shared.queue, prof_epoch_run(epoch));
}

int prof_shared_init(uint64_t epoch)
{
	uint32_t index = prof_spans.nr_seats;
	struct prof_crowd_lane *lane;
	int err = prof_crowd_queue_init(&shared.queue, &prof_spans.producer,
					index);

	for_each_lane(lane)
		err = err   ?:
			      prof_crowd_lane_init(lane, &shared.queue,
						   lane - shared.lane, index);
	err = err ?: begin(epoch);
	return err ? prof_fail(err, "cannot set up the spans' shared lanes") :
		     0;
}

void prof_shared_admit(void)
{
	prof_set_release(&shared.gate, GATE_OPEN);
}

static bool enter(void)
{
	uint32_t gate = prof_get(&shared.gate);

	do {
		if (gate & GATE_PAUSED)
			prof_wait_event(&shared.event,
					!((gate = prof_get(&shared.gate)) &
					  GATE_PAUSED),
					PROF_FOREVER);
		if (!(gate & GATE_OPEN))
			return false;
	} while (!prof_cas(&shared.gate, &gate, gate + 1));
	return true;
}

static void leave(void)
{
	if (prof_sub(&shared.gate, 1) == (GATE_OPEN | GATE_PAUSED))
		prof_event_signal(&shared.event);
}

/*
 * False if the record was dropped, which has been counted, or spans are off. A
 * handler that exits or jumps must not leave the lane of all in mid-record.
 */
bool prof_shared_write(const struct prof_entry *entry)
{
	struct prof_crowd_lane *lane = &shared.lane[entry->kind];
	struct prof_ticket ticket;
	struct prof_guard guard;
	void *place = NULL;

	prof_guard_begin(&guard);
	if (enter()) {
		prof_span_runs_touch();
		place = prof_crowd_reserve(lane, &ticket);
		if (place) {
			memcpy(place, entry->record, entry->size);
			prof_crowd_commit(lane, &ticket);
		}
		leave();
	}
	prof_guard_end(&guard);
	return place;
}

/* Books records that found no buffer before the stream was open. */
void prof_shared_count_lost(uint64_t records)
{
	if (!enter())
		return;
	prof_crowd_drop(&shared.lane[PROF_SPAN_KIND_RECORD], records, false);
	leave();
}

/* As prof_seats_advance(). */
bool prof_shared_advance(uint64_t last, bool more)
{
	struct prof_crowd_lane *lane;
	bool empty;

	if (!shared.epoch || shared.epoch > last)
		return true;
	prof_or(&shared.gate, GATE_PAUSED);
	empty = prof_wait_event(&shared.event,
				prof_get_acquire(&shared.gate) ==
					(GATE_OPEN | GATE_PAUSED),
				prof_deadline(PAUSE_NS));
	if (empty) {
		for_each_lane(lane) prof_allowance_spend(&shared.allowance,
							 prof_spans_clock(),
							 prof_spans.tick_hz,
							 lane->part.waited);
		for (; shared.epoch <= last; shared.epoch++)
			prof_crowd_end(&shared.queue,
				       prof_epoch_run(shared.epoch));
		shared.epoch = 0;
		if (more)
			begin(last + 1);
	}
	prof_and(&shared.gate, empty && !more ? 0 : ~GATE_PAUSED);
	prof_event_signal(&shared.event);
	return empty;
}

/* In a forked child. */
void prof_shared_forget(void)
{
	shared.gate = 0;
	shared.epoch = 0;
}
