/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note OR MIT */
/*
 * The ioctls of /dev/profN. The control node, /dev/profring, is there even when
 * no device is. It takes the same, but INFO and CREATE get ENODEV.
 *
 * Each argument starts with its size and can grow at its end. One that is shorter
 * than it first was gets EINVAL; one that is longer than the module knows gets
 * E2BIG unless the excess is zero. Unknown flags and reserved fields are zero, or
 * EINVAL.
 *
 * A descriptor takes one role for good, by CREATE, ADOPT or OBSERVE; a second
 * try gets EBUSY. INFO, LIST and DISCARD work in any role or none. The rest
 * need the role that CREATE gives (else EBADFD), and get ENODEV once the device
 * has gone or been reset, and ESHUTDOWN after CLOSE. CREATE needs a descriptor
 * that is open for writing (else EBADF).
 *
 * mmap() takes the stream's offsets, with MAP_SHARED. A mapping lies within one
 * chunk, the statistics area or the notes area, and is not inherited by fork().
 */
#ifndef PROF_IOCTL_H
#define PROF_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PROF_CONTROL_NODE "/dev/profring"

#define PROF_IOC_TYPE 0xbf

#define PROF_IOC_INFO _IO(PROF_IOC_TYPE, 0)
#define PROF_IOC_CREATE _IO(PROF_IOC_TYPE, 1)
#define PROF_IOC_GROW _IO(PROF_IOC_TYPE, 2)
#define PROF_IOC_START _IO(PROF_IOC_TYPE, 3)
#define PROF_IOC_CLOSE _IO(PROF_IOC_TYPE, 4)
#define PROF_IOC_WAIT_FD _IO(PROF_IOC_TYPE, 5)
#define PROF_IOC_WATCH _IO(PROF_IOC_TYPE, 6)
#define PROF_IOC_READ _IO(PROF_IOC_TYPE, 7)
#define PROF_IOC_WRITE _IO(PROF_IOC_TYPE, 8)
#define PROF_IOC_FETCH _IO(PROF_IOC_TYPE, 9)
#define PROF_IOC_CLOCK _IO(PROF_IOC_TYPE, 10)
#define PROF_IOC_COMMAND _IO(PROF_IOC_TYPE, 11)
#define PROF_IOC_DMABUF _IO(PROF_IOC_TYPE, 12)
#define PROF_IOC_LIST _IO(PROF_IOC_TYPE, 13)
#define PROF_IOC_OBSERVE _IO(PROF_IOC_TYPE, 14)
#define PROF_IOC_ADOPT _IO(PROF_IOC_TYPE, 15)
#define PROF_IOC_DISCARD _IO(PROF_IOC_TYPE, 16)

#define PROF_FEATURE_SHARED (1U << 0) /* offers a shared link */
#define PROF_FEATURE_COPY (1U << 1) /* offers a copy link */
#define PROF_FEATURE_DOORBELL (1U << 2) /* its producer can ring */
#define PROF_FEATURE_POSTED (1U << 3) /* its copy link's writes are posted */
#define PROF_FEATURE_ADDRESSES (1U << 4) /* chunks show their bus addresses */
#define PROF_FEATURE_FIXED (1U << 5) /* a pool cannot grow once started */
#define PROF_FEATURE_CPU (1U << 6) /* userspace may produce */
#define PROF_FEATURE_DMABUF (1U << 7) /* takes PROF_CREATE_DMABUF */
#define PROF_FEATURE_CLOCK (1U << 8) /* takes PROF_IOC_CLOCK */
#define PROF_FEATURE_COMMAND (1U << 9) /* takes PROF_IOC_COMMAND */

#define PROF_NAME_SIZE 32

/* INFO. All but @size and @flags is output. */
struct prof_ioc_info {
	__u32 size;
	__u32 flags;
	__u32 protocol; /* PROF_PROTOCOL_VERSION */
	__u32 device; /* the N of /dev/profN */
	__aligned_u64 ioctls; /* a bit for each ioctl number that is known */
	__aligned_u64 features;
	__aligned_u64 tick_hz; /* of the device's own clock, or 0 */
	/* Each user's limits over all devices, and the caller's use of them. */
	__aligned_u64 max_bytes;
	__aligned_u64 bytes;
	__u32 max_streams;
	__u32 streams;
	char provider[PROF_NAME_SIZE]; /* "host", "pci" or a driver's name */
	char parent[PROF_NAME_SIZE]; /* such as a PCI address; may be empty */
};

#define PROF_CREATE_DMABUF (1U << 0) /* ordinary pages, for PROF_IOC_DMABUF */

/*
 * CREATE makes a stream with an empty pool. EOPNOTSUPP: the device lacks the
 * link, the doorbell or dma-buf. EDQUOT: past one of the user's limits. A device
 * that has a @tick_hz needs PROF_CLOCK_DEVICE at that rate.
 */
struct prof_ioc_create {
	__u32 size;
	__u32 flags;
	__aligned_u64 shape; /* points to a struct prof_shape */
	__u32 shape_size;
	__u32 reserved;
	__aligned_u64 id; /* out */
};

/*
 * GROW adds a chunk of @count buffers to the pool. ENOSPC: the shape has no room
 * for it. EBUSY: the pool is fixed by now. EDQUOT: past the user's limit.
 */
struct prof_ioc_grow {
	__u32 size;
	__u32 flags;
	__u32 kind;
	__u32 count;
	__aligned_u64 offset; /* out: of the chunk */
	__aligned_u64 length; /* out */
};

/*
 * START lets the producer begin, once the lanes are full. From then on the
 * stream becomes an orphan if its last descriptor and mapping go without CLOSE.
 *
 * CLOSE stops a provider's producer, and is the owner's word that any other has
 * stopped. The memory goes with the last descriptor and mapping. Both calls can
 * be repeated, and CLOSE works on a device that has gone.
 *
 * DMABUF returns a descriptor of all that the device sees, and fixes the pool.
 */
struct prof_ioc_plain {
	__u32 size;
	__u32 flags;
};

/*
 * WAIT_FD returns a shard's wait descriptor, which never blocks. Each doorbell
 * wakes its pollers, and it is readable until an 8-byte read takes the count.
 * An 8-byte write rings it. POLLHUP: the device has gone.
 */
struct prof_ioc_wait_fd {
	__u32 size;
	__u32 flags;
	__u32 shard;
	__u32 reserved;
};

#define PROF_WATCH_MIN_NS 100000ULL
#define PROF_WATCH_MAX_NS 10000000000ULL

/*
 * WATCH has the module ring a shard within @max_ns of a change in one of its
 * queues' struct prof_queue_words; on a copy link, rounded up to a kernel tick.
 * With @max_ns 0 the watcher rests.
 */
struct prof_ioc_watch {
	__u32 size;
	__u32 flags;
	__aligned_u64 max_ns;
};

#define PROF_MAX_TRANSFER 65536U

/*
 * The copy link, in whole 32-bit words. READ takes any of the device's chunks
 * and WRITE the host area, up to PROF_MAX_TRANSFER bytes. FETCH brings part of
 * one pool chunk to the host's copy, which is what mmap() shows; its @data is 0.
 * ERANGE: outside those bounds. If the device fails, a WRITE may have landed, and
 * a FETCH leaves zeros.
 */
struct prof_ioc_transfer {
	__u32 size;
	__u32 flags;
	__aligned_u64 offset;
	__aligned_u64 data; /* points to @length bytes */
	__u32 length;
	__u32 reserved;
};

struct prof_ioc_clock {
	__u32 size;
	__u32 flags;
	__aligned_u64 ticks; /* out */
};

#define PROF_MAX_COMMAND 4096U

/* COMMAND means what the provider says. On success @data is written back. */
struct prof_ioc_command {
	__u32 size;
	__u32 flags;
	__u32 command;
	__u32 length;
	__aligned_u64 data; /* points to @length bytes */
};

enum prof_stream_state {
	PROF_STATE_LIVE,
	PROF_STATE_ORPHAN,
	PROF_STATE_CLOSED, /* but a descriptor, mapping or dma-buf remains */
};

#define PROF_ENTRY_COPY (1U << 0) /* on a copy link */
#define PROF_ENTRY_DMABUF (1U << 1)
#define PROF_ENTRY_DETACHED (1U << 2) /* its device has gone or been reset */
#define PROF_ENTRY_UNPROVEN (1U << 3) /* an orphan that may still be written */

struct prof_stream_entry {
	__aligned_u64 id;
	__aligned_u64 bytes; /* that count against a user's limit */
	__aligned_u64 created_ns; /* CLOCK_REALTIME */
	__aligned_u64 stats_offset;
	__aligned_u64 stats_size;
	__u32 device; /* the N of /dev/profN */
	__u32 state; /* enum prof_stream_state */
	__u32 flags;
	__u32 uid;
	__u32 pid; /* of its creator; 0 if not in the caller's namespace */
	__u32 reserved;
	char comm[16];
	char parent[PROF_NAME_SIZE]; /* as INFO gives it for that device */
};

/*
 * LIST gives the caller's streams on every device, oldest first; with
 * CAP_SYS_ADMIN, everyone's. It fills up to @count entries, and sets @count to
 * how many streams there are.
 */
struct prof_ioc_list {
	__u32 size;
	__u32 flags;
	__aligned_u64 entries; /* points to struct prof_stream_entry[count] */
	__u32 entry_size;
	__u32 count;
};

/* CAP_SYS_ADMIN vouches for a pci= device. */
#define PROF_DISCARD_FORCE (1U << 0)

/*
 * These name a stream of any device. ENOENT: there is none. EPERM: it is another
 * user's, and the caller lacks CAP_SYS_ADMIN.
 *
 * OBSERVE lets the descriptor map the statistics area, read-only.
 * ADOPT lets it map all of an orphan, read-only; the orphan stays one.
 * DISCARD frees an orphan once nothing maps it.
 *
 * From the last two, EBUSY: the stream is live. From DISCARD, EAGAIN: nothing
 * proves yet that the producer has stopped.
 */
struct prof_ioc_stream {
	__u32 size;
	__u32 flags;
	__aligned_u64 id;
};

#endif /* PROF_IOCTL_H */
