/* SPDX-License-Identifier: MIT */
/* The captures that a command was given, and the output that it makes of them. */
#ifndef PROFRING_CAPTURE_INPUT_H
#define PROFRING_CAPTURE_INPUT_H

#include <profring/report.h>

#include "progress.h"

struct input {
	struct prof_reader *reader;
	const char *label; /* of the progress bar, which walks draw */
	struct progress bar;
};

/* Names each part of a file that it skips. Returns an exit status. */
int input_open(struct input *input, char *const *paths, size_t nr_paths);
/* The same for a verdict: see max_runs in the reader's options. Short of memory, it lists fewer. */
int input_open_bounded(struct input *input, char *const *paths, size_t nr_paths,
		       size_t max_runs);
/* Of a large capture, reads and checks little more than what is @chosen. */
int input_open_part(struct input *input, char *const *paths, size_t nr_paths,
		    const struct prof_report_options *chosen);
void input_close(struct input *input);

/* Makes an exit status of a library call's result, and says what went wrong. */
int input_status(struct input *input, int err);
/* A note callback, whose context is the input. */
void input_note(void *context, const char *text);

/* "-" is standard output. A signal that ends us removes what is unfinished. */
struct prof_output output_named(const char *path, bool force);

#endif
