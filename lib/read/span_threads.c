// SPDX-License-Identifier: MIT
/* The records of a stream of spans, and what they say of its threads. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <profring/gpu.h>
#include <profring/read.h>

#include "base/error.h"
#include "read/spans.h"
#include "read/time.h"

static void read_mark(struct prof_span_cursor *cursor, const void *from)
{
	struct prof_span_record *record = &cursor->record;
	struct prof_span_mark mark;
	uint32_t number;

	memcpy(&mark, from, sizeof(mark));
	number = mark.tag >> PROF_SPAN_TYPE_BITS;
	record->time = mark.time;
	record->type = prof_mark_type(&mark);
	record->name = 0;
	record->value = 0;
	record->flags = 0;
	if (record->type == PROF_SPAN_THREAD) {
		record->thread = number & ~PROF_SPAN_MARKS_LOST;
		record->thread_name = 0;
		if (number & PROF_SPAN_MARKS_LOST)
			record->flags = PROF_SPAN_AFTER_LOSS;
	} else if (record->type == PROF_SPAN_THREAD_SEEN) {
		record->thread_name = number;
	} else if (record->type == PROF_SPAN_RESTATE) {
		record->value = number;
	} else {
		record->name = number;
	}
	if (cursor->repeats && record->type == PROF_SPAN_BEGIN) {
		record->flags = PROF_SPAN_REPEATED;
		cursor->repeats--;
	} else {
		cursor->repeats = MIN(record->value, PROF_SPAN_RESTATED);
	}
}

bool prof_span_next(struct prof_span_cursor *cursor,
		    const struct prof_buffer *buffer)
{
	const char *from = (const char *)buffer->records +
			   (size_t)cursor->next * buffer->record_size;

	if (cursor->next >= buffer->count)
		return false;
	cursor->next++;
	if (buffer->kind == PROF_SPAN_KIND_MARK) {
		read_mark(cursor, from);
	} else {
		memcpy(&cursor->record, from, sizeof(cursor->record));
		cursor->record.flags &= ~PROF_SPAN_REPEATED;
	}
	return true;
}

bool prof_span_buffer(const struct prof_span_reader *spans, uint32_t stream,
		      const struct prof_buffer *buffer)
{
	return spans->streams[stream].lanes &&
	       buffer->kind <= PROF_SPAN_KIND_RECORD;
}

const char *prof_span_type_name(uint32_t type)
{
	static const char *const names[] = {
		[PROF_SPAN_BEGIN] = "begin",
		[PROF_SPAN_END] = "end",
		[PROF_SPAN_INSTANT] = "instant",
		[PROF_SPAN_COUNTER] = "counter",
		[PROF_SPAN_ASYNC_BEGIN] = "async_begin",
		[PROF_SPAN_ASYNC_END] = "async_end",
		[PROF_SPAN_FLOW_BEGIN] = "flow_begin",
		[PROF_SPAN_FLOW_END] = "flow_end",
		[PROF_SPAN_WHOLE] = "whole",
		[PROF_SPAN_NOTE] = "note",
	};

	return type <= PROF_SPAN_NOTE ? names[type] : NULL;
}

const char *prof_span_label(const struct prof_reader *reader, uint32_t stream,
			    uint32_t id, char spare[PROF_SPAN_LABEL_SIZE])
{
	const char *name =
		prof_reader_name(reader, stream, PROF_NAMES_SPAN, id);

	if (name)
		return name;
	snprintf(spare, PROF_SPAN_LABEL_SIZE, "span %u", id);
	return spare;
}

static int no_memory(void)
{
	return prof_fail(-ENOMEM, "out of memory for the capture's threads");
}

static struct prof_span_thread_info *add_thread(struct prof_span_reader *spans,
						uint32_t stream, uint32_t id)
{
	uint64_t *place = prof_map_insert(&spans->index, stream, id);
	struct prof_span_thread_info *grown;

	if (place && !*place) {
		grown = prof_array_grow(spans->threads, spans->nr_threads,
					sizeof(*grown));
		if (!grown)
			return NULL;
		spans->threads = grown;
		memset(&grown[spans->nr_threads], 0, sizeof(*grown));
		*place = ++spans->nr_threads;
	}
	return place ? &spans->threads[*place - 1] : NULL;
}

static bool learn_name(struct prof_span_thread_info *thread,
		       const struct prof_span_record *record, uint64_t ns)
{
	bool ended = record->type == PROF_SPAN_THREAD_END;
	struct prof_span_life *grown;

	if (record->thread_name && record->time >= thread->named_at) {
		thread->name = record->thread_name;
		thread->named_at = record->time;
	}
	if (!ended && (record->type != PROF_SPAN_THREAD_NAME || !record->name))
		return true;
	grown = prof_array_grow(thread->lives, thread->nr_lives,
				sizeof(*grown));
	if (!grown)
		return false;
	thread->lives = grown;
	grown[thread->nr_lives++] = (struct prof_span_life){
		ns, ended ? record->thread_name : record->name, ended
	};
	return true;
}

static int compare_lives(const void *a, const void *b)
{
	const struct prof_span_life *left = a, *right = b;

	return prof_compare(left->ns, right->ns) ?: left->ended - right->ended;
}

/* A name that the program gave stands above the kernel's, until its thread ends. */
static void settle_lives(struct prof_span_thread_info *thread)
{
	uint32_t given = 0;
	size_t kept = 0;

	if (thread->nr_lives > 1)
		qsort(thread->lives, thread->nr_lives, sizeof(*thread->lives),
		      compare_lives);
	for (size_t i = 0; i < thread->nr_lives; i++) {
		struct prof_span_life life = thread->lives[i];

		if (life.ended) {
			life.name = given ?: life.name;
			thread->lives[kept++] = life;
		}
		given = life.ended ? 0 : life.name;
	}
	thread->nr_lives = kept;
	thread->name = given ?: thread->name;
}

static bool learn_owner(struct prof_span_owners *lane, uint32_t thread,
			uint64_t ns)
{
	struct prof_span_owner *grown;

	if (lane->count && lane->at[lane->count - 1].thread == thread)
		return true;
	grown = prof_array_grow(lane->at, lane->count, sizeof(*grown));
	if (!grown)
		return false;
	lane->at = grown;
	lane->at[lane->count++] = (struct prof_span_owner){ ns, thread };
	return true;
}

/*
 * Passes over the begins, ends and instants that come next, of which only the
 * latest time is wanted. With a plain clock that is of the highest stamp, if good.
 */
static void pass_marks(struct prof_span_stream *stream,
		       struct prof_span_cursor *cursor,
		       const struct prof_buffer *buffer,
		       struct prof_records *records, uint32_t *slow_until)
{
	const struct prof_span_mark *marks = buffer->records;
	uint32_t at = cursor->next;
	uint64_t ticks = 0, ns;

	if (at < *slow_until || !prof_timer_of(records)->plain)
		return;
	for (; at < buffer->count &&
	       prof_mark_type(&marks[at]) <= PROF_SPAN_INSTANT;
	     at++)
		ticks = MAX(ticks, marks[at].time);
	*slow_until = at;
	ns = prof_timer_ns(records, ticks);
	if (at == cursor->next || ns == PROF_UNKNOWN)
		return;
	stream->last_ns = MAX(stream->last_ns, ns);
	cursor->next = at;
}

static int learn(void *context, uint32_t index,
		 const struct prof_buffer *buffer)
{
	struct prof_span_reader *spans = context;
	struct prof_span_stream *stream = &spans->streams[index];
	struct prof_span_cursor cursor = { 0 };
	const struct prof_span_record *record = &cursor.record;
	struct prof_records records;
	uint32_t slow_until = 0;

	if (!prof_span_buffer(spans, index, buffer))
		return 0;
	prof_records_start(&records, spans->reader, index, buffer);
	while (prof_span_next(&cursor, buffer)) {
		struct prof_span_thread_info *thread;
		uint64_t ns = prof_timer_ns(&records, record->time);

		if (ns == PROF_UNKNOWN)
			ns = stream->last_ns;
		stream->last_ns = MAX(stream->last_ns, ns);
		if (buffer->kind == PROF_SPAN_KIND_MARK &&
		    record->type != PROF_SPAN_THREAD_SEEN) {
			pass_marks(stream, &cursor, buffer, &records,
				   &slow_until);
			continue;
		}
		thread = add_thread(spans, index, record->thread);
		if (!thread || !learn_name(thread, record, ns))
			return no_memory();
		if (buffer->kind == PROF_SPAN_KIND_MARK &&
		    !learn_owner(&stream->lanes[buffer->core], record->thread,
				 ns))
			return no_memory();
	}
	if (buffer->count && buffer->flags & PROF_BUFFER_PARTIAL)
		stream->last_ns =
			MAX(stream->last_ns, prof_records_nearby(&records));
	return 0;
}

/* Returns how many streams have spans. */
static int find_streams(struct prof_span_reader *spans, bool threads, bool gpus)
{
	const struct prof_capture_run *run;
	int found = 0;

	for (size_t i = 0; i < spans->nr_streams; i++) {
		const struct prof_capture_stream *about =
			prof_reader_stream(spans->reader, i);
		struct prof_span_stream *stream = &spans->streams[i];

		stream->gpu = gpus && prof_gpu_kinds_match(about->kinds,
							   about->nr_kinds);
		spans->nr_gpus += stream->gpu;
		if (!threads ||
		    !prof_span_kinds_match(about->kinds, about->nr_kinds))
			continue;
		stream->lanes = calloc(about->kinds[PROF_SPAN_KIND_MARK].lanes,
				       sizeof(*stream->lanes));
		if (!stream->lanes)
			return no_memory();
		stream->nr_lanes = about->kinds[PROF_SPAN_KIND_MARK].lanes;
		found++;
	}
	for (size_t i = 0; found && (run = prof_reader_run(spans->reader, i));
	     i++) {
		struct prof_span_stream *stream = &spans->streams[run->stream];

		/* A span that never ended was open when the last run began. */
		if (run->begin_ns != PROF_UNKNOWN)
			stream->last_ns = MAX(stream->last_ns, run->begin_ns);
		if (run->flags & PROF_RUN_SALVAGED &&
		    run->end_ns != PROF_UNKNOWN)
			stream->last_ns = MAX(stream->last_ns, run->end_ns);
		stream->lossy |= run->ledger.verdict == PROF_VERDICT_LOSSY;
	}
	return found;
}

static int open_spans(const struct prof_reader *reader, bool threads, bool gpus,
		      struct prof_span_reader **out)
{
	struct prof_span_reader *spans = calloc(1, sizeof(*spans));
	const struct prof_walk walk = { sizeof(walk), learn, NULL, spans };
	size_t count = prof_reader_info(reader)->streams;
	int err;

	if (spans)
		spans->streams = calloc(count + 1, sizeof(*spans->streams));
	if (!spans || !spans->streams) {
		free(spans);
		return no_memory();
	}
	spans->reader = reader;
	spans->nr_streams = count;
	err = find_streams(spans, threads, gpus);
	if (err > 0)
		err = prof_reader_walk(reader, &walk);
	for (size_t i = 0; i < spans->nr_threads; i++)
		settle_lives(&spans->threads[i]);
	if (err)
		prof_span_reader_close(spans);
	else
		*out = spans;
	return err;
}

int prof_span_reader_open(const struct prof_reader *reader,
			  struct prof_span_reader **out)
{
	return open_spans(reader, true, true, out);
}

int prof_span_reader_open_only(const struct prof_reader *reader, bool gpus,
			       struct prof_span_reader **out)
{
	return open_spans(reader, !gpus, gpus, out);
}

void prof_span_reader_close(struct prof_span_reader *spans)
{
	if (!spans)
		return;
	for (size_t i = 0; i < spans->nr_streams; i++) {
		for (uint32_t core = 0; core < spans->streams[i].nr_lanes;
		     core++)
			free(spans->streams[i].lanes[core].at);
		free(spans->streams[i].lanes);
	}
	for (size_t i = 0; i < spans->nr_threads; i++)
		free(spans->threads[i].lives);
	prof_map_free(&spans->index);
	free(spans->threads);
	free(spans->streams);
	free(spans);
}

size_t prof_span_reader_threads(const struct prof_span_reader *spans)
{
	return spans->nr_threads;
}

struct prof_span_life prof_span_find_life(const struct prof_span_reader *spans,
					  uint32_t stream, uint32_t id,
					  uint64_t ns)
{
	const uint64_t *place = prof_map_find(&spans->index, stream, id);
	const struct prof_span_thread_info *thread;
	struct prof_span_life life = { 0 };
	size_t low = 0, high;

	if (!place)
		return life;
	thread = &spans->threads[*place - 1];
	for (high = thread->nr_lives; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (thread->lives[middle].ns < ns)
			low = middle + 1;
		else
			high = middle;
	}
	life.name = thread->name;
	if (low < thread->nr_lives)
		life = thread->lives[low];
	life.since_ns = low ? thread->lives[low - 1].ns + 1 : 0;
	return life;
}

const char *prof_span_thread_name(const struct prof_span_reader *spans,
				  uint32_t stream, uint32_t thread, uint64_t ns)
{
	uint32_t name = prof_span_find_life(spans, stream, thread, ns).name;

	return name ? prof_reader_name(spans->reader, stream, PROF_NAMES_SPAN,
				       name) :
		      NULL;
}

uint32_t prof_span_lane_owner(const struct prof_span_reader *spans,
			      uint32_t stream, uint32_t core, uint64_t ns)
{
	const struct prof_span_owners *lane;
	size_t low = 0, high;

	if (stream >= spans->nr_streams ||
	    core >= spans->streams[stream].nr_lanes)
		return 0;
	lane = &spans->streams[stream].lanes[core];
	for (high = lane->count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (lane->at[middle].since_ns <= ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? lane->at[low - 1].thread : 0;
}
