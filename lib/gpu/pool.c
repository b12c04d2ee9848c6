// SPDX-License-Identifier: MIT
/* Offers the pool's chunks, fetches them and takes them back. It trusts none. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "gpu/gpu.h"

/* A copy costs about as much to start as this many bytes more. */
#define BRIDGED (32U << 10)
#define LAST_GENERATION 255

/* The first failure of an operation loses the device. */
int prof_gpu_check(struct prof_gpu *gpu, int err, const char *what)
{
	const char *why;

	if (err >= 0 || gpu->error)
		return gpu->error;
	why = gpu->ops.error ? gpu->ops.error(gpu->context) : NULL;
	snprintf(gpu->message, sizeof(gpu->message), "cannot %s: %s", what,
		 why ?: strerror(-err));
	gpu->error = err;
	return err;
}

static size_t offset_of(const struct prof_gpu *gpu, const void *place)
{
	return (const char *)place - (const char *)gpu->mirror;
}

static void fetch(struct prof_gpu *gpu, void *to, size_t size)
{
	if (size && !gpu->error)
		prof_gpu_check(gpu,
			       gpu->ops.read(gpu->context, offset_of(gpu, to),
					     size),
			       "read the device's pool");
}

static void send(struct prof_gpu *gpu, void *from, size_t size)
{
	if (size && !gpu->error)
		prof_gpu_check(gpu,
			       gpu->ops.write(gpu->context,
					      offset_of(gpu, from), size),
			       "write the device's pool");
}

/* True once all copies so far have been made. */
static bool settle(struct prof_gpu *gpu)
{
	return !gpu->error && !prof_gpu_check(gpu, gpu->ops.wait(gpu->context),
					      "copy the device's pool");
}

static void copy_ring(struct prof_gpu *gpu, prof_gpu_word *ring, uint64_t from,
		      uint64_t to,
		      void (*copy)(struct prof_gpu *gpu, void *at, size_t size))
{
	size_t count = MIN(to - from, PROF_GPU_TICKETS);
	size_t start = from % PROF_GPU_TICKETS;
	size_t first = MIN(count, PROF_GPU_TICKETS - start);

	copy(gpu, &ring[start], first * sizeof(*ring));
	copy(gpu, ring, (count - first) * sizeof(*ring));
}

static prof_gpu_word *slots_of(const struct prof_gpu *gpu, uint32_t index)
{
	return (void *)((char *)gpu->mirror +
			PROF_GPU_CHUNK_AT(index, gpu->first[1]));
}

static bool is_large(const struct prof_gpu *gpu, uint32_t index)
{
	return index >= gpu->first[1];
}

static uint32_t size_of(const struct prof_gpu *gpu, uint32_t index)
{
	return is_large(gpu, index) ? PROF_GPU_LARGE : PROF_GPU_SMALL;
}

/* Whether a warp has drawn the chunk's ticket. It may have missed the offer. */
static bool is_drawn(const struct prof_gpu *gpu, uint32_t index)
{
	return gpu->chunks[index].ticket - 1 <
	       gpu->next[is_large(gpu, index)] - 1;
}

static bool is_sealed(const struct prof_gpu *gpu, uint32_t index)
{
	return prof_gpu_generation(gpu->mirror->seals[index]) ==
	       gpu->chunks[index].generation;
}

/* Wipes the chunks whose generations are used up, so that they can start over. */
static void wipe(struct prof_gpu *gpu)
{
	for (uint32_t i = 0, end; i < gpu->first[2]; i = end + 1) {
		for (end = i;
		     end < gpu->first[2] && !gpu->chunks[end].generation; end++)
			gpu->chunks[end].generation = 1;
		if (end == i)
			continue;
		memset(slots_of(gpu, i), 0,
		       (slots_of(gpu, end) - slots_of(gpu, i)) * 8);
		memset(&gpu->mirror->seals[i], 0, (size_t)(end - i) * 8);
		send(gpu, slots_of(gpu, i),
		     (slots_of(gpu, end) - slots_of(gpu, i)) * 8);
		send(gpu, &gpu->mirror->seals[i], (size_t)(end - i) * 8);
	}
	settle(gpu);
}

/* In order of their places, so that warps fill stretches which one copy gets. */
static void offer(struct prof_gpu *gpu)
{
	struct prof_gpu_pool *mirror = gpu->mirror;

	wipe(gpu);
	for (uint32_t large = 0; large < 2; large++) {
		uint64_t from =
			MAX(mirror->orders.limit[large], gpu->next[large]);
		uint64_t ticket = from;

		for (uint32_t i = gpu->first[large]; i < gpu->first[large + 1];
		     i++) {
			struct prof_gpu_chunk *chunk = &gpu->chunks[i];

			if (chunk->ticket)
				continue;
			chunk->ticket = ticket++;
			mirror->offers[large][chunk->ticket % PROF_GPU_TICKETS] =
				chunk->ticket << 32 |
				(uint32_t)chunk->generation << 24 | i;
		}
		copy_ring(gpu, mirror->offers[large], from, ticket, send);
		mirror->orders.limit[large] = ticket;
	}
	settle(gpu);
	send(gpu, mirror->orders.limit, sizeof(mirror->orders.limit));
	settle(gpu);
}

void prof_gpu_pool_prime(struct prof_gpu *gpu)
{
	for (uint32_t large = 0; large < 2; large++) {
		gpu->next[large] = 1;
		gpu->mirror->counters.next[large] = 1;
	}
	send(gpu, gpu->mirror, sizeof(*gpu->mirror));
	settle(gpu);
	offer(gpu);
}

void prof_gpu_pool_switch(struct prof_gpu *gpu, uint32_t sample)
{
	prof_gpu_word *word = &gpu->mirror->orders.sample;

	*word = sample ? (prof_gpu_word)PROF_GPU_VERSION << 32 | sample : 0;
	send(gpu, word, sizeof(*word));
	settle(gpu);
}

/* Returns whether a ticket has been drawn since the last time. */
static bool read_counters(struct prof_gpu *gpu)
{
	struct prof_gpu_counters *counters = &gpu->mirror->counters;
	uint64_t dropped = 0;
	bool drawn = false;

	fetch(gpu, counters, sizeof(*counters));
	if (!settle(gpu))
		return false;
	for (uint32_t i = 0; i < PROF_GPU_TALLIES; i++)
		dropped += counters->dropped[i];
	/* No counter goes back, and no device has 2^32 warps that draw at once. */
	for (uint32_t large = 0; large < 2; large++) {
		uint64_t next = counters->next[large];

		if (next < gpu->next[large] ||
		    next > gpu->mirror->orders.limit[large] + UINT32_MAX ||
		    dropped - gpu->dropped > INT64_MAX / 2) {
			snprintf(gpu->message, sizeof(gpu->message),
				 "the device's pool has been overwritten");
			gpu->error = -EBADMSG;
			return false;
		}
		drawn |= next != gpu->next[large];
		gpu->next[large] = next;
	}
	prof_gpu_count_drops(gpu, dropped - gpu->dropped);
	gpu->dropped = dropped;
	return drawn;
}

/* Frees the chunks whose offers came too late. Returns how many. */
static uint32_t read_refusals(struct prof_gpu *gpu, uint32_t large)
{
	prof_gpu_word *ring = gpu->mirror->refusals[large];
	uint64_t oldest = gpu->next[large];
	uint32_t freed = 0, i;

	for (i = gpu->first[large]; i < gpu->first[large + 1]; i++)
		if (is_drawn(gpu, i) && !gpu->chunks[i].writer)
			oldest = MIN(oldest, gpu->chunks[i].ticket);
	copy_ring(gpu, ring, oldest, gpu->next[large], fetch);
	if (!settle(gpu))
		return 0;
	for (i = gpu->first[large]; i < gpu->first[large + 1]; i++) {
		struct prof_gpu_chunk *chunk = &gpu->chunks[i];

		if (is_drawn(gpu, i) && !chunk->writer &&
		    ring[chunk->ticket % PROF_GPU_TICKETS] == chunk->ticket) {
			chunk->ticket = 0;
			freed++;
		}
	}
	return freed;
}

/* Seals first: a chunk that is read after its seal is then most likely whole. */
static bool read_chunks(struct prof_gpu *gpu, bool open_too)
{
	uint32_t low = 0, high = gpu->first[2];
	char *from = NULL, *to = NULL;

	while (low < high && !is_drawn(gpu, low))
		low++;
	while (low < high && !is_drawn(gpu, high - 1))
		high--;
	fetch(gpu, &gpu->mirror->seals[low], (size_t)(high - low) * 8);
	if (!settle(gpu))
		return false;
	for (uint32_t i = low; i < high; i++) {
		char *at = (char *)slots_of(gpu, i);

		if (!is_drawn(gpu, i) || !(open_too || is_sealed(gpu, i)))
			continue;
		gpu->chunks[i].fetched = true;
		if (!from || at - to > BRIDGED) {
			fetch(gpu, from, to - from);
			from = at;
		}
		to = at + size_of(gpu, i);
	}
	fetch(gpu, from, to - from);
	return settle(gpu);
}

/* Up to where, before @limit, the chunk's slots are of this use of it. */
static uint32_t landed(const struct prof_gpu *gpu, uint32_t index,
		       uint32_t limit)
{
	const struct prof_gpu_chunk *chunk = &gpu->chunks[index];
	const prof_gpu_word *slots = slots_of(gpu, index);
	uint32_t at = chunk->taken;

	while (at < limit &&
	       prof_gpu_generation(slots[at]) == chunk->generation)
		at++;
	return at;
}

/* Publishes what is new in a chunk. True if it is sealed, and that was all. */
static bool take_marks(struct prof_gpu *gpu, uint32_t index)
{
	const prof_gpu_word *slots = slots_of(gpu, index);
	const prof_gpu_word seal = gpu->mirror->seals[index];
	const uint32_t size = size_of(gpu, index) / 8;
	const uint32_t count = PROF_GPU_INDEX(prof_gpu_slot_tag(seal));
	struct prof_gpu_chunk *chunk = &gpu->chunks[index];
	uint32_t end = landed(gpu, index, size), flags = 0;
	bool whole = is_sealed(gpu, index) && end == count;

	if (whole && (uint32_t)seal == PROF_GPU_GONE)
		flags = PROF_GPU_MARK_LAST;
	if (whole && (uint32_t)seal == PROF_GPU_STARVED)
		flags = PROF_GPU_MARK_BEFORE_LOSS;
	/* The mark in the tail waits for the seal, which says what follows it. */
	if (!whole) {
		uint32_t tail = size - PROF_GPU_TAIL / 8;

		tail += prof_gpu_slot_type(slots[tail - 1]) == PROF_GPU_INSTANT;
		end = MAX(MIN(end, tail), chunk->taken);
	}
	if (!is_large(gpu, index) && !chunk->taken) {
		if (end < 2)
			return false;
		chunk->writer = chunk->writer ?:
						calloc(1, sizeof(*chunk->writer));
		if (!chunk->writer ||
		    !prof_gpu_writer_open(gpu, chunk->writer, slots))
			return false;
		chunk->taken = 2;
	}
	chunk->taken += prof_gpu_publish(gpu, chunk->writer,
					 slots + chunk->taken,
					 end - chunk->taken, flags);
	gpu->spoiled |= whole && chunk->taken != end;
	return whole;
}

/* Whether a seal may name @lease as its warp's next chunk. */
static bool can_follow(const struct prof_gpu *gpu, uint32_t lease)
{
	uint32_t index = PROF_GPU_INDEX(lease);

	return is_large(gpu, index) && index < gpu->first[2] &&
	       gpu->chunks[index].ticket && !gpu->chunks[index].writer &&
	       gpu->chunks[index].generation == lease >> 24;
}

/* Follows a warp from chunk to chunk. Returns how many it is done with. */
static uint32_t follow(struct prof_gpu *gpu, uint32_t index)
{
	uint32_t freed = 0;

	while (gpu->chunks[index].fetched) {
		struct prof_gpu_chunk *chunk = &gpu->chunks[index];
		uint32_t next = gpu->mirror->seals[index];
		struct prof_gpu_writer *writer;

		chunk->fetched = false;
		if (!take_marks(gpu, index))
			break;
		writer = chunk->writer;
		*chunk = (struct prof_gpu_chunk){
			.generation = chunk->generation == LAST_GENERATION ?
					      0 :
					      chunk->generation + 1,
		};
		freed++;
		if (!can_follow(gpu, next)) {
			gpu->spoiled |= next != PROF_GPU_GONE &&
					next != PROF_GPU_STARVED;
			free(writer);
			break;
		}
		index = PROF_GPU_INDEX(next);
		gpu->chunks[index].writer = writer;
	}
	return freed;
}

/* Returns how many chunks it has offered again. */
uint32_t prof_gpu_pool_poll(struct prof_gpu *gpu, bool open_too)
{
	uint32_t freed = 0, held = 0;

	if ((!read_counters(gpu) && !gpu->held) || gpu->error)
		return 0;
	/* A refusal may land after its count: the next full look finds it. */
	if (open_too || gpu->refusals != gpu->mirror->counters.refusals)
		freed = read_refusals(gpu, 0) + read_refusals(gpu, 1);
	gpu->refusals = gpu->mirror->counters.refusals;
	if (!read_chunks(gpu, open_too))
		return 0;
	for (uint32_t i = 0; i < gpu->first[2]; i++)
		if (gpu->chunks[i].fetched &&
		    (!is_large(gpu, i) || gpu->chunks[i].writer))
			freed += follow(gpu, i);
	for (uint32_t i = 0; i < gpu->first[2]; i++) {
		gpu->chunks[i].fetched = false;
		held += is_drawn(gpu, i) || gpu->chunks[i].writer;
	}
	gpu->held = held;
	if (freed)
		offer(gpu);
	prof_gpu_restate(gpu);
	return freed;
}
