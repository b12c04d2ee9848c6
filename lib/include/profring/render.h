/* SPDX-License-Identifier: MIT */
/*
 * Text, counts and ledgers as reports show them, in libprofring-report. Calls
 * that return JSON give a new reference, or null with no memory.
 */
#ifndef PROF_RENDER_H
#define PROF_RENDER_H

#include <stdio.h>

#include <profring/schema.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct json_t; /* of <jansson.h> */

/*
 * Untrusted text, up to a NUL or @max bytes. For a terminal, control characters
 * and bad UTF-8 become \xNN. The second cuts between characters, and returns @buf.
 */
void prof_text_print(FILE *out, const char *text, size_t max);
const char *prof_text_escape(char *buf, size_t size, const char *text,
			     size_t max);
/* Here each byte of bad UTF-8 becomes U+FFFD. */
struct json_t *prof_text_json(const char *text, size_t max);

/* JSON's null if unknown. What its integers cannot hold is a string of digits. */
struct json_t *prof_count_json(uint64_t count);

/* Such as "1.25 ms". Returns @buf. */
#define PROF_DURATION_SIZE 24
const char *prof_duration_text(char buf[PROF_DURATION_SIZE], uint64_t ns);

/* A table: its heading, then a row for each run. */
void prof_ledger_print_heading(FILE *out);
void prof_ledger_print(FILE *out, const struct prof_ledger *ledger);

/* The top of a document, whose array "runs" is empty; then one element of that. */
struct json_t *prof_ledger_document(const char *device, uint32_t link,
				    uint32_t wait,
				    uint64_t unattributed_buffers);
struct json_t *prof_ledger_json(const struct prof_ledger *ledger);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_RENDER_H */
