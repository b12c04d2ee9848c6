// SPDX-License-Identifier: MIT
/* The statistics and the /proc parser of profring ab. */
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "ab/proc.h"
#include "ab/stats.h"

#define assert_near(got, wanted) assert_true(fabs((got) - (wanted)) < 1e-3)

static void median_ignores_an_outlier(void **state)
{
	double odd[] = { 1000, 1, 2 }, even[] = { 4, 1, 1000, 2 };

	assert_near(ab_median(odd, 3), 2);
	assert_near(ab_median(even, 4), 3);
	assert_true(isnan(ab_median(odd, 0)));
}

static void pairing_cancels_drift(void **state)
{
	const double over[] = { 1, 10, 100 }, arm[] = { 1.1, 11, 110 };
	struct ab_ratio r = ab_paired_ratio(arm, over, 3);

	assert_near(r.low, 1.1);
	assert_near(r.high, 1.1);
}

static void interval_is_students(void **state)
{
	/* The logarithms are -0.1, 0 and 0.1: a margin of 4.303 * 0.0577. */
	const double over[] = { 1, 1, 1 }, arm[] = { exp(-0.1), 1, exp(0.1) };
	struct ab_ratio r = ab_paired_ratio(arm, over, 3);

	assert_near(r.ratio, 1);
	assert_near(log(r.high), 0.2484);
	assert_near(log(r.low), -0.2484);
}

static double noise(unsigned short *seed)
{
	return exp(0.1 * sqrt(-2 * log(1 - erand48(seed))) *
		   cos(2 * M_PI * erand48(seed)));
}

static void interval_holds_the_truth_19_times_in_20(void **state)
{
	static const size_t counts[] = { 2, 5, 10, 11, 40 };
	unsigned short seed[3] = { 1, 2, 3 };
	double arm[40], over[40];
	size_t i, j, trial;

	for (i = 0; i < ARRAY_SIZE(counts); i++) {
		unsigned int held = 0;

		for (trial = 0; trial < 10000; trial++) {
			struct ab_ratio r;

			for (j = 0; j < counts[i]; j++) {
				arm[j] = 2 * noise(seed);
				over[j] = noise(seed);
			}
			r = ab_paired_ratio(arm, over, counts[i]);
			held += r.low <= 2 && r.high >= 2;
		}
		assert_in_range(held, 9430, 9570);
	}
}

static void what_cannot_be_known_is_not_a_number(void **state)
{
	const double over[] = { 1, 0 }, arm[] = { 2, 2 };

	assert_near(ab_paired_ratio(arm, over, 1).ratio, 2);
	assert_true(isnan(ab_paired_ratio(arm, over, 1).low));
	assert_true(isnan(ab_paired_ratio(arm, over, 2).ratio));
	assert_true(isnan(ab_paired_ratio(arm, over, 0).ratio));
}

static void name_may_imitate_the_fields(void **state)
{
	struct proc_thread thread;

	assert_true(proc_parse_stat(
		"7 (a) R 1 (b\n) S 5 0 0 0 -1 0 0 0 0 0 3 4 0 0 20 0 1 0 99 0",
		&thread));
	assert_string_equal(thread.name, "a) R 1 (b\n");
	assert_int_equal(thread.state, 'S');
	assert_int_equal(thread.parent, 5);
	assert_int_equal(thread.start, 99);
	assert_int_equal(thread.cpu_ns, 7000000000 / sysconf(_SC_CLK_TCK));
	assert_false(proc_parse_stat("7 (a) S 5 0", &thread));
	assert_false(proc_parse_stat("7 (a)", &thread));
	assert_false(proc_parse_stat("7 )a( S 5 0", &thread));
}

static void process_with_another_start_time_is_spared(void **state)
{
	struct proc_thread thread;
	pid_t child = fork();
	int status;

	if (!child)
		_exit((int)sleep(60));
	assert_true(proc_read_thread(child, child, &thread));
	assert_false(proc_kill(child, thread.start + 1));
	kill(child, SIGTERM);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(WTERMSIG(status), SIGTERM);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(median_ignores_an_outlier),
		cmocka_unit_test(pairing_cancels_drift),
		cmocka_unit_test(interval_is_students),
		cmocka_unit_test(interval_holds_the_truth_19_times_in_20),
		cmocka_unit_test(what_cannot_be_known_is_not_a_number),
		cmocka_unit_test(name_may_imitate_the_fields),
		cmocka_unit_test(process_with_another_start_time_is_spared),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
