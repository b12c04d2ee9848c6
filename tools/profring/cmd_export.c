// SPDX-License-Identifier: MIT
#include <getopt.h>

#include "choose.h"
#include "input.h"

enum {
	OPT_FORMAT = OPT_AFTER_CHOICE,
	OPT_KIND,
	OPT_TASK,
	OPT_FUNCTION,
	OPT_RAW_TEXT,
	OPT_FORCE
};

static const struct cli_option options[] = {
	{ "format", OPT_FORMAT, "FORMAT",
	  "perfetto, chrome, ctf, csv, dot or npy" },
	{ "kind", OPT_KIND, "NAME",
	  "Only this kind of record, or this collector's kinds" },
	CHOICE_OPTIONS,
	{ "task", OPT_TASK, "N", "For npy: only this task's tensors" },
	{ "function", OPT_FUNCTION, "NAME", "For npy: only this function's" },
	{ "raw-text", OPT_RAW_TEXT, NULL,
	  "For csv: put no ' before text like a formula" },
	{ "output", 'o', "OUT", "The file or folder; - for standard output" },
	{ "force", OPT_FORCE, NULL, "Overwrite OUT even if it is a capture" },
	{ NULL, 0, NULL, NULL },
};

#define MAX_FORMATS 16

struct request {
	const char *format;
	const char *output;
	bool force;
	struct prof_report_options options;
	uint64_t task;
};

static const char *choose_format(void)
{
	const char *names[MAX_FORMATS];

	for (size_t i = 0; i < MAX_FORMATS; i++)
		names[i] = prof_export_format(i);
	return names[cli_choice(names, MAX_FORMATS)];
}

static void parse(struct request *request, int argc, char **argv)
{
	int key;

	while ((key = cli_next_option(argc, argv)) != -1) {
		switch (key) {
		case OPT_FORMAT:
			request->format = choose_format();
			break;
		case OPT_KIND:
			request->options.kind = optarg;
			break;
		case OPT_TASK:
			request->options.task = &request->task;
			request->task = cli_number(0, UINT64_MAX);
			break;
		case OPT_FUNCTION:
			request->options.function = optarg;
			break;
		case 'o':
			request->output = optarg;
			break;
		case OPT_RAW_TEXT:
			request->options.flags |= PROF_EXPORT_RAW_TEXT;
			break;
		case OPT_FORCE:
			request->force = true;
			break;
		default:
			choose(&request->options, key);
		}
	}
	if (!request->output)
		cli_usage_error("name the output with -o");
	request->format = request->format ?:
				  prof_export_format_of(request->output);
	if (!request->format)
		cli_usage_error("choose a format with --format, or end the output's name in .pftrace, .json, .ctf, .csv or .dot");
}

static int run_export(int argc, char **argv)
{
	struct input input;
	struct request request = { .options = { .size = sizeof(request.options),
						.note = input_note,
						.context = &input } };
	struct prof_output output;
	int status;

	parse(&request, argc, argv);
	status = input_open_part(&input, argv + optind, argc - optind,
				 &request.options);
	if (status)
		return status;
	input.label = "exporting";
	output = output_named(request.output, request.force);
	status = input_status(&input, prof_export(input.reader, request.format,
						  &request.options, &output));
	input_close(&input);
	choose_free(&request.options);
	return status;
}

static const struct cli_command export_command = {
	.name = "export",
	.summary = "Convert captures for other tools",
	.usage = "FILE... [OPTION]... -o OUT",
	.details =
		"Several files are merged onto one timeline. ctf and npy write a folder, and\n"
		"csv one kind of record. dot needs the deps collector, and npy needs args.\n"
		"Without --format, OUT ends in .pftrace, .json, .ctf, .csv or .dot. With .gz\n"
		"after that, a file is compressed.\n",
	.options = options,
	.run = run_export,
};

CLI_COMMAND(export_command);
