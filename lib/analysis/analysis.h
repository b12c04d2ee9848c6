/* SPDX-License-Identifier: MIT */
/* The collectors' part of a report. docs/collectors.md defines the keys. */
#ifndef PROFRING_ANALYSIS_H
#define PROFRING_ANALYSIS_H

#include "analysis/source.h"

struct recording;

/*
 * Gives each chosen one of @runs, which are in the reader's order, a key for
 * each collector that it had on.
 */
int analysis_attach(const struct prof_reader *reader, json_t *runs,
		    const struct choice *choice);

/* Gives @report its "unfinished": the runs that were not seen to end. */
int unfinished_attach(const struct prof_reader *reader, json_t **report,
		      const struct choice *choice);

/* Gives @report its "spent_budgets": when kinds that block began to drop. */
int budgets_attach(const struct prof_reader *reader, json_t **report);

/* Histograms by stage, of the journeys that "record --stages" saved. */
int stage_times(const struct prof_reader *reader, json_t **stages);

json_t *timeline_json(struct recording *recording);
json_t *pmu_json(struct recording *recording);
json_t *deps_json(struct recording *recording);
json_t *args_json(struct recording *recording);
json_t *scopes_json(struct recording *recording);

#endif
