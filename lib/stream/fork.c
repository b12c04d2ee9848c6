// SPDX-License-Identifier: MIT
/*
 * The process's streams: a forked child is cut off from them, and their threads
 * end before their code is unloaded.
 */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/scale.h"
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
	prof_fallback_close(stream);
	prof_sink_disown(stream->sink);
	stream->backend->ops->disown(stream->backend);
	prof_stand_in_start(stream);
}

static void before_fork(void)
{
	struct prof_stream *stream;

	lock_streams();
	LIST_FOREACH(stream, &streams, link)
		if (!stream->closing)
			prof_stand_in_prepare(stream);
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
	handlers_error = pthread_atfork(before_fork, unlock_streams, in_child);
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

/* The shared library is never unloaded, but a plugin may have the static one. */
static bool can_be_unloaded(void)
{
	struct link_map *object;
	Dl_info info;

	if (!dladdr1(&streams, &info, (void **)&object, RTLD_DL_LINKMAP) ||
	    !object->l_name[0])
		return false;
	for (const Elf64_Dyn *entry = object->l_ld; entry->d_tag; entry++)
		if (entry->d_tag == DT_FLAGS_1)
			return !(entry->d_un.d_val & DF_1_NODELETE);
	return true;
}

/*
 * After the plugin's own destructors, which may close its streams. It frees
 * nothing, since exit() comes here too, with threads that still record.
 */
static __attribute__((destructor(101))) void stop_streams(void)
{
	struct prof_stream *stream;

	if (!prof_get(&streams.lh_first) || !can_be_unloaded())
		return;
	lock_streams();
	LIST_FOREACH(stream, &streams, link)
		if (prof_stream_stop(stream, 0, prof_deadline(PROF_NS_PER_S)))
			prof_stream_stop(stream, PROF_STOP_NO_DRAIN,
					 prof_deadline(PROF_NS_PER_S));
	unlock_streams();
}
