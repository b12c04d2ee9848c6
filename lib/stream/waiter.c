// SPDX-License-Identifier: MIT
/*
 * A multishot poll completes on each ring of its descriptor, cleared or not, so
 * with io_uring a sleep and its wakeup are one system call.
 *
 * The kernel books a wait in io_uring_enter() as iowait, and its frequency
 * governors speed a CPU up after one. Where that cannot be declined, the drain
 * waits on the ring's descriptor instead.
 */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "stream/event.h"
#include "stream/waiter.h"

#define RING_ENTRIES 4
#define CANCELLATION PROF_WAITER_FDS
#define HANG_UP (POLLHUP | POLLERR | POLLNVAL)
#define WAIT_FLAGS \
	(IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG | IORING_ENTER_NO_IOWAIT)

void prof_fd_ring(int fd)
{
	const uint64_t one = 1;
	/* A producer's doorbell runs amid its caller's code. */
	int saved = errno;

	(void)!write(fd, &one, sizeof(one));
	errno = saved;
}

void prof_fd_clear(int fd)
{
	uint64_t count;

	(void)!read(fd, &count, sizeof(count));
}

int prof_waiter_open_ring(struct prof_waiter *waiter)
{
	/* A doorbell need not interrupt a drain that is awake. */
	int err = io_uring_queue_init(RING_ENTRIES, &waiter->ring,
				      IORING_SETUP_COOP_TASKRUN);

	if (err == -EINVAL)
		err = io_uring_queue_init(RING_ENTRIES, &waiter->ring, 0);
	if (err)
		return err;
	waiter->has_ring = true;
	err = io_uring_ring_dontfork(&waiter->ring);
	if (err)
		prof_waiter_close(waiter);
	return err;
}

void prof_waiter_close(struct prof_waiter *waiter)
{
	if (waiter->has_ring)
		io_uring_queue_exit(&waiter->ring);
	waiter->has_ring = false;
}

static void note(struct prof_waiter *waiter, uint32_t which, int events)
{
	if (which != PROF_FD_DOORBELL)
		return;
	if (events & HANG_UP)
		waiter->fd[which] = -1;
	else if (events & POLLIN)
		prof_bump(&waiter->stats->doorbells, 1);
}

static void reap(struct prof_waiter *waiter)
{
	struct io_uring_cqe *cqe;
	unsigned int head, count = 0;

	io_uring_for_each_cqe(&waiter->ring, head, cqe) {
		uint64_t which = io_uring_cqe_get_data64(cqe);

		count++;
		if (which >= CANCELLATION)
			continue;
		/* An overflow of completions, for one, ends a multishot poll. */
		if (!(cqe->flags & IORING_CQE_F_MORE))
			waiter->armed[which] = false;
		if (cqe->res >= 0)
			note(waiter, which, cqe->res);
		else if (cqe->res != -ECANCELED)
			waiter->broken = -cqe->res;
	}
	io_uring_cq_advance(&waiter->ring, count);
}

/* Returns as io_uring_enter() does. */
static int wait_for_completion(struct io_uring *ring,
			       const struct timespec *timeout)
{
	struct pollfd fd = { .fd = ring->ring_fd, .events = POLLIN };
	struct io_uring_getevents_arg arg = { 0 };
	struct __kernel_timespec wait;

	if (!(ring->features & IORING_FEAT_NO_IOWAIT))
		return ppoll(&fd, 1, timeout, NULL) < 0 ? -errno : 0;
	if (timeout) {
		wait.tv_sec = timeout->tv_sec;
		wait.tv_nsec = timeout->tv_nsec;
		arg.ts = (uintptr_t)&wait;
	}
	return io_uring_enter2(ring->ring_fd, 0, 1, WAIT_FLAGS,
			       (sigset_t *)&arg, sizeof(arg));
}

static void submit_and_wait(struct prof_waiter *waiter,
			    const struct timespec *timeout)
{
	struct io_uring *ring = &waiter->ring;
	int ret = 0;

	/* Submitting also brings in the completions that overflowed. */
	if (io_uring_sq_ready(ring) || io_uring_cq_has_overflow(ring)) {
		prof_bump(&waiter->stats->syscalls, 1);
		ret = io_uring_submit(ring);
	}
	if (ret >= 0 && !io_uring_cq_ready(ring)) {
		prof_bump(&waiter->stats->syscalls, 1);
		ret = wait_for_completion(ring, timeout);
	}
	if (ret < 0 && ret != -ETIME && ret != -EINTR && ret != -EBUSY &&
	    ret != -EAGAIN)
		waiter->broken = -ret;
	reap(waiter);
}

static void sleep_in_ring(struct prof_waiter *waiter,
			  const struct timespec *timeout)
{
	for (uint32_t i = 0; i < PROF_WAITER_FDS; i++) {
		struct io_uring_sqe *sqe;

		if (waiter->armed[i] || waiter->fd[i] < 0)
			continue;
		sqe = io_uring_get_sqe(&waiter->ring);
		io_uring_prep_poll_multishot(sqe, waiter->fd[i], POLLIN);
		io_uring_sqe_set_data64(sqe, i);
		waiter->armed[i] = true;
	}
	submit_and_wait(waiter, timeout);
}

static void sleep_in_poll(struct prof_waiter *waiter,
			  const struct timespec *timeout)
{
	struct pollfd fds[PROF_WAITER_FDS];

	for (uint32_t i = 0; i < PROF_WAITER_FDS; i++)
		fds[i] = (struct pollfd){ .fd = waiter->fd[i],
					  .events = POLLIN };
	prof_bump(&waiter->stats->syscalls, 1);
	if (ppoll(fds, PROF_WAITER_FDS, timeout, NULL) <= 0)
		return;
	for (uint32_t i = 0; i < PROF_WAITER_FDS; i++) {
		if (fds[i].revents & POLLIN) {
			prof_fd_clear(fds[i].fd);
			prof_bump(&waiter->stats->syscalls, 1);
		}
		note(waiter, i, fds[i].revents);
	}
}

void prof_waiter_sleep(struct prof_waiter *waiter, uint64_t deadline)
{
	struct timespec left, *timeout = NULL;

	if (deadline != PROF_FOREVER) {
		uint64_t now = prof_monotonic();

		left = prof_timespec(deadline > now ? deadline - now : 0);
		timeout = &left;
	}
	if (waiter->has_ring && !waiter->broken)
		sleep_in_ring(waiter, timeout);
	else
		sleep_in_poll(waiter, timeout);
}

/* A ring lets go of its files only some time after it has been closed. */
void prof_waiter_disarm(struct prof_waiter *waiter)
{
	for (uint32_t i = 0; i < PROF_WAITER_FDS; i++) {
		while (waiter->armed[i] && !waiter->broken) {
			struct io_uring_sqe *sqe =
				io_uring_get_sqe(&waiter->ring);

			if (sqe) {
				io_uring_prep_cancel64(sqe, i, 0);
				io_uring_sqe_set_data64(sqe, CANCELLATION);
			}
			submit_and_wait(waiter, NULL);
		}
	}
}
