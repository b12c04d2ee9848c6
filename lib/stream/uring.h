/* SPDX-License-Identifier: MIT */
/*
 * A waiter's io_uring.
 *
 * The kernel interrupts, as a signal would, every thread that has made or
 * entered a ring, some time after the ring is closed. So those threads are the
 * library's own, and have exited by then.
 */
#ifndef PROF_STREAM_URING_H
#define PROF_STREAM_URING_H

#include <time.h>

#include "stream/waiter.h"

/*
 * Gives the waiter a ring, for one thread to sleep in. Fails with -EOPNOTSUPP if
 * the kernel has no multishot poll, and -ENOPKG in a build without liburing.
 */
int prof_uring_open(struct prof_waiter *waiter);
void prof_uring_close(struct prof_waiter *waiter);

/* False if the program has closed or replaced the ring's descriptor. */
bool prof_uring_intact(const struct prof_waiter *waiter);

/* For a forked child, which has the descriptor but not the mappings. */
void prof_uring_disown(struct prof_waiter *waiter);

void prof_uring_sleep(struct prof_waiter *waiter,
		      const struct timespec *timeout);

/* The sleeping thread lets go of the descriptors, before it exits. */
void prof_uring_disarm(struct prof_waiter *waiter);

#endif /* PROF_STREAM_URING_H */
