/* SPDX-License-Identifier: MIT */
/* What the tests and the benchmarks on a GPU share. */
#ifndef PROF_TESTS_DEVICE_CUH
#define PROF_TESTS_DEVICE_CUH

#include "tools/cuda/check.cuh"
#include "tools/cuda/spans.cuh"

#define SECOND 1000000000ULL
#define PATIENCE prof_deadline(20 * SECOND)

/* With a collector, the marks have a place even when nothing is recorded. */
static inline struct prof_gpu *open_gpu(int device, uint64_t pool_bytes)
{
	struct prof_gpu_config config = {};
	struct prof_gpu *gpu;

	config.size = sizeof(config);
	config.names = span_names;
	config.nr_names = SPANS;
	config.pool_bytes = pool_bytes;
	config.collect = [](void *, const struct prof_buffer *) { return 0; };
	check(prof_cuda_open(device, &config, &gpu));
	return gpu;
}

static inline cudaStream_t new_stream(void)
{
	cudaStream_t stream;

	check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking),
		   "make a stream");
	return stream;
}

static inline struct prof_ledger end_run(struct prof_gpu *gpu,
					 cudaStream_t stream)
{
	struct prof_ledger ledger;

	check_cuda(cudaGetLastError(), "launch a kernel");
	check(prof_cuda_end(gpu, stream, PATIENCE, &ledger));
	return ledger;
}

/* Each warp makes @spans of @ns each, end to end, and keeps to that pace. */
__global__ static void paced(struct prof_gpu_arg profile, uint32_t spans,
			     uint64_t ns)
{
	const uint64_t start = prof_warp_timer(0);

	PROF_WARP(warp, profile);
	for (uint32_t i = 1; i <= spans; i++) {
		PROF_WARP_SPAN(&warp, WORK);
		while (prof_warp_timer(0) - start < i * ns)
			;
	}
}

#endif /* PROF_TESTS_DEVICE_CUH */
