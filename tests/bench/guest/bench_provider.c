// SPDX-License-Identifier: GPL-2.0
/* A kernel producer for profring, run in the thread that asks for it. */
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#define prof_port_wait(producer, round) \
	(cond_resched(), !fatal_signal_pending(current))

#include <profring/producer.h>
#include <profring/provider.h>

#include "peer.h"

static struct prof_device *device;

struct core {
	struct prof_producer producer;
	struct prof_queue queue;
	struct prof_lane lane;
};

static int produce(struct core *core, u64 count)
{
	struct prof_lane *lane = &core->lane;
	struct peer_record *record;
	u64 number;

	if (prof_queue_init(&core->queue, &core->producer, 0) ||
	    prof_lane_init(lane, &core->queue, 0, 0, 0) ||
	    lane->source.record_size != sizeof(*record) ||
	    prof_queue_begin(&core->queue, PEER_RUN))
		return -EINVAL;
	for (number = 0; number < count; number++) {
		record = prof_reserve(lane);
		if (unlikely(!record))
			break;
		*record = (struct peer_record){ number, 0, number, number };
		prof_commit(lane);
	}
	return prof_queue_end(&core->queue, PEER_RUN);
}

static int bench_command(struct prof_stream *stream, u32 command, void *data,
			 size_t size)
{
	struct core *core;
	int err;

	if (command != PEER_PRODUCE || size != sizeof(u64))
		return -EINVAL;
	core = kzalloc(sizeof(*core), GFP_KERNEL);
	if (!core)
		return -ENOMEM;
	prof_stream_producer(stream, &core->producer);
	err = produce(core, *(u64 *)data);
	kfree(core);
	return err;
}

/* Only a command produces, and none runs beside this. */
static int bench_stop(struct prof_stream *stream)
{
	return 0;
}

static const struct prof_provider provider = {
	.owner = THIS_MODULE,
	.name = "bench",
	.features = PROF_FEATURE_SHARED | PROF_FEATURE_DOORBELL,
	.stop = bench_stop,
	.command = bench_command,
};

static int __init bench_provider_init(void)
{
	device = prof_device_register(NULL, &provider, NULL);
	return PTR_ERR_OR_ZERO(device);
}
module_init(bench_provider_init);

static void __exit bench_provider_exit(void)
{
	prof_device_unregister(device);
}
module_exit(bench_provider_exit);

MODULE_DESCRIPTION("A profring producer for profring's benchmarks");
MODULE_LICENSE("GPL");
