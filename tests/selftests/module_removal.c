// SPDX-License-Identifier: GPL-2.0
/*
 * A removal meets each call at a gate. It leaves nothing of the device in use,
 * and waits for nothing that a user can hold up or pile up. The mock's device is
 * freed and poisoned when it goes, so a later use of it is an oops.
 *
 * vm-load: profring
 * vm-load: mock_provider
 * vm-load: mock_file
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "support/gate.h"
#include "support/mock.h"

#define SLOW "/sys/module/mock_file/parameters/"
#define LIMIT 120 /* seconds */
#define CROWD 8

static int open_copy(struct node_stream *stream)
{
	struct prof_shape shape = node_shape();

	shape.flags = PROF_SHAPE_COPY;
	shape.pool_size = 4 << 20;
	return node_stream_open(stream, MOCK_NODE, &shape, 0);
}

/* Whenever it can, it overtakes the call that it meets. */
static int unplug(void *unused)
{
	return run_first() ?: mock_set("plug", 0);
}

static int create(void *unused)
{
	struct node_stream s;
	int err = open_copy(&s);

	return err ?: close(s.fd);
}

static int grow(void *arg)
{
	return node_grow(((struct node_stream *)arg)->fd, 512, NULL);
}

static int start(void *arg)
{
	return node_plain(((struct node_stream *)arg)->fd, PROF_IOC_START);
}

static int stop(void *arg)
{
	return node_plain(((struct node_stream *)arg)->fd, PROF_IOC_CLOSE);
}

static int die(void *arg)
{
	return node_stream_orphan(arg);
}

static int command(void *arg)
{
	uint32_t shard = 0;

	return node_command(((struct node_stream *)arg)->fd, MOCK_RING, &shard,
			    sizeof(shard));
}

static int read_word(void *arg)
{
	uint32_t word;

	return node_transfer(((struct node_stream *)arg)->fd, PROF_IOC_READ, 0,
			     &word, sizeof(word));
}

static int write_word(void *arg)
{
	const struct node_stream *s = arg;
	uint32_t word = 0;

	return node_transfer(s->fd, PROF_IOC_WRITE,
			     s->layout.area[PROF_AREA_HOST].offset, &word,
			     sizeof(word));
}

static int fetch(void *arg)
{
	const struct node_stream *s = arg;

	return node_transfer(s->fd, PROF_IOC_FETCH, s->chunk.offset, NULL, 64);
}

static int read_clock(void *arg)
{
	struct prof_ioc_clock clock = { .size = sizeof(clock) };

	return node_call(((struct node_stream *)arg)->fd, PROF_IOC_CLOCK,
			 &clock);
}

static int watch(void *arg)
{
	return node_watch(((struct node_stream *)arg)->fd, PROF_WATCH_MIN_NS);
}

static int begin(struct node_stream *s)
{
	return write_text(SLOW "hold", "N")	 ?:
		       mock_renew(MOCK_FEATURES) ?:
						   open_copy(s);
}

/* What is still charged, once the test has let go. */
static uint64_t leftovers(struct node_stream *s)
{
	int host = node_open(HOST_NODE);
	struct prof_ioc_info info;

	close(s->fd);
	node_discard_all(HOST_NODE);
	return node_info(host, &info) ? UINT64_MAX : info.bytes + info.streams;
}

FIXTURE(met)
{
	struct node_stream s;
};

FIXTURE_VARIANT(met)
{
	int (*call)(void *stream);
	int gate;
	const char *failure; /* the mock's parameter that makes it fail */
	int result;
};

#define MET(name, ...)                 \
	FIXTURE_VARIANT_ADD(met, name) \
	{                              \
		__VA_ARGS__            \
	}

MET(create, create, MOCK_OPEN, NULL, -ENODEV);
MET(refused_create, create, MOCK_OPEN, MOCK_PARAMETERS "open_error", -EPERM);
MET(create_in_a_write, create, MOCK_TRANSFER, NULL, -ENODEV);
MET(create_in_a_bad_write, create, MOCK_TRANSFER, MOCK_PARAMETERS "fail_nth",
    -EIO);
MET(grow, grow, MOCK_GROW, NULL, -ENODEV);
MET(refused_grow, grow, MOCK_GROW, MOCK_PARAMETERS "grow_error", -EPERM);
MET(grow_in_a_write, grow, MOCK_TRANSFER, NULL, -ENODEV);
MET(start, start, MOCK_START, NULL, 0);
MET(refused_start, start, MOCK_START, MOCK_PARAMETERS "start_error", -EPERM);
MET(close, stop, MOCK_STOP, NULL, 0);
MET(death, die, MOCK_STOP, NULL, 0);
MET(death_in_a_read, die, MOCK_TRANSFER, NULL, 0);
MET(command, command, MOCK_COMMAND, NULL, 0);
MET(read, read_word, MOCK_TRANSFER, NULL, 0);
MET(write, write_word, MOCK_TRANSFER, NULL, 0);
MET(fetch, fetch, MOCK_TRANSFER, NULL, 0);
MET(bad_fetch, fetch, MOCK_TRANSFER, MOCK_PARAMETERS "fail_nth", -EIO);
MET(clock, read_clock, MOCK_CLOCK, NULL, 0);
MET(watcher, watch, MOCK_TRANSFER, NULL, 0);

FIXTURE_SETUP(met)
{
	ASSERT_EQ(0, begin(&self->s));
}

FIXTURE_TEARDOWN(met)
{
}

TEST_F_TIMEOUT(met, the_removal_waits_for_one_operation_and_leaves_nothing,
	       LIMIT)
{
	struct call call, removal;

	ASSERT_EQ(0, share_one_cpu());
	if (variant->failure)
		ASSERT_EQ(0, write_text(variant->failure, "1"));
	ASSERT_EQ(0, mock_hold(variant->gate));
	ASSERT_EQ(0, call_begin(&call, variant->call, &self->s));
	ASSERT_EQ(0, await_number(MOCK_GATE "held", 1));
	ASSERT_EQ(0, call_begin(&removal, unplug, NULL));
	ASSERT_EQ(0, await_number(MOCK_GATE "leaving", 1));
	EXPECT_FALSE(removal.ended);
	ASSERT_EQ(0, write_text(MOCK_GATE "transfers", "0"));
	ASSERT_EQ(0, mock_hold(0));

	EXPECT_EQ(0, call_end(&removal));
	EXPECT_EQ(variant->result, call_end(&call));
	EXPECT_EQ(0, read_number(MOCK_GATE "transfers"));
	EXPECT_EQ(0, mock_streams());
	EXPECT_EQ(0, leftovers(&self->s));
}

FIXTURE(user)
{
	struct node_stream s;
};

FIXTURE_SETUP(user)
{
	ASSERT_EQ(0, begin(&self->s));
}

FIXTURE_TEARDOWN(user)
{
}

/* In a process of its own, since its mmap lock will not be free. */
TEST_F_TIMEOUT(user, cannot_hold_it_up_with_an_mmap_lock, LIMIT)
{
	struct call removal;
	uint32_t *word;
	int status;

	ASSERT_EQ(0, write_text(SLOW "hold", "Y"));
	if (!fork()) {
		word = node_map(self->s.fd, AREA(HOST), PAGE, RW);
		*word = 1;
		node_map(node_open("/dev/mock_file"), 0, PAGE, RW);
		_exit(*word);
	}
	ASSERT_EQ(0, await_number(SLOW "held", 1));
	ASSERT_EQ(0, call_begin(&removal, unplug, NULL));
	ASSERT_EQ(0, call_end(&removal));
	EXPECT_EQ(1, read_number(SLOW "held"));

	word = node_map(self->s.fd, AREA(HOST), PAGE, RW);
	ASSERT_NE(NULL, word);
	*word += 41;
	ASSERT_EQ(0, write_text(SLOW "hold", "N"));
	wait(&status);
	EXPECT_EQ(42, WEXITSTATUS(status));
}

/* Makes the @nth of the calls that touch user memory. False past the last. */
static bool touch(const struct node_stream *s, unsigned int nth, void *slow)
{
	struct prof_ioc_list list = { sizeof(list), 0, (uintptr_t)slow,
				      sizeof(struct prof_stream_entry), 1 };
	const uint64_t host = s->layout.area[PROF_AREA_HOST].offset;
	const int wait = node_wait_fd(s->fd, 0);
	const uint64_t one = 1;

	switch (nth) {
	case 0:
		return node_call(s->fd, PROF_IOC_GROW, slow);
	case 1:
		return node_create(node_open(MOCK_NODE), slow, 0, NULL);
	case 2:
		return node_transfer(s->fd, PROF_IOC_READ, 0, slow, 4);
	case 3:
		return node_transfer(s->fd, PROF_IOC_WRITE, host, slow, 4);
	case 4:
		return node_command(s->fd, MOCK_RING, slow, 4);
	case 5:
		return node_call(s->fd, PROF_IOC_LIST, &list);
	default:
		return write(wait, &one, 8) == 8 && read(wait, slow, 8) < 0;
	}
}

TEST_F_TIMEOUT(user, cannot_hold_it_up_with_an_argument_in_a_slow_file, LIMIT)
{
	void *slow = node_map(node_open("/dev/mock_file"), 0, PAGE, RW);
	const unsigned int calls = 7;
	struct call removal;
	unsigned int i;
	int status;

	ASSERT_NE(NULL, slow);
	ASSERT_EQ(0, write_text(SLOW "hold", "Y"));
	for (i = 0; i < calls; i++)
		if (!fork())
			_exit(!touch(&self->s, i, slow));
	ASSERT_EQ(0, await_number(SLOW "held", calls));
	ASSERT_EQ(0, call_begin(&removal, unplug, NULL));
	ASSERT_EQ(0, call_end(&removal));
	EXPECT_EQ(calls, read_number(SLOW "held"));

	ASSERT_EQ(0, write_text(SLOW "hold", "N"));
	while (wait(&status) > 0)
		EXPECT_EQ(0, status);
	EXPECT_EQ(0, leftovers(&self->s));
}

TEST_F_TIMEOUT(user, cannot_hold_it_up_with_a_queue_of_calls, LIMIT)
{
	struct call calls[CROWD], removal;
	int i;

	ASSERT_EQ(0, mock_hold(MOCK_COMMAND));
	ASSERT_EQ(0, call_begin(&calls[0], command, &self->s));
	ASSERT_EQ(0, await_number(MOCK_GATE "held", 1));
	for (i = 1; i < CROWD; i++)
		ASSERT_EQ(0, call_begin(&calls[i], i % 2 ? command : grow,
					&self->s));
	ASSERT_EQ(0, call_begin(&removal, unplug, NULL));
	ASSERT_EQ(0, await_number(MOCK_GATE "leaving", 1));
	ASSERT_EQ(0, mock_hold(0));
	EXPECT_EQ(0, call_end(&removal));
	for (i = 0; i < CROWD; i++)
		EXPECT_EQ(i ? -ENODEV : 0, call_end(&calls[i]));
}

/* The mock's stop fails, as often as it is tried, for all but the removal. */
TEST_F_TIMEOUT(user, cannot_hold_it_up_with_a_queue_of_failing_stops, LIMIT)
{
	struct call calls[CROWD], removal;
	int i;

	ASSERT_EQ(0, mock_set("stop_error", EIO));
	ASSERT_EQ(0, mock_hold(MOCK_STOP));
	for (i = 0; i < CROWD; i++)
		ASSERT_EQ(0, call_begin(&calls[i], stop, &self->s));
	ASSERT_EQ(0, await_number(MOCK_GATE "held", 1));
	ASSERT_EQ(0, call_begin(&removal, unplug, NULL));
	ASSERT_EQ(0, await_number(MOCK_GATE "leaving", 1));
	ASSERT_EQ(0, mock_hold(0));
	EXPECT_EQ(0, call_end(&removal));
	for (i = 0; i < CROWD; i++)
		EXPECT_EQ(i ? 0 : -EIO, call_end(&calls[i]));
}

TEST_F_TIMEOUT(user, cannot_hold_it_up_with_a_crowd_of_transfers, LIMIT)
{
	const int room = PROF_MAX_SHARDS + 1;
	struct call calls[PROF_MAX_SHARDS + CROWD], removal;
	size_t i, worked = 0;

	ASSERT_EQ(0, mock_hold(MOCK_TRANSFER));
	for (i = 0; i < ARRAY_SIZE(calls); i++)
		ASSERT_EQ(0, call_begin(&calls[i], read_word, &self->s));
	ASSERT_EQ(0, await_number(MOCK_GATE "held", room));
	ASSERT_EQ(0, call_begin(&removal, unplug, NULL));
	ASSERT_EQ(0, await_number(MOCK_GATE "leaving", 1));
	ASSERT_EQ(0, mock_hold(0));
	EXPECT_EQ(0, call_end(&removal));
	for (i = 0; i < ARRAY_SIZE(calls); i++)
		worked += !call_end(&calls[i]);
	EXPECT_EQ(room, worked);
}

TEST_HARNESS_MAIN
