/* SPDX-License-Identifier: MIT */
/*
 * The process's stream of spans.
 *
 * Each thread writes to a seat: a queue, and a lane of each kind. Runs are
 * counted by a global epoch, which a seat follows when its thread next records.
 * For a thread that does not, the manager does it:
 *
 *   thread                               manager
 *
 *   STORE seat.busy                      STORE epoch
 *   (no fence)               <------->   membarrier()
 *   LOAD  epoch, seat.epoch              LOAD  seat.busy; take it if idle
 *
 * Whoever moves a seat on holds it meanwhile, by exchanging its epoch for
 * PROF_EPOCH_HELD. Seats are never freed, so that a thread may look at its own
 * at any time, and reaches the stream only through one that is in a run.
 */
#ifndef PROF_SPANS_INTERNAL_H
#define PROF_SPANS_INTERNAL_H

#include <signal.h>

#include <profring/crowd.h>
#include <profring/profring.h>
#include <profring/span_records.h>

#include "stream/event.h"

#define PROF_MAX_SEATS (PROF_MAX_QUEUES - 1)

/* A seat's epoch is 0 while it is in no stream. */
#define PROF_EPOCH_HELD UINT64_MAX
#define PROF_EPOCH_CLOSED (UINT64_MAX - 1) /* the global one, with no stream */

/* The right to wait for a hundredth of the time, and for a while at once. */
struct prof_allowance {
	uint64_t spent_until;
};

struct prof_seat {
	PROF_OWN_LINE uint32_t busy; /* its thread is recording */
	uint32_t depth; /* of its open spans */
	uint64_t epoch;
	struct prof_lane lane[PROF_SPAN_KINDS];
	struct prof_queue queue;
	struct prof_allowance allowance;
	uint32_t owner; /* a thread's id, or 0 */
	uint32_t name; /* of that thread */
	bool named; /* by the program, not by the kernel */
	bool dropped; /* a mark, since the last introduction */
	/* The begins of its open spans. The last takes all that are deeper. */
	struct prof_span_mark open[PROF_SPAN_RESTATED + 1];
};

/* What a thread keeps beside prof_priv_seat. Its signal handlers use it too. */
struct prof_span_thread {
	uint32_t id; /* 0 before its first record */
	uint32_t name;
	uint32_t shared_depth; /* spans that it has open on the shared lane */
	uint32_t inherited; /* and that were open when it forked */
	uint8_t exits; /* calls of its destructor */
	bool named;
	bool dropped; /* a struct prof_span_record, since its last */
	bool opening; /* it is opening the stream */
};

struct prof_spans {
	/* Read for each record. */
	PROF_OWN_LINE uint64_t epoch;
	uint32_t clock; /* enum prof_clock */
	bool fenced; /* there is no membarrier(), so threads fence */

	/* Constant while the stream is open. */
	PROF_OWN_LINE struct prof_stream *stream;
	struct prof_producer producer;
	uint64_t epoch_before; /* that of run 1 */
	uint64_t tick_hz;
	uint32_t nr_seats;

	PROF_OWN_LINE struct prof_event wake; /* the manager */
	struct prof_event progress; /* that the manager has made */
	uint32_t active; /* this run has had a record */
	uint32_t holds;
	uint32_t taken; /* seats that have owners */
};

#define PROF_HIDDEN __attribute__((__visibility__("hidden")))

extern struct prof_spans prof_spans PROF_HIDDEN;
extern struct prof_seat prof_seats[PROF_MAX_SEATS] PROF_HIDDEN;
extern __thread struct prof_span_thread prof_self PROF_HIDDEN;

static inline uint64_t prof_spans_clock(void)
{
	return prof_host_clock(prof_get(&prof_spans.clock));
}

static inline uint64_t prof_epoch_run(uint64_t epoch)
{
	return epoch - prof_spans.epoch_before;
}

static inline uint32_t prof_mark_tag(uint32_t type, uint32_t value)
{
	return value << PROF_SPAN_TYPE_BITS | type;
}

/* Any record but a mark, on its way to a lane. */
struct prof_entry {
	uint32_t kind;
	uint32_t size;
	const void *record;
};

/* allowance.c: in any unit of time, of which a second has @hz. */
uint64_t prof_allowance_left(const struct prof_allowance *allowance,
			     uint64_t now, uint64_t hz);
void prof_allowance_spend(struct prof_allowance *allowance, uint64_t now,
			  uint64_t hz, uint64_t waited);

/* guard.c: keeps signals, cancellation and errno out of a slow path. */
struct prof_guard {
	sigset_t mask;
	int cancel;
	int error;
};

void prof_guard_begin(struct prof_guard *guard);
void prof_guard_end(const struct prof_guard *guard);
bool prof_in_signal_handler(void);

/* kinds.c */
void prof_span_kinds_fill(struct prof_kind *kinds, uint32_t seats);

/* names.c */
void prof_names_publish(bool all);
bool prof_names_pending(void);
void prof_names_await(uint64_t deadline);

/* seat.c. The first three are for the seat's thread, which has marked it busy. */
bool prof_seat_follow(struct prof_seat *seat);
void prof_seat_introduce(struct prof_seat *seat);
bool prof_seat_make_room(struct prof_seat *seat, uint32_t kind);
void prof_seats_prepare(void);
int prof_seats_init(uint64_t epoch);
void prof_seats_admit(uint64_t epoch);
bool prof_seats_advance(uint64_t last, bool more);
bool prof_seats_restate(bool for_dump);

/* shared.c */
int prof_shared_init(uint64_t epoch);
void prof_shared_admit(void);
bool prof_shared_write(const struct prof_entry *entry);
void prof_shared_count_lost(uint64_t records);
bool prof_shared_advance(uint64_t last, bool more);
void prof_shared_forget(void);

/* early.c */
bool prof_early_keep(const struct prof_span_record *record);
bool prof_early_any(void);
void prof_early_replay(void);
void prof_early_forget(void);

/* thread.c */
int prof_threads_init(void);
void prof_thread_arrive(void);
void prof_thread_recover(void);
void prof_thread_identify(struct prof_span_record *record);
void prof_threads_rename(void);
void prof_threads_forget(void);

/* record.c */
void prof_record_event(struct prof_span_record *record);

/* runs.c */
int prof_span_runs_open(pthread_t *manager);
void prof_span_runs_touch(void);
void prof_span_runs_end(void);
int prof_span_runs_await(uint64_t deadline);
void prof_span_runs_forget(void);

#endif /* PROF_SPANS_INTERNAL_H */
