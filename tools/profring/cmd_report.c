// SPDX-License-Identifier: MIT
#include <getopt.h>

#include "capture/summary.h"
#include "cli.h"

enum {
	OPT_JSON = CLI_LONG_ONLY,
	OPT_CHECK
};

static const struct cli_option options[] = {
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{ "check", OPT_CHECK, NULL,
	  "Exit with 3 unless every run is here and complete" },
	{ NULL, 0, NULL, NULL },
};

struct request {
	bool json;
	bool check;
};

static int show(const struct request *request, struct input *input,
		const struct summary *summary)
{
	if (request->json)
		return cli_print_json(summary_json(summary));
	summary_print(summary);
	return CLI_OK;
}

static int run_report(int argc, char **argv)
{
	struct request request = { 0 };
	struct summary summary;
	struct input input;
	int key, status;

	while ((key = cli_next_option(argc, argv)) != -1) {
		switch (key) {
		case OPT_JSON:
			request.json = true;
			break;
		case OPT_CHECK:
			request.check = true;
			break;
		}
	}
	status = input_open(&input, argv + optind, argc - optind);
	if (status)
		return status;
	input_warn(&input);
	status = summary_make(&summary, &input);
	if (!status)
		status = show(&request, &input, &summary);
	if (!status && request.check &&
	    summary.verdict != PROF_VERDICT_COMPLETE) {
		cli_note("the check did not hold: %s", summary.headline);
		status = CLI_CHECK_FAILED;
	}
	summary_free(&summary);
	input_close(&input);
	return status;
}

static const struct cli_command report_command = {
	.name = "report",
	.summary = "Show the ledger and the analyses of captures",
	.usage = "[OPTION]... FILE...",
	.details =
		"Several files are merged, so a capture and its salvage give one ledger.\n",
	.options = options,
	.run = run_report,
};

CLI_COMMAND(report_command);
