/* SPDX-License-Identifier: MIT */
/* The first screen of a report as text: what holds across all runs. */
#ifndef PROFRING_OUTPUT_OVERVIEW_H
#define PROFRING_OUTPUT_OVERVIEW_H

#include "analysis/report.h"

void print_overview(FILE *out, const struct prof_report *report);
/* The names that the first screen had no room for, then instants and counters. */
void print_other_names(FILE *out, const json_t *document);
/* The "instants" and "counters" of @holder. */
void print_events(FILE *out, const json_t *holder);

#endif
