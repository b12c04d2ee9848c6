// SPDX-License-Identifier: MIT
/*
 * scaling [lanes=N queues=N runs=N slots=N]
 *
 * One thread publishes bursts of one-record buffers, on each lane in turn, and
 * steps a threadless stream. Lanes are dealt to the open runs.
 */
#include "support/rig.h"

#define BURST 1024
#define BUFFER_SIZE 128

static struct rig rig;
static uint64_t sent, collected;

static int collect(void *unused, const struct prof_buffer *buffer)
{
	collected += buffer->count;
	return 0;
}

static void send_burst(void)
{
	static unsigned int next;
	unsigned int i;

	for (i = 0; i < BURST; i++) {
		struct prof_lane *lane = &rig.lanes[next];

		*(uint64_t *)rig_reserve(lane) = sent++;
		prof_commit(lane);
		prof_lane_flush(lane);
		if (++next == rig.kind.lanes)
			next = 0;
	}
	while (collected != sent)
		rig_check(prof_stream_step(rig.stream));
}

/* CPU time, since nothing here waits. Returns the ns that a buffer took. */
static double send_for(uint64_t ns)
{
	uint64_t start = bench_clock_ns(CLOCK_THREAD_CPUTIME_ID), spent;
	uint64_t first = sent;

	do {
		send_burst();
		spent = bench_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spent < ns);
	return (double)spent / (double)(sent - first);
}

int main(int argc, char **argv)
{
	unsigned int i, runs;

	bench_init(argc, argv);
	runs = bench_number("runs", 6);
	rig_configure(&rig, bench_number("queues", 5),
		      bench_number("lanes", 350), bench_number("slots", 4),
		      BUFFER_SIZE);
	rig.config.mode = PROF_MODE_THREADLESS;
	rig.config.collect = collect;
	bench_pin_to_device();
	rig_open(&rig);
	for (i = 0; i < runs; i++)
		rig_check(prof_run_begin(rig.stream, i + 1, PROF_ALL_KINDS));
	for (i = 0; i < rig.kind.lanes; i++)
		bench_check(prof_lane_begin(&rig.lanes[i], i % runs + 1),
			    "prof_lane_begin");

	send_for(50 * NS_PER_MS);
	bench_metric("buffer_ns", send_for(200 * NS_PER_MS));
	for (i = 0; i < runs; i++) {
		rig_end(&rig, i + 1);
		rig_finish(&rig, i + 1);
	}
	rig_close(&rig);
	return bench_finish((double)sent, "buffer");
}
