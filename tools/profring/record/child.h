/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_RECORD_CHILD_H
#define PROFRING_RECORD_CHILD_H

#include "record/parent.h"

/* Fails, and says why, if there is no such program to run. */
int child_check(const char *name);

/*
 * Runs a program until it has ended, and so have the streams that it and its
 * children opened. Returns its status as a shell gives it, or -1 if it did not
 * start. Signals that would end this process stay blocked.
 */
int child_run(char **argv, struct parent *parent);

#endif
