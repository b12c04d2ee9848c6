/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The producer: freestanding, with no atomics, for one writer a lane.
 *
 * A lane's writer takes buffers, fills them and seals them. Its queue's
 * publisher turns sealed buffers into descriptors. Only the writer ever touches
 * the current buffer, so nothing can rotate or flush it under a record. By
 * default one thread plays both parts; with PROF_LANE_HANDOVER they are two,
 * and share just the two groups of words marked in struct prof_lane.
 *
 * Queues and lanes live in the producer's own memory, as long as the stream.
 * PROF_OWN names its address space, which writer and publisher both must reach.
 */
#ifndef PROF_PRODUCER_H
#define PROF_PRODUCER_H

#include <profring/ring.h>

#define PROF_LANE_HANDOVER (1U << 0)

struct prof_lane;

struct prof_queue {
	PROF_LINE struct prof_ready ready;

	PROF_OWN struct prof_lane *lanes;
};

struct prof_lane {
	/* The writer's. With no buffer, @count equals @limit. */
	PROF_LINE PROF_MEM struct prof_buffer_header *header;
	__u32 count;
	__u32 limit;
	__u32 buffer; /* the index of @header's */
	struct prof_part part;

	/* Changed only while the lane is idle. */
	PROF_LINE struct prof_source source;
	PROF_OWN struct prof_queue *queue;
	PROF_OWN struct prof_lane *sibling;
	__u32 flags;

	/* From the writer to the publisher. */
	PROF_LINE __u32 sealed; /* sequence number of the next buffer */
	__u32 serving; /* the token of the run that has yet to end */
	__u32 pad0[14];

	/* From the publisher to the writer. */
	PROF_LINE __u32 published;
	__u32 blocked; /* sealed buffers wait for room in the ready ring */
	__u32 pad1[14];
};

/* prof_fetch() and prof_post() for a lane's words, which are not in the stream. */
PROF_HELPER __u32 prof_fetch_own(const PROF_OWN __u32 *word)
{
	prof_port_invalidate(word, sizeof(*word));
	return prof_port_load(word);
}

PROF_HELPER void prof_post_own(PROF_OWN __u32 *word, __u32 value)
{
	prof_port_store(word, value);
	prof_port_clean(word, sizeof(*word));
}

/* The time, in the ticks that this stream's records are stamped with. */
PROF_FN __u64 prof_now(const PROF_OWN struct prof_lane *lane)
{
	return prof_port_clock(lane->source.producer);
}

PROF_FN int prof_queue_init(PROF_OWN struct prof_queue *queue,
			    const PROF_OWN struct prof_producer *producer,
			    __u32 index)
{
	int err = prof_ready_init(&queue->ready, producer, index);

	if (!err)
		queue->lanes = 0;
	return err;
}

PROF_HELPER void prof_lane_attach(PROF_OWN struct prof_lane *lane,
				  PROF_OWN struct prof_queue *queue)
{
	lane->queue = queue;
	lane->sibling = queue->lanes;
	queue->lanes = lane;
	prof_port_clean(lane, sizeof(*lane));
	prof_port_clean(queue, sizeof(*queue));
}

/* 0 if the lane of @kind on @core is @queue's, and has yet to be set up. */
PROF_HELPER int prof_lane_check(const PROF_OWN struct prof_lane *lane,
				const PROF_OWN struct prof_queue *queue,
				__u32 kind, __u32 core, __u32 flags)
{
	const PROF_OWN struct prof_lane *other;

	if (flags & ~PROF_LANE_HANDOVER ||
	    prof_lane_home(queue->ready.producer, kind, core) !=
		    (int)queue->ready.queue)
		return -PROF_EINVAL;
	for (other = queue->lanes; other; other = other->sibling)
		if (other == lane || prof_source_is(&other->source, kind, core))
			return -PROF_EBUSY;
	return 0;
}

/* The publisher sets up the lane of @kind on @core, which must be @queue's. */
PROF_FN int prof_lane_init(PROF_OWN struct prof_lane *lane,
			   PROF_OWN struct prof_queue *queue, __u32 kind,
			   __u32 core, __u32 flags)
{
	const PROF_OWN struct prof_producer *producer = queue->ready.producer;
	int err = prof_lane_check(lane, queue, kind, core, flags);

	if (!err)
		err = prof_source_init(&lane->source, producer, kind, core);
	if (err)
		return err;
	lane->count = 0;
	lane->limit = 0;
	lane->part.run.token = 0;
	lane->flags = flags;
	lane->sealed = producer->layout->shape.start_index;
	lane->serving = 0;
	lane->published = lane->sealed;
	lane->blocked = 0;
	prof_lane_attach(lane, queue);
	return 0;
}

/*
 * Follows the host's move of an idle lane, while both publishers rest. With a
 * cache, both clean their queues and lanes before, and invalidate them after.
 */
PROF_FN int prof_lane_move(PROF_OWN struct prof_lane *lane,
			   PROF_OWN struct prof_queue *queue)
{
	PROF_OWN struct prof_lane *PROF_OWN *link;

	prof_port_invalidate(lane, sizeof(*lane));
	prof_port_invalidate(queue, sizeof(*queue));
	if (prof_fetch(&lane->source.ring->queue) != queue->ready.queue)
		return -PROF_EINVAL;
	if (prof_port_load(&lane->serving) ||
	    prof_port_load(&lane->sealed) != prof_port_load(&lane->published))
		return -PROF_EBUSY;
	for (link = &lane->queue->lanes;; link = &(*link)->sibling) {
		prof_port_invalidate(link, sizeof(*link));
		if (*link == lane)
			break;
	}
	*link = lane->sibling;
	prof_port_clean(link, sizeof(*link));
	prof_lane_attach(lane, queue);
	return 0;
}

/* The publisher's part. Returns how many buffers went out. */
PROF_FN __u32 prof_lane_publish(PROF_OWN struct prof_lane *lane)
{
	PROF_OWN struct prof_ready *ready = &lane->queue->ready;
	__u32 sealed = prof_fetch_own(&lane->sealed);
	__u32 first = lane->published;
	__u32 seq = first;

	if (seq == sealed)
		return 0;
	prof_port_load_store_mb(); /* pairs with prof_lane_flush() */
	while (seq != sealed && prof_ready_has_room(ready))
		prof_ready_push(ready, &lane->source, seq++);
	prof_port_store(&lane->published, seq);
	prof_post_own(&lane->blocked, seq != sealed);
	if (seq != first)
		prof_ready_submit(ready);
	return seq - first;
}

/* The publisher calls this often where lanes are handed over. */
PROF_FN __u32 prof_queue_poll(PROF_OWN struct prof_queue *queue)
{
	PROF_OWN struct prof_lane *lane;
	__u32 count = 0;

	for (lane = queue->lanes; lane; lane = lane->sibling)
		count += prof_lane_publish(lane);
	return count;
}

/*
 * A writer that also publishes knows the buffer of @count records that it has
 * just sealed, and need read nothing back from the stream.
 */
PROF_HELPER void prof_lane_publish_own(PROF_OWN struct prof_lane *lane,
				       __u32 count)
{
	PROF_OWN struct prof_ready *ready = &lane->queue->ready;
	struct prof_desc desc;

	if (lane->published + 1 != lane->sealed ||
	    !prof_ready_has_room(ready)) {
		prof_lane_publish(lane);
		return;
	}
	desc.buffer = lane->buffer;
	desc.seq = lane->published;
	desc.token = lane->part.run.token;
	desc.run = prof_run_id(&lane->part.run);
	desc.count = count;
	desc.dropped = (__u32)(lane->part.no_buffer + lane->part.ring_full);
	prof_ready_put(ready, &lane->source, &desc);
	prof_post_own(&lane->published, lane->sealed);
	/* The next buffer's name can arrive while the fence waits. */
	prof_source_prepare(&lane->source, lane->sealed);
	prof_ready_submit(ready);
}

/* The writer seals its buffer, full or not. Not between reserve and commit. */
PROF_SLOW_FN void prof_lane_flush(PROF_OWN struct prof_lane *lane)
{
	__u32 count = lane->count;

	if (!count)
		return;
	lane->part.committed += count;
	lane->count = 0;
	lane->limit = 0;
	prof_port_wmb(); /* pairs with prof_lane_publish() */
	prof_post_own(&lane->sealed, lane->sealed + 1);
	if (!(lane->flags & PROF_LANE_HANDOVER))
		prof_lane_publish_own(lane, count);
}

/*
 * A recycled buffer lies in the collector's cache, and stores take its lines back
 * nearly one at a time. So a writer asks for them ahead, at most 4 KiB at once.
 */
PROF_HELPER void prof_prefetch_records(const PROF_MEM __u8 *start, __u32 size)
{
	const PROF_MEM __u8 *end = start + (size < 4096 ? size : 4096);

	for (; start < end; start += PROF_BUFFER_ALIGN)
		prof_port_prefetch_write(start);
}

/* The next buffer's first record; or null, and @records count as dropped. */
PROF_SLOW_HELPER PROF_MEM void *
prof_lane_take_for(PROF_OWN struct prof_lane *lane, __u32 records)
{
	struct prof_patience patience = { 0, 0 };
	__u32 index;

	do {
		if (!(lane->flags & PROF_LANE_HANDOVER) &&
		    lane->published != lane->sealed)
			prof_lane_publish(lane);
		lane->header = prof_source_take(&lane->source, lane->sealed,
						&lane->part.run,
						lane->part.no_buffer +
							lane->part.ring_full,
						&index);
		if (lane->header) {
			lane->buffer = index;
			lane->limit = lane->source.capacity;
			/* Not for a lane that has yet to fill one in this run. */
			if (lane->part.committed >= lane->limit)
				prof_prefetch_records((PROF_MEM __u8 *)&lane
							      ->header[1],
						      lane->limit *
							      lane->source
								      .record_size);
			if (!(lane->flags & PROF_LANE_HANDOVER))
				prof_ready_prepare(&lane->queue->ready);
			return &lane->header[1];
		}
	} while (prof_part_wait(&lane->part, &lane->source, &patience));

	prof_part_drop_many(&lane->part, &lane->source,
			    prof_fetch_own(&lane->blocked) != 0, records);
	return 0;
}

PROF_HELPER PROF_MEM void *prof_lane_take(PROF_OWN struct prof_lane *lane)
{
	return prof_lane_take_for(lane, 1);
}

/* False outside a run, and in one that has the lane's kind off. */
PROF_FN int prof_lane_on(const PROF_OWN struct prof_lane *lane)
{
	return lane->part.run.token != 0;
}

/* Derived, which spares each commit a store. */
PROF_HELPER PROF_MEM __u8 *prof_lane_next(const PROF_OWN struct prof_lane *lane)
{
	__u32 used = lane->count * lane->source.record_size;

	return (PROF_MEM __u8 *)&lane->header[1] + used;
}

/*
 * Room for one record, to be written and then committed. Null if the lane is
 * off, or if the record is dropped, which has then been counted.
 */
PROF_FN PROF_MEM void *prof_reserve(PROF_OWN struct prof_lane *lane)
{
	/* As with a tracepoint, the straight path is the one that is off. */
	if (__builtin_expect(lane->count != lane->limit, 0)) {
		PROF_MEM __u8 *record = prof_lane_next(lane);

		prof_port_prefetch_write(record + 512);
		return record;
	}
	return __builtin_expect(prof_lane_on(lane), 0) ? prof_lane_take(lane) :
							 0;
}

/*
 * Room for up to *@records, end to end. It lowers *@records to what the buffer
 * has left, so the caller asks again for the rest. Null, with *@records as it was,
 * if that is 0, if the lane is off, or if all are dropped, and have been counted.
 */
PROF_FN PROF_MEM void *prof_reserve_many(PROF_OWN struct prof_lane *lane,
					 __u32 *records)
{
	if (!*records)
		return 0;
	if (__builtin_expect(lane->count == lane->limit, 0) &&
	    !(prof_lane_on(lane) && prof_lane_take_for(lane, *records)))
		return 0;
	if (*records > lane->limit - lane->count)
		*records = lane->limit - lane->count;
	prof_prefetch_records(prof_lane_next(lane) + 1024,
			      *records * lane->source.record_size);
	return prof_lane_next(lane);
}

/*
 * Commits the first @records of a reservation, and gives up the rest. To commit
 * none does nothing, and needs no reservation.
 */
PROF_FN void prof_commit_many(PROF_OWN struct prof_lane *lane, __u32 records)
{
	PROF_MEM struct prof_buffer_header *header = lane->header;
	__u32 count = lane->count + records;

	if (!records)
		return;
	prof_port_clean(prof_lane_next(lane),
			records * lane->source.record_size);
	prof_port_wmb(); /* salvage believes the count */
	prof_post(&header->count, count);
	if (__builtin_expect(count == lane->limit, 0)) {
		lane->count = count;
		prof_lane_flush(lane);
		count = 0;
	}
	/* Last on both paths, so that the next record finds it in a register. */
	lane->count = count;
}

PROF_FN void prof_commit(PROF_OWN struct prof_lane *lane)
{
	prof_commit_many(lane, 1);
}

PROF_HELPER int prof_lane_join(PROF_OWN struct prof_lane *lane,
			       const struct prof_run_slot *run)
{
	int joined = prof_part_join(&lane->part, &lane->source, run);

	if (joined <= 0)
		return joined;
	prof_post_own(&lane->serving, run->token);
	return 0;
}

/*
 * The writer joins a run that the host has begun. A lane serves one run at a
 * time, each run once, and none that its queue has ended: anything else is
 * -PROF_EBUSY. A writer must not still be joining when its queue ends the run.
 */
PROF_FN int prof_lane_begin(PROF_OWN struct prof_lane *lane, __u64 id)
{
	struct prof_run_slot run;
	int err = prof_run_find(lane->source.producer, id, &run);

	return err ? err : prof_lane_join(lane, &run);
}

/* The writer leaves its run. From here on the totals are the publisher's. */
PROF_FN void prof_lane_end(PROF_OWN struct prof_lane *lane)
{
	if (!prof_lane_on(lane))
		return;
	prof_lane_flush(lane);
	lane->limit = 0; /* an empty buffer is taken again for the next run */
	prof_part_leave(&lane->part, &lane->source, lane->sealed);
	prof_port_wmb(); /* pairs with prof_queue_end() */
	prof_post_own(&lane->serving, 0);
}

/*
 * The writer counts a record that has no lane of its own as attempted on this
 * one, where the host will find it unaccounted. A lane whose kind is off stores
 * its totals at once, for the run whose id its writer has left in it.
 */
PROF_SLOW_HELPER void prof_lane_count_stray(PROF_OWN struct prof_lane *lane)
{
	const PROF_OWN struct prof_source *source = &lane->source;
	struct prof_totals totals = { 0,	0,	     { 0, 0 },
				      { 0, 0 }, { 0, 0 },    { 0, 0 },
				      0,	{ 0, 0, 0 }, { 0 } };
	struct prof_totals stored;
	struct prof_run_slot run;

	if (prof_lane_on(lane)) {
		lane->part.committed++;
		return;
	}
	if (prof_run_find(source->producer,
			  prof_join(prof_run_id(&lane->part.run)), &run) ||
	    prof_source_ended(source, run.token))
		return;
	if (prof_totals_load(source, run.token, &stored))
		totals = stored;
	totals.token = run.token;
	totals.next_seq = lane->sealed;
	totals.attempted = prof_split(prof_join(totals.attempted) + 1);
	prof_post_checked(prof_totals_at(source, run.token), &totals,
			  source->lane);
}

/* Begins the run on every lane that the publisher writes itself. */
PROF_FN int prof_queue_begin(PROF_OWN struct prof_queue *queue, __u64 id)
{
	struct prof_run_slot run;
	PROF_OWN struct prof_lane *lane;
	int err = prof_run_find(queue->ready.producer, id, &run);

	if (err)
		return err;
	for (lane = queue->lanes; lane; lane = lane->sibling)
		if (!(lane->flags & PROF_LANE_HANDOVER) &&
		    prof_lane_join(lane, &run))
			err = -PROF_EBUSY;
	return err;
}

/* Gives up buffer @seq for want of ring room. Its lane has left its run. */
PROF_HELPER void prof_source_discard(const PROF_OWN struct prof_source *source,
				     __u32 seq)
{
	PROF_MEM struct prof_buffer_header *header;
	struct prof_totals totals;
	__u32 index, count;

	header = prof_source_lookup(source, seq, &index);
	if (!header)
		return;
	count = prof_fetch(&header->count);
	prof_post(&header->count, 0); /* or salvage would find it as well */
	if (prof_totals_load(source, prof_load(&header->token), &totals)) {
		totals.ring_full =
			prof_split(prof_join(totals.ring_full) + count);
		prof_totals_amend(source, &totals);
	}
}

/* Sees a lane's buffers for a run out, or lost. False if it had no part. */
PROF_HELPER int prof_lane_settle(PROF_OWN struct prof_lane *lane, __u32 token)
{
	const PROF_OWN struct prof_source *source = &lane->source;
	struct prof_patience patience = { 0, 0 };
	struct prof_totals totals;
	__u64 forgiven, spent;

	if (!prof_totals_load(source, token, &totals))
		return 0;
	/* When the budget was renewed, only the writer knows. */
	forgiven = source->renews ? prof_join(totals.waited) : 0;
	spent = prof_join(totals.waited) - forgiven;
	/* The totals lie in the stream, where they can be forged. */
	while (totals.next_seq - lane->published - 1 < source->slots &&
	       lane->published != prof_fetch_own(&lane->sealed)) {
		if (prof_lane_publish(lane) ||
		    prof_be_patient(source, &patience, &spent))
			continue;
		prof_source_discard(source, lane->published);
		prof_port_store(&lane->published, lane->published + 1);
		prof_post_own(&lane->blocked, 0);
	}
	if (patience.round && prof_totals_load(source, token, &totals)) {
		totals.waited = prof_split(forgiven + spent);
		prof_totals_amend(source, &totals);
	}
	return 1;
}

/*
 * The publisher ends a run on its queue, and on the lanes that it writes
 * itself. Every queue ends every run, even one that it had no part in.
 * -PROF_EBUSY says that another writer is still in the run: poll and try again.
 */
PROF_FN int prof_queue_end(PROF_OWN struct prof_queue *queue, __u64 id)
{
	struct prof_run_slot run;
	PROF_OWN struct prof_lane *lane;
	__u32 lanes = 0;
	int err = prof_run_find(queue->ready.producer, id, &run);

	for (lane = queue->lanes; lane; lane = lane->sibling) {
		if (lane->flags & PROF_LANE_HANDOVER) {
			if (!err && prof_fetch_own(&lane->serving) == run.token)
				err = -PROF_EBUSY;
		} else if (prof_part_in(&lane->part, id)) {
			prof_lane_end(lane);
		}
	}
	if (err)
		return err;
	prof_port_load_store_mb(); /* pairs with prof_lane_end() */
	for (lane = queue->lanes; lane; lane = lane->sibling)
		lanes += (__u32)prof_lane_settle(lane, run.token);
	prof_ready_mark(&queue->ready, run.token, lanes);
	return 0;
}

#endif /* PROF_PRODUCER_H */
