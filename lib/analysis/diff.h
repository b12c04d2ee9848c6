/* SPDX-License-Identifier: MIT */
/* What the outputs see of a comparison. */
#ifndef PROFRING_ANALYSIS_DIFF_H
#define PROFRING_ANALYSIS_DIFF_H

#include <profring/report.h>

#include "analysis/json.h"

struct prof_diff {
	const struct prof_reader *readers[2]; /* the old, then the new */
	json_t *document;
	bool partial; /* a side may lack records of a kind that has durations */
};

#endif
