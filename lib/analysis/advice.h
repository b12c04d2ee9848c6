/* SPDX-License-Identifier: MIT */
/* Where records were lost, and which setting would have kept them. */
#ifndef PROFRING_ANALYSIS_ADVICE_H
#define PROFRING_ANALYSIS_ADVICE_H

#include "analysis/ledger.h"

/* Adds to the list *@losses for each stream, kind and cause. */
int advice_gather(const struct prof_reader *reader, json_t **losses);

#endif
