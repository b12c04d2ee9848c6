// SPDX-License-Identifier: MIT
/*
 * A seeded GPU. Its warps run <profring/warp.h>; their stores land late and in any
 * order, and other warps and the host take turns at each load and atomic.
 */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <cmocka.h>

#define PROF_WARP_PORT "tests/gpu/sim_port.h"
#include <profring/capture.h>
#include <profring/gpu.h>
#include <profring/span_records.h>
#include <profring/warp.h>

#include "support/gate.h"

#define WARPS 12
#define BLOCKS 200000
#define MARKS 600000
#define PENDING 64
#define STEP_NS 1000
#define SECOND 1000000000ULL
#define PATIENCE prof_deadline(60 * SECOND)

struct warp {
	struct prof_warp state;
	uint32_t block, left, depth;
	bool running, inside;
};

/* A mark that a warp has made and not dropped. */
struct made {
	uint64_t ns;
	uint32_t type, name, value;
	uint32_t next; /* of its block */
};

static struct sim {
	unsigned int seed;
	struct prof_gpu *gpu;
	prof_gpu_word *pool, *mirror;
	struct {
		prof_gpu_word *to, word;
	} pending[PENDING];
	uint32_t nr_pending;
	struct warp warps[WARPS], *self;
	uint32_t length, poll_odds, nesting, blocks;
	uint64_t ns, cycles, khz, produced, dropped;
	/* Each is called once: before the next atomic, or the next offer lands. */
	void (*before_count)(void);
	void (*before_offer)(void);
	int error; /* that every operation gives */
	bool busy, closed, idle;
	uint32_t first[BLOCKS], last[BLOCKS], nr_made, nr_got;
} sim;

static struct gate collector;
static struct made made[MARKS];
static struct prof_gpu_mark got[MARKS];

static uint32_t below(uint32_t limit)
{
	return rand_r(&sim.seed) % limit;
}

static void pass(uint64_t ns)
{
	sim.ns += ns;
	sim.cycles += ns * sim.khz / 1000000;
}

static void land_one(void)
{
	uint32_t i = below(sim.nr_pending);

	*sim.pending[i].to = sim.pending[i].word;
	sim.pending[i] = sim.pending[--sim.nr_pending];
}

static void land_all(void)
{
	while (sim.nr_pending)
		land_one();
}

static void step(void);

static void call_once(void (**hook)(void))
{
	struct warp *self = sim.self;
	void (*call)(void) = *hook;

	*hook = NULL;
	if (call)
		call();
	sim.self = self;
}

static void let_others_in(void)
{
	struct warp *self = sim.self;

	if (!sim.poll_odds || sim.nesting > 2)
		return;
	sim.nesting++;
	while (below(3))
		step();
	if (!below(4))
		assert_true(prof_gpu_poll(sim.gpu) >= 0);
	sim.nesting--;
	sim.self = self;
}

static unsigned int prof_warp_block(void)
{
	return sim.self->block;
}

static unsigned int prof_warp_thread(void)
{
	return 32 * (sim.self->block % 7);
}

static unsigned int prof_warp_unit(void)
{
	return (sim.self - sim.warps) / 4;
}

static unsigned int prof_warp_row(void)
{
	return (sim.self - sim.warps) % 4;
}

static uint64_t read_at[WARPS], dropped_by[WARPS];

static prof_gpu_word prof_warp_cycles(void)
{
	read_at[sim.self - sim.warps] = sim.ns;
	return sim.cycles + prof_warp_unit() * 0x7fffffff0000ULL;
}

static prof_gpu_word prof_warp_timer(prof_gpu_word cycles)
{
	return sim.ns - sim.ns % STEP_NS;
}

static prof_gpu_word prof_warp_load(const prof_gpu_word *from)
{
	let_others_in();
	return *from;
}

static void prof_warp_store(prof_gpu_word *to, prof_gpu_word word)
{
	if (sim.nr_pending == PENDING)
		land_one();
	sim.pending[sim.nr_pending].to = to;
	sim.pending[sim.nr_pending++].word = word;
}

static prof_gpu_word prof_warp_count(prof_gpu_word *counter)
{
	let_others_in();
	call_once(&sim.before_count);
	if (counter >= ((struct prof_gpu_pool *)sim.pool)->counters.dropped)
		dropped_by[sim.self - sim.warps]++;
	return (*counter)++;
}

static int op_open(void *context, void *mirror, size_t size,
		   struct prof_gpu_device *device)
{
	sim.mirror = mirror;
	sim.pool = memset(malloc(size), 1, size);
	device->address = (uintptr_t)sim.pool;
	device->timer_hz = SECOND;
	device->timer_step = STEP_NS;
	device->cycle_hz = 1400000000;
	return sim.error;
}

static void op_close(void *context, bool idle)
{
	free(sim.pool);
	sim.closed = true;
	sim.idle = idle;
}

static int op_read(void *context, size_t offset, size_t size)
{
	if (sim.nr_pending && !below(2))
		land_one();
	memcpy(sim.mirror + offset / 8, sim.pool + offset / 8, size);
	return sim.error;
}

static int op_write(void *context, size_t offset, size_t size)
{
	if (offset >= offsetof(struct prof_gpu_pool, offers))
		call_once(&sim.before_offer);
	memcpy(sim.pool + offset / 8, sim.mirror + offset / 8, size);
	return sim.error;
}

static int op_wait(void *context)
{
	return sim.error;
}

static int op_clock(void *context, uint64_t *timer)
{
	*timer = prof_deadline(0);
	return sim.error;
}

static int op_busy(void *context, void *queue)
{
	return sim.error ?: sim.busy;
}

static const struct prof_gpu_ops ops = {
	sizeof(ops), op_open,  op_close, op_read, op_write,
	op_wait,     op_clock, op_busy,	 NULL,	  NULL,
};

static int collect(void *context, const struct prof_buffer *buffer)
{
	gate_pass(&collector);
	if (sim.nr_got + buffer->count > MARKS)
		return -ENOSPC;
	memcpy(&got[sim.nr_got], buffer->records, buffer->count * sizeof(*got));
	sim.nr_got += buffer->count;
	return 0;
}

static struct prof_gpu_config config_for(uint64_t pool_bytes)
{
	return (struct prof_gpu_config){ .size = sizeof(struct prof_gpu_config),
					 .flags = PROF_GPU_MANUAL,
					 .stream_flags = PROF_STREAM_NO_ENV,
					 .device = "embedded",
					 .pool_bytes = pool_bytes,
					 .collect = collect };
}

static void start(unsigned int seed, uint64_t pool_bytes)
{
	const struct prof_gpu_config config = config_for(pool_bytes);

	memset(&sim, 0, sizeof(sim));
	sim.seed = seed;
	sim.ns = prof_deadline(0) / STEP_NS * STEP_NS;
	sim.khz = 1750000;
	sim.nr_made = 1;
	assert_int_equal(prof_gpu_open(&config, &ops, NULL, &sim.gpu), 0);
	assert_int_equal(prof_gpu_begin(sim.gpu, 1), 0);
}

static struct warp *launch(struct warp *warp)
{
	*warp = (struct warp){ .block = sim.blocks++, .running = true };
	warp->state = prof_warp_open(prof_gpu_launch(sim.gpu, "sim"), 1, 1);
	return warp;
}

static void mark(struct warp *warp, uint32_t type, uint32_t name)
{
	const size_t index = warp - sim.warps;
	const uint64_t dropped = dropped_by[index];
	const uint32_t value = type == PROF_GPU_INSTANT ? sim.produced * 77773 :
							  0;

	sim.self = warp;
	prof_warp_mark(&warp->state, type, name, value);
	if (warp->state.tag == PROF_GPU_GONE)
		return;
	sim.produced++;
	if (dropped_by[index] != dropped) {
		sim.dropped++;
		return;
	}
	assert_in_range(sim.nr_made, 1, MARKS - 1);
	made[sim.nr_made] =
		(struct made){ read_at[index], type, name, value, 0 };
	if (sim.first[warp->block])
		made[sim.last[warp->block]].next = sim.nr_made;
	else
		sim.first[warp->block] = sim.nr_made;
	sim.last[warp->block] = sim.nr_made++;
	/* After a loss its marks are in no order with those before. */
	if (warp->state.tag == PROF_GPU_STARVED)
		warp->block = sim.blocks++;
}

static void leave(struct warp *warp)
{
	sim.self = warp;
	prof_warp_close(&warp->state);
	warp->running = false;
}

static void advance(struct warp *warp)
{
	uint32_t type = warp->left ? 1 + below(3) : PROF_GPU_END;

	if (!warp->left && !warp->depth) {
		leave(warp);
		return;
	}
	if (type == PROF_GPU_END && !warp->depth)
		type = PROF_GPU_BEGIN;
	warp->left -= !!warp->left;
	warp->depth += (type == PROF_GPU_BEGIN) - (type == PROF_GPU_END);
	mark(warp, type, type == PROF_GPU_END ? 0 : below(PROF_GPU_NAMES));
}

static void step(void)
{
	struct warp *warp = &sim.warps[below(WARPS)];

	if (warp->inside || (!warp->running && !sim.length))
		return;
	if (!warp->running)
		launch(warp)->left = below(sim.length);
	pass(4 * (below(5000) ? below(50) : below(1000000)));
	warp->inside = true;
	advance(warp);
	warp->inside = false;
}

static void finish_warps(void)
{
	sim.length = 0;
	for (int i = 0; i < WARPS; i++)
		while (sim.warps[i].running)
			step();
	land_all();
}

static double tick_ns(void)
{
	struct prof_info info = { .size = sizeof(info) };

	assert_int_equal(prof_stream_info(prof_gpu_stream(sim.gpu), &info), 0);
	return 1e9 / info.layout->shape.tick_hz;
}

/* Each mark that was not dropped has come once, in its warp's order. */
static void audit(void)
{
	uint32_t marks = 0;

	for (const struct prof_gpu_mark *at = got; at < got + sim.nr_got;
	     at++) {
		uint32_t type = at->type & PROF_GPU_MARK_TYPE;
		const struct made *want;

		if (type == PROF_GPU_MARK_EXIT)
			continue;
		assert_in_range(at->block, 0, sim.blocks - 1);
		assert_int_not_equal(sim.first[at->block], 0);
		want = &made[sim.first[at->block]];
		sim.first[at->block] = want->next;
		assert_int_equal(type, want->type);
		assert_int_equal(at->value, want->value);
		assert_int_equal(at->warp, at->block % 7);
		if (type != PROF_GPU_END)
			assert_int_equal(at->name,
					 PROF_GPU_FIRST_NAME + want->name);
		marks++;
	}
	assert_int_equal(marks, sim.produced - sim.dropped);
}

static struct prof_ledger end_run(int result)
{
	struct prof_ledger ledger = { 0 };
	void *queue = NULL;

	assert_int_equal(prof_gpu_end(sim.gpu, &queue, 1, PATIENCE, &ledger),
			 result);
	return ledger;
}

static void end_and_audit(void)
{
	struct prof_ledger ledger = end_run(0);

	assert_int_equal(ledger.verdict, sim.dropped ? PROF_VERDICT_LOSSY :
						       PROF_VERDICT_COMPLETE);
	assert_int_equal(ledger.counts.lost[PROF_LOST_NO_BUFFER], sim.dropped);
	assert_int_equal(ledger.counts.delivered, sim.nr_got);
	assert_int_equal(ledger.counts.produced, sim.nr_got + sim.dropped);
	audit();
}

static void stop(void)
{
	assert_int_equal(prof_gpu_close(sim.gpu, PATIENCE), 0);
	assert_true(sim.closed);
}

static void play(uint32_t steps, uint32_t flush_odds)
{
	while (steps--) {
		step();
		if (!below(sim.poll_odds))
			assert_true(prof_gpu_poll(sim.gpu) >= 0);
		if (!below(flush_odds))
			assert_int_equal(prof_gpu_flush(sim.gpu, PATIENCE), 0);
	}
	finish_warps();
}

/* GPU_SEEDS in the environment asks for more. */
static void each_mark_comes_once_or_is_counted(void **state)
{
	const unsigned long seeds =
		strtoul(getenv("GPU_SEEDS") ?: "16", NULL, 0);
	uint64_t refusals = 0, lossy = 0;

	for (unsigned int seed = 1; seed <= seeds; seed++) {
		start(seed, 8192 << seed % 8);
		sim.length = 4 << below(10);
		sim.poll_odds = 4 << below(8);
		play(12000, 600);
		end_and_audit();
		assert_int_equal(sim.nr_got + sim.dropped, sim.produced);
		refusals +=
			((struct prof_gpu_pool *)sim.pool)->counters.refusals;
		lossy += sim.dropped != 0;
		stop();
		assert_true(sim.idle);
	}
	assert_true(refusals > 0);
	assert_in_range(lossy, 1, seeds - 1);
}

/* A short use leaves slots behind, which must not pass for those 255 uses later. */
static void generations_and_tickets_come_round(void **state)
{
	start(1, 8192);
	for (uint32_t i = 0; i < PROF_GPU_TICKETS + 1000; i++) {
		struct warp *warp = launch(sim.warps);

		for (int n = i < 4 ? 10 : 1 + (i / 4 == 255); n--;)
			mark(warp, PROF_GPU_INSTANT, 1);
		land_all();
		if (i / 4 == 255)
			assert_int_equal(prof_gpu_flush(sim.gpu, PATIENCE), 0);
		leave(warp);
		land_all();
		assert_int_equal(prof_gpu_poll(sim.gpu), 1);
	}
	assert_int_equal(sim.dropped, 0);
	end_and_audit();
	stop();
}

static void a_warp_that_keeps_its_chunk_holds_up_no_other(void **state)
{
	struct prof_ledger ledger;
	void *queue = NULL;

	start(1, 16384);
	mark(launch(&sim.warps[0]), PROF_GPU_BEGIN, 5);
	launch(&sim.warps[1]);
	for (int i = 0; i < 50000; i++) {
		mark(&sim.warps[1], PROF_GPU_INSTANT, 1);
		if (i % 100 == 0) {
			land_all();
			assert_true(prof_gpu_poll(sim.gpu) >= 0);
		}
	}
	land_all();
	assert_int_equal(prof_gpu_flush(sim.gpu, PATIENCE), 0);
	assert_int_equal(sim.dropped, 0);
	audit();

	sim.busy = true;
	assert_int_equal(prof_gpu_end(sim.gpu, &queue, 1, 0, NULL), -ETIMEDOUT);
	assert_int_equal(prof_gpu_begin(sim.gpu, 2), -EBUSY);
	sim.busy = false;
	ledger = end_run(-EINPROGRESS);
	assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.counts.produced, PROF_UNKNOWN);
	assert_int_equal(ledger.counts.delivered, 50001);

	/* What those warps go on to write belongs to the next run. */
	assert_int_equal(prof_gpu_begin(sim.gpu, 2), 0);
	mark(&sim.warps[0], PROF_GPU_END, 0);
	leave(&sim.warps[0]);
	leave(&sim.warps[1]);
	land_all();
	ledger = end_run(0);
	assert_int_equal(ledger.verdict, PROF_VERDICT_COMPLETE);
	assert_int_equal(ledger.counts.produced, 1);
	assert_int_equal(got[50001].name, PROF_GPU_FIRST_NAME + 5);
	stop();
}

static void take_the_last_ticket(void)
{
	mark(launch(&sim.warps[3]), PROF_GPU_INSTANT, 1);
}

static void draw_past_the_limit(void)
{
	sim.before_count = take_the_last_ticket;
	mark(launch(&sim.warps[4]), PROF_GPU_INSTANT, 1);
}

/* Of four first chunks, one is being offered under the ticket that is refused. */
static void a_chunk_comes_back_whose_offer_crossed_a_refusal(void **state)
{
	for (int late = 0; late < 2; late++) {
		start(1, 8192);
		for (int i = 0; i < 3; i++)
			mark(launch(&sim.warps[i]), PROF_GPU_INSTANT, 1);
		leave(&sim.warps[0]);
		land_all();
		sim.before_offer = draw_past_the_limit;
		assert_int_equal(prof_gpu_poll(sim.gpu), 1);
		assert_int_equal(sim.dropped, 1);
		if (late) {
			/* The host reads the count of refusals, but not this one. */
			uint32_t pending = sim.nr_pending;

			sim.nr_pending = 0;
			assert_int_equal(prof_gpu_poll(sim.gpu), 0);
			sim.nr_pending = pending;
		}
		land_all();
		assert_int_equal(late ? prof_gpu_flush(sim.gpu, PATIENCE) :
					prof_gpu_poll(sim.gpu),
				 !late);
		mark(launch(&sim.warps[5]), PROF_GPU_INSTANT, 1);
		assert_int_equal(sim.dropped, 1);
		finish_warps();
		end_and_audit();
		stop();
	}
}

static void a_close_that_a_collector_outlasts_can_be_repeated(void **state)
{
	start(1, 8192);
	mark(launch(sim.warps), PROF_GPU_INSTANT, 1);
	leave(sim.warps);
	land_all();
	gate_shut(&collector);
	assert_int_equal(prof_gpu_end(sim.gpu, NULL, 0, 0, NULL), -ETIMEDOUT);
	gate_await(&collector);
	assert_int_equal(prof_gpu_close(sim.gpu, 0), -EBUSY);
	gate_open(&collector);
	assert_false(sim.closed);
	stop();
	assert_true(sim.idle);
	audit();
}

static void names_that_are_too_long_are_cut(void **state)
{
	struct prof_gpu_config config = config_for(8192);
	char name[2 * PROF_MAX_LABEL] = "", path[32];
	uint16_t values[] = { PROF_GPU_FIRST_NAME, 0 };
	int fd = memfd_create("capture", 0);
	struct prof_reader *reader;

	memset(&sim, 0, sizeof(sim));
	memset(name, 'x', sizeof(name) - 1);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	config.output = path;
	config.stream_flags |= PROF_STREAM_OVERWRITE;
	config.names = (const char *[]){ name };
	config.nr_names = 1;
	assert_int_equal(prof_gpu_open(&config, &ops, NULL, &sim.gpu), 0);
	values[1] = prof_gpu_launch(sim.gpu, name).launch;
	stop();
	assert_int_equal(prof_reader_open(&config.output, 1, NULL, &reader), 0);
	close(fd);
	for (int i = 0; i < 2; i++)
		assert_non_null(strstr(
			prof_reader_name(reader, 0, PROF_NAMES_SPAN, values[i]) ?:
				"",
			"x...#"));
	prof_reader_close(reader);
}

static void warps_do_not_record_in_standby(void **state)
{
	struct prof_gpu_config config = config_for(8192);

	memset(&sim, 0, sizeof(sim));
	sim.nr_made = 1;
	config.collect = NULL;
	config.stream_flags = 0;
	setenv("PROFRING_STANDBY", "1", 1);
	assert_int_equal(prof_gpu_open(&config, &ops, NULL, &sim.gpu), 0);
	unsetenv("PROFRING_STANDBY");
	assert_non_null(sim.pool);
	assert_int_equal(prof_gpu_begin(sim.gpu, 1), 0);
	mark(launch(&sim.warps[0]), PROF_GPU_INSTANT, 1);
	assert_int_equal(prof_gpu_sample(sim.gpu, 1), 0);
	mark(launch(&sim.warps[1]), PROF_GPU_INSTANT, 1);
	assert_int_equal(sim.produced, 0);
	assert_int_equal(end_run(0).kinds, 0);
	stop();
}

static void a_lost_device_leaves_what_had_come(void **state)
{
	struct prof_ledger ledger;

	start(1, 1 << 20);
	for (int i = 0; i < WARPS; i++)
		mark(launch(&sim.warps[i]), PROF_GPU_BEGIN, 1);
	leave(&sim.warps[0]);
	land_all();
	assert_int_equal(prof_gpu_poll(sim.gpu), 1);
	sim.error = -ENODEV;
	ledger = end_run(-ENODEV);
	assert_non_null(strstr(prof_last_error(), "No such device"));
	assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.counts.produced, PROF_UNKNOWN);
	assert_int_equal(ledger.counts.delivered, 1);
	assert_true(got[0].type & PROF_GPU_MARK_LAST);
	assert_int_equal(prof_gpu_begin(sim.gpu, 2), -ENODEV);
	stop();
	assert_false(sim.idle);
}

static void scribbles_in_the_pool_never_crash_or_hang_the_host(void **state)
{
	uint32_t unknown = 0;

	for (unsigned int seed = 1; seed <= 12; seed++) {
		struct prof_gpu_pool *pool;
		struct prof_ledger ledger;
		prof_gpu_word *slots;

		start(seed, 65536);
		pool = (struct prof_gpu_pool *)sim.pool;
		slots = (prof_gpu_word *)(pool + 1);
		for (sim.length = 900; sim.produced < 3000;)
			step();
		finish_warps();
		for (int i = 0; i < 200; i++) {
			slots[below(65536 / 8)] ^= 1ULL << below(64);
			pool->seals[below(46)] ^= (prof_gpu_word)(seed & 1)
						  << below(64);
		}
		pool->counters.next[0] -= seed % 6 ? 0 : 1000;
		if (prof_gpu_end(sim.gpu, NULL, 0, PATIENCE, &ledger))
			assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
		unknown += ledger.verdict == PROF_VERDICT_UNKNOWN;
		stop();
	}
	assert_true(unknown > 6);
}

/* The port's first guess of the cycles' rate is a fifth too low. */
static void times_hold_across_rates_chunks_and_hours(void **state)
{
	static const uint64_t gaps[] = { 40, 400, 40000, 3600 * SECOND, 40 };
	uint32_t n = 0;
	double ns;

	start(1, 1 << 20);
	launch(sim.warps);
	for (sim.khz = 1750000; sim.khz >= 1000000; sim.khz -= 750000) {
		for (size_t i = 0; i < sizeof(gaps) / sizeof(*gaps); i++) {
			for (int times = gaps[i] > SECOND ? 3 : 3000;
			     times--;) {
				pass(gaps[i]);
				mark(sim.warps, PROF_GPU_INSTANT, 1);
			}
		}
	}
	leave(sim.warps);
	land_all();
	end_and_audit();
	ns = tick_ns();
	for (uint32_t i = 1; i < sim.nr_got; i++) {
		double want = made[i + 1].ns - made[i].ns;
		double off = (got[i].time - got[i - 1].time) * ns - want;

		off = MAX(off, -off);
		n += off > want / 20 + 2;
		assert_true(off < want / 1000 + 2 * STEP_NS);
	}
	/* Each of the two rates may take two chunks to be learnt. */
	assert_in_range(n, 0, 2 * 2 * PROF_GPU_LARGE / 16);
	stop();
}

static void blocks_can_be_sampled_and_switched_off(void **state)
{
	static const uint32_t samples[] = { 1, 0, 7 }, marks[] = { 70, 0, 10 };

	start(1, 1 << 20);
	for (int round = 0; round < 3; round++) {
		uint64_t before = sim.produced;

		assert_int_equal(prof_gpu_sample(sim.gpu, samples[round]), 0);
		for (int i = 0; i < 70; i++) {
			mark(launch(sim.warps), PROF_GPU_INSTANT, 1);
			leave(sim.warps);
		}
		assert_int_equal(sim.produced - before, marks[round]);
	}
	land_all();
	end_and_audit();
	mark(launch(sim.warps), PROF_GPU_INSTANT, 1);
	assert_int_equal(sim.produced, 80);
	stop();
}

static void odd_marks_are_kept_and_flagged(void **state)
{
	start(1, 1 << 20);
	mark(launch(sim.warps), PROF_GPU_END, 0);
	mark(sim.warps, PROF_GPU_BEGIN, 1U << 30);
	land_all();
	assert_int_equal(prof_gpu_flush(sim.gpu, PATIENCE), 0);
	leave(sim.warps);
	land_all();
	assert_int_equal(end_run(0).verdict, PROF_VERDICT_COMPLETE);
	assert_int_equal(sim.nr_got, 3);
	assert_int_equal(got[0].name, 0);
	assert_int_equal(got[1].name, PROF_SPAN_NAME_EXCESS);
	assert_int_equal(got[2].type, PROF_GPU_MARK_EXIT | PROF_GPU_MARK_LAST);
	stop();
}

static void refused(const struct prof_gpu_config *config, int device_error,
		    int err, const char *words)
{
	memset(&sim, 0, sizeof(sim));
	sim.error = device_error;
	assert_int_equal(prof_gpu_open(config, &ops, NULL, &sim.gpu), err);
	assert_non_null(strstr(prof_last_error(), words));
	assert_true(sim.closed && sim.idle);
}

static void a_bad_set_up_is_refused_in_words(void **state)
{
	struct prof_gpu_config config = config_for(4096);

	refused(&config, 0, -EINVAL, "8 KiB to 256 MiB");
	config.pool_bytes = 8192;
	refused(&config, -ENOMEM, -ENOMEM, "set up the device's pool");
	config.nr_names = PROF_GPU_NAMES + 1;
	refused(&config, 0, -E2BIG, "at most 1023 names");
}

static void with_no_place_for_marks_the_device_is_left_alone(void **state)
{
	struct prof_gpu_config config = config_for(0);

	memset(&sim, 0, sizeof(sim));
	sim.error = -EIO;
	config.collect = NULL;
	assert_int_equal(prof_gpu_open(&config, &ops, NULL, &sim.gpu), 0);
	assert_int_equal(prof_gpu_begin(sim.gpu, 1), 0);
	assert_int_equal(prof_gpu_launch(sim.gpu, "off").pool, 0);
	assert_int_equal(end_run(0).counts.produced, 0);
	assert_null(sim.pool);
	stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_mark_comes_once_or_is_counted),
		cmocka_unit_test(generations_and_tickets_come_round),
		cmocka_unit_test(a_warp_that_keeps_its_chunk_holds_up_no_other),
		cmocka_unit_test(a_chunk_comes_back_whose_offer_crossed_a_refusal),
		cmocka_unit_test(a_close_that_a_collector_outlasts_can_be_repeated),
		cmocka_unit_test(names_that_are_too_long_are_cut),
		cmocka_unit_test(warps_do_not_record_in_standby),
		cmocka_unit_test(a_lost_device_leaves_what_had_come),
		cmocka_unit_test(scribbles_in_the_pool_never_crash_or_hang_the_host),
		cmocka_unit_test(times_hold_across_rates_chunks_and_hours),
		cmocka_unit_test(blocks_can_be_sampled_and_switched_off),
		cmocka_unit_test(odd_marks_are_kept_and_flagged),
		cmocka_unit_test(a_bad_set_up_is_refused_in_words),
		cmocka_unit_test(with_no_place_for_marks_the_device_is_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
