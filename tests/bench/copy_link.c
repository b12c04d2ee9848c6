// SPDX-License-Identifier: MIT
/*
 * copy_link [lanes=N slots=N size=BYTES buffers=N]
 *
 * Counts the operations of a link that takes 5 us for each, while the producer
 * fills its lanes in turn, flat out.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "support/rig.h"

#define OPERATION_NS (5 * NS_PER_US)
#define QUEUES 5
#define RUN 1

static struct rig rig;
static uint64_t *produced, *collected; /* records, of each lane */
static atomic_ullong reads, writes;

static int link_allocate(void *unused, size_t size, uint64_t *address)
{
	*address = (uintptr_t)bench_alloc(size);
	return 0;
}

static int link_free(void *unused, uint64_t address, size_t size)
{
	free((void *)(uintptr_t)address);
	return 0;
}

/* As a bus would: whole words, in rising order, after a delay. */
static void transfer(uint32_t *to, const uint32_t *from, size_t size)
{
	uint64_t end = bench_now_ns() + OPERATION_NS;
	size_t i;

	for (i = 0; i < size / sizeof(*to); i++)
		__atomic_store_n(&to[i],
				 __atomic_load_n(&from[i], __ATOMIC_ACQUIRE),
				 __ATOMIC_RELEASE);
	atomic_thread_fence(memory_order_seq_cst);
	while (bench_now_ns() < end)
		;
}

static int link_read(void *unused, void *to, uint64_t from, size_t size)
{
	transfer(to, (void *)(uintptr_t)from, size);
	reads++;
	return 0;
}

static int link_write(void *unused, uint64_t to, const void *from, size_t size)
{
	transfer((void *)(uintptr_t)to, from, size);
	writes++;
	return 0;
}

static int check_buffer(void *unused, const struct prof_buffer *buffer)
{
	const char *last = (const char *)buffer->records +
			   (size_t)(buffer->count - 1) * buffer->record_size;

	collected[buffer->lane] += buffer->count;
	if (*(const uint64_t *)last + 1 != collected[buffer->lane])
		bench_fail("lane %u lost or repeated a buffer", buffer->lane);
	return 0;
}

static void send_buffers(uint64_t count)
{
	uint64_t i;

	for (i = 0; i < count; i++) {
		unsigned int index = i % rig.kind.lanes;
		struct prof_lane *lane = &rig.lanes[index];

		do {
			*(uint64_t *)rig_reserve(lane) = produced[index]++;
			prof_commit(lane);
		} while (lane->count);
	}
}

int main(int argc, char **argv)
{
	static const struct prof_memory_ops link = {
		.size = sizeof(link),
		.allocate = link_allocate,
		.free = link_free,
		.read = link_read,
		.write = link_write,
	};
	uint64_t start, count;
	double buffers;

	bench_init(argc, argv);
	count = bench_number("buffers", 70000);
	rig_configure(&rig, QUEUES, bench_number("lanes", 350),
		      bench_number("slots", 8), bench_number("size", 4096));
	produced = bench_alloc(rig.kind.lanes * sizeof(*produced));
	collected = bench_alloc(rig.kind.lanes * sizeof(*collected));
	rig.config.link = PROF_LINK_COPY;
	rig.config.memory = &link;
	rig.config.collect = check_buffer;
	bench_pin_to_host();
	rig_open(&rig);
	rig_begin(&rig, RUN);
	bench_pin_to_device();

	/* From full lanes to full lanes, so that every refill is counted. */
	reads = 0;
	writes = 0;
	start = bench_now_ns();
	send_buffers(count);
	rig_end(&rig, RUN);
	rig_finish(&rig, RUN);
	buffers = (double)count;
	bench_metric("buffers_per_s",
		     buffers * 1e9 / (double)(bench_now_ns() - start));
	bench_metric("reads_per_buffer", (double)reads / buffers);
	bench_metric("writes_per_buffer", (double)writes / buffers);
	bench_metric("operations_per_buffer",
		     (double)(reads + writes) / buffers);
	rig_close(&rig);
	return bench_finish(buffers, "buffer");
}
