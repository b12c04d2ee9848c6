// SPDX-License-Identifier: GPL-2.0
/*
 * dma-buf streams, imported by vgem and by a driver of ours.
 *
 * vm-load: profring
 * vm-load: mock_provider
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "support/mock.h"
#include "support/numbered.h"

/* From <drm/drm.h>, which the C library's headers leave out. */
struct prime_handle {
	uint32_t handle;
	uint32_t flags;
	int32_t fd;
};

#define PRIME_FD_TO_HANDLE _IOWR('d', 0x2e, struct prime_handle)

/* Returns a descriptor of vgem, which holds the dma-buf until it is closed. */
static int vgem_import(int dmabuf)
{
	struct prime_handle prime = { .fd = dmabuf };
	int fd, err;

	if (system("[ -e /dev/dri/card0 ] || modprobe vgem"))
		return -ENODEV;
	fd = node_open("/dev/dri/card0");
	err = node_call(fd, PRIME_FD_TO_HANDLE, &prime);
	return err ?: fd;
}

FIXTURE(dmabuf)
{
	struct node_stream s;
	int dmabuf, host;
	uint64_t size;
};

FIXTURE_SETUP(dmabuf)
{
	struct prof_ioc_grow second;

	ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL,
				      PROF_CREATE_DMABUF));
	ASSERT_EQ(0, node_grow(self->s.fd, 3, &second));
	self->size = second.offset + second.length;
	self->dmabuf = node_plain(self->s.fd, PROF_IOC_DMABUF);
	ASSERT_LE(0, self->dmabuf);
	self->host = node_open(HOST_NODE);
}

FIXTURE_TEARDOWN(dmabuf)
{
}

TEST_F(dmabuf, it_holds_what_the_device_sees_and_fixes_the_pool)
{
	EXPECT_EQ(self->size, lseek(self->dmabuf, 0, SEEK_END));
	EXPECT_EQ(-EBUSY, node_grow(self->s.fd, 1, NULL));
	EXPECT_EQ(-EINVAL,
		  node_try_map(self->dmabuf, self->size, PAGE, PROT_READ));
}

TEST_F(dmabuf, its_mapper_writes_only_what_a_producer_does)
{
	void *all = node_map(self->dmabuf, 0, self->size, PROT_READ);

	ASSERT_NE(NULL, all);
	EXPECT_EQ(-1, mprotect(all, PAGE, RW));
	EXPECT_EQ(EACCES, errno);
	EXPECT_EQ(-EPERM, node_try_map(self->dmabuf, AREA(HOST), PAGE, RW));
	EXPECT_EQ(0, node_try_map(self->dmabuf, AREA(PRODUCER), PAGE, RW));
}

TEST_F(dmabuf, a_driver_reaches_the_same_pages)
{
	uint32_t *last = node_map(self->s.fd, self->size - PAGE, PAGE, RW);
	struct mock_import import = {
		.offset = self->size - PAGE,
		.fd = self->dmabuf,
		.dma_bits = 64,
	};
	struct node_stream driver;

	ASSERT_NE(NULL, last);
	*last = 0x1234;
	ASSERT_EQ(0, node_stream_open(&driver, MOCK_NODE, NULL, 0));
	ASSERT_EQ(0, node_command(driver.fd, MOCK_IMPORT, &import,
				  sizeof(import)));
	EXPECT_EQ(self->size, import.mapped);
	EXPECT_EQ(0x1234, import.word);
	EXPECT_EQ(~0x1234U, *last);
}

TEST_F(dmabuf, a_device_that_would_get_bounce_buffers_is_refused)
{
	struct mock_import import = { .fd = self->dmabuf, .dma_bits = 28 };
	struct node_stream driver;

	ASSERT_EQ(0, node_stream_open(&driver, MOCK_NODE, NULL, 0));
	EXPECT_EQ(-EOPNOTSUPP, node_command(driver.fd, MOCK_IMPORT, &import,
					    sizeof(import)));
}

TEST_F(dmabuf, an_orphan_is_kept_until_its_importer_lets_go)
{
	int vgem = vgem_import(self->dmabuf);
	struct prof_stream_entry entry;

	ASSERT_LE(0, vgem);
	close(self->dmabuf);
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, node_find(self->host, self->s.id, &entry));
	EXPECT_EQ(PROF_ENTRY_DMABUF | PROF_ENTRY_UNPROVEN, entry.flags);
	EXPECT_EQ(-EAGAIN, node_name(self->host, PROF_IOC_DISCARD, self->s.id,
				     PROF_DISCARD_FORCE));
	close(vgem);
	EXPECT_EQ(0, node_name(self->host, PROF_IOC_DISCARD, self->s.id, 0));
	EXPECT_EQ(0, node_count(self->host));
}

TEST_F(dmabuf, a_closed_stream_is_kept_and_charged_until_then_too)
{
	int vgem = vgem_import(self->dmabuf);
	struct prof_stream_entry entry;

	ASSERT_LE(0, vgem);
	close(self->dmabuf);
	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_CLOSE));
	close(self->s.fd);
	ASSERT_EQ(0, node_find(self->host, self->s.id, &entry));
	EXPECT_EQ(PROF_STATE_CLOSED, entry.state);
	EXPECT_LE(self->size, entry.bytes);
	close(vgem);
	EXPECT_EQ(0, node_count(self->host));
}

/* The producer knows nothing but the dma-buf, and so cannot ring. */
TEST(records_written_into_an_imported_dmabuf_arrive_once)
{
	struct numbered numbered;
	struct prof_config config = numbered_config(&numbered, HOST_NODE);
	struct prof_producer producer;
	struct numbered_writer writer;
	uint64_t size, first;
	uint8_t *base;
	int dmabuf;

	config.flags |= PROF_STREAM_DMABUF | PROF_STREAM_NO_DOORBELL;
	ASSERT_EQ(0, prof_stream_open(&config, &numbered.stream));
	dmabuf = prof_stream_dmabuf(numbered.stream);
	ASSERT_LE(0, dmabuf);
	ASSERT_LE(0, vgem_import(dmabuf));
	size = lseek(dmabuf, 0, SEEK_END);
	base = node_map(dmabuf, 0, size, PROT_READ);
	ASSERT_NE(NULL, base);
	ASSERT_EQ(0, prof_producer_init(&producer, base, base));
	first = producer.layout->area[PROF_AREA_PRODUCER].offset;
	ASSERT_EQ(base + first, mmap(base + first, size - first, RW,
				     MAP_SHARED | MAP_FIXED, dmabuf, first));

	ASSERT_EQ(0, numbered_writer_init(&writer, &producer));
	ASSERT_EQ(0, numbered_begin(&numbered, 1));
	ASSERT_EQ(0, numbered_write(&writer, 1, 20000));
	EXPECT_EQ(PROF_VERDICT_COMPLETE, numbered_finish(&numbered, 1, 20000));
	EXPECT_EQ(0, prof_stream_close(numbered.stream, numbered_deadline()));
}

TEST_HARNESS_MAIN
