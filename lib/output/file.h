/* SPDX-License-Identifier: MIT */
/*
 * Files that are made from captures. A viewer would open a part of a trace
 * without complaint, so a file gets its name only once it is whole.
 */
#ifndef PROFRING_OUTPUT_FILE_H
#define PROFRING_OUTPUT_FILE_H

#include <limits.h>
#include <signal.h>

#include <profring/report.h>

#include "analysis/error.h"

#define GZIP_SUFFIX ".gz"

struct prof_draft {
	void (*discard)(void *context); /* safe in a signal handler */
	void *context;
};

struct output {
	struct prof_output to; /* whose path is never null */
	struct prof_draft draft;
	FILE *file;
	FILE *packed; /* what @file leads to through gzip, or null */
	/* The file being written, if it is to be renamed, and its name to be. */
	char part[PATH_MAX], target[PATH_MAX];
};

int output_init(struct output *output, const struct prof_output *given);

/* Whether the first @length bytes of @path end so, in any letter case. */
bool has_suffix(const char *path, size_t length, const char *suffix);
bool output_is_gzip(const struct output *output);

/* Fails if the output is one of @reader's files. */
int output_spare(const struct output *output, const struct prof_reader *reader);
/* Replaces another capture only by force, and one of @reader's never. */
int output_open(struct output *output, const struct prof_reader *reader);
/* Fails if a write has. */
int output_check(const struct output *output);
/* Puts the file in place if it is whole and @err is 0. Returns the first error. */
int output_close(struct output *output, int err);

/* Tells the caller how to remove what is unfinished; with null, that none is. */
void output_set_draft(struct output *output, void (*discard)(void *context),
		      void *context);

/* Holds back this thread's signals, until it restores the mask @old. */
void output_block_signals(sigset_t *old);

#endif
