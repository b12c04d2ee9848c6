/* SPDX-License-Identifier: MIT */
/*
 * A stream: the core, and the threads, descriptors and sink around it.
 *
 * Locks are taken in this order: the remote's, lifecycle, stepper, drain locks by shard, the
 * keeper's lock, the inspector's, announcer, control. No callback and no call that can block for
 * long holds control, and waiting for any of the others ends at the caller's
 * deadline.
 */
#ifndef PROF_STREAM_STREAM_H
#define PROF_STREAM_STREAM_H

#include <errno.h>

#include "base/error.h"
#include "base/fd.h"
#include "core/core.h"
#include "stream/event.h"
#include "stream/plan.h"
#include "stream/remote.h"
#include "stream/sink.h"
#include "stream/uring.h"

struct prof_thread {
	struct prof_stream *stream;
	void (*main)(void *arg);
	void *arg;
	char name[16];
	pthread_t id;
	bool started;
	bool exited;
};

/* Whatever serves one shard. */
struct prof_worker {
	PROF_OWN_LINE struct prof_stream *stream;
	struct prof_shard *shard;
	struct prof_thread drain;
	struct prof_thread collector;
	struct prof_waiter waiter;
	int kick_fd; /* a threadless stream has one, in its first worker */

	/* The drain thread's own. */
	uint64_t seen; /* deliveries that it has acted on */
	uint64_t watch_ns; /* its last sleep with no doorbell */
	bool traffic; /* since it last slept */
	bool aloof; /* it sleeps without having asked for the doorbell */
	bool fds_lost; /* it knew so before its last look */

	PROF_OWN_LINE struct prof_lock lock; /* to be the shard's drain */
	uint32_t asleep; /* a kick has to ring @kick_fd */
	PROF_OWN_LINE struct prof_event deliveries;
};

/* Growth, clock pairs and the watch for silence. */
struct prof_keeper {
	struct prof_thread thread;
	struct prof_lock lock; /* to use the backend, or the members below */
	struct prof_event event;
	uint32_t called;
	uint32_t resting; /* until it is told of traffic */
	uint64_t traffic;
	uint64_t heard_at;
	bool warned;
};

/* A queue's losses, and when they last rose. */
struct prof_loss_mark {
	uint64_t lost;
	uint64_t at;
};

/* What is read of the producer's memory beside the drain: see inspector.c. */
struct prof_inspector {
	struct prof_lock lock; /* to read the link, and over the rest */
	uint32_t dropping; /* kinds */
	uint32_t warned; /* kinds */
	uint64_t due; /* the keeper's next look, or 0 */
	bool losing; /* any queue is */
	struct prof_loss_mark marks[PROF_MAX_QUEUES];

	/* See partial.c. */
	struct prof_flushed *flushed; /* by buffer */
	uint64_t flush_due;
	uint32_t flush_lane; /* the next */
	bool repeating; /* this round copies again what earlier segments have */
	uint64_t repeated; /* bytes, in it */
	uint64_t repeat_from; /* the segment in which the next may begin */
};

/* The thread that waits for the output, so that no other has to. */
struct prof_spooler {
	struct prof_thread thread;
	PROF_OWN_LINE struct prof_event event;
	uint32_t called;
	uint32_t attends; /* it does, or a threadless stream's stepper */
};

#define PROF_RUN_DUMPED UINT64_MAX

/* For profring ctl and the trigger: see remote.h. */
struct prof_remote {
	struct prof_lock lock; /* to switch it, and over the next */
	bool keep; /* it is on for its flight recorder's sake */
	bool kept; /* that has been on */
	bool leaving;
	uint32_t pins;
	prof_restate_fn *restate; /* of a stream of spans */

	/* By slot, when a recorded run began; 0, or PROF_RUN_DUMPED. */
	uint64_t began[PROF_MAX_RUNS];
	struct prof_event settled; /* one has ended */

	struct prof_thread trigger;
	struct prof_event event; /* for that thread */
	struct prof_lock draft; /* to write in the folder of dumps */
	uint64_t slow; /* runs that have ended before it saw them */
	uint64_t dumps;
	uint64_t skipped;
};

struct prof_threadless {
	struct prof_lock stepper; /* over the rest */
	int epoll_fd;
	int timer_fd;
	uint64_t timer_at;
	uint64_t keeper_at;
	bool dozing; /* else the kick descriptor is kept readable */
};

struct prof_fallback {
	int trip_fd; /* hangs up when @pull_fd is closed */
	int pull_fd;
	uint32_t fds_lost;
	uint32_t warned;
	uint32_t rings; /* doorbells and kicks since the descriptors were lost */
	bool shared; /* another process has the doorbells */
	struct prof_event event;
};

struct prof_stand_in_lane {
	uint32_t buffer;
	uint32_t next; /* sequence number, if the lane is @ahead of the drain */
	bool ahead;
};

struct prof_stand_in {
	struct prof_stand_in_lane *lanes; /* null if no producer can block */
	struct prof_lock lock;
};

struct prof_stream {
	struct prof_core core; /* first */
	struct prof_plan plan;
	struct prof_backend *backend;
	struct prof_sink *sink;
	struct prof_worker *workers;
	struct prof_keeper keeper;
	struct prof_inspector inspector;
	struct prof_spooler spooler;
	struct prof_remote remote;
	struct prof_threadless threadless;
	struct prof_fallback fallback;
	struct prof_stand_in stand_in;
	uint32_t wait; /* in use */
	bool embedded;
	bool stocked; /* its pool has been filled */

	struct prof_lock lifecycle; /* to start or stop */
	bool running;
	bool hands_off; /* it was stopped with no drain */
	bool closing; /* only releasing the memory is left */
	bool forked;
	int close_error;
	char close_message[PROF_MESSAGE_SIZE];

	LIST_ENTRY(prof_stream) link;

	/* Signalled for all that a caller can wait on. */
	struct prof_event progress;

	struct prof_lock announcer; /* to tell the producer of a run or a move */

	pthread_mutex_t control;
	bool watching;
	uint64_t traffic_at_begin[PROF_MAX_RUNS];

	pthread_mutex_t ledger_lock; /* over @lane_counts; a leaf */
	struct prof_counts *lane_counts; /* for a sink that keeps ledgers */

	uint64_t paired_at;
	uint64_t clock_offset;
};

static inline struct prof_stream *prof_stream_of(struct prof_core *core)
{
	return (struct prof_stream *)core;
}

static inline bool prof_stream_threadless(const struct prof_stream *stream)
{
	return stream->plan.config.mode == PROF_MODE_THREADLESS;
}

/* The library may touch the device of its own accord. */
static inline bool prof_stream_live(struct prof_stream *stream)
{
	return prof_get_acquire(&stream->running) &&
	       !prof_get(&stream->core.gone);
}

#define prof_for_each_worker(worker, stream)                             \
	for ((worker) = (stream)->workers;                               \
	     (worker) &&                                                 \
	     (worker) < (stream)->workers + (stream)->plan.shape.shards; \
	     (worker)++)

/* hooks.c */
extern const struct prof_core_ops prof_stream_hooks;
void prof_stream_warn(void *stream, const char *message);
void prof_stream_progress(struct prof_stream *stream);

/* control.c: may the stream be used; and may its device? */
int prof_stream_check(struct prof_stream *stream);
int prof_stream_check_device(struct prof_stream *stream);
int prof_stream_check_version(struct prof_stream *stream);
int prof_stream_lane(struct prof_stream *stream, uint32_t kind, uint32_t core);

/* With remote.lock: fills the pool, if standby has left it empty. */
int prof_stream_stock(struct prof_stream *stream);

/* info.c */
int prof_stream_gather(struct prof_stream *stream, struct prof_bytes *chunks);
int prof_stream_dump_to(struct prof_stream *stream,
			const struct prof_target *target);

/* fork.c */
int prof_fork_enlist(struct prof_stream *stream);
void prof_fork_half_close(struct prof_stream *stream);
void prof_fork_delist(struct prof_stream *stream);

/* fallback.c */
int prof_fallback_open(struct prof_stream *stream);
void prof_fallback_close(struct prof_stream *stream);
/* These two are async-signal-safe. @fd is a doorbell or a kick. */
void prof_fallback_ring(struct prof_stream *stream, int fd);
void prof_fallback_lose(struct prof_stream *stream);
/* False, with a warning, if the stream or @worker has lost a descriptor. */
bool prof_fallback_check(struct prof_worker *worker);
/* A stream that has lost them's sleep, until its count is no longer @rings. May end sooner. */
void prof_fallback_sleep(struct prof_stream *stream, uint32_t rings,
			 uint64_t deadline);

static inline bool prof_stream_fds_lost(struct prof_stream *stream)
{
	return __atomic_load_n(&stream->fallback.fds_lost, __ATOMIC_SEQ_CST);
}

static inline uint32_t prof_fallback_rings(struct prof_stream *stream)
{
	return prof_get_acquire(&stream->fallback.rings);
}

/* standin.c */
int prof_stand_in_open(struct prof_stream *stream);
void prof_stand_in_prepare(struct prof_stream *stream);
void prof_stand_in_start(struct prof_stream *stream);
void prof_stand_in_ring(struct prof_stream *stream, uint32_t shard);

/* threads.c */
int prof_stream_take_lifecycle(struct prof_stream *stream, uint64_t deadline);
int prof_stream_halt(struct prof_stream *stream, uint64_t deadline);
void prof_stream_update_watch(struct prof_stream *stream);

/* worker.c */
int prof_workers_open(struct prof_stream *stream);
int prof_workers_prepare(struct prof_stream *stream);
void prof_workers_close(struct prof_stream *stream);
void prof_workers_kick(struct prof_stream *stream);
void prof_worker_kick(struct prof_worker *worker);
void prof_worker_retire(struct prof_worker *worker);
void prof_worker_fall_back(struct prof_stream *stream, int error);
uint64_t prof_worker_doze(struct prof_worker *worker);
uint64_t prof_worker_alarm(struct prof_worker *worker, uint64_t watch_at);

/* loops.c */
void prof_drain_main(void *arg);
void prof_collector_main(void *arg);

/* keeper.c. While there is traffic it wakes this often, for all its chores. */
#define PROF_KEEPER_PERIOD_NS 750000000ULL

int prof_stream_grow(struct prof_stream *stream, uint32_t kind, uint32_t count);
int prof_stream_fill(struct prof_stream *stream);
uint64_t prof_stream_traffic(struct prof_stream *stream);
void prof_keeper_call(struct prof_stream *stream);
uint64_t prof_keeper_work(struct prof_stream *stream);
void prof_keeper_main(void *arg);

static inline void prof_keeper_hear(struct prof_stream *stream)
{
	if (prof_get(&stream->keeper.resting) &&
	    prof_swap(&stream->keeper.resting, 0))
		prof_keeper_call(stream);
}

/* inspector.c. The keeper's part returns when it is next due. */
uint64_t prof_inspector_work(struct prof_stream *stream, uint64_t next_wakeup);
void prof_inspector_refresh(struct prof_stream *stream);

/* spooler.c */
void prof_spooler_call(void *context); /* the stream */
void prof_spooler_dismiss(struct prof_stream *stream);
void prof_spooler_main(void *arg);

/* partial.c. The keeper's part returns when it is next due. */
uint64_t prof_partials_flush(struct prof_stream *stream);
int prof_partials_gather(struct prof_stream *stream, struct prof_bytes *chunks);
int prof_partials_save(struct prof_stream *stream);

/* threadless.c */
int prof_threadless_open(struct prof_stream *stream);

/* Waits until @met(@arg), and meanwhile steps a threadless stream. */
bool prof_stream_await(struct prof_stream *stream, bool (*met)(void *arg),
		       void *arg, uint64_t deadline);

/* runs.c */
void prof_runs_cut_all(struct prof_stream *stream);
void prof_runs_end_all(struct prof_stream *stream);

/* cuts.c */
void prof_cuts_prompt(struct prof_stream *stream);
int prof_stream_flush(struct prof_stream *stream, uint32_t limit,
		      uint64_t deadline);

#endif /* PROF_STREAM_STREAM_H */
