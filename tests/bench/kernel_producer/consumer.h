/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_BENCH_CONSUMER_H
#define PROFRING_BENCH_CONSUMER_H

#include "guest/peer.h"
#include "support/bench.h"

/* Each has the kernel produce @count records, and returns the ns it took. */
uint64_t consume_relay_read(uint64_t count);
uint64_t consume_relay_mmap(uint64_t count);
uint64_t consume_ringbuf(uint64_t count);
uint64_t consume_profring(uint64_t count);

/* The collector's work in every arm. Returns the next number. */
static inline uint64_t check_records(const uint64_t *number, size_t count,
				     uint64_t next)
{
	for (; count--; number += sizeof(struct peer_record) / sizeof(*number))
		if (*number != next++)
			bench_fail("a record was lost or repeated");
	return next;
}

#endif
