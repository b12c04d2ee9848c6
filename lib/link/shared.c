// SPDX-License-Identifier: MIT
/* The link over mapped memory. Letters name the barriers in wire.h. */
#include <sys/mman.h>
#include <sys/param.h>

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

static void *map_zeros(void *address, size_t size, int flags)
{
	return mmap(address, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

/* Puts a private copy in the layout area's place, in one step. */
static bool keep_layout(const struct prof_layout *layout, void *base)
{
	const size_t size = layout->area[PROF_AREA_LAYOUT].size;
	const size_t buffers =
		prof_load(&((struct prof_layout *)base)->buffers);
	const size_t used = layout->buffer_table +
			    buffers * sizeof(struct prof_buffer_place);
	struct prof_layout *copy = map_zeros(NULL, size, 0);

	if (copy == MAP_FAILED)
		return false;
	prof_words_in(copy, base, MIN(used, size));
	copy->magic = 0;
	copy->buffers = buffers;
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, base) ==
	    base)
		return true;
	munmap(copy, size);
	return false;
}

void prof_cover(const struct prof_layout *layout, void *base, size_t size)
{
	size_t kept = keep_layout(layout, base) ?
			      layout->area[PROF_AREA_LAYOUT].size :
			      0;

	/* If this fails the producers write on, which nothing can help. */
	map_zeros((uint8_t *)base + kept, size - kept, MAP_FIXED);
}
