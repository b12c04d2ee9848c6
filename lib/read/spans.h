/* SPDX-License-Identifier: MIT */
#ifndef PROF_READ_SPANS_H
#define PROF_READ_SPANS_H

#include <profring/span_reader.h>

#include "base/map.h"

/* One of the threads that have had an id. */
struct prof_span_life {
	uint64_t ns; /* when it ended, if it has */
	uint32_t name;
	bool ended;
	uint64_t since_ns; /* set by prof_span_find_life() */
};

/* All the threads that have had one id. */
struct prof_span_thread_info {
	/* Each one that was seen to end, in turn; at first also each naming. */
	struct prof_span_life *lives;
	size_t nr_lives;
	uint64_t named_at; /* ticks */
	uint32_t name; /* of the one after those */
};

/* The threads that have had one lane, in turn. */
struct prof_span_owners {
	struct prof_span_owner {
		uint64_t since_ns;
		uint32_t thread;
	} * at;
	size_t count;
};

struct prof_span_stream {
	struct prof_span_owners *lanes; /* by core; null if it has no spans */
	uint32_t nr_lanes;
	bool gpu; /* it has the marks of warps instead */
	bool lossy; /* records are known to be missing */
	uint64_t last_ns;
};

struct prof_span_reader {
	const struct prof_reader *reader;
	struct prof_span_stream *streams;
	size_t nr_streams;
	struct prof_map index; /* stream and id, to a place in @threads plus 1 */
	struct prof_span_thread_info *threads;
	size_t nr_threads;
	size_t nr_gpus;
};

static inline uint32_t prof_mark_type(const struct prof_span_mark *mark)
{
	return mark->tag % (1U << PROF_SPAN_TYPE_BITS);
}

/* As prof_span_reader_open(), for the streams of GPUs alone, or for the others. */
int prof_span_reader_open_only(const struct prof_reader *reader, bool gpus,
			       struct prof_span_reader **out);

/* The thread that had the @id at @ns. All is zero for an id that is not known. */
struct prof_span_life prof_span_find_life(const struct prof_span_reader *spans,
					  uint32_t stream, uint32_t id,
					  uint64_t ns);

#endif /* PROF_READ_SPANS_H */
