/* SPDX-License-Identifier: MIT */
/* What the outputs see of a report, and of the options that narrow one. */
#ifndef PROFRING_ANALYSIS_REPORT_H
#define PROFRING_ANALYSIS_REPORT_H

#include <profring/report.h>

#include "analysis/choice.h"
#include "analysis/json.h"

struct prof_report {
	const struct prof_reader *reader;
	json_t *document; /* whose "runs" is empty */
	json_t *whole; /* with them, once it has been asked for */
	struct choice choice;
	uint64_t flags;
	size_t fold_at; /* records from which a run is added up part by part */
	struct loans *loans;
	struct tally *tally; /* null for the ledgers alone */
};

/* @from is the caller's, and may be null. */
int options_copy(struct prof_report_options *to,
		 const struct prof_report_options *from);

#endif
