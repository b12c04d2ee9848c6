// SPDX-License-Identifier: GPL-2.0
/*
 * The module's defaults, what its limits cover, and its room for devices.
 *
 * vm-load: profring
 * vm-load: mock_provider
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <kselftest_harness.h>

#include "support/mock.h"

FIXTURE(limits)
{
	struct node_stream s;
	struct prof_ioc_info info;
};

FIXTURE_SETUP(limits)
{
	ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
	ASSERT_EQ(0, node_stream_open(&self->s, HOST_NODE, NULL, 0));
	ASSERT_EQ(0, node_info(self->s.fd, &self->info));
}

FIXTURE_TEARDOWN(limits)
{
	write_text(PARAMETERS "max_bytes", "%llu", self->info.max_bytes);
	write_text(PARAMETERS "max_streams", "%u", self->info.max_streams);
}

TEST_F(limits, nodes_are_open_to_root_alone)
{
	const char *const nodes[] = { HOST_NODE, MOCK_NODE, PROF_CONTROL_NODE };
	size_t i;

	ASSERT_EQ(0, seteuid(1000));
	for (i = 0; i < ARRAY_SIZE(nodes); i++)
		EXPECT_EQ(-EACCES, node_open(nodes[i]));
	ASSERT_EQ(0, seteuid(0));
}

TEST_F(limits, the_defaults_are_2g_or_half_of_ram_and_256_streams)
{
	struct sysinfo machine;
	uint64_t half;

	ASSERT_EQ(0, sysinfo(&machine));
	half = machine.totalram * machine.mem_unit / PAGE / 2 * PAGE;
	EXPECT_EQ(MIN(half, 2ULL << 30), self->info.max_bytes);
	EXPECT_EQ(256, self->info.max_streams);
}

TEST_F(limits, they_hold_over_all_devices_and_for_root)
{
	struct node_stream other;

	ASSERT_EQ(0, write_text(PARAMETERS "max_streams", "1"));
	EXPECT_EQ(-EDQUOT, node_stream_open(&other, MOCK_NODE, NULL, 0));
	ASSERT_EQ(0, write_text(PARAMETERS "max_streams", "2"));
	ASSERT_EQ(0, write_text(PARAMETERS "max_bytes", "%llu",
				2 * self->info.bytes - 1));
	EXPECT_EQ(-EDQUOT, node_stream_open(&other, MOCK_NODE, NULL, 0));
	ASSERT_EQ(0, write_text(PARAMETERS "max_bytes", "%llu",
				2 * self->info.bytes));
	EXPECT_EQ(0, node_stream_open(&other, MOCK_NODE, NULL, 0));
}

TEST_F(limits, statistics_and_notes_are_charged)
{
	uint64_t areas = self->s.chunk.length;
	uint32_t i;

	for (i = 0; i < PROF_AREAS; i++)
		areas += i == PROF_AREA_POOL ? 0 : self->s.layout.area[i].size;
	EXPECT_LE(areas, self->info.bytes);
}

TEST_F(limits, lowering_one_frees_nothing)
{
	uint32_t *word = node_map(self->s.fd, AREA(POOL), PAGE, RW);
	struct prof_ioc_info after;

	ASSERT_NE(NULL, word);
	*word = 3;
	ASSERT_EQ(0, write_text(PARAMETERS "max_bytes", "1"));
	ASSERT_EQ(0, write_text(PARAMETERS "max_streams", "0"));
	EXPECT_EQ(-EDQUOT, node_grow(self->s.fd, 1, NULL));
	ASSERT_EQ(0, node_info(self->s.fd, &after));
	EXPECT_EQ(self->info.bytes, after.bytes);
	EXPECT_EQ(3, *word);
}

TEST_F(limits, only_ordinary_pages_are_charged_to_a_memory_cgroup)
{
	const char *usage = "cgroup/ours/memory.current";
	const int chunk = PROF_CHUNK_SIZE;
	struct node_stream pages;
	long long before;

	mkdir("cgroup", 0700);
	if (mount("none", "cgroup", "cgroup2", 0, NULL) ||
	    write_text("cgroup/cgroup.subtree_control", "+memory"))
		SKIP(return, "this kernel has no memory cgroups");
	mkdir("cgroup/ours", 0700);
	ASSERT_EQ(0, write_text("cgroup/ours/cgroup.procs", "0"));
	ASSERT_EQ(0, node_stream_open(&pages, HOST_NODE, NULL,
				      PROF_CREATE_DMABUF));
	before = read_number(usage);
	ASSERT_EQ(0, node_grow(self->s.fd, chunk / 4096, NULL));
	EXPECT_GT(chunk / 2, read_number(usage) - before);
	ASSERT_EQ(0, node_grow(pages.fd, chunk / 4096, NULL));
	EXPECT_LT(chunk / 2, read_number(usage) - before);
	EXPECT_EQ(0, umount2("cgroup", MNT_DETACH));
}

TEST_F_TIMEOUT(limits, there_is_room_for_256_devices, 200)
{
	EXPECT_EQ(0, mock_set("crowd", 254));
	EXPECT_EQ(0, access("/dev/prof255", F_OK));
	EXPECT_EQ(-ENOSPC, mock_set("crowd", 255));
	EXPECT_TRUE(kernel_said("mock gets no node: all 256 are in use"));
	EXPECT_EQ(0, mock_set("crowd", 0));
}

TEST_HARNESS_MAIN
