/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_OUTPUT_DOCUMENT_H
#define PROFRING_OUTPUT_DOCUMENT_H

#include "analysis/report.h"

/* Writes compact JSON, in which large ids are strings, and that cannot end the script element that it stands in. */
int html_put_json(FILE *out, const json_t *value);

#endif
