// SPDX-License-Identifier: GPL-2.0
/*
 * User mappings. Whatever backs them, they are bare page frames, and only faults
 * fill them in. That has two reasons:
 *
 * - Nothing can pin a bare frame, so no page outlives its charge. VM_IO alone
 *   would not do, since get_user_pages_fast() looks only at the page tables.
 * - unmap_mapping_range() cannot find what mmap() fills in until mmap() ends,
 *   and waiting for that would mean waiting for a user's mmap lock.
 */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "internal.h"

static unsigned long frame_of(const void *cpu)
{
	return is_vmalloc_addr(cpu) ? vmalloc_to_pfn(cpu) :
				      page_to_pfn(virt_to_page(cpu));
}

/*
 * The first fault in a chunk maps all of it, so that a producer takes no more.
 * The region must not move meanwhile.
 */
vm_fault_t prof_mmap_fault(struct vm_fault *vmf,
			   const struct prof_region *region)
{
	struct vm_area_struct *vma = vmf->vma;
	const u64 base = (u64)vma->vm_pgoff << PAGE_SHIFT;
	u64 at = (u64)vmf->pgoff << PAGE_SHIFT, end = at + PAGE_SIZE;
	vm_fault_t ret = VM_FAULT_NOPAGE;

	if (!region || !prof_region_holds(region, at, PAGE_SIZE))
		return VM_FAULT_SIGBUS;
	if (region->area <= PROF_AREA_POOL) {
		at = max(base, region->offset);
		end = min(base + (vma->vm_end - vma->vm_start),
			  region->offset + region->size);
	}
	/* It may have been uncached, for the coherent memory that has gone. */
	if (region->backing == PROF_BACKING_PAGES)
		WRITE_ONCE(vma->vm_page_prot, vm_get_page_prot(vma->vm_flags));
	for (; at < end && ret == VM_FAULT_NOPAGE; at += PAGE_SIZE)
		ret = vmf_insert_pfn(vma, vma->vm_start + (at - base),
				     frame_of(region->cpu +
					      (at - region->offset)));
	return ret;
}

static vm_fault_t region_fault(struct vm_fault *vmf)
{
	const struct prof_file *file = vmf->vma->vm_file->private_data;
	vm_fault_t ret;

	down_read(&file->stream->map_lock);
	ret = prof_mmap_fault(vmf, vmf->vma->vm_private_data);
	up_read(&file->stream->map_lock);
	return ret;
}

static const struct vm_operations_struct region_vm_ops = {
	.fault = region_fault,
};

int prof_mmap_restrict(struct vm_area_struct *vma, bool writable)
{
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (!writable && vma->vm_flags & VM_WRITE)
		return -EPERM;
	prof_vm_flags_mod(vma,
			  VM_PFNMAP | VM_IO | VM_DONTEXPAND | VM_DONTDUMP |
				  VM_DONTCOPY,
			  writable ? 0 : VM_MAYWRITE);
	return 0;
}

static bool owner_writes(const struct prof_stream *stream, u32 area)
{
	if (area == PROF_AREA_PRODUCER || area == PROF_AREA_POOL)
		return stream->device->features & PROF_FEATURE_CPU;
	return area != PROF_AREA_LAYOUT;
}

/*
 * Only the DMA API knows whether its memory is to be mapped uncached or
 * decrypted, and only dma_mmap_coherent() tells. Given an offset past the end,
 * that sets the protection and then fails, having mapped nothing.
 */
static int protect_coherent(struct device *dev, const struct prof_region *chunk,
			    struct vm_area_struct *vma)
{
	const pgoff_t pgoff = vma->vm_pgoff;
	int err;

	if (!dma_can_mmap(dev))
		return -ENXIO;
	vma->vm_pgoff = chunk->size >> PAGE_SHIFT;
	err = dma_mmap_coherent(dev, vma, chunk->cpu, chunk->dma, chunk->size);
	vma->vm_pgoff = pgoff;
	return err == -ENXIO ? 0 : err ?: -EIO;
}

int prof_mmap(struct file *filp, struct vm_area_struct *vma)
{
	const struct prof_file *file = filp->private_data;
	const enum prof_role role = prof_file_role(file);
	const u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	const u64 size = vma->vm_end - vma->vm_start;
	struct prof_region *region;
	struct prof_stream *stream;
	int err;

	if (role == PROF_ROLE_NONE)
		return -EBADFD;
	stream = file->stream;
	if (prof_region_holds(&stream->stats, offset, size))
		region = &stream->stats;
	else if (role == PROF_ROLE_OBSERVER)
		return -EPERM;
	else if (prof_region_holds(&stream->notes, offset, size))
		region = &stream->notes;
	else
		region = prof_memory_find(stream, offset, size);
	if (!region)
		return -EINVAL;
	err = prof_mmap_restrict(vma,
				 role == PROF_ROLE_OWNER &&
					 owner_writes(stream, region->area));
	if (err)
		return err;
	vma->vm_ops = &region_vm_ops;
	vma->vm_private_data = region;

	down_read(&stream->map_lock);
	if (region->backing == PROF_BACKING_COHERENT)
		err = protect_coherent(stream->device->dma_dev, region, vma);
	up_read(&stream->map_lock);
	return err;
}

/* No user can reach a chunk from now until the lock is dropped. */
void prof_mmap_revoke(struct prof_stream *stream)
{
	struct prof_file *file;

	lockdep_assert_held_write(&stream->map_lock);
	list_for_each_entry(file, &stream->files, node) {
		unmap_mapping_range(&file->mapping, 0, prof_memory_end(stream),
				    1);
		cond_resched();
	}
}
