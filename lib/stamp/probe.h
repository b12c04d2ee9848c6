/* SPDX-License-Identifier: MIT */
/*
 * The transport's one call for each point that a buffer or a cut passes. Each
 * fires a USDT probe if a tracer is attached, and a stamp if
 * PROFRING_LATREC_DIR is set. Otherwise it costs one predicted branch.
 *
 * A buffer is named by its stream's id, which is unique on the machine, its
 * queue, and its position in that queue's ready ring. Call a point after the
 * step has succeeded; calling it again on a retry does no harm, and a buffer
 * that is lost on the way simply stops. For each buffer the order is
 *
 *	look, peek, [copy], ack, [refill], deliver, done
 */
#ifndef PROF_STAMP_PROBE_H
#define PROF_STAMP_PROBE_H

#include <stdbool.h>
#include <stdint.h>

#include <profring/stage.h>

#pragma GCC visibility push(hidden)

/* One load covers both kinds of listener. */
union prof_probe_gate {
	struct {
		uint16_t tracers; /* the USDT semaphore: the kernel counts */
		uint16_t stamps;
		uint32_t sieve; /* the mask of prof_probe_wants() */
	};
	uint32_t any;
};

extern union prof_probe_gate prof_probe_gate;

/* Reads PROFRING_LATREC_DIR. Call it whenever a stream is opened. */
void prof_probe_init(void);

void prof_probe_fire_doorbell(uint64_t stream, uint32_t shard);
void prof_probe_fire_wakeup(void);
void prof_probe_fire_look(void);
void prof_probe_fire_peek(uint64_t stream, uint32_t shard, uint32_t queue,
			  uint64_t pos, uint64_t publish_ns);
void prof_probe_fire_step(enum prof_point point, uint64_t stream,
			  uint32_t queue, uint64_t pos);
void prof_probe_fire_cut(enum prof_point point, uint64_t stream, uint64_t cut);
void prof_probe_fire_event(enum prof_point point, uint64_t stream,
			   uint32_t where);

#pragma GCC visibility pop

/* Guards costly arguments, and loops that exist only to call probes. */
static inline bool prof_probe_active(void)
{
	return __builtin_expect(__atomic_load_n(&prof_probe_gate.any,
						__ATOMIC_RELAXED) != 0,
				0);
}

static inline uint64_t prof_probe_mix(uint64_t value)
{
	return value * UINT64_C(0x9e3779b97f4a7c15);
}

/*
 * True for one @number of each @mask + 1 in a row, which is a power of two. Which
 * one varies, or a period in the traffic could hide a lane or a place in a batch.
 */
static inline bool prof_probe_picks(uint64_t number, uint32_t mask,
				    uint64_t salt)
{
	const uint64_t hash = prof_probe_mix((number & ~(uint64_t)mask) + salt);

	return !((number ^ (hash * (hash >> 32 | 1)) >> 48) & mask);
}

/* False for most buffers that no listener has sampled, which so make no call. */
static inline bool prof_probe_wants(uint32_t queue, uint64_t pos)
{
	return prof_probe_active() &&
	       prof_probe_picks(pos,
				__atomic_load_n(&prof_probe_gate.sieve,
						__ATOMIC_RELAXED),
				queue);
}

/* A CPU producer is about to ring a doorbell that bypasses the module. */
static inline void prof_probe_doorbell(uint64_t stream, uint32_t shard)
{
	if (prof_probe_active())
		prof_probe_fire_doorbell(stream, shard);
}

/* This thread is back from a sleep, not a spin, and will drain. */
static inline void prof_probe_wakeup(void)
{
	if (prof_probe_active())
		prof_probe_fire_wakeup();
}

/* A queue's turn begins on this thread: its tail is about to be read. */
static inline void prof_probe_look(void)
{
	if (prof_probe_active())
		prof_probe_fire_look();
}

/* A descriptor was validated. @publish_ns is CLOCK_MONOTONIC, 0 if unknown. */
static inline void prof_probe_peek(uint64_t stream, uint32_t shard,
				   uint32_t queue, uint64_t pos,
				   uint64_t publish_ns)
{
	if (prof_probe_wants(queue, pos))
		prof_probe_fire_peek(stream, shard, queue, pos, publish_ns);
}

/* The payload has crossed a copy link. */
static inline void prof_probe_copy(uint64_t stream, uint32_t queue,
				   uint64_t pos)
{
	if (prof_probe_wants(queue, pos))
		prof_probe_fire_step(PROF_POINT_COPY, stream, queue, pos);
}

/* The head has moved past the buffer. */
static inline void prof_probe_ack(uint64_t stream, uint32_t queue, uint64_t pos)
{
	if (prof_probe_wants(queue, pos))
		prof_probe_fire_step(PROF_POINT_ACK, stream, queue, pos);
}

/* The buffer's lane has had its turn to be given a fresh one. */
static inline void prof_probe_refill(uint64_t stream, uint32_t queue,
				     uint64_t pos)
{
	if (prof_probe_wants(queue, pos))
		prof_probe_fire_step(PROF_POINT_REFILL, stream, queue, pos);
}

/* The collector is about to be entered, on any thread. */
static inline void prof_probe_deliver(uint64_t stream, uint32_t queue,
				      uint64_t pos)
{
	if (prof_probe_wants(queue, pos))
		prof_probe_fire_step(PROF_POINT_DELIVER, stream, queue, pos);
}

/* The collector has returned the buffer, or released one that it held. */
static inline void prof_probe_done(uint64_t stream, uint32_t queue,
				   uint64_t pos)
{
	if (prof_probe_wants(queue, pos))
		prof_probe_fire_step(PROF_POINT_DONE, stream, queue, pos);
}

/*
 * @point is PROF_POINT_CUT_BEGIN when the cut is asked for, _ARMED when every
 * queue's target is fixed, then _STAGE1 and _STAGE2. @cut is not reused within
 * the stream.
 */
static inline void prof_probe_cut(enum prof_point point, uint64_t stream,
				  uint64_t cut)
{
	if (prof_probe_active())
		prof_probe_fire_cut(point, stream, cut);
}

/* @outcome is PROF_POINT_READBACK_OLD, _NEW or _UNKNOWN. */
static inline void prof_probe_readback(enum prof_point outcome, uint64_t stream,
				       uint32_t queue)
{
	if (prof_probe_active())
		prof_probe_fire_event(outcome, stream, queue);
}

static inline void prof_probe_quarantine(uint64_t stream, uint32_t queue)
{
	if (prof_probe_active())
		prof_probe_fire_event(PROF_POINT_QUARANTINE, stream, queue);
}

/* A lane has just been left short, for want of a spare buffer. */
static inline void prof_probe_starved(uint64_t stream, uint32_t lane)
{
	if (prof_probe_active())
		prof_probe_fire_event(PROF_POINT_STARVED, stream, lane);
}

#endif /* PROF_STAMP_PROBE_H */
