// SPDX-License-Identifier: MIT
/* Spans inside CUDA kernels: a tiled matrix product, and a persistent kernel. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <vector>

#include "check.cuh"
#include "spans.cuh"

#define SIZE 1000
#define ITEMS 1000000
#define SECOND 1000000000ULL

static const char usage[] =
	"Usage: profring-cuda-spans multiply|serve|serve --deadlock\n"
	"Run it under: profring record -o FILE --\n";

static struct prof_gpu *gpu;
static cudaStream_t stream;

template <typename type> static type *to_gpu(const type *from, size_t count)
{
	type *to;

	check_cuda(cudaMalloc(&to, count * sizeof(*to)), "allocate");
	check_cuda(cudaMemcpy(to, from, count * sizeof(*to),
			      cudaMemcpyHostToDevice),
		   "copy to the GPU");
	return to;
}

static void run_multiply(void)
{
	const dim3 blocks((SIZE + TILE - 1) / TILE, (SIZE + TILE - 1) / TILE);
	std::vector<float> values(SIZE * SIZE, 2);
	float *a = to_gpu(values.data(), values.size());
	float *c = to_gpu(values.data(), values.size());

	multiply<true>
		<<<blocks, dim3(TILE, TILE), 0,
		   stream>>>(prof_gpu_launch(gpu, "multiply"), a, a, c, SIZE);
	check_cuda(cudaGetLastError(), "launch the kernel");
	check(prof_cuda_end(gpu, stream, prof_deadline(60 * SECOND), NULL));
	check_cuda(cudaMemcpy(values.data(), c, values.size() * sizeof(float),
			      cudaMemcpyDeviceToHost),
		   "read the product");
	for (float value : values)
		if (value != 4 * SIZE)
			errx(3, "the product is wrong");
}

/* Its warps wait for each other, so it has no more blocks than run at once. */
static void run_serve(int blocks, bool deadlock)
{
	const struct work_queue work = {
		0, 0, 0, ITEMS, deadlock ? ITEMS / 2U : ITEMS, 0
	};
	struct work_queue *queue = to_gpu(&work, 1);
	int err;

	serve<true><<<blocks, 128, 0, stream>>>(prof_gpu_launch(gpu, "serve"),
						queue);
	check_cuda(cudaGetLastError(), "launch the kernel");
	err = prof_cuda_end(gpu, stream, prof_deadline(5 * SECOND), NULL);
	if (err != -ETIMEDOUT) {
		check(err);
		return;
	}
	/* Closing saves where each warp stands. Only the process's end stops them. */
	fputs("the kernel hangs\n", stderr);
	check(prof_gpu_close(gpu, prof_deadline(60 * SECOND)));
	_exit(!deadlock);
}

int main(int argc, char **argv)
{
	const bool product = argc == 2 && !strcmp(argv[1], "multiply");
	const bool deadlock = argc == 3 && !strcmp(argv[2], "--deadlock");
	struct prof_gpu_config config = {};
	cudaDeviceProp device;

	if (!product && (argc != 2 + deadlock || strcmp(argv[1], "serve"))) {
		fputs(usage, stderr);
		return 2;
	}
	check_cuda(cudaGetDeviceProperties(&device, 0), "find a GPU");
	check_cuda(cudaStreamCreate(&stream), "make a stream");

	config.size = sizeof(config);
	config.names = span_names;
	config.nr_names = SPANS;
	config.sample = product ? 8 : 1;
	check(prof_cuda_open(0, &config, &gpu));
	check(prof_gpu_begin(gpu, 1));
	if (product)
		run_multiply();
	else
		run_serve(device.multiProcessorCount, deadlock);
	check(prof_gpu_close(gpu, prof_deadline(60 * SECOND)));
	return 0;
}
