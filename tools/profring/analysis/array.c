// SPDX-License-Identifier: MIT
#include "analysis/array.h"
#include "cli.h"

void *must(void *allocation)
{
	if (!allocation)
		exit(cli_error(
			"out of memory; a run's records must fit in it"));
	return allocation;
}

void *array_make_room(void *at, size_t count, size_t *room, size_t size)
{
	if (at && count < *room)
		return at;
	*room = count + count / 2 + 16;
	return must(reallocarray(at, *room, size));
}
