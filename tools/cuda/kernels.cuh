/* SPDX-License-Identifier: MIT */
/* The GPU's side: a workload whose blocks each record their own time. */
#ifndef PROF_CUDA_KERNELS_CUH
#define PROF_CUDA_KERNELS_CUH

#include <profring/crowd.h>

#define BLOCKS 10000
#define THREADS 256
#define LANES 256
#define QUEUES 16

struct block_record {
	uint64_t start;
	uint64_t end;
	uint32_t block;
	uint32_t multiprocessor;
	uint64_t checksum; /* of the rest, for the example's own audit */
};

/* In the GPU's memory. */
struct gpu_state {
	struct prof_producer producer;
	struct prof_crowd_queue queues[QUEUES];
	struct prof_crowd_lane lanes[LANES];
	int error;
	/* From reserving to committed, summed. */
	unsigned long long record_cycles;
};

__host__ __device__ static uint64_t checksum(const struct block_record *record)
{
	return (record->start * 31 + record->end) * 31 +
	       ((uint64_t)record->block << 32 | record->multiprocessor);
}

__device__ static void note_error(struct gpu_state *state, int err)
{
	if (err)
		atomicExch(&state->error, err);
}

/* These three run as one block, with a thread for each queue. */
__global__ static void set_up(struct gpu_state *state, const void *layout,
			      void *base)
{
	struct prof_crowd_queue *queue = &state->queues[threadIdx.x];
	int err;

	if (!threadIdx.x)
		state->error =
			prof_producer_init(&state->producer, layout, base);
	__syncthreads();
	if (!state->producer.layout)
		return;
	err = prof_crowd_queue_init(queue, &state->producer, threadIdx.x);
	for (uint32_t lane = threadIdx.x; !err && lane < LANES; lane += QUEUES)
		err = prof_crowd_lane_init(&state->lanes[lane], queue, 0, lane);
	note_error(state, err);
}

__global__ static void begin_run(struct gpu_state *state, uint64_t run)
{
	note_error(state, prof_crowd_begin(&state->queues[threadIdx.x], run));
}

__global__ static void end_run(struct gpu_state *state, uint64_t run)
{
	note_error(state, prof_crowd_end(&state->queues[threadIdx.x], run));
}

__global__ static void read_clock(uint64_t *ticks)
{
	*ticks = prof_port_clock((struct prof_producer *)NULL);
}

__device__ static void record_block(struct prof_crowd_lane *lane,
				    uint64_t start)
{
	struct block_record record = { start, prof_crowd_now(lane), blockIdx.x,
				       0, 0 };
	struct prof_ticket ticket;
	void *place = prof_crowd_reserve(lane, &ticket);

	if (!place)
		return;
	asm volatile("mov.u32 %0, %%smid;" : "=r"(record.multiprocessor));
	record.checksum = checksum(&record);
	*(struct block_record *)place = record;
	prof_crowd_commit(lane, &ticket);
}

/* The control is compiled with no trace of profring. */
enum instrument {
	PLAIN,
	RECORDED,
	RECORDED_AND_TIMED
};

/* Each thread iterates the logistic map. */
template <enum instrument mode>
__global__ static void workload(struct gpu_state *state, float *results,
				uint32_t steps)
{
	struct prof_crowd_lane *lane = &state->lanes[blockIdx.x % LANES];
	uint32_t thread = blockIdx.x * THREADS + threadIdx.x;
	float x = (thread + 1.0F) / (BLOCKS * THREADS + 2);
	uint64_t start = 0;
	long long cycles;

	if (mode != PLAIN)
		start = prof_crowd_now(lane);
	for (uint32_t i = 0; i < steps; i++)
		x = 3.9F * x * (1 - x);
	results[thread] = x;
	__syncthreads();
	if (mode == PLAIN || threadIdx.x)
		return;

	cycles = clock64();
	record_block(lane, start);
	if (mode == RECORDED_AND_TIMED)
		atomicAdd(&state->record_cycles, clock64() - cycles);
}

#endif /* PROF_CUDA_KERNELS_CUH */
