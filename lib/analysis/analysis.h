/* SPDX-License-Identifier: MIT */
/* The collectors' part of a report. docs/collectors.md defines the keys. */
#ifndef PROFRING_ANALYSIS_H
#define PROFRING_ANALYSIS_H

#include "analysis/source.h"

struct execution;
struct recording;
struct tally;
struct timeline_sums;

/*
 * Hands out the elements of "runs" in order, from the index *@next, which counts
 * them. If @analysed, each chosen one has a key for each collector that it had on.
 */
int runs_each(const struct prof_report *report, bool analysed, size_t *next,
	      int (*visit)(void *context, json_t *run), void *context);

/* The same, analysed and in no order, of the runs that are @wanted, by index. */
int runs_wanted(const struct prof_report *report, const bool *wanted,
		int (*visit)(void *context, json_t *run), void *context);

/* What a walk of recordings must do to fold one, before it can have those keys. */
int analyses_fold(const struct prof_report *report, struct recording *recording,
		  bool last);
/* Unless @in_full, only those that may have a finding. */
json_t *analyses_json(const struct prof_report *report,
		      struct recording *recording, bool in_full);

/* Gives @report its "gpu" if a GPU recorded, and its summary a "warp_share". */
int gpu_attach(const struct prof_reader *reader, json_t **report,
	       const struct choice *choice);

/* Gives @report its "unfinished": the runs that were not seen to end. */
int unfinished_attach(const struct prof_reader *reader, json_t **report,
		      const struct choice *choice);

/* Gives @report its "spent_budgets": when kinds that block began to drop. */
int budgets_attach(const struct prof_reader *reader, json_t **report);

/* Gives @report its "profiler_cost". @tally may be null. */
int cost_attach(const struct prof_reader *reader, json_t **report,
		const struct choice *choice, const struct tally *tally);

/* Gives @report its "doubts": why its verdict is unknown. */
int doubts_attach(const struct prof_reader *reader, json_t **report);

/*
 * Gives @object its "lanes": those that lost records or waited in the runs that
 * are @wanted, by index, and at @most so many that lost records in the others.
 */
int lanes_attach(const struct prof_reader *reader, json_t **object,
		 const bool *wanted, size_t most);

/* Histograms by stage, of the journeys that "record --stages" saved. */
int stage_times(const struct prof_reader *reader, json_t **stages);

/* The first takes executions as they come, and the second once they are joined. */
int timeline_occupy(struct recording *recording, struct execution *at,
		    size_t count);
/* It takes the recording's phases and submissions too. */
int timeline_add(struct recording *recording, const struct execution *at,
		 size_t count);
void timeline_sums_free(struct timeline_sums *sums);
int pmu_add(struct recording *recording, const struct prof_pmu_record *record);
/* Counts the recording's edges. */
int deps_add(struct recording *recording);

json_t *slow_tasks_json(struct recording *recording);
json_t *timeline_json(struct recording *recording);
json_t *pmu_json(struct recording *recording);
json_t *deps_json(struct recording *recording);
json_t *args_json(struct recording *recording);
json_t *scopes_json(struct recording *recording);
/* From the keys that those gave the run. */
json_t *bound_json(const struct recording *recording, const json_t *analyses);

#endif
