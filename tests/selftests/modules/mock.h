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
