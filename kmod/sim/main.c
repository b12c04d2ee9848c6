// SPDX-License-Identifier: GPL-2.0
/*
 * A simulated accelerator, for "profring stress". On a shared link its threads
 * write the host's memory. On a copy link they write memory of the simulator's
 * own, which the host reaches through a link that can be made to fail.
 */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include <profring/layout.h>
#include <profring/provider.h>
#include "link.h"

#include "sim.h"

#define SIM_MAX_DEVICES 16

static unsigned int devices = 1;
module_param(devices, uint, 0444);
MODULE_PARM_DESC(devices, "How many devices to make, 1 to 16 (1)");

static bool doorbell = true;
module_param(doorbell, bool, 0444);
MODULE_PARM_DESC(doorbell, "Whether their producers can ring (Y)");

static unsigned int memory_mb = 1024;
module_param(memory_mb, uint, 0444);
MODULE_PARM_DESC(memory_mb, "Device memory that all copy links share (1024)");

static struct prof_device *sim_devices[SIM_MAX_DEVICES];
static atomic64_t sim_memory_used;

struct sim_stream {
	void *memory; /* null on a shared link */
	u64 memory_size;
	bool started;
	struct sim_crew *crew;
	struct mutex link_lock; /* serialises @link */
	struct prof_faulty_link link;
};

static void sim_free(struct sim_stream *sim)
{
	vfree(sim->memory);
	atomic64_sub(sim->memory_size, &sim_memory_used);
	mutex_destroy(&sim->link_lock);
	kfree(sim);
}

static int sim_allocate(struct sim_stream *sim, u64 size)
{
	sim->memory_size = size;
	if (atomic64_add_return(size, &sim_memory_used) > (s64)memory_mb << 20)
		return -ENOMEM;
	sim->memory =
		__vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_NOWARN);
	prof_faulty_init(&sim->link, sim->memory);
	return sim->memory ? 0 : -ENOMEM;
}

static int sim_open(struct prof_stream *stream)
{
	const struct prof_layout *layout = prof_stream_layout(stream);
	struct sim_stream *sim;
	int err = 0;

	sim = kzalloc(sizeof(*sim), GFP_KERNEL_ACCOUNT);
	if (!sim)
		return -ENOMEM;
	mutex_init(&sim->link_lock);
	if (layout->shape.flags & PROF_SHAPE_COPY)
		err = sim_allocate(sim,
				   prof_layout_end(layout, PROF_AREA_POOL));
	if (err)
		sim_free(sim);
	else
		prof_stream_set_data(stream, sim);
	return err;
}

static int sim_start(struct prof_stream *stream)
{
	struct sim_stream *sim = prof_stream_data(stream);

	sim->started = true;
	return 0;
}

static int sim_stop(struct prof_stream *stream)
{
	struct sim_stream *sim = prof_stream_data(stream);

	if (sim->crew)
		sim_crew_stop(sim->crew);
	sim->crew = NULL;
	sim->started = false;
	return 0;
}

static void sim_close(struct prof_stream *stream)
{
	sim_free(prof_stream_data(stream));
}

static int sim_read(struct prof_stream *stream, void *to, u64 offset,
		    size_t size)
{
	struct sim_stream *sim = prof_stream_data(stream);
	int err;

	mutex_lock(&sim->link_lock);
	err = prof_faulty_read(&sim->link, to, offset, size);
	mutex_unlock(&sim->link_lock);
	return err;
}

static int sim_write(struct prof_stream *stream, u64 offset, const void *from,
		     size_t size)
{
	struct sim_stream *sim = prof_stream_data(stream);
	int err;

	mutex_lock(&sim->link_lock);
	err = prof_faulty_write(&sim->link, offset, from, size);
	mutex_unlock(&sim->link_lock);
	return err;
}

static int sim_clock(struct prof_stream *stream, u64 *ticks)
{
	*ticks = ktime_get_ns();
	return 0;
}

static bool sim_plan_fits(const struct prof_stress_plan *plan,
			  const struct prof_shape *shape)
{
	if (shape->kinds != 1 ||
	    shape->kind[0].record_size != sizeof(struct prof_stress_record))
		return false;
	if (plan->fault >= PROF_FAULTS || (prof_fault_needs_copy(plan->fault) &&
					   !(shape->flags & PROF_SHAPE_COPY)))
		return false;
	return plan->burst && plan->burst <= PROF_STRESS_MAX_BURST &&
	       plan->round_ns <= PROF_STRESS_MAX_PAUSE_NS &&
	       !memchr_inv(plan->reserved, 0, sizeof(plan->reserved));
}

static int sim_launch(struct prof_stream *stream,
		      const struct prof_stress_plan *plan)
{
	const struct prof_layout *layout = prof_stream_layout(stream);
	struct sim_stream *sim = prof_stream_data(stream);
	struct prof_producer producer;
	struct sim_crew *crew;

	if (!sim->started)
		return -EBADFD;
	if (sim->crew)
		return -EBUSY;
	if (!sim_plan_fits(plan, &layout->shape))
		return -EINVAL;

	prof_stream_producer(stream, &producer);
	producer.base = sim->memory;
	crew = sim_crew_start(&producer, &sim->link, plan);
	if (IS_ERR(crew))
		return PTR_ERR(crew);
	sim->crew = crew;
	mutex_lock(&sim->link_lock);
	prof_faulty_arm(&sim->link, layout, plan);
	mutex_unlock(&sim->link_lock);
	return 0;
}

static int sim_command(struct prof_stream *stream, u32 command, void *data,
		       size_t size)
{
	struct sim_stream *sim = prof_stream_data(stream);

	switch (command) {
	case PROF_STRESS_START:
		if (size != sizeof(struct prof_stress_plan))
			return -EINVAL;
		return sim_launch(stream, data);
	case PROF_STRESS_ADVANCE:
		if (size != sizeof(struct prof_stress_advance))
			return -EINVAL;
		return sim->crew ? sim_crew_advance(sim->crew, data) : -EBADFD;
	case PROF_STRESS_RESULT:
		if (size != sizeof(struct prof_stress_result))
			return -EINVAL;
		return sim->crew ? sim_crew_result(sim->crew, data) : -EBADFD;
	default:
		return -ENOTTY;
	}
}

static struct prof_provider sim_provider = {
	.owner = THIS_MODULE,
	.name = PROF_STRESS_PROVIDER,
	.features = PROF_FEATURE_SHARED | PROF_FEATURE_COPY,
	.tick_hz = NSEC_PER_SEC,
	.open = sim_open,
	.start = sim_start,
	.stop = sim_stop,
	.close = sim_close,
	.read = sim_read,
	.write = sim_write,
	.clock = sim_clock,
	.command = sim_command,
};

static void sim_unregister(unsigned int count)
{
	while (count--)
		prof_device_unregister(sim_devices[count]);
}

static int __init sim_init(void)
{
	unsigned int i;

	if (!devices || devices > SIM_MAX_DEVICES) {
		pr_info("profring_sim: devices=%u is not from 1 to %u\n",
			devices, SIM_MAX_DEVICES);
		return -EINVAL;
	}
	if (doorbell)
		sim_provider.features |= PROF_FEATURE_DOORBELL;
	for (i = 0; i < devices; i++) {
		sim_devices[i] =
			prof_device_register(NULL, &sim_provider, NULL);
		if (IS_ERR(sim_devices[i])) {
			sim_unregister(i);
			return PTR_ERR(sim_devices[i]);
		}
	}
	return 0;
}
module_init(sim_init);

static void __exit sim_exit(void)
{
	sim_unregister(devices);
}
module_exit(sim_exit);

MODULE_DESCRIPTION("A simulated accelerator for profring");
MODULE_LICENSE("GPL");
