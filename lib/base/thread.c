// SPDX-License-Identifier: MIT
/*
 * After pthread_exit() in main(), libc calls exit() when the last thread ends.
 * Ours never would, so a watcher calls it once only ours are left.
 *
 * Nothing tells of another thread's end, so the watcher has to poll. It runs
 * only while there is no witness: a thread of the program's that is known to be
 * alive, since a key's destructor will tell us when it goes. Whoever loads the
 * library or starts one of its threads is a witness, and so main() nearly always.
 */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread.h"

#define FIRST_PAUSE_NS 1000000L
#define LAST_PAUSE_NS 100000000L
#define NS_PER_S 1000000000L

struct launch {
	void (*main)(void *arg);
	void *arg;
	char name[16];
};

static __thread bool own_thread;

static pthread_once_t hooks_once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static pthread_key_t witness_key;
static int hooks_error;

static struct census {
	unsigned int witnesses;
	unsigned int threads; /* counted by themselves, so never too many */
	sigset_t mask; /* of the last witness to go */
	pthread_t watcher;
	bool watching;
	bool joinable;
	bool unloading;
} census;

void prof_block_signals(sigset_t *old)
{
	sigset_t all;

	/* The kernel kills a thread that has one of these blocked when it faults. */
	sigfillset(&all);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGFPE);
	sigdelset(&all, SIGILL);
	sigdelset(&all, SIGTRAP);
	sigdelset(&all, SIGSYS);
	pthread_sigmask(SIG_BLOCK, &all, old);
}

/*
 * How many threads have yet to end, or -1 without /proc. It opens nothing, as
 * descriptors are the program's to number. A main thread that has ended stays
 * among the tasks, but has no executable.
 */
static long live_threads(void)
{
	char byte;
	bool headless = readlink("/proc/self/exe", &byte, 1) < 0 &&
			errno == ENOENT;
	struct stat tasks;

	if (stat("/proc/self/task", &tasks) || tasks.st_nlink <= 2)
		return -1;
	return (long)tasks.st_nlink - 2 - headless;
}

static bool needs_watcher(void)
{
	return census.threads && !census.witnesses && !census.unloading;
}

static void pause_for(long ns)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (until.tv_nsec + ns) / NS_PER_S;
	until.tv_nsec = (until.tv_nsec + ns) % NS_PER_S;
	pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until);
}

/* It has the lock, so no thread that is counted can end while it looks. */
static bool outlives_program(void)
{
	for (long ns = FIRST_PAUSE_NS; needs_watcher();
	     ns = MIN(2 * ns, LAST_PAUSE_NS)) {
		long live = live_threads();

		if (live == census.threads + 1)
			return true;
		/* If it cannot tell, a signal must still be able to end it all. */
		if (live < 0)
			pthread_sigmask(SIG_SETMASK, &census.mask, NULL);
		pause_for(ns);
	}
	return false;
}

static void *watcher_main(void *unused)
{
	pthread_setname_np(pthread_self(), "prof-exit");
	pthread_mutex_lock(&lock);
	if (!outlives_program()) {
		census.watching = false;
		pthread_mutex_unlock(&lock);
		return NULL;
	}
	/* From here on it stands in for the program's last thread. */
	census.joinable = false;
	pthread_mutex_unlock(&lock);
	pthread_sigmask(SIG_SETMASK, &census.mask, NULL);
	exit(0);
}

/* Gives up the lock, after a change to the census. */
static void settle(void)
{
	sigset_t old;

	if (census.watching) {
		pthread_cond_signal(&changed);
	} else if (needs_watcher()) {
		if (census.joinable)
			pthread_join(census.watcher, NULL);
		prof_block_signals(&old);
		census.watching = !pthread_create(&census.watcher, NULL,
						  watcher_main, NULL);
		census.joinable = census.watching;
		pthread_sigmask(SIG_SETMASK, &old, NULL);
	}
	pthread_mutex_unlock(&lock);
}

static void witness_leaves(void *unused)
{
	pthread_mutex_lock(&lock);
	if (!--census.witnesses && !census.watching)
		pthread_sigmask(SIG_BLOCK, NULL, &census.mask);
	settle();
}

static void lock_census(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_census(void)
{
	pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
	census = (struct census){ .unloading = census.unloading };
	if (!census.unloading)
		census.witnesses = !pthread_setspecific(witness_key, &census);
	changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	own_thread = false;
	unlock_census();
}

static void install_hooks(void)
{
	hooks_error = pthread_key_create(&witness_key, witness_leaves);
	if (!hooks_error)
		hooks_error =
			pthread_atfork(lock_census, unlock_census, in_child);
}

static int become_witness(void)
{
	int err = 0;

	pthread_once(&hooks_once, install_hooks);
	if (hooks_error || own_thread)
		return hooks_error;
	pthread_mutex_lock(&lock);
	if (!census.unloading && !pthread_getspecific(witness_key)) {
		err = pthread_setspecific(witness_key, &census);
		census.witnesses += !err;
	}
	settle();
	return err;
}

static __attribute__((constructor)) void library_loads(void)
{
	become_witness();
}

/* A plugin that has the static library in it takes this code away. */
static __attribute__((destructor)) void library_unloads(void)
{
	bool joinable;

	pthread_mutex_lock(&lock);
	census.unloading = true;
	joinable = census.joinable;
	census.joinable = false;
	settle();
	if (joinable && !pthread_equal(census.watcher, pthread_self()))
		pthread_join(census.watcher, NULL);
	if (!hooks_error)
		pthread_key_delete(witness_key);
}

static void count_thread(int change)
{
	pthread_mutex_lock(&lock);
	census.threads += change;
	settle();
}

static void *thread_main(void *arg)
{
	struct launch launch = *(struct launch *)arg;

	/* The runtime's function may have set a mask of its own. */
	prof_block_signals(NULL);
	free(arg);
	pthread_setname_np(pthread_self(), launch.name);
	own_thread = true;
	count_thread(1);
	launch.main(launch.arg);
	count_thread(-1);
	own_thread = false;
	return NULL;
}

static int create(const struct prof_creator *creator, pthread_t *id,
		  const char *name, struct launch *launch)
{
	sigset_t old;
	int err;

	prof_block_signals(&old);
	if (creator && creator->create)
		err = creator->create(creator->context, id, name, thread_main,
				      launch);
	else
		err = pthread_create(id, NULL, thread_main, launch);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return abs(err);
}

int prof_spawn(const struct prof_creator *creator, pthread_t *id,
	       const char *name, void (*main)(void *arg), void *arg)
{
	struct launch *launch = malloc(sizeof(*launch));
	int err = launch ? become_witness() : ENOMEM;

	if (!err) {
		*launch = (struct launch){ .main = main, .arg = arg };
		snprintf(launch->name, sizeof(launch->name), "%s", name);
		err = create(creator, id, name, launch);
	}
	if (err) {
		free(launch);
		return prof_fail(-err, "cannot start thread %s: %s", name,
				 strerror(err));
	}
	/* So that it has its name from the moment that starting returns. */
	pthread_setname_np(*id, name);
	return 0;
}

bool prof_on_own_thread(void)
{
	return own_thread;
}
