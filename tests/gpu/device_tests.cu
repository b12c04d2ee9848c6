// SPDX-License-Identifier: MIT
/* The scenes of device.sh. Each checks its own ledgers. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <profring/spans.h>

#include "device.cuh"

#define BLOCKS 256
#define THREADS 128
#define STREAMS 4

/* Only each warp's first thread records, and it counts its own marks. */
__global__ static void diverge(struct prof_gpu_arg profile,
			       unsigned long long *marks)
{
	const uint32_t luck =
		(blockIdx.x * THREADS + threadIdx.x) * 2654435761U;
	const bool first = threadIdx.x % 32 == 0;

	PROF_WARP(warp, profile);
	PROF_WARP_SPAN(&warp, BLOCK);
	atomicAdd(marks, first ? 2 : 0);
	for (uint32_t i = 0; i < luck >> 26; i++) {
		if (luck >> i % 24 & 1) {
			PROF_WARP_SPAN(&warp, LOAD);
			atomicAdd(marks, first ? 2 : 0);
			if (i == (luck >> 20 & 63))
				return;
		} else {
			prof_warp_instant(&warp, ITEM, i);
			atomicAdd(marks, first ? 1 : 0);
		}
	}
}

/* Stands in a span until the host, in mapped memory, orders a trap or an end. */
__global__ static void obey(struct prof_gpu_arg profile, volatile int *order)
{
	PROF_WARP(warp, profile);
	PROF_WARP_SPAN(&warp, WAIT);
	while (!*order)
		__nanosleep(10000);
	if (*order < 0)
		__trap();
}

static void expect(const struct prof_ledger *ledger, uint64_t marks)
{
	if (ledger->counts.produced != marks)
		errx(3, "the ledger has %" PRIu64 " marks, and not %" PRIu64,
		     ledger->counts.produced, marks);
}

static void streams(struct prof_gpu *gpu)
{
	unsigned long long *marks, made;
	struct prof_ledger ledger;
	void *queues[STREAMS];

	check_cuda(cudaMalloc(&marks, sizeof(made)), "allocate");
	check_cuda(cudaMemset(marks, 0, sizeof(made)), "clear");
	check_cuda(cudaDeviceSynchronize(), "clear");
	for (void *&queue : queues) {
		queue = new_stream();
		diverge<<<BLOCKS, THREADS, 0,
			  (cudaStream_t)queue>>>(prof_gpu_launch(gpu,
								 "diverge"),
						 marks);
	}
	check(prof_gpu_end(gpu, queues, STREAMS, PATIENCE, &ledger));
	check_cuda(cudaMemcpy(&made, marks, sizeof(made),
			      cudaMemcpyDeviceToHost),
		   "read the count");
	expect(&ledger, made);
}

/* The capture lasts while another stream's marks are being fetched. */
static void graphs(struct prof_gpu *gpu)
{
	cudaStream_t busy = new_stream(), stream = new_stream();
	struct prof_ledger ledger;
	cudaGraphExec_t replay;
	cudaGraph_t graph;

	paced<<<8, 32, 0, busy>>>(prof_gpu_launch(gpu, "beside"), 50000, 10000);
	check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal),
		   "begin a capture");
	paced<<<8, 32, 0, stream>>>(prof_gpu_launch(gpu, "replayed"), 100,
				    1000);
	check(prof_gpu_flush(gpu, PATIENCE));
	usleep(1200000);
	check_cuda(cudaStreamEndCapture(stream, &graph), "end the capture");
	check_cuda(cudaGraphInstantiate(&replay, graph, 0), "make the graph");
	ledger = end_run(gpu, busy);
	expect(&ledger, 8 * 2 * 50000);
	for (uint32_t sample = 1; sample <= 2; sample++) {
		check(prof_gpu_sample(gpu, sample));
		check(prof_gpu_begin(gpu, 1 + sample));
		for (int i = 0; i < 10; i++)
			check_cuda(cudaGraphLaunch(replay, stream), "replay");
		ledger = end_run(gpu, stream);
		expect(&ledger, 10 * 8 * 2 * 100 / sample);
	}
}

static void run_paced(struct prof_gpu *gpu, uint32_t spans, uint64_t ns)
{
	cudaStream_t stream = new_stream();
	struct prof_ledger ledger;

	/* So that the kernel's code is loaded before the host's span begins. */
	paced<<<1, 32, 0, stream>>>(prof_gpu_arg(), 0, 0);
	check_cuda(cudaStreamSynchronize(stream), "run a kernel");
	PROF_SPAN("launch");
	paced<<<64, 32, 0, stream>>>(prof_gpu_launch(gpu, "paced"), spans, ns);
	ledger = end_run(gpu, stream);
	expect(&ledger, 64ULL * 2 * spans);
}

static void devices(struct prof_gpu *gpu)
{
	struct prof_gpu *second = open_gpu(1, 0);

	check(prof_gpu_begin(second, 1));
	run_paced(gpu, 100, 1000);
	check_cuda(cudaSetDevice(1), "choose the second GPU");
	run_paced(second, 200, 1000);
	check(prof_gpu_close(second, PATIENCE));
}

static void mishap(struct prof_gpu *gpu, const char *scene)
{
	cudaStream_t stream = new_stream();
	struct prof_ledger ledger = {};
	volatile int *order;

	check_cuda(cudaHostAlloc((void **)&order, sizeof(*order),
				 cudaHostAllocMapped),
		   "allocate");
	*order = 0;
	obey<<<8, 32, 0, stream>>>(prof_gpu_launch(gpu, "obey"), order);
	while (ledger.counts.delivered < 8) {
		check(prof_gpu_flush(gpu, PATIENCE));
		check(prof_run_ledger(prof_gpu_stream(gpu), 1, &ledger));
	}
	if (!strcmp(scene, "kill"))
		raise(SIGKILL);
	*order = strcmp(scene, "trap") ? 1 : -1;
	if (!strcmp(scene, "reset")) {
		check_cuda(cudaDeviceReset(), "reset the GPU");
		stream = NULL;
	}
	if (!prof_cuda_end(gpu, stream, PATIENCE, &ledger))
		errx(3, "the run has ended as if nothing had happened");
}

int main(int argc, char **argv)
{
	const char *scene = argc == 2 ? argv[1] : "";
	struct prof_gpu *gpu = open_gpu(0, strcmp(scene, "small") ? 0 : 8192);

	check(prof_gpu_begin(gpu, 1));
	if (!strcmp(scene, "streams"))
		streams(gpu);
	else if (!strcmp(scene, "graphs"))
		graphs(gpu);
	else if (!strcmp(scene, "devices"))
		devices(gpu);
	else if (!strcmp(scene, "small"))
		run_paced(gpu, 10000, 0);
	else if (!strcmp(scene, "times"))
		run_paced(gpu, 100, 100000);
	else if (!strcmp(scene, "trap") || !strcmp(scene, "reset") ||
		 !strcmp(scene, "kill"))
		mishap(gpu, scene);
	else
		errx(2, "there is no scene '%s'", scene);
	check(prof_gpu_close(gpu, PATIENCE));
	return 0;
}
