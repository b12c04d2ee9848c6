// SPDX-License-Identifier: MIT
/* Stamping, and the life of each thread's ring. */
#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "stamp/ring.h"

#define SLOW_CLOCK_NS 100

__thread struct prof_stamp_ring *prof_stamp_thread_ring
	__attribute__((tls_model("initial-exec")));
static __thread uint64_t context __attribute__((tls_model("initial-exec")));

static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;
static struct prof_stamp_ring *rings;

static pthread_once_t hooks_once = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static int hooks_error = -EAGAIN;

void prof_stamp_write(uint8_t stage, uint64_t seq, uint64_t aux, uint64_t aux2,
		      uint64_t ns)
{
	struct prof_stamp_ring *ring = prof_stamp_thread_ring;
	uint64_t written = ring->written;
	struct prof_latrec_record *record =
		&ring->records[written & ring->mask];
	uint64_t tag = (seq & PROF_LATREC_SEQ_MASK) |
		       (uint64_t)(uint8_t)sched_getcpu()
			       << PROF_LATREC_CPU_SHIFT |
		       (uint64_t)stage << PROF_LATREC_STAGE_SHIFT;

	/*
	 * The slot is unwritten while it changes, so that neither a live reader
	 * nor a kill can pair the old time with the new words.
	 */
	__atomic_store_n(&record->ns, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&record->tag, htole64(tag), __ATOMIC_RELEASE);
	__atomic_store_n(&record->aux, htole64(aux), __ATOMIC_RELEASE);
	__atomic_store_n(&record->aux2, htole64(aux2), __ATOMIC_RELEASE);
	if (!ns)
		ns = prof_stamp_clock(CLOCK_MONOTONIC);
	__atomic_store_n(&record->ns, htole64(ns), __ATOMIC_RELEASE);
	__atomic_store_n(&ring->written, written + 1, __ATOMIC_RELEASE);
}

void prof_stamp_set_context(uint64_t seq)
{
	context = seq;
}

uint64_t prof_stamp_context(void)
{
	return context;
}

void prof_stamp_heartbeat(void)
{
	struct prof_stamp_ring *ring;

	pthread_mutex_lock(&rings_lock);
	for (ring = rings; ring; ring = ring->next)
		prof_stamp_ring_beat(ring);
	pthread_mutex_unlock(&rings_lock);
}

void prof_stamp_close(void)
{
	struct prof_stamp_ring *ring = prof_stamp_thread_ring, **link;

	if (!ring)
		return;
	prof_stamp_thread_ring = NULL;

	pthread_mutex_lock(&rings_lock);
	for (link = &rings; *link != ring; link = &(*link)->next)
		;
	*link = ring->next;
	pthread_mutex_unlock(&rings_lock);
	prof_stamp_ring_destroy(ring);
}

static void thread_exits(void *unused)
{
	prof_stamp_close();
}

static void lock_rings(void)
{
	pthread_mutex_lock(&rings_lock);
}

static void unlock_rings(void)
{
	pthread_mutex_unlock(&rings_lock);
}

/* The files are the parent's, and their mappings are not inherited. */
static void forget_rings(void)
{
	while (rings) {
		struct prof_stamp_ring *ring = rings;

		rings = ring->next;
		free(ring);
	}
	prof_stamp_thread_ring = NULL;
	unlock_rings();
}

static void install_hooks(void)
{
	hooks_error = -pthread_atfork(lock_rings, unlock_rings, forget_rings);
	if (!hooks_error)
		hooks_error = -pthread_key_create(&exit_key, thread_exits);
}

/* Other threads may still be stamping, so their rings stay mapped. */
static __attribute__((destructor)) void process_exits(void)
{
	prof_stamp_heartbeat();
	if (!hooks_error)
		pthread_key_delete(exit_key);
}

static void warn_of_slow_clock(const struct prof_stamp_ring *ring)
{
	uint32_t ns = le32toh(ring->header->clock_read_ns);
	static bool warned;

	if (ns > SLOW_CLOCK_NS &&
	    !__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
		fprintf(stderr,
			"profring: a clock read takes %u ns, and so does every stamp; see 'profring doctor'\n",
			ns);
}

int prof_stamp_open(const char *dir, const char *role)
{
	struct prof_stamp_ring *ring;
	int err;

	if (!dir)
		dir = prof_stamp_default_dir();
	if (!dir)
		return 0;
	if (prof_stamp_thread_ring)
		return -EEXIST;
	pthread_once(&hooks_once, install_hooks);
	if (hooks_error)
		return hooks_error;

	err = -pthread_setspecific(exit_key, &exit_key);
	if (!err)
		err = prof_stamp_ring_create(dir, role, &ring);
	if (err)
		return err;
	warn_of_slow_clock(ring);

	pthread_mutex_lock(&rings_lock);
	ring->next = rings;
	rings = ring;
	pthread_mutex_unlock(&rings_lock);
	prof_stamp_thread_ring = ring;
	return 0;
}
