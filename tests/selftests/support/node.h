/* SPDX-License-Identifier: MIT */
/* The module's ioctls and mappings, with no library. Failure is a negative errno. */
#ifndef SUPPORT_NODE_H
#define SUPPORT_NODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <profring/ioctl.h>
#include <profring/layout.h>

#define HOST_NODE "/dev/prof0"
#define PARAMETERS "/sys/module/profring/parameters/"
#define RW (PROT_READ | PROT_WRITE)
#define PAGE ((size_t)getpagesize())
/* Where an area lies, in a fixture whose stream is @s. */
#define AREA(id) (self->s.layout.area[PROF_AREA_##id].offset)

/* A stream as its owner holds it. */
struct node_stream {
	int fd;
	uint64_t id;
	struct prof_layout layout;
	struct prof_ioc_grow chunk; /* the pool's first */
};

/* Two queues and shards, and one kind of four lanes and 4 KiB buffers. */
struct prof_shape node_shape(void);

int node_open(const char *path);
int node_call(int fd, unsigned long request, void *arg);
int node_plain(int fd, unsigned long request);
int node_info(int fd, struct prof_ioc_info *info);
int node_create(int fd, const struct prof_shape *shape, uint32_t flags,
		uint64_t *id);
int node_grow(int fd, uint32_t count, struct prof_ioc_grow *grow);
int node_wait_fd(int fd, uint32_t shard);
int node_watch(int fd, uint64_t max_ns);
int node_transfer(int fd, unsigned long request, uint64_t offset, void *data,
		  uint32_t length);
int node_command(int fd, uint32_t command, void *data, uint32_t length);
/* OBSERVE, ADOPT or DISCARD. */
int node_name(int fd, unsigned long request, uint64_t id, uint32_t flags);
/* How many streams LIST shows. */
int node_count(int fd);
int node_find(int fd, uint64_t id, struct prof_stream_entry *entry);

/* Null, with errno set, on failure. */
void *node_map(int fd, uint64_t offset, size_t size, int prot);
/* What mmap() says. Leaves no mapping. */
int node_try_map(int fd, uint64_t offset, size_t size, int prot);

/* Creates a stream with a chunk of 16 buffers. @shape may be null. */
int node_stream_open(struct node_stream *stream, const char *path,
		     const struct prof_shape *shape, uint32_t flags);
/* Starts the stream and lets go of it, as a killed process would. */
int node_stream_orphan(struct node_stream *stream);
/* Discards every orphan that the caller can, with force if it is root. */
void node_discard_all(const char *path);

/* The poll events of @fd within @ms. */
int node_poll(int fd, int ms);
int write_text(const char *path, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The number in a sysfs file, or a negative errno. */
long long read_number(const char *path);
/* True if the kernel log has @text. */
bool kernel_said(const char *text);

#endif /* SUPPORT_NODE_H */
