/* SPDX-License-Identifier: MIT */
/* What the formats of "profring export" share. */
#ifndef PROFRING_EXPORT_EXPORT_H
#define PROFRING_EXPORT_EXPORT_H

#include <profring/read.h>
#include <profring/span_reader.h>

#include "analysis/choice.h"
#include "output/file.h"

struct export_job {
	const struct prof_reader *reader;
	struct prof_span_reader *spans;
	struct prof_report_options options;
	struct choice choice;
	struct output output;
	bool without_collectors; /* of a trace: their kinds show only their loss */
	uint64_t flawed; /* records whose times are */
};

/* Tells the caller's note callback. */
__printf(2, 3) void export_note(const struct export_job *job, const char *fmt,
				...);

static inline bool export_wants_run(const struct export_job *job, uint64_t run)
{
	return choice_has_run(&job->choice, run);
}

static inline bool export_wants_time(const struct export_job *job,
				     uint64_t start_ns, uint64_t end_ns)
{
	return choice_has_time(&job->choice, start_ns, end_ns);
}

/* Whether the run's marks of loss are wanted: they are, unless it lies outside. */
static inline bool export_wants_ledger(const struct export_job *job,
				       const struct prof_capture_run *run)
{
	return export_wants_run(job, run->ledger.run) &&
	       export_wants_time(job,
				 run->begin_ns == PROF_UNKNOWN ? 0 :
								 run->begin_ns,
				 run->end_ns);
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
