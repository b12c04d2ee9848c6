// SPDX-License-Identifier: MIT
/* The producer's cost of an LTTng-UST event. lttng/session.sh runs it. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng/event.h"
#include "support/bench.h"

/* CPU time, so that LTTng is not charged for waiting on its consumer. */
static double emit(uint64_t count)
{
	uint64_t i, start = bench_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (i = 0; i < count; i++)
		lttng_ust_tracepoint(bench, record, i);
	return (double)(bench_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
}

int main(int argc, char **argv)
{
	uint64_t half;

	bench_init(argc, argv);
	half = bench_number("events", 0) / 2;
	if (!lttng_ust_tracepoint_enabled(bench, record))
		bench_fail("no LTTng session has enabled the event");
	bench_pin_to_device();
	emit(half);
	bench_metric("record_ns", emit(half) / (double)half);
	bench_fact("via", "lttng");
	return bench_finish((double)half, "record");
}
