// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "base/map.h"
#include "sink/flight.h"

#define MAX_CLOCKS 1024U
/* For the ledgers of ended runs that have no buffer left in the ring. */
#define HISTORY_BYTES ((size_t)8 << 20)

struct flight_run {
	TAILQ_ENTRY(flight_run) link;
	uint64_t serial;
	uint64_t buffers; /* in the ring */
	uint64_t overwritten; /* records */
	bool ended;
	struct prof_bytes chunks;
};

TAILQ_HEAD(flight_runs, flight_run);

struct prof_flight {
	uint64_t id;
	uint8_t *ring;
	uint64_t size;
	uint64_t head; /* of the oldest chunk; both run freely */
	uint64_t tail;
	struct prof_bytes names;
	struct prof_map by_serial; /* of the live runs */
	struct flight_runs live;
	struct flight_runs history;
	size_t history_bytes;
	uint32_t nr_clocks;
	struct prof_clock_pair clocks[MAX_CLOCKS];
};

struct prof_flight *prof_flight_new(uint64_t id, uint64_t keep_bytes)
{
	struct prof_flight *flight = calloc(1, sizeof(*flight));

	if (!flight)
		return NULL;
	flight->ring = malloc(keep_bytes);
	if (!flight->ring) {
		free(flight);
		return NULL;
	}
	flight->id = id;
	flight->size = keep_bytes;
	TAILQ_INIT(&flight->live);
	TAILQ_INIT(&flight->history);
	return flight;
}

static void free_run(struct flight_run *run)
{
	prof_bytes_free(&run->chunks);
	free(run);
}

void prof_flight_free(struct prof_flight *flight)
{
	struct flight_run *run, *next;

	if (!flight)
		return;
	TAILQ_CONCAT(&flight->live, &flight->history, link);
	for (run = TAILQ_FIRST(&flight->live); run; run = next) {
		next = TAILQ_NEXT(run, link);
		free_run(run);
	}
	prof_map_free(&flight->by_serial);
	prof_bytes_free(&flight->names);
	free(flight->ring);
	free(flight);
}

/* One failure must not spoil what is already kept. */
static bool keep(struct prof_bytes *bytes, const struct prof_bytes *chunk)
{
	bool kept;

	if (chunk->failed)
		return false;
	prof_bytes_add(bytes, chunk->data, chunk->size);
	kept = !bytes->failed;
	bytes->failed = false;
	return kept;
}

bool prof_flight_name(struct prof_flight *flight,
		      const struct prof_bytes *chunk)
{
	return keep(&flight->names, chunk);
}

void prof_flight_clock(struct prof_flight *flight,
		       const struct prof_clock_pair *pair)
{
	size_t i;

	/* Halving again and again leaves the pairs thinner with age. */
	if (flight->nr_clocks == MAX_CLOCKS) {
		flight->nr_clocks /= 2;
		for (i = 1; i < flight->nr_clocks; i++)
			flight->clocks[i] = flight->clocks[2 * i + 1];
	}
	flight->clocks[flight->nr_clocks++] = *pair;
}

static struct flight_run *find_run(struct prof_flight *flight, uint64_t serial)
{
	uint64_t *value = prof_map_find(&flight->by_serial, serial, 0);

	return value ? (struct flight_run *)(uintptr_t)*value : NULL;
}

static size_t footprint(const struct flight_run *run)
{
	return sizeof(*run) + run->chunks.capacity;
}

static void retire_if_spent(struct prof_flight *flight, struct flight_run *run)
{
	struct flight_run *next;

	if (!run->ended || run->buffers)
		return;
	prof_map_take(&flight->by_serial, run->serial, 0);
	TAILQ_REMOVE(&flight->live, run, link);
	TAILQ_INSERT_TAIL(&flight->history, run, link);
	flight->history_bytes += footprint(run);

	for (run = TAILQ_FIRST(&flight->history);
	     run && flight->history_bytes > HISTORY_BYTES; run = next) {
		next = TAILQ_NEXT(run, link);
		TAILQ_REMOVE(&flight->history, run, link);
		flight->history_bytes -= footprint(run);
		free_run(run);
	}
}

bool prof_flight_run(struct prof_flight *flight, uint64_t serial,
		     const struct prof_bytes *chunk, bool ends)
{
	struct flight_run *run = find_run(flight, serial);
	uint64_t *value;
	bool kept;

	if (!run) {
		run = calloc(1, sizeof(*run));
		value = run ? prof_map_insert(&flight->by_serial, serial, 0) :
			      NULL;
		if (!value) {
			free(run);
			return false;
		}
		*value = (uintptr_t)run;
		run->serial = serial;
		TAILQ_INSERT_TAIL(&flight->live, run, link);
	}
	kept = keep(&run->chunks, chunk);
	run->ended = ends;
	retire_if_spent(flight, run);
	return kept;
}

static void ring_put(struct prof_flight *flight, const void *data, size_t size)
{
	size_t at = flight->tail % flight->size;
	size_t first = MIN(size, flight->size - at);

	memcpy(flight->ring + at, data, first);
	memcpy(flight->ring, (const uint8_t *)data + first, size - first);
	flight->tail += size;
}

static void overwrite_oldest(struct prof_flight *flight)
{
	struct prof_buffer_head head;
	size_t at = flight->head % flight->size;
	size_t first = MIN(sizeof(head), flight->size - at);
	struct flight_run *run;

	memcpy(&head, flight->ring + at, first);
	memcpy((uint8_t *)&head + first, flight->ring, sizeof(head) - first);
	flight->head += sizeof(head.frame) + head.frame.size;
	run = find_run(flight, head.buffer.serial);
	if (run && run->buffers) {
		run->overwritten += head.buffer.count;
		run->buffers--;
		retire_if_spent(flight, run);
	}
}

void prof_flight_buffer(struct prof_flight *flight,
			const struct prof_buffer *buffer)
{
	struct prof_buffer_head head;
	size_t size = sizeof(head) + prof_records_size(buffer);
	struct flight_run *run;

	prof_encode_buffer(&head, flight->id, buffer);
	run = find_run(flight, head.buffer.serial);
	if (size > flight->size) {
		if (run)
			run->overwritten += buffer->count;
		return;
	}
	if (run)
		run->buffers++;
	while (flight->tail - flight->head > flight->size - size)
		overwrite_oldest(flight);
	ring_put(flight, &head, sizeof(head));
	ring_put(flight, buffer->records, size - sizeof(head));
}

static void add_runs(const struct flight_runs *runs, struct prof_bytes *bytes)
{
	const struct flight_run *run;

	for (run = TAILQ_FIRST(runs); run; run = TAILQ_NEXT(run, link)) {
		prof_bytes_add(bytes, run->chunks.data, run->chunks.size);
		prof_encode_overwritten(bytes, run->serial, run->overwritten);
	}
}

void prof_flight_snapshot(const struct prof_flight *flight,
			  struct prof_bytes *bytes)
{
	size_t at = flight->head % flight->size;
	size_t size = flight->tail - flight->head;
	size_t first = MIN(size, flight->size - at);
	uint32_t i;

	prof_bytes_add(bytes, flight->names.data, flight->names.size);
	for (i = 0; i < flight->nr_clocks; i++)
		prof_encode_clock(bytes, &flight->clocks[i]);
	add_runs(&flight->history, bytes);
	add_runs(&flight->live, bytes);
	prof_bytes_add(bytes, flight->ring + at, first);
	prof_bytes_add(bytes, flight->ring, size - first);
}
