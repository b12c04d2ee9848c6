// SPDX-License-Identifier: MIT
/*
 * How drains are woken once the program has closed or replaced a descriptor that
 * they wait on. They then sleep on a futex instead.
 *
 * Closing an eventfd wakes nobody. So drains also wait on the tripwire, a pipe that
 * is never written: closefrom() hangs it up, as does whoever finds a descriptor lost.
 */
#include <fcntl.h>
#include <sys/param.h>

#include "stream/stream.h"

int prof_fallback_open(struct prof_stream *stream)
{
	struct prof_fallback *fallback = &stream->fallback;
	int ends[2];

	if (!pipe2(ends, O_CLOEXEC | O_NONBLOCK)) {
		fallback->pull_fd = prof_fd_keep(ends[1]);
		fallback->trip_fd = prof_fd_keep(ends[0]);
	}
	if (fallback->pull_fd < 0 || fallback->trip_fd < 0)
		return prof_fail(-errno,
				 "cannot make a pipe for the stream: %m");
	return 0;
}

void prof_fallback_close(struct prof_stream *stream)
{
	prof_close_fd(&stream->fallback.pull_fd);
	prof_close_fd(&stream->fallback.trip_fd);
}

void prof_fallback_lose(struct prof_stream *stream)
{
	struct prof_fallback *fallback = &stream->fallback;
	int saved = errno;

	prof_swap(&fallback->fds_lost, 1);
	prof_close_fd(&fallback->pull_fd);
	prof_add(&fallback->rings, 1);
	prof_event_signal(&fallback->event);
	errno = saved;
}

void prof_fallback_ring(struct prof_stream *stream, int fd)
{
	if (!prof_fd_ring(fd) || prof_stream_fds_lost(stream))
		prof_fallback_lose(stream);
}

static bool has_descriptors(struct prof_worker *worker)
{
	struct prof_stream *stream = worker->stream;
	const struct prof_threadless *loop = &stream->threadless;

	if (!prof_fd_ours(stream->fallback.trip_fd) ||
	    !prof_fd_ours(prof_get(&stream->fallback.pull_fd)) ||
	    !prof_fd_ours(worker->kick_fd))
		return false;
	if (!prof_stream_threadless(stream))
		return prof_fd_ours(stream->backend
					    ->wait_fd[worker->shard->index]) &&
		       prof_uring_intact(&worker->waiter);
	for (uint32_t i = 0; i < stream->plan.shape.shards; i++)
		if (!prof_fd_ours(stream->backend->wait_fd[i]))
			return false;
	return prof_fd_ours(loop->epoll_fd) && prof_fd_ours(loop->timer_fd);
}

bool prof_fallback_check(struct prof_worker *worker)
{
	struct prof_stream *stream = worker->stream;

	if (!prof_stream_fds_lost(stream) && has_descriptors(worker))
		return true;
	prof_fallback_lose(stream);
	if (!prof_swap(&stream->fallback.warned, 1))
		prof_core_warn(&stream->core,
			       "the program has closed or replaced descriptors of the stream, which goes on without them");
	return false;
}

/* Whether a doorbell may ring that does not come through this library. */
static bool rung_from_outside(struct prof_stream *stream)
{
	return !stream->backend->cpu || prof_get(&stream->fallback.shared) ||
	       prof_get(&stream->watching) || prof_stream_threadless(stream);
}

void prof_fallback_sleep(struct prof_stream *stream, uint32_t rings,
			 uint64_t deadline)
{
	struct prof_fallback *fallback = &stream->fallback;
	uint64_t look = prof_deadline(stream->plan.config.watch_ns);

	if (rung_from_outside(stream))
		deadline = MIN(deadline, look);
	prof_wait_event(&fallback->event, prof_fallback_rings(stream) != rings,
			deadline);
}
