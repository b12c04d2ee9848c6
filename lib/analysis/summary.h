/* SPDX-License-Identifier: MIT */
/* What captures say of themselves: streams, ledgers, damage and advice. */
#ifndef PROFRING_CAPTURE_SUMMARY_H
#define PROFRING_CAPTURE_SUMMARY_H

#include <jansson.h>

#include "input.h"

struct summary {
	const struct prof_reader *reader;
	/* Complete only if every run is, and none can be missing. */
	uint32_t verdict;
	char headline[256]; /* the verdict and its reason, as one line */
	json_t *losses; /* for each stream, kind and cause, with its advice */
};

/* Sets all but @losses, and needs no freeing. */
void summary_judge(struct summary *summary, const struct prof_reader *reader);

/* Returns an exit status, and has said what went wrong. */
int summary_make(struct summary *summary, struct input *input);
void summary_free(struct summary *summary);

void summary_print(const struct summary *summary);
/* The document of "report --json", less the analyses. NULL with no memory. */
json_t *summary_json(const struct summary *summary);

#endif
