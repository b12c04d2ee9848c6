// SPDX-License-Identifier: MIT
/*
 * The backend with no module: a sparse memfd, and an eventfd for each doorbell.
 * The memfd always has the layout, statistics and notes, for observers. The
 * rings and buffers are in it too, unless the runtime has memory of its own.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <profring/layout.h>

#include "base/error.h"
#include "link/backend.h"
#include "link/runtime.h"

#ifndef MADV_POPULATE_WRITE /* Linux 5.14, glibc 2.35 */
#define MADV_POPULATE_WRITE 23
#endif

/* Above the module's ids, and still exact in a double, as JSON readers need. */
#define FIRST_ID (1ULL << 52)

struct embedded {
	struct prof_backend backend; /* first */
	struct prof_runtime runtime;
	struct prof_layout *layout; /* our private copy of the whole area */
	uint8_t *base;
	size_t size;
	bool started;
};

static struct embedded *to_embedded(struct prof_backend *backend)
{
	return (struct embedded *)backend;
}

static struct prof_runtime *to_runtime(struct prof_link *link)
{
	return &((struct embedded *)((char *)link -
				     offsetof(struct embedded, backend.link)))
			->runtime;
}

static int copy_read(struct prof_link *link, void *to, uint64_t offset,
		     size_t size)
{
	return prof_runtime_read(to_runtime(link), to, offset, size);
}

static int copy_write(struct prof_link *link, uint64_t offset, const void *from,
		      size_t size)
{
	return prof_runtime_write(to_runtime(link), offset, from, size);
}

static int copy_fetch(struct prof_link *link, uint64_t offset, size_t size)
{
	return copy_read(link, link->base + offset, offset, size);
}

/* Shows part of the private layout area to observers, and to the producer. */
static int publish(struct embedded *embedded, const void *from, size_t size)
{
	size_t offset = (const uint8_t *)from - (uint8_t *)embedded->layout;
	struct prof_link *link = &embedded->backend.link;
	int err = link->write(link, offset, from, size);

	if (err)
		return prof_fail(err, "cannot write the stream's layout: %s",
				 strerror(-err));
	if (link->fetch || link->base != embedded->base)
		prof_words_out(embedded->base + offset, from, size);
	return 0;
}

/* Spares the producer its page faults. Without this they just come later. */
static void fault_in(struct embedded *embedded, uint64_t offset, size_t size)
{
	if (embedded->runtime.host == embedded->base)
		madvise(embedded->base + offset, size, MADV_POPULATE_WRITE);
}

static int plan(struct embedded *embedded, const struct prof_shape *shape)
{
	struct prof_layout *layout = &embedded->backend.layout;
	uint64_t id;

	if (getrandom(&id, sizeof(id), 0) != sizeof(id))
		return prof_fail(-errno,
				 "cannot draw an id for the stream: %m");
	prof_layout_plan(layout, shape, sysconf(_SC_PAGESIZE));
	layout->id = FIRST_ID | (id & (FIRST_ID - 1));
	embedded->layout = calloc(1, layout->area[PROF_AREA_LAYOUT].size);
	if (!embedded->layout)
		return prof_fail(-ENOMEM,
				 "out of memory for the stream's layout");
	*embedded->layout = *layout;
	prof_layout_add_control(embedded->layout);
	return 0;
}

static int make_memory(struct embedded *embedded)
{
	struct prof_backend *backend = &embedded->backend;
	size_t size = prof_layout_end(&backend->layout, PROF_AREA_NOTES);
	char name[32];
	void *base;

	if (!prof_file_size_allowed(size))
		return prof_fail(-EFBIG,
				 "the stream needs a memfd of %zu bytes: raise ulimit -f",
				 size);
	snprintf(name, sizeof(name), "profring-%016llx",
		 (unsigned long long)backend->layout.id);
	backend->fd =
		prof_fd_keep(memfd_create(name,
					  MFD_CLOEXEC | MFD_ALLOW_SEALING));
	/* Sealed, so that no process that shares it can cause a SIGBUS. */
	if (backend->fd < 0 || ftruncate(backend->fd, size) ||
	    fcntl(backend->fd, F_ADD_SEALS,
		  F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		return prof_fail(-errno, "cannot make a memfd of %zu bytes: %m",
				 size);
	base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, backend->fd,
		    0);
	if (base == MAP_FAILED)
		return prof_fail(-errno,
				 "cannot map the stream's %zu bytes: %m", size);
	embedded->base = base;
	embedded->size = size;

	for (uint32_t i = 0; i < backend->layout.shape.shards; i++) {
		backend->wait_fd[i] =
			prof_fd_keep(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
		if (backend->wait_fd[i] < 0)
			return prof_fail(-errno, "cannot make a doorbell: %m");
	}
	return 0;
}

static void make_link(struct embedded *embedded)
{
	struct prof_backend *backend = &embedded->backend;
	struct prof_runtime *runtime = &embedded->runtime;

	prof_shared_link_init(&backend->link, runtime->host);
	backend->producer_base = runtime->copy ? runtime->emulated :
						 runtime->host;
	backend->address = runtime->device_address;
	if (runtime->copy) {
		backend->link.read = copy_read;
		backend->link.write = copy_write;
		backend->link.fetch = copy_fetch;
	}
}

static int embedded_create(struct prof_backend *backend,
			   const struct prof_shape *shape)
{
	struct embedded *embedded = to_embedded(backend);
	const struct prof_layout *layout = &backend->layout;
	int err;

	err = plan(embedded, shape);
	if (!err)
		err = make_memory(embedded);
	if (!err)
		err = prof_runtime_acquire(&embedded->runtime, embedded->base,
					   prof_layout_end(layout,
							   PROF_AREA_POOL));
	if (err)
		return err;

	make_link(embedded);
	backend->stats = embedded->base + layout->area[PROF_AREA_STATS].offset;
	backend->notes = embedded->base + layout->area[PROF_AREA_NOTES].offset;
	fault_in(embedded, layout->area[PROF_AREA_PRODUCER].offset,
		 layout->marks);
	return publish(embedded, embedded->layout,
		       layout->chunk_table + embedded->layout->chunks *
						     sizeof(struct prof_chunk));
}

static int embedded_grow(struct prof_backend *backend, uint32_t kind,
			 uint32_t count, uint64_t *offset)
{
	struct embedded *embedded = to_embedded(backend);
	struct prof_layout *layout = embedded->layout;
	struct prof_buffer_place *places =
		prof_layout_places(layout) + layout->buffers;
	struct prof_chunk *chunk = prof_layout_next_chunk(layout, kind, count);
	int err;

	if (!chunk)
		return prof_fail(-ENOSPC,
				 "the pool has no room for %u more buffers",
				 count);
	if (!backend->sparse)
		fault_in(embedded, chunk->offset, chunk->size);
	*offset = chunk->offset;
	layout->chunks++;
	layout->buffers += count;

	err = publish(embedded, chunk, sizeof(*chunk));
	if (!err)
		err = publish(embedded, places, count * sizeof(*places));
	if (!err)
		err = publish(embedded, &layout->chunks,
			      sizeof(layout->chunks));
	if (!err)
		err = publish(embedded, &layout->buffers,
			      sizeof(layout->buffers));
	return err;
}

static int embedded_start(struct prof_backend *backend)
{
	to_embedded(backend)->started = true;
	return 0;
}

static void close_fds(struct prof_backend *backend)
{
	for (uint32_t i = 0; i < PROF_MAX_SHARDS; i++)
		prof_close_fd(&backend->wait_fd[i]);
	prof_close_fd(&backend->fd);
}

static void embedded_disown(struct prof_backend *backend)
{
	struct embedded *embedded = to_embedded(backend);

	prof_cover(&backend->layout, embedded->base, embedded->size);
	if (embedded->runtime.emulated)
		prof_cover(&backend->layout, embedded->runtime.emulated,
			   embedded->runtime.size);
	close_fds(backend);
}

static int embedded_release(struct prof_backend *backend, bool reset)
{
	struct embedded *embedded = to_embedded(backend);
	int err;

	if (backend->linger) {
		embedded_disown(backend);
		return 0;
	}
	/* A producer that was never let in needs no stopping. */
	err = prof_runtime_release(&embedded->runtime,
				   reset || !embedded->started);
	if (err)
		return err;
	if (embedded->base)
		munmap(embedded->base, embedded->size);
	close_fds(backend);
	free(embedded->layout);
	free(embedded);
	return 0;
}

static const struct prof_backend_ops embedded_ops = {
	.create = embedded_create,
	.grow = embedded_grow,
	.start = embedded_start,
	.release = embedded_release,
	.disown = embedded_disown,
};

int prof_embedded_open(const struct prof_config *config,
		       struct prof_backend **backendp)
{
	struct prof_backend *backend;
	struct embedded *embedded;
	int err;

	if (config->flags & PROF_STREAM_DMABUF)
		return prof_fail(-EOPNOTSUPP,
				 "a dma-buf stream needs the module: use /dev/prof0, not embedded");
	embedded = calloc(1, sizeof(*embedded));
	if (!embedded)
		return prof_fail(-ENOMEM, "out of memory for the stream");
	err = prof_runtime_init(&embedded->runtime, config);
	if (err) {
		free(embedded);
		return err;
	}

	backend = &embedded->backend;
	backend->ops = &embedded_ops;
	strcpy(backend->name, PROF_EMBEDDED);
	backend->cpu = true;
	backend->fixed = config->memory;
	backend->demand_paged = true;
	backend->fd = -1;
	for (uint32_t i = 0; i < PROF_MAX_SHARDS; i++)
		backend->wait_fd[i] = -1;
	*backendp = backend;
	return 0;
}
