// SPDX-License-Identifier: MIT
/* The consumer of the device that guest/bench_provider.c registers. */
#include <errno.h>
#include <sys/ioctl.h>

#include <profring/ioctl.h>

#include "kernel_producer/consumer.h"
#include "support/rig.h"

static int take_buffer(void *context, const struct prof_buffer *buffer)
{
	uint64_t *next = context;

	*next = check_records(buffer->records, buffer->count, *next);
	return 0;
}

uint64_t consume_profring(uint64_t count)
{
	struct prof_ioc_command produce = { .size = sizeof(produce),
					    .command = PEER_PRODUCE,
					    .length = sizeof(count),
					    .data = (uintptr_t)&count };
	uint64_t next = 0, ns;
	struct rig rig;

	rig_configure(&rig, 1, 1, PEER_BUFFERS, PEER_BUFFER_SIZE);
	/* Like the peers' producers, this one may fill all of the memory. */
	rig.kind.buffers = PEER_BUFFERS;
	rig.config.device = "/dev/prof1";
	rig.config.collect = take_buffer;
	rig.config.context = &next;
	rig_check(prof_stream_open(&rig.config, &rig.stream));
	rig_check(prof_run_begin(rig.stream, PEER_RUN, PROF_ALL_KINDS));

	ns = bench_now_ns();
	bench_pin_to_device();
	if (ioctl(rig_info(&rig).fd, PROF_IOC_COMMAND, &produce))
		bench_check(-errno, "PROF_IOC_COMMAND");
	rig_finish(&rig, PEER_RUN);
	ns = bench_now_ns() - ns;
	rig_check(prof_stream_close(rig.stream, rig_deadline()));
	if (next != count)
		bench_fail("the last records are missing");
	return ns;
}
