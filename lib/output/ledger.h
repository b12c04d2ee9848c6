/* SPDX-License-Identifier: MIT */
/* The head of a report as text: the verdict, the streams and their ledgers. */
#ifndef PROFRING_OUTPUT_LEDGER_H
#define PROFRING_OUTPUT_LEDGER_H

#include "analysis/source.h"

void print_ledgers(FILE *out, const struct prof_reader *reader,
		   const json_t *report);

#endif
