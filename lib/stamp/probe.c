// SPDX-License-Identifier: MIT
/* What the calls of probe.h do once something listens. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include <profring/schema.h>

#include "stamp/probe.h"
#include "stamp/ring.h"
#include "stamp/sample.h"
#include "stamp/usdt.h"

#define DOORBELL_SLOTS_LOG2 9

union prof_probe_gate prof_probe_gate __attribute__((section(".probes")));

/*
 * The drain learns which buffers a doorbell and a wakeup were for only when it
 * peeks. Until then their times wait here, where no tracer has to pay for them.
 * Shards that hash alike take the slot from each other, and lose only the split
 * between the doorbell and the wakeup.
 */
static struct doorbell_slot {
	uint64_t key;
	unsigned int next;
	struct prof_doorbells bells;
} __attribute__((aligned(64))) doorbells[1 << DOORBELL_SLOTS_LOG2];

static __thread struct {
	uint64_t woke_ns;
	uint64_t looked_ns;
	bool tried_ring;
} thread;

static uint64_t now(void)
{
	return prof_stamp_clock(CLOCK_MONOTONIC);
}

static void forget_ring(void)
{
	thread.tried_ring = false;
}

static void install_fork_hook(void)
{
	pthread_atfork(NULL, NULL, forget_ring);
}

static void warn_of_no_ring(void)
{
	static bool warned;

	if (!__atomic_exchange_n(&warned, true, __ATOMIC_RELAXED))
		fprintf(stderr, "profring: PROFRING_LATREC_DIR: %s\n",
			prof_last_error());
}

void prof_probe_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *dir = prof_stamp_default_dir();
	int err = 0;

	if (dir) {
		pthread_once(&once, install_fork_hook);
		err = prof_stamp_monitor(dir);
		if (err)
			warn_of_no_ring();
	}
	__atomic_store_n(&prof_probe_gate.stamps, dir && !err,
			 __ATOMIC_RELAXED);
}

/* The thread's name is its role. A ring of the runtime's own serves as well. */
static void open_ring(void)
{
	char role[16] = "", *slash;

	thread.tried_ring = true;
	pthread_getname_np(pthread_self(), role, sizeof(role));
	while ((slash = strchr(role, '/')))
		*slash = '_';
	if (prof_stamp_open(NULL, *role && *role != '.' ? role : "thread"))
		warn_of_no_ring();
}

static bool stamping(void)
{
	if (!__atomic_load_n(&prof_probe_gate.stamps, __ATOMIC_RELAXED))
		return false;
	if (!prof_stamp_thread_ring && !thread.tried_ring)
		open_ring();
	return true;
}

static bool traced(void)
{
	return __atomic_load_n(&prof_probe_gate.tracers, __ATOMIC_RELAXED);
}

static uint64_t doorbell_key(uint64_t stream, uint32_t shard)
{
	return prof_probe_mix(prof_probe_mix(stream) + shard);
}

static struct doorbell_slot *doorbell_slot(uint64_t key)
{
	return &doorbells[key >> (64 - DOORBELL_SLOTS_LOG2)];
}

void prof_probe_fire_doorbell(uint64_t stream, uint32_t shard)
{
	uint64_t key = doorbell_key(stream, shard);
	struct doorbell_slot *slot = doorbell_slot(key);
	unsigned int i;

	if (__atomic_exchange_n(&slot->key, key, __ATOMIC_RELAXED) != key)
		for (i = 0; i < PROF_DOORBELLS_KEPT; i++)
			__atomic_store_n(&slot->bells.ns[i], 0,
					 __ATOMIC_RELAXED);
	i = __atomic_fetch_add(&slot->next, 1, __ATOMIC_RELAXED);
	__atomic_store_n(&slot->bells.ns[i % PROF_DOORBELLS_KEPT], now(),
			 __ATOMIC_RELAXED);

	/* For a drain in another process. It would defeat sampling. */
	if (traced() && prof_usdt_sample_every() == 1)
		prof_usdt_doorbell(stream, shard);
}

static uint64_t find_doorbell(uint64_t stream, uint32_t shard,
			      uint64_t publish_ns, uint64_t wakeup_ns)
{
	uint64_t key = doorbell_key(stream, shard);
	struct doorbell_slot *slot = doorbell_slot(key);
	struct prof_doorbells bells;
	unsigned int i;

	for (i = 0; i < PROF_DOORBELLS_KEPT; i++)
		bells.ns[i] =
			__atomic_load_n(&slot->bells.ns[i], __ATOMIC_RELAXED);
	if (__atomic_load_n(&slot->key, __ATOMIC_RELAXED) != key)
		return 0;
	return prof_doorbell_of(&bells, publish_ns, wakeup_ns);
}

void prof_probe_fire_wakeup(void)
{
	thread.woke_ns = now();
}

void prof_probe_fire_look(void)
{
	prof_sample_refresh(stamping());
	thread.looked_ns = now();
}

static uint64_t buffer_seq(uint32_t queue, uint64_t pos)
{
	return PROF_SEQ_BUFFER | (uint64_t)queue << PROF_SEQ_QUEUE_SHIFT |
	       (uint32_t)pos;
}

/* @ns has the times of the points before the peek, or 0. */
static void stamp_peek(uint64_t stream, uint32_t queue, uint64_t pos,
		       const uint64_t *ns)
{
	uint64_t seq = buffer_seq(queue, pos), at = now();

	for (int point = 0; point < PROF_POINT_PEEK; point++)
		if (ns[point])
			prof_stamp_at(PROF_POINT_EARLIER_BASE + point, seq,
				      stream, ns[point], at);
	prof_stamp_at(PROF_POINT_STAMP_BASE + PROF_POINT_PEEK, seq, stream, pos,
		      at);
}

void prof_probe_fire_peek(uint64_t stream, uint32_t shard, uint32_t queue,
			  uint64_t pos, uint64_t publish_ns)
{
	uint64_t ns[PROF_POINT_PEEK] = { 0 };
	const bool stamp = stamping();
	uint32_t weight = 0;

	if (traced())
		weight =
			prof_sample_begin(stream, queue, pos, thread.looked_ns);
	if (!stamp && !weight)
		return;

	ns[PROF_POINT_PUBLISH] = publish_ns;
	ns[PROF_POINT_LOOK] = thread.looked_ns;
	if (publish_ns && publish_ns < thread.woke_ns) {
		ns[PROF_POINT_WAKEUP] = thread.woke_ns;
		ns[PROF_POINT_DOORBELL] = find_doorbell(stream, shard,
							publish_ns,
							thread.woke_ns);
	}

	if (stamp)
		stamp_peek(stream, queue, pos, ns);
	if (weight)
		prof_usdt_peek(stream, queue, pos, shard, ns, weight);
}

void prof_probe_fire_step(enum prof_point point, uint64_t stream,
			  uint32_t queue, uint64_t pos)
{
	if (stamping())
		prof_stamp(PROF_POINT_STAMP_BASE + point,
			   buffer_seq(queue, pos), stream, pos);
	if (traced() && prof_sample_follows(stream, queue, pos))
		prof_usdt_step(point, stream, queue, pos);
}

void prof_probe_fire_cut(enum prof_point point, uint64_t stream, uint64_t cut)
{
	if (stamping())
		prof_stamp(PROF_POINT_STAMP_BASE + point,
			   PROF_SEQ_CUT | (uint32_t)cut, stream, cut);
	if (traced())
		prof_usdt_cut(point, stream, cut);
}

void prof_probe_fire_event(enum prof_point point, uint64_t stream,
			   uint32_t where)
{
	if (stamping())
		prof_stamp(PROF_POINT_STAMP_BASE + point, 0, stream, where);
	if (traced())
		prof_usdt_event(point, stream, where);
}
