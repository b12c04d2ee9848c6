// SPDX-License-Identifier: MIT
/* The backend over /dev/profN. It uses only what the module says that it has. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <profring/ioctl.h>
#include <profring/layout.h>

#include "base/error.h"
#include "link/backend.h"

#define CLASS "/sys/class/profring"
#define PARAMETERS "/sys/module/profring/parameters"
#define NODE_FLAGS (O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

/* Where contiguous memory is short, chunks are halved down to this. */
#define MIN_CHUNK (64U << 10)

struct device {
	struct prof_backend backend; /* first */
	struct prof_backend_ops ops; /* less what this module or device lacks */
	struct prof_ioc_info info;
	bool dmabuf;
	bool created;
	bool stunted; /* the module has numbered buffers that the caller has not */
	uint8_t *base; /* address space for the whole stream */
	size_t size;
};

static struct device *to_device(struct prof_backend *backend)
{
	return (struct device *)backend;
}

/* For the drain path. Any other kind of file refuses our requests. */
static int call_unchecked(struct device *device, unsigned long request,
			  void *arg)
{
	int ret = ioctl(device->backend.fd, request, arg);

	return ret < 0 ? -errno : ret;
}

static int call(struct device *device, unsigned long request, void *arg)
{
	if (!prof_fd_ours(device->backend.fd))
		return -EBADF;
	return call_unchecked(device, request, arg);
}

static bool knows(const struct device *device, unsigned long request)
{
	return device->info.ioctls >> _IOC_NR(request) & 1;
}

static bool offers(const struct device *device, uint64_t feature)
{
	return device->info.features & feature;
}

static int over_limit(struct device *device, const char *what)
{
	struct prof_ioc_info *info = &device->info;

	call(device, PROF_IOC_INFO, info);
	return prof_fail(
		-EDQUOT,
		"%s: cannot %s within this user's limits (%llu of %llu MiB and %u of %u streams are in use): "
		"free orphans with `profring salvage --discard`, or raise max_bytes or max_streams in " PARAMETERS,
		device->backend.name, what,
		(unsigned long long)info->bytes >> 20,
		(unsigned long long)info->max_bytes >> 20, info->streams,
		info->max_streams);
}

/* Says that we cannot do @what, given the module's error. */
static int refused(struct device *device, const char *what, int err)
{
	const char *cause;

	if (err == -EDQUOT)
		return over_limit(device, what);
	if (err == -ENODEV)
		cause = "the device has gone or been reset";
	else if (err == -EBADF)
		cause = "the program has closed or replaced its descriptor";
	else if (err == -E2BIG || err == -ENOTTY)
		cause = "the loaded module is too old for that: upgrade it";
	else
		cause = strerror(-err);
	return prof_fail(err, "%s: cannot %s: %s", device->backend.name, what,
			 cause);
}

static int try_to(struct device *device, const char *what,
		  unsigned long request, void *arg)
{
	int ret = call(device, request, arg);

	return ret < 0 ? refused(device, what, ret) : ret;
}

static int transfer(struct prof_link *link, unsigned long request,
		    const void *data, uint64_t offset, size_t size)
{
	struct device *device =
		(struct device *)((char *)link -
				  offsetof(struct device, backend.link));
	const size_t limit = data ? PROF_MAX_TRANSFER : PROF_CHUNK_SIZE;
	size_t at;
	int err = 0;

	for (at = 0; at < size && !err; at += limit) {
		struct prof_ioc_transfer arg = {
			.size = sizeof(arg),
			.offset = offset + at,
			.data = data ? (uintptr_t)data + at : 0,
			.length = size - at < limit ? size - at : limit,
		};

		err = call_unchecked(device, request, &arg);
	}
	return err;
}

static int copy_read(struct prof_link *link, void *to, uint64_t offset,
		     size_t size)
{
	return transfer(link, PROF_IOC_READ, to, offset, size);
}

static int copy_write(struct prof_link *link, uint64_t offset, const void *from,
		      size_t size)
{
	return transfer(link, PROF_IOC_WRITE, from, offset, size);
}

static int copy_fetch(struct prof_link *link, uint64_t offset, size_t size)
{
	return transfer(link, PROF_IOC_FETCH, NULL, offset, size);
}

static int map_failed(const struct device *device)
{
	const int err = errno;

	return prof_fail(-err, "%s: cannot map the stream: %s",
			 device->backend.name, strerror(err));
}

/* Maps one chunk, or one of the areas that have none, in its place. */
static int map(struct device *device, uint32_t area, uint64_t offset,
	       uint64_t size)
{
	bool writable = area != PROF_AREA_LAYOUT;

	if (area == PROF_AREA_PRODUCER || area == PROF_AREA_POOL)
		writable = offers(device, PROF_FEATURE_CPU);
	if (mmap(device->base + offset, size,
		 writable ? PROT_READ | PROT_WRITE : PROT_READ,
		 MAP_SHARED | MAP_FIXED, device->backend.fd,
		 (off_t)offset) == MAP_FAILED)
		return map_failed(device);
	/* One fault maps a whole chunk. Better here than in a producer. */
	prof_load((const uint32_t *)(device->base + offset));
	return 0;
}

static int read_layout(struct device *device)
{
	struct prof_layout *layout = &device->backend.layout;
	void *header = mmap(NULL, sizeof(*layout), PROT_READ, MAP_SHARED,
			    device->backend.fd, 0);

	if (header == MAP_FAILED)
		return map_failed(device);
	memcpy(layout, header, sizeof(*layout));
	munmap(header, sizeof(*layout));
	return 0;
}

/* All but the pool, whose address space is only set aside. */
static int map_stream(struct device *device)
{
	const struct prof_layout *layout = &device->backend.layout;
	const struct prof_chunk *chunk;
	uint32_t i;
	void *base;
	int err;

	device->size = prof_layout_end(layout, PROF_AREA_NOTES);
	base = mmap(NULL, device->size, PROT_NONE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (base == MAP_FAILED)
		return map_failed(device);
	device->base = base;

	err = map(device, PROF_AREA_LAYOUT, 0,
		  layout->area[PROF_AREA_LAYOUT].size);
	chunk = (const void *)(device->base + layout->chunk_table);
	for (i = 1; i < layout->chunks && !err; i++)
		err = map(device, chunk[i].area, chunk[i].offset,
			  chunk[i].size);
	for (i = PROF_AREA_STATS; i <= PROF_AREA_NOTES && !err; i++)
		err = map(device, i, layout->area[i].offset,
			  layout->area[i].size);
	if (!err)
		device->backend.address = chunk[0].address;
	return err;
}

static int open_wait_fds(struct device *device)
{
	struct prof_ioc_wait_fd arg = { .size = sizeof(arg) };

	for (; arg.shard < device->backend.layout.shape.shards; arg.shard++) {
		int fd = try_to(device, "make a wait descriptor",
				PROF_IOC_WAIT_FD, &arg);

		if (fd < 0)
			return fd;
		fd = prof_fd_keep(fd);
		if (fd < 0)
			return refused(device, "keep a wait descriptor",
				       -errno);
		device->backend.wait_fd[arg.shard] = fd;
	}
	return 0;
}

static int create(struct device *device, struct prof_shape shape)
{
	struct prof_ioc_create arg = {
		.size = sizeof(arg),
		.flags = device->dmabuf ? PROF_CREATE_DMABUF : 0,
		.shape = (uintptr_t)&shape,
		.shape_size = sizeof(shape),
	};
	int err;

	shape.max_chunks = MIN(shape.max_chunks + shape.pool_size / MIN_CHUNK,
			       PROF_MAX_CHUNKS);
	err = call(device, PROF_IOC_CREATE, &arg);
	/* The shape has passed the module's own checks, so these are the provider's. */
	if (err == -EINVAL || err == -ENOSPC || err == -EBUSY)
		return prof_fail(
			err, "%s: its provider, %.*s, %s", device->backend.name,
			PROF_NAME_SIZE, device->info.provider,
			err == -EBUSY ?
				"is busy: `profring list` shows your streams" :
				"takes no stream of this shape or size: see its manual");
	return err ? refused(device, "create a stream", err) : 0;
}

static int device_create(struct prof_backend *backend,
			 const struct prof_shape *shape)
{
	struct device *device = to_device(backend);
	const struct prof_area *area = backend->layout.area;
	int err = create(device, *shape);

	if (err)
		return err;
	device->created = true;
	err = read_layout(device);
	if (!err)
		err = map_stream(device);
	if (!err)
		err = open_wait_fds(device);
	if (err)
		return err;

	backend->stats = device->base + area[PROF_AREA_STATS].offset;
	backend->notes = device->base + area[PROF_AREA_NOTES].offset;
	if (offers(device, PROF_FEATURE_CPU))
		backend->producer_base = device->base;
	if (shape->flags & PROF_SHAPE_COPY)
		backend->link = (struct prof_link){
			.read = copy_read,
			.write = copy_write,
			.fetch = copy_fetch,
			.base = device->base,
			.posted = offers(device, PROF_FEATURE_POSTED),
		};
	else
		prof_shared_link_init(&backend->link, device->base);
	return 0;
}

/*
 * Adds a chunk of @arg->count buffers, or else of fewer, which then fill whole
 * pages so that the next chunk follows with no gap.
 */
static int grow_some(struct device *device, struct prof_ioc_grow *arg)
{
	const struct prof_layout *layout = &device->backend.layout;
	const uint32_t size = layout->shape.kind[arg->kind].buffer_size;
	const uint32_t unit = MAX(layout->page_size / (size & -size), 1);
	int err;

	while ((err = call(device, PROF_IOC_GROW, arg)) == -ENOMEM) {
		if (arg->count <= unit || arg->count / 2 * size < MIN_CHUNK)
			return prof_fail(err,
					 "%s: cannot get %u KiB of contiguous memory for the pool: use fewer or smaller buffers, or free some memory",
					 device->backend.name,
					 arg->count * size >> 10);
		arg->count = roundup(arg->count / 2, unit);
	}
	return err ? refused(device, "grow the pool", err) : 0;
}

static int device_grow(struct prof_backend *backend, uint32_t kind,
		       uint32_t count, uint64_t *offset)
{
	struct device *device = to_device(backend);
	struct prof_ioc_grow arg = {
		.size = sizeof(arg),
		.kind = kind,
		.count = count,
	};

	if (device->stunted)
		return prof_fail(-ENOMEM, "%s: the pool can grow no further",
				 backend->name);
	for (uint32_t done = 0; done < count; done += arg.count) {
		int err;

		arg.count = MIN(arg.count, count - done);
		err = grow_some(device, &arg);
		if (err)
			return err;
		device->stunted = true;
		if (!done)
			*offset = arg.offset;
		err = map(device, PROF_AREA_POOL, arg.offset, arg.length);
		if (err)
			return err;
	}
	device->stunted = false;
	return 0;
}

static int try_plain(struct prof_backend *backend, const char *what,
		     unsigned long request)
{
	struct prof_ioc_plain arg = { .size = sizeof(arg) };

	return try_to(to_device(backend), what, request, &arg);
}

static int device_start(struct prof_backend *backend)
{
	return try_plain(backend, "start the producer", PROF_IOC_START);
}

static int device_dmabuf(struct prof_backend *backend)
{
	return try_plain(backend, "export a dma-buf", PROF_IOC_DMABUF);
}

static int device_clock(struct prof_backend *backend, uint64_t *ticks)
{
	struct prof_ioc_clock arg = { .size = sizeof(arg) };
	int err = try_to(to_device(backend), "read the device's clock",
			 PROF_IOC_CLOCK, &arg);

	*ticks = arg.ticks;
	return err;
}

static int device_watch(struct prof_backend *backend, uint64_t max_ns)
{
	struct prof_ioc_watch arg = { .size = sizeof(arg), .max_ns = max_ns };

	if (max_ns && max_ns < PROF_WATCH_MIN_NS)
		arg.max_ns = PROF_WATCH_MIN_NS;
	if (max_ns > PROF_WATCH_MAX_NS)
		arg.max_ns = PROF_WATCH_MAX_NS;
	return try_to(to_device(backend), "watch the queues", PROF_IOC_WATCH,
		      &arg);
}

static void close_fds(struct prof_backend *backend)
{
	uint32_t i;

	for (i = 0; i < PROF_MAX_SHARDS; i++)
		prof_close_fd(&backend->wait_fd[i]);
	prof_close_fd(&backend->fd);
}

static void device_disown(struct prof_backend *backend)
{
	struct device *device = to_device(backend);

	if (device->base)
		prof_cover(&backend->layout, device->base, device->size);
	close_fds(backend);
}

/* A stream that could not be closed is an orphan once its mappings have gone. */
static void discard(struct device *device)
{
	struct prof_backend *backend = &device->backend;
	struct prof_ioc_stream which = { .size = sizeof(which),
					 .id = backend->layout.id };

	backend->fd = prof_fd_keep(open(backend->name, NODE_FLAGS));
	call(device, PROF_IOC_DISCARD, &which);
	prof_close_fd(&backend->fd);
}

/*
 * The module wants its own proof even after a reset. If it gets none, it keeps
 * the memory as an orphan.
 */
static int device_release(struct prof_backend *backend, bool reset)
{
	struct device *device = to_device(backend);
	int err = 0;

	if (device->created)
		err = try_plain(backend, "stop the producer", PROF_IOC_CLOSE);
	if (err && err != -EBADF && !reset)
		return err;
	if (backend->linger)
		prof_cover(&backend->layout, device->base, device->size);
	else if (device->base)
		munmap(device->base, device->size);
	close_fds(backend);
	if (err == -EBADF)
		discard(device);
	if (!backend->linger)
		free(device);
	return 0;
}

static const struct prof_backend_ops device_ops = {
	.create = device_create,
	.grow = device_grow,
	.start = device_start,
	.clock = device_clock,
	.watch = device_watch,
	.dmabuf = device_dmabuf,
	.release = device_release,
	.disown = device_disown,
};

/* Spells a PCI address as sysfs does. False if @text is not one. */
static bool pci_address(const char *text, char *address, size_t size)
{
	unsigned int domain = 0, bus, slot, function;
	char rest;

	if (sscanf(text, "%x:%x.%x%c", &bus, &slot, &function, &rest) != 3 &&
	    sscanf(text, "%x:%x:%x.%x%c", &domain, &bus, &slot, &function,
		   &rest) != 4)
		return false;
	snprintf(address, size, "%04x:%02x:%02x.%x", domain, bus, slot,
		 function);
	return true;
}

static int find_pci_node(const char *address, char *path, size_t size)
{
	char pattern[128];
	glob_t found;

	snprintf(pattern, sizeof(pattern),
		 "/sys/bus/pci/devices/%s/profring/prof*", address);
	if (glob(pattern, 0, NULL, &found))
		return prof_fail(-ENODEV,
				 "PCI device %s has no /dev/profN: load its provider, or run `modprobe profring pci=%s`",
				 address, address);
	snprintf(path, size, "/dev%s", strrchr(found.gl_pathv[0], '/'));
	globfree(&found);
	return 0;
}

static const char *open_advice(int err)
{
	if (err == EACCES || err == EPERM)
		return "join the node's group (usually profring), or use the device \"embedded\"";
	if (access(CLASS, F_OK))
		return "load the module with `modprobe profring`, or use the device \"embedded\"";
	return "`profring list` shows the devices";
}

static int open_node(struct device *device, const char *name)
{
	struct prof_backend *backend = &device->backend;
	char address[64];
	int err;

	if (pci_address(name, address, sizeof(address))) {
		err = find_pci_node(address, backend->name,
				    sizeof(backend->name));
		if (err)
			return err;
		name = backend->name;
	} else {
		snprintf(backend->name, sizeof(backend->name), "%s", name);
	}
	backend->fd = prof_fd_keep(open(name, NODE_FLAGS));
	if (backend->fd >= 0)
		return 0;
	err = errno;
	return prof_fail(-err, "cannot open %s: %s; %s", name, strerror(err),
			 open_advice(err));
}

static int query(struct device *device)
{
	const char *name = device->backend.name;
	struct prof_ioc_info *info = &device->info;

	info->size = sizeof(*info);
	if (call(device, PROF_IOC_INFO, info))
		return prof_fail(-ENODEV,
				 "%s is not a profring device: `profring list` shows those that are",
				 name);
	if (info->protocol != PROF_PROTOCOL_VERSION)
		return prof_fail(-EPROTO,
				 "%s speaks protocol %u and this library %u: upgrade the older one",
				 name, info->protocol, PROF_PROTOCOL_VERSION);
	return 0;
}

static int check_config(const struct device *device,
			const struct prof_config *config)
{
	const bool copy = config->link == PROF_LINK_COPY;
	const char *name = device->backend.name;

	if (!offers(device, copy ? PROF_FEATURE_COPY : PROF_FEATURE_SHARED))
		return prof_fail(-EOPNOTSUPP,
				 "%s has no %s link: ask for the %s link, or another device",
				 name, copy ? "copy" : "shared",
				 copy ? "shared" : "copy");
	if (device->dmabuf && !offers(device, PROF_FEATURE_DMABUF))
		return prof_fail(-EOPNOTSUPP,
				 "%s has no dma-buf streams: use the host device",
				 name);
	if (config->memory)
		return prof_fail(-EINVAL,
				 "%s owns its memory: memory operations need the device \"embedded\"",
				 name);
	return 0;
}

/* Leaves out of the backend what this module or device does not have. */
static void describe(struct device *device)
{
	struct prof_backend *backend = &device->backend;

	device->ops = device_ops;
	if (!offers(device, PROF_FEATURE_CLOCK))
		device->ops.clock = NULL;
	if (!knows(device, PROF_IOC_WATCH))
		device->ops.watch = NULL;
	if (!device->dmabuf)
		device->ops.dmabuf = NULL;
	backend->ops = &device->ops;
	backend->tick_hz = device->info.tick_hz;
	backend->no_doorbell = !offers(device, PROF_FEATURE_DOORBELL);
	backend->fixed = device->dmabuf || offers(device, PROF_FEATURE_FIXED);
	backend->cpu = offers(device, PROF_FEATURE_CPU);
}

int prof_device_open(const char *device, const struct prof_config *config,
		     struct prof_backend **backend)
{
	struct device *node = calloc(1, sizeof(*node));
	uint32_t i;
	int err;

	if (!node)
		return prof_fail(-ENOMEM, "out of memory");
	node->backend.fd = -1;
	for (i = 0; i < PROF_MAX_SHARDS; i++)
		node->backend.wait_fd[i] = -1;
	node->dmabuf = config->flags & PROF_STREAM_DMABUF;

	err = open_node(node, device);
	if (!err)
		err = query(node);
	if (!err)
		err = check_config(node, config);
	if (err) {
		device_release(&node->backend, false);
		return err;
	}
	describe(node);
	*backend = &node->backend;
	return 0;
}
