// SPDX-License-Identifier: MIT
/* When a record happened. Every output takes its times from here. */
#include <sys/param.h>

#include "read/field.h"
#include "read/reader.h"

/* Takes one stream's ticks to the timeline. */
struct timer {
	const struct prof_curve *monotonic, *real; /* each null if not needed */
	size_t near[2];
};

static struct timer timer_of(const struct prof_reader *reader, uint32_t stream)
{
	const struct reader_stream *own = &reader->streams[stream];
	struct timer timer = { 0 };

	if (own->description.stream.clock != PROF_CLOCK_MONOTONIC)
		timer.monotonic = &own->monotonic;
	if (reader->info.real_time)
		timer.real = &reader->streams[own->boot].real;
	return timer;
}

static inline uint64_t timer_ns(struct timer *timer, uint64_t ticks)
{
	if (timer->monotonic)
		ticks = prof_curve_ns(timer->monotonic, ticks, &timer->near[0]);
	if (timer->real)
		return prof_curve_ns(timer->real, ticks, &timer->near[1]);
	return MIN(ticks, (uint64_t)INT64_MAX);
}

uint64_t prof_reader_time(const struct prof_reader *reader, uint32_t stream,
			  uint64_t monotonic_ns)
{
	struct timer timer = timer_of(reader, stream);

	timer.monotonic = NULL;
	return timer_ns(&timer, monotonic_ns);
}

uint64_t prof_reader_ns(const struct prof_reader *reader, uint32_t stream,
			uint64_t ticks)
{
	struct timer timer;

	if (stream >= reader->info.streams)
		return 0;
	timer = timer_of(reader, stream);
	return timer_ns(&timer, ticks);
}

/* A narrow field holds the low bits of the time that is nearest to @near. */
static inline uint64_t ticks_of(const struct prof_field *field,
				const void *record, uint64_t near)
{
	uint64_t ticks = prof_field_bits(field, record);
	uint64_t range, ahead;

	if (field->type == PROF_U64)
		return ticks;
	range = 1ULL << 8 * prof_type_size(field->type);
	ahead = (ticks - near) & (range - 1);
	if (ahead < range / 2 || near < range - ahead)
		return near + ahead;
	return near - (range - ahead);
}

static inline struct prof_interval time_of(struct timer *timer,
					   const struct prof_roles *roles,
					   const void *record,
					   uint64_t published)
{
	uint64_t start = published, end, length = 0;
	struct prof_interval time = { 0 };

	if (roles->duration)
		length = prof_field_bits(roles->duration, record);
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
		time.flaw = "never ended";
	else if (end < start)
		time.flaw = "ends before its start";
	time.start_ns = timer_ns(timer, start);
	time.end_ns = time.flaw || end == start ? time.start_ns :
						  timer_ns(timer, end);
	return time;
}

void prof_buffer_times(const struct prof_reader *reader, uint32_t stream,
		       const struct prof_roles *roles,
		       const struct prof_buffer *buffer,
		       struct prof_interval *times)
{
	struct timer timer = timer_of(reader, stream);
	const char *record = buffer->records;

	for (uint32_t i = 0; i < buffer->count;
	     i++, record += buffer->record_size)
		times[i] = time_of(&timer, roles, record, buffer->published);
}

struct prof_interval prof_record_time(const struct prof_reader *reader,
				      uint32_t stream,
				      const struct prof_roles *roles,
				      const void *record, uint64_t published)
{
	struct timer timer = timer_of(reader, stream);

	return time_of(&timer, roles, record, published);
}
