// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "analysis/analysis.h"
#include "output/file.h"
#include "analysis/summary.h"
#include "cli.h"
#include "output/html/html.h"

enum {
	OPT_JSON = CLI_LONG_ONLY,
	OPT_CHECK,
	OPT_HTML,
	OPT_RUN,
	OPT_FORCE
};

static const struct cli_option options[] = {
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{ "check", OPT_CHECK, NULL,
	  "Exit with 3 unless every run is here and complete" },
	{ "html", OPT_HTML, "OUT", "Also write the report as one web page" },
	{ "run", OPT_RUN, "N",
	  "Analyse only this run; the ledger has them all" },
	{ "force", OPT_FORCE, NULL, "Overwrite OUT even if it is a capture" },
	{ NULL, 0, NULL, NULL },
};

struct request {
	bool json;
	bool check;
	bool force;
	const char *html;
	const uint64_t *only; /* points at @run, if that was given */
	uint64_t run;
};

static int check_run(const struct input *input, uint64_t id)
{
	const struct prof_capture_run *run;

	for (size_t i = 0; (run = prof_reader_run(input->reader, i)); i++)
		if (run->ledger.run == id)
			return CLI_OK;
	return cli_error("there is no run %" PRIu64, id);
}

static int write_page(const struct request *request, struct input *input,
		      const json_t *document)
{
	FILE *out = output_open(request->html, input, request->force);

	if (!out)
		return CLI_FAILED;
	signal(SIGXFSZ, SIG_IGN); /* so that the partial page is removed */
	return output_close(out, request->html,
			    html_write(out, input, document, request->only));
}

static int show(const struct request *request, struct input *input,
		const struct summary *summary)
{
	bool page_only = request->html && !strcmp(request->html, "-");
	json_t *document = summary_json(summary);
	json_t *runs = json_object_get(document, "runs");
	int status = document ? CLI_OK : cli_error("out of memory");

	if (!status && request->only)
		status = check_run(input, request->run);
	if (!status)
		status = analysis_attach(input, runs, request->only);
	if (!status)
		status = spans_attach(input, document, request->only);
	if (!status && request->html)
		status = write_page(request, input, document);
	if (!status && request->json)
		return cli_print_json(document);
	if (!status && !page_only) {
		summary_print(summary);
		analysis_print(document);
	}
	json_decref(document);
	return status;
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
		case OPT_HTML:
			request.html = optarg;
			break;
		case OPT_RUN:
			request.run = cli_number(0, UINT64_MAX);
			request.only = &request.run;
			break;
		case OPT_FORCE:
			request.force = true;
			break;
		}
	}
	if (request.json && request.html && !strcmp(request.html, "-"))
		cli_usage_error("--json and --html - both need standard output");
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
