// SPDX-License-Identifier: GPL-2.0
/*
 * An example provider on a copy link: QEMU's ivshmem-plain. The rings and the
 * buffers lie in its BAR, a process on the host is its firmware, and since it
 * has no interrupt, profring's watcher rings for it.
 */
#include <linux/io.h>
#include <linux/io-64-nonatomic-lo-hi.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <linux/pci.h>

#include "ivshmem.h"
#include <profring/layout.h>
#include <profring/provider.h>

#define IVSHMEM_BAR 2

struct ivshmem {
	struct pci_dev *pdev;
	struct ivshmem_mailbox __iomem *mailbox;
	void __iomem *memory;
	u64 size;
	struct prof_device *device;
	unsigned long busy; /* the card serves one stream at a time */
	u32 streams;
};

static int ivshmem_open(struct prof_stream *stream)
{
	const struct prof_layout *layout = prof_stream_layout(stream);
	struct ivshmem *card = prof_stream_device_data(stream);

	if (!example_shape_ok(&layout->shape))
		return -EINVAL;
	if (prof_layout_end(layout, PROF_AREA_POOL) > card->size)
		return -ENOSPC;
	return test_and_set_bit_lock(0, &card->busy) ? -EBUSY : 0;
}

static int ivshmem_start(struct prof_stream *stream)
{
	struct ivshmem *card = prof_stream_device_data(stream);

	writel(readl(&card->mailbox->taken), &card->mailbox->posted);
	card->streams += 2; /* odd, and so never 0 */
	writel(card->streams, &card->mailbox->stream);
	return 0;
}

static int ivshmem_stop(struct prof_stream *stream)
{
	struct ivshmem *card = prof_stream_device_data(stream);
	u32 serving;

	writel(0, &card->mailbox->stream);
	mb(); /* pairs with the firmware's: see struct ivshmem_mailbox */
	if (!pci_device_is_present(card->pdev))
		return 0;
	return readl_poll_timeout(&card->mailbox->serving, serving, !serving,
				  1000, 5 * USEC_PER_SEC);
}

static void ivshmem_close(struct prof_stream *stream)
{
	struct ivshmem *card = prof_stream_device_data(stream);

	clear_bit_unlock(0, &card->busy);
}

static int ivshmem_read(struct prof_stream *stream, void *to, u64 offset,
			size_t size)
{
	struct ivshmem *card = prof_stream_device_data(stream);
	const u32 *last = to + size - sizeof(u32);

	__ioread32_copy(to, card->memory + offset, size / sizeof(u32));
	rmb(); /* a read is over before any later access */
	/* A card that has gone reads as all ones, which may be data too. */
	if (size && *last == ~0U && !pci_device_is_present(card->pdev))
		return -ENODEV;
	return 0;
}

static int ivshmem_write(struct prof_stream *stream, u64 offset,
			 const void *from, size_t size)
{
	struct ivshmem *card = prof_stream_device_data(stream);

	mb(); /* a write comes after every earlier access */
	__iowrite32_copy(card->memory + offset, from, size / sizeof(u32));
	return 0;
}

static int ivshmem_clock(struct prof_stream *stream, u64 *ticks)
{
	struct ivshmem *card = prof_stream_device_data(stream);

	*ticks = readq(&card->mailbox->now);
	return *ticks == U64_MAX ? -ENODEV : 0;
}

static int ivshmem_command(struct prof_stream *stream, u32 command, void *data,
			   size_t size)
{
	struct ivshmem *card = prof_stream_device_data(stream);
	struct ivshmem_mailbox __iomem *mailbox = card->mailbox;
	const u32 posted = readl(&mailbox->posted);
	const struct example_job *job = data;

	if (command != EXAMPLE_COMMAND_JOB || size != sizeof(*job))
		return -EINVAL;
	if (readl(&mailbox->taken) != posted)
		return -EBUSY;
	writeq(job->run, &mailbox->job.run);
	writeq(job->records, &mailbox->job.records);
	writel(posted + 1, &mailbox->posted);
	return 0;
}

static const struct prof_provider ivshmem_provider = {
	.owner = THIS_MODULE,
	.name = "ivshmem",
	.features = PROF_FEATURE_COPY | PROF_FEATURE_POSTED,
	.tick_hz = IVSHMEM_TICK_HZ,
	.open = ivshmem_open,
	.start = ivshmem_start,
	.stop = ivshmem_stop,
	.close = ivshmem_close,
	.read = ivshmem_read,
	.write = ivshmem_write,
	.clock = ivshmem_clock,
	.command = ivshmem_command,
};

static int ivshmem_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct ivshmem *card;
	int err;

	if (pci_resource_len(pdev, IVSHMEM_BAR) <= IVSHMEM_STREAM_OFFSET)
		return -ENOSPC;
	card = devm_kzalloc(&pdev->dev, sizeof(*card), GFP_KERNEL);
	if (!card)
		return -ENOMEM;
	err = pcim_enable_device(pdev);
	if (err)
		return err;
	card->mailbox = pcim_iomap(pdev, IVSHMEM_BAR, 0);
	if (!card->mailbox)
		return -ENOMEM;
	card->pdev = pdev;
	card->memory = (void __iomem *)card->mailbox + IVSHMEM_STREAM_OFFSET;
	card->size =
		pci_resource_len(pdev, IVSHMEM_BAR) - IVSHMEM_STREAM_OFFSET;
	card->streams = 1;

	pci_set_drvdata(pdev, card);
	card->device =
		prof_device_register(&pdev->dev, &ivshmem_provider, card);
	return PTR_ERR_OR_ZERO(card->device);
}

static void ivshmem_remove(struct pci_dev *pdev)
{
	struct ivshmem *card = pci_get_drvdata(pdev);

	prof_device_unregister(card->device);
}

static const struct pci_device_id ivshmem_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_REDHAT_QUMRANET, 0x1110) },
	{},
};

static struct pci_driver ivshmem_driver = {
	.name = KBUILD_MODNAME,
	.id_table = ivshmem_ids,
	.probe = ivshmem_probe,
	.remove = ivshmem_remove,
};
module_pci_driver(ivshmem_driver);

MODULE_DESCRIPTION("profring example: a copy link with QEMU's ivshmem-plain");
MODULE_LICENSE("GPL");
