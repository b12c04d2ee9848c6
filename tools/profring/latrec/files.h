/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_LATREC_FILES_H
#define PROFRING_LATREC_FILES_H

#include "latrec/reader.h"

/*
 * Reads the ring at @path, or every *.latrec in it if it is a folder, and calls
 * @visit, which returns 0 or a negative errno. What fails is named on standard
 * error, and the rest is still read. Returns an exit status.
 */
int latrec_each(const char *path,
		int (*visit)(const char *path, const struct latrec_ring *ring,
			     void *arg),
		void *arg);

#endif
