/* SPDX-License-Identifier: MIT */
/* The captures that a command was given. */
#ifndef PROFRING_CAPTURE_INPUT_H
#define PROFRING_CAPTURE_INPUT_H

#include <profring/capture.h>

#include "progress.h"

struct input {
	struct prof_reader *reader;
	char *const *paths;
	size_t nr_paths;
	const char *label; /* of the progress bar, which walks draw */
	struct progress bar;
};

/* These return an exit status, and have said what went wrong. */
int input_open(struct input *input, char *const *paths, size_t nr_paths);
/* A callback that fails says why, and returns an exit status. */
int input_walk(struct input *input, const struct prof_walk *walk);
/* The same, of the @result of another call that has read the files. */
int input_status(struct input *input, int result);
void input_close(struct input *input);

/* Names each part of a file that was skipped, on standard error. */
void input_warn(const struct input *input);

const char *flaw_name(uint32_t type);

#endif
