// SPDX-License-Identifier: MIT
/*
 * scaling [lanes=N queues=N runs=N slots=N burst=N]
 *
 * One thread publishes bursts of one-record buffers, on each lane in turn, and
 * steps a threadless stream. Lanes are dealt to the open runs.
 */
#include "support/rig.h"

#define BURSTS 1000
#define BUFFER_SIZE 128

static struct rig rig;
static uint64_t sent, collected;
static unsigned int burst;

static int collect(void *unused, const struct prof_buffer *buffer)
{
	collected += buffer->count;
	return 0;
}

static void send_burst(void)
{
	static unsigned int next;
	unsigned int i;

	for (i = 0; i < burst; i++) {
		struct prof_lane *lane = &rig.lanes[next];

		*(uint64_t *)rig_reserve(lane) = sent++;
		prof_commit(lane);
		prof_lane_flush(lane);
		if (++next == rig.kind.lanes)
			next = 0;
	}
}

/* Reports the median burst, which no other process has interrupted. */
static void measure(void)
{
	static uint64_t host_ns[BURSTS], both_ns[BURSTS];
	unsigned int i;

	for (i = 0; i < BURSTS; i++) {
		uint64_t start = bench_now_ns(), published, end;

		send_burst();
		published = bench_now_ns();
		while (collected != sent)
			rig_check(prof_stream_step(rig.stream));
		end = bench_now_ns();
		host_ns[i] = end - published;
		both_ns[i] = end - start;
	}
	bench_metric("host_ns", bench_percentile(host_ns, BURSTS, 50) / burst);
	bench_metric("both_ns", bench_percentile(both_ns, BURSTS, 50) / burst);
}

int main(int argc, char **argv)
{
	unsigned int i, runs;

	bench_init(argc, argv);
	burst = bench_number("burst", 1024);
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

	measure();
	for (i = 0; i < runs; i++) {
		rig_end(&rig, i + 1);
		rig_finish(&rig, i + 1);
	}
	rig_close(&rig);
	return bench_finish((double)sent, "buffer");
}
