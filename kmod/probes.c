// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out what the kernel has, since its version does not tell: distributions
 * backport. Kbuild compiles each part alone, and for each PROBE_X that compiles
 * it defines PROF_HAVE_X in features.h, which compat.h reads.
 */

/* If even this fails, the compiler's own words are the best message. */
#ifdef PROBE_COMPILER
#include <linux/types.h>
#endif

/* The newest of the things that we have no stand-in for. */
#ifdef PROBE_BASELINE
#include <linux/dma-mapping.h>
#include <linux/minmax.h>
#include <linux/sysfs.h>
#include <linux/vmalloc.h>

static void *probe(void)
{
	return __vmalloc(sysfs_emit(NULL, "\n") + !&dma_unmap_sgtable, 0);
}
#endif

#ifdef PROBE_VM_FLAGS_MOD
#include <linux/mm.h>

static void *probe = vm_flags_mod;
#endif

#ifdef PROBE_HRTIMER_SETUP
#include <linux/hrtimer.h>

static void *probe = hrtimer_setup;
#endif

#ifdef PROBE_UNQUOTED_NAMESPACES
#include <linux/module.h>

MODULE_IMPORT_NS(DMA_BUF);
#endif

#ifdef PROBE_DEV_SET_DMA_COHERENT
#include <linux/device.h>

static void probe(struct device *dev)
{
	dev_set_dma_coherent(dev);
}
#endif

#ifdef PROBE_VMAP_IOSYS_MAP
#include <linux/dma-buf.h>

static int probe(struct dma_buf_ops *ops, struct iosys_map *map)
{
	return ops->vmap(NULL, map);
}
#endif

#ifdef PROBE_VMAP_DMA_BUF_MAP
#include <linux/dma-buf.h>

static int probe(struct dma_buf_ops *ops, struct dma_buf_map *map)
{
	return ops->vmap(NULL, map);
}
#endif

#ifdef PROBE_SG_FROM_PAGES_SEGMENT
#include <linux/scatterlist.h>

static void *probe = sg_alloc_table_from_pages_segment;
#endif

#ifdef PROBE_DRIVER_MANAGED_DMA
#include <linux/pci.h>

static size_t probe = offsetof(struct pci_driver, driver_managed_dma);
#endif
