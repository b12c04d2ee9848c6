/* SPDX-License-Identifier: MIT */
/*
 * The core's state. Each group of members names its writer:
 *
 *   drain      whoever steps the shard: one thread at a time
 *   collector  whoever collects for the shard: likewise
 *   output     whoever hands requests back: one thread at a time
 *   control    whoever holds the caller's lock over runs and cuts
 *
 * Positions and sequence numbers are the wire's, extended to 64 bits.
 */
#ifndef PROF_CORE_STATE_H
#define PROF_CORE_STATE_H

#include <sys/queue.h>

#include <profring/profring.h>

#include "base/atomic.h"
#include "base/request.h"
#include "core/link.h"

/* The most descriptors that a queue drains in one turn. */
#define PROF_QUANTUM 32U
#define PROF_NO_LANE UINT32_MAX
/* A shallow lane gets the buffers to ride out a pause of the host this long. */
#define PROF_PAUSE_NS 40000000U
/* The buffers that a shallow lane starts with: one to write, and the next. */
#define PROF_SHALLOW_DEPTH 2U

struct prof_core;
struct prof_shard;

/* A buffer belongs to one list, ring or holder at a time, which may write it. */
struct prof_buf {
	struct prof_buffer view; /* its lane is the last that had it */
	struct prof_shard *shard; /* that delivered it */
	struct prof_buf *next;
	uint64_t position; /* in its queue */
	uint32_t token;
	uint32_t holds; /* any thread */
	bool held; /* since its delivery began */
	bool unreadable;
	struct prof_request request;
};

/*
 * The drain's. claimed <= offered <= sending <= staged <= claimed + depth. Any
 * thread may read @claimed, and the words of @ring.
 */
struct prof_lane_state {
	uint64_t claimed; /* buffers before this have come back */
	uint64_t offered; /* the free ring's tail, known to have landed */
	uint64_t sending; /* the tail that is being written */
	uint64_t staged; /* buffers before this are in @ring */
	uint32_t *ring; /* our own record of the free ring's slots */
	uint32_t slots;
	uint32_t kind;
	uint32_t queue; /* any drain may read it */
	uint16_t depth; /* the buffers that it is kept to; at most @slots */
	bool starved;
	uint8_t recent; /* buffers published since @counted_from */
	struct prof_lane_list *due; /* the refill list that it is on */

	TAILQ_ENTRY(prof_lane_state) refill_link;
	TAILQ_ENTRY(prof_lane_state) starved_link;
	TAILQ_ENTRY(prof_lane_state) queue_link;
	uint64_t counted_from; /* in the producer's ticks */
};

TAILQ_HEAD(prof_lane_list, prof_lane_state);

/* What a queue can be stalled on. Each has a budget of its own. */
enum prof_stall {
	PROF_STALL_TAIL,
	PROF_STALL_DECLARATION,
	PROF_STALL_DESC,
	PROF_STALL_COPY,
	PROF_STALL_ACK,
	PROF_STALL_REFILL,
	PROF_STALL_MARKS,
	PROF_STALL_TOTALS,
	PROF_STALLS
};

enum prof_declaration {
	PROF_NOT_LOOKED,
	PROF_DECLARED,
	PROF_UNDECLARED,
	PROF_UNREADABLE,
};

/* The drain's. Any thread may read @head, @health, @reason and @failed_cuts. */
struct prof_queue_state {
	PROF_OWN_LINE struct prof_core *core;
	struct prof_shard *shard;
	struct prof_queue_stats *stats;
	uint64_t head; /* consumed, and known to be */
	uint64_t tail; /* as last read */
	uint64_t floor; /* the furthest target: no tail may fall short of it */
	uint64_t out; /* buffers on its lanes */
	uint32_t index;
	uint32_t health;
	uint32_t pending; /* entries of @batch: taken, not yet acknowledged */
	uint32_t stalls; /* a bit for each enum prof_stall */
	bool live;
	uint8_t declaration;
	uint8_t failed_reads; /* of the declaration */

	struct prof_lane_list lanes; /* by rising number */
	struct prof_lane_list urgent; /* to be refilled in this turn */
	struct prof_lane_list lazy; /* and when there is nothing else to do */
	struct prof_buf *batch[PROF_QUANTUM]; /* null for a bad descriptor */

	/* By slot, the last run whose cut has passed: the rest are stragglers. */
	uint32_t closed[PROF_MAX_RUNS];

	uint64_t retry_at;
	uint64_t since[PROF_STALLS];
	uint64_t torn_tail; /* the tail when a torn descriptor was first seen */
	uint64_t condemned; /* torn descriptors before this are bad */

	/* In quarantine. */
	const char *reason;
	uint32_t doubt; /* entries after @head that were counted as lost */
	struct prof_buf *frozen; /* their buffers */
	uint64_t failed_cuts; /* the last cut armed before it was recovered */
};

/* One shard's stock of one kind. Any drain may read @count and @low. */
struct prof_spares {
	struct prof_buf *top;
	uint32_t count;
	uint32_t low;
	struct prof_lane_list starved;
};

struct prof_shard {
	/* The drain's. */
	PROF_OWN_LINE struct prof_core *core;
	struct prof_shard_stats *stats;
	uint32_t index;
	uint32_t epoch; /* of the last sleep */
	uint32_t touched; /* kinds whose spares changed in this step */
	uint32_t starved; /* lanes */
	uint64_t wake_at; /* when a stalled queue is due */
	struct prof_cut_part *parts;
	struct prof_spares *spares; /* by kind */

	/*
	 * Buffers on their way through the collector, in a ring that can hold
	 * the pool: recycled <= collected <= ready <= queued.
	 */
	uint32_t *deliveries;
	uint64_t recycled;
	uint64_t queued;
	PROF_OWN_LINE uint64_t ready;
	bool wants_returns;

	/* The collector's. */
	PROF_OWN_LINE uint64_t collected;

	/* Pushed by any thread. */
	PROF_OWN_LINE struct prof_buf *inbox;
	struct prof_cut_part *new_parts;
	uint32_t asked; /* kinds that another shard is short of */
};

/* All shards' view of one kind. */
struct prof_pool {
	PROF_OWN_LINE uint64_t hungry; /* a bit for each shard */
	uint32_t room; /* buffers that it may still grow by */
	uint32_t asker; /* one more than the shard that wants growth, or 0 */
	uint64_t period; /* ticks after which a lane's budget renews, or 0 */
	uint32_t buffers; /* at the start */
	uint32_t spares; /* likewise */
	struct prof_buf *fresh; /* until the lanes are first filled */
};

/* One lane in one run. */
struct prof_tally {
	/* The collector's, or the output's if there is one. */
	uint64_t delivered;
	uint64_t buffers;
	uint64_t sink_failed; /* either may add to it */
	/* The collector's. */
	uint32_t told; /* the @dropped of its last buffer */
	bool heard; /* it has had a buffer */
	/* The drain's. */
	uint64_t unreadable;
	uint64_t unsettled;
	uint64_t attempted;
	uint64_t no_buffer;
	uint64_t ring_full;
	uint64_t waited;
	bool known; /* the last four */
	/* Any thread's: the producer's drops that the statistics have, by cause. */
	uint64_t shown[PROF_LOST_RING_FULL + 1];
};

struct prof_run {
	/* The token, above a count of threads and held buffers that are in. */
	PROF_OWN_LINE uint64_t gate;

	/* Control's, and constant for whoever is in the gate. */
	PROF_OWN_LINE uint64_t id;
	uint64_t serial;
	uint32_t token; /* stays after retiring, as it does on the wire */
	uint32_t kinds;
	struct prof_tally *tally; /* by lane; set once, and any may read it */
	struct prof_cut *cut;
	bool open;
	bool busy; /* being begun or retired */
	bool doubtful; /* its slot may not have reached the producer */

	bool final; /* @ledger has been written, and never changes */
	struct prof_ledger ledger;
};

/* One queue in one cut. The drain's; any thread may read the first two. */
struct prof_cut_entry {
	uint64_t target;
	uint32_t state;
	bool marked;
	struct prof_end_mark mark;
};

/* One shard in one cut. The drain's. */
struct prof_cut_part {
	struct prof_cut *cut;
	struct prof_cut_part *next;
	uint64_t until; /* deliveries that stage 2 waits for */
	uint32_t left; /* queues short of stage 1 */
	bool finished; /* any thread may read it */
};

struct prof_cut {
	struct prof_core *core;
	uint64_t number;
	uint32_t token; /* of its run, or 0 */
	bool doomed; /* every queue fails */
	struct prof_cut_entry *entry; /* by queue */
	struct prof_cut_part *part; /* by shard */

	/* Control's. */
	struct prof_cut *next;
	uint32_t owners; /* handles, and its run */

	/* Any thread's. */
	uint32_t refs; /* parts on their shards, and one for its owners */
	uint32_t uncaptured; /* queues */
	uint32_t draining; /* shards */
	uint32_t collecting; /* shards */
	int fd; /* closed with the cut; else the caller's business */
	bool dropped; /* nobody wants the answer any more */
	struct prof_request request; /* its place in line for the output */
	bool judged; /* @failed is final, though the output may lag */
	uint32_t done;
	uint64_t failed[PROF_MAX_QUEUES / 64]; /* once judged */
};

/* What the core needs of its caller. Any thread may be in any of them. */
struct prof_core_ops {
	uint64_t (*now)(struct prof_core *core);
	/* The monotonic time of a producer's ticks, or 0; for probes. */
	uint64_t (*ticks_to_ns)(struct prof_core *core, uint64_t ticks);
	int (*collect)(struct prof_core *core,
		       const struct prof_buffer *buffer);
	/*
	 * Only with an output: what was collected is held until its request is
	 * done, and a cut is done once all before its own request are.
	 */
	void (*post)(struct prof_core *core, struct prof_request *request);
	/* Likewise, on a drain: a run has only the output left to wait for. */
	void (*run_drained)(struct prof_core *core);
	/* The shard must be stepped again before its drain sleeps on. */
	void (*kick)(struct prof_shard *shard);
	/* prof_pool_wanted() has something to say. */
	void (*hungry)(struct prof_core *core);
	/* Once for each run: its ledger is final, and its cut not yet done. */
	void (*run_end)(struct prof_core *core, struct prof_run *run);
	void (*cut_done)(struct prof_cut *cut);
	/* A run's gate has shut, or a held buffer has come back. */
	void (*progress)(struct prof_core *core);
	void (*warn)(struct prof_core *core, const char *message);
};

struct prof_core {
	/* Constant. */
	const struct prof_core_ops *ops;
	struct prof_link *link;
	struct prof_layout layout;
	struct prof_stats_page *stats;
	struct prof_done_mark *done;
	uint64_t stall_ns;
	uint64_t pause_ticks; /* that a lane is made deep enough to ride out */
	bool has_output;
	uint32_t delivery_mask;
	struct prof_shard *shards;
	struct prof_queue_state *queues;
	struct prof_lane_state *lanes;
	struct prof_buf *bufs;
	uint32_t *slots; /* every lane's ring */
	struct prof_pool *pools;
	struct prof_run *runs;

	/* Set once, by any thread. */
	bool gone; /* the device: drain what is left, then fail */
	bool abandoned; /* and the link is not to be touched */
	uint32_t alien; /* a declaration that we cannot speak */

	/* The grower's. */
	uint32_t nr_bufs; /* any thread may read it */
	bool primed;

	/* Control's. */
	PROF_OWN_LINE struct prof_cut *cuts;
	uint32_t nr_cuts;
	uint32_t open_cuts; /* that have an owner */
	uint32_t open_runs; /* any thread may read it */
	uint64_t cuts_made; /* any thread may read it */
	uint64_t runs_begun;
	/* In standby a run has no kinds and no serial, and is in no statistics. */
	bool standby;
	uint32_t standby_runs;

	/* Any thread's. */
	uint64_t unattributed;
	uint32_t held; /* buffers */
	uint32_t releasing; /* threads that are giving one back */
};

#endif /* PROF_CORE_STATE_H */
