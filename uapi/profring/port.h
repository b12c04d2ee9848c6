/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * What the producer needs of its platform. A port defines any of these macros
 * before it includes a profring header; the rest default as below.
 *
 *   prof_port_load(p), _store(p, v)  access a shared word, whole and once
 *   prof_port_rmb(), _wmb(), _mb()   barriers that order against the host
 *   prof_port_load_store_mb()        _mb(), but a load may pass a store
 *   prof_port_clean(p, n)            write cached bytes back, and wait for it
 *   prof_port_invalidate(p, n)       forget cached bytes
 *   prof_port_prefetch(p), _prefetch_write(p)   hints; may do nothing
 *   prof_port_clock(producer)        the time in ticks
 *   prof_port_doorbell(producer, shard)
 *   prof_port_wait(producer, round)  pause; false gives the wait up
 *   PROF_MEM                         qualifies pointers into the stream
 *   PROF_OWN                         and to producers, queues, lanes and tracers
 *   PROF_DATA                        and to the data of payloads and tensors
 *   PROF_FN, PROF_SLOW_FN            declare functions
 *
 * A pointer p may be into the stream or into the producer's own memory.
 * Bare metal has no default clock. A cache's lines are at most 64 bytes.
 */
#ifndef PROF_PORT_H
#define PROF_PORT_H

#include <profring/wire.h>

#ifdef __KERNEL__
#include <linux/compiler.h>
#include <linux/ktime.h>
#include <linux/sched.h>
#elif __STDC_HOSTED__
#include <sched.h>
#include <time.h>
/* Strict ISO C hides these. A widened time_t would need their other names. */
#if defined(__GLIBC__) && !defined(CLOCK_MONOTONIC) && !defined(_TIME_BITS)
#define CLOCK_MONOTONIC 1
int clock_gettime(int clock, struct timespec *now);
int nanosleep(const struct timespec *time, struct timespec *left);
#endif
#endif

#ifdef __SANITIZE_THREAD__
#define PROF_TSAN 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define PROF_TSAN 1
#endif
#endif

#ifndef PROF_OWN
#define PROF_OWN
#endif
#ifndef PROF_DATA
#define PROF_DATA
#endif

#ifndef PROF_SLOW_FN
#ifdef __CUDACC__
#define PROF_SLOW_FN PROF_FN
#elif defined(__KERNEL__)
#define PROF_SLOW_FN static noinline __maybe_unused
#else
#define PROF_SLOW_FN static __attribute__((__noinline__, __unused__))
#endif
#endif

/* Invalidating a word loses the rest of its line, so such words have their own. */
#ifndef PROF_LINE
#ifdef prof_port_invalidate
#define PROF_LINE __attribute__((__aligned__(64)))
#else
#define PROF_LINE
#endif
#endif

#define prof_compiler_barrier() __asm__ __volatile__("" : : : "memory")

#ifndef prof_port_mb
#ifdef __KERNEL__
/* Their pairs are drawn in wire.h. */
#define prof_port_rmb() dma_rmb()
#define prof_port_wmb() dma_wmb()
#define prof_port_mb() mb() /* G pairs with H */
#elif defined(__CUDA_ARCH__)
#define prof_port_rmb() __threadfence_system()
#define prof_port_wmb() __threadfence_system()
#define prof_port_mb() __threadfence_system()
#elif defined(PROF_TSAN)
/* ThreadSanitizer sees no fences; prof_load() and prof_store() order. */
#define prof_port_rmb() prof_compiler_barrier()
#define prof_port_wmb() prof_compiler_barrier()
#define prof_port_mb() prof_compiler_barrier()
#elif defined(__x86_64__) || defined(__i386__)
#define prof_port_rmb() prof_compiler_barrier()
#define prof_port_wmb() prof_compiler_barrier()
#define prof_port_mb() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#elif defined(__aarch64__)
#define prof_port_rmb() __asm__ __volatile__("dmb oshld" : : : "memory")
#define prof_port_wmb() __asm__ __volatile__("dmb oshst" : : : "memory")
#define prof_port_mb() __asm__ __volatile__("dmb osh" : : : "memory")
#elif defined(__arm__)
#define prof_port_rmb() __asm__ __volatile__("dmb sy" : : : "memory")
#define prof_port_wmb() prof_port_rmb()
#define prof_port_mb() prof_port_rmb()
#else
#error "define prof_port_rmb(), prof_port_wmb() and prof_port_mb()"
#endif

/* The read barriers of these hold back later stores too. Not all others do. */
#if !defined(prof_port_load_store_mb) &&                                     \
	(defined(__x86_64__) || defined(__i386__) || defined(__aarch64__) || \
	 defined(__CUDA_ARCH__))
#define prof_port_load_store_mb() \
	do {                      \
		prof_port_rmb();  \
		prof_port_wmb();  \
	} while (0)
#endif
#endif

/* Orders everything but a store followed by a load: barriers C to F. */
#ifndef prof_port_load_store_mb
#define prof_port_load_store_mb() prof_port_mb() /* C to F, in wire.h */
#endif

#ifndef prof_port_clean
#define prof_port_clean(p, n) ((void)0)
#define prof_port_invalidate(p, n) ((void)0)
#endif

/* Not the builtin: GCC drops a function that does nothing else. */
#ifndef prof_port_prefetch
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
#define prof_port_prefetch(p) __asm__ __volatile__("prefetcht0 (%0)" : : "r"(p))
#define prof_port_prefetch_write(p) \
	__asm__ __volatile__("prefetchw (%0)" : : "r"(p))
#elif defined(__aarch64__) && !defined(__CUDA_ARCH__)
#define prof_port_prefetch(p) \
	__asm__ __volatile__("prfm pldl1keep, [%0]" : : "r"(p))
#define prof_port_prefetch_write(p) \
	__asm__ __volatile__("prfm pstl1keep, [%0]" : : "r"(p))
#else
#define prof_port_prefetch(p) ((void)(p))
#define prof_port_prefetch_write(p) ((void)(p))
#endif
#endif

/* A producer's view of one stream. */
struct prof_producer {
	/* In the kernel, a private copy. */
	const PROF_MEM struct prof_layout *layout;
	/* The stream in one piece; null to use each chunk's own address. */
	PROF_MEM __u8 *base;
	void (*doorbell)(void *context, __u32 shard);
	void *context;
	__u32 clock; /* enum prof_clock */
	__u32 reserved[3];
};

#ifdef __CUDA_ARCH__
PROF_HELPER __u32 prof_cuda_load(const __u32 *word)
{
	__u32 value;

	__asm__ __volatile__("ld.volatile.u32 %0, [%1];"
			     : "=r"(value)
			     : "l"(word)
			     : "memory");
	return value;
}
#endif

/* Macros, since a word may lie in either address space. */
#ifndef prof_port_load
#define prof_volatile(p) (*(volatile __typeof__(*(p)) *)(p))
#ifdef __CUDA_ARCH__
#define prof_port_load(p) prof_cuda_load(p)
#define prof_port_store(p, v) (prof_volatile(p) = (v))
#elif defined(PROF_TSAN)
#define prof_port_load(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
#define prof_port_store(p, v) __atomic_store_n(p, v, __ATOMIC_SEQ_CST)
#else
#define prof_port_load(p) prof_volatile(p)
#define prof_port_store(p, v) (prof_volatile(p) = (v))
#endif
#endif

PROF_HELPER __u32 prof_load(const PROF_MEM __u32 *word)
{
	return prof_port_load(word);
}

PROF_HELPER void prof_store(PROF_MEM __u32 *word, __u32 value)
{
	prof_port_store(word, value);
}

#if !defined(__KERNEL__) && !defined(__CUDA_ARCH__) && __STDC_HOSTED__
PROF_FN __u64 prof_host_clock(__u32 clock)
{
	struct timespec now = { 0, 0 };

#if defined(__x86_64__) || defined(__i386__)
	if (clock == PROF_CLOCK_CPU) {
		__u32 lo, hi;

		__asm__ __volatile__("rdtsc" : "=a"(lo), "=d"(hi));
		return (__u64)hi << 32 | lo;
	}
#elif defined(__aarch64__)
	if (clock == PROF_CLOCK_CPU) {
		__u64 ticks;

		__asm__ __volatile__("isb; mrs %0, cntvct_el0" : "=r"(ticks));
		return ticks;
	}
#endif
	(void)clock;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (__u64)now.tv_sec * 1000000000U + (__u64)now.tv_nsec;
}

PROF_HELPER void prof_cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__asm__ __volatile__("pause");
#elif defined(__aarch64__)
	__asm__ __volatile__("yield");
#endif
}

/* The drain may need this very CPU, so a long wait gives it up. */
PROF_HELPER int prof_host_wait(__u32 round)
{
	const struct timespec nap = { 0, 50000 };

	if (round < 64)
		prof_cpu_relax();
	else if (round < 1024)
		sched_yield();
	else
		nanosleep(&nap, 0);
	return 1;
}
#endif

#ifdef __CUDA_ARCH__
PROF_HELPER __u64 prof_cuda_clock(void)
{
	__u64 ns;

	__asm__ __volatile__("mov.u64 %0, %%globaltimer;" : "=l"(ns));
	return ns;
}
#endif

#ifndef prof_port_clock
#ifdef __KERNEL__
#define prof_port_clock(producer) ((void)(producer), ktime_get_ns())
#elif defined(__CUDA_ARCH__)
#define prof_port_clock(producer) ((void)(producer), prof_cuda_clock())
#elif __STDC_HOSTED__
#define prof_port_clock(producer) prof_host_clock((producer)->clock)
#else
#error "define prof_port_clock()"
#endif
#endif

#ifndef prof_port_wait
#ifdef __KERNEL__
#define prof_port_wait(producer, round) ((void)(round), cond_resched(), 1)
#elif defined(__CUDA_ARCH__)
#define prof_port_wait(producer, round) ((void)(round), __nanosleep(1000), 1)
#elif __STDC_HOSTED__
/* A stream that a fork or a close has cut off has no magic, and no drain. */
#define prof_port_wait(producer, round)                                     \
	(prof_port_load(&(producer)->layout->magic) == PROF_LAYOUT_MAGIC && \
	 prof_host_wait(round))
#else
#define prof_port_wait(producer, round) ((void)(round), 1)
#endif
#endif

#ifndef prof_port_doorbell
PROF_HELPER void
prof_call_doorbell(const PROF_OWN struct prof_producer *producer, __u32 shard)
{
#ifndef __CUDA_ARCH__
	if (producer->doorbell)
		producer->doorbell(producer->context, shard);
#endif
}

#define prof_port_doorbell(producer, shard) prof_call_doorbell(producer, shard)
#endif

#endif /* PROF_PORT_H */
