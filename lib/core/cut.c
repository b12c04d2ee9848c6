// SPDX-License-Identifier: MIT
/* A cut's life: arming, reading and finishing. target.c is the shards' part. */
#include <stdlib.h>
#include <string.h>

#include "base/fd.h"
#include "core/internal.h"

/* Released cuts linger until each shard has stepped. This bounds them. */
#define CUTS_PER_OPEN_CUT 4

/* Cuts are freed here, so that the drain never has to. */
void prof_cuts_reap(struct prof_core *core)
{
	struct prof_cut **link = &core->cuts;

	while (*link) {
		struct prof_cut *cut = *link;

		if (prof_get_acquire(&cut->refs)) {
			link = &cut->next;
			continue;
		}
		*link = cut->next;
		core->nr_cuts--;
		prof_close_fd(&cut->fd);
		free(cut);
	}
}

static struct prof_cut *new_cut(struct prof_core *core)
{
	const struct prof_shape *shape = &core->layout.shape;
	struct prof_cut *cut;

	cut = calloc(1, sizeof(*cut) + shape->queues * sizeof(*cut->entry) +
				shape->shards * sizeof(*cut->part));
	if (!cut)
		return NULL;
	cut->core = core;
	cut->number = prof_add(&core->cuts_made, 1);
	cut->entry = (struct prof_cut_entry *)&cut[1];
	cut->part = (struct prof_cut_part *)&cut->entry[shape->queues];
	cut->fd = -1;
	cut->refs = shape->shards;
	cut->uncaptured = shape->queues;
	cut->draining = shape->shards;
	cut->collecting = shape->shards;
	for (uint32_t i = 0; i < shape->queues; i++) {
		cut->entry[i].target = PROF_UNKNOWN;
		cut->part[i % shape->shards].left++;
	}
	cut->next = core->cuts;
	core->cuts = cut;
	core->nr_cuts++;
	return cut;
}

static void hand_to_shards(struct prof_cut *cut)
{
	struct prof_core *core = cut->core;

	prof_probe_cut(PROF_POINT_CUT_BEGIN, core->layout.id, cut->number);
	for (uint32_t i = 0; i < core->layout.shape.shards; i++) {
		struct prof_cut_part **inbox = &core->shards[i].new_parts;
		struct prof_cut_part *top = prof_get(inbox);

		cut->part[i].cut = cut;
		do
			cut->part[i].next = top;
		while (!prof_cas(inbox, &top, &cut->part[i]));
	}
}

int prof_cut_arm(struct prof_core *core, struct prof_run *run, uint32_t limit,
		 struct prof_cut **cutp)
{
	struct prof_cut *cut;

	if (run && run->cut) {
		run->cut->owners++;
		*cutp = run->cut;
		return 0;
	}

	prof_cuts_reap(core);
	if (core->open_cuts >= limit)
		return prof_fail(-ENOSPC,
				 "at most %u cuts can be open: release one",
				 limit);
	if (core->nr_cuts / CUTS_PER_OPEN_CUT >= limit)
		return prof_fail(-EAGAIN,
				 "a stuck or stopped shard has yet to let go of %u released cuts",
				 core->nr_cuts - core->open_cuts);
	cut = new_cut(core);
	if (!cut)
		return prof_fail(-ENOMEM, "out of memory for a cut");
	cut->refs++;
	cut->owners = run ? 2 : 1;
	core->open_cuts++;
	if (run) {
		cut->token = run->token;
		cut->doomed = run->doubtful;
		run->cut = cut;
	}
	hand_to_shards(cut);
	*cutp = cut;
	return 0;
}

void prof_cut_put(struct prof_cut *cut)
{
	struct prof_core *core = cut->core;

	if (--cut->owners)
		return;
	core->open_cuts--;
	if (!cut->token)
		prof_set(&cut->dropped, true);
	prof_sub(&cut->refs, 1);
	prof_cuts_reap(core);
}

static bool has_failed(const uint64_t *failed, uint32_t queue)
{
	return failed[queue / 64] >> queue % 64 & 1;
}

/* A quarantine fails an open cut for good, even on a queue that it has passed. */
static uint32_t entry_state(struct prof_cut *cut, uint32_t queue, bool settled)
{
	struct prof_queue_state *state = &cut->core->queues[queue];

	if (settled)
		return has_failed(cut->failed, queue) ? PROF_CUT_FAILED :
							PROF_CUT_DONE;
	if (prof_get_acquire(&state->health) == PROF_QUEUE_QUARANTINED ||
	    cut->number <= prof_get(&state->failed_cuts))
		return PROF_CUT_FAILED;
	return prof_get_acquire(&cut->entry[queue].state);
}

/* @failed starts empty. A cut is @settled once it has been finished. */
void prof_cut_failures(struct prof_cut *cut, bool settled, uint64_t *failed,
		       uint64_t *count)
{
	bool captured = true;

	*count = 0;
	for (uint32_t i = 0; i < cut->core->layout.shape.queues; i++) {
		uint32_t state = entry_state(cut, i, settled);

		captured &= state != PROF_CUT_UNCAPTURED;
		if (state == PROF_CUT_FAILED) {
			failed[i / 64] |= 1ULL << i % 64;
			++*count;
		}
	}
	if (!captured)
		*count = PROF_UNKNOWN;
}

void prof_cut_read(struct prof_cut *cut, struct prof_snapshot *snapshot)
{
	struct prof_core *core = cut->core;
	bool done = prof_cut_is_done(cut);
	bool judged = prof_get_acquire(&cut->judged);
	bool captured = true;

	memset(snapshot, 0, sizeof(*snapshot));
	snapshot->stage = done ? 2 : !prof_get_acquire(&cut->draining);
	snapshot->queues = core->layout.shape.queues;
	for (uint32_t i = 0; i < snapshot->queues; i++) {
		struct prof_queue_state *queue = &core->queues[i];
		struct prof_cut_queue *to = &snapshot->queue[i];

		to->state = entry_state(cut, i, judged);
		to->target = prof_get(&cut->entry[i].target);
		to->position = prof_get_acquire(&queue->head);
		to->shard = queue->shard->index;
		to->health = prof_get_acquire(&queue->health);
		captured &= to->state != PROF_CUT_UNCAPTURED;
		snapshot->failed_queues += to->state == PROF_CUT_FAILED;
		if (!done && !prof_get(&cut->part[to->shard].finished))
			snapshot->lagging_shards |= 1ULL << to->shard;
	}
	if (!captured)
		snapshot->failed_queues = PROF_UNKNOWN;
}

static void judge(struct prof_cut *cut, struct prof_run *run)
{
	struct prof_core *core = cut->core;

	for (uint32_t i = 0; i < core->layout.shape.queues; i++)
		if (entry_state(cut, i, false) != PROF_CUT_DONE)
			cut->failed[i / 64] |= 1ULL << i % 64;
	prof_set_release(&cut->judged, true);
	if (run)
		prof_ledger_finish(core, run, cut);
}

static void declare_done(struct prof_cut *cut)
{
	prof_set(&cut->dropped, true);
	prof_probe_cut(PROF_POINT_CUT_STAGE2, cut->core->layout.id,
		       cut->number);
	prof_swap(&cut->done, 1);
	cut->core->ops->cut_done(cut);
}

/*
 * Ends the cut as it stands: a queue that is not done has failed. The caller is
 * in the gate of @run, if there is one, or has shut it.
 */
void prof_cut_finish(struct prof_cut *cut, struct prof_run *run)
{
	judge(cut, run);
	declare_done(cut);
}

static struct prof_run *run_of(struct prof_cut *cut)
{
	return cut->token ? &cut->core->runs[PROF_TOKEN_SLOT(cut->token)] :
			    NULL;
}

static void all_written(struct prof_request *request, int err)
{
	struct prof_cut *cut = prof_request_in(request, struct prof_cut);
	struct prof_run *run = run_of(cut);

	declare_done(cut);
	if (run)
		prof_run_leave(cut->core, run);
	prof_sub(&cut->refs, 1);
}

/* Only now is a run's ledger known, which in its turn has to be written. */
static void buffers_written(struct prof_request *request, int err)
{
	struct prof_cut *cut = prof_request_in(request, struct prof_cut);

	judge(cut, run_of(cut));
	request->done = all_written;
	if (cut->token)
		cut->core->ops->post(cut->core, request);
	else
		all_written(request, 0);
}

/* Every shard is through. The caller is in the gate of @run, if there is one. */
void prof_cut_collected(struct prof_cut *cut, struct prof_run *run)
{
	struct prof_core *core = cut->core;

	if (!core->has_output || (run && !run->serial)) {
		prof_cut_finish(cut, run);
		return;
	}
	prof_add(&cut->refs, 1);
	if (run) {
		prof_run_enter_again(run);
		core->ops->run_drained(core);
	}
	cut->request.done = buffers_written;
	core->ops->post(core, &cut->request);
}
