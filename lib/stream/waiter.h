/* SPDX-License-Identifier: MIT */
/* How a drain thread sleeps on its shard's doorbell and its own kick. */
#ifndef PROF_STREAM_WAITER_H
#define PROF_STREAM_WAITER_H

#include <profring/profring.h>

enum {
	PROF_FD_DOORBELL,
	PROF_FD_KICK,
	PROF_FD_TRIPWIRE,
	PROF_WAITER_FDS
};

struct prof_waiter {
	struct prof_uring *uring; /* without one, it uses poll() */
	struct prof_shard_stats *stats;
	int fd[PROF_WAITER_FDS]; /* not its own; -1 once hung up */
	bool spent; /* the ring belongs to a thread that has ended */
	bool puzzled; /* by a wakeup that a lost descriptor would explain */
	int broken; /* why the ring is not used, or 0 */
};

/* Sleeps until a descriptor is rung, or @deadline. It may return sooner. */
void prof_waiter_sleep(struct prof_waiter *waiter, uint64_t deadline);

/* Takes in the poll() events that a sleep found on fd[@which]. */
void prof_waiter_note(struct prof_waiter *waiter, uint32_t which, int events);

static inline bool prof_waiter_hung_up(const struct prof_waiter *waiter)
{
	return waiter->fd[PROF_FD_DOORBELL] < 0;
}

#endif /* PROF_STREAM_WAITER_H */
