// SPDX-License-Identifier: GPL-2.0
/*
 * An example provider on a shared link: QEMU's edu device. Records reach the
 * stream's buffers by the card's own DMA, and its MSI is the doorbell. The card
 * runs no code, so a work item plays its firmware.
 */
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>
#include <linux/iopoll.h>
#include <linux/module.h>
#include <linux/pci.h>

#include <profring/provider.h>

static bool edu_wait(const struct prof_producer *producer);
#define prof_port_wait(producer, round) edu_wait(producer)

#include "job.h"
#include <profring/producer.h>

#define EDU_IRQ_STATUS 0x24
#define EDU_IRQ_RAISE 0x60
#define EDU_IRQ_ACK 0x64
#define EDU_DMA_FROM 0x80
#define EDU_DMA_TO 0x88
#define EDU_DMA_COUNT 0x90
#define EDU_DMA_COMMAND 0x98
#define EDU_DMA_RUN BIT(0)
#define EDU_DMA_TO_HOST BIT(1)
#define EDU_DMA_BITS 28
#define EDU_MEMORY 0x40000 /* the card's own, which only its DMA reaches */
#define EDU_MEMORY_SIZE 4096

struct edu {
	void __iomem *regs;
	int irq;
	struct prof_device *device;
	struct example_record *staging;
	dma_addr_t staging_dma;
	struct prof_stream *stream; /* the card serves one at a time */

	struct work_struct firmware;
	struct example_job job;
	bool job_posted;
	bool started;
	bool stopping;
	struct prof_producer producer;
	struct prof_queue queue;
	struct prof_lane lanes[EXAMPLE_MAX_LANES];
};

static bool edu_wait(const struct prof_producer *producer)
{
	const struct edu *edu = producer->context;

	usleep_range(100, 200);
	return !READ_ONCE(edu->stopping);
}

static void edu_raise_irq(void *context, u32 shard)
{
	struct edu *edu = context;

	writel(1, edu->regs + EDU_IRQ_RAISE);
}

static irqreturn_t edu_irq(int irq, void *context)
{
	struct edu *edu = context;
	struct prof_stream *stream = READ_ONCE(edu->stream);

	writel(readl(edu->regs + EDU_IRQ_STATUS), edu->regs + EDU_IRQ_ACK);
	if (stream)
		prof_stream_doorbell(stream, PROF_ALL_SHARDS);
	return IRQ_HANDLED;
}

/* -ENODEV: the card has gone, and so reads as all ones. */
static int edu_dma_wait(struct edu *edu)
{
	u32 command;
	int err;

	err = readl_poll_timeout(edu->regs + EDU_DMA_COMMAND, command,
				 !(command & EDU_DMA_RUN) || command == ~0U,
				 5000, 10 * USEC_PER_SEC);
	return command == ~0U ? -ENODEV : err;
}

static int edu_dma(struct edu *edu, u32 to, u32 from, u32 size, u32 direction)
{
	writel(from, edu->regs + EDU_DMA_FROM);
	writel(to, edu->regs + EDU_DMA_TO);
	writel(size, edu->regs + EDU_DMA_COUNT);
	writel(EDU_DMA_RUN | direction, edu->regs + EDU_DMA_COMMAND);
	return edu_dma_wait(edu);
}

/* Sends up to a buffer's worth. Returns how many were committed or dropped. */
static int edu_send(struct edu *edu, u64 run, u32 core, u64 first, u64 left)
{
	struct prof_lane *lane = &edu->lanes[core];
	u32 i, size, count = min_t(u64, left, lane->source.capacity);
	void *records = prof_reserve(lane);
	int err;

	if (!records)
		return 1;
	for (i = 0; i < count; i++)
		edu->staging[i] = example_record(run, core, first + i);
	size = count * sizeof(*edu->staging);
	err = edu_dma(edu, EDU_MEMORY, edu->staging_dma, size, 0);
	if (!err)
		err = edu_dma(edu,
			      prof_stream_dma_address(edu->stream, records),
			      EDU_MEMORY, size, EDU_DMA_TO_HOST);
	if (err)
		return err;
	for (i = 0; i < count; i++)
		prof_commit(lane);
	return count;
}

/* A job that is cut short never ends its run, whose verdict is then unknown. */
static void edu_firmware(struct work_struct *work)
{
	struct edu *edu = container_of(work, struct edu, firmware);
	const struct example_job job = edu->job;
	u64 number;
	u32 core;
	int sent;

	/* Pairs with edu_command(). */
	smp_store_release(&edu->job_posted, false);
	if (prof_queue_begin(&edu->queue, job.run))
		return;
	for (core = 0; core < edu->producer.layout->lanes; core++) {
		if (!prof_lane_on(&edu->lanes[core]))
			continue;
		for (number = 0; number < job.records; number += sent) {
			sent = edu_send(edu, job.run, core, number,
					job.records - number);
			if (sent < 0 || READ_ONCE(edu->stopping))
				return;
			cond_resched();
		}
	}
	prof_queue_end(&edu->queue, job.run);
}

static int edu_open(struct prof_stream *stream)
{
	const struct prof_shape *shape = &prof_stream_layout(stream)->shape;
	struct edu *edu = prof_stream_device_data(stream);

	if (!example_shape_ok(shape) ||
	    shape->kind[0].buffer_size > EDU_MEMORY_SIZE)
		return -EINVAL;
	if (cmpxchg(&edu->stream, NULL, stream))
		return -EBUSY;
	edu->job_posted = false;
	edu->started = false;
	edu->stopping = false;
	return 0;
}

static int edu_start(struct prof_stream *stream)
{
	struct edu *edu = prof_stream_device_data(stream);
	u32 core;
	int err;

	prof_stream_producer(stream, &edu->producer);
	edu->producer.doorbell = edu_raise_irq;
	edu->producer.context = edu;
	err = prof_queue_init(&edu->queue, &edu->producer, 0);
	for (core = 0; core < edu->producer.layout->lanes && !err; core++)
		err = prof_lane_init(&edu->lanes[core], &edu->queue, 0, core,
				     0);
	edu->started = !err;
	return err;
}

static int edu_command(struct prof_stream *stream, u32 command, void *data,
		       size_t size)
{
	struct edu *edu = prof_stream_device_data(stream);

	if (command != EXAMPLE_COMMAND_JOB || size != sizeof(edu->job) ||
	    !edu->started)
		return -EINVAL;
	/* Pairs with edu_firmware(). */
	if (smp_load_acquire(&edu->job_posted))
		return -EBUSY;
	memcpy(&edu->job, data, size);
	edu->job_posted = true;
	queue_work(system_long_wq, &edu->firmware);
	return 0;
}

/* The proof: no firmware to start a transfer, and none under way. */
static int edu_stop(struct prof_stream *stream)
{
	struct edu *edu = prof_stream_device_data(stream);
	int err;

	WRITE_ONCE(edu->stopping, true);
	cancel_work_sync(&edu->firmware);
	err = edu_dma_wait(edu);
	return err == -ENODEV ? 0 : err;
}

static void edu_close(struct prof_stream *stream)
{
	struct edu *edu = prof_stream_device_data(stream);

	xchg(&edu->stream, NULL);
	synchronize_irq(edu->irq);
}

static const struct prof_provider edu_provider = {
	.owner = THIS_MODULE,
	.name = "edu",
	.features = PROF_FEATURE_SHARED | PROF_FEATURE_DOORBELL,
	.open = edu_open,
	.start = edu_start,
	.stop = edu_stop,
	.close = edu_close,
	.command = edu_command,
};

static int edu_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct device *dev = &pdev->dev;
	struct edu *edu;
	int err;

	edu = devm_kzalloc(dev, sizeof(*edu), GFP_KERNEL);
	if (!edu)
		return -ENOMEM;
	INIT_WORK(&edu->firmware, edu_firmware);
	err = pcim_enable_device(pdev);
	if (!err)
		err = dma_set_mask_and_coherent(dev,
						DMA_BIT_MASK(EDU_DMA_BITS));
	if (err)
		return err;
	edu->regs = pcim_iomap(pdev, 0, 0);
	edu->staging = dmam_alloc_coherent(dev, EDU_MEMORY_SIZE,
					   &edu->staging_dma, GFP_KERNEL);
	if (!edu->regs || !edu->staging)
		return -ENOMEM;
	pci_set_master(pdev);

	err = pci_alloc_irq_vectors(pdev, 1, 1, PCI_IRQ_MSI);
	if (err < 0)
		return err;
	edu->irq = pci_irq_vector(pdev, 0);
	err = devm_request_irq(dev, edu->irq, edu_irq, 0, KBUILD_MODNAME, edu);
	if (err)
		return err;

	pci_set_drvdata(pdev, edu);
	edu->device = prof_device_register(dev, &edu_provider, edu);
	return PTR_ERR_OR_ZERO(edu->device);
}

static void edu_remove(struct pci_dev *pdev)
{
	struct edu *edu = pci_get_drvdata(pdev);

	prof_device_unregister(edu->device);
}

static void edu_reset_prepare(struct pci_dev *pdev)
{
	struct edu *edu = pci_get_drvdata(pdev);

	prof_device_reset(edu->device);
}

static const struct pci_error_handlers edu_error_handlers = {
	.reset_prepare = edu_reset_prepare,
};

static const struct pci_device_id edu_ids[] = {
	{ PCI_DEVICE(0x1234, 0x11e8) },
	{},
};

static struct pci_driver edu_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = edu_probe,
	.remove = edu_remove,
	.err_handler = &edu_error_handlers,
};
module_pci_driver(edu_driver);

MODULE_DESCRIPTION("profring example: DMA and MSI with QEMU's edu device");
MODULE_LICENSE("GPL");
