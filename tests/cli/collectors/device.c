// SPDX-License-Identifier: MIT
/* device STORY FILE [NAME...]: what an accelerator's runtime records. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <profring/collectors.h>

#define CORES 3
#define PATIENCE_NS 60000000000ULL

static struct prof_stream *stream;
static PROF_OWN struct prof_producer producer;
static PROF_OWN struct prof_queue queue[2];
static PROF_OWN struct prof_tracer cores[CORES], proxies[CORES], scheduler,
	orchestrator;

static void check(int result)
{
	if (result)
		errx(1, "error %d: %s", result, prof_last_error());
}

static void begin(const char *output)
{
	struct prof_config config = { .size = sizeof(config),
				      .device = "embedded",
				      .tick_hz = 1000000000,
				      .output = output };
	struct prof_collectors collectors;

	check(prof_collectors_init(&collectors, &config, CORES, 1, 1));
	check(prof_stream_open(&config, &stream));
	/* A tick is then a nanosecond, exactly. */
	check(prof_stream_add_clock(stream, 1, 1));
	check(prof_stream_producer(stream, (void *)(uintptr_t)&producer));
	check(prof_queue_init(&queue[0], &producer, 0));
	check(prof_queue_init(&queue[1], &producer, 1));
	check(prof_run_begin(stream, 1, PROF_ALL_KINDS));
	for (uint32_t i = 0; i < CORES; i++) {
		check(prof_tracer_init_kinds(&cores[i], &queue[0], PROF_CORE, i,
					     PROF_LANE_HANDOVER,
					     ~PROF_PROXY_KINDS));
		check(prof_tracer_init_kinds(&proxies[i], &queue[0], PROF_CORE,
					     i, 0, PROF_PROXY_KINDS));
		check(prof_tracer_begin(&cores[i], 1));
		check(prof_tracer_begin(&proxies[i], 1));
	}
	check(prof_tracer_init(&scheduler, &queue[0], PROF_SCHEDULER, 0, 0));
	check(prof_tracer_init(&orchestrator, &queue[1], PROF_ORCHESTRATOR, 0,
			       0));
	check(prof_tracer_begin(&scheduler, 1));
	check(prof_tracer_begin(&orchestrator, 1));
}

/* Each is the name of a function and of a counter. */
static void names(char **name)
{
	const __u64 now = prof_timeline_now(cores), rises[] = { 1, 2, 3, 4 };

	for (uint32_t i = 0; name[i]; i++) {
		check(prof_stream_name(stream, PROF_NAMES_FUNCTION, i,
				       name[i]));
		check(prof_stream_name(stream, PROF_NAMES_COUNTER, i, name[i]));
		prof_trace_task(cores, i, i, i, now + 1000ULL * i,
				now + 1000ULL * i + 500);
		prof_trace_pmu(proxies, i, i, PROF_NO_VALUE, rises, i % 4 + 1);
		if (i)
			prof_trace_dep(&orchestrator, i, i - 1,
				       PROF_DEP_EXPLICIT, PROF_NO_ARG);
	}
}

static void roles(char **words)
{
	prof_trace_pmu(&proxies[2], 0, 0, 100, NULL, 0);
	prof_trace_pmu(&scheduler, 1, 0, 100, NULL, 0);
}

/* Each is the name of a scope, and of a resource within it. */
static void scopes(char **name)
{
	for (; *name; name++) {
		prof_scope_begin(&orchestrator, *name);
		prof_scope_level(&orchestrator, *name, 1, 2);
		prof_scope_end(&orchestrator);
	}
}

static void counts(char **words)
{
	const __u64 now = prof_timeline_now(&scheduler);

	prof_trace_phase(&scheduler, 0, now, now + 1, PROF_NO_VALUE,
			 PROF_NO_VALUE, 2);
	prof_trace_phase(&scheduler, 0, now + 2, now + 3, 4, 5, PROF_NO_VALUE);
	prof_trace_phase(&scheduler, 1, now + 4, now + 5, 6, PROF_NO_VALUE, 0);
	prof_trace_dispatch(&scheduler, 0, 0, PROF_NO_VALUE, now, now + 1);
}

/* An input as metadata, and for each type named an output of every byte. */
static void tensors(char **words)
{
	static const __u64 shape[] = { 16, 16 }, huge[] = { 1 << 20, 1 << 20 };
	struct prof_tensor tensor = { NULL, PROF_ELEMENT_BF16, 2, huge, NULL };
	uint8_t bytes[256];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i;
	check(prof_trace_arg_metadata(&proxies[1], 9, 0, 0, PROF_ARG_IN,
				      PROF_ARG_BEFORE, &tensor));
	for (; *words; words++) {
		tensor = (struct prof_tensor){ bytes, 0, 2, shape, NULL };
		while (strcmp(prof_element_name(tensor.element) ?: "",
			      *words) != 0)
			tensor.element++;
		check(prof_trace_arg(&proxies[1], 9, 0, tensor.element,
				     PROF_ARG_OUT, PROF_ARG_AFTER, &tensor));
	}
}

/* The words are the cores' types. Core 0 is always busy, and keeps a task waiting. */
static void types(char **type)
{
	static const struct {
		uint32_t core, ready, start, end;
	} tasks[] = { { 0, 0, 0, 600 },
		      { 0, 0, 600, 1000 },
		      { 1, 0, 100, 400 },
		      { 2, 0, 0, 100 } };
	const __u64 now = prof_timeline_now(cores);

	for (uint32_t i = 0; type[i]; i++)
		check(prof_stream_name(stream, PROF_NAMES_CORE_TYPE, i,
				       type[i]));
	for (uint32_t i = 0; i < sizeof(tasks) / sizeof(*tasks); i++) {
		const __u64 start = now + tasks[i].start,
			    end = now + tasks[i].end;

		prof_trace_task(&cores[tasks[i].core], i, 0, i, start, end);
		prof_trace_dispatch(&scheduler, tasks[i].core, i,
				    now + tasks[i].ready, start, end);
	}
	prof_trace_pmu(&proxies[2], 3, 0, 100, NULL, 0);
	prof_scope_begin(&cores[2], "scope");
	prof_scope_level(&cores[2], "heap", 1, 2);
	prof_scope_end(&cores[2]);
}

/*
 * Three tasks, of which each waits for the one before. The words are how long each
 * waits to be submitted, to be ready and for a core, how long it runs, and on how many.
 */
static void chain(char **words)
{
	__u64 now = prof_timeline_now(cores), at[4];

	for (uint32_t task = 0; task < 3; task++) {
		for (int part = 0; part < 4; part++)
			at[part] = now += strtoul(words[part], NULL, 10);
		prof_trace_submit(&orchestrator, task, at[0], at[0]);
		for (uint32_t core = 0; core < strtoul(words[4], NULL, 10);
		     core++) {
			prof_trace_task(&cores[core], task, 0, task, at[2],
					at[3]);
			prof_trace_dispatch(&scheduler, core, task, at[1],
					    at[2], at[3]);
		}
		if (task)
			prof_trace_dep(&orchestrator, task, task - 1,
				       PROF_DEP_EXPLICIT, PROF_NO_ARG);
	}
}

/* A resource is at 3% of its capacity for 20 ms, and a task runs long after that. */
static void level(char **words)
{
	__u64 now;

	prof_scope_level(&orchestrator, "heap", 3, 100);
	usleep(20000);
	prof_scope_level(&orchestrator, "heap", 3, 100);
	now = prof_timeline_now(cores);
	prof_trace_task(cores, 0, 0, 0, now, now + 200000000);
	usleep(200000);
}

static const struct {
	const char *name;
	void (*tell)(char **words);
} stories[] = {
	{ "names", names },   { "roles", roles },     { "scopes", scopes },
	{ "counts", counts }, { "tensors", tensors }, { "types", types },
	{ "chain", chain },   { "level", level },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 2 && i < sizeof(stories) / sizeof(*stories);
	     i++) {
		if (strcmp(argv[1], stories[i].name) != 0)
			continue;
		begin(argv[2]);
		stories[i].tell(argv + 3);
		for (uint32_t core = 0; core < CORES; core++)
			prof_tracer_end(&cores[core]);
		check(prof_queue_end(&queue[0], 1));
		check(prof_queue_end(&queue[1], 1));
		check(prof_run_finish(stream, 1, prof_deadline(PATIENCE_NS),
				      NULL));
		check(prof_stream_close(stream, prof_deadline(PATIENCE_NS)));
		return 0;
	}
	errx(2, "usage: device STORY FILE [NAME...]");
}
