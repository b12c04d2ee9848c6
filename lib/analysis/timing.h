/* SPDX-License-Identifier: MIT */
/* Durations as percentiles and bars. <profring/stages.h> has the rest. */
#ifndef PROFRING_ANALYSIS_TIMING_H
#define PROFRING_ANALYSIS_TIMING_H

#include <jansson.h>

#include <profring/stages.h>

#include "bpf/stages.h"

/* Exact. Sorts @ns. */
void timing_from_values(struct prof_timing *timing, uint64_t *ns, size_t count);

static inline uint64_t bar_limit(unsigned int bar)
{
	return bar < 63 ? UINT64_C(1) << bar : INT64_MAX;
}

void timing_print_heading(FILE *out, const char *label, int width);
void timing_print_row(FILE *out, const char *name, int width,
		      const struct prof_timing *timing);

json_t *timing_json(const struct prof_timing *timing);

#endif
