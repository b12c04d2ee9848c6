// SPDX-License-Identifier: MIT
/* The calls that let a producer reach a stream. */
#include <fcntl.h>
#include <sys/param.h>

#include "stamp/probe.h"
#include "stream/stream.h"

static void ring(void *context, __u32 shard)
{
	struct prof_stream *stream = context;

	if (shard >= stream->plan.shape.shards)
		return;
	if (stream->forked) {
		if (!stream->closing)
			prof_stand_in_ring(stream, shard);
		return;
	}
	/* The module has a tracepoint of its own. */
	if (stream->embedded)
		prof_probe_doorbell(stream->core.layout.id, shard);
	prof_fallback_ring(stream, prof_get(&stream->backend->wait_fd[shard]));
}

static int check_mapped(struct prof_stream *stream)
{
	int err = prof_stream_check(stream);

	if (!err && !stream->backend->producer_base)
		return prof_fail(-EOPNOTSUPP,
				 "CPUs cannot produce for this stream on %s: its device does",
				 stream->backend->name);
	return err;
}

int prof_stream_producer(struct prof_stream *stream,
			 struct prof_producer *producer)
{
	int err = check_mapped(stream);
	uint8_t *base;

	if (err)
		return err;
	base = stream->backend->producer_base;
	if (prof_producer_init(producer, base, base))
		return prof_fail(-EPROTO,
				 "the stream's layout has been overwritten");
	producer->doorbell = ring;
	producer->context = stream;
	return 0;
}

int prof_stream_doorbell(struct prof_stream *stream, uint32_t shard)
{
	int err = prof_stream_check(stream);

	if (err)
		return err;
	if (shard >= stream->plan.shape.shards)
		return prof_fail(-EINVAL,
				 "the stream has no shard %u, only %u shards",
				 shard, stream->plan.shape.shards);
	if (stream->backend->cpu)
		ring(stream, shard);
	else
		prof_worker_kick(&stream->workers[shard]);
	return 0;
}

/* Gives a shallow kind the pool that its lanes need with all their slots. */
static int complete_pool(struct prof_stream *stream, uint32_t index)
{
	const struct prof_kind *kind = &stream->plan.kinds[index];
	const uint32_t spare = kind->max_buffers - prof_full_pool(kind);
	const uint32_t *room = &stream->core.pools[index].room;
	int err = 0;

	stream->backend->sparse = true;
	while (!err && *room > spare)
		err = prof_stream_grow(stream, index,
				       MIN(stream->plan.batch[index], *room));
	stream->backend->sparse = false;
	return err;
}

static int fix_pool(struct prof_stream *stream)
{
	int err = 0;

	prof_lock_take(&stream->keeper.lock, PROF_FOREVER);
	for (uint32_t i = 0; !err && i < stream->plan.shape.kinds; i++)
		if (stream->plan.shallow >> i & 1)
			err = complete_pool(stream, i);
	for (uint32_t i = 0; !err && i < stream->plan.shape.kinds; i++)
		prof_pool_allow(&stream->core, i, 0);
	prof_lock_give(&stream->keeper.lock);
	return err;
}

static int copy_descriptor(int fd)
{
	int copy;

	if (!prof_fd_ours(fd))
		return prof_fail(-EBADF,
				 "the program has closed or replaced the stream's descriptors");
	copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (copy < 0)
		return prof_fail(-errno,
				 "cannot duplicate the stream's descriptors: %m");
	return copy;
}

int prof_stream_share(struct prof_stream *stream, int *fds, size_t max_fds)
{
	const struct prof_backend *backend = stream->backend;
	const struct prof_memory_ops *memory = stream->plan.config.memory;
	uint32_t count = 1 + stream->plan.shape.shards, made;
	int err = check_mapped(stream);

	if (err)
		return err;
	if (backend->link.fetch || (memory && memory->allocate))
		return prof_fail(-EOPNOTSUPP,
				 "only a shared link in the library's own memory can be shared");
	if (max_fds < count)
		return prof_fail(-ENOSPC,
				 "sharing the stream takes %u descriptors, not %zu",
				 count, max_fds);

	prof_lock_take(&stream->remote.lock, PROF_FOREVER);
	err = prof_stream_stock(stream);
	prof_lock_give(&stream->remote.lock);
	if (err)
		return err;
	for (made = 0; made < count; made++) {
		err = copy_descriptor(made ? backend->wait_fd[made - 1] :
					     backend->fd);
		if (err < 0)
			break;
		fds[made] = err;
	}
	if (made == count)
		err = fix_pool(stream);
	if (err) {
		while (made)
			close(fds[--made]);
		return err;
	}
	prof_set(&stream->fallback.shared, true);
	if (prof_stream_fds_lost(stream))
		prof_workers_kick(stream);
	return count;
}

int prof_stream_dmabuf(struct prof_stream *stream)
{
	struct prof_backend *backend = stream->backend;
	int err = prof_stream_check_device(stream);

	if (err)
		return err;
	if (!(stream->plan.config.flags & PROF_STREAM_DMABUF) ||
	    !backend->ops->dmabuf)
		return prof_fail(-EINVAL,
				 "the stream has no dma-buf: open it with PROF_STREAM_DMABUF");
	return backend->ops->dmabuf(backend);
}
