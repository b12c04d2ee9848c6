// SPDX-License-Identifier: MIT
/*
 * Whatever can be large lies on a tape, which a dump borrows. So under the lock
 * a dump copies only the clock pairs and a few words for each open run and lane.
 */
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "base/error.h"
#include "base/map.h"
#include "format/decode.h"
#include "sink/flight.h"
#include "sink/tape.h"

#define MAX_CLOCKS 1024U
/* For the ledgers of ended runs that have no buffer left in the ring. */
#define HISTORY_BYTES ((size_t)8 << 20)
/* Replaced names that may stay, beside one for each name that stands. */
#define STALE_NAMES 64U
#define SMALL_BLOCK ((size_t)16 << 10)
#define LARGE_BLOCK ((size_t)256 << 10)

/* In the order of a dump. */
enum {
	NAMES,
	HISTORY, /* a RUN_BEGIN, a RUN_END and an OVERWRITTEN for each run */
	RING, /* buffers; and after a run's last, its RUN_BEGIN and RUN_END */
	TAPES
};

struct open_run {
	uint64_t serial; /* or 0 */
	uint64_t last; /* where on the ring its last buffer ends */
	struct prof_bytes begin;
};

struct clocks {
	uint32_t count;
	struct prof_clock_pair pairs[MAX_CLOCKS];
};

struct prof_flight {
	uint64_t id;
	uint64_t size;
	uint32_t lanes;

	pthread_mutex_t lock; /* over the rest */
	struct prof_tape tapes[TAPES];
	uint64_t buffer_bytes; /* on the ring */
	uint64_t runs;
	struct prof_map names; /* table, value: where its last chunk ends */
	size_t name_chunks;
	struct prof_map overwritten; /* serial: records; until it is history */
	struct prof_bytes scratch;
	struct open_run open[PROF_MAX_RUNS];
	struct clocks clocks;
	uint64_t gone[]; /* by lane, the seq after the last that was overwritten */
};

struct dump {
	struct prof_loan loans[TAPES];
	struct prof_bytes before; /* the ring */
	struct prof_bytes after;
	struct clocks clocks;
	uint64_t gone[];
};

static int no_memory(void)
{
	return prof_fail(-ENOMEM, "out of memory for the flight recorder");
}

int prof_flight_new(uint64_t id, uint32_t lanes, uint64_t keep_bytes,
		    struct prof_flight **out)
{
	size_t block = MIN(MAX(keep_bytes / 16, SMALL_BLOCK), LARGE_BLOCK);
	struct prof_flight *flight;
	struct sysinfo system;

	if (!sysinfo(&system) &&
	    keep_bytes / system.mem_unit > system.totalram + system.totalswap)
		return prof_fail(-ENOMEM,
				 "a flight recorder of %" PRIu64
				 " bytes is larger than this machine's memory",
				 keep_bytes);
	flight = calloc(1, sizeof(*flight) + lanes * sizeof(*flight->gone));
	if (!flight)
		return no_memory();
	flight->id = id;
	flight->scratch.id = id;
	flight->size = keep_bytes;
	flight->lanes = lanes;
	pthread_mutex_init(&flight->lock, NULL);
	for (int i = 0; i < TAPES; i++) {
		if (!prof_tape_init(&flight->tapes[i],
				    i == RING ? block : SMALL_BLOCK)) {
			prof_flight_free(flight);
			return no_memory();
		}
	}
	*out = flight;
	return 0;
}

void prof_flight_free(struct prof_flight *flight)
{
	if (!flight)
		return;
	for (int i = 0; i < TAPES; i++)
		prof_tape_free(&flight->tapes[i]);
	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++)
		prof_bytes_free(&flight->open[i].begin);
	prof_map_free(&flight->names);
	prof_map_free(&flight->overwritten);
	prof_bytes_free(&flight->scratch);
	pthread_mutex_destroy(&flight->lock);
	free(flight);
}

static bool keep(struct prof_tape *tape, const struct prof_bytes *chunks)
{
	if (chunks->failed || !prof_tape_reserve(tape, chunks->size))
		return false;
	prof_tape_add(tape, chunks->data, chunks->size);
	return true;
}

/* The size of @count chunks. */
static size_t measure(struct prof_spot spot, int count)
{
	uint64_t start = spot.at;
	struct prof_frame frame;

	while (count--) {
		prof_spot_read(&spot, &frame, sizeof(frame));
		prof_spot_read(&spot, NULL, frame.size);
	}
	return spot.at - start;
}

/* Copies the first @count chunks of @tape to the scratch, and returns their size. */
static size_t peek(struct prof_flight *flight, const struct prof_tape *tape,
		   int count)
{
	struct prof_spot spot = tape->head;
	size_t size = measure(spot, count);
	void *to;

	prof_bytes_clear(&flight->scratch);
	to = prof_bytes_extend(&flight->scratch, size);
	if (to)
		prof_spot_read(&spot, to, size);
	return size;
}

static struct prof_cursor first_payload(const struct prof_bytes *chunks)
{
	return (struct prof_cursor){
		.at = chunks->data + sizeof(struct prof_frame),
		.end = chunks->data + chunks->size,
	};
}

/* Null with no memory. */
static uint64_t *find_name(struct prof_flight *flight,
			   const struct prof_bytes *chunk)
{
	struct prof_cursor cursor;
	uint64_t table;

	if (chunk->failed)
		return NULL;
	cursor = first_payload(chunk);
	table = prof_hash_text(prof_get_text(&cursor));
	return prof_map_insert(&flight->names, table, prof_get(&cursor));
}

static bool keep_name(struct prof_flight *flight,
		      const struct prof_bytes *chunk)
{
	uint64_t *end = find_name(flight, chunk);

	if (!end || !keep(&flight->tapes[NAMES], chunk))
		return false;
	*end = flight->tapes[NAMES].tail.at;
	flight->name_chunks++;
	return true;
}

/* Drops the oldest name, and adds it again unless it has been replaced. */
static void recycle_name(struct prof_flight *flight)
{
	struct prof_tape *tape = &flight->tapes[NAMES];
	size_t size = peek(flight, tape, 1);
	const uint64_t *end = find_name(flight, &flight->scratch);

	if (!end || (*end == tape->head.at + size &&
		     !keep_name(flight, &flight->scratch)))
		return;
	prof_tape_drop(tape, size);
	flight->name_chunks--;
}

bool prof_flight_name(struct prof_flight *flight,
		      const struct prof_bytes *chunk)
{
	bool kept;

	pthread_mutex_lock(&flight->lock);
	kept = keep_name(flight, chunk);
	/* Over half are stale by then, so three drop more than the one adds. */
	for (int i = 0; i < 3; i++)
		if (flight->name_chunks > 2 * flight->names.count + STALE_NAMES)
			recycle_name(flight);
	pthread_mutex_unlock(&flight->lock);
	return kept;
}

void prof_flight_clock(struct prof_flight *flight,
		       const struct prof_clock_pair *pair)
{
	struct clocks *clocks = &flight->clocks;

	pthread_mutex_lock(&flight->lock);
	/* Halving again and again leaves the pairs thinner with age. */
	if (clocks->count == MAX_CLOCKS) {
		clocks->count /= 2;
		for (size_t i = 1; i < clocks->count; i++)
			clocks->pairs[i] = clocks->pairs[2 * i + 1];
	}
	clocks->pairs[clocks->count++] = *pair;
	pthread_mutex_unlock(&flight->lock);
}

static struct open_run *find_open(struct prof_flight *flight, uint64_t serial)
{
	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++)
		if (flight->open[i].serial == serial)
			return &flight->open[i];
	return NULL;
}

bool prof_flight_run_begin(struct prof_flight *flight, uint64_t serial,
			   const struct prof_bytes *chunk)
{
	struct open_run *run;
	bool kept = false;

	pthread_mutex_lock(&flight->lock);
	flight->runs = MAX(flight->runs, serial);
	run = chunk->failed ? NULL : find_open(flight, 0);
	if (run) {
		prof_bytes_clear(&run->begin);
		prof_bytes_add(&run->begin, chunk->data, chunk->size);
		kept = !run->begin.failed;
		run->serial = kept ? serial : 0;
		run->last = 0;
	}
	pthread_mutex_unlock(&flight->lock);
	return kept;
}

/* The scratch holds the run's RUN_BEGIN and RUN_END. */
static bool make_history(struct prof_flight *flight, uint64_t serial)
{
	struct prof_tape *history = &flight->tapes[HISTORY];

	prof_encode_overwritten(&flight->scratch, serial,
				prof_map_take(&flight->overwritten, serial, 0));
	if (!keep(history, &flight->scratch))
		return false;
	while (history->tail.at - history->head.at > HISTORY_BYTES)
		prof_tape_drop(history, measure(history->head, 3));
	return true;
}

bool prof_flight_run_end(struct prof_flight *flight, uint64_t serial,
			 const struct prof_bytes *chunk)
{
	struct prof_bytes *both = &flight->scratch;
	struct prof_tape *ring = &flight->tapes[RING];
	struct open_run *run;
	bool kept = false;

	pthread_mutex_lock(&flight->lock);
	run = find_open(flight, serial);
	if (run) {
		run->serial = 0;
		prof_bytes_clear(both);
		prof_bytes_add(both, run->begin.data, run->begin.size);
		prof_bytes_add(both, chunk->data, chunk->size);
		both->failed |= chunk->failed;
		kept = run->last > ring->head.at ? keep(ring, both) :
						   make_history(flight, serial);
	}
	pthread_mutex_unlock(&flight->lock);
	return kept;
}

/* With no memory to count them, a reader finds the records unaccounted. */
static void count_overwritten(struct prof_flight *flight,
			      const struct prof_stored_buffer *buffer)
{
	uint64_t *gone = &flight->gone[buffer->lane];
	uint64_t *records = NULL;

	*gone = MAX(*gone, buffer->seq + 1);
	if (buffer->serial)
		records = prof_map_insert(&flight->overwritten, buffer->serial,
					  0);
	if (records)
		*records += buffer->count;
}

/* The ring begins with the two chunks of a run. Returns their size. */
static size_t retire_oldest(struct prof_flight *flight)
{
	size_t size = peek(flight, &flight->tapes[RING], 2);
	struct prof_cursor cursor;

	if (!flight->scratch.failed) {
		cursor = first_payload(&flight->scratch);
		make_history(flight, prof_get(&cursor));
	}
	return size;
}

static void overwrite_oldest(struct prof_flight *flight)
{
	struct prof_tape *ring = &flight->tapes[RING];
	struct prof_spot spot = ring->head;
	struct prof_buffer_head head;
	size_t size;

	prof_spot_read(&spot, &head.frame, sizeof(head.frame));
	if (head.frame.type == PROF_FRAME_BUFFER) {
		prof_spot_read(&spot, &head.buffer, sizeof(head.buffer));
		count_overwritten(flight, &head.buffer);
		size = sizeof(head.frame) + head.frame.size;
		flight->buffer_bytes -= size;
	} else {
		size = retire_oldest(flight);
	}
	prof_tape_drop(ring, size);
}

void prof_flight_pass(struct prof_flight *flight,
		      const struct prof_buffer *buffer)
{
	const struct prof_stored_buffer passed = { .serial = buffer->serial,
						   .seq = buffer->seq,
						   .lane = buffer->lane,
						   .count = buffer->count };

	pthread_mutex_lock(&flight->lock);
	count_overwritten(flight, &passed);
	pthread_mutex_unlock(&flight->lock);
}

void prof_flight_buffer(struct prof_flight *flight,
			const struct prof_buffer *buffer)
{
	struct prof_tape *ring = &flight->tapes[RING];
	struct prof_buffer_head head;
	size_t size = sizeof(head) + prof_records_size(buffer);
	struct open_run *run;

	prof_encode_buffer(&head, flight->id, buffer);
	pthread_mutex_lock(&flight->lock);
	while (size <= flight->size &&
	       flight->buffer_bytes > flight->size - size)
		overwrite_oldest(flight);
	if (size <= flight->size && prof_tape_reserve(ring, size)) {
		prof_tape_add(ring, &head, sizeof(head));
		prof_tape_add(ring, buffer->records, size - sizeof(head));
		flight->buffer_bytes += size;
		run = find_open(flight, head.buffer.serial);
		if (run)
			run->last = ring->tail.at;
	} else {
		count_overwritten(flight, &head.buffer);
	}
	pthread_mutex_unlock(&flight->lock);
}

static void borrow(struct prof_flight *flight, struct dump *dump)
{
	const struct prof_map *counts = &flight->overwritten;

	for (int i = 0; i < TAPES; i++)
		prof_tape_lend(&flight->tapes[i], &dump->loans[i]);
	dump->clocks = flight->clocks;
	memcpy(dump->gone, flight->gone, flight->lanes * sizeof(*dump->gone));
	for (uint32_t i = 0; i < PROF_MAX_RUNS; i++) {
		const struct open_run *run = &flight->open[i];

		if (!run->serial)
			continue;
		prof_bytes_add(&dump->before, run->begin.data, run->begin.size);
		if (!prof_map_find(counts, run->serial, 0))
			prof_encode_overwritten(&dump->after, run->serial, 0);
	}
	for (size_t i = 0; i < counts->capacity; i++)
		if (counts->slots[i].used)
			prof_encode_overwritten(&dump->after,
						counts->slots[i].key[0],
						counts->slots[i].value);
}

/* Copies out whole chunks, a large block's worth, and returns their size. */
static size_t gather(const struct prof_loan *loan, struct prof_bytes *chunks)
{
	struct prof_spot spot = loan->head;
	const void *data;

	prof_bytes_clear(chunks);
	while (spot.at < loan->end && spot.at - loan->head.at < LARGE_BLOCK) {
		for (size_t left = measure(spot, 1), part; left; left -= part) {
			part = prof_spot_next(&spot, left, &data);
			prof_bytes_add(chunks, data, part);
		}
	}
	return spot.at - loan->head.at;
}

/* After @err it writes nothing, and only gives the loan back. */
static int write_loan(struct prof_flight *flight, struct dump *dump, int index,
		      struct prof_output *output, int err)
{
	struct prof_loan *loan = &dump->loans[index];
	struct prof_bytes chunks = { .id = flight->id };
	struct prof_block *surplus;

	while (!err && loan->head.at < loan->end) {
		prof_tape_repay(loan, gather(loan, &chunks));
		err = prof_output_bytes(output, &chunks);
	}
	pthread_mutex_lock(&flight->lock);
	surplus = prof_tape_settle(&flight->tapes[index], loan);
	pthread_mutex_unlock(&flight->lock);
	prof_blocks_free(surplus);
	prof_bytes_free(&chunks);
	return err;
}

/* A buffer may have been delivered, and overwritten, since its part was read. */
static void drop_overwritten(const struct dump *dump, struct prof_bytes *parts)
{
	struct prof_buffer_head head;
	size_t kept = 0, size;

	for (size_t at = 0; !parts->failed && at < parts->size; at += size) {
		memcpy(&head, parts->data + at, sizeof(head));
		size = sizeof(head.frame) + head.frame.size;
		if (head.buffer.seq < dump->gone[head.buffer.lane])
			continue;
		memmove(parts->data + kept, parts->data + at, size);
		kept += size;
	}
	parts->size = kept;
}

int prof_flight_dump(struct prof_flight *flight, struct prof_output *output,
		     struct prof_bytes *parts, uint64_t *runs)
{
	struct dump *dump =
		calloc(1, sizeof(*dump) + flight->lanes * sizeof(*dump->gone));
	int err;

	if (!dump)
		return no_memory();
	dump->before.id = flight->id;
	dump->after.id = flight->id;
	pthread_mutex_lock(&flight->lock);
	borrow(flight, dump);
	*runs = flight->runs;
	pthread_mutex_unlock(&flight->lock);

	for (uint32_t i = 0; i < dump->clocks.count; i++)
		prof_encode_clock(&dump->before, &dump->clocks.pairs[i]);
	err = write_loan(flight, dump, NAMES, output, 0);
	err = err ?: prof_output_bytes(output, &dump->before);
	err = write_loan(flight, dump, HISTORY, output, err);
	err = write_loan(flight, dump, RING, output, err);
	err = err ?: prof_output_bytes(output, &dump->after);
	drop_overwritten(dump, parts);
	err = err ?: prof_output_bytes(output, parts);
	prof_bytes_free(&dump->before);
	prof_bytes_free(&dump->after);
	free(dump);
	return err;
}
