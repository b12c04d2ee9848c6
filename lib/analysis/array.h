/* SPDX-License-Identifier: MIT */
/* Arrays that start zeroed, and grow. */
#ifndef PROFRING_ANALYSIS_ARRAY_H
#define PROFRING_ANALYSIS_ARRAY_H

#include <stdlib.h>

#include "analysis/error.h"

#define DECLARE_ARRAY(name, type)     \
	struct {                      \
		__typeof__(type) *at; \
		size_t count, room;   \
	}(name)

/* Returns the larger array, or null with the old one left as it was. */
void *array_grow(void *at, size_t *room, size_t size);

/* Appends a value, and yields 0 or -ENOMEM. */
#define array_push(a, ...)                                                   \
	({                                                                   \
		void *at_ = (a)->at;                                         \
		if ((a)->count == (a)->room)                                 \
			at_ = array_grow(at_, &(a)->room, sizeof(*(a)->at)); \
		if (at_) {                                                   \
			(a)->at = at_;                                       \
			(a)->at[(a)->count] = (__VA_ARGS__);                 \
			(a)->count++;                                        \
		}                                                            \
		at_ ? 0 : no_memory();                                       \
	})

#define array_for_each(item, a)                      \
	for (__typeof__(*(a)->at) *(item) = (a)->at; \
	     (item) && (item) < (a)->at + (a)->count; (item)++)

void array_sort_all(void *at, size_t count, size_t size,
		    int (*compare)(const void *, const void *));

#define array_sort(a, compare) \
	array_sort_all((a)->at, (a)->count, sizeof(*(a)->at), compare)

#define array_find(a, key, compare)                                       \
	((a)->count ? bsearch(key, (a)->at, (a)->count, sizeof(*(a)->at), \
			      compare) :                                  \
		      NULL)

/* For comparison functions: ORDER(a->x, b->x) ?: ORDER(a->y, b->y). */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#endif
