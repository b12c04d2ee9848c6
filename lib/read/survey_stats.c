// SPDX-License-Identifier: MIT
/* Copies a statistics area, which its process may be scribbling over. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <profring/profring.h>

#include "read/survey.h"

/* Far more than any shape needs. Reading a hole in a memfd fills it. */
#define MAX_AREA (1U << 20)

/* Word by word, so that no counter is torn. */
static void copy_words(void *to, const void *from, size_t size)
{
	const uint64_t *words = from;
	size_t i;

	for (i = 0; i < size / sizeof(*words); i++) {
		uint64_t word = __atomic_load_n(&words[i], __ATOMIC_RELAXED);

		memcpy((char *)to + i * sizeof(word), &word, sizeof(word));
	}
}

/* A sum that would wrap is unknown. */
static void add_words(void *to, const void *from, size_t size)
{
	const __u64 *word = from;
	__u64 *sum = to;
	size_t i;

	for (i = 0; i < size / sizeof(*sum); i++)
		if (__builtin_add_overflow(sum[i], word[i], &sum[i]))
			sum[i] = PROF_UNKNOWN;
}

static bool array_fits(uint64_t area_size, uint32_t offset, uint32_t stride,
		       uint32_t count, size_t entry_size)
{
	return count && stride >= entry_size &&
	       !((offset | stride) % sizeof(uint64_t)) &&
	       offset + (uint64_t)count * stride <= area_size;
}

static int read_page(struct prof_stats_page *page, uint64_t id,
		     const struct prof_stats_page *area, uint64_t size)
{
	uint32_t magic = __atomic_load_n(&area->magic, __ATOMIC_ACQUIRE);

	if (magic != PROF_STATS_MAGIC)
		return magic ? -EBADMSG : -ENODATA;
	copy_words(page, area, sizeof(*page));
	if (page->version != PROF_STATS_VERSION)
		return -EPROTONOSUPPORT;
	if (page->id != id || page->queues > PROF_MAX_QUEUES ||
	    page->shards > PROF_MAX_SHARDS ||
	    !array_fits(size, page->queue_offset, page->queue_stride,
			page->queues, sizeof(struct prof_queue_stats)) ||
	    !array_fits(size, page->shard_offset, page->shard_stride,
			page->shards, sizeof(struct prof_shard_stats)))
		return -EBADMSG;
	return 0;
}

static int read_area(struct prof_stream_summary *stream, const char *area,
		     uint64_t size)
{
	struct prof_queue_stats *queue;
	struct prof_shard_stats *shard;
	struct prof_stats_page page;
	uint64_t health = 0;
	size_t i;
	int err;

	err = read_page(&page, stream->id, (const void *)area, size);
	if (err)
		return err;
	queue = calloc(page.queues, sizeof(*queue));
	shard = calloc(page.shards, sizeof(*shard));
	if (!queue || !shard) {
		free(queue);
		free(shard);
		return -ENOMEM;
	}

	for (i = 0; i < page.queues; i++) {
		copy_words(&queue[i],
			   area + page.queue_offset + i * page.queue_stride,
			   sizeof(*queue));
		queue[i].health = prof_queue_health_of(&queue[i]);
		queue[i].drops_lag |= !(page.flags & PROF_STATS_LIVE_DROPS);
		add_words(&stream->queues, &queue[i], sizeof(*queue));
		if (queue[i].health > health)
			health = queue[i].health;
	}
	for (i = 0; i < page.shards; i++) {
		copy_words(&shard[i],
			   area + page.shard_offset + i * page.shard_stride,
			   sizeof(*shard));
		add_words(&stream->shards, &shard[i], sizeof(*shard));
	}
	stream->queues.health = health;
	stream->page = page;
	stream->queue = queue;
	stream->shard = shard;
	return 0;
}

void prof_survey_read_stats(struct prof_stream_summary *stream, int fd,
			    uint64_t offset, uint64_t size)
{
	void *area;

	if (size < sizeof(struct prof_stats_page) || size > MAX_AREA) {
		stream->error = -EBADMSG;
		return;
	}
	area = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, (off_t)offset);
	if (area == MAP_FAILED) {
		stream->error = -errno;
		return;
	}
	stream->sampled_ns = prof_deadline(0);
	stream->error = read_area(stream, area, size);
	munmap(area, size);
}
