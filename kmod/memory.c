// SPDX-License-Identifier: GPL-2.0
/* A stream's layout and chunks, from allocation to a device's departure. */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "internal.h"

#define PROF_GFP (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN)

static bool is_coherent(const struct prof_stream *stream, u32 area)
{
	return !stream->dmabuf && area <= PROF_AREA_POOL;
}

/* Coherent memory may come as one block, whose size is a power of two. */
static u64 region_cost(const struct prof_stream *stream, u32 area, u32 size)
{
	return is_coherent(stream, area) ? PAGE_SIZE << get_order(size) : size;
}

static int region_alloc(struct prof_stream *stream, struct prof_region *region,
			u32 area, u64 offset, u32 size)
{
	const u64 cost = region_cost(stream, area, size);
	int err;

	if (fatal_signal_pending(current))
		return -EINTR;
	if (prof_stream_detached(stream))
		return -ENODEV;
	err = prof_account_charge(stream, cost);
	if (err)
		return err;
	region->offset = offset;
	region->size = size;
	region->area = area;
	if (is_coherent(stream, area)) {
		region->backing = PROF_BACKING_COHERENT;
		region->cpu =
			dma_alloc_coherent(stream->device->dma_dev, size,
					   &region->dma,
					   GFP_KERNEL | __GFP_RETRY_MAYFAIL |
						   __GFP_NOWARN);
	} else {
		region->backing = PROF_BACKING_PAGES;
		region->cpu = __vmalloc(size, PROF_GFP);
	}
	if (region->cpu)
		return 0;
	prof_account_refund(stream, cost);
	return -ENOMEM;
}

static void region_free(struct prof_stream *stream, struct prof_region *region)
{
	if (!region->cpu)
		return;
	if (region->backing == PROF_BACKING_PAGES)
		vfree(region->cpu);
	else
		dma_free_coherent(stream->device->dma_dev, region->size,
				  region->cpu, region->dma);
	region->cpu = NULL;
	prof_account_refund(stream,
			    region_cost(stream, region->area, region->size));
}

static int area_alloc(struct prof_stream *stream, struct prof_region *region,
		      u32 id)
{
	const struct prof_area *area = &stream->layout->area[id];

	return region_alloc(stream, region, id, area->offset, area->size);
}

/* Gives memory to an entry of the private chunk table. */
static int chunk_alloc(struct prof_stream *stream, u32 index)
{
	struct prof_chunk *chunk = prof_layout_chunks(stream->layout) + index;
	struct prof_region *region = &stream->chunks[index];
	int err;

	err = region_alloc(stream, region, chunk->area, chunk->offset,
			   chunk->size);
	if (!err)
		chunk->address = (uintptr_t)region->cpu;
	return err;
}

/* Copies part of the private layout, with no address in it, to the shared one. */
static void share(struct prof_stream *stream, size_t at, size_t size)
{
	memcpy(stream->chunks[0].cpu + at, (void *)stream->layout + at, size);
}

/* Returns where in the layout area the entry lies. */
static u32 share_chunk(struct prof_stream *stream, u32 index)
{
	struct prof_chunk chunk = prof_layout_chunks(stream->layout)[index];
	const u32 at = stream->layout->chunk_table + index * sizeof(chunk);

	chunk.address = 0;
	if (stream->device->features & PROF_FEATURE_ADDRESSES)
		chunk.address = stream->chunks[index].dma;
	memcpy(stream->chunks[0].cpu + at, &chunk, sizeof(chunk));
	return at;
}

static int layout_create(struct prof_stream *stream,
			 const struct prof_shape *shape)
{
	struct prof_layout *header;
	size_t size, chunks;
	int err;

	header = kzalloc(sizeof(*header), GFP_KERNEL);
	if (!header)
		return -ENOMEM;
	prof_layout_plan(header, shape, PAGE_SIZE);
	header->id = stream->id;
	size = header->area[PROF_AREA_LAYOUT].size;
	chunks = header->area[PROF_AREA_POOL].first_chunk + shape->max_chunks;

	err = prof_account_charge(stream,
				  size + chunks * sizeof(*stream->chunks));
	if (err)
		goto out;
	err = -ENOMEM;
	stream->chunks = kvcalloc(chunks, sizeof(*stream->chunks), PROF_GFP);
	if (!stream->chunks)
		goto out;
	stream->layout = __vmalloc(size, PROF_GFP);
	if (!stream->layout)
		goto out;
	*stream->layout = *header;
	prof_layout_add_control(stream->layout);
	err = 0;
out:
	kfree(header);
	return err;
}

/* Everything but the pool. After a failure, prof_memory_free() still works. */
int prof_memory_create(struct prof_stream *stream,
		       const struct prof_shape *shape)
{
	int err = layout_create(stream, shape);
	u32 i;

	if (err)
		return err;
	for (i = 0; i < stream->layout->chunks; i++) {
		err = chunk_alloc(stream, i);
		if (err)
			return err;
		share_chunk(stream, i);
	}
	share(stream, 0, sizeof(*stream->layout));
	err = area_alloc(stream, &stream->stats, PROF_AREA_STATS);
	if (!err)
		err = area_alloc(stream, &stream->notes, PROF_AREA_NOTES);
	return err;
}

/* Zeroes the new chunk on the device, and appends to the shared tables. */
static int share_growth(struct prof_stream *stream, u32 count)
{
	const struct prof_layout *layout = stream->layout;
	const struct prof_region *chunk = &stream->chunks[layout->chunks];
	const struct prof_region *table = &stream->chunks[0];
	const u32 place = sizeof(struct prof_buffer_place);
	const u32 places = layout->buffer_table + layout->buffers * place;
	const u32 entry = share_chunk(stream, layout->chunks);
	int err;

	share(stream, places, count * place);
	err = prof_link_push(stream, chunk, 0, chunk->size);
	if (!err)
		err = prof_link_push(stream, table, entry,
				     sizeof(struct prof_chunk));
	if (!err)
		err = prof_link_push(stream, table, places, count * place);
	return err;
}

static int share_counts(struct prof_stream *stream, u32 chunks, u32 buffers)
{
	struct prof_layout *shared = stream->chunks[0].cpu;

	dma_wmb(); /* pairs with prof_source_lookup() */
	WRITE_ONCE(shared->chunks, chunks);
	WRITE_ONCE(shared->buffers, buffers);
	return prof_link_push(stream, &stream->chunks[0],
			      offsetof(struct prof_layout, chunks),
			      2 * sizeof(u32));
}

int prof_memory_grow(struct prof_stream *stream, struct prof_ioc_grow *grow)
{
	const struct prof_provider *provider = stream->device->provider;
	struct prof_layout *layout = stream->layout;
	const u32 index = layout->chunks;
	struct prof_chunk *chunk;
	u32 kind;
	int err;

	lockdep_assert_held(&stream->lock);
	if (grow->kind >= layout->shape.kinds || !grow->count)
		return -EINVAL;
	if (stream->fixed)
		return -EBUSY;
	kind = array_index_nospec(grow->kind, layout->shape.kinds);
	chunk = prof_layout_next_chunk(layout, kind, grow->count);
	if (!chunk)
		return -ENOSPC;
	err = chunk_alloc(stream, index);
	if (err)
		return err;
	if (provider->grow)
		err = provider->grow(stream, chunk, stream->chunks[index].dma);
	if (!err)
		err = share_growth(stream, grow->count);
	if (err)
		goto free;
	err = share_counts(stream, index + 1, layout->buffers + grow->count);
	if (err) {
		share_counts(stream, index, layout->buffers);
		goto free;
	}

	/* Pairs with prof_stream_chunks(). */
	smp_store_release(&layout->chunks, index + 1);
	/* Pairs with prof_source_lookup(), in a producer of the kernel's. */
	smp_store_release(&layout->buffers, layout->buffers + grow->count);
	grow->offset = chunk->offset;
	grow->length = chunk->size;
	return 0;

free:
	region_free(stream, &stream->chunks[index]);
	return err;
}

/*
 * Moves the chunks to ordinary pages, one at a time so that it needs little
 * memory. Unless the producer has @stopped, the coherent memory is left to it.
 * A stream whose creation failed may lack its layout, or some of its chunks.
 */
void prof_memory_evacuate(struct prof_stream *stream, bool stopped)
{
	u32 i;

	lockdep_assert_held(&stream->lock);
	if (stream->dmabuf || !stream->layout)
		return;
	down_write(&stream->map_lock);
	prof_mmap_revoke(stream);
	for (i = 0; i < stream->layout->chunks && stream->chunks[i].cpu; i++) {
		struct prof_region *chunk = &stream->chunks[i];
		void *coherent = chunk->cpu;

		/* A fault waits for these pages, and has no way to fail. */
		chunk->cpu = prof_vzalloc_nofail(chunk->size);
		memcpy(chunk->cpu, coherent, chunk->size);
		chunk->backing = PROF_BACKING_PAGES;
		if (stopped)
			dma_free_coherent(stream->device->dma_dev, chunk->size,
					  coherent, chunk->dma);
	}
	up_write(&stream->map_lock);
}

/* All but the statistics, which an observer may still map. */
void prof_memory_free(struct prof_stream *stream)
{
	u32 i;

	vunmap(stream->linear);
	for (i = 0; stream->layout && i < stream->layout->chunks; i++) {
		region_free(stream, &stream->chunks[i]);
		cond_resched();
	}
	region_free(stream, &stream->notes);
	kvfree(stream->chunks);
	vfree(stream->layout);
	prof_account_refund(stream,
			    stream->bytes - (stream->stats.cpu ?
						     stream->stats.size :
						     0));
}

/* The chunk that holds all of a range, or NULL. */
struct prof_region *prof_memory_find(const struct prof_stream *stream,
				     u64 offset, u64 size)
{
	u32 low = 0, high = prof_stream_chunks(stream);
	struct prof_region *chunk;

	while (high - low > 1) {
		u32 middle = (low + high) / 2;

		if (offset < stream->chunks[middle].offset)
			high = middle;
		else
			low = middle;
	}
	chunk = &stream->chunks[low];
	return prof_region_holds(chunk, offset, size) ? chunk : NULL;
}

/* Where the last chunk ends. There are no gaps before it. */
u64 prof_memory_end(const struct prof_stream *stream)
{
	const struct prof_region *last =
		&stream->chunks[prof_stream_chunks(stream) - 1];

	return last->offset + last->size;
}
