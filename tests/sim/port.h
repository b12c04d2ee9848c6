/* SPDX-License-Identifier: MIT */
/*
 * The real producer, on processors whose caches are not coherent: a load may
 * be stale until its line is invalidated, and a store stays private until its
 * line is cleaned or evicted. Include this before any other profring header.
 */
#ifndef SIM_PORT_H
#define SIM_PORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CACHE_LINE 64U
#define CACHE_LINES 64U

struct cache {
	uint64_t valid; /* a bit for each line */
	uint64_t dirty;
	uint8_t *address[CACHE_LINES];
	uint32_t words[CACHE_LINES][CACHE_LINE / sizeof(uint32_t)];
};

/* These act on the cache of the processor that is running. */
uint32_t cache_load(const uint32_t *word);
void cache_store(uint32_t *word, uint32_t value);
void cache_clean(const void *start, size_t size);
void cache_invalidate(const void *start, size_t size);
void cache_evict(struct cache *cache, uint32_t line);

uint64_t rig_now(void);
int rig_wait(void);

#define prof_port_load(p) cache_load(p)
#define prof_port_store(p, v) cache_store(p, v)
#define prof_port_rmb() ((void)0)
#define prof_port_wmb() ((void)0)
#define prof_port_mb() ((void)0)
#define prof_port_clean(p, n) cache_clean(p, n)
#define prof_port_invalidate(p, n) cache_invalidate(p, n)
#define prof_port_clock(producer) rig_now()
#define prof_port_wait(producer, round) rig_wait()

#include <profring/producer.h>

#endif /* SIM_PORT_H */
