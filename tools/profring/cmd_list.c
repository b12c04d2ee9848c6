// SPDX-License-Identifier: MIT
/* profring list: devices, live streams and orphans. */
#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <time.h>

#include "cli.h"
#include "figure.h"

enum {
	OPT_JSON = CLI_LONG_ONLY,
	OPT_PROMETHEUS
};

static const struct cli_option options[] = {
	{ "json", OPT_JSON, NULL,
	  "Print one JSON document, with all counters" },
	{ "prometheus", OPT_PROMETHEUS, NULL,
	  "Print the counters in Prometheus's text format" },
	{ 0 },
};

static void print_bits(uint64_t bits, const char *(*name)(uint32_t))
{
	uint32_t bit;

	for (bit = 0; name(bit); bit++)
		if (bits >> bit & 1)
			printf(" %s", name(bit));
}

static void print_devices(const struct prof_survey *survey)
{
	char provider[PROF_NAME_SIZE], parent[PROF_NAME_SIZE];
	const struct prof_device_summary *device;
	size_t i;

	printf("%-12s %-14s %-14s %s\n", "DEVICE", "PROVIDER", "PARENT",
	       "FEATURES");
	for (i = 0; (device = prof_survey_device(survey, i)); i++) {
		const struct prof_ioc_info *info = &device->info;

		if (device->error) {
			printf("%-12s %s\n", device->path,
			       prof_device_trouble(device));
			continue;
		}
		prof_text_escape(provider, sizeof(provider), info->provider,
				 SIZE_MAX);
		prof_text_escape(parent, sizeof(parent), info->parent,
				 SIZE_MAX);
		printf("%-12s %-14s %-14s", device->path, provider,
		       *parent ? parent : "-");
		print_bits(info->features, prof_device_feature_name);
		putchar('\n');
	}
	printf("%-12s %s\n", "embedded", "(in the library; needs no module)");
}

static const char *format_age(char *buf, uint64_t created_ns)
{
	int64_t age = time(NULL) - (int64_t)(created_ns / 1000000000);
	static const int64_t steps[] = { 60, 60, 24 };
	size_t unit = 0;

	for (; unit < ARRAY_SIZE(steps) && age >= 2 * steps[unit]; unit++)
		age /= steps[unit];
	snprintf(buf, FIGURE_SIZE, "%" PRId64 "%c", age < 0 ? 0 : age,
		 "smhd"[unit]);
	return buf;
}

static void print_stream(const struct prof_stream_summary *stream)
{
	char user[FIGURE_SIZE], pid[FIGURE_SIZE] = "-", age[FIGURE_SIZE];
	char delivered[FIGURE_SIZE] = "?", lost[FIGURE_SIZE] = "?";
	const struct passwd *account = getpwuid(stream->uid);
	char bytes[FIGURE_SIZE];

	if (account)
		prof_text_escape(user, sizeof(user), account->pw_name,
				 SIZE_MAX);
	else
		snprintf(user, sizeof(user), "%u", stream->uid);
	if (stream->pid)
		snprintf(pid, sizeof(pid), "%u", stream->pid);
	if (!stream->error) {
		format_count(delivered, stream->queues.delivered);
		format_count(lost, total_lost(&stream->queues));
	}
	printf("%-16" PRIu64 " %-12s %-6s %-8s %7s %4s %8s %9s %7s ",
	       stream->id, stream->device,
	       or_unknown(prof_stream_state_name(stream->state)), user, pid,
	       format_age(age, stream->created_ns),
	       format_bytes(bytes, stream->bytes), delivered, lost);
	prof_text_print(stdout, *stream->program ? stream->program : "-",
			SIZE_MAX);
	if (stream->flags & PROF_ENTRY_DETACHED)
		fputs(" (its device has gone)", stdout);
	if (stream->flags & PROF_ENTRY_UNPROVEN)
		fputs(" (its producer may still write)", stdout);
	if (stream->error)
		printf(" (%s)", prof_stream_trouble(stream));
	putchar('\n');
}

/* The module's streams can be asked of any one of its devices. */
static bool module_hidden(const struct prof_survey *survey)
{
	const struct prof_device_summary *device;
	size_t i;

	for (i = 0; (device = prof_survey_device(survey, i)); i++)
		if (!device->error)
			return false;
	return i;
}

static void print_streams(const struct prof_survey *survey)
{
	const struct prof_stream_summary *stream;
	bool orphans = false;
	size_t i;

	putchar('\n');
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++) {
		if (!i)
			printf("%-16s %-12s %-6s %-8s %7s %4s %8s %9s %7s %s\n",
			       "STREAM", "DEVICE", "STATE", "USER", "PID",
			       "AGE", "MEMORY", "DELIVERED", "LOST", "PROGRAM");
		print_stream(stream);
		orphans |= stream->state == PROF_STATE_ORPHAN &&
			   strcmp(stream->device, "embedded") != 0;
	}
	if (module_hidden(survey))
		puts("The module's streams are unknown, since no device could be asked.");
	else if (!i)
		puts("No streams.");
	if (orphans)
		puts("\n'profring salvage --stream ID -o FILE' recovers an orphan; '--discard' frees it.");
}

static int run_list(int argc, char **argv)
{
	bool json = false, prometheus = false;
	struct prof_survey *survey;
	int key, status = CLI_OK;

	while ((key = cli_next_option(argc, argv)) >= 0) {
		json |= key == OPT_JSON;
		prometheus |= key == OPT_PROMETHEUS;
	}
	cli_no_operands(argc, argv);
	if (json && prometheus)
		cli_usage_error("choose one of --json and --prometheus");

	if (prof_survey_take(&survey))
		return cli_error("%s", prof_last_error());
	if (json) {
		status = cli_print_json(prof_survey_json(survey));
	} else if (prometheus) {
		prof_survey_print_prometheus(stdout, survey);
	} else {
		print_devices(survey);
		print_streams(survey);
	}
	prof_survey_free(survey);
	return status;
}

static const struct cli_command list_command = {
	.name = "list",
	.summary = "List devices, live streams and orphans",
	.usage = "[--json | --prometheus]",
	.details = "Shows your own streams; as root, everyone's.\n",
	.options = options,
	.run = run_list,
};

CLI_COMMAND(list_command);
