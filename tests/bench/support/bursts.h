/* SPDX-License-Identifier: MIT */
/* Times an operation in bursts, between which a consumer can catch up. */
#ifndef PROFRING_BENCH_BURSTS_H
#define PROFRING_BENCH_BURSTS_H

#include "support/bench.h"

#define BURST 8000
#define BURSTS 250

/* Reports the caller's CPU time for each of the BURST operations in @burst. */
static inline void bench_bursts(void (*burst)(void))
{
	uint64_t spent = 0;

	burst();
	for (int i = 0; i < BURSTS; i++) {
		uint64_t start;

		bench_sleep_until(bench_now_ns() + NS_PER_MS / 2);
		start = bench_clock_ns(CLOCK_THREAD_CPUTIME_ID);
		burst();
		spent += bench_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	}
	bench_metric("span_ns", (double)spent / BURST / BURSTS);
}

#endif
