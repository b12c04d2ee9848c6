// SPDX-License-Identifier: MIT
/*
 * profring, with a shard for each queue. commit=record reserves and commits
 * each record, and batch=N that many at once; commit=buffer fills a buffer as the peers do and commits once.
 */
#include <string.h>

#include "support/rig.h"
#include "transport/transport.h"

#define RUN 1

static struct rig rig;
static struct shape shape;
static bool commit_each;
static uint32_t batch;

static int take_buffer(void *unused, const struct prof_buffer *buffer)
{
	collect(buffer->lane, buffer->records,
		buffer->count * buffer->record_size / sizeof(struct record));
	return 0;
}

static void profring_open(const struct shape *wanted)
{
	const char *wait = bench_word("wait", "uring");

	shape = *wanted;
	rig_configure(&rig, shape.queues, shape.lanes, shape.slots,
		      shape.buffer_size);
	commit_each = !strcmp(bench_word("commit", "buffer"), "record");
	batch = bench_number("batch", 0);
	if (!commit_each)
		rig.kind.record_size *= shape.records;
	while (strcmp(wait, prof_wait_name(rig.config.wait)) != 0)
		if (!prof_wait_name(++rig.config.wait))
			bench_fail("no such wait=");
	if (!bench_number("doorbell", 1))
		rig.config.flags |= PROF_STREAM_NO_DOORBELL;
	rig.config.shards = shape.queues;
	rig.config.collect = take_buffer;
	rig_open(&rig);
	rig_begin(&rig, RUN);
}

static void commit_records(struct prof_lane *lane, uint64_t number)
{
	uint64_t end = number + shape.records;

	if (shape.stamping == STAMP_EACH) {
		for (; number < end; number++) {
			struct record *record = rig_reserve(lane);

			write_record(record, number, prof_now(lane));
			prof_commit(lane);
		}
		return;
	}
	for (; number < end; number++) {
		write_record(rig_reserve(lane), number, 0);
		prof_commit(lane);
	}
}

static void commit_batches(struct prof_lane *lane, uint64_t number)
{
	const uint32_t most = batch;

	for (uint32_t left = shape.records, count; left; left -= count) {
		struct record *records;

		count = left < most ? left : most;
		records = prof_reserve_many(lane, &count);
		if (!records)
			bench_fail("the producer dropped records");
		for (uint32_t i = 0; i < count; i++)
			append_record(&records[i], number + i, 0);
		prof_commit_many(lane, count);
		number += count;
	}
}

static void profring_send(unsigned int index, uint64_t first_number)
{
	struct prof_lane *lane = &rig.lanes[index];

	if (commit_each && batch) {
		commit_batches(lane, first_number);
		return;
	}
	if (commit_each) {
		commit_records(lane, first_number);
		return;
	}
	fill_buffer(&shape, rig_reserve(lane), first_number);
	prof_commit(lane);
}

static void profring_quiesce(void)
{
	rig_check(prof_stream_quiesce(rig.stream, PROF_FOREVER));
}

static void profring_close(void)
{
	rig_end(&rig, RUN);
	rig_finish(&rig, RUN);
	rig_close(&rig);
}

const struct transport profring_transport = {
	.name = "profring",
	.open = profring_open,
	.send = profring_send,
	.quiesce = profring_quiesce,
	.close = profring_close,
};
