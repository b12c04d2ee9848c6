// SPDX-License-Identifier: MIT
/* Starts and stops a stream's threads. */
#include <stdio.h>
#include <string.h>

#include "base/thread.h"
#include "stream/clock.h"
#include "stream/stream.h"

#define WRITER_GRACE_NS 100000000

static void mark_exited(struct prof_thread *thread)
{
	struct prof_stream *stream = thread->stream;
	struct prof_worker *worker;

	prof_set_release(&thread->exited, true);
	prof_for_each_worker(worker, stream)
		if (thread == &worker->drain)
			prof_event_signal(&worker->deliveries);
	prof_event_signal(&stream->progress);
}

static void thread_main(void *arg)
{
	struct prof_thread *thread = arg;

	thread->main(thread->arg);
	mark_exited(thread);
}

static int spawn(struct prof_stream *stream, struct prof_thread *thread,
		 void (*main)(void *arg), void *arg)
{
	const struct prof_config *config = &stream->plan.config;
	const struct prof_creator creator = { config->create_thread,
					      config->context };
	int err;

	thread->stream = stream;
	thread->main = main;
	thread->arg = arg;
	thread->exited = false;
	err = prof_spawn(&creator, &thread->id, thread->name, thread_main,
			 thread);
	thread->started = !err;
	return err;
}

static int spawn_worker(struct prof_stream *stream, struct prof_worker *worker)
{
	uint8_t shard = worker->shard->index % PROF_MAX_SHARDS;
	int err;

	snprintf(worker->drain.name, sizeof(worker->drain.name),
		 "prof-drain/%u", shard);
	snprintf(worker->collector.name, sizeof(worker->collector.name),
		 "prof-collect/%u", shard);
	err = spawn(stream, &worker->drain, prof_drain_main, worker);
	if (!err && stream->plan.config.mode == PROF_MODE_THREADS)
		err = spawn(stream, &worker->collector, prof_collector_main,
			    worker);
	return err;
}

static int spawn_all(struct prof_stream *stream)
{
	struct prof_keeper *keeper = &stream->keeper;
	struct prof_worker *worker;
	int err;

	strcpy(keeper->thread.name, "prof-keeper");
	err = spawn(stream, &keeper->thread, prof_keeper_main, stream);
	strcpy(stream->spooler.thread.name, "prof-writer");
	if (!err && stream->core.has_output)
		err = spawn(stream, &stream->spooler.thread, prof_spooler_main,
			    stream);
	prof_for_each_worker(worker, stream)
		err = err ?: spawn_worker(stream, worker);
	return err;
}

/* Even a threadless stream has it: a run that hangs may be its stepper's. */
static int spawn_trigger(struct prof_stream *stream)
{
	struct prof_thread *thread = &stream->remote.trigger;

	if (!stream->plan.dumps.after_ns)
		return 0;
	strcpy(thread->name, "prof-trigger");
	return spawn(stream, thread, prof_trigger_main, stream);
}

static int join(struct prof_thread *thread, uint64_t deadline)
{
	if (!thread->started)
		return 0;
	if (!prof_wait_event(&thread->stream->progress,
			     prof_get_acquire(&thread->exited), deadline))
		return prof_fail(-ETIMEDOUT, "thread %s is still %s",
				 thread->name,
				 thread == &thread->stream->spooler.thread ?
					 "waiting for the output" :
					 "in a collector, or in an operation of the link");
	pthread_join(thread->id, NULL);
	thread->started = false;
	return 0;
}

static int outwait_stepper(struct prof_stream *stream, uint64_t deadline)
{
	struct prof_lock *stepper = &stream->threadless.stepper;

	if (!prof_lock_take(stepper, deadline))
		return prof_fail(-ETIMEDOUT,
				 "another thread is still stepping the stream");
	prof_lock_give(stepper);
	return 0;
}

static int join_all(struct prof_stream *stream, uint64_t deadline)
{
	int err = join(&stream->keeper.thread, deadline);
	struct prof_worker *worker;

	err = err ?: join(&stream->remote.trigger, deadline);
	prof_for_each_worker(worker, stream) {
		err = err ?: join(&worker->drain, deadline);
		err = err ?: join(&worker->collector, deadline);
	}
	if (err)
		return err;
	prof_spooler_dismiss(stream);
	return join(&stream->spooler.thread, deadline);
}

/* With no doorbell, the memory's owner watches while a run is open, if it can. */
void prof_stream_update_watch(struct prof_stream *stream)
{
	struct prof_backend *backend = stream->backend;
	bool wanted;

	if (!(stream->plan.shape.flags & PROF_SHAPE_NO_DOORBELL))
		return;
	pthread_mutex_lock(&stream->control);
	wanted = stream->core.open_runs && prof_stream_live(stream);
	if (backend->ops->watch && wanted != stream->watching) {
		bool failed = backend->ops->watch(backend,
						  wanted ? stream->plan.config
								   .watch_ns :
							   0);

		prof_set(&stream->watching, wanted && !failed);
	}
	pthread_mutex_unlock(&stream->control);
	/* The drain looks once more, and sets its own timeout if it must. */
	if (wanted)
		prof_workers_kick(stream);
}

int prof_stream_take_lifecycle(struct prof_stream *stream, uint64_t deadline)
{
	if (prof_lock_take(&stream->lifecycle, deadline))
		return 0;
	return prof_fail(-ETIMEDOUT,
			 "another thread is starting or stopping the stream");
}

/* The caller has the lifecycle lock. After a timeout it can be repeated. */
int prof_stream_halt(struct prof_stream *stream, uint64_t deadline)
{
	prof_set_release(&stream->running, false);
	prof_workers_kick(stream);
	prof_event_signal(&stream->keeper.event);
	prof_event_signal(&stream->remote.event);
	prof_stream_update_watch(stream);
	return outwait_stepper(stream, deadline) ?: join_all(stream, deadline);
}

static int start(struct prof_stream *stream)
{
	char message[PROF_MESSAGE_SIZE];
	int err;

	if (stream->running)
		return 0;
	/* After a stop that timed out, only now is the writer told to leave. */
	if (join_all(stream, prof_get(&stream->spooler.attends) ?
				     prof_deadline(WRITER_GRACE_NS) :
				     0))
		return prof_fail(-EBUSY, "the stream has yet to stop: %s",
				 prof_last_error());
	err = prof_workers_prepare(stream);
	if (err)
		return err;

	prof_swap(&stream->spooler.attends, stream->core.has_output);
	prof_set(&stream->hands_off, false);
	prof_set_release(&stream->running, true);
	prof_clock_sample(stream, 0);
	err = prof_stream_threadless(stream) ? 0 : spawn_all(stream);
	err = err ?: spawn_trigger(stream);
	if (err) {
		strcpy(message, prof_last_error());
		prof_stream_halt(stream, PROF_FOREVER);
		return prof_fail(err, "%s", message);
	}
	prof_stream_update_watch(stream);
	prof_stream_progress(stream);
	return 0;
}

int prof_stream_start(struct prof_stream *stream)
{
	int err = prof_stream_check(stream);

	if (err)
		return err;
	prof_lock_take(&stream->lifecycle, PROF_FOREVER);
	err = start(stream);
	prof_lock_give(&stream->lifecycle);
	return err;
}

int prof_stream_stop(struct prof_stream *stream, uint32_t flags,
		     uint64_t deadline)
{
	int err = prof_stream_check(stream);

	if (err)
		return err;
	if (flags & ~PROF_STOP_NO_DRAIN)
		return prof_fail(-EINVAL,
				 "unknown flags %#x for stopping a stream",
				 flags);
	err = prof_stream_take_lifecycle(stream, deadline);
	if (err)
		return err;

	if (stream->running)
		prof_set(&stream->hands_off, flags & PROF_STOP_NO_DRAIN);
	if (stream->running && !(flags & PROF_STOP_NO_DRAIN))
		err = prof_stream_flush(stream, UINT32_MAX, deadline);
	if (err != -ETIMEDOUT)
		err = prof_stream_halt(stream, deadline) ?: err;
	prof_lock_give(&stream->lifecycle);
	return err;
}
