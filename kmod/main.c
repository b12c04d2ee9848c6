// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading, and the host device, whose producers are CPUs. */
#include <linux/module.h>

#include "internal.h"

#define PROF_HOST_DMABUF \
	(IS_ENABLED(CONFIG_DMA_SHARED_BUFFER) ? PROF_FEATURE_DMABUF : 0)

/* CPUs write through mappings and dma-bufs, which hold the memory themselves. */
static int host_stop(struct prof_stream *stream)
{
	return 0;
}

static const struct prof_provider host_provider = {
	.owner = THIS_MODULE,
	.name = "host",
	.features = PROF_FEATURE_SHARED | PROF_FEATURE_DOORBELL |
		    PROF_FEATURE_CPU | PROF_HOST_DMABUF,
	.stop = host_stop,
};

static struct prof_device *host_device;

static int __init prof_init(void)
{
	int ret;

	prof_account_init();
	ret = prof_watchers_init();
	if (ret)
		return ret;
	ret = prof_devices_init();
	if (ret)
		goto exit_watchers;

	ret = prof_pci_init();
	if (!ret) {
		host_device = prof_device_add(NULL, &host_provider, NULL);
		ret = PTR_ERR_OR_ZERO(host_device);
	}
	if (ret >= 0)
		return 0;

	prof_devices_exit();
exit_watchers:
	prof_watchers_exit();
	return ret;
}
module_init(prof_init);

static void __exit prof_exit(void)
{
	prof_registry_exit();
	if (host_device)
		prof_device_unregister(host_device);
	prof_pci_exit();
	prof_devices_exit();
	prof_watchers_exit();
}
module_exit(prof_exit);

MODULE_DESCRIPTION("Carries profiling records from accelerators to the host");
MODULE_LICENSE("GPL");
