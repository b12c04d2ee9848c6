// SPDX-License-Identifier: MIT
/* The consumers of relay and of the BPF ring buffer. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernel_producer/consumer.h"

#define RELAY "/sys/kernel/debug/bench_relay/"
#define RING_SIZE ((size_t)PEER_BUFFER_SIZE * PEER_BUFFERS)
#define WAIT_MS 10

static struct {
	pthread_t thread;
	uint64_t count, start;
	unsigned long command;
	int fd;
} producer;

static long checked(long result, const char *what)
{
	return bench_check(result < 0 ? -errno : result, what);
}

static void start_producer(void *(*produce)(void *), uint64_t count)
{
	producer.count = count;
	producer.start = bench_now_ns();
	bench_check(-pthread_create(&producer.thread, NULL, produce, NULL),
		    "pthread_create");
}

static uint64_t join_producer(void)
{
	pthread_join(producer.thread, NULL);
	return bench_now_ns() - producer.start;
}

static void *produce_relay(void *unused)
{
	bench_pin_to_device();
	checked(ioctl(producer.fd, producer.command, producer.count), "relay");
	return NULL;
}

static struct pollfd open_relay(unsigned long command)
{
	producer.command = command;
	producer.fd = (int)checked(open(RELAY "control", O_RDWR), RELAY);
	return (struct pollfd){
		.fd = (int)checked(open(RELAY "data0", O_RDONLY), RELAY),
		.events = POLLIN,
	};
}

uint64_t consume_relay_read(uint64_t count)
{
	struct pollfd data = open_relay(PEER_RELAY_WRITE);
	uint64_t *copy = bench_alloc(PEER_BUFFER_SIZE), next = 0;
	long got;

	start_producer(produce_relay, count);
	while (next < count) {
		poll(&data, 1, WAIT_MS);
		got = checked(read(data.fd, copy, PEER_BUFFER_SIZE), "read");
		next = check_records(copy, got / sizeof(struct peer_record),
				     next);
	}
	return join_producer();
}

uint64_t consume_relay_mmap(uint64_t count)
{
	struct pollfd data = open_relay(PEER_RELAY_RESERVE);
	char *ring = mmap(NULL, RING_SIZE, PROT_READ, MAP_SHARED | MAP_POPULATE,
			  data.fd, 0);
	long consumed = 0, finished, owed = 0;
	uint64_t next = 0;

	checked(ring == MAP_FAILED ? -1 : 0, "mmap");
	start_producer(produce_relay, count);
	while (next < count) {
		finished = checked(ioctl(producer.fd, PEER_RELAY_CONSUME, owed),
				   "relay");
		owed = finished - consumed;
		if (!owed)
			poll(&data, 1, WAIT_MS);
		for (; consumed < finished; consumed++)
			next = check_records((void *)(ring +
						      consumed % PEER_BUFFERS *
							      PEER_BUFFER_SIZE),
					     PEER_BUFFER_RECORDS, next);
	}
	return join_producer();
}

static void *produce_ringbuf(void *unused)
{
	__u64 range[2] = { 0, producer.count };
	struct bpf_test_run_opts run = { .sz = sizeof(run),
					 .ctx_in = range,
					 .ctx_size_in = sizeof(range) };

	bench_pin_to_device();
	for (; range[0] < range[1]; range[0] += run.retval)
		bench_check(bpf_prog_test_run_opts(producer.fd, &run),
			    "BPF_PROG_TEST_RUN");
	return NULL;
}

static int take_record(void *context, void *record, size_t size)
{
	uint64_t *next = context;

	*next = check_records(record, 1, *next);
	return 0;
}

uint64_t consume_ringbuf(uint64_t count)
{
	struct bpf_object *object = bpf_object__open("/in/ringbuf.bpf.o");
	struct ring_buffer *ring;
	uint64_t next = 0;

	bench_check(object ? bpf_object__load(object) : -errno,
		    "ringbuf.bpf.o");
	producer.fd =
		bpf_program__fd(bpf_object__find_program_by_name(object,
								 "produce"));
	ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object,
								"records"),
				take_record, &next, NULL);
	checked(ring ? 0 : -1, "ring_buffer__new");
	start_producer(produce_ringbuf, count);
	while (next < count)
		bench_check(ring_buffer__poll(ring, WAIT_MS),
			    "ring_buffer__poll");
	return join_producer();
}
