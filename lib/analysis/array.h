/* SPDX-License-Identifier: MIT */
/* Arrays that grow. Running out of memory ends the program with a message. */
#ifndef PROFRING_ANALYSIS_ARRAY_H
#define PROFRING_ANALYSIS_ARRAY_H

#include <stdlib.h>

#define DECLARE_ARRAY(name, type)     \
	struct {                      \
		__typeof__(type) *at; \
		size_t count, room;   \
	}(name)

__attribute__((__returns_nonnull__)) void *must(void *allocation);
__attribute__((__returns_nonnull__)) void *
array_make_room(void *at, size_t count, size_t *room, size_t size);

/* The new last element, which the caller fills in. */
#define array_add(a)                                                \
	((a)->at = array_make_room((a)->at, (a)->count, &(a)->room, \
				   sizeof(*(a)->at)),               \
	 &(a)->at[(a)->count++])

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
