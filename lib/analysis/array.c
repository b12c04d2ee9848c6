// SPDX-License-Identifier: MIT
#include "analysis/array.h"
#include "cli.h"

void *must(void *allocation)
{
	if (!allocation)
		exit(cli_error("out of memory; a run's records must fit in it"));
	return allocation;
}

void *array_make_room(void *at, size_t count, size_t *room, size_t size)
{
	if (at && count < *room)
		return at;
	*room = count + count / 2 + 16;
	return must(reallocarray(at, *room, size));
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
