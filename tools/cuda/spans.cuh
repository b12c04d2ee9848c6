/* SPDX-License-Identifier: MIT */
/* Kernels with spans inside. With @traced false, each has no trace of them. */
#ifndef PROF_CUDA_SPANS_CUH
#define PROF_CUDA_SPANS_CUH

#include <profring/cuda.h>

enum span {
	BLOCK,
	LOAD,
	COMPUTE,
	STORE,
	WAIT,
	WORK,
	LOCK,
	ITEM,
	SPANS
};

static const char *const span_names[SPANS] = {
	"block",	 "load", "compute",   "store",
	"wait for work", "work", "take lock", "item",
};

#define TILE 16

/* C = A B, for square matrices. Blocks are of TILE by TILE threads. */
template <bool traced>
__global__ void multiply(struct prof_gpu_arg profile, const float *a,
			 const float *b, float *c, int n)
{
	__shared__ float tile_a[TILE][TILE], tile_b[TILE][TILE];
	const int x = threadIdx.x, y = threadIdx.y;
	const int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
	float sum = 0;

	PROF_WARP_IF(warp, profile, traced, PROF_EACH_WARP);
	for (int k = 0; k < n; k += TILE) {
		{
			PROF_WARP_SPAN(&warp, LOAD);
			tile_a[y][x] =
				row < n && k + x < n ? a[row * n + k + x] : 0;
			tile_b[y][x] = column < n && k + y < n ?
					       b[(k + y) * n + column] :
					       0;
			__syncthreads();
		}
		PROF_WARP_SPAN(&warp, COMPUTE);
		for (int i = 0; i < TILE; i++)
			sum += tile_a[y][i] * tile_b[i][x];
		__syncthreads();
	}
	if (row >= n || column >= n)
		return;
	PROF_WARP_SPAN(&warp, STORE);
	c[row * n + column] = sum;
}

struct work_queue {
	unsigned int next;
	unsigned int done;
	unsigned int lock;
	unsigned int items;
	unsigned int bad_item; /* whose warp takes the lock twice */
	unsigned long long sum;
};

/* Each warp takes items from the queue, and then waits until all are done. */
template <bool traced>
__global__ void serve(struct prof_gpu_arg profile, struct work_queue *queue)
{
	volatile struct work_queue *seen = queue;

	PROF_WARP_IF(warp, profile, traced, PROF_EACH_WARP);
	if (threadIdx.x % 32)
		return;
	for (;;) {
		unsigned int item = atomicAdd(&queue->next, 1), value = item;

		if (item >= seen->items)
			break;
		prof_warp_instant(&warp, ITEM, item);
		PROF_WARP_SPAN(&warp, WORK);
		for (int i = 0; i < 1000; i++)
			value = value * 1664525 + 1013904223;
		atomicAdd(&queue->sum, value);
		if (item == seen->bad_item) {
			PROF_WARP_SPAN(&warp, LOCK);
			for (int times = 0; times < 2; times++)
				while (atomicCAS(&queue->lock, 0, 1))
					__nanosleep(1000);
		}
		atomicAdd(&queue->done, 1);
	}
	PROF_WARP_SPAN(&warp, WAIT);
	while (seen->done < seen->items)
		__nanosleep(1000);
}

/* The workload of kernels.cuh, with a span where that has a record. */
template <bool traced>
__global__ void iterate(struct prof_gpu_arg profile, float *results,
			uint32_t steps)
{
	uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
	float x = (thread + 1.0F) / (gridDim.x * blockDim.x + 2);

	PROF_WARP_IF(warp, profile, traced, PROF_ONE_WARP(0));
	PROF_WARP_SPAN(&warp, BLOCK);
	for (uint32_t i = 0; i < steps; i++)
		x = 3.9F * x * (1 - x);
	results[thread] = x;
	__syncthreads();
}

#endif /* PROF_CUDA_SPANS_CUH */
