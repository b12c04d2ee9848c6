// SPDX-License-Identifier: GPL-2.0
/*
 * A kernel that bounces all streaming DMA, as a confidential guest does.
 *
 * vm-quick: 6.12
 * vm-append: swiotlb=force
 * vm-load: profring
 * vm-load: mock_provider
 */
#include <errno.h>

#include <kselftest_harness.h>

#include "support/mock.h"

TEST(even_a_device_that_can_address_all_memory_cannot_import)
{
	struct mock_import import = { .dma_bits = 64 };
	struct node_stream s, driver;

	ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
	ASSERT_EQ(0, node_stream_open(&driver, MOCK_NODE, NULL, 0));
	ASSERT_EQ(0, node_stream_open(&s, HOST_NODE, NULL, PROF_CREATE_DMABUF));
	import.fd = node_plain(s.fd, PROF_IOC_DMABUF);
	EXPECT_EQ(-EOPNOTSUPP, node_command(driver.fd, MOCK_IMPORT, &import,
					    sizeof(import)));
}

TEST_HARNESS_MAIN
