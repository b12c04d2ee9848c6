/* SPDX-License-Identifier: MIT */
/*
 * The consumer, as step functions over a link and a clock. It starts no thread
 * and waits for nothing, so its caller decides every interleaving. state.h says
 * what the roles of drain, collector and control are.
 *
 * Failures are a negative errno, with prof_last_error() set.
 */
#ifndef PROF_CORE_CORE_H
#define PROF_CORE_CORE_H

#include "core/state.h"

struct prof_core_config {
	const struct prof_core_ops *ops;
	struct prof_link *link;
	const struct prof_layout *layout;
	const struct prof_kind *kinds; /* for their queues and budgets' periods */
	void *stats; /* the statistics area */
	uint8_t *notes; /* the notes area */
	uint64_t stall_ns;
	uint32_t shallow; /* kinds whose lanes get their slots as they need them */
	bool has_output;
};

/* Set-up: init, add buffers, prime. Destroy follows even a failed init. */
int prof_core_init(struct prof_core *core,
		   const struct prof_core_config *config);
int prof_core_prime(struct prof_core *core);
void prof_core_destroy(struct prof_core *core);

/* As every drain: a pool that is still empty may be added to, and primed again. */
void prof_core_unprime(struct prof_core *core);

/* Any thread. It needs nothing of @core but its ops. */
void prof_core_warn(struct prof_core *core, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Any thread: the device has gone, and if @abandon is not to be touched. */
void prof_core_lose(struct prof_core *core, bool abandon);

/* One thread at a time: @count new buffers lie end to end from @offset. */
void prof_pool_add(struct prof_core *core, uint32_t kind, uint32_t count,
		   uint64_t offset);
/* The same thread: a kind may grow by @room buffers; and whether it should. */
void prof_pool_allow(struct prof_core *core, uint32_t kind, uint32_t room);
bool prof_pool_wanted(struct prof_core *core, uint32_t kind);

/*
 * The drain: gives each of the shard's queues a turn. If that finds no work,
 * there is none until a doorbell, a kick or @shard->wake_at, or, where
 * @shard->wants_returns, until its collector has moved on.
 */
bool prof_shard_step(struct prof_shard *shard);

/*
 * The drain: asks for the doorbell. It must then step once more before it
 * sleeps. False if the doorbell cannot be counted on.
 */
bool prof_shard_doze(struct prof_shard *shard);
void prof_shard_rouse(struct prof_shard *shard);

/* The drain: no cut, stall or delivery is under way. */
bool prof_shard_idle(struct prof_shard *shard);

/* The collector: takes up to @max buffers through ops->collect. */
uint32_t prof_shard_collect(struct prof_shard *shard, uint32_t max);

static inline bool prof_shard_collectable(struct prof_shard *shard)
{
	return prof_get_acquire(&shard->ready) != prof_get(&shard->collected);
}

/* Any thread: the shard's lanes may be left without buffers, with no traffic. */
bool prof_shard_held_up(struct prof_shard *shard);

/*
 * One thread at a time, off the drain path: brings what the producers of open
 * runs have dropped into the statistics. Returns the kinds that have dropped more.
 */
uint32_t prof_drops_look(struct prof_core *core);

/* A buffer with committed records that the host has not finished. */
struct prof_preview {
	uint32_t index;
	struct prof_buffer_header header;
	struct prof_buffer view; /* without its records, and its time */
};

/*
 * Any thread, with no help from the producer or the drain. Both return 1 if
 * buffer @index is such a one, 0 if it is not or no longer, or the link's error.
 * The second copies the records from number @first on.
 */
int prof_preview_take(struct prof_core *core, uint32_t index,
		      struct prof_preview *preview);
int prof_preview_copy(struct prof_core *core,
		      const struct prof_preview *preview, uint32_t first,
		      void *to);

/* Any thread: finds the @nth of the buffers that a lane has out, if it has one. */
bool prof_lane_nth(struct prof_core *core, uint32_t lane, uint32_t nth,
		   uint32_t *index);

/* The queue's drain. */
int prof_queue_recover(struct prof_queue_state *queue);

/*
 * Moving a lane, as every drain: control checks that no run is in the way, and
 * the move follows with no lock, before any further run is announced.
 */
int prof_lane_check_runs(struct prof_core *core, uint32_t index,
			 uint32_t queue);
int prof_lane_reassign(struct prof_core *core, uint32_t index, uint32_t queue);

/* Control: an open run, or null. */
struct prof_run *prof_run_lookup(struct prof_core *core, uint64_t id);

/*
 * Beginning a run: control reserves a slot, which leaves the run busy. Its
 * owner announces it, with no lock, and control clears @busy.
 */
int prof_run_reserve(struct prof_core *core, uint64_t id, uint32_t kinds,
		     struct prof_run **run);
void prof_run_announce(struct prof_core *core, struct prof_run *run);

/*
 * Retiring one: control sets @busy. Its owner asks for the gate to shut, which
 * happens once nobody is in, or takes that back, which fails if it has shut.
 * With the gate shut it concludes the run, and control frees the slot.
 */
void prof_run_shut(struct prof_run *run);
bool prof_run_reprieve(struct prof_run *run);
void prof_run_conclude(struct prof_core *core, struct prof_run *run);
void prof_run_free(struct prof_core *core, struct prof_run *run);

static inline bool prof_run_is_shut(struct prof_run *run)
{
	return !prof_get_acquire(&run->gate);
}

/* Control, or ops->run_end. */
void prof_ledger_read(struct prof_core *core, struct prof_run *run,
		      struct prof_ledger *ledger);
void prof_ledger_lane(struct prof_core *core, struct prof_run *run,
		      uint32_t lane, struct prof_counts *counts);

/*
 * Control: a handle on the cut of @run, or on a new one with no run. The caller
 * then has every shard stepped. @limit bounds the cuts that are open.
 */
int prof_cut_arm(struct prof_core *core, struct prof_run *run, uint32_t limit,
		 struct prof_cut **cut);
void prof_cut_put(struct prof_cut *cut);

/* Any thread that has a handle. */
void prof_cut_read(struct prof_cut *cut, struct prof_snapshot *snapshot);

static inline bool prof_cut_is_done(struct prof_cut *cut)
{
	return prof_get_acquire(&cut->done);
}

#endif /* PROF_CORE_CORE_H */
