// SPDX-License-Identifier: MIT
/* One stream to disk: as a capture, packed or not, or by a collector that calls write(). */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/rig.h"

#define POOL (4U << 20)

struct task {
	uint64_t start;
	uint64_t end;
	uint64_t number;
	uint32_t name;
	uint32_t spare;
};

static const struct prof_field task_fields[] = {
	PROF_FIELD(struct task, start, PROF_U64, PROF_ROLE_TIME),
	PROF_FIELD(struct task, end, PROF_U64, PROF_ROLE_END),
	PROF_FIELD(struct task, number, PROF_U64, PROF_ROLE_NONE),
	PROF_FIELD(struct task, name, PROF_U32, PROF_ROLE_NAME),
};

/* How long compression takes depends on what it is given. */
static void send_tasks(struct prof_lane *lane, uint64_t records)
{
	uint64_t now = bench_now_ns(), random = 1;

	for (uint64_t i = 0; i < records; i++) {
		struct task task = { .number = i };

		random = random * 6364136223846793005ULL +
			 1442695040888963407ULL;
		task.start = now + (random >> 54);
		task.end = task.start + (random >> 40 & 0x3fff);
		task.name = random >> 37 & 7;
		now = task.end;
		*(struct task *)rig_reserve(lane) = task;
		prof_commit(lane);
	}
}

static int write_plain(void *fd, const struct prof_buffer *buffer)
{
	ssize_t size = (ssize_t)buffer->count * buffer->record_size;

	return write(*(int *)fd, buffer->records, size) == size ? 0 : -1;
}

int main(int argc, char **argv)
{
	uint64_t size, records, start, i;
	double bytes, seconds;
	struct stat status;
	bool packed;
	const char *via;
	struct rig rig;
	char path[32];
	int fd;

	bench_init(argc, argv);
	via = bench_word("via", "capture");
	size = bench_number("size", 32768);
	records = bench_number("records", 8000000);
	fd = open(bench_word("folder", "build/bench"),
		  O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		bench_fail("cannot make a file: %m");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

	rig_configure(&rig, 1, 1, POOL / 2 / size, size);
	if (!strcmp(via, "write")) {
		rig.config.collect = write_plain;
		rig.config.context = &fd;
	} else {
		rig.config.output = path;
		rig.config.flags |= PROF_STREAM_OVERWRITE;
	}
	packed = !strcmp(via, "packed");
	if (packed) {
		rig.config.flags |= PROF_STREAM_COMPRESS;
		rig.kind.fields = task_fields;
		rig.kind.nr_fields = sizeof(task_fields) / sizeof(*task_fields);
	}
	bench_pin_to_host();
	rig_open(&rig);
	bench_pin_to_device();
	start = bench_now_ns();
	rig_begin(&rig, 1);
	if (packed)
		send_tasks(rig.lanes, records);
	for (i = 0; !packed && i < records; i++) {
		*(uint64_t *)rig_reserve(rig.lanes) = i;
		prof_commit(rig.lanes);
	}
	rig_end(&rig, 1);
	rig_finish(&rig, 1);
	seconds = (double)(bench_now_ns() - start) / NS_PER_S;
	bytes = (double)(records * rig.kind.record_size);
	bench_metric("mib_per_s", bytes / (1 << 20) / seconds);
	bench_metric("million_per_s", (double)records / 1e6 / seconds);
	via = rig_info(&rig).output ? "capture" : "write";
	rig_close(&rig);
	/* The random bits of a task take over three bytes, however packed. */
	if (fstat(fd, &status) ||
	    (double)status.st_size < (packed ? 3 * (double)records : bytes))
		bench_fail("the file is short");
	bench_metric("shrinks", bytes / (double)status.st_size);
	bench_fact("via", (double)status.st_size < bytes ? "packed" : via);
	return bench_finish((double)records, "record");
}
