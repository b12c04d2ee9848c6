/* SPDX-License-Identifier: MIT */
/*
 * An export that is a folder; there is one at a time. Its files gather in a
 * subfolder, and take the place of an earlier export's once all are whole. Each
 * call has said what went wrong, and returns an exit status or null.
 */
#ifndef PROFRING_EXPORT_FOLDER_H
#define PROFRING_EXPORT_FOLDER_H

#include <stdio.h>

/*
 * Makes @path, or takes it if it holds nothing but an export of this format:
 * the file @index, by which readers know it, and files that match @pattern.
 */
int folder_open(const char *path, const char *index, const char *pattern);

/* Makes a file, or adds to it. */
FILE *folder_append(const char *name);
int folder_finish(FILE *file, const char *name);

/* Leaves the folder as it was found, unless @status is 0. */
int folder_close(int status);

#endif
