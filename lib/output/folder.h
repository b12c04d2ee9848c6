/* SPDX-License-Identifier: MIT */
/*
 * An export that is a folder. Its files gather in a subfolder, and take the
 * place of an earlier export's once all are whole.
 */
#ifndef PROFRING_OUTPUT_FOLDER_H
#define PROFRING_OUTPUT_FOLDER_H

#include "output/file.h"

struct folder {
	struct output *output;
	const char *path, *index, *pattern;
	int fd;
	int stage;
	bool made; /* it was not there before */
};

/*
 * Makes the folder, or takes it if it holds nothing but an export of this format:
 * the file @index, by which readers know it, and files that match @pattern.
 */
int folder_open(struct folder *folder, struct output *output, const char *index,
		const char *pattern);

/* Makes a file, or adds to it. */
int folder_append(const struct folder *folder, const char *name, FILE **file);
int folder_finish(const struct folder *folder, FILE *file, const char *name);

/* Leaves the folder as it was found, unless @err is 0. */
int folder_close(struct folder *folder, int err);

#endif
