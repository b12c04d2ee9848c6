/* SPDX-License-Identifier: MIT */
/* The memory of a stream whose owner is gone. Nothing in it is trusted. */
#ifndef PROF_READ_REMAINS_H
#define PROF_READ_REMAINS_H

#include "format/format.h"

struct prof_remains {
	int fd;
	uint64_t limit; /* the end of what can be mapped */
	struct prof_layout layout; /* worked out anew from the shape */
	uint32_t chunks;
	/* One mapping at a time, as the module maps chunk by chunk. */
	uint8_t *window;
	uint64_t window_at;
	size_t window_size;
};

int prof_remains_open(struct prof_remains *remains, int fd);
void prof_remains_close(struct prof_remains *remains);

/* Each copies out. The first takes the @index of an area before or after the pool. */
int prof_remains_read(struct prof_remains *remains, uint32_t index,
		      uint64_t offset, void *to, size_t size);
int prof_remains_read_pool(struct prof_remains *remains,
			   const struct prof_chunk *chunk, uint64_t offset,
			   void *to, size_t size);

#endif /* PROF_READ_REMAINS_H */
