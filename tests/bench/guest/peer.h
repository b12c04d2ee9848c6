/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the kernel producers of the peers share with their consumer. */
#ifndef PROFRING_BENCH_PEER_H
#define PROFRING_BENCH_PEER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PEER_BUFFER_SIZE 32768
#define PEER_BUFFERS 64
#define PEER_BUFFER_RECORDS (PEER_BUFFER_SIZE / sizeof(struct peer_record))

struct peer_record {
	__u64 number, time, task, value;
};

/* Produce this many records, with __relay_write() or with relay_reserve(). */
#define PEER_RELAY_WRITE _IO('b', 1)
#define PEER_RELAY_RESERVE _IO('b', 2)
/* Gives back this many sub-buffers; returns how many were ever finished. */
#define PEER_RELAY_CONSUME _IO('b', 3)

/* The provider's command: produce this many records, as the run PEER_RUN. */
#define PEER_PRODUCE 1
#define PEER_RUN 1

#endif
