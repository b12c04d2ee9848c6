// SPDX-License-Identifier: MIT
/* The first seeds of the simulation in tests/sim. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "sim/search.h"

#include <cmocka.h>

/* With one thread, ThreadSanitizer has only its cost to offer. */
#if defined(__SANITIZE_THREAD__)
#define SEEDS 500
#elif defined(__SANITIZE_ADDRESS__)
#define SEEDS 2000
#else
#define SEEDS 10000
#endif

static void every_seed_keeps_every_promise(void **state)
{
	assert_true(sim_search(0, SEEDS, true));
	for (uint32_t i = 0; i < SIM_EVENTS; i++)
		if (!sim_seen[i])
			fail_msg("the seeds have no %s", sim_event_names[i]);
}

/* A link is abandoned with a stall's budget spent; a lane moves with no run. */
static void rare_seeds_keep_them_too(void **state)
{
	static const uint64_t seeds[] = { 399666, 4371233, 1893939 };
	struct sim_case test = { .without = 1U << SIM_OUTPUT |
					    1U << SIM_SHALLOW };

	/* One that fails ends the process. */
	for (size_t i = 0; i < sizeof(seeds) / sizeof(*seeds); i++) {
		test.seed = seeds[i];
		sim_run(&test, false);
	}
}

static void a_seed_does_the_same_every_time(void **state)
{
	uint64_t together[SIM_EVENTS];

	/* The second search starts afresh, where the first had a past. */
	memset(sim_seen, 0, sizeof(sim_seen));
	assert_true(sim_search(0, 40, false));
	memcpy(together, sim_seen, sizeof(together));
	memset(sim_seen, 0, sizeof(sim_seen));
	assert_true(sim_search(20, 20, false));
	assert_true(sim_search(0, 20, false));
	assert_memory_equal(sim_seen, together, sizeof(together));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_seed_keeps_every_promise),
		cmocka_unit_test(rare_seeds_keep_them_too),
		cmocka_unit_test(a_seed_does_the_same_every_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
