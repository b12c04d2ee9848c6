/* SPDX-License-Identifier: MIT */
/* As much of the runs' analyses as a person can read. */
#ifndef PROFRING_ANALYSIS_DIGEST_H
#define PROFRING_ANALYSIS_DIGEST_H

#include "analysis/report.h"

#define RUNS_IN_FULL 3

struct digest {
	size_t analysed; /* runs */
	json_t *first; /* the first few, as "runs" has them */
	/* The run that was open longest without ending, or else the longest. */
	json_t *main;
	bool unfinished;
	const struct prof_capture_run *first_nan; /* that has one, or null */
	/* Of the other runs: each has its run's key, "what" and "item". */
	json_t *findings;
	size_t nr_findings; /* of which only the first are listed */
};

/* The caller frees it, even after a failure. */
int digest_make(const struct prof_report *report, struct digest *digest);
void digest_free(struct digest *digest);

#endif
