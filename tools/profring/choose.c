// SPDX-License-Identifier: MIT
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "choose.h"
#include "parse.h"

void choose_runs(struct prof_report_options *options, const char *name)
{
	char *first = strdupa(optarg), *last = strchr(first, '-');
	struct prof_run_range range, *runs;

	if (last)
		*last++ = '\0';
	if (parse_number(first, &range.first) ||
	    parse_number(last ?: first, &range.last))
		cli_usage_error("--%s: '%s' is not a whole number, or a range such as 10-20",
				name, optarg);
	if (range.first > range.last)
		cli_usage_error("--%s: %s ends before it begins", name, optarg);
	runs = reallocarray((void *)options->runs, options->nr_runs + 1,
			    sizeof(*runs));
	if (!runs)
		exit(cli_errno(ENOMEM, "cannot list the runs"));
	runs[options->nr_runs++] = range;
	options->runs = runs;
}

void choose(struct prof_report_options *options, int key)
{
	if (key == OPT_RUN)
		choose_runs(options, "run");
	else if (key == OPT_FROM)
		options->from_ns = cli_time_ns(0, INT64_MAX);
	else if (key == OPT_TO)
		options->to_ns = cli_time_ns(1, INT64_MAX);
}

void choose_free(struct prof_report_options *options)
{
	free((void *)options->runs);
}
