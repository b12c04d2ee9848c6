// SPDX-License-Identifier: MIT
/* Finds the subcommand and runs it. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

/* The linker's bounds of what CLI_COMMAND() registered. */
extern const struct cli_command *commands[] asm("__start_cli_commands");
extern const struct cli_command *commands_end[] asm("__stop_cli_commands");

static size_t nr_commands(void)
{
	return ((uintptr_t)commands_end - (uintptr_t)commands) / sizeof(void *);
}

static int compare_names(const void *a, const void *b)
{
	const struct cli_command *const *left = a, *const *right = b;

	return strcmp((*left)->name, (*right)->name);
}

static void print_overview(FILE *out)
{
	size_t i;

	qsort(commands, nr_commands(), sizeof(void *), compare_names);
	fputs("Usage: profring COMMAND [OPTION]...\n"
	      "       profring --help | --version\n\n"
	      "Commands:\n",
	      out);
	for (i = 0; i < nr_commands(); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name,
			commands[i]->summary);
	fputs("\n'profring COMMAND --help' lists a command's options.\n"
	      "Exit status: 0 done, 1 failed, 2 bad usage, 3 a check did not hold.\n",
	      out);
}

static const struct cli_command *find_command(const char *name)
{
	size_t i;

	for (i = 0; i < nr_commands(); i++)
		if (!strcmp(commands[i]->name, name))
			return commands[i];
	cli_usage_error("unknown %s '%s'", *name == '-' ? "flag" : "command",
			name);
}

static int run_help(int argc, char **argv)
{
	const char *name;

	cli_next_option(argc, argv);
	name = optind < argc ? argv[optind++] : NULL;
	cli_no_operands(argc, argv);
	if (name)
		cli_print_help(find_command(name));
	else
		print_overview(stdout);
	return CLI_OK;
}

static const struct cli_command help_command = {
	.name = "help",
	.summary = "Describe a command",
	.usage = "[COMMAND]",
	.run = run_help,
};

CLI_COMMAND(help_command);

int main(int argc, char **argv)
{
	int status = CLI_OK;

	if (argc < 2) {
		print_overview(stderr);
		return CLI_USAGE;
	}

	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V"))
		puts("profring " PROFRING_VERSION);
	else if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		print_overview(stdout);
	else
		status = cli_run(find_command(argv[1]), argc - 1, argv + 1);

	/* A result that did not reach its reader is no success. */
	errno = 0;
	if ((fflush(stdout) || ferror(stdout)) && status != CLI_FAILED)
		return cli_errno(errno, "cannot write standard output");
	return status;
}
