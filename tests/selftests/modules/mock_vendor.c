// SPDX-License-Identifier: GPL-2.0
/* A driver for QEMU's edu device that knows nothing of profring, to test pci=. */
#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/pci.h>

static int vendor_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	int err = pcim_enable_device(pdev);

	if (err)
		return err;
	pci_set_master(pdev);
	return dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(28));
}

static const struct pci_device_id vendor_ids[] = {
	{ PCI_DEVICE(0x1234, 0x11e8) },
	{},
};

static struct pci_driver vendor_driver = {
	.name = KBUILD_MODNAME,
	.id_table = vendor_ids,
	.probe = vendor_probe,
};
module_pci_driver(vendor_driver);

MODULE_DESCRIPTION("A vendor's driver for profring's selftests");
MODULE_LICENSE("GPL");
