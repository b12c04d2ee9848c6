// SPDX-License-Identifier: MIT
/*
 * A program that would mix libomp with another runtime starts again without it.
 * This runs before any other constructor, so that none runs twice. That includes
 * the C library's, which has yet to set environ.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload/preload.h"

#define VARIABLE "LD_PRELOAD="
#define OURS PRELOAD_FILE ":" PRELOAD_RUNTIME

/* Takes what `record` added out of @list, which it leaves if nothing is found. */
static bool remove_ours(char *list)
{
	char *first = strstr(list, OURS);
	const char *rest;

	if (!first)
		return false;
	rest = first + strlen(OURS);
	while (first > list && first[-1] != ':' && first[-1] != ' ')
		first--;
	if (first > list)
		first--;
	memmove(first, rest, strlen(rest) + 1);
	return true;
}

static bool stop_preloading(char **environment)
{
	bool removed = false;

	for (; *environment; environment++)
		while (!strncmp(*environment, VARIABLE, strlen(VARIABLE)) &&
		       remove_ours(*environment + strlen(VARIABLE)))
			removed = true;
	return removed;
}

static __attribute__((__constructor__)) void
keep_one_runtime(int argc, char **argv, char **environment)
{
	struct runtime_survey survey;
	char self[PATH_MAX] = "";

	profring_survey_runtimes(&survey);
	if ((!survey.other_libomp && !*survey.unserved) ||
	    !stop_preloading(environment))
		return;
	/* By its own name, which the kernel gives to its threads. */
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) > 0) {
		if (!survey.other_libomp)
			dprintf(STDERR_FILENO,
				"profring: %s runs on libgomp, and its OpenMP is not recorded: libomp cannot stand in for %s\n",
				basename(self), survey.unserved);
		execve(self, argv, environment);
	}
	dprintf(STDERR_FILENO,
		"profring: the program would mix two OpenMP runtimes, and cannot be started again: %m\n");
	_exit(126);
}
