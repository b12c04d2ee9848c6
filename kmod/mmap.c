// SPDX-License-Identifier: GPL-2.0
/*
 * User mappings. Coherent memory is mapped at once, by the DMA API; ordinary
 * pages are mapped by faults. So when a device goes, taking the page tables down
 * is enough to move every mapping over to the copy.
 */
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "internal.h"

struct prof_mapper {
	struct list_head node;
	struct mm_struct *mm;
};

static void mapper_free(struct prof_mapper *mapper)
{
	list_del(&mapper->node);
	mmdrop(mapper->mm);
	kfree(mapper);
}

static int mapper_note(struct prof_stream *stream, struct mm_struct *mm)
{
	struct prof_mapper *mapper, *next;

	lockdep_assert_held(&stream->map_lock);
	list_for_each_entry_safe(mapper, next, &stream->mappers, node) {
		if (mapper->mm == mm)
			return 0;
		if (!atomic_read(&mapper->mm->mm_users))
			mapper_free(mapper);
	}
	mapper = kmalloc(sizeof(*mapper), GFP_KERNEL_ACCOUNT);
	if (!mapper)
		return -ENOMEM;
	mmgrab(mm);
	mapper->mm = mm;
	list_add(&mapper->node, &stream->mappers);
	return 0;
}

/* For a region in ordinary pages, or on its way there. */
vm_fault_t prof_mmap_fault(struct vm_fault *vmf,
			   const struct prof_region *region)
{
	const u64 offset = (u64)vmf->pgoff << PAGE_SHIFT;
	struct vm_area_struct *vma = vmf->vma;
	struct page *page;

	if (!region || !prof_region_holds(region, offset, PAGE_SIZE))
		return VM_FAULT_SIGBUS;
	/* Pairs with prof_memory_evacuate(). */
	if (smp_load_acquire(&region->backing) != PROF_BACKING_PAGES) {
		/* The mover may need the mmap lock, so wait by faulting again. */
		schedule_timeout_killable(1);
		return VM_FAULT_NOPAGE;
	}

	/* The DMA API may have made this mapping uncached. */
	WRITE_ONCE(vma->vm_page_prot, vm_get_page_prot(vma->vm_flags));
	page = vmalloc_to_page(region->cpu + (offset - region->offset));
	if (vma->vm_flags & VM_PFNMAP)
		return vmf_insert_pfn(vma, vmf->address, page_to_pfn(page));
	/* Behind an IOMMU, it made a mapping of counted pages. */
	get_page(page);
	vmf->page = page;
	return 0;
}

/*
 * Behind an IOMMU the DMA API maps the pages of a vmap area, and MADV_DONTNEED
 * can drop those. It refuses to drop the page frames that are mapped otherwise.
 */
static vm_fault_t restore_coherent(struct vm_fault *vmf,
				   const struct prof_region *chunk)
{
	const u64 offset = (u64)vmf->pgoff << PAGE_SHIFT;
	void *cpu = chunk->cpu + (offset - chunk->offset);
	int err;

	if (!(vmf->vma->vm_flags & VM_MIXEDMAP) || !is_vmalloc_addr(cpu) ||
	    !prof_region_holds(chunk, offset, PAGE_SIZE))
		return VM_FAULT_SIGBUS;
	err = vm_insert_page(vmf->vma, vmf->address, vmalloc_to_page(cpu));
	return !err || err == -EBUSY ? VM_FAULT_NOPAGE : vmf_error(err);
}

static vm_fault_t region_fault(struct vm_fault *vmf)
{
	const struct prof_region *region = vmf->vma->vm_private_data;
	const struct prof_file *file = vmf->vma->vm_file->private_data;
	vm_fault_t ret = VM_FAULT_NOPAGE;

	if (READ_ONCE(region->backing) != PROF_BACKING_COHERENT)
		return prof_mmap_fault(vmf, region);
	/* Either prof_mmap_revoke() finds the page, or we fault again. */
	mutex_lock(&file->stream->map_lock);
	if (READ_ONCE(region->backing) == PROF_BACKING_COHERENT)
		ret = restore_coherent(vmf, region);
	mutex_unlock(&file->stream->map_lock);
	return ret;
}

static const struct vm_operations_struct region_vm_ops = {
	.fault = region_fault,
};

/* VM_IO keeps pages from being pinned, and so from outliving their charge. */
int prof_mmap_restrict(struct vm_area_struct *vma, bool writable)
{
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (!writable && vma->vm_flags & VM_WRITE)
		return -EPERM;
	prof_vm_flags_mod(vma,
			  VM_IO | VM_DONTEXPAND | VM_DONTDUMP | VM_DONTCOPY,
			  writable ? 0 : VM_MAYWRITE);
	return 0;
}

static bool owner_writes(const struct prof_stream *stream, u32 area)
{
	if (area == PROF_AREA_PRODUCER || area == PROF_AREA_POOL)
		return stream->device->features & PROF_FEATURE_CPU;
	return area != PROF_AREA_LAYOUT;
}

static int map_coherent(struct prof_stream *stream,
			const struct prof_region *chunk,
			struct vm_area_struct *vma)
{
	const pgoff_t pgoff = vma->vm_pgoff;
	int err = mapper_note(stream, vma->vm_mm);

	if (err)
		return err;
	/* The DMA API counts from the chunk's start, faults from the stream's. */
	vma->vm_pgoff -= chunk->offset >> PAGE_SHIFT;
	err = dma_mmap_coherent(stream->device->dma_dev, vma, chunk->cpu,
				chunk->dma, chunk->size);
	vma->vm_pgoff = pgoff;
	prof_vm_flags_mod(vma, 0, PROF_VM_PAT);
	return err;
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

	mutex_lock(&stream->map_lock);
	if (READ_ONCE(region->backing) == PROF_BACKING_COHERENT)
		err = map_coherent(stream, region, vma);
	else
		prof_vm_flags_mod(vma, VM_PFNMAP, 0);
	mutex_unlock(&stream->map_lock);
	return err;
}

/* On return no user can reach a chunk, and faults wait for its move. */
void prof_mmap_revoke(struct prof_stream *stream)
{
	struct prof_mapper *mapper, *next;
	struct prof_file *file;
	LIST_HEAD(mappers);
	u32 i;

	mutex_lock(&stream->map_lock);
	for (i = 0; i < stream->layout->chunks; i++)
		WRITE_ONCE(stream->chunks[i].backing, PROF_BACKING_MOVING);
	list_splice_init(&stream->mappers, &mappers);
	mutex_unlock(&stream->map_lock);

	/*
	 * A new mapping has its pages before unmap_mapping_range() can find it.
	 * Both happen under the mmap lock, so taking that waits the gap out.
	 */
	list_for_each_entry_safe(mapper, next, &mappers, node) {
		if (mmget_not_zero(mapper->mm)) {
			mmap_read_lock(mapper->mm);
			mmap_read_unlock(mapper->mm);
			mmput(mapper->mm);
		}
		mapper_free(mapper);
	}

	mutex_lock(&stream->map_lock);
	list_for_each_entry(file, &stream->files, node)
		unmap_mapping_range(&file->mapping, 0, prof_memory_end(stream),
				    1);
	mutex_unlock(&stream->map_lock);
}

/* Nothing can map a chunk any more. */
void prof_mmap_forget(struct prof_stream *stream)
{
	struct prof_mapper *mapper, *next;

	list_for_each_entry_safe(mapper, next, &stream->mappers, node)
		mapper_free(mapper);
}
