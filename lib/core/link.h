/* SPDX-License-Identifier: MIT */
/* How the core reaches a stream's rings. */
#ifndef PROF_CORE_LINK_H
#define PROF_CORE_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Operations take offsets in the stream and whole 32-bit words, and return 0 or
 * a negative errno; -ENODEV is for good. A read is over before any later
 * access begins, and a write comes after every earlier one. A write that fails
 * may have landed. Several threads may call at once.
 */
struct prof_link {
	int (*read)(struct prof_link *link, void *to, uint64_t offset,
		    size_t size);
	int (*write)(struct prof_link *link, uint64_t offset, const void *from,
		     size_t size);
	/* Brings part of the pool to the host's copy. Null if it is mapped. */
	int (*fetch)(struct prof_link *link, uint64_t offset, size_t size);
	uint8_t *base; /* the stream, or the host's copy of it */
	bool posted; /* a write that succeeds may not have landed */
};

#endif /* PROF_CORE_LINK_H */
