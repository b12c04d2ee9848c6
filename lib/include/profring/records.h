/* SPDX-License-Identifier: MIT */
/* The fields of a record, read by their schema. */
#ifndef PROFRING_EXPORT_VALUE_H
#define PROFRING_EXPORT_VALUE_H

#include <profring/span_reader.h>

#define NUMBER_SIZE 32

enum value_type {
	VALUE_UINT,
	VALUE_INT,
	VALUE_REAL,
	VALUE_TEXT, /* untrusted */
	VALUE_BYTES,
};

struct value {
	enum value_type type;
	union {
		uint64_t u;
		int64_t i;
		double real;
		const char *data;
	};
	size_t size; /* of @data; of a real, the bytes that it had */
};

static inline struct value value_uint(uint64_t number)
{
	return (struct value){ .type = VALUE_UINT, .u = number };
}

/* Up to a NUL or @max bytes. */
struct value value_text(const char *text, size_t max);

/* Room for the whole of @value as text. */
static inline size_t value_room(struct value value)
{
	return NUMBER_SIZE + (value.type >= VALUE_TEXT ? 3 * value.size : 0);
}

/* How many values a field has. Text and bytes are one. */
uint32_t field_values(const struct prof_field *field);
struct value field_value(const struct prof_field *field, const void *record,
			 uint32_t index);

static inline bool field_is_named(const struct prof_field *field)
{
	return field->names && field->type < PROF_F32 && field->count <= 1;
}

/* What the capture, or else the collectors, call a value. Null if nothing. */
const char *value_name(const struct prof_reader *reader, uint32_t stream,
		       const char *table, uint64_t value);
const char *field_name(const struct prof_reader *reader, uint32_t stream,
		       const struct prof_field *field, const void *record);

static inline bool stream_has_spans(const struct prof_capture_stream *stream)
{
	return prof_span_kinds_match(stream->kinds, stream->nr_kinds);
}

/* A name in a stream of spans, or else such as "span 7". */
#define SPAN_NAME_SIZE (2 * NUMBER_SIZE)
const char *span_name(const struct prof_reader *reader, uint32_t stream,
		      uint32_t id, char buf[SPAN_NAME_SIZE]);
/* The word for a record's type, or null if it is only the library's own. */
const char *span_type_name(uint32_t type);
/* A counter's value, from its bits. */
struct value span_level(uint64_t bits);

/* Writes a number that reads back exactly, and a NUL. Returns its end. */
char *number_format(char *to, struct value number);

/*
 * Text as valid UTF-8, bytes in hexadecimal, and numbers in decimal. Writes a
 * NUL within @size bytes, which are at least NUMBER_SIZE, and returns its place.
 * Text that does not fit is cut as a label is.
 */
char *value_format(char *to, size_t size, struct value value);

/* The first field of each role that is fit for it, or null. */
struct roles {
	const struct prof_field *time, *end, *duration, *track, *name;
};

void roles_find(struct roles *roles, const struct prof_kind *kind);

/* Whether its records are slices, not instants. */
static inline bool roles_last(const struct roles *roles)
{
	return roles->duration || (roles->time && roles->end);
}

struct span {
	uint64_t start_ns;
	uint64_t end_ns; /* never before the start */
	const char *flaw; /* why the record's own end is not used, or null */
};

/* A record with no time of its own has @published, in ticks. */
struct span record_span(const struct prof_reader *reader, uint32_t stream,
			const struct roles *roles, const void *record,
			uint64_t published);

#endif
