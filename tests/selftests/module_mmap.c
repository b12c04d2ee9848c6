// SPDX-License-Identifier: GPL-2.0
/*
 * Who may map what, and wait descriptors.
 *
 * vm-load: profring
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "support/node.h"

FIXTURE(stream)
{
	struct node_stream s;
};

FIXTURE_VARIANT(stream)
{
	uint32_t flags;
};

FIXTURE_VARIANT_ADD(stream, coherent){ 0 };
FIXTURE_VARIANT_ADD(stream, pages){ PROF_CREATE_DMABUF };

FIXTURE_SETUP(stream)
{
	ASSERT_EQ(0,
		  node_stream_open(&self->s, HOST_NODE, NULL, variant->flags));
}

FIXTURE_TEARDOWN(stream)
{
	close(self->s.fd);
}

TEST_F(stream, new_memory_is_zero_even_when_it_is_reused)
{
	const size_t size = self->s.chunk.length;
	int round;
	size_t i;

	for (round = 0; round < 4; round++) {
		uint8_t *pool = node_map(self->s.fd, AREA(POOL), size, RW);

		ASSERT_NE(NULL, pool);
		for (i = 0; i < size; i++)
			ASSERT_EQ(0, pool[i]);
		memset(pool, 0xa5, size);
		munmap(pool, size);
		close(self->s.fd);
		ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL,
					      variant->flags));
	}
}

TEST_F(stream, the_layout_cannot_be_written)
{
	const uint32_t junk = 0;
	struct prof_layout *layout;
	int mem;

	EXPECT_EQ(-EPERM, node_try_map(self->s.fd, 0, PAGE, RW));
	layout = node_map(self->s.fd, 0, PAGE, PROT_READ);
	ASSERT_NE(NULL, layout);
	EXPECT_EQ(-1, mprotect(layout, PAGE, RW));
	EXPECT_EQ(EACCES, errno);
	mem = open("/proc/self/mem", O_RDWR);
	ASSERT_LE(0, mem);
	EXPECT_EQ(-1, pwrite(mem, &junk, sizeof(junk), (uintptr_t)layout));
	EXPECT_EQ(PROF_LAYOUT_MAGIC, layout->magic);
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
		word[i] = node_map(self->s.fd, self->s.layout.area[i].offset,
				   PAGE, RW);
		ASSERT_NE(NULL, word[i]);
		*word[i] = i;
	}
	for (i = PROF_AREA_HOST; i < PROF_AREAS; i++)
		EXPECT_EQ(i, *word[i]);
}

TEST_F(stream, part_of_a_chunk_maps_the_right_pages)
{
	uint8_t *all = node_map(self->s.fd, AREA(POOL), 4 * PAGE, RW);
	uint8_t *part = node_map(self->s.fd, AREA(POOL) + 2 * PAGE, PAGE, RW);

	ASSERT_TRUE(all && part);
	all[2 * PAGE] = 42;
	EXPECT_EQ(42, *part);
}

TEST_F(stream, streams_share_nothing)
{
	struct node_stream other;
	uint8_t *mine, *theirs;

	ASSERT_EQ(0, node_stream_open(&other, HOST_NODE, NULL, variant->flags));
	mine = node_map(self->s.fd, AREA(POOL), PAGE, RW);
	theirs = node_map(other.fd, AREA(POOL), PAGE, RW);
	ASSERT_TRUE(mine && theirs);
	*mine = 1;
	EXPECT_EQ(0, *theirs);
	EXPECT_GT(other.id, self->s.id);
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

TEST_F(stream, pages_cannot_be_pinned_past_their_charge)
{
	struct iovec page = { node_map(self->s.fd, AREA(POOL), PAGE, RW),
			      PAGE };
	int fds[2];

	ASSERT_NE(NULL, page.iov_base);
	ASSERT_EQ(0, pipe(fds));
	EXPECT_EQ(-1, vmsplice(fds[1], &page, 1, 0));
	EXPECT_EQ(EFAULT, errno);
	EXPECT_EQ(PAGE, writev(fds[1], &page, 1));
}

TEST_F(stream, a_forked_child_has_no_mapping)
{
	void *at = node_map(self->s.fd, AREA(POOL), PAGE, RW);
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
	uint32_t *word = node_map(self->s.fd, AREA(POOL), PAGE, RW);
	int fd = node_open(HOST_NODE);

	ASSERT_NE(NULL, word);
	close(self->s.fd);
	*word = 7;
	EXPECT_EQ(1, node_count(fd));
	munmap(word, PAGE);
	EXPECT_EQ(0, node_count(fd));
}

TEST_F(stream, a_doorbell_wakes_its_own_shard_until_it_is_read)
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

TEST_F(stream, the_watcher_rings_for_a_change_unless_it_rests)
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
