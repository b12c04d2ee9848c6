// SPDX-License-Identifier: MIT
#include "tools/load/audit.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_COMPLAINTS 20

/* What the collector saw of one run in a lane. */
struct sighting {
	uint64_t records;
	uint64_t buffers;
	uint64_t next; /* the lowest number that may still come */
};

struct lane {
	struct sighting runs[PROF_STRESS_WINDOW];
	uint64_t newest_run;
	uint64_t next_seq;
} __attribute__((__aligned__(64)));

struct audit {
	void (*complain)(const char *fmt, ...);
	struct lane *lanes;
	uint32_t nr_lanes;
	uint32_t nr_queues;
	atomic_uint opened;
	atomic_uint closed;
	atomic_ullong violations;
};

/* Where a violation is. */
struct scope {
	struct audit *audit;
	uint64_t run;
	int lane; /* negative for the whole run */
};

static __attribute__((__format__(printf, 2, 3))) void
violate(const struct scope *at, const char *fmt, ...)
{
	char message[256];
	va_list args;
	int length;

	if (at->lane < 0)
		length = sprintf(message, "run %" PRIu64 ": ", at->run);
	else
		length = sprintf(message, "run %" PRIu64 ", lane %d: ", at->run,
				 at->lane);
	va_start(args, fmt);
	vsnprintf(message + length, sizeof(message) - length, fmt, args);
	va_end(args);
	if (++at->audit->violations <= MAX_COMPLAINTS)
		at->audit->complain("%s", message);
}

struct audit *audit_new(uint32_t lanes, uint32_t queues,
			void (*complain)(const char *fmt, ...))
{
	struct audit *audit = calloc(1, sizeof(*audit));
	size_t size = lanes * sizeof(struct lane);

	if (!audit)
		return NULL;
	audit->complain = complain;
	audit->lanes = aligned_alloc(_Alignof(struct lane), size);
	if (!audit->lanes) {
		free(audit);
		return NULL;
	}
	memset(audit->lanes, 0, size);
	audit->nr_lanes = lanes;
	audit->nr_queues = queues;
	return audit;
}

void audit_free(struct audit *audit)
{
	if (audit)
		free(audit->lanes);
	free(audit);
}

uint64_t audit_violations(const struct audit *audit)
{
	return audit->violations;
}

void audit_open(struct audit *audit, uint32_t run)
{
	for (uint32_t i = 0; i < audit->nr_lanes; i++)
		audit->lanes[i].runs[run % PROF_STRESS_WINDOW] =
			(struct sighting){};
	audit->opened = run;
}

static void check_records(const struct scope *at, struct sighting *seen,
			  const struct prof_buffer *buffer)
{
	const struct prof_stress_record *record = buffer->records;
	uint64_t next = seen->next;

	for (uint32_t i = 0; i < buffer->count; i++, record++) {
		if (record->check != prof_stress_check(record))
			violate(at, "record %u of a buffer is damaged", i);
		else if (record->run != at->run || record->lane != buffer->lane)
			violate(at, "a record of run %u, lane %u came here",
				record->run, record->lane);
		else if (record->number < next)
			violate(at,
				"record %llu came twice or late, after %" PRIu64,
				record->number, next - 1);
		else
			next = record->number + 1;
	}
	seen->next = next;
	seen->records += buffer->count;
	seen->buffers++;
}

void audit_buffer(struct audit *audit, const struct prof_buffer *buffer)
{
	const struct scope at = { audit, buffer->run, buffer->lane };
	struct lane *lane;

	if (buffer->flags & PROF_BUFFER_NO_RUN) {
		/* Counted as unattributed, so no ledger speaks of it. */
		return;
	}
	if (buffer->run <= audit->closed || buffer->run > audit->opened) {
		violate(&at, "a buffer came though the run is not open");
		return;
	}
	if (buffer->lane >= audit->nr_lanes ||
	    buffer->queue != buffer->lane % audit->nr_queues ||
	    buffer->record_size != sizeof(struct prof_stress_record)) {
		violate(&at, "a buffer came that fits no lane");
		return;
	}

	lane = &audit->lanes[buffer->lane];
	if (buffer->run < lane->newest_run || buffer->seq < lane->next_seq)
		violate(&at, "buffer %" PRIu64 " came twice or late",
			buffer->seq);
	lane->newest_run = buffer->run;
	lane->next_seq = buffer->seq + 1;
	check_records(&at, &lane->runs[buffer->run % PROF_STRESS_WINDOW],
		      buffer);
}

static uint64_t known(uint64_t count)
{
	return count == PROF_UNKNOWN ? 0 : count;
}

static void check_equal(const struct scope *at, const char *what,
			uint64_t claimed, uint64_t witnessed)
{
	if (claimed != witnessed)
		violate(at,
			"%s: %" PRIu64 " in the ledger, %" PRIu64 " in fact",
			what, claimed, witnessed);
}

/* Each count is right or unknown, and no record is in two of them. */
static void check_counts(const struct scope *at,
			 const struct prof_counts *counts,
			 const struct sighting *seen,
			 const struct prof_stress_tally *tally)
{
	const uint64_t *lost = counts->lost;
	uint64_t sum = counts->delivered;
	bool whole = counts->produced != PROF_UNKNOWN;

	/* The capture's write, which can fail, comes after the collector. */
	check_equal(at, "delivered",
		    counts->delivered + known(lost[PROF_LOST_SINK_FAILED]),
		    seen->records);
	if (!lost[PROF_LOST_SINK_FAILED] || counts->buffers > seen->buffers)
		check_equal(at, "buffers", counts->buffers, seen->buffers);
	if (whole)
		check_equal(at, "produced", counts->produced, tally->attempted);

	for (int cause = 0; cause < PROF_CAUSES; cause++) {
		whole &= lost[cause] != PROF_UNKNOWN;
		sum += known(lost[cause]);
	}
	if (whole || sum > tally->attempted)
		check_equal(at, "delivered and lost", sum, tally->attempted);

	/* Beyond those refused, ring_full has buffers given up once sealed. */
	if (known(lost[PROF_LOST_NO_BUFFER]) > tally->refused ||
	    (whole && lost[PROF_LOST_NO_BUFFER] + lost[PROF_LOST_RING_FULL] <
			      tally->refused))
		check_equal(at, "dropped by the producer",
			    known(lost[PROF_LOST_NO_BUFFER]) +
				    known(lost[PROF_LOST_RING_FULL]),
			    tally->refused);
}

static void check_verdict(const struct scope *at,
			  const struct prof_ledger *ledger, uint64_t attempted)
{
	const struct prof_counts *counts = &ledger->counts;
	bool sure = !ledger->failed_queues && counts->produced != PROF_UNKNOWN;
	uint32_t due = counts->delivered == attempted ? PROF_VERDICT_COMPLETE :
							PROF_VERDICT_LOSSY;

	for (int cause = 0; cause < PROF_CAUSES; cause++)
		sure &= counts->lost[cause] != PROF_UNKNOWN;
	if (ledger->verdict == PROF_VERDICT_UNKNOWN)
		return;
	if (!sure)
		violate(at, "called %s, with a queue failed or a count unknown",
			prof_verdict_name(ledger->verdict));
	else if (ledger->verdict != due)
		violate(at,
			"called %s, with %" PRIu64 " of %" PRIu64 " records",
			prof_verdict_name(ledger->verdict), counts->delivered,
			attempted);
}

void audit_close(struct audit *audit, const struct prof_ledger *ledger,
		 const struct prof_counts *lanes,
		 const struct prof_stress_tally *tallies)
{
	struct scope at = { audit, ledger->run, 0 };
	struct prof_stress_tally all = {};
	struct sighting total = {};

	audit->closed = ledger->run;
	for (uint32_t i = 0; i < audit->nr_lanes; i++) {
		const struct sighting *seen =
			&audit->lanes[i].runs[at.run % PROF_STRESS_WINDOW];

		at.lane = i;
		if (seen->next > tallies[i].attempted)
			violate(&at, "record %" PRIu64 " was never written",
				seen->next - 1);
		if (lanes)
			check_counts(&at, &lanes[i], seen, &tallies[i]);
		total.records += seen->records;
		total.buffers += seen->buffers;
		all.attempted += tallies[i].attempted;
		all.refused += tallies[i].refused;
	}
	at.lane = -1;
	check_counts(&at, &ledger->counts, &total, &all);
	check_verdict(&at, ledger, all.attempted);
}
