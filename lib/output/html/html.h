/* SPDX-License-Identifier: MIT */
/* The report as one page that needs no other file. */
#ifndef PROFRING_OUTPUT_HTML_HTML_H
#define PROFRING_OUTPUT_HTML_HTML_H

#include "output/document.h"

int html_write_runs(FILE *out, const struct prof_report *report);

#endif
