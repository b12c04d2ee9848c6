/* SPDX-License-Identifier: MIT */
/* What the formats of "profring export" share. */
#ifndef PROFRING_EXPORT_EXPORT_H
#define PROFRING_EXPORT_EXPORT_H

#include <profring/span_reader.h>

#include "output/file.h"

struct export_job {
	struct input input;
	struct prof_span_reader *spans;
	const char *output;
	bool force;
	const char *kind; /* null for all */
	bool one_run;
	uint64_t run;
	/* For npy alone. */
	const char *function; /* null for all */
	bool one_task;
	uint64_t task;
};

static inline bool export_wants_run(const struct export_job *job, uint64_t run)
{
	return !job->one_run || run == job->run;
}

bool export_wants_kind(const struct export_job *job,
		       const struct prof_kind *kind);
/* Whether --kind and --run let the buffer through. */
bool export_wants(const struct export_job *job, uint32_t stream,
		  const struct prof_buffer *buffer);

/* As input_walk(), over the spans of all runs. */
int export_walk_spans(struct export_job *job,
		      int (*visit)(void *context,
				   const struct prof_span_item *item),
		      void *context);

/* The worst of the wanted runs' verdicts; unknown if a run may be missing. */
uint32_t export_verdict(const struct export_job *job);

/* Lists the kinds that have records, for a message. */
const char *export_list_kinds(const struct export_job *job, char *list,
			      size_t size);

/* Each returns an exit status, and has said what went wrong. */
int export_check_filters(const struct export_job *job);
int export_perfetto(struct export_job *job);
int export_chrome(struct export_job *job);
int export_ctf(struct export_job *job);
int export_csv(struct export_job *job);

#endif
