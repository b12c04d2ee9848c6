// SPDX-License-Identifier: MIT
/*
 * A shard's part in each open cut. In a queue's turn it looks for end marks,
 * captures the tail that is read next as the target, and sees whether the head
 * has reached it. Then it waits for its collector.
 */
#include "core/internal.h"

#define for_each_entry(entry, part, queue)                              \
	for ((part) = (queue)->shard->parts;                            \
	     (part) && ((entry) = &(part)->cut->entry[(queue)->index]); \
	     (part) = (part)->next)

static void captured(struct prof_cut *cut)
{
	if (!prof_sub(&cut->uncaptured, 1))
		prof_probe_cut(PROF_POINT_CUT_ARMED, cut->core->layout.id,
			       cut->number);
}

/* The queue is through stage 1, by reaching its target or by failing. */
static void pass(struct prof_queue_state *queue, struct prof_cut_part *part,
		 enum prof_cut_state state)
{
	struct prof_cut *cut = part->cut;
	struct prof_cut_entry *entry = &cut->entry[queue->index];

	if (entry->state == PROF_CUT_UNCAPTURED)
		captured(cut);
	if (cut->token && !prof_get(&cut->dropped))
		queue->closed[PROF_TOKEN_SLOT(cut->token)] = cut->token;
	prof_set_release(&entry->state, state);
	if (--part->left)
		return;
	part->until = queue->shard->queued;
	if (!prof_sub(&cut->draining, 1))
		prof_probe_cut(PROF_POINT_CUT_STAGE1, cut->core->layout.id,
			       cut->number);
}

bool prof_cuts_adopt(struct prof_shard *shard)
{
	struct prof_cut_part *part, *next;
	struct prof_queue_state *queue;

	if (!prof_get(&shard->new_parts))
		return false;
	for (part = prof_swap(&shard->new_parts, NULL); part; part = next) {
		next = part->next;
		part->next = shard->parts;
		shard->parts = part;
		prof_for_each_queue(queue, shard)
			if (part->cut->doomed ||
			    part->cut->number <= queue->failed_cuts)
				pass(queue, part, PROF_CUT_FAILED);
	}
	return true;
}

static bool awaits_mark(const struct prof_cut_part *part,
			const struct prof_cut_entry *entry)
{
	return entry->state == PROF_CUT_UNCAPTURED && part->cut->token &&
	       !entry->marked;
}

/* False if the mark is damaged, or came from a dead device. */
static bool note_mark(struct prof_queue_state *queue, uint32_t token,
		      const struct prof_end_mark *mark,
		      struct prof_cut_entry *entry)
{
	if (mark->check != prof_check(mark, queue->index))
		return !(mark->token | mark->tail | mark->lanes | mark->check);
	entry->marked = mark->token == token;
	entry->mark = *mark;
	return true;
}

void prof_cuts_look(struct prof_queue_state *queue)
{
	struct prof_end_mark marks[PROF_MAX_RUNS];
	struct prof_core *core = queue->core;
	struct prof_cut_entry *entry;
	struct prof_cut_part *part;
	uint64_t slots = 0, suspect = 0;
	uint32_t first, count;

	for_each_entry(entry, part, queue)
		if (awaits_mark(part, entry))
			slots |= 1ULL << PROF_TOKEN_SLOT(part->cut->token);
	if (!slots) {
		prof_unstall(queue, PROF_STALL_MARKS);
		return;
	}

	first = __builtin_ctzll(slots);
	count = 64 - __builtin_clzll(slots) - first;
	if (prof_read(queue->shard, &marks[first],
		      prof_producer_at(core,
				       core->layout.marks +
					       (queue->index * PROF_MAX_RUNS +
						first) *
						       sizeof(marks[0])),
		      count * sizeof(marks[0])))
		suspect = slots;
	for_each_entry(entry, part, queue) {
		uint32_t slot = PROF_TOKEN_SLOT(part->cut->token);

		if (awaits_mark(part, entry) && !(suspect >> slot & 1) &&
		    !note_mark(queue, part->cut->token, &marks[slot], entry))
			suspect |= 1ULL << slot;
	}
	if (suspect && !prof_stall(queue, PROF_STALL_MARKS))
		return;

	prof_unstall(queue, PROF_STALL_MARKS);
	for_each_entry(entry, part, queue)
		if (awaits_mark(part, entry) &&
		    suspect >> PROF_TOKEN_SLOT(part->cut->token) & 1)
			pass(queue, part, PROF_CUT_FAILED);
}

/* The tail has just been read. False if an end mark proves it stale. */
bool prof_cuts_capture(struct prof_queue_state *queue)
{
	uint32_t slots = queue->core->layout.shape.ready_slots;
	struct prof_cut_entry *entry;
	struct prof_cut_part *part;

	for_each_entry(entry, part, queue) {
		if (entry->state != PROF_CUT_UNCAPTURED ||
		    awaits_mark(part, entry))
			continue;
		if (entry->marked &&
		    entry->mark.tail - (uint32_t)queue->tail - 1 < slots)
			return false;
		queue->floor = queue->tail;
		prof_set(&entry->target, queue->tail);
		prof_set_release(&entry->state, PROF_CUT_DRAINING);
		captured(part->cut);
	}
	return true;
}

bool prof_cuts_reach(struct prof_queue_state *queue)
{
	struct prof_cut_entry *entry;
	struct prof_cut_part *part;
	bool stalled = false;
	bool work = false;

	for_each_entry(entry, part, queue) {
		enum prof_totals_state totals;

		if (entry->state != PROF_CUT_DRAINING ||
		    queue->head < entry->target)
			continue;
		totals = prof_totals_read(queue, part->cut->token,
					  entry->mark.lanes);
		if (totals != PROF_TOTALS_READ &&
		    !prof_stall(queue, PROF_STALL_TOTALS)) {
			stalled = true;
			continue;
		}
		/* Totals that stay missing leave their lanes unknown. */
		pass(queue, part,
		     totals == PROF_TOTALS_MISCOUNTED ? PROF_CUT_FAILED :
							PROF_CUT_COLLECTING);
		work = true;
	}
	if (!stalled)
		prof_unstall(queue, PROF_STALL_TOTALS);
	return work;
}

/* The queue is quarantined: never waited for, never taken as reached. */
bool prof_cuts_fail(struct prof_queue_state *queue)
{
	struct prof_cut_entry *entry;
	struct prof_cut_part *part;
	bool work = false;

	for_each_entry(entry, part, queue) {
		if (entry->state == PROF_CUT_COLLECTING) {
			prof_set_release(&entry->state, PROF_CUT_FAILED);
		} else if (entry->state != PROF_CUT_FAILED) {
			pass(queue, part, PROF_CUT_FAILED);
			work = true;
		}
	}
	return work;
}

static void finish_part(struct prof_shard *shard, struct prof_cut_part *part)
{
	struct prof_cut *cut = part->cut;
	struct prof_run *run = prof_run_enter(shard->core, cut->token);
	struct prof_queue_state *queue;

	/* A shut gate has turned buffers away: whoever retires fails the cut. */
	if (cut->token && !run)
		return;
	prof_for_each_queue(queue, shard)
		if (cut->entry[queue->index].state == PROF_CUT_COLLECTING)
			prof_set_release(&cut->entry[queue->index].state,
					 PROF_CUT_DONE);
	prof_set(&part->finished, true);
	if (!prof_sub(&cut->collecting, 1))
		prof_cut_collected(cut, run);
	if (run)
		prof_run_leave(shard->core, run);
}

/* Stage 2. Sets @waiting if a cut is left with only the collector to wait for. */
bool prof_cuts_collect(struct prof_shard *shard, bool *waiting)
{
	uint64_t collected = prof_get_acquire(&shard->collected);
	struct prof_cut_part **link = &shard->parts;
	bool work = false;

	while (*link) {
		struct prof_cut_part *part = *link;
		struct prof_cut *cut = part->cut;

		if (!prof_get(&cut->dropped)) {
			if (part->left || collected < part->until) {
				*waiting |= !part->left;
				link = &part->next;
				continue;
			}
			finish_part(shard, part);
		}
		*link = part->next;
		prof_sub(&cut->refs, 1);
		work = true;
	}
	return work;
}
