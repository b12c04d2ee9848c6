/* SPDX-License-Identifier: MIT */
/*
 * Text, counts, ledgers and surveys as the command shows them, in
 * libprofring-report. Calls that return JSON give a new reference,
 * or null with no memory.
 */
#ifndef PROF_RENDER_H
#define PROF_RENDER_H

#include <stdbool.h>
#include <stdio.h>

#include <profring/inspect.h>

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

/* A survey as "profring list" gives it with --json, and with --prometheus. */
struct json_t *prof_survey_json(const struct prof_survey *survey);
void prof_survey_print_prometheus(FILE *out, const struct prof_survey *survey);

/* No stream counts this high: its process wrote garbage. */
static inline bool prof_count_known(uint64_t count)
{
	return count <= INT64_MAX;
}

/* Null for a value out of range. */
const char *prof_stream_state_name(uint32_t state);
const char *prof_queue_health_name(uint64_t health);
const char *prof_device_feature_name(uint32_t bit);

/* The cause of an @error; for a device, with the remedy. */
const char *prof_device_trouble(const struct prof_device_summary *device);
const char *prof_stream_trouble(const struct prof_stream_summary *stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_RENDER_H */
