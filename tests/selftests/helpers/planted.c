// SPDX-License-Identifier: MIT
/*
 * planted none|collector|copy|wakeup MILLISECONDS
 *
 * A runtime with a copy link and an event loop of its own, one part of which is
 * slow. Each buffer is done before the next is published, so there is no
 * backlog. Each line of input is a number of buffers to send, and is answered
 * with the stream's id and the number of buffers in its ledger.
 */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <profring/profring.h>

#define SECOND UINT64_C(1000000000)

static const char *slow_part;
static useconds_t delay_us;
static uint8_t *device;
static uint64_t pool_offset = UINT64_MAX;

static void check(int err, const char *what)
{
	if (err >= 0)
		return;
	fprintf(stderr, "%s: %s (%s)\n", what, strerror(-err),
		prof_last_error());
	exit(1);
}

static void dawdle_if(const char *part)
{
	if (!strcmp(part, slow_part))
		usleep(delay_us);
}

static int device_allocate(void *context, size_t size, uint64_t *address)
{
	device = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	*address = 0;
	return device == MAP_FAILED ? -ENOMEM : 0;
}

static int device_free(void *context, uint64_t address, size_t size)
{
	return munmap(device, size) ? -errno : 0;
}

static int device_read(void *context, void *to, uint64_t from, size_t size)
{
	if (from >= pool_offset)
		dawdle_if("copy");
	memcpy(to, device + from, size);
	return 0;
}

static int device_write(void *context, uint64_t to, const void *from,
			size_t size)
{
	memcpy(device + to, from, size);
	return 0;
}

static int collect(void *context, const struct prof_buffer *buffer)
{
	dawdle_if("collector");
	return 0;
}

static void ring_doorbell(void *stream, uint32_t shard)
{
	check(prof_stream_doorbell(stream, shard), "doorbell");
}

static struct prof_stream *open_stream(void)
{
	static const struct prof_field field = { .name = "n",
						 .type = PROF_U64 };
	static const struct prof_kind kind = {
		.name = "planted",
		.fields = &field,
		.nr_fields = 1,
		.record_size = sizeof(uint64_t),
		.buffer_size = 4096,
	};
	static const struct prof_memory_ops memory = {
		.size = sizeof(memory),
		.allocate = device_allocate,
		.free = device_free,
		.read = device_read,
		.write = device_write,
	};
	const struct prof_config config = {
		.size = sizeof(config),
		.kinds = &kind,
		.nr_kinds = 1,
		.device = "embedded",
		.collect = collect,
		.link = PROF_LINK_COPY,
		.mode = PROF_MODE_THREADLESS,
		.memory = &memory,
	};
	struct prof_stream *stream;

	check(prof_stream_open(&config, &stream), "open");
	return stream;
}

static void step_until_idle(struct prof_stream *stream)
{
	struct pollfd wait = { prof_stream_poll_fd(stream), POLLIN, 0 };

	do
		check(prof_stream_step(stream), "step");
	while (poll(&wait, 1, 0) > 0);
}

static void send_buffer(struct prof_stream *stream, struct prof_lane *lane)
{
	struct pollfd wait = { prof_stream_poll_fd(stream), POLLIN, 0 };
	uint64_t *record = prof_reserve(lane);

	check(record ? 0 : -ENOBUFS, "reserve");
	*record = 1;
	prof_commit(lane);
	prof_lane_flush(lane);

	check(poll(&wait, 1, 10000) == 1 ? 0 : -ETIMEDOUT, "wait");
	dawdle_if("wakeup");
	step_until_idle(stream);
}

int main(int argc, char **argv)
{
	struct prof_info info = { .size = sizeof(info) };
	struct prof_producer producer;
	struct prof_stream *stream;
	struct prof_ledger ledger;
	struct prof_queue queue;
	struct prof_lane lane;
	char line[32];

	check(argc == 3 ? 0 : -EINVAL, "usage");
	slow_part = argv[1];
	delay_us = strtoul(argv[2], NULL, 10) * 1000;

	stream = open_stream();
	check(prof_stream_info(stream, &info), "info");
	pool_offset = info.layout->area[PROF_AREA_POOL].offset;
	check(prof_producer_init(&producer, device, device), "producer");
	producer.doorbell = ring_doorbell;
	producer.context = stream;
	check(prof_queue_init(&queue, &producer, 0), "queue");
	check(prof_lane_init(&lane, &queue, 0, 0, 0), "lane");

	check(prof_run_begin(stream, 1, PROF_ALL_KINDS), "begin");
	check(prof_queue_begin(&queue, 1), "join");
	step_until_idle(stream);
	while (fgets(line, sizeof(line), stdin)) {
		unsigned long buffers = strtoul(line, NULL, 10);

		while (buffers--)
			send_buffer(stream, &lane);
		check(prof_run_ledger(stream, 1, &ledger), "ledger");
		printf("%" PRIu64 " %" PRIu64 "\n", info.id,
		       ledger.counts.buffers);
		fflush(stdout);
	}
	check(prof_queue_end(&queue, 1), "end");
	check(prof_run_finish(stream, 1, prof_deadline(30 * SECOND), &ledger),
	      "finish");
	check(prof_stream_close(stream, prof_deadline(30 * SECOND)), "close");
	return ledger.verdict != PROF_VERDICT_COMPLETE;
}
