// SPDX-License-Identifier: MIT
#include "support/footprint.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>

#include "support/live.h"

#define CACHED_BYTES (128 << 10)

static size_t count_entries(const char *path)
{
	DIR *dir = opendir(path);
	size_t count = 0;

	assert_non_null(dir);
	while (readdir(dir))
		count++;
	closedir(dir);
	return count;
}

static size_t count_shared_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t count = 0;
	char mode[5];

	assert_non_null(maps);
	while (fscanf(maps, "%*s %4s%*[^\n]", mode) == 1)
		count += mode[3] == 's';
	fclose(maps);
	return count;
}

struct footprint footprint(void)
{
	struct footprint now = {
		.descriptors = count_entries("/proc/self/fd"),
		.threads = count_entries("/proc/self/task"),
		.shared_mappings = count_shared_mappings(),
	};
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	const struct mallinfo2 heap = mallinfo2();

	now.heap = heap.uordblks + heap.hblkhd;
#endif
	return now;
}

void assert_footprint(const struct footprint *before)
{
	struct footprint now;

	eventually((now = footprint()).threads <= before->threads);
	assert_int_equal(now.descriptors, before->descriptors);
	assert_int_equal(now.shared_mappings, before->shared_mappings);
	assert_in_range(now.heap, 0, before->heap + CACHED_BYTES);
}
