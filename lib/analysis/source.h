/* SPDX-License-Identifier: MIT */
/* The stream that records come from: its collectors' kinds, times and names. */
#ifndef PROFRING_ANALYSIS_VALUES_H
#define PROFRING_ANALYSIS_VALUES_H

#include <profring/collectors.h>
#include <profring/gpu.h>
#include <profring/read.h>
#include <profring/span_reader.h>

#include "analysis/choice.h"
#include "analysis/json.h"

#define NAME_SIZE (PROF_MAX_NAME + 1)

/* One stream of a capture, and which of its kinds are the collectors'. */
struct source {
	const struct prof_reader *reader;
	const struct prof_capture_stream *stream;
	uint32_t index;
	int kind[PROF_COLLECTOR_KINDS]; /* of the stream, or -1 */
	/* Names are those of this run, at this time. */
	uint64_t serial, now_ns;
};

void source_init(struct source *source, const struct prof_reader *reader,
		 uint32_t index);

/* Which enum prof_collector_kind the stream's @kind is, or -1. */
int source_collector(const struct source *source, uint32_t kind);

uint32_t source_lanes(const struct source *source, uint32_t collector);

/* In all of the stream's runs. */
static inline uint64_t source_records(const struct source *source,
				      uint32_t collector)
{
	int kind = source->kind[collector];

	return kind < 0 ? 0 : source->stream->records[kind];
}

static inline bool source_had_on(const struct source *source,
				 const struct prof_capture_run *run,
				 uint32_t collector)
{
	return source->kind[collector] >= 0 &&
	       run->ledger.kinds >> source->kind[collector] & 1;
}

/* The name of @value in @table, or else such as "function 7". Untrusted. */
const char *source_name(const struct source *source, const char *table,
			uint64_t value, char buf[NAME_SIZE]);
json_t *source_name_json(const struct source *source, const char *table,
			 uint64_t value);

/* Null if the runtime gave it none. Untrusted. */
const char *source_core_type(const struct source *source, uint32_t core);
json_t *source_core_type_json(const struct source *source, uint32_t core);

/* Such as "core 3", or "core 3 (vector)". Untrusted. */
const char *source_core(const struct source *source, uint32_t core,
			char buf[NAME_SIZE]);

/* Whose lane of scopes that is, such as "scheduler 1". Untrusted. */
const char *source_thread(const struct source *source, uint32_t core,
			  char buf[NAME_SIZE]);

#define CLOCK_WARNING_SIZE 256

/* One for each oddity of the streams' clocks, from an *@at of 0, and then false. */
bool next_clock_warning(const struct prof_reader *reader, size_t *at,
			char text[CLOCK_WARNING_SIZE]);

static inline bool stream_has_spans(const struct prof_capture_stream *stream)
{
	return prof_span_kinds_match(stream->kinds, stream->nr_kinds);
}

static inline bool stream_has_marks(const struct prof_capture_stream *stream)
{
	return prof_gpu_kinds_match(stream->kinds, stream->nr_kinds);
}

/* Whether <profring/span_reader.h> reads the kind, and its roles say too little. */
static inline bool kind_is_spans(const struct prof_capture_stream *stream,
				 uint32_t kind)
{
	return (kind <= PROF_SPAN_KIND_RECORD && stream_has_spans(stream)) ||
	       stream_has_marks(stream);
}

/* A counter's value, from its bits. */
static inline struct prof_value span_level(uint64_t bits)
{
	return (struct prof_value){ .type = PROF_VALUE_REAL,
				    .u = bits,
				    .size = sizeof(double) };
}

/* Of a value that is a number. */
static inline double value_real(struct prof_value value)
{
	if (value.type == PROF_VALUE_REAL)
		return value.real;
	return value.type == PROF_VALUE_INT ? (double)value.i : (double)value.u;
}

/* Stops short of PROF_UNKNOWN, where a plain sum would wrap. */
static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
	return b < PROF_UNKNOWN - 1 - a ? a + b : PROF_UNKNOWN - 1;
}

/* How long after @from @to is, or 0 if it is not. */
static inline uint64_t time_between(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

#endif
