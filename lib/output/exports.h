/* SPDX-License-Identifier: MIT */
/* The formats that only the collectors have. Each returns an exit status. */
#ifndef PROFRING_ANALYSIS_EXPORTS_H
#define PROFRING_ANALYSIS_EXPORTS_H

#include "output/export.h"

int export_dot(struct export_job *job);
int export_npy(struct export_job *job);

#endif
