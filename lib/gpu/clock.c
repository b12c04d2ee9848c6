// SPDX-License-Identifier: MIT
/* Takes a mark's cycles to the global timer, and that to the stream's ticks. */
#include <sys/param.h>

#include "gpu/gpu.h"

#define READINGS 5
#define RENEW_NS PROF_NS_PER_S
#define MEASURE_NS 10000000
/* The line is bent towards a new pair, to meet it in this many seconds. */
#define SLEW_S 2.0
/* A pair that is further off than this says that the timer has jumped. */
#define JUMP_S 1e-3
/* Pairs this many of the timer's steps apart give a rate on their own. */
#define STEPS_FOR_RATE 256
/* The estimate of the rate remembers about this many steps. */
#define MEMORY_STEPS 8192
#define PAIR_BITS 52
/* Marks lie early in so long a stretch, and its mean rate is not theirs. */
#define LONG_CYCLES (4LL << PROF_GPU_EPOCH_BITS)

/* Keeps the reading that took least, and returns how long that was. */
static uint64_t read_pair(struct prof_gpu *gpu, uint64_t *timer,
			  uint64_t *ticks)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < READINGS && !gpu->error; i++) {
		uint64_t before = prof_port_clock(&gpu->producer), now, took;
		int err = gpu->ops.clock(gpu->context, &now);

		took = prof_port_clock(&gpu->producer) - before;
		if (!prof_gpu_check(gpu, err, "read the device's clock") &&
		    took < best) {
			best = took;
			*timer = now;
			*ticks = before + took / 2;
		}
	}
	gpu->clock.paired_ns = prof_monotonic();
	return best;
}

int prof_gpu_clock_open(struct prof_gpu *gpu)
{
	const struct prof_gpu_device *device = &gpu->device;
	struct timespec nap = prof_timespec(MEASURE_NS);
	struct prof_gpu_clock *clock = &gpu->clock;

	clock->hz = gpu->producer.layout->shape.tick_hz;
	read_pair(gpu, &clock->first_timer, &clock->first_ticks);
	clock->timer = clock->first_timer;
	clock->ticks = clock->first_ticks;
	if (device->timer_hz) {
		clock->slope = clock->hz / device->timer_hz;
	} else {
		while (nanosleep(&nap, &nap))
			;
		read_pair(gpu, &clock->timer, &clock->ticks);
		if (clock->timer <= clock->first_timer)
			return prof_gpu_check(gpu, -ETIME,
					      "see the device's timer advance");
		clock->slope = (double)(clock->ticks - clock->first_ticks) /
			       (clock->timer - clock->first_timer);
	}
	clock->step = device->timer_step ?: 1;
	/* A first guess, which a few warps outweigh. */
	clock->counts = 16 * clock->step;
	clock->cycles = clock->counts;
	if (device->cycle_hz)
		clock->cycles *= device->cycle_hz * clock->slope / clock->hz;
	return gpu->error;
}

static uint64_t to_ticks(const struct prof_gpu_clock *clock, uint64_t timer,
			 double late)
{
	double ticks = ((int64_t)(timer - clock->timer) + late) * clock->slope;

	return clock->ticks + (int64_t)MIN(MAX(ticks, -0x1p62), 0x1p62);
}

/* Bends the line and does not move it, or a span would take up the pair's error. */
void prof_gpu_clock_renew(struct prof_gpu *gpu)
{
	struct prof_gpu_clock *clock = &gpu->clock;
	uint64_t timer = 0, ticks = 0, took, line;
	double off;

	if (prof_monotonic() - clock->paired_ns < RENEW_NS)
		return;
	took = read_pair(gpu, &timer, &ticks);
	if (gpu->error)
		return;
	line = to_ticks(clock, timer, 0);
	off = (int64_t)(ticks - line);
	if (MAX(off, -off) > JUMP_S * clock->hz + took ||
	    timer <= clock->first_timer) {
		clock->first_timer = timer;
		clock->first_ticks = ticks;
		clock->ticks = ticks;
	} else {
		if (took > JUMP_S * clock->hz)
			return;
		clock->slope = (double)(ticks - clock->first_ticks) /
			       (timer - clock->first_timer);
		/* With no span open, the drift is made up at once. */
		clock->ticks = gpu->held ? line : ticks;
		if (gpu->held)
			clock->slope *= 1 + off / (SLEW_S * clock->hz);
	}
	clock->timer = timer;
}

/* The count with the slot's low bits that is nearest to @near. */
static uint64_t extend(prof_gpu_word slot, uint64_t near)
{
	uint64_t ahead = (slot - near) << (64 - PAIR_BITS);

	return near + ((int64_t)ahead >> (64 - PAIR_BITS));
}

/* False if the stretch from @anchor to @pair says nothing of the marks' rate. */
static bool stretch(const struct prof_gpu_anchor *anchor,
		    const prof_gpu_word *pair, int64_t *cycles, int64_t *counts)
{
	*cycles = extend(pair[0], anchor->cycles) - anchor->cycles;
	*counts = extend(pair[1], anchor->timer) - anchor->timer;
	return *cycles > 0 && *cycles < LONG_CYCLES && *counts >= 0;
}

/* An estimate that a stretch rules out is all but forgotten: the rate has changed. */
static void learn(struct prof_gpu_clock *clock, double cycles, double counts)
{
	double off = cycles * clock->counts / clock->cycles - counts;
	double steps = MAX(off, -off) > 1.5 * clock->step ? 1 : MEMORY_STEPS;
	double keep = MIN(1, steps * clock->step / clock->counts);

	clock->counts = keep * clock->counts + counts;
	clock->cycles = keep * clock->cycles + cycles;
}

/*
 * The timer only says that the time is within its next step. The cycles say
 * where, so that a span which crosses a pair does not gain or lose a step.
 */
void prof_gpu_anchor_move(struct prof_gpu_clock *clock,
			  struct prof_gpu_anchor *anchor,
			  const prof_gpu_word *pair)
{
	double late = clock->step / 2;
	int64_t cycles, counts;

	if (anchor->rate && stretch(anchor, pair, &cycles, &counts)) {
		late = anchor->late + cycles * anchor->rate - counts;
		learn(clock, cycles, counts);
	}
	anchor->cycles = extend(pair[0], 0);
	anchor->timer = extend(pair[1], clock->timer);
	anchor->late = MIN(MAX(late, 0), clock->step);
	anchor->rate = clock->counts / clock->cycles;
}

/* Takes the rate from the warp's own next pair, if that tells it well. */
void prof_gpu_anchor_aim(const struct prof_gpu_clock *clock,
			 struct prof_gpu_anchor *anchor,
			 const prof_gpu_word *next_pair)
{
	int64_t cycles, counts;

	if (!stretch(anchor, next_pair, &cycles, &counts))
		return;
	if (counts >= STEPS_FOR_RATE * clock->step) {
		anchor->rate = (double)counts / cycles;
		return;
	}
	/* An estimate that the two readings rule out gives way to them. */
	anchor->rate = MIN(MAX(anchor->rate, (counts - clock->step) / cycles),
			   (counts + clock->step) / cycles);
}

uint64_t prof_gpu_anchor_ticks(const struct prof_gpu_clock *clock,
			       const struct prof_gpu_anchor *anchor)
{
	return to_ticks(clock, anchor->timer, anchor->late);
}
