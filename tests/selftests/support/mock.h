/* SPDX-License-Identifier: MIT */
/* Works the device of mock_provider.ko. */
#ifndef SUPPORT_MOCK_H
#define SUPPORT_MOCK_H

#include "modules/mock.h"
#include "support/card.h"
#include "support/node.h"

#define MOCK_NODE "/dev/prof1" /* if it is the first provider */
#define MOCK_PARAMETERS "/sys/module/mock_provider/parameters/"
#define MOCK_GATE "/sys/kernel/debug/mock_provider/"
#define MOCK_DRIVER "/sys/bus/pci/drivers/mock_provider/"
#define MOCK_FEATURES \
	(PROF_FEATURE_SHARED | PROF_FEATURE_COPY | PROF_FEATURE_DOORBELL)

#define mock_set(name, value) write_text(MOCK_PARAMETERS name, "%d", value)
#define mock_hold(operations) write_text(MOCK_GATE "hold", "%d", operations)
#define mock_streams() read_number(MOCK_PARAMETERS "streams")

static inline int mock_unplug(void)
{
	write_text(MOCK_DRIVER "unbind", CARD);
	return mock_set("plug", 0);
}

/* In place of the mock's own device, the card: see card.h. */
static inline int mock_plug_card(void)
{
	int err = mock_unplug();

	err = err ?: write_text(CARD_SYSFS "/driver_override", "mock_provider");
	err = err ?: card_bind();
	return err ?: write_text(CARD_SYSFS "/driver_override", "\n");
}

/* A new device that works. */
static inline int mock_replug(int features)
{
	mock_hold(0);
	mock_set("open_error", 0);
	mock_set("grow_error", 0);
	mock_set("start_error", 0);
	mock_set("stop_error", 0);
	mock_set("fail_nth", 0);
	mock_set("tick_hz", 0);
	mock_set("no_mask", 0);
	return mock_unplug() ?: mock_set("plug", features);
}

/* The same, and no orphans of the last one. */
static inline int mock_renew(int features)
{
	int err = mock_replug(features);

	node_discard_all(HOST_NODE);
	return err;
}

#endif /* SUPPORT_MOCK_H */
