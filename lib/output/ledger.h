/* SPDX-License-Identifier: MIT */
/* Ledgers as text and as JSON. The JSON calls return NULL with no memory. */
#ifndef PROFRING_LEDGER_H
#define PROFRING_LEDGER_H

#include <jansson.h>

#include <profring/read.h>

#define COUNT_SIZE 24

/* In decimal, or "unknown". */
const char *count_text(char buf[COUNT_SIZE], uint64_t count);
/* Null if unknown. What JSON's integers cannot hold is a string of digits. */
json_t *count_json(uint64_t count);

/* The sum of all causes, which is unknown if any is. */
uint64_t ledger_loss(const struct prof_counts *counts);

/* A table on standard output: its heading, then a row for each run. */
void ledger_print_heading(void);
void ledger_print(const struct prof_ledger *ledger);

/* The top of a document, whose array "runs" is empty. */
json_t *ledger_document(const char *device, uint32_t link, uint32_t wait,
			uint64_t unattributed_buffers);
/* One element of "runs". */
json_t *ledger_json(const struct prof_ledger *ledger);

#endif
