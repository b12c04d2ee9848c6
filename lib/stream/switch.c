// SPDX-License-Identifier: MIT
/* Switches one stream on and off. A run is recorded if it begins while on. */
#include <stdio.h>

#include "base/counts.h"
#include "stream/clock.h"
#include "stream/stream.h"

static void set_standby(struct prof_stream *stream, bool standby)
{
	pthread_mutex_lock(&stream->control);
	prof_set_release(&stream->core.standby, standby);
	pthread_mutex_unlock(&stream->control);
	prof_event_signal(&stream->remote.event);
	prof_workers_kick(stream); /* to ask for the doorbell, or no longer */
}

static void feed_flight(struct prof_stream *stream)
{
	prof_set(&stream->remote.kept, true);
	prof_sink_feed(stream->sink);
}

/* A flight recorder is on from the start, unless the stream is not. */
void prof_switch_init(struct prof_stream *stream)
{
	stream->remote.keep = stream->plan.keeps && !stream->plan.dormant;
	if (stream->remote.keep)
		feed_flight(stream);
}

void prof_switch_mark(struct prof_stream *stream, prof_restate_fn *restate)
{
	prof_set_release(&stream->remote.restate, restate);
}

int prof_switch_output(struct prof_stream *stream,
		       const struct prof_target *target)
{
	int err;

	prof_clock_sample(stream, 0);
	err = prof_sink_switch(stream->sink, target,
			       prof_get(&stream->core.unattributed));
	prof_keeper_call(stream); /* quiet lanes have somewhere to go */
	return err;
}

/* With no @target, into the flight recorder. */
int prof_switch_on(struct prof_stream *stream, const struct prof_target *target)
{
	int err = prof_stream_check_device(stream);

	if (!err && !target && !stream->plan.config.keep_bytes)
		return prof_fail(-EINVAL,
				 "it has no flight recorder: name an output");
	err = err ?: prof_stream_stock(stream);
	if (!err && target)
		err = prof_switch_output(stream, target);
	if (err)
		return err;
	stream->remote.keep |= !target;
	if (!target || stream->plan.keeps)
		feed_flight(stream);
	set_standby(stream, false);
	return 0;
}

/* The first half, which never waits. With @keep, the flight recorder goes on. */
void prof_switch_off(struct prof_stream *stream, bool keep)
{
	stream->remote.keep = keep;
	set_standby(stream, !keep);
}

static uint32_t open_runs(struct prof_stream *stream)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++)
		count += !!prof_get_acquire(&stream->remote.began[i]);
	return count;
}

bool prof_switch_is_off(struct prof_stream *stream)
{
	return prof_get_acquire(&stream->core.standby) && !open_runs(stream);
}

/* The second half: gives open runs until @deadline, and ends the output. */
int prof_switch_settle(struct prof_stream *stream, uint64_t deadline)
{
	struct prof_bytes partials = { .id = stream->core.layout.id };
	struct prof_remote *remote = &stream->remote;
	int err = 0;

	if (!prof_sink_path(stream->sink))
		return 0;
	prof_wait_event(&remote->settled,
			remote->keep || !open_runs(stream) ||
				prof_get(&remote->leaving),
			deadline);
	if (open_runs(stream)) {
		/* The close is about to give them their verdicts. */
		if (prof_get(&remote->leaving))
			return 0;
		err = prof_stream_gather(stream, &partials);
	}
	if (!err && partials.size)
		err = prof_sink_chunks(stream->sink, &partials);
	prof_bytes_free(&partials);
	return prof_switch_output(stream, NULL) ?: err;
}

/* Its ledger is in line for the output. */
void prof_switch_run_ended(struct prof_stream *stream, uint32_t slot)
{
	struct prof_remote *remote = &stream->remote;
	uint64_t limit = stream->plan.dumps.after_ns;
	uint64_t began = prof_swap(&remote->began[slot], 0);

	prof_event_signal(&remote->settled);
	if (limit && began != PROF_RUN_DUMPED &&
	    prof_monotonic() - began >= limit) {
		prof_add(&remote->slow, 1);
		prof_event_signal(&remote->event);
	}
}

void prof_switch_describe(struct prof_stream *stream,
			  struct prof_control_reply *reply)
{
	struct prof_remote *remote = &stream->remote;
	struct prof_info info = { .size = sizeof(info) };

	*reply = (struct prof_control_reply){ .type = PROF_CONTROL_STREAM };
	if (prof_stream_info(stream, &info))
		return;
	reply->state = (prof_get(&stream->core.standby) ? 0 : PROF_CONTROL_ON) |
		       (info.output ? PROF_CONTROL_WRITING : 0) |
		       (prof_get(&remote->kept) ? PROF_CONTROL_KEPT : 0) |
		       (prof_get(&remote->restate) ? PROF_CONTROL_SPANS : 0);
	reply->id = info.id;
	reply->runs = info.runs_begun;
	reply->open_runs = open_runs(stream);
	reply->delivered = info.queues.delivered;
	for (uint32_t i = 0; i < PROF_CAUSES; i++)
		reply->lost = prof_count_add(reply->lost, info.queues.lost[i]);
	reply->dumps = prof_get(&remote->dumps);
	reply->skipped_dumps = prof_get(&remote->skipped);
	snprintf(reply->device, sizeof(reply->device), "%s", info.device);
	snprintf(reply->text, sizeof(reply->text), "%s", info.output ?: "");
}
