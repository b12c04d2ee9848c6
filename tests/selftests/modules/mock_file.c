// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/mock_file, a file as slow as a user's FUSE server cares to be. While
 * "hold" is set, mapping it waits with the mmap lock held, and so do its faults.
 */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/signal.h>

static bool hold;
module_param(hold, bool, 0644);

static atomic_t held; /* tasks that wait */
module_param_named(held, held.counter, int, 0444);

static void stall(void)
{
	atomic_inc(&held);
	while (READ_ONCE(hold) && !fatal_signal_pending(current))
		msleep(20);
	atomic_dec(&held);
}

static vm_fault_t slow_fault(struct vm_fault *vmf)
{
	stall();
	return VM_FAULT_SIGBUS;
}

static const struct vm_operations_struct slow_vm_ops = { .fault = slow_fault };

static int slow_mmap(struct file *filp, struct vm_area_struct *vma)
{
	stall();
	vma->vm_ops = &slow_vm_ops;
	return 0;
}

static const struct file_operations slow_fops = {
	.owner = THIS_MODULE,
	.mmap = slow_mmap,
};

static struct miscdevice slow_node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &slow_fops,
};
module_misc_device(slow_node);

MODULE_DESCRIPTION("A slow file for profring's selftests");
MODULE_LICENSE("GPL");
