/* SPDX-License-Identifier: MIT */
/* Folders of stamp rings. These report their own errors, and return an exit status. */
#ifndef PROFRING_STAGES_RINGS_H
#define PROFRING_STAGES_RINGS_H

#include <limits.h>

#include <profring/stages.h>

/*
 * Reads the ring at @path, or every *.latrec in it if it is a folder, and calls
 * @visit, which returns 0 or a negative errno. It goes on past one that fails.
 */
int rings_each(const char *path,
	       int (*visit)(const char *path,
			    const struct prof_latrec_ring *ring, void *arg),
	       void *arg);

/* For "record --stages". */
struct journeys {
	char dir[PATH_MAX];
	bool temporary; /* the folder is ours to remove */
	int status; /* of reading */
	struct prof_join *join; /* once they are read */
};

/* Makes the programs that this process starts from now on stamp their stages. */
int journeys_begin(struct journeys *journeys);

/* Once they have ended: adds one stream's journeys to the capture at @path. */
int journeys_append(struct journeys *journeys, uint64_t stream,
		    const char *path);

int journeys_end(struct journeys *journeys);

#endif
