/* SPDX-License-Identifier: MIT */
/* What this process holds, to show that something gave all of it back. */
#ifndef TEST_FOOTPRINT_H
#define TEST_FOOTPRINT_H

#include <stddef.h>

struct footprint {
	size_t descriptors;
	size_t threads; /* an ended one may linger for a moment */
	size_t shared_mappings;
	size_t heap; /* bytes; 0 under a sanitizer, which looks for leaks itself */
};

struct footprint footprint(void);

/* The heap may differ by what the allocator caches. */
void assert_footprint(const struct footprint *before);

#endif
