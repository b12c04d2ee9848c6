/* SPDX-License-Identifier: MIT */
#ifndef PROF_TESTS_MOCK_KERNEL_H
#define PROF_TESTS_MOCK_KERNEL_H

#include <profring/gpu_pool.h>

/* Plays one warp on the CPU, since nvcc makes <profring/warp.h> the GPU's. */
void mock_kernel(struct prof_gpu_arg arg, unsigned int spans, int hangs);

#endif
