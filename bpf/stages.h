/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The maps of the stage probes. bpftool prints these names from BTF, so they
 * are chosen for the reader of a dump. Members may be appended, but those of
 * prof_stages and prof_streams keep their names and places.
 */
#ifndef PROF_BPF_STAGES_H
#define PROF_BPF_STAGES_H

#include <linux/types.h>

#include "journey.h"

/*
 * Each stage's name and the point at which it ends. Only the BPF side makes
 * enumerators of the names, which are too common for any larger program.
 */
/* clang-format off */
#define PROF_EACH_STAGE(f)			\
	f(doorbell, PROF_POINT_DOORBELL)	\
	f(wakeup, PROF_POINT_WAKEUP)		\
	f(publish, PROF_POINT_LOOK)		\
	f(peek, PROF_POINT_PEEK)		\
	f(copy, PROF_POINT_COPY)		\
	f(ack, PROF_POINT_ACK)			\
	f(refill, PROF_POINT_REFILL)		\
	f(deliver, PROF_POINT_DELIVER)		\
	f(done, PROF_POINT_DONE)		\
	f(cut_arm, PROF_POINT_CUT_ARMED)	\
	f(cut_stage1, PROF_POINT_CUT_STAGE1)	\
	f(cut_stage2, PROF_POINT_CUT_STAGE2)
/* clang-format on */

#define PROF_STAGES 12

#ifdef __bpf__
#define PROF_STAGE_ENUMERATOR(name, point) name = (point),
enum prof_stage {
	PROF_EACH_STAGE(PROF_STAGE_ENUMERATOR)
};
#endif

/* The key of prof_stages and of prof_fine. */
struct prof_stage_key {
	__u64 stream;
#ifdef __bpf__
	enum prof_stage stage;
#else
	__u32 stage;
#endif
} __attribute__((packed, aligned(4)));

/* prof_stages. Each duration is in the first bucket that fits it. */
struct prof_stage_value {
	__u64 count;
	__u64 total_ns;
	__u64 max_ns;
	__u64 under_1us, under_3us, under_10us, under_30us;
	__u64 under_100us, under_300us, under_1ms, under_3ms;
	__u64 under_10ms, under_30ms, under_100ms, under_300ms;
	__u64 under_1s, longer;
};

/*
 * prof_fine: the same durations in 16 buckets for each power of two, up to
 * 2^40 ns, for percentiles. Too long for a dump, hence a map of its own.
 */
#define PROF_FINE_SUB_BITS 4
#define PROF_FINE_MAX_LOG2 40
#define PROF_FINE_BUCKETS \
	((PROF_FINE_MAX_LOG2 - PROF_FINE_SUB_BITS + 1) << PROF_FINE_SUB_BITS)

struct prof_fine_value {
	__u64 buckets[PROF_FINE_BUCKETS];
};

static inline __u32 prof_fine_bucket(__u64 ns)
{
	__u32 shift = 0, step;

	if (ns >> PROF_FINE_MAX_LOG2)
		return PROF_FINE_BUCKETS - 1;
	/* BPF cannot count leading zeros. */
	for (step = 32; step; step /= 2)
		if (ns >> (shift + step) >> PROF_FINE_SUB_BITS)
			shift += step;
	return (shift << PROF_FINE_SUB_BITS) + (ns >> shift);
}

/* The least duration that falls in @bucket. */
static inline __u64 prof_fine_floor(__u32 bucket)
{
	__u32 octave = bucket >> PROF_FINE_SUB_BITS;
	__u32 shift = octave ? octave - 1 : 0;

	return (__u64)(bucket - (shift << PROF_FINE_SUB_BITS)) << shift;
}

/* prof_streams, keyed by the stream's id. */
struct prof_stream_value {
	__u32 pid;
	char comm[20];
	__u64 readback_old;
	__u64 readback_new;
	__u64 readback_unknown;
	__u64 quarantines;
	__u64 starved_lanes;
	__u64 unjoined; /* points whose stage has no known start */
};

/* prof_state has this one entry. */
struct prof_state_value {
	__u32 sample_every;
	__u32 module_doorbells; /* whether the tracepoint is attached */
	__u64 dropped; /* what no map had room for */
	__u64 misses_at_clear; /* prof_kdoorbell's, which cannot be reset */
	__u64 estimated; /* sampled buffers that others were timed for */
};

#endif /* PROF_BPF_STAGES_H */
