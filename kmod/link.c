// SPDX-License-Identifier: GPL-2.0
/* The copy link, and the device's clock: operations that run in parallel. */
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "internal.h"

static int link_leave(struct prof_stream *stream, int err)
{
	up_read(&stream->link_lock);
	up(&stream->link_slots);
	return err;
}

/* Keeps the provider open, and so the coherent memory in place. */
static int link_enter(struct prof_stream *stream)
{
	if (down_killable(&stream->link_slots))
		return -EINTR;
	if (down_read_killable(&stream->link_lock)) {
		up(&stream->link_slots);
		return -EINTR;
	}
	if (prof_stream_detached(stream))
		return link_leave(stream, -ENODEV);
	if (!stream->open)
		return link_leave(stream, -ESHUTDOWN);
	return 0;
}

static bool within(u64 offset, u32 size, u64 start, u64 end)
{
	return offset >= start && offset <= end && size <= end - offset;
}

int prof_link_read(struct prof_stream *stream, void *to, u64 offset, u32 size)
{
	int err;

	if (!within(offset, size, 0, prof_memory_end(stream)))
		return -ERANGE;
	err = link_enter(stream);
	if (err)
		return err;
	err = stream->device->provider->read(stream, to, offset, size);
	return link_leave(stream, err);
}

int prof_link_write(struct prof_stream *stream, u64 offset, const void *from,
		    u32 size)
{
	const struct prof_area *host = &stream->layout->area[PROF_AREA_HOST];
	int err;

	if (!within(offset, size, host->offset, host->offset + host->size))
		return -ERANGE;
	err = link_enter(stream);
	if (err)
		return err;
	err = stream->device->provider->write(stream, offset, from, size);
	return link_leave(stream, err);
}

int prof_link_fetch(struct prof_stream *stream, u64 offset, u32 size)
{
	const struct prof_region *chunk =
		prof_memory_find(stream, offset, size);
	const struct prof_provider *provider = stream->device->provider;
	u32 at;
	int err;

	if (!chunk || chunk->area != PROF_AREA_POOL)
		return -ERANGE;
	err = link_enter(stream);
	if (err)
		return err;
	at = offset - chunk->offset;
	if (provider->fetch)
		err = provider->fetch(stream, chunk->dma + at, offset, size);
	else
		err = provider->read(stream, chunk->cpu + at, offset, size);
	/* Salvage must not find a new header over half of the records. */
	if (err)
		memset(chunk->cpu + at, 0, size);
	return link_leave(stream, err);
}

int prof_link_clock(struct prof_stream *stream, u64 *ticks)
{
	int err = link_enter(stream);

	if (err)
		return err;
	err = stream->device->provider->clock(stream, ticks);
	return link_leave(stream, err);
}

/* Shows the device part of the host's copy, unless the two are one. */
int prof_link_push(struct prof_stream *stream, const struct prof_region *region,
		   u32 at, u32 size)
{
	const struct prof_provider *provider = stream->device->provider;
	const u32 end = at + size;
	int err = 0;

	lockdep_assert_held(&stream->lock);
	if (!stream->copy)
		return 0;
	for (; at < end && !err; at += PROF_MAX_TRANSFER) {
		if (prof_stream_detached(stream))
			return -ENODEV;
		err = provider->write(stream, region->offset + at,
				      region->cpu + at,
				      min(end - at, PROF_MAX_TRANSFER));
		cond_resched();
	}
	return err;
}

/* There may be many of these, so a removal cuts them short. */
static int pull_read(struct prof_stream *stream, void *to, u64 offset, u32 size)
{
	if (prof_stream_detached(stream))
		return -ENODEV;
	return stream->device->provider->read(stream, to, offset, size);
}

/* A read that fails may leave anything behind, so it goes by way of @bounce. */
static int pull(struct prof_stream *stream, const struct prof_region *region,
		u32 at, u32 size, void *bounce)
{
	const u32 end = at + size;

	for (; at < end; at += PROF_MAX_TRANSFER) {
		const u32 piece = min(end - at, PROF_MAX_TRANSFER);
		int err = pull_read(stream, bounce, region->offset + at, piece);

		if (err)
			return err;
		memcpy(region->cpu + at, bounce, piece);
		cond_resched();
	}
	return 0;
}

/* Fails only if the device does not answer at all. */
static int pull_buffer(struct prof_stream *stream, u32 index, void *bounce)
{
	struct prof_layout *layout = stream->layout;
	const struct prof_buffer_place *place =
		prof_layout_places(layout) + index;
	const struct prof_region *chunk = &stream->chunks[place->chunk];
	const u32 kind = prof_layout_chunks(layout)[place->chunk].kind;
	const struct prof_kind_shape *shape = &layout->shape.kind[kind];
	struct prof_buffer_header *copy = chunk->cpu + place->offset;
	struct prof_buffer_header header = {};
	u64 bytes;
	int err;

	err = pull_read(stream, &header, chunk->offset + place->offset,
			sizeof(header));
	if (err)
		return err;
	bytes = (u64)header.count * shape->record_size;
	if (header.check != prof_check(&header, index) ||
	    bytes > shape->buffer_size - sizeof(header))
		return 0;

	/* A failed read must not leave new records under an old name. */
	if (memcmp(copy, &header, offsetof(struct prof_buffer_header, count)))
		WRITE_ONCE(copy->count, 0);
	if (!pull(stream, chunk, place->offset + sizeof(header), bytes, bounce))
		*copy = header;
	return 0;
}

/*
 * Brings the host's copy up to date for salvage: the rings, the totals and each
 * buffer's committed records. What cannot be read stays as it was.
 */
void prof_link_pull(struct prof_stream *stream)
{
	const struct prof_layout *layout = stream->layout;
	void *bounce;
	int err = 0;
	u32 i;

	lockdep_assert_held(&stream->lock);
	if (!stream->copy)
		return;
	/* This may be the last chance, since the provider's close comes next. */
	bounce = prof_vzalloc_nofail(PROF_MAX_TRANSFER);
	for (i = layout->area[PROF_AREA_HOST].first_chunk;
	     i < layout->area[PROF_AREA_POOL].first_chunk && !err; i++)
		err = pull(stream, &stream->chunks[i], 0,
			   stream->chunks[i].size, bounce);
	for (i = 0; i < layout->buffers && !err; i++) {
		err = pull_buffer(stream, i, bounce);
		cond_resched();
	}
	vfree(bounce);
}
