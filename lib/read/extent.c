// SPDX-License-Identifier: MIT
/* When the first and the last record happened, by each lane's outer buffers. */
#include <errno.h>
#include <sys/param.h>

#include "base/error.h"
#include "read/reader.h"

struct reader_ends {
	uint32_t stream;
	uint64_t first_seq, last_seq;
	struct reader_place first, last;
};

int prof_extent_note(struct prof_reader *reader, uint32_t stream,
		     const struct prof_buffer *buffer,
		     const struct reader_place *place)
{
	uint64_t *slot =
		prof_map_insert(&reader->lane_ends, stream, buffer->lane);
	struct reader_ends *ends = reader->ends;

	if (!slot)
		return -ENOMEM;
	if (!*slot) {
		ends = prof_array_grow(ends, reader->nr_ends, sizeof(*ends));
		if (!ends)
			return -ENOMEM;
		reader->ends = ends;
		ends[reader->nr_ends] =
			(struct reader_ends){ .stream = stream,
					      .first_seq = buffer->seq,
					      .first = *place };
		*slot = ++reader->nr_ends;
	}
	ends += *slot - 1;
	if (buffer->seq < ends->first_seq) {
		ends->first_seq = buffer->seq;
		ends->first = *place;
	}
	if (buffer->seq >= ends->last_seq) {
		ends->last_seq = buffer->seq;
		ends->last = *place;
	}
	return 0;
}

static int widen(const struct prof_reader *reader, struct prof_scan *scan,
		 uint32_t stream, const struct reader_place *place,
		 struct prof_extent *extent)
{
	const struct prof_description *about =
		&reader->streams[stream].description;
	struct prof_interval time;
	struct prof_buffer buffer;
	struct prof_piece piece;
	struct prof_roles roles;
	int err = prof_reader_fetch(reader, scan, place, &piece);

	if (err || about->stream.flags & PROF_CAPTURE_AUXILIARY ||
	    !prof_decode_buffer(about, piece.payload, piece.frame.size,
				&buffer))
		return err;
	prof_roles_find(&roles, &about->stream.kinds[buffer.kind]);
	if (!roles.time && !roles.end && !buffer.published)
		return 0;
	time = prof_buffer_extent(reader, stream, &buffer);
	if (!time.estimated)
		extent->first_ns = MIN(extent->first_ns, time.start_ns);
	extent->last_ns = MAX(extent->last_ns, time.end_ns);
	return 0;
}

int prof_reader_extent(const struct prof_reader *reader,
		       struct prof_extent *extent)
{
	const struct reader_ends *ends = reader->ends;
	struct prof_scan scan = { 0 };
	int err = 0;

	*extent = (struct prof_extent){ .first_ns = PROF_UNKNOWN };
	/* All the first ones before the last, as they tend to share a PACK. */
	for (size_t i = 0; !err && i < reader->nr_ends; i++)
		err = widen(reader, &scan, ends[i].stream, &ends[i].first,
			    extent);
	for (size_t i = 0; !err && i < reader->nr_ends; i++)
		err = widen(reader, &scan, ends[i].stream, &ends[i].last,
			    extent);
	prof_scan_close(&scan);
	return err;
}
