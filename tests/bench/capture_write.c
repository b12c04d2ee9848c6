// SPDX-License-Identifier: MIT
/* One stream to disk: as a capture, or by a collector that calls write(). */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/rig.h"

#define POOL (4U << 20)

static int write_plain(void *fd, const struct prof_buffer *buffer)
{
	ssize_t size = (ssize_t)buffer->count * buffer->record_size;

	return write(*(int *)fd, buffer->records, size) == size ? 0 : -1;
}

int main(int argc, char **argv)
{
	uint64_t size, records, start, i;
	struct stat status;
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
	bench_pin_to_host();
	rig_open(&rig);
	bench_pin_to_device();
	start = bench_now_ns();
	rig_begin(&rig, 1);
	for (i = 0; i < records; i++) {
		*(uint64_t *)rig_reserve(rig.lanes) = i;
		prof_commit(rig.lanes);
	}
	rig_end(&rig, 1);
	rig_finish(&rig, 1);
	bench_metric("mib_per_s", (double)(records * rig.kind.record_size) /
					  (1 << 20) * NS_PER_S /
					  (double)(bench_now_ns() - start));
	bench_fact("via", rig_info(&rig).output ? "capture" : "write");
	rig_close(&rig);
	if (fstat(fd, &status) ||
	    (uint64_t)status.st_size < records * rig.kind.record_size)
		bench_fail("the file is short");
	return bench_finish((double)records, "record");
}
