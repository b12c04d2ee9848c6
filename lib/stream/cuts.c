// SPDX-License-Identifier: MIT
/* The calls on cuts. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>

#include "stream/stream.h"

/* Enough for a shard that has nothing but the cut to do. */
#define HELPING_STEPS 3
/* Queues that a message names. */
#define NAMED_QUEUES 4

/* With no device and no drain, a cut has only to be failed. */
static bool is_unreachable(struct prof_stream *stream)
{
	return prof_get(&stream->core.abandoned) && !prof_get(&stream->running);
}

/* True if that left nothing for the shard's sleeping drain to do. */
static bool help(struct prof_worker *worker)
{
	struct prof_stream *stream = worker->stream;
	bool idle = false;

	if (!prof_lock_try(&worker->lock))
		return false;
	for (int i = 0; i < HELPING_STEPS &&
			(prof_get(&stream->running) || is_unreachable(stream));
	     i++) {
		if (!prof_shard_step(worker->shard)) {
			idle = prof_shard_idle(worker->shard);
			break;
		}
	}
	prof_lock_give(&worker->lock);
	return idle;
}

/*
 * Has each shard see to a new cut. The caller steps an idle one itself, which
 * wakes no thread, unless that could block on the link.
 */
void prof_cuts_prompt(struct prof_stream *stream)
{
	bool can_help = !stream->core.link->fetch &&
			!prof_stream_threadless(stream);
	struct prof_worker *worker;

	can_help |= is_unreachable(stream);
	prof_for_each_worker(worker, stream)
		if (!can_help || !help(worker))
			prof_worker_kick(worker);
}

static int arm(struct prof_stream *stream, uint32_t limit,
	       struct prof_cut **cut)
{
	int err;

	pthread_mutex_lock(&stream->control);
	err = prof_cut_arm(&stream->core, NULL, limit, cut);
	pthread_mutex_unlock(&stream->control);
	if (!err)
		prof_cuts_prompt(stream);
	return err;
}

int prof_stream_cut(struct prof_stream *stream, struct prof_cut **cut)
{
	return prof_stream_check(stream) ?: arm(stream, PROF_MAX_CUTS, cut);
}

static int describe_queue(char *text, size_t size, uint32_t index,
			  const struct prof_cut_queue *queue)
{
	const char *stalled =
		queue->health == PROF_QUEUE_STALLED ? ", stalled" : "";

	if (queue->state == PROF_CUT_UNCAPTURED)
		return snprintf(text, size,
				"; queue %u (shard %u%s) is at %" PRIu64
				" and has no target yet",
				index, queue->shard, stalled, queue->position);
	if (queue->state == PROF_CUT_DRAINING)
		return snprintf(text, size,
				"; queue %u (shard %u%s) is at %" PRIu64
				" of %" PRIu64,
				index, queue->shard, stalled, queue->position,
				queue->target);
	return snprintf(text, size,
			"; queue %u (shard %u) is drained, but its shard has yet to finish",
			index, queue->shard);
}

static const char *remedy(struct prof_cut *cut)
{
	if (!prof_get(&prof_stream_of(cut->core)->running))
		return "; the stream is stopped: start it";
	if (cut->token && prof_get(&cut->uncaptured))
		return "; the producer must end the run on every queue";
	return "";
}

/* Names who lags, unless the cut has finished since the deadline. */
static int lagging(struct prof_cut *cut)
{
	struct prof_snapshot snapshot;
	char text[PROF_MESSAGE_SIZE] = "";
	uint64_t draining = 0;
	uint32_t count = 0;

	prof_cut_read(cut, &snapshot);
	if (prof_cut_is_done(cut))
		return 0;
	for (uint32_t i = 0; i < snapshot.queues; i++)
		if (snapshot.queue[i].state < PROF_CUT_COLLECTING)
			draining |= 1ULL << snapshot.queue[i].shard;
	for (uint32_t i = 0; i < snapshot.queues; i++) {
		const struct prof_cut_queue *queue = &snapshot.queue[i];
		size_t used = strlen(text);

		/* One that only waits for a neighbour is not to blame. */
		if (queue->state >= (draining >> queue->shard & 1 ?
					     PROF_CUT_COLLECTING :
					     PROF_CUT_DONE))
			continue;
		if (count++ < NAMED_QUEUES)
			describe_queue(text + used, sizeof(text) - used, i,
				       queue);
	}
	if (cut->core->has_output && !prof_get(&cut->collecting))
		return prof_fail(-ETIMEDOUT,
				 "the cut is not done: all is drained, but the output has yet to take it");
	/* Queues that have failed still wait for their collector. */
	if (!count && snapshot.lagging_shards)
		snprintf(text, sizeof(text), "; shard %d has yet to finish",
			 __builtin_ctzll(snapshot.lagging_shards));
	return prof_fail(-ETIMEDOUT,
			 "the cut is not done: %u of %u queues lag%s%s", count,
			 snapshot.queues, text, remedy(cut));
}

static bool is_done(void *cut)
{
	return prof_cut_is_done(cut);
}

int prof_cut_wait(struct prof_cut *cut, uint64_t deadline)
{
	struct prof_stream *stream = prof_stream_of(cut->core);
	int err = prof_stream_check(stream);

	if (err || prof_stream_await(stream, is_done, cut, deadline))
		return err;
	return lagging(cut);
}

int prof_cut_fd(struct prof_cut *cut)
{
	int err = prof_stream_check(prof_stream_of(cut->core));
	int fd, first = prof_get_acquire(&cut->fd);

	if (err || first >= 0)
		return err ?: first;
	fd = prof_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (fd < 0)
		return prof_fail(-errno,
				 "cannot make a descriptor for the cut: %m");
	if (!prof_cas(&cut->fd, &first, fd)) {
		prof_close_fd(&fd);
		return first;
	}
	/* The finisher sets done and then reads fd, so one of us rings. */
	if (__atomic_load_n(&cut->done, __ATOMIC_SEQ_CST))
		prof_fd_ring(fd);
	return fd;
}

int prof_cut_snapshot(struct prof_cut *cut, struct prof_snapshot *snapshot)
{
	int err = prof_stream_check(prof_stream_of(cut->core));

	if (!err)
		prof_cut_read(cut, snapshot);
	return err;
}

void prof_cut_release(struct prof_cut *cut)
{
	struct prof_stream *stream;

	if (!cut)
		return;
	stream = prof_stream_of(cut->core);
	if (stream->forked)
		return;
	pthread_mutex_lock(&stream->control);
	prof_cut_put(cut);
	pthread_mutex_unlock(&stream->control);
}

static int undrained(struct prof_stream *stream, uint32_t queue)
{
	int err = prof_stream_check_device(stream);

	if (err)
		return err;
	return prof_fail(-EIO, "queue %u could not be drained: %s", queue,
			 prof_get(&stream->core.queues[queue].reason));
}

static int check_queues(struct prof_stream *stream, struct prof_cut *cut)
{
	for (uint32_t i = 0; i < stream->plan.shape.queues; i++)
		if (cut->failed[i / 64] >> i % 64 & 1)
			return undrained(stream, i);
	return 0;
}

/* Quiesces. The library's own cuts are not held to the caller's @limit. */
int prof_stream_flush(struct prof_stream *stream, uint32_t limit,
		      uint64_t deadline)
{
	struct prof_cut *cut;
	int err = arm(stream, limit, &cut);

	if (err)
		return err;
	err = prof_cut_wait(cut, deadline) ?: check_queues(stream, cut);
	prof_cut_release(cut);
	return err;
}

int prof_stream_quiesce(struct prof_stream *stream, uint64_t deadline)
{
	int err = prof_stream_check(stream);

	return err ?: prof_stream_flush(stream, PROF_MAX_CUTS, deadline);
}
