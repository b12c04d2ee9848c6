/* SPDX-License-Identifier: MIT */
/* A caller's structures that start with their size, and so can grow. */
#ifndef PROF_BASE_SIZED_H
#define PROF_BASE_SIZED_H

#include <stddef.h>

#define prof_end_of(type, member) \
	(offsetof(type, member) + sizeof(((type *)0)->member))

/*
 * Copies @from into a zeroed structure of @ours bytes. -EINVAL below @least,
 * its size in the first release; -E2BIG if a byte beyond @ours is set.
 */
int prof_copy_sized(void *to, size_t ours, size_t least, const void *from,
		    const char *type);

/* The same for a struct @type whose first release ended in the member @last. */
#define prof_read_sized(to, from, type, last)    \
	prof_copy_sized(to, sizeof(struct type), \
			prof_end_of(struct type, last), from, #type)

#endif /* PROF_BASE_SIZED_H */
