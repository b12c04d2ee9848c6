/* SPDX-License-Identifier: MIT */
/* The report as one page that needs no other file. */
#ifndef PROFRING_HTML_H
#define PROFRING_HTML_H

#include <jansson.h>
#include <stdio.h>

#include "input.h"

/*
 * These return an exit status. @report is the document of "report --json", and
 * @only the id of the runs to draw, or null for all.
 */
int html_write(FILE *out, struct input *input, const json_t *report,
	       const uint64_t *only);
int html_write_runs(FILE *out, struct input *input, const uint64_t *only);
int html_write_stages(FILE *out, struct input *input);

/* Writes JSON that cannot end the script element that it stands in. */
void html_put_json(FILE *out, const json_t *value);
/* A whole element, which the page's script finds by @id. */
void html_put_data(FILE *out, const char *id, const json_t *value);

#endif
