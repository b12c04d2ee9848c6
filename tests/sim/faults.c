// SPDX-License-Identifier: MIT
/* Faults of the link, single or lasting, and garbage in the producer's memory. */
#include <inttypes.h>

#include "sim.h"

#define ALL_TARGETS ((1U << RIG_TARGETS) - 1)

static const char *const fault_names[RIG_FAULTS] = {
	"", "fails", "fails late", "is garbled", "is dead", "is gone",
};

static void count_fault(void)
{
	sim.faults++;
	sim_seen[SIM_SAW_FAULT]++;
}

/* Large, so that it makes no other valid index, slot or declaration. */
static uint32_t garbage(void)
{
	return (sim_random() | 1U << 29) & ~(1U << 30);
}

static enum rig_fault pick_fault(void)
{
	return RIG_FAILED + below(RIG_GONE - RIG_FAILED);
}

static void garble(struct rig_access *access)
{
	bool write = access->op == RIG_WRITE;

	access->word = below(access->size / sizeof(uint32_t));
	access->error = garbage();
	if (access->target == RIG_PAYLOAD) {
		/* Records carry no check word: only the header vouches. */
		access->word = below(7);
	} else if (access->word || one_in(2)) {
		return;
	} else if (write && access->target == RIG_FREE_TAIL) {
		access->error = 1 + below(4);
	} else if (access->target == (write ? RIG_HEAD : RIG_TAIL)) {
		/* An index that is a little ahead can be believed. */
		access->error = 1 + below(4);
		sim.queues[access->index].misled = true;
	}
}

static enum rig_fault spell_on(const struct rig_access *access)
{
	for (uint32_t i = 0; i < SIM_SPELLS; i++) {
		const struct spell *spell = &sim.spells[i];

		if (rig.now < spell->until && spell->ops >> access->op & 1 &&
		    spell->targets >> access->target & 1 &&
		    (spell->index == ANY_INDEX ||
		     spell->index == access->index))
			return spell->fault;
	}
	return RIG_OK;
}

/* Mapped memory cannot fail, but what the producer writes can be seen torn. */
static bool can_happen(const struct rig_access *access)
{
	return rig.link.fetch ||
	       (access->op == RIG_READ && access->fault >= RIG_GARBLED);
}

void faults_choose(struct rig_access *access)
{
	access->fault = spell_on(access);
	if (!access->fault && has(SIM_NOISE) && !sim.guard &&
	    below(1024) < sim.fault_odds)
		access->fault = pick_fault();
	if (sim.gone && rig.link.fetch)
		access->fault = RIG_GONE;
	if (!access->fault || !can_happen(access)) {
		access->fault = RIG_OK;
		return;
	}
	if (access->fault == RIG_GARBLED)
		garble(access);
	count_fault();
	trace("%s %s %u %s", access->op == RIG_READ ? "reading" : "writing",
	      rig_target_names[access->target], access->index,
	      fault_names[access->fault]);
}

void act_curse(void)
{
	struct spell *spell = &sim.spells[below(SIM_SPELLS)];

	if (!has(SIM_SPELL) || !one_in(2))
		return;
	spell->ops = 1 + below(3);
	spell->fault = pick_fault();
	spell->targets = 1U << (one_in(4) ? RIG_PAYLOAD : below(RIG_TARGETS));
	spell->index = one_in(2) ? ANY_INDEX : below(3);
	if (one_in(12)) {
		spell->targets = ALL_TARGETS;
		spell->index = ANY_INDEX;
	}
	spell->until = one_in(4) ? PROF_FOREVER :
				   rig.now + below(3 * rig.core.stall_ns);
}

/* A descriptor that is torn for good, or is whole and makes no sense. */
void faults_forge(struct prof_desc *desc, uint64_t position)
{
	uint32_t *const fields[] = { &desc->buffer, &desc->lane, &desc->seq,
				     &desc->count, &desc->bytes };

	if (!has(SIM_GARBAGE) || sim.guard || !one_in(48))
		return;
	trace("descriptor %" PRIu64 " is damaged", position);
	count_fault();
	if (one_in(2)) {
		((uint32_t *)desc)[below(PROF_WORDS(desc) + 1)] += garbage();
		return;
	}
	*fields[below(5)] += garbage();
	desc->check = prof_check(desc, (uint32_t)position);
}

/* One word of a run's end mark, or of a lane's totals, once it is written. */
void act_scribble(void)
{
	struct sim_run *run = &sim.runs[below(sim.nr_runs)];
	uint32_t lane = below(rig.layout->lanes);
	uint32_t queue = sim.lanes[lane].queue;
	struct prof_end_mark *mark;
	struct prof_totals *totals;

	if (!has(SIM_GARBAGE) || !sim.nr_runs || !run->run)
		return;
	mark = rig_mark(queue, run->token);
	totals = rig_totals(lane, run->token);
	if (mark->token == run->token && one_in(2) &&
	    mark->check == prof_check(mark, queue)) {
		trace("queue %u's mark for run %" PRIu64 " is damaged", queue,
		      serial_of(run));
		((uint32_t *)mark)[below(PROF_WORDS(mark) + 1)] += garbage();
		run->marks_spoiled |= 1U << queue;
		sim.damaged_marks[PROF_TOKEN_SLOT(run->token)] |= 1U << queue;
		count_fault();
	} else if (totals->token == run->token &&
		   totals->check == prof_check(totals, lane)) {
		trace("lane %u's totals for run %" PRIu64 " are damaged", lane,
		      serial_of(run));
		((uint32_t *)totals)[below(PROF_WORDS(totals) + 1)] +=
			garbage();
		run->totals_spoiled = true;
		sim.damaged_slots |= 1ULL << PROF_TOKEN_SLOT(run->token);
		count_fault();
	}
}

void act_lose(void)
{
	if (!has(SIM_LOSS) || sim.gone || !one_in(12))
		return;
	trace("the device goes");
	sim.gone = true;
	count_fault();
	/* On a copy link the next access finds out. */
	if (!rig.link.fetch || one_in(2))
		prof_core_lose(&rig.core, one_in(2));
}
