// SPDX-License-Identifier: MIT
/* A direct-mapped write-back cache. Whole lines move, so false sharing shows. */
#include <string.h>

#include "rig.h"

static uint8_t *line_of(const void *address)
{
	return (uint8_t *)address - (uintptr_t)address % CACHE_LINE;
}

/* By distance from the rig, so that a seed does not depend on where it lies. */
static uint32_t way(const uint8_t *line)
{
	uint32_t number = (line - (uint8_t *)&rig) / CACHE_LINE;

	return (number ^ number / CACHE_LINES) % CACHE_LINES;
}

static bool holds(const struct cache *cache, uint32_t i, const uint8_t *line)
{
	return cache->valid >> i & 1 && cache->address[i] == line;
}

static void write_back(struct cache *cache, uint32_t i)
{
	if (!(cache->dirty >> i & 1))
		return;
	cache->dirty &= ~(1ULL << i);
	memcpy(rig.overwritten, cache->address[i], CACHE_LINE);
	memcpy(cache->address[i], cache->words[i], CACHE_LINE);
	if (rig.hooks->written)
		rig.hooks->written(cache->address[i] - rig.memory);
}

void cache_evict(struct cache *cache, uint32_t line)
{
	write_back(cache, line);
	cache->valid &= ~(1ULL << line);
}

/* The producer reads the layout with plain loads, so it has a stale copy. */
static bool in_layout(const void *address)
{
	return (size_t)((const uint8_t *)address - rig.stale_layout) <
	       sizeof(rig.stale_layout);
}

static uint32_t *cached(const uint32_t *word, bool dirty)
{
	struct cache *cache = rig.cache;
	uint8_t *line = line_of(word);
	uint32_t i = way(line);

	if (!holds(cache, i, line)) {
		write_back(cache, i);
		memcpy(cache->words[i], line, CACHE_LINE);
		cache->address[i] = line;
		cache->valid |= 1ULL << i;
	}
	cache->dirty |= (uint64_t)dirty << i;
	return &cache->words[i][word - (const uint32_t *)line];
}

uint32_t cache_load(const uint32_t *word)
{
	return in_layout(word) ? *word : *cached(word, false);
}

void cache_store(uint32_t *word, uint32_t value)
{
	*cached(word, true) = value;
}

void cache_clean(const void *start, size_t size)
{
	const uint8_t *end = (const uint8_t *)start + size;

	rig_interrupt();
	for (uint8_t *line = line_of(start); line < end; line += CACHE_LINE)
		if (holds(rig.cache, way(line), line))
			write_back(rig.cache, way(line));
}

/* Stores that were never cleaned are lost, as on hardware. */
void cache_invalidate(const void *start, size_t size)
{
	const uint8_t *end = (const uint8_t *)start + size;

	rig_interrupt();
	for (uint8_t *line = line_of(start); line < end; line += CACHE_LINE) {
		if (in_layout(line)) {
			memcpy(line, rig.memory + (line - rig.stale_layout),
			       CACHE_LINE);
		} else if (holds(rig.cache, way(line), line)) {
			rig.cache->valid &= ~(1ULL << way(line));
			rig.cache->dirty &= ~(1ULL << way(line));
		}
	}
}
