/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_OUTPUT_DOCUMENT_H
#define PROFRING_OUTPUT_DOCUMENT_H

#include "analysis/report.h"

/* A report's JSON. For a page it is compact, and as from html_put_json(). */
int document_write(FILE *out, const struct prof_report *report, bool in_page);

/* Writes JSON that cannot end the script element that it stands in. */
int html_put_json(FILE *out, const json_t *value);

#endif
