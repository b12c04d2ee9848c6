// SPDX-License-Identifier: MIT
/* The threads that begin, cut and retire runs, under the locks that core.h asks for. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "sim.h"

/* The ending needs runs of its own. */
#define SPARE_RUNS 2U

static struct sim_run *pick_open_run(void)
{
	struct sim_run *run, *found = NULL;
	uint32_t count = 0;

	for_each_run(run)
		if (run->run && run->announced && one_in(++count))
			found = run;
	return sim.locked ? NULL : found;
}

struct sim_run *control_begin(uint64_t id, uint32_t kinds)
{
	struct sim_run *run;
	uint32_t open = 0;
	struct prof_run *slot;
	int err;

	for_each_run(run)
		open += run->run != NULL;
	err = prof_run_reserve(&rig.core, id, kinds, &slot);
	require(err == (open == rig_shape()->runs ? -ENOSPC : 0),
		"with %u runs open, beginning one gives %d", open, err);
	if (err)
		return NULL;

	run = memset(&sim.runs[sim.nr_runs++], 0, sizeof(*run));
	run->run = slot;
	run->id = id;
	run->token = slot->token;
	run->kinds = kinds;
	run->marks_spoiled = sim.damaged_marks[PROF_TOKEN_SLOT(run->token)];
	run->totals_spoiled = sim.damaged_slots >> PROF_TOKEN_SLOT(run->token) &
			      1;
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		run->share[i].queue = sim.lanes[i].queue;
	trace("run %" PRIu64 " begins, with kinds %#x", serial_of(run), kinds);
	output_run_begin(slot);
	sim.announcing = run;
	prof_run_announce(&rig.core, slot);
	sim.announcing = NULL;
	run->doubtful |= sim.gone;
	slot->busy = false;
	run->announced = true;
	return run;
}

/* An id may come again once both sides are done with it. */
static bool id_is_free(uint64_t id)
{
	struct sim_run *run;

	for_each_run(run)
		if (run->id == id && (run->run || run->ended != all_queues()))
			return false;
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		if (sim.lanes[i].run && sim.lanes[i].run->id == id)
			return false;
	return true;
}

void act_begin(void)
{
	uint32_t all = (1U << rig_shape()->kinds) - 1;
	uint64_t id = below(4);

	id |= (uint64_t)below(4) << 32;
	if (!sim.locked && !sim.gone && sim.nr_runs < SIM_RUNS - SPARE_RUNS &&
	    id_is_free(id))
		control_begin(id, one_in(4) ? sim_random() & all : all);
}

static void arm(struct sim_cut *cut, struct prof_run *run)
{
	sim.locked = true;
	oracle_arm(cut);
	require(!prof_cut_arm(&rig.core, run, PROF_MAX_CUTS, &cut->handle),
		"%s", prof_last_error());
	cut->open &= !prof_cut_is_done(cut->handle);
	sim.locked = false;
	drains_kick_all();
}

void control_cut(struct sim_run *run)
{
	if (!run->run || run->retiring || run->armed)
		return;
	trace("run %" PRIu64 " is cut", serial_of(run));
	run->armed = true;
	arm(&run->cut, run->run);
}

void act_cut(void)
{
	struct sim_run *run = pick_open_run();

	if (!run)
		return;
	if (!run->armed) {
		control_cut(run);
	} else if (run->cut.handle && one_in(4)) {
		trace("the handle on run %" PRIu64 "'s cut is released",
		      serial_of(run));
		prof_cut_put(run->cut.handle);
		run->cut.handle = NULL;
	}
}

void act_quiesce(void)
{
	uint32_t index = below(SIM_CUTS);
	struct sim_cut *cut = &sim.cuts[index];

	if (sim.locked)
		return;
	if (!cut->handle) {
		trace("cut %u is armed", index);
		arm(cut, NULL);
	} else if (!cut->open || one_in(4)) {
		trace("cut %u is released", index);
		prof_cut_put(cut->handle);
		cut->handle = NULL;
		cut->open = false;
	}
}

void act_observe(void)
{
	struct sim_cut *cut = &sim.cuts[below(SIM_CUTS)];
	struct sim_run *run = pick_open_run();

	if (run && one_in(2))
		cut = &run->cut;
	if (cut->handle && !sim.locked)
		oracle_snapshot(cut);
	if (run && !run->retiring)
		oracle_ledger(run);
}

void control_retire(struct sim_run *run)
{
	struct prof_run *slot = run->run;

	if (!slot || run->concluding)
		return;
	if (!run->retiring) {
		trace("run %" PRIu64 " is being retired", serial_of(run));
		run->retiring = true;
		slot->busy = true;
		prof_run_shut(slot);
	}
	if (!prof_run_is_shut(slot))
		return;
	require(!run->in_collectors,
		"run %" PRIu64 " is retired while a collector has its buffer",
		serial_of(run));

	run->concluding = true;
	prof_run_conclude(&rig.core, slot);
	require(run->final && !memcmp(&run->ledger, &slot->ledger,
				      sizeof(run->ledger)),
		"run %" PRIu64 " has no verdict, or it changed",
		serial_of(run));
	if (run->cut.handle) {
		oracle_snapshot(&run->cut);
		prof_cut_put(run->cut.handle);
	}
	run->cut.handle = NULL;
	prof_run_free(&rig.core, slot);
	run->run = NULL;
	drains_kick_all();
}

void act_retire(void)
{
	struct sim_run *run = pick_open_run();

	if (!run)
		return;
	if (run->retiring && one_in(3) && prof_run_reprieve(run->run)) {
		trace("retiring run %" PRIu64 " times out", serial_of(run));
		run->retiring = false;
		run->run->busy = false;
	} else if (run->final || run->retiring ||
		   (has(SIM_HASTE) && one_in(6))) {
		control_retire(run);
	}
}

int control_recover(uint32_t queue)
{
	uint32_t shard = queue % rig_shape()->shards;
	bool quarantined = rig_quarantined(queue);
	int err;

	if (quarantined)
		trace("queue %u is being recovered", queue);
	sim.shards[shard].draining = true;
	err = prof_queue_recover(&rig.core.queues[queue]);
	sim.shards[shard].draining = false;
	sim_seen[SIM_SAW_RECOVERY] += quarantined && !err;
	drains_kick(shard);
	return err;
}

void act_recover(void)
{
	uint32_t queue = below(rig_shape()->queues);

	if (has(SIM_RECOVER) && rig_quarantined(queue) &&
	    !sim.shards[queue % rig_shape()->shards].draining)
		control_recover(queue);
}

static void borrow_shards(bool borrowed)
{
	sim.locked = borrowed;
	for (uint32_t i = 0; i < rig_shape()->shards; i++)
		sim.shards[i].draining = borrowed;
}

void act_move(void)
{
	uint32_t lane = below(rig.layout->lanes);
	uint32_t to = below(rig_shape()->queues);
	int err;

	for (uint32_t i = 0; i < rig_shape()->shards; i++)
		if (sim.shards[i].draining)
			return;
	if (!has(SIM_MOVE) || sim.locked || sim.gone || !device_pause(lane, to))
		return;
	borrow_shards(true);
	err = prof_lane_check_runs(&rig.core, lane, to);
	err = err ?: prof_lane_reassign(&rig.core, lane, to);
	trace("lane %u moves to queue %u: %d", lane, to, err);
	sim_seen[SIM_SAW_MOVE] += !err && to != sim.lanes[lane].queue;
	device_resume(lane, to, !err && to != sim.lanes[lane].queue);
	borrow_shards(false);
	drains_kick_all();
}
