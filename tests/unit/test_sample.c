// SPDX-License-Identifier: MIT
/* Which buffers trap into a tracer, with the tracer's settings played here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "stamp/probe.h"
#include "stamp/sample.h"
#include "stamp/usdt.h"

#define SECOND UINT64_C(1000000000)

union prof_probe_gate prof_probe_gate = { .tracers = 1 };

static uint32_t every;
static bool thins;
static uint64_t stream, ns;

uint32_t prof_usdt_sample_every(void)
{
	return every;
}

bool prof_usdt_sample_thins(void)
{
	return thins;
}

static void attach(uint32_t period, bool thin, bool stamps)
{
	every = period;
	thins = thin;
	stream++;
	ns += SECOND;
	prof_sample_refresh(stamps);
}

/* Returns the buffer's weight. Its later points must agree with its peek. */
static uint32_t send(uint32_t queue, uint64_t pos)
{
	uint32_t weight;

	if (!prof_probe_wants(queue, pos))
		return 0;
	weight = prof_sample_begin(stream, queue, pos, ns);
	assert_int_equal(prof_sample_follows(stream, queue, pos), weight != 0);
	return weight;
}

static void one_of_each_period_is_timed(void **state)
{
	static const uint32_t periods[] = { 1, 2, 3, 12, 16, 1000, 32768 };

	for (size_t i = 0; i < 2 * sizeof(periods) / sizeof(*periods); i++) {
		attach(periods[i / 2], false, i % 2);
		for (uint64_t pos = 0; pos < 20 * every;) {
			uint32_t timed = 0;

			do
				timed += send(3, pos++);
			while (pos % every);
			assert_int_equal(timed, 1);
		}
	}
}

static void only_stamps_make_a_call_for_the_other_buffers(void **state)
{
	for (int stamps = 0; stamps < 2; stamps++) {
		uint32_t calls = 0;

		attach(16, true, stamps);
		for (uint64_t pos = 0; pos < 1600; pos++)
			calls += prof_probe_wants(0, pos);
		assert_int_equal(calls, stamps ? 1600 : 100);
	}
}

static void a_slow_drain_times_all_that_it_samples(void **state)
{
	uint32_t timed = 0;

	attach(16, true, false);
	for (uint64_t pos = 0; pos < 16000; pos++, ns += SECOND / 4000) {
		const uint32_t weight = send(0, pos);

		assert_in_range(weight, 0, 1);
		timed += weight;
	}
	assert_int_equal(timed, 1000);
}

/* Two queues take turns, and each has 32 lanes that do. */
static void a_fast_drain_times_few_and_favours_no_lane(void **state)
{
	const uint64_t buffers = 1 << 22, share = buffers / 16 / 32;
	uint64_t weights[2][32] = { 0 }, timed = 0, total = 0;

	attach(16, true, false);
	for (uint64_t pos = 0; pos < buffers; pos++, ns += SECOND / 100000) {
		for (uint32_t queue = 0; queue < 2; queue++) {
			const uint32_t weight = send(queue, pos);

			weights[queue][pos % 32] += weight;
			timed += weight != 0;
			total += weight;
		}
	}
	assert_in_range(timed, 1, 2 * buffers / 128);
	assert_in_range(total, 64 * share * 99 / 100, 64 * share * 101 / 100);
	for (int i = 0; i < 64; i++)
		assert_in_range(weights[i / 32][i % 32], share * 3 / 4,
				share * 5 / 4);
}

static void a_burst_does_not_hide_the_buffers_after_it(void **state)
{
	uint64_t pos = 0;
	uint32_t timed = 0;

	attach(16, true, false);
	while (pos < 1 << 20)
		send(0, pos++);
	ns += SECOND / 10;
	for (int i = 0; i < 64; i++)
		timed += send(0, pos++) == 1;
	assert_int_equal(timed, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_of_each_period_is_timed),
		cmocka_unit_test(only_stamps_make_a_call_for_the_other_buffers),
		cmocka_unit_test(a_slow_drain_times_all_that_it_samples),
		cmocka_unit_test(a_fast_drain_times_few_and_favours_no_lane),
		cmocka_unit_test(a_burst_does_not_hide_the_buffers_after_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
