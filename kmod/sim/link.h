/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A copy link that wraps another and makes it fail. It tells operations apart
 * by where in the stream they fall. The caller serialises them once it is armed.
 */
#ifndef PROF_STRESS_LINK_H
#define PROF_STRESS_LINK_H

#include <profring/port.h>
#include "plan.h"

#define PROF_FAULT_ERROR (-5) /* -EIO */
#define PROF_FAULT_FOREVER 0xffffffffU
#define PROF_FAULT_FEW 3U

struct prof_faulty_link {
	int (*read)(void *context, void *to, __u64 offset, __u32 size);
	int (*write)(void *context, __u64 offset, const void *from, __u32 size);
	void *context;

	/* Set by prof_faulty_arm(). Until then the link is sound. */
	const struct prof_layout *layout; /* with its tables; trusted */
	__u32 fault;
	__u64 random;

	__u64 strikes;
	/* Each of these fails for as many more operations as it counts. */
	__u32 link_down;
	__u32 index_down;
	__u32 payload_down;
	__u64 index; /* its offset */
	__u32 payload_lane;
	__u32 payload_seq;

	/* Queues on which a producer would block in vain. Read with no lock. */
	__u32 doomed[PROF_MAX_QUEUES];
};

/* A sound link to wrap: @base is memory that plays a device's. */
PROF_FN int prof_sound_read(void *base, void *to, __u64 offset, __u32 size)
{
	const __u32 *from = (const __u32 *)((__u8 *)base + offset);
	__u32 i;

	for (i = 0; i < size / sizeof(*from); i++) {
		((__u32 *)to)[i] = prof_load(&from[i]);
		prof_port_rmb();
	}
	prof_port_load_store_mb();
	return 0;
}

PROF_FN int prof_sound_write(void *base, __u64 offset, const void *from,
			     __u32 size)
{
	__u32 *to = (__u32 *)((__u8 *)base + offset);
	__u32 i;

	prof_port_load_store_mb();
	for (i = 0; i < size / sizeof(*to); i++) {
		prof_store(&to[i], ((const __u32 *)from)[i]);
		prof_port_wmb();
	}
	prof_port_mb(); /* the write has taken effect on return */
	return 0;
}

PROF_FN void prof_faulty_init(struct prof_faulty_link *link, void *base)
{
	link->read = prof_sound_read;
	link->write = prof_sound_write;
	link->context = base;
}

PROF_FN void prof_faulty_arm(struct prof_faulty_link *link,
			     const struct prof_layout *layout,
			     const struct prof_stress_plan *plan)
{
	link->layout = layout;
	link->fault = plan->fault;
	link->random = prof_stress_mix(plan->seed);
}

PROF_FN int prof_faulty_down(__u32 *operations)
{
	if (!*operations)
		return 0;
	*operations -= *operations != PROF_FAULT_FOREVER;
	return 1;
}

/* A named fault strikes its first @target; in a mix, each has its @odds. */
PROF_FN int prof_faulty_strikes(struct prof_faulty_link *link, __u32 fault,
				int target, __u32 odds)
{
	int strikes = link->fault == fault && target && !link->strikes;

	if (link->fault == PROF_FAULT_RANDOM)
		strikes = odds && prof_stress_chance(&link->random, odds);
	link->strikes += (__u64)strikes;
	return strikes;
}

/* In a mix the link comes back, so that queues can be recovered. */
PROF_FN __u32 prof_faulty_outage(const struct prof_faulty_link *link)
{
	return link->fault == PROF_FAULT_RANDOM ? 2 * PROF_FAULT_FEW :
						  PROF_FAULT_FOREVER;
}

/* Which of @count words, @stride apart in the host area, is at @offset, or -1. */
PROF_FN int prof_faulty_which(const struct prof_layout *layout, __u64 offset,
			      __u32 first, __u32 stride, __u32 count)
{
	__u64 at = offset - layout->area[PROF_AREA_HOST].offset - first;

	if (at >= (__u64)stride * count || (__u32)at % stride)
		return -1;
	return (int)((__u32)at / stride);
}

/* How a write of a head or of a free ring's tail turns out. */
PROF_FN __u32 prof_faulty_fate(struct prof_faulty_link *link, __u32 queue,
			       int is_head)
{
	const __u32 lost = is_head ? PROF_FAULT_ACK_LOST :
				     PROF_FAULT_REFILL_LOST;
	const __u32 landed = is_head ? PROF_FAULT_ACK_LANDED :
				       PROF_FAULT_REFILL_LANDED;
	const int first_ack = is_head && !queue;

	if (prof_faulty_strikes(link, lost, !queue, 32))
		return PROF_FAULT_ACK_LOST;
	if (prof_faulty_strikes(link, landed, !queue, 32))
		return PROF_FAULT_ACK_LANDED;
	if (prof_faulty_strikes(link, PROF_FAULT_ACK_GARBLED, first_ack, 2048))
		return PROF_FAULT_ACK_GARBLED;
	if (prof_faulty_strikes(link, PROF_FAULT_ACK_UNREADABLE, first_ack,
				2048))
		return PROF_FAULT_ACK_UNREADABLE;
	if (prof_faulty_strikes(link, PROF_FAULT_LINK_DEAD, first_ack, 4096))
		return PROF_FAULT_LINK_DEAD;
	return PROF_FAULT_NONE;
}

PROF_FN int prof_faulty_write_index(struct prof_faulty_link *link, __u64 offset,
				    __u32 value, __u32 queue, int is_head)
{
	switch (prof_faulty_fate(link, queue, is_head)) {
	case PROF_FAULT_NONE:
		if (is_head)
			prof_store(&link->doomed[queue], 0);
		return link->write(link->context, offset, &value, 4);
	case PROF_FAULT_ACK_GARBLED:
		prof_store(&link->doomed[queue], 1);
		value ^= 1U << 30;
		link->write(link->context, offset, &value, 4);
		break;
	case PROF_FAULT_ACK_LANDED:
		link->write(link->context, offset, &value, 4);
		break;
	case PROF_FAULT_ACK_UNREADABLE:
		prof_store(&link->doomed[queue], 1);
		link->index = offset;
		link->index_down = prof_faulty_outage(link);
		break;
	case PROF_FAULT_LINK_DEAD:
		link->link_down = prof_faulty_outage(link);
		if (link->link_down == PROF_FAULT_FOREVER)
			for (queue = 0; queue < PROF_MAX_QUEUES; queue++)
				prof_store(&link->doomed[queue], 1);
		break;
	}
	return PROF_FAULT_ERROR;
}

/* Failures that can meet any operation. */
PROF_FN int prof_faulty_refuses(struct prof_faulty_link *link, __u64 offset)
{
	return prof_faulty_down(&link->link_down) ||
	       (offset == link->index && prof_faulty_down(&link->index_down)) ||
	       prof_faulty_strikes(link, PROF_FAULT_RANDOM, 0, 256);
}

PROF_FN int prof_faulty_write(struct prof_faulty_link *link, __u64 offset,
			      const void *from, __u32 size)
{
	const struct prof_layout *layout = link->layout;
	int queue, lane;
	__u32 value;

	if (link->fault == PROF_FAULT_NONE)
		return link->write(link->context, offset, from, size);
	if (prof_faulty_refuses(link, offset))
		return PROF_FAULT_ERROR;

	queue = prof_faulty_which(layout, offset, layout->heads,
				  PROF_INDEX_STRIDE, layout->shape.queues);
	lane = prof_faulty_which(layout, offset, layout->kind[0].free_offset,
				 layout->kind[0].free_stride, layout->lanes);
	if (size != sizeof(value) || (queue < 0 && lane < 0))
		return link->write(link->context, offset, from, size);
	value = *(const __u32 *)from;
	if (queue >= 0)
		return prof_faulty_write_index(link, offset, value,
					       (__u32)queue, 1);
	return prof_faulty_write_index(link, offset, value,
				       (__u32)lane % layout->shape.queues, 0);
}

/* Reads the header of the buffer that @offset lies in. False if in none. */
PROF_FN int prof_faulty_header(struct prof_faulty_link *link, __u64 offset,
			       struct prof_buffer_header *header)
{
	const struct prof_layout *layout = link->layout;
	const struct prof_chunk *chunk =
		(const struct prof_chunk *)((const __u8 *)layout +
					    layout->chunk_table);
	__u32 chunks = prof_load(&layout->chunks);
	__u32 i;

	prof_port_rmb(); /* the table is appended to before it is counted */
	for (i = layout->area[PROF_AREA_POOL].first_chunk; i < chunks; i++) {
		__u64 at = offset - chunk[i].offset;

		if (at >= chunk[i].size)
			continue;
		offset -= (__u32)at % layout->shape.kind[0].buffer_size;
		return !link->read(link->context, header, offset,
				   sizeof(*header));
	}
	return 0;
}

PROF_FN int prof_faulty_read(struct prof_faulty_link *link, void *to,
			     __u64 offset, __u32 size)
{
	struct prof_buffer_header header;
	__u32 failures = 0;
	int target, err;

	if (link->fault == PROF_FAULT_NONE)
		return link->read(link->context, to, offset, size);
	if (prof_faulty_refuses(link, offset))
		return PROF_FAULT_ERROR;
	if (!size || !prof_faulty_header(link, offset, &header))
		return link->read(link->context, to, offset, size);

	if (header.lane == link->payload_lane &&
	    header.seq == link->payload_seq &&
	    prof_faulty_down(&link->payload_down))
		return PROF_FAULT_ERROR;
	target = !(header.lane % link->layout->shape.queues);
	if (prof_faulty_strikes(link, PROF_FAULT_COPY_FLAKY, target, 64))
		failures = PROF_FAULT_FEW - 1;
	else if (prof_faulty_strikes(link, PROF_FAULT_COPY_DEAD, target, 1024))
		failures = PROF_FAULT_FOREVER;
	if (failures) {
		link->payload_lane = header.lane;
		link->payload_seq = header.seq;
		link->payload_down = failures;
		return PROF_FAULT_ERROR;
	}

	err = link->read(link->context, to, offset, size);
	if (prof_faulty_strikes(link, PROF_FAULT_COPY_CORRUPT, target, 0))
		((__u8 *)to)[size - 1] ^= 1;
	return err;
}

#endif /* PROF_STRESS_LINK_H */
