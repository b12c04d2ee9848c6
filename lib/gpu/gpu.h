/* SPDX-License-Identifier: MIT */
/* The publisher of a device's marks. <profring/gpu_pool.h> has the protocol. */
#ifndef PROF_GPU_INTERNAL_H
#define PROF_GPU_INTERNAL_H

#include <errno.h>

#include <profring/gpu.h>

#include "base/error.h"
#include "base/map.h"
#include "base/scale.h"
#include "stream/event.h"

#define PROF_GPU_RESTATED 16U /* open spans whose names are kept */

enum prof_gpu_lane {
	PROF_GPU_LANE_MARKS,
	PROF_GPU_LANE_DROPS,
	PROF_GPU_LANES
};

/* From the global timer to the stream's ticks, and from cycles to the timer. */
struct prof_gpu_clock {
	uint64_t first_timer,
		first_ticks; /* the pair that rates are taken from */
	uint64_t timer, ticks; /* a point on the line in use */
	double slope; /* ticks a count of the timer */
	double hz; /* of the stream's ticks */
	uint64_t paired_ns;
	double step; /* the timer's resolution */
	double counts, cycles; /* that have lately gone by together */
};

/* A warp's last pair, and the rate that its marks are placed by. */
struct prof_gpu_anchor {
	uint64_t cycles, timer;
	double late; /* how far the true time is past @timer */
	double rate; /* counts of the timer a cycle; 0 before the first pair */
};

/* A warp, from its first chunk to its end or a loss. */
struct prof_gpu_writer {
	struct prof_gpu_mark mark; /* its last */
	struct prof_gpu_anchor anchor;
	uint32_t flags; /* for its next mark */
	uint32_t depth;
	uint64_t stated; /* records published before its outermost begin */
	struct {
		uint64_t time;
		uint16_t name;
	} open[PROF_GPU_RESTATED];
};

struct prof_gpu_chunk {
	uint64_t ticket; /* that it is offered under; 0 while it is free */
	struct prof_gpu_writer *writer; /* once it is known whose it is */
	uint16_t taken; /* slots that have been published */
	uint8_t generation;
	bool fetched; /* in this poll */
};

struct prof_gpu {
	struct prof_gpu_ops ops;
	void *context;
	struct prof_stream *stream;
	struct prof_gpu_device device;
	struct prof_gpu_pool *mirror; /* null while all is off */
	size_t size;
	uint32_t first[3]; /* chunk of each class, and their number */
	uint64_t keep_records; /* in the flight recorder, or 0 */

	pthread_mutex_t naming; /* over the next three */
	struct prof_map kernels; /* the hash and length of a name, to its value */
	uint32_t nr_kernels;
	uint32_t launches;

	struct prof_event wake; /* the fetcher */
	pthread_t fetcher;
	bool has_fetcher;
	uint32_t closing;

	struct prof_lock lock; /* over the rest, and the operations */
	struct prof_gpu_chunk *chunks;
	struct prof_gpu_clock clock;
	struct prof_producer producer;
	struct prof_queue queue;
	struct prof_lane lanes[PROF_GPU_LANES];
	uint64_t run;
	enum {
		PROF_GPU_NO_RUN,
		PROF_GPU_RUNNING,
		PROF_GPU_ENDING, /* the stream has yet to finish the run */
	} state;
	uint32_t sample;
	uint32_t writers;
	uint32_t held; /* chunks that warps had, after the last poll */
	uint64_t next[2], refusals, dropped; /* the counters, as last read */
	uint64_t published; /* records */
	uint64_t restated; /* what that was at the last restating */
	bool gap; /* the stream has dropped a record since */
	bool in_use; /* kernels may write the pool after the close */
	bool spoiled; /* the pool has held what no warp writes */
	int error; /* that lost the device, with its words */
	char message[PROF_MESSAGE_SIZE];
};

static inline uint32_t prof_gpu_slot_tag(prof_gpu_word slot)
{
	return slot >> 32;
}

static inline uint32_t prof_gpu_slot_type(prof_gpu_word slot)
{
	return prof_gpu_slot_tag(slot) >> PROF_GPU_TYPE_SHIFT & 15;
}

static inline uint32_t prof_gpu_slot_more(prof_gpu_word slot)
{
	return prof_gpu_slot_tag(slot) & PROF_GPU_MORE;
}

static inline uint32_t prof_gpu_generation(prof_gpu_word word)
{
	return word >> 56;
}

/* clock.c */
int prof_gpu_clock_open(struct prof_gpu *gpu);
void prof_gpu_clock_renew(struct prof_gpu *gpu);
void prof_gpu_anchor_move(struct prof_gpu_clock *clock,
			  struct prof_gpu_anchor *anchor,
			  const prof_gpu_word *pair);
void prof_gpu_anchor_aim(const struct prof_gpu_clock *clock,
			 struct prof_gpu_anchor *anchor,
			 const prof_gpu_word *next_pair);
uint64_t prof_gpu_anchor_ticks(const struct prof_gpu_clock *clock,
			       const struct prof_gpu_anchor *anchor);

/* marks.c */
extern const struct prof_kind prof_gpu_kind;
bool prof_gpu_writer_open(struct prof_gpu *gpu, struct prof_gpu_writer *writer,
			  const prof_gpu_word *slots);
uint32_t prof_gpu_publish(struct prof_gpu *gpu, struct prof_gpu_writer *writer,
			  const prof_gpu_word *slots, uint32_t count,
			  uint32_t last_flags);
void prof_gpu_restate(struct prof_gpu *gpu);
void prof_gpu_count_drops(struct prof_gpu *gpu, uint64_t marks);

/* pool.c. All but the first do nothing once the device is lost. */
int prof_gpu_check(struct prof_gpu *gpu, int err, const char *what);
void prof_gpu_pool_prime(struct prof_gpu *gpu);
void prof_gpu_pool_switch(struct prof_gpu *gpu, uint32_t sample);
uint32_t prof_gpu_pool_poll(struct prof_gpu *gpu, bool open_too);

/* runs.c */
int prof_gpu_lost(const struct prof_gpu *gpu);
void prof_gpu_fetch(void *context);
void prof_gpu_give_up_run(struct prof_gpu *gpu, uint64_t deadline,
			  struct prof_ledger *ledger);

#endif /* PROF_GPU_INTERNAL_H */
