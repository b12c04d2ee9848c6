// SPDX-License-Identifier: GPL-2.0
/*
 * Wait descriptors. They hold the doorbell and not its stream: io_uring lets go
 * of a dead process's files late, and its stream must be an orphan at once.
 */
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "internal.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct prof_shard {
	wait_queue_head_t wait;
	atomic64_t count;
	struct prof_doorbell *doorbell;
} ____cacheline_aligned_in_smp;

struct prof_doorbell {
	struct kref ref;
	u64 id;
	u32 shards;
	bool hung_up;
	struct prof_shard shard[];
};

struct prof_doorbell *prof_doorbell_create(u64 id, u32 shards)
{
	struct prof_doorbell *doorbell;
	u32 i;

	doorbell = kzalloc(struct_size(doorbell, shard, shards),
			   GFP_KERNEL_ACCOUNT);
	if (!doorbell)
		return NULL;
	kref_init(&doorbell->ref);
	doorbell->id = id;
	doorbell->shards = shards;
	for (i = 0; i < shards; i++) {
		init_waitqueue_head(&doorbell->shard[i].wait);
		doorbell->shard[i].doorbell = doorbell;
	}
	return doorbell;
}

static void doorbell_free(struct kref *ref)
{
	kfree(container_of(ref, struct prof_doorbell, ref));
}

void prof_doorbell_put(struct prof_doorbell *doorbell)
{
	kref_put(&doorbell->ref, doorbell_free);
}

static void shard_ring(struct prof_shard *shard)
{
	struct prof_doorbell *doorbell = shard->doorbell;

	trace_prof_doorbell(doorbell->id, shard - doorbell->shard);
	/* Whoever takes the count must see what was published before it. */
	smp_mb__before_atomic();
	atomic64_inc(&shard->count);
	wake_up_poll(&shard->wait, EPOLLIN | EPOLLRDNORM);
}

void prof_doorbell_ring(struct prof_doorbell *doorbell, u32 shard)
{
	if (shard == PROF_ALL_SHARDS) {
		for (shard = 0; shard < doorbell->shards; shard++)
			shard_ring(&doorbell->shard[shard]);
	} else if (shard < doorbell->shards) {
		shard = array_index_nospec(shard, doorbell->shards);
		shard_ring(&doorbell->shard[shard]);
	}
}

void prof_doorbell_hang_up(struct prof_doorbell *doorbell)
{
	u32 i;

	WRITE_ONCE(doorbell->hung_up, true);
	for (i = 0; i < doorbell->shards; i++)
		wake_up_poll(&doorbell->shard[i].wait, EPOLLHUP);
}

static __poll_t wait_poll(struct file *filp, poll_table *table)
{
	struct prof_shard *shard = filp->private_data;
	__poll_t events = 0;

	/* The queue's lock orders the loads below against a waker's stores. */
	poll_wait(filp, &shard->wait, table);
	if (atomic64_read(&shard->count))
		events |= EPOLLIN | EPOLLRDNORM;
	if (READ_ONCE(shard->doorbell->hung_up))
		events |= EPOLLHUP;
	return events;
}

static ssize_t wait_read(struct file *filp, char __user *to, size_t size,
			 loff_t *pos)
{
	struct prof_shard *shard = filp->private_data;
	u64 count;

	if (size < sizeof(count))
		return -EINVAL;
	count = atomic64_xchg(&shard->count, 0);
	if (!count)
		return -EAGAIN;
	if (copy_to_user(to, &count, sizeof(count))) {
		atomic64_add(count, &shard->count);
		wake_up_poll(&shard->wait, EPOLLIN | EPOLLRDNORM);
		return -EFAULT;
	}
	return sizeof(count);
}

static ssize_t wait_write(struct file *filp, const char __user *from,
			  size_t size, loff_t *pos)
{
	if (size != sizeof(u64))
		return -EINVAL;
	shard_ring(filp->private_data);
	return sizeof(u64);
}

static int wait_release(struct inode *inode, struct file *filp)
{
	struct prof_shard *shard = filp->private_data;

	prof_doorbell_put(shard->doorbell);
	return 0;
}

static const struct file_operations wait_fops = {
	.owner = THIS_MODULE,
	.poll = wait_poll,
	.read = wait_read,
	.write = wait_write,
	.release = wait_release,
};

int prof_doorbell_fd(struct prof_doorbell *doorbell, u32 shard)
{
	int fd;

	if (shard >= doorbell->shards)
		return -EINVAL;
	kref_get(&doorbell->ref);
	fd = anon_inode_getfd("[profring-wait]", &wait_fops,
			      &doorbell->shard[shard],
			      O_RDWR | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		prof_doorbell_put(doorbell);
	return fd;
}
