/* SPDX-License-Identifier: MIT */
/* What the collectors recorded of one run, in memory, with times in ns. */
#ifndef PROFRING_ANALYSIS_RECORDING_H
#define PROFRING_ANALYSIS_RECORDING_H

#include "analysis/keyed.h"
#include "analysis/source.h"

#define KIND_BIT(name) (1U << PROF_KIND_##name)

/* A task's record, joined with its dispatch. */
struct execution {
	uint64_t task, start;
	uint64_t end; /* unknown if it never came, or is before the start */
	uint64_t ready, dispatched, finished; /* each may be unknown */
	uint32_t function, token, core;
	bool joined; /* with a dispatch */
	bool critical; /* set by graph_critical_path() */
};

struct phase {
	struct prof_phase_record record;
	uint32_t core;
	bool untimed; /* as for an execution; its end is then its start */
};

struct submit {
	struct prof_submit_record record;
	uint32_t core;
	bool untimed;
};

struct args;
struct bulk;
struct timeline_sums;
struct scopes;

struct recording {
	const struct source *source;
	const struct prof_capture_run *run;
	size_t index; /* of the run, in the reader */

	/* A bit for each enum prof_collector_kind. */
	uint32_t on;
	uint32_t partial; /* records were lost, or may have been */
	const struct prof_counts *lanes;
	const struct choice *choice;
	uint32_t trimmed; /* records lay outside the chosen time, and are not here */
	bool inside; /* some lay within it */
	bool too_large; /* for the walk's limit, and so not all here */

	uint64_t first, last; /* the timeline's extent; first > last if empty */
	struct prof_records *times; /* of the buffer being loaded */
	uint32_t loading; /* and the record there */
	uint64_t records;
	DECLARE_ARRAY(executions, struct execution);
	/* Once they are joined, only those that are left over. */
	DECLARE_ARRAY(dispatches, struct prof_dispatch_record);
	uint64_t unmatched; /* dispatches of which no execution is here */
	DECLARE_ARRAY(phases, struct phase);
	DECLARE_ARRAY(submits, struct submit);
	struct keyed pmu; /* sums by function */
	DECLARE_ARRAY(deps, struct prof_dep_record);
	struct args *args; /* null with no records */
	struct scopes *scopes; /* likewise */

	/* The rest is the report's, which adds a large run up part by part. */
	bool folded; /* so the arrays have only the latest part */
	size_t fold_at; /* records in them, when the next is due */
	size_t waiting; /* executions of earlier parts, at the front, with no dispatch yet */
	uint64_t reach_first,
		reach_ns; /* a stretch that holds all of the run */
	struct timeline_sums *timeline;
	struct bulk *bulk; /* null unless it is folded, and may have edges */
	struct keyed causes; /* edges by cause */
	uint64_t edges;
	const struct prof_capture_run *lender; /* of the edges, or null */
};

struct recording_walk {
	uint32_t kinds; /* to load */
	const struct choice *choice;
	uint64_t limit; /* records to load of a run; 0 for all */
	uint32_t needs; /* kinds that a run must have had on */
	/* If set, asked at a run's first sight whether it is wanted in this walk. */
	bool (*admit)(void *context, size_t index);
	/*
	 * If set, called once a run has @fold_at records in its arrays, then whenever
	 * they fill again, and @last before the visit. It calls recording_join().
	 */
	int (*fold)(void *context, struct recording *recording, bool last);
	size_t fold_at;
	/* If set, called for each run that was admitted, after any visit. */
	int (*ended)(void *context, size_t index);
	/* May reorder the arrays. A non-zero result ends the walk. */
	int (*visit)(void *context, struct recording *recording);
	void *context;
};

/*
 * Visits each run that had any of the kinds on, as it ends, so that only open
 * runs are in memory.
 */
int recordings_walk(const struct prof_reader *reader,
		    const struct recording_walk *walk);

/* Gives executions their dispatches, and keeps those that are left over. */
void recording_join(struct recording *recording, bool last);

bool capture_has_collectors(const struct prof_reader *reader);

/* Whether any chosen run had some of the collectors' kinds @on, and others @off. */
bool capture_had_on(const struct prof_reader *reader, uint32_t on, uint32_t off,
		    const struct choice *choice);

/* Whether the kind was on, and every record that this lane produced is here. */
bool recording_lane_whole(const struct recording *recording, uint32_t collector,
			  uint32_t core);

/* Its lanes of tasks; of a stream of spans, only as far as any ran one. */
uint32_t recording_cores(const struct recording *recording);

/* Whether all of @kinds were on, and lost nothing. */
static inline bool recording_whole(const struct recording *recording,
				   uint32_t kinds)
{
	return !(kinds & (~recording->on | recording->partial));
}

/* A count of what is here. That there was none takes a @whole record to say. */
static inline json_t *found_json(uint64_t count, bool whole)
{
	return count_json(count || whole ? count : PROF_UNKNOWN);
}

static inline bool execution_untimed(const struct execution *execution)
{
	return execution->end == PROF_UNKNOWN;
}

/* The last time at which it is known to have run. */
static inline uint64_t execution_end(const struct execution *execution)
{
	return execution_untimed(execution) ? execution->start : execution->end;
}

/* From when it could have run, as far as that is known, until it did. */
static inline uint64_t execution_wait(const struct execution *execution)
{
	uint64_t since = execution->ready != PROF_UNKNOWN ?
				 execution->ready :
				 execution->dispatched;

	return since == PROF_UNKNOWN ? PROF_UNKNOWN :
				       time_between(since, execution->start);
}

/* From its dispatch until the scheduler saw that it had finished. */
static inline uint64_t execution_latency(const struct execution *execution)
{
	if (execution->finished == PROF_UNKNOWN ||
	    execution->finished < execution->dispatched)
		return PROF_UNKNOWN;
	return execution->finished - execution->dispatched;
}

/* For sorting: by core, then by start. */
int execution_by_core(const void *left, const void *right);

#endif
