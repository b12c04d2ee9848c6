/* SPDX-License-Identifier: MIT */
/*
 * libprofring: streams, runs and cuts.
 *
 * Calls return 0 or a negative errno; prof_last_error() has the words. Any
 * thread may make any call, but a callback must not wait for its own stream.
 * Deadlines are absolute CLOCK_MONOTONIC nanoseconds. In a forked child, calls
 * on an inherited stream return -ECHILD, and closing it is harmless.
 */
#ifndef PROF_PROFRING_H
#define PROF_PROFRING_H

#include <pthread.h>
#include <stdbool.h>

#include <profring/producer.h>
#include <profring/schema.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct prof_stream;
struct prof_cut;

#define PROF_FOREVER UINT64_MAX
#define PROF_ALL_KINDS UINT32_MAX
#define PROF_MAX_CUTS 256U

/*
 * A runtime's own way to its device, for an embedded stream, which then does
 * not grow. Operations return 0 or a negative errno, must return, and may be
 * called from several threads at once. Any may be null, but the pairs go
 * together, and a copy link needs @allocate, @read and @write. The last two are
 * for no other link. From them, -ENODEV says that the device has gone for good;
 * other errors are retried.
 */
struct prof_memory_ops {
	size_t size; /* of this structure */
	/*
	 * The stream's memory: on a shared link a host pointer, on a copy link
	 * an address for @read and @write. The library zeroes it.
	 */
	int (*allocate)(void *context, size_t size, uint64_t *address);
	int (*free)(void *context, uint64_t address, size_t size);
	/*
	 * Makes host memory known to the device: the stream on a shared link,
	 * where @address returns the device's name for it; else the host's copy.
	 */
	int (*register_host)(void *context, void *host, size_t size,
			     uint64_t *address);
	int (*unregister_host)(void *context, void *host, size_t size);
	/* Each has taken effect when it returns, but see PROF_STREAM_POSTED. */
	int (*read)(void *context, void *to, uint64_t from, size_t size);
	int (*write)(void *context, uint64_t to, const void *from, size_t size);
	/* Success proves that the producer has stopped. Null: closing does. */
	int (*stop)(void *context);
};

#define PROF_STREAM_OVERWRITE (1U << 0) /* @output may replace a file */
#define PROF_STREAM_NO_DOORBELL (1U << 1) /* the producer cannot ring */
#define PROF_STREAM_POSTED (1U << 2) /* read back after every write */
#define PROF_STREAM_STOPPED (1U << 3) /* wait for prof_stream_start() */
#define PROF_STREAM_NO_ENV (1U << 4) /* ignore PROFRING_OUTPUT and its kin */
#define PROF_STREAM_DMABUF (1U << 5) /* see prof_stream_dmabuf() */
#define PROF_STREAM_LINGER (1U << 6) /* threads may record through a close */
#define PROF_STREAM_COMPRESS (1U << 7) /* captures and dumps are of format 2 */
#define PROF_STREAM_APPEND (1U << 8) /* to the segments that a folder has */

/* Only @size and the kinds are needed. Zero takes the default shown. */
struct prof_config {
	size_t size; /* of this structure */
	const struct prof_kind *kinds;
	uint32_t nr_kinds;
	uint32_t flags;

	/* "embedded", a path or a PCI address; /dev/prof0 if it exists. */
	const char *device;
	/* The collectors that are on, as "a,b", "all" or "none"; all. */
	const char *collectors;

	/*
	 * Where buffers go: to @collect, then to the capture @output or a flight
	 * recorder of @keep_bytes. With none of them every kind is off.
	 *
	 * @collect sees each lane's buffers in order, and is called from one
	 * thread at a time for each shard. Failure counts as sink_failed.
	 * Inline and with io_uring before Linux 6.15, a doorbell can cut its
	 * blocking system calls short, as a signal would.
	 */
	int (*collect)(void *context, const struct prof_buffer *buffer);
	const char *output;
	uint64_t keep_bytes;
	void *context; /* for every callback in this structure */

	uint32_t queues; /* 1 */
	uint32_t shards; /* 1 */
	uint32_t link; /* enum prof_link_type */
	uint32_t mode; /* enum prof_mode */
	uint32_t wait; /* enum prof_wait; threadless streams always poll */
	uint32_t max_runs; /* open at once; 64 */
	uint32_t ready_slots; /* of a queue; what its lanes hold, or 64 */
	uint32_t start_index;
	uint32_t journal_size; /* schemas and names kept for salvage; 256 KiB */
	uint32_t reserved;

	/* Rate of an embedded device's own clock; 0 where CPUs produce. */
	uint64_t tick_hz;
	uint64_t stall_ns; /* how long a failing link is retried; 1 s */
	uint64_t watch_ns; /* longest delay with no doorbell; 4 ms */
	uint64_t silence_ns; /* warn of silence in mid-run after this; 10 s */

	const struct prof_memory_ops *memory;
	/* In place of pthread_create(). The thread must be joinable. */
	int (*create_thread)(void *context, pthread_t *thread, const char *name,
			     void *(*main)(void *), void *arg);
	/* Warnings, by default to standard error. It must not begin a run. */
	void (*log)(void *context, const char *message);

	/* A quiet lane's records reach @output within this, 10 ms or more; never. */
	uint64_t flush_ns;

	/*
	 * With either of the first two, @output is a folder of segments, each of
	 * at most that size or span. The oldest go to keep it to @folder_bytes.
	 */
	uint64_t rotate_bytes;
	uint64_t rotate_ns;
	uint64_t folder_bytes;
};

/* The least that those three take, for a stream or for spans. */
#define PROF_MIN_ROTATE_BYTES 4096U
#define PROF_MIN_ROTATE_NS 1000000U
#define PROF_MIN_FOLDER_BYTES 65536U

/* The deadline that lies @ns from now. */
uint64_t prof_deadline(uint64_t ns);

/* Whether the environment asks for a capture, or for standby: open a stream. */
bool prof_requested(void);

/* Sets a stream up, fills its lanes and starts it. Copies all of @config. */
int prof_stream_open(const struct prof_config *config,
		     struct prof_stream **stream);

/*
 * Stops the stream, ends its runs and frees it, with its cuts. The producer
 * must have stopped, unless a stop operation will see to that. A stream that
 * is stopped is not drained, so a run whose cut is not done ends unknown.
 *
 * With PROF_STREAM_LINGER, as for a close in an exit handler, threads may go on
 * making the producer's inline calls, which then reach nothing. The stream's
 * address space and a few KiB are never given back.
 *
 * After -EBUSY (a collector or a held buffer outlasted @deadline, or the
 * memory could not be released) the stream lives on, to be closed again. After
 * any other result it is gone; an error then says that the capture or the last
 * drain is not whole.
 */
int prof_stream_close(struct prof_stream *stream, uint64_t deadline);

int prof_stream_start(struct prof_stream *stream);

#define PROF_STOP_NO_DRAIN (1U << 0) /* do not touch the device */

/* Drains what has been published, then ends the library's threads. */
int prof_stream_stop(struct prof_stream *stream, uint32_t flags,
		     uint64_t deadline);

/*
 * After a device reset: no further device access, and cuts fail. It may follow
 * a close that could not stop the producer.
 */
int prof_stream_abandon(struct prof_stream *stream, uint64_t deadline);

/* Puts a quarantined queue back to work, if its position can be proved. */
int prof_stream_recover(struct prof_stream *stream, uint32_t queue,
			uint64_t deadline);

/*
 * Gives a lane to another queue; the producer follows with prof_lane_move().
 * -EBUSY until the cut of every open run that has its kind on is done.
 */
int prof_stream_move_lane(struct prof_stream *stream, uint32_t kind,
			  uint32_t core, uint32_t queue, uint64_t deadline);

/* Names a value of the fields that refer to @table, in PROF_MAX_LABEL bytes. */
int prof_stream_name(struct prof_stream *stream, const char *table,
		     uint64_t value, const char *name);

/* Pairs the clock of a stream that has @tick_hz: at least first and last. */
int prof_stream_add_clock(struct prof_stream *stream, uint64_t ticks,
			  uint64_t monotonic_ns);

/* Writes what the flight recorder holds. Takes PROF_STREAM_OVERWRITE. */
int prof_stream_dump(struct prof_stream *stream, const char *path,
		     uint32_t flags);

/* Threadless mode: when this descriptor polls readable, step. */
int prof_stream_poll_fd(struct prof_stream *stream);

/*
 * Does a bounded amount of work, and returns 1 if there was any; 0 if there was
 * none, or another thread is stepping. A call that waits steps meanwhile, so
 * it may be running the collector when its deadline comes.
 */
int prof_stream_step(struct prof_stream *stream);

/* The view for producers on this process's CPUs. */
int prof_stream_producer(struct prof_stream *stream,
			 struct prof_producer *producer);

/* Rings a shard's doorbell, as from a runtime's own interrupt thread. */
int prof_stream_doorbell(struct prof_stream *stream, uint32_t shard);

/*
 * For a producer in another process: new descriptors of the memory, in fds[0],
 * and of each shard's doorbell after it. Returns how many. From here on the
 * pool does not grow. They are the caller's to close, and they close on exec:
 * dup2() them in the child, or send them over a socket.
 */
int prof_stream_share(struct prof_stream *stream, int *fds, size_t max_fds);

/* The other process's side. It keeps copies of the descriptors. */
int prof_producer_attach(struct prof_producer *producer, const int *fds,
			 size_t nr_fds);
void prof_producer_detach(struct prof_producer *producer);

/* A new descriptor for a driver to import. Needs PROF_STREAM_DMABUF. */
int prof_stream_dmabuf(struct prof_stream *stream);

struct prof_info {
	size_t size; /* of this structure; set by the caller */
	uint64_t id;
	const char *device; /* valid until the stream is closed */
	const char *output; /* likewise; null without a capture */
	const struct prof_layout *layout; /* likewise */
	uint64_t address; /* of the stream, for its device; 0 if not known */
	int fd; /* the stream's own descriptor, for a provider's commands */
	uint32_t cpu_producer; /* prof_stream_producer() works */
	uint32_t link;
	uint32_t wait; /* the one in use, after any fallback */
	uint32_t mode;
	uint32_t kinds; /* that runs can have on */
	uint64_t pool_buffers;
	uint64_t runs_begun;
	uint64_t runs_ended[4]; /* by verdict */
	struct prof_queue_stats queues; /* summed; the worst health */
	struct prof_shard_stats shards; /* summed */
};

int prof_stream_info(struct prof_stream *stream, struct prof_info *info);

/*
 * In a collector: keeps @buffer, which still counts as delivered, until it is
 * released, from any thread. A cut does not wait for that; retiring does.
 */
void prof_buffer_hold(const struct prof_buffer *buffer);
void prof_buffer_release(const struct prof_buffer *buffer);

/*
 * Opens a run, with a bit in @kinds for each kind that is on. -ENOSPC with no
 * totals slot free. If the link fails, the run opens and will end unknown.
 */
int prof_run_begin(struct prof_stream *stream, uint64_t id, uint32_t kinds);

/* The run's cut: done once all queues have ended it and all is collected. */
int prof_run_cut(struct prof_stream *stream, uint64_t id,
		 struct prof_cut **cut);

/* Final once the run's cut is done. Before that the verdict is unknown. */
int prof_run_ledger(struct prof_stream *stream, uint64_t id,
		    struct prof_ledger *ledger);
int prof_run_lane(struct prof_stream *stream, uint64_t id, uint32_t kind,
		  uint32_t core, struct prof_counts *counts);

/*
 * Frees the run's slot once no collector has or holds one of its buffers, and
 * gives its last ledger, if @ledger is not null. An unfinished cut fails.
 */
int prof_run_retire(struct prof_stream *stream, uint64_t id, uint64_t deadline,
		    struct prof_ledger *ledger);

/* Cuts, waits and retires. On -ETIMEDOUT the run stays open. */
int prof_run_finish(struct prof_stream *stream, uint64_t id, uint64_t deadline,
		    struct prof_ledger *ledger);

/* A cut with no run: of all that has been published by now. */
int prof_stream_cut(struct prof_stream *stream, struct prof_cut **cut);

/* Cuts and waits. -EIO if a queue failed. */
int prof_stream_quiesce(struct prof_stream *stream, uint64_t deadline);

/*
 * 0 once the cut is done, even with failed queues. On -ETIMEDOUT,
 * prof_last_error() names what lags. Steps a threadless stream.
 */
int prof_cut_wait(struct prof_cut *cut, uint64_t deadline);

/* A descriptor, owned by the cut, that polls readable once it is done. */
int prof_cut_fd(struct prof_cut *cut);

enum prof_cut_state {
	PROF_CUT_UNCAPTURED, /* no target yet: the run has not ended here */
	PROF_CUT_DRAINING, /* short of its target */
	PROF_CUT_COLLECTING, /* there, but its shard has yet to finish */
	PROF_CUT_DONE,
	PROF_CUT_FAILED,
};

struct prof_cut_queue {
	uint64_t target; /* unknown until captured */
	uint64_t position;
	uint32_t shard;
	uint32_t state; /* enum prof_cut_state */
	uint32_t health; /* enum prof_queue_health */
	uint32_t reserved[3];
};

struct prof_snapshot {
	uint32_t stage; /* passed: 1 once drained, 2 once collected; else 0 */
	uint32_t queues;
	uint64_t failed_queues; /* unknown until all are captured */
	uint64_t lagging_shards; /* a bit each */
	uint64_t reserved[2];
	struct prof_cut_queue queue[PROF_MAX_QUEUES];
};

int prof_cut_snapshot(struct prof_cut *cut, struct prof_snapshot *snapshot);

/* Gives the handle up, done or not. A run's cut goes on without it. */
void prof_cut_release(struct prof_cut *cut);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_PROFRING_H */
