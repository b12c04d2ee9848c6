/* SPDX-License-Identifier: MIT */
/*
 * Reports and exports of captures, in libprofring-report: see profring-report(3).
 * Calls that can fail return 0 or a negative errno, as in <profring/capture.h>.
 */
#ifndef PROF_REPORT_H
#define PROF_REPORT_H

#include <stdio.h>

#include <profring/read.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct json_t; /* of <jansson.h> */
struct prof_report;
struct prof_diff;
struct prof_draft;

#define PROF_REPORT_LEDGER (1U << 0) /* the verdict and the ledgers alone */
#define PROF_EXPORT_RAW_TEXT (1U << 16) /* csv: no guard against formulas */

/* Each choice is zero for all. A report takes only the runs and the times. */
struct prof_report_options {
	size_t size; /* of this structure */
	const struct prof_run_range *runs;
	size_t nr_runs;
	uint64_t from_ns; /* these two count from the capture's first record */
	uint64_t to_ns;
	uint64_t flags; /* PROF_REPORT_ for a report, and PROF_EXPORT_ for an export */
	const char *kind; /* or a collector; not for dot and npy */
	const uint64_t *task; /* for npy alone, as is the next */
	const char *function;
	/* Hears what a person should know, such as of loss. @text is untrusted. */
	void (*note)(void *context, const char *text);
	void *context;
};

#define PROF_OUTPUT_FORCE \
	(1U << 0) /* replace a capture, unless it is being read */

/* A file or a folder, which takes the place of what was there once it is whole. */
struct prof_output {
	size_t size; /* of this structure */
	const char *path; /* a file whose name ends in .gz is compressed */
	/* If set, it is written and flushed where @path is null, "-" or its file. */
	FILE *file;
	/* If set, holds the unfinished output while there is one, and else null. */
	struct prof_draft *volatile *draft;
	uint64_t flags;
};

/* Removes it. For a signal handler that then ends the process. Takes null. */
void prof_draft_discard(struct prof_draft *draft);

/* -ENODATA, with the reason as its words, unless every run is here and complete. */
int prof_report_check(const struct prof_reader *reader);

/* Finds what holds across runs. @options may be null. @reader must outlive it. */
int prof_report_open(const struct prof_reader *reader,
		     const struct prof_report_options *options,
		     struct prof_report **out);
void prof_report_close(struct prof_report *report);

/*
 * These analyse each run, for which they read the captures again. If memory runs
 * out there, they have still given the verdict and the ledgers. Errors of writing
 * are left in the state of @out.
 */
int prof_report_print(const struct prof_report *report, FILE *out);
int prof_report_write_json(const struct prof_report *report, FILE *out);
/* That document, all in memory, which the report owns. Null after a failure. */
struct json_t *prof_report_json(struct prof_report *report);
/* As one web page. -EINVAL for a report of the ledgers alone. */
int prof_report_html(const struct prof_report *report,
		     const struct prof_output *output);

/*
 * Compares two captures by name, or with one reader twice, two choices of its
 * runs. The options may be null. The readers must outlive the comparison.
 */
int prof_diff_open(const struct prof_reader *before,
		   const struct prof_report_options *before_options,
		   const struct prof_reader *after,
		   const struct prof_report_options *after_options,
		   struct prof_diff **out);
void prof_diff_close(struct prof_diff *diff);

/* The comparison owns its JSON. */
struct json_t *prof_diff_json(const struct prof_diff *diff);
void prof_diff_print(const struct prof_diff *diff, FILE *out);
int prof_diff_html(const struct prof_diff *diff,
		   const struct prof_output *output);

/*
 * -ERANGE if a name is slower by more than @percent, beyond the noise, and
 * -ENODATA if that cannot be told, for loss or for want of names in common.
 */
int prof_diff_check(const struct prof_diff *diff, double percent);

/* "perfetto", "chrome" and so on, and null past the last. */
const char *prof_export_format(size_t index);
/* The one that a name such as run.json.gz stands for, or null. */
const char *prof_export_format_of(const char *path);

/*
 * @options may be null. -EINVAL means that the request makes no sense, and
 * -ENOENT that what it chooses, or a folder of the path, is not there.
 */
int prof_export(const struct prof_reader *reader, const char *format,
		const struct prof_report_options *options,
		const struct prof_output *output);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_REPORT_H */
