/* SPDX-License-Identifier: MIT */
/* What "profring stress" has been asked to do, with defaults filled in. */
#ifndef PROFRING_STRESS_OPTIONS_H
#define PROFRING_STRESS_OPTIONS_H

#include <stdbool.h>

#include <profring/profring.h>
#include "kmod/sim/plan.h"

struct stress_options {
	struct prof_config config; /* less its kinds and callbacks */
	struct prof_kind kind;
	struct prof_stress_plan plan;
	const char *fault_name;
	uint32_t runs;
	uint64_t duration_ns; /* begin no run after this, or 0 */
	uint64_t collector_delay_ns;
	uint64_t timeout_ns;
	bool json;
};

/* Runs the test and returns the command's exit status. */
int stress_main(const struct stress_options *options);

#endif
