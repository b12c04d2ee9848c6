// SPDX-License-Identifier: GPL-2.0
/*
 * A wrong ioctl gets its exact errno and changes nothing, and arguments of other
 * releases' sizes work.
 *
 * vm-load: profring
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "support/node.h"

FIXTURE(call)
{
	struct node_stream s;
	struct prof_ioc_info before;
	int fd; /* that could make the call */
	union {
		struct prof_ioc_plain plain;
		uint8_t bytes[8192];
	} arg;
};

FIXTURE_VARIANT(call)
{
	unsigned long request;
	uint32_t size;
	bool owner; /* it needs that role */
	int err; /* of an argument that is all zero */
};

#define CALL(name, type, owner, err)                                        \
	FIXTURE_VARIANT_ADD(call, name)                                     \
	{                                                                   \
		PROF_IOC_##name, sizeof(struct prof_ioc_##type), owner, err \
	}

CALL(INFO, info, false, 0);
CALL(CREATE, create, false, -EINVAL);
CALL(GROW, grow, true, -EINVAL);
CALL(START, plain, true, 0);
CALL(CLOSE, plain, true, 0);
CALL(WAIT_FD, wait_fd, true, 0);
CALL(WATCH, watch, true, 0);
CALL(READ, transfer, true, -EOPNOTSUPP);
CALL(WRITE, transfer, true, -EOPNOTSUPP);
CALL(FETCH, transfer, true, -EOPNOTSUPP);
CALL(CLOCK, clock, true, -EOPNOTSUPP);
CALL(COMMAND, command, true, -EOPNOTSUPP);
CALL(DMABUF, plain, true, -EOPNOTSUPP);
CALL(LIST, list, false, 0);
CALL(OBSERVE, stream, false, -ENOENT);
CALL(ADOPT, stream, false, -ENOENT);
CALL(DISCARD, stream, false, -ENOENT);

FIXTURE_SETUP(call)
{
	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, node_info(self->s.fd, &self->before));
	self->fd = variant->owner ? self->s.fd : node_open(HOST_NODE);
	memset(&self->arg, 0, sizeof(self->arg));
}

FIXTURE_TEARDOWN(call)
{
	struct prof_ioc_info after;

	EXPECT_EQ(0, node_info(self->s.fd, &after));
	EXPECT_EQ(0, memcmp(&self->before, &after, sizeof(after)));
	node_plain(self->s.fd, PROF_IOC_CLOSE);
}

/* Gives 0 for a new descriptor too. */
static int sized(FIXTURE_DATA(call) * self, unsigned long request,
		 uint32_t size)
{
	int ret;

	self->arg.plain.size = size;
	ret = node_call(self->fd, request, &self->arg);
	return ret > 0 ? close(ret) : ret;
}

TEST_F(call, checks_its_argument_and_takes_a_newer_one)
{
	const unsigned long request = variant->request;
	const uint32_t size = variant->size;
	int stranger = node_open(HOST_NODE);

	EXPECT_TRUE(self->before.ioctls >> _IOC_NR(request) & 1);
	EXPECT_EQ(-EFAULT, node_call(self->fd, request, NULL));
	EXPECT_EQ(-EINVAL, sized(self, request, 0));
	EXPECT_EQ(-EINVAL, sized(self, request, size - 1));
	EXPECT_EQ(-E2BIG, sized(self, request, 1 << 20));
	self->arg.bytes[size + 7] = 1;
	EXPECT_EQ(-E2BIG, sized(self, request, size + 8));
	self->arg.bytes[size + 7] = 0;
	self->arg.plain.flags = 1U << 31;
	EXPECT_EQ(-EINVAL, sized(self, request, size));
	self->arg.plain.flags = 0;
	if (variant->owner)
		EXPECT_EQ(-EBADFD, node_call(stranger, request, &self->arg));

	EXPECT_EQ(variant->err, sized(self, request, size));
	memset(&self->arg, 0, size);
	EXPECT_EQ(variant->err, sized(self, request, size + 64));
}

FIXTURE(node)
{
	int fd;
	struct prof_shape shape;
	struct prof_ioc_create create;
};

FIXTURE_SETUP(node)
{
	self->fd = node_open(HOST_NODE);
	ASSERT_LE(0, self->fd);
	self->shape = node_shape();
	self->create = (struct prof_ioc_create){
		.size = sizeof(self->create),
		.shape = (uintptr_t)&self->shape,
		.shape_size = sizeof(self->shape),
	};
}

FIXTURE_TEARDOWN(node)
{
	struct prof_ioc_info info;

	node_plain(self->fd, PROF_IOC_CLOSE);
	close(self->fd);
	EXPECT_EQ(0, node_info(node_open(HOST_NODE), &info));
	EXPECT_EQ(0, info.bytes);
	EXPECT_EQ(0, info.streams);
}

TEST_F(node, info_and_sysfs_describe_the_host_device)
{
	struct prof_ioc_info info;

	ASSERT_EQ(0, node_create(self->fd, &self->shape, 0, NULL));
	ASSERT_EQ(0, node_info(self->fd, &info));
	EXPECT_EQ(PROF_PROTOCOL_VERSION, info.protocol);
	EXPECT_STREQ("host", info.provider);
	EXPECT_EQ(PROF_FEATURE_SHARED | PROF_FEATURE_DOORBELL |
			  PROF_FEATURE_CPU | PROF_FEATURE_DMABUF,
		  info.features);
	EXPECT_EQ(info.features,
		  read_number("/sys/class/profring/prof0/features"));
	EXPECT_EQ(1, read_number("/sys/class/profring/prof0/streams"));
	EXPECT_EQ(info.bytes, read_number("/sys/class/profring/prof0/bytes"));
	EXPECT_EQ(info.max_bytes, read_number(PARAMETERS "max_bytes"));
	EXPECT_EQ(info.max_streams, read_number(PARAMETERS "max_streams"));
}

TEST_F(node, an_ioctl_that_info_does_not_list_is_unknown)
{
	struct prof_ioc_info info;
	unsigned int nr;

	ASSERT_EQ(0, node_info(self->fd, &info));
	for (nr = 0; nr < 256; nr++)
		if (nr >= 64 || !(info.ioctls >> nr & 1))
			EXPECT_EQ(-ENOTTY,
				  node_plain(self->fd, _IO(PROF_IOC_TYPE, nr)));
	EXPECT_EQ(-ENOTTY, node_plain(self->fd, _IOW(PROF_IOC_TYPE, 0, int)));
	EXPECT_EQ(-ENOTTY, node_plain(self->fd, _IO(PROF_IOC_TYPE - 1, 0)));
}

#define REFUSES(err, field, value)                                        \
	do {                                                              \
		struct prof_shape shape = node_shape();                   \
                                                                          \
		shape.field = value;                                      \
		EXPECT_EQ(-(err), node_create(self->fd, &shape, 0, NULL)) \
		{                                                         \
			TH_LOG(#field " = " #value);                      \
		}                                                         \
	} while (0)

TEST_F(node, create_refuses_each_wrong_field_of_a_shape)
{
	REFUSES(EINVAL, flags, 1U << 9);
	REFUSES(EOPNOTSUPP, flags, PROF_SHAPE_COPY);
	REFUSES(EINVAL, queues, 0);
	REFUSES(EINVAL, queues, PROF_MAX_QUEUES + 1);
	REFUSES(EINVAL, shards, 3);
	REFUSES(EINVAL, kinds, PROF_MAX_KINDS + 1);
	REFUSES(EINVAL, runs, PROF_MAX_RUNS + 1);
	REFUSES(EINVAL, ready_slots, 3);
	REFUSES(EINVAL, max_buffers, PROF_MAX_BUFFERS + 1);
	REFUSES(EINVAL, max_chunks, PROF_MAX_CHUNKS + 1);
	REFUSES(EINVAL, journal_size, ~0U);
	REFUSES(EINVAL, clock, 3);
	REFUSES(EINVAL, tick_hz, 0);
	REFUSES(EINVAL, pool_size, ~0ULL);
	REFUSES(EINVAL, reserved0, 1);
	REFUSES(EINVAL, reserved[3], 1);
	REFUSES(EINVAL, kind[0].lanes, PROF_MAX_LANES + 1);
	REFUSES(EINVAL, kind[0].slots, 3);
	REFUSES(EINVAL, kind[0].buffer_size, 64);
	REFUSES(EINVAL, kind[0].buffer_size, PROF_CHUNK_SIZE + 64);
	REFUSES(EINVAL, kind[0].record_size, 0xfffffffc);
	REFUSES(EINVAL, kind[0].policy, 2);
	REFUSES(EINVAL, kind[1].lanes, 1);
	EXPECT_EQ(0, node_count(self->fd));
	EXPECT_EQ(0, node_create(self->fd, &self->shape, 0, NULL));
}

TEST_F(node, create_checks_the_size_of_a_shape_and_takes_a_newer_one)
{
	struct {
		struct prof_shape shape;
		uint64_t novelty;
	} newer = { self->shape, 1 };

	self->create.reserved = 1;
	EXPECT_EQ(-EINVAL, node_call(self->fd, PROF_IOC_CREATE, &self->create));
	self->create.reserved = 0;
	self->create.shape = 0;
	EXPECT_EQ(-EFAULT, node_call(self->fd, PROF_IOC_CREATE, &self->create));
	self->create.shape = (uintptr_t)&newer;
	self->create.shape_size = sizeof(newer.shape) - 8;
	EXPECT_EQ(-EINVAL, node_call(self->fd, PROF_IOC_CREATE, &self->create));
	self->create.shape_size = sizeof(newer);
	EXPECT_EQ(-E2BIG, node_call(self->fd, PROF_IOC_CREATE, &self->create));
	newer.novelty = 0;
	EXPECT_EQ(0, node_call(self->fd, PROF_IOC_CREATE, &self->create));
}

TEST_F(node, a_reply_that_cannot_be_written_changes_nothing)
{
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, &self->create, sizeof(self->create));
	ASSERT_EQ(0, mprotect(page, 4096, PROT_READ));
	EXPECT_EQ(-EFAULT, node_call(self->fd, PROF_IOC_CREATE, page));
	EXPECT_EQ(0, node_count(self->fd));
}

TEST_F(node, create_needs_a_descriptor_that_is_open_for_writing)
{
	int fd = open(HOST_NODE, O_RDONLY);

	EXPECT_EQ(-EBADF, node_create(fd, &self->shape, 0, NULL));
	EXPECT_EQ(0, node_count(fd));
}

TEST_F(node, a_descriptor_takes_one_role)
{
	uint64_t id;

	ASSERT_EQ(0, node_create(self->fd, &self->shape, 0, &id));
	EXPECT_EQ(-EBUSY, node_create(self->fd, &self->shape, 0, NULL));
	EXPECT_EQ(-EBUSY, node_name(self->fd, PROF_IOC_OBSERVE, id, 0));
	EXPECT_EQ(-EBUSY, node_name(self->fd, PROF_IOC_ADOPT, id, 0));
}

TEST_F(node, grow_keeps_inside_the_shape)
{
	struct prof_ioc_grow grow = { .size = sizeof(grow),
				      .kind = 1,
				      .count = 1 };
	struct prof_ioc_grow first, second;

	self->shape.max_chunks = 2;
	self->shape.max_buffers = 1030;
	self->shape.pool_size = 1028 * 4096;
	ASSERT_EQ(0, node_create(self->fd, &self->shape, 0, NULL));
	EXPECT_EQ(-EINVAL, node_call(self->fd, PROF_IOC_GROW, &grow));
	EXPECT_EQ(-ENOSPC, node_grow(self->fd, 1025, NULL));
	EXPECT_EQ(-ENOSPC, node_grow(self->fd, ~0U, NULL));
	ASSERT_EQ(0, node_grow(self->fd, 1024, &first));
	EXPECT_EQ(PROF_CHUNK_SIZE, first.length);
	EXPECT_EQ(-ENOSPC, node_grow(self->fd, 5, NULL));
	ASSERT_EQ(0, node_grow(self->fd, 1, &second));
	EXPECT_EQ(first.offset + first.length, second.offset);
	EXPECT_EQ(-ENOSPC, node_grow(self->fd, 1, NULL));
}

TEST_F(node, waiting_and_watching_check_their_numbers)
{
	struct prof_ioc_wait_fd wait = { .size = sizeof(wait), .reserved = 1 };

	ASSERT_EQ(0, node_create(self->fd, &self->shape, 0, NULL));
	EXPECT_EQ(-EINVAL, node_wait_fd(self->fd, self->shape.shards));
	EXPECT_EQ(-EINVAL, node_call(self->fd, PROF_IOC_WAIT_FD, &wait));
	EXPECT_EQ(-EINVAL, node_watch(self->fd, PROF_WATCH_MIN_NS - 1));
	EXPECT_EQ(-EINVAL, node_watch(self->fd, PROF_WATCH_MAX_NS + 1));
}

TEST_F(node, a_closed_stream_takes_no_more_work)
{
	ASSERT_EQ(0, node_create(self->fd, &self->shape, 0, NULL));
	ASSERT_EQ(0, node_plain(self->fd, PROF_IOC_CLOSE));
	EXPECT_EQ(-ESHUTDOWN, node_grow(self->fd, 1, NULL));
	EXPECT_EQ(-ESHUTDOWN, node_plain(self->fd, PROF_IOC_START));
	EXPECT_EQ(-ESHUTDOWN, node_watch(self->fd, PROF_WATCH_MIN_NS));
	EXPECT_EQ(-ESHUTDOWN, node_wait_fd(self->fd, 0));
}

TEST_F(node, list_fills_entries_of_another_size_and_no_more_than_asked)
{
	struct {
		struct prof_stream_entry entry;
		uint64_t novelty;
	} entries[2];
	struct prof_ioc_list list = { sizeof(list), 0, (uintptr_t)entries, 8,
				      1 };
	int other = node_open(HOST_NODE);
	uint64_t id;

	ASSERT_EQ(0, node_create(self->fd, &self->shape, 0, &id));
	ASSERT_EQ(0, node_create(other, &self->shape, 0, NULL));
	EXPECT_EQ(-EINVAL, node_call(other, PROF_IOC_LIST, &list));
	memset(entries, 0xff, sizeof(entries));
	list.entry_size = sizeof(entries[0]);
	EXPECT_EQ(0, node_call(other, PROF_IOC_LIST, &list));
	EXPECT_EQ(2, list.count);
	EXPECT_EQ(id, entries[0].entry.id);
	EXPECT_EQ(0, entries[0].novelty);
	EXPECT_EQ(~0ULL, entries[1].entry.id);
	memset(entries, 0xff, sizeof(entries));
	list.entry_size = offsetof(struct prof_stream_entry, parent);
	list.count = 1;
	EXPECT_EQ(0, node_call(other, PROF_IOC_LIST, &list));
	EXPECT_EQ(id, entries[0].entry.id);
	EXPECT_EQ(0xff, (uint8_t)entries[0].entry.parent[0]);
	list.entries = 0;
	EXPECT_EQ(-EFAULT, node_call(other, PROF_IOC_LIST, &list));
	close(other);
}

TEST_F(node, the_default_limit_fits_a_large_chip)
{
	int chunk;

	self->shape.queues = 5;
	self->shape.ready_slots = 1024;
	self->shape.runs = PROF_MAX_RUNS;
	self->shape.max_buffers = 700 * 32;
	self->shape.max_chunks = 175;
	self->shape.pool_size = 700 << 20;
	self->shape.kind[0].lanes = 350;
	self->shape.kind[0].buffer_size = 32 << 10;
	if (read_number(PARAMETERS "max_bytes") < 800 << 20)
		SKIP(return, "this guest has too little memory");
	ASSERT_EQ(0, node_create(self->fd, &self->shape, 0, NULL));
	for (chunk = 0; chunk < 175; chunk++)
		ASSERT_EQ(0, node_grow(self->fd, 128, NULL));
}

TEST_HARNESS_MAIN
