// SPDX-License-Identifier: MIT
/*
 * Keeps the events of callers that can neither open the stream nor wait for it:
 * signal handlers, and code that opening it calls, such as an allocator.
 */
#include <string.h>

#include "spans/internal.h"

#define ROOM 256U
#define REPLAYED (1ULL << 63)
#define PATIENCE_ROUNDS 2048U

static struct {
	uint64_t count; /* of events, kept or not */
	struct early_event {
		struct prof_span_record record;
		uint64_t time[2]; /* by enum prof_clock, which is yet to be chosen */
		uint32_t ready;
	} events[ROOM];
} early;

/* False if the stream has been opened meanwhile. A null @record is only counted. */
bool prof_early_keep(const struct prof_span_record *record)
{
	uint64_t count = prof_add(&early.count, 1);
	struct early_event *event;

	if (count & REPLAYED)
		return false;
	if (count > ROOM)
		return true;
	event = &early.events[count - 1];
	if (record)
		event->record = *record;
	event->time[PROF_CLOCK_MONOTONIC] = prof_monotonic();
	event->time[PROF_CLOCK_CPU] = prof_host_clock(PROF_CLOCK_CPU);
	prof_set_release(&event->ready, 1);
	return true;
}

bool prof_early_any(void)
{
	return prof_get(&early.count);
}

void prof_early_replay(void)
{
	uint64_t count = prof_or(&early.count, REPLAYED), kept;

	if (count & REPLAYED)
		return;
	for (kept = 0; kept < count && kept < ROOM; kept++) {
		struct early_event *event = &early.events[kept];
		const struct prof_entry entry = { PROF_SPAN_KIND_RECORD,
						  sizeof(event->record),
						  &event->record };

		for (uint32_t i = 0;
		     i < PATIENCE_ROUNDS && !prof_get(&event->ready); i++)
			prof_host_wait(i);
		if (!prof_get_acquire(&event->ready) || !event->record.type)
			break;
		event->record.time = event->time[prof_spans.clock];
		prof_shared_write(&entry);
	}
	prof_shared_count_lost(count - kept);
}

/* In a forked child. */
void prof_early_forget(void)
{
	if (early.count & ~REPLAYED)
		memset(&early, 0, sizeof(early));
	early.count = 0;
}
