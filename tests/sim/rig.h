/* SPDX-License-Identifier: MIT */
/*
 * The real producer and the real core on one thread, with a link that can be
 * told to fail and a clock that moves only when told. The simulation and the
 * hand-driven tests both stand on it.
 */
#ifndef SIM_RIG_H
#define SIM_RIG_H

#include "port.h"

#include <profring/layout.h>

#include "core/core.h"
#include "stamp/probe.h"

#define RIG_QUEUES 4U
#define RIG_KINDS 3U
#define RIG_LANES 96U
#define RIG_BUFFERS 256U
#define RIG_MEMORY (1U << 20)

enum rig_op {
	RIG_READ,
	RIG_WRITE
};

/* What an access touches, and what its @index counts. */
enum rig_target {
	RIG_TAIL, /* queue */
	RIG_DECLARATION, /* queue */
	RIG_DESC, /* queue */
	RIG_MARKS, /* queue */
	RIG_HEAD, /* queue */
	RIG_TOTALS, /* the first lane */
	RIG_FREE_TAIL, /* lane */
	RIG_FREE_QUEUE, /* lane */
	RIG_FREE_SLOTS, /* lane */
	RIG_PAYLOAD, /* buffer */
	RIG_SLEEP, /* shard */
	RIG_RUN, /* slot */
	RIG_TARGETS
};

enum rig_fault {
	RIG_OK,
	RIG_FAILED, /* -EIO: a write did not land, a read left rubbish */
	RIG_LANDED, /* -EIO, though the write landed */
	RIG_GARBLED, /* one word is wrong; only a write that is not posted says so */
	RIG_ONES, /* a dead device: reads give all ones, and writes are lost */
	RIG_GONE, /* -ENODEV */
	RIG_FAULTS
};

struct rig_access {
	enum rig_op op;
	enum rig_target target;
	uint32_t index;
	uint64_t offset;
	size_t size;
	const uint32_t *words; /* to be written, or as they were read */
	enum rig_fault fault;
	uint32_t word; /* that RIG_GARBLED strikes */
	uint32_t error; /* and what it adds to it */
};

/* Any may be null. */
struct rig_hooks {
	/* Inside every link operation, hook, probe and cache operation. */
	void (*interrupt)(void);
	/* Before an access, to set its fault; and after it. */
	void (*before)(struct rig_access *access);
	void (*after)(const struct rig_access *access);
	/* A producer's cache line has reached memory; maybe not the stream's. */
	void (*written)(uint64_t offset);
	bool (*wait)(void);
	void (*doorbell)(uint32_t shard);
	void (*kick)(uint32_t shard);
	int (*collect)(const struct prof_buffer *buffer);
	void (*post)(struct prof_request *request); /* needed with an output */
	void (*quarantine)(uint32_t queue);
	void (*run_end)(struct prof_run *run);
	void (*cut_done)(struct prof_cut *cut);
};

struct rig_config {
	struct prof_shape shape; /* the rig sizes the pool */
	uint32_t buffers[RIG_KINDS];
	uint32_t growth[RIG_KINDS]; /* buffers that may be added */
	const uint32_t *homes[RIG_KINDS]; /* each lane's queue, or null */
	uint32_t shallow; /* kinds */
	uint32_t page_size;
	uint64_t stall_ns;
	bool posted;
	bool has_output;
	bool scattered; /* the producer goes by chunk addresses */
	bool probed; /* the core's probes interrupt it too */
};

struct rig {
	const struct rig_hooks *hooks;
	uint64_t now;
	uint8_t overwritten[CACHE_LINE]; /* by the last write-back */
	struct cache *cache; /* of the processor that is running */
	struct prof_layout *layout;
	struct prof_link link;
	struct prof_core core;
	uint64_t buffer_at[RIG_BUFFERS];
	uint32_t warnings;
	char warning[1024]; /* their text, as far as it fits */

	/* A posted write lands when the next access pushes it. */
	uint64_t posted_at;
	size_t posted_size;
	uint32_t posted[PROF_MAX_FREE_SLOTS];

	struct prof_producer producer;
	struct prof_queue queues[RIG_QUEUES];
	struct prof_lane lanes[RIG_LANES];

	PROF_LINE uint8_t stale_layout[16384];
	PROF_LINE uint8_t memory[RIG_MEMORY]; /* the device's */
	PROF_LINE uint8_t copy[RIG_MEMORY]; /* the host's, on a copy link */
};

extern struct rig rig;
extern const char *const rig_target_names[RIG_TARGETS];

/* Returns what priming the core returned. Closing follows even a failure. */
int rig_open(const struct rig_config *config, const struct rig_hooks *hooks);
void rig_close(void);
void rig_grow(uint32_t kind, uint32_t count);
void rig_link_init(bool copy, bool posted);

/* The buffer that @offset lies in. */
uint32_t rig_buffer_at(uint64_t offset);

/* Places in the device's memory. */
struct prof_queue_words *rig_words(uint32_t queue);
struct prof_desc *rig_desc(uint32_t queue, uint64_t position);
struct prof_end_mark *rig_mark(uint32_t queue, uint32_t token);
struct prof_totals *rig_totals(uint32_t lane, uint32_t token);

static inline void rig_interrupt(void)
{
	if (rig.hooks->interrupt)
		rig.hooks->interrupt();
}

static inline const struct prof_shape *rig_shape(void)
{
	return &rig.layout->shape;
}

static inline uint32_t rig_lane_kind(uint32_t lane)
{
	return rig.core.lanes[lane].kind;
}

static inline uint32_t rig_lane_core(uint32_t lane)
{
	return lane - rig.layout->kind[rig_lane_kind(lane)].first_lane;
}

static inline bool rig_quarantined(uint32_t queue)
{
	return rig.core.queues[queue].health == PROF_QUEUE_QUARANTINED;
}

/* Word @word of a lane's record @number. No record is all zeros or all ones. */
static inline uint32_t rig_record_word(uint32_t lane, uint32_t number,
				       uint32_t word)
{
	return ((lane + 1) << 24 | word << 20 | number) * 0x9e3779b1U;
}

/* The running processor writes a record. */
void rig_fill(void *record, uint32_t lane, uint32_t number);
/* True if @buffer holds its lane's records from @first on, to the byte. */
bool rig_intact(const struct prof_buffer *buffer, uint32_t first);

/*
 * Between steps: null, or how some buffer fails to have exactly one owner.
 * @held lists what collectors hold.
 */
const char *rig_check_owners(const struct prof_buffer *const *held,
			     uint32_t nr_held);

#endif /* SIM_RIG_H */
