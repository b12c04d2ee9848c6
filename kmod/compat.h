/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that we build for, from 6.1 on. */
#ifndef PROF_COMPAT_H
#define PROF_COMPAT_H

#include <linux/device.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/version.h>

#define PROF_KERNEL_BEFORE(major, minor)                         \
	(LINUX_VERSION_MAJOR * 1000 + LINUX_VERSION_PATCHLEVEL < \
	 (major)*1000 + (minor))

#if PROF_KERNEL_BEFORE(6, 3)
static inline void prof_vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set,
				     vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#else
#define prof_vm_flags_mod vm_flags_mod
#endif

/*
 * Before 6.16, x86 finds a remapped range's memory type through its page
 * tables, and warns if munmap() races with their removal. For RAM it has
 * reserved nothing, so the flag that asks for that can go.
 */
#ifdef VM_PAT
#define PROF_VM_PAT VM_PAT
#else
#define PROF_VM_PAT 0
#endif

#if PROF_KERNEL_BEFORE(6, 13)
static inline void
prof_hrtimer_setup(struct hrtimer *timer,
		   enum hrtimer_restart (*function)(struct hrtimer *),
		   clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define PROF_IMPORT_DMA_BUF() MODULE_IMPORT_NS(DMA_BUF)
#else
#define prof_hrtimer_setup hrtimer_setup
#define PROF_IMPORT_DMA_BUF() MODULE_IMPORT_NS("DMA_BUF")
#endif

/* CPUs snoop each other. Unless told so, arm64 hands out uncached memory. */
#if defined(PROF_HAVE_DEV_FLAG_DMA_COHERENT) /* from Kbuild */
#define prof_set_dma_coherent(dev) dev_set_dma_coherent(dev)
#elif defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_DEVICE)
#define prof_set_dma_coherent(dev) ((dev)->dma_coherent = true)
#else
#define prof_set_dma_coherent(dev) ((void)(dev))
#endif

#endif /* PROF_COMPAT_H */
