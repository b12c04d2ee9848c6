/* SPDX-License-Identifier: MIT */
/* What captures say of themselves: streams, ledgers and damage. */
#ifndef PROFRING_ANALYSIS_SUMMARY_H
#define PROFRING_ANALYSIS_SUMMARY_H

#include "analysis/ledger.h"

static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The verdict's reason, as one line. */
#define HEADLINE_SIZE 256
const char *summary_headline(char buf[HEADLINE_SIZE],
			     const struct prof_reader *reader);

/* An element of "runs", less the analyses. */
json_t *run_json(const struct prof_reader *reader, size_t index);

/* The document of a report, less the runs and the analyses. Takes @losses. */
json_t *summary_json(const struct prof_reader *reader, json_t *losses);

#endif
