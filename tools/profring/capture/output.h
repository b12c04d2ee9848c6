/* SPDX-License-Identifier: MIT */
/* Files that are made from captures. Each call has said what went wrong. */
#ifndef PROFRING_CAPTURE_OUTPUT_H
#define PROFRING_CAPTURE_OUTPUT_H

#include <stdio.h>

#include "capture/input.h"

/*
 * "-" is standard output. Replaces another capture only with @force, and one of
 * @input's never. Returns NULL on failure.
 */
FILE *output_open(const char *path, const struct input *input, bool force);

/* Removes the file unless it is whole and @status is 0. Returns a status. */
int output_close(FILE *file, const char *path, int status);

/*
 * Makes a folder, or takes one that is empty or holds an earlier export, of
 * which the file @mark is the sign. Of those it removes @mark and the files
 * whose names end in @suffix. Returns its descriptor, or -1.
 */
int output_folder(const char *path, const char *mark, const char *suffix);

#endif
