/* SPDX-License-Identifier: MIT */
/* The memory operations that give profring a CUDA device, with no kernel help. */
#ifndef PROF_CUDA_MEMORY_CUH
#define PROF_CUDA_MEMORY_CUH

#include <errno.h>

#include <cuda_runtime.h>

#include <profring/profring.h>

static int to_errno(cudaError_t error)
{
	if (error == cudaSuccess)
		return 0;
	return error == cudaErrorMemoryAllocation ? -ENOMEM : -EIO;
}

static int gpu_allocate(void *context, size_t size, uint64_t *address)
{
	void *memory = NULL;
	int err = to_errno(cudaMalloc(&memory, size));

	*address = (uintptr_t)memory;
	return err;
}

static int gpu_free(void *context, uint64_t address, size_t size)
{
	return to_errno(cudaFree((void *)address));
}

static int gpu_register(void *context, void *host, size_t size,
			uint64_t *address)
{
	int err =
		to_errno(cudaHostRegister(host, size, cudaHostRegisterMapped));
	void *mapped = NULL;

	if (err)
		return err;
	err = to_errno(cudaHostGetDevicePointer(&mapped, host, 0));
	if (err)
		cudaHostUnregister(host);
	*address = (uintptr_t)mapped;
	return err;
}

static int gpu_unregister(void *context, void *host, size_t size)
{
	return to_errno(cudaHostUnregister(host));
}

/*
 * A copy must not queue behind the kernel that is waiting for it. So it takes
 * the calling thread's stream, and kernels stay off the legacy default stream.
 * In any mode but the relaxed one, its wait would spoil another thread's capture.
 */
static int gpu_copy(void *to, const void *from, size_t size,
		    cudaMemcpyKind kind)
{
	cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
	cudaError_t error;

	cudaThreadExchangeStreamCaptureMode(&mode);
	error = cudaMemcpyAsync(to, from, size, kind, cudaStreamPerThread);
	if (error == cudaSuccess)
		error = cudaStreamSynchronize(cudaStreamPerThread);
	cudaThreadExchangeStreamCaptureMode(&mode);
	return to_errno(error);
}

static int gpu_read(void *context, void *to, uint64_t from, size_t size)
{
	return gpu_copy(to, (const void *)from, size, cudaMemcpyDeviceToHost);
}

static int gpu_write(void *context, uint64_t to, const void *from, size_t size)
{
	return gpu_copy((void *)to, from, size, cudaMemcpyHostToDevice);
}

static int gpu_stop(void *context)
{
	return to_errno(cudaDeviceSynchronize());
}

/* On a shared link the GPU writes host memory; on a copy link, its own. */
static struct prof_memory_ops gpu_memory(enum prof_link_type link)
{
	struct prof_memory_ops ops = {};

	ops.size = sizeof(ops);
	ops.register_host = gpu_register;
	ops.unregister_host = gpu_unregister;
	ops.stop = gpu_stop;
	if (link == PROF_LINK_COPY) {
		ops.allocate = gpu_allocate;
		ops.free = gpu_free;
		ops.read = gpu_read;
		ops.write = gpu_write;
	}
	return ops;
}

#endif /* PROF_CUDA_MEMORY_CUH */
