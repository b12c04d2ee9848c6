/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * What <profring/warp.h> needs of CUDA, of OpenCL C and of CPU threads.
 *
 * A unit is what has its own cycle counter, and a row is a place in it that one
 * warp has at a time. Threads and blocks are numbered with x running fastest.
 */
#ifndef PROF_WARP_PORT_H
#define PROF_WARP_PORT_H

#include <profring/gpu_pool.h>

#ifndef PROF_WARP_SIZE
#define PROF_WARP_SIZE 32U
#endif

#ifdef __CUDACC__

#define PROF_WARP_FN static __device__ __forceinline__
#define PROF_WARP_METHOD __device__ __forceinline__
#define PROF_WARP_MEM

/* Volatile, so that the slow path's values are not kept in registers for it. */
#define PROF_WARP_SPECIAL(name)                                        \
	({                                                             \
		unsigned int value;                                    \
		asm volatile("mov.u32 %0, %%" name ";" : "=r"(value)); \
		value;                                                 \
	})

PROF_WARP_FN unsigned int prof_warp_unit(void)
{
	return PROF_WARP_SPECIAL("smid");
}

PROF_WARP_FN unsigned int prof_warp_row(void)
{
	return PROF_WARP_SPECIAL("warpid");
}

PROF_WARP_FN unsigned int prof_warp_block(void)
{
	return (PROF_WARP_SPECIAL("ctaid.z") * gridDim.y +
		PROF_WARP_SPECIAL("ctaid.y")) *
		       gridDim.x +
	       PROF_WARP_SPECIAL("ctaid.x");
}

PROF_WARP_FN unsigned int prof_warp_thread(void)
{
	return (PROF_WARP_SPECIAL("tid.z") * blockDim.y +
		PROF_WARP_SPECIAL("tid.y")) *
		       blockDim.x +
	       PROF_WARP_SPECIAL("tid.x");
}

/* The clobber keeps the compiler from moving a span's own accesses out of it. */
PROF_WARP_FN prof_gpu_word prof_warp_cycles(void)
{
	prof_gpu_word cycles;

	asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles)::"memory");
	return cycles;
}

PROF_WARP_FN prof_gpu_word prof_warp_timer(prof_gpu_word)
{
	prof_gpu_word ns;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
	return ns;
}

PROF_WARP_FN prof_gpu_word prof_warp_load(const prof_gpu_word *from)
{
	prof_gpu_word word;

	asm volatile("ld.volatile.global.u64 %0, [%1];"
		     : "=l"(word)
		     : "l"(from));
	return word;
}

PROF_WARP_FN void prof_warp_store(prof_gpu_word *to, prof_gpu_word word)
{
	asm volatile("st.volatile.global.u64 [%0], %1;" ::"l"(to), "l"(word));
}

PROF_WARP_FN prof_gpu_word prof_warp_count(prof_gpu_word *counter)
{
	prof_gpu_word old;

	asm volatile("atom.global.add.u64 %0, [%1], 1;"
		     : "=l"(old)
		     : "l"(counter));
	return old;
}

#else /* the device is a CPU */

#define PROF_WARP_FN static inline
#define PROF_WARP_METHOD

#ifdef __OPENCL_VERSION__
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define PROF_WARP_MEM __global

PROF_WARP_FN unsigned int prof_warp_block(void)
{
	return (get_group_id(2) * get_num_groups(1) + get_group_id(1)) *
		       get_num_groups(0) +
	       get_group_id(0);
}

PROF_WARP_FN unsigned int prof_warp_thread(void)
{
	return (get_local_id(2) * get_local_size(1) + get_local_id(1)) *
		       get_local_size(0) +
	       get_local_id(0);
}

PROF_WARP_FN prof_gpu_word prof_warp_load(volatile __global prof_gpu_word *from)
{
	return *from;
}

PROF_WARP_FN void prof_warp_store(volatile __global prof_gpu_word *to,
				  prof_gpu_word word)
{
	*to = word;
}

PROF_WARP_FN prof_gpu_word prof_warp_count(__global prof_gpu_word *counter)
{
	return atom_inc(counter);
}
#else
#define PROF_WARP_MEM

/* The program defines both, to say which of a device's threads it is playing. */
#ifndef PROF_WARP_BLOCK
#define PROF_WARP_BLOCK 0
#define PROF_WARP_THREAD 0
#endif

PROF_WARP_FN unsigned int prof_warp_block(void)
{
	return PROF_WARP_BLOCK;
}

PROF_WARP_FN unsigned int prof_warp_thread(void)
{
	return PROF_WARP_THREAD;
}

PROF_WARP_FN prof_gpu_word prof_warp_load(const prof_gpu_word *from)
{
	return __atomic_load_n(from, __ATOMIC_ACQUIRE);
}

PROF_WARP_FN void prof_warp_store(prof_gpu_word *to, prof_gpu_word word)
{
	__atomic_store_n(to, word, __ATOMIC_RELAXED);
}

PROF_WARP_FN prof_gpu_word prof_warp_count(prof_gpu_word *counter)
{
	return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}
#endif

/* Neither tells where a block runs, so each block counts as a unit. */
PROF_WARP_FN unsigned int prof_warp_unit(void)
{
	return prof_warp_block();
}

PROF_WARP_FN unsigned int prof_warp_row(void)
{
	return prof_warp_thread() / PROF_WARP_SIZE;
}

/* It serves as both clocks. The host refuses a counter that stands still. */
PROF_WARP_FN prof_gpu_word prof_warp_cycles(void)
{
	prof_gpu_word count = 0;

#if defined(__x86_64__)
	unsigned int low, high;

	__asm__ __volatile__("rdtsc" : "=a"(low), "=d"(high));
	count = (prof_gpu_word)high << 32 | low;
#elif defined(__aarch64__)
	__asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(count));
#endif
	return count;
}

PROF_WARP_FN prof_gpu_word prof_warp_timer(prof_gpu_word cycles)
{
	return cycles;
}

#endif /* __CUDACC__ */
#endif /* PROF_WARP_PORT_H */
