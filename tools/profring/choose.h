/* SPDX-License-Identifier: MIT */
/* The flags that choose runs and times, which report, export and diff share. */
#ifndef PROFRING_CHOOSE_H
#define PROFRING_CHOOSE_H

#include <profring/report.h>

#include "cli.h"

enum {
	OPT_RUN = CLI_LONG_ONLY,
	OPT_FROM,
	OPT_TO,
	OPT_AFTER_CHOICE /* the first key that is a command's own */
};

/* clang-format off */
#define CHOICE_OPTIONS \
	{ "run", OPT_RUN, "N|A-B", "Only these runs; may be given again" }, \
	{ "from", OPT_FROM, "TIME", "Only from this long after the first record" }, \
	{ "to", OPT_TO, "TIME", "Only until this long after the first record" }
/* clang-format on */

/* Takes the current option, if it is one of those. */
void choose(struct prof_report_options *options, int key);
/* Adds the runs that the current option, --@name, gives. */
void choose_runs(struct prof_report_options *options, const char *name);
void choose_free(struct prof_report_options *options);

#endif
