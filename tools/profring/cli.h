/* SPDX-License-Identifier: MIT */
/* What every subcommand shares: registration, flags, messages and JSON. */
#ifndef PROFRING_CLI_H
#define PROFRING_CLI_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <profring/render.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(a) (sizeof(a) / sizeof(*(a)))
#endif
#ifndef __printf
#define __printf(fmt, args) __attribute__((__format__(printf, fmt, args)))
#endif

enum cli_status {
	CLI_OK = 0,
	CLI_FAILED = 1,
	CLI_USAGE = 2,
	CLI_CHECK_FAILED = 3,
};

/* A key below this is also the option's one-letter form. */
#define CLI_LONG_ONLY 256

struct cli_option {
	const char *name; /* without its dashes; NULL ends the table */
	int key;
	const char *value; /* what help calls the value; NULL if it has none */
	const char *help;
};

struct cli_command {
	const char *name;
	const char *summary; /* one line, for "profring --help" */
	const char *usage; /* what follows the name on the usage line */
	const char *details; /* optional text after the options */
	const struct cli_option *options;
	bool runs_program; /* flags end at the first operand */
	int (*run)(int argc, char **argv); /* returns the exit status */
};

/* Adds a struct cli_command to the table, which the linker collects. */
#define CLI_COMMAND(command)                                             \
	static const struct cli_command *command##_entry                 \
		__attribute__((__used__, __section__("cli_commands"))) = \
			&(command)

int cli_run(const struct cli_command *command, int argc, char **argv);
void cli_print_help(const struct cli_command *command);

/*
 * Returns the next option's key, with its value in optarg, or -1 with the
 * operands at argv[optind]. Exits after --help, and with 2 on a bad flag.
 */
int cli_next_option(int argc, char **argv);

/* Exits with 2 if an operand is left at argv[optind]. */
void cli_no_operands(int argc, char **argv);

/* These parse the current option's value, or name the option and exit with 2. */
uint64_t cli_number(uint64_t min, uint64_t max);
uint64_t cli_size(uint64_t min, uint64_t max);
uint64_t cli_time_ns(uint64_t min, uint64_t max);
/* The name of a capture to write, which cannot be standard output. */
const char *cli_capture_path(void);
/* Returns an index into @choices, in which NULL entries are passed over. */
unsigned int cli_choice(const char *const *choices, size_t count);

/*
 * One line on standard error, after "profring COMMAND: ". Control characters
 * are escaped, so the arguments may be untrusted. The errors return
 * CLI_FAILED; cli_errno() adds the text of @err, which may have either sign.
 */
__printf(1, 2) void cli_note(const char *fmt, ...);
__printf(1, 2) int cli_error(const char *fmt, ...);
__printf(2, 3) int cli_errno(int err, const char *fmt, ...);
_Noreturn __printf(1, 2) void cli_usage_error(const char *fmt, ...);

/* Prints and releases @document, which is NULL if building it failed. */
int cli_print_json(json_t *document);

#endif
