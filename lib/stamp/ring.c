// SPDX-License-Identifier: MIT
/* Makes a stamp ring's file, and keeps its header. */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "stamp/ring.h"

#define SIZE_VARIABLE "LATREC_ENTRIES_LOG2"
#define DEFAULT_LOG2 16
#define MAX_ROLE 48 /* leaves room in the header's name for the thread id */
#define CACHE_LINE 128

_Static_assert(offsetof(struct prof_latrec_header, record_size) == 104 &&
		       sizeof(struct prof_latrec_header) == 128 &&
		       sizeof(struct prof_latrec_record) == 32,
	       "the latrec format is public");

const char *prof_stamp_default_dir(void)
{
	const char *dir = secure_getenv("PROFRING_LATREC_DIR");

	return dir && *dir ? dir : NULL;
}

/* Not toupper(): a variable's name must not depend on the locale. */
static char variable_char(char c)
{
	if (c >= 'a' && c <= 'z')
		return (char)(c - 'a' + 'A');
	if ((c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'))
		return c;
	return '_';
}

static int entries_log2(const char *role)
{
	char variable[sizeof(SIZE_VARIABLE "_") + MAX_ROLE];
	char *end = stpcpy(variable, SIZE_VARIABLE "_");
	const char *text;
	long value;

	while (*role)
		*end++ = variable_char(*role++);
	*end = '\0';

	text = secure_getenv(variable);
	if (!text || !*text) {
		variable[strlen(SIZE_VARIABLE)] = '\0';
		text = secure_getenv(variable);
	}
	if (!text || !*text)
		return DEFAULT_LOG2;
	value = strtol(text, &end, 10);
	if (*end || value < 1 || value > PROF_LATREC_MAX_LOG2)
		return prof_fail(-EINVAL, "%s=%s is not a number from 1 to %d",
				 variable, text, PROF_LATREC_MAX_LOG2);
	return (int)value;
}

/* The best of several rounds, since a preempted one says nothing. */
static uint32_t clock_read_ns(void)
{
	enum {
		ROUNDS = 8,
		READS = 32
	};
	uint64_t best = UINT32_MAX;
	int round, i;

	for (round = 0; round < ROUNDS; round++) {
		uint64_t start = prof_stamp_clock(CLOCK_MONOTONIC), end = start;

		for (i = 0; i < READS; i++)
			end = prof_stamp_clock(CLOCK_MONOTONIC);
		if ((end - start) / READS < best)
			best = (end - start) / READS;
	}
	return best;
}

static size_t file_size(uint64_t capacity)
{
	return PROF_LATREC_HEADER_SIZE +
	       capacity * sizeof(struct prof_latrec_record);
}

static int check_file_limit(size_t size)
{
	if (prof_file_size_allowed(size))
		return 0;
	return prof_fail(-EFBIG,
			 "a stamp ring of %zu bytes is over 'ulimit -f': raise that, or lower " SIZE_VARIABLE,
			 size);
}

/* Sets errno on failure. */
static bool map_file(struct prof_stamp_ring *ring, int fd)
{
	size_t size = file_size(ring->mask + 1);
	void *base;
	int err;

	/* With its blocks in place, a full disk cannot raise SIGBUS later. */
	err = posix_fallocate(fd, 0, (off_t)size);
	if (err) {
		errno = err;
		return false;
	}
	base = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return false;
	madvise(base, size, MADV_DONTFORK);

	/* Only a write takes the fault that a stamp would otherwise pay. */
	memset(base, 0, size);
	ring->header = base;
	ring->records = base + PROF_LATREC_HEADER_SIZE;
	return true;
}

static void write_header(struct prof_stamp_ring *ring, const char *role)
{
	struct prof_latrec_header *header = ring->header;

	header->magic = htole32(PROF_LATREC_MAGIC);
	header->version = htole32(PROF_LATREC_VERSION);
	header->capacity = htole64(ring->mask + 1);
	header->record_size = htole32(sizeof(*ring->records));
	header->clock_read_ns = htole32(clock_read_ns());
	header->open_mono_ns = htole64(prof_stamp_clock(CLOCK_MONOTONIC));
	header->open_real_ns = htole64(prof_stamp_clock(CLOCK_REALTIME));
	snprintf(header->name, sizeof(header->name), "%s.%d", role, gettid());
	prof_stamp_ring_beat(ring);
}

static int create_file(struct prof_stamp_ring *ring, const char *dir,
		       const char *role)
{
	char path[PATH_MAX - sizeof(".part")], part[PATH_MAX];
	int fd, err;

	if (snprintf(path, sizeof(path), "%s/%s.%d.latrec", dir, role,
		     gettid()) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	snprintf(part, sizeof(part), "%s.part", path);

	mkdir(dir, 0777);
	unlink(part);
	fd = open(part, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return -errno;
	if (!map_file(ring, fd)) {
		err = -errno;
		goto out;
	}
	write_header(ring, role);
	err = rename(part, path) ? -errno : 0;
	if (err)
		munmap(ring->header, file_size(ring->mask + 1));
out:
	if (err)
		unlink(part);
	close(fd);
	return err;
}

int prof_stamp_ring_create(const char *dir, const char *role,
			   struct prof_stamp_ring **result)
{
	struct prof_stamp_ring *ring;
	int log2, err;

	if (!role || !*role || strlen(role) > MAX_ROLE || strchr(role, '/'))
		return prof_fail(-EINVAL,
				 "a stamp ring's role has 1 to %d bytes and no '/', unlike '%s'",
				 MAX_ROLE, role ?: "");
	log2 = entries_log2(role);
	if (log2 < 0)
		return log2;
	err = check_file_limit(file_size(UINT64_C(1) << log2));
	if (err)
		return err;

	ring = aligned_alloc(CACHE_LINE, CACHE_LINE);
	if (!ring)
		return prof_fail(-ENOMEM, "out of memory for a stamp ring");
	*ring = (struct prof_stamp_ring){ .mask = (UINT64_C(1) << log2) - 1 };
	err = create_file(ring, dir, role);
	if (err) {
		free(ring);
		return prof_fail(err,
				 "cannot make the stamp ring %s/%s.%d.latrec: %s",
				 dir, role, gettid(), strerror(-err));
	}
	*result = ring;
	return 0;
}

/*
 * Readers trust the count if no stamp is later than the heartbeat. So the time
 * is read before the count, and stored after it.
 */
void prof_stamp_ring_beat(struct prof_stamp_ring *ring)
{
	struct prof_latrec_header *header = ring->header;
	uint64_t mono = prof_stamp_clock(CLOCK_MONOTONIC);
	uint64_t real = prof_stamp_clock(CLOCK_REALTIME);
	uint64_t written = __atomic_load_n(&ring->written, __ATOMIC_ACQUIRE);

	__atomic_store_n(&header->written, htole64(written), __ATOMIC_RELAXED);
	__atomic_store_n(&header->beat_real_ns, htole64(real),
			 __ATOMIC_RELAXED);
	__atomic_store_n(&header->beat_mono_ns, htole64(mono),
			 __ATOMIC_RELEASE);
}

void prof_stamp_ring_destroy(struct prof_stamp_ring *ring)
{
	prof_stamp_ring_beat(ring);
	munmap(ring->header, file_size(ring->mask + 1));
	free(ring);
}
