// SPDX-License-Identifier: MIT
/* The kernels whose machine code machine_code.py checks. */
#include "tools/cuda/spans.cuh"

#define BOTH(kernel, ...)                                    \
	template __global__ void kernel<false>(__VA_ARGS__); \
	template __global__ void kernel<true>(__VA_ARGS__)

BOTH(multiply, struct prof_gpu_arg, const float *, const float *, float *, int);
BOTH(serve, struct prof_gpu_arg, struct work_queue *);
BOTH(iterate, struct prof_gpu_arg, float *, uint32_t);

/* Each mark stands between two PMTRIG instructions. The loop hides the state. */
extern "C" __global__ void marks(struct prof_gpu_arg profile, int rounds)
{
	PROF_WARP(warp, profile);
#pragma unroll 1
	for (int i = 0; i < rounds; i++) {
		asm volatile("pmevent 0;");
		prof_warp_begin(&warp, LOAD);
		asm volatile("pmevent 1;");
		prof_warp_instant(&warp, ITEM, i);
		asm volatile("pmevent 2;");
		prof_warp_end(&warp);
		asm volatile("pmevent 3;");
	}
}
