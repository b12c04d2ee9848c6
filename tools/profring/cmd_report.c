// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <string.h>

#include <profring/read.h>

#include "choose.h"
#include "input.h"

enum {
	OPT_JSON = OPT_AFTER_CHOICE,
	OPT_CHECK,
	OPT_HTML,
	OPT_LEDGER,
	OPT_FORCE
};

static const struct cli_option options[] = {
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{ "ledger", OPT_LEDGER, NULL, "Only the verdict and the ledgers" },
	{ "check", OPT_CHECK, NULL,
	  "Exit with 3 unless every run is here and complete" },
	{ "html", OPT_HTML, "OUT", "Also write the report as one web page" },
	CHOICE_OPTIONS,
	{ "force", OPT_FORCE, NULL, "Overwrite OUT even if it is a capture" },
	{ NULL, 0, NULL, NULL },
};

struct request {
	bool json;
	bool check;
	bool force;
	const char *html;
	struct prof_report_options options;
};

static int show(const struct request *request, struct input *input,
		const struct prof_report *report)
{
	json_t *document = prof_report_json(report);
	int status = CLI_OK;

	if (request->html) {
		const struct prof_output page =
			output_named(request->html, request->force);

		if (input_status(input, prof_report_html(report, &page)))
			return CLI_FAILED;
	}
	if (request->json)
		status = cli_print_json(json_incref(document));
	else if (!request->html || strcmp(request->html, "-") != 0)
		prof_report_print(report, stdout);
	if (status || !request->check ||
	    prof_reader_outcome(input->reader)->verdict ==
		    PROF_VERDICT_COMPLETE)
		return status;
	cli_note("the check did not hold: %s",
		 json_string_value(json_object_get(document, "headline")));
	return CLI_CHECK_FAILED;
}

static int run_report(int argc, char **argv)
{
	struct request request = { .options.size = sizeof(request.options) };
	struct prof_report *report = NULL;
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
		case OPT_HTML:
			request.html = optarg;
			break;
		case OPT_LEDGER:
			request.options.flags |= PROF_REPORT_LEDGER;
			break;
		case OPT_FORCE:
			request.force = true;
			break;
		default:
			choose(&request.options, key);
		}
	}
	if (request.json && request.html && !strcmp(request.html, "-"))
		cli_usage_error("--json and --html - both need standard output");
	status = input_open(&input, argv + optind, argc - optind);
	if (status)
		return status;
	status = input_status(&input,
			      prof_report_open(input.reader, &request.options,
					       &report));
	if (!status)
		status = show(&request, &input, report);
	prof_report_close(report);
	input_close(&input);
	choose_free(&request.options);
	return status;
}

static const struct cli_command report_command = {
	.name = "report",
	.summary = "Show the ledger and the analyses of captures",
	.usage = "[OPTION]... FILE...",
	.details =
		"Several files are merged, so a capture and its salvage give one ledger.\n"
		"--run, --from and --to narrow the analyses; the ledger has every run.\n",
	.options = options,
	.run = run_report,
};

CLI_COMMAND(report_command);
