// SPDX-License-Identifier: MIT
#include "tools/load/pump.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* It has no timeout, so that a lost wakeup shows. */
static void *loop(void *arg)
{
	const struct pump *pump = arg;
	struct pollfd fds[] = {
		{ .fd = pump->stop_fd, .events = POLLIN },
		{ .fd = prof_stream_poll_fd(pump->stream), .events = POLLIN },
	};

	pthread_setname_np(pthread_self(), "stress-loop");
	while (!fds[0].revents)
		if (poll(fds, 2, -1) > 0 && fds[1].revents)
			prof_stream_step(pump->stream);
	return NULL;
}

int pump_start(struct pump *pump, struct prof_stream *stream)
{
	int err;

	pump->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (pump->stop_fd < 0)
		return -errno;
	pump->stream = stream;
	err = -pthread_create(&pump->thread, NULL, loop, pump);
	if (err) {
		close(pump->stop_fd);
		pump->stream = NULL;
	}
	return err;
}

void pump_stop(struct pump *pump)
{
	if (!pump->stream)
		return;
	eventfd_write(pump->stop_fd, 1);
	pthread_join(pump->thread, NULL);
	close(pump->stop_fd);
	pump->stream = NULL;
}
