/* SPDX-License-Identifier: MIT */
/* What struct prof_records holds. */
#ifndef PROF_READ_TIME_H
#define PROF_READ_TIME_H

#include "read/field.h"
#include "read/reader.h"

/* Times are CLOCK_MONOTONIC, and go onto the timeline last. */
struct __attribute__((__may_alias__)) prof_timer {
	const struct prof_reader *reader;
	const struct prof_counter *counter;
	const struct prof_curve *real; /* null unless that is the timeline */
	const char *records;
	struct prof_roles roles;
	uint32_t stream, record_size;
	uint64_t serial;
	uint64_t begin_ns, end_ns; /* of the run; 0 and unknown without */
	bool monotonic; /* the ticks are */
	size_t first_epoch, last_epoch; /* that the run may lie in */
	struct prof_line line, real_line; /* where the last stamp lay */
	bool plain; /* a stamp needs only converting, and holding to its limits */
	bool plain_records; /* and so does each record, whose stamps have 64 bits */

	/* What a stamp is held against. */
	uint64_t earliest_ns, latest_ns;
	bool zero_is_unset;
	const char *flaw; /* of them all */
	uint64_t published; /* counted on through wraps */
	uint64_t published_ns; /* or whatever stands in for it */
	const char *published_flaw;

	/* Of a kind whose stamps are narrower than the counter. */
	uint64_t range; /* or 0 */
	uint64_t latest; /* ticks: each stamp lies in the lap that ends here */
	bool chained; /* or else nearest to the one before it */
	uint32_t link; /* a record of that chain, and its ticks */
	uint64_t link_ticks, first_ticks;
	const char *lap_flaw;
};

_Static_assert(sizeof(struct prof_timer) <= sizeof(struct prof_records),
	       "callers allocate it");

static inline struct prof_timer *prof_timer_of(struct prof_records *records)
{
	return (struct prof_timer *)records;
}

static inline uint64_t prof_timer_show(struct prof_timer *timer, uint64_t ns)
{
	return timer->real ? prof_line_ns(&timer->real_line, timer->real, ns) :
			     ns;
}

/* These settle the usual stamp at once, and leave the rest to time.c. */
static inline bool prof_timer_try(struct prof_timer *timer, uint64_t ticks,
				  uint64_t *ns)
{
	if (!ticks || ticks == UINT64_MAX)
		return false;
	*ns = timer->monotonic ?
		      ticks :
		      prof_line_ns(&timer->line, timer->counter->epochs, ticks);
	return *ns >= timer->earliest_ns && *ns <= timer->latest_ns;
}

/* As prof_records_ns(). */
static inline uint64_t prof_timer_ns(struct prof_records *records,
				     uint64_t ticks)
{
	struct prof_timer *timer = prof_timer_of(records);
	uint64_t ns;

	if (timer->plain && prof_timer_try(timer, ticks, &ns))
		return prof_timer_show(timer, ns);
	return prof_records_ns(records, ticks);
}

/*
 * Gives the starts and ends of records from @index on, until one is not usual or
 * the line has to move. Returns how many, which is at most @count.
 */
uint32_t prof_timer_try_records(struct prof_timer *timer, uint32_t index,
				uint32_t count, uint64_t *starts,
				uint64_t *ends);

/* narrow.c. The ticks must lie from @earliest to @latest; 0 means unknown. */
void prof_narrow_start(struct prof_timer *timer, uint32_t count,
		       uint64_t earliest, uint64_t latest);
/* Sets the record's whole ticks, and returns the flaw of its start, if any. */
const char *prof_narrow_ticks(struct prof_timer *timer, uint32_t index,
			      uint64_t *start, uint64_t *end);

#define PROF_FLAW_UNSET "has a stamp that was never set"
#define PROF_FLAW_LAPS "may be whole wraps of its clock off"

#endif /* PROF_READ_TIME_H */
