// SPDX-License-Identifier: MIT
/* From the drain to the collector, and back. */
#include "core/internal.h"

/* In place of a delivery that comes back through the shard's inbox. */
#define HELD UINT32_MAX
#define LOOK_AHEAD 4

static uint32_t *delivery(struct prof_shard *shard, uint64_t number)
{
	return &shard->deliveries[number & shard->core->delivery_mask];
}

/* The collector sees it once the drain moves @shard->ready. */
void prof_deliver(struct prof_shard *shard, struct prof_buf *buf)
{
	buf->shard = shard;
	*delivery(shard, shard->queued++) = buf - shard->core->bufs;
}

bool prof_recycle(struct prof_shard *shard)
{
	uint64_t collected = prof_get_acquire(&shard->collected);

	if (shard->recycled == collected)
		return false;
	while (shard->recycled != collected) {
		uint32_t index = *delivery(shard, shard->recycled++);

		if (index != HELD)
			prof_pool_return(shard, &shard->core->bufs[index]);
	}
	return true;
}

/* Tells salvage to leave the buffer alone. A mark cut short must not count. */
void prof_mark_done(struct prof_core *core, struct prof_buf *buf)
{
	struct prof_done_mark *mark = &core->done[buf - core->bufs];

	prof_set(&mark->valid, 0);
	prof_set_release(&mark->seq, buf->view.seq);
	prof_set_release(&mark->lane, buf->view.lane);
	prof_set_release(&mark->valid, 1);
}

static void finish(struct prof_core *core, struct prof_buf *buf)
{
	prof_mark_done(core, buf);
	prof_probe_done(core->layout.id, buf->view.queue, buf->position);
}

static void book(struct prof_queue_state *queue, struct prof_run *run,
		 const struct prof_buffer *view, bool failed)
{
	struct prof_tally *tally = &run->tally[view->lane];

	if (failed) {
		prof_add(&tally->sink_failed, view->count);
		prof_book_stats(queue, PROF_LOST_SINK_FAILED, view->count);
		return;
	}
	prof_bump(&tally->delivered, view->count);
	prof_bump(&tally->buffers, 1);
	prof_bump(&queue->stats->delivered, view->count);
	prof_bump(&queue->stats->delivered_buffers, 1);
	prof_bump(&queue->stats->bytes,
		  (uint64_t)view->count * view->record_size);
}

static struct prof_buf *to_buf(const struct prof_buffer *view)
{
	return (struct prof_buf *)view;
}

static void release(struct prof_buf *buf, bool kick)
{
	struct prof_shard *shard = buf->shard;
	struct prof_core *core = shard->core;
	uint32_t token = buf->token;

	if (prof_sub(&buf->holds, 1))
		return;
	prof_add(&core->releasing, 1);
	finish(core, buf);
	prof_pool_post(shard, buf);
	if (kick)
		core->ops->kick(shard);
	if (token)
		prof_run_leave(core, &core->runs[PROF_TOKEN_SLOT(token)]);
	if (!prof_sub(&core->held, 1))
		core->ops->progress(core);
	prof_sub(&core->releasing, 1); /* the core may be freed from here on */
}

/* A lone drain can leave buffers in its inbox for as long as no lane needs them. */
static bool wants_waking(struct prof_shard *shard)
{
	return shard->core->layout.shape.shards > 1 ||
	       __atomic_load_n(&shard->wants_returns, __ATOMIC_SEQ_CST);
}

/* The drain is woken at most once for a write. */
static void written(struct prof_request *request, int err)
{
	struct prof_buf *buf = prof_request_in(request, struct prof_buf);
	const struct prof_buffer *next = request->next ? request->next->buffer :
							 NULL;
	struct prof_shard *shard = buf->shard;
	struct prof_core *core = shard->core;

	if (buf->view.serial)
		book(&core->queues[buf->view.queue],
		     &core->runs[PROF_TOKEN_SLOT(buf->token)], &buf->view, err);
	release(buf, false);
	if ((!next || to_buf(next)->shard != shard) && wants_waking(shard))
		core->ops->kick(shard);
}

/* The output holds the buffer itself, and books it once that is written. */
static void post(struct prof_core *core, struct prof_buf *buf)
{
	prof_buffer_hold(&buf->view);
	buf->request.buffer = &buf->view;
	buf->request.done = written;
	core->ops->post(core, &buf->request);
}

/* @run is the one that the buffer's token names, entered, or null. */
static void collect(struct prof_core *core, struct prof_run *run,
		    struct prof_buf *buf)
{
	struct prof_queue_state *queue = &core->queues[buf->view.queue];
	bool owned = prof_run_owns(run, buf);
	int err;

	buf->held = false;
	if (!owned)
		prof_book_unattributed(queue);
	if (!owned && !(buf->view.flags & PROF_BUFFER_NO_RUN))
		return;

	if (owned)
		prof_drops_hear(&run->tally[buf->view.lane], &buf->view);
	buf->view.serial = owned ? run->serial : 0;
	prof_probe_deliver(core->layout.id, queue->index, buf->position);
	err = core->ops->collect(core, &buf->view);
	if (!err && core->has_output)
		post(core, buf);
	else if (owned)
		book(queue, run, &buf->view, err != 0);
}

/* With many lanes a tally is cold, so it is sent for a few deliveries ahead. */
static void warm_tally(struct prof_shard *shard)
{
	struct prof_core *core = shard->core;
	const struct prof_buf *buf =
		&core->bufs[*delivery(shard, shard->collected + LOOK_AHEAD)];
	const struct prof_tally *tally =
		prof_get(&core->runs[PROF_TOKEN_SLOT(buf->token)].tally);

	if (tally)
		prof_port_prefetch(&tally[buf->view.lane]);
}

uint32_t prof_shard_collect(struct prof_shard *shard, uint32_t max)
{
	uint64_t waiting = prof_get_acquire(&shard->ready) - shard->collected;
	uint32_t count = waiting < max ? waiting : max;
	struct prof_core *core = shard->core;
	struct prof_run *run = NULL;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t *entry = delivery(shard, shard->collected);
		struct prof_buf *buf = &core->bufs[*entry];
		bool held;

		/* Neighbours share a run, and so one pass through its gate. */
		if (run && run->token != buf->token) {
			prof_run_leave(core, run);
			run = NULL;
		}
		if (!run)
			run = prof_run_enter(core, buf->token);
		if (i + LOOK_AHEAD < count)
			warm_tally(shard);
		collect(core, run, buf);

		held = buf->held;
		if (held)
			*entry = HELD;
		else
			finish(core, buf);
		prof_set_release(&shard->collected, shard->collected + 1);
		if (held)
			prof_buffer_release(&buf->view);
	}
	if (run)
		prof_run_leave(core, run);
	return count;
}

void prof_buffer_hold(const struct prof_buffer *buffer)
{
	struct prof_buf *buf = to_buf(buffer);
	struct prof_core *core = buf->shard->core;

	if (buf->held) {
		prof_add(&buf->holds, 1);
		return;
	}
	buf->held = true;
	prof_set(&buf->holds, 2); /* this one, and the delivery's own */
	prof_add(&core->held, 1);
	if (buf->token)
		prof_run_enter_again(&core->runs[PROF_TOKEN_SLOT(buf->token)]);
}

void prof_buffer_release(const struct prof_buffer *buffer)
{
	release(to_buf(buffer), true);
}
