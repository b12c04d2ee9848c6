/* SPDX-License-Identifier: MIT */
/*
 * Single buffers' journeys, from a program's stamp rings into its capture.
 * These report their own errors, and return an exit status.
 */
#ifndef PROFRING_STAGES_JOURNEYS_H
#define PROFRING_STAGES_JOURNEYS_H

#include <limits.h>

#include "latrec/join.h"

#define JOURNEYS_KIND "stages"

struct journeys {
	char dir[PATH_MAX];
	bool temporary; /* the folder is ours to remove */
	bool read;
	int status; /* of reading */
	struct join join;
};

/* Makes the programs that this process starts from now on stamp their stages. */
int journeys_begin(struct journeys *journeys);

/* Once they have ended: adds one stream's journeys to the capture at @path. */
int journeys_append(struct journeys *journeys, uint64_t stream,
		    const char *path);

int journeys_end(struct journeys *journeys);

#endif
