// SPDX-License-Identifier: GPL-2.0
/*
 * The module's side of a provider: the copy link, the proof of a stop, and a
 * device that goes or is reset.
 *
 * vm-load: profring
 * vm-load: mock_provider
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "support/mock.h"

#define MOCK_USERS "/sys/module/mock_provider/refcnt"

static int open_stream(struct node_stream *stream, uint32_t flags)
{
	struct prof_shape shape = node_shape();

	shape.flags = flags;
	shape.pool_size = 1 << 20;
	return node_stream_open(stream, MOCK_NODE, &shape, 0);
}

FIXTURE(copy)
{
	struct node_stream s;
	int host;
};

FIXTURE_SETUP(copy)
{
	ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
	ASSERT_EQ(0, open_stream(&self->s, PROF_SHAPE_COPY));
	self->host = node_open(HOST_NODE);
}

FIXTURE_TEARDOWN(copy)
{
}

TEST(a_provider_must_make_sense)
{
	EXPECT_EQ(-EINVAL, mock_renew(PROF_FEATURE_DOORBELL));
	EXPECT_EQ(-EINVAL, mock_renew(PROF_FEATURE_SHARED | PROF_FEATURE_CPU));
	ASSERT_EQ(0, mock_set("no_mask", 1));
	EXPECT_EQ(-EINVAL, mock_set("plug", MOCK_FEATURES));
	EXPECT_TRUE(kernel_said("its device has no DMA mask"));
	EXPECT_EQ(-ENOENT, node_open(MOCK_NODE));
}

TEST(a_provider_learns_where_each_new_chunk_lies)
{
	struct prof_layout *layout;
	struct node_stream s;

	ASSERT_EQ(0, mock_renew(MOCK_FEATURES | PROF_FEATURE_ADDRESSES));
	ASSERT_EQ(0, open_stream(&s, 0));
	layout = node_map(s.fd, 0, s.layout.area[0].size, PROT_READ);
	ASSERT_NE(NULL, layout);
	EXPECT_LT(0, read_number(MOCK_PARAMETERS "grown_at"));
	EXPECT_EQ(prof_layout_chunks(layout)[layout->chunks - 1].address,
		  read_number(MOCK_PARAMETERS "grown_at"));
}

TEST(a_stream_needs_what_the_device_has)
{
	struct prof_shape shape = node_shape();
	struct node_stream s;

	ASSERT_EQ(0, mock_renew(PROF_FEATURE_COPY | PROF_FEATURE_FIXED));
	EXPECT_EQ(-EOPNOTSUPP, open_stream(&s, PROF_SHAPE_NO_DOORBELL));
	EXPECT_EQ(-EOPNOTSUPP, open_stream(&s, PROF_SHAPE_COPY));
	ASSERT_EQ(0, open_stream(&s, PROF_SHAPE_COPY | PROF_SHAPE_NO_DOORBELL));
	ASSERT_EQ(0, node_plain(s.fd, PROF_IOC_START));
	EXPECT_EQ(-EBUSY, node_grow(s.fd, 1, NULL));

	ASSERT_EQ(0, mock_set("tick_hz", 50000000));
	ASSERT_EQ(0, mock_set("plug", MOCK_FEATURES));
	EXPECT_EQ(-EINVAL, node_stream_open(&s, MOCK_NODE, &shape, 0));
	shape.clock = PROF_CLOCK_DEVICE;
	shape.tick_hz = 50000000;
	EXPECT_EQ(-EOPNOTSUPP,
		  node_stream_open(&s, MOCK_NODE, &shape, PROF_CREATE_DMABUF));
	EXPECT_EQ(0, node_stream_open(&s, MOCK_NODE, &shape, 0));
}

TEST_F(copy, the_device_memory_is_zeroed_and_laid_out)
{
	const size_t size = self->s.chunk.offset + self->s.chunk.length;
	uint8_t *seen = calloc(1, size), *layout;
	size_t at;

	for (at = 0; at < size; at += 4096)
		ASSERT_EQ(0, node_transfer(self->s.fd, PROF_IOC_READ, at,
					   seen + at, 4096));
	layout = node_map(self->s.fd, 0, AREA(HOST), PROT_READ);
	ASSERT_NE(NULL, layout);
	EXPECT_EQ(0, memcmp(layout, seen, AREA(HOST)));
	EXPECT_EQ(16, ((struct prof_layout *)seen)->buffers);
	for (at = AREA(HOST); at < size; at++)
		ASSERT_EQ(0, seen[at]);
	/* What lies beyond may be the last stream's. */
	EXPECT_EQ(-ERANGE,
		  node_transfer(self->s.fd, PROF_IOC_READ, size, seen, 4));
}

TEST_F(copy, the_host_writes_only_its_own_area)
{
	const int fd = self->s.fd;
	uint32_t words[2] = { 7, 8 }, back[2];

	EXPECT_EQ(0, node_transfer(fd, PROF_IOC_WRITE, AREA(HOST), words, 8));
	EXPECT_EQ(0, node_transfer(fd, PROF_IOC_READ, AREA(HOST), back, 8));
	EXPECT_EQ(0, memcmp(words, back, 8));
	EXPECT_EQ(-ERANGE,
		  node_transfer(fd, PROF_IOC_WRITE, AREA(HOST) - 4, words, 8));
	EXPECT_EQ(-ERANGE, node_transfer(fd, PROF_IOC_WRITE, AREA(PRODUCER) - 4,
					 words, 8));
	EXPECT_EQ(-ERANGE,
		  node_transfer(fd, PROF_IOC_WRITE, AREA(POOL), words, 4));
	EXPECT_EQ(-EPERM, node_try_map(fd, AREA(PRODUCER), PAGE, RW));
	EXPECT_EQ(-EPERM, node_try_map(fd, AREA(POOL), PAGE, RW));
}

TEST_F(copy, transfers_are_whole_words_within_bounds)
{
	const uint64_t pool = AREA(POOL), size = self->s.chunk.length;
	const int fd = self->s.fd;
	uint32_t word;

	EXPECT_EQ(-EINVAL, node_transfer(fd, PROF_IOC_READ, 2, &word, 4));
	EXPECT_EQ(-EINVAL, node_transfer(fd, PROF_IOC_READ, 0, &word, 3));
	EXPECT_EQ(-EINVAL, node_transfer(fd, PROF_IOC_READ, 0, &word, 0));
	EXPECT_EQ(-EFAULT, node_transfer(fd, PROF_IOC_READ, 0, NULL, 4));
	EXPECT_EQ(-EFAULT,
		  node_transfer(fd, PROF_IOC_WRITE, AREA(HOST), NULL, 4));
	EXPECT_EQ(-ERANGE, node_transfer(fd, PROF_IOC_READ, -4ULL, &word, 8));
	EXPECT_EQ(-ERANGE, node_transfer(fd, PROF_IOC_READ, 0, &word,
					 PROF_MAX_TRANSFER + 4));
	EXPECT_EQ(-EINVAL, node_transfer(fd, PROF_IOC_FETCH, pool, &word, 4));
	EXPECT_EQ(-ERANGE, node_transfer(fd, PROF_IOC_FETCH, 0, NULL, 4));
	EXPECT_EQ(-ERANGE,
		  node_transfer(fd, PROF_IOC_FETCH, pool + 4, NULL, size));
	EXPECT_EQ(-E2BIG,
		  node_command(fd, MOCK_RING, &word, PROF_MAX_COMMAND + 1));
	EXPECT_EQ(-EFAULT, node_command(fd, MOCK_RING, NULL, 4));
}

TEST_F(copy, fetch_brings_just_the_bytes_asked_for)
{
	const uint8_t *copy = node_map(self->s.fd, AREA(POOL), PAGE, PROT_READ);
	struct mock_poke poke = { .offset = AREA(POOL) };

	memset(poke.data, 3, sizeof(poke.data));
	ASSERT_EQ(0, node_command(self->s.fd, MOCK_POKE, &poke, sizeof(poke)));
	ASSERT_EQ(0, mock_set("fail_nth", 1));
	EXPECT_EQ(-EIO, node_transfer(self->s.fd, PROF_IOC_FETCH,
				      AREA(POOL) + 8, NULL, 8));
	EXPECT_EQ(0, copy[8]);
	EXPECT_EQ(0, node_transfer(self->s.fd, PROF_IOC_FETCH, AREA(POOL) + 8,
				   NULL, 8));
	EXPECT_EQ(0, memcmp(copy + 7, "\0\3\3\3\3\3\3\3\3\0", 10));
}

TEST_F(copy, the_provider_and_the_watcher_ring_the_right_shard)
{
	struct mock_poke poke = {
		AREA(PRODUCER) + self->s.layout.tails + PROF_INDEX_STRIDE, { 1 }
	};
	int first = node_wait_fd(self->s.fd, 0);
	int second = node_wait_fd(self->s.fd, 1);
	uint32_t shard = 2;

	ASSERT_EQ(0, node_command(self->s.fd, MOCK_RING, &shard, 4));
	ASSERT_EQ(0, node_watch(self->s.fd, 1000000));
	EXPECT_EQ(0, node_poll(second, 30));
	ASSERT_EQ(0, node_command(self->s.fd, MOCK_POKE, &poke, sizeof(poke)));
	EXPECT_EQ(POLLIN, node_poll(second, 20000));
	EXPECT_EQ(0, node_poll(first, 0));
	shard = ~0U;
	ASSERT_EQ(0, node_command(self->s.fd, MOCK_RING, &shard, 4));
	EXPECT_EQ(POLLIN, node_poll(first, 0));
}

TEST_F(copy, a_failure_at_any_write_of_set_up_rolls_back_whole)
{
	struct prof_ioc_info before, after;
	struct prof_layout on_device;
	struct prof_ioc_grow grow;
	struct node_stream other;
	int nth, err = -EIO;

	ASSERT_EQ(0, node_info(self->host, &before));
	for (nth = 1; err; nth++) {
		ASSERT_EQ(0, node_info(self->host, &after));
		ASSERT_EQ(before.bytes, after.bytes);
		ASSERT_EQ(1, mock_streams());
		ASSERT_EQ(-EIO, err);
		mock_set("fail_nth", nth);
		err = open_stream(&other, PROF_SHAPE_COPY);
	}
	EXPECT_LT(7, nth);

	for (nth = 1, err = -EIO; err; nth++) {
		mock_set("fail_nth", 0);
		ASSERT_EQ(0, node_transfer(self->s.fd, PROF_IOC_READ, 0,
					   &on_device, sizeof(on_device)));
		ASSERT_EQ(16, on_device.buffers);
		mock_set("fail_nth", nth);
		err = node_grow(self->s.fd, 4, &grow);
	}
	EXPECT_EQ(self->s.chunk.offset + self->s.chunk.length, grow.offset);
}

TEST_F(copy, what_the_provider_refuses_reaches_the_user_and_can_be_retried)
{
	struct node_stream other;

	mock_set("open_error", EMFILE);
	EXPECT_EQ(-EMFILE, open_stream(&other, 0));
	mock_set("grow_error", EXFULL);
	EXPECT_EQ(-EXFULL, node_grow(self->s.fd, 1, NULL));
	mock_set("start_error", EHOSTDOWN);
	EXPECT_EQ(-EHOSTDOWN, node_plain(self->s.fd, PROF_IOC_START));
	mock_set("start_error", 0);
	EXPECT_EQ(0, node_plain(self->s.fd, PROF_IOC_START));
	mock_set("stop_error", ETIMEDOUT);
	EXPECT_EQ(-ETIMEDOUT, node_plain(self->s.fd, PROF_IOC_CLOSE));
	EXPECT_EQ(1, mock_streams());
	mock_set("stop_error", 0);
	EXPECT_EQ(0, node_plain(self->s.fd, PROF_IOC_CLOSE));
	EXPECT_EQ(0, mock_streams());
	EXPECT_EQ(-ESHUTDOWN, node_transfer(self->s.fd, PROF_IOC_FETCH,
					    AREA(POOL), NULL, 4));
	close(self->s.fd);
	EXPECT_EQ(0, node_count(self->host));
}

TEST_F(copy, memory_is_kept_until_a_stop_succeeds)
{
	struct prof_stream_entry entry;
	const uint64_t id = self->s.id;
	char line[64];

	mock_set("stop_error", ETIMEDOUT);
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, node_find(self->host, id, &entry));
	EXPECT_EQ(PROF_ENTRY_COPY | PROF_ENTRY_UNPROVEN, entry.flags);
	EXPECT_EQ(1, entry.device);
	snprintf(line, sizeof(line), "%llu may still be written", entry.id);
	EXPECT_TRUE(kernel_said(line));
	EXPECT_EQ(-EAGAIN, node_name(self->host, PROF_IOC_DISCARD, id, 0));
	EXPECT_EQ(-EAGAIN, node_name(self->host, PROF_IOC_DISCARD, id,
				     PROF_DISCARD_FORCE));
	EXPECT_EQ(1, read_number(MOCK_USERS));

	mock_set("stop_error", 0);
	EXPECT_EQ(0, node_name(self->host, PROF_IOC_DISCARD, id, 0));
	EXPECT_EQ(0, read_number(MOCK_USERS));
	EXPECT_EQ(0, node_count(self->host));
}

/* Leaves one committed record, and one that is not, in a buffer on the device. */
static int poke_buffer(const struct node_stream *s, uint32_t index,
		       uint32_t count)
{
	struct mock_poke poke = { .offset = s->chunk.offset + index * 4096ULL };
	struct prof_buffer_header header = { .token = 1, .count = count };

	header.check = prof_check(&header, index);
	memset(poke.data, 9, sizeof(poke.data));
	memcpy(poke.data, &header, sizeof(header));
	return node_command(s->fd, MOCK_POKE, &poke, sizeof(poke));
}

TEST_F(copy, a_hung_device_gives_up_its_partial_buffers_and_totals)
{
	struct mock_poke totals = { AREA(PRODUCER) + self->s.layout.totals,
				    { 5 } };
	const struct prof_buffer_header *header;
	const uint8_t *pool, *producer;

	ASSERT_EQ(0, poke_buffer(&self->s, 1, ~0U));
	ASSERT_EQ(0, poke_buffer(&self->s, 2, 1));
	ASSERT_EQ(0,
		  node_command(self->s.fd, MOCK_POKE, &totals, sizeof(totals)));
	mock_set("stop_error", ETIMEDOUT);
	ASSERT_EQ(0, node_stream_orphan(&self->s));

	ASSERT_EQ(0, node_name(self->host, PROF_IOC_ADOPT, self->s.id, 0));
	pool = node_map(self->host, AREA(POOL), self->s.chunk.length,
			PROT_READ);
	producer = node_map(self->host, AREA(PRODUCER),
			    AREA(POOL) - AREA(PRODUCER), PROT_READ);
	ASSERT_TRUE(pool && producer);
	EXPECT_EQ(5, producer[self->s.layout.totals]);
	header = (const void *)(pool + 4096);
	EXPECT_EQ(0, header->count);
	header = (const void *)(pool + 8192);
	EXPECT_EQ(1, header->count);
	EXPECT_EQ(9, pool[8192 + 64 + 31]);
	EXPECT_EQ(0, pool[8192 + 64 + 32]);
}

TEST_F(copy, a_failed_read_spoils_nothing_that_was_brought_back_before)
{
	const size_t size = self->s.chunk.length;
	uint8_t *before = malloc(size);
	const uint8_t *pool, *producer;
	int nth, adopter;

	ASSERT_EQ(0, poke_buffer(&self->s, 0, 1));
	mock_set("stop_error", ETIMEDOUT);
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, node_name(self->host, PROF_IOC_ADOPT, self->s.id, 0));
	pool = node_map(self->host, AREA(POOL), size, PROT_READ);
	producer = node_map(self->host, AREA(PRODUCER), PAGE, PROT_READ);
	ASSERT_TRUE(before && pool && producer);
	ASSERT_EQ(9, pool[64]);
	memcpy(before, pool, size);

	for (nth = 1; nth <= 5; nth++) {
		adopter = node_open(HOST_NODE);
		mock_set("fail_nth", nth);
		ASSERT_EQ(0, node_name(adopter, PROF_IOC_ADOPT, self->s.id, 0));
		ASSERT_EQ(0, read_number(MOCK_PARAMETERS "fail_nth"));
		EXPECT_EQ(0, *producer);
		EXPECT_EQ(0, memcmp(before, pool, size));
		close(adopter);
	}
}

FIXTURE(gone)
{
	struct node_stream s;
};

FIXTURE_VARIANT(gone)
{
	const char *trigger;
	uint32_t flags;
};

FIXTURE_VARIANT_ADD(gone, unplug_shared){ MOCK_PARAMETERS "plug", 0 };
FIXTURE_VARIANT_ADD(gone, unplug_copy){ MOCK_PARAMETERS "plug",
					PROF_SHAPE_COPY };
FIXTURE_VARIANT_ADD(gone, reset_shared){ MOCK_PARAMETERS "reset", 0 };

FIXTURE_SETUP(gone)
{
	ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
	ASSERT_EQ(0, open_stream(&self->s, variant->flags));
	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_START));
}

FIXTURE_TEARDOWN(gone)
{
}

static void *wait_for_doorbell(void *fd)
{
	return (void *)(intptr_t)node_poll(*(int *)fd, 20000);
}

TEST_F(gone, waiters_wake_calls_fail_and_mappings_keep_their_bytes)
{
	uint32_t *host = node_map(self->s.fd, AREA(HOST), PAGE, RW);
	struct prof_layout *layout = node_map(self->s.fd, 0, PAGE, PROT_READ);
	struct prof_ioc_clock clock = { .size = sizeof(clock) };
	int waiter = node_wait_fd(self->s.fd, 1);
	struct prof_stream_entry entry;
	uint32_t *again, shard = 0;
	pthread_t thread;
	void *events;

	ASSERT_TRUE(host && layout);
	*host = 1234;
	ASSERT_EQ(0, node_watch(self->s.fd, PROF_WATCH_MIN_NS));
	ASSERT_EQ(0, node_call(self->s.fd, PROF_IOC_CLOCK, &clock));
	ASSERT_EQ(0, pthread_create(&thread, NULL, wait_for_doorbell, &waiter));
	ASSERT_EQ(0, write_text(variant->trigger, "0"));
	pthread_join(thread, &events);
	EXPECT_TRUE(node_poll(waiter, 0) & POLLHUP);
	EXPECT_NE(NULL, events);
	EXPECT_EQ(0, mock_streams());
	EXPECT_EQ(0, read_number(MOCK_USERS));

	EXPECT_EQ(1234, *host);
	EXPECT_EQ(self->s.id, layout->id);
	EXPECT_EQ(-1, mprotect(layout, PAGE, RW));
	again = node_map(self->s.fd, AREA(HOST), PAGE, RW);
	ASSERT_NE(NULL, again);
	*again = 5;
	EXPECT_EQ(5, *host);

	EXPECT_EQ(-ENODEV, node_grow(self->s.fd, 1, NULL));
	EXPECT_EQ(-ENODEV, node_watch(self->s.fd, PROF_WATCH_MIN_NS));
	EXPECT_EQ(-ENODEV, node_call(self->s.fd, PROF_IOC_CLOCK, &clock));
	EXPECT_EQ(-ENODEV, node_command(self->s.fd, MOCK_RING, &shard, 4));
	if (variant->flags)
		EXPECT_EQ(-ENODEV, node_transfer(self->s.fd, PROF_IOC_READ, 0,
						 &shard, 4));
	ASSERT_EQ(0, node_find(self->s.fd, self->s.id, &entry));
	EXPECT_TRUE(entry.flags & PROF_ENTRY_DETACHED);
	EXPECT_EQ(0, node_plain(self->s.fd, PROF_IOC_CLOSE));
}

TEST_F(gone, an_orphan_can_be_salvaged_through_another_node)
{
	const struct prof_shape shape = node_shape();
	const bool reset = strstr(variant->trigger, "reset");
	int early = node_open(MOCK_NODE), host = node_open(HOST_NODE);
	struct prof_layout *layout;

	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, write_text(variant->trigger, "0"));
	EXPECT_EQ(reset ? 0 : -ENODEV, node_create(early, &shape, 0, NULL));
	ASSERT_EQ(0, node_name(host, PROF_IOC_ADOPT, self->s.id, 0));
	layout = node_map(host, 0, PAGE, PROT_READ);
	ASSERT_NE(NULL, layout);
	EXPECT_EQ(self->s.id, layout->id);
	EXPECT_EQ(0, node_name(host, PROF_IOC_DISCARD, self->s.id, 0));
}

struct mapper {
	const struct node_stream *stream;
	uint32_t *made[4096];
	int count;
	bool stop;
};

static void *keep_mapping(void *arg)
{
	struct mapper *mapper = arg;
	const struct node_stream *s = mapper->stream;
	const uint64_t host = s->layout.area[PROF_AREA_HOST].offset;
	int count = 0;

	while (!__atomic_load_n(&mapper->stop, __ATOMIC_RELAXED) &&
	       count < 4096) {
		mapper->made[count++] = node_map(s->fd, host, PAGE, RW);
		__atomic_store_n(&mapper->count, count, __ATOMIC_RELAXED);
	}
	return NULL;
}

/* One that still showed the freed memory would miss the later store. */
TEST_F_TIMEOUT(gone, a_mapping_made_meanwhile_moves_with_the_rest, 120)
{
	static struct mapper mapper;
	pthread_t thread;
	uint32_t *word;
	int round, i;

	for (round = 1; round <= 25; round++) {
		mapper = (struct mapper){ .stream = &self->s };
		ASSERT_EQ(0,
			  pthread_create(&thread, NULL, keep_mapping, &mapper));
		while (!__atomic_load_n(&mapper.count, __ATOMIC_RELAXED))
			sched_yield();
		ASSERT_EQ(0, write_text(variant->trigger, "%d", MOCK_FEATURES));
		__atomic_store_n(&mapper.stop, true, __ATOMIC_RELAXED);
		pthread_join(thread, NULL);

		word = node_map(self->s.fd, AREA(HOST), PAGE, RW);
		ASSERT_NE(NULL, word);
		*word = round;
		munmap(word, PAGE);
		for (i = 0; i < mapper.count; i++) {
			ASSERT_NE(NULL, mapper.made[i]);
			ASSERT_EQ(round, *mapper.made[i]);
			munmap(mapper.made[i], PAGE);
		}
		node_plain(self->s.fd, PROF_IOC_CLOSE);
		close(self->s.fd);
		ASSERT_EQ(0, open_stream(&self->s, variant->flags));
	}
}

TEST_HARNESS_MAIN
