/* SPDX-License-Identifier: MIT */
/* A survey's figures, short enough for the tables of list and top. */
#ifndef PROFRING_FIGURE_H
#define PROFRING_FIGURE_H

#include <profring/render.h>

static inline const char *or_unknown(const char *name)
{
	return name ?: "unknown";
}

uint64_t total_lost(const struct prof_queue_stats *queue);

#define FIGURE_SIZE 24
/* At most 7 and 8 characters; "?" for what is not known. */
const char *format_count(char buf[FIGURE_SIZE], uint64_t count);
const char *format_bytes(char buf[FIGURE_SIZE], uint64_t bytes);

#endif
