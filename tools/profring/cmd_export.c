// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <inttypes.h>

#include "output/exports.h"
#include "analysis/summary.h"
#include "cli.h"
#include "output/export.h"

enum {
	OPT_FORMAT = CLI_LONG_ONLY,
	OPT_KIND,
	OPT_RUN,
	OPT_TASK,
	OPT_FUNCTION,
	OPT_FORCE
};

static const struct cli_option options[] = {
	{ "format", OPT_FORMAT, "FORMAT",
	  "perfetto, chrome, ctf, csv, dot or npy" },
	{ "kind", OPT_KIND, "NAME",
	  "Only this kind of record, or this collector's kinds" },
	{ "run", OPT_RUN, "N", "Only this run" },
	{ "task", OPT_TASK, "N", "For npy: only this task's tensors" },
	{ "function", OPT_FUNCTION, "NAME", "For npy: only this function's" },
	{ "output", 'o', "OUT", "The file or folder; - for standard output" },
	{ "force", OPT_FORCE, NULL, "Overwrite OUT even if it is a capture" },
	{ NULL, 0, NULL, NULL },
};

static const struct format {
	const char *name;
	int (*write)(struct export_job *job);
} formats[] = {
	{ "perfetto", export_perfetto }, { "chrome", export_chrome },
	{ "ctf", export_ctf },		 { "csv", export_csv },
	{ "dot", export_dot },		 { "npy", export_npy },
};

static const struct format *choose_format(void)
{
	const char *names[ARRAY_SIZE(formats)];
	size_t i;

	for (i = 0; i < ARRAY_SIZE(formats); i++)
		names[i] = formats[i].name;
	return &formats[cli_choice(names, ARRAY_SIZE(names))];
}

static const struct format *parse(struct export_job *job, int argc, char **argv)
{
	const struct format *format = NULL;
	int key;

	while ((key = cli_next_option(argc, argv)) != -1) {
		switch (key) {
		case OPT_FORMAT:
			format = choose_format();
			break;
		case OPT_KIND:
			job->kind = optarg;
			break;
		case OPT_RUN:
			job->one_run = true;
			job->run = cli_number(0, UINT64_MAX);
			break;
		case OPT_TASK:
			job->one_task = true;
			job->task = cli_number(0, UINT64_MAX);
			break;
		case OPT_FUNCTION:
			job->function = optarg;
			break;
		case 'o':
			job->output = optarg;
			break;
		case OPT_FORCE:
			job->force = true;
			break;
		}
	}
	if (!format)
		cli_usage_error("choose a format with --format");
	if (!job->output)
		cli_usage_error("name the output with -o");
	if ((job->one_task || job->function) && format->write != export_npy)
		cli_usage_error("--task and --function are for --format npy");
	if (job->kind &&
	    (format->write == export_dot || format->write == export_npy))
		cli_usage_error("--format %s chooses its own kinds: leave --kind out",
				format->name);
	return format;
}

static void tell_of_loss(const struct export_job *job)
{
	uint32_t verdict = export_verdict(job);
	struct summary summary;

	if (verdict == PROF_VERDICT_COMPLETE)
		return;
	summary_judge(&summary, job->input.reader);
	if (job->one_run)
		cli_note("the verdict of run %" PRIu64
			 " is %s: see 'profring report'",
			 job->run, prof_verdict_name(verdict));
	else
		cli_note("%s: see 'profring report'", summary.headline);
}

static int run_export(int argc, char **argv)
{
	struct export_job job = { 0 };
	const struct format *format = parse(&job, argc, argv);
	int status = input_open(&job.input, argv + optind, argc - optind);

	if (status)
		return status;
	input_warn(&job.input);
	job.input.label = "exporting";
	status = export_check_filters(&job);
	if (!status)
		status = input_status(&job.input,
				      prof_span_reader_open(job.input.reader,
							    &job.spans));
	if (!status)
		status = format->write(&job);
	if (!status)
		tell_of_loss(&job);
	prof_span_reader_close(job.spans);
	input_close(&job.input);
	return status;
}

static const struct cli_command export_command = {
	.name = "export",
	.summary = "Convert captures for other tools",
	.usage = "FILE... --format FORMAT [OPTION]... -o OUT",
	.details =
		"Several files are merged onto one timeline. ctf and npy write a folder, and\n"
		"csv one kind of record. dot needs the deps collector, and npy needs args.\n",
	.options = options,
	.run = run_export,
};

CLI_COMMAND(export_command);
