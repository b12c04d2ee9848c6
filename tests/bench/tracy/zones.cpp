// SPDX-License-Identifier: MIT
/* A Tracy zone, timed as span_cost times a span. */
#include <tracy/Tracy.hpp>

extern "C" {
#define _Noreturn
#include "support/bursts.h"
}

static void zones(void)
{
	for (int i = 0; i < BURST; i++) {
		ZoneScopedN("all-reduce");
	}
}

int main(int argc, char **argv)
{
	bench_init(argc, argv);
	bench_pin_to_device();
	bench_bursts(zones);
	bench_fact("op", "tracy");
	return bench_finish(BURST * BURSTS, "spans");
}
