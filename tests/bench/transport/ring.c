// SPDX-License-Identifier: MIT
/*
 * The limit: a head, a tail and nothing else. No descriptors, no validation,
 * no ledger. The consumer spins, or with wait=uring sleeps on an eventfd that
 * the producer writes for every buffer. With gather=NS it stays off the
 * producer's cache lines for that long after a small batch, as profring does.
 * With prefetch=BYTES the producer asks for a buffer's lines first, likewise.
 */
#include <errno.h>
#include <liburing.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "transport/transport.h"

static struct {
	struct shape shape;
	char *pool;
	int doorbell;
	unsigned int prefetch_bytes;
	uint64_t gather_ns;
	pthread_t thread;
	atomic_bool stop;

	atomic_uint tail __cacheline_aligned;
	atomic_uint head __cacheline_aligned;
	atomic_uint finished __cacheline_aligned;
	unsigned int sent __cacheline_aligned, known_head;
} ring;

static struct record *buffer_at(unsigned int position)
{
	size_t index = position & (2 * ring.shape.slots - 1);

	return (void *)(ring.pool + index * ring.shape.buffer_size);
}

static void arm(struct io_uring *uring)
{
	io_uring_prep_poll_multishot(io_uring_get_sqe(uring), ring.doorbell,
				     POLLIN);
	bench_check(io_uring_submit(uring), "io_uring_submit");
}

static void wait_for_doorbell(struct io_uring *uring)
{
	struct io_uring_cqe *cqe;
	bool more;

	if (io_uring_wait_cqe(uring, &cqe))
		return;
	more = cqe->flags & IORING_CQE_F_MORE;
	io_uring_cqe_seen(uring, cqe);
	if (!more)
		arm(uring);
}

static void *consume(void *unused)
{
	unsigned int head = 0, tail, batch;
	struct io_uring uring;

	pthread_setname_np(pthread_self(), "consumer");
	if (ring.doorbell >= 0) {
		/* The quickest way to be woken, where the kernel has it. */
		if (io_uring_queue_init(8, &uring,
					IORING_SETUP_SINGLE_ISSUER |
						IORING_SETUP_DEFER_TASKRUN))
			bench_check(io_uring_queue_init(8, &uring, 0),
				    "io_uring_queue_init");
		arm(&uring);
	}
	while (!atomic_load_explicit(&ring.stop, memory_order_relaxed)) {
		tail = atomic_load_explicit(&ring.tail, memory_order_acquire);
		if (tail == head) {
			if (ring.doorbell >= 0)
				wait_for_doorbell(&uring);
			else
				prof_cpu_relax();
			continue;
		}
		/* The pool's other half is free, so room can be given first. */
		atomic_store_explicit(&ring.head, tail, memory_order_release);
		for (batch = tail - head; head != tail; head++)
			collect(0, buffer_at(head), ring.shape.records);
		atomic_store_explicit(&ring.finished, head,
				      memory_order_release);
		if (ring.gather_ns && batch < ring.shape.slots / 2)
			bench_spin_for(ring.gather_ns);
	}
	if (ring.doorbell >= 0)
		io_uring_queue_exit(&uring);
	return NULL;
}

static void ring_open(const struct shape *shape)
{
	const char *wait = bench_word("wait", "spin");

	if (shape->lanes != 1)
		bench_fail("the bare ring has one lane");
	ring.shape = *shape;
	ring.pool = bench_alloc((size_t)2 * shape->slots * shape->buffer_size);
	ring.gather_ns = bench_number("gather", 0);
	ring.prefetch_bytes = bench_number("prefetch", 0);
	ring.doorbell = -1;
	if (!strcmp(wait, "uring")) {
		ring.doorbell = eventfd(0, EFD_CLOEXEC);
		if (ring.doorbell < 0)
			bench_check(-errno, "eventfd");
	}
	bench_fact("wait", ring.doorbell >= 0 ? "uring" : "spin");
	bench_check(-pthread_create(&ring.thread, NULL, consume, NULL),
		    "pthread_create");
}

static void ring_send(unsigned int lane, uint64_t first_number)
{
	const unsigned int prefetch_bytes = ring.prefetch_bytes;
	struct record *records;

	while (ring.sent - ring.known_head >= ring.shape.slots) {
		ring.known_head =
			atomic_load_explicit(&ring.head, memory_order_acquire);
		if (ring.sent - ring.known_head >= ring.shape.slots)
			prof_cpu_relax();
	}
	records = buffer_at(ring.sent);
	for (unsigned int at = 0; at < prefetch_bytes; at += 64)
		prof_port_prefetch_write((char *)records + at);
	fill_buffer(&ring.shape, records, first_number);
	atomic_store_explicit(&ring.tail, ++ring.sent, memory_order_release);
	if (ring.doorbell >= 0)
		eventfd_write(ring.doorbell, 1);
}

static void ring_quiesce(void)
{
	while (atomic_load(&ring.finished) != ring.sent)
		prof_cpu_relax();
}

static void ring_close(void)
{
	atomic_store(&ring.stop, true);
	if (ring.doorbell >= 0)
		eventfd_write(ring.doorbell, 1);
	pthread_join(ring.thread, NULL);
	free(ring.pool);
}

const struct transport ring_transport = {
	.name = "ring",
	.open = ring_open,
	.send = ring_send,
	.quiesce = ring_quiesce,
	.close = ring_close,
};
