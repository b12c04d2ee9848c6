/* SPDX-License-Identifier: MIT */
/* Arrows from each task to those that wait for it. */
#ifndef PROFRING_ANALYSIS_FLOWS_H
#define PROFRING_ANALYSIS_FLOWS_H

#include "analysis/source.h"

/* These bound an export's memory, and are more than a viewer can show. */
#define MAX_FLOWS 500000U
#define MAX_FLOW_RECORDS (2 * MAX_FLOWS)

struct flows;

/* An arrow leaves one event, and ends on the one that has the same id. */
struct flow_ids {
	uint64_t *out, *in;
	size_t nr_out, nr_in;
};

struct flows_left_out {
	uint64_t runs; /* that are past the limits */
	uint64_t arrows; /* of other runs: past those, or back in time */
};

/* Gives null if no run has a graph. The caller closes it, even after a failure. */
int flows_open(const struct prof_reader *reader, const struct choice *choice,
	       struct flows **out, struct flows_left_out *left_out);
void flows_close(struct flows *flows);

/* If @record is a task with arrows, sets @ids, which last until the next call. */
int flows_find(struct flows *flows, uint32_t stream,
	       const struct prof_buffer *buffer, const void *record,
	       uint64_t start_ns, struct flow_ids *ids);

#endif
