/* SPDX-License-Identifier: MIT */
/*
 * libgomp has no tool interface, so `record` preloads libomp, which has most of
 * its calls. This small library is preloaded with it, to keep that harmless.
 */
#ifndef PROFRING_ADAPTERS_PRELOAD_H
#define PROFRING_ADAPTERS_PRELOAD_H

#include <stdbool.h>

#define PRELOAD_FILE "libprofring-openmp-preload.so"
#define PRELOAD_RUNTIME "libomp.so.5"

#define IMPORT_SIZE 96

/* Of all that the process has loaded. */
struct runtime_survey {
	bool libgomp; /* something calls it */
	bool other_libomp; /* it has a runtime of that family of its own */
	char unserved[IMPORT_SIZE]; /* a call that libomp lacks, or empty */
};

__attribute__((__visibility__("default"))) void
profring_survey_runtimes(struct runtime_survey *survey);

/* Whether the file at @path has a name that begins so. */
bool file_is(const char *path, const char *prefix);

#endif
