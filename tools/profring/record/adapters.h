/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_RECORD_ADAPTERS_H
#define PROFRING_RECORD_ADAPTERS_H

/*
 * These set the environment by which a program's own NVTX or OpenMP runtime
 * loads our adapter. They fail, and say why, if that was not built.
 */
int adapters_use_nvtx(void);
int adapters_use_openmp(void);

#endif
