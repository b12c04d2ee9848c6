// SPDX-License-Identifier: GPL-2.0
/* An open node: its role, and the ioctls that <profring/ioctl.h> states. */
#include <linux/capability.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/pagemap.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "internal.h"

union prof_ioc_arg {
	struct prof_ioc_plain plain; /* how each of the others begins */
	struct prof_ioc_info info;
	struct prof_ioc_create create;
	struct prof_ioc_grow grow;
	struct prof_ioc_wait_fd wait_fd;
	struct prof_ioc_watch watch;
	struct prof_ioc_transfer transfer;
	struct prof_ioc_clock clock;
	struct prof_ioc_command command;
	struct prof_ioc_list list;
	struct prof_ioc_stream stream;
};

static u64 known_ioctls(void);

static void prof_file_bind(struct prof_file *file, struct prof_stream *stream,
			   enum prof_role role)
{
	file->stream = stream;
	if (role != PROF_ROLE_OBSERVER) {
		down_write(&stream->map_lock);
		list_add(&file->node, &stream->files);
		up_write(&stream->map_lock);
	}
	/* Pairs with prof_file_role(). */
	smp_store_release(&file->role, role);
}

static int ioc_info(struct prof_file *file, union prof_ioc_arg *arg)
{
	const struct prof_device *device = file->device;
	struct prof_ioc_info *info = &arg->info;

	info->protocol = PROF_PROTOCOL_VERSION;
	info->device = MINOR(device->dev.devt);
	info->ioctls = known_ioctls();
	info->features = device->features;
	info->tick_hz = device->tick_hz;
	memcpy(info->provider, device->name, sizeof(info->provider));
	memcpy(info->parent, device->parent, sizeof(info->parent));
	prof_account_info(info);
	return 0;
}

/* @min_size is the size in the first release, which stays valid for good. */
static int copy_sized(void *to, size_t size, size_t min_size,
		      const void __user *from, u32 user_size)
{
	if (user_size < min_size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	return copy_struct_from_user(to, size, from, user_size);
}

static int ioc_create(struct prof_file *file, union prof_ioc_arg *arg)
{
	struct prof_ioc_create *create = &arg->create;
	struct prof_stream *stream;
	struct prof_shape *shape;
	int err;

	if (create->reserved)
		return -EINVAL;
	shape = kmalloc(sizeof(*shape), GFP_KERNEL);
	if (!shape)
		return -ENOMEM;
	err = copy_sized(shape, sizeof(*shape),
			 offsetofend(struct prof_shape, kind),
			 u64_to_user_ptr(create->shape), create->shape_size);
	if (err)
		goto out;
	stream = prof_stream_create(file->device, shape, create->flags);
	err = PTR_ERR_OR_ZERO(stream);
	if (err)
		goto out;
	create->id = stream->id;
	prof_file_bind(file, stream, PROF_ROLE_OWNER);
out:
	kfree(shape);
	return err;
}

static int ioc_grow(struct prof_file *file, union prof_ioc_arg *arg)
{
	return prof_memory_grow(file->stream, &arg->grow);
}

static int ioc_start(struct prof_file *file, union prof_ioc_arg *arg)
{
	return prof_stream_start(file->stream);
}

static int ioc_close(struct prof_file *file, union prof_ioc_arg *arg)
{
	return prof_stream_close(file->stream);
}

static int ioc_wait_fd(struct prof_file *file, union prof_ioc_arg *arg)
{
	if (arg->wait_fd.reserved)
		return -EINVAL;
	return prof_doorbell_fd(file->stream->doorbell, arg->wait_fd.shard);
}

static int ioc_watch(struct prof_file *file, union prof_ioc_arg *arg)
{
	const u64 max_ns = arg->watch.max_ns;

	if (max_ns &&
	    (max_ns < PROF_WATCH_MIN_NS || max_ns > PROF_WATCH_MAX_NS))
		return -EINVAL;
	prof_watch_set(file->stream, max_ns);
	return 0;
}

static int check_transfer(const struct prof_stream *stream,
			  const struct prof_ioc_transfer *transfer, u32 limit)
{
	if (!stream->copy)
		return -EOPNOTSUPP;
	if (transfer->reserved || !transfer->length ||
	    !IS_ALIGNED(transfer->offset | transfer->length, sizeof(u32)))
		return -EINVAL;
	return transfer->length > limit ? -ERANGE : 0;
}

/* An index or a descriptor, which is most transfers, needs no allocation. */
static int bounce(struct prof_stream *stream,
		  const struct prof_ioc_transfer *transfer, bool write)
{
	void __user *user = u64_to_user_ptr(transfer->data);
	const u32 length = transfer->length;
	u64 small[32];
	void *data = small;
	int err;

	err = check_transfer(stream, transfer, PROF_MAX_TRANSFER);
	if (err)
		return err;
	if (length > sizeof(small)) {
		data = kvmalloc(length, GFP_KERNEL);
		if (!data)
			return -ENOMEM;
	}
	if (!write) {
		/* A provider's short read must not show old kernel memory. */
		memset(data, 0, length);
		err = prof_link_read(stream, data, transfer->offset, length);
		if (!err && copy_to_user(user, data, length))
			err = -EFAULT;
	} else if (copy_from_user(data, user, length)) {
		err = -EFAULT;
	} else {
		err = prof_link_write(stream, transfer->offset, data, length);
	}
	if (data != small)
		kvfree(data);
	return err;
}

static int ioc_read(struct prof_file *file, union prof_ioc_arg *arg)
{
	return bounce(file->stream, &arg->transfer, false);
}

static int ioc_write(struct prof_file *file, union prof_ioc_arg *arg)
{
	return bounce(file->stream, &arg->transfer, true);
}

static int ioc_fetch(struct prof_file *file, union prof_ioc_arg *arg)
{
	const struct prof_ioc_transfer *transfer = &arg->transfer;
	int err = check_transfer(file->stream, transfer, PROF_CHUNK_SIZE);

	if (err)
		return err;
	if (transfer->data)
		return -EINVAL;
	return prof_link_fetch(file->stream, transfer->offset,
			       transfer->length);
}

static int ioc_clock(struct prof_file *file, union prof_ioc_arg *arg)
{
	if (!(file->device->features & PROF_FEATURE_CLOCK))
		return -EOPNOTSUPP;
	return prof_link_clock(file->stream, &arg->clock.ticks);
}

static int ioc_command(struct prof_file *file, union prof_ioc_arg *arg)
{
	const struct prof_ioc_command *command = &arg->command;
	void __user *user = u64_to_user_ptr(command->data);
	struct prof_stream *stream = file->stream;
	void *data;
	int err;

	if (!(file->device->features & PROF_FEATURE_COMMAND))
		return -EOPNOTSUPP;
	if (command->length > PROF_MAX_COMMAND)
		return -E2BIG;
	data = memdup_user(user, command->length);
	if (IS_ERR(data))
		return PTR_ERR(data);
	err = prof_stream_lock(stream);
	if (!err) {
		err = file->device->provider->command(stream, command->command,
						      data, command->length);
		mutex_unlock(&stream->lock);
	}
	if (!err && copy_to_user(user, data, command->length))
		err = -EFAULT;
	kfree(data);
	return err;
}

static int ioc_dmabuf(struct prof_file *file, union prof_ioc_arg *arg)
{
	if (!IS_ENABLED(CONFIG_DMA_SHARED_BUFFER) || !file->stream->dmabuf)
		return -EOPNOTSUPP;
	return prof_dmabuf_export(file->stream);
}

static int ioc_list(struct prof_file *file, union prof_ioc_arg *arg)
{
	return prof_registry_list(&arg->list);
}

static int ioc_observe(struct prof_file *file, union prof_ioc_arg *arg)
{
	struct prof_stream *stream = prof_registry_get(arg->stream.id);

	if (IS_ERR(stream))
		return PTR_ERR(stream);
	kref_get(&stream->ref);
	prof_stream_put_user(stream);
	prof_file_bind(file, stream, PROF_ROLE_OBSERVER);
	return 0;
}

static int ioc_adopt(struct prof_file *file, union prof_ioc_arg *arg)
{
	struct prof_stream *stream = prof_registry_get(arg->stream.id);
	int err;

	if (IS_ERR(stream))
		return PTR_ERR(stream);
	err = prof_stream_adopt(stream);
	if (err)
		prof_stream_put_user(stream);
	else
		prof_file_bind(file, stream, PROF_ROLE_ADOPTER);
	return err;
}

static int ioc_discard(struct prof_file *file, union prof_ioc_arg *arg)
{
	const bool force = arg->stream.flags & PROF_DISCARD_FORCE;
	struct prof_stream *stream;
	int err;

	if (force && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	stream = prof_registry_get(arg->stream.id);
	if (IS_ERR(stream))
		return PTR_ERR(stream);
	err = prof_stream_discard(stream, force);
	prof_stream_put_user(stream);
	return err;
}

#define OP_REPLIES BIT(0) /* its argument is copied back */
#define OP_BINDS BIT(1) /* gives the file its role */
#define OP_OWNER BIT(2) /* needs the owner's role */
#define OP_LOCKED (BIT(3) | OP_OWNER) /* runs under prof_stream_lock() */
#define OP_DEVICE BIT(4) /* is not for the control node */

struct prof_ioc_op {
	int (*run)(struct prof_file *file, union prof_ioc_arg *arg);
	u32 size;
	u32 min_size;
	u32 flags; /* that the user may set */
	u32 traits;
};

/* @last is the argument's last field in the release that brought the ioctl. */
#define OP(name, function, type, last, user_flags, op_traits)          \
	[_IOC_NR(PROF_IOC_##name)] = {                                 \
		.run = (function),                                     \
		.size = sizeof(struct prof_ioc_##type),                \
		.min_size = offsetofend(struct prof_ioc_##type, last), \
		.flags = (user_flags),                                 \
		.traits = (op_traits),                                 \
	}

static const struct prof_ioc_op ops[] = {
	OP(INFO, ioc_info, info, parent, 0, OP_DEVICE | OP_REPLIES),
	OP(CREATE, ioc_create, create, id, PROF_CREATE_DMABUF,
	   OP_DEVICE | OP_BINDS | OP_REPLIES),
	OP(GROW, ioc_grow, grow, length, 0, OP_LOCKED | OP_REPLIES),
	OP(START, ioc_start, plain, flags, 0, OP_LOCKED),
	OP(CLOSE, ioc_close, plain, flags, 0, OP_OWNER),
	OP(WAIT_FD, ioc_wait_fd, wait_fd, reserved, 0, OP_LOCKED),
	OP(WATCH, ioc_watch, watch, max_ns, 0, OP_LOCKED),
	OP(READ, ioc_read, transfer, reserved, 0, OP_OWNER),
	OP(WRITE, ioc_write, transfer, reserved, 0, OP_OWNER),
	OP(FETCH, ioc_fetch, transfer, reserved, 0, OP_OWNER),
	OP(CLOCK, ioc_clock, clock, ticks, 0, OP_OWNER | OP_REPLIES),
	OP(COMMAND, ioc_command, command, data, 0, OP_OWNER),
	OP(DMABUF, ioc_dmabuf, plain, flags, 0, OP_LOCKED),
	OP(LIST, ioc_list, list, count, 0, OP_REPLIES),
	OP(OBSERVE, ioc_observe, stream, id, 0, OP_BINDS),
	OP(ADOPT, ioc_adopt, stream, id, 0, OP_BINDS),
	OP(DISCARD, ioc_discard, stream, id, PROF_DISCARD_FORCE, 0),
};

static u64 known_ioctls(void)
{
	return BIT_ULL(ARRAY_SIZE(ops)) - 1;
}

static int run_op(struct prof_file *file, const struct prof_ioc_op *op,
		  union prof_ioc_arg *arg)
{
	int ret;

	if (op->traits & OP_DEVICE && !file->device)
		return -ENODEV;
	if (op->traits & OP_BINDS) {
		if (mutex_lock_killable(&file->lock))
			return -EINTR;
		ret = file->role == PROF_ROLE_NONE ? op->run(file, arg) :
						     -EBUSY;
		mutex_unlock(&file->lock);
		return ret;
	}
	if (op->traits & OP_OWNER && prof_file_role(file) != PROF_ROLE_OWNER)
		return -EBADFD;
	if ((op->traits & OP_LOCKED) != OP_LOCKED)
		return op->run(file, arg);

	ret = prof_stream_lock(file->stream);
	if (ret)
		return ret;
	ret = op->run(file, arg);
	mutex_unlock(&file->stream->lock);
	return ret;
}

static long prof_ioctl(struct file *filp, unsigned int cmd, unsigned long data)
{
	unsigned int nr = cmd - _IO(PROF_IOC_TYPE, 0);
	void __user *user = (void __user *)data;
	const struct prof_ioc_op *op;
	union prof_ioc_arg arg;
	u32 size;
	int ret;

	if (nr >= ARRAY_SIZE(ops))
		return -ENOTTY;
	op = &ops[array_index_nospec(nr, ARRAY_SIZE(ops))];
	if (cmd == PROF_IOC_CREATE && !(filp->f_mode & FMODE_WRITE))
		return -EBADF;
	if (get_user(size, (u32 __user *)user))
		return -EFAULT;
	ret = copy_sized(&arg, op->size, op->min_size, user, size);
	if (ret)
		return ret;
	if (arg.plain.flags & ~op->flags)
		return -EINVAL;

	size = min(size, op->size);
	/* A reply that cannot be written fails before anything has changed. */
	if (op->traits & OP_REPLIES && copy_to_user(user, &arg, size))
		return -EFAULT;
	ret = run_op(filp->private_data, op, &arg);
	if (!ret && op->traits & OP_REPLIES && copy_to_user(user, &arg, size))
		return -EFAULT;
	return ret;
}

static int open_node(struct inode *inode, struct file *filp,
		     struct prof_device *device)
{
	struct prof_file *file;

	/* A module whose loading fails is freed, whatever is open. */
	if (READ_ONCE(THIS_MODULE->state) != MODULE_STATE_LIVE)
		return -ENODEV;
	file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);
	if (!file)
		return -ENOMEM;
	file->device = device;
	mutex_init(&file->lock);
	address_space_init_once(&file->mapping);
	file->mapping.host = inode;
	file->mapping.a_ops = inode->i_mapping->a_ops;
	mapping_set_gfp_mask(&file->mapping, GFP_KERNEL);
	filp->f_mapping = &file->mapping;
	filp->private_data = file;
	return nonseekable_open(inode, filp);
}

/* The file holds the cdev, and that holds the device. */
static int prof_open(struct inode *inode, struct file *filp)
{
	struct prof_device *device =
		container_of(inode->i_cdev, struct prof_device, cdev);

	if (READ_ONCE(device->gone))
		return -ENODEV;
	return open_node(inode, filp, device);
}

static int prof_control_open(struct inode *inode, struct file *filp)
{
	return open_node(inode, filp, NULL);
}

/* Mappings hold the file, so this runs once the last of them has gone too. */
static int prof_release(struct inode *inode, struct file *filp)
{
	struct prof_file *file = filp->private_data;
	struct prof_stream *stream = file->stream;

	if (file->role == PROF_ROLE_OBSERVER) {
		prof_stream_put(stream);
	} else if (stream) {
		down_write(&stream->map_lock);
		list_del(&file->node);
		up_write(&stream->map_lock);
		if (file->role == PROF_ROLE_OWNER)
			prof_stream_disown(stream);
		else
			prof_stream_put_user(stream);
	}
	filp->f_mapping = inode->i_mapping;
	kfree(file);
	return 0;
}

const struct file_operations prof_fops = {
	.owner = THIS_MODULE,
	.open = prof_open,
	.release = prof_release,
	.unlocked_ioctl = prof_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = prof_mmap,
};

const struct file_operations prof_control_fops = {
	.owner = THIS_MODULE,
	.open = prof_control_open,
	.release = prof_release,
	.unlocked_ioctl = prof_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = prof_mmap,
};
