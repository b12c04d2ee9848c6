// SPDX-License-Identifier: MIT
/* A large pool that is left to the defaults follows the lanes that write. */
#include <sys/stat.h>

#include "stream/stream.h"
#include "support/live.h"

#define LANES 32U
#define SLOTS 8U
#define BUFFER_SIZE (688ULL << 10)
#define SHALLOW_POOL (LANES * 5 / 2)
#define FULL_POOL (LANES * SLOTS * 3 / 2)
/* Half the smallest pool, which leaves room for huge pages around it. */
#define SPARSE_BYTES (SHALLOW_POOL / 2 * BUFFER_SIZE)

/* Just past the size at which a collector's lanes start shallow. */
static struct live *large(struct live *live)
{
	live->kinds[0].collector = "timeline";
	live->kinds[0].lanes = LANES;
	live->kinds[0].slots = 0;
	live->kinds[0].buffer_size = BUFFER_SIZE;
	return live;
}

static uint64_t resident_bytes(struct live *live)
{
	struct stat status;

	assert_ok(fstat(live_info(live).fd, &status));
	return status.st_blocks * 512ULL;
}

static void publish(struct live *live, uint32_t lane, uint32_t buffers)
{
	while (buffers--) {
		assert_int_equal(live_write(live, lane, 1), 1);
		prof_lane_flush(&live->lane[lane]);
	}
}

static void only_a_lane_that_writes_gets_all_its_slots(void **state)
{
	struct live *live = live_open(large(*state));

	assert_int_equal(live_info(live).pool_buffers, SHALLOW_POOL);
	assert_int_equal(live_info(live).queues.offered, 2 * LANES);
	assert_true(resident_bytes(live) < SPARSE_BYTES);

	/* It runs dry behind a collector that is stuck in its neighbour's buffer. */
	live_begin(live, 1);
	live->gated = 1 << 2;
	gate_shut(&live->gate);
	publish(live, 2, 1);
	gate_await(&live->gate);
	publish(live, 0, 2);
	gate_open(&live->gate);
	eventually(live_info(live).queues.offered == 2 * (LANES - 1) + SLOTS);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void the_pool_grows_and_keeps_its_cap(void **state)
{
	struct live *live = live_open(large(*state));

	assert_int_equal(live->stream->plan.kinds[0].max_buffers,
			 4 * FULL_POOL);
	live->holding = 1;
	live_begin(live, 1);
	publish(live, 0, SHALLOW_POOL + 1);
	eventually(live->nr_held == SHALLOW_POOL + 1);
	live_release(live);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void assert_opens_full(struct live *live)
{
	live_open(live);
	assert_int_equal(live_info(live).pool_buffers, FULL_POOL);
	assert_int_equal(live_info(live).queues.offered, LANES * SLOTS);
}

static void lanes_are_full_where_no_drain_is_at_hand(void **state)
{
	struct live *live = large(*state);

	if (live->config.mode != PROF_MODE_THREADLESS)
		live->config.flags |= PROF_STREAM_STOPPED;
	assert_opens_full(live);
	assert_true(resident_bytes(live) < SPARSE_BYTES);
}

/* Every lane fills all its slots while the drain is stuck in the collector. */
static void assert_takes_a_burst(struct live *live)
{
	live_open(live);
	assert_true(resident_bytes(live) < SPARSE_BYTES);
	assert_int_equal(live_info(live).queues.offered, LANES * SLOTS);
	live_begin(live, 1);
	live->gated = 1;
	gate_shut(&live->gate);
	publish(live, 0, 1);
	gate_await(&live->gate);
	for (uint32_t lane = 1; lane < LANES; lane++)
		publish(live, lane, SLOTS);
	gate_open(&live->gate);
	live_end(live, 1);
	live_finish(live, 1, PROF_VERDICT_COMPLETE);
}

static void a_programs_own_kind_takes_a_first_burst(void **state)
{
	struct live *live = large(*state);

	live->kinds[0].collector = NULL;
	assert_takes_a_burst(live);
}

static void a_stream_with_no_doorbell_takes_a_first_burst(void **state)
{
	struct live *live = large(*state);

	live->config.flags |= PROF_STREAM_NO_DOORBELL;
	assert_takes_a_burst(live);
}

static void a_program_of_the_first_release_takes_a_first_burst(void **state)
{
	struct live *live = large(*state);

	live->config.size = offsetof(struct prof_config, flush_ns);
	assert_takes_a_burst(live);
}

static void a_middling_pool_takes_a_first_burst(void **state)
{
	struct live *live = large(*state);

	live->kinds[0].buffer_size = BUFFER_SIZE / 2;
	assert_takes_a_burst(live);
}

static __attribute__((unused)) void
lanes_are_full_where_the_pool_cannot_grow(void **state)
{
	assert_opens_full(large(*state));
}

static void lanes_are_full_if_their_slots_are_named(void **state)
{
	struct live *live = large(*state);

	live->kinds[0].slots = SLOTS;
	assert_opens_full(live);
}

static void lanes_are_full_in_a_small_pool(void **state)
{
	struct live *live = large(*state);

	live->kinds[0].buffer_size = 4096;
	assert_opens_full(live);
}

static void sharing_completes_the_pool_before_it_is_fixed(void **state)
{
	struct live *live = live_open(large(*state));
	int fds[3];

	assert_int_equal(prof_stream_share(live->stream, fds, 3), 3);
	assert_true(live_info(live).pool_buffers >= FULL_POOL);
	for (int i = 0; i < 3; i++)
		close(fds[i]);
	live_run(live, 1, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_ONCE(only_a_lane_that_writes_gets_all_its_slots),
		LIVE_ONCE(the_pool_grows_and_keeps_its_cap),
		LIVE_ONCE(lanes_are_full_where_no_drain_is_at_hand),
		LIVE_CASE(lanes_are_full_where_no_drain_is_at_hand,
			  "threadless", THREADLESS, SHARED),
#ifndef __SANITIZE_THREAD__ /* which takes a minute to watch this pool zeroed */
		LIVE_CASE(lanes_are_full_where_the_pool_cannot_grow, "copy",
			  INLINE, COPY),
#endif
		LIVE_ONCE(lanes_are_full_if_their_slots_are_named),
		LIVE_ONCE(lanes_are_full_in_a_small_pool),
		LIVE_ONCE(a_programs_own_kind_takes_a_first_burst),
		LIVE_ONCE(a_stream_with_no_doorbell_takes_a_first_burst),
		LIVE_ONCE(a_program_of_the_first_release_takes_a_first_burst),
		LIVE_ONCE(a_middling_pool_takes_a_first_burst),
		LIVE_ONCE(sharing_completes_the_pool_before_it_is_fixed),
	};

	return live_main(tests);
}
