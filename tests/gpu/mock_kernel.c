// SPDX-License-Identifier: MIT
#include <profring/warp.h>

#include "mock_kernel.h"

void mock_kernel(struct prof_gpu_arg arg, unsigned int spans, int hangs)
{
	struct prof_warp warp = prof_warp_open(arg, 1, 1);

	while (spans--) {
		prof_warp_begin(&warp, 0);
		prof_warp_end(&warp);
	}
	if (!hangs)
		prof_warp_close(&warp);
}
