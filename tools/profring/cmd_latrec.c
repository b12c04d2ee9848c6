// SPDX-License-Identifier: MIT
/* profring latrec: reads stamp rings. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "stages/rings.h"

enum {
	OPT_CSV = CLI_LONG_ONLY,
	OPT_JSON,
	OPT_BRIEF,
	OPT_LEG
};

static const struct cli_option options[] = {
	{ "csv", OPT_CSV, NULL,
	  "Print one row for each stamp, in write order" },
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{ "brief", OPT_BRIEF, NULL, "Leave out the histograms" },
	{ "leg", OPT_LEG, "[NAME=]FROM:TO",
	  "Time this stage to that; may be given again" },
	{ 0 },
};

struct reading {
	struct prof_join *join;
	json_t *rings; /* NULL for text */
};

static int add_ring(const char *path, const struct prof_latrec_ring *ring,
		    void *arg)
{
	struct reading *reading = arg;

	if (!reading->rings)
		prof_latrec_print(stdout, path, ring);
	else if (json_array_append_new(reading->rings,
				       prof_latrec_json(path, ring)))
		return -ENOMEM;
	return prof_join_add(reading->join, ring);
}

static int print_rows(const char *path, const struct prof_latrec_ring *ring,
		      void *unused)
{
	prof_latrec_print(stderr, path, ring);
	prof_latrec_print_rows(stdout, ring);
	return 0;
}

static int print_latency(const struct reading *reading, bool histograms)
{
	json_t *document;

	if (!reading->rings)
		return prof_join_print(stdout, reading->join, histograms) ?
			       cli_error("%s", prof_last_error()) :
			       CLI_OK;
	document = json_pack("{sO}", "rings", reading->rings);
	if (!prof_join_json(reading->join, document))
		return cli_print_json(document);
	json_decref(document);
	return cli_error("%s", prof_last_error());
}

/* Such as 16 or 0x10, which @stop follows. Returns what comes after that. */
static const char *parse_stage(const char *text, char stop, uint8_t *stage)
{
	char *end;
	unsigned long value =
		strtoul(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);

	if (end == text || *end != stop || value > UINT8_MAX)
		cli_usage_error("--leg: '%s' is not [NAME=]FROM:TO, with stages from 0 to 0xff",
				optarg);
	*stage = value;
	return end + 1;
}

static void add_leg(struct prof_join *join)
{
	const char *equals = strrchr(optarg, '=');
	char *name = equals ? strndupa(optarg, equals - optarg) : NULL;
	uint8_t from, to;

	parse_stage(parse_stage(equals ? equals + 1 : optarg, ':', &from), '\0',
		    &to);
	if (prof_join_leg(join, from, to, name))
		cli_usage_error("--leg: %s", prof_last_error());
}

static int run_latrec(int argc, char **argv)
{
	bool csv = false, json = false, brief = false;
	struct reading reading = { 0 };
	int key, status = CLI_OK;

	if (prof_join_open(&reading.join))
		return cli_error("%s", prof_last_error());
	while ((key = cli_next_option(argc, argv)) >= 0) {
		if (key == OPT_LEG)
			add_leg(reading.join);
		csv |= key == OPT_CSV;
		json |= key == OPT_JSON;
		brief |= key == OPT_BRIEF;
	}
	if (csv && json)
		cli_usage_error("choose one of --csv and --json");
	if (optind == argc)
		cli_usage_error("name a ring, or a folder of them");

	reading.rings = json ? json_array() : NULL;
	if (json && !reading.rings) {
		prof_join_close(reading.join);
		return cli_errno(ENOMEM, "cannot read the rings");
	}
	if (csv)
		puts(PROF_LATREC_COLUMNS);
	for (; optind < argc; optind++)
		if (rings_each(argv[optind], csv ? print_rows : add_ring,
			       &reading))
			status = CLI_FAILED;
	if (!csv && print_latency(&reading, !brief))
		status = CLI_FAILED;
	prof_join_close(reading.join);
	json_decref(reading.rings);
	return status;
}

static const struct cli_command latrec_command = {
	.name = "latrec",
	.summary = "Read stamp rings, and show the time from stage to stage",
	.usage = "[OPTION]... FILE|FOLDER...",
	.details =
		"A program that uses the library writes rings when PROFRING_LATREC_DIR is set.\n"
		"A file that cannot be read is named, the rest are read, and the status is 1.\n",
	.options = options,
	.run = run_latrec,
};

CLI_COMMAND(latrec_command);
