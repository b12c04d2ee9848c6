// SPDX-License-Identifier: MIT
/* What the core calls in its stream. */
#include <stdio.h>

#include "stream/clock.h"
#include "stream/stream.h"

/* Runs that end closer together than this share a clock pair. */
#define RUN_PAIR_AGE_NS 10000000

void prof_stream_warn(void *stream, const char *message)
{
	const struct prof_config *config = &prof_stream_of(stream)->plan.config;

	if (config->log)
		config->log(config->context, message);
	else
		fprintf(stderr, "profring: %s\n", message);
}

static void hook_warn(struct prof_core *core, const char *message)
{
	prof_stream_warn(core, message);
}

void prof_stream_progress(struct prof_stream *stream)
{
	prof_event_signal(&stream->progress);
	if (prof_stream_threadless(stream))
		prof_workers_kick(stream); /* a waiter may be its stepper */
}

static uint64_t hook_now(struct prof_core *core)
{
	return prof_monotonic();
}

static uint64_t hook_ticks_to_ns(struct prof_core *core, uint64_t ticks)
{
	return prof_clock_convert(prof_stream_of(core), ticks);
}

/* What the collector refuses stays out of the capture, as its ledger says. */
static int hook_collect(struct prof_core *core,
			const struct prof_buffer *buffer)
{
	struct prof_stream *stream = prof_stream_of(core);
	const struct prof_config *config = &stream->plan.config;
	int err = 0;

	if (config->collect)
		err = config->collect(config->context, buffer);
	if (!err)
		prof_sink_keep(stream->sink, buffer);
	return err;
}

static void hook_post(struct prof_core *core, struct prof_request *request)
{
	prof_sink_post(prof_stream_of(core)->sink, request);
}

/* Not left to the writer, which has no leave to touch the device. */
static void hook_run_drained(struct prof_core *core)
{
	prof_clock_sample(prof_stream_of(core), RUN_PAIR_AGE_NS);
}

static void hook_kick(struct prof_shard *shard)
{
	prof_worker_kick(&prof_stream_of(shard->core)->workers[shard->index]);
}

static void hook_hungry(struct prof_core *core)
{
	prof_keeper_call(prof_stream_of(core));
}

static void hook_run_end(struct prof_core *core, struct prof_run *run)
{
	struct prof_stream *stream = prof_stream_of(core);

	if (!core->has_output || prof_run_is_shut(run))
		hook_run_drained(core);
	pthread_mutex_lock(&stream->ledger_lock);
	for (uint32_t i = 0; stream->lane_counts && i < core->layout.lanes; i++)
		prof_ledger_lane(core, run, i, &stream->lane_counts[i]);
	/* If this fails, the capture shows the run as unknown, and closing fails. */
	prof_sink_run_end(stream->sink, &run->ledger, stream->lane_counts);
	pthread_mutex_unlock(&stream->ledger_lock);
	if (stream->plan.reachable)
		prof_switch_run_ended(stream, run - core->runs);
	if (core->has_output)
		prof_spooler_call(stream);
}

static void hook_cut_done(struct prof_cut *cut)
{
	/* See prof_cut_fd(). */
	int fd = __atomic_load_n(&cut->fd, __ATOMIC_SEQ_CST);

	if (fd >= 0)
		prof_fd_ring(fd);
	prof_stream_progress(prof_stream_of(cut->core));
}

static void hook_progress(struct prof_core *core)
{
	prof_stream_progress(prof_stream_of(core));
}

const struct prof_core_ops prof_stream_hooks = {
	.now = hook_now,
	.ticks_to_ns = hook_ticks_to_ns,
	.collect = hook_collect,
	.post = hook_post,
	.run_drained = hook_run_drained,
	.kick = hook_kick,
	.hungry = hook_hungry,
	.run_end = hook_run_end,
	.cut_done = hook_cut_done,
	.progress = hook_progress,
	.warn = hook_warn,
};
