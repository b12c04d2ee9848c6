// SPDX-License-Identifier: MIT
/*
 * The manager: a thread that passes names on, ends runs, and at last closes the
 * stream. So no thread of the program waits for any of that without a deadline.
 */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "base/scale.h"
#include "base/thread.h"
#include "spans/internal.h"

/* From a run's first record to its end, unless the program marks steps. */
#define RUN_NS (10 * PROF_NS_PER_S)
/* The longest that the manager attends to one run while names may be waiting. */
#define TURN_NS 10000000
#define FIRST_RETRY_NS 20000
#define LAST_RETRY_NS 100000000

static struct {
	pthread_mutex_t lock; /* to begin a run, and over the next two */
	bool open; /* runs can still be begun */
	struct prof_allowance allowance;
	uint64_t begun; /* the last epoch; it never goes back */
	uint64_t finished;
	uint32_t stepped; /* the program ends the runs */
	uint32_t ending;
	uint32_t closed;
	int error; /* of closing, with its words */
	char message[PROF_MESSAGE_SIZE];
} runs = { .lock = PTHREAD_MUTEX_INITIALIZER };

/* With the lock held. After a failure the current run goes on. */
static int begin_next(void)
{
	uint64_t epoch = runs.begun + 1;
	int err = prof_run_begin(prof_spans.stream, prof_epoch_run(epoch),
				 PROF_ALL_KINDS);

	if (err)
		return err;
	prof_set(&prof_spans.active, 0);
	prof_swap(&prof_spans.epoch, epoch);
	prof_set_release(&runs.begun, epoch);
	prof_event_signal(&prof_spans.wake);
	return 0;
}

static bool slot_is_free(void)
{
	return runs.begun - prof_get_acquire(&runs.finished) < PROF_MAX_RUNS;
}

static int step(uint64_t deadline)
{
	if (!runs.open)
		return prof_fail(-ESRCH, "spans are not being recorded");
	prof_wait_event(&prof_spans.progress, slot_is_free(), deadline);
	return begin_next();
}

void prof_step(void)
{
	struct prof_span_event note = { .type = PROF_SPAN_NOTE };
	struct prof_guard guard;
	uint64_t now;
	int err;

	if (!prof_spans_on(1))
		return;
	/* A span must end on the lane where it began. */
	if (!prof_self.shared_depth)
		prof_thread_recover();
	/* A handler that exits needs the lock, to close the stream. */
	prof_guard_begin(&guard);
	pthread_mutex_lock(&runs.lock);
	prof_set(&runs.stepped, 1);
	now = prof_monotonic();
	if (slot_is_free()) {
		err = step(0);
	} else {
		err = step(now + prof_allowance_left(&runs.allowance, now,
						     PROF_NS_PER_S));
		prof_allowance_spend(&runs.allowance, now, PROF_NS_PER_S,
				     prof_monotonic() - now);
	}
	pthread_mutex_unlock(&runs.lock);
	if (err == -ENOSPC) {
		note.name = prof_span_name(
			"steps came faster than runs could be ended, so some runs hold several");
		prof_span_emit(&note);
	}
	prof_guard_end(&guard);
}

/* Tells the manager, which sleeps while nothing is recorded, of a record. */
void prof_span_runs_touch(void)
{
	if (!prof_get(&prof_spans.active) && !prof_get(&runs.stepped) &&
	    !prof_swap(&prof_spans.active, 1))
		prof_event_signal(&prof_spans.wake);
}

void prof_spans_hold(void)
{
	prof_add(&prof_spans.holds, 1);
}

void prof_spans_release(void)
{
	uint32_t holds = prof_get(&prof_spans.holds);

	/* A forked child starts with none. */
	while (holds && !prof_cas(&prof_spans.holds, &holds, holds - 1))
		;
}

/* Ends the current run if it is @due, and returns when to look again. */
static uint64_t end_by_age(uint64_t due)
{
	uint64_t now = prof_monotonic();

	if (prof_get(&runs.stepped) || !prof_get(&prof_spans.active))
		return PROF_FOREVER;
	if (due == PROF_FOREVER)
		return now + RUN_NS;
	if (now < due)
		return due;
	if (prof_get(&prof_spans.holds) || pthread_mutex_trylock(&runs.lock))
		return now + LAST_RETRY_NS;
	prof_threads_rename();
	due = begin_next() ? now + RUN_NS : PROF_FOREVER;
	pthread_mutex_unlock(&runs.lock);
	return due;
}

static bool finish_next(void)
{
	uint64_t run = prof_epoch_run(runs.finished + 1);
	int err = prof_run_finish(prof_spans.stream, run,
				  prof_deadline(TURN_NS), NULL);

	if (err == -ETIMEDOUT)
		return false;
	if (err)
		prof_run_retire(prof_spans.stream, run, prof_deadline(TURN_NS),
				NULL);
	prof_set_release(&runs.finished, runs.finished + 1);
	prof_event_signal(&prof_spans.progress);
	return true;
}

/* Finishes the runs up to @last. False if it has to be called again. */
static bool finish(uint64_t last, bool more)
{
	bool moved;

	if (runs.finished >= last)
		return true;
	moved = prof_seats_advance(last, more);
	moved &= prof_shared_advance(last, more);
	while (moved && runs.finished < last && finish_next())
		if (prof_names_pending())
			prof_names_publish(false);
	return runs.finished >= last;
}

/* Stops the recording, unless a step is just being taken. */
static bool shut_threads_out(void)
{
	if (pthread_mutex_trylock(&runs.lock))
		return false;
	prof_threads_rename();
	runs.open = false;
	prof_swap(&prof_spans.epoch, PROF_EPOCH_CLOSED);
	pthread_mutex_unlock(&runs.lock);
	return true;
}

static void manage(void *unused)
{
	uint64_t due = PROF_FOREVER, retry_ns = FIRST_RETRY_NS;
	bool more = true;

	/* Until the stream is open. */
	pthread_mutex_lock(&runs.lock);
	pthread_mutex_unlock(&runs.lock);
	for (;;) {
		uint32_t key = prof_event_key(&prof_spans.wake);
		bool ending = prof_get_acquire(&runs.ending), done;

		if (ending && more)
			more = !shut_threads_out();
		if (!ending)
			due = end_by_age(due);
		done = finish(prof_get_acquire(&runs.begun) - more, more);
		prof_names_publish(false);
		if (done && !more)
			break;
		if (done && !ending) {
			retry_ns = FIRST_RETRY_NS;
			prof_event_sleep(&prof_spans.wake, key, due);
			continue;
		}
		prof_event_sleep(&prof_spans.wake, key,
				 prof_deadline(retry_ns));
		retry_ns = MIN(2 * retry_ns, LAST_RETRY_NS);
	}
	runs.error = prof_stream_close(prof_spans.stream, PROF_FOREVER);
	strcpy(runs.message, prof_last_error());
	prof_set_release(&runs.closed, 1);
	prof_event_signal(&prof_spans.progress);
}

/* Begins the first run of a new stream, and lets threads in. */
int prof_span_runs_open(pthread_t *manager)
{
	uint64_t epoch;
	int err;

	pthread_mutex_lock(&runs.lock);
	epoch = runs.begun + 1;
	prof_spans.epoch_before = runs.begun;
	err = prof_run_begin(prof_spans.stream, 1, PROF_ALL_KINDS);
	err = err ?: prof_seats_init(epoch);
	err = err ?: prof_shared_init(epoch);
	err = err ?: prof_spawn(NULL, manager, "prof-spans", manage, NULL);
	if (!err) {
		runs.open = true;
		runs.finished = runs.begun;
		runs.begun = epoch;
		prof_set(&runs.stepped, 0);
		runs.ending = 0;
		runs.closed = 0;
		prof_seats_admit(epoch);
		prof_shared_admit();
		prof_set_release(&prof_spans.epoch, epoch);
	}
	pthread_mutex_unlock(&runs.lock);
	return err;
}

void prof_span_runs_end(void)
{
	prof_set_release(&runs.ending, 1);
	prof_event_signal(&prof_spans.wake);
}

/* After prof_span_runs_end(). Unless it times out, the manager has closed. */
int prof_span_runs_await(uint64_t deadline)
{
	if (!prof_wait_event(&prof_spans.progress,
			     prof_get_acquire(&runs.closed), deadline))
		return prof_fail(-ETIMEDOUT,
				 "the capture of spans is not closed yet: its output is slow, or a thread is stopped in mid-record");
	if (runs.error)
		return prof_fail(runs.error == -ETIMEDOUT ? -EIO : runs.error,
				 "%s", runs.message);
	return 0;
}

/* In a forked child. */
void prof_span_runs_forget(void)
{
	pthread_mutex_init(&runs.lock, NULL);
	runs.open = false;
	runs.finished = runs.begun;
	prof_spans.epoch = PROF_EPOCH_CLOSED;
	prof_spans.active = 0;
	prof_spans.holds = 0;
}
