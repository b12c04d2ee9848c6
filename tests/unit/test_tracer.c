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

static struct prof_ledger finish(uint64_t run)
{
	struct prof_queue other;
	struct prof_ledger ledger;

	assert_int_equal(prof_queue_init(&other, &producer, 1), 0);
	assert_int_equal(prof_queue_end(&queue, run), 0);
	assert_int_equal(prof_queue_end(&other, run), 0);
	assert_int_equal(prof_run_finish(stream, run,
					 prof_deadline(PATIENCE_NS), &ledger),
			 0);
	return ledger;
}

static int call_every_helper(void)
{
	static const __u8 byte;
	const struct prof_tensor tensor = { .data = &byte,
					    .element = PROF_ELEMENT_U8 };

	prof_trace_task(&tracer, 0, 0, 0, 0, 0);
	prof_trace_dispatch(&tracer, 0, 0, 0, 0, 0);
	prof_trace_phase(&tracer, 0, 0, 0, 0, 0, 0);
	prof_trace_submit(&tracer, 0, 0, 0);
	prof_trace_pmu(&tracer, 0, 0, 0, NULL, 0);
	prof_trace_dep(&tracer, 0, 0, 0, 0);
	prof_scope_begin(&tracer, "scope");
	prof_scope_level(&tracer, "level", 0, 0);
	prof_scope_end(&tracer);
	return prof_trace_arg(&tracer, 0, 0, 0, 0, 0, &tensor);
}

static void expect_strays(uint32_t role, uint32_t own, uint32_t on,
			  uint64_t delivered, uint64_t strays)
{
	struct prof_ledger ledger;

	open_stream(0);
	assert_int_equal(prof_tracer_init_kinds(&tracer, &queue, role, 0, 0,
						own),
			 0);
	assert_int_equal(prof_run_begin(stream, 7, on), 0);
	assert_int_equal(prof_tracer_begin(&tracer, 7), 0);
	assert_int_equal(call_every_helper(),
			 (on & ~tracer.lanes) >> PROF_KIND_ARG & 1 ? -EINVAL :
								     0);
	ledger = finish(7);
	assert_int_equal(ledger.verdict,
			 strays ? PROF_VERDICT_LOSSY : PROF_VERDICT_COMPLETE);
	assert_int_equal(ledger.counts.delivered, delivered);
	assert_int_equal(ledger.counts.lost[PROF_LOST_UNACCOUNTED], strays);
}

static void a_record_of_another_role_is_counted(void **state)
{
	expect_strays(PROF_SCHEDULER, ~0U, PROF_ALL_KINDS, 5, 5);
}

static void so_it_is_while_all_of_the_tracers_lanes_are_off(void **state)
{
	expect_strays(PROF_SCHEDULER, ~0U, PROF_PROXY_KINDS, 0, 2);
}

static void so_is_one_that_the_cores_other_tracer_writes(void **state)
{
	expect_strays(PROF_CORE, PROF_PROXY_KINDS, PROF_ALL_KINDS, 3, 8);
}

static void but_not_one_whose_kind_is_off(void **state)
{
	expect_strays(PROF_SCHEDULER, ~0U, 1U << PROF_KIND_PHASE, 1, 0);
}

static void a_stray_after_the_end_leaves_the_totals_alone(void **state)
{
	struct prof_queue other;
	struct prof_ledger ledger;

	open_stream(0);
	assert_int_equal(prof_queue_init(&other, &producer, 1), 0);
	assert_int_equal(prof_tracer_init(&tracer, &queue, PROF_SCHEDULER, 0,
					  0),
			 0);
	assert_int_equal(prof_run_begin(stream, 1, PROF_ALL_KINDS), 0);
	assert_int_equal(prof_tracer_begin(&tracer, 1), 0);
	assert_int_equal(prof_queue_end(&queue, 1), 0);
	assert_int_equal(prof_queue_end(&other, 1), 0);
	call_every_helper();
	assert_int_equal(prof_run_finish(stream, 1, prof_deadline(PATIENCE_NS),
					 &ledger),
			 0);
	assert_int_equal(ledger.verdict, PROF_VERDICT_COMPLETE);
}

static void two_tracers_share_a_core_but_no_lane(void **state)
{
	static struct prof_tracer proxy;

	open_stream(0);
	assert_int_equal(prof_tracer_init_kinds(&proxy, &queue, PROF_CORE, 0, 0,
						1U << PROF_KIND_ARG),
			 -EINVAL);
	assert_int_equal(prof_tracer_init_kinds(&proxy, &queue, PROF_CORE, 0, 0,
						1U << PROF_KIND_DEP),
			 -EINVAL);
	assert_int_equal(prof_tracer_init_kinds(&proxy, &queue, PROF_CORE, 0, 0,
						PROF_PROXY_KINDS),
			 0);
	assert_int_equal(prof_tracer_init(&tracer, &queue, PROF_CORE, 0, 0),
			 -EBUSY);
	assert_int_equal(prof_tracer_init_kinds(&tracer, &queue, PROF_CORE, 0,
						0, ~PROF_PROXY_KINDS),
			 0);
}

#define tracer_test(name) cmocka_unit_test_teardown(name, close_stream)

int main(void)
{
	const struct CMUnitTest tests[] = {
		tracer_test(a_refused_tracer_leaves_no_lane_on_the_queue),
		tracer_test(a_tracer_is_set_up_once),
		tracer_test(a_tracer_serves_one_run_at_a_time),
		tracer_test(a_record_of_another_role_is_counted),
		tracer_test(so_it_is_while_all_of_the_tracers_lanes_are_off),
		tracer_test(so_is_one_that_the_cores_other_tracer_writes),
		tracer_test(but_not_one_whose_kind_is_off),
		tracer_test(a_stray_after_the_end_leaves_the_totals_alone),
		tracer_test(two_tracers_share_a_core_but_no_lane),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
