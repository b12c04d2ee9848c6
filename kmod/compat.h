/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the kernels that we build for. See probes.c. */
#ifndef PROF_COMPAT_H
#define PROF_COMPAT_H

#include <linux/device.h>
#include <linux/dma-buf.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/scatterlist.h>
#include <linux/vmalloc.h>

#include "features.h"

#ifdef PROF_HAVE_VM_FLAGS_MOD
#define prof_vm_flags_mod vm_flags_mod
#else
static inline void prof_vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set,
				     vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#ifdef PROF_HAVE_HRTIMER_SETUP
#define prof_hrtimer_setup hrtimer_setup
#else
static inline void
prof_hrtimer_setup(struct hrtimer *timer,
		   enum hrtimer_restart (*function)(struct hrtimer *),
		   clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Older kernels honour __GFP_NOFAIL for the pages, but not for their address. */
static inline void *prof_vzalloc_nofail(unsigned long size)
{
	void *memory;

	do {
		memory =
			__vmalloc(size, GFP_KERNEL | __GFP_ZERO | __GFP_NOFAIL);
		cond_resched();
	} while (!memory);
	return memory;
}

/* CPUs snoop each other. Unless told so, arm64 hands out uncached memory. */
#if defined(PROF_HAVE_DEV_SET_DMA_COHERENT)
#define prof_set_dma_coherent(dev) dev_set_dma_coherent(dev)
#elif defined(CONFIG_ARCH_HAS_SYNC_DMA_FOR_DEVICE)
#define prof_set_dma_coherent(dev) ((dev)->dma_coherent = true)
#else
#define prof_set_dma_coherent(dev) ((void)(dev))
#endif

#ifdef PROF_HAVE_UNQUOTED_NAMESPACES
#define PROF_IMPORT_DMA_BUF() MODULE_IMPORT_NS(DMA_BUF)
#else
#define PROF_IMPORT_DMA_BUF() MODULE_IMPORT_NS("DMA_BUF")
#endif

/* A dma-buf's vmap operation, around this function of dmabuf.c. */
void *prof_dmabuf_address(const struct dma_buf *dmabuf);

#if defined(PROF_HAVE_VMAP_IOSYS_MAP)
static inline int prof_dmabuf_vmap(struct dma_buf *dmabuf,
				   struct iosys_map *map)
{
	iosys_map_set_vaddr(map, prof_dmabuf_address(dmabuf));
	return 0;
}
#elif defined(PROF_HAVE_VMAP_DMA_BUF_MAP)
static inline int prof_dmabuf_vmap(struct dma_buf *dmabuf,
				   struct dma_buf_map *map)
{
	dma_buf_map_set_vaddr(map, prof_dmabuf_address(dmabuf));
	return 0;
}
#else
static inline void *prof_dmabuf_vmap(struct dma_buf *dmabuf)
{
	return prof_dmabuf_address(dmabuf);
}
#endif

static inline int prof_sg_from_pages(struct sg_table *table,
				     struct page **pages, unsigned int count,
				     unsigned int max_segment)
{
#ifdef PROF_HAVE_SG_FROM_PAGES_SEGMENT
	return sg_alloc_table_from_pages_segment(table, pages, count, 0,
						 (size_t)count << PAGE_SHIFT,
						 max_segment, GFP_KERNEL);
#else
	int i, err = sg_alloc_table(table, count, GFP_KERNEL);
	struct scatterlist *entry;

	if (err)
		return err;
	for_each_sgtable_sg(table, entry, i)
		sg_set_page(entry, pages[i], PAGE_SIZE, 0);
	return 0;
#endif
}

static inline bool prof_driver_manages_dma(const struct pci_driver *driver)
{
#ifdef PROF_HAVE_DRIVER_MANAGED_DMA
	return driver->driver_managed_dma;
#else
	/* Those that got the flag when it came. */
	return strstr(driver->name, "vfio") ||
	       !strcmp(driver->name, "pci-stub") ||
	       !strcmp(driver->name, "pcieport");
#endif
}

#endif /* PROF_COMPAT_H */
