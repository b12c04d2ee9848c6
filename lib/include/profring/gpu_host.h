/* SPDX-License-Identifier: MIT */
/* Operations for a port whose device is this machine's CPUs and memory. */
#ifndef PROF_GPU_HOST_H
#define PROF_GPU_HOST_H

#include <errno.h>

#include <profring/gpu.h>
#include <profring/warp_port.h>

/* The port's context starts with this. */
struct prof_gpu_host {
	prof_gpu_word *pool;
	prof_gpu_word *mirror;
};

static inline int prof_gpu_host_read(void *context, size_t offset, size_t size)
{
	const struct prof_gpu_host *host = (struct prof_gpu_host *)context;

	for (size_t i = offset / 8; i < (offset + size) / 8; i++)
		host->mirror[i] =
			__atomic_load_n(&host->pool[i], __ATOMIC_ACQUIRE);
	return 0;
}

static inline int prof_gpu_host_write(void *context, size_t offset, size_t size)
{
	const struct prof_gpu_host *host = (struct prof_gpu_host *)context;

	for (size_t i = offset / 8; i < (offset + size) / 8; i++)
		__atomic_store_n(&host->pool[i], host->mirror[i],
				 __ATOMIC_RELEASE);
	return 0;
}

static inline int prof_gpu_host_wait(void *context)
{
	(void)context;
	return 0;
}

static inline int prof_gpu_host_clock(void *context, uint64_t *timer)
{
	(void)context;
#ifdef __CUDACC__
	*timer = 0; /* there, the counter is a GPU's */
#else
	*timer = prof_warp_cycles();
#endif
	return 0;
}

#endif /* PROF_GPU_HOST_H */
