/* SPDX-License-Identifier: MIT */
/* The collectors' part of a report. docs/collectors.md defines the keys. */
#ifndef PROFRING_ANALYSIS_H
#define PROFRING_ANALYSIS_H

#include <jansson.h>

#include "input.h"

struct recording;

/*
 * Gives each of @runs, which are in the reader's order, a key for each
 * collector that it had on; with @only, just the runs of that id. Returns an exit status.
 */
int analysis_attach(struct input *input, json_t *runs, const uint64_t *only);

/* Gives @report its "summary" and "warnings", and "spans" if there are any. */
int spans_attach(struct input *input, json_t *report, const uint64_t *only);

/* Prints all those keys: of a few runs in full, and of many the findings. */
void analysis_print(const json_t *report);

json_t *timeline_json(struct recording *recording);
json_t *pmu_json(struct recording *recording);
json_t *deps_json(struct recording *recording);
json_t *args_json(struct recording *recording);
json_t *scopes_json(struct recording *recording);

#endif
