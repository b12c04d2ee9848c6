/* SPDX-License-Identifier: MIT */
/* A progress bar on standard error, drawn only if that is a terminal. */
#ifndef PROFRING_PROGRESS_H
#define PROFRING_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *label;
	uint64_t total;
	uint64_t next_draw_ms;
	bool enabled;
	bool drawn;
};

void progress_start(struct progress *bar, const char *label, uint64_t total);
void progress_update(struct progress *bar, uint64_t done);
/* Erases the bar. */
void progress_finish(struct progress *bar);

#endif
