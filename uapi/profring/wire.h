/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The memory that a producer and the host share.
 *
 * Every word has one writer, and the areas are split by it. Words are
 * little-endian, aligned, stored 32 bits at a time and never updated
 * atomically. Indices run freely over power-of-two rings.
 *
 *   producer                               host
 *
 *   STORE records, descriptor              LOAD  queue.tail
 *   wmb                          (A) ----> rmb                          (B)
 *   STORE queue.tail                       LOAD  descriptor, records
 *
 *   LOAD  head.index                       LOAD  descriptor
 *   mb                           (D) <---- mb                           (C)
 *   STORE descriptor                       STORE head.index
 *
 *   LOAD  free.tail                        LOAD  records; STORE free.slot
 *   mb                           (F) <---- mb                           (E)
 *   LOAD  free.slot; STORE records         STORE free.tail
 *
 *   STORE queue.tail or end mark           STORE sleep.epoch
 *   mb                           (G) <---> mb                           (H)
 *   LOAD  sleep.epoch; ring if set         LOAD  queue.tail; sleep if idle
 *
 *   STORE totals, queue.tail               LOAD  end mark
 *   wmb                          (I) ----> rmb                          (J)
 *   STORE end mark                         LOAD  queue.tail, totals
 *
 * G and H keep both sides from missing each other: at least one of the two
 * loads sees the other side's store.
 */
#ifndef PROF_WIRE_H
#define PROF_WIRE_H

#if defined(__KERNEL__) || (__STDC_HOSTED__ && defined(__linux__))
#include <linux/types.h>
#else
typedef __UINT8_TYPE__ __u8;
typedef __INT32_TYPE__ __s32;
typedef __UINT32_TYPE__ __u32;
typedef __UINT64_TYPE__ __u64;
#endif

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "profring's wire is little-endian, and so must its users be"
#endif

/* How functions are declared, and the qualifier of pointers into a stream. */
#ifndef PROF_FN
#ifdef __CUDACC__
#define PROF_FN static inline __host__ __device__
#else
#define PROF_FN static inline
#endif
#endif
#ifndef PROF_MEM
#define PROF_MEM
#endif

/*
 * PROF_FN declares a call, for programs to use. This marks a helper: a part of
 * the calls' workings, which lies in a header only because they are inline.
 */
#define PROF_HELPER PROF_FN
#define PROF_SLOW_HELPER PROF_SLOW_FN

/* Before a loop over a structure's words, to keep them in registers. */
#if __GNUC__ >= 8 && !defined(__CUDACC__) && !defined(__CHECKER__)
#define PROF_UNROLL _Pragma("GCC unroll 16")
#else
#define PROF_UNROLL
#endif

#define PROF_LAYOUT_MAGIC 0x474e5250U /* "PRNG" */
#define PROF_PROTOCOL_VERSION 1U

#define PROF_MAX_QUEUES 256U
#define PROF_MAX_SHARDS 64U
#define PROF_MAX_LANES 4096U
#define PROF_MAX_KINDS 32U
#define PROF_MAX_RUNS 64U
#define PROF_MAX_FREE_SLOTS 1024U
#define PROF_MAX_READY_SLOTS 65536U
#define PROF_MAX_BUFFERS 262144U
#define PROF_MAX_CHUNKS 8192U
#define PROF_MAX_JOURNAL (64U << 20)

/* A chunk is contiguous for the device. No ring or buffer spans two. */
#define PROF_CHUNK_SHIFT 22
#define PROF_CHUNK_SIZE (1U << PROF_CHUNK_SHIFT)
#define PROF_BUFFER_ALIGN 64U
#define PROF_INDEX_STRIDE 128U

enum prof_policy {
	PROF_POLICY_DROP, /* count the record as lost and go on */
	PROF_POLICY_BLOCK, /* wait while the lane's budget lasts, then drop */
};

/* What the producer's ticks are. */
enum prof_clock {
	PROF_CLOCK_MONOTONIC, /* the host's CLOCK_MONOTONIC, in ns */
	PROF_CLOCK_CPU, /* the host CPU's constant-rate counter */
	PROF_CLOCK_DEVICE, /* a counter of the device's own */
};

struct prof_kind_shape {
	__u32 lanes;
	__u32 slots; /* buffers that a lane can have out: a power of two */
	__u32 buffer_size; /* header included */
	__u32 record_size;
	__u32 policy;
	__u32 reserved;
	__u64 budget; /* ticks that a lane may wait in one run */
};

#define PROF_SHAPE_COPY (1U << 0) /* the host reaches the rings by copying */
#define PROF_SHAPE_NO_DOORBELL (1U << 1) /* the producer never rings */

/* What the host asks for. Everything else in the layout follows from it. */
struct prof_shape {
	__u32 flags;
	__u32 queues;
	__u32 shards;
	__u32 kinds;
	__u32 runs; /* totals slots */
	__u32 ready_slots; /* of each queue: a power of two */
	__u32 start_index; /* the first value of every index */
	__u32 max_buffers;
	__u32 max_chunks; /* of the pool */
	__u32 journal_size;
	__u32 clock;
	__u32 reserved0;
	__u64 tick_hz;
	__u64 pool_size; /* the most that the pool may grow to */
	__u64 reserved[4];
	struct prof_kind_shape kind[PROF_MAX_KINDS];
};

/* In the order in which they lie. The device sees the first four. */
enum prof_area_id {
	PROF_AREA_LAYOUT, /* written by the memory's owner */
	PROF_AREA_HOST, /* by the consumer */
	PROF_AREA_PRODUCER, /* by the producer */
	PROF_AREA_POOL, /* by the producer */
	PROF_AREA_STATS, /* by the consumer, for observers */
	PROF_AREA_NOTES, /* by the consumer, for salvage */
	PROF_AREAS
};

struct prof_area {
	__u64 offset; /* in the stream; a multiple of the page size */
	__u64 size;
	__u32 first_chunk; /* of the areas that the device sees */
	__u32 reserved;
};

struct prof_kind_layout {
	__u32 first_lane;
	__u32 free_offset; /* host area: struct prof_free_ring, a lane each */
	__u32 free_stride;
	__u32 reserved;
};

/*
 * At offset 0 of the stream. Only @chunks and @buffers ever change: the owner
 * appends to a table, then raises its count.
 */
struct prof_layout {
	__u32 magic;
	__u32 version;
	__u32 size; /* of this structure */
	__u32 page_size;
	__u64 id;
	__u32 chunks;
	__u32 buffers;
	__u32 lanes;
	/* Offsets in the layout area. */
	__u32 chunk_table; /* struct prof_chunk[] */
	__u32 buffer_table; /* struct prof_buffer_place[] */
	/* Offsets in the host area. */
	__u32 heads; /* struct prof_index, an index stride for each queue */
	__u32 sleeps; /* struct prof_index, an index stride for each shard */
	__u32 runs; /* struct prof_run_slot[runs] */
	/* Offsets in the producer area. */
	__u32 rings; /* struct prof_desc[queues][ready_slots] */
	__u32 tails; /* struct prof_queue_words, an index stride a queue */
	__u32 marks; /* struct prof_end_mark[queues][PROF_MAX_RUNS] */
	__u32 totals; /* struct prof_totals[runs][lanes] */
	/* Offsets in the notes area. */
	__u32 done; /* struct prof_done_mark[max_buffers] */
	__u32 journal; /* schemas, names, runs and clock pairs */
	__u32 reserved[12];
	struct prof_area area[8];
	struct prof_kind_layout kind[PROF_MAX_KINDS];
	struct prof_shape shape;
};

struct prof_chunk {
	__u64 offset; /* in the stream */
	__u64 address; /* for a producer with no linear view; else 0 */
	__u32 size;
	__u32 area;
	__u32 kind; /* a pool chunk holds buffers of one kind, end to end */
	__u32 buffers;
};

struct prof_buffer_place {
	__u32 chunk;
	__u32 offset; /* in the chunk */
};

/* A 64-bit value, in a structure that a check word or an index guards. */
struct prof_wide {
	__u32 lo;
	__u32 hi;
};

/*
 * An index that the host writes. A dead device reads as all ones, which is a
 * valid index too, so each has a neighbour that never holds that value.
 */
struct prof_index {
	__u32 value;
	__u32 zero;
};

/*
 * The buffer offered at index n has sequence number n in its lane. The ring
 * needs no head: the host reuses a slot once it has seen that buffer again.
 * The slots follow this header.
 */
struct prof_free_ring {
	__u32 tail;
	__u32 queue; /* that the lane belongs to */
	struct prof_wide period; /* ticks after which its budget renews, or 0 */
};

#define PROF_SLOT_TAG_SHIFT 20

/* A run is named on the wire by a token: never 0, its slot in the low bits. */
#define PROF_TOKEN_SLOT(token) ((token) % PROF_MAX_RUNS)

struct prof_run_slot {
	__u32 token;
	__u32 kinds; /* a bit for each kind that is on */
	struct prof_wide id;
	__u32 check;
	__u32 reserved[3];
};

#define PROF_QUEUE_LIVE 0x4556494cU /* "LIVE" */
#define PROF_DECLARATION(version) (0x50520000U | (version))

struct prof_queue_words {
	__u32 tail; /* means nothing until @live is set */
	__u32 live;
	__u32 declaration;
	__u32 ends; /* counts end marks, so that a watcher reads one place */
};

struct prof_desc {
	__u32 buffer;
	__u32 lane;
	__u32 seq;
	__u32 token;
	struct prof_wide run;
	struct prof_wide time; /* of publishing, in ticks */
	__u32 count;
	__u32 bytes;
	__u32 dropped; /* as in the buffer's header */
	__u32 check; /* seeded with the ring index */
	__u32 reserved[4];
};

/* Records follow the header, end to end. */
struct prof_buffer_header {
	__u32 lane;
	__u32 seq;
	__u32 token;
	struct prof_wide run;
	__u32 dropped; /* by the lane in this run before it: the low 32 bits */
	__u32 check; /* seeded with the buffer's index */
	__u32 count; /* records committed so far */
	__u32 reserved[8];
};

/*
 * What a lane has dropped so far in a run: the low 32 bits. Joining zeroes the
 * counts, and then stores @token. Only statistics rest on this, never a ledger.
 */
struct prof_drops {
	__u32 token;
	__u32 no_buffer;
	__u32 ring_full;
};

struct prof_totals {
	__u32 token;
	__u32 next_seq; /* the lane is done with every buffer before it */
	struct prof_wide attempted;
	struct prof_wide no_buffer;
	struct prof_wide ring_full;
	struct prof_wide waited; /* ticks */
	__u32 check; /* seeded with the lane */
	struct prof_drops drops;
	__u32 reserved[2];
};

struct prof_end_mark {
	__u32 token;
	__u32 tail; /* covers all that the queue published for the run */
	__u32 lanes; /* of this queue that stored totals */
	__u32 check; /* seeded with the queue */
};

/* What the host last finished in a buffer. @seq is extended to 64 bits. */
struct prof_done_mark {
	__u64 seq;
	__u32 lane;
	__u32 valid;
};

PROF_HELPER __u64 prof_join(struct prof_wide value)
{
	return (__u64)value.hi << 32 | value.lo;
}

PROF_HELPER struct prof_wide prof_split(__u64 value)
{
	struct prof_wide wide = { (__u32)value, (__u32)(value >> 32) };

	return wide;
}

/* Each round is a bijection, so a change to any one word always shows. */
PROF_HELPER __u32 prof_check_words(const __u32 *words, __u32 count, __u32 seed)
{
	__u32 hash = seed ^ 0x70726f66U;
	__u32 i;

	PROF_UNROLL
	for (i = 0; i < count; i++)
		hash = ((hash << 13 | hash >> 19) ^ words[i]) * 0x9e3779b1U;
	return hash;
}

/* The words before the check word of a private copy, and their check word. */
#define PROF_WORDS(ptr) ((__u32)(&(ptr)->check - (const __u32 *)(ptr)))
#define prof_check(ptr, seed) \
	prof_check_words((const __u32 *)(ptr), PROF_WORDS(ptr), seed)

/* The tag keeps a stray tail from handing out last lap's buffer. */
PROF_HELPER __u32 prof_free_slot(__u32 buffer, __u32 seq)
{
	return seq << PROF_SLOT_TAG_SHIFT | (buffer + 1);
}

/* The buffer in @slot, or a value past PROF_MAX_BUFFERS if it is not @seq's. */
PROF_HELPER __u32 prof_free_slot_buffer(__u32 slot, __u32 seq)
{
	return (slot ^ seq << PROF_SLOT_TAG_SHIFT) - 1;
}

#endif /* PROF_WIRE_H */
