/* SPDX-License-Identifier: MIT */
/* The report as one page that needs no other file. */
#ifndef PROFRING_OUTPUT_HTML_HTML_H
#define PROFRING_OUTPUT_HTML_HTML_H

#include "analysis/source.h"

int html_write_runs(FILE *out, const struct prof_reader *reader,
		    const struct choice *choice);

/* Writes JSON that cannot end the script element that it stands in. */
int html_put_json(FILE *out, const json_t *value);

#endif
