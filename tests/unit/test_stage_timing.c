// SPDX-License-Identifier: MIT
/* Histograms, the rules of a journey, and the joining of stamps. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "analysis/join.h"

static struct prof_latrec_record stamps[64];
static struct prof_latrec_ring ring = { .stamps = stamps };

static void add(uint8_t stage, uint64_t seq, uint64_t ns, uint64_t aux,
		uint64_t aux2)
{
	stamps[ring.count++] = (struct prof_latrec_record){
		seq | (uint64_t)stage << PROF_LATREC_STAGE_SHIFT, ns, aux, aux2
	};
}

static void add_point(enum prof_point point, uint64_t stream, uint64_t queue,
		      uint64_t pos, uint64_t ns)
{
	add(PROF_POINT_STAMP_BASE + point,
	    PROF_SEQ_BUFFER | queue << PROF_SEQ_QUEUE_SHIFT | (uint32_t)pos, ns,
	    stream, pos);
}

static struct prof_join *joined(void)
{
	struct prof_join *join;

	assert_int_equal(prof_join_open(&join), 0);
	assert_int_equal(prof_join_add(join, &ring), 0);
	ring.count = 0;
	return join;
}

static struct prof_timings timed(void)
{
	struct prof_join *join = joined();
	struct prof_timings timings;

	assert_int_equal(join_timings(join, &timings), 0);
	prof_join_close(join);
	return timings;
}

static void buckets_tile_the_range(void **state)
{
	uint32_t i;

	assert_int_equal(prof_fine_floor(0), 0);
	for (i = 0; i < PROF_FINE_BUCKETS; i++) {
		assert_int_equal(prof_fine_bucket(prof_fine_floor(i)), i);
		assert_int_equal(prof_fine_bucket(prof_fine_floor(i + 1) - 1),
				 i);
	}
	assert_int_equal(prof_fine_bucket(UINT64_MAX), PROF_FINE_BUCKETS - 1);
}

static void assert_near(uint64_t got, uint64_t want)
{
	assert_in_range(got, want - want / 32, want + want / 32);
}

static void percentiles_of_buckets_are_near_the_exact_ones(void **state)
{
	unsigned short seed[3] = { 1, 2, 3 };
	struct prof_timing exact, rough;
	uint64_t values[300];
	size_t count, i;

	for (count = 1; count <= 300; count++) {
		struct prof_fine_value fine = { 0 };

		for (i = 0; i < count; i++) {
			values[i] = nrand48(seed);
			values[i] >>= nrand48(seed) % 31;
			fine.buckets[prof_fine_bucket(values[i])]++;
		}
		timing_from_values(&exact, values, count);
		prof_timing_from_buckets(&rough, &fine, exact.max_ns);
		assert_int_equal(rough.count, count);
		assert_near(rough.p50_ns, exact.p50_ns);
		assert_near(rough.p99_ns, exact.p99_ns);
		assert_memory_equal(rough.bars, exact.bars, sizeof(exact.bars));
	}
}

static void exact_percentiles_take_the_nearest_rank(void **state)
{
	struct prof_timing timing;
	uint64_t values[200];
	size_t i;

	for (i = 0; i < 200; i++)
		values[i] = 200 - i;
	timing_from_values(&timing, values, 200);
	assert_int_equal(timing.p50_ns, 100);
	assert_int_equal(timing.p99_ns, 198);
	assert_int_equal(timing.max_ns, 200);
}

static void a_buffer_takes_the_first_doorbell_after_it(void **state)
{
	const struct prof_doorbells bells = { { 30, 40, 10, 20 } };

	assert_int_equal(prof_doorbell_of(&bells, 15, 35), 20);
	assert_int_equal(prof_doorbell_of(&bells, 31, 39), 0);
	assert_int_equal(prof_doorbell_of(&bells, 41, 50), 0);
	/* There may have been a fifth, between 5 and 10. */
	assert_int_equal(prof_doorbell_of(&bells, 5, 50), 0);
}

static void journeys_stay_apart_by_stream_queue_and_position(void **state)
{
	const uint64_t lap = UINT64_C(1) << 32;
	const struct prof_timing *done;
	struct prof_timings timings;

	add_point(PROF_POINT_DONE, 2, 0, 5, 1900);
	add_point(PROF_POINT_DONE, 1, 0, 5, 1010);
	add_point(PROF_POINT_DONE, 1, 1, 5, 1120);
	add_point(PROF_POINT_DONE, 1, 0, lap + 5, 1230);
	add_point(PROF_POINT_DELIVER, 1, 0, 5, 1000);
	add_point(PROF_POINT_DELIVER, 1, 1, 5, 1100);
	add_point(PROF_POINT_DELIVER, 1, 0, lap + 5, 1200);
	add_point(PROF_POINT_DELIVER, 2, 0, 5, 900);
	timings = timed();

	done = &prof_timings_find(&timings, 1)->stages[PROF_POINT_DONE];
	assert_int_equal(done->count, 3);
	assert_int_equal(done->p50_ns, 20);
	assert_int_equal(done->max_ns, 30);
	done = &prof_timings_find(&timings, 2)->stages[PROF_POINT_DONE];
	assert_int_equal(done->max_ns, 1000);
	prof_timings_free(&timings);
}

static void a_stage_with_no_start_is_unjoined_and_not_timed(void **state)
{
	struct prof_timings timings;

	add_point(PROF_POINT_ACK, 1, 0, 5, 100);
	add_point(PROF_POINT_DONE, 1, 0, 5, 900);
	timings = timed();
	assert_int_equal(timings.streams->unjoined, 2);
	assert_int_equal(prof_timing_slowest(timings.streams), 0);
	prof_timings_free(&timings);
}

/* Each thread's ring wraps at its own pace. */
static void a_stage_does_not_swallow_one_that_was_overwritten(void **state)
{
	struct prof_timings timings;

	add(PROF_POINT_STAMP_BASE + PROF_POINT_CUT_BEGIN, PROF_SEQ_CUT | 7, 100,
	    1, 7);
	add(PROF_POINT_STAMP_BASE + PROF_POINT_CUT_STAGE2, PROF_SEQ_CUT | 7,
	    900, 1, 7);
	add_point(PROF_POINT_PEEK, 1, 0, 5, 100);
	add_point(PROF_POINT_DELIVER, 1, 0, 5, 900);
	timings = timed();
	assert_int_equal(timings.streams->stages[PROF_POINT_CUT_STAGE2].count,
			 0);
	assert_int_equal(timings.streams->stages[PROF_POINT_DELIVER].count, 0);
	assert_int_equal(timings.streams->unjoined, 2);
	prof_timings_free(&timings);
}

static void a_backlog_is_blamed_with_the_work_behind_it(void **state)
{
	struct prof_timings timings;

	add_point(PROF_POINT_PUBLISH, 1, 0, 5, 100);
	add_point(PROF_POINT_LOOK, 1, 0, 5, 9100);
	add_point(PROF_POINT_PEEK, 1, 0, 5, 9110);
	add_point(PROF_POINT_PEEK, 1, 0, 5, 9500); /* a retry */
	add_point(PROF_POINT_COPY, 1, 0, 5, 9610);
	add(PROF_POINT_STAMP_BASE + PROF_POINT_QUARANTINE, 0, 9700, 1, 0);
	timings = timed();

	assert_string_equal(prof_stage_name(prof_timing_slowest(timings.streams)),
			    "publish");
	assert_string_equal(prof_stage_name(prof_timing_slowest_work(timings.streams)),
			    "copy");
	assert_int_equal(timings.streams->stages[PROF_POINT_COPY].p50_ns, 500);
	assert_int_equal(timings.streams->quarantines, 1);
	prof_timings_free(&timings);
}

static void other_stamps_join_in_order_of_time(void **state)
{
	struct prof_join *join;
	struct hop *hops;
	size_t count;

	add(0xE0, 1, 150, 0, 0);
	add(0xF0, 1, 100, 1, 2);
	add(0xC4, 1, 153, 0, 0);
	add(0xE4, 1, 157, 0, 0);
	add(0xF0, 2, 300, 0, 0);
	add(0xE0, 2, 370, 0, 0);
	add(0xE8, 0, 400, 0, 0);
	add(0xE9, 0, 410, 0, 0);
	join = joined();
	assert_int_equal(join_hops(join, &hops, &count), 0);

	assert_int_equal(count, 2);
	assert_int_equal(hops[0].from << 8 | hops[0].to, 0xE0E4);
	assert_int_equal(hops[0].timing.max_ns, 7);
	assert_int_equal(hops[1].from << 8 | hops[1].to, 0xF0E0);
	assert_int_equal(hops[1].timing.p50_ns, 50);
	assert_int_equal(hops[1].timing.max_ns, 70);
	free(hops);
	prof_join_close(join);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_tile_the_range),
		cmocka_unit_test(percentiles_of_buckets_are_near_the_exact_ones),
		cmocka_unit_test(exact_percentiles_take_the_nearest_rank),
		cmocka_unit_test(a_buffer_takes_the_first_doorbell_after_it),
		cmocka_unit_test(journeys_stay_apart_by_stream_queue_and_position),
		cmocka_unit_test(a_stage_with_no_start_is_unjoined_and_not_timed),
		cmocka_unit_test(a_stage_does_not_swallow_one_that_was_overwritten),
		cmocka_unit_test(a_backlog_is_blamed_with_the_work_behind_it),
		cmocka_unit_test(other_stamps_join_in_order_of_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
