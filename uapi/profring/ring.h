/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The producer's side of each shared structure, one operation a function.
 * producer.h and crowd.h build lanes from these. Letters name the barriers in wire.h.
 * Whatever the host wrote is checked before it is used as an index.
 */
#ifndef PROF_RING_H
#define PROF_RING_H

#include <profring/port.h>

/* Producer calls return 0 or one of these, negated. The values are Linux's. */
#define PROF_ENOENT 2
#define PROF_EBUSY 16
#define PROF_EINVAL 22
#define PROF_EPROTO 71
#define PROF_ENOBUFS 105

/* A word that another agent writes. */
PROF_HELPER __u32 prof_fetch(const PROF_MEM __u32 *word)
{
	prof_port_invalidate(word, sizeof(*word));
	return prof_load(word);
}

/* A word that another agent reads. */
PROF_HELPER void prof_post(PROF_MEM __u32 *word, __u32 value)
{
	prof_store(word, value);
	prof_port_clean(word, sizeof(*word));
}

/* Copies @count words and their check word in. True if they agree. */
PROF_HELPER int prof_fetch_words(__u32 *to, const PROF_MEM __u32 *from,
				 __u32 count, __u32 seed)
{
	__u32 i;

	prof_port_invalidate(from, (count + 1) * sizeof(*from));
	for (i = 0; i <= count; i++)
		to[i] = prof_load(&from[i]);
	return to[count] == prof_check_words(to, count, seed);
}

PROF_HELPER void prof_post_words(PROF_MEM __u32 *to, const __u32 *from,
				 __u32 count, __u32 seed)
{
	__u32 i;

	PROF_UNROLL
	for (i = 0; i < count; i++)
		prof_store(&to[i], from[i]);
	prof_store(&to[count], prof_check_words(from, count, seed));
	prof_port_clean(to, (count + 1) * sizeof(*to));
}

#define prof_fetch_checked(to, from, seed)                              \
	prof_fetch_words((__u32 *)(to), (const PROF_MEM __u32 *)(from), \
			 PROF_WORDS(to), seed)
#define prof_post_checked(to, from, seed)                              \
	prof_post_words((PROF_MEM __u32 *)(to), (const __u32 *)(from), \
			PROF_WORDS(from), seed)

/*
 * @layout is the start of the stream. @base is the same address where the
 * stream is mapped in one piece, else null. The caller may then set a doorbell.
 */
PROF_FN int prof_producer_init(PROF_OWN struct prof_producer *producer,
			       const PROF_MEM void *layout, PROF_MEM void *base)
{
	const PROF_MEM struct prof_layout *header =
		(const PROF_MEM struct prof_layout *)layout;

	prof_port_invalidate(header, sizeof(*header));
	if (header->magic != PROF_LAYOUT_MAGIC ||
	    header->version != PROF_PROTOCOL_VERSION)
		return -PROF_EPROTO;
	producer->layout = header;
	producer->base = (PROF_MEM __u8 *)base;
	producer->doorbell = 0;
	producer->context = 0;
	producer->clock = header->shape.clock;
	return 0;
}

PROF_HELPER const PROF_MEM struct prof_chunk *
prof_chunk_at(const PROF_OWN struct prof_producer *producer, __u32 index)
{
	const PROF_MEM __u8 *layout = (const PROF_MEM __u8 *)producer->layout;
	const PROF_MEM struct prof_chunk *chunk =
		(const PROF_MEM struct prof_chunk
			 *)(layout + producer->layout->chunk_table);

	prof_port_invalidate(&chunk[index], sizeof(*chunk));
	return &chunk[index];
}

PROF_HELPER PROF_MEM __u8 *
prof_chunk_base(const PROF_OWN struct prof_producer *producer,
		const PROF_MEM struct prof_chunk *chunk)
{
	if (producer->base)
		return producer->base + chunk->offset;
	return (PROF_MEM __u8 *)(__UINTPTR_TYPE__)chunk->address;
}

/* The address of @offset in the host or the producer area. */
PROF_HELPER PROF_MEM void *
prof_area_at(const PROF_OWN struct prof_producer *producer, __u32 area,
	     __u32 offset)
{
	__u32 chunk = producer->layout->area[area].first_chunk +
		      (offset >> PROF_CHUNK_SHIFT);

	return prof_chunk_base(producer, prof_chunk_at(producer, chunk)) +
	       (offset & (PROF_CHUNK_SIZE - 1));
}

/* Finds the open run called @id. A retired run may linger: the newest wins. */
PROF_HELPER int prof_run_find(const PROF_OWN struct prof_producer *producer,
			      __u64 id, struct prof_run_slot *run)
{
	const PROF_MEM struct prof_run_slot *slots =
		(const PROF_MEM struct prof_run_slot *)
			prof_area_at(producer, PROF_AREA_HOST,
				     producer->layout->runs);
	struct prof_run_slot slot = { 0, 0, { 0, 0 }, 0, { 0 } };
	__u32 i;

	*run = slot;
	for (i = 0; i < producer->layout->shape.runs; i++) {
		if (prof_fetch(&slots[i].id.lo) != (__u32)id ||
		    !prof_fetch_checked(&slot, &slots[i], i) ||
		    prof_join(slot.id) != id || !slot.token ||
		    PROF_TOKEN_SLOT(slot.token) != i)
			continue;
		if (!run->token || (__s32)(slot.token - run->token) > 0)
			*run = slot;
	}
	return run->token ? 0 : -PROF_ENOENT;
}

/* False once the host has given the run's totals slot to another run. */
PROF_HELPER int
prof_run_holds_slot(const PROF_OWN struct prof_producer *producer, __u32 token)
{
	const PROF_MEM struct prof_run_slot *slots =
		(const PROF_MEM struct prof_run_slot *)
			prof_area_at(producer, PROF_AREA_HOST,
				     producer->layout->runs);

	return PROF_TOKEN_SLOT(token) < producer->layout->shape.runs &&
	       prof_fetch(&slots[PROF_TOKEN_SLOT(token)].token) == token;
}

/* A lane's free ring and geometry. Constant once set up. */
struct prof_source {
	const PROF_OWN struct prof_producer *producer;
	const PROF_MEM struct prof_free_ring *ring;
	__u32 lane;
	__u32 kind;
	__u32 slots;
	__u32 record_size;
	__u32 capacity; /* records in a buffer */
	__u32 renews; /* the free ring has a period for the budget */
	__u64 budget; /* ticks to wait in a run; 0 under the drop policy */
};

PROF_HELPER int prof_source_is(const PROF_OWN struct prof_source *source,
			       __u32 kind, __u32 core)
{
	return source->lane ==
	       source->producer->layout->kind[kind].first_lane + core;
}

/* Null if the stream has no lane of @kind on @core. */
PROF_HELPER const PROF_MEM struct prof_free_ring *
prof_lane_ring(const PROF_OWN struct prof_producer *producer, __u32 kind,
	       __u32 core)
{
	const PROF_MEM struct prof_layout *layout = producer->layout;

	if (kind >= layout->shape.kinds ||
	    core >= layout->shape.kind[kind].lanes)
		return 0;
	return (const PROF_MEM struct prof_free_ring *)
		prof_area_at(producer, PROF_AREA_HOST,
			     layout->kind[kind].free_offset +
				     core * layout->kind[kind].free_stride);
}

PROF_HELPER __u64 prof_ring_period(const PROF_MEM struct prof_free_ring *ring)
{
	return (__u64)prof_fetch(&ring->period.hi) << 32 |
	       prof_fetch(&ring->period.lo);
}

PROF_HELPER int prof_source_init(PROF_OWN struct prof_source *source,
				 const PROF_OWN struct prof_producer *producer,
				 __u32 kind, __u32 core)
{
	const PROF_MEM struct prof_layout *layout = producer->layout;
	const PROF_MEM struct prof_free_ring *ring =
		prof_lane_ring(producer, kind, core);
	const PROF_MEM struct prof_kind_shape *shape;

	if (!ring)
		return -PROF_EINVAL;
	shape = &layout->shape.kind[kind];
	source->producer = producer;
	source->ring = ring;
	source->lane = layout->kind[kind].first_lane + core;
	source->kind = kind;
	source->slots = shape->slots;
	source->record_size = shape->record_size;
	source->capacity = (shape->buffer_size -
			    (__u32)sizeof(struct prof_buffer_header)) /
			   shape->record_size;
	source->budget = shape->policy == PROF_POLICY_BLOCK ? shape->budget : 0;
	source->renews = source->budget && prof_ring_period(ring);
	return 0;
}

/* The queue that the host has given a lane, or a negative error. */
PROF_FN int prof_lane_home(const PROF_OWN struct prof_producer *producer,
			   __u32 kind, __u32 core)
{
	const PROF_MEM struct prof_free_ring *ring =
		prof_lane_ring(producer, kind, core);
	__u32 queue;

	if (!ring)
		return -PROF_EINVAL;
	queue = prof_fetch(&ring->queue);
	return queue < producer->layout->shape.queues ? (int)queue :
							-PROF_EPROTO;
}

/* The buffer in the slot of @seq, and its index; null if there is none. */
PROF_HELPER PROF_MEM struct prof_buffer_header *
prof_source_lookup(const PROF_OWN struct prof_source *source, __u32 seq,
		   __u32 *index)
{
	const PROF_OWN struct prof_producer *producer = source->producer;
	const PROF_MEM struct prof_layout *layout = producer->layout;
	const PROF_MEM __u32 *slots = (const PROF_MEM __u32 *)&source->ring[1];
	const PROF_MEM struct prof_buffer_place *place =
		(const PROF_MEM struct prof_buffer_place
			 *)((const PROF_MEM __u8 *)layout +
			    layout->buffer_table);
	const PROF_MEM struct prof_chunk *chunk;

	*index = prof_free_slot_buffer(prof_fetch(&slots[seq &
							 (source->slots - 1)]),
				       seq);
	if (*index >= prof_fetch(&layout->buffers))
		return 0;
	prof_port_rmb(); /* the tables are appended to before they are counted */
	place += *index;
	prof_port_invalidate(place, sizeof(*place));
	chunk = prof_chunk_at(producer, place->chunk);
	if (chunk->kind != source->kind)
		return 0;
	return (PROF_MEM struct prof_buffer_header *)(prof_chunk_base(producer,
								      chunk) +
						      place->offset);
}

/* Buffer @seq and its index, if the host has offered it; else null. */
PROF_HELPER PROF_MEM struct prof_buffer_header *
prof_source_offered(const PROF_OWN struct prof_source *source, __u32 seq,
		    __u32 *index)
{
	if (prof_fetch(&source->ring->tail) - seq - 1 >= source->slots)
		return 0;
	prof_port_load_store_mb(); /* F */
	return prof_source_lookup(source, seq, index);
}

/* Gives the offered buffer @index the identity @id, and no records. */
PROF_HELPER void prof_buffer_open(PROF_MEM struct prof_buffer_header *header,
				  __u32 index,
				  const struct prof_buffer_header *id)
{
	/* Salvage must never find the old count under the new name. */
	prof_port_invalidate(header, sizeof(*header));
	prof_post(&header->count, 0);
	prof_port_wmb();
	prof_post_checked(header, id, index);
}

/* A hint that buffer @seq is about to be taken. */
PROF_HELPER void prof_source_prepare(const PROF_OWN struct prof_source *source,
				     __u32 seq)
{
	const PROF_MEM __u32 *slots = (const PROF_MEM __u32 *)&source->ring[1];

	prof_port_prefetch(&source->ring->tail);
	prof_port_prefetch(&slots[seq & (source->slots - 1)]);
}

/* By its words: C++ copies no structure from one address space to another. */
PROF_HELPER struct prof_wide
prof_run_id(const PROF_OWN struct prof_run_slot *run)
{
	const struct prof_wide id = { run->id.lo, run->id.hi };

	return id;
}

/* Takes buffer @seq for @run, if the host has offered it, and gives its index. */
PROF_HELPER PROF_MEM struct prof_buffer_header *
prof_source_take(const PROF_OWN struct prof_source *source, __u32 seq,
		 const PROF_OWN struct prof_run_slot *run, __u64 dropped,
		 __u32 *index)
{
	PROF_MEM struct prof_buffer_header *header;
	struct prof_buffer_header id;

	header = prof_source_offered(source, seq, index);
	if (!header)
		return 0;
	id.lane = source->lane;
	id.seq = seq;
	id.token = run->token;
	id.run = prof_run_id(run);
	id.dropped = (__u32)dropped;
	prof_buffer_open(header, *index, &id);
	return header;
}

PROF_HELPER PROF_MEM struct prof_totals *
prof_totals_at(const PROF_OWN struct prof_source *source, __u32 token)
{
	const PROF_MEM struct prof_layout *layout = source->producer->layout;
	__u32 entry = PROF_TOKEN_SLOT(token) * layout->lanes + source->lane;

	return (PROF_MEM struct prof_totals *)
		prof_area_at(source->producer, PROF_AREA_PRODUCER,
			     layout->totals +
				     entry * (__u32)sizeof(struct prof_totals));
}

/* True if the lane has stored totals for the run. */
PROF_HELPER int prof_totals_load(const PROF_OWN struct prof_source *source,
				 __u32 token, struct prof_totals *totals)
{
	return PROF_TOKEN_SLOT(token) < source->producer->layout->shape.runs &&
	       prof_fetch_checked(totals, prof_totals_at(source, token),
				  source->lane) &&
	       totals->token == token;
}

/*
 * A publisher rewrites totals that another thread stored. If the slot changes
 * hands meanwhile, that may bury the next run's, so it leaves them damaged:
 * the host then calls the lane unknown, and not idle.
 */
PROF_HELPER void prof_totals_amend(const PROF_OWN struct prof_source *source,
				   const struct prof_totals *totals)
{
	PROF_MEM struct prof_totals *to = prof_totals_at(source, totals->token);

	if (!prof_run_holds_slot(source->producer, totals->token))
		return;
	prof_post_checked(to, totals, source->lane);
	prof_port_mb(); /* the store is out before the slot is looked at again */
	if (!prof_run_holds_slot(source->producer, totals->token))
		prof_post(&to->check, ~prof_check(totals, source->lane));
}

PROF_HELPER PROF_MEM struct prof_end_mark *
prof_mark_at(const PROF_OWN struct prof_producer *producer, __u32 queue,
	     __u32 token)
{
	__u32 entry = queue * PROF_MAX_RUNS + PROF_TOKEN_SLOT(token);

	return (PROF_MEM struct prof_end_mark *)
		prof_area_at(producer, PROF_AREA_PRODUCER,
			     producer->layout->marks +
				     entry * (__u32)sizeof(struct prof_end_mark));
}

/* True if the lane's queue has ended the run. */
PROF_HELPER int prof_source_ended(const PROF_OWN struct prof_source *source,
				  __u32 token)
{
	const PROF_OWN struct prof_producer *producer = source->producer;
	__u32 queue = prof_fetch(&source->ring->queue);

	return queue < producer->layout->shape.queues &&
	       prof_fetch(&prof_mark_at(producer, queue, token)->token) ==
		       token;
}

/* True if the lane has been in the run, or its queue has ended the run. */
PROF_HELPER int prof_source_past(const PROF_OWN struct prof_source *source,
				 __u32 token)
{
	struct prof_totals totals;

	return prof_totals_load(source, token, &totals) ||
	       prof_source_ended(source, token);
}

/* It lies over the words of a run's slot that a lane has no use for. */
struct prof_renewal {
	__u32 slot[4];
	__u64 time; /* when the budget was last renewed */
	__u64 waited; /* by then */
};

/* A lane's part in a run. */
struct prof_part {
	__u64 committed; /* in buffers that the lane is done with */
	__u64 no_buffer;
	__u64 ring_full;
	__u64 waited; /* ticks */
	union {
		struct prof_run_slot
			run; /* its token is 0 while the lane is off */
		struct prof_renewal renewal;
	};
};

PROF_HELPER PROF_MEM struct prof_drops *
prof_part_drops(const PROF_OWN struct prof_part *part,
		const PROF_OWN struct prof_source *source)
{
	return &prof_totals_at(source, part->run.token)->drops;
}

/* A lane's only writer counts @records as dropped, where the host can see it. */
PROF_HELPER void prof_part_drop_many(PROF_OWN struct prof_part *part,
				     const PROF_OWN struct prof_source *source,
				     int ring_full, __u32 records)
{
	PROF_MEM struct prof_drops *drops = prof_part_drops(part, source);

	if (ring_full)
		prof_post(&drops->ring_full,
			  (__u32)(part->ring_full += records));
	else
		prof_post(&drops->no_buffer,
			  (__u32)(part->no_buffer += records));
}

PROF_HELPER void prof_part_drop(PROF_OWN struct prof_part *part,
				const PROF_OWN struct prof_source *source,
				int ring_full)
{
	prof_part_drop_many(part, source, ring_full, 1);
}

/* True if a budget that was renewed at @time is due again; @time is then now. */
PROF_HELPER int prof_renewal_due(const PROF_OWN struct prof_source *source,
				 __u64 *time)
{
	const __u64 last = *time;

	*time = prof_port_clock(source->producer);
	return *time - last >= prof_ring_period(source->ring);
}

/* For a lane's only writer: how much of its budget is spent. */
PROF_HELPER __u64 prof_part_spent(PROF_OWN struct prof_part *part,
				  const PROF_OWN struct prof_source *source)
{
	__u64 time = part->renewal.time;

	if (source->renews && prof_renewal_due(source, &time)) {
		part->renewal.time = time;
		part->renewal.waited = part->waited;
	}
	return part->waited - part->renewal.waited;
}

/* 1 if the lane has joined @run, 0 if its kind is off, or -PROF_EBUSY. */
PROF_HELPER int prof_part_join(PROF_OWN struct prof_part *part,
			       const PROF_OWN struct prof_source *source,
			       const struct prof_run_slot *run)
{
	PROF_MEM struct prof_drops *drops;

	if (!(run->kinds >> source->kind & 1))
		return 0;
	if (part->run.token || prof_source_past(source, run->token))
		return -PROF_EBUSY;
	part->committed = 0;
	part->no_buffer = 0;
	part->ring_full = 0;
	part->waited = 0;
	part->run.token = run->token;
	part->run.kinds = run->kinds;
	part->run.id.lo = run->id.lo;
	part->run.id.hi = run->id.hi;
	part->renewal.time = 0;
	part->renewal.waited = 0;

	drops = prof_part_drops(part, source);
	prof_store(&drops->no_buffer, 0);
	prof_store(&drops->ring_full, 0);
	prof_port_clean(drops, sizeof(*drops));
	prof_port_wmb(); /* the host must not take the last run's for this one's */
	prof_post(&drops->token, run->token);
	return 1;
}

PROF_HELPER int prof_part_in(const PROF_OWN struct prof_part *part, __u64 id)
{
	return part->run.token && prof_join(prof_run_id(&part->run)) == id;
}

/* Stores the totals of a lane that is done with its buffers before @next_seq. */
PROF_HELPER void prof_part_leave(PROF_OWN struct prof_part *part,
				 const PROF_OWN struct prof_source *source,
				 __u32 next_seq)
{
	struct prof_totals totals;

	totals.token = part->run.token;
	totals.next_seq = next_seq;
	totals.attempted =
		prof_split(part->committed + part->no_buffer + part->ring_full);
	totals.no_buffer = prof_split(part->no_buffer);
	totals.ring_full = prof_split(part->ring_full);
	totals.waited = prof_split(part->waited);
	if (prof_run_holds_slot(source->producer, totals.token))
		prof_post_checked(prof_totals_at(source, totals.token), &totals,
				  source->lane);
	part->run.token = 0;
}

/* A queue's ready ring. One publisher at a time uses it. */
struct prof_ready {
	const PROF_OWN struct prof_producer *producer;
	PROF_MEM struct prof_desc *descs;
	PROF_MEM struct prof_queue_words *words;
	const PROF_MEM __u32 *head;
	const PROF_MEM __u32 *sleep; /* null with no doorbell */
	__u32 queue;
	__u32 shard;
	__u32 slots;
	__u32 tail;
	__u32 cached_head;
	__u32 rung; /* the last sleep that the doorbell was rung for */
	__u32 ends;
};

/* Declares the producer. A queue is set up once in the life of its stream. */
PROF_HELPER int prof_ready_init(PROF_OWN struct prof_ready *ready,
				const PROF_OWN struct prof_producer *producer,
				__u32 queue)
{
	const PROF_MEM struct prof_layout *layout = producer->layout;
	const __u32 ring_size =
		layout->shape.ready_slots * (__u32)sizeof(struct prof_desc);
	PROF_MEM struct prof_queue_words *words;

	if (queue >= layout->shape.queues)
		return -PROF_EINVAL;
	words = (PROF_MEM struct prof_queue_words *)
		prof_area_at(producer, PROF_AREA_PRODUCER,
			     layout->tails + queue * PROF_INDEX_STRIDE);
	if (prof_fetch(&words->live) == PROF_QUEUE_LIVE)
		return -PROF_EBUSY;

	ready->producer = producer;
	ready->words = words;
	ready->queue = queue;
	ready->shard = queue % layout->shape.shards;
	ready->slots = layout->shape.ready_slots;
	ready->descs = (PROF_MEM struct prof_desc *)
		prof_area_at(producer, PROF_AREA_PRODUCER,
			     layout->rings + queue * ring_size);
	ready->head = (const PROF_MEM __u32 *)
		prof_area_at(producer, PROF_AREA_HOST,
			     layout->heads + queue * PROF_INDEX_STRIDE);
	ready->sleep = 0;
	if (!(layout->shape.flags & PROF_SHAPE_NO_DOORBELL))
		ready->sleep = (const PROF_MEM __u32 *)
			prof_area_at(producer, PROF_AREA_HOST,
				     layout->sleeps +
					     ready->shard * PROF_INDEX_STRIDE);
	ready->tail = layout->shape.start_index;
	ready->cached_head = ready->tail;
	ready->rung = 0;
	ready->ends = 0;

	prof_post(&words->tail, ready->tail);
	prof_post(&words->declaration, PROF_DECLARATION(PROF_PROTOCOL_VERSION));
	prof_port_wmb();
	prof_post(&words->live, PROF_QUEUE_LIVE);
	return 0;
}

PROF_HELPER int prof_ready_has_room(PROF_OWN struct prof_ready *ready)
{
	__u32 head;

	if (ready->tail - ready->cached_head < ready->slots)
		return 1;
	head = prof_fetch(ready->head);
	if (ready->tail - head >= ready->slots)
		return 0;
	prof_port_load_store_mb(); /* D */
	ready->cached_head = head;
	return 1;
}

/* A hint that a descriptor is about to be written. */
PROF_HELPER void prof_ready_prepare(const PROF_OWN struct prof_ready *ready)
{
	prof_port_prefetch_write(&ready->descs[ready->tail &
					       (ready->slots - 1)]);
	prof_port_prefetch_write(&ready->words->tail);
}

/*
 * Stamps and writes the descriptor of a finished buffer. The ring has room. A
 * lane's buffers go out in sequence.
 */
PROF_HELPER void prof_ready_put(PROF_OWN struct prof_ready *ready,
				const PROF_OWN struct prof_source *source,
				struct prof_desc *desc)
{
	desc->lane = source->lane;
	desc->time = prof_split(prof_port_clock(ready->producer));
	desc->bytes = desc->count * source->record_size;
	prof_post_checked(&ready->descs[ready->tail & (ready->slots - 1)], desc,
			  ready->tail);
	ready->tail++;
}

/* The same, from the buffer's header, which has been written back. */
PROF_HELPER void prof_ready_push(PROF_OWN struct prof_ready *ready,
				 const PROF_OWN struct prof_source *source,
				 __u32 seq)
{
	const PROF_MEM struct prof_buffer_header *header;
	struct prof_desc desc;

	header = prof_source_lookup(source, seq, &desc.buffer);
	if (!header)
		return; /* the host broke its own ring: it counts the loss */
	prof_port_invalidate(header, sizeof(*header));
	desc.seq = seq;
	desc.token = prof_load(&header->token);
	desc.run.lo = prof_load(&header->run.lo);
	desc.run.hi = prof_load(&header->run.hi);
	desc.count = prof_load(&header->count);
	desc.dropped = prof_load(&header->dropped);
	prof_ready_put(ready, source, &desc);
}

PROF_HELPER void prof_ready_wake(PROF_OWN struct prof_ready *ready)
{
	__u32 epoch;

	if (!ready->sleep)
		return;
	prof_port_mb(); /* G */
	epoch = prof_fetch(ready->sleep);
	if (epoch && epoch != ready->rung) {
		ready->rung = epoch;
		prof_port_doorbell(ready->producer, ready->shard);
	}
}

/* Shows the host what has been pushed. */
PROF_HELPER void prof_ready_submit(PROF_OWN struct prof_ready *ready)
{
	prof_port_wmb(); /* A */
	prof_post(&ready->words->tail, ready->tail);
	prof_ready_wake(ready);
}

/* Marks a run ended, after @lanes lanes were flushed and stored totals. */
PROF_HELPER void prof_ready_mark(PROF_OWN struct prof_ready *ready, __u32 token,
				 __u32 lanes)
{
	const struct prof_end_mark mark = { token, ready->tail, lanes, 0 };
	PROF_MEM void *to = prof_mark_at(ready->producer, ready->queue, token);

	if (!prof_run_holds_slot(ready->producer, token))
		return;
	prof_port_wmb(); /* I */
	prof_post_checked(to, &mark, ready->queue);
	prof_port_wmb(); /* a watcher that sees the count finds the mark */
	prof_post(&ready->words->ends, ++ready->ends);
	prof_ready_wake(ready);
}

/* One wait, charged to a lane's budget for the run. Starts zeroed. */
struct prof_patience {
	__u64 last;
	__u32 round;
};

/* Pauses once and adds to @waited. False when the wait has to end. */
PROF_HELPER int prof_be_patient(const PROF_OWN struct prof_source *source,
				struct prof_patience *patience, __u64 *waited)
{
	__u64 now;

	if (*waited >= source->budget)
		return 0;
	if (!patience->round)
		patience->last = prof_port_clock(source->producer);
	if (!prof_port_wait(source->producer, patience->round))
		return 0;
	patience->round += patience->round != ~0U;
	now = prof_port_clock(source->producer);
	if (now > patience->last)
		*waited += now - patience->last;
	patience->last = now;
	return 1;
}

/* The same, for a lane's only writer. */
PROF_HELPER int prof_part_wait(PROF_OWN struct prof_part *part,
			       const PROF_OWN struct prof_source *source,
			       struct prof_patience *patience)
{
	__u64 spent;

	/* One wait never draws on two periods. */
	spent = patience->round ? part->waited - part->renewal.waited :
				  prof_part_spent(part, source);
	if (!prof_be_patient(source, patience, &spent))
		return 0;
	part->waited = part->renewal.waited + spent;
	return 1;
}

#endif /* PROF_RING_H */
