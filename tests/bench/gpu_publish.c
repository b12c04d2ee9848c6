// SPDX-License-Identifier: MIT
/* The CPU time that the host takes to fetch, date and publish a GPU's marks. */
#include <profring/gpu.h>
#include <profring/warp.h>

#include "support/bench.h"

#define MARKS 1000000 /* between two polls */
#define ROUNDS 12

static int ignore(void *context, const struct prof_buffer *buffer)
{
	return 0;
}

static void kernel(struct prof_gpu_arg profile, uint64_t marks)
{
	PROF_WARP(warp, profile);
	for (uint64_t i = 0; i < marks; i += 2) {
		prof_warp_begin(&warp, 0);
		prof_warp_end(&warp);
	}
}

static void check(int result)
{
	if (result < 0)
		bench_fail("%s", prof_last_error());
}

int main(int argc, char **argv)
{
	const struct prof_gpu_config config = { .size = sizeof(config),
						.flags = PROF_GPU_MANUAL,
						.collect = ignore };
	uint64_t warps, ns = 0, marks;
	struct prof_ledger ledger;
	struct prof_gpu *gpu;

	bench_init(argc, argv);
	warps = bench_number("warps", 500);
	marks = bench_number("marks", MARKS / warps);
	check(prof_gpu_open_cpu(&config, &gpu));
	check(prof_gpu_begin(gpu, 1));
	for (int round = 0; round < ROUNDS; round++) {
		struct prof_gpu_arg profile = prof_gpu_launch(gpu, "bench");

		for (uint64_t i = 0; i < warps; i++)
			kernel(profile, marks);
		ns -= bench_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		check(prof_gpu_poll(gpu));
		ns += bench_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	check(prof_gpu_end(gpu, NULL, 0, prof_deadline(30 * NS_PER_S),
			   &ledger));
	marks *= ROUNDS * warps;
	if (ledger.counts.delivered != marks)
		bench_fail("marks were lost");
	bench_metric("mark_ns", (double)ns / (double)marks);
	bench_metric("warp_ns", (double)ns / (double)(ROUNDS * warps));
	check(prof_gpu_close(gpu, prof_deadline(30 * NS_PER_S)));
	return bench_finish((double)marks, "marks");
}
