/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * Spans inside a kernel: CUDA, OpenCL C, or CPU threads that play a device.
 *
 *	__global__ void step(struct prof_gpu_arg profile)
 *	{
 *		PROF_WARP(warp, profile);
 *		PROF_WARP_SPAN(&warp, LOAD);
 *
 * One thread records for its warp, and keeps all its state in registers, so the
 * marks may stand in divergent code. Define PROF_WARP_OFF to compile them out.
 */
#ifndef PROF_WARP_H
#define PROF_WARP_H

#include <profring/gpu_pool.h>

/*
 * A port gives loads and stores that pass the private caches, an atomic add, the
 * two clocks, and where the thread is. PROF_WARP_PORT names a header with yours.
 */
#if defined(PROF_WARP_PORT)
#include PROF_WARP_PORT
#else
#include <profring/warp_port.h>
#endif

struct prof_warp {
	struct prof_gpu_arg arg;
	int compiled; /* a constant, which takes no register */
	unsigned int tag; /* its chunk's generation, or what stands for a lease */
	unsigned int cursor; /* a word of the pool, or a count of drops */
	unsigned int end; /* where the chunk's tail begins; 0 with no chunk */
	unsigned int epoch; /* of the last pair */
};

#ifdef PROF_WARP_OFF
#define PROF_WARP_COMPILED 0
#else
#define PROF_WARP_COMPILED 1
#endif

/* A warp that drops looks for a chunk again after this many marks. */
#define PROF_WARP_RETRY 16U

#define PROF_WARP_POOL(warp) \
	((PROF_WARP_MEM struct prof_gpu_pool *)(warp)->arg.pool)

PROF_WARP_FN prof_gpu_word prof_warp_slot(unsigned int tag, unsigned int data)
{
	return (prof_gpu_word)tag << 32 | data;
}

PROF_WARP_FN PROF_WARP_MEM prof_gpu_word *
prof_warp_place(const struct prof_warp *warp)
{
	return (PROF_WARP_MEM prof_gpu_word *)warp->arg.pool + warp->cursor;
}

PROF_WARP_FN prof_gpu_word prof_warp_fill(const struct prof_warp *warp,
					  unsigned int type, unsigned int more,
					  unsigned int data)
{
	return prof_warp_slot(warp->tag | type << PROF_GPU_TYPE_SHIFT | more,
			      data);
}

PROF_WARP_FN void prof_warp_put(struct prof_warp *warp, unsigned int type,
				unsigned int more, unsigned int data)
{
	prof_warp_store(prof_warp_place(warp),
			prof_warp_fill(warp, type, more, data));
	warp->cursor++;
}

PROF_WARP_FN void prof_warp_put_clock(struct prof_warp *warp, unsigned int type,
				      prof_gpu_word count)
{
	prof_warp_put(warp, type, (unsigned int)(count >> 32) & PROF_GPU_MORE,
		      (unsigned int)count);
}

/* Returns the low half of the cycle count. */
PROF_WARP_FN unsigned int prof_warp_pair(struct prof_warp *warp)
{
	prof_gpu_word cycles = prof_warp_cycles();
	prof_gpu_word timer = prof_warp_timer(cycles);

	warp->epoch = (unsigned int)(cycles >> PROF_GPU_EPOCH_BITS);
	prof_warp_put_clock(warp, PROF_GPU_CYCLES, cycles);
	prof_warp_put_clock(warp, PROF_GPU_TIMER, timer);
	return (unsigned int)cycles;
}

PROF_WARP_FN void prof_warp_seal(const struct prof_warp *warp,
				 unsigned int next)
{
	const unsigned int small = warp->arg.small;
	unsigned int at = warp->end * 8 - PROF_GPU_CHUNK_AT(0, small);
	unsigned int index =
		at < small * PROF_GPU_SMALL ?
			at / PROF_GPU_SMALL :
			small + (at - small * PROF_GPU_SMALL) / PROF_GPU_LARGE;
	unsigned int used = warp->cursor - PROF_GPU_CHUNK_AT(index, small) / 8;

	prof_warp_store(&PROF_WARP_POOL(warp)->seals[index],
			prof_warp_slot(warp->tag | used, next));
}

/* A lease on a chunk of class @large, or PROF_GPU_STARVED. */
PROF_WARP_FN unsigned int prof_warp_take(const struct prof_warp *warp,
					 unsigned int large)
{
	PROF_WARP_MEM struct prof_gpu_pool *pool = PROF_WARP_POOL(warp);
	prof_gpu_word ticket, offer;
	unsigned int place;

	/* This bounds how far the tickets can run ahead of the offers. */
	if (prof_warp_load(&pool->counters.next[large]) >=
	    prof_warp_load(&pool->orders.limit[large]))
		return PROF_GPU_STARVED;
	ticket = prof_warp_count(&pool->counters.next[large]);
	place = (unsigned int)ticket % PROF_GPU_TICKETS;
	offer = prof_warp_load(&pool->offers[large][place]);
	if ((unsigned int)(offer >> 32) == (unsigned int)ticket)
		return (unsigned int)offer;
	prof_warp_store(&pool->refusals[large][place], ticket);
	prof_warp_count(&pool->counters.refusals);
	return PROF_GPU_STARVED;
}

PROF_WARP_FN int prof_warp_sampled(const struct prof_warp *warp)
{
	prof_gpu_word sample =
		prof_warp_load(&PROF_WARP_POOL(warp)->orders.sample);

	return sample >> 32 == PROF_GPU_VERSION &&
	       prof_warp_block() % (unsigned int)sample == 0;
}

PROF_WARP_FN void prof_warp_put_mark(struct prof_warp *warp, unsigned int type,
				     unsigned int name, unsigned int value,
				     unsigned int now)
{
	prof_warp_put(warp, type, name, now);
	if (type == PROF_GPU_INSTANT)
		prof_warp_put(warp, PROF_GPU_VALUE, 0, value);
}

PROF_WARP_FN void prof_warp_move_in(struct prof_warp *warp, unsigned int lease,
				    unsigned int large)
{
	unsigned int after_loss = warp->tag != PROF_GPU_FRESH;

	warp->tag = lease & PROF_GPU_GENERATION;
	warp->cursor =
		PROF_GPU_CHUNK_AT(PROF_GPU_INDEX(lease), warp->arg.small) / 8;
	warp->end =
		warp->cursor +
		((large ? PROF_GPU_LARGE : PROF_GPU_SMALL) - PROF_GPU_TAIL) / 8;
	if (large)
		return;
	prof_warp_put(warp, PROF_GPU_BLOCK,
		      (prof_warp_unit() << 8 | (prof_warp_row() & 255)) &
			      PROF_GPU_MORE,
		      prof_warp_block());
	prof_warp_put(warp, PROF_GPU_LAUNCH,
		      after_loss << 8 |
			      (prof_warp_thread() / PROF_WARP_SIZE & 255),
		      warp->arg.launch);
}

/* A mark that needs a new pair before it, and perhaps a new chunk. */
PROF_WARP_FN void prof_warp_mark_slowly(struct prof_warp *warp,
					unsigned int type, unsigned int name,
					unsigned int value)
{
	unsigned int large = warp->end != 0, lease = PROF_GPU_STARVED, now = 0;

	if (large) {
		now = prof_warp_pair(warp);
	} else if (warp->tag == PROF_GPU_FRESH && !prof_warp_sampled(warp)) {
		warp->tag = PROF_GPU_GONE;
		return;
	}
	if (warp->cursor >= warp->end) {
		if (large || warp->cursor++ % PROF_WARP_RETRY == 0)
			lease = prof_warp_take(warp, large);
		/* The tail takes one last mark, which warns of the loss. */
		if (large && lease == PROF_GPU_STARVED)
			prof_warp_put_mark(warp, type, name, value, now);
		if (large)
			prof_warp_seal(warp, lease);
		else if (lease == PROF_GPU_STARVED)
			prof_warp_count(PROF_WARP_POOL(warp)->counters.dropped +
					prof_warp_unit() % PROF_GPU_TALLIES);
		if (lease == PROF_GPU_STARVED) {
			warp->tag = lease;
			warp->end = 0;
			return;
		}
		prof_warp_move_in(warp, lease, large);
		now = prof_warp_pair(warp);
	}
	prof_warp_put_mark(warp, type, name, value, now);
}

#ifdef __CUDACC__
/*
 * With no branch: the threads that do not record go along, and store nothing.
 * The compiler makes half as much again of the same in C.
 */
#define PROF_WARP_QUICKLY(stores)                                              \
	asm volatile("{ .reg .pred fits, done; .reg .u32 now, high, tag;"      \
		     ".reg .u64 cycles, to, slot;"                             \
		     "mov.u64 cycles, %%clock64; mov.b64 {now, high}, cycles;" \
		     "shf.r.wrap.b32 high, now, high, %7;"                     \
		     "setp.eq.u32 fits, high, %4;"                             \
		     "setp.lt.and.u32 fits, %0, %3, fits;"                     \
		     "mad.wide.u32 to, %0, 8, %5;"                             \
		     "or.b32 tag, %2, %6; mov.b64 slot, {now, tag};"           \
		     "@fits st.volatile.global.u64 [to], slot;" stores         \
		     "setp.eq.or.u32 done, %2, 0, fits;"                       \
		     "selp.u32 %1, 1, 0, done; }"                              \
		     : "+r"(warp->cursor), "=r"(done)                          \
		     : "r"(warp->tag), "r"(warp->end), "r"(warp->epoch),       \
		       "l"(warp->arg.pool),                                    \
		       "r"(type << PROF_GPU_TYPE_SHIFT | name),                \
		       "n"(PROF_GPU_EPOCH_BITS), "r"(value),                   \
		       "n"(PROF_GPU_VALUE << PROF_GPU_TYPE_SHIFT)              \
		     : "memory")

/* False if the warp records, and has to take the slow way. */
PROF_WARP_FN int prof_warp_mark_quickly(struct prof_warp *warp,
					unsigned int type, unsigned int name,
					unsigned int value)
{
	int done;

	if (type == PROF_GPU_INSTANT)
		PROF_WARP_QUICKLY("or.b32 tag, %2, %9; mov.b64 slot, {%8, tag};"
				  "@fits st.volatile.global.u64 [to + 8], slot;"
				  "@fits add.u32 %0, %0, 2;");
	else
		PROF_WARP_QUICKLY("@fits add.u32 %0, %0, 1;");
	return done;
}

/*
 * Changes nothing, in a way that the compilers cannot see. Else they work out the
 * slow way's addresses early and keep them in registers, and copy the state for
 * it on the quick way.
 */
PROF_WARP_FN void prof_warp_blur(struct prof_warp *warp)
{
	asm volatile(""
		     : "+l"(warp->arg.pool), "+r"(warp->arg.small),
		       "+r"(warp->arg.launch));
	asm volatile("xor.b32 %0, %0, %3; xor.b32 %1, %1, %3; xor.b32 %2, %2, %3;"
		     : "+r"(warp->tag), "+r"(warp->end), "+r"(warp->cursor)
		     : "r"(warp->arg.small >> 31));
}
#else
PROF_WARP_FN void prof_warp_blur(struct prof_warp *warp)
{
	(void)warp;
}

PROF_WARP_FN int prof_warp_mark_quickly(struct prof_warp *warp,
					unsigned int type, unsigned int name,
					unsigned int value)
{
	prof_gpu_word cycles;

	if (warp->cursor >= warp->end)
		return warp->tag == PROF_GPU_GONE;
	cycles = prof_warp_cycles();
	if ((unsigned int)(cycles >> PROF_GPU_EPOCH_BITS) != warp->epoch)
		return 0;
	prof_warp_put_mark(warp, type, name, value, (unsigned int)cycles);
	return 1;
}
#endif

PROF_WARP_FN void prof_warp_mark(struct prof_warp *warp, unsigned int type,
				 unsigned int name, unsigned int value)
{
	const struct prof_gpu_arg arg = warp->arg;

	name = name < PROF_GPU_NAMES ? name : PROF_GPU_NAMES;
	if (!PROF_WARP_COMPILED || !warp->compiled ||
	    __builtin_expect(prof_warp_mark_quickly(warp, type, name, value),
			     1))
		return;
	prof_warp_blur(warp);
	prof_warp_mark_slowly(warp, type, name, value);
	prof_warp_blur(warp);
	warp->arg = arg;
}

/* @name is an index into the names that the host gave. */
PROF_WARP_FN void prof_warp_begin(struct prof_warp *warp, unsigned int name)
{
	prof_warp_mark(warp, PROF_GPU_BEGIN, name, 0);
}

/* Ends the innermost span. */
PROF_WARP_FN void prof_warp_end(struct prof_warp *warp)
{
	prof_warp_mark(warp, PROF_GPU_END, 0, 0);
}

PROF_WARP_FN void prof_warp_instant(struct prof_warp *warp, unsigned int name,
				    unsigned int value)
{
	prof_warp_mark(warp, PROF_GPU_INSTANT, name, value);
}

/* The thread records if it is @chosen, which at most one of a warp may be. */
PROF_WARP_FN struct prof_warp prof_warp_open(struct prof_gpu_arg arg,
					     int compiled, int chosen)
{
	struct prof_warp warp = { arg, compiled, PROF_GPU_GONE, 0, 0, 0 };

	if (PROF_WARP_COMPILED && compiled && arg.pool && chosen)
		warp.tag = PROF_GPU_FRESH;
	return warp;
}

/* Until this, the host takes the warp to be running. */
PROF_WARP_FN void prof_warp_close(struct prof_warp *warp)
{
	if (warp->end) {
		prof_warp_pair(warp);
		prof_warp_seal(warp, PROF_GPU_GONE);
	}
	warp->tag = PROF_GPU_GONE;
	warp->end = 0;
}

#define PROF_WARP_JOIN_(a, b) a##b
#define PROF_WARP_JOIN(a, b) PROF_WARP_JOIN_(a, b)

/* These two last to the end of their block, however it is left. */
#ifdef __cplusplus
struct prof_warp_owner : prof_warp {
	PROF_WARP_METHOD prof_warp_owner(struct prof_gpu_arg from, int on,
					 int chosen)
	    : prof_warp(prof_warp_open(from, on, chosen))
	{
	}
	PROF_WARP_METHOD ~prof_warp_owner()
	{
		prof_warp_close(this);
	}
	prof_warp_owner(const prof_warp_owner &) = delete;
};

struct prof_warp_scope {
	struct prof_warp *warp;

	PROF_WARP_METHOD prof_warp_scope(struct prof_warp *on,
					 unsigned int name)
	    : warp(on)
	{
		prof_warp_begin(on, name);
	}
	PROF_WARP_METHOD ~prof_warp_scope()
	{
		prof_warp_end(warp);
	}
	prof_warp_scope(const prof_warp_scope &) = delete;
};

#define PROF_WARP_IF(warp, arg, compiled, chosen) \
	prof_warp_owner warp(arg, compiled, chosen)
#define PROF_WARP_SPAN(warp, name) \
	prof_warp_scope PROF_WARP_JOIN(prof_scope_, __COUNTER__)(warp, name)
#elif defined(__OPENCL_VERSION__)
/* Nothing can run at a block's end: call prof_warp_close() before each return. */
#define PROF_WARP_IF(warp, arg, compiled, chosen) \
	struct prof_warp warp = prof_warp_open(arg, compiled, chosen)
#else
PROF_WARP_FN struct prof_warp *prof_warp_enter(struct prof_warp *warp,
					       unsigned int name)
{
	prof_warp_begin(warp, name);
	return warp;
}

PROF_WARP_FN void prof_warp_leave(struct prof_warp **warp)
{
	prof_warp_end(*warp);
}

#define PROF_WARP_IF(warp, arg, compiled, chosen)                             \
	struct prof_warp warp __attribute__((__cleanup__(prof_warp_close))) = \
		prof_warp_open(arg, compiled, chosen)
#define PROF_WARP_SPAN(warp, name)                                          \
	struct prof_warp *PROF_WARP_JOIN(prof_scope_, __COUNTER__)          \
		__attribute__((__cleanup__(prof_warp_leave), __unused__)) = \
			prof_warp_enter(warp, name)
#endif

/* Whether the thread is the first of its warp, or of the block's warp @index. */
#define PROF_EACH_WARP (prof_warp_thread() % PROF_WARP_SIZE == 0)
#define PROF_ONE_WARP(index) (prof_warp_thread() == (index)*PROF_WARP_SIZE)

/*
 * Declares @warp, for each warp. PROF_WARP_IF() chooses the threads, and with a
 * constant 0 for @compiled leaves no trace in one kernel.
 */
#define PROF_WARP(warp, arg) PROF_WARP_IF(warp, arg, 1, PROF_EACH_WARP)

#endif /* PROF_WARP_H */
