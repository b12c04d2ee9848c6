// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <profring/collectors.h>

#include "../profring/parse.h"
#include "matrix.h"
#include "options.h"

static const char help[] =
	"Usage: profring-sample [OPTION]...\n"
	"Factorise a matrix on a small task runtime, and profile that.\n"
	"\n"
	"The work:\n"
	"  --tiles N             tiles along a side, for N(N+1)(N+2)/6 tasks (8)\n"
	"  --tile-size N         values along the side of a tile (32)\n"
	"  --runs N              times to do it (1)\n"
	"  --cores N             worker threads (4)\n"
	"  --schedulers N        scheduler threads (2, or 1 for up to 2 cores)\n"
	"  --window N            tasks in flight at most (4096)\n"
	"  --plant-nan TASK      let this task, counted from 0, produce a NaN\n"
	"  --plant-slow TASK     let this task take longer\n"
	"  --slow-by TIME        how much longer (100ms)\n"
	"  --save-tiles FILE     write the factor's tiles as raw doubles\n"
	"\n"
	"The profile:\n"
	"  -o, --output FILE     write a capture; else records are only counted\n"
	"  --force               overwrite files\n"
	"  --collect A,B         of timeline, pmu, deps, args, scopes; all or none\n"
	"                        (timeline)\n"
	"  --device D            embedded, a path or a PCI address\n"
	"  --link shared|copy    how the host reaches the rings (shared)\n"
	"  --policy drop|block   when a lane has no buffer (block)\n"
	"  --lane-buffers N      buffers for each lane\n"
	"  --buffer-size SIZE    of each buffer\n"
	"  --payload-limit SIZE  bytes to save of each argument (all)\n"
	"\n"
	"  -h, --help            show this help\n"
	"  --version             show the version\n"
	"\n"
	"With --collect none and no capture asked for, no stream is opened.\n"
	"The exit status is 3 if the factor is wrong.\n";

static const struct option flags[] = {
	{ "tiles", required_argument, NULL, 'n' },
	{ "tile-size", required_argument, NULL, 't' },
	{ "runs", required_argument, NULL, 'r' },
	{ "cores", required_argument, NULL, 'c' },
	{ "schedulers", required_argument, NULL, 's' },
	{ "window", required_argument, NULL, 'w' },
	{ "plant-nan", required_argument, NULL, 'N' },
	{ "plant-slow", required_argument, NULL, 'S' },
	{ "slow-by", required_argument, NULL, 'T' },
	{ "save-tiles", required_argument, NULL, 'F' },
	{ "output", required_argument, NULL, 'o' },
	{ "force", no_argument, NULL, 'f' },
	{ "collect", required_argument, NULL, 'C' },
	{ "device", required_argument, NULL, 'd' },
	{ "link", required_argument, NULL, 'l' },
	{ "policy", required_argument, NULL, 'p' },
	{ "lane-buffers", required_argument, NULL, 'b' },
	{ "buffer-size", required_argument, NULL, 'B' },
	{ "payload-limit", required_argument, NULL, 'L' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static uint64_t in_range(const char *flag,
			 int (*parse)(const char *, uint64_t *), uint64_t min,
			 uint64_t max)
{
	uint64_t value;
	int err = parse(optarg, &value);

	if (err == -EINVAL && parse == prof_parse_size)
		errx(EXIT_USAGE, "--%s: %s", flag, prof_last_error());
	if (err || value < min || value > max)
		errx(EXIT_USAGE,
		     "--%s takes %" PRIu64 " to %" PRIu64 ", not '%s'", flag,
		     min, max, optarg);
	return value;
}

static uint32_t either(const char *flag, const char *zero, const char *one)
{
	if (strcmp(optarg, zero) && strcmp(optarg, one))
		errx(EXIT_USAGE, "--%s takes %s or %s, not '%s'", flag, zero,
		     one, optarg);
	return !strcmp(optarg, one);
}

static void check_collectors(const char *list)
{
	static const char known[] = ",timeline,pmu,deps,args,scopes,all,none,";

	do {
		int length = strcspn(list, ",");
		char word[sizeof(known) + 1];

		snprintf(word, sizeof(word), ",%.*s,", length, list);
		if (!strstr(known, word))
			errx(EXIT_USAGE,
			     "--collect takes timeline, pmu, deps, args, scopes, all or none, not '%.*s'",
			     length, list);
		list += length;
	} while (*list++);
}

static void take(struct options *options, int key, const char *flag)
{
	switch (key) {
	case 'n':
		options->tiles = in_range(flag, parse_number, 1, 4096);
		break;
	case 't':
		options->tile_size = in_range(flag, parse_number, 1, 4096);
		break;
	case 'r':
		options->runs = in_range(flag, parse_number, 1, UINT32_MAX);
		break;
	case 'c':
		options->cores = in_range(flag, parse_number, 1, 512);
		break;
	case 's':
		options->schedulers = in_range(flag, parse_number, 1, 255);
		break;
	case 'w':
		options->window = in_range(flag, parse_number, 1, 1 << 24);
		break;
	case 'N':
		options->nan_task = in_range(flag, parse_number, 0, INT64_MAX);
		break;
	case 'S':
		options->slow_task = in_range(flag, parse_number, 0, INT64_MAX);
		break;
	case 'T':
		if (prof_parse_time(optarg, &options->slow_ns))
			errx(EXIT_USAGE, "--%s: %s", flag, prof_last_error());
		break;
	case 'F':
		options->save_tiles = optarg;
		break;
	case 'o':
		if (!strcmp(optarg, "-"))
			errx(EXIT_USAGE,
			     "-o: a capture cannot go to standard output: name a file");
		options->output = optarg;
		break;
	case 'f':
		options->force = true;
		break;
	case 'C':
		check_collectors(optarg);
		options->collect = optarg;
		break;
	case 'd':
		options->device = optarg;
		break;
	case 'l':
		options->link = either(flag, "shared", "copy") ?
					PROF_LINK_COPY :
					PROF_LINK_SHARED;
		break;
	case 'p':
		options->policy = either(flag, "drop", "block") ?
					  PROF_POLICY_BLOCK :
					  PROF_POLICY_DROP;
		break;
	case 'b':
		options->lane_buffers = in_range(flag, parse_number, 1, 1024);
		break;
	case 'B':
		options->buffer_size =
			in_range(flag, prof_parse_size, 2048, PROF_CHUNK_SIZE);
		break;
	case 'L':
		options->payload_limit =
			in_range(flag, prof_parse_size, 0, INT64_MAX);
		break;
	case 'h':
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		puts("profring-sample " PROFRING_VERSION);
		exit(EXIT_SUCCESS);
	default: /* getopt_long() has named the flag */
		exit(EXIT_USAGE);
	}
}

static void check_task(const struct options *options, const char *flag,
		       uint64_t task)
{
	if (task != NO_TASK && task >= tasks_in_a_run(options))
		errx(EXIT_USAGE, "--%s: the last task of a run is %" PRIu64,
		     flag, tasks_in_a_run(options) - 1);
}

/* An abbreviation that works today would stop working with the next flag. */
static void check_spelling(const char *word, const char *flag)
{
	int length = strcspn(word, "=");

	if (!strncmp(word, "--", 2) && (size_t)length != 2 + strlen(flag))
		errx(EXIT_USAGE, "unknown option '%.*s'; did you mean --%s?",
		     length, word, flag);
}

void options_parse(struct options *options, int argc, char **argv)
{
	*options = (struct options){
		.collect = "timeline",
		.tiles = 8,
		.tile_size = 32,
		.cores = 4,
		.runs = 1,
		.window = 4096,
		.payload_limit = PROF_NO_LIMIT,
		.nan_task = NO_TASK,
		.slow_task = NO_TASK,
		.slow_ns = 100000000,
		.policy = PROF_POLICY_BLOCK,
	};
	for (;;) {
		const char *word = argv[optind];
		int index = 0;
		int key = getopt_long(argc, argv, "+ho:", flags, &index);

		if (key == -1)
			break;
		if (key != '?')
			check_spelling(word, flags[index].name);
		if (key == 'T' || key == 'B' || key == 'L')
			parse_take_unit(key == 'T' ? PARSE_TIME : PARSE_SIZE,
					argc, argv);
		take(options, key, flags[index].name);
	}
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'", argv[optind]);

	if (!options->schedulers)
		options->schedulers = options->cores > 2 ? 2 : 1;
	if (options->schedulers > options->cores)
		errx(EXIT_USAGE, "--schedulers cannot be more than --cores");
	check_task(options, "plant-nan", options->nan_task);
	check_task(options, "plant-slow", options->slow_task);
}
