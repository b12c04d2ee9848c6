// SPDX-License-Identifier: MIT
/* The simulation as a command: many seeds, or the replay of one. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "search.h"

static void __attribute__((noreturn)) usage(const char *bad)
{
	if (bad)
		fprintf(stderr, "simulate: cannot use '%s'\n", bad);
	fputs("usage: simulate [--first SEED] [--seeds COUNT] [--no-shrink]\n"
	      "       simulate --replay SEED [--without FEATURE]... [--steps N,...]\n",
	      stderr);
	exit(2);
}

static uint64_t number(const char *text, uint64_t limit)
{
	uint64_t value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || value > limit)
		usage(text);
	return value;
}

static uint32_t feature(const char *name)
{
	for (uint32_t i = 0; i < SIM_FEATURES; i++)
		if (!strcmp(name, sim_feature_names[i]))
			return i;
	usage(name);
}

static void keep_steps(struct sim_case *test, char *list)
{
	memset(test->skip, true, sizeof(test->skip));
	for (char *item = strtok(list, ","); item; item = strtok(NULL, ","))
		test->skip[number(item, SIM_STEPS - 1)] = false;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "first", required_argument, NULL, 'f' },
		{ "seeds", required_argument, NULL, 'n' },
		{ "no-shrink", no_argument, NULL, 'q' },
		{ "replay", required_argument, NULL, 'r' },
		{ "without", required_argument, NULL, 'w' },
		{ "steps", required_argument, NULL, 's' },
		{ 0 },
	};
	const uint64_t max_seed = 1ULL << 40;
	struct sim_case test = { 0 };
	bool replay = false, shrink = true;
	uint64_t count = 10000;
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		replay |= option == 'r';
		if (option == 'f' || option == 'r')
			test.seed = number(optarg, max_seed);
		else if (option == 'n')
			count = number(optarg, max_seed);
		else if (option == 'q')
			shrink = false;
		else if (option == 'w')
			test.without |= 1U << feature(optarg);
		else if (option == 's')
			keep_steps(&test, optarg);
		else
			usage(NULL);
	}
	if (optind < argc)
		usage(argv[optind]);
	if (replay) {
		sim_run(&test, true);
		return 0;
	}
	if (!sim_search(test.seed, count, shrink))
		return 1;
	printf("%" PRIu64 " seeds pass, with\n", count);
	for (uint32_t i = 0; i < SIM_EVENTS; i++)
		printf("%14" PRIu64 " %s\n", sim_seen[i], sim_event_names[i]);
	return 0;
}
