/* SPDX-License-Identifier: MIT */
/* The runs, and the stretch of time, that a report or an export is about. */
#ifndef PROFRING_ANALYSIS_CHOICE_H
#define PROFRING_ANALYSIS_CHOICE_H

#include <profring/report.h>

/* Zeroed, it chooses everything. */
struct choice {
	struct prof_run_range *runs;
	size_t nr_runs;
	uint64_t from_ns,
		to_ns; /* on the timeline; a @to_ns of 0 is no limit */
};

/* -ENOENT if a range holds no run, or the stretch begins after the last record. */
int choice_init(struct choice *choice, const struct prof_reader *reader,
		const struct prof_report_options *options);
void choice_free(struct choice *choice);

static inline bool choice_has_run(const struct choice *choice, uint64_t id)
{
	return !choice->nr_runs ||
	       prof_runs_include(choice->runs, choice->nr_runs, id);
}

static inline bool choice_has_buffer(const struct choice *choice,
				     const struct prof_buffer *buffer)
{
	return buffer->flags & PROF_BUFFER_NO_RUN ?
		       !choice->nr_runs :
		       choice_has_run(choice, buffer->run);
}

static inline bool choice_is_timed(const struct choice *choice)
{
	return choice->from_ns || choice->to_ns;
}

/* What overlaps the stretch is chosen whole, as in a table's selection. */
static inline bool choice_has_time(const struct choice *choice,
				   uint64_t start_ns, uint64_t end_ns)
{
	return end_ns >= choice->from_ns &&
	       (!choice->to_ns || start_ns < choice->to_ns);
}

/* The part of a stretch that is chosen. */
static inline struct prof_extent choice_cut(const struct choice *choice,
					    struct prof_extent extent)
{
	if (extent.first_ns < choice->from_ns)
		extent.first_ns = choice->from_ns;
	if (choice->to_ns && extent.last_ns > choice->to_ns)
		extent.last_ns = choice->to_ns;
	return extent;
}

#endif
