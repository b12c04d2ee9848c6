// SPDX-License-Identifier: MIT
/*
 * probe_cost [buffers=N]: one thread publishes buffers and drains them, so that
 * its CPU time holds all that the stage probes or the stamps add.
 */
#include "support/rig.h"

#define BATCH 16

static int collect(void *count, const struct prof_buffer *buffer)
{
	++*(uint64_t *)count;
	return 0;
}

static void send_buffers(struct rig *rig, uint64_t count)
{
	uint64_t i;

	for (i = 1; i <= count; i++) {
		*(uint64_t *)rig_reserve(rig->lanes) = i;
		prof_commit(rig->lanes);
		prof_lane_flush(rig->lanes);
		if (!(i % BATCH) || i == count)
			rig_check(prof_stream_step(rig->stream));
	}
}

int main(int argc, char **argv)
{
	uint64_t count, start, collected = 0;
	struct rig rig;

	bench_init(argc, argv);
	count = bench_number("buffers", 4096);
	rig_configure(&rig, 1, 1, 4 * BATCH, 4096);
	rig.config.mode = PROF_MODE_THREADLESS;
	rig.config.collect = collect;
	rig.config.context = &collected;
	rig_open(&rig);
	rig_begin(&rig, 1);
	send_buffers(&rig, count);

	start = bench_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	send_buffers(&rig, count);
	bench_metric("ns_per_buffer",
		     (double)(bench_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) /
			     (double)count);
	if (collected != 2 * count)
		bench_fail("the drain fell behind the measurement");

	rig_end(&rig, 1);
	rig_finish(&rig, 1);
	rig_close(&rig);
	return bench_finish((double)count, "buffers");
}
