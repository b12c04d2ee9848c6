// SPDX-License-Identifier: MIT
/* A thread's life: its id and name, the seat that it takes, and its end. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "spans/internal.h"

#define KERNEL_NAME_SIZE 16
/* Past this many keys, glibc allocates when a thread first sets one. */
#define INLINE_KEYS 32U

__thread struct prof_seat *prof_priv_seat;
__thread struct prof_span_thread prof_self;

static pthread_key_t exit_key;
static int key_error;

static uint32_t thread_name_id(const char *name)
{
	uint32_t id = prof_span_name(name);

	return id > PROF_SPAN_NAME_EXCESS ? id : 0;
}

static void read_own_name(void)
{
	char name[KERNEL_NAME_SIZE] = "";

	if (!prof_self.named && !prctl(PR_GET_NAME, name))
		prof_self.name = thread_name_id(name);
}

static void show_name_in_seat(struct prof_seat *seat)
{
	prof_set(&seat->named, prof_self.named);
	prof_set(&seat->name, prof_self.name);
}

static void take_seat(void)
{
	for (uint32_t i = 0; i < prof_get(&prof_spans.nr_seats); i++) {
		struct prof_seat *seat = &prof_seats[i];
		uint32_t nobody = 0;

		if (prof_get(&seat->owner) ||
		    !prof_cas(&seat->owner, &nobody, prof_self.id))
			continue;
		prof_add(&prof_spans.taken, 1);
		show_name_in_seat(seat);
		prof_swap(&seat->busy, 1);
		if (prof_seat_follow(seat)) {
			seat->depth = 0;
			prof_seat_introduce(seat);
		}
		prof_set_release(&seat->busy, 0);
		prof_priv_seat = seat;
		return;
	}
}

/* Whether the thread's destructor is sure to be called. */
static bool watch_for_exit(void)
{
	if (pthread_getspecific(exit_key))
		return true;
	return (exit_key < INLINE_KEYS || !prof_in_signal_handler()) &&
	       !pthread_setspecific(exit_key, &prof_self);
}

/*
 * Before each record of a thread that has no seat. It takes one that is free,
 * unless its open spans tie it to the shared lane.
 */
void prof_thread_arrive(void)
{
	bool open = prof_get_acquire(&prof_spans.epoch) != PROF_EPOCH_CLOSED;
	bool wants_seat = open && !prof_self.shared_depth && !prof_self.exits &&
			  prof_get(&prof_spans.taken) <
				  prof_get(&prof_spans.nr_seats);
	struct prof_guard guard;

	if (prof_self.id && !wants_seat)
		return;
	prof_guard_begin(&guard);
	if (!prof_self.id) {
		prof_self.id = gettid();
		read_own_name();
	}
	/* A signal handler may have been quicker. */
	if (open && watch_for_exit() && wants_seat && !prof_priv_seat)
		take_seat();
	prof_guard_end(&guard);
}

/*
 * For calls that handlers may not make. A seat that is busy then was left so by
 * one that exited or jumped, and never goes back to the record.
 */
void prof_thread_recover(void)
{
	if (prof_priv_seat)
		prof_set_release(&prof_priv_seat->busy, 0);
}

void prof_thread_identify(struct prof_span_record *record)
{
	const struct prof_seat *seat = prof_priv_seat;

	if (record->thread && record->thread != prof_self.id)
		return;
	record->thread = prof_self.id;
	record->thread_name = seat ? prof_get(&seat->name) : prof_self.name;
}

void prof_thread_name(const char *name)
{
	struct prof_span_event event = { .type = PROF_SPAN_THREAD_NAME,
					 .name = thread_name_id(name) };

	if (!event.name)
		return;
	prof_self.name = event.name;
	prof_self.named = true;
	if (prof_priv_seat)
		show_name_in_seat(prof_priv_seat);
	prof_span_emit(&event);
}

static void thread_exits(void *unused)
{
	struct prof_span_record record = { .type = PROF_SPAN_THREAD_END };
	struct prof_seat *seat = prof_priv_seat;

	/* Later destructors may still end spans. Sanitizers need the last round. */
	if (++prof_self.exits < PTHREAD_DESTRUCTOR_ITERATIONS - 1 &&
	    !pthread_setspecific(exit_key, &prof_self))
		return;
	if (prof_get(&prof_priv_level)) {
		read_own_name();
		if (seat)
			show_name_in_seat(seat);
		prof_record_event(&record);
	}
	if (!seat)
		return;
	prof_priv_seat = NULL;
	prof_compiler_barrier();
	/* A handler may have left a record by longjmp() or pthread_exit(). */
	prof_set_release(&seat->busy, 0);
	prof_set_release(&seat->owner, 0);
	prof_sub(&prof_spans.taken, 1);
}

static void make_key(void)
{
	key_error = pthread_key_create(&exit_key, thread_exits);
}

int prof_threads_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_key);
	if (key_error)
		return prof_fail(-key_error,
				 "cannot watch for the end of threads: %s",
				 strerror(key_error));
	return 0;
}

static uint32_t read_name_of(uint32_t thread)
{
	char path[64], name[KERNEL_NAME_SIZE + 1] = "";
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%u/comm", thread);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	length = read(fd, name, KERNEL_NAME_SIZE);
	close(fd);
	if (length <= 0)
		return 0;
	name[length - 1] = '\0';
	return thread_name_id(name);
}

/* The manager's: a thread is often named after it has begun to record. */
void prof_threads_rename(void)
{
	for (uint32_t i = 0; i < prof_spans.nr_seats; i++) {
		struct prof_seat *seat = &prof_seats[i];
		struct prof_span_record record = {
			.time = prof_spans_clock(),
			.thread = prof_get(&seat->owner),
			.type = PROF_SPAN_THREAD_SEEN,
		};
		const struct prof_entry entry = { PROF_SPAN_KIND_RECORD,
						  sizeof(record), &record };
		uint32_t old = prof_get(&seat->name);

		if (!record.thread || prof_get(&seat->named))
			continue;
		record.thread_name = read_name_of(record.thread);
		if (record.thread_name && record.thread_name != old &&
		    prof_get(&seat->owner) == record.thread &&
		    prof_cas(&seat->name, &old, record.thread_name))
			prof_shared_write(&entry);
	}
}

/* In a forked child, whose one thread is a new one. */
void prof_threads_forget(void)
{
	struct prof_seat *seat = prof_priv_seat;

	prof_priv_seat = NULL;
	prof_self = (struct prof_span_thread){
		.inherited = prof_self.inherited + (seat ? seat->depth : 0),
		.name = prof_self.name,
		.named = prof_self.named,
	};
	/* Reading first spares the child a copy of each page. */
	for (seat = prof_seats; seat < prof_seats + PROF_MAX_SEATS; seat++) {
		if (!seat->epoch && !seat->owner)
			continue;
		seat->busy = 0;
		seat->epoch = 0;
		seat->owner = 0;
	}
	prof_spans.taken = 0;
}
