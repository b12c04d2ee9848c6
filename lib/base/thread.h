/* SPDX-License-Identifier: MIT */
/*
 * The library's threads. They are named, block signals, and do not keep a
 * process alive whose own threads have all ended.
 */
#ifndef PROF_BASE_THREAD_H
#define PROF_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* A runtime's stand-in for pthread_create(), as in struct prof_config. */
struct prof_creator {
	int (*create)(void *context, pthread_t *thread, const char *name,
		      void *(*main)(void *), void *arg);
	void *context;
};

/* The thread is joinable. @creator may be null, and so may its function. */
int prof_spawn(const struct prof_creator *creator, pthread_t *id,
	       const char *name, void (*main)(void *arg), void *arg);

/* All but those of the thread's own faults. @old may be null. */
void prof_block_signals(sigset_t *old);

/* Whether the caller is such a thread, and so has its signals blocked. */
bool prof_on_own_thread(void);

#endif /* PROF_BASE_THREAD_H */
