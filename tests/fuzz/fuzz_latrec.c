// SPDX-License-Identifier: MIT
/*
 * The latrec reader and the joins behind it. An input is a header's 128 bytes
 * and then records, without the padding between them. What lies past the
 * capacity is written over the ring between the reader's two passes.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <profring/schema.h>

#include "analysis/join.h"
#include "read/latrec_file.h"

#define HEADER sizeof(struct prof_latrec_header)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void put(int fd, const uint8_t *data, size_t size, off_t offset)
{
	require(pwrite(fd, data, size, offset) == (ssize_t)size);
}

static void check_timing(const struct prof_timing *timing)
{
	require(timing->p50_ns <= timing->p99_ns &&
		timing->p99_ns <= timing->max_ns);
}

static void join_ring(const struct prof_latrec_ring *ring)
{
	struct prof_join *join;
	struct prof_timings timings;
	size_t i, point, count;
	struct hop *hops;

	require(!prof_join_open(&join));
	require(!prof_join_add(join, ring) && !join_timings(join, &timings) &&
		!join_hops(join, &hops, &count));
	for (i = 0; i < count; i++)
		check_timing(&hops[i].timing);
	for (i = 0; i < timings.count; i++)
		for (point = 0; point < PROF_JOURNEY_POINTS; point++)
			check_timing(&timings.streams[i].stages[point]);
	free(hops);
	prof_timings_free(&timings);
	prof_join_close(join);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("ring", MFD_CLOEXEC);
	struct prof_latrec_ring ring;
	size_t used, i;

	put(fd, data, size < HEADER ? size : HEADER, 0);
	if (size > HEADER)
		put(fd, data + HEADER, size - HEADER, PROF_LATREC_HEADER_SIZE);
	if (prof_latrec_copy(fd, &ring)) {
		require(*prof_last_error() && !ring.stamps);
		close(fd);
		return 0;
	}

	used = HEADER + ring.header.capacity * sizeof(*ring.stamps);
	put(fd, data + used, size - used, PROF_LATREC_HEADER_SIZE);
	require(!prof_latrec_settle(fd, &ring));
	close(fd);

	require(ring.count + ring.discarded <= ring.header.capacity);
	require(!ring.overwritten_known || !ring.discarded);
	require(!ring.overwritten ||
		ring.overwritten + ring.count == ring.header.written);
	for (i = 0; i < ring.count; i++)
		require(ring.stamps[i].ns);
	join_ring(&ring);
	prof_latrec_free(&ring);
	return 0;
}
