/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * Lays a stream out, for whoever owns its memory: the module, or the library
 * when embedded. The owner works on a private copy of the layout area.
 */
#ifndef PROF_LAYOUT_H
#define PROF_LAYOUT_H

#include <profring/stats.h>
#include <profring/wire.h>

PROF_HELPER __u64 prof_round_up(__u64 value, __u32 power_of_two)
{
	return (value + power_of_two - 1) & ~(__u64)(power_of_two - 1);
}

PROF_HELPER int prof_ring_size_ok(__u32 slots, __u32 limit)
{
	return slots && slots <= limit && !(slots & (slots - 1));
}

PROF_HELPER const char *prof_kind_error(const struct prof_kind_shape *kind)
{
	if (!kind->lanes || kind->lanes > PROF_MAX_LANES)
		return "a kind has 1 to 4096 lanes";
	if (!prof_ring_size_ok(kind->slots, PROF_MAX_FREE_SLOTS))
		return "a lane's slots are a power of two, at most 1024";
	if (!kind->record_size || kind->record_size % 4)
		return "a record's size is a multiple of 4 bytes";
	if (kind->buffer_size > PROF_CHUNK_SIZE ||
	    kind->buffer_size % PROF_BUFFER_ALIGN)
		return "a buffer's size is a multiple of 64 bytes, at most 4 MiB";
	if (kind->buffer_size <
	    (__u64)kind->record_size + sizeof(struct prof_buffer_header))
		return "a buffer holds at least a 64-byte header and one record";
	if (kind->policy > PROF_POLICY_BLOCK)
		return "the policy is drop or block";
	return kind->reserved ? "reserved fields are zero" : 0;
}

PROF_HELPER const char *prof_kinds_error(const struct prof_shape *shape)
{
	__u32 lanes = 0;
	__u32 i;

	if (!shape->kinds || shape->kinds > PROF_MAX_KINDS)
		return "a stream has 1 to 32 kinds";
	for (i = 0; i < PROF_MAX_KINDS; i++) {
		const struct prof_kind_shape *kind = &shape->kind[i];

		if (i < shape->kinds && prof_kind_error(kind))
			return prof_kind_error(kind);
		if (i >= shape->kinds &&
		    (kind->lanes | kind->slots | kind->buffer_size |
		     kind->record_size | kind->policy | kind->reserved |
		     kind->budget))
			return "unused kinds are zero";
		lanes += kind->lanes;
	}
	return lanes > PROF_MAX_LANES ? "a stream has at most 4096 lanes" : 0;
}

/* Returns the rule that @shape breaks, or null. */
PROF_HELPER const char *prof_shape_error(const struct prof_shape *shape)
{
	if (shape->flags & ~(PROF_SHAPE_COPY | PROF_SHAPE_NO_DOORBELL))
		return "unknown flags are zero";
	if (shape->reserved0 | shape->reserved[0] | shape->reserved[1] |
	    shape->reserved[2] | shape->reserved[3])
		return "reserved fields are zero";
	if (!shape->queues || shape->queues > PROF_MAX_QUEUES)
		return "a stream has 1 to 256 queues";
	if (!shape->shards || shape->shards > PROF_MAX_SHARDS ||
	    shape->shards > shape->queues)
		return "a stream has 1 to 64 shards, and no more than queues";
	if (!shape->runs || shape->runs > PROF_MAX_RUNS)
		return "a stream has 1 to 64 open runs";
	if (prof_kinds_error(shape))
		return prof_kinds_error(shape);
	if (!prof_ring_size_ok(shape->ready_slots, PROF_MAX_READY_SLOTS))
		return "a queue's slots are a power of two, at most 65536";
	if (!shape->max_buffers || shape->max_buffers > PROF_MAX_BUFFERS)
		return "a pool has 1 to 262144 buffers";
	if (!shape->max_chunks || shape->max_chunks > PROF_MAX_CHUNKS ||
	    !shape->pool_size ||
	    shape->pool_size > (__u64)shape->max_chunks << PROF_CHUNK_SHIFT)
		return "a pool has 1 to 8192 chunks of at most 4 MiB";
	if (shape->journal_size > PROF_MAX_JOURNAL)
		return "the journal holds at most 64 MiB";
	if (shape->clock > PROF_CLOCK_DEVICE || !shape->tick_hz)
		return "the clock is of a known type, and has a rate";
	return 0;
}

/* Takes @size bytes from the end of @area, and returns their offset in it. */
PROF_HELPER __u32 prof_area_take(struct prof_area *area, __u32 size,
				 __u32 align)
{
	__u32 offset = (__u32)prof_round_up(area->size, align);

	area->size = offset + size;
	return offset;
}

PROF_HELPER __u32 prof_area_chunks(const struct prof_area *area)
{
	return (__u32)((area->size + PROF_CHUNK_SIZE - 1) >> PROF_CHUNK_SHIFT);
}

PROF_HELPER void prof_plan_host(struct prof_layout *layout)
{
	struct prof_area *area = &layout->area[PROF_AREA_HOST];
	const struct prof_shape *shape = &layout->shape;
	const __u32 stride = PROF_INDEX_STRIDE;
	__u32 i;

	layout->heads = prof_area_take(area, shape->queues * stride, stride);
	layout->sleeps = prof_area_take(area, shape->shards * stride, stride);
	layout->runs =
		prof_area_take(area, shape->runs * sizeof(struct prof_run_slot),
			       stride);
	for (i = 0; i < shape->kinds; i++) {
		struct prof_kind_layout *kind = &layout->kind[i];

		/* A power of two, so that no ring spans two chunks. */
		kind->free_stride = 2 * shape->kind[i].slots * sizeof(__u32);
		if (kind->free_stride < stride)
			kind->free_stride = stride;
		kind->free_offset =
			prof_area_take(area,
				       shape->kind[i].lanes * kind->free_stride,
				       kind->free_stride);
		kind->first_lane = layout->lanes;
		layout->lanes += shape->kind[i].lanes;
	}
}

PROF_HELPER void prof_plan_producer(struct prof_layout *layout)
{
	struct prof_area *area = &layout->area[PROF_AREA_PRODUCER];
	const struct prof_shape *shape = &layout->shape;
	const __u32 ring = shape->ready_slots * sizeof(struct prof_desc);
	const __u32 marks = PROF_MAX_RUNS * sizeof(struct prof_end_mark);
	const __u32 totals = layout->lanes * sizeof(struct prof_totals);
	const __u32 stride = PROF_INDEX_STRIDE;

	layout->rings = prof_area_take(area, shape->queues * ring, ring);
	layout->tails = prof_area_take(area, shape->queues * stride, stride);
	layout->marks = prof_area_take(area, shape->queues * marks, marks);
	layout->totals = prof_area_take(area, shape->runs * totals, stride);
}

/*
 * Fills a zeroed header for a shape that prof_shape_error() has passed. The
 * owner then sets the id, makes its private copy of the whole layout area,
 * and calls prof_layout_add_control() on that.
 */
PROF_HELPER void prof_layout_plan(struct prof_layout *layout,
				  const struct prof_shape *shape,
				  __u32 page_size)
{
	struct prof_area *area = layout->area;
	__u32 chunks, i;
	__u64 offset = 0;

	layout->magic = PROF_LAYOUT_MAGIC;
	layout->version = PROF_PROTOCOL_VERSION;
	layout->size = sizeof(*layout);
	layout->page_size = page_size;
	layout->shape = *shape;
	prof_plan_host(layout);
	prof_plan_producer(layout);

	area[PROF_AREA_HOST].first_chunk = 1;
	for (i = PROF_AREA_HOST; i < PROF_AREA_POOL; i++)
		area[i + 1].first_chunk =
			area[i].first_chunk + prof_area_chunks(&area[i]);
	chunks = area[PROF_AREA_POOL].first_chunk + shape->max_chunks;

	area[PROF_AREA_LAYOUT].size = sizeof(*layout);
	layout->chunk_table = prof_area_take(&area[PROF_AREA_LAYOUT],
					     chunks * sizeof(struct prof_chunk),
					     64);
	layout->buffer_table =
		prof_area_take(&area[PROF_AREA_LAYOUT],
			       shape->max_buffers *
				       sizeof(struct prof_buffer_place),
			       64);
	area[PROF_AREA_POOL].size = shape->pool_size;
	area[PROF_AREA_STATS].size =
		sizeof(struct prof_stats_page) +
		shape->queues * sizeof(struct prof_queue_stats) +
		shape->shards * sizeof(struct prof_shard_stats);
	layout->done = prof_area_take(&area[PROF_AREA_NOTES],
				      shape->max_buffers *
					      sizeof(struct prof_done_mark),
				      64);
	layout->journal =
		prof_area_take(&area[PROF_AREA_NOTES], shape->journal_size, 64);

	for (i = 0; i < PROF_AREAS; i++) {
		area[i].offset = offset;
		area[i].size = prof_round_up(area[i].size, page_size);
		offset += area[i].size;
	}
}

/* Where @area ends: PROF_AREA_POOL for a device, PROF_AREA_NOTES for all. */
PROF_HELPER __u64 prof_layout_end(const struct prof_layout *layout, __u32 area)
{
	return layout->area[area].offset + layout->area[area].size;
}

/* True if @header, of buffer @index of @kind, is whole and counts any records. */
PROF_HELPER int prof_header_tells(const struct prof_layout *layout, __u32 kind,
				  __u32 index,
				  const struct prof_buffer_header *header)
{
	const struct prof_kind_shape *shape = &layout->shape.kind[kind];

	return header->count && header->check == prof_check(header, index) &&
	       header->lane - layout->kind[kind].first_lane < shape->lanes &&
	       (__u64)header->count * shape->record_size <=
		       shape->buffer_size - sizeof(*header);
}

PROF_HELPER struct prof_chunk *prof_layout_chunks(struct prof_layout *layout)
{
	return (struct prof_chunk *)((__u8 *)layout + layout->chunk_table);
}

PROF_HELPER struct prof_buffer_place *
prof_layout_places(struct prof_layout *layout)
{
	return (struct prof_buffer_place *)((__u8 *)layout +
					    layout->buffer_table);
}

/* Enters the chunks of every area that lies before the pool. */
PROF_HELPER void prof_layout_add_control(struct prof_layout *layout)
{
	struct prof_chunk *chunk = prof_layout_chunks(layout);
	__u32 i;
	__u64 at;

	for (i = 0; i < PROF_AREA_POOL; i++) {
		const struct prof_area *area = &layout->area[i];

		for (at = 0; at < area->size; at += PROF_CHUNK_SIZE, chunk++) {
			chunk->offset = area->offset + at;
			chunk->size = area->size - at < PROF_CHUNK_SIZE ?
					      (__u32)(area->size - at) :
					      PROF_CHUNK_SIZE;
			chunk->area = i;
			layout->chunks++;
		}
	}
}

/*
 * Writes the table entries for one more pool chunk, of @count buffers, or
 * returns null if the shape has no room for it. Once the memory exists, the
 * owner publishes the entries, then raises @chunks, then @buffers.
 */
PROF_HELPER struct prof_chunk *
prof_layout_next_chunk(struct prof_layout *layout, __u32 kind, __u32 count)
{
	const struct prof_shape *shape = &layout->shape;
	struct prof_chunk *chunk = prof_layout_chunks(layout) + layout->chunks;
	struct prof_buffer_place *place = prof_layout_places(layout);
	__u64 offset = chunk[-1].offset + chunk[-1].size;
	__u64 size;
	__u32 i;

	if (kind >= shape->kinds || !count ||
	    count > shape->max_buffers - layout->buffers ||
	    layout->chunks - layout->area[PROF_AREA_POOL].first_chunk >=
		    shape->max_chunks)
		return 0;
	size = prof_round_up((__u64)count * shape->kind[kind].buffer_size,
			     layout->page_size);
	if (size > PROF_CHUNK_SIZE ||
	    offset + size > prof_layout_end(layout, PROF_AREA_POOL))
		return 0;

	chunk->offset = offset;
	chunk->address = 0;
	chunk->size = (__u32)size;
	chunk->area = PROF_AREA_POOL;
	chunk->kind = kind;
	chunk->buffers = count;
	for (i = 0; i < count; i++) {
		place[layout->buffers + i].chunk = layout->chunks;
		place[layout->buffers + i].offset =
			i * shape->kind[kind].buffer_size;
	}
	return chunk;
}

#endif /* PROF_LAYOUT_H */
