// SPDX-License-Identifier: MIT
/* The calls that describe a stream, or pass straight to its sink. */
#include <string.h>
#include <sys/param.h>

#include "stream/clock.h"
#include "stream/stream.h"

/* The statistics are all 64-bit counters. What is unknown stays so. */
static void add_up(void *sum, const void *part, size_t size)
{
	const __u64 *from = part;
	__u64 *to = sum;

	for (size_t i = 0; i < size / sizeof(*to); i++)
		if (__builtin_add_overflow(to[i], prof_get(&from[i]), &to[i]))
			to[i] = PROF_UNKNOWN;
}

static void count(struct prof_core *core, struct prof_info *info)
{
	uint32_t worst = PROF_QUEUE_HEALTHY;

	info->pool_buffers = prof_get(&core->stats->pool_buffers);
	info->runs_begun = prof_get(&core->stats->runs_begun);
	add_up(info->runs_ended, core->stats->runs_ended,
	       sizeof(info->runs_ended));
	for (uint32_t i = 0; i < core->layout.shape.queues; i++) {
		struct prof_queue_state *queue = &core->queues[i];
		const struct prof_queue_stats state = {
			.health = prof_get(&queue->health),
			.losing = prof_get(&queue->stats->losing),
		};

		add_up(&info->queues, queue->stats, sizeof(info->queues));
		worst = MAX(worst, prof_queue_health_of(&state));
	}
	info->queues.health = worst;
	for (uint32_t i = 0; i < core->layout.shape.shards; i++)
		add_up(&info->shards, core->shards[i].stats,
		       sizeof(info->shards));
}

int prof_stream_info(struct prof_stream *stream, struct prof_info *infop)
{
	const struct prof_backend *backend = stream->backend;
	struct prof_info info = { .size = infop->size };
	int err = prof_stream_check(stream);

	if (err)
		return err;
	if (info.size <
		    offsetof(struct prof_info, shards) + sizeof(info.shards) ||
	    info.size > UINT16_MAX)
		return prof_fail(-EINVAL,
				 "set size to sizeof(struct prof_info), not %zu",
				 info.size);
	info.id = backend->layout.id;
	info.device = backend->name;
	info.output = prof_sink_path(stream->sink);
	info.layout = &backend->layout;
	info.address = backend->address;
	info.fd = backend->fd;
	info.cpu_producer = backend->producer_base != NULL;
	info.link = stream->plan.config.link;
	info.wait = prof_get(&stream->wait);
	info.mode = stream->plan.config.mode;
	info.kinds = stream->plan.on;
	prof_inspector_refresh(stream);
	count(&stream->core, &info);

	memset(infop, 0, info.size);
	memcpy(infop, &info, MIN(info.size, sizeof(info)));
	return 0;
}

int prof_stream_name(struct prof_stream *stream, const char *table,
		     uint64_t value, const char *name)
{
	int err = prof_stream_check(stream);

	if (err)
		return err;
	if (!table || !name || !*table || strlen(table) > PROF_MAX_NAME ||
	    strlen(name) > PROF_MAX_LABEL)
		return prof_fail(-EINVAL,
				 "naming a value takes a table of at most %u bytes, and a name of at most %u",
				 PROF_MAX_NAME, PROF_MAX_LABEL);
	return prof_sink_name(stream->sink, table, value, name);
}

/* The records that have yet to be published. */
int prof_stream_gather(struct prof_stream *stream, struct prof_bytes *chunks)
{
	prof_restate_fn *restate = prof_get_acquire(&stream->remote.restate);

	if (restate)
		restate(true);
	prof_clock_sample(stream, 0);
	return prof_partials_gather(stream, chunks);
}

int prof_stream_dump_to(struct prof_stream *stream,
			const struct prof_target *target)
{
	struct prof_bytes partials = { .id = stream->core.layout.id };
	struct prof_target own = *target;
	int cancel, err = 0;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	if (stream->plan.config.flags & PROF_STREAM_COMPRESS)
		own.flags |= PROF_FILE_PACKED;
	/* First, so that one which is delivered meanwhile is in the recorder. */
	if (stream->plan.config.keep_bytes)
		err = prof_stream_gather(stream, &partials);
	err = err ?: prof_sink_dump(stream->sink, &own, &partials);
	prof_bytes_free(&partials);
	pthread_setcancelstate(cancel, NULL);
	return err;
}

int prof_stream_dump(struct prof_stream *stream, const char *path,
		     uint32_t flags)
{
	const struct prof_target target = {
		.path = path,
		.flags = flags ? PROF_WRITER_OVERWRITE : 0,
	};
	int err = prof_stream_check(stream);

	if (err)
		return err;
	if (!path || flags & ~PROF_STREAM_OVERWRITE)
		return prof_fail(-EINVAL,
				 "a dump takes a path, and no flag but PROF_STREAM_OVERWRITE");
	return prof_stream_dump_to(stream, &target);
}
