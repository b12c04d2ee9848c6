// SPDX-License-Identifier: MIT
/* device_bench SUMMARY: what marks cost on a GPU, each beside its control. */
#include <stdio.h>

#include "device.cuh"

#define REPEATS 21
#define MARKS 100000
#define BLOCKS 10000
#define THREADS 256
#define STEPS 1000
#define STREAM_SECONDS 10
#define STREAM_RATE 1.02e8 /* marks a second that the kernel aims at */

static struct prof_gpu *gpu;
static cudaStream_t stream;
static uint64_t runs;
static FILE *summary;
static bool missed;

/* One warp's cycles for MARKS marks, or for as many clock reads and stores. */
template <bool traced>
__global__ static void cost(struct prof_gpu_arg profile, prof_gpu_word *slots,
			    prof_gpu_word *cycles)
{
	prof_gpu_word start;

	PROF_WARP_IF(warp, profile, traced, PROF_EACH_WARP);
	start = prof_warp_cycles();
#pragma unroll 1
	for (int i = 0; i < MARKS; i += 2) {
		prof_warp_begin(&warp, WORK);
		prof_warp_end(&warp);
		for (int n = 0; !traced && n < 2; n++) {
			prof_gpu_word now = prof_warp_cycles();

			if (!threadIdx.x)
				prof_warp_store(&slots[i + n], now);
		}
	}
	if (!threadIdx.x)
		*cycles = prof_warp_cycles() - start;
}

static void target(const char *name, double ratio, double limit, bool at_most)
{
	static const char *comma = "";
	const bool met = at_most ? ratio <= limit : ratio >= limit;

	printf("%-56s %10.4g  at %s %g%s\n", name, ratio,
	       at_most ? "most" : "least", limit, met ? "" : "  MISSED");
	fprintf(summary,
		"%s\n {\"name\": \"%s\", \"ratio\": %.6g, \"target\": %g, \"met\": %s}",
		comma, name, ratio, limit, met ? "true" : "false");
	comma = ",";
	missed |= !met;
}

/* Gives what @work returns, from a run that has @marks and has lost none. */
template <typename function> static double in_run(uint64_t marks, function work)
{
	struct prof_ledger ledger;
	double result;

	check(prof_gpu_begin(gpu, ++runs));
	result = work();
	ledger = end_run(gpu, stream);
	if (ledger.verdict != PROF_VERDICT_COMPLETE ||
	    ledger.counts.produced != marks)
		errx(1, "a run that was to be timed is not whole");
	return result;
}

template <bool traced> static double mark_cycles(prof_gpu_word *slots)
{
	prof_gpu_word cycles;

	cost<traced><<<1, 32, 0, stream>>>(prof_gpu_launch(gpu, "cost"), slots,
					   slots + MARKS);
	check_cuda(cudaStreamSynchronize(stream), "run a kernel");
	check_cuda(cudaMemcpy(&cycles, slots + MARKS, sizeof(cycles),
			      cudaMemcpyDeviceToHost),
		   "read the cycles");
	return (double)cycles / MARKS;
}

static void measure_marks(void)
{
	std::vector<double> cycles, ratios;
	prof_gpu_word *slots;

	check_cuda(cudaMalloc(&slots, (MARKS + 1) * sizeof(*slots)),
		   "allocate");
	for (int i = 0; i < REPEATS; i++) {
		cycles.push_back(in_run(MARKS, [=] {
			return mark_cycles<true>(slots);
		}));
		ratios.push_back(cycles.back() / mark_cycles<false>(slots));
	}
	target("Cycles a mark, chunk changes included", quantile(cycles, 0.5),
	       40, true);
	target("A mark over a bare clock read and store", quantile(ratios, 0.5),
	       1.5, true);
}

template <bool traced> static void launch_iterate(float *results)
{
	iterate<traced>
		<<<BLOCKS, THREADS, 0, stream>>>(prof_gpu_launch(gpu,
								 "iterate"),
						 results, STEPS);
}

/* A run's edges are timed by how much they hold up a train of plain kernels. */
static void measure_kernel(void)
{
	std::vector<double> ratios, edges;
	float *results;

	check_cuda(cudaMalloc(&results, BLOCKS * THREADS * sizeof(float)),
		   "allocate");
	auto plain = [=] {
		return time_gpu(stream,
				[=] { launch_iterate<false>(results); });
	};
	auto traced = [=] {
		return time_gpu(stream, [=] { launch_iterate<true>(results); });
	};
	auto train = [=](int nr_runs) {
		return time_gpu(stream, [=] {
			for (int i = 0; i < 200; i++)
				launch_iterate<false>(results);
			for (int i = 0; i < nr_runs; i++) {
				check(prof_gpu_begin(gpu, ++runs));
				check(prof_gpu_end(gpu, NULL, 0, PATIENCE,
						   NULL));
			}
		});
	};

	for (int i = 0; i < REPEATS; i++) {
		double before = i % 2 ? plain() : 0;
		double us = in_run(2 * BLOCKS, traced);

		ratios.push_back(us / (i % 2 ? before : plain()));
		before = train(0);
		edges.push_back((train(20) - before) / 20);
	}
	target("A kernel with a span a block, over the same without",
	       quantile(ratios, 0.5), 1.01, true);
	target("Microseconds of the GPU to begin and end a run",
	       quantile(edges, 0.5), 20, true);
}

static void measure_streaming(int blocks)
{
	const uint64_t ns = 2 * 4 * blocks * 1e9 / STREAM_RATE;
	struct prof_ledger ledger;
	double us;

	check(prof_gpu_begin(gpu, ++runs));
	us = time_gpu(stream, [=] {
		paced<<<blocks, 4 * 32, 0, stream>>>(prof_gpu_launch(gpu,
								     "paced"),
						     STREAM_SECONDS * SECOND /
							     ns,
						     ns);
	});
	ledger = end_run(gpu, stream);
	target("Millions of marks a second delivered, for 10 s",
	       ledger.counts.delivered / us, 100, false);
	target("Marks lost meanwhile",
	       ledger.counts.produced - ledger.counts.delivered, 0, true);
}

int main(int argc, char **argv)
{
	cudaDeviceProp device;

	if (argc != 2)
		errx(2, "usage: device_bench SUMMARY");
	check_cuda(cudaGetDeviceProperties(&device, 0), "find a GPU");
	summary = fopen(argv[1], "w");
	if (!summary)
		err(1, "cannot write %s", argv[1]);
	stream = new_stream();
	gpu = open_gpu(0, 0);
	fprintf(summary, "{\"device\": \"%s\", \"targets\": [", device.name);
	measure_marks();
	measure_kernel();
	measure_streaming(device.multiProcessorCount);
	fputs("\n]}\n", summary);
	check(prof_gpu_close(gpu, PATIENCE));
	return fclose(summary) ? 1 : 3 * missed;
}
