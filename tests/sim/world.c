// SPDX-License-Identifier: MIT
/* One seed: its shape, its schedule and its ending. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "sim.h"

#define MAX_DEPTH 3U
#define NESTED_STEPS 24U
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

struct sim sim;
uint64_t sim_seen[SIM_EVENTS];

static void say(int indent, const char *format, va_list args)
{
	printf("# %*s", indent, "");
	vprintf(format, args);
	putchar('\n');
	fflush(stdout);
}

void sim_print(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(2 + 2 * sim.depth, format, args);
	va_end(args);
}

void sim_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(0, format, args);
	va_end(args);
	_exit(1);
}

static void act_pause(void)
{
	rig.now += below(rig.core.stall_ns / (one_in(4) ? 1 : 8));
	trace("the time is %" PRIu64, rig.now);
}

static const struct {
	void (*act)(void);
	uint32_t weight;
} actions[] = {
	{ act_write, 48 },   { act_publish, 12 }, { act_end, 12 },
	{ act_drain, 40 },   { act_collect, 16 }, { act_release, 4 },
	{ act_grow, 2 },     { act_begin, 6 },	  { act_cut, 4 },
	{ act_quiesce, 4 },  { act_observe, 4 },  { act_retire, 6 },
	{ act_recover, 3 },  { act_move, 3 },	  { act_curse, 2 },
	{ act_scribble, 2 }, { act_lose, 1 },	  { act_pause, 8 },
};

/* Each seed favours some actions, so some have slow drains, and some fast. */
static uint8_t deck[1024];
static uint32_t deck_size;

static void deal_actions(void)
{
	deck_size = 0;
	for (uint32_t i = 0; i < ARRAY_SIZE(actions); i++) {
		uint32_t cards = (actions[i].weight << below(4)) / 2 ?: 1;

		memset(&deck[deck_size], i, cards);
		deck_size += cards;
	}
}

static void step(void)
{
	sim_seen[SIM_SAW_STEP]++;
	rig.now += below(256);
	actions[deck[below(deck_size)]].act();
}

static void interrupt(void)
{
	struct sim_run *announcing;
	struct share *writing;
	struct cache *cache;

	if (sim.losing && sim.losing->run && !sim.losing->retiring)
		oracle_ledger(sim.losing);
	if (!sim.steps_left || sim.depth == MAX_DEPTH ||
	    below(1024) >= sim.interrupt_odds)
		return;
	announcing = sim.announcing;
	writing = sim.writing;
	cache = rig.cache;
	if (cache)
		cache_evict(cache, below(CACHE_LINES));

	sim.announcing = NULL;
	sim.writing = NULL;
	rig.cache = NULL;
	sim.depth++;
	for (uint32_t n = 1 + below(6); n && sim.steps_left; n--) {
		sim.steps_left--;
		step();
	}
	sim.depth--;
	rig.cache = cache;
	sim.writing = writing;
	sim.announcing = announcing;
}

static const struct rig_hooks hooks = {
	.interrupt = interrupt,
	.before = faults_choose,
	.after = record_access,
	.written = record_written,
	.wait = device_wait,
	.doorbell = drains_doorbell,
	.kick = drains_kick,
	.collect = drains_collect,
	.quarantine = record_quarantine,
	.post = output_post,
	.run_end = output_run_end,
	.cut_done = oracle_cut_done,
};

static uint32_t pick_start_index(void)
{
	static const uint32_t edges[] = { 0, 1U << 12, 1U << 31 };

	return one_in(4) ? sim_random() :
			   edges[below(ARRAY_SIZE(edges))] - below(12);
}

static void pick_kind(struct rig_config *config, uint32_t index,
		      uint32_t *homes)
{
	struct prof_kind_shape *kind = &config->shape.kind[index];
	bool deep = !index && one_in(16); /* more than a turn can drain */

	kind->lanes = deep ? 1 : 1 + below(SIM_LANES / RIG_KINDS);
	kind->slots = deep ? 64 : 1U << below(4);
	kind->record_size = deep ? 64 : 4 * (one_in(4) ? 1 + below(15) : 6);
	kind->buffer_size = sizeof(struct prof_buffer_header) +
			    PROF_BUFFER_ALIGN * (deep ? 1 : 1 + below(2));
	kind->policy = below(2);
	kind->budget = SIM_WAITS * 1000;
	config->buffers[index] =
		kind->lanes * kind->slots + (one_in(3) ? 0 : below(12));
	config->growth[index] = one_in(3) ? below(12) : 0;
	for (uint32_t i = 0; i < kind->lanes; i++)
		homes[i] = below(config->shape.queues);
	config->homes[index] = one_in(2) ? homes : NULL;
}

static void open_stream(void)
{
	struct rig_config config = { .probed = true };
	struct prof_shape *shape = &config.shape;
	uint32_t homes[RIG_KINDS][SIM_LANES];

	shape->flags = one_in(4) ? 0 : PROF_SHAPE_COPY;
	config.posted = shape->flags && one_in(3);
	shape->flags |= one_in(8) ? PROF_SHAPE_NO_DOORBELL : 0;
	shape->queues = 1 + below(1 + below(RIG_QUEUES));
	shape->shards = 1 + below(shape->queues);
	shape->kinds = 1 + below(1 + below(RIG_KINDS));
	shape->runs = one_in(64) ? PROF_MAX_RUNS : 1 + below(4);
	shape->ready_slots = 1U << below(7);
	shape->start_index = pick_start_index();
	shape->tick_hz = 1000000000;
	for (uint32_t i = 0; i < shape->kinds; i++)
		pick_kind(&config, i, homes[i]);
	config.page_size = one_in(16) ? 4096 : PROF_INDEX_STRIDE;
	config.stall_ns = 50000ULL << below(5);
	config.scattered = one_in(2);
	sim.inline_mode = one_in(3);
	config.has_output = has(SIM_OUTPUT) && !one_in(3);
	sim.shallow = has(SIM_SHALLOW) ? below(1U << RIG_KINDS) : 0;
	config.shallow = sim.shallow;

	sim.guard = true;
	require(!rig_open(&config, &hooks), "set-up: %s", prof_last_error());
	output_open();
	sim.guard = false;
	sim.primed = true;
	trace("%s link%s, %u queues of %u slots from index %#x, %u shards, %u lanes, %u buffers",
	      rig.link.fetch ? "copy" : "shared",
	      config.posted ? " (posted)" : "", shape->queues,
	      shape->ready_slots, shape->start_index, shape->shards,
	      rig.layout->lanes, rig.layout->buffers);
}

static void reset(struct processor *processor)
{
	processor->busy = false;
	processor->cache.valid = 0;
	processor->cache.dirty = 0;
}

static void set_up(const struct sim_case *test, bool tracing)
{
	uint32_t start;

	memset(&sim, 0, offsetof(struct sim, publishers));
	sim.tracing = tracing;
	sim.random = test->seed << 20;
	sim.features = sim_random();
	sim.features = (sim.features | sim_random()) & ~test->without;
	sim.interrupt_odds = 4U << below(6);
	sim.fault_odds = 2U << below(7);
	sim.stamina = 1U << below(4);
	deal_actions();
	open_stream();

	start = rig_shape()->start_index;
	for (uint32_t i = 0; i < rig_shape()->queues; i++) {
		reset(&sim.publishers[i]);
		sim.queues[i].pushed = start;
		sim.queues[i].acked = start;
	}
	for (uint32_t i = 0; i < rig.layout->lanes; i++) {
		reset(&sim.writers[i]);
		sim.lanes[i].apart = one_in(2);
		sim.lanes[i].queue = rig.core.lanes[i].queue;
		sim.lanes[i].next_seq = start;
	}
}

static void check_owners(void)
{
	const struct prof_buffer *held[RIG_BUFFERS];
	const char *error = rig_check_owners(held, output_held(held));

	require(!error, "%s", error);
}

/* Once the producer has ended its runs, every cut ends, whatever the link does. */
static void finish_runs(void)
{
	struct sim_run *run;

	device_end_all();
	for_each_run(run)
		control_cut(run);
	drains_settle();
	check_owners();
	for (uint32_t i = 0; i < SIM_CUTS; i++)
		require(!sim.cuts[i].open, "a cut with no run never ends");
	for_each_run(run)
		require(!run->armed || run->final || run->retiring,
			"the cut of run %" PRIu64 " never ends",
			serial_of(run));

	while (sim.nr_held)
		act_release();
	for_each_run(run) {
		control_retire(run);
		require(!run->run, "run %" PRIu64 " cannot be retired",
			serial_of(run));
	}
}

/* The descriptor that would prove the queue's position has been damaged. */
static bool lacks_proof(uint32_t queue)
{
	uint64_t position = sim.queues[queue].acked;
	const struct prof_desc *desc = rig_desc(queue, position);

	return position < record_tail(queue) &&
	       desc->check != prof_check(desc, (uint32_t)position);
}

/* True if every queue is at work again. */
static bool mend(void)
{
	memset(sim.spells, 0, sizeof(sim.spells));
	drains_settle();
	for (uint32_t i = 0; i < rig_shape()->queues; i++) {
		if (!control_recover(i))
			continue;
		require(sim.gone || sim.queues[i].misled || lacks_proof(i),
			"%s", prof_last_error());
		return false;
	}
	drains_settle();
	for (uint32_t i = 0; i < rig_shape()->queues; i++)
		if (sim.queues[i].misled || sim.queues[i].undeclared)
			return false;
	return !sim.gone;
}

static struct sim_run *last_run(uint64_t id, uint32_t records)
{
	struct sim_run *run = control_begin(id, (1U << rig_shape()->kinds) - 1);

	device_join_all(run, records);
	finish_runs();
	return run;
}

static void wind_down(void)
{
	trace("winding down");
	sim.guard = true;
	sim.steps_left = 0;
	finish_runs();
	if (mend()) {
		/* A run's end gives back the buffers that never arrived. */
		last_run(UINT64_MAX - 1, 0);
		require(last_run(UINT64_MAX, 1)->ledger.verdict ==
				PROF_VERDICT_COMPLETE,
			"a quiet run on the mended stream is not complete");
	}
	drains_settle();
	check_owners();
	oracle_at_rest();
}

void sim_run(const struct sim_case *test, bool tracing)
{
	uint32_t steps;

	set_up(test, tracing);
	act_begin();
	steps = 32 + below(1 + below(SIM_STEPS - 32));
	for (uint32_t i = 0; i < steps; i++) {
		if (test->skip[i])
			continue;
		sim.random = (test->seed << 20) + i + 1;
		sim.steps_left = has(SIM_INTERRUPTS) ? NESTED_STEPS : 0;
		step();
		sim.losing = NULL;
		check_owners();
	}
	sim.random = (test->seed << 20) + SIM_STEPS + 1;
	wind_down();
	output_close();
	rig_close();
}
