/* SPDX-License-Identifier: MIT */
/*
 * One workload over several transports. Each is given the same shape and
 * memory, writes the same records, and calls the same collector.
 */
#ifndef PROFRING_BENCH_TRANSPORT_H
#define PROFRING_BENCH_TRANSPORT_H

#include <stdatomic.h>

#include <profring/port.h>

#include "support/bench.h"

struct record {
	uint64_t number; /* from 0 in each lane */
	uint64_t time;
	uint64_t task, value;
};

enum stamping {
	STAMP_NONE,
	STAMP_EACH, /* with the CPU's counter, as a device would */
	STAMP_LAST, /* with CLOCK_MONOTONIC, just before publishing */
};

struct shape {
	unsigned int queues, lanes;
	unsigned int slots; /* free buffers a lane; the pool is twice that */
	unsigned int buffer_size, records; /* of one buffer */
	enum stamping stamping;
};

struct transport {
	const char *name;
	void (*open)(const struct shape *shape);
	/* Fills one buffer and publishes it, waiting for room if need be. */
	void (*send)(unsigned int lane, uint64_t first_number);
	/* Returns once the collector has had all that was sent. */
	void (*quiesce)(void);
	void (*close)(void);
};

extern const struct transport ring_transport, poller_transport,
	profring_transport;

void collect(unsigned int lane, const struct record *records,
	     unsigned int count);

static inline void write_record(struct record *record, uint64_t number,
				uint64_t time)
{
	record->number = number;
	record->time = time;
	record->task = number;
	record->value = number;
}

/*
 * Records come from separate events, so the compiler may not merge one's
 * stores with the next one's. prof_commit() has the same barrier.
 */
static inline void append_record(struct record *record, uint64_t number,
				 uint64_t time)
{
	write_record(record, number, time);
	atomic_signal_fence(memory_order_seq_cst);
}

static inline void fill_buffer(const struct shape *shape,
			       struct record *records, uint64_t number)
{
	unsigned int i, count = shape->records;

	if (shape->stamping == STAMP_EACH) {
		for (i = 0; i < count; i++)
			append_record(&records[i], number + i,
				      prof_host_clock(PROF_CLOCK_CPU));
		return;
	}
	for (i = 0; i < count; i++)
		append_record(&records[i], number + i, 0);
	if (shape->stamping == STAMP_LAST)
		records[count - 1].time = bench_now_ns();
}

#endif
