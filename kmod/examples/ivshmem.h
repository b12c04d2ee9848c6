/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The BAR of the ivshmem example: a mailbox, and then one stream. */
#ifndef EXAMPLE_IVSHMEM_H
#define EXAMPLE_IVSHMEM_H

#include "job.h"

#define IVSHMEM_STREAM_OFFSET 4096U
#define IVSHMEM_TICK_HZ 1000000000U

/*
 * The firmware sets @serving, fences, and reads @stream again before it touches
 * the stream. So once the driver has cleared @stream and then seen @serving
 * clear, the firmware has stopped.
 */
struct ivshmem_mailbox {
	/* Written by the driver. */
	__u32 stream; /* a new number for each one; 0 asks for a stop */
	__u32 posted; /* counts jobs */
	struct example_job job;
	__u32 reserved[26];
	/* Written by the firmware. */
	__u32 serving;
	__u32 taken; /* counts jobs */
	__u64 now; /* in ticks */
};

#endif /* EXAMPLE_IVSHMEM_H */
