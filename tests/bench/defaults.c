// SPDX-License-Identifier: MIT
/*
 * defaults of=lanes|collectors [slots=N ms=N output=PATH device=NAME]
 *
 * The time and memory that a large stream takes when its pool is left to the
 * defaults. slots=8 asks for every lane's buffers at the start. Lanes block, so
 * that a busy machine fails no arm: one that has waited would have dropped.
 */
#include <stdlib.h>
#include <string.h>

#include <profring/collectors.h>

#include "support/rig.h"

#define RUN 1
#define RECORDS_PER_S 2000000
#define WRITING_LANES 64
#define CORES 108
#define SCHEDULERS 4
#define RECORDS_PER_TASK 8

static struct rig rig;
static double before_kib;

static struct {
	struct prof_queue queue[SCHEDULERS + 1];
	struct prof_tracer core[CORES], scheduler[SCHEDULERS], orchestrator;
} chip;

static int discard(void *unused, const struct prof_buffer *buffer)
{
	return 0;
}

static void report_memory(const char *name)
{
	bench_metric(name, (bench_resident_kib() - before_kib) / 1024);
}

static uint64_t pool_bytes(void)
{
	const struct prof_layout *layout = rig.producer.layout;
	uint64_t bytes = 0;

	for (uint32_t i = layout->area[PROF_AREA_POOL].first_chunk;
	     i < layout->chunks; i++)
		bytes += prof_chunk_at(&rig.producer, i)->size;
	return bytes;
}

static void open_stream(void)
{
	uint64_t start;

	rig.config.collect = discard;
	rig.config.device = bench_word("device", "embedded");
	rig.config.output = bench_word("output", NULL);
	rig.config.flags |= PROF_STREAM_OVERWRITE;
	bench_pin_to_host();
	before_kib = bench_resident_kib();
	start = bench_now_ns();
	rig_check(prof_stream_open(&rig.config, &rig.stream));
	bench_metric("open_ms", (double)(bench_now_ns() - start) / NS_PER_MS);
	report_memory("open_mib");
	bench_pin_to_device();
}

/* Returns how many records it made. Time in which it did not run is not made up. */
static uint64_t pace(void (*step)(uint64_t number), unsigned int records)
{
	const uint64_t gap_ns = records * NS_PER_S / RECORDS_PER_S;
	const uint64_t steps = bench_number("ms", 1000) * NS_PER_MS / gap_ns;
	uint64_t start = bench_now_ns(), due = start, now;

	for (uint64_t i = 0; i < steps; i++, due += gap_ns) {
		while ((now = bench_now_ns()) < due)
			;
		if (now > due + NS_PER_MS)
			due = now;
		step(i);
	}
	bench_metric("records_per_s", (double)(steps * records) * NS_PER_S /
					      (double)(bench_now_ns() - start));
	return steps * records;
}

static void write_lanes(uint64_t number)
{
	for (unsigned int i = 0; i < WRITING_LANES; i++) {
		struct prof_lane *lane = &rig.lanes[i];

		*(uint64_t *)rig_reserve(lane) = number;
		prof_commit(lane);
	}
}

static uint64_t run_lanes(uint32_t slots)
{
	uint64_t records;

	rig.kind = (struct prof_kind){
		.name = "bench",
		.record_size = 32,
		.lanes = PROF_MAX_LANES,
		.slots = slots,
		.policy = PROF_POLICY_BLOCK,
	};
	open_stream();
	rig_attach(&rig);
	rig_begin(&rig, RUN);
	records = pace(write_lanes, WRITING_LANES);
	rig_end(&rig, RUN);
	return records;
}

/* One record of each kind but the schedulers' phases. */
static void run_task(uint64_t task)
{
	static const double data[128];
	static const __u64 shape = 128, counters[4];
	static const struct prof_tensor tensor = { .data = data,
						   .element = PROF_ELEMENT_F64,
						   .rank = 1,
						   .shape = &shape };
	const uint32_t index = task % CORES, token = task / CORES;
	struct prof_tracer *core = &chip.core[index];
	const uint64_t now = prof_timeline_now(core);

	prof_trace_submit(&chip.orchestrator, task, now, now);
	prof_trace_dep(&chip.orchestrator, task + 1, task, 0, 0);
	prof_trace_dispatch(&chip.scheduler[index % SCHEDULERS], index, token,
			    now, now, now);
	prof_trace_task(core, task, 0, token, now, now);
	prof_trace_pmu(core, task, 0, 0, counters, 4);
	prof_trace_arg(core, task, 0, 0, PROF_ARG_IN, PROF_ARG_BEFORE, &tensor);
	prof_scope_level(core, "heap", 1, 2);
}

static void join(struct prof_tracer *tracer, uint32_t queue, uint32_t role,
		 uint32_t index)
{
	bench_check(prof_tracer_init(tracer, &chip.queue[queue], role, index,
				     0),
		    "prof_tracer_init");
	bench_check(prof_tracer_begin(tracer, RUN), "prof_tracer_begin");
}

static uint64_t run_collectors(uint32_t slots)
{
	static struct prof_collectors collectors;
	uint64_t records;

	rig.config.nr_kinds = 0;
	rig_check(prof_collectors_init(&collectors, &rig.config, CORES,
				       SCHEDULERS, 1));
	for (unsigned int i = 0; i < PROF_COLLECTOR_KINDS; i++) {
		collectors.kind[i].slots = slots;
		collectors.kind[i].policy = PROF_POLICY_BLOCK;
	}
	open_stream();
	rig_check(prof_stream_producer(rig.stream, &rig.producer));
	rig_check(prof_run_begin(rig.stream, RUN, PROF_ALL_KINDS));
	for (unsigned int i = 0; i <= SCHEDULERS; i++)
		bench_check(prof_queue_init(&chip.queue[i], &rig.producer, i),
			    "prof_queue_init");
	for (unsigned int i = 0; i < CORES; i++)
		join(&chip.core[i], i % SCHEDULERS, PROF_CORE, i);
	for (unsigned int i = 0; i < SCHEDULERS; i++)
		join(&chip.scheduler[i], i, PROF_SCHEDULER, i);
	join(&chip.orchestrator, SCHEDULERS, PROF_ORCHESTRATOR, 0);

	records = pace(run_task, RECORDS_PER_TASK);
	for (unsigned int i = 0; i <= SCHEDULERS; i++)
		bench_check(prof_queue_end(&chip.queue[i], RUN),
			    "prof_queue_end");
	return records;
}

int main(int argc, char **argv)
{
	const char *of;
	uint64_t records;
	uint32_t slots;

	bench_init(argc, argv);
	of = bench_word("of", "lanes");
	slots = bench_number("slots", 0);
	rig_configure(&rig, SCHEDULERS + 1, 0, 0, 0);
	if (!strcmp(of, "lanes"))
		records = run_lanes(slots);
	else if (!strcmp(of, "collectors"))
		records = run_collectors(slots);
	else
		bench_fail("no such of=");
	bench_metric("waited_ms",
		     (double)rig_finish(&rig, RUN).counts.waited_ns /
			     NS_PER_MS);
	report_memory("used_mib");
	bench_metric("pool_mib", (double)pool_bytes() / (1 << 20));
	rig_close(&rig);
	return bench_finish((double)records, "record");
}
