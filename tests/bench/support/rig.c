// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "support/rig.h"

#define PATIENCE_NS (60 * NS_PER_S)

int rig_check(int result)
{
	if (result < 0)
		bench_fail("%s", prof_last_error());
	return result;
}

uint64_t rig_deadline(void)
{
	return prof_deadline(PATIENCE_NS);
}

struct prof_info rig_info(struct rig *rig)
{
	struct prof_info info = { .size = sizeof(info) };

	rig_check(prof_stream_info(rig->stream, &info));
	return info;
}

void rig_configure(struct rig *rig, unsigned int queues, unsigned int lanes,
		   unsigned int slots, unsigned int buffer_size)
{
	static const struct prof_field number = { .name = "number",
						  .type = PROF_U64 };

	rig->kind = (struct prof_kind){
		.name = "bench",
		.fields = &number,
		.nr_fields = 1,
		.record_size = 32,
		.lanes = lanes,
		.buffer_size = buffer_size,
		.slots = slots,
		.buffers = 2 * slots * lanes,
		.policy = PROF_POLICY_BLOCK,
		.budget_ns = PATIENCE_NS,
	};
	rig->config = (struct prof_config){
		.size = sizeof(rig->config),
		.kinds = &rig->kind,
		.nr_kinds = 1,
		.flags = PROF_STREAM_NO_ENV,
		.device = "embedded",
		.queues = queues,
	};
}

static void ring_doorbell(void *stream, uint32_t shard)
{
	prof_stream_doorbell(stream, shard);
}

/* Memory of the benchmark's own has this process's pointer as its address. */
static void find_producer(struct rig *rig)
{
	void *memory = (void *)(uintptr_t)rig_info(rig).address;

	if (!rig->config.memory) {
		rig_check(prof_stream_producer(rig->stream, &rig->producer));
		return;
	}
	bench_check(prof_producer_init(&rig->producer, memory, memory),
		    "prof_producer_init");
	rig->producer.doorbell = ring_doorbell;
	rig->producer.context = rig->stream;
}

void rig_open(struct rig *rig)
{
	rig_check(prof_stream_open(&rig->config, &rig->stream));
	rig_attach(rig);
}

void rig_attach(struct rig *rig)
{
	unsigned int i, queues = rig->config.queues;

	find_producer(rig);
	rig->queues = bench_alloc(queues * sizeof(*rig->queues));
	rig->lanes = bench_alloc(rig->kind.lanes * sizeof(*rig->lanes));
	for (i = 0; i < queues; i++)
		bench_check(prof_queue_init(&rig->queues[i].queue,
					    &rig->producer, i),
			    "prof_queue_init");
	for (i = 0; i < rig->kind.lanes; i++)
		bench_check(prof_lane_init(&rig->lanes[i],
					   &rig->queues[i % queues].queue, 0, i,
					   0),
			    "prof_lane_init");
}

void rig_begin(struct rig *rig, uint64_t run)
{
	rig_check(prof_run_begin(rig->stream, run, PROF_ALL_KINDS));
	rig_join(rig, run);
}

void rig_join(struct rig *rig, uint64_t run)
{
	unsigned int i;

	for (i = 0; i < rig->config.queues; i++)
		bench_check(prof_queue_begin(&rig->queues[i].queue, run),
			    "prof_queue_begin");
}

void rig_end(struct rig *rig, uint64_t run)
{
	unsigned int i;

	for (i = 0; i < rig->config.queues; i++)
		bench_check(prof_queue_end(&rig->queues[i].queue, run),
			    "prof_queue_end");
}

struct prof_ledger rig_finish(struct rig *rig, uint64_t run)
{
	struct prof_ledger ledger;

	rig_check(prof_run_finish(rig->stream, run, rig_deadline(), &ledger));
	if (ledger.verdict != PROF_VERDICT_COMPLETE)
		bench_fail("a run is %s", prof_verdict_name(ledger.verdict));
	return ledger;
}

void rig_close(struct rig *rig)
{
	rig_check(prof_stream_close(rig->stream, rig_deadline()));
	free(rig->lanes);
	free(rig->queues);
}
