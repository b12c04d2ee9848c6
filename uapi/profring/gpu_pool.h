/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The pool in a GPU's own memory, into which warps write their marks. It reads
 * as C, C++, CUDA and OpenCL C, and so includes nothing.
 *
 * A warp's first chunk is small, and its later ones are large. The host offers
 * each free chunk under a ticket of its class, and a warp draws the next ticket:
 *
 *   warp                                     host
 *
 *   LOAD   next, limit; none free: drop      STORE offers[ticket], limit
 *   ATOMIC ticket = next++
 *   LOAD   offers[ticket]
 *          not there: STORE refusals[ticket]  -> offers that chunk again
 *   STORE  slots, each with the generation    -> reads them at any time
 *   STORE  seals[chunk]: count, next chunk    -> recycles once all have landed
 *
 * The warp's stores may land in any order, so it never fences. Each word has
 * one side that writes it, but for the host's wiping of a chunk that it holds,
 * before a generation comes round again.
 */
#ifndef PROF_GPU_POOL_H
#define PROF_GPU_POOL_H

#ifdef __OPENCL_VERSION__
typedef unsigned long prof_gpu_word;
#else
typedef unsigned long long prof_gpu_word;
#endif

#define PROF_GPU_VERSION 1U

/* The last of the names that a warp can give stands for all those past it. */
#define PROF_GPU_NAMES 1023U

#define PROF_GPU_SMALL 256U /* bytes in a chunk of class 0 */
#define PROF_GPU_LARGE 4096U /* and of class 1 */
#define PROF_GPU_CHUNKS 65536U /* in a class, at most */
#define PROF_GPU_TICKETS (2 * PROF_GPU_CHUNKS) /* in a ring */
#define PROF_GPU_TALLIES 32U

/* A chunk's last bytes are for a pair and a mark that were begun before them. */
#define PROF_GPU_TAIL 40U

/* A mark lies in the same span of 2^21 cycles as the pair before it. */
#define PROF_GPU_EPOCH_BITS 21

/* A kernel's argument. With no @pool it records nothing. */
struct prof_gpu_arg {
	prof_gpu_word pool;
	unsigned int launch;
	unsigned int small; /* chunks of class 0, which come first */
};

struct prof_gpu_counters {
	prof_gpu_word next[2]; /* ticket of each class; they count from 1 */
	prof_gpu_word refusals;
	prof_gpu_word pad[13];
	prof_gpu_word dropped[PROF_GPU_TALLIES]; /* marks; to be summed */
};

struct prof_gpu_orders {
	prof_gpu_word limit[2]; /* the first ticket that is not on offer */
	/* The version, above N for one block in N; 0 while no run is open. */
	prof_gpu_word sample;
	prof_gpu_word pad[13];
};

/* The chunks follow it. */
struct prof_gpu_pool {
	struct prof_gpu_counters counters; /* the device's */
	struct prof_gpu_orders orders; /* the host's */
	prof_gpu_word pad[448];
	/* The host's: the ticket's low half above, and a lease below. */
	prof_gpu_word offers[2][PROF_GPU_TICKETS];
	prof_gpu_word refusals[2][PROF_GPU_TICKETS];
	/* The generation and the count of slots above, and what follows below. */
	prof_gpu_word seals[2 * PROF_GPU_CHUNKS];
};

/* A lease is one use of a chunk: its generation, from 1 to 255, and its index. */
#define PROF_GPU_GENERATION 0xff000000U
#define PROF_GPU_INDEX(lease) ((lease) & ~PROF_GPU_GENERATION)

/* In place of a lease. */
#define PROF_GPU_GONE 0U /* the warp has ended, or never records */
#define PROF_GPU_FRESH 1U /* it has made no mark yet */
#define PROF_GPU_STARVED 2U /* it found no chunk, and drops */

/* A slot has 32 bits of data, and above them: generation, type, 20 more bits. */
#define PROF_GPU_TYPE_SHIFT 20
#define PROF_GPU_MORE 0xfffffU

enum prof_gpu_slot {
	PROF_GPU_BEGIN = 1, /* these three: cycles; more is the name */
	PROF_GPU_END,
	PROF_GPU_INSTANT,
	PROF_GPU_VALUE, /* follows an instant */
	PROF_GPU_CYCLES, /* a pair: 52 bits of the cycle count, */
	PROF_GPU_TIMER, /* and 52 of the global timer */
	PROF_GPU_BLOCK, /* first of a warp: more is its unit << 8 | its row */
	PROF_GPU_LAUNCH, /* second: more is after-loss << 8 | warp in the block */
};

#define PROF_GPU_CHUNK_AT(index, small)                \
	((unsigned int)sizeof(struct prof_gpu_pool) +  \
	 ((index) < (small) ? (index)*PROF_GPU_SMALL : \
			      (small)*PROF_GPU_SMALL + \
				      ((index) - (small)) * PROF_GPU_LARGE))

#endif /* PROF_GPU_POOL_H */
