// SPDX-License-Identifier: MIT
/*
 * The capture reader, and the report and exports behind it. An input is read as
 * it is, and again with its checksums mended, so that nonsense gets past them.
 * One that is no capture is taken for a pack's content, so as to get past zstd.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#include <profring/report.h>
#include <profring/table.h>

#include "analysis/ledger.h"
#include "format/pack.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void mend(uint8_t *data, size_t size)
{
	size_t at = sizeof(struct prof_file_header);
	struct prof_frame frame;

	while (at + sizeof(frame) <= size) {
		memcpy(&frame, data + at, sizeof(frame));
		if (frame.magic != PROF_FRAME_MAGIC ||
		    frame.size > size - at - sizeof(frame)) {
			at++;
			continue;
		}
		frame.payload_check =
			prof_crc32c(0, data + at + sizeof(frame), frame.size);
		frame.check = prof_head_check(&frame);
		memcpy(data + at, &frame, sizeof(frame));
		at += sizeof(frame) + frame.size;
	}
}

static int count_buffer(void *unclaimed, uint32_t stream,
			const struct prof_buffer *buffer)
{
	if (!(buffer->flags & PROF_BUFFER_NO_RUN))
		*(uint64_t *)unclaimed += buffer->count;
	return 0;
}

static int check_run(void *unclaimed, const struct prof_capture_run *run,
		     const struct prof_counts *lanes)
{
	const struct prof_counts *counts = &run->ledger.counts;

	require(*(uint64_t *)unclaimed >= counts->delivered);
	*(uint64_t *)unclaimed -= counts->delivered;
	if (run->ledger.verdict == PROF_VERDICT_UNKNOWN)
		return 0;
	require(counts->produced == counts->delivered + ledger_loss(counts));
	require((run->ledger.verdict == PROF_VERDICT_COMPLETE) ==
		!ledger_loss(counts));
	return 0;
}

static void read_table(int (*open)(const struct prof_reader *,
				   const struct prof_selection *,
				   struct prof_table **),
		       const struct prof_reader *reader, const char *kind)
{
	const struct prof_selection all = { sizeof(all), kind,
					    .flags = PROF_SELECT_ORIGIN };
	const struct prof_outcome *outcome;
	struct prof_table *table;
	struct prof_batch *batch;
	int more;

	if (open(reader, &all, &table))
		return;
	while ((more = prof_table_next(table, &batch)) > 0)
		prof_batch_free(batch);
	require(!more && !prof_table_outcome(table, &outcome));
	prof_table_close(table);
}

static void use(const struct prof_reader *reader)
{
	const struct prof_output nowhere = { .size = sizeof(nowhere),
					     .path = "/dev/null" };
	struct prof_report_options first = { .size = sizeof(first) };
	uint64_t unclaimed = 0;
	const struct prof_walk walk = { sizeof(walk), count_buffer, check_run,
					&unclaimed };
	struct prof_report *report;

	require(!prof_reader_walk(reader, &walk) && !unclaimed);
	require(!prof_report_open(reader, NULL, &report));
	require(!prof_report_html(report, &nowhere));
	prof_report_close(report);
	require(!prof_export(reader, "perfetto", NULL, &nowhere));
	require(!prof_export(reader, "chrome", NULL, &nowhere));
	first.kind = prof_reader_stream(reader, 0)->kinds[0].name;
	prof_export(reader, "csv", &first, &nowhere);
	read_table(prof_table_open_intervals, reader, first.kind);
	read_table(prof_table_open_intervals, reader, "scopes");
	read_table(prof_table_open_tensors, reader, NULL);
	read_table(prof_table_open_gaps, reader, NULL);
}

static void read_capture(const uint8_t *data, size_t size)
{
	struct prof_reader *reader;
	int fd = memfd_create("capture", 0);
	char path[32];
	const char *const paths[] = { path };

	require(write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!prof_reader_open(paths, 1, NULL, &reader)) {
		use(reader);
		prof_reader_close(reader);
	}
	close(fd);
}

static void unpack(const uint8_t *content, size_t size)
{
	struct prof_unpacker *unpacker = prof_unpacker_new();
	size_t room = ZSTD_compressBound(size), expanded = 0;
	const struct prof_unpacked *chunks;
	uint8_t *payload = malloc(room);
	int count;

	require(unpacker && payload);
	size = ZSTD_compress(payload, room, content, size, 1);
	require(!ZSTD_isError(size));
	count = prof_unpack(unpacker, payload, size, PROF_UNPACK_ALL, &chunks);
	for (int i = 0; i < count; i++) {
		require(!((uintptr_t)chunks[i].payload % 16));
		prof_crc32c(0, chunks[i].payload, chunks[i].size);
		expanded += sizeof(struct prof_frame) + chunks[i].size;
	}
	require(expanded <= MIN(size * PROF_PACK_RATIO, PROF_MAX_PAYLOAD));
	require(prof_unpack(unpacker, payload, size, PROF_UNPACK_CHECKED,
			    &chunks) == count);
	require(prof_unpack(unpacker, payload, size, PROF_UNPACK_HEADS,
			    &chunks) == count ||
		count < 0);
	prof_unpacker_free(unpacker);
	free(payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *mended;

	if (size && *data != (uint8_t)*PROF_CAPTURE_MAGIC)
		unpack(data, size);
	mended = malloc(size + 1);
	require(mended);
	memcpy(mended, data, size);
	mend(mended, size);
	if (memcmp(mended, data, size) != 0)
		read_capture(data, size);
	read_capture(mended, size);
	free(mended);
	return 0;
}
