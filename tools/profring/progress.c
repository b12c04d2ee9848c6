// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "progress.h"

#define REDRAW_MS 100
#define FULL_BAR "=============================="
#define BAR_WIDTH ((int)sizeof(FULL_BAR) - 1)

static uint64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

void progress_start(struct progress *bar, const char *label, uint64_t total)
{
	bar->label = label;
	bar->total = total;
	bar->next_draw_ms = now_ms() + REDRAW_MS;
	bar->enabled = total && isatty(STDERR_FILENO);
	bar->drawn = false;
}

void progress_update(struct progress *bar, uint64_t done)
{
	double share = 1;

	if (!bar->enabled || now_ms() < bar->next_draw_ms)
		return;
	if (done < bar->total)
		share = (double)done / (double)bar->total;
	fprintf(stderr, "\r%s [%-*.*s] %3d%%", bar->label, BAR_WIDTH,
		(int)(share * BAR_WIDTH), FULL_BAR, (int)(share * 100));
	bar->next_draw_ms = now_ms() + REDRAW_MS;
	bar->drawn = true;
}

void progress_finish(struct progress *bar)
{
	if (bar->drawn)
		fputs("\r\033[K", stderr);
	bar->drawn = false;
}
