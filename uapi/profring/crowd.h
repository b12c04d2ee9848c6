/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The producer for many threads that share lanes and queues, as a GPU's do.
 *
 * Reservations are atomic operations on the producer's own memory, never on the
 * stream's. Whoever commits a buffer's last record seals it and calls for its
 * queue to be published. If another thread is publishing, that one takes the
 * call over, so nobody waits for anybody: a thread that stops between reserving
 * and committing holds up only its lane's buffers, and the policy then applies.
 *
 * Setting up, beginning and ending are for one thread a queue, while none of
 * its lanes is being written.
 *
 * Salvage and dumps see a buffer's records as of the last commit that left no
 * reservation open. That costs a fence and a store to the stream, so with
 * PROF_CROWD_SHOWS_COUNT 0, as on a GPU, they see it only once it has gone out.
 *
 * A port may define prof_port_atomic_load(p), _store(p, v), _add(p, v) and
 * _cas(p, old, v): on 64 bits, with acquire and release order among the
 * producer's threads. The last two give the old value.
 */
#ifndef PROF_CROWD_H
#define PROF_CROWD_H

#include <profring/ring.h>

#ifdef __CUDACC__
#include <cuda/atomic>
#endif

#ifndef prof_port_atomic_load
#ifdef __CUDA_ARCH__
#define prof_cuda_atomic(p) \
	(cuda::atomic_ref<__u64, cuda::thread_scope_device>(*(p)))
#define prof_port_atomic_load(p) \
	prof_cuda_atomic(p).load(cuda::memory_order_acquire)
#define prof_port_atomic_store(p, v) \
	prof_cuda_atomic(p).store(v, cuda::memory_order_release)
#define prof_port_atomic_add(p, v) \
	prof_cuda_atomic(p).fetch_add(v, cuda::memory_order_acq_rel)
/* clang-format off */
#define prof_exchange_if(p, old, v) \
	prof_cuda_atomic(p).compare_exchange_strong(old, v, cuda::memory_order_acq_rel)
/* clang-format on */
#else
#define prof_port_atomic_load(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define prof_port_atomic_store(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define prof_port_atomic_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_ACQ_REL)
#define prof_exchange_if(p, old, v)                                    \
	__atomic_compare_exchange_n(p, &(old), v, 0, __ATOMIC_ACQ_REL, \
				    __ATOMIC_ACQUIRE)
#endif

PROF_HELPER __u64 prof_atomic_cas(PROF_OWN __u64 *word, __u64 old, __u64 value)
{
	prof_exchange_if(word, old, value);
	return old;
}

#define prof_port_atomic_cas(p, old, v) prof_atomic_cas(p, old, v)
#endif

#ifndef PROF_CROWD_SHOWS_COUNT
#ifdef __CUDA_ARCH__
#define PROF_CROWD_SHOWS_COUNT 0
#else
#define PROF_CROWD_SHOWS_COUNT 1
#endif
#endif

/* How many of a lane's buffers can be filling, or waiting for earlier ones. */
#define PROF_CROWD_WINDOW 16U

/* A cursor is a sequence number above a count of reservations. */
#define PROF_CURSOR_SHIFT 24
#define PROF_CURSOR_COUNT(cursor) \
	((__u32)(cursor) & ((1U << PROF_CURSOR_SHIFT) - 1))
#define PROF_CURSOR_SEQ(cursor) ((__u32)((cursor) >> PROF_CURSOR_SHIFT))

/* A buffer's progress counts places settled; above, those of them left empty. */
#define PROF_PLACE_EMPTY (1ULL << 21)
#define PROF_PLACE_BROKEN (1ULL << 42) /* and those that could not be found */
#define PROF_PLACES(progress) ((__u32)((progress) % PROF_PLACE_EMPTY))

/* Tags a sequence number, so that zeroed memory holds none. */
#define PROF_SEQ_TAG(seq) (1ULL << 32 | (__u32)(seq))

struct prof_crowd_buffer {
	PROF_MEM struct prof_buffer_header *header;
	__u32 index;
	__u32 dropped;
	__u64 opened; /* its tag, once the members above are set */
	__u64 progress;
};

struct prof_crowd_lane;

struct prof_crowd_queue {
	__u64 calls; /* to publish; whoever raises it from 0 answers them all */
	__u64 blocked; /* sealed buffers wait for room in the ready ring */
	struct prof_ready ready;

	PROF_OWN struct prof_crowd_lane *lanes;
};

struct prof_crowd_lane {
	__u64 cursor;
	__u64 published; /* sequence number of the next buffer to go out */
	__u64 waited_until; /* time in which several writers wait counts once */
	struct prof_part part; /* @committed is the publisher's */

	/* Changed only while the lane is idle. */
	struct prof_source source;
	PROF_OWN struct prof_crowd_queue *queue;
	PROF_OWN struct prof_crowd_lane *sibling;

	struct prof_crowd_buffer window[PROF_CROWD_WINDOW];
};

/* What a writer keeps from reserving to committing. */
struct prof_ticket {
	PROF_OWN struct prof_crowd_buffer *buffer;
	PROF_MEM __u8 *record;
};

PROF_FN int prof_crowd_queue_init(PROF_OWN struct prof_crowd_queue *queue,
				  const PROF_OWN struct prof_producer *producer,
				  __u32 index)
{
	int err = prof_ready_init(&queue->ready, producer, index);

	if (err)
		return err;
	queue->calls = 0;
	queue->blocked = 0;
	queue->lanes = 0;
	return 0;
}

/* Sets up the lane of @kind on @core, which must be @queue's. */
PROF_FN int prof_crowd_lane_init(PROF_OWN struct prof_crowd_lane *lane,
				 PROF_OWN struct prof_crowd_queue *queue,
				 __u32 kind, __u32 core)
{
	const PROF_OWN struct prof_producer *producer = queue->ready.producer;
	__u32 first = producer->layout->shape.start_index;
	const PROF_OWN struct prof_crowd_lane *other;
	__u32 i;

	if (prof_lane_home(producer, kind, core) != (int)queue->ready.queue)
		return -PROF_EINVAL;
	for (other = queue->lanes; other; other = other->sibling)
		if (other == lane || prof_source_is(&other->source, kind, core))
			return -PROF_EBUSY;
	if (prof_source_init(&lane->source, producer, kind, core))
		return -PROF_EINVAL;
	/* As if the buffer before the first were full. */
	lane->cursor = (__u64)(first - 1) << PROF_CURSOR_SHIFT |
		       lane->source.capacity;
	lane->published = first;
	lane->part.run.token = 0;
	for (i = 0; i < PROF_CROWD_WINDOW; i++) {
		lane->window[i].progress = 0;
		lane->window[i].opened = 0;
	}
	lane->queue = queue;
	lane->sibling = queue->lanes;
	queue->lanes = lane;
	return 0;
}

PROF_FN __u64 prof_crowd_now(const PROF_OWN struct prof_crowd_lane *lane)
{
	return prof_port_clock(lane->source.producer);
}

/* False outside a run, and in one that has the lane's kind off. */
PROF_FN int prof_crowd_on(const PROF_OWN struct prof_crowd_lane *lane)
{
	return lane->part.run.token != 0;
}

/* The publisher's: the lane's next buffer, if all its places are settled. */
PROF_HELPER PROF_OWN struct prof_crowd_buffer *
prof_crowd_sealed(PROF_OWN struct prof_crowd_lane *lane)
{
	PROF_OWN struct prof_crowd_buffer *buffer =
		&lane->window[lane->published % PROF_CROWD_WINDOW];

	return PROF_PLACES(prof_port_atomic_load(&buffer->progress)) ==
			       lane->source.capacity ?
		       buffer :
		       0;
}

PROF_HELPER __u32
prof_crowd_records(const PROF_OWN struct prof_crowd_buffer *buffer)
{
	return PROF_PLACES(buffer->progress) -
	       PROF_PLACES(buffer->progress / PROF_PLACE_EMPTY);
}

PROF_HELPER void prof_crowd_pass(PROF_OWN struct prof_crowd_lane *lane,
				 PROF_OWN struct prof_crowd_buffer *buffer)
{
	prof_port_atomic_store(&buffer->progress, 0);
	prof_port_atomic_store(&lane->published, lane->published + 1);
}

PROF_HELPER void prof_crowd_send(PROF_OWN struct prof_crowd_lane *lane,
				 PROF_OWN struct prof_crowd_buffer *buffer)
{
	struct prof_desc desc;

	desc.buffer = buffer->index;
	desc.seq = (__u32)lane->published;
	desc.token = lane->part.run.token;
	desc.run = prof_run_id(&lane->part.run);
	desc.count = prof_crowd_records(buffer);
	desc.dropped = buffer->dropped;
	lane->part.committed += desc.count;
	/* With a hole in it, the host is left to count it as lost. */
	if (buffer->progress < PROF_PLACE_BROKEN) {
		/* Others wrote the records, and salvage believes the count. */
		prof_port_load_store_mb();
		prof_post(&buffer->header->count, desc.count);
		prof_ready_put(&lane->queue->ready, &lane->source, &desc);
	}
	prof_crowd_pass(lane, buffer);
}

/* One pass over the queue's lanes, by the thread that answers its calls. */
PROF_HELPER void prof_crowd_sweep(PROF_OWN struct prof_crowd_queue *queue)
{
	__u32 tail = queue->ready.tail;
	PROF_OWN struct prof_crowd_buffer *buffer;
	PROF_OWN struct prof_crowd_lane *lane;
	__u64 blocked = 0;

	for (lane = queue->lanes; lane && !blocked; lane = lane->sibling) {
		for (buffer = prof_crowd_sealed(lane); buffer;
		     buffer = prof_crowd_sealed(lane)) {
			blocked = !prof_ready_has_room(&queue->ready);
			if (blocked)
				break;
			prof_crowd_send(lane, buffer);
		}
	}
	prof_port_atomic_store(&queue->blocked, blocked);
	if (queue->ready.tail != tail)
		prof_ready_submit(&queue->ready);
}

/* Any thread: sees that what is sealed by now goes out, if the ring has room. */
PROF_SLOW_FN void prof_crowd_publish(PROF_OWN struct prof_crowd_queue *queue)
{
	__u64 calls = 1;

	if (prof_port_atomic_add(&queue->calls, 1))
		return;
	do {
		prof_crowd_sweep(queue);
		calls = prof_port_atomic_add(&queue->calls, 0 - calls) - calls;
	} while (calls);
}

PROF_HELPER void prof_crowd_settle(PROF_OWN struct prof_crowd_lane *lane,
				   PROF_OWN struct prof_crowd_buffer *buffer,
				   __u64 places)
{
	if (PROF_PLACES(prof_port_atomic_add(&buffer->progress, places) +
			places) == lane->source.capacity)
		prof_crowd_publish(lane->queue);
}

/* The place that @cursor has reserved, which keeps its buffer from going out. */
PROF_HELPER PROF_MEM void *
prof_crowd_place(PROF_OWN struct prof_crowd_lane *lane, __u64 cursor,
		 struct prof_ticket *ticket)
{
	PROF_MEM struct prof_buffer_header *header;
	__u32 seq = PROF_CURSOR_SEQ(cursor);
	__u32 index;

	ticket->buffer = &lane->window[seq % PROF_CROWD_WINDOW];
	if (prof_port_atomic_load(&ticket->buffer->opened) == PROF_SEQ_TAG(seq))
		header = ticket->buffer->header;
	else /* rather than wait for whoever is opening it */
		header = prof_source_lookup(&lane->source, seq, &index);
	if (!header) {
		prof_crowd_settle(lane, ticket->buffer, PROF_PLACE_BROKEN + 1);
		return 0;
	}
	ticket->record = (PROF_MEM __u8 *)&header[1] +
			 PROF_CURSOR_COUNT(cursor) * lane->source.record_size;
	return ticket->record;
}

/*
 * Moves a full lane on to its next buffer, and takes the first place in it.
 * True if this thread did; @cursor is then that reservation.
 */
PROF_HELPER int prof_crowd_rotate(PROF_OWN struct prof_crowd_lane *lane,
				  __u64 *cursor)
{
	__u64 next = ((*cursor >> PROF_CURSOR_SHIFT) + 1) << PROF_CURSOR_SHIFT;
	PROF_MEM struct prof_buffer_header *header;
	PROF_OWN struct prof_crowd_buffer *buffer;
	struct prof_buffer_header id;
	__u32 index;

	id.seq = PROF_CURSOR_SEQ(next);
	if (prof_port_atomic_load(&lane->queue->blocked))
		prof_crowd_publish(lane->queue);
	if (id.seq - (__u32)prof_port_atomic_load(&lane->published) >=
	    PROF_CROWD_WINDOW)
		return 0;
	header = prof_source_offered(&lane->source, id.seq, &index);
	if (!header)
		return 0;
	/* Before the next buffer can be opened, whose figure must be no lower. */
	id.dropped = (__u32)(prof_port_atomic_load(&lane->part.no_buffer) +
			     prof_port_atomic_load(&lane->part.ring_full));
	if (prof_port_atomic_cas(&lane->cursor, *cursor, next + 1) != *cursor)
		return 0;

	id.lane = lane->source.lane;
	id.token = lane->part.run.token;
	id.run = prof_run_id(&lane->part.run);
	buffer = &lane->window[id.seq % PROF_CROWD_WINDOW];
	buffer->header = header;
	buffer->index = index;
	buffer->dropped = id.dropped;
	prof_port_atomic_store(&buffer->opened, PROF_SEQ_TAG(id.seq));
	prof_buffer_open(header, index, &id);
	*cursor = next;
	return 1;
}

/* As prof_part_spent(). Only a wait that @begins can renew the budget. */
PROF_HELPER __u64 prof_crowd_spent(PROF_OWN struct prof_crowd_lane *lane,
				   int begins)
{
	PROF_OWN struct prof_part *part = &lane->part;
	__u64 last, time, forgiven;

	if (!lane->source.renews)
		return prof_port_atomic_load(&part->waited);
	last = prof_port_atomic_load(&part->renewal.time);
	time = last;
	if (begins && prof_renewal_due(&lane->source, &time) &&
	    prof_port_atomic_cas(&part->renewal.time, last, time) == last)
		prof_port_atomic_store(&part->renewal.waited,
				       prof_port_atomic_load(&part->waited));
	forgiven = prof_port_atomic_load(&part->renewal.waited);
	return prof_port_atomic_load(&part->waited) - forgiven;
}

/*
 * Pauses once. Time is charged to the lane once, however many writers wait, and
 * only the one that charges it (1) looks at the host again. Negative: give up.
 */
PROF_HELPER int prof_crowd_pause(PROF_OWN struct prof_crowd_lane *lane,
				 struct prof_patience *patience)
{
	__u64 waited = prof_crowd_spent(lane, !patience->round);
	__u64 before = waited;
	__u64 until, from;

	if (!prof_be_patient(&lane->source, patience, &waited))
		return -1;
	until = prof_port_atomic_load(&lane->waited_until);
	from = patience->last - (waited - before);
	if (until > from)
		from = until;
	if (patience->last < from ||
	    prof_port_atomic_cas(&lane->waited_until, until, patience->last) !=
		    until)
		return 0;
	prof_port_atomic_add(&lane->part.waited, patience->last - from);
	return 1;
}

PROF_HELPER int prof_crowd_try(PROF_OWN struct prof_crowd_lane *lane,
			       __u64 *cursor)
{
	/* Looking first keeps a full lane's count from running into its number. */
	*cursor = prof_port_atomic_load(&lane->cursor);
	if (PROF_CURSOR_COUNT(*cursor) >= lane->source.capacity)
		return 0;
	*cursor = prof_port_atomic_add(&lane->cursor, 1);
	if (PROF_CURSOR_COUNT(*cursor) < lane->source.capacity)
		return 1;
	++*cursor;
	return 0;
}

/*
 * Counts records as dropped, where the host can see it. Stores can overtake each
 * other, so each writer looks back once; the host keeps the highest that it sees.
 */
PROF_HELPER void prof_crowd_drop(PROF_OWN struct prof_crowd_lane *lane,
				 __u64 records, int ring_full)
{
	PROF_OWN struct prof_part *part = &lane->part;
	PROF_MEM struct prof_drops *drops =
		prof_part_drops(part, &lane->source);
	PROF_OWN __u64 *count = ring_full ? &part->ring_full : &part->no_buffer;
	PROF_MEM __u32 *word = ring_full ? &drops->ring_full :
					   &drops->no_buffer;
	__u64 own = prof_port_atomic_add(count, records) + records, latest;

	prof_post(word, (__u32)own);
	latest = prof_port_atomic_load(count);
	if (latest != own)
		prof_post(word, (__u32)latest);
}

PROF_SLOW_HELPER PROF_MEM void *
prof_crowd_take(PROF_OWN struct prof_crowd_lane *lane, __u64 cursor,
		struct prof_ticket *ticket)
{
	struct prof_patience patience = { 0, 0 };
	int look = 1;

	while (look >= 0) {
		__u64 seen = cursor;

		if ((look && prof_crowd_rotate(lane, &cursor)) ||
		    prof_crowd_try(lane, &cursor))
			return prof_crowd_place(lane, cursor, ticket);
		/* If the cursor has moved, that may be all that went wrong. */
		look = cursor != seen ? 1 : prof_crowd_pause(lane, &patience);
	}
	prof_crowd_drop(lane, 1,
			prof_port_atomic_load(&lane->queue->blocked) != 0);
	return 0;
}

/*
 * Room for one record, to be written and then committed with @ticket. Null if
 * the lane is off, or if the record is lost, which has then been counted.
 */
PROF_FN PROF_MEM void *prof_crowd_reserve(PROF_OWN struct prof_crowd_lane *lane,
					  struct prof_ticket *ticket)
{
	__u64 cursor;

	if (!prof_crowd_on(lane))
		return 0;
	if (prof_crowd_try(lane, &cursor))
		return prof_crowd_place(lane, cursor, ticket);
	return prof_crowd_take(lane, cursor, ticket);
}

/*
 * Settles a place, and first stores the count if no other is open. The place
 * keeps the buffer from going out meanwhile, and any other thread from storing.
 */
PROF_HELPER void
prof_crowd_settle_shown(PROF_OWN struct prof_crowd_lane *lane,
			PROF_OWN struct prof_crowd_buffer *buffer)
{
	__u64 progress = prof_port_atomic_load(&buffer->progress), seen;

	do {
		const __u64 cursor = prof_port_atomic_load(&lane->cursor);

		if (&lane->window[PROF_CURSOR_SEQ(cursor) % PROF_CROWD_WINDOW] !=
			    buffer ||
		    PROF_CURSOR_COUNT(cursor) >= lane->source.capacity) {
			prof_crowd_settle(lane, buffer, 1);
			return;
		}
		if (progress + 1 == PROF_CURSOR_COUNT(cursor)) {
			prof_port_load_store_mb(); /* as in prof_crowd_send() */
			prof_post(&buffer->header->count,
				  PROF_CURSOR_COUNT(cursor));
		}
		seen = progress;
		progress =
			prof_port_atomic_cas(&buffer->progress, seen, seen + 1);
	} while (progress != seen);
}

PROF_FN void prof_crowd_commit(PROF_OWN struct prof_crowd_lane *lane,
			       const struct prof_ticket *ticket)
{
	prof_port_clean(ticket->record, lane->source.record_size);
	if (PROF_CROWD_SHOWS_COUNT)
		prof_crowd_settle_shown(lane, ticket->buffer);
	else
		prof_crowd_settle(lane, ticket->buffer, 1);
}

/* Any thread: closes the current buffer, which goes out with its last commit. */
PROF_SLOW_FN void prof_crowd_flush(PROF_OWN struct prof_crowd_lane *lane)
{
	__u64 cursor = prof_port_atomic_load(&lane->cursor);
	__u64 seen, empty;

	do {
		seen = cursor;
		if (PROF_CURSOR_COUNT(seen) >= lane->source.capacity)
			return;
		empty = lane->source.capacity - PROF_CURSOR_COUNT(seen);
		cursor =
			prof_port_atomic_cas(&lane->cursor, seen, seen + empty);
	} while (cursor != seen);
	prof_crowd_settle(lane,
			  &lane->window[PROF_CURSOR_SEQ(seen) %
					PROF_CROWD_WINDOW],
			  empty * (PROF_PLACE_EMPTY + 1));
}

/* Joins the queue's lanes to a run. A lane serves one at a time, and each once. */
PROF_FN int prof_crowd_begin(PROF_OWN struct prof_crowd_queue *queue, __u64 id)
{
	PROF_OWN struct prof_crowd_lane *lane;
	struct prof_run_slot run;
	int err = prof_run_find(queue->ready.producer, id, &run);

	if (err)
		return err;
	for (lane = queue->lanes; lane; lane = lane->sibling) {
		int joined = prof_part_join(&lane->part, &lane->source, &run);

		if (joined < 0)
			err = joined;
		else if (joined)
			lane->waited_until = 0;
	}
	return err;
}

/* Sees the lane's buffers out, or lost. False if a record is yet to be committed. */
PROF_HELPER int prof_crowd_leave(PROF_OWN struct prof_crowd_lane *lane)
{
	struct prof_patience patience = { 0, 0 };
	PROF_OWN struct prof_crowd_buffer *buffer;
	__u32 next_seq;

	prof_crowd_flush(lane);
	next_seq = PROF_CURSOR_SEQ(lane->cursor) + 1;
	while ((__u32)lane->published != next_seq) {
		buffer = prof_crowd_sealed(lane);
		if (!buffer)
			return 0;
		if (prof_ready_has_room(&lane->queue->ready)) {
			prof_crowd_publish(lane->queue);
		} else if (!prof_part_wait(&lane->part, &lane->source,
					   &patience)) {
			lane->part.ring_full += prof_crowd_records(buffer);
			prof_post(&buffer->header->count,
				  0); /* or salvage would find it */
			prof_crowd_pass(lane, buffer);
		}
	}
	prof_part_leave(&lane->part, &lane->source, next_seq);
	return 1;
}

/*
 * Ends a run on the queue and its lanes. Every queue ends every run.
 * -PROF_EBUSY says that a reservation is still open: commit it and try again.
 */
PROF_FN int prof_crowd_end(PROF_OWN struct prof_crowd_queue *queue, __u64 id)
{
	PROF_OWN struct prof_crowd_lane *lane;
	struct prof_totals totals;
	struct prof_run_slot run;
	__u32 lanes = 0;
	int err = 0;

	for (lane = queue->lanes; lane; lane = lane->sibling)
		if (prof_part_in(&lane->part, id) && !prof_crowd_leave(lane))
			err = -PROF_EBUSY;
	if (!err)
		err = prof_run_find(queue->ready.producer, id, &run);
	if (err)
		return err;
	for (lane = queue->lanes; lane; lane = lane->sibling)
		lanes += (__u32)prof_totals_load(&lane->source, run.token,
						 &totals);
	prof_ready_mark(&queue->ready, run.token, lanes);
	return 0;
}

#endif /* PROF_CROWD_H */
