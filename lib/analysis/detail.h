/* SPDX-License-Identifier: MIT */
/* Which runs are worth looking into, and when each took place. */
#ifndef PROFRING_ANALYSIS_DETAIL_H
#define PROFRING_ANALYSIS_DETAIL_H

#include "analysis/array.h"
#include "analysis/report.h"

/* Indices of runs, those that matter most first, and then others from all over. */
struct ranked_runs {
	DECLARE_ARRAY(all, size_t);
	size_t chosen; /* runs that the report is about, listed or not */
};

/* Lists at most @most. The caller frees ranked->all.at, even after a failure. */
int rank_runs(const struct prof_report *report, size_t most,
	      struct ranked_runs *ranked);

/*
 * A stretch of the timeline that holds the run's chosen records. @capture is from
 * prof_reader_extent(). Where nothing tells, first > last.
 */
struct prof_extent run_window(const struct prof_report *report, size_t index,
			      const struct prof_extent *capture);

#endif
