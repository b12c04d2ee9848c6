// SPDX-License-Identifier: MIT
/*
 * Copies of buffers that were read before their delivery: by salvage, or in parts
 * by a live stream. A delivered buffer had been sealed, so it stands above them.
 * Else the longest copy counts, with the sequels that carry it on.
 */
#include <errno.h>
#include <stdlib.h>

#include "read/reader.h"

#define FEW 1024U

static bool is_overtaken(const struct prof_reader *reader,
			 const struct reader_salvaged *copy)
{
	return copy->buffer.flags & PROF_BUFFER_PARTIAL &&
	       prof_was_seen(&reader->seen, copy->stream, &copy->buffer);
}

/* A long capture has a part for each quiet second, nearly all delivered later. */
static void prune(struct prof_reader *reader)
{
	size_t kept = 0;

	for (size_t i = 0; i < reader->nr_salvaged; i++)
		if (!is_overtaken(reader, &reader->salvaged[i]))
			reader->salvaged[kept++] = reader->salvaged[i];
	reader->nr_salvaged = kept;
	reader->salvaged_pruned = kept;
}

int prof_undelivered_add(struct prof_reader *reader,
			 const struct reader_salvaged *copy)
{
	struct reader_salvaged *all;

	if (reader->nr_salvaged >= 2 * reader->salvaged_pruned + FEW)
		prune(reader);
	all = prof_array_grow(reader->salvaged, reader->nr_salvaged,
			      sizeof(*all));
	if (!all)
		return -ENOMEM;
	reader->salvaged = all;
	all[reader->nr_salvaged] = *copy;
	all[reader->nr_salvaged++].buffer.records = NULL;
	return 0;
}

static int compare_buffers(const struct reader_salvaged *left,
			   const struct reader_salvaged *right)
{
	if (left->stream != right->stream)
		return prof_compare(left->stream, right->stream);
	if (left->buffer.lane != right->buffer.lane)
		return prof_compare(left->buffer.lane, right->buffer.lane);
	return prof_compare(left->buffer.seq, right->buffer.seq);
}

static int compare_copies(const void *a, const void *b)
{
	const struct reader_salvaged *left = a, *right = b;

	return compare_buffers(left, right)				     ?:
		       prof_compare(left->first, right->first)		     ?:
		       prof_compare(right->buffer.count, left->buffer.count) ?:
		       prof_compare(right->buffer.published,
				    left->buffer.published);
}

/* @buffer's records begin at number @first. */
static void extend(struct prof_buffer *buffer, uint32_t first,
		   const struct reader_salvaged *by)
{
	buffer->count = by->first + by->buffer.count - first;
	buffer->published = by->buffer.published;
}

/* Moves the copies of one buffer that count to @to. Returns how many, or an error. */
static ssize_t settle_buffer(struct prof_reader *reader,
			     const struct reader_salvaged *copies, size_t count,
			     struct reader_salvaged *to)
{
	const struct reader_salvaged head = *copies;
	struct prof_buffer whole = head.buffer;
	size_t kept = 1;
	int counted;

	/* A sequel leads, if the buffer began in a segment that is not here. */
	if (is_overtaken(reader, &head))
		kept = 0;
	to[0] = head;
	for (size_t i = 1; i < count; i++) {
		const struct reader_salvaged *copy = &copies[i];

		if (!(copy->buffer.flags & PROF_BUFFER_PARTIAL))
			reader->streams[head.stream]
				.description.stream.duplicate_buffers++;
		if (!kept || copy->first - head.first > whole.count ||
		    copy->first - head.first + copy->buffer.count <=
			    whole.count)
			continue;
		extend(&whole, head.first, copy);
		to[kept++] = *copy;
	}
	if (!kept)
		return 0;
	counted =
		prof_reader_count(reader, head.stream, &whole, head.place.file);
	return counted > 0 ? (ssize_t)kept : counted;
}

/* How many copies from @index on are of one buffer. */
static size_t count_copies(const struct prof_reader *reader, size_t index)
{
	const struct reader_salvaged *all = reader->salvaged;
	size_t end = index + 1;

	while (end < reader->nr_salvaged &&
	       !compare_buffers(&all[index], &all[end]))
		end++;
	return end - index;
}

int prof_undelivered_settle(struct prof_reader *reader)
{
	struct reader_salvaged *all = reader->salvaged;
	size_t kept = 0, count;

	if (!all)
		return 0;
	qsort(all, reader->nr_salvaged, sizeof(*all), compare_copies);
	for (size_t i = 0; i < reader->nr_salvaged; i += count) {
		ssize_t more;

		count = count_copies(reader, i);
		more = settle_buffer(reader, &all[i], count, &all[kept]);
		if (more < 0)
			return (int)more;
		kept += more;
	}
	reader->nr_salvaged = kept;
	return 0;
}

size_t prof_undelivered_buffer(const struct prof_reader *reader, size_t index,
			       struct prof_buffer *buffer)
{
	size_t count = count_copies(reader, index);

	*buffer = reader->salvaged[index].buffer;
	extend(buffer, reader->salvaged[index].first,
	       &reader->salvaged[index + count - 1]);
	return count;
}
