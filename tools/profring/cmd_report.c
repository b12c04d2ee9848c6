// SPDX-License-Identifier: MIT
#include <errno.h>
#include <getopt.h>
#include <string.h>

#include <profring/read.h>

#include "choose.h"
#include "input.h"

/* Of which the ledgers as text are made, where nothing else is wanted. */
#define LISTED_RUNS 100000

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

static int print(const struct request *request,
		 const struct prof_report *report)
{
	if (request->json)
		return prof_report_write_json(report, stdout);
	if (request->html && !strcmp(request->html, "-"))
		return 0;
	return prof_report_print(report, stdout);
}

/* With no memory for the analyses, it still prints the verdict and the ledgers. */
static int show(const struct request *request, const struct prof_reader *reader)
{
	const struct prof_report_options ledgers = {
		.size = sizeof(ledgers), .flags = PROF_REPORT_LEDGER
	};
	struct prof_report *report = NULL;
	int err = -ENOMEM, failed;

	if (!prof_reader_outcome(reader)->unlisted ||
	    request->options.flags & PROF_REPORT_LEDGER)
		err = prof_report_open(reader, &request->options, &report);
	else
		prof_set_error("out of memory for the analyses of so many runs");
	if (!err && request->html) {
		const struct prof_output page =
			output_named(request->html, request->force);

		err = prof_report_html(report, &page);
	}
	failed = err;
	if (err == -ENOMEM)
		err = report ? 0 : prof_report_open(reader, &ledgers, &report);
	err = err ?: print(request, report);
	prof_report_close(report);
	return err ?: failed;
}

static int show_and_check(const struct request *request, struct input *input)
{
	int err = show(request, input->reader);
	int status = input_status(input, err);

	if (!request->check || (err && (err != -ENOMEM || request->html)))
		return status;
	if (!prof_report_check(input->reader))
		return CLI_OK;
	cli_note("the check did not hold: %s", prof_last_error());
	return CLI_CHECK_FAILED;
}

static int open_input(const struct request *request, struct input *input,
		      char *const *paths, size_t count)
{
	const struct prof_report_options *chosen = &request->options;
	int status;

	if (chosen->flags & PROF_REPORT_LEDGER && !request->json &&
	    !chosen->nr_runs)
		return input_open_bounded(input, paths, count, LISTED_RUNS);
	if (request->check ||
	    !(chosen->nr_runs || chosen->from_ns || chosen->to_ns))
		return input_open_bounded(input, paths, count, 0);
	status = input_open_part(input, paths, count, chosen);
	if (!status && prof_reader_info(input->reader)->skipped_buffers)
		cli_note("records that were not chosen are counted, but not checked for damage; --check reads them all");
	return status;
}

static int run_report(int argc, char **argv)
{
	struct request request = { .options.size = sizeof(request.options) };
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
	status = open_input(&request, &input, argv + optind, argc - optind);
	if (status)
		return status;
	status = show_and_check(&request, &input);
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
