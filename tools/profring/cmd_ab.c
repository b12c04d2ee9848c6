// SPDX-License-Identifier: MIT
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ab/ab.h"

#define LONGEST_NS (365 * 86400000000000ULL)
#define NAME_CHARACTERS \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.+"

enum {
	OPT_ARM = CLI_LONG_ONLY,
	OPT_CONTROL,
	OPT_PEER,
	OPT_EXPECT,
	OPT_COMPARE,
	OPT_REPEATS,
	OPT_WARMUP,
	OPT_RETRIES,
	OPT_TIMEOUT,
	OPT_CPUS,
	OPT_SETTLE,
	OPT_COOL,
	OPT_INTERVAL,
	OPT_JSON,
};

static const struct cli_option options[] = {
	{ "arm", OPT_ARM, "NAME=CMD", "A shell command to measure" },
	{ "control", OPT_CONTROL, "NAME", "The arm with profiling off" },
	{ "peer", OPT_PEER, "NAME", "An arm that does not use the library" },
	{ "expect", OPT_EXPECT, "NAME:CLAIM",
	  "Require, say, wait=uring, lost=0 or sleeps<10" },
	{ "compare", OPT_COMPARE, "A/B",
	  "A ratio to give (each arm over the control)" },
	{ "repeats", OPT_REPEATS, "N", "Measured rounds of all the arms (10)" },
	{ "warmup", OPT_WARMUP, "N", "Rounds before those (1)" },
	{ "retries", OPT_RETRIES, "N",
	  "Further tries of an arm that fails (2)" },
	{ "timeout", OPT_TIMEOUT, "TIME", "The limit for one try (10m)" },
	{ "cpus", OPT_CPUS, "LIST", "Pin the arms, as in 2,4-7" },
	{ "settle", OPT_SETTLE, "TIME",
	  "The longest wait for a quiet machine (5s)" },
	{ "cool", OPT_COOL, "CELSIUS", "The temperature to wait for (70)" },
	{ "interval", OPT_INTERVAL, "TIME",
	  "Between looks at the threads (20ms)" },
	{ "json", OPT_JSON, NULL, "Print one JSON document" },
	{}
};

static struct ab_arm *find_arm(struct ab *ab, const char *name, size_t length)
{
	unsigned int i;

	for (i = 0; i < ab->arm_count; i++)
		if (strlen(ab->arms[i].name) == length &&
		    !strncmp(ab->arms[i].name, name, length))
			return &ab->arms[i];
	return NULL;
}

static struct ab_arm *need_arm(struct ab *ab, const char *flag,
			       const char *name, size_t length)
{
	struct ab_arm *arm = find_arm(ab, name, length);

	if (!arm)
		cli_usage_error("--%s: no arm is named '%.*s'", flag,
				(int)length, name);
	return arm;
}

static void add_arm(struct ab *ab, const char *text)
{
	size_t length = strspn(text, NAME_CHARACTERS);
	struct ab_arm *arm = &ab->arms[ab->arm_count];

	if (!length || length >= AB_NAME_MAX || text[length] != '=' ||
	    !text[length + 1])
		cli_usage_error("--arm: '%s' is not NAME=CMD, with a name of up to %d letters, digits and -_.+",
				text, AB_NAME_MAX - 1);
	if (find_arm(ab, text, length))
		cli_usage_error("--arm: two arms are named '%.*s'", (int)length,
				text);
	if (ab->arm_count == AB_MAX_ARMS)
		cli_usage_error("--arm: the limit is %d arms", AB_MAX_ARMS);
	memcpy(arm->name, text, length);
	arm->command = text + length + 1;
	arm->samples = json_array();
	ab->arm_count++;
}

static void add_pair(struct ab *ab, const char *text)
{
	const char *over = strchr(text, '/');

	if (!over)
		cli_usage_error("--compare: '%s' is not A/B", text);
	if (ab->pair_count == AB_MAX_PAIRS)
		cli_usage_error("--compare: the limit is %d", AB_MAX_PAIRS);
	ab->pairs[ab->pair_count++] = (struct ab_pair){
		need_arm(ab, "compare", text, over - text),
		need_arm(ab, "compare", over + 1, strlen(over + 1)),
	};
}

static void add_claim(struct ab *ab, const char *text)
{
	const char *claim = strchr(text, ':');

	if (!claim || !ab_add_claim(need_arm(ab, "expect", text, claim - text),
				    claim + 1))
		cli_usage_error("--expect: '%s' is not NAME:KEY=VALUE, or NAME:KEY<NUMBER with <, <=, > or >=",
				text);
}

static void pin(struct ab *ab, const char *list)
{
	cpu_set_t allowed;

	if (!ab_parse_cpus(list, &ab->cpus))
		cli_usage_error("--cpus: '%s' is not a list such as 2,4-7",
				list);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	CPU_AND(&allowed, &allowed, &ab->cpus);
	if (!CPU_EQUAL(&allowed, &ab->cpus))
		cli_usage_error("--cpus: not all of %s are available", list);
}

static void parse_settings(struct ab *ab, int argc, char **argv)
{
	int key;

	while ((key = cli_next_option(argc, argv)) >= 0) {
		switch (key) {
		case OPT_ARM:
			add_arm(ab, optarg);
			break;
		case OPT_REPEATS:
			ab->repeats = cli_number(1, 100000);
			break;
		case OPT_WARMUP:
			ab->warmups = cli_number(0, 100000);
			break;
		case OPT_RETRIES:
			ab->retries = cli_number(0, 100);
			break;
		case OPT_TIMEOUT:
			ab->timeout_ns = cli_time_ns(1, LONGEST_NS);
			break;
		case OPT_CPUS:
			pin(ab, optarg);
			break;
		case OPT_SETTLE:
			ab->settle_ns = cli_time_ns(0, LONGEST_NS);
			break;
		case OPT_COOL:
			ab->cool_celsius = cli_number(1, 200);
			break;
		case OPT_INTERVAL:
			ab->interval_ns = cli_time_ns(1, LONGEST_NS);
			break;
		case OPT_JSON:
			ab->json = true;
			break;
		default:
			break;
		}
	}
	cli_no_operands(argc, argv);
	if (!ab->arm_count)
		cli_usage_error("nothing to compare: give --arm NAME=CMD");
}

/* A second pass, since a flag may name an arm that is given after it. */
static void parse_roles(struct ab *ab, int argc, char **argv)
{
	struct ab_arm *base = ab->arms;
	bool paired;
	unsigned int i;
	int key;

	optind = 0;
	while ((key = cli_next_option(argc, argv)) >= 0) {
		if (key == OPT_CONTROL) {
			if (base->control)
				cli_usage_error("--control: there can be only one");
			base = need_arm(ab, "control", optarg, strlen(optarg));
			base->control = true;
		} else if (key == OPT_PEER) {
			need_arm(ab, "peer", optarg, strlen(optarg))->peer =
				true;
		} else if (key == OPT_EXPECT) {
			add_claim(ab, optarg);
		} else if (key == OPT_COMPARE) {
			add_pair(ab, optarg);
		}
	}
	paired = ab->pair_count;
	for (i = 0; i < ab->arm_count; i++) {
		ab_claim_label(&ab->arms[i]);
		if (!paired && &ab->arms[i] != base)
			ab->pairs[ab->pair_count++] =
				(struct ab_pair){ &ab->arms[i], base };
	}
}

static int report(struct ab *ab)
{
	json_t *summary = ab_summarise(ab);
	int status = CLI_OK;
	unsigned int i;

	if (ab->json || !summary) {
		status = cli_print_json(summary);
	} else {
		ab_print(summary);
		json_decref(summary);
	}
	for (i = 0; i < ab->arm_count && !status; i++)
		if (ab->arms[i].unproven)
			status = CLI_CHECK_FAILED;
	return status;
}

static int run(int argc, char **argv)
{
	static struct ab ab;
	int status;

	ab.repeats = 10;
	ab.warmups = 1;
	ab.retries = 2;
	ab.timeout_ns = 600000000000;
	ab.settle_ns = 5000000000;
	ab.interval_ns = 20000000;
	ab.cool_celsius = 70;
	sched_getaffinity(0, sizeof(ab.cpus), &ab.cpus);
	parse_settings(&ab, argc, argv);
	parse_roles(&ab, argc, argv);
	if (access("/proc/thread-self/children", R_OK))
		return cli_errno(errno,
				 "cannot follow child processes without /proc and CONFIG_PROC_CHILDREN");

	ab_become_reaper();
	status = ab_workdir_open(&ab.dir);
	if (status)
		return status;
	if (ab.dir.stale_processes)
		cli_note("ended %u processes that an earlier comparison left running",
			 ab.dir.stale_processes);
	ab.binaries = json_object();
	ab.order = json_array();
	status = ab_measure(&ab);
	ab_workdir_close(&ab.dir);
	return status ? status : report(&ab);
}

static const struct cli_command command = {
	.name = "ab",
	.summary = "Compare commands in pairs, each proving what it ran",
	.usage = "--arm NAME=CMD... [--control NAME] [OPTION]...",
	.details =
		"An arm's name is a claim: one named copy-poll must show the copy link and\n"
		"poll() in the library's evidence. An arm that cannot prove itself is shown as\n"
		"UNPROVEN with no figures, and the exit status is 3.\n",
	.options = options,
	.run = run,
};
CLI_COMMAND(command);
