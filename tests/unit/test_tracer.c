// SPDX-License-Identifier: MIT
/* A tracer that is misused says so, and is left as it was. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <profring/collectors.h>

#define PATIENCE_NS 120000000000ULL

static struct prof_stream *stream;
static struct prof_producer producer;
static struct prof_queue queue;
static struct prof_tracer tracer;

static int discard(void *context, const struct prof_buffer *buffer)
{
	return 0;
}

/* One thread of each role. Queue 0 is set up. */
static void open_stream(uint32_t pmu_queue)
{
	struct prof_config config = { .size = sizeof(config),
				      .flags = PROF_STREAM_NO_ENV,
				      .device = "embedded",
				      .mode = PROF_MODE_THREADLESS,
				      .collectors = "all",
				      .collect = discard };
	static struct prof_collectors collectors;

	assert_int_equal(prof_collectors_init(&collectors, &config, 1, 1, 1),
			 0);
	collectors.kind[PROF_KIND_PMU].queues = &pmu_queue;
	assert_int_equal(prof_stream_open(&config, &stream), 0);
	assert_int_equal(prof_stream_producer(stream, &producer), 0);
	assert_int_equal(prof_queue_init(&queue, &producer, 0), 0);
}

static int close_stream(void **state)
{
	return prof_stream_close(stream, prof_deadline(PATIENCE_NS));
}

static void a_refused_tracer_leaves_no_lane_on_the_queue(void **state)
{
	open_stream(1);
	assert_int_equal(prof_tracer_init(&tracer, &queue, PROF_CORE, 0, 0),
			 -EINVAL);
	assert_null(queue.lanes);
}

static void a_tracer_is_set_up_once(void **state)
{
	open_stream(0);
	assert_int_equal(prof_tracer_init(&tracer, &queue, PROF_CORE, 0, 0), 0);
	assert_int_equal(prof_run_begin(stream, 1, PROF_ALL_KINDS), 0);
	assert_int_equal(prof_tracer_begin(&tracer, 1), 0);
	assert_int_equal(prof_tracer_init(&tracer, &queue, PROF_CORE, 0, 0),
			 -EBUSY);
	assert_true(prof_tracer_on(&tracer, PROF_KIND_TASK));
}

/* Or the second run's kinds would stop the first one's clock at 0. */
static void a_tracer_serves_one_run_at_a_time(void **state)
{
	open_stream(0);
	assert_int_equal(prof_tracer_init(&tracer, &queue, PROF_CORE, 0, 0), 0);
	assert_int_equal(prof_run_begin(stream, 1, 1U << PROF_KIND_TASK), 0);
	assert_int_equal(prof_run_begin(stream, 2, 1U << PROF_KIND_PMU), 0);
	assert_int_equal(prof_tracer_begin(&tracer, 1), 0);
	assert_int_equal(prof_tracer_begin(&tracer, 2), -EBUSY);
	assert_int_not_equal(prof_timeline_now(&tracer), 0);
	assert_int_equal(prof_queue_end(&queue, 1), 0);
	assert_int_equal(prof_tracer_begin(&tracer, 2), 0);
}

#define tracer_test(name) cmocka_unit_test_teardown(name, close_stream)

int main(void)
{
	const struct CMUnitTest tests[] = {
		tracer_test(a_refused_tracer_leaves_no_lane_on_the_queue),
		tracer_test(a_tracer_is_set_up_once),
		tracer_test(a_tracer_serves_one_run_at_a_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
