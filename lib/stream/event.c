// SPDX-License-Identifier: MIT
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <profring/profring.h>

#include "base/scale.h"
#include "stream/event.h"

uint64_t prof_monotonic(void)
{
	return prof_host_clock(PROF_CLOCK_MONOTONIC);
}

struct timespec prof_timespec(uint64_t ns)
{
	return (struct timespec){ ns / PROF_NS_PER_S, ns % PROF_NS_PER_S };
}

uint64_t prof_deadline(uint64_t ns)
{
	uint64_t now = prof_monotonic();

	return ns < PROF_FOREVER - now ? now + ns : PROF_FOREVER;
}

void prof_event_signal(struct prof_event *event)
{
	if (!(prof_add(&event->word, 2) & 1))
		return;
	prof_and(&event->word, ~1U);
	syscall(SYS_futex, &event->word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

bool prof_event_sleep(struct prof_event *event, uint32_t key, uint64_t deadline)
{
	struct timespec until = prof_timespec(deadline);

	/* A stream of signals must not keep a waiter past its deadline. */
	if (deadline != PROF_FOREVER && prof_monotonic() >= deadline)
		return false;
	return !syscall(SYS_futex, &event->word, FUTEX_WAIT_BITSET_PRIVATE, key,
			deadline == PROF_FOREVER ? NULL : &until, NULL,
			FUTEX_BITSET_MATCH_ANY) ||
	       errno != ETIMEDOUT;
}

bool prof_lock_try(struct prof_lock *lock)
{
	return !prof_get(&lock->taken) && !prof_swap(&lock->taken, 1);
}

bool prof_lock_take(struct prof_lock *lock, uint64_t deadline)
{
	bool taken;

	if (prof_lock_try(lock))
		return true;
	prof_add(&lock->contenders, 1);
	taken = prof_wait_event(&lock->event, prof_lock_try(lock), deadline);
	prof_sub(&lock->contenders, 1);
	if (!taken)
		prof_event_signal(&lock->event);
	return taken;
}

void prof_lock_take_last(struct prof_lock *lock)
{
	prof_wait_event(&lock->event,
			!prof_get(&lock->contenders) && prof_lock_try(lock),
			PROF_FOREVER);
}

void prof_lock_give(struct prof_lock *lock)
{
	prof_set_release(&lock->taken, 0);
	prof_event_signal(&lock->event);
}
