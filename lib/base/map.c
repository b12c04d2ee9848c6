// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include <profring/label.h>

#include "base/map.h"

static size_t home(const struct prof_map *map, uint64_t a, uint64_t b)
{
	uint64_t hash = a * 0x9e3779b97f4a7c15ULL;

	hash = (hash ^ hash >> 32 ^ b) * 0xd6e8feb86659fd93ULL;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return (hash ^ hash >> 32) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static struct prof_map_slot *probe(const struct prof_map *map, uint64_t a,
				   uint64_t b)
{
	size_t i = home(map, a, b);

	while (map->slots[i].used &&
	       (map->slots[i].key[0] != a || map->slots[i].key[1] != b))
		i = (i + 1) & (map->capacity - 1);
	return &map->slots[i];
}

static bool grow(struct prof_map *map)
{
	struct prof_map old = *map;
	size_t i;

	map->capacity = old.capacity ? 2 * old.capacity : 16;
	map->slots = calloc(map->capacity, sizeof(*map->slots));
	if (!map->slots) {
		*map = old;
		return false;
	}
	for (i = 0; i < old.capacity; i++)
		if (old.slots[i].used)
			*probe(map, old.slots[i].key[0], old.slots[i].key[1]) =
				old.slots[i];
	free(old.slots);
	return true;
}

uint64_t *prof_map_find(const struct prof_map *map, uint64_t a, uint64_t b)
{
	struct prof_map_slot *slot = map->count ? probe(map, a, b) : NULL;

	return slot && slot->used ? &slot->value : NULL;
}

uint64_t *prof_map_insert(struct prof_map *map, uint64_t a, uint64_t b)
{
	struct prof_map_slot *slot;

	if (map->count >= map->capacity / 4 * 3 && !grow(map))
		return NULL;
	slot = probe(map, a, b);
	if (!slot->used) {
		*slot = (struct prof_map_slot){ { a, b }, 0, true };
		map->count++;
	}
	return &slot->value;
}

uint64_t prof_map_take(struct prof_map *map, uint64_t a, uint64_t b)
{
	struct prof_map_slot *slot = map->count ? probe(map, a, b) : NULL;
	uint64_t value;
	size_t i;

	if (!slot || !slot->used)
		return 0;
	value = slot->value;
	slot->used = false;
	map->count--;

	/* The hole would hide the rest of the cluster: place that anew. */
	i = (slot - map->slots + 1) & (map->capacity - 1);
	for (; map->slots[i].used; i = (i + 1) & (map->capacity - 1)) {
		struct prof_map_slot moved = map->slots[i];

		map->slots[i].used = false;
		*probe(map, moved.key[0], moved.key[1]) = moved;
	}
	return value;
}

void prof_map_free(struct prof_map *map)
{
	free(map->slots);
	*map = (struct prof_map){ 0 };
}

uint64_t prof_hash_text(const char *text)
{
	return prof_label_hash(text, strlen(text));
}

void *prof_array_grow(void *items, size_t count, size_t item_size)
{
	if (count & (count - 1))
		return items;
	return reallocarray(items, count ? 2 * count : 1, item_size);
}
