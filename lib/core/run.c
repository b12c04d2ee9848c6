// SPDX-License-Identifier: MIT
/*
 * Run slots. Whoever books against a run, or holds one of its buffers, is in its
 * gate; once the gate has shut nobody gets in, and the run's state is free.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/internal.h"

#define GATE_TOKEN_SHIFT 32
#define GATE_SHUTTING (1U << 31) /* the last one out shuts it */
#define STANDBY_TOKENS \
	(1U << 25) /* as far from the serials as a token allows */

struct prof_run *prof_run_enter(struct prof_core *core, uint32_t token)
{
	struct prof_run *run = &core->runs[PROF_TOKEN_SLOT(token)];
	uint64_t gate = prof_get(&run->gate);

	do {
		if (!token || gate >> GATE_TOKEN_SHIFT != token)
			return NULL;
	} while (!prof_cas(&run->gate, &gate, gate + 1));
	return run;
}

/* Whichever run has the slot. */
struct prof_run *prof_run_enter_slot(struct prof_core *core, uint32_t slot)
{
	return prof_run_enter(core, prof_get(&core->runs[slot].gate) >>
					    GATE_TOKEN_SHIFT);
}

void prof_run_enter_again(struct prof_run *run)
{
	prof_add(&run->gate, 1);
}

/* Replaces the gate by @gate + @change, or shuts it if that leaves it empty. */
static bool change_gate(struct prof_run *run, uint64_t change)
{
	uint64_t gate = prof_get(&run->gate);
	uint64_t next;

	do {
		next = gate + change;
		if ((uint32_t)next == GATE_SHUTTING)
			next = 0;
	} while (!prof_cas(&run->gate, &gate, next));
	return !next;
}

void prof_run_leave(struct prof_core *core, struct prof_run *run)
{
	if (change_gate(run, -1ULL))
		core->ops->progress(core);
}

void prof_run_shut(struct prof_run *run)
{
	change_gate(run, GATE_SHUTTING);
}

bool prof_run_reprieve(struct prof_run *run)
{
	return prof_and(&run->gate, ~(uint64_t)GATE_SHUTTING) != 0;
}

struct prof_run *prof_run_lookup(struct prof_core *core, uint64_t id)
{
	for (uint32_t i = 0; i < core->layout.shape.runs; i++)
		if (core->runs[i].open && core->runs[i].id == id)
			return &core->runs[i];
	return NULL;
}

/*
 * Retiring leaves a slot on the wire as it is, so an id that comes again takes
 * its old slot: the producer must never find two.
 */
static struct prof_run *free_slot(struct prof_core *core, uint64_t id)
{
	struct prof_run *lowest = NULL;

	for (uint32_t i = 0; i < core->layout.shape.runs; i++) {
		struct prof_run *run = &core->runs[i];

		if (run->open)
			continue;
		if (run->token && run->id == id)
			return run;
		if (!lowest)
			lowest = run;
	}
	return lowest;
}

/* Differs from the slot's last token, under which its end marks still stand. */
static uint32_t next_token(struct prof_core *core, struct prof_run *run)
{
	uint32_t number = run->serial ?: STANDBY_TOKENS + core->standby_runs++;
	uint32_t token = number * PROF_MAX_RUNS + (run - core->runs);

	while (!token || token == run->token)
		token += PROF_MAX_RUNS;
	return token;
}

int prof_run_reserve(struct prof_core *core, uint64_t id, uint32_t kinds,
		     struct prof_run **runp)
{
	size_t size = core->layout.lanes * sizeof(struct prof_tally);
	struct prof_run *run;

	if (prof_run_lookup(core, id))
		return prof_fail(-EEXIST, "run %" PRIu64 " is open already",
				 id);
	run = free_slot(core, id);
	if (!run)
		return prof_fail(-ENOSPC,
				 "cannot begin run %" PRIu64
				 ": at most %u runs can be open; retire one",
				 id, core->layout.shape.runs);
	if (!run->tally)
		prof_set(&run->tally, malloc(size));
	if (!run->tally)
		return prof_fail(-ENOMEM,
				 "out of memory for the ledger of run %" PRIu64,
				 id);

	memset(run->tally, 0, size);
	run->id = id;
	run->serial = core->standby ? 0 : ++core->runs_begun;
	run->token = next_token(core, run);
	run->kinds = core->standby ? 0 : kinds;
	run->open = true;
	run->busy = true;
	run->final = false;
	prof_add(&core->open_runs, 1);
	prof_set(&core->stats->runs_begun, core->runs_begun);
	prof_set_release(&run->gate, (uint64_t)run->token << GATE_TOKEN_SHIFT);
	*runp = run;
	return 0;
}

void prof_run_announce(struct prof_core *core, struct prof_run *run)
{
	uint32_t index = run - core->runs;
	struct prof_run_slot slot = {
		.token = run->token,
		.kinds = run->kinds,
		.id = prof_split(run->id),
	};

	slot.check = prof_check(&slot, index);
	run->doubtful =
		prof_put(core,
			 prof_host_at(core,
				      core->layout.runs + index * sizeof(slot)),
			 &slot, offsetof(struct prof_run_slot, reserved),
			 false);
	if (run->doubtful && !prof_get(&core->gone))
		prof_core_warn(core,
			       "the link fails: run %" PRIu64
			       " may not have reached the producer",
			       run->id);
}

void prof_run_conclude(struct prof_core *core, struct prof_run *run)
{
	if (run->final)
		return;
	if (run->cut)
		prof_cut_finish(run->cut, run);
	else
		prof_ledger_finish(core, run, NULL);
}

void prof_run_free(struct prof_core *core, struct prof_run *run)
{
	if (run->cut) {
		prof_cut_put(run->cut);
		run->cut = NULL;
	}
	run->open = false;
	run->busy = false;
	prof_sub(&core->open_runs, 1);
}
