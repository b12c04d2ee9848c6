// SPDX-License-Identifier: GPL-2.0
/* A kernel producer for relay, run in the thread that asks for it. */
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/relay.h>
#include <linux/sched/signal.h>

#include "peer.h"

static struct dentry *folder;
static struct rchan *channel;
static struct rchan_buf *buffer;
static bool refused;

/*
 * One sub-buffer short of relay_buf_full(): a read() that races with a refused
 * switch takes a full buffer for an overwritten one, and skips ahead.
 */
static int subbuf_start(struct rchan_buf *buf, void *subbuf, void *previous,
			size_t padding)
{
	refused = buf->subbufs_produced - READ_ONCE(buf->subbufs_consumed) >=
		  PEER_BUFFERS - 1;
	return !refused;
}

/* The safe kind of debugfs file cannot be mapped. */
static struct dentry *create_file(const char *name, struct dentry *parent,
				  umode_t mode, struct rchan_buf *buf,
				  int *is_global)
{
	*is_global = 1;
	buffer = buf;
	return debugfs_create_file_unsafe(name, mode, parent, buf,
					  &relay_file_operations);
}

static int remove_file(struct dentry *file)
{
	debugfs_remove(file);
	return 0;
}

static const struct rchan_callbacks callbacks = {
	.subbuf_start = subbuf_start,
	.create_buf_file = create_file,
	.remove_buf_file = remove_file,
};

static __always_inline bool emit(u64 number, bool reserve)
{
	struct peer_record record = { number, 0, number, number }, *slot;

	if (!reserve) {
		__relay_write(channel, &record, sizeof(record));
		return !refused;
	}
	slot = relay_reserve(channel, sizeof(record));
	if (slot)
		*slot = record;
	return slot;
}

static __always_inline long produce(u64 count, bool reserve)
{
	u64 number = 0;

	while (number < count) {
		if (likely(emit(number, reserve))) {
			number++;
			continue;
		}
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	relay_flush(channel);
	return 0;
}

static long control_ioctl(struct file *file, unsigned int command,
			  unsigned long argument)
{
	switch (command) {
	case PEER_RELAY_WRITE:
		return produce(argument, false);
	case PEER_RELAY_RESERVE:
		return produce(argument, true);
	case PEER_RELAY_CONSUME:
		relay_subbufs_consumed(channel, 0, argument);
		return READ_ONCE(buffer->subbufs_produced);
	default:
		return -ENOTTY;
	}
}

static int control_open(struct inode *inode, struct file *file)
{
	relay_reset(channel);
	return 0;
}

static const struct file_operations control_operations = {
	.owner = THIS_MODULE,
	.open = control_open,
	.unlocked_ioctl = control_ioctl,
};

static int __init bench_relay_init(void)
{
	folder = debugfs_create_dir("bench_relay", NULL);
	channel = relay_open("data", folder, PEER_BUFFER_SIZE, PEER_BUFFERS,
			     &callbacks, NULL);
	if (!channel) {
		debugfs_remove(folder);
		return -ENOMEM;
	}
	debugfs_create_file("control", 0600, folder, NULL, &control_operations);
	return 0;
}
module_init(bench_relay_init);

static void __exit bench_relay_exit(void)
{
	relay_close(channel);
	debugfs_remove(folder);
}
module_exit(bench_relay_exit);

MODULE_DESCRIPTION("A relay producer for profring's benchmarks");
MODULE_LICENSE("GPL");
