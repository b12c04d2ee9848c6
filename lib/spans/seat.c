// SPDX-License-Identifier: MIT
/* A thread's own lanes: new buffers, and the change from one run to the next. */
#include <linux/membarrier.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "spans/internal.h"

/* The marks that say who a thread is, and how many spans it has open. */
#define INTRODUCTION 3U

struct prof_seat prof_seats[PROF_MAX_SEATS];

static int barrier(int command)
{
	return syscall(SYS_membarrier, command, 0, 0);
}

/* Pairs with enter() in record.c. */
static bool fence_threads(void)
{
	if (!prof_spans.fenced)
		return !barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
	prof_port_mb();
	return true;
}

/* Ends the seat's runs up to @last, and with @more begins the next. */
static void move_on(struct prof_seat *seat, uint64_t from, uint64_t last,
		    bool more)
{
	for (; from <= last; from++)
		prof_queue_end(&seat->queue, prof_epoch_run(from));
	if (more)
		prof_queue_begin(&seat->queue, prof_epoch_run(last + 1));
	prof_set_release(&seat->epoch, more ? last + 1 : 0);
}

/* Brings the seat into the current run. False if it is in no stream. */
bool prof_seat_follow(struct prof_seat *seat)
{
	struct prof_guard guard;

	for (;;) {
		uint64_t own = prof_get_acquire(&seat->epoch);
		uint64_t epoch = prof_get_acquire(&prof_spans.epoch);

		if (!own || epoch == PROF_EPOCH_CLOSED)
			return false;
		if (own == epoch)
			return true;
		prof_guard_begin(&guard);
		for (uint32_t i = 0; prof_get(&seat->epoch) == PROF_EPOCH_HELD;
		     i++)
			prof_host_wait(i);
		if (own < epoch &&
		    prof_cas(&seat->epoch, &own, PROF_EPOCH_HELD))
			move_on(seat, own, epoch - 1, true);
		prof_guard_end(&guard);
	}
}

/* The buffer has room to spare. */
static void put_mark(struct prof_lane *lane, uint64_t time, uint32_t tag)
{
	*(struct prof_span_mark *)prof_lane_next(lane) =
		(struct prof_span_mark){ time, tag };
	prof_commit(lane);
}

/* Says where the thread stands, if a buffer is open. Signals are blocked. */
void prof_seat_introduce(struct prof_seat *seat)
{
	struct prof_lane *lane = &seat->lane[PROF_SPAN_KIND_MARK];
	uint32_t restated = MIN(seat->depth, PROF_SPAN_RESTATED);
	uint32_t deepest = UINT32_MAX >> PROF_SPAN_TYPE_BITS;
	uint32_t thread = prof_get(&seat->owner);
	uint64_t now = prof_spans_clock();

	if (lane->limit - lane->count <= INTRODUCTION + restated) {
		prof_lane_flush(lane);
		return;
	}
	if (seat->dropped)
		thread |= PROF_SPAN_MARKS_LOST;
	seat->dropped = false;
	put_mark(lane, now, prof_mark_tag(PROF_SPAN_THREAD, thread));
	put_mark(lane, now,
		 prof_mark_tag(PROF_SPAN_THREAD_SEEN, prof_get(&seat->name)));
	put_mark(lane, now,
		 prof_mark_tag(PROF_SPAN_RESTATE, MIN(seat->depth, deepest)));
	for (uint32_t i = 0; i < restated; i++)
		put_mark(lane, seat->open[i].time, seat->open[i].tag);
}

static bool take_buffer(struct prof_seat *seat, struct prof_lane *lane,
			uint64_t now, uint64_t left)
{
	uint64_t before = lane->part.waited;
	bool taken;

	lane->source.budget = before + left;
	taken = prof_lane_take(lane);
	prof_allowance_spend(&seat->allowance, now, prof_spans.tick_hz,
			     lane->part.waited - before);
	if (taken && lane == &seat->lane[PROF_SPAN_KIND_MARK])
		prof_seat_introduce(seat);
	return taken;
}

/* For one record of @kind. False if that is dropped, which has been counted. */
bool prof_seat_make_room(struct prof_seat *seat, uint32_t kind)
{
	struct prof_lane *lane = &seat->lane[kind];
	struct prof_guard guard;
	uint64_t now, left;
	uint32_t index;
	bool taken;

	if (lane->count != lane->limit || !prof_lane_on(lane))
		return lane->count != lane->limit;
	now = prof_spans_clock();
	left = prof_allowance_left(&seat->allowance, now, prof_spans.tick_hz);
	/* A thread that drops much must not pay system calls for each. */
	if (!left &&
	    !prof_source_offered(&lane->source, lane->sealed, &index)) {
		prof_part_drop(&lane->part, &lane->source, false);
		return false;
	}
	prof_guard_begin(&guard);
	prof_span_runs_touch();
	taken = take_buffer(seat, lane, now, left);
	prof_guard_end(&guard);
	return taken;
}

/* Before the stream starts threads: for a process with one, this is quick. */
void prof_seats_prepare(void)
{
	prof_set(&prof_spans.fenced,
		 !!barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED));
}

/* Puts the seats into the run of @epoch, which no thread has yet been told of. */
int prof_seats_init(uint64_t epoch)
{
	int err = 0;

	for (uint32_t i = 0; !err && i < prof_spans.nr_seats; i++) {
		struct prof_seat *seat = &prof_seats[i];

		err = prof_queue_init(&seat->queue, &prof_spans.producer, i);
		for (uint32_t kind = 0; !err && kind < PROF_SPAN_KINDS; kind++)
			err = prof_lane_init(&seat->lane[kind], &seat->queue,
					     kind, i, 0);
		err = err   ?:
			      prof_queue_begin(&seat->queue,
					       prof_epoch_run(epoch));
		seat->depth = 0;
		seat->dropped = false;
	}
	return err ? prof_fail(err, "cannot set up the lanes of the spans") : 0;
}

void prof_seats_admit(uint64_t epoch)
{
	for (uint32_t i = 0; i < prof_spans.nr_seats; i++)
		prof_set_release(&prof_seats[i].epoch, epoch);
}

/*
 * The manager moves each seat past the run of @last, which is no longer the
 * current one. False if a thread was in mid-record: try again.
 */
bool prof_seats_advance(uint64_t last, bool more)
{
	bool all = true;

	if (!fence_threads())
		return false;
	for (uint32_t i = 0; i < prof_spans.nr_seats; i++) {
		struct prof_seat *seat = &prof_seats[i];
		uint64_t own = prof_get_acquire(&seat->epoch);

		if (!own || (own > last && own != PROF_EPOCH_HELD))
			continue;
		if (own == PROF_EPOCH_HELD || prof_get_acquire(&seat->busy) ||
		    !prof_cas(&seat->epoch, &own, PROF_EPOCH_HELD))
			all = false;
		else
			move_on(seat, own, last, more);
	}
	return all;
}

/* The seat is held, and its thread is not in a record. */
static void restate(struct prof_seat *seat, bool for_dump)
{
	struct prof_lane *lane = &seat->lane[PROF_SPAN_KIND_MARK];
	uint32_t index;

	if ((!seat->depth && !lane->part.no_buffer) || lane->limit ||
	    !prof_lane_on(lane) ||
	    !prof_source_offered(&lane->source, lane->sealed, &index))
		return;
	/* The run's end would begin a segment, and so call for this again. */
	if (for_dump)
		prof_span_runs_touch();
	take_buffer(seat, lane, prof_spans_clock(), 0);
}

/*
 * For a dump, or a new segment. A thread that has long been parked has no buffer,
 * and its last may be overwritten. So it is given one, which says what it is inside
 * and what it has dropped. False if another held a seat meanwhile.
 */
bool prof_seats_restate(bool for_dump)
{
	bool all = true;

	for (uint32_t i = 0; i < prof_spans.nr_seats; i++) {
		struct prof_seat *seat = &prof_seats[i];
		uint64_t own = prof_get_acquire(&seat->epoch);

		if (!own || !prof_get(&seat->owner))
			continue;
		if (own == PROF_EPOCH_HELD ||
		    !prof_cas(&seat->epoch, &own, PROF_EPOCH_HELD)) {
			all = false;
			continue;
		}
		if (fence_threads() && !prof_get_acquire(&seat->busy) &&
		    prof_get(&seat->owner))
			restate(seat, for_dump);
		prof_set_release(&seat->epoch, own);
	}
	return all;
}
