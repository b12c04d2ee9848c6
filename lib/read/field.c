// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <profring/collectors.h>

#include "export/value.h"
#include "output/text.h"

struct value value_text(const char *text, size_t max)
{
	return (struct value){ .type = VALUE_TEXT,
			       .data = text,
			       .size = strnlen(text, max) };
}

uint32_t field_values(const struct prof_field *field)
{
	return field->type >= PROF_TEXT || !field->count ? 1 : field->count;
}

#define LOAD(type, at)                              \
	({                                          \
		type loaded_;                       \
		memcpy(&loaded_, at, sizeof(type)); \
		loaded_;                            \
	})

static struct value value_int(int64_t number)
{
	return (struct value){ .type = VALUE_INT, .i = number };
}

static struct value value_real(double number, size_t size)
{
	return (struct value){ .type = VALUE_REAL,
			       .real = number,
			       .size = size };
}

struct value field_value(const struct prof_field *field, const void *record,
			 uint32_t index)
{
	const char *at = (const char *)record + field->offset;

	if (index)
		at += index * prof_type_size(field->type);
	switch (field->type) {
	case PROF_U8:
		return value_uint(LOAD(uint8_t, at));
	case PROF_U16:
		return value_uint(LOAD(uint16_t, at));
	case PROF_U32:
		return value_uint(LOAD(uint32_t, at));
	case PROF_U64:
		return value_uint(LOAD(uint64_t, at));
	case PROF_I8:
		return value_int(LOAD(int8_t, at));
	case PROF_I16:
		return value_int(LOAD(int16_t, at));
	case PROF_I32:
		return value_int(LOAD(int32_t, at));
	case PROF_I64:
		return value_int(LOAD(int64_t, at));
	case PROF_F32:
		return value_real(LOAD(float, at), sizeof(float));
	case PROF_F64:
		return value_real(LOAD(double, at), sizeof(double));
	case PROF_TEXT:
		return value_text(at, field->count ?: 1);
	default:
		return (struct value){ .type = VALUE_BYTES,
				       .data = at,
				       .size = field->count ?: 1 };
	}
}

static bool has_deps(const struct prof_capture_stream *stream)
{
	return stream->nr_kinds > PROF_KIND_DEP &&
	       prof_collector_kind_of(&stream->kinds[PROF_KIND_DEP]) ==
		       PROF_KIND_DEP;
}

const char *value_name(const struct prof_reader *reader, uint32_t stream,
		       const char *table, uint64_t value)
{
	const char *name = prof_reader_name(reader, stream, table, value);

	if (!name && value < PROF_DEP_CAUSES &&
	    !strcmp(table, PROF_NAMES_CAUSE) &&
	    has_deps(prof_reader_stream(reader, stream)))
		return prof_dep_cause_name(value);
	if (!name && !strcmp(table, PROF_NAMES_FUNCTION) &&
	    stream_has_spans(prof_reader_stream(reader, stream)))
		return prof_reader_name(reader, stream, PROF_NAMES_SPAN, value);
	return name;
}

const char *span_name(const struct prof_reader *reader, uint32_t stream,
		      uint32_t id, char buf[SPAN_NAME_SIZE])
{
	const char *name =
		prof_reader_name(reader, stream, PROF_NAMES_SPAN, id);

	if (name)
		return name;
	number_format(stpcpy(buf, "span "), value_uint(id));
	return buf;
}

const char *span_type_name(uint32_t type)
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

struct value span_level(uint64_t bits)
{
	return (struct value){ .type = VALUE_REAL,
			       .u = bits,
			       .size = sizeof(double) };
}

const char *field_name(const struct prof_reader *reader, uint32_t stream,
		       const struct prof_field *field, const void *record)
{
	if (!field_is_named(field))
		return NULL;
	return value_name(reader, stream, field->names,
			  field_value(field, record, 0).u);
}

/* Most decimal fractions come back from fewer digits than the worst case. */
static char *real_format(char *to, struct value number)
{
	bool single = number.size == sizeof(float);
	int length =
		snprintf(to, NUMBER_SIZE, "%.*g", single ? 6 : 15, number.real);

	if ((single ? strtof(to, NULL) : strtod(to, NULL)) != number.real)
		length = snprintf(to, NUMBER_SIZE, "%.*g", single ? 9 : 17,
				  number.real);
	return to + length;
}

char *number_format(char *to, struct value number)
{
	char digits[20], *first = digits + sizeof(digits);
	uint64_t left = number.u;

	if (number.type == VALUE_REAL)
		return real_format(to, number);
	if (number.type == VALUE_INT && number.i < 0) {
		*to++ = '-';
		left = -left;
	}
	do {
		*--first = (char)('0' + left % 10);
		left /= 10;
	} while (left);
	to = mempcpy(to, first, digits + sizeof(digits) - first);
	*to = '\0';
	return to;
}

static char *utf8_format(char *to, const char *end, struct value text)
{
	static const char replacement[] = "\xef\xbf\xbd";
	char *start = to;
	size_t at = 0;

	while (at < text.size && end - to > 4) {
		uint32_t code = (unsigned char)text.data[at];
		size_t length;

		if (code < 0x80) {
			*to++ = text.data[at++];
			continue;
		}
		length = text_decode(text.data + at, text.size - at, &code);
		to = length ? mempcpy(to, text.data + at, length) :
			      stpcpy(to, replacement);
		at += length ?: 1;
	}
	if (at == text.size)
		return to;
	to = start + prof_label_fit(start, to - start,
				    end - start - PROF_LABEL_MARK - 1);
	prof_label_mark(to, text.data, text.size);
	return to + PROF_LABEL_MARK;
}

char *value_format(char *to, size_t size, struct value value)
{
	static const char digits[] = "0123456789abcdef";
	const char *end = to + size;
	size_t i;

	if (value.type == VALUE_TEXT) {
		to = utf8_format(to, end, value);
	} else if (value.type == VALUE_BYTES) {
		for (i = 0; i < value.size && end - to > 2; i++) {
			*to++ = digits[(unsigned char)value.data[i] >> 4];
			*to++ = digits[value.data[i] & 0xf];
		}
	} else {
		return number_format(to, value);
	}
	*to = '\0';
	return to;
}

void roles_find(struct roles *roles, const struct prof_kind *kind)
{
	uint32_t i = kind->nr_fields;

	memset(roles, 0, sizeof(*roles));
	while (i--) {
		const struct prof_field *field = &kind->fields[i];
		bool ticks = field->type <= PROF_U64;

		if (field_values(field) > 1 || field->type == PROF_BYTES)
			continue;
		if (field->role == PROF_ROLE_TIME && ticks)
			roles->time = field;
		else if (field->role == PROF_ROLE_END && ticks)
			roles->end = field;
		else if (field->role == PROF_ROLE_DURATION && ticks)
			roles->duration = field;
		else if (field->role == PROF_ROLE_TRACK)
			roles->track = field;
		else if (field->role == PROF_ROLE_NAME)
			roles->name = field;
	}
}

/* A narrow field holds the low bits of the time that is nearest to @near. */
static uint64_t ticks_of(const struct prof_field *field, const void *record,
			 uint64_t near)
{
	uint64_t ticks = field_value(field, record, 0).u;
	uint64_t range, ahead;

	if (field->type == PROF_U64)
		return ticks;
	range = 1ULL << 8 * prof_type_size(field->type);
	ahead = (ticks - near) & (range - 1);
	if (ahead < range / 2 || near < range - ahead)
		return near + ahead;
	return near - (range - ahead);
}

struct span record_span(const struct prof_reader *reader, uint32_t stream,
			const struct roles *roles, const void *record,
			uint64_t published)
{
	uint64_t start = published, end, length = 0;
	struct span span = { 0 };

	if (roles->duration)
		length = field_value(roles->duration, record, 0).u;
	if (roles->time) {
		start = ticks_of(roles->time, record, published);
		if (roles->end)
			end = ticks_of(roles->end, record, start);
		else if (__builtin_add_overflow(start, length, &end))
			end = UINT64_MAX;
	} else {
		end = roles->end ? ticks_of(roles->end, record, published) :
				   published;
		start = length < end ? end - length : 0;
	}

	if (end == UINT64_MAX)
		span.flaw = "never ended";
	else if (end < start)
		span.flaw = "ends before its start";
	span.start_ns = prof_reader_ns(reader, stream, start);
	span.end_ns = span.flaw || end == start ?
			      span.start_ns :
			      prof_reader_ns(reader, stream, end);
	return span;
}
