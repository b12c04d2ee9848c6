// SPDX-License-Identifier: MIT
/* The calls that record, and the way from each to a lane. */
#include <string.h>
#include <sys/param.h>

#include <profring/records.h>

#include "spans/internal.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define ALWAYS_INLINE static inline __attribute__((__always_inline__))

/* The thread's seat, unless this call has interrupted another that uses it. */
ALWAYS_INLINE struct prof_seat *enter(struct prof_seat *seat)
{
	if (!likely(seat && !prof_get(&seat->busy)))
		return NULL;
	prof_set(&seat->busy, 1);
	prof_compiler_barrier();
	if (!likely(!prof_get(&prof_spans.fenced)))
		prof_port_mb(); /* pairs with prof_seats_advance() */
	return seat;
}

ALWAYS_INLINE void leave(struct prof_seat *seat)
{
	prof_set_release(&seat->busy, 0);
}

ALWAYS_INLINE bool in_current_run(const struct prof_seat *seat)
{
	return prof_get_acquire(&seat->epoch) ==
	       prof_get_acquire(&prof_spans.epoch);
}

/* A handler that exits or jumps must never find a buffer half published. */
static void commit(struct prof_lane *lane)
{
	struct prof_guard guard;

	if (likely(lane->count + 1 < lane->limit)) {
		prof_commit(lane);
		return;
	}
	prof_guard_begin(&guard);
	prof_commit(lane);
	prof_guard_end(&guard);
}

static bool is_undecided(void)
{
	return prof_get_acquire(&prof_priv_level) == PROF_PRIV_UNDECIDED;
}

/* Returns the thread's seat, entered and in the current run, if it has one. */
static struct prof_seat *enter_run(void)
{
	struct prof_seat *seat;

	if (!prof_priv_seat)
		prof_thread_arrive();
	seat = enter(prof_priv_seat);
	if (!seat || likely(in_current_run(seat)) || prof_seat_follow(seat))
		return seat;
	leave(seat);
	return NULL;
}

/* Leaves @seat, which may be null. False if the record is dropped. */
static bool write_entry(struct prof_seat *seat, const struct prof_entry *entry)
{
	struct prof_lane *lane;
	bool room;

	if (!seat)
		return prof_shared_write(entry);
	lane = &seat->lane[entry->kind];
	room = prof_seat_make_room(seat, entry->kind);
	if (room) {
		memcpy(prof_lane_next(lane), entry->record, entry->size);
		commit(lane);
	}
	leave(seat);
	return room;
}

static void write_event(struct prof_seat *seat, struct prof_span_record *record)
{
	const struct prof_entry entry = { PROF_SPAN_KIND_RECORD,
					  sizeof(*record), record };

	if (!seat && record->type == PROF_SPAN_BEGIN)
		prof_self.shared_depth++;
	if (!seat && record->type == PROF_SPAN_END && prof_self.shared_depth)
		prof_self.shared_depth--;
	prof_thread_identify(record);
	/* A seat shows that the stream is open, though the level may not yet. */
	if (!seat && is_undecided() && prof_early_keep(record))
		return;
	record->time = prof_spans_clock();
	/* A handler's shared record must not take the seat's news with it. */
	if (!seat && prof_priv_seat) {
		write_entry(seat, &entry);
		return;
	}
	if (prof_self.dropped && record->thread == prof_self.id)
		record->flags = PROF_SPAN_AFTER_LOSS;
	if (!write_entry(seat, &entry))
		prof_self.dropped = true;
	else if (record->flags)
		prof_self.dropped = false;
}

/* Fills in the time and the thread. */
void prof_record_event(struct prof_span_record *record)
{
	write_event(enter_run(), record);
}

/* Follows the thread's spans, whether or not the mark reaches a buffer. */
ALWAYS_INLINE void track(struct prof_seat *seat, uint32_t type,
			 struct prof_span_mark mark)
{
	uint32_t depth = seat->depth;

	if (type == PROF_SPAN_BEGIN) {
		seat->open[MIN(depth, PROF_SPAN_RESTATED)] = mark;
		seat->depth = depth + 1;
	} else if (type == PROF_SPAN_END && depth) {
		seat->depth = depth - 1;
	}
}

static __attribute__((__noinline__)) void mark_slowly(uint32_t type,
						      uint32_t name)
{
	struct prof_span_record record = { .type = type, .name = name };
	struct prof_span_mark mark = { 0, prof_mark_tag(type, name) };
	struct prof_seat *seat = enter_run();
	struct prof_lane *lane;
	bool room;

	/* The parent's capture has the span that a forked child began in. */
	if (type == PROF_SPAN_END && prof_self.inherited &&
	    (seat ? !seat->depth :
		    !prof_priv_seat && !prof_self.shared_depth)) {
		prof_self.inherited--;
		if (seat)
			leave(seat);
		return;
	}
	if (!seat) {
		write_event(NULL, &record);
		return;
	}
	/* Time that is spent waiting for a buffer stays outside the span. */
	lane = &seat->lane[PROF_SPAN_KIND_MARK];
	mark.time = prof_spans_clock();
	room = prof_seat_make_room(seat, PROF_SPAN_KIND_MARK);
	if (type == PROF_SPAN_BEGIN)
		mark.time = prof_spans_clock();
	if (room) {
		*(struct prof_span_mark *)prof_lane_next(lane) = mark;
		commit(lane);
	} else {
		seat->dropped = true;
	}
	track(seat, type, mark);
	leave(seat);
}

ALWAYS_INLINE void mark(struct prof_seat *own, uint32_t type, uint32_t name)
{
	struct prof_seat *seat = enter(own);
	struct prof_span_mark mark;
	struct prof_lane *lane;
	uint32_t count;

	if (!likely(seat)) {
		mark_slowly(type, name);
		return;
	}
	lane = &seat->lane[PROF_SPAN_KIND_MARK];
	if (!likely(in_current_run(seat) && lane->count + 1 < lane->limit &&
		    (type != PROF_SPAN_END || seat->depth))) {
		leave(seat);
		mark_slowly(type, name);
		return;
	}
	/* prof_reserve() and prof_commit(), for a size that is known here. */
	mark = (struct prof_span_mark){ prof_spans_clock(),
					prof_mark_tag(type, name) };
	count = lane->count;
	((struct prof_span_mark *)&lane->header[1])[count] = mark;
	prof_port_wmb(); /* salvage believes the count */
	prof_post(&lane->header->count, count + 1);
	lane->count = count + 1;
	track(seat, type, mark);
	leave(seat);
}

void prof_priv_begin(struct prof_seat *seat, uint32_t name)
{
	mark(seat, PROF_SPAN_BEGIN, name);
}

void prof_priv_end(struct prof_seat *seat)
{
	mark(seat, PROF_SPAN_END, 0);
}

void prof_priv_instant(struct prof_seat *seat, uint32_t name)
{
	mark(seat, PROF_SPAN_INSTANT, name);
}

void prof_priv_counter(uint32_t name, double value)
{
	struct prof_span_record record = { .type = PROF_SPAN_COUNTER,
					   .name = name };

	memcpy(&record.value, &value, sizeof(value));
	prof_record_event(&record);
}

void(prof_span_begin)(const char *name)
{
	prof_priv_begin_if_on(NULL, name);
}

void(prof_span_end)(void)
{
	prof_priv_end_if_on();
}

void(prof_instant)(const char *name)
{
	prof_priv_instant_if_on(NULL, name);
}

void(prof_counter)(const char *name, double value)
{
	prof_priv_counter_if_on(NULL, name, value);
}

void prof_span_emit(struct prof_span_event *event)
{
	static uint64_t handles;
	struct prof_span_record record = { .type = event->type,
					   .name = event->name,
					   .category = event->category };

	if (!prof_spans_on(1) || !event->type || event->type > PROF_SPAN_NOTE)
		return;
	if (event->type <= PROF_SPAN_INSTANT && !event->category) {
		mark(prof_priv_seat, event->type, event->name);
		return;
	}
	if (event->type == PROF_SPAN_ASYNC_BEGIN)
		event->value = prof_add(&handles, 1);
	if (event->type == PROF_SPAN_WHOLE ||
	    event->type == PROF_SPAN_THREAD_NAME)
		record.thread = event->thread;
	record.value = event->value;
	prof_record_event(&record);
}

static uint64_t emit_named(uint32_t type, const char *name, uint64_t value)
{
	struct prof_span_event event = { .type = type, .value = value };

	if (!prof_spans_on(1))
		return 0;
	event.name = prof_span_name(name);
	prof_span_emit(&event);
	return event.value;
}

uint64_t prof_async_begin(const char *name)
{
	return emit_named(PROF_SPAN_ASYNC_BEGIN, name, 0);
}

void prof_async_end(uint64_t handle)
{
	struct prof_span_event event = { .type = PROF_SPAN_ASYNC_END,
					 .value = handle };

	if (handle)
		prof_span_emit(&event);
}

void prof_flow_begin(const char *name, uint64_t id)
{
	emit_named(PROF_SPAN_FLOW_BEGIN, name, id);
}

void prof_flow_end(const char *name, uint64_t id)
{
	emit_named(PROF_SPAN_FLOW_END, name, id);
}

uint64_t prof_span_now(void)
{
	return prof_spans_on(1) ? prof_spans_clock() : 0;
}

static void write_task(uint32_t kind, const void *record, uint32_t size)
{
	const struct prof_entry entry = { kind, size, record };

	if (prof_spans_on(1) && !(is_undecided() && prof_early_keep(NULL)))
		write_entry(enter_run(), &entry);
}

void prof_span_task_submit(uint64_t task)
{
	uint64_t now = prof_span_now();
	const struct prof_submit_record record = { now, now, task };

	write_task(PROF_SPAN_KIND_SUBMIT, &record, sizeof(record));
}

void prof_span_task_wait(uint64_t task, uint64_t after, uint32_t cause)
{
	const struct prof_dep_record record = { task, after, cause,
						PROF_NO_ARG };

	write_task(PROF_SPAN_KIND_DEP, &record, sizeof(record));
}

void prof_span_task_done(uint64_t task, uint32_t name, uint64_t began)
{
	const struct prof_task_record record = { began, prof_span_now(), task,
						 name, 0 };

	write_task(PROF_SPAN_KIND_TASK, &record, sizeof(record));
}
