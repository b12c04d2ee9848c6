// SPDX-License-Identifier: MIT
/* The calls that borrow a shard from its drain: abandon, recover, stock, move. */
#include "base/scale.h"
#include "stream/stream.h"

#define STOCK_NS (5 * PROF_NS_PER_S)

int prof_stream_check(struct prof_stream *stream)
{
	if (stream->forked)
		return prof_fail(-ECHILD,
				 "the stream belongs to the parent process: open another");
	if (stream->closing)
		return prof_fail(-ESHUTDOWN,
				 "the stream is half closed: close it again");
	return 0;
}

int prof_stream_check_version(struct prof_stream *stream)
{
	uint32_t alien = prof_get(&stream->core.alien);

	if (!alien)
		return 0;
	return prof_fail(-EPROTO,
			 "the producer speaks protocol version %u, and this library version %u",
			 alien - PROF_DECLARATION(0), PROF_PROTOCOL_VERSION);
}

int prof_stream_check_device(struct prof_stream *stream)
{
	int err = prof_stream_check(stream);

	if (!err && prof_get_acquire(&stream->core.gone))
		return prof_fail(-ENODEV,
				 "%s %s: close the stream and open another",
				 stream->backend->name,
				 prof_get(&stream->core.abandoned) ?
					 "has been abandoned" :
					 "has gone");
	return err ?: prof_stream_check_version(stream);
}

/* The number within the stream of a kind's lane, or an error. */
int prof_stream_lane(struct prof_stream *stream, uint32_t kind, uint32_t core)
{
	const struct prof_layout *layout = &stream->core.layout;

	if (kind >= layout->shape.kinds ||
	    core >= layout->shape.kind[kind].lanes)
		return prof_fail(-EINVAL,
				 "the stream has no lane for core %u of kind %u",
				 core, kind);
	return layout->kind[kind].first_lane + core;
}

static int check_queue(struct prof_stream *stream, uint32_t queue)
{
	int err = prof_stream_check_device(stream);

	if (!err && queue >= stream->plan.shape.queues)
		return prof_fail(-EINVAL,
				 "the stream has no queue %u, only %u queues",
				 queue, stream->plan.shape.queues);
	return err;
}

static int borrow(struct prof_worker *worker, uint64_t deadline)
{
	if (prof_lock_take(&worker->lock, deadline))
		return 0;
	return prof_fail(-ETIMEDOUT,
			 "shard %u is still in a collector, or in an operation of the link",
			 worker->shard->index);
}

static void give_back(struct prof_worker *worker)
{
	prof_lock_give(&worker->lock);
	prof_worker_kick(worker);
}

static int take_announcer(struct prof_stream *stream, uint64_t deadline)
{
	if (prof_lock_take(&stream->announcer, deadline))
		return 0;
	return prof_fail(-ETIMEDOUT,
			 "a thread that begins a run is still in an operation of the link");
}

int prof_stream_abandon(struct prof_stream *stream, uint64_t deadline)
{
	struct prof_worker *worker;
	int err;

	/* Closing has failed to stop the producer, and now it need not. */
	if (stream->closing && !stream->forked) {
		prof_set(&stream->core.abandoned, true);
		return 0;
	}
	err = prof_stream_check(stream);
	if (err)
		return err;
	prof_core_lose(&stream->core, true);
	prof_stream_update_watch(stream);

	/* Having had each lock proves that no access is still under way. */
	prof_for_each_worker(worker, stream) {
		err = borrow(worker, deadline);
		if (err)
			return err;
		while (prof_shard_step(worker->shard) &&
		       !prof_get(&stream->running))
			;
		give_back(worker);
	}
	if (!prof_lock_take(&stream->keeper.lock, deadline))
		return prof_fail(-ETIMEDOUT, "the pool is still being grown");
	prof_lock_give(&stream->keeper.lock);
	if (!prof_lock_take(&stream->inspector.lock, deadline))
		return prof_fail(-ETIMEDOUT,
				 "a thread is still reading the producer's memory");
	prof_lock_give(&stream->inspector.lock);
	err = take_announcer(stream, deadline);
	if (!err)
		prof_lock_give(&stream->announcer);
	return err;
}

int prof_stream_recover(struct prof_stream *stream, uint32_t queue,
			uint64_t deadline)
{
	int err = check_queue(stream, queue);
	struct prof_worker *worker;

	if (err)
		return err;
	worker = &stream->workers[queue % stream->plan.shape.shards];
	err = borrow(worker, deadline);
	if (err)
		return err;
	err = prof_queue_recover(&stream->core.queues[queue]);
	give_back(worker);
	return err;
}

/* The caller is every drain. A run begun meanwhile is announced afterwards. */
static int move(struct prof_stream *stream, uint32_t lane, uint32_t queue,
		uint64_t deadline)
{
	int err = take_announcer(stream, deadline);

	if (err)
		return err;
	pthread_mutex_lock(&stream->control);
	err = prof_lane_check_runs(&stream->core, lane, queue);
	pthread_mutex_unlock(&stream->control);
	err = err ?: prof_lane_reassign(&stream->core, lane, queue);
	prof_lock_give(&stream->announcer);
	return err;
}

static int stock(struct prof_stream *stream, uint64_t deadline)
{
	uint32_t borrowed = 0;
	int err = 0;

	while (!err && borrowed < stream->plan.shape.shards) {
		err = borrow(&stream->workers[borrowed], deadline);
		borrowed += !err;
	}
	if (!err) {
		prof_lock_take(&stream->keeper.lock, PROF_FOREVER);
		prof_lock_take(&stream->inspector.lock, PROF_FOREVER);
		err = prof_stream_check_device(stream) ?:
							 prof_stream_fill(stream);
		prof_lock_give(&stream->inspector.lock);
		prof_lock_give(&stream->keeper.lock);
	}
	while (borrowed)
		give_back(&stream->workers[--borrowed]);
	return err;
}

int prof_stream_stock(struct prof_stream *stream)
{
	uint64_t deadline = prof_deadline(STOCK_NS);
	int err;

	if (stream->stocked)
		return 0;
	err = prof_stream_take_lifecycle(stream, deadline);
	if (err)
		return err;
	if (prof_get(&stream->hands_off))
		err = prof_fail(-EBUSY,
				"the program has stopped its stream, whose device is not to be touched");
	err = err ?: stock(stream, deadline);
	prof_lock_give(&stream->lifecycle);
	return err;
}

int prof_stream_move_lane(struct prof_stream *stream, uint32_t kind,
			  uint32_t core, uint32_t queue, uint64_t deadline)
{
	int err = check_queue(stream, queue);
	int lane = err ?: prof_stream_lane(stream, kind, core);
	uint32_t borrowed = 0;

	if (lane < 0)
		return lane;
	while (!err && borrowed < stream->plan.shape.shards) {
		err = borrow(&stream->workers[borrowed], deadline);
		borrowed += !err;
	}
	err = err ?: move(stream, lane, queue, deadline);
	while (borrowed)
		give_back(&stream->workers[--borrowed]);
	return err;
}
