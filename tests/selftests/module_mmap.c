// SPDX-License-Identifier: GPL-2.0
/*
 * Who may map what, on every kind of memory, before and after its device goes.
 * And wait descriptors.
 *
 * vm-modules: brd
 * vm-load: profring
 * vm-load: mock_provider
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "support/mock.h"

enum backing {
	HOST,
	PAGES, /* of a dma-buf stream */
	DIRECT, /* for a device with no IOMMU, which on arm64 does not snoop */
	IOMMU,
	COPY, /* the host's side of a copy link */
};

FIXTURE(stream)
{
	struct node_stream s, other;
	/* Of the pool. Only a CPU's may be written, but the host area always. */
	int pool_prot;
};

FIXTURE_VARIANT(stream)
{
	enum backing backing;
	bool unplugged;
};

FIXTURE_VARIANT_ADD(stream, host){ HOST };
FIXTURE_VARIANT_ADD(stream, pages){ PAGES };
FIXTURE_VARIANT_ADD(stream, direct){ DIRECT };
FIXTURE_VARIANT_ADD(stream, iommu){ IOMMU };
FIXTURE_VARIANT_ADD(stream, copy){ COPY };
FIXTURE_VARIANT_ADD(stream, direct_unplugged){ DIRECT, true };
FIXTURE_VARIANT_ADD(stream, iommu_unplugged){ IOMMU, true };
FIXTURE_VARIANT_ADD(stream, copy_unplugged){ COPY, true };

/* Two streams, whose host areas have several pages. */
static int open_streams(FIXTURE_DATA(stream) * self, enum backing backing)
{
	const char *node = backing >= DIRECT ? MOCK_NODE : HOST_NODE;
	const uint32_t flags = backing == PAGES ? PROF_CREATE_DMABUF : 0;
	struct prof_shape shape = node_shape();
	int err = 0;

	shape.flags = backing == COPY ? PROF_SHAPE_COPY : 0;
	shape.pool_size = 256 << 10;
	shape.kind[0].lanes = 128;
	self->pool_prot = backing >= DIRECT ? PROT_READ : RW;
	if (backing >= DIRECT)
		err = mock_unplug() ?: mock_set("plug", MOCK_FEATURES);
	if (backing == IOMMU)
		err = err ?: mock_plug_card();
	err = err ?: node_stream_open(&self->s, node, &shape, flags);
	return err ?: node_stream_open(&self->other, node, &shape, flags);
}

FIXTURE_SETUP(stream)
{
	ASSERT_EQ(0, open_streams(self, variant->backing));
	if (variant->backing == IOMMU)
		ASSERT_EQ(0, access(CARD_SYSFS "/iommu_group", F_OK));
	ASSERT_LE(4 * PAGE, self->s.layout.area[PROF_AREA_HOST].size);
	if (variant->unplugged)
		ASSERT_EQ(0, mock_unplug());
}

FIXTURE_TEARDOWN(stream)
{
	close(self->s.fd);
	close(self->other.fd);
}

/* How much of an area can be mapped at once. */
static size_t area_size(const struct node_stream *s, uint32_t area)
{
	return area == PROF_AREA_POOL ? s->chunk.length :
					s->layout.area[area].size;
}

static int area_prot(FIXTURE_DATA(stream) * self, uint32_t area)
{
	if (area == PROF_AREA_PRODUCER || area == PROF_AREA_POOL)
		return self->pool_prot;
	return area == PROF_AREA_LAYOUT ? PROT_READ : RW;
}

static void *map_area(FIXTURE_DATA(stream) * self, uint32_t area)
{
	return node_map(self->s.fd, self->s.layout.area[area].offset,
			area_size(&self->s, area), area_prot(self, area));
}

TEST_F(stream, new_memory_is_zero_even_when_it_is_reused)
{
	uint32_t round, area;

	for (round = 0; round < 2; round++) {
		for (area = PROF_AREA_HOST; area < PROF_AREAS; area++) {
			const size_t size = area_size(&self->s, area);
			uint8_t *at = map_area(self, area);

			ASSERT_NE(NULL, at);
			ASSERT_TRUE(!*at && !memcmp(at, at + 1, size - 1));
			if (area_prot(self, area) == RW)
				memset(at, 0xa5, size);
			munmap(at, size);
		}
		close(self->s.fd);
		close(self->other.fd);
		ASSERT_EQ(0, open_streams(self, variant->backing));
		if (variant->unplugged)
			ASSERT_EQ(0, mock_unplug());
	}
}

TEST_F(stream, what_another_party_writes_cannot_be_written)
{
	const int mem = open("/proc/self/mem", O_RDWR);
	const uint32_t junk = 1;
	uint32_t area, *at, word;

	ASSERT_LE(0, mem);
	for (area = 0; area < PROF_AREAS; area++) {
		if (area_prot(self, area) == RW)
			continue;
		EXPECT_EQ(-EPERM, node_try_map(self->s.fd,
					       self->s.layout.area[area].offset,
					       PAGE, RW));
		at = map_area(self, area);
		ASSERT_NE(NULL, at);
		word = *at;
		EXPECT_EQ(-1, mprotect(at, PAGE, RW));
		EXPECT_EQ(EACCES, errno);
		EXPECT_EQ(-1, pwrite(mem, &junk, sizeof(junk), (uintptr_t)at));
		EXPECT_EQ(-1, read(node_open("/dev/zero"), at, sizeof(*at)));
		EXPECT_EQ(word, *at);
	}
}

TEST_F(stream, the_layout_shows_no_address)
{
	const size_t size = self->s.layout.area[PROF_AREA_LAYOUT].size;
	struct prof_layout *layout = node_map(self->s.fd, 0, size, PROT_READ);
	uint32_t i;

	ASSERT_NE(NULL, layout);
	EXPECT_EQ(self->s.id, layout->id);
	EXPECT_EQ(16, layout->buffers);
	ASSERT_EQ(4, layout->chunks);
	for (i = 0; i < layout->chunks; i++)
		EXPECT_EQ(0, prof_layout_chunks(layout)[i].address);
	EXPECT_EQ(AREA(POOL), prof_layout_chunks(layout)[3].offset);
	EXPECT_EQ(15 * 4096, prof_layout_places(layout)[15].offset);
}

TEST_F(stream, each_area_has_pages_of_its_own)
{
	uint32_t *word[PROF_AREAS];
	uint32_t i;

	for (i = PROF_AREA_HOST; i < PROF_AREAS; i++) {
		word[i] = map_area(self, i);
		ASSERT_NE(NULL, word[i]);
		if (area_prot(self, i) == RW)
			*word[i] = i;
	}
	for (i = PROF_AREA_HOST; i < PROF_AREAS; i++)
		EXPECT_EQ(area_prot(self, i) == RW ? i : 0, *word[i]);
}

TEST_F(stream, part_of_a_chunk_maps_the_right_pages)
{
	uint8_t *all = map_area(self, PROF_AREA_HOST);
	uint8_t *part = node_map(self->s.fd, AREA(HOST) + 2 * PAGE, PAGE, RW);

	ASSERT_TRUE(all && part);
	/* This splits the mapping before its first fault. */
	ASSERT_EQ(0, munmap(all, PAGE));
	all[2 * PAGE] = 42;
	EXPECT_EQ(42, *part);
	EXPECT_EQ(0, all[PAGE] | all[3 * PAGE]);
}

TEST_F(stream, one_fault_maps_a_whole_chunk)
{
	const volatile uint8_t *pool = map_area(self, PROF_AREA_POOL);
	const size_t size = self->s.chunk.length, page = PAGE;
	struct rusage before, after;
	size_t at;

	ASSERT_NE(NULL, pool);
	ASSERT_EQ(0, pool[size / 2]);
	getrusage(RUSAGE_THREAD, &after);
	getrusage(RUSAGE_THREAD, &before);
	for (at = 0; at < size; at += page)
		(void)pool[at];
	getrusage(RUSAGE_THREAD, &after);
	EXPECT_GT(2, after.ru_minflt - before.ru_minflt);
}

TEST_F(stream, streams_share_nothing)
{
	uint8_t *mine = map_area(self, PROF_AREA_HOST);
	uint8_t *theirs = node_map(self->other.fd, AREA(HOST), PAGE, RW);

	ASSERT_TRUE(mine && theirs);
	*mine = 1;
	EXPECT_EQ(0, *theirs);
	EXPECT_GT(self->other.id, self->s.id);
}

TEST_F(stream, a_mapping_stays_inside_one_chunk)
{
	const uint64_t end = prof_layout_end(&self->s.layout, PROF_AREA_NOTES);
	const size_t size = self->s.chunk.length;
	const int fd = self->s.fd;

	EXPECT_EQ(-EINVAL, node_try_map(fd, AREA(HOST) - PAGE, 2 * PAGE, RW));
	EXPECT_EQ(-EINVAL, node_try_map(fd, AREA(POOL), size + PAGE, RW));
	EXPECT_EQ(-EINVAL, node_try_map(fd, AREA(POOL) + size, PAGE, RW));
	EXPECT_EQ(-EINVAL, node_try_map(fd, AREA(NOTES) - PAGE, 2 * PAGE, RW));
	EXPECT_EQ(-EINVAL, node_try_map(fd, end - PAGE, 2 * PAGE, RW));
	EXPECT_EQ(-EINVAL, node_try_map(fd, end, PAGE, RW));
	EXPECT_EQ(-EINVAL, node_try_map(fd, 1ULL << 62, PAGE, RW));
}

TEST_F(stream, a_mapping_is_shared_and_cannot_be_stretched)
{
	void *at = node_map(self->s.fd, AREA(HOST), PAGE, RW);

	ASSERT_NE(NULL, at);
	EXPECT_EQ(MAP_FAILED, mremap(at, PAGE, 64 * PAGE, MREMAP_MAYMOVE));
	EXPECT_EQ(EFAULT, errno);
	EXPECT_EQ(MAP_FAILED,
		  mmap(NULL, PAGE, RW, MAP_PRIVATE, self->s.fd, AREA(POOL)));
	EXPECT_EQ(EINVAL, errno);
}

/* Returns the first way in which the page could be pinned, or "". */
static const char *pin(void *address, int prot)
{
	struct iovec page = { address, PAGE }, local = { malloc(PAGE), PAGE };
	struct io_uring_params params = { 0 };
	const int ring = syscall(SYS_io_uring_setup, 1, &params);
	int fds[2];

	if (ring < 0 || pipe(fds) || writev(fds[1], &page, 1) != (ssize_t)PAGE)
		return "set-up";
	if (vmsplice(fds[1], &page, 1, 0) >= 0 || errno != EFAULT)
		return "vmsplice";
	if (process_vm_readv(getpid(), &local, 1, &page, 1, 0) >= 0 ||
	    (errno != EFAULT && errno != ENOSYS))
		return "process_vm_readv";
	if (prot == RW && (syscall(SYS_io_uring_register, ring,
				   IORING_REGISTER_BUFFERS, &page, 1) >= 0 ||
			   errno != EFAULT))
		return "io_uring";
	return "";
}

/* The write in pin() makes the page present, which is all that fast GUP asks. */
TEST_F(stream, pages_cannot_be_pinned_past_their_charge)
{
	uint32_t area;

	for (area = 0; area < PROF_AREAS; area++) {
		void *at = map_area(self, area);

		ASSERT_NE(NULL, at);
		EXPECT_STREQ("", pin(at, area_prot(self, area)));
	}
}

TEST_F(stream, direct_io_cannot_pin_them_either)
{
	uint8_t *at = map_area(self, PROF_AREA_HOST);
	int disk;

	if (access("/dev/ram0", F_OK) && shell("modprobe -q brd rd_nr=1"))
		SKIP(return, "this kernel has no RAM disks");
	disk = open("/dev/ram0", O_RDWR | O_DIRECT);
	ASSERT_TRUE(at && disk >= 0);
	*at = 1;
	EXPECT_EQ(-1, write(disk, at, PAGE));
	EXPECT_EQ(EFAULT, errno);
}

/* A departure leaves alone the streams of the host device. */
TEST_F(stream, a_mapping_keeps_its_bytes_and_rules_when_the_device_goes)
{
	uint32_t *used = map_area(self, PROF_AREA_HOST);
	uint32_t *unused = map_area(self, PROF_AREA_HOST);
	struct prof_layout *layout = map_area(self, PROF_AREA_LAYOUT);

	ASSERT_TRUE(used && unused && layout);
	*used = layout->buffers;
	EXPECT_EQ(-1, madvise(used, PAGE, MADV_DONTNEED));
	ASSERT_EQ(0, mock_unplug());
	EXPECT_EQ(16, (*unused)++);
	EXPECT_EQ(17, *used);
	EXPECT_STREQ("", pin(used, RW));
	EXPECT_STREQ("", pin(layout, PROT_READ));
	EXPECT_EQ(-1, mprotect(layout, PAGE, RW));
}

TEST_F(stream, a_mapping_is_cached_unless_its_device_does_not_snoop)
{
	uint32_t *word = map_area(self, PROF_AREA_HOST);
	struct mock_caching caching = { .address = (uintptr_t)word };
	const bool coherent = variant->backing >= DIRECT && !variant->unplugged;
	struct node_stream asker = self->s;

	ASSERT_NE(NULL, word);
	*word = 1;
	if (!coherent) {
		ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
		ASSERT_EQ(0, node_stream_open(&asker, MOCK_NODE, NULL, 0));
	}
	ASSERT_EQ(0, node_command(asker.fd, MOCK_CACHING, &caching,
				  sizeof(caching)));
	EXPECT_EQ(coherent && !caching.snoops, caching.uncached);
}

TEST_F(stream, a_forked_child_has_no_mapping)
{
	void *at = map_area(self, PROF_AREA_HOST);
	int status;

	ASSERT_NE(NULL, at);
	EXPECT_EQ(-1, madvise(at, PAGE, MADV_DOFORK));
	if (!fork())
		_exit(mprotect(at, PAGE, PROT_READ) ? errno : 0);
	wait(&status);
	EXPECT_EQ(ENOMEM, WEXITSTATUS(status));
}

TEST_F(stream, a_mapping_outlives_its_descriptor)
{
	uint32_t *word = node_map(self->s.fd, AREA(HOST), PAGE, RW);
	int fd = node_open(HOST_NODE);

	ASSERT_NE(NULL, word);
	close(self->s.fd);
	close(self->other.fd);
	*word = 7;
	EXPECT_EQ(1, node_count(fd));
	munmap(word, PAGE);
	EXPECT_EQ(0, node_count(fd));
}

FIXTURE(bell)
{
	struct node_stream s;
};

FIXTURE_VARIANT(bell)
{
	uint32_t flags;
};

FIXTURE_VARIANT_ADD(bell, coherent){ 0 };
FIXTURE_VARIANT_ADD(bell, pages){ PROF_CREATE_DMABUF };

FIXTURE_SETUP(bell)
{
	ASSERT_EQ(0,
		  node_stream_open(&self->s, HOST_NODE, NULL, variant->flags));
}

FIXTURE_TEARDOWN(bell)
{
	close(self->s.fd);
}

TEST_F(bell, a_doorbell_wakes_its_own_shard_until_it_is_read)
{
	int first = node_wait_fd(self->s.fd, 0);
	int second = node_wait_fd(self->s.fd, 1);
	uint64_t count = 1;

	EXPECT_EQ(0, node_poll(second, 0));
	EXPECT_EQ(-1, read(second, &count, sizeof(count)));
	EXPECT_EQ(EAGAIN, errno);
	EXPECT_EQ(8, write(second, &count, sizeof(count)));
	EXPECT_EQ(8, write(second, &count, sizeof(count)));
	EXPECT_EQ(0, node_poll(first, 0));
	EXPECT_EQ(POLLIN, node_poll(second, 0));
	EXPECT_EQ(-1, read(second, &count, 4));
	EXPECT_EQ(EINVAL, errno);
	EXPECT_EQ(8, read(second, &count, sizeof(count)));
	EXPECT_EQ(2, count);
	EXPECT_EQ(0, node_poll(second, 0));
}

TEST_F(bell, the_watcher_rings_for_a_change_unless_it_rests)
{
	const size_t size = self->s.layout.area[PROF_AREA_PRODUCER].size;
	uint8_t *area = node_map(self->s.fd, AREA(PRODUCER), size, RW);
	int first = node_wait_fd(self->s.fd, 0);
	int second = node_wait_fd(self->s.fd, 1);
	struct prof_queue_words *words;
	uint64_t count;

	ASSERT_NE(NULL, area);
	words = (void *)(area + self->s.layout.tails + PROF_INDEX_STRIDE);
	ASSERT_EQ(0, node_watch(self->s.fd, 1000000));
	EXPECT_EQ(0, node_poll(second, 20));
	words->tail = 5;
	EXPECT_EQ(POLLIN, node_poll(second, 20000));
	EXPECT_EQ(8, read(second, &count, sizeof(count)));
	EXPECT_EQ(0, node_poll(first, 0));

	ASSERT_EQ(0, node_watch(self->s.fd, 0));
	words->ends = 1;
	EXPECT_EQ(0, node_poll(second, 20));
	ASSERT_EQ(0, node_watch(self->s.fd, 1000000));
	EXPECT_EQ(POLLIN, node_poll(second, 20000));
}

TEST(a_descriptor_with_no_role_maps_nothing)
{
	EXPECT_EQ(-EBADFD,
		  node_try_map(node_open(HOST_NODE), 0, PAGE, PROT_READ));
}

TEST_HARNESS_MAIN
