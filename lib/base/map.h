/* SPDX-License-Identifier: MIT */
/* Containers that start zeroed: a hash map, and arrays that grow. */
#ifndef PROF_BASE_MAP_H
#define PROF_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct prof_map_slot {
	uint64_t key[2];
	uint64_t value;
	bool used;
};

struct prof_map {
	struct prof_map_slot *slots;
	size_t capacity;
	size_t count;
};

/* Values stay where they are until the next insertion or removal. */
uint64_t *prof_map_find(const struct prof_map *map, uint64_t a, uint64_t b);
/* Finds a value, or adds it as 0. Null with no memory. */
uint64_t *prof_map_insert(struct prof_map *map, uint64_t a, uint64_t b);
/* Returns the value that it removed, or 0. */
uint64_t prof_map_take(struct prof_map *map, uint64_t a, uint64_t b);
void prof_map_free(struct prof_map *map);

static inline int prof_compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

uint64_t prof_hash_text(const char *text);

/*
 * Makes room for one more in an array of @count items that only this function
 * has sized. Returns the array, or null with the old one left as it was.
 */
void *prof_array_grow(void *items, size_t count, size_t item_size);

#endif /* PROF_BASE_MAP_H */
