// SPDX-License-Identifier: MIT
/* Follows each lane of spans through a capture, and deals its records out. */
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/sized.h"
#include "read/span_walk.h"
#include "read/time.h"

/* A thread's spans in one category. It lives while any is open. */
struct track {
	struct prof_span_stack stack;
	uint32_t thread;
	uint32_t category;

	LIST_ENTRY(track) link;
};

struct prof_span_lane {
	uint64_t next_seq;
	uint64_t furthest; /* that @next_seq has been */
	uint64_t good_ns; /* its last time that had no flaw */
	uint64_t serial;
	uint32_t dropped; /* as its last buffer told */
	bool begun;
	bool full; /* its last buffer was, so it may have found no other */
	bool partial; /* its last buffer was */
	bool gap; /* records are missing, and no buffer has restated since */
	uint32_t owner; /* of a lane of marks, whose spans are in @own */
	struct prof_span_stack own;
	LIST_HEAD(, track) tracks; /* of a lane of other records */
};

/* How long a thread's open spans lasted at least, if no record is missing. */
static uint64_t last_alive(const struct prof_span_walker *walker,
			   uint32_t stream, uint32_t thread, uint64_t seen_ns)
{
	return prof_span_find_life(walker->spans, stream, thread, seen_ns).ns ?:
		       MAX(seen_ns, walker->spans->streams[stream].last_ns);
}

/* No more of the stack's records will come. */
static void give_up(struct prof_span_walker *walker,
		    struct prof_span_stack *stack, bool lost)
{
	if (stack->count && !lost)
		stack->now_ns = last_alive(walker, stack->frames->item.stream,
					   stack->frames->item.thread,
					   stack->now_ns);
	prof_span_unwind(stack, 0, lost ? PROF_SPAN_END_LOST : 0);
}

static uint64_t track_key(uint32_t thread, uint32_t category)
{
	return (uint64_t)thread << 32 | category;
}

static struct track *find_track(struct prof_span_walker *walker,
				struct prof_span_lane *lane,
				const struct prof_span_item *item)
{
	uint64_t *place =
		prof_map_insert(&walker->tracks, (uintptr_t)lane,
				track_key(item->thread, item->category));
	struct track *track;

	if (place && *place)
		return (struct track *)(uintptr_t)*place;
	track = place ? calloc(1, sizeof(*track)) : NULL;
	if (!track) {
		prof_span_output_no_memory(&walker->output);
		return NULL;
	}
	track->stack.output = &walker->output;
	track->thread = item->thread;
	track->category = item->category;
	LIST_INSERT_HEAD(&lane->tracks, track, link);
	*place = (uintptr_t)track;
	return track;
}

static void drop_track(struct prof_span_walker *walker,
		       struct prof_span_lane *lane, struct track *track)
{
	prof_map_take(&walker->tracks, (uintptr_t)lane,
		      track_key(track->thread, track->category));
	LIST_REMOVE(track, link);
	prof_span_stack_free(&track->stack);
	free(track);
}

/* Of one @thread, or with 0 of all. */
static void give_up_tracks(struct prof_span_walker *walker,
			   struct prof_span_lane *lane, uint32_t thread,
			   bool lost)
{
	struct track *track, *next;

	for (track = LIST_FIRST(&lane->tracks); track; track = next) {
		next = LIST_NEXT(track, link);
		if (thread && track->thread != thread)
			continue;
		give_up(walker, &track->stack, lost);
		drop_track(walker, lane, track);
	}
}

/* Gives @item the time of @ticks, or else the last one that was good. */
static void stamp(struct prof_span_walker *walker, struct prof_span_lane *lane,
		  struct prof_span_item *item, uint64_t ticks)
{
	uint64_t ns = prof_timer_ns(&walker->records, ticks);

	item->flags = ns == PROF_UNKNOWN ? PROF_SPAN_UNTIMED : 0;
	if (!item->flags)
		lane->good_ns = ns;
	else if (!lane->good_ns)
		lane->good_ns = prof_records_nearby(&walker->records);
	item->start_ns = lane->good_ns;
	item->end_ns = item->start_ns;
}

static void nest(struct prof_span_stack *stack, struct prof_span_item *item,
		 uint64_t ticks)
{
	if (item->type == PROF_SPAN_BEGIN) {
		prof_span_push(stack, item, ticks);
	} else if (item->type == PROF_SPAN_END) {
		prof_span_pop(stack, item);
	} else {
		prof_span_place(stack, item);
		prof_span_output(stack->output, item);
	}
}

/* Keeps the open spans that the buffer restates, and opens those that we missed. */
static void restate(struct prof_span_lane *lane, struct prof_span_item *item,
		    uint32_t depth, struct prof_span_cursor *cursor,
		    const struct prof_buffer *buffer,
		    struct prof_span_walker *walker)
{
	const struct prof_span_record *record = &cursor->record;
	struct prof_span_stack *stack = &lane->own;
	uint32_t lost = lane->gap ? PROF_SPAN_END_LOST : 0;
	bool missed = lane->gap;
	uint32_t at = 0;

	for (; cursor->repeats && prof_span_next(cursor, buffer) &&
	       record->flags & PROF_SPAN_REPEATED;
	     at++) {
		if (at < stack->count && stack->frames[at].item.depth == at &&
		    stack->frames[at].ticks == record->time &&
		    stack->frames[at].item.name == record->name)
			continue;
		prof_span_unwind(stack, at, lost);
		stack->depth = at;
		item->name = record->name;
		stamp(walker, lane, item, record->time);
		prof_span_push(stack, item, record->time);
		missed = true;
	}
	/* Those too deep to be restated are believed only if nothing is missing. */
	if (missed || stack->depth != depth) {
		prof_span_unwind(stack, at, lost);
		prof_span_doubt(stack);
	}
	stack->depth = depth;
	lane->gap = false;
}

/* Of a span that holds no others. */
static void set_end(struct prof_span_item *item, uint64_t ns, uint32_t flags)
{
	item->flags |= flags;
	if (ns + PROF_SPAN_DISORDER_NS < item->start_ns)
		item->flags |= PROF_SPAN_UNTIMED;
	item->end_ns = item->flags ? item->start_ns : MAX(item->start_ns, ns);
	item->added_ns = item->end_ns - item->start_ns;
	item->self_ns = item->flags ? PROF_UNKNOWN : item->added_ns;
}

static void pair_async(struct prof_span_walker *walker,
		       struct prof_span_item *item)
{
	struct prof_span_item *first, *begin = item, *end = item;
	uint64_t *place =
		prof_map_insert(&walker->halves, item->stream, item->value);

	first = place ? (struct prof_span_item *)(uintptr_t)*place : NULL;
	if (!first) {
		first = place ? malloc(sizeof(*first)) : NULL;
		if (first) {
			*first = *item;
			*place = (uintptr_t)first;
		} else {
			prof_span_output_no_memory(&walker->output);
		}
		return;
	}
	if (first->type == item->type) {
		item->type = PROF_SPAN_ASYNC_END;
		item->flags = PROF_SPAN_UNMATCHED;
		prof_span_output(&walker->output, item);
		return;
	}
	*(first->type == PROF_SPAN_ASYNC_BEGIN ? &begin : &end) = first;
	begin->type = PROF_SPAN_ASYNC_END;
	set_end(begin, end->start_ns, end->flags);
	prof_span_output(&walker->output, begin);
	prof_map_take(&walker->halves, item->stream, item->value);
	free(first);
}

static void put_whole(struct prof_span_walker *walker,
		      struct prof_span_item *item)
{
	uint64_t start_ns = prof_timer_ns(&walker->records, item->value);
	uint64_t end_ns = item->start_ns;

	if (start_ns > end_ns + PROF_SPAN_DISORDER_NS)
		item->flags = PROF_SPAN_UNTIMED;
	item->start_ns = MIN(start_ns, end_ns);
	item->end_ns = item->start_ns;
	item->value = 0;
	item->type = PROF_SPAN_BEGIN;
	prof_span_output(&walker->output, item);
	item->type = PROF_SPAN_END;
	set_end(item, end_ns, 0);
	prof_span_output(&walker->output, item);
}

static void take_record(struct prof_span_walker *walker,
			struct prof_span_lane *lane,
			struct prof_span_item *item,
			const struct prof_span_record *record)
{
	struct track *track;

	if (record->flags & PROF_SPAN_AFTER_LOSS)
		give_up_tracks(walker, lane, item->thread, true);
	switch (item->type) {
	case PROF_SPAN_BEGIN:
	case PROF_SPAN_END:
	case PROF_SPAN_INSTANT:
		track = find_track(walker, lane, item);
		if (!track)
			break;
		nest(&track->stack, item, record->time);
		if (!track->stack.count)
			drop_track(walker, lane, track);
		break;
	case PROF_SPAN_ASYNC_BEGIN:
	case PROF_SPAN_ASYNC_END:
		pair_async(walker, item);
		break;
	case PROF_SPAN_WHOLE:
		put_whole(walker, item);
		break;
	case PROF_SPAN_THREAD_END:
		give_up_tracks(walker, lane, item->thread, false);
		break;
	case PROF_SPAN_COUNTER:
	case PROF_SPAN_FLOW_BEGIN:
	case PROF_SPAN_FLOW_END:
	case PROF_SPAN_NOTE:
		prof_span_output(&walker->output, item);
		break;
	}
}

static void change_owner(struct prof_span_walker *walker,
			 struct prof_span_lane *lane, uint32_t thread)
{
	give_up(walker, &lane->own, lane->gap);
	lane->own.now_ns = 0;
	lane->owner = thread;
}

static struct prof_span_lane *find_lane(struct prof_span_walker *walker,
					uint32_t stream, uint32_t index)
{
	if (!walker->lanes[stream])
		walker->lanes[stream] =
			calloc(prof_reader_stream(walker->spans->reader, stream)
				       ->lanes,
			       sizeof(struct prof_span_lane));
	if (walker->lanes[stream])
		return &walker->lanes[stream][index];
	prof_span_output_no_memory(&walker->output);
	return NULL;
}

static void follow(struct prof_span_walker *walker, struct prof_span_lane *lane,
		   const struct prof_kind *kind,
		   const struct prof_buffer *buffer)
{
	uint64_t used = (buffer->count + 1ULL) * buffer->record_size;
	bool skipped = lane->begun && buffer->seq != lane->next_seq;

	/* A later one was delivered, so the rest of that part was too. */
	skipped |= lane->partial && !lane->full &&
		   !(buffer->flags & PROF_BUFFER_PARTIAL);
	lane->partial = buffer->flags & PROF_BUFFER_PARTIAL;
	/* Files can be given in any order, and then time goes back. */
	if (buffer->seq < lane->next_seq) {
		give_up(walker, &lane->own, true);
		lane->own.now_ns = 0;
	}
	if (lane->serial != buffer->serial)
		lane->dropped = 0;
	lane->gap |= skipped || buffer->dropped != lane->dropped;
	lane->begun = true;
	lane->full = used + sizeof(struct prof_buffer_header) >
		     kind->buffer_size;
	lane->next_seq = buffer->seq + 1;
	lane->furthest = MAX(lane->furthest, lane->next_seq);
	lane->serial = buffer->serial;
	lane->dropped = buffer->dropped;
	lane->own.output = &walker->output;
	/* What a thread drops here, its next record tells. */
	if (buffer->kind == PROF_SPAN_KIND_RECORD && skipped)
		give_up_tracks(walker, lane, 0, true);
}

/* Takes the owner's begins and ends that come next, as far as nothing is odd. */
static void take_usual(struct prof_span_walker *walker,
		       struct prof_span_lane *lane,
		       struct prof_span_cursor *cursor, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	const struct prof_span_item like = {
		.stream = stream,
		.thread = lane->owner,
		.run = buffer->serial ? buffer->run : PROF_UNKNOWN,
	};
	const struct prof_span_mark *marks = buffer->records;
	uint32_t at = cursor->next;

	for (; at < buffer->count && !walker->output.err; at++) {
		const struct prof_span_mark *mark = &marks[at];
		uint32_t type = prof_mark_type(mark);
		uint64_t ns = prof_timer_ns(&walker->records, mark->time);

		if (ns == PROF_UNKNOWN ||
		    !(type == PROF_SPAN_BEGIN ?
			      prof_span_try_push(&lane->own, &like,
						 mark->tag >>
							 PROF_SPAN_TYPE_BITS,
						 mark->time, ns) :
			      type == PROF_SPAN_END &&
				      prof_span_try_pop(&lane->own, ns)))
			break;
		lane->good_ns = ns;
	}
	cursor->next = at;
}

static int take_buffer(void *context, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	struct prof_span_walker *walker = context;
	const struct prof_reader *reader = walker->spans->reader;
	struct prof_span_cursor cursor = { 0 };
	const struct prof_span_record *record = &cursor.record;
	struct prof_span_lane *lane;

	if (walker->spans->streams[stream].gpu)
		return prof_gpu_walk_buffer(walker, stream, buffer);
	if (!prof_span_buffer(walker->spans, stream, buffer))
		return 0;
	prof_records_start(&walker->records, reader, stream, buffer);
	lane = find_lane(walker, stream, buffer->lane);
	if (lane)
		follow(walker, lane,
		       &prof_reader_stream(reader, stream)->kinds[buffer->kind],
		       buffer);
	while (lane && !walker->output.err && prof_span_next(&cursor, buffer)) {
		struct prof_span_item item = {
			.type = record->type,
			.stream = stream,
			.thread = record->thread,
			.name = record->name,
			.category = record->category,
			.run = buffer->serial ? buffer->run : PROF_UNKNOWN,
			.value = record->value,
		};

		lane->gap |= record->flags & PROF_SPAN_AFTER_LOSS;
		if (buffer->kind == PROF_SPAN_KIND_RECORD ||
		    item.type <= PROF_SPAN_INSTANT)
			stamp(walker, lane, &item, record->time);
		if (buffer->kind == PROF_SPAN_KIND_RECORD) {
			take_record(walker, lane, &item, record);
		} else if (item.thread != lane->owner) {
			change_owner(walker, lane, item.thread);
		} else if (item.type == PROF_SPAN_RESTATE) {
			item.value = 0;
			restate(lane, &item, record->value, &cursor, buffer,
				walker);
		} else if (item.type && item.type <= PROF_SPAN_INSTANT) {
			nest(&lane->own, &item, record->time);
			if (!cursor.repeats)
				take_usual(walker, lane, &cursor, stream,
					   buffer);
		}
	}
	return walker->output.err;
}

/* What a lane lost after its last buffer of a run, only the ledger tells, if any. */
static int take_run(void *context, const struct prof_capture_run *run,
		    const struct prof_counts *counts)
{
	struct prof_span_walker *walker = context;
	struct prof_span_lane *lanes = walker->lanes[run->stream];
	uint32_t count =
		prof_reader_stream(walker->spans->reader, run->stream)->lanes;
	uint32_t marks = walker->spans->streams[run->stream].nr_lanes;

	prof_gpu_walk_run(walker, run);
	for (uint32_t i = 0; lanes && i < count; i++) {
		uint64_t told = lanes[i].serial == run->ledger.serial ?
					lanes[i].dropped :
					0;

		/* A later buffer of marks has told of it, and restated. */
		if ((i >= marks || lanes[i].serial <= run->ledger.serial) &&
		    counts[i].produced != PROF_UNKNOWN &&
		    counts[i].produced - counts[i].delivered -
				    counts[i].lost[PROF_LOST_OVERWRITTEN] >
			    told)
			lanes[i].gap = true;
		if (lanes[i].serial == run->ledger.serial && lanes[i].full &&
		    counts[i].produced == PROF_UNKNOWN)
			lanes[i].gap = true;
	}
	return 0;
}

static void finish_halves(struct prof_span_walker *walker)
{
	for (size_t i = 0; i < walker->halves.capacity; i++) {
		const struct prof_map_slot *slot = &walker->halves.slots[i];
		struct prof_span_item *item =
			(struct prof_span_item *)(uintptr_t)slot->value;

		if (!slot->used || !item)
			continue;
		item->flags = PROF_SPAN_UNMATCHED;
		if (item->type == PROF_SPAN_ASYNC_BEGIN) {
			item->flags = PROF_SPAN_UNFINISHED;
			item->end_ns =
				walker->spans->streams[item->stream].last_ns;
		}
		/* Its end may be on any lane. */
		if (item->flags == PROF_SPAN_UNFINISHED &&
		    walker->spans->streams[item->stream].lossy) {
			item->flags |= PROF_SPAN_END_LOST;
			item->end_ns = item->start_ns;
		}
		item->type = PROF_SPAN_ASYNC_END;
		item->self_ns = PROF_UNKNOWN;
		prof_span_output(&walker->output, item);
		free(item);
	}
	prof_map_free(&walker->halves);
}

static void finish_lanes(struct prof_span_walker *walker, uint32_t stream)
{
	struct prof_span_lane *lanes = walker->lanes[stream];
	uint32_t count =
		prof_reader_stream(walker->spans->reader, stream)->lanes;

	for (uint32_t i = 0; lanes && i < count; i++) {
		lanes[i].gap |= lanes[i].next_seq < lanes[i].furthest;
		give_up(walker, &lanes[i].own, lanes[i].gap);
		give_up_tracks(walker, &lanes[i], 0, lanes[i].gap);
		prof_span_stack_free(&lanes[i].own);
	}
	free(lanes);
}

int prof_span_walker_start(struct prof_span_walker *walker,
			   struct prof_walk *walk)
{
	*walk = (struct prof_walk){ sizeof(*walk), take_buffer, take_run,
				    walker };
	walker->lanes = calloc(walker->spans->nr_streams, sizeof(void *));
	if (!walker->lanes)
		prof_span_output_no_memory(&walker->output);
	return walker->output.err;
}

int prof_span_walker_finish(struct prof_span_walker *walker, int err)
{
	walker->output.err = err;
	for (size_t i = 0; walker->lanes && i < walker->spans->nr_streams; i++)
		finish_lanes(walker, i);
	finish_halves(walker);
	prof_gpu_walk_finish(walker);
	prof_map_free(&walker->tracks);
	free(walker->lanes);
	walker->lanes = NULL;
	return walker->output.err;
}

/* Another walk's callbacks, before the spans of a buffer and after those of a run. */
struct both {
	struct prof_span_walker walker;
	struct prof_walk other;
};

static int both_buffer(void *context, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	struct both *both = context;
	int err = both->other.buffer ? both->other.buffer(both->other.context,
							  stream, buffer) :
				       0;

	return err ?: take_buffer(&both->walker, stream, buffer);
}

static int both_run(void *context, const struct prof_capture_run *run,
		    const struct prof_counts *counts)
{
	struct both *both = context;
	int err = take_run(&both->walker, run, counts);

	if (err || !both->other.run)
		return err;
	return both->other.run(both->other.context, run, counts);
}

int prof_span_reader_walk_with(const struct prof_span_reader *spans,
			       int (*visit)(void *context,
					    const struct prof_span_item *item),
			       void *context, const struct prof_walk *other)
{
	struct both both = { .walker = { .spans = spans,
					 .output = { visit, context } } };
	struct prof_walk walk;
	int err;

	if (!spans->nr_threads && !spans->nr_gpus)
		return other ? prof_reader_walk(spans->reader, other) : 0;
	err = prof_span_walker_start(&both.walker, &walk);
	if (!err && other) {
		err = prof_read_sized(&both.other, other, prof_walk, context);
		walk = (struct prof_walk){ sizeof(walk), both_buffer, both_run,
					   &both };
	}
	err = err ?: prof_reader_walk(spans->reader, &walk);
	return prof_span_walker_finish(&both.walker, err);
}

int prof_span_reader_walk(const struct prof_span_reader *spans,
			  int (*visit)(void *context,
				       const struct prof_span_item *item),
			  void *context)
{
	return prof_span_reader_walk_with(spans, visit, context, NULL);
}
