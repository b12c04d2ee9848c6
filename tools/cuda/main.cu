// SPDX-License-Identifier: MIT
/*
 * Profiles a CUDA kernel's blocks, checks each record against the ledger, and
 * measures what recording cost, beside the same kernel without it.
 */
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <vector>

#include "check.cuh"
#include "kernels.cuh"
#include "memory.cuh"

#define PATIENCE_NS 30000000000ULL
#define CLOCK_READINGS 8

static const char usage[] =
	"Usage: profring-cuda [--link shared|copy] [--runs N] [--steps N]\n"
	"                     [--buffer-size BYTES] [-o FILE]\n";

struct example {
	enum prof_link_type link = PROF_LINK_SHARED;
	uint32_t runs = 20;
	uint32_t steps = 10000;
	uint32_t buffer_size = 4096;
	const char *output = NULL;

	struct prof_stream *stream = NULL;
	cudaStream_t kernels = NULL;
	struct gpu_state *state = NULL;
	void *layout = NULL;
	float *results = NULL;
	uint64_t *ticks = NULL;

	/* The collector's, until a run's cut is done. */
	uint8_t seen[BLOCKS] = {};
	uint64_t wrong = 0;
};

static void wait_for_gpu(struct example *example)
{
	check_cuda(cudaGetLastError(), "launch a kernel");
	check_cuda(cudaStreamSynchronize(example->kernels), "run a kernel");
}

static struct gpu_state *read_state(struct example *example)
{
	static struct gpu_state state;

	check_cuda(cudaMemcpy(&state, example->state, sizeof(state),
			      cudaMemcpyDeviceToHost),
		   "read the GPU's state");
	return &state;
}

static int audit(void *context, const struct prof_buffer *buffer)
{
	const struct block_record *record =
		(const struct block_record *)buffer->records;
	struct example *example = (struct example *)context;

	for (uint32_t i = 0; i < buffer->count; i++, record++)
		example->wrong += record->checksum != checksum(record) ||
				  record->block >= BLOCKS ||
				  record->block % LANES != buffer->core ||
				  record->end < record->start ||
				  example->seen[record->block]++;
	return 0;
}

static void open_stream(struct example *example)
{
	static const struct prof_field fields[] = {
		PROF_FIELD(struct block_record, start, PROF_U64,
			   PROF_ROLE_TIME),
		PROF_FIELD(struct block_record, end, PROF_U64, PROF_ROLE_END),
		PROF_FIELD(struct block_record, block, PROF_U32,
			   PROF_ROLE_NONE),
		PROF_FIELD(struct block_record, multiprocessor, PROF_U32,
			   PROF_ROLE_TRACK),
	};
	struct prof_memory_ops memory = gpu_memory(example->link);
	struct prof_config config = {};
	struct prof_kind kind = {};

	kind.name = "block";
	kind.fields = fields;
	kind.nr_fields = sizeof(fields) / sizeof(fields[0]);
	kind.record_size = sizeof(struct block_record);
	kind.lanes = LANES;
	kind.buffer_size = example->buffer_size;
	kind.policy = PROF_POLICY_BLOCK;

	config.size = sizeof(config);
	config.kinds = &kind;
	config.nr_kinds = 1;
	/* A kernel cannot interrupt the host. */
	config.flags = PROF_STREAM_NO_DOORBELL;
	config.queues = QUEUES;
	config.link = example->link;
	config.memory = &memory;
	config.tick_hz = 1000000000; /* %globaltimer */
	config.collect = audit;
	config.context = example;
	config.output = example->output;
	check(prof_stream_open(&config, &example->stream));
}

/* The pool is fixed, so the GPU can keep the tables in its own memory. */
static void connect_gpu(struct example *example)
{
	struct prof_info info = {};
	size_t size;
	int err;

	info.size = sizeof(info);
	check(prof_stream_info(example->stream, &info));
	size = info.layout->area[PROF_AREA_LAYOUT].size;
	check_cuda(cudaStreamCreateWithFlags(&example->kernels,
					     cudaStreamNonBlocking),
		   "make a stream");
	check_cuda(cudaMalloc(&example->layout, size), "allocate");
	check_cuda(cudaMalloc(&example->state, sizeof(*example->state)),
		   "allocate");
	check_cuda(cudaMalloc(&example->results,
			      BLOCKS * THREADS * sizeof(float)),
		   "allocate");
	check_cuda(cudaMallocHost(&example->ticks, sizeof(*example->ticks)),
		   "allocate");
	check_cuda(cudaMemsetAsync(example->state, 0, sizeof(*example->state),
				   example->kernels),
		   "clear");
	check_cuda(cudaMemcpyAsync(example->layout, (void *)info.address, size,
				   cudaMemcpyDefault, example->kernels),
		   "copy the layout");
	set_up<<<1, QUEUES, 0, example->kernels>>>(example->state,
						   example->layout,
						   (void *)info.address);
	wait_for_gpu(example);
	err = read_state(example)->error;
	if (err)
		errx(1, "the GPU cannot set its lanes up: %s", strerror(-err));
}

/* Brackets the GPU's clock with the host's, and keeps the tightest reading. */
static void pair_clocks(struct example *example)
{
	uint64_t best = UINT64_MAX, ticks = 0, host = 0;

	for (int i = 0; i < CLOCK_READINGS; i++) {
		uint64_t before = prof_deadline(0), took;

		read_clock<<<1, 1, 0, example->kernels>>>(example->ticks);
		wait_for_gpu(example);
		took = prof_deadline(0) - before;
		if (took < best) {
			best = took;
			ticks = *example->ticks;
			host = before + took / 2;
		}
	}
	check(prof_stream_add_clock(example->stream, ticks, host));
}

template <enum instrument mode>
static double time_workload(struct example *example)
{
	return time_gpu(example->kernels, [=] {
		workload<mode><<<BLOCKS, THREADS, 0,
				 example->kernels>>>(example->state,
						     example->results,
						     example->steps);
	});
}

static void audit_run(struct example *example, const struct prof_ledger *ledger)
{
	long seen = std::count(example->seen, example->seen + BLOCKS, 1);
	int error = read_state(example)->error;

	if (!error && !example->wrong && seen == BLOCKS &&
	    ledger->verdict == PROF_VERDICT_COMPLETE &&
	    ledger->counts.produced == BLOCKS) {
		memset(example->seen, 0, sizeof(example->seen));
		return;
	}
	fprintf(stderr,
		"profring-cuda: run %" PRIu64
		" is %s: %ld of %d blocks seen, %" PRIu64
		" records wrong, producer error %d\n",
		ledger->run, prof_verdict_name(ledger->verdict), seen, BLOCKS,
		example->wrong, error);
	exit(3);
}

/* Returns the workload's time, and in @edges that of beginning and ending. */
template <enum instrument mode>
static double profile(struct example *example, uint64_t run, double *edges)
{
	struct prof_ledger ledger;
	double us;

	check(prof_run_begin(example->stream, run, PROF_ALL_KINDS));
	*edges = time_gpu(example->kernels, [=] {
		begin_run<<<1, QUEUES, 0, example->kernels>>>(example->state,
							      run);
	});
	us = time_workload<mode>(example);
	*edges += time_gpu(example->kernels, [=] {
		end_run<<<1, QUEUES, 0, example->kernels>>>(example->state,
							    run);
	});
	pair_clocks(example);
	check(prof_run_finish(example->stream, run, prof_deadline(PATIENCE_NS),
			      &ledger));
	audit_run(example, &ledger);
	return us;
}

/* The first run warms up, and the last one times single records. */
static void measure(struct example *example)
{
	std::vector<double> plain, ratios, added, edges(example->runs);
	double unused;
	int khz;

	time_workload<PLAIN>(example);
	profile<RECORDED>(example, 1, &unused);
	for (uint32_t i = 0; i < example->runs; i++) {
		double before = i % 2 ? time_workload<PLAIN>(example) : 0;
		double us = profile<RECORDED>(example, 2 + i, &edges[i]);

		plain.push_back(i % 2 ? before : time_workload<PLAIN>(example));
		ratios.push_back(us / plain.back());
		added.push_back(us - plain.back());
	}
	profile<RECORDED_AND_TIMED>(example, 2 + example->runs, &unused);
	check_cuda(cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, 0),
		   "read the clock rate");

	printf("%u runs complete: %d blocks on %d lanes, each recorded once\n",
	       example->runs + 2, BLOCKS, LANES);
	printf("kernel without records  %.1f us\n", quantile(plain, 0.5));
	printf("with records            %.4f times that (quartiles %.4f, %.4f)\n",
	       quantile(ratios, 0.5), quantile(ratios, 0.25),
	       quantile(ratios, 0.75));
	printf("a record adds           %.2f ns to the kernel\n",
	       quantile(added, 0.5) * 1000 / BLOCKS);
	printf("and takes its thread    %.0f cycles (clock up to %d MHz)\n",
	       (double)read_state(example)->record_cycles / BLOCKS, khz / 1000);
	printf("beginning and ending    %.1f us a run\n", quantile(edges, 0.5));
}

static void bad_usage(const char *flag, const char *wanted)
{
	fprintf(stderr, "profring-cuda: %s takes %s, not '%s'\n%s", flag,
		wanted, optarg, usage);
	exit(2);
}

static uint32_t count(const char *flag)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (*end || !value || value > 100000000)
		bad_usage(flag, "a number from 1 to 100000000");
	return value;
}

static void parse(struct example *example, int argc, char **argv)
{
	static const struct option options[] = {
		{ "link", required_argument, NULL, 'l' },
		{ "runs", required_argument, NULL, 'r' },
		{ "steps", required_argument, NULL, 's' },
		{ "buffer-size", required_argument, NULL, 'b' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int flag;

	while ((flag = getopt_long(argc, argv, "o:h", options, NULL)) != -1) {
		if (flag == 'l' && !strcmp(optarg, "copy"))
			example->link = PROF_LINK_COPY;
		else if (flag == 'l' && !strcmp(optarg, "shared"))
			example->link = PROF_LINK_SHARED;
		else if (flag == 'l')
			bad_usage("--link", "shared or copy");
		else if (flag == 'r')
			example->runs = count("--runs");
		else if (flag == 's')
			example->steps = count("--steps");
		else if (flag == 'b')
			example->buffer_size = count("--buffer-size");
		else if (flag == 'o')
			example->output = optarg;
		else
			break;
	}
	if (flag == -1 && optind == argc)
		return;
	fputs(usage, flag == 'h' ? stdout : stderr);
	exit(flag == 'h' ? 0 : 2);
}

int main(int argc, char **argv)
{
	static struct example example;
	cudaDeviceProp device;

	parse(&example, argc, argv);
	check_cuda(cudaGetDeviceProperties(&device, 0), "find a GPU");
	open_stream(&example);
	connect_gpu(&example);
	pair_clocks(&example);
	printf("%s, %s link\n", device.name, prof_link_name(example.link));
	measure(&example);
	check(prof_stream_close(example.stream, prof_deadline(PATIENCE_NS)));
	cudaFreeHost(example.ticks);
	cudaFree(example.results);
	cudaFree(example.state);
	cudaFree(example.layout);
	cudaStreamDestroy(example.kernels);
	return 0;
}
