// SPDX-License-Identifier: MIT
/*
 * unusual FILE: a capture of what the sample never does. Its names would be
 * markup in some format, its tensors are of every type and layout, one task ends
 * before it starts, and one scope never ends.
 */
#include <err.h>
#include <stdlib.h>

#include <profring/collectors.h>

static const char *const names[] = {
	"</script><script>window.ran=1</script>",
	"<img src=x onerror=window.ran=1><!--",
	"\"];x->y[\\\n&lt;\\",
	"../=1+1 \x1b[2J\xff\xfe",
};

#define TASKS (sizeof(names) / sizeof(*names))

static void check(int result)
{
	if (result)
		errx(EXIT_FAILURE, "error %d: %s", result, prof_last_error());
}

static void save(struct prof_tracer *core, uint64_t task, uint32_t arg,
		 struct prof_tensor tensor)
{
	check(prof_trace_arg(core, task, task, arg, PROF_ARG_IN,
			     PROF_ARG_BEFORE, &tensor));
}

/* tensors.py makes the same views of the same bytes. */
static void save_tensors(struct prof_tracer *core)
{
	static const struct {
		uint32_t offset, rank;
		__u64 shape[PROF_MAX_RANK];
		long long strides[PROF_MAX_RANK];
	} views[] = {
		{ 0, 3, { 4, 30, 20 }, { 4, 16, 480 } }, /* transposed */
		{ 9000, 2, { 5, 7 }, { -1000, -8 } },
		{ 0, 3, { 3, 9, 50 }, { 3000, 300, 4 } }, /* padded rows */
		{ 40, 2, { 3, 4 }, { 0, 4 } }, /* broadcast */
		{ 8, 0, {}, {} },
		{ 0, 3, { 3, 0, 2 }, { 64, 16, 8 } },
		{ 0,
		  8,
		  { 2, 1, 2, 1, 2, 1, 2, 3 },
		  { 4, 8, 16, 4, 64, 4, 8, 256 } },
	};
	static const __u64 shape[] = { 5, 60 };
	static uint8_t bytes[10000];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i % 113;
	for (uint32_t i = 0; i < PROF_ELEMENTS; i++)
		save(core, 0, i,
		     (struct prof_tensor){ bytes, i, 2, shape, NULL });
	for (uint32_t i = 0; i < sizeof(views) / sizeof(*views); i++)
		save(core, 3, i,
		     (struct prof_tensor){ bytes + views[i].offset,
					   PROF_ELEMENT_U32, views[i].rank,
					   views[i].shape, views[i].strides });
}

static void run(struct prof_tracer *core, struct prof_tracer *orchestrator)
{
	const __u64 step = 1000000, now = prof_timeline_now(core), count = 5;

	prof_scope_begin(orchestrator, names[0]);
	prof_scope_level(orchestrator, names[1], 2, 2);
	for (uint32_t i = 0; i < TASKS; i++) {
		__u64 start = now + 2 * i * step;

		prof_trace_task(core, i, i, i, start,
				i == 2 ? start - step : start + step);
		prof_trace_pmu(core, i, i, 10, &count, 1);
		if (i)
			prof_trace_dep(orchestrator, i, i - 1, PROF_DEP_CAUSES,
				       PROF_NO_ARG);
	}
	save_tensors(core);
}

int main(int argc, char **argv)
{
	struct prof_config config = { .size = sizeof(config),
				      .device = "embedded",
				      .output = argv[1] };
	struct prof_tracer core, scheduler, orchestrator;
	struct prof_collectors collectors;
	struct prof_producer producer;
	struct prof_queue queue[2];
	struct prof_stream *stream;

	check(prof_collectors_init(&collectors, &config, 1, 1, 1));
	check(prof_stream_open(&config, &stream));
	for (uint32_t i = 0; i < TASKS; i++)
		check(prof_stream_name(stream, PROF_NAMES_FUNCTION, i,
				       names[i]));
	check(prof_stream_name(stream, PROF_NAMES_COUNTER, 0, names[1]));
	check(prof_stream_name(stream, PROF_NAMES_CAUSE, PROF_DEP_CAUSES,
			       names[2]));
	check(prof_stream_producer(stream, &producer));
	check(prof_queue_init(&queue[0], &producer, 0));
	check(prof_queue_init(&queue[1], &producer, 1));
	check(prof_tracer_init(&core, &queue[0], PROF_CORE, 0, 0));
	check(prof_tracer_init(&scheduler, &queue[0], PROF_SCHEDULER, 0, 0));
	check(prof_tracer_init(&orchestrator, &queue[1], PROF_ORCHESTRATOR, 0,
			       0));

	check(prof_run_begin(stream, 1, PROF_ALL_KINDS));
	check(prof_tracer_begin(&core, 1));
	check(prof_tracer_begin(&scheduler, 1));
	check(prof_tracer_begin(&orchestrator, 1));
	run(&core, &orchestrator);
	check(prof_queue_end(&queue[0], 1));
	check(prof_queue_end(&queue[1], 1));
	check(prof_run_finish(stream, 1, prof_deadline(60000000000), NULL));
	check(prof_stream_close(stream, prof_deadline(60000000000)));
	return 0;
}
