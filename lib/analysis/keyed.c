// SPDX-License-Identifier: MIT
#include "analysis/keyed.h"

void *keyed_find(struct keyed *keyed, uint64_t id, size_t size)
{
	uint64_t *place = prof_map_insert(&keyed->places, id, 0), *item;

	if (!place)
		return NULL;
	item = (uint64_t *)(uintptr_t)*place;
	if (!item) {
		item = calloc(1, size);
		if (!item || array_push(&keyed->all, item)) {
			free(item);
			return NULL;
		}
		*item = id;
		*place = (uintptr_t)item;
	}
	keyed->recent[id % KEYED_RECENT] = item;
	return item;
}

static int by_id(const void *left, const void *right)
{
	const uint64_t *a = *(void *const *)left, *b = *(void *const *)right;

	return ORDER(*a, *b);
}

void keyed_sort(struct keyed *keyed)
{
	array_sort(&keyed->all, by_id);
}

void keyed_free(struct keyed *keyed)
{
	array_for_each(item, &keyed->all)
		free(*item);
	free(keyed->all.at);
	prof_map_free(&keyed->places);
}
