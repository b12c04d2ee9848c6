// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A kernel producer for the BPF ring buffer. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "peer.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PEER_BUFFER_SIZE *PEER_BUFFERS);
} records SEC(".maps");

/* Wakes the consumer once a buffer's worth, which beats the default. */
static long emit(__u32 index, __u64 *next)
{
	struct peer_record *record =
		bpf_ringbuf_reserve(&records, sizeof(*record), 0);
	__u64 number = *next;

	if (!record)
		return 1;
	*record = (struct peer_record){ number, 0, number, number };
	*next = ++number;
	bpf_ringbuf_submit(record, number % PEER_BUFFER_RECORDS ?
					   BPF_RB_NO_WAKEUP :
					   BPF_RB_FORCE_WAKEUP);
	return 0;
}

/* Numbers records from args[0] to args[1]; returns how many found room. */
SEC("raw_tp")
int produce(struct bpf_raw_tracepoint_args *context)
{
	__u64 first = context->args[0], left = context->args[1] - first;
	__u64 next = first;

	bpf_loop(left < 65536 ? left : 65536, emit, &next, 0);
	return next - first;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
