// SPDX-License-Identifier: MIT
/*
 * kernel_producer via=relay-read|relay-mmap|ringbuf|profring buffers=N
 *
 * Runs in a guest. One kernel thread produces numbered 32-byte records into
 * 2 MiB, waiting when that is full, and this process checks each.
 */
#include <string.h>

#include "kernel_producer/consumer.h"

static const struct consumer {
	const char *name;
	uint64_t (*run)(uint64_t count);
} consumers[] = { { "relay-read", consume_relay_read },
		  { "relay-mmap", consume_relay_mmap },
		  { "ringbuf", consume_ringbuf },
		  { "profring", consume_profring },
		  {} };

int main(int argc, char **argv)
{
	const struct consumer *via = consumers;
	uint64_t count;

	bench_init(argc, argv);
	while (via->name && strcmp(via->name, bench_word("via", "")) != 0)
		via++;
	if (!via->name)
		bench_fail("no such via=");
	count = bench_number("buffers", 4096) * PEER_BUFFER_RECORDS;
	bench_pin_to_host();
	bench_metric("records_per_s",
		     (double)count * 1e9 / (double)via->run(count));
	bench_fact("via", via->name);
	return bench_finish((double)count, "record");
}
