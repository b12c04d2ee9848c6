/* SPDX-License-Identifier: MIT */
/* The streams of a report and their ledgers, as text. */
#ifndef PROFRING_OUTPUT_LEDGER_H
#define PROFRING_OUTPUT_LEDGER_H

#include "analysis/report.h"

void print_ledgers(FILE *out, const struct prof_report *report);

#endif
