// SPDX-License-Identifier: MIT
/*
 * A multishot poll completes on each ring of its descriptor, cleared or not, so
 * with io_uring a sleep and its wakeup are one system call.
 *
 * The kernel books a wait in io_uring_enter() as iowait, and its frequency
 * governors speed a CPU up after one. Where that can be declined, completions
 * are deferred until the drain waits there, and so interrupt nothing. Elsewhere
 * the drain waits on the ring's descriptor, which a deferred one does not wake.
 *
 * Only what liburing 0.7 has is used.
 */
#include <errno.h>

#include "stream/uring.h"

#ifdef HAVE_LIBURING

#include <fcntl.h>
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "stream/event.h"

/* The kernel's interface, where it is newer than liburing's copy may be. */
#define SETUP_R_DISABLED (1U << 6)
#define SETUP_COOP_TASKRUN (1U << 8)
#define SETUP_SINGLE_ISSUER (1U << 12)
#define SETUP_DEFER_TASKRUN (1U << 13)
#define FEAT_RSRC_TAGS (1U << 10) /* came with multishot poll, in 5.13 */
#define FEAT_NO_IOWAIT (1U << 17) /* 6.15 */
#define ENTER_EXT_ARG (1U << 3)
#define ENTER_NO_IOWAIT (1U << 7)
#define REGISTER_ENABLE_RINGS 12
#define POLL_ADD_MULTI (1U << 0)
#define CQE_F_MORE (1U << 1)

struct getevents_arg {
	uint64_t sigmask;
	uint32_t sigmask_size;
	uint32_t min_wait_us;
	uint64_t timeout;
};

/* Whoever enables such a ring becomes its one issuer. */
#define SETUP_DEFERRED \
	(SETUP_R_DISABLED | SETUP_SINGLE_ISSUER | SETUP_DEFER_TASKRUN)
#define RING_ENTRIES 4
#define CANCELLATION PROF_WAITER_FDS

struct prof_uring {
	struct io_uring ring;
	int twin_fd; /* poll() goes by number, and the program may take one */
	bool armed[PROF_WAITER_FDS];
	bool deferred;
	bool disabled;
};

static int set_up(struct prof_uring *uring, uint32_t flags, uint32_t feature)
{
	struct io_uring_params params = { .flags = flags };
	int err =
		io_uring_queue_init_params(RING_ENTRIES, &uring->ring, &params);

	if (err)
		return err;
	err = params.features & feature ? io_uring_ring_dontfork(&uring->ring) :
					  -EOPNOTSUPP;
	if (err)
		io_uring_queue_exit(&uring->ring);
	return err;
}

static int keep_descriptors(struct prof_uring *uring)
{
	struct io_uring *ring = &uring->ring;

	uring->twin_fd = -1;
	ring->ring_fd = prof_fd_keep(ring->ring_fd);
#ifdef IORING_ENTER_REGISTERED_RING /* liburing 2.2 */
	ring->enter_ring_fd = ring->ring_fd;
#endif
	if (ring->ring_fd < 0)
		return -errno;
	if (uring->deferred)
		return 0;
	uring->twin_fd = prof_fd_keep(fcntl(ring->ring_fd, F_DUPFD_CLOEXEC, 0));
	return uring->twin_fd < 0 ? -errno : 0;
}

int prof_uring_open(struct prof_waiter *waiter)
{
	struct prof_uring *uring = calloc(1, sizeof(*uring));
	int err;

	if (!uring)
		return -ENOMEM;
	err = set_up(uring, SETUP_DEFERRED, FEAT_NO_IOWAIT);
	uring->deferred = !err;
	uring->disabled = !err;
	/* A doorbell need not interrupt a drain that is on its CPU. */
	if (err == -EINVAL || err == -EOPNOTSUPP)
		err = set_up(uring, SETUP_COOP_TASKRUN, FEAT_RSRC_TAGS);
	if (err == -EINVAL)
		err = set_up(uring, 0, FEAT_RSRC_TAGS);
	if (err) {
		free(uring);
		return err;
	}
	waiter->uring = uring;
	err = keep_descriptors(uring);
	if (err)
		prof_uring_close(waiter);
	return err;
}

void prof_uring_close(struct prof_waiter *waiter)
{
	struct prof_uring *uring = waiter->uring;

	if (!uring)
		return;
	prof_uring_disown(waiter);
	waiter->uring = NULL;
	io_uring_queue_exit(&uring->ring);
	free(uring);
}

void prof_uring_disown(struct prof_waiter *waiter)
{
	if (!waiter->uring)
		return;
	prof_close_fd(&waiter->uring->ring.ring_fd);
	prof_close_fd(&waiter->uring->twin_fd);
}

bool prof_uring_intact(const struct prof_waiter *waiter)
{
	const struct prof_uring *uring = waiter->uring;

	return !uring || (prof_fd_ours(uring->ring.ring_fd) &&
			  (uring->deferred || prof_fd_ours(uring->twin_fd)));
}

static void reap(struct prof_waiter *waiter)
{
	struct prof_uring *uring = waiter->uring;
	struct io_uring_cqe *cqe;
	unsigned int head, count = 0;

	io_uring_for_each_cqe(&uring->ring, head, cqe) {
		uint64_t which = cqe->user_data;

		count++;
		if (which >= CANCELLATION)
			continue;
		/* An overflow of completions, for one, ends a multishot poll. */
		if (!(cqe->flags & CQE_F_MORE))
			uring->armed[which] = false;
		if (cqe->res >= 0)
			prof_waiter_note(waiter, which, cqe->res);
		else if (cqe->res != -ECANCELED)
			waiter->broken = -cqe->res;
	}
	io_uring_cq_advance(&uring->ring, count);
}

static int get_events(struct io_uring *ring, uint32_t count, uint32_t flags,
		      const struct getevents_arg *arg)
{
	long ret = syscall(SYS_io_uring_enter, ring->ring_fd, 0, count,
			   IORING_ENTER_GETEVENTS | flags, arg,
			   arg ? sizeof(*arg) : 0);

	return ret < 0 ? -errno : 0;
}

/* Returns a negative errno, or how many of the twins polled ready. */
static int wait_for_completion(struct prof_uring *uring,
			       const struct timespec *timeout)
{
	struct io_uring *ring = &uring->ring;
	struct pollfd fds[] = { { .fd = ring->ring_fd, .events = POLLIN },
				{ .fd = uring->twin_fd, .events = POLLIN } };
	struct getevents_arg arg = { 0 };
	struct __kernel_timespec wait;

	if (IO_URING_READ_ONCE(*ring->sq.kflags) & IORING_SQ_CQ_OVERFLOW)
		return get_events(ring, 0, 0, NULL);
	if (!uring->deferred) {
		int ready = ppoll(fds, 2, timeout, NULL);

		return ready < 0 ? -errno : ready;
	}
	if (timeout) {
		wait.tv_sec = timeout->tv_sec;
		wait.tv_nsec = timeout->tv_nsec;
		arg.timeout = (uintptr_t)&wait;
	}
	return get_events(ring, 1, ENTER_EXT_ARG | ENTER_NO_IOWAIT, &arg);
}

static void submit_and_wait(struct prof_waiter *waiter,
			    const struct timespec *timeout)
{
	struct io_uring *ring = &waiter->uring->ring;
	int ret = 0;

	if (io_uring_sq_ready(ring)) {
		prof_bump(&waiter->stats->syscalls, 1);
		ret = io_uring_submit(ring);
	}
	/* Some kernels take nothing until what overflowed has been fetched. */
	if ((ret >= 0 || ret == -EBUSY) && !io_uring_cq_ready(ring)) {
		prof_bump(&waiter->stats->syscalls, 1);
		ret = wait_for_completion(waiter->uring, timeout);
		waiter->puzzled |= ret == 1 ||
				   (ret > 0 && !io_uring_cq_ready(ring));
	}
	if (ret < 0 && ret != -ETIME && ret != -EINTR && ret != -EBUSY &&
	    ret != -EAGAIN)
		waiter->broken = -ret;
	reap(waiter);
}

void prof_uring_sleep(struct prof_waiter *waiter,
		      const struct timespec *timeout)
{
	struct prof_uring *uring = waiter->uring;

	if (uring->disabled &&
	    syscall(SYS_io_uring_register, uring->ring.ring_fd,
		    REGISTER_ENABLE_RINGS, NULL, 0)) {
		waiter->broken = errno;
		return;
	}
	uring->disabled = false;

	for (uint32_t i = 0; i < PROF_WAITER_FDS; i++) {
		struct io_uring_sqe *sqe;

		if (uring->armed[i] || waiter->fd[i] < 0)
			continue;
		sqe = io_uring_get_sqe(&uring->ring);
		io_uring_prep_poll_add(sqe, waiter->fd[i], POLLIN);
		sqe->len = POLL_ADD_MULTI;
		sqe->user_data = i;
		uring->armed[i] = true;
	}
	submit_and_wait(waiter, timeout);
}

/* A ring lets go of its files only some time after it has been closed. */
void prof_uring_disarm(struct prof_waiter *waiter)
{
	struct prof_uring *uring = waiter->uring;

	if (!uring || !prof_uring_intact(waiter))
		return;
	for (uint32_t i = 0; i < PROF_WAITER_FDS; i++) {
		while (uring->armed[i] && !waiter->broken) {
			struct io_uring_sqe *sqe =
				io_uring_get_sqe(&uring->ring);

			if (sqe) {
				io_uring_prep_cancel(sqe, NULL, 0);
				sqe->addr = i;
				sqe->user_data = CANCELLATION;
			}
			submit_and_wait(waiter, NULL);
			/* The poll's own end may be deferred, or have overflowed. */
			get_events(&uring->ring, 0, 0, NULL);
			reap(waiter);
		}
	}
}

#else /* !HAVE_LIBURING */

int prof_uring_open(struct prof_waiter *waiter)
{
	return -ENOPKG;
}

void prof_uring_close(struct prof_waiter *waiter)
{
}

void prof_uring_disown(struct prof_waiter *waiter)
{
}

bool prof_uring_intact(const struct prof_waiter *waiter)
{
	return true;
}

void prof_uring_sleep(struct prof_waiter *waiter,
		      const struct timespec *timeout)
{
}

void prof_uring_disarm(struct prof_waiter *waiter)
{
}

#endif /* HAVE_LIBURING */
