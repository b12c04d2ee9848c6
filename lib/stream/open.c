// SPDX-License-Identifier: MIT
/* Opens and closes streams. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/scale.h"
#include "stamp/probe.h"
#include "stream/clock.h"
#include "stream/evidence.h"
#include "stream/stream.h"

/* Threads that are not stuck get this long to exit, whatever the deadline. */
#define EXIT_GRACE_NS PROF_NS_PER_S

static bool lingers(const struct prof_stream *stream)
{
	return stream->plan.config.flags & PROF_STREAM_LINGER;
}

static int open_backend(struct prof_stream *stream)
{
	struct prof_plan *plan = &stream->plan;
	const struct prof_config *config = &plan->config;
	struct prof_backend *backend;
	int err;

	stream->embedded = !strcmp(config->device, PROF_EMBEDDED);
	if (stream->embedded)
		err = prof_embedded_open(config, &backend);
	else
		err = prof_device_open(config->device, config, &backend);
	if (err)
		return err;
	stream->backend = backend;
	err = prof_plan_shape(plan, backend);
	err = err ?: backend->ops->create(backend, &plan->shape);
	if (config->flags & PROF_STREAM_POSTED)
		backend->link.posted = true;
	return err;
}

/* A pool that can grow waits until the stream is switched on. */
static bool fills_later(const struct prof_stream *stream)
{
	return stream->plan.dormant && !stream->backend->fixed &&
	       !(stream->plan.config.flags &
		 (PROF_STREAM_STOPPED | PROF_STREAM_DMABUF));
}

static int open_core(struct prof_stream *stream)
{
	struct prof_backend *backend = stream->backend;
	const struct prof_core_config config = {
		.ops = &prof_stream_hooks,
		.link = &backend->link,
		.layout = &backend->layout,
		.kinds = stream->plan.kinds,
		.stats = backend->stats,
		.notes = backend->notes,
		.stall_ns = stream->plan.config.stall_ns,
		.shallow = stream->plan.shallow,
		.has_output = stream->plan.config.output ||
			      stream->plan.reachable,
	};
	int err = prof_core_init(&stream->core, &config);

	err = err ?: prof_fallback_open(stream);
	err = err ?: prof_workers_open(stream);
	if (!err && prof_stream_threadless(stream))
		err = prof_threadless_open(stream);
	if (err)
		return err;
	stream->core.standby = stream->plan.dormant;
	return fills_later(stream) ? prof_core_prime(&stream->core) :
				     prof_stream_fill(stream);
}

/* Only buffers that lie in an embedded stream's memfd can outlive it there. */
static int memory_fd(const struct prof_stream *stream)
{
	const struct prof_plan *plan = &stream->plan;

	if (!stream->embedded || plan->config.link != PROF_LINK_SHARED ||
	    plan->memory.allocate)
		return -1;
	return stream->backend->fd;
}

static struct prof_target target_of(struct prof_stream *stream)
{
	const struct prof_config *config = &stream->plan.config;
	struct prof_target target = {
		.path = config->output,
		.rotate_bytes = config->rotate_bytes,
		.rotate_ns = config->rotate_ns,
		.folder_bytes = config->folder_bytes,
		.warn = prof_stream_warn,
		.context = stream,
	};

	if (stream->plan.requested)
		target.flags = PROF_FILE_NUMBERED;
	else if (config->flags & PROF_STREAM_OVERWRITE)
		target.flags = PROF_WRITER_OVERWRITE;
	else if (config->flags & PROF_STREAM_APPEND)
		target.flags = PROF_WRITER_APPEND;
	if (config->flags & PROF_STREAM_COMPRESS)
		target.flags |= PROF_FILE_PACKED;
	return target;
}

static int open_sink(struct prof_stream *stream)
{
	const struct prof_config *config = &stream->plan.config;
	struct prof_backend *backend = stream->backend;
	const struct prof_sink_config sink = {
		.layout = &backend->layout,
		.kinds = stream->plan.kinds,
		.device = backend->name,
		.wait = stream->wait,
		.mode = config->mode,
		.journal = backend->notes + backend->layout.journal,
		.memory_fd = memory_fd(stream),
		.output = target_of(stream),
		.keep_bytes = config->keep_bytes,
		.switchable = stream->plan.reachable,
		.wake = prof_spooler_call,
		.context = stream,
	};

	if (stream->core.has_output || config->keep_bytes) {
		stream->lane_counts = calloc(backend->layout.lanes,
					     sizeof(*stream->lane_counts));
		if (!stream->lane_counts)
			return prof_fail(-ENOMEM,
					 "out of memory for the capture's ledgers");
	}
	return prof_sink_open(&sink, &stream->sink);
}

static void show_stats(struct prof_stream *stream)
{
	struct prof_stats_page *page = stream->core.stats;

	page->wait = stream->wait;
	page->mode = stream->plan.config.mode;
	page->pid = getpid();
	prof_set_release(&page->magic, PROF_STATS_MAGIC);
}

static int set_up(struct prof_stream *stream, const struct prof_config *config)
{
	int err = prof_plan_read(&stream->plan, config);

	err = err ?: open_backend(stream);
	err = err ?: open_core(stream);
	err = err ?: open_sink(stream);
	if (err)
		return err;
	show_stats(stream);
	prof_switch_init(stream);
	if (stream->plan.config.flags & PROF_STREAM_STOPPED)
		prof_clock_sample(stream, 0);
	else
		err = prof_stream_start(stream);
	/* Last: once the producer is let in, undoing it all could fail. */
	if (!err && stream->backend->ops->start)
		err = stream->backend->ops->start(stream->backend);
	return err ?: prof_fork_enlist(stream);
}

static void destroy(struct prof_stream *stream)
{
	prof_close_fd(&stream->threadless.epoll_fd);
	prof_close_fd(&stream->threadless.timer_fd);
	prof_workers_close(stream);
	prof_fallback_close(stream);
	prof_core_destroy(&stream->core);
	prof_plan_free(&stream->plan);
	pthread_mutex_destroy(&stream->ledger_lock);
	pthread_mutex_destroy(&stream->control);
	free(stream->inspector.flushed);
	free(stream->stand_in.lanes);
	free(stream->lane_counts);
}

static int roll_back(struct prof_stream *stream, int err)
{
	char message[PROF_MESSAGE_SIZE];

	strcpy(message, prof_last_error());
	if (stream->running)
		prof_stream_halt(stream, PROF_FOREVER);
	if (stream->sink)
		prof_sink_cancel(stream->sink);
	if (stream->backend &&
	    stream->backend->ops->release(stream->backend, false))
		prof_core_warn(&stream->core,
			       "a failed stream's memory is kept: %s",
			       prof_last_error());
	destroy(stream);
	free(stream);
	return prof_fail(err, "%s", message);
}

int prof_stream_open(const struct prof_config *config,
		     struct prof_stream **streamp)
{
	struct prof_stream *stream;
	int err;

	if (!config || !streamp)
		return prof_fail(-EINVAL,
				 "opening a stream needs a configuration, and a place for the stream");
	*streamp = NULL;
	stream = aligned_alloc(__alignof__(*stream), sizeof(*stream));
	if (!stream)
		return prof_fail(-ENOMEM, "out of memory for the stream");
	memset(stream, 0, sizeof(*stream));
	stream->core.ops = &prof_stream_hooks; /* an early failure may warn */
	stream->threadless.epoll_fd = -1;
	stream->threadless.timer_fd = -1;
	stream->fallback.trip_fd = -1;
	stream->fallback.pull_fd = -1;
	pthread_mutex_init(&stream->control, NULL);
	pthread_mutex_init(&stream->ledger_lock, NULL);
	prof_probe_init();

	err = set_up(stream, config);
	if (err)
		return roll_back(stream, err);
	if (prof_plan_check_names(&stream->plan))
		prof_core_warn(&stream->core, "PROFRING_COLLECT: %s",
			       prof_last_error());
	stream->backend->linger = lingers(stream);
	prof_evidence_opened();
	if (stream->plan.reachable)
		prof_orders_enlist(stream);
	*streamp = stream;
	return 0;
}

static bool none_held(void *stream)
{
	return !prof_get_acquire(&((struct prof_stream *)stream)->core.held);
}

static int wait_for_holders(struct prof_stream *stream, uint64_t deadline)
{
	if (prof_stream_await(stream, none_held, stream, deadline))
		return 0;
	return prof_fail(-EBUSY,
			 "cannot close the stream: %u buffers are still held%s",
			 prof_get(&stream->core.held),
			 stream->core.has_output ? ", or wait for the output" :
						   "");
}

static bool collector_lags(struct prof_stream *stream)
{
	struct prof_worker *worker;

	prof_for_each_worker(worker, stream)
		if (prof_shard_collectable(worker->shard))
			return true;
	return false;
}

static bool queue_stalls(struct prof_stream *stream)
{
	for (uint32_t i = 0; i < stream->plan.shape.queues; i++)
		if (prof_get(&stream->core.queues[i].health) ==
		    PROF_QUEUE_STALLED)
			return true;
	return false;
}

/* A flush overtakes a run's cut that has to read its marks or totals again. */
static int last_drain(struct prof_stream *stream, uint64_t deadline)
{
	int err;

	prof_runs_cut_all(stream);
	do
		err = prof_stream_flush(stream, UINT32_MAX, deadline);
	while (!err && queue_stalls(stream));
	return err;
}

/* Notes the first failure that does not keep the stream from closing. */
static void remember(struct prof_stream *stream, int err)
{
	if (!err || stream->close_error)
		return;
	stream->close_error = err == -EBUSY ? -EIO : err;
	strcpy(stream->close_message, prof_last_error());
}

static int halt(struct prof_stream *stream, uint64_t deadline)
{
	int err = prof_stream_take_lifecycle(stream, deadline);

	if (err)
		return err;
	err = prof_stream_halt(stream, deadline);
	prof_lock_give(&stream->lifecycle);
	return err;
}

/* Until its threads have been told to exit, a failure leaves the stream at work. */
static int wind_down(struct prof_stream *stream, uint64_t deadline)
{
	uint64_t grace = prof_deadline(EXIT_GRACE_NS);
	int drained = 0;

	if (stream->plan.reachable &&
	    prof_orders_delist(stream, MAX(deadline, grace)))
		return -EBUSY;
	if (stream->running) {
		drained = last_drain(stream, deadline);
		if (drained == -ETIMEDOUT && collector_lags(stream))
			return prof_fail(-EBUSY,
					 "cannot close the stream while a collector is at work: %s",
					 prof_last_error());
		if (wait_for_holders(stream, deadline))
			return -EBUSY;
		/* Whoever abandons a stream knows that it cannot be drained. */
		if (!prof_get(&stream->core.abandoned))
			remember(stream, drained);
		prof_clock_sample(stream, 0);
	}
	grace = prof_deadline(EXIT_GRACE_NS);
	if (halt(stream, MAX(deadline, grace)))
		return prof_fail(-EBUSY, "cannot close the stream: %s",
				 prof_last_error());
	if (wait_for_holders(stream, deadline))
		return -EBUSY;
	while (prof_get_acquire(&stream->core.releasing))
		sched_yield();

	prof_runs_end_all(stream);
	remember(stream, prof_partials_save(stream));
	prof_evidence_closed(stream);
	prof_fork_half_close(stream);
	remember(stream,
		 prof_sink_close(stream->sink, stream->core.unattributed));
	return 0;
}

int prof_stream_close(struct prof_stream *stream, uint64_t deadline)
{
	int err;

	if (!stream || stream->forked)
		return 0;
	if (!stream->closing) {
		err = wind_down(stream, deadline);
		if (err)
			return err;
	}
	if (stream->backend->ops->release(stream->backend,
					  stream->core.abandoned))
		return prof_fail(-EBUSY, "cannot close the stream yet: %s",
				 prof_last_error());

	err = stream->close_error;
	if (err)
		prof_set_error("%s", stream->close_message);
	destroy(stream);
	/* A late doorbell still looks at the stream and its backend. */
	if (!lingers(stream)) {
		prof_fork_delist(stream);
		free(stream);
	}
	return err;
}
