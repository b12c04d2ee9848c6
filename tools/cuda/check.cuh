/* SPDX-License-Identifier: MIT */
/* What the CUDA examples and their tests share: failing, and timing. */
#ifndef PROF_CUDA_CHECK_CUH
#define PROF_CUDA_CHECK_CUH

#include <err.h>

#include <algorithm>
#include <vector>

#include <profring/profring.h>

#define LAUNCH_NS 1000000

static inline void check_cuda(cudaError_t error, const char *what)
{
	if (error != cudaSuccess)
		errx(1, "cannot %s: %s", what, cudaGetErrorString(error));
}

static inline void check(int err)
{
	if (err)
		errx(1, "%s", prof_last_error());
}

/* Keeps the GPU busy while the host queues what is to be timed. */
template <uint64_t ns> __global__ void hold_on(void)
{
	uint64_t start = prof_port_clock((struct prof_producer *)NULL);

	while (prof_port_clock((struct prof_producer *)NULL) - start < ns)
		;
}

/* Returns the time of whatever @launch puts on @stream, in microseconds. */
template <typename function>
static double time_gpu(cudaStream_t stream, function launch)
{
	cudaEvent_t start, end;
	float ms;

	check_cuda(cudaEventCreate(&start), "make an event");
	check_cuda(cudaEventCreate(&end), "make an event");
	hold_on<LAUNCH_NS><<<1, 1, 0, stream>>>();
	check_cuda(cudaEventRecord(start, stream), "record an event");
	launch();
	check_cuda(cudaEventRecord(end, stream), "record an event");
	check_cuda(cudaGetLastError(), "launch a kernel");
	check_cuda(cudaStreamSynchronize(stream), "run a kernel");
	check_cuda(cudaEventElapsedTime(&ms, start, end), "time a kernel");
	cudaEventDestroy(start);
	cudaEventDestroy(end);
	return ms * 1000;
}

static inline double quantile(std::vector<double> values, double share)
{
	std::sort(values.begin(), values.end());
	return values[(size_t)(share * (values.size() - 1) + 0.5)];
}

#endif /* PROF_CUDA_CHECK_CUH */
