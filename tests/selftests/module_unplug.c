// SPDX-License-Identifier: GPL-2.0
/*
 * Twenty hot-unplugs under load, for a provider and for pci=.
 *
 * vm-kernels: latest
 * vm-timeout: 1500
 * vm-qemu: $CARD
 */
#include <kselftest_harness.h>

#include "support/card.h"

#define UNPLUGS 20

FIXTURE(card){};

FIXTURE_VARIANT(card)
{
	const char *load; /* once there is a card */
};

FIXTURE_VARIANT_ADD(card, provider){
	"[ -e /sys/module/profring ] ||"
	" { insmod /modules/profring.ko && insmod /modules/profring_edu.ko; }"
};

FIXTURE_VARIANT_ADD(card, pci){
	"[ -e /sys/module/mock_vendor ] || insmod /in/mock_vendor.ko;"
	" [ -e /sys/module/profring ] || insmod /modules/profring.ko pci=" CARD
};

FIXTURE_SETUP(card)
{
	ASSERT_EQ(0, unload_modules());
}

FIXTURE_TEARDOWN(card)
{
}

TEST_F_TIMEOUT(card, leaves_with_no_hang_no_sigbus_and_no_leak, 1200)
{
	const char *problem;
	int round;

	for (round = 0; round < UNPLUGS; round++) {
		ASSERT_EQ(0, card_plug());
		ASSERT_EQ(0, shell(variant->load));
		problem = card_survive(card_unplug);
		ASSERT_STREQ("", problem ?: "");
	}
}

TEST_HARNESS_MAIN
