/* SPDX-License-Identifier: MIT */
/* The command's output. Each run is printed as it ends, and then forgotten. */
#ifndef PROFRING_STRESS_PRINT_H
#define PROFRING_STRESS_PRINT_H

#include "stress/options.h"

struct stress_summary {
	const struct stress_options *options;
	struct prof_info info;
	uint64_t runs; /* printed so far */
	uint64_t verdicts[PROF_VERDICTS];
	uint64_t delivered;
	uint64_t strikes;
	uint64_t violations;
	uint64_t elapsed_ns;
	bool finished; /* every run that was asked for has been audited */
};

void stress_print_start(const struct stress_summary *summary);
/* These two return an exit status. */
int stress_print_run(struct stress_summary *summary,
		     const struct prof_ledger *ledger);
int stress_print_end(const struct stress_summary *summary);

#endif
