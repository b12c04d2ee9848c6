// SPDX-License-Identifier: MIT
/* A producer in another process maps a stream, chunk by chunk. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <profring/layout.h>

#include "stamp/probe.h"
#include "stream/stream.h"

struct attachment {
	struct prof_layout layout; /* as planned here from the stream's shape */
	uint8_t *base;
	size_t size;
	bool embedded;
	int doorbells[PROF_MAX_SHARDS];
};

static void ring(void *context, __u32 shard)
{
	struct attachment *attachment = context;

	if (shard >= attachment->layout.shape.shards)
		return;
	if (attachment->embedded)
		prof_probe_doorbell(attachment->layout.id, shard);
	prof_fd_ring(attachment->doorbells[shard]);
}

static int not_a_stream(void)
{
	return prof_fail(-EPROTO,
			 "the descriptors are not a profring stream of protocol version %u",
			 PROF_PROTOCOL_VERSION);
}

static int read_layout(struct attachment *attachment, int fd)
{
	struct prof_layout *layout = &attachment->layout;
	const struct prof_layout *shared;
	struct prof_layout header;
	struct stat file;

	if (fstat(fd, &file))
		return prof_fail(-errno,
				 "cannot use the stream's descriptor: %m");
	attachment->embedded = S_ISREG(file.st_mode);
	if (attachment->embedded && file.st_size < (off_t)sizeof(header))
		return not_a_stream();
	shared = mmap(NULL, sizeof(header), PROT_READ, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		return prof_fail(-errno, "cannot map the stream's layout: %m");
	header = *shared;
	munmap((void *)shared, sizeof(header));

	if (header.magic != PROF_LAYOUT_MAGIC ||
	    header.version != PROF_PROTOCOL_VERSION ||
	    prof_shape_error(&header.shape))
		return not_a_stream();
	prof_layout_plan(layout, &header.shape, sysconf(_SC_PAGESIZE));
	layout->id = header.id;
	layout->chunks = header.chunks;
	attachment->size = prof_layout_end(layout, PROF_AREA_POOL);
	if (memcmp(layout->area, header.area, sizeof(header.area)) ||
	    header.chunks > layout->area[PROF_AREA_POOL].first_chunk +
				    header.shape.max_chunks ||
	    (attachment->embedded && file.st_size < (off_t)attachment->size))
		return not_a_stream();
	return 0;
}

static int map_part(struct attachment *attachment, int fd, uint64_t offset,
		    uint64_t size)
{
	bool ours = offset >=
		    attachment->layout.area[PROF_AREA_PRODUCER].offset;

	if (offset > attachment->size || size > attachment->size - offset)
		return not_a_stream();
	if (mmap(attachment->base + offset, size,
		 PROT_READ | (ours ? PROT_WRITE : 0), MAP_SHARED | MAP_FIXED,
		 fd, offset) == MAP_FAILED)
		return prof_fail(-errno, "cannot map the stream: %m");
	return 0;
}

static int map(struct attachment *attachment, int fd)
{
	const struct prof_layout *layout = &attachment->layout;
	const struct prof_chunk *chunks;
	void *base;
	int err;

	base = mmap(NULL, attachment->size, PROT_NONE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (base == MAP_FAILED)
		return prof_fail(-errno, "no address space for the stream: %m");
	attachment->base = base;
	chunks = (const void *)(attachment->base + layout->chunk_table);
	err = map_part(attachment, fd, 0, layout->area[PROF_AREA_LAYOUT].size);
	for (uint32_t i = 1; !err && i < layout->chunks; i++)
		err = map_part(attachment, fd, chunks[i].offset,
			       chunks[i].size);
	return err;
}

static int keep_doorbells(struct attachment *attachment, const int *fds,
			  size_t count)
{
	uint32_t shards = attachment->layout.shape.shards;

	if (count != shards)
		return prof_fail(-EINVAL,
				 "the stream has %u descriptors, not %zu",
				 shards + 1, count + 1);
	for (uint32_t i = 0; i < shards; i++) {
		attachment->doorbells[i] =
			prof_fd_keep(fcntl(fds[i], F_DUPFD_CLOEXEC, 0));
		if (attachment->doorbells[i] < 0)
			return prof_fail(-errno,
					 "cannot duplicate a doorbell: %m");
	}
	return 0;
}

static void detach(struct attachment *attachment)
{
	for (uint32_t i = 0; i < PROF_MAX_SHARDS; i++)
		prof_close_fd(&attachment->doorbells[i]);
	if (attachment->base)
		munmap(attachment->base, attachment->size);
	free(attachment);
}

int prof_producer_attach(struct prof_producer *producer, const int *fds,
			 size_t nr_fds)
{
	struct attachment *attachment;
	int err;

	if (!nr_fds)
		return prof_fail(-EINVAL,
				 "attaching takes the descriptors of prof_stream_share()");
	attachment = calloc(1, sizeof(*attachment));
	if (!attachment)
		return prof_fail(-ENOMEM, "out of memory for the producer");
	for (uint32_t i = 0; i < PROF_MAX_SHARDS; i++)
		attachment->doorbells[i] = -1;

	err = read_layout(attachment, fds[0]);
	err = err ?: keep_doorbells(attachment, &fds[1], nr_fds - 1);
	err = err ?: map(attachment, fds[0]);
	if (!err &&
	    prof_producer_init(producer, attachment->base, attachment->base))
		err = not_a_stream();
	if (err) {
		detach(attachment);
		return err;
	}
	prof_probe_init();
	producer->doorbell = ring;
	producer->context = attachment;
	return 0;
}

void prof_producer_detach(struct prof_producer *producer)
{
	if (producer->doorbell != ring)
		return;
	detach(producer->context);
	*producer = (struct prof_producer){ 0 };
}
