// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>

#include "base/scale.h"
#include "stream/clock.h"
#include "stream/stream.h"

/* Readings for one pair. The one that was interrupted least is kept. */
#define READINGS 3

static uint64_t cpu_hz;

static int read_ticks(struct prof_backend *backend, uint64_t *ticks)
{
	if (backend)
		return backend->ops->clock(backend, ticks);
	*ticks = prof_host_clock(PROF_CLOCK_CPU);
	return 0;
}

/* Of @backend's device, or with none of the CPU. */
static bool read_pair(struct prof_backend *backend,
		      struct prof_clock_pair *pair)
{
	uint64_t best = UINT64_MAX;

	for (int i = 0; i < READINGS; i++) {
		uint64_t before = prof_monotonic();
		uint64_t ticks, took;

		if (read_ticks(backend, &ticks))
			break;
		took = prof_monotonic() - before;
		if (took < best) {
			best = took;
			pair->ticks = ticks;
			pair->monotonic_ns = before + took / 2;
		}
	}
	return best != UINT64_MAX;
}

#ifdef __x86_64__
/* The kernel withdraws a TSC that it finds unstable, or out of step. */
static bool tsc_trusted(void)
{
	FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/available_clocksource",
		      "re");
	bool found = false;
	char word[32];

	if (!file)
		return false;
	while (!found && fscanf(file, "%31s", word) == 1)
		found = !strcmp(word, "tsc");
	fclose(file);
	return found;
}

/* Good to some tens of ppm, which is enough: times are converted by pairs. */
static void measure_cpu_clock(void)
{
	struct timespec nap = { .tv_nsec = 2000000 };
	struct prof_clock_pair first = { 0 }, last = { 0 };

	if (!tsc_trusted())
		return;
	read_pair(NULL, &first);
	while (nanosleep(&nap, &nap))
		;
	read_pair(NULL, &last);
	if (last.ticks > first.ticks && last.monotonic_ns > first.monotonic_ns)
		cpu_hz = prof_scale(last.ticks - first.ticks, PROF_NS_PER_S,
				    last.monotonic_ns - first.monotonic_ns);
}
#else
static void measure_cpu_clock(void)
{
#ifdef __aarch64__
	__asm__ __volatile__("mrs %0, cntfrq_el0" : "=r"(cpu_hz));
#endif
}
#endif

uint64_t prof_cpu_clock_hz(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, measure_cpu_clock);
	return cpu_hz;
}

static uint64_t to_ns(struct prof_stream *stream, uint64_t ticks)
{
	return prof_scale(ticks, PROF_NS_PER_S, stream->plan.shape.tick_hz);
}

static int record(struct prof_stream *stream, struct prof_clock_pair *pair)
{
	uint64_t now = prof_monotonic();
	struct timespec real;

	clock_gettime(CLOCK_REALTIME, &real);
	pair->real_ns = real.tv_sec * PROF_NS_PER_S + real.tv_nsec +
			(pair->monotonic_ns - now);
	prof_set(&stream->clock_offset,
		 pair->monotonic_ns - to_ns(stream, pair->ticks));
	prof_set_release(&stream->paired_at, now);
	return prof_sink_clock(stream->sink, pair);
}

void prof_clock_sample(struct prof_stream *stream, uint64_t age_ns)
{
	uint32_t clock = stream->plan.shape.clock;
	struct prof_backend *device = NULL;
	struct prof_clock_pair pair;

	pair.ticks = prof_monotonic();
	pair.monotonic_ns = pair.ticks;
	if (pair.monotonic_ns - prof_get(&stream->paired_at) < age_ns)
		return;
	if (clock == PROF_CLOCK_DEVICE) {
		device = stream->backend;
		if (!device->tick_hz || !device->ops->clock ||
		    !prof_stream_live(stream))
			return;
	}
	/* A capture that cannot be written says so when it is closed. */
	if (clock == PROF_CLOCK_MONOTONIC || read_pair(device, &pair))
		record(stream, &pair);
}

uint64_t prof_clock_convert(struct prof_stream *stream, uint64_t ticks)
{
	uint64_t now, then;

	switch (stream->plan.shape.clock) {
	case PROF_CLOCK_MONOTONIC:
		return ticks;
	case PROF_CLOCK_CPU:
		now = prof_monotonic();
		then = prof_host_clock(PROF_CLOCK_CPU);
		return then >= ticks && to_ns(stream, then - ticks) < now ?
			       now - to_ns(stream, then - ticks) :
			       0;
	default:
		if (!prof_get_acquire(&stream->paired_at))
			return 0;
		return to_ns(stream, ticks) + prof_get(&stream->clock_offset);
	}
}

uint64_t prof_clock_ticks(struct prof_stream *stream)
{
	if (stream->plan.shape.clock != PROF_CLOCK_DEVICE)
		return prof_host_clock(stream->plan.shape.clock);
	if (!prof_get_acquire(&stream->paired_at))
		return 0;
	return prof_scale(prof_monotonic() - prof_get(&stream->clock_offset),
			  stream->plan.shape.tick_hz, PROF_NS_PER_S);
}

int prof_stream_add_clock(struct prof_stream *stream, uint64_t ticks,
			  uint64_t monotonic_ns)
{
	struct prof_clock_pair pair = { .ticks = ticks,
					.monotonic_ns = monotonic_ns };
	int err = prof_stream_check(stream);

	if (err)
		return err;
	if (stream->plan.shape.clock != PROF_CLOCK_DEVICE)
		return prof_fail(-EINVAL,
				 "the stream's clock is the host's: open it with tick_hz");
	return record(stream, &pair);
}
