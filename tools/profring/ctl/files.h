/* SPDX-License-Identifier: MIT */
/* The captures that profring ctl opens on the processes' behalf. */
#ifndef PROFRING_CTL_FILES_H
#define PROFRING_CTL_FILES_H

#include "ctl/peer.h"

struct files {
	const char *name;
	bool force;
	bool named; /* one has got @name itself */
	char **made;
	size_t nr_made;
};

/*
 * Opens @count of them, or gives @peer an error. Returns how many descriptors
 * there are to close. @first gets an absolute name, in PATH_MAX bytes.
 */
size_t files_open(struct files *files, struct peer *peer, size_t count,
		  int *fds, char *first);

/* Removes those that were made here and are empty, but for a file of @spared. */
void files_finish(struct files *files, char *const *spared, size_t count);

#endif
