// SPDX-License-Identifier: MIT
/* Stamping, and the life of each thread's ring. */
#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#include <sys/rseq.h>
#endif

#include "base/error.h"
#include "stamp/ring.h"

#define SLOW_CLOCK_NS 100

__thread struct prof_stamp_ring *prof_stamp_thread_ring;
static __thread uint64_t context;

static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;
static struct prof_stamp_ring *rings;

static pthread_once_t hooks_once = PTHREAD_ONCE_INIT;
static pthread_key_t exit_key;
static int hooks_error = -EAGAIN;

/* Where the kernel keeps this thread's CPU up to date; negative if it does not. */
static const int *find_cpu_word(void)
{
	static const int unknown = -1;

#if defined(RSEQ_SIG) && !defined(__CHECKER__)
	if (__rseq_size)
		return (const int *)((char *)__builtin_thread_pointer() +
				     __rseq_offset +
				     offsetof(struct rseq, cpu_id));
#endif
	return &unknown;
}

static inline void finish(struct prof_stamp_ring *ring,
			  struct prof_latrec_record *record, uint64_t ns)
{
	__atomic_store_n(&record->ns, htole64(ns), __ATOMIC_RELEASE);
	__atomic_store_n(&ring->written, ring->written + 1, __ATOMIC_RELEASE);
}

/*
 * A clock read waits for all that came before it, so each instruction here
 * shows in a stamp's cost. Hence the tail calls, which save no registers.
 */
static __attribute__((noinline)) void
finish_now(struct prof_stamp_ring *ring, struct prof_latrec_record *record)
{
	finish(ring, record, prof_stamp_clock(CLOCK_MONOTONIC));
}

static inline void write_stamp(struct prof_stamp_ring *ring, uint64_t tag,
			       uint64_t aux, uint64_t aux2, uint64_t ns,
			       uint8_t cpu)
{
	struct prof_latrec_record *record =
		&ring->records[ring->written & ring->mask];

	tag |= (uint64_t)cpu << PROF_LATREC_CPU_SHIFT;
	/*
	 * The slot is unwritten while it changes, so that neither a live reader
	 * nor a kill can pair the old time with the new words.
	 */
	__atomic_store_n(&record->ns, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&record->tag, htole64(tag), __ATOMIC_RELEASE);
	__atomic_store_n(&record->aux, htole64(aux), __ATOMIC_RELEASE);
	__atomic_store_n(&record->aux2, htole64(aux2), __ATOMIC_RELEASE);
	if (ns)
		finish(ring, record, ns);
	else
		finish_now(ring, record);
}

static __attribute__((noinline)) void
write_asking_cpu(struct prof_stamp_ring *ring, uint64_t tag, uint64_t aux,
		 uint64_t aux2, uint64_t ns)
{
	write_stamp(ring, tag, aux, aux2, ns, sched_getcpu());
}

void prof_stamp_write(struct prof_stamp_ring *ring, uint8_t stage, uint64_t seq,
		      uint64_t aux, uint64_t aux2, uint64_t ns)
{
	int cpu = __atomic_load_n(ring->cpu, __ATOMIC_RELAXED);
	uint64_t tag = (seq & PROF_LATREC_SEQ_MASK) |
		       (uint64_t)stage << PROF_LATREC_STAGE_SHIFT;

	if (cpu < 0)
		write_asking_cpu(ring, tag, aux, aux2, ns);
	else
		write_stamp(ring, tag, aux, aux2, ns, cpu);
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
		return prof_fail(-EEXIST,
				 "this thread has a stamp ring already");
	pthread_once(&hooks_once, install_hooks);
	err = hooks_error;
	if (!err)
		err = -pthread_setspecific(exit_key, &exit_key);
	if (err)
		return prof_fail(err,
				 "cannot tie a stamp ring to its thread: %s",
				 strerror(-err));

	err = prof_stamp_ring_create(dir, role, &ring);
	if (err)
		return err;
	ring->cpu = find_cpu_word();
	warn_of_slow_clock(ring);

	pthread_mutex_lock(&rings_lock);
	ring->next = rings;
	rings = ring;
	pthread_mutex_unlock(&rings_lock);
	prof_stamp_thread_ring = ring;
	return 0;
}
