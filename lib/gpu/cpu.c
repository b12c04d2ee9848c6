// SPDX-License-Identifier: MIT
/* The port whose device is the program's own threads. */
#include <stdlib.h>

#include <profring/gpu_host.h>

#include "base/atomic.h"
#include "base/error.h"

static int cpu_open(void *context, void *mirror, size_t size,
		    struct prof_gpu_device *device)
{
	struct prof_gpu_host *host = context;

	host->mirror = mirror;
	host->pool = aligned_alloc(PROF_GPU_SMALL, size);
	device->address = (uintptr_t)host->pool;
	return host->pool ? 0 : -ENOMEM;
}

static void cpu_close(void *context, bool idle)
{
	struct prof_gpu_host *host = context;

	if (idle)
		free(host->pool);
	free(host);
}

static int cpu_busy(void *context, void *queue)
{
	return prof_get_acquire((int *)queue) != 0;
}

int prof_gpu_open_cpu(const struct prof_gpu_config *config,
		      struct prof_gpu **gpu)
{
	static const struct prof_gpu_ops ops = {
		.size = sizeof(ops),
		.open = cpu_open,
		.close = cpu_close,
		.read = prof_gpu_host_read,
		.write = prof_gpu_host_write,
		.wait = prof_gpu_host_wait,
		.clock = prof_gpu_host_clock,
		.busy = cpu_busy,
	};
	struct prof_gpu_host *host = calloc(1, sizeof(*host));

	if (!host)
		return prof_fail(-ENOMEM,
				 "out of memory for a device's handle");
	return prof_gpu_open(config, &ops, host, gpu);
}
