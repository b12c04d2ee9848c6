/* SPDX-License-Identifier: MIT */
/*
 * Files that are made from captures, one at a time. A viewer would open a part
 * of a trace without complaint, so a file gets its name only once it is whole.
 * Each call has said what went wrong.
 */
#ifndef PROFRING_CAPTURE_OUTPUT_H
#define PROFRING_CAPTURE_OUTPUT_H

#include <signal.h>
#include <stdio.h>

#include "input.h"

/*
 * "-" is standard output. Replaces another capture only with @force, and one of
 * @input's never. Returns NULL on failure.
 */
FILE *output_open(const char *path, const struct input *input, bool force);

/* Puts the file in place if it is whole and @status is 0. Returns a status. */
int output_close(FILE *file, const char *path, int status);

/*
 * Has @discard called if the program exits or a signal ends it, until the next
 * call, which may give null. It must be safe in a signal handler.
 */
void output_on_death(void (*discard)(void));

/* Holds back those signals, until the caller restores the mask @old. */
void output_block_signals(sigset_t *old);

#endif
