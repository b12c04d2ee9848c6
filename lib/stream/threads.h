/* SPDX-License-Identifier: MIT */
/* For code on top of a stream that needs a thread of its own. */
#ifndef PROF_STREAM_THREADS_H
#define PROF_STREAM_THREADS_H

#include "base/thread.h"

/*
 * Starts a thread that counts as the library's: it blocks signals, and when the
 * program's own threads have all ended, exit() is called in spite of it, from
 * another thread. End it by returning from @main, and pthread_join() it. @name
 * has at most 15 bytes. Failure is a negative errno, with prof_last_error() set.
 */
static inline int prof_thread_start(pthread_t *id, const char *name,
				    void (*main)(void *arg), void *arg)
{
	return prof_spawn(NULL, id, name, main, arg);
}

#endif /* PROF_STREAM_THREADS_H */
