// SPDX-License-Identifier: MIT
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "parse.h"

#define MAX_OPTIONS 64
#define HELP_KEY 'h'
#define HELP_COLUMN 26

static const struct cli_command *running;
static struct option long_options[MAX_OPTIONS + 2];
static char short_options[2 * MAX_OPTIONS + 4];
static const char *current_option;

/* One write, so that it does not mix with another process's messages. */
static __printf(2, 0) void message(int err, const char *fmt, va_list args)
{
	char raw[4096], line[sizeof(raw)];

	vsnprintf(raw, sizeof(raw), fmt, args);
	fflush(stdout);
	fprintf(stderr, "profring%s%s: %s%s%s\n", running ? " " : "",
		running ? running->name : "",
		prof_text_escape(line, sizeof(line), raw, sizeof(raw)),
		err ? ": " : "", err ? strerror(abs(err)) : "");
}

void cli_note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	message(0, fmt, args);
	va_end(args);
}

int cli_error(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	message(0, fmt, args);
	va_end(args);
	return CLI_FAILED;
}

int cli_errno(int err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	message(err, fmt, args);
	va_end(args);
	return CLI_FAILED;
}

_Noreturn void cli_usage_error(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	message(0, fmt, args);
	va_end(args);
	fprintf(stderr, "Try 'profring%s%s --help'.\n", running ? " " : "",
		running ? running->name : "");
	exit(CLI_USAGE);
}

static void print_option(const struct cli_option *option)
{
	int width;

	if (option->key < CLI_LONG_ONLY)
		width = printf("  -%c, --%s", option->key, option->name);
	else
		width = printf("      --%s", option->name);
	if (option->value)
		width += printf(" %s", option->value);
	if (width > HELP_COLUMN - 2) {
		putchar('\n');
		width = 0;
	}
	printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void cli_print_help(const struct cli_command *command)
{
	static const struct cli_option help = { "help", HELP_KEY, NULL,
						"Show this help" };
	const struct cli_option *option;

	printf("Usage: profring %s %s\n\n%s.\n\nOptions:\n", command->name,
	       command->usage ? command->usage : "[OPTION]...",
	       command->summary);
	for (option = command->options; option && option->name; option++)
		print_option(option);
	print_option(&help);
	if (command->details)
		printf("\n%s", command->details);
}

int cli_run(const struct cli_command *command, int argc, char **argv)
{
	const struct cli_option *option = command->options;
	char *letters = short_options;
	size_t n = 0;

	running = command;
	letters = stpcpy(letters, command->runs_program ? "+:h" : ":h");
	for (; option && option->name; option++) {
		if (n == MAX_OPTIONS)
			return cli_error("more than %d options", MAX_OPTIONS);
		long_options[n].name = option->name;
		long_options[n].has_arg = !!option->value;
		long_options[n++].val = option->key;
		if (option->key >= CLI_LONG_ONLY)
			continue;
		*letters++ = (char)option->key;
		if (option->value)
			*letters++ = ':';
	}
	long_options[n].name = "help";
	long_options[n].val = HELP_KEY;
	return command->run(argc, argv);
}

static const char *option_name(int key)
{
	const struct option *option;

	for (option = long_options; option->name; option++)
		if (option->val == key)
			return option->name;
	return NULL;
}

/* A flag added later would break a script that had abbreviated another. */
static void refuse_abbreviation(const char *word, int key)
{
	int length = (int)strcspn(word, "=");

	if (!strncmp(word, "--", 2) &&
	    length - 2 != (int)strlen(option_name(key)))
		cli_usage_error("unknown flag '%.*s'", length, word);
}

/* What help calls a flag's value says whether that has a unit. */
static void take_unit(int key, int argc, char **argv)
{
	const struct cli_option *option = running->options;
	unsigned int types = 0;
	const char *word;

	while (option->key != key)
		option++;
	if (!option->value)
		return;
	if (strstr(option->value, "SIZE"))
		types |= PARSE_SIZE;
	if (strstr(option->value, "TIME"))
		types |= PARSE_TIME;
	word = parse_take_unit(types, argc, argv);
	if (word)
		cli_usage_error("--%s: '%s' may belong to the value or name a file: write %s%s, or ./%s",
				option->name, word, optarg, word, word);
}

int cli_next_option(int argc, char **argv)
{
	int index = -1;
	int key = getopt_long(argc, argv, short_options, long_options, &index);
	const char *last = argv[optind - 1];

	if (index >= 0)
		refuse_abbreviation(optarg == last ? argv[optind - 2] : last,
				    key);
	switch (key) {
	case HELP_KEY:
		cli_print_help(running);
		exit(fflush(stdout) ? cli_errno(errno, "standard output") : 0);
	case ':':
		refuse_abbreviation(last, optopt);
		cli_usage_error("'%s' needs a value", last);
	case '?':
		if (option_name(optopt)) {
			refuse_abbreviation(last, optopt);
			cli_usage_error("'--%s' takes no value",
					option_name(optopt));
		}
		if (optopt)
			cli_usage_error("unknown flag '-%c'", optopt);
		cli_usage_error("unknown flag '%s'", last);
	case -1:
		return key;
	default:
		current_option = option_name(key);
		take_unit(key, argc, argv);
		return key;
	}
}

void cli_no_operands(int argc, char **argv)
{
	if (optind < argc)
		cli_usage_error("unexpected argument '%s'", argv[optind]);
}

/* Exits, with @limit in the largest of @units that divides it. */
static _Noreturn void out_of_range(const char *side, uint64_t limit,
				   const struct parse_unit *units)
{
	const char *name = "";
	uint64_t scale = 1;

	for (; units && units->name && !(limit % units->scale); units++) {
		name = units->name;
		scale = units->scale;
	}
	cli_usage_error("--%s: %s is %s of %" PRIu64 "%s", current_option,
			optarg, side, limit / scale, name);
}

static uint64_t option_value(int (*parse)(const char *, uint64_t *),
			     const struct parse_unit *units, uint64_t min,
			     uint64_t max)
{
	uint64_t value = 0;
	int err = parse(optarg, &value);

	if (err == -EINVAL && units)
		cli_usage_error("--%s: %s", current_option, prof_last_error());
	if (err == -EINVAL)
		cli_usage_error("--%s: '%s' is not a whole number",
				current_option, optarg);
	if (err || value > max)
		out_of_range("over the limit", max, units);
	if (value < min)
		out_of_range("under the minimum", min, units);
	return value;
}

uint64_t cli_number(uint64_t min, uint64_t max)
{
	return option_value(parse_number, NULL, min, max);
}

uint64_t cli_size(uint64_t min, uint64_t max)
{
	return option_value(prof_parse_size, parse_size_units, min, max);
}

uint64_t cli_time_ns(uint64_t min, uint64_t max)
{
	return option_value(prof_parse_time, parse_time_units, min, max);
}

const char *cli_capture_path(void)
{
	if (!strcmp(optarg, "-"))
		cli_usage_error("-o: a capture cannot go to standard output: name a file");
	return optarg;
}

unsigned int cli_choice(const char *const *choices, size_t count)
{
	char list[1024] = "";
	size_t i;

	for (i = 0; i < count; i++) {
		size_t used = strlen(list);

		if (!choices[i])
			continue;
		if (!strcasecmp(optarg, choices[i]))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s",
			 used ? ", " : "", choices[i]);
	}
	cli_usage_error("--%s: '%s' is not one of %s", current_option, optarg,
			list);
}

int cli_print_json(json_t *document)
{
	int err;

	if (!document)
		return cli_errno(ENOMEM, "cannot build the JSON document");
	err = json_dumpf(document, stdout,
			 JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	json_decref(document);
	if (err || putchar('\n') == EOF)
		return cli_errno(errno, "cannot write the JSON document");
	return CLI_OK;
}
