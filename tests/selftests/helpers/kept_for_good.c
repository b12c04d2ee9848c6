// SPDX-License-Identifier: GPL-2.0
/* A device that leaves with no proof that it has stopped. Needs a guest of its own. */
#include <errno.h>
#include <poll.h>
#include <sys/mman.h>

#include <kselftest_harness.h>

#include "support/card.h"
#include "support/mock.h"

TEST(its_memory_is_kept_and_logged_and_pins_the_module)
{
	struct node_stream s;
	uint32_t *word;
	int waiter;

	ASSERT_EQ(0,
		  shell("insmod /modules/profring.ko && insmod /in/mock_provider.ko"));
	ASSERT_EQ(0, mock_renew(MOCK_FEATURES));
	ASSERT_EQ(0, node_stream_open(&s, MOCK_NODE, NULL, 0));
	ASSERT_EQ(0, node_plain(s.fd, PROF_IOC_START));
	waiter = node_wait_fd(s.fd, 0);
	word = node_map(s.fd, s.layout.area[PROF_AREA_HOST].offset, 4,
			PROT_READ | PROT_WRITE);
	ASSERT_NE(NULL, word);
	*word = 77;

	ASSERT_EQ(0, mock_set("stop_error", ETIMEDOUT));
	ASSERT_EQ(0, mock_set("stubborn", 1));
	ASSERT_EQ(0, mock_set("plug", 0));
	EXPECT_TRUE(kernel_said("bytes are kept for good"));
	EXPECT_EQ(POLLHUP, node_poll(waiter, 0));
	EXPECT_EQ(77, *word);
	EXPECT_EQ(0, node_plain(s.fd, PROF_IOC_CLOSE));
	munmap(word, 4);
	close(waiter);
	close(s.fd);
	EXPECT_EQ(0, shell("rmmod mock_provider"));
	EXPECT_EQ(1, read_number("/sys/module/profring/refcnt"));
}

TEST_HARNESS_MAIN
