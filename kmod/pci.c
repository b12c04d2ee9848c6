// SPDX-License-Identifier: GPL-2.0
/*
 * pci=ADDRESS: memory for a device whose own driver knows nothing of profring.
 * A runtime hands the bus addresses to the firmware, so we cannot stop it, and
 * can only judge whether it has stopped.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/pci.h>

#include "compat.h"
#include "internal.h"

#define PROF_MAX_PCI 64
#define ADDRESS_ADVICE "give an address as lspci -D shows it\n"

/* An address, since a card that is plugged in again is a new pci_dev. */
struct prof_pci {
	unsigned int domain, bus, devfn;
	struct prof_device *device; /* while bound; under the card's lock */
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
	if (command == U16_MAX)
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
	struct pci_dev *pdev = slot->device->data;

	pci_clear_master(pdev);
	pci_wait_for_pending_transaction(pdev);
	prof_device_unregister(slot->device);
	slot->device = NULL;
}

static int pci_follow(struct prof_pci *slot, struct pci_dev *pdev)
{
	struct device *dev = &pdev->dev;
	struct prof_device *device;
	int err;

	device_lock_assert(dev);
	if (slot->device)
		return 0;
	if (!dev->driver) {
		pr_err("pci=%s has no driver: load its driver first\n",
		       dev_name(dev));
		return -ENXIO;
	}
	if (prof_driver_manages_dma(to_pci_driver(dev->driver))) {
		pr_err("pci=%s is bound to %s, which manages DMA itself: bind the device's own driver\n",
		       dev_name(dev), dev->driver->name);
		return -EBUSY;
	}
	device = prof_device_add(dev, &pci_provider, pdev);
	err = PTR_ERR_OR_ZERO(device);
	if (err)
		goto fail;
	err = devm_add_action(dev, pci_unbound, slot);
	if (err)
		goto unregister;
	slot->device = device;
	return 0;

unregister:
	prof_device_unregister(device);
fail:
	pr_err("pci=%s gets no node: %pe\n", dev_name(dev), ERR_PTR(err));
	return err;
}

/* The first slot for an address, or NULL. */
static struct prof_pci *slot_find(unsigned int domain, unsigned int bus,
				  unsigned int devfn)
{
	struct prof_pci *slot;

	for (slot = slots; slot < slots + nr_addresses; slot++)
		if (slot->domain == domain && slot->bus == bus &&
		    slot->devfn == devfn)
			return slot;
	return NULL;
}

static int pci_notify(struct notifier_block *block, unsigned long event,
		      void *dev)
{
	struct pci_dev *pdev = to_pci_dev(dev);
	struct prof_pci *slot;

	if (event != BUS_NOTIFY_BOUND_DRIVER)
		return NOTIFY_DONE;
	slot = slot_find(pci_domain_nr(pdev->bus), pdev->bus->number,
			 pdev->devfn);
	if (slot)
		pci_follow(slot, pdev);
	return NOTIFY_DONE;
}

static struct notifier_block pci_notifier = { .notifier_call = pci_notify };

static int slot_parse(struct prof_pci *slot, const char *address)
{
	unsigned int number, function;
	char rest;

	if (sscanf(address, "%x:%x:%x.%x%c", &slot->domain, &slot->bus, &number,
		   &function, &rest) != 4) {
		slot->domain = 0;
		if (sscanf(address, "%x:%x.%x%c", &slot->bus, &number,
			   &function, &rest) != 3)
			goto malformed;
	}
	if (slot->bus > 0xff || number > 0x1f || function > 7)
		goto malformed;
	slot->devfn = PCI_DEVFN(number, function);
	if (slot_find(slot->domain, slot->bus, slot->devfn) == slot)
		return 0;
	pr_err("pci=%s is named twice\n", address);
	return -EEXIST;

malformed:
	pr_err("pci=%s is malformed: " ADDRESS_ADVICE, address);
	return -EINVAL;
}

/* Returns the card at the slot's address, locked, or NULL. */
static struct pci_dev *slot_lock(const struct prof_pci *slot)
{
	struct pci_dev *pdev = pci_get_domain_bus_and_slot(slot->domain,
							   slot->bus,
							   slot->devfn);

	if (pdev)
		device_lock(&pdev->dev);
	return pdev;
}

static void slot_unlock(struct pci_dev *pdev)
{
	device_unlock(&pdev->dev);
	pci_dev_put(pdev);
}

static int slot_start(struct prof_pci *slot, const char *address)
{
	struct pci_dev *pdev = slot_lock(slot);
	int err;

	if (!pdev) {
		pr_err("pci=%s is not here: " ADDRESS_ADVICE, address);
		return -ENODEV;
	}
	err = pci_follow(slot, pdev);
	slot_unlock(pdev);
	return err;
}

int prof_pci_init(void)
{
	unsigned int i;
	int err = 0;

	if (!nr_addresses)
		return 0;
	for (i = 0; i < nr_addresses && !err; i++)
		err = slot_parse(&slots[i], addresses[i]);
	if (!err)
		err = bus_register_notifier(&pci_bus_type, &pci_notifier);
	if (err)
		return err;
	for (i = 0; i < nr_addresses && !err; i++)
		err = slot_start(&slots[i], addresses[i]);
	if (!err)
		return nr_addresses;
	prof_pci_exit();
	return err;
}

/* A card that cannot be found has been unbound, and so has no node. */
void prof_pci_exit(void)
{
	struct prof_pci *slot;
	struct pci_dev *pdev;

	if (!nr_addresses)
		return;
	bus_unregister_notifier(&pci_bus_type, &pci_notifier);
	for (slot = slots; slot < slots + nr_addresses; slot++) {
		pdev = slot_lock(slot);
		if (!pdev)
			continue;
		if (slot->device) {
			devm_remove_action(&pdev->dev, pci_unbound, slot);
			prof_device_unregister(slot->device);
		}
		slot_unlock(pdev);
	}
}
