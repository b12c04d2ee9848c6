/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_EXPORT_THREADS_H
#define PROFRING_EXPORT_THREADS_H

#include "output/timeline.h"

/* Draws the spans of the job's threads. */
int threads_draw(struct export_job *job, struct timeline *timeline);

#endif
