/* SPDX-License-Identifier: MIT */
/* How a drain thread sleeps on its shard's doorbell and its own kick. */
#ifndef PROF_STREAM_WAITER_H
#define PROF_STREAM_WAITER_H

#include <liburing.h>

#include <profring/profring.h>

/* Since Linux 6.15 and liburing 2.10. */
#ifndef IORING_FEAT_NO_IOWAIT
#define IORING_FEAT_NO_IOWAIT (1U << 17)
#define IORING_ENTER_NO_IOWAIT (1U << 7)
#endif

enum {
	PROF_FD_DOORBELL,
	PROF_FD_KICK,
	PROF_WAITER_FDS
};

struct prof_waiter {
	struct io_uring ring;
	struct prof_shard_stats *stats;
	int fd[PROF_WAITER_FDS]; /* not its own; -1 once hung up */
	bool armed[PROF_WAITER_FDS];
	bool has_ring;
	int broken; /* why the ring is not used, or 0 */
};

/* Without this, or if it fails, the waiter uses poll(). */
int prof_waiter_open_ring(struct prof_waiter *waiter);
void prof_waiter_close(struct prof_waiter *waiter);

/* Sleeps until a descriptor is rung, or @deadline. It may return sooner. */
void prof_waiter_sleep(struct prof_waiter *waiter, uint64_t deadline);

/* The sleeping thread lets go of the descriptors, before it exits. */
void prof_waiter_disarm(struct prof_waiter *waiter);

static inline bool prof_waiter_hung_up(const struct prof_waiter *waiter)
{
	return waiter->fd[PROF_FD_DOORBELL] < 0;
}

/* Rings and clears descriptors that work like an eventfd. */
void prof_fd_ring(int fd);
void prof_fd_clear(int fd);

#endif /* PROF_STREAM_WAITER_H */
