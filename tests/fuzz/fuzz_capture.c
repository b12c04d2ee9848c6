// SPDX-License-Identifier: MIT
/*
 * The capture reader, and the report and exports behind it. An input is read as
 * it is, and again with its checksums mended, so that nonsense gets past them.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/format.h"
#include "analysis/summary.h"
#include "output/export.h"
#include "output/ledger.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerInitialize(int *argc, char ***argv);

/* Keeps the commands' remarks out of the log. The fuzzer has its own stream. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	stderr = fopen("/dev/null", "we");
	return !stderr;
}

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

static void use(struct export_job *job)
{
	uint64_t unclaimed = 0;
	const struct prof_walk walk = { sizeof(walk), count_buffer, check_run,
					&unclaimed };
	struct summary summary;
	json_t *document;

	require(!input_walk(&job->input, &walk) && !unclaimed);
	require(!summary_make(&summary, &job->input));
	document = summary_json(&summary);
	require(document);
	json_decref(document);
	summary_free(&summary);
	require(!export_perfetto(job) && !export_chrome(job));
	job->kind = prof_reader_stream(job->input.reader, 0)->kinds[0].name;
	if (prof_reader_info(job->input.reader)->streams == 1)
		export_csv(job);
}

static void read_capture(const uint8_t *data, size_t size)
{
	struct export_job job = { .output = "/dev/null" };
	int fd = memfd_create("capture", 0);
	char path[32];
	const char *const paths[] = { path };

	require(write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (!prof_reader_open(paths, 1, NULL, &job.input.reader)) {
		use(&job);
		input_close(&job.input);
	}
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *mended = malloc(size + 1);

	require(mended);
	memcpy(mended, data, size);
	mend(mended, size);
	if (memcmp(mended, data, size) != 0)
		read_capture(data, size);
	read_capture(mended, size);
	free(mended);
	return 0;
}
