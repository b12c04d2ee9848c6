// SPDX-License-Identifier: MIT
#include "analysis/array.h"

void *array_grow(void *at, size_t *room, size_t size)
{
	size_t more = *room + *room / 2 + 16;

	at = reallocarray(at, more, size);
	if (at)
		*room = more;
	return at;
}

/* qsort() takes as much memory again, even for what is already in order. */
void array_sort_all(void *at, size_t count, size_t size,
		    int (*compare)(const void *, const void *))
{
	const char *item = at;

	for (size_t i = 1; i < count; i++, item += size) {
		if (compare(item, item + size) > 0) {
			qsort(at, count, size, compare);
			return;
		}
	}
}
