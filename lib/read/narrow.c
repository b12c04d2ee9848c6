// SPDX-License-Identifier: MIT
/* Gives stamps of under 64 bits their upper bits, or finds that it cannot. */
#include <sys/param.h>

#include "read/field.h"
#include "read/time.h"

/* How far a stamp may lie out of order, in a lap of @range. */
#define DISORDER(range) ((range) / 16)

static uint64_t range_of(const struct prof_timer *timer,
			 const struct prof_field *field)
{
	uint64_t wrap = timer->counter->wrap;

	if (!field || field->type == PROF_U64)
		return 0;
	return MIN(wrap ?: UINT64_MAX, 1ULL << 8 * prof_type_size(field->type));
}

/* From @from to @to, the shorter way round. */
static int64_t step(uint64_t from, uint64_t to, uint64_t range)
{
	uint64_t ahead = (to - from) & (range - 1);

	return (int64_t)(!range || ahead < range / 2 ? ahead : ahead - range);
}

static const char *record_at(const struct prof_timer *timer, uint32_t index)
{
	return timer->records + (size_t)index * timer->record_size;
}

/* The field that was stamped last: records are in its order. */
static const struct prof_field *last_stamp(const struct prof_timer *timer)
{
	return timer->roles.end ?: timer->roles.time;
}

static uint64_t length_of(const struct prof_timer *timer, const char *record)
{
	const struct prof_roles *roles = &timer->roles;

	return roles->duration && !(roles->time && roles->end) ?
		       prof_field_bits(roles->duration, record) :
		       0;
}

/* The low bits of when a record was written. */
static uint64_t written(const struct prof_timer *timer, uint32_t index)
{
	const char *record = record_at(timer, index);

	return prof_field_bits(last_stamp(timer), record) +
	       (timer->roles.end ? 0 : length_of(timer, record));
}

/* In 32 bits, a zero is far more often no stamp than a true one. */
static bool is_zero(const struct prof_field *field, const char *record)
{
	return field && field->type == PROF_U32 &&
	       !prof_field_bits(field, record);
}

/* From @ticks to a record. One with no stamp must not move the others. */
static int64_t step_to(const struct prof_timer *timer, uint64_t ticks,
		       uint32_t index)
{
	if (is_zero(last_stamp(timer), record_at(timer, index)))
		return 0;
	return step(ticks, written(timer, index), timer->range);
}

/* The last ticks that have those low @bits, up to @latest. None are negative. */
static uint64_t up_to(uint64_t bits, uint64_t latest, uint64_t range)
{
	uint64_t back = (latest - bits) & (range - 1);

	return back <= latest ? latest - back : latest - back + range;
}

/*
 * A buffer that may have taken longer than a lap to fill is read as a chain of
 * short steps. That is right only if no whole lap could be hidden in it.
 */
static void chain(struct prof_timer *timer, uint32_t count, uint64_t earliest,
		  uint64_t latest)
{
	uint64_t range = timer->range, slack = DISORDER(range);
	uint64_t first, last, length;
	uint32_t i = 0;
	uint64_t floor = earliest - MIN(earliest, slack);
	bool ordered = true;

	while (i + 1 < count && is_zero(last_stamp(timer), record_at(timer, i)))
		i++;
	first = written(timer, i);
	for (last = first; i < count; i++) {
		int64_t ahead = step_to(timer, last, i);

		ordered &= ahead >= -(int64_t)slack;
		last += ahead;
	}
	length = last - first;
	timer->chained = true;
	if (!earliest)
		first = up_to(last, latest + range / 2 - 1, range) - length;
	else if (latest)
		first = up_to(last, latest + slack, range) - length;
	else
		first = up_to(first, floor + range - 1, range);
	if ((int64_t)first < 0)
		first &= range - 1;
	timer->first_ticks = first;
	timer->link_ticks = first;
	if (earliest &&
	    (!latest || !ordered || first < floor || first - floor >= range))
		timer->lap_flaw = PROF_FLAW_LAPS;
}

void prof_narrow_start(struct prof_timer *timer, uint32_t count,
		       uint64_t earliest, uint64_t latest)
{
	uint64_t range = range_of(timer, last_stamp(timer));

	timer->range = range ?: range_of(timer, timer->roles.time);
	if (!range || !count)
		return;
	timer->latest = latest + DISORDER(range);
	if (!earliest || latest < earliest ||
	    latest - earliest >= range - 2 * DISORDER(range))
		chain(timer, count, earliest, latest);
}

static uint64_t follow(struct prof_timer *timer, uint32_t index)
{
	if (index < timer->link) {
		timer->link = 0;
		timer->link_ticks = timer->first_ticks;
	}
	while (timer->link < index)
		timer->link_ticks +=
			step_to(timer, timer->link_ticks, ++timer->link);
	return timer->link_ticks +
	       step(timer->link_ticks, written(timer, index), timer->range);
}

const char *prof_narrow_ticks(struct prof_timer *timer, uint32_t index,
			      uint64_t *start, uint64_t *end)
{
	const struct prof_roles *roles = &timer->roles;
	const char *record = record_at(timer, index);
	uint64_t bits;

	*end = written(timer, index);
	if (timer->chained)
		*end = follow(timer, index);
	else if (last_stamp(timer)->type != PROF_U64)
		*end = up_to(*end, timer->latest, timer->range);
	*start = *end - MIN(*end, length_of(timer, record));
	if (roles->time && roles->end) {
		bits = prof_field_bits(roles->time, record);
		*start = *end + step(*end, bits, range_of(timer, roles->time));
		if ((int64_t)*start < 0)
			*start = bits;
	}
	if ((*start && is_zero(roles->time, record)) ||
	    (*end && is_zero(roles->end, record)))
		return PROF_FLAW_UNSET;
	return timer->lap_flaw;
}
