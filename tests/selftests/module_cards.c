// SPDX-License-Identifier: GPL-2.0
/*
 * Emulated PCI devices behind an IOMMU: both example providers, and pci=.
 *
 * vm-quick: 6.12
 * vm-qemu: $CARD
 * vm-qemu: -object memory-backend-file,id=bar,share=on,mem-path=$VM_DIR/bar,size=4M
 * vm-qemu: -device ivshmem-plain,memdev=bar,addr=0x10
 * vm-host: exec $HOST_BUILD/selftests/helpers/ivshmem_firmware $VM_DIR/bar
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "support/card.h"
#include "support/mock.h"

#define IVSHMEM "00:10.0"
#define LIMIT 200 /* seconds */

#define ASSERT_SURVIVES(strike)                             \
	do {                                                \
		const char *problem = card_survive(strike); \
                                                            \
		ASSERT_STREQ("", problem ?: "");            \
	} while (0)

FIXTURE(example)
{
	struct numbered numbered;
	struct prof_config config;
};

FIXTURE_SETUP(example)
{
	ASSERT_EQ(0, unload_modules());
	ASSERT_EQ(0, card_plug());
	ASSERT_EQ(0, shell("for name in '' _edu _ivshmem; do"
			   " insmod /modules/profring$name.ko || exit; done"));
	self->config = numbered_config(&self->numbered, CARD);
}

FIXTURE_TEARDOWN(example)
{
}

TEST_F_TIMEOUT(example, edu_carries_records_by_dma_and_rings_by_msi, LIMIT)
{
	struct prof_info info = { .size = sizeof(info) };
	struct prof_stream *second;

	ASSERT_EQ(0, shell("grep -q '^DMA' " CARD_SYSFS "/iommu_group/type"));
	self->numbered.kind.slots = 1; /* so that buffers come round again */
	ASSERT_EQ(0, prof_stream_open(&self->config, &self->numbered.stream));
	EXPECT_EQ(-EBUSY, prof_stream_open(&self->config, &second));
	EXPECT_NE(NULL, strstr(prof_last_error(), "edu, is busy"));
	EXPECT_EQ(PROF_VERDICT_COMPLETE,
		  card_run(&self->numbered, NULL, 1, 130));
	EXPECT_EQ(PROF_VERDICT_COMPLETE, card_run(&self->numbered, NULL, 2, 7));
	ASSERT_EQ(0, prof_stream_info(self->numbered.stream, &info));
	EXPECT_LT(0, info.shards.doorbells);
	EXPECT_EQ(0,
		  shell("awk '/profring_edu/ { exit !($2 + $3) }' /proc/interrupts"));
	EXPECT_EQ(0, prof_stream_close(self->numbered.stream,
				       numbered_deadline()));
}

TEST_F_TIMEOUT(example, ivshmem_carries_records_from_a_host_process, LIMIT)
{
	struct prof_info info = { .size = sizeof(info) };
	int round;

	self->config.device = IVSHMEM;
	EXPECT_EQ(-EOPNOTSUPP,
		  prof_stream_open(&self->config, &self->numbered.stream));
	EXPECT_NE(NULL, strstr(prof_last_error(), "ask for the copy link"));

	/* The second stream finds the first one's leavings in the BAR. */
	self->config.link = PROF_LINK_COPY;
	for (round = 0; round < 2; round++) {
		ASSERT_EQ(0, prof_stream_open(&self->config,
					      &self->numbered.stream));
		EXPECT_EQ(PROF_VERDICT_COMPLETE,
			  card_run(&self->numbered, NULL, 1, 10000));
		EXPECT_EQ(PROF_VERDICT_COMPLETE,
			  card_run(&self->numbered, NULL, 2, 1));
		ASSERT_EQ(0, prof_stream_info(self->numbered.stream, &info));
		EXPECT_LT(0, info.shards.doorbells);
		EXPECT_LT(0, info.queues.readbacks[PROF_READBACK_NEW]);
		EXPECT_EQ(0, prof_stream_close(self->numbered.stream,
					       numbered_deadline()));
	}
}

TEST_F_TIMEOUT(example, edu_survives_a_reset_and_then_an_unplug, LIMIT)
{
	ASSERT_SURVIVES(card_reset);
	ASSERT_SURVIVES(card_unplug);
}

FIXTURE(pci)
{
	struct node_stream s;
};

FIXTURE_SETUP(pci)
{
	ASSERT_EQ(0, unload_modules());
	ASSERT_EQ(0, card_plug());
	ASSERT_EQ(0,
		  shell("insmod /in/mock_vendor.ko && insmod /modules/profring.ko pci=" CARD));
}

FIXTURE_TEARDOWN(pci)
{
}

static void edu_dma(volatile uint32_t *regs, uint32_t to, uint32_t from,
		    uint32_t command)
{
	regs[0x80 / 4] = from;
	regs[0x88 / 4] = to;
	regs[0x90 / 4] = 64;
	regs[0x98 / 4] = command;
	while (regs[0x98 / 4] & 1)
		usleep(10000);
}

/* The test plays the runtime that gives its firmware an address. */
TEST_F_TIMEOUT(pci, the_device_reaches_the_addresses_in_the_layout, LIMIT)
{
	const uint32_t card_memory = 0x40000;
	const struct prof_chunk *chunks;
	struct prof_ioc_info info;
	struct prof_layout *layout;
	void *regs, *pool;

	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, node_info(self->s.fd, &info));
	EXPECT_STREQ("pci", info.provider);
	EXPECT_STREQ(CARD, info.parent);
	EXPECT_EQ(-ENOENT, node_open("/dev/prof1"));
	EXPECT_EQ(28, read_number(CARD_SYSFS "/consistent_dma_mask_bits"));

	layout =
		node_map(self->s.fd, 0, self->s.layout.area[0].size, PROT_READ);
	pool = node_map(self->s.fd, self->s.chunk.offset, self->s.chunk.length,
			PROT_READ);
	regs = node_map(node_open(CARD_SYSFS "/resource0"), 0, 4096, RW);
	ASSERT_TRUE(layout && pool && regs);
	chunks = prof_layout_chunks(layout);
	ASSERT_GT(1 << 28, chunks[0].address | chunks[3].address);
	edu_dma(regs, card_memory, chunks[0].address, 1);
	edu_dma(regs, chunks[3].address + 8192, card_memory, 3);
	EXPECT_EQ(0, memcmp(layout, (char *)pool + 8192, 64));
}

static int set_bus_master(bool on)
{
	int fd = node_open(CARD_SYSFS "/config");
	uint8_t command;

	if (pread(fd, &command, 1, 4) != 1)
		return -EIO;
	command = on ? command | 4 : command & ~4;
	return pwrite(fd, &command, 1, 4) == 1 ? close(fd) : -EIO;
}

TEST_F_TIMEOUT(pci, memory_is_freed_only_with_one_of_three_proofs, LIMIT)
{
	struct prof_stream_entry entry;
	int fd = node_open(HOST_NODE);

	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, node_plain(self->s.fd, PROF_IOC_START));
	EXPECT_EQ(0, node_plain(self->s.fd, PROF_IOC_CLOSE));
	close(self->s.fd);
	EXPECT_EQ(0, node_count(fd));

	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, node_find(fd, self->s.id, &entry));
	EXPECT_EQ(PROF_ENTRY_UNPROVEN, entry.flags);
	EXPECT_EQ(-EAGAIN, node_name(fd, PROF_IOC_DISCARD, self->s.id, 0));
	close(fd);
	EXPECT_NE(0, shell("rmmod profring 2>/dev/null"));
	fd = node_open(HOST_NODE);
	ASSERT_EQ(0, set_bus_master(false));
	EXPECT_EQ(0, node_name(fd, PROF_IOC_DISCARD, self->s.id, 0));
	ASSERT_EQ(0, set_bus_master(true));

	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	EXPECT_EQ(0, node_name(fd, PROF_IOC_DISCARD, self->s.id,
			       PROF_DISCARD_FORCE));
	EXPECT_EQ(0, node_count(fd));
}

TEST_F_TIMEOUT(pci, the_node_goes_and_comes_with_the_driver, LIMIT)
{
	int fd;

	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, node_stream_orphan(&self->s));
	ASSERT_EQ(0, card_unbind());
	EXPECT_EQ(-ENOENT, node_open(HOST_NODE));
	ASSERT_EQ(0, card_bind());
	fd = node_open(HOST_NODE);
	ASSERT_EQ(0, node_name(fd, PROF_IOC_DISCARD, self->s.id, 0));

	ASSERT_SURVIVES(card_unbind);
	ASSERT_EQ(0, card_unplug());
	ASSERT_EQ(0, card_plug());
	EXPECT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
}

#define REFUSED(addresses, words)                                            \
	do {                                                                 \
		EXPECT_NE(0,                                                 \
			  shell("insmod /modules/profring.ko pci=" addresses \
				" 2>/dev/null"));                            \
		EXPECT_TRUE(kernel_said(words));                             \
		EXPECT_EQ(-ENOENT, node_open(HOST_NODE));                    \
	} while (0)

TEST_F_TIMEOUT(pci, a_wrong_address_or_driver_is_named, LIMIT)
{
	ASSERT_EQ(0, shell("rmmod profring"));
	REFUSED("card", "pci=card is malformed");
	REFUSED(CARD ",05:00.0", "pci=05:00.0 is not here");
	REFUSED(CARD ",01:00.0", "pci=01:00.0 is named twice");
	REFUSED("$(seq -s , 65)", "can only take 64 arguments");
	ASSERT_EQ(0, shell("rmmod mock_vendor"));
	REFUSED(CARD, CARD " has no driver");
	ASSERT_EQ(0,
		  shell("modprobe pci-stub && echo 1234 11e8 >/sys/bus/pci/drivers/pci-stub/new_id"));
	REFUSED(CARD, "pci-stub, which manages DMA itself");
	EXPECT_EQ(0,
		  shell("echo 1234 11e8 >/sys/bus/pci/drivers/pci-stub/remove_id"));
	EXPECT_EQ(0, card_unbind());
}

/* Last, since on arm64 a change of domain costs the slot its interrupt. */
FIXTURE(iommu){};

FIXTURE_SETUP(iommu)
{
	ASSERT_EQ(0, unload_modules());
	ASSERT_EQ(0, card_plug());
	ASSERT_EQ(0, shell("insmod /modules/profring.ko"));
	ASSERT_EQ(0, shell("insmod /in/mock_provider.ko"));
}

FIXTURE_TEARDOWN(iommu)
{
}

static int import_behind(const char *domain, int driver, int dmabuf)
{
	struct mock_import import = { .fd = dmabuf, .dma_bits = 28, .edu = 1 };
	int err = 0;

	if (domain)
		err = write_text(CARD_SYSFS "/iommu_group/type", "%s", domain);
	if (err)
		return err;
	return node_command(driver, MOCK_IMPORT, &import, sizeof(import));
}

TEST_F_TIMEOUT(iommu, a_narrow_importer_needs_an_iommu_that_translates, LIMIT)
{
	struct node_stream s, driver;
	int dmabuf;

	ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
	ASSERT_EQ(0, node_stream_open(&driver, MOCK_NODE, NULL, 0));
	ASSERT_EQ(0, node_stream_open(&s, HOST_NODE, NULL, PROF_CREATE_DMABUF));
	dmabuf = node_plain(s.fd, PROF_IOC_DMABUF);
	ASSERT_EQ(0, import_behind(NULL, driver.fd, dmabuf));
	if (node_open(CARD_SYSFS "/iommu_group/type") == -EACCES)
		SKIP(return, "this kernel cannot change an IOMMU's domain");
	EXPECT_EQ(-EOPNOTSUPP, import_behind("identity", driver.fd, dmabuf));
	EXPECT_EQ(0, import_behind("DMA", driver.fd, dmabuf));
}

TEST_HARNESS_MAIN
