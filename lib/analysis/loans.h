/* SPDX-License-Identifier: MIT */
/*
 * A runtime may record dependencies in a run of their own, to keep the timing of
 * the others clean. Those edges serve any run that has the same tasks.
 */
#ifndef PROFRING_ANALYSIS_LOANS_H
#define PROFRING_ANALYSIS_LOANS_H

#include "analysis/recording.h"

struct loans;

/* Gives null if no chosen run has need of any. Close it even after a failure. */
int loans_open(const struct prof_reader *reader, const struct choice *choice,
	       struct loans **out);
void loans_close(struct loans *loans);

/* If the run had no edges on and one graph fits it, adds those. @loans may be null. */
int loans_lend(const struct loans *loans, struct recording *recording);

#endif
