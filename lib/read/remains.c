// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include <profring/layout.h>
#include <profring/port.h>

#include "base/error.h"
#include "read/remains.h"

static int corrupt(void)
{
	return prof_fail(-EBADMSG,
			 "the stream's memory has no layout that makes sense");
}

void prof_remains_close(struct prof_remains *remains)
{
	if (remains->window)
		munmap(remains->window, remains->window_size);
	remains->window = NULL;
}

/* Copies from @offset in the part of the stream that @start and @length give. */
static int copy_out(struct prof_remains *remains, uint64_t start,
		    uint64_t length, uint64_t offset, void *to, size_t size)
{
	if (start > remains->limit || length > remains->limit - start ||
	    offset > length || size > length - offset)
		return corrupt();
	if (!remains->window || remains->window_at != start ||
	    remains->window_size != length) {
		void *window = mmap(NULL, length, PROT_READ, MAP_SHARED,
				    remains->fd, (off_t)start);

		if (window == MAP_FAILED)
			return prof_fail(-errno,
					 "cannot map the stream's memory: %m");
		prof_remains_close(remains);
		remains->window = window;
		remains->window_at = start;
		remains->window_size = length;
	}
	memcpy(to, remains->window + offset, size);
	/* A producer in another process may live on. */
	prof_port_rmb();
	return 0;
}

int prof_remains_read(struct prof_remains *remains, uint32_t index,
		      uint64_t offset, void *to, size_t size)
{
	const struct prof_area *area = &remains->layout.area[index];
	uint64_t skip = offset & ~(uint64_t)(PROF_CHUNK_SIZE - 1);

	if (index > PROF_AREA_POOL)
		return copy_out(remains, area->offset, area->size, offset, to,
				size);
	if (skip >= area->size)
		return corrupt();
	return copy_out(remains, area->offset + skip,
			MIN(area->size - skip, PROF_CHUNK_SIZE), offset - skip,
			to, size);
}

int prof_remains_read_pool(struct prof_remains *remains,
			   const struct prof_chunk *chunk, uint64_t offset,
			   void *to, size_t size)
{
	return copy_out(remains, chunk->offset, chunk->size, offset, to, size);
}

int prof_remains_open(struct prof_remains *remains, int fd)
{
	uint32_t page_size = sysconf(_SC_PAGESIZE);
	struct prof_layout found;
	struct stat status;
	int err;

	*remains = (struct prof_remains){ .fd = fd, .limit = UINT64_MAX };
	if (fstat(fd, &status))
		return prof_fail(-errno, "cannot examine the stream: %m");
	if (S_ISREG(status.st_mode))
		remains->limit = status.st_size;
	err = copy_out(remains, 0, prof_round_up(sizeof(found), page_size), 0,
		       &found, sizeof(found));
	prof_remains_close(remains);
	if (err)
		return err;
	if (found.magic == PROF_LAYOUT_MAGIC &&
	    found.version != PROF_PROTOCOL_VERSION)
		return prof_fail(-EPROTONOSUPPORT,
				 "the stream has protocol version %u, and this profring speaks %u",
				 found.version, PROF_PROTOCOL_VERSION);
	if (found.magic != PROF_LAYOUT_MAGIC || found.page_size != page_size ||
	    prof_shape_error(&found.shape))
		return corrupt();
	prof_layout_plan(&remains->layout, &found.shape, page_size);
	remains->layout.id = found.id;
	remains->chunks = MIN(found.chunks,
			      remains->layout.area[PROF_AREA_POOL].first_chunk +
				      found.shape.max_chunks);
	return 0;
}
