// SPDX-License-Identifier: GPL-2.0
/*
 * Exports all that a device sees of a stream, for drivers that import dma-bufs.
 * Each export is a user of the stream, so its release is what frees the memory.
 */
#include <linux/dma-buf.h>
#include <linux/dma-mapping.h>
#include <linux/iommu.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "internal.h"

/* The caller frees the array. */
static struct page **collect_pages(const struct prof_stream *stream)
{
	struct page **pages, **next;
	u32 i, at;

	pages = kvmalloc_array(prof_memory_end(stream) >> PAGE_SHIFT,
			       sizeof(*pages), GFP_KERNEL);
	if (!pages)
		return NULL;
	next = pages;
	for (i = 0; i < stream->layout->chunks; i++)
		for (at = 0; at < stream->chunks[i].size; at += PAGE_SIZE)
			*next++ = vmalloc_to_page(stream->chunks[i].cpu + at);
	return pages;
}

static bool may_bounce(struct device *dev)
{
	struct iommu_domain *domain = iommu_get_domain_for_dev(dev);

	/* An IOMMU that passes addresses through is as good as none. */
	if (domain && domain->type & __IOMMU_DOMAIN_DMA_API)
		return false;
	/* Only bouncing, which a kernel can force on all, bounds a mapping. */
	return dma_addressing_limited(dev) ||
	       dma_max_mapping_size(dev) != SIZE_MAX;
}

/* Both sides use the rings at once, which a bounce buffer cannot serve. */
static int dmabuf_attach(struct dma_buf *dmabuf,
			 struct dma_buf_attachment *attachment)
{
	return may_bounce(attachment->dev) ? -EOPNOTSUPP : 0;
}

static struct sg_table *dmabuf_map(struct dma_buf_attachment *attachment,
				   enum dma_data_direction direction)
{
	const size_t size = attachment->dmabuf->size;
	struct page **pages = collect_pages(attachment->dmabuf->priv);
	struct sg_table *table = kzalloc(sizeof(*table), GFP_KERNEL);
	struct device *dev = attachment->dev;
	int err = -ENOMEM;

	if (!pages || !table)
		goto free;
	err = prof_sg_from_pages(table, pages, size >> PAGE_SHIFT,
				 dma_get_max_seg_size(dev));
	if (err)
		goto free;
	err = dma_map_sgtable(dev, table, direction, 0);
	if (err)
		goto free_table;
	kvfree(pages);
	return table;

free_table:
	sg_free_table(table);
free:
	kfree(table);
	kvfree(pages);
	return ERR_PTR(err);
}

static void dmabuf_unmap(struct dma_buf_attachment *attachment,
			 struct sg_table *table,
			 enum dma_data_direction direction)
{
	dma_unmap_sgtable(attachment->dev, table, direction, 0);
	sg_free_table(table);
	kfree(table);
}

void *prof_dmabuf_address(const struct dma_buf *dmabuf)
{
	const struct prof_stream *stream = dmabuf->priv;

	return stream->linear;
}

static vm_fault_t dmabuf_fault(struct vm_fault *vmf)
{
	const struct prof_stream *stream = vmf->vma->vm_private_data;
	const u64 offset = (u64)vmf->pgoff << PAGE_SHIFT;

	return prof_mmap_fault(vmf,
			       prof_memory_find(stream, offset, PAGE_SIZE));
}

static const struct vm_operations_struct dmabuf_vm_ops = {
	.fault = dmabuf_fault,
};

/* Whoever maps a dma-buf plays the producer. */
static int dmabuf_mmap(struct dma_buf *dmabuf, struct vm_area_struct *vma)
{
	struct prof_stream *stream = dmabuf->priv;
	const u64 first = stream->layout->area[PROF_AREA_PRODUCER].offset;
	int err;

	err = prof_mmap_restrict(vma, vma->vm_pgoff >= first >> PAGE_SHIFT);
	if (err)
		return err;
	vma->vm_ops = &dmabuf_vm_ops;
	vma->vm_private_data = stream;
	return 0;
}

static void dmabuf_release(struct dma_buf *dmabuf)
{
	struct prof_stream *stream = dmabuf->priv;

	atomic_dec(&stream->exports);
	prof_stream_put_user(stream);
}

static const struct dma_buf_ops dmabuf_ops = {
	.attach = dmabuf_attach,
	.map_dma_buf = dmabuf_map,
	.unmap_dma_buf = dmabuf_unmap,
	.vmap = prof_dmabuf_vmap,
	.mmap = dmabuf_mmap,
	.release = dmabuf_release,
};

/* Done ahead, since the dma-buf core warns if a vmap fails. */
static int map_linear(struct prof_stream *stream)
{
	struct page **pages = collect_pages(stream);

	if (!pages)
		return -ENOMEM;
	vunmap(stream->linear);
	stream->linear = vmap(pages, prof_memory_end(stream) >> PAGE_SHIFT,
			      VM_MAP, PAGE_KERNEL);
	kvfree(pages);
	return stream->linear ? 0 : -ENOMEM;
}

int prof_dmabuf_export(struct prof_stream *stream)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *dmabuf;
	int fd;

	lockdep_assert_held(&stream->lock);
	/* Once an export has succeeded, the pool and this mapping stay. */
	if (!stream->fixed && map_linear(stream))
		return -ENOMEM;
	info.ops = &dmabuf_ops;
	info.size = prof_memory_end(stream);
	info.flags = O_RDWR;
	info.priv = stream;
	dmabuf = dma_buf_export(&info);
	if (IS_ERR(dmabuf))
		return PTR_ERR(dmabuf);
	kref_get(&stream->users);
	atomic_inc(&stream->exports);

	fd = dma_buf_fd(dmabuf, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(dmabuf);
	else
		stream->fixed = true;
	return fd;
}

PROF_IMPORT_DMA_BUF();
