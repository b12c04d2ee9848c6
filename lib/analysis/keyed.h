/* SPDX-License-Identifier: MIT */
/* Sums for each id: structures of one size, each of which starts with its id. */
#ifndef PROFRING_ANALYSIS_KEYED_H
#define PROFRING_ANALYSIS_KEYED_H

#include "analysis/array.h"
#include "base/map.h"

#define KEYED_RECENT 32U

/* Starts zeroed. */
struct keyed {
	DECLARE_ARRAY(all, void *);
	struct prof_map places;
	uint64_t *recent[KEYED_RECENT];
};

void *keyed_find(struct keyed *keyed, uint64_t id, size_t size);

/* Adds one that is zeroed, if need be. Null with no memory. */
static inline void *keyed_get(struct keyed *keyed, uint64_t id, size_t size)
{
	uint64_t *recent = keyed->recent[id % KEYED_RECENT];

	return recent && *recent == id ? recent : keyed_find(keyed, id, size);
}

/* Puts @all in the order of the ids. */
void keyed_sort(struct keyed *keyed);
void keyed_free(struct keyed *keyed);

#endif
