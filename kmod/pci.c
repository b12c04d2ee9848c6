// SPDX-License-Identifier: GPL-2.0
/*
 * pci=ADDRESS: memory for a device whose own driver knows nothing of profring.
 * A runtime hands the bus addresses to the firmware, so we cannot stop it, and
 * can only judge whether it has stopped.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/pci.h>

#include "internal.h"

#define PROF_MAX_PCI 64

struct prof_pci {
	struct pci_dev *pdev;
	struct prof_device *device; /* null once unbound; under device_lock() */
};

static char *addresses[PROF_MAX_PCI];
static unsigned int nr_addresses;
module_param_array_named(pci, addresses, charp, &nr_addresses, 0444);
MODULE_PARM_DESC(pci, "PCI devices to allocate for, in place of the host");

static struct prof_pci slots[PROF_MAX_PCI];

static int pci_stop(struct prof_stream *stream)
{
	struct pci_dev *pdev = prof_stream_device_data(stream);
	u16 command;

	if (!stream->started || stream->vouched)
		return 0;
	/* All ones may be an error that passes, unless the device has left. */
	pci_read_config_word(pdev, PCI_COMMAND, &command);
	if (PCI_POSSIBLE_ERROR(command))
		return pci_device_is_present(pdev) ? -EIO : 0;
	return command & PCI_COMMAND_MASTER ? -EBUSY : 0;
}

static const struct prof_provider pci_provider = {
	.owner = THIS_MODULE,
	.name = "pci",
	.features = PROF_FEATURE_SHARED | PROF_FEATURE_DOORBELL |
		    PROF_FEATURE_ADDRESSES | PROF_FEATURE_CPU,
	.stop = pci_stop,
};

/*
 * A device resource, since those go after the driver's remove() but while the
 * DMA API still works. A device with no driver has no business on the bus.
 */
static void pci_unbound(void *data)
{
	struct prof_pci *slot = data;

	pci_clear_master(slot->pdev);
	pci_wait_for_pending_transaction(slot->pdev);
	prof_device_unregister(slot->device);
	slot->device = NULL;
}

static struct pci_dev *pci_lookup(const char *address)
{
	unsigned int domain, bus, slot, function;
	struct pci_dev *pdev;
	char rest;

	if (sscanf(address, "%x:%x:%x.%x%c", &domain, &bus, &slot, &function,
		   &rest) != 4) {
		domain = 0;
		if (sscanf(address, "%x:%x.%x%c", &bus, &slot, &function,
			   &rest) != 3)
			return ERR_PTR(-EINVAL);
	}
	if (bus > 0xff || slot > 0x1f || function > 7)
		return ERR_PTR(-EINVAL);
	pdev = pci_get_domain_bus_and_slot(domain, bus,
					   PCI_DEVFN(slot, function));
	return pdev ?: ERR_PTR(-ENODEV);
}

static int pci_follow(struct prof_pci *slot)
{
	struct device *dev = &slot->pdev->dev;
	struct prof_device *device;
	int err;

	device_lock_assert(dev);
	if (!dev->driver) {
		pr_err("pci=%s has no driver: load its driver first\n",
		       dev_name(dev));
		return -ENXIO;
	}
	if (to_pci_driver(dev->driver)->driver_managed_dma) {
		pr_err("pci=%s is bound to %s, which manages DMA itself: bind the device's own driver\n",
		       dev_name(dev), dev->driver->name);
		return -EBUSY;
	}
	device = prof_device_add(dev, &pci_provider, slot->pdev);
	if (IS_ERR(device))
		return PTR_ERR(device);
	err = devm_add_action(dev, pci_unbound, slot);
	if (err)
		prof_device_unregister(device);
	else
		slot->device = device;
	return err;
}

static int pci_add(struct prof_pci *slot, const char *address)
{
	struct pci_dev *pdev = pci_lookup(address);
	struct prof_pci *other;
	int err;

	if (IS_ERR(pdev)) {
		pr_err("pci=%s %s: give an address as lspci -D shows it\n",
		       address,
		       PTR_ERR(pdev) == -ENODEV ? "is not here" :
						  "is malformed");
		return PTR_ERR(pdev);
	}
	slot->pdev = pdev;
	for (other = slots; other < slot; other++) {
		if (other->pdev == pdev) {
			pr_err("pci=%s is named twice\n", address);
			return -EEXIST;
		}
	}
	device_lock(&pdev->dev);
	err = pci_follow(slot);
	device_unlock(&pdev->dev);
	return err;
}

int prof_pci_init(void)
{
	unsigned int i;
	int err;

	for (i = 0; i < nr_addresses; i++) {
		err = pci_add(&slots[i], addresses[i]);
		if (err) {
			prof_pci_exit();
			return err;
		}
	}
	return nr_addresses;
}

void prof_pci_exit(void)
{
	struct prof_pci *slot;

	for (slot = slots; slot < slots + nr_addresses && slot->pdev; slot++) {
		device_lock(&slot->pdev->dev);
		if (slot->device) {
			devm_remove_action(&slot->pdev->dev, pci_unbound, slot);
			prof_device_unregister(slot->device);
		}
		device_unlock(&slot->pdev->dev);
		pci_dev_put(slot->pdev);
	}
}
