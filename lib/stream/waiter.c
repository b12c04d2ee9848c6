// SPDX-License-Identifier: MIT
#include <poll.h>

#include "base/fd.h"
#include "stream/event.h"
#include "stream/uring.h"

#define HANG_UP (POLLHUP | POLLERR | POLLNVAL)

void prof_waiter_note(struct prof_waiter *waiter, uint32_t which, int events)
{
	if (events & HANG_UP)
		waiter->puzzled = true;
	if (which != PROF_FD_DOORBELL)
		return;
	if (events & HANG_UP)
		waiter->fd[which] = -1;
	else if (events & POLLIN)
		prof_bump(&waiter->stats->doorbells, 1);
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
			waiter->puzzled |= !prof_fd_clear(fds[i].fd);
			prof_bump(&waiter->stats->syscalls, 2);
		}
		prof_waiter_note(waiter, i, fds[i].revents);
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
	if (waiter->uring && !waiter->broken)
		prof_uring_sleep(waiter, timeout);
	else
		sleep_in_poll(waiter, timeout);
}
