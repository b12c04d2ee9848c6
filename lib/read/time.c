// SPDX-License-Identifier: MIT
/* When a record happened. Every output takes its times from here. */
#include <profring/read.h>

/* A narrow field holds the low bits of the time that is nearest to @near. */
static uint64_t ticks_of(const struct prof_field *field, const void *record,
			 uint64_t near)
{
	uint64_t ticks = prof_field_value(field, record, 0).u;
	uint64_t range, ahead;

	if (field->type == PROF_U64)
		return ticks;
	range = 1ULL << 8 * prof_type_size(field->type);
	ahead = (ticks - near) & (range - 1);
	if (ahead < range / 2 || near < range - ahead)
		return near + ahead;
	return near - (range - ahead);
}

struct prof_interval prof_record_time(const struct prof_reader *reader,
				      uint32_t stream,
				      const struct prof_roles *roles,
				      const void *record, uint64_t published)
{
	uint64_t start = published, end, length = 0;
	struct prof_interval span = { 0 };

	if (roles->duration)
		length = prof_field_value(roles->duration, record, 0).u;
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
