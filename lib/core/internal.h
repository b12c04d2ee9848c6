/* SPDX-License-Identifier: MIT */
/* What the core's files call in each other. */
#ifndef PROF_CORE_INTERNAL_H
#define PROF_CORE_INTERNAL_H

#include <errno.h>

#include "base/error.h"
#include "core/core.h"
#include "stamp/probe.h"

#define prof_for_each_queue(queue, shard)               \
	for (uint32_t i_ = (shard)->index;              \
	     i_ < (shard)->core->layout.shape.queues && \
	     ((queue) = &(shard)->core->queues[i_]);    \
	     i_ += (shard)->core->layout.shape.shards)

static inline uint64_t prof_host_at(const struct prof_core *core,
				    uint64_t offset)
{
	return core->layout.area[PROF_AREA_HOST].offset + offset;
}

static inline uint64_t prof_producer_at(const struct prof_core *core,
					uint64_t offset)
{
	return core->layout.area[PROF_AREA_PRODUCER].offset + offset;
}

static inline uint64_t prof_head_at(const struct prof_queue_state *queue)
{
	return prof_host_at(queue->core,
			    queue->core->layout.heads +
				    queue->index * PROF_INDEX_STRIDE);
}

static inline uint64_t prof_words_at(const struct prof_queue_state *queue)
{
	return prof_producer_at(queue->core,
				queue->core->layout.tails +
					queue->index * PROF_INDEX_STRIDE);
}

static inline bool prof_quarantined(struct prof_queue_state *queue)
{
	return prof_get(&queue->health) == PROF_QUEUE_QUARANTINED;
}

static inline struct prof_queue_state *
prof_lane_queue(struct prof_core *core, struct prof_lane_state *lane)
{
	return &core->queues[prof_get(&lane->queue)];
}

/* access.c */
int prof_read(struct prof_shard *shard, void *to, uint64_t offset, size_t size);
int prof_read_aside(struct prof_core *core, void *to, uint64_t offset,
		    size_t size);
int prof_write(struct prof_shard *shard, uint64_t offset, const void *from,
	       size_t size);
int prof_fetch_payload(struct prof_shard *shard, uint64_t offset, size_t size);
bool prof_landed(struct prof_shard *shard, uint64_t offset, const void *from,
		 size_t size);
int prof_put(struct prof_core *core, uint64_t offset, const void *from,
	     size_t size, bool verify);
enum prof_readback prof_write_index(struct prof_queue_state *queue,
				    uint64_t offset, uint32_t old, uint32_t new,
				    uint32_t neighbour);

/* stall.c */
bool prof_stall(struct prof_queue_state *queue, enum prof_stall cause);
void prof_stall_end(struct prof_queue_state *queue, uint32_t causes);
void prof_set_health(struct prof_queue_state *queue, uint32_t health);

static inline void prof_unstall(struct prof_queue_state *queue,
				enum prof_stall cause)
{
	if (queue->stalls >> cause & 1)
		prof_stall_end(queue, 1U << cause);
}

/* peek.c */
bool prof_read_tail(struct prof_queue_state *queue, uint64_t base,
		    uint64_t *tail);
int prof_read_descs(struct prof_queue_state *queue, struct prof_desc *descs,
		    uint64_t position, uint32_t count);
void prof_peek(struct prof_queue_state *queue);

/* drain.c */
bool prof_queue_turn(struct prof_queue_state *queue);

/* quarantine.c */
void prof_quarantine(struct prof_queue_state *queue, const char *reason);

/* refill.c */
uint64_t prof_free_ring_at(struct prof_core *core,
			   const struct prof_lane_state *lane);
struct prof_buf *prof_lane_buffer(struct prof_core *core,
				  const struct prof_lane_state *lane,
				  uint64_t seq);
void prof_lane_stage(struct prof_core *core, struct prof_lane_state *lane,
		     struct prof_buf *buf);
void prof_lane_schedule(struct prof_core *core, struct prof_lane_state *lane);
void prof_lane_deepen(struct prof_core *core, struct prof_lane_state *lane,
		      uint64_t published);
void prof_lane_reclaim(struct prof_queue_state *queue,
		       struct prof_lane_state *lane, uint64_t seq);
int prof_lane_rewrite(struct prof_core *core, struct prof_lane_state *lane,
		      bool verify);
bool prof_refill(struct prof_queue_state *queue, bool idle);

static inline bool prof_lane_short(const struct prof_lane_state *lane)
{
	return lane->staged - lane->claimed < lane->depth;
}

/* pool.c */
void prof_pool_deal(struct prof_core *core, uint32_t kind);
struct prof_buf *prof_pool_take(struct prof_shard *shard, uint32_t kind);
void prof_pool_top_up(struct prof_shard *shard, struct prof_lane_state *lane);
void prof_pool_forget(struct prof_shard *shard, struct prof_lane_state *lane);
void prof_pool_return(struct prof_shard *shard, struct prof_buf *buf);
void prof_pool_post(struct prof_shard *shard, struct prof_buf *buf);
bool prof_pool_receive(struct prof_shard *shard);

/* spares.c */
void prof_spares_set_marks(struct prof_core *core, uint32_t kind);
void prof_spares_even_out(struct prof_shard *shard);

/* deliver.c */
void prof_deliver(struct prof_shard *shard, struct prof_buf *buf);
bool prof_recycle(struct prof_shard *shard);
void prof_mark_done(struct prof_core *core, struct prof_buf *buf);

/* run.c */
struct prof_run *prof_run_enter(struct prof_core *core, uint32_t token);
struct prof_run *prof_run_enter_slot(struct prof_core *core, uint32_t slot);
void prof_run_enter_again(struct prof_run *run);
void prof_run_leave(struct prof_core *core, struct prof_run *run);

static inline bool prof_run_owns(const struct prof_run *run,
				 const struct prof_buf *buf)
{
	return run && run->id == buf->view.run &&
	       run->kinds >> buf->view.kind & 1;
}

/* ledger.c */
void prof_book_unattributed(struct prof_queue_state *queue);
void prof_book_stats(struct prof_queue_state *queue, enum prof_cause cause,
		     uint64_t records);
void prof_book_loss(struct prof_queue_state *queue, struct prof_buf *buf,
		    enum prof_cause cause);
void prof_ledger_finish(struct prof_core *core, struct prof_run *run,
			struct prof_cut *cut);

static inline bool prof_straggles(const struct prof_queue_state *queue,
				  const struct prof_buf *buf)
{
	return queue->closed[PROF_TOKEN_SLOT(buf->token)] == buf->token;
}

/* drops.c */
void prof_drops_settle(struct prof_core *core, struct prof_run *run,
		       uint32_t lane, const struct prof_counts *counts);

static inline void prof_drops_hear(struct prof_tally *tally,
				   const struct prof_buffer *buffer)
{
	prof_set_release(&tally->told, buffer->dropped);
	prof_set_release(&tally->heard, true);
}

/* totals.c. A copy link reads many lanes' totals at once. */
#define PROF_WINDOW 64U

struct prof_window {
	struct prof_core *core;
	struct prof_shard *shard; /* null off the drain path */
	uint32_t token;
	uint32_t first; /* lane */
	uint32_t count;
	struct prof_totals totals[PROF_WINDOW];
};

void prof_window_open(struct prof_window *window, struct prof_core *core,
		      struct prof_shard *shard, uint32_t token);
const struct prof_totals *prof_window_load(struct prof_window *window,
					   uint32_t lane);

enum prof_totals_state {
	PROF_TOTALS_READ,
	PROF_TOTALS_MISSING, /* some lane's may be */
	PROF_TOTALS_MISCOUNTED, /* the producer has other lanes than we gave it */
};

enum prof_totals_state prof_totals_read(struct prof_queue_state *queue,
					uint32_t token, uint32_t lanes);

/* cut.c */
void prof_cut_failures(struct prof_cut *cut, bool settled, uint64_t *failed,
		       uint64_t *count);
void prof_cut_finish(struct prof_cut *cut, struct prof_run *run);
void prof_cut_collected(struct prof_cut *cut, struct prof_run *run);
void prof_cuts_reap(struct prof_core *core);

/* target.c */
bool prof_cuts_adopt(struct prof_shard *shard);
void prof_cuts_look(struct prof_queue_state *queue);
bool prof_cuts_capture(struct prof_queue_state *queue);
bool prof_cuts_reach(struct prof_queue_state *queue);
bool prof_cuts_fail(struct prof_queue_state *queue);
bool prof_cuts_collect(struct prof_shard *shard, bool *waiting);

#endif /* PROF_CORE_INTERNAL_H */
