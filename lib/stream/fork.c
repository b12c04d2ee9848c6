// SPDX-License-Identifier: MIT
/* Cuts a forked child off from its parent's streams. */
#include <string.h>

#include "stream/stream.h"

static LIST_HEAD(, prof_stream) streams = LIST_HEAD_INITIALIZER(streams);
static pthread_mutex_t streams_lock = PTHREAD_MUTEX_INITIALIZER;
static int handlers_error;

static void lock_streams(void)
{
	pthread_mutex_lock(&streams_lock);
}

static void unlock_streams(void)
{
	pthread_mutex_unlock(&streams_lock);
}

/* Its locks may be held by threads that the child lacks, so none is taken. */
static void disown(struct prof_stream *stream)
{
	struct prof_worker *worker;

	stream->forked = true;
	if (stream->closing)
		return;
	prof_for_each_worker(worker, stream) {
		prof_close_fd(&worker->kick_fd);
		prof_uring_disown(&worker->waiter);
	}
	prof_close_fd(&stream->threadless.epoll_fd);
	prof_close_fd(&stream->threadless.timer_fd);
	prof_sink_disown(stream->sink);
	stream->backend->ops->disown(stream->backend);
}

static void in_child(void)
{
	struct prof_stream *stream;

	LIST_FOREACH(stream, &streams, link)
		if (!stream->forked)
			disown(stream);
	unlock_streams();
}

static void install_handlers(void)
{
	handlers_error = pthread_atfork(lock_streams, unlock_streams, in_child);
}

int prof_fork_enlist(struct prof_stream *stream)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install_handlers);
	if (handlers_error)
		return prof_fail(-handlers_error,
				 "cannot prepare for fork(): %s",
				 strerror(handlers_error));
	lock_streams();
	LIST_INSERT_HEAD(&streams, stream, link);
	unlock_streams();
	return 0;
}

/* Its parts may be freed from here on: a child only marks it as the parent's. */
void prof_fork_half_close(struct prof_stream *stream)
{
	lock_streams();
	stream->closing = true;
	unlock_streams();
}

void prof_fork_delist(struct prof_stream *stream)
{
	lock_streams();
	LIST_REMOVE(stream, link);
	unlock_streams();
}
