/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of profring.ko share. Locks nest in this order:
 *
 *   device->lock
 *     stream->lock
 *       stream->link_lock
 *       stream->map_lock
 *       the registry's lock, the accounts' lock
 *
 * A removal takes them all, so nothing under them touches user memory or takes
 * an mmap lock, which a user can hold for ever. And it marks the streams as
 * detached first, so that whoever is ahead of it in a lock's queue gives up.
 *
 * The kernel takes geometry from its private layout alone.
 */
#ifndef PROF_INTERNAL_H
#define PROF_INTERNAL_H

#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/sched.h>
#include <linux/semaphore.h>
#include <linux/workqueue.h>

#include <profring/layout.h>
#include <profring/provider.h>

struct prof_account;
struct prof_doorbell;

/* A /dev/profN. Open files and streams hold references to @dev. */
struct prof_device {
	struct device dev;
	struct cdev cdev;
	u64 features;
	u64 tick_hz;
	char name[PROF_NAME_SIZE];
	char parent[PROF_NAME_SIZE];
	/* Valid for as long as a stream is in @streams. */
	const struct prof_provider *provider;
	struct device *dma_dev;
	void *data;

	struct mutex lock; /* protects what follows */
	struct list_head streams; /* from before their first allocation */
	bool gone;
};

enum prof_backing {
	PROF_BACKING_PAGES, /* from vmalloc(), until the stream is freed */
	PROF_BACKING_COHERENT,
};

/* A chunk, the statistics area or the notes area. */
struct prof_region {
	u64 offset; /* in the stream */
	u32 size;
	u32 area;
	void *cpu;
	dma_addr_t dma;
	enum prof_backing backing;
};

struct prof_watch {
	struct hrtimer timer; /* for host memory */
	struct delayed_work work; /* for a copy link, whose reads may sleep */
	u64 max_ns; /* 0 at rest, and changed only then */
	u64 delay_ns;
	struct prof_queue_words seen[PROF_MAX_QUEUES];
};

struct prof_stream {
	/* Keeps this structure and the statistics. Observers hold only this. */
	struct kref ref;
	/* Keeps the rest: the owner (or being an orphan), adopters, dma-bufs. */
	struct kref users;

	/* Constant once created. */
	u64 id;
	u64 created_ns;
	kuid_t uid;
	kuid_t payer; /* @uid, or the maker of its user namespace */
	struct pid *pid;
	char comm[TASK_COMM_LEN];
	bool copy;
	bool dmabuf;
	struct prof_device *device;
	struct prof_account *account;
	struct prof_doorbell *doorbell;
	struct prof_region stats;
	struct prof_region notes;

	void *data; /* the provider's */
	struct list_head device_node;
	struct list_head registry_node;
	atomic_t exports; /* dma-bufs that have not been released */
	/* Its device is going or being reset, or has. Set under its lock. */
	bool detached;

	/* Protects changes to what follows. LIST reads it with READ_ONCE(). */
	struct mutex lock;
	enum prof_stream_state state;
	u64 bytes; /* charged to @account */
	bool started;
	bool fixed; /* the pool cannot grow */
	bool stopping; /* stop has been tried */
	bool vouched; /* the owner or an administrator says that it has stopped */
	void *linear; /* all the chunks in one piece, for a dma-buf's importers */
	struct prof_watch watch;
	/* Both are only appended to, and counted by @layout->chunks. */
	struct prof_layout *layout;
	struct prof_region *chunks;

	/* Read for the link's operations, written for stop and close. */
	struct rw_semaphore link_lock;
	bool open; /* between the provider's open and close; under both locks */
	struct semaphore link_slots; /* bounds the operations under way */

	/* Read to map a chunk; written to move it, and to change @files. */
	struct rw_semaphore map_lock;
	struct list_head files; /* that can map chunks */
};

enum prof_role {
	PROF_ROLE_NONE,
	PROF_ROLE_OWNER,
	PROF_ROLE_ADOPTER,
	PROF_ROLE_OBSERVER,
};

/* An open node. */
struct prof_file {
	struct prof_device *device; /* NULL for the control node */
	/* Its own, so that one stream's mappings can be taken down alone. */
	struct address_space mapping;
	struct mutex lock; /* taken, before any other, to choose a role */
	enum prof_role role; /* set once, after @stream */
	struct prof_stream *stream;
	struct list_head node; /* in @stream->files */
};

static inline bool prof_region_holds(const struct prof_region *region,
				     u64 offset, u64 size)
{
	return size <= region->size &&
	       offset - region->offset <= region->size - size;
}

static inline enum prof_role prof_file_role(const struct prof_file *file)
{
	/* Pairs with prof_file_bind(). */
	return smp_load_acquire(&file->role);
}

static inline bool prof_stream_detached(const struct prof_stream *stream)
{
	return READ_ONCE(stream->detached);
}

static inline u32 prof_stream_chunks(const struct prof_stream *stream)
{
	/* Pairs with prof_memory_grow(). */
	return smp_load_acquire(&stream->layout->chunks);
}

/* account.c: each user's limits. */
void prof_account_init(void);
int prof_account_open(struct prof_stream *stream);
void prof_account_close(struct prof_stream *stream);
int prof_account_charge(struct prof_stream *stream, u64 bytes);
void prof_account_refund(struct prof_stream *stream, u64 bytes);
void prof_account_info(struct prof_ioc_info *info);

/* device.c: the nodes. */
int prof_devices_init(void);
void prof_devices_exit(void);
struct prof_device *prof_device_add(struct device *dev,
				    const struct prof_provider *provider,
				    void *data);

/* dmabuf.c */
int prof_dmabuf_export(struct prof_stream *stream);

/* doorbell.c: wait descriptors. */
struct prof_doorbell *prof_doorbell_create(u64 id, u32 shards);
void prof_doorbell_put(struct prof_doorbell *doorbell);
void prof_doorbell_ring(struct prof_doorbell *doorbell, u32 shard);
void prof_doorbell_hang_up(struct prof_doorbell *doorbell);
int prof_doorbell_fd(struct prof_doorbell *doorbell, u32 shard);

/* file.c: the ioctls. */
extern const struct file_operations prof_fops, prof_control_fops;

/* link.c: the provider's operations that run in parallel. */
int prof_link_read(struct prof_stream *stream, void *to, u64 offset, u32 size);
int prof_link_write(struct prof_stream *stream, u64 offset, const void *from,
		    u32 size);
int prof_link_fetch(struct prof_stream *stream, u64 offset, u32 size);
int prof_link_clock(struct prof_stream *stream, u64 *ticks);
int prof_link_push(struct prof_stream *stream, const struct prof_region *region,
		   u32 at, u32 size);
void prof_link_pull(struct prof_stream *stream);

/* memory.c: the layout and its chunks. */
int prof_memory_create(struct prof_stream *stream,
		       const struct prof_shape *shape);
int prof_memory_grow(struct prof_stream *stream, struct prof_ioc_grow *grow);
void prof_memory_evacuate(struct prof_stream *stream, bool stopped);
void prof_memory_free(struct prof_stream *stream);
struct prof_region *prof_memory_find(const struct prof_stream *stream,
				     u64 offset, u64 size);
u64 prof_memory_end(const struct prof_stream *stream);

/* mmap.c */
int prof_mmap(struct file *filp, struct vm_area_struct *vma);
int prof_mmap_restrict(struct vm_area_struct *vma, bool writable);
vm_fault_t prof_mmap_fault(struct vm_fault *vmf,
			   const struct prof_region *region);
void prof_mmap_revoke(struct prof_stream *stream);

/* pci.c: the pci= parameter. Returns how many devices it named. */
#ifdef CONFIG_PCI
int prof_pci_init(void);
void prof_pci_exit(void);
#else
static inline int prof_pci_init(void)
{
	return 0;
}

static inline void prof_pci_exit(void)
{
}
#endif

/* registry.c: streams as seen from outside. */
u64 prof_registry_next_id(void);
void prof_registry_add(struct prof_stream *stream);
void prof_registry_remove(struct prof_stream *stream);
struct prof_stream *prof_registry_get(u64 id);
int prof_registry_list(struct prof_ioc_list *list);
void prof_registry_usage(const struct prof_device *device, u32 *streams,
			 u64 *bytes);
void prof_registry_exit(void);

/* stream.c: a stream's life. */
struct prof_stream *prof_stream_create(struct prof_device *device,
				       const struct prof_shape *shape,
				       u32 flags);
int prof_stream_lock(struct prof_stream *stream);
int prof_stream_start(struct prof_stream *stream);
int prof_stream_close(struct prof_stream *stream);
void prof_stream_disown(struct prof_stream *stream);
int prof_stream_adopt(struct prof_stream *stream);
int prof_stream_discard(struct prof_stream *stream, bool force);
void prof_stream_detach(struct prof_stream *stream);
void prof_stream_put_user(struct prof_stream *stream);
void prof_stream_put(struct prof_stream *stream);

/* watch.c: stands in for a doorbell. */
int prof_watchers_init(void);
void prof_watchers_exit(void);
void prof_watch_init(struct prof_stream *stream);
void prof_watch_set(struct prof_stream *stream, u64 max_ns);

#endif /* PROF_INTERNAL_H */
