// SPDX-License-Identifier: MIT
/* Reads the totals that a queue's lanes stored for a run. */
#include <string.h>

#include "core/internal.h"

void prof_window_open(struct prof_window *window, struct prof_core *core,
		      struct prof_shard *shard, uint32_t token)
{
	window->core = core;
	window->shard = shard;
	window->token = token;
	window->first = 0;
	window->count = 0;
}

/* Null if the link fails. */
const struct prof_totals *prof_window_load(struct prof_window *window,
					   uint32_t lane)
{
	const size_t size = sizeof(window->totals[0]);
	struct prof_core *core = window->core;
	uint32_t lanes = core->layout.lanes;
	uint32_t offset, count;
	uint64_t at;

	if (lane - window->first < window->count)
		return &window->totals[lane - window->first];

	offset = core->layout.totals +
		 (PROF_TOKEN_SLOT(window->token) * lanes + lane) * size;
	count = (PROF_CHUNK_SIZE - offset % PROF_CHUNK_SIZE) / size;
	if (count > lanes - lane)
		count = lanes - lane;
	if (count > PROF_WINDOW)
		count = PROF_WINDOW;
	if (!core->link->fetch)
		count = 1;
	window->count = 0;
	at = prof_producer_at(core, offset);
	if (window->shard ?
		    prof_read(window->shard, window->totals, at, count * size) :
		    prof_read_aside(core, window->totals, at, count * size))
		return NULL;
	window->first = lane;
	window->count = count;
	return window->totals;
}

static void accept(struct prof_queue_state *queue, struct prof_lane_state *lane,
		   const struct prof_totals *totals, struct prof_tally *tally)
{
	uint32_t missing = totals->next_seq - (uint32_t)lane->claimed;

	tally->attempted = prof_join(totals->attempted);
	tally->no_buffer = prof_join(totals->no_buffer);
	tally->ring_full = prof_join(totals->ring_full);
	tally->waited = prof_join(totals->waited);
	tally->known = true;
	/* The queue is past the run's end: these will never be published. */
	if (missing <= lane->offered - lane->claimed)
		prof_lane_reclaim(queue, lane, lane->claimed + missing);
}

/* Never written, as opposed to written and then damaged. */
static bool blank(const struct prof_totals *totals)
{
	static const struct prof_totals zero;

	return !memcmp(totals, &zero, offsetof(struct prof_totals, drops));
}

/* A lane whose kind is off owes no totals, but may have strays to tell of. */
static uint32_t read_strays(struct prof_queue_state *queue,
			    struct prof_run *run, struct prof_window *window)
{
	struct prof_lane_state *lane;
	uint32_t found = 0;

	TAILQ_FOREACH(lane, &queue->lanes, queue_link) {
		uint32_t index = lane - queue->core->lanes;
		const struct prof_totals *totals;

		if (run->kinds >> lane->kind & 1)
			continue;
		totals = prof_window_load(window, index);
		if (totals && totals->token == run->token &&
		    totals->check == prof_check(totals, index)) {
			accept(queue, lane, totals, &run->tally[index]);
			found++;
		}
	}
	return found;
}

static enum prof_totals_state read_run(struct prof_queue_state *queue,
				       struct prof_run *run, uint32_t expected)
{
	struct prof_core *core = queue->core;
	uint32_t found = 0, absent = 0, damaged = 0;
	struct prof_lane_state *lane;
	struct prof_window window;

	prof_window_open(&window, core, queue->shard, run->token);
	TAILQ_FOREACH(lane, &queue->lanes, queue_link) {
		uint32_t index = lane - core->lanes;
		const struct prof_totals *totals;
		bool whole;

		if (!(run->kinds >> lane->kind & 1))
			continue;
		totals = prof_window_load(&window, index);
		if (!totals)
			return PROF_TOTALS_MISSING;
		whole = totals->check == prof_check(totals, index);
		if (whole && totals->token == run->token) {
			accept(queue, lane, totals, &run->tally[index]);
			found++;
		} else if (whole || blank(totals)) {
			absent++;
		} else {
			damaged++; /* perhaps before the publisher counted it */
		}
	}
	if (!damaged && found < expected)
		found += read_strays(queue, run, &window);
	if (damaged || (absent && found != expected))
		return PROF_TOTALS_MISSING;
	if (found != expected)
		return PROF_TOTALS_MISCOUNTED;

	/* Only the count proves that the lanes without totals took no part. */
	TAILQ_FOREACH(lane, &queue->lanes, queue_link)
		if (run->kinds >> lane->kind & 1)
			run->tally[lane - core->lanes].known = true;
	return PROF_TOTALS_READ;
}

/* The end mark said that @lanes stored totals. With no run, none are owed. */
enum prof_totals_state prof_totals_read(struct prof_queue_state *queue,
					uint32_t token, uint32_t lanes)
{
	struct prof_run *run = prof_run_enter(queue->core, token);
	enum prof_totals_state state;

	if (!run)
		return PROF_TOTALS_READ;
	state = read_run(queue, run, lanes);
	prof_run_leave(queue->core, run);
	return state;
}
