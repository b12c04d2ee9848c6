// SPDX-License-Identifier: GPL-2.0
/*
 * A provider with no producer, whose operations fail on demand. It warns of any
 * call that <profring/provider.h> promises it will not get.
 */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/dma-resv.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/platform_device.h>
#include <linux/slab.h>

#include <profring/layout.h>
#include <profring/provider.h>

#include "compat.h"
#include "mock.h"

/* What each operation returns: 0, or an errno without its sign. */
static uint open_error, grow_error, start_error, stop_error;
module_param(open_error, uint, 0644);
module_param(grow_error, uint, 0644);
module_param(start_error, uint, 0644);
module_param(stop_error, uint, 0644);

/* Set to N, it makes the Nth read or write from now fail. */
static atomic_t fail_nth;
module_param_named(fail_nth, fail_nth.counter, int, 0644);

static atomic_t streams; /* that are open */
module_param_named(streams, streams.counter, int, 0444);

static unsigned long long grown_at; /* the last chunk's bus address */
module_param(grown_at, ullong, 0444);

static bool no_mask; /* the next device to be plugged in cannot do DMA */
module_param(no_mask, bool, 0644);

static struct platform_device *card;
static struct prof_device *device;

struct mock {
	u8 *memory;
	u64 size;
	atomic_t transfers; /* under way */
	bool started, stop_tried, stopped;
};

static int mock_open(struct prof_stream *stream)
{
	const struct prof_layout *layout = prof_stream_layout(stream);
	struct mock *mock;

	if (open_error)
		return -open_error;
	mock = kzalloc(sizeof(*mock), GFP_KERNEL);
	if (!mock)
		return -ENOMEM;
	if (layout->shape.flags & PROF_SHAPE_COPY) {
		mock->size = prof_layout_end(layout, PROF_AREA_POOL);
		if (mock->size <= MOCK_MEMORY)
			mock->memory = kvmalloc(mock->size, GFP_KERNEL);
		if (!mock->memory) {
			kfree(mock);
			return -ENOMEM;
		}
		memset(mock->memory, MOCK_FILL, mock->size);
	}
	prof_stream_set_data(stream, mock);
	atomic_inc(&streams);
	return 0;
}

static int mock_grow(struct prof_stream *stream, const struct prof_chunk *chunk,
		     dma_addr_t dma)
{
	struct mock *mock = prof_stream_data(stream);

	WARN_ON(mock->stop_tried);
	WRITE_ONCE(grown_at, dma);
	return -grow_error;
}

static int mock_start(struct prof_stream *stream)
{
	struct mock *mock = prof_stream_data(stream);

	WARN_ON(mock->started || mock->stop_tried);
	mock->started = !start_error;
	return -start_error;
}

static int mock_stop(struct prof_stream *stream)
{
	struct mock *mock = prof_stream_data(stream);
	int err = -READ_ONCE(stop_error);

	WARN_ON(mock->stopped || atomic_read(&mock->transfers));
	mock->stop_tried = true;
	mock->stopped = !err;
	return err;
}

static void mock_close(struct prof_stream *stream)
{
	struct mock *mock = prof_stream_data(stream);

	WARN_ON(!mock->stop_tried || atomic_read(&mock->transfers));
	kvfree(mock->memory);
	kfree(mock);
	atomic_dec(&streams);
}

static int transfer(struct mock *mock, void *to, const void *from, u64 offset,
		    size_t size)
{
	if (WARN_ON(offset > mock->size || size > mock->size - offset ||
		    (offset | size) % 4))
		return -ERANGE;
	if (!atomic_dec_if_positive(&fail_nth))
		return -EIO;
	atomic_inc(&mock->transfers);
	cond_resched();
	memcpy(to, from, size);
	atomic_dec(&mock->transfers);
	return 0;
}

static int mock_read(struct prof_stream *stream, void *to, u64 offset,
		     size_t size)
{
	struct mock *mock = prof_stream_data(stream);
	int err = transfer(mock, to, mock->memory + offset, offset, size);

	if (err)
		memset(to, 0xff, size); /* as a dying PCI device does */
	return err;
}

static int mock_write(struct prof_stream *stream, u64 offset, const void *from,
		      size_t size)
{
	struct mock *mock = prof_stream_data(stream);

	return transfer(mock, mock->memory + offset, from, offset, size);
}

static int mock_clock(struct prof_stream *stream, u64 *ticks)
{
	*ticks = ktime_get_ns();
	return 0;
}

/* The reservation lock is the caller's business only in the later kernels. */
static int use_attachment(struct dma_buf_attachment *attachment,
			  struct mock_import *import)
{
	struct dma_buf *dmabuf = attachment->dmabuf;
	struct scatterlist *entry;
	struct sg_table *table;
	struct iosys_map map;
	u32 *word, i;
	int err;

	table = dma_buf_map_attachment(attachment, DMA_BIDIRECTIONAL);
	if (IS_ERR(table))
		return PTR_ERR(table);
	import->mapped = 0;
	for_each_sgtable_dma_sg(table, entry, i)
		import->mapped += sg_dma_len(entry);
	dma_buf_unmap_attachment(attachment, table, DMA_BIDIRECTIONAL);

	err = dma_buf_vmap(dmabuf, &map);
	if (err)
		return err;
	word = map.vaddr + import->offset;
	import->word = *word;
	*word = ~*word;
	dma_buf_vunmap(dmabuf, &map);
	return 0;
}

static int import_for(struct device *dev, struct mock_import *import)
{
	struct dma_buf *dmabuf = dma_buf_get(import->fd);
	struct dma_buf_attachment *attachment;
	int err = -EINVAL;

	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	if (import->offset % 4 || import->offset >= dmabuf->size ||
	    !import->dma_bits || import->dma_bits > 64)
		goto put;
	*dev->dma_mask = U64_MAX >> (64 - import->dma_bits);
	attachment = dma_buf_attach(dmabuf, dev);
	err = PTR_ERR_OR_ZERO(attachment);
	if (err)
		goto put;
	if (!PROF_KERNEL_BEFORE(6, 2))
		dma_resv_lock(dmabuf->resv, NULL);
	err = use_attachment(attachment, import);
	if (!PROF_KERNEL_BEFORE(6, 2))
		dma_resv_unlock(dmabuf->resv);
	dma_buf_detach(dmabuf, attachment);
put:
	dma_buf_put(dmabuf);
	return err;
}

static int mock_import(struct mock_import *import)
{
	struct pci_dev *edu;
	int err;

	if (!import->edu)
		return import_for(&card->dev, import);
	edu = pci_get_device(0x1234, 0x11e8, NULL);
	err = edu ? import_for(&edu->dev, import) : -ENODEV;
	pci_dev_put(edu);
	return err;
}

static int mock_command(struct prof_stream *stream, u32 command, void *data,
			size_t size)
{
	struct mock *mock = prof_stream_data(stream);
	const struct mock_poke *poke = data;

	WARN_ON(mock->stop_tried);
	if (command == MOCK_IMPORT && size == sizeof(struct mock_import))
		return mock_import(data);
	if (command == MOCK_RING && size == sizeof(u32)) {
		prof_stream_doorbell(stream, *(u32 *)data);
		return 0;
	}
	if (command != MOCK_POKE || size != sizeof(*poke) || !mock->memory ||
	    poke->offset > mock->size - sizeof(poke->data))
		return -EINVAL;
	memcpy(mock->memory + poke->offset, poke->data, sizeof(poke->data));
	return 0;
}

static struct prof_provider provider = {
	.owner = THIS_MODULE,
	.name = "mock",
	.open = mock_open,
	.grow = mock_grow,
	.start = mock_start,
	.stop = mock_stop,
	.close = mock_close,
	.read = mock_read,
	.write = mock_write,
	.clock = mock_clock,
	.command = mock_command,
};
module_param_named(tick_hz, provider.tick_hz, ullong, 0644);

/* Unplugs the device, and plugs in one with these features unless they are 0. */
static int plug_set(const char *text, const struct kernel_param *param)
{
	struct prof_device *plugged;
	u32 features;

	if (!card || kstrtou32(text, 0, &features))
		return -EINVAL;
	if (device)
		prof_device_unregister(device);
	device = NULL;
	if (!features)
		return 0;
	provider.features = features;
	card->dev.coherent_dma_mask = no_mask ? 0 : U64_MAX;
	plugged = prof_device_register(&card->dev, &provider, NULL);
	if (!IS_ERR(plugged))
		device = plugged;
	return PTR_ERR_OR_ZERO(plugged);
}

static const struct kernel_param_ops plug_ops = { .set = plug_set };
module_param_cb(plug, &plug_ops, NULL, 0200);

static int reset_set(const char *text, const struct kernel_param *param)
{
	if (!device)
		return -ENODEV;
	prof_device_reset(device);
	return 0;
}

static const struct kernel_param_ops reset_ops = { .set = reset_set };
module_param_cb(reset, &reset_ops, NULL, 0200);

static int __init mock_init(void)
{
	const struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = PLATFORM_DEVID_NONE,
		.dma_mask = U64_MAX,
	};
	struct platform_device *made = platform_device_register_full(&info);

	if (IS_ERR(made))
		return PTR_ERR(made);
	card = made;
	return 0;
}
module_init(mock_init);

static void __exit mock_exit(void)
{
	if (device)
		prof_device_unregister(device);
	platform_device_unregister(card);
}
module_exit(mock_exit);

PROF_IMPORT_DMA_BUF();
MODULE_DESCRIPTION("A provider for profring's selftests");
MODULE_LICENSE("GPL");
