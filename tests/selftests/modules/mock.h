/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The commands of mock_provider.ko, through which a test plays the device. */
#ifndef MOCK_H
#define MOCK_H

#include <linux/types.h>

#define MOCK_FILL 0xa5 /* what device memory holds at first */
#define MOCK_MEMORY (32 << 20)

enum mock_command {
	MOCK_POKE, /* struct mock_poke: writes the device's memory */
	MOCK_RING, /* __u32 shard */
	MOCK_IMPORT, /* struct mock_import: maps a dma-buf as a driver would */
	MOCK_CACHING, /* struct mock_caching */
};

/* The operations that can be held at the gate. */
#define MOCK_OPEN (1 << 0)
#define MOCK_GROW (1 << 1)
#define MOCK_START (1 << 2)
#define MOCK_STOP (1 << 3)
#define MOCK_TRANSFER (1 << 4)
#define MOCK_CLOCK (1 << 5)
#define MOCK_COMMAND (1 << 6)

struct mock_caching {
	__u64 address; /* in one of the caller's mappings */
	__u32 uncached; /* out: that mapping is */
	__u32 snoops; /* out: the device does */
};

struct mock_poke {
	__u64 offset;
	__u8 data[128];
};

struct mock_import {
	__u64 offset; /* of a word to read and then complement */
	__u64 mapped; /* out: bytes that the device can reach */
	__s32 fd;
	__u32 dma_bits;
	__u32 word; /* out */
	__u32 edu; /* import for QEMU's edu device, not for the mock's own */
};

#endif /* MOCK_H */
