// SPDX-License-Identifier: MIT
/*
 * What a stream allocates beyond its pool and its runs' ledgers: the heap, and
 * every other area of its layout, touched or not.
 */
#include <malloc.h>

#include <profring/layout.h>

#include "support/rig.h"

#define LANES 350
#define SLOTS 4
#define BUFFERS (2 * SLOTS * LANES)
#define RUN 1

static int collect(void *unused, const struct prof_buffer *buffer)
{
	return 0;
}

static size_t heap_in_use(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static double footprint(unsigned int lanes, unsigned int buffers)
{
	const struct prof_layout *layout;
	size_t bytes = heap_in_use();
	struct rig rig;

	rig_configure(&rig, 5, lanes, SLOTS, 128);
	rig.kind.buffers = buffers;
	rig.config.mode = PROF_MODE_THREADLESS;
	rig.config.collect = collect;
	rig_check(prof_stream_open(&rig.config, &rig.stream));
	layout = rig_info(&rig).layout;
	bytes = heap_in_use() - bytes;
	bytes += prof_layout_end(layout, PROF_AREA_NOTES) -
		 layout->area[PROF_AREA_POOL].size -
		 sizeof(struct prof_totals) * layout->shape.runs * lanes;

	rig_attach(&rig);
	rig_begin(&rig, RUN);
	*(uint64_t *)rig_reserve(rig.lanes) = 0;
	prof_commit(rig.lanes);
	rig_end(&rig, RUN);
	rig_finish(&rig, RUN);
	rig_close(&rig);
	return (double)bytes;
}

int main(int argc, char **argv)
{
	double base, more_buffers, more_of_both;

	bench_init(argc, argv);
	base = footprint(LANES, BUFFERS);
	more_buffers = footprint(LANES, 10 * BUFFERS);
	more_of_both = footprint(10 * LANES, 10 * BUFFERS);
	bench_metric("lane_bytes", (more_of_both - more_buffers) / (9 * LANES));
	bench_metric("buffer_bytes", (more_buffers - base) / (9 * BUFFERS));
	bench_metric("lane_and_buffers_bytes",
		     (more_of_both - base) / (9 * LANES));
	return bench_finish(1, "run");
}
