/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The statistics area, which observers map read-only. The stream's process
 * writes it, so nothing in it can be trusted. Counters only grow.
 */
#ifndef PROF_STATS_H
#define PROF_STATS_H

#include <profring/wire.h>

#define PROF_STATS_MAGIC 0x54535250U /* "PRST" */
#define PROF_STATS_VERSION 1U

enum prof_cause {
	PROF_LOST_NO_BUFFER, /* the lane had no buffer */
	PROF_LOST_RING_FULL, /* the ready ring had no room */
	PROF_LOST_UNREADABLE, /* the payload could not be copied */
	PROF_LOST_UNSETTLED, /* its acknowledgment is in doubt */
	PROF_LOST_OVERWRITTEN, /* the flight recorder dropped it */
	PROF_LOST_SINK_FAILED, /* the collector or the file write failed */
	PROF_LOST_UNACCOUNTED, /* missing, with no known cause */
	PROF_CAUSES
};

/* The length of arrays by cause, with room for more causes. */
#define PROF_CAUSE_SLOTS 12

enum prof_verdict {
	PROF_VERDICT_UNKNOWN,
	PROF_VERDICT_LOSSY,
	PROF_VERDICT_COMPLETE,
	PROF_VERDICTS
};

enum prof_link_type {
	PROF_LINK_SHARED,
	PROF_LINK_COPY
};

enum prof_wait {
	PROF_WAIT_URING,
	PROF_WAIT_POLL,
	PROF_WAIT_SPIN
};

enum prof_mode {
	PROF_MODE_INLINE, /* drain threads call the collector */
	PROF_MODE_THREADS, /* each shard has a collector thread too */
	PROF_MODE_THREADLESS, /* the runtime calls prof_stream_step() */
};

enum prof_queue_health {
	PROF_QUEUE_HEALTHY,
	PROF_QUEUE_STALLED, /* by its link; in a summary, also while it is losing */
	PROF_QUEUE_QUARANTINED,
};

/* What reading an index back showed. */
enum prof_readback {
	PROF_READBACK_OLD,
	PROF_READBACK_NEW,
	PROF_READBACK_UNKNOWN,
	PROF_READBACKS
};

struct prof_queue_stats {
	/* Written by the drain. */
	__u64 buffers; /* descriptors acknowledged */
	__u64 fill; /* descriptors waiting, when last looked at */
	__u64 offered; /* buffers out on its lanes, free or in use */
	__u64 health;
	__u64 starved; /* times that a lane was left short of buffers */
	__u64 quarantines;
	__u64 readbacks[PROF_READBACKS];
	/* Written by whoever looks at the producer's drops. */
	__u64 losing; /* 1 if it has just lost records, or is held up since */
	__u64 drops_lag; /* 1 if its drops are a lower bound until a run's cut */
	__u64 reserved0[5];
	/* Written by the collector. */
	__u64 delivered_buffers;
	__u64 delivered; /* records */
	__u64 bytes;
	__u64 unattributed_buffers;
	/* Records. */
	__u64 lost[PROF_CAUSE_SLOTS];
};

struct prof_shard_stats {
	__u64 spins; /* steps that found nothing to do */
	__u64 sleeps;
	__u64 wakeups; /* sleeps that ended, for any reason */
	__u64 doorbells; /* wakeups by the producer or the module's watcher */
	__u64 syscalls; /* made in order to sleep and wake */
	__u64 link_ops;
	__u64 spares;
	__u64 reserved[9];
};

struct prof_stats_page {
	__u32 magic; /* stored last */
	__u32 version;
	__u32 queues;
	__u32 queue_offset;
	__u32 queue_stride;
	__u32 shards;
	__u32 shard_offset;
	__u32 shard_stride;
	__u64 id;
	__u32 link;
	__u32 wait;
	__u32 mode;
	__u32 lanes;
	__u32 ready_slots;
	__u32 pid; /* of the stream's process, as its getpid() gives it */
	__u64 pool_buffers;
	__u64 pool_bytes;
	__u64 runs_begun;
	__u64 runs_ended[4]; /* by verdict */
	__u64 flags;
	__u64 reserved[16];
};

/* Without it, every queue's drops lag. */
#define PROF_STATS_LIVE_DROPS (1U << 0)

/* The health to show: a queue that is losing records is not healthy. */
PROF_FN __u64 prof_queue_health_of(const struct prof_queue_stats *stats)
{
	if (stats->health == PROF_QUEUE_HEALTHY && stats->losing)
		return PROF_QUEUE_STALLED;
	return stats->health;
}

#endif /* PROF_STATS_H */
