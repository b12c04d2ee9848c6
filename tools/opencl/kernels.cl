// SPDX-License-Identifier: MIT
/* Kernels with spans inside, in OpenCL C. main.c has the names. */
#include <profring/warp.h>

enum span { LOAD, COMPUTE, WAIT, WORK, LOCK, ITEM };

#define TILE 8

/* C = A B, for square matrices whose size is a multiple of TILE. */
__kernel void multiply(struct prof_gpu_arg profile, __global const float *a,
		       __global const float *b, __global float *c, int n)
{
	__local float tile_a[TILE][TILE], tile_b[TILE][TILE];
	const int x = get_local_id(0), y = get_local_id(1);
	const int column = get_global_id(0), row = get_global_id(1);
	float sum = 0;

	PROF_WARP_IF(warp, profile, 1, PROF_ONE_WARP(0));
	for (int k = 0; k < n; k += TILE) {
		prof_warp_begin(&warp, LOAD);
		tile_a[y][x] = a[row * n + k + x];
		tile_b[y][x] = b[(k + y) * n + column];
		barrier(CLK_LOCAL_MEM_FENCE);
		prof_warp_end(&warp);

		prof_warp_begin(&warp, COMPUTE);
		for (int i = 0; i < TILE; i++)
			sum += tile_a[y][i] * tile_b[i][x];
		barrier(CLK_LOCAL_MEM_FENCE);
		prof_warp_end(&warp);
	}
	c[row * n + column] = sum;
	prof_warp_close(&warp);
}

struct work_queue {
	uint next, done, lock, items, steps;
	uint bad_item; /* whose worker takes the lock twice */
	uint waiting, sum;
};

/* Each group of one takes items from the queue, and then waits until all are done. */
__kernel void serve(struct prof_gpu_arg profile,
		    volatile __global struct work_queue *queue)
{
	PROF_WARP(warp, profile);
	for (;;) {
		uint item = atomic_inc(&queue->next), value = item;

		if (item >= queue->items)
			break;
		prof_warp_instant(&warp, ITEM, item);
		prof_warp_begin(&warp, WORK);
		for (uint i = queue->steps; i; i--)
			value = (value ^ value >> 13) * 1664525 + 1013904223;
		atomic_add(&queue->sum, value);
		if (item == queue->bad_item) {
			prof_warp_begin(&warp, LOCK);
			atomic_inc(&queue->waiting);
			for (int times = 0; times < 2; times++)
				while (atomic_cmpxchg(&queue->lock, 0, 1))
					;
			prof_warp_end(&warp);
		}
		prof_warp_end(&warp);
		atomic_inc(&queue->done);
	}
	prof_warp_begin(&warp, WAIT);
	atomic_inc(&queue->waiting);
	while (queue->done < queue->items)
		;
	prof_warp_end(&warp);
	prof_warp_close(&warp);
}
