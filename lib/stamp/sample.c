// SPDX-License-Identifier: MIT
/*
 * One buffer of each N in a row is sampled, by its position alone. A fast drain
 * would still spend most of its time in traps, so a tracer may allow thinning:
 * the more buffers a thread has sampled in a window, the fewer of them it times.
 * One that is timed in place of K has the weight K, which keeps counts and
 * percentiles unbiased.
 */
#include "stamp/sample.h"
#include "stamp/probe.h"
#include "stamp/usdt.h"

#define WINDOW_NS 100000000
/* A window's first 32 are timed, and 16 more each time that its count doubles. */
#define TIMED_LOG2 4
#define FOLLOWED_LOG2 13

/* The tracer's N, which takes too long to read for each buffer. */
static uint32_t period = 1;

/*
 * The journeys that thinning has kept. If two in flight hash alike, the first
 * has its later stages left out.
 */
static uint64_t followed[1 << FOLLOWED_LOG2];

static __thread struct {
	uint64_t start_ns;
	uint32_t sampled;
} window;

/* Every drain reads these words, so they are written only when they change. */
static void update(uint32_t *word, uint32_t value)
{
	if (__atomic_load_n(word, __ATOMIC_RELAXED) != value)
		__atomic_store_n(word, value, __ATOMIC_RELAXED);
}

/* The mask of the largest power of two that divides @every. */
static uint32_t sieve_of(uint32_t every)
{
	return (every & -every) - 1;
}

void prof_sample_refresh(bool all)
{
	const uint32_t every = prof_usdt_sample_every();

	update(&period, every);
	update(&prof_probe_gate.sieve, all ? 0 : sieve_of(every));
}

/* The sieve keeps one of each block, and this one of the blocks in a period. */
static bool sampled(uint32_t queue, uint64_t pos)
{
	const uint32_t every = __atomic_load_n(&period, __ATOMIC_RELAXED);
	const uint32_t shift = __builtin_ctz(every), blocks = every >> shift;
	const uint64_t block = pos >> shift;
	uint32_t pick;

	if (!prof_probe_picks(pos, sieve_of(every), queue))
		return false;
	if (blocks == 1)
		return true;
	pick = prof_probe_mix(block / blocks * (2 * queue + 1)) >> 32;
	return block % blocks == pick % blocks;
}

static uint64_t journey_key(uint64_t stream, uint32_t queue, uint64_t pos)
{
	return prof_probe_mix(prof_probe_mix(prof_probe_mix(stream) + queue) +
			      pos);
}

static uint64_t *slot_of(uint64_t key)
{
	return &followed[key >> (64 - FOLLOWED_LOG2)];
}

static uint32_t thin(uint64_t ns)
{
	uint32_t number, weight;

	if (ns - window.start_ns >= WINDOW_NS) {
		window.start_ns = ns;
		window.sampled = 0;
	}
	number = window.sampled++;
	weight = 1U << (31 - __builtin_clz(number >> TIMED_LOG2 | 1));
	return prof_probe_picks(number, weight - 1, window.start_ns) ? weight :
								       0;
}

uint32_t prof_sample_begin(uint64_t stream, uint32_t queue, uint64_t pos,
			   uint64_t ns)
{
	uint32_t weight;
	uint64_t key;

	if (!sampled(queue, pos))
		return 0;
	if (!prof_usdt_sample_thins())
		return 1;
	weight = thin(ns);
	key = journey_key(stream, queue, pos);
	if (weight)
		__atomic_store_n(slot_of(key), key, __ATOMIC_RELAXED);
	return weight;
}

bool prof_sample_follows(uint64_t stream, uint32_t queue, uint64_t pos)
{
	const uint64_t key = journey_key(stream, queue, pos);

	if (prof_usdt_sample_thins())
		return __atomic_load_n(slot_of(key), __ATOMIC_RELAXED) == key;
	return sampled(queue, pos);
}
