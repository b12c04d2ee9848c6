/* SPDX-License-Identifier: MIT */
/* Works the device of mock_provider.ko. */
#ifndef SUPPORT_MOCK_H
#define SUPPORT_MOCK_H

#include "modules/mock.h"
#include "support/node.h"

#define MOCK_NODE "/dev/prof1" /* if it is the first provider */
#define MOCK_PARAMETERS "/sys/module/mock_provider/parameters/"
#define MOCK_FEATURES \
	(PROF_FEATURE_SHARED | PROF_FEATURE_COPY | PROF_FEATURE_DOORBELL)

#define mock_set(name, value) write_text(MOCK_PARAMETERS name, "%d", value)
#define mock_streams() read_number(MOCK_PARAMETERS "streams")

/* A new device that works, and no orphans of the last one. */
static inline int mock_renew(int features)
{
	mock_set("open_error", 0);
	mock_set("grow_error", 0);
	mock_set("start_error", 0);
	mock_set("stop_error", 0);
	mock_set("fail_nth", 0);
	mock_set("tick_hz", 0);
	mock_set("no_mask", 0);
	node_discard_all(HOST_NODE);
	return mock_set("plug", features);
}

#endif /* SUPPORT_MOCK_H */
