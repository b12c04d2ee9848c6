// SPDX-License-Identifier: MIT
#include "stamp/usdt.h"
#include "stamp/probe.h"

/* libbpf cannot parse every addressing mode, so arguments go in registers. */
#define STAP_SDT_ARG_CONSTRAINT r
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT: the name is sys/sdt.h's */
#include <sys/sdt.h>

/* The gate is every probe's semaphore. */
#define profring_doorbell_semaphore prof_probe_gate
#define profring_peek_semaphore prof_probe_gate
#define profring_step_semaphore prof_probe_gate
#define profring_cut_semaphore prof_probe_gate
#define profring_event_semaphore prof_probe_gate

/*
 * What a probe costs is its trap, so sampling has to happen before it. A
 * semaphore is the one word that a tracer can set in every process, present and
 * future. Hence a probe for each bit of N, which never fires: to attach to it
 * is to set that bit. One more allows thinning.
 */
#define EACH_SAMPLE_BIT(f)                                                 \
	f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), \
		f(11), f(12), f(13), f(14), f(15)
#define SEMAPHORE(n) profring_sample_bit##n##_semaphore
#define DEFINE_BIT(n) SEMAPHORE(n) __attribute__((used, section(".probes")))
#define PLACE_BIT(n) ({ STAP_PROBE(profring_sample, bit##n); })
#define READ_BIT(n) __atomic_load_n(&SEMAPHORE(n), __ATOMIC_RELAXED)

static uint16_t EACH_SAMPLE_BIT(DEFINE_BIT);
static uint16_t profring_sample_thin_semaphore
	__attribute__((used, section(".probes")));

static __attribute__((used)) void sample_probes(void)
{
	EACH_SAMPLE_BIT(PLACE_BIT);
	STAP_PROBE(profring_sample, thin);
}

uint32_t prof_usdt_sample_every(void)
{
	const uint16_t bits[PROF_SAMPLE_BITS] = { EACH_SAMPLE_BIT(READ_BIT) };
	uint32_t i, every = 0;

	for (i = 0; i < PROF_SAMPLE_BITS; i++)
		every |= (uint32_t) !!bits[i] << i;
	return every ? every : 1;
}

bool prof_usdt_sample_thins(void)
{
	return __atomic_load_n(&profring_sample_thin_semaphore,
			       __ATOMIC_RELAXED);
}

void prof_usdt_doorbell(uint64_t stream, uint32_t shard)
{
	STAP_PROBE2(profring, doorbell, stream, shard);
}

void prof_usdt_peek(uint64_t stream, uint32_t queue, uint64_t pos,
		    uint32_t shard, const uint64_t *ns, uint32_t weight)
{
	STAP_PROBE9(profring, peek, stream, queue, pos, shard,
		    ns[PROF_POINT_PUBLISH], ns[PROF_POINT_DOORBELL],
		    ns[PROF_POINT_WAKEUP], ns[PROF_POINT_LOOK], weight);
}

void prof_usdt_step(uint32_t point, uint64_t stream, uint32_t queue,
		    uint64_t pos)
{
	STAP_PROBE4(profring, step, point, stream, queue, pos);
}

void prof_usdt_cut(uint32_t point, uint64_t stream, uint64_t cut)
{
	STAP_PROBE3(profring, cut, point, stream, cut);
}

void prof_usdt_event(uint32_t point, uint64_t stream, uint32_t where)
{
	STAP_PROBE3(profring, event, point, stream, where);
}
