// SPDX-License-Identifier: GPL-2.0
/* The nodes, and their coming and going. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/dma-mapping.h>
#include <linux/idr.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "internal.h"

#define PROF_MAX_DEVICES 256

#define PROF_PROVIDER_FEATURES                                             \
	(PROF_FEATURE_SHARED | PROF_FEATURE_COPY | PROF_FEATURE_DOORBELL | \
	 PROF_FEATURE_POSTED | PROF_FEATURE_ADDRESSES | PROF_FEATURE_FIXED)

static dev_t first_devt;
static DEFINE_IDA(minors);

static struct prof_device *to_prof_device(struct device *dev)
{
	return container_of(dev, struct prof_device, dev);
}

static ssize_t provider_show(struct device *dev, struct device_attribute *attr,
			     char *buf)
{
	return sysfs_emit(buf, "%s\n", to_prof_device(dev)->name);
}
static DEVICE_ATTR_RO(provider);

static ssize_t features_show(struct device *dev, struct device_attribute *attr,
			     char *buf)
{
	return sysfs_emit(buf, "0x%llx\n", to_prof_device(dev)->features);
}
static DEVICE_ATTR_RO(features);

static ssize_t streams_show(struct device *dev, struct device_attribute *attr,
			    char *buf)
{
	u32 streams;
	u64 bytes;

	prof_registry_usage(to_prof_device(dev), &streams, &bytes);
	return sysfs_emit(buf, "%u\n", streams);
}
static DEVICE_ATTR_RO(streams);

static ssize_t bytes_show(struct device *dev, struct device_attribute *attr,
			  char *buf)
{
	u32 streams;
	u64 bytes;

	prof_registry_usage(to_prof_device(dev), &streams, &bytes);
	return sysfs_emit(buf, "%llu\n", bytes);
}
static DEVICE_ATTR_RO(bytes);

static struct attribute *prof_device_attrs[] = {
	&dev_attr_provider.attr,
	&dev_attr_features.attr,
	&dev_attr_streams.attr,
	&dev_attr_bytes.attr,
	NULL,
};
ATTRIBUTE_GROUPS(prof_device);

static void prof_device_release(struct device *dev)
{
	kfree(to_prof_device(dev));
}

static struct class prof_class = {
	.name = "profring",
	.dev_groups = prof_device_groups,
	.dev_release = prof_device_release,
};

/* Takes any provider, even one that lets userspace produce. */
struct prof_device *prof_device_add(struct device *dev,
				    const struct prof_provider *provider,
				    void *data)
{
	struct prof_device *device;
	int minor, err;

	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return ERR_PTR(-ENOMEM);
	device->provider = provider;
	device->data = data;
	device->tick_hz = provider->tick_hz;
	device->features = provider->features |
			   (provider->clock ? PROF_FEATURE_CLOCK : 0) |
			   (provider->command ? PROF_FEATURE_COMMAND : 0);
	strscpy(device->name, provider->name, sizeof(device->name));
	mutex_init(&device->lock);
	INIT_LIST_HEAD(&device->streams);
	device_initialize(&device->dev);
	device->dev.class = &prof_class;
	device->dev.parent = dev;
	device->dma_dev = dev ?: &device->dev;
	cdev_init(&device->cdev, &prof_fops);
	device->cdev.owner = THIS_MODULE;

	if (dev) {
		strscpy(device->parent, dev_name(dev), sizeof(device->parent));
	} else {
		prof_set_dma_coherent(&device->dev);
		err = dma_coerce_mask_and_coherent(&device->dev, U64_MAX);
		if (err)
			goto put;
	}

	minor = ida_alloc_max(&minors, PROF_MAX_DEVICES - 1, GFP_KERNEL);
	if (minor < 0) {
		if (minor == -ENOSPC)
			pr_err("%s gets no node: all %d are in use\n",
			       provider->name, PROF_MAX_DEVICES);
		err = minor;
		goto put;
	}
	device->dev.devt = first_devt + minor;
	err = dev_set_name(&device->dev, "prof%d", minor);
	if (!err)
		err = cdev_device_add(&device->cdev, &device->dev);
	if (!err)
		return device;

	ida_free(&minors, minor);
put:
	put_device(&device->dev);
	return ERR_PTR(err);
}

/* Returns the rule that a registration breaks, or NULL. */
static const char *provider_error(const struct device *dev,
				  const struct prof_provider *provider)
{
	const u32 features = provider->features;

	if (!provider->name || !provider->stop)
		return "a provider needs a name and a stop operation";
	if (features & ~PROF_PROVIDER_FEATURES)
		return "it declares a feature that is not a provider's to declare";
	if (!(features & (PROF_FEATURE_SHARED | PROF_FEATURE_COPY)))
		return "it needs PROF_FEATURE_SHARED or PROF_FEATURE_COPY";
	if (features & PROF_FEATURE_COPY &&
	    !(provider->read && provider->write))
		return "a copy link needs read and write operations";
	if (dev && !dev->coherent_dma_mask)
		return "its device has no DMA mask: pass the one on the bus, or NULL";
	return NULL;
}

struct prof_device *prof_device_register(struct device *dev,
					 const struct prof_provider *provider,
					 void *data)
{
	const char *error = provider_error(dev, provider);

	if (error) {
		pr_err("cannot register %ps: %s\n", provider, error);
		return ERR_PTR(-EINVAL);
	}
	return prof_device_add(dev, provider, data);
}
EXPORT_SYMBOL_GPL(prof_device_register);

/* A stream that is being freed waits for the lock, so this needs no reference. */
static void detach_streams(struct prof_device *device)
{
	struct prof_stream *stream, *next;

	lockdep_assert_held(&device->lock);
	list_for_each_entry(stream, &device->streams, device_node)
		WRITE_ONCE(stream->detached, true);
	list_for_each_entry_safe(stream, next, &device->streams, device_node) {
		prof_stream_detach(stream);
		list_del_init(&stream->device_node);
	}
}

void prof_device_reset(struct prof_device *device)
{
	mutex_lock(&device->lock);
	detach_streams(device);
	mutex_unlock(&device->lock);
}
EXPORT_SYMBOL_GPL(prof_device_reset);

void prof_device_unregister(struct prof_device *device)
{
	mutex_lock(&device->lock);
	WRITE_ONCE(device->gone, true);
	detach_streams(device);
	mutex_unlock(&device->lock);

	cdev_device_del(&device->cdev, &device->dev);
	ida_free(&minors, MINOR(device->dev.devt));
	put_device(&device->dev);
}
EXPORT_SYMBOL_GPL(prof_device_unregister);

/* Reaches orphans even when no device is left. */
static struct miscdevice control_node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "profring",
	.fops = &prof_control_fops,
};

int prof_devices_init(void)
{
	int err;

	err = alloc_chrdev_region(&first_devt, 0, PROF_MAX_DEVICES, "profring");
	if (err)
		return err;
	err = class_register(&prof_class);
	if (err)
		goto unregister_region;
	err = misc_register(&control_node);
	if (!err)
		return 0;

	class_unregister(&prof_class);
unregister_region:
	unregister_chrdev_region(first_devt, PROF_MAX_DEVICES);
	return err;
}

void prof_devices_exit(void)
{
	misc_deregister(&control_node);
	class_unregister(&prof_class);
	unregister_chrdev_region(first_devt, PROF_MAX_DEVICES);
	ida_destroy(&minors);
}
