// SPDX-License-Identifier: MIT
/* The link over mapped memory. Letters name the barriers in wire.h. */
#include <sys/mman.h>

#include "link/backend.h"

void prof_words_in(void *to, const void *from, size_t size)
{
	const uint32_t *words = from;
	uint32_t *copy = to;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		copy[i] = prof_load(&words[i]);
	prof_port_rmb(); /* B, J */
}

void prof_words_out(void *to, const void *from, size_t size)
{
	const uint32_t *copy = from;
	uint32_t *words = to;

	prof_port_load_store_mb(); /* C, E */
	for (size_t i = 0; i < size / sizeof(*words); i++)
		prof_store(&words[i], copy[i]);
}

static int shared_read(struct prof_link *link, void *to, uint64_t offset,
		       size_t size)
{
	prof_words_in(to, link->base + offset, size);
	return 0;
}

static int shared_write(struct prof_link *link, uint64_t offset,
			const void *from, size_t size)
{
	prof_words_out(link->base + offset, from, size);
	return 0;
}

void prof_shared_link_init(struct prof_link *link, void *base)
{
	*link = (struct prof_link){
		.read = shared_read,
		.write = shared_write,
		.base = base,
	};
}

void prof_cover(void *address, size_t size)
{
	/* If this fails the child's producers write on, which nothing can help. */
	(void)!mmap(address, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1,
		    0);
}
