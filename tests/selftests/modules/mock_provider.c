// SPDX-License-Identifier: GPL-2.0
/*
 * A provider with no producer, whose operations fail on demand. It warns of any
 * call that <profring/provider.h> promises it will not get.
 *
 * Its device is a platform device that lives from one "plug" to the next. It is
 * also a PCI driver, for any card that is given to it by driver_override.
 */
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/dma-buf.h>
#include <linux/dma-map-ops.h>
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

static bool stubborn; /* stop_error holds for an unplug too, for good */
module_param(stubborn, bool, 0644);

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
static struct prof_device *crowd[300];
static unsigned int crowd_size;

/* In debugfs, since a parameter that is being set locks all the others. */
static struct {
	struct dentry *dir;
	u32 hold; /* the operations that wait */
	atomic_t held; /* tasks that wait */
	atomic_t transfers; /* that have come to the gate */
	struct task_struct *remover;
} gate;

static void pass_gate(u32 operation)
{
	if (operation == MOCK_TRANSFER)
		atomic_inc(&gate.transfers);
	if (!(READ_ONCE(gate.hold) & operation))
		return;
	atomic_inc(&gate.held);
	while (READ_ONCE(gate.hold) & operation &&
	       !fatal_signal_pending(current))
		msleep(20);
	atomic_dec(&gate.held);
}

/* A removal has begun, and waits. */
static int leaving_get(void *data, u64 *value)
{
	struct task_struct *remover;

	rcu_read_lock();
	remover = READ_ONCE(gate.remover);
	*value = remover && task_state_to_char(remover) == 'D';
	rcu_read_unlock();
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(leaving_fops, leaving_get, NULL, "%llu\n");

static void unregister(struct prof_device *leaving)
{
	WRITE_ONCE(gate.remover, current);
	prof_device_unregister(leaving);
	WRITE_ONCE(gate.remover, NULL);
}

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

	pass_gate(MOCK_OPEN);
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
	pass_gate(MOCK_GROW);
	WRITE_ONCE(grown_at, dma);
	return -grow_error;
}

static int mock_start(struct prof_stream *stream)
{
	struct mock *mock = prof_stream_data(stream);
	int err = -READ_ONCE(start_error);

	WARN_ON(mock->started || mock->stop_tried);
	pass_gate(MOCK_START);
	mock->started = !err;
	return err;
}

static int mock_stop(struct prof_stream *stream)
{
	struct mock *mock = prof_stream_data(stream);
	int err = -READ_ONCE(stop_error);

	WARN_ON(mock->stopped || atomic_read(&mock->transfers));
	pass_gate(MOCK_STOP);
	if (READ_ONCE(gate.remover) == current && !stubborn)
		err = 0;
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
	pass_gate(MOCK_TRANSFER);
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
	pass_gate(MOCK_CLOCK);
	*ticks = ktime_get_ns();
	return 0;
}

static int complement_word(struct dma_buf *dmabuf, struct mock_import *import)
{
	u32 *word;
#ifdef PROF_HAVE_VMAP_IOSYS_MAP
	struct iosys_map storage, *map = &storage;
	void *base = dma_buf_vmap(dmabuf, map) ? NULL : map->vaddr;
#else
	void *map = dma_buf_vmap(dmabuf), *base = map;
#endif

	if (!base)
		return -ENOMEM;
	word = base + import->offset;
	import->word = *word;
	*word = ~*word;
	dma_buf_vunmap(dmabuf, map);
	return 0;
}

static int use_attachment(struct dma_buf_attachment *attachment,
			  struct mock_import *import)
{
	struct scatterlist *entry;
	struct sg_table *table;
	u32 i;

	table = dma_buf_map_attachment(attachment, DMA_BIDIRECTIONAL);
	if (IS_ERR(table))
		return PTR_ERR(table);
	import->mapped = 0;
	for_each_sgtable_dma_sg(table, entry, i)
		import->mapped += sg_dma_len(entry);
	dma_buf_unmap_attachment(attachment, table, DMA_BIDIRECTIONAL);
	return complement_word(attachment->dmabuf, import);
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
	if (__is_defined(MOCK_LOCK_RESERVATION))
		dma_resv_lock(dmabuf->resv, NULL);
	err = use_attachment(attachment, import);
	if (__is_defined(MOCK_LOCK_RESERVATION))
		dma_resv_unlock(dmabuf->resv);
	dma_buf_detach(dmabuf, attachment);
put:
	dma_buf_put(dmabuf);
	return err;
}

static int mock_import(struct device *dev, struct mock_import *import)
{
	struct pci_dev *edu;
	int err;

	if (!import->edu)
		return import_for(dev, import);
	edu = pci_get_device(0x1234, 0x11e8, NULL);
	err = edu ? import_for(&edu->dev, import) : -ENODEV;
	pci_dev_put(edu);
	return err;
}

static int mock_caching(struct device *dev, struct mock_caching *caching)
{
	struct vm_area_struct *vma;

	mmap_read_lock(current->mm);
	vma = find_vma(current->mm, caching->address);
	if (vma)
		caching->uncached = pgprot_val(vma->vm_page_prot) !=
				    pgprot_val(vm_get_page_prot(vma->vm_flags));
	mmap_read_unlock(current->mm);
	caching->snoops = dev_is_dma_coherent(dev);
	return vma ? 0 : -EFAULT;
}

static int mock_command(struct prof_stream *stream, u32 command, void *data,
			size_t size)
{
	struct mock *mock = prof_stream_data(stream);
	struct device *dev = prof_stream_device_data(stream);
	const struct mock_poke *poke = data;

	WARN_ON(mock->stop_tried);
	pass_gate(MOCK_COMMAND);
	if (command == MOCK_CACHING && size == sizeof(struct mock_caching))
		return mock_caching(dev, data);
	if (command == MOCK_IMPORT && size == sizeof(struct mock_import))
		return mock_import(dev, data);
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

static void unplug(void)
{
	if (device)
		unregister(device);
	device = NULL;
	platform_device_unregister(card);
	card = NULL;
}

/* Unplugs the device, and plugs in one with these features unless they are 0. */
static int plug_set(const char *text, const struct kernel_param *param)
{
	const struct platform_device_info info = {
		.name = KBUILD_MODNAME,
		.id = PLATFORM_DEVID_NONE,
		.dma_mask = U64_MAX,
	};
	struct platform_device *made;
	struct prof_device *plugged;
	u32 features;

	if (kstrtou32(text, 0, &features))
		return -EINVAL;
	unplug();
	if (!features)
		return 0;
	made = platform_device_register_full(&info);
	if (IS_ERR(made))
		return PTR_ERR(made);
	card = made;
	provider.features = features;
	card->dev.coherent_dma_mask = no_mask ? 0 : U64_MAX;
	plugged = prof_device_register(&card->dev, &provider, &card->dev);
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

static int resize_crowd(unsigned int size)
{
	while (crowd_size > size)
		prof_device_unregister(crowd[--crowd_size]);
	for (; crowd_size < size; crowd_size++) {
		crowd[crowd_size] = prof_device_register(NULL, &provider, NULL);
		if (IS_ERR(crowd[crowd_size]))
			return PTR_ERR(crowd[crowd_size]);
	}
	return 0;
}

/* So many more devices, with no hardware. */
static int crowd_set(const char *text, const struct kernel_param *param)
{
	unsigned int size;

	if (kstrtouint(text, 0, &size) || size > ARRAY_SIZE(crowd))
		return -EINVAL;
	return resize_crowd(size);
}

static const struct kernel_param_ops crowd_ops = { .set = crowd_set };
module_param_cb(crowd, &crowd_ops, NULL, 0200);

/* With the features of the last "plug". */
static int card_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct prof_device *plugged =
		prof_device_register(&pdev->dev, &provider, &pdev->dev);

	pci_set_drvdata(pdev, plugged);
	return PTR_ERR_OR_ZERO(plugged);
}

static void card_remove(struct pci_dev *pdev)
{
	unregister(pci_get_drvdata(pdev));
}

static struct pci_driver card_driver = {
	.name = KBUILD_MODNAME,
	.probe = card_probe,
	.remove = card_remove,
};

static int __init mock_init(void)
{
	int err = pci_register_driver(&card_driver);

	if (err)
		return err;
	gate.dir = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_u32("hold", 0600, gate.dir, &gate.hold);
	debugfs_create_atomic_t("held", 0400, gate.dir, &gate.held);
	debugfs_create_atomic_t("transfers", 0600, gate.dir, &gate.transfers);
	debugfs_create_file_unsafe("leaving", 0400, gate.dir, NULL,
				   &leaving_fops);
	return 0;
}
module_init(mock_init);

static void __exit mock_exit(void)
{
	debugfs_remove(gate.dir);
	pci_unregister_driver(&card_driver);
	resize_crowd(0);
	unplug();
}
module_exit(mock_exit);

PROF_IMPORT_DMA_BUF();
MODULE_DESCRIPTION("A provider for profring's selftests");
MODULE_LICENSE("GPL");
