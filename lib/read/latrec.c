// SPDX-License-Identifier: MIT
#include <byteswap.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <profring/stage.h>

#include "base/error.h"
#include "read/latrec_file.h"

#if __BYTE_ORDER != __LITTLE_ENDIAN
#error "the latrec reader needs a little-endian machine"
#endif

#define SLOT_SIZE sizeof(struct prof_latrec_record)
#define CHUNK_SLOTS 1024
#define TIME_SAMPLES 31

static int fail_errno(int err)
{
	return prof_fail(-err, "%s", strerror(err));
}

/* Not mmap(): a file that shrinks must be an error, not a signal. */
static int read_at(int fd, void *to, size_t size, off_t offset)
{
	while (size) {
		ssize_t got = pread(fd, to, size, offset);

		if (got < 0)
			return fail_errno(errno);
		if (!got)
			return prof_fail(-EIO, "truncated while it was read");
		to += got;
		offset += got;
		size -= got;
	}
	return 0;
}

static int check_header(struct prof_latrec_ring *ring, uint64_t size)
{
	struct prof_latrec_header *header = &ring->header;
	uint64_t capacity = header->capacity;

	if (header->magic == bswap_32(PROF_LATREC_MAGIC))
		return prof_fail(-EBADMSG,
				 "byte-swapped: its writer had the other byte order");
	if (size >= sizeof(header->magic) && header->magic != PROF_LATREC_MAGIC)
		return prof_fail(-EBADMSG,
				 "not a latrec ring: its magic is 0x%08x",
				 header->magic);
	if (size < PROF_LATREC_HEADER_SIZE)
		return prof_fail(-EBADMSG,
				 "truncated: %" PRIu64 " bytes hold no header",
				 size);
	if (header->version < 1 || header->version > PROF_LATREC_VERSION)
		return prof_fail(-EBADMSG,
				 "version %u; only 1 and 2 can be read",
				 header->version);
	if (header->version == 1) {
		header->record_size = SLOT_SIZE;
		header->clock_read_ns = 0;
		header->beat_mono_ns = header->beat_real_ns = 0;
	}
	if (header->record_size != SLOT_SIZE)
		return prof_fail(-EBADMSG, "its records have %u bytes, not %zu",
				 header->record_size, SLOT_SIZE);
	if (!capacity || capacity & (capacity - 1))
		return prof_fail(-EBADMSG,
				 "its capacity, %" PRIu64
				 ", is no power of two",
				 capacity);
	if ((size - PROF_LATREC_HEADER_SIZE) / SLOT_SIZE < capacity)
		return prof_fail(-EBADMSG,
				 "truncated: it holds %" PRIu64 " of %" PRIu64
				 " records",
				 (size - PROF_LATREC_HEADER_SIZE) / SLOT_SIZE,
				 capacity);
	if (capacity > UINT64_C(1) << PROF_LATREC_MAX_LOG2)
		return prof_fail(-EBADMSG,
				 "%" PRIu64
				 " records are over the limit of 2^%d",
				 capacity, PROF_LATREC_MAX_LOG2);
	return 0;
}

static size_t chunk_slots(const struct prof_latrec_ring *ring)
{
	return ring->header.capacity < CHUNK_SLOTS ? ring->header.capacity :
						     CHUNK_SLOTS;
}

static int read_chunk(int fd, struct prof_latrec_ring *ring,
		      struct prof_latrec_record *to, size_t slot)
{
	int err = read_at(fd, to, chunk_slots(ring) * SLOT_SIZE,
			  (off_t)(PROF_LATREC_HEADER_SIZE + slot * SLOT_SIZE));

	if (err)
		prof_latrec_free(ring);
	return err;
}

/* Empty slots stay untouched, and so take no memory: a ring may have 8 GiB. */
static int copy_slots(int fd, struct prof_latrec_ring *ring)
{
	size_t chunk = chunk_slots(ring), slot, i;
	struct prof_latrec_record slots[CHUNK_SLOTS] = { 0 };

	for (slot = 0; slot < ring->header.capacity; slot += chunk) {
		int err = read_chunk(fd, ring, slots, slot);

		if (err)
			return err;
		for (i = 0; i < chunk; i++)
			if (slots[i].tag || slots[i].ns || slots[i].aux ||
			    slots[i].aux2)
				ring->stamps[slot + i] = slots[i];
	}
	return 0;
}

int prof_latrec_copy(int fd, struct prof_latrec_ring *ring)
{
	size_t size = sizeof(ring->header);
	struct stat file;
	int err;

	*ring = (struct prof_latrec_ring){ 0 };
	if (fstat(fd, &file))
		return fail_errno(errno);
	if (!S_ISREG(file.st_mode))
		return prof_fail(-EBADMSG,
				 "not a latrec ring: not a regular file");
	if ((uint64_t)file.st_size < size)
		size = file.st_size;
	err = read_at(fd, &ring->header, size, 0);
	err = err ?: check_header(ring, file.st_size);
	if (err)
		return err;

	ring->stamps = calloc(ring->header.capacity, SLOT_SIZE);
	if (!ring->stamps)
		return fail_errno(ENOMEM);
	return copy_slots(fd, ring);
}

static void discard(struct prof_latrec_ring *ring, size_t slot)
{
	ring->discarded += !!ring->stamps[slot].ns;
	ring->stamps[slot].ns = 0;
}

/*
 * The slot after a changed one goes too: the writer may have been held up in
 * the middle of it through both passes.
 */
static int discard_changed(int fd, struct prof_latrec_ring *ring)
{
	size_t capacity = ring->header.capacity, slot;
	size_t chunk = chunk_slots(ring);
	struct prof_latrec_record again[CHUNK_SLOTS];
	bool changed = false;

	for (slot = 0; slot < capacity; slot++) {
		int err = slot % chunk ? 0 : read_chunk(fd, ring, again, slot);
		bool follows = changed;

		if (err)
			return err;
		changed = memcmp(&again[slot % chunk], &ring->stamps[slot],
				 SLOT_SIZE) != 0;
		ring->changed |= changed;
		if (changed || follows)
			discard(ring, slot);
	}
	if (changed)
		discard(ring, 0);
	return 0;
}

struct survey {
	size_t filled, end; /* the slots in use, and one past the last */
	size_t newest;
	uint64_t oldest_ns, newest_ns;
};

static struct survey survey_slots(const struct prof_latrec_ring *ring)
{
	struct survey survey = { .oldest_ns = UINT64_MAX };
	size_t slot;

	for (slot = 0; slot < ring->header.capacity; slot++) {
		uint64_t ns = ring->stamps[slot].ns;

		if (!ns)
			continue;
		survey.filled++;
		survey.end = slot + 1;
		if (ns < survey.oldest_ns)
			survey.oldest_ns = ns;
		if (ns >= survey.newest_ns) {
			survey.newest_ns = ns;
			survey.newest = slot;
		}
	}
	return survey;
}

static uint64_t time_at(const struct prof_latrec_ring *ring, uint64_t index)
{
	return ring->stamps[index & (ring->header.capacity - 1)].ns;
}

/* Whether @ns is later than most of the ring, going by a sample of it. */
static bool is_recent(const struct prof_latrec_ring *ring, uint64_t ns)
{
	unsigned int i, earlier = 0, written = 0;

	for (i = 0; i < TIME_SAMPLES; i++) {
		uint64_t other =
			time_at(ring, ring->header.capacity * i / TIME_SAMPLES);

		written += !!other;
		earlier += other && other < ns;
	}
	return 2 * earlier > written;
}

/*
 * With no count to go by, the oldest stamp follows the latest time, after any
 * that were written later still but carry an earlier time.
 */
static size_t guess_head(const struct prof_latrec_ring *ring,
			 const struct survey *survey)
{
	size_t capacity = ring->header.capacity, head = survey->newest + 1;

	while (head < survey->newest + capacity &&
	       (time_at(ring, head) == survey->newest_ns ||
		is_recent(ring, time_at(ring, head))))
		head++;
	return head & (capacity - 1);
}

/* Whether the header's count of a full ring is the final one. */
static bool count_holds(const struct prof_latrec_ring *ring,
			const struct survey *survey, size_t guess)
{
	const struct prof_latrec_header *header = &ring->header;
	uint64_t written = header->written, beat = header->beat_mono_ns;
	bool agrees = (written & (header->capacity - 1)) == guess;

	if (ring->changed || survey->filled < header->capacity ||
	    written < header->capacity)
		return false;
	if (!beat)
		return agrees ||
		       time_at(ring, written - 1) > time_at(ring, written);
	/* If every stamp is later than the beat, whole laps may be missing. */
	return beat >= survey->newest_ns ||
	       (agrees && beat >= survey->oldest_ns);
}

/* Finds the oldest slot, and how many stamps came before it. */
static size_t find_head(struct prof_latrec_ring *ring)
{
	const struct prof_latrec_header *header = &ring->header;
	struct survey survey = survey_slots(ring);
	size_t guess;

	if (!ring->discarded && survey.filled == survey.end &&
	    survey.end < header->capacity) {
		/* One empty slot may be a stamp half written, on any lap. */
		ring->overwritten_known = header->written <= survey.filled &&
					  (survey.end + 1 < header->capacity ||
					   header->written == survey.filled);
		return 0;
	}
	guess = guess_head(ring, &survey);
	if (!count_holds(ring, &survey, guess))
		return guess;
	ring->overwritten_known = true;
	ring->overwritten = header->written - header->capacity;
	return header->written & (header->capacity - 1);
}

static void reverse(struct prof_latrec_record *stamps, size_t count)
{
	size_t i;

	for (i = 0; i < count / 2; i++) {
		struct prof_latrec_record stamp = stamps[i];

		stamps[i] = stamps[count - 1 - i];
		stamps[count - 1 - i] = stamp;
	}
}

/* Gives the points before a peek their own ids and times, and its position. */
static void restore_earlier(struct prof_latrec_ring *ring)
{
	const uint64_t shift = PROF_POINT_EARLIER_BASE - PROF_POINT_STAMP_BASE;
	const struct prof_latrec_record *peek = NULL;

	for (size_t i = ring->count; i--;) {
		struct prof_latrec_record *stamp = &ring->stamps[i];
		unsigned int point =
			prof_latrec_stage(stamp) - PROF_POINT_STAMP_BASE;

		if (point == PROF_POINT_PEEK)
			peek = stamp;
		if (point - shift >= PROF_POINT_PEEK || !peek || !stamp->aux2 ||
		    prof_latrec_seq(peek) != prof_latrec_seq(stamp) ||
		    peek->aux != stamp->aux)
			continue;
		stamp->tag -= shift << PROF_LATREC_STAGE_SHIFT;
		stamp->ns = stamp->aux2;
		stamp->aux2 = peek->aux2;
	}
}

int prof_latrec_settle(int fd, struct prof_latrec_ring *ring)
{
	size_t capacity = ring->header.capacity, head, slot;
	struct prof_latrec_record *kept;
	int err = discard_changed(fd, ring);

	if (err)
		return err;

	/* Three reversals rotate the ring in place. */
	head = find_head(ring);
	if (head) {
		reverse(ring->stamps, head);
		reverse(ring->stamps + head, capacity - head);
		reverse(ring->stamps, capacity);
	}
	for (slot = 0; slot < capacity; slot++)
		if (ring->stamps[slot].ns)
			ring->stamps[ring->count++] = ring->stamps[slot];

	restore_earlier(ring);

	kept = reallocarray(ring->stamps, ring->count + 1, SLOT_SIZE);
	if (kept)
		ring->stamps = kept;
	return 0;
}

int prof_latrec_read(const char *path, struct prof_latrec_ring *ring)
{
	/* A FIFO is refused below, rather than waited for. */
	int err, fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	*ring = (struct prof_latrec_ring){ 0 };
	if (fd < 0)
		return fail_errno(errno);
	err = prof_latrec_copy(fd, ring);
	if (!err)
		err = prof_latrec_settle(fd, ring);
	close(fd);
	return err;
}

void prof_latrec_free(struct prof_latrec_ring *ring)
{
	free(ring->stamps);
	ring->stamps = NULL;
	ring->count = 0;
}
