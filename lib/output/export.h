/* SPDX-License-Identifier: MIT */
/* What the formats of "profring export" share. */
#ifndef PROFRING_EXPORT_EXPORT_H
#define PROFRING_EXPORT_EXPORT_H

#include <profring/read.h>
#include <profring/span_reader.h>

#include "output/file.h"

struct export_job {
	const struct prof_reader *reader;
	struct prof_span_reader *spans;
	struct prof_report_options options;
	struct output output;
};

/* Tells the caller's note callback. */
__printf(2, 3) void export_note(const struct export_job *job, const char *fmt,
				...);

static inline bool export_wants_run(const struct export_job *job, uint64_t run)
{
	return !job->options.run || run == *job->options.run;
}

/* The run that was chosen, if one was. */
static inline struct prof_run_range export_run(const struct export_job *job)
{
	uint64_t run = job->options.run ? *job->options.run : 0;

	return (struct prof_run_range){ run, run };
}

bool export_wants_kind(const struct export_job *job,
		       const struct prof_kind *kind);
/* Whether --kind and --run let the buffer through. */
bool export_wants(const struct export_job *job, uint32_t stream,
		  const struct prof_buffer *buffer);

/* The worst of the wanted runs' verdicts; unknown if a run may be missing. */
uint32_t export_verdict(const struct export_job *job);

/* Lists the kinds that have records, for a message. */
const char *export_list_kinds(const struct export_job *job, char *list,
			      size_t size);

int export_perfetto(struct export_job *job);
int export_chrome(struct export_job *job);
int export_ctf(struct export_job *job);
int export_csv(struct export_job *job);
int export_dot(struct export_job *job);
int export_npy(struct export_job *job);

#endif
