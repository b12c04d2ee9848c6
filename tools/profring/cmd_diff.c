// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "choose.h"
#include "input.h"

enum {
	OPT_JSON = OPT_AFTER_CHOICE,
	OPT_HTML,
	OPT_FAIL_OVER,
	OPT_OLD_RUN,
	OPT_NEW_RUN,
	OPT_FORCE
};

static const struct cli_option options[] = {
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{ "html", OPT_HTML, "OUT",
	  "Also write the comparison as one web page" },
	{ "fail-over", OPT_FAIL_OVER, "PERCENT",
	  "Exit with 3 if a name is slower by more, or if loss hides that" },
	CHOICE_OPTIONS,
	{ "old-run", OPT_OLD_RUN, "N|A-B", "As --run, for the old side alone" },
	{ "new-run", OPT_NEW_RUN, "N|A-B", "As --run, for the new side alone" },
	{ "force", OPT_FORCE, NULL, "Overwrite OUT even if it is a capture" },
	{ NULL, 0, NULL, NULL },
};

struct request {
	bool json;
	bool force;
	bool by_side; /* runs were chosen for one side alone */
	const char *html;
	double percent; /* negative for no check */
	struct prof_report_options sides[2];
};

static double parse_percent(void)
{
	char *end;
	double percent = strtod(optarg, &end);

	if (end == optarg || (*end && strcmp(end, "%") != 0) ||
	    !isfinite(percent) || percent < 0)
		cli_usage_error("--fail-over: '%s' is not a percentage, such as 5 or 2.5",
				optarg);
	return percent;
}

static void parse(struct request *request, int argc, char **argv)
{
	int key;

	while ((key = cli_next_option(argc, argv)) != -1) {
		switch (key) {
		case OPT_JSON:
			request->json = true;
			break;
		case OPT_HTML:
			request->html = optarg;
			break;
		case OPT_FAIL_OVER:
			request->percent = parse_percent();
			break;
		case OPT_OLD_RUN:
			choose_runs(&request->sides[0], "old-run");
			request->by_side = true;
			break;
		case OPT_NEW_RUN:
			choose_runs(&request->sides[1], "new-run");
			request->by_side = true;
			break;
		case OPT_FORCE:
			request->force = true;
			break;
		default:
			choose(&request->sides[0], key);
			choose(&request->sides[1], key);
		}
	}
	if (request->json && request->html && !strcmp(request->html, "-"))
		cli_usage_error("--json and --html - both need standard output");
	if (argc - optind > 2)
		cli_usage_error("a side is one capture or one folder: put several files in a folder");
	if (argc - optind == 2)
		return;
	if (argc == optind || !request->sides[0].nr_runs ||
	    !request->sides[1].nr_runs || !request->by_side)
		cli_usage_error("name two captures, or one with --old-run and --new-run");
}

static int show(const struct request *request, struct input *input,
		const struct prof_diff *diff)
{
	int status = CLI_OK;

	if (request->html) {
		const struct prof_output page =
			output_named(request->html, request->force);

		if (input_status(input, prof_diff_html(diff, &page)))
			return CLI_FAILED;
	}
	if (request->json)
		status = cli_print_json(json_incref(prof_diff_json(diff)));
	else if (!request->html || strcmp(request->html, "-") != 0)
		prof_diff_print(diff, stdout);
	if (status || request->percent < 0 ||
	    !prof_diff_check(diff, request->percent))
		return status;
	cli_note("the check did not hold: %s", prof_last_error());
	return CLI_CHECK_FAILED;
}

static int run_diff(int argc, char **argv)
{
	struct request request = { .percent = -1 };
	struct prof_diff *diff = NULL;
	struct input inputs[2] = {};
	struct input *last;
	int status;

	request.sides[0].size = sizeof(*request.sides);
	request.sides[1].size = sizeof(*request.sides);
	parse(&request, argc, argv);
	last = &inputs[argc - optind - 1];
	status = input_open(inputs, argv + optind, 1);
	if (!status && last != inputs)
		status = input_open(last, argv + optind + 1, 1);
	if (!status)
		status = input_status(last,
				      prof_diff_open(inputs->reader,
						     &request.sides[0],
						     last->reader,
						     &request.sides[1], &diff));
	if (!status)
		status = show(&request, last, diff);
	prof_diff_close(diff);
	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
		input_close(&inputs[i]);
		choose_free(&request.sides[i]);
	}
	return status;
}

static const struct cli_command diff_command = {
	.name = "diff",
	.summary = "Compare two captures, or runs of one, by name",
	.usage = "[OPTION]... OLD [NEW]",
	.details =
		"Each side is a capture or a folder of them. With one, --old-run and --new-run\n"
		"say which of its runs to compare.\n",
	.options = options,
	.run = run_diff,
};

CLI_COMMAND(diff_command);
