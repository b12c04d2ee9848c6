// SPDX-License-Identifier: MIT
/*
 * What the boundaries of the segments that are here say of those that are not:
 * the runs that went with them, and the records of runs that span them.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "read/reader.h"

/* How many records of a run had been written by a boundary. */
struct reader_mark {
	uint64_t serial;
	uint64_t segment; /* that follows the boundary */
	uint64_t records;
	uint32_t stream;
	bool begins; /* it stands in that segment, and not in the one before */
};

static int add_mark(struct prof_reader *reader, const struct reader_mark *mark)
{
	struct reader_mark *marks = prof_array_grow(reader->marks,
						    reader->nr_marks,
						    sizeof(*marks));

	if (!marks)
		return -ENOMEM;
	reader->marks = marks;
	marks[reader->nr_marks++] = *mark;
	return 0;
}

int prof_segments_note(struct prof_reader *reader, uint32_t index,
		       struct reader_file *file, struct prof_cursor *cursor)
{
	struct reader_stream *stream = &reader->streams[index];
	struct reader_mark mark = { .segment = prof_get(cursor),
				    .stream = index };
	uint64_t flags = prof_get(cursor);
	uint64_t runs = prof_get(cursor);
	uint64_t open = prof_get(cursor);
	int err = 0;

	mark.begins = !(flags & PROF_BOUNDARY_END);
	while (!err && open-- && !cursor->bad) {
		mark.serial = prof_get(cursor);
		mark.records = prof_get(cursor);
		err = cursor->bad ? 0 : add_mark(reader, &mark);
	}
	if (err || cursor->bad)
		return err ?: -EBADMSG;
	file->segment = true;
	if (!mark.begins) {
		file->cut = false;
		return 0;
	}
	if (!prof_map_insert(&reader->segments, index, mark.segment))
		return -ENOMEM;
	if (!stream->segmented || mark.segment < stream->first_segment) {
		stream->first_segment = mark.segment;
		stream->runs_before = runs;
	}
	stream->segmented = true;
	if (flags & PROF_BOUNDARY_TRUNCATED)
		stream->description.stream.flags |= PROF_CAPTURE_TRUNCATED;
	return 0;
}

static int compare_marks(const void *a, const void *b)
{
	const struct reader_mark *left = a, *right = b;

	return prof_compare(left->stream, right->stream)	   ?:
		       prof_compare(left->serial, right->serial)   ?:
		       prof_compare(left->segment, right->segment) ?:
		       left->begins - right->begins;
}

/* The marks of one run. Returns how many of its records lie between them. */
static uint64_t count_gaps(const struct prof_reader *reader,
			   const struct reader_mark *mark,
			   const struct reader_mark *end)
{
	uint64_t absent = 0, reached = 0;

	for (; mark < end; mark++) {
		if (mark->begins && mark->records > reached &&
		    !prof_map_find(&reader->segments, mark->stream,
				   mark->segment - 1))
			absent += mark->records - reached;
		reached = MAX(reached, mark->records);
	}
	return absent;
}

static void count_absent(struct prof_reader *reader)
{
	struct reader_mark *first = reader->marks, *end;
	const struct reader_mark *last = first + reader->nr_marks;

	qsort(first, reader->nr_marks, sizeof(*first), compare_marks);
	for (; first < last; first = end) {
		const uint64_t *index = prof_map_find(&reader->run_ids,
						      first->stream,
						      first->serial);
		struct reader_run *run = index ? &reader->runs[*index] : NULL;

		for (end = first; end < last && end->stream == first->stream &&
				  end->serial == first->serial;
		     end++)
			;
		if (!run)
			continue;
		run->absent = count_gaps(reader, first, end);
		run->found.overwritten =
			MAX(run->found.overwritten, run->absent);
	}
}

void prof_segments_settle(struct prof_reader *reader)
{
	if (reader->nr_marks)
		count_absent(reader);
	for (size_t i = 0; i < reader->info.streams; i++) {
		struct reader_stream *own = &reader->streams[i];

		own->description.stream.dropped_segments = own->first_segment;
		own->description.stream.dropped_runs = own->runs_before;
		own->runs = MAX(own->runs, own->runs_before);
	}
	for (size_t i = 0; i < reader->info.runs; i++) {
		const struct prof_capture_run *run = &reader->runs[i].run;
		struct reader_stream *own = &reader->streams[run->stream];

		if (run->ledger.serial <= own->runs_before)
			own->description.stream.dropped_runs--;
	}
	/* The part before a truncation has no boundary to show that it is here. */
	for (size_t i = 0; i < reader->info.streams; i++) {
		struct prof_capture_stream *stream =
			&reader->streams[i].description.stream;

		if (stream->flags & PROF_CAPTURE_TRUNCATED)
			stream->dropped_segments = 0;
	}
}
