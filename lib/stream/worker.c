// SPDX-License-Identifier: MIT
/* A shard's descriptors, and when whoever drains it has to wake. */
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/thread.h"
#include "stream/stream.h"

#define FIRST_WATCH_NS 50000ULL

static const char *uring_trouble(int error)
{
	if (error == ENOPKG)
		return "libprofring was built without liburing";
	if (error == EOPNOTSUPP)
		return "this kernel's has no multishot poll, which came with Linux 5.13";
	return strerror(error);
}

void prof_worker_fall_back(struct prof_stream *stream, int error)
{
	if (prof_swap(&stream->wait, PROF_WAIT_POLL) == PROF_WAIT_POLL)
		return;
	prof_set(&stream->core.stats->wait, PROF_WAIT_POLL);
	prof_core_warn(&stream->core,
		       "io_uring cannot be used (%s): waiting with poll() instead",
		       uring_trouble(error));
}

static int open_worker(struct prof_worker *worker)
{
	struct prof_stream *stream = worker->stream;
	struct prof_waiter *waiter = &worker->waiter;

	if (worker != stream->workers && prof_stream_threadless(stream))
		return 0;
	worker->kick_fd = prof_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (worker->kick_fd < 0)
		return prof_fail(-errno,
				 "cannot make an eventfd for a shard: %m");
	waiter->fd[PROF_FD_DOORBELL] =
		stream->backend->wait_fd[worker->shard->index];
	waiter->fd[PROF_FD_KICK] = worker->kick_fd;
	waiter->fd[PROF_FD_TRIPWIRE] = stream->fallback.trip_fd;
	waiter->stats = worker->shard->stats;
	return 0;
}

static bool needs_ring(const struct prof_worker *worker)
{
	return !worker->waiter.uring || worker->waiter.spent;
}

struct ring_order {
	struct prof_stream *stream;
	int err;
};

static void make_rings(void *arg)
{
	struct ring_order *order = arg;
	struct prof_worker *worker;

	prof_for_each_worker(worker, order->stream) {
		if (order->err || !needs_ring(worker))
			continue;
		prof_uring_close(&worker->waiter);
		worker->waiter.spent = false;
		order->err = prof_uring_open(&worker->waiter);
	}
}

/* On a thread that ends at once, for the reason that uring.h gives. */
static int make_rings_aside(struct prof_stream *stream)
{
	struct ring_order order = { .stream = stream };
	pthread_t thread;
	int err = prof_spawn(NULL, &thread, "prof-rings", make_rings, &order);

	if (err)
		return err;
	pthread_join(thread, NULL);
	return order.err;
}

/* Gives each drain that is yet to start a ring. None may be running. */
int prof_workers_prepare(struct prof_stream *stream)
{
	struct prof_worker *worker;
	bool needed = false;
	int err;

	if (stream->wait != PROF_WAIT_URING)
		return 0;
	prof_for_each_worker(worker, stream)
		needed |= needs_ring(worker);
	err = needed ? make_rings_aside(stream) : 0;
	if (err == -EMFILE || err == -ENFILE)
		return prof_fail(err, "cannot make an io_uring for a shard: %s",
				 strerror(-err));
	if (!err)
		return 0;
	prof_worker_fall_back(stream, -err);
	prof_for_each_worker(worker, stream)
		prof_uring_close(&worker->waiter);
	return 0;
}

/* The last thing that a drain thread does. */
void prof_worker_retire(struct prof_worker *worker)
{
	prof_uring_disarm(&worker->waiter);
	worker->waiter.spent = true;
}

int prof_workers_open(struct prof_stream *stream)
{
	size_t size = stream->plan.shape.shards * sizeof(*stream->workers);
	struct prof_worker *worker;
	int err = 0;

	stream->wait = stream->plan.config.wait;
	stream->workers = aligned_alloc(__alignof__(*worker), size);
	if (!stream->workers)
		return prof_fail(-ENOMEM,
				 "out of memory for the stream's shards");
	memset(stream->workers, 0, size);
	prof_for_each_worker(worker, stream) {
		worker->stream = stream;
		worker->shard = &stream->core.shards[worker - stream->workers];
		worker->kick_fd = -1;
		err = err ?: open_worker(worker);
	}
	return err ?: prof_workers_prepare(stream);
}

void prof_workers_close(struct prof_stream *stream)
{
	struct prof_worker *worker;

	prof_for_each_worker(worker, stream) {
		prof_uring_close(&worker->waiter);
		prof_close_fd(&worker->kick_fd);
	}
	free(stream->workers);
}

/* The exchange pairs with the sleeper's, which then looks once more. */
void prof_worker_kick(struct prof_worker *worker)
{
	if (prof_stream_threadless(worker->stream))
		worker = worker->stream->workers;
	if (prof_swap(&worker->asleep, 0))
		prof_fallback_ring(worker->stream, worker->kick_fd);
}

void prof_workers_kick(struct prof_stream *stream)
{
	struct prof_worker *worker;

	prof_for_each_worker(worker, stream)
		prof_worker_kick(worker);
}

/* Asks for the doorbell. Returns when to look if there will be none. */
uint64_t prof_worker_doze(struct prof_worker *worker)
{
	struct prof_stream *stream = worker->stream;

	/* A run in standby publishes nothing, and its cut calls the drain. */
	worker->aloof = prof_switch_is_off(stream) &&
			prof_shard_idle(worker->shard);
	if (worker->aloof || prof_shard_doze(worker->shard))
		return PROF_FOREVER;
	if (stream->plan.shape.flags & PROF_SHAPE_NO_DOORBELL &&
	    (prof_get(&stream->watching) || !prof_get(&stream->core.open_runs)))
		return PROF_FOREVER;

	worker->watch_ns = worker->traffic ? 0 : worker->watch_ns * 2;
	worker->watch_ns = MIN(MAX(worker->watch_ns, FIRST_WATCH_NS),
			       stream->plan.config.watch_ns);
	return prof_deadline(worker->watch_ns);
}

/* After the last look: when the sleep has to end. */
uint64_t prof_worker_alarm(struct prof_worker *worker, uint64_t watch_at)
{
	if (worker->traffic || prof_shard_held_up(worker->shard))
		prof_keeper_hear(worker->stream);
	worker->traffic = false;
	if (worker->aloof && !prof_shard_idle(worker->shard))
		return prof_monotonic();
	return MIN(watch_at, worker->shard->wake_at);
}
