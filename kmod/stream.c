// SPDX-License-Identifier: GPL-2.0
/*
 * A stream's life. It is live until its owner closes it or dies:
 *
 *   live --- CLOSE, or never started ---> closed --- last user ---> freed
 *     `--- the owner goes ---> orphan --- DISCARD ---^
 *
 * Only a successful stop leads to "closed". In any state the device may go, and
 * the stream is then detached: the same memory, in ordinary pages.
 */
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/vmalloc.h>

#include "internal.h"

/* Enough for each drain and the watcher. A removal waits for no more. */
#define PROF_LINK_SLOTS (PROF_MAX_SHARDS + 1)

static void stream_free(struct kref *ref)
{
	struct prof_stream *stream = container_of(ref, struct prof_stream, ref);

	vfree(stream->stats.cpu);
	prof_account_close(stream);
	put_pid(stream->pid);
	put_device(&stream->device->dev);
	kfree(stream);
}

void prof_stream_put(struct prof_stream *stream)
{
	kref_put(&stream->ref, stream_free);
}

/* Under the device's lock, so that no coherent memory outlasts the device. */
static void stream_dismantle(struct prof_stream *stream)
{
	lockdep_assert_held(&stream->device->lock);
	list_del_init(&stream->device_node);
	prof_memory_free(stream);
	if (stream->doorbell)
		prof_doorbell_put(stream->doorbell);
}

static void stream_unused(struct kref *users)
{
	struct prof_stream *stream =
		container_of(users, struct prof_stream, users);

	prof_registry_remove(stream);
	mutex_lock(&stream->device->lock);
	stream_dismantle(stream);
	mutex_unlock(&stream->device->lock);
	prof_stream_put(stream);
}

void prof_stream_put_user(struct prof_stream *stream)
{
	kref_put(&stream->users, stream_unused);
}

static int provider_open(struct prof_stream *stream)
{
	const struct prof_provider *provider = stream->device->provider;
	int err;

	if (!try_module_get(provider->owner))
		return -ENODEV;
	err = provider->open ? provider->open(stream) : 0;
	if (err)
		module_put(provider->owner);
	else
		stream->open = true;
	return err;
}

static int provider_stop(struct prof_stream *stream)
{
	int err;

	stream->stopping = true;
	prof_watch_set(stream, 0);
	down_write(&stream->link_lock);
	err = stream->device->provider->stop(stream);
	up_write(&stream->link_lock);
	return err;
}

static void provider_close(struct prof_stream *stream)
{
	const struct prof_provider *provider = stream->device->provider;

	down_write(&stream->link_lock);
	if (provider->close)
		provider->close(stream);
	WRITE_ONCE(stream->open, false);
	up_write(&stream->link_lock);
	module_put(provider->owner);
}

/* Success proves that the device will not touch the memory again. */
static int stream_stop(struct prof_stream *stream, bool for_salvage)
{
	int err;

	lockdep_assert_held(&stream->lock);
	if (!stream->open)
		return 0;
	err = provider_stop(stream);
	/* A device that will not stop may well still answer. */
	if (for_salvage)
		prof_link_pull(stream);
	if (!err)
		provider_close(stream);
	return err;
}

static int check_shape(const struct prof_device *device,
		       const struct prof_shape *shape, u32 flags)
{
	u64 needs = shape->flags & PROF_SHAPE_COPY ? PROF_FEATURE_COPY :
						     PROF_FEATURE_SHARED;

	if (prof_shape_error(shape))
		return -EINVAL;
	if (!(shape->flags & PROF_SHAPE_NO_DOORBELL))
		needs |= PROF_FEATURE_DOORBELL;
	if (flags & PROF_CREATE_DMABUF)
		needs |= PROF_FEATURE_DMABUF;
	if (needs & ~device->features)
		return -EOPNOTSUPP;
	if (device->tick_hz && (shape->clock != PROF_CLOCK_DEVICE ||
				shape->tick_hz != device->tick_hz))
		return -EINVAL;
	return 0;
}

static struct prof_stream *stream_alloc(struct prof_device *device)
{
	struct prof_stream *stream;
	int err;

	stream = kzalloc(sizeof(*stream), GFP_KERNEL_ACCOUNT);
	if (!stream)
		return ERR_PTR(-ENOMEM);
	err = prof_account_open(stream);
	if (err) {
		kfree(stream);
		return ERR_PTR(err);
	}
	kref_init(&stream->ref);
	kref_init(&stream->users);
	stream->id = prof_registry_next_id();
	stream->created_ns = ktime_get_real_ns();
	stream->uid = current_euid();
	stream->pid = get_pid(task_tgid(current));
	get_task_comm(stream->comm, current->group_leader);
	stream->device = device;
	get_device(&device->dev);
	INIT_LIST_HEAD(&stream->device_node);
	INIT_LIST_HEAD(&stream->registry_node);
	mutex_init(&stream->lock);
	init_rwsem(&stream->link_lock);
	sema_init(&stream->link_slots, PROF_LINK_SLOTS);
	init_rwsem(&stream->map_lock);
	INIT_LIST_HEAD(&stream->files);
	prof_watch_init(stream);
	return stream;
}

/*
 * Joins the device's list and takes the stream's lock, before it has any of the
 * device's memory. A removal then finds all of that, however far set-up gets.
 */
static int stream_attach(struct prof_stream *stream)
{
	struct prof_device *device = stream->device;
	int err = -ENODEV;

	if (mutex_lock_killable(&device->lock))
		return -EINTR;
	if (!device->gone) {
		list_add_tail(&stream->device_node, &device->streams);
		mutex_lock(&stream->lock);
		err = 0;
	}
	mutex_unlock(&device->lock);
	return err;
}

static int stream_set_up(struct prof_stream *stream,
			 const struct prof_shape *shape)
{
	int err;
	u32 i;

	stream->doorbell = prof_doorbell_create(stream->id, shape->shards);
	if (!stream->doorbell)
		return -ENOMEM;
	err = stream_attach(stream);
	if (err)
		return err;
	err = prof_memory_create(stream, shape) ?: provider_open(stream);
	if (err)
		goto unlock;

	prof_registry_add(stream);
	for (i = 0; i < stream->layout->chunks && !err; i++)
		err = prof_link_push(stream, &stream->chunks[i], 0,
				     stream->chunks[i].size);
unlock:
	mutex_unlock(&stream->lock);
	return err;
}

struct prof_stream *prof_stream_create(struct prof_device *device,
				       const struct prof_shape *shape,
				       u32 flags)
{
	struct prof_stream *stream;
	int err;

	err = check_shape(device, shape, flags);
	if (err)
		return ERR_PTR(err);
	stream = stream_alloc(device);
	if (IS_ERR(stream))
		return stream;
	stream->copy = shape->flags & PROF_SHAPE_COPY;
	stream->dmabuf = flags & PROF_CREATE_DMABUF;

	err = stream_set_up(stream, shape);
	if (!err)
		return stream;
	prof_stream_disown(stream);
	return ERR_PTR(err);
}

/* Locks a stream that the owner can still work on. */
int prof_stream_lock(struct prof_stream *stream)
{
	int err;

	if (mutex_lock_killable(&stream->lock))
		return -EINTR;
	if (prof_stream_detached(stream))
		err = -ENODEV;
	else if (stream->stopping)
		err = -ESHUTDOWN;
	else
		return 0;
	mutex_unlock(&stream->lock);
	return err;
}

int prof_stream_start(struct prof_stream *stream)
{
	const struct prof_device *device = stream->device;
	int err = 0;

	lockdep_assert_held(&stream->lock);
	if (stream->started)
		return 0;
	if (device->provider->start)
		err = device->provider->start(stream);
	if (err)
		return err;
	stream->started = true;
	if (device->features & PROF_FEATURE_FIXED)
		stream->fixed = true;
	return 0;
}

/*
 * Locks a stream in order to stop it. A removal that has begun goes first, or it
 * would wait for as many failing stops as users care to queue.
 */
static int lock_to_stop(struct prof_stream *stream)
{
	if (mutex_lock_killable(&stream->lock))
		return -EINTR;
	if (!prof_stream_detached(stream) || !stream->open)
		return 0;
	mutex_unlock(&stream->lock);
	if (mutex_lock_killable(&stream->device->lock))
		return -EINTR;
	mutex_unlock(&stream->device->lock);
	return mutex_lock_killable(&stream->lock);
}

int prof_stream_close(struct prof_stream *stream)
{
	int err;

	if (lock_to_stop(stream))
		return -EINTR;
	stream->vouched = true;
	err = stream_stop(stream, false);
	if (!err)
		WRITE_ONCE(stream->state, PROF_STATE_CLOSED);
	mutex_unlock(&stream->lock);
	return err;
}

/* The owner has gone. An orphan inherits the owner's reference. */
void prof_stream_disown(struct prof_stream *stream)
{
	bool orphan;
	int err;

	mutex_lock(&stream->lock);
	orphan = stream->started && stream->state == PROF_STATE_LIVE;
	err = stream_stop(stream, orphan);
	if (err) {
		dev_warn_ratelimited(&stream->device->dev,
				     "stream %llu may still be written (%pe): keeping its %llu bytes\n",
				     stream->id, ERR_PTR(err), stream->bytes);
		orphan = true;
	}
	WRITE_ONCE(stream->state,
		   orphan ? PROF_STATE_ORPHAN : PROF_STATE_CLOSED);
	mutex_unlock(&stream->lock);
	if (!orphan)
		prof_stream_put_user(stream);
}

static int lock_orphan(struct prof_stream *stream)
{
	int err;

	if (lock_to_stop(stream))
		return -EINTR;
	if (stream->state == PROF_STATE_ORPHAN)
		return 0;
	err = stream->state == PROF_STATE_LIVE ? -EBUSY : -ENOENT;
	mutex_unlock(&stream->lock);
	return err;
}

/* An orphan that has not stopped can be salvaged all the same. */
int prof_stream_adopt(struct prof_stream *stream)
{
	int err = lock_orphan(stream);

	if (err)
		return err;
	stream_stop(stream, true);
	mutex_unlock(&stream->lock);
	return 0;
}

/* The caller is a user of @stream. */
int prof_stream_discard(struct prof_stream *stream, bool force)
{
	int err = lock_orphan(stream);

	if (err)
		return err;
	stream->vouched |= force;
	if (atomic_read(&stream->exports) || stream_stop(stream, false))
		err = -EAGAIN;
	else
		WRITE_ONCE(stream->state, PROF_STATE_CLOSED);
	mutex_unlock(&stream->lock);
	if (!err)
		prof_stream_put_user(stream);
	return err;
}

/* Ends all dealings with the device, once the stream is marked as detached. */
void prof_stream_detach(struct prof_stream *stream)
{
	int err;

	mutex_lock(&stream->lock);
	err = stream_stop(stream, false);
	if (err) {
		dev_err(&stream->device->dev,
			"stream %llu did not stop (%pe): its %llu bytes are kept for good\n",
			stream->id, ERR_PTR(err), stream->bytes);
		__module_get(THIS_MODULE);
		provider_close(stream);
	}
	prof_memory_evacuate(stream, !err);
	prof_doorbell_hang_up(stream->doorbell);
	mutex_unlock(&stream->lock);
}
