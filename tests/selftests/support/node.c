// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "node.h"

#define MAX_ENTRIES 300

struct prof_shape node_shape(void)
{
	return (struct prof_shape){
		.queues = 2,
		.shards = 2,
		.kinds = 1,
		.runs = 4,
		.ready_slots = 16,
		.max_buffers = 4096,
		.max_chunks = 8,
		.journal_size = 4096,
		.tick_hz = 1000000000,
		.pool_size = 16 << 20,
		.kind[0] = { .lanes = 4,
			     .slots = 4,
			     .buffer_size = 4096,
			     .record_size = 32 },
	};
}

int node_open(const char *path)
{
	int fd = open(path, O_RDWR | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int node_call(int fd, unsigned long request, void *arg)
{
	int ret = ioctl(fd, request, arg);

	return ret < 0 ? -errno : ret;
}

int node_plain(int fd, unsigned long request)
{
	struct prof_ioc_plain arg = { .size = sizeof(arg) };

	return node_call(fd, request, &arg);
}

int node_info(int fd, struct prof_ioc_info *info)
{
	*info = (struct prof_ioc_info){ .size = sizeof(*info) };
	return node_call(fd, PROF_IOC_INFO, info);
}

int node_create(int fd, const struct prof_shape *shape, uint32_t flags,
		uint64_t *id)
{
	struct prof_ioc_create arg = {
		.size = sizeof(arg),
		.flags = flags,
		.shape = (uintptr_t)shape,
		.shape_size = sizeof(*shape),
	};
	int err = node_call(fd, PROF_IOC_CREATE, &arg);

	if (id)
		*id = arg.id;
	return err;
}

int node_grow(int fd, uint32_t count, struct prof_ioc_grow *grow)
{
	struct prof_ioc_grow arg = { .size = sizeof(arg), .count = count };
	int err = node_call(fd, PROF_IOC_GROW, &arg);

	if (grow)
		*grow = arg;
	return err;
}

int node_wait_fd(int fd, uint32_t shard)
{
	struct prof_ioc_wait_fd arg = { .size = sizeof(arg), .shard = shard };

	return node_call(fd, PROF_IOC_WAIT_FD, &arg);
}

int node_watch(int fd, uint64_t max_ns)
{
	struct prof_ioc_watch arg = { .size = sizeof(arg), .max_ns = max_ns };

	return node_call(fd, PROF_IOC_WATCH, &arg);
}

int node_transfer(int fd, unsigned long request, uint64_t offset, void *data,
		  uint32_t length)
{
	struct prof_ioc_transfer arg = {
		.size = sizeof(arg),
		.offset = offset,
		.data = (uintptr_t)data,
		.length = length,
	};

	return node_call(fd, request, &arg);
}

int node_command(int fd, uint32_t command, void *data, uint32_t length)
{
	struct prof_ioc_command arg = {
		.size = sizeof(arg),
		.command = command,
		.length = length,
		.data = (uintptr_t)data,
	};

	return node_call(fd, PROF_IOC_COMMAND, &arg);
}

int node_name(int fd, unsigned long request, uint64_t id, uint32_t flags)
{
	struct prof_ioc_stream arg = { sizeof(arg), flags, id };

	return node_call(fd, request, &arg);
}

static int list(int fd, struct prof_stream_entry *entries, uint32_t room)
{
	struct prof_ioc_list arg = {
		.size = sizeof(arg),
		.entries = (uintptr_t)entries,
		.entry_size = sizeof(*entries),
		.count = room,
	};

	return node_call(fd, PROF_IOC_LIST, &arg) ?: (int)arg.count;
}

int node_count(int fd)
{
	return list(fd, NULL, 0);
}

int node_find(int fd, uint64_t id, struct prof_stream_entry *entry)
{
	struct prof_stream_entry entries[MAX_ENTRIES];
	int i, count = list(fd, entries, MAX_ENTRIES);

	for (i = 0; i < count && i < MAX_ENTRIES; i++) {
		if (entries[i].id == id) {
			*entry = entries[i];
			return 0;
		}
	}
	return count < 0 ? count : -ENOENT;
}

void *node_map(int fd, uint64_t offset, size_t size, int prot)
{
	void *at = mmap(NULL, size, prot, MAP_SHARED, fd, (off_t)offset);

	return at == MAP_FAILED ? NULL : at;
}

int node_try_map(int fd, uint64_t offset, size_t size, int prot)
{
	void *at = node_map(fd, offset, size, prot);

	return at ? munmap(at, size) : -errno;
}

int node_stream_open(struct node_stream *stream, const char *path,
		     const struct prof_shape *shape, uint32_t flags)
{
	const struct prof_shape usual = node_shape();
	struct prof_layout *layout;
	int err;

	stream->fd = node_open(path);
	if (stream->fd < 0)
		return stream->fd;
	err = node_create(stream->fd, shape ?: &usual, flags, &stream->id);
	err = err ?: node_grow(stream->fd, 16, &stream->chunk);
	if (!err) {
		layout = node_map(stream->fd, 0, sizeof(*layout), PROT_READ);
		if (layout) {
			stream->layout = *layout;
			return munmap(layout, sizeof(*layout));
		}
		err = -errno;
	}
	close(stream->fd);
	stream->fd = -1;
	return err;
}

int node_stream_orphan(struct node_stream *stream)
{
	int err = node_plain(stream->fd, PROF_IOC_START);

	close(stream->fd);
	stream->fd = -1;
	return err;
}

void node_discard_all(const char *path)
{
	struct prof_stream_entry entries[MAX_ENTRIES];
	int fd = node_open(path);
	int i, count = list(fd, entries, MAX_ENTRIES);

	for (i = 0; i < count && i < MAX_ENTRIES; i++)
		node_name(fd, PROF_IOC_DISCARD, entries[i].id,
			  geteuid() ? 0 : PROF_DISCARD_FORCE);
	close(fd);
}

int node_poll(int fd, int ms)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };

	return poll(&wait, 1, ms) < 0 ? -errno : wait.revents;
}

int write_text(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	va_list args;
	int err;

	if (fd < 0)
		return -errno;
	va_start(args, format);
	err = vdprintf(fd, format, args) < 0 ? -errno : 0;
	va_end(args);
	close(fd);
	return err;
}

long long read_number(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[32] = "";
	ssize_t size;

	if (fd < 0)
		return -errno;
	size = read(fd, text, sizeof(text) - 1);
	close(fd);
	return size > 0 ? strtoll(text, NULL, 0) : -EIO;
}

bool kernel_said(const char *text)
{
	int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	bool found = false;
	char line[8192];
	ssize_t size;

	while (!found && (size = read(fd, line, sizeof(line) - 1)) > 0) {
		line[size] = 0;
		found = strstr(line, text);
	}
	close(fd);
	return found;
}
