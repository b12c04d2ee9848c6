// SPDX-License-Identifier: GPL-2.0
/* The simulated accelerator's cores: kernel threads that run the workload. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "worker.h"

#include "sim.h"

/* While a command waits, its stream cannot grow or close. */
#define SIM_ADVANCE_JIFFIES msecs_to_jiffies(10)

struct sim_thread {
	struct prof_stress_worker worker;
	struct sim_crew *crew;
	struct task_struct *task;
	u32 progress;
};

struct sim_crew {
	struct prof_stress stress;
	wait_queue_head_t orders; /* a release or a stop */
	wait_queue_head_t progressed;
	u32 released;
	u32 started;
	struct sim_thread thread[];
};

static struct sim_thread *to_thread(struct prof_stress_worker *worker)
{
	return container_of(worker, struct sim_thread, worker);
}

static __u64 prof_stress_ns(void)
{
	return ktime_get_ns();
}

/* The drain may need this very CPU, so a long wait gives it up. */
static void prof_stress_pause(__u32 round)
{
	if (round < 16)
		cond_resched();
	else
		usleep_range(50, 200);
}

static void prof_stress_sleep(struct prof_stress_worker *worker, __u64 ns)
{
	struct sim_crew *crew = to_thread(worker)->crew;

	if (ns)
		wait_event_interruptible_hrtimeout(crew->orders,
						   READ_ONCE(crew->stress.stop),
						   ns_to_ktime(ns));
	else
		cond_resched();
}

static void prof_stress_progress(struct prof_stress_worker *worker,
				 __u32 progress)
{
	struct sim_thread *thread = to_thread(worker);

	/* The tallies come first. Pairs with sim_crew_reached(). */
	smp_store_release(&thread->progress, progress);
	wake_up(&thread->crew->progressed);
}

static bool sim_crew_reached(struct sim_crew *crew, u32 progress)
{
	u32 i;

	for (i = 0; i < crew->started; i++)
		/* Pairs with prof_stress_progress(). */
		if (smp_load_acquire(&crew->thread[i].progress) < progress)
			return false;
	return true;
}

static bool sim_crew_released(struct sim_crew *crew, u32 run)
{
	/* Pairs with sim_crew_advance(). */
	return smp_load_acquire(&crew->released) >= run &&
	       !READ_ONCE(crew->stress.stop);
}

static int sim_thread_main(void *arg)
{
	struct sim_thread *thread = arg;
	struct sim_crew *crew = thread->crew;
	u32 run = 1;

	while (!kthread_should_stop()) {
		wait_event_idle(crew->orders, sim_crew_released(crew, run) ||
						      kthread_should_stop());
		if (sim_crew_released(crew, run))
			prof_stress_run(&thread->worker, run++);
		cond_resched();
	}
	return 0;
}

int sim_crew_advance(struct sim_crew *crew,
		     const struct prof_stress_advance *to)
{
	long left;

	if (to->release < crew->released || to->release > PROF_STRESS_MAX_RUNS)
		return -EINVAL;
	/* The run's slot comes first. Pairs with sim_crew_released(). */
	smp_store_release(&crew->released, to->release);
	wake_up_all(&crew->orders);
	left = wait_event_idle_timeout(crew->progressed,
				       sim_crew_reached(crew, to->progress),
				       SIM_ADVANCE_JIFFIES);
	return left ? 0 : -EAGAIN;
}

int sim_crew_result(struct sim_crew *crew, struct prof_stress_result *result)
{
	u32 i;

	if (!result->run || result->run > crew->released ||
	    crew->released - result->run >= PROF_STRESS_WINDOW)
		return -EINVAL;
	if (!sim_crew_reached(crew, PROF_STRESS_FINISHED(result->run)))
		return -EBUSY;
	prof_stress_report(&crew->stress, result);
	result->strikes = READ_ONCE(crew->stress.link->strikes);
	for (i = 0; i < crew->started; i++)
		result->strikes += prof_load(&crew->thread[i].worker.strikes);
	return 0;
}

void sim_crew_stop(struct sim_crew *crew)
{
	u32 i;

	WRITE_ONCE(crew->stress.stop, 1);
	wake_up_all(&crew->orders);
	for (i = 0; i < crew->started; i++)
		kthread_stop(crew->thread[i].task);
	kvfree(crew->stress.tallies);
	kvfree(crew->stress.lanes);
	kvfree(crew);
}

static int sim_crew_hire(struct sim_crew *crew,
			 const struct prof_producer *producer)
{
	struct sim_thread *thread = &crew->thread[crew->started];
	int err;

	err = prof_stress_worker_init(&thread->worker, &crew->stress, producer,
				      crew->started);
	if (err)
		return err;
	thread->crew = crew;
	thread->task = kthread_run(sim_thread_main, thread, "prof_sim/%u",
				   crew->started);
	if (IS_ERR(thread->task))
		return PTR_ERR(thread->task);
	crew->started++;
	return 0;
}

struct sim_crew *sim_crew_start(const struct prof_producer *producer,
				const struct prof_faulty_link *link,
				const struct prof_stress_plan *plan)
{
	const u32 queues = producer->layout->shape.queues;
	const u32 lanes = producer->layout->lanes;
	struct prof_stress *stress;
	struct sim_crew *crew;
	int err;

	crew = kvzalloc(struct_size(crew, thread, queues), GFP_KERNEL_ACCOUNT);
	if (!crew)
		return ERR_PTR(-ENOMEM);
	init_waitqueue_head(&crew->orders);
	init_waitqueue_head(&crew->progressed);

	stress = &crew->stress;
	stress->plan = *plan;
	stress->link = link;
	stress->nr_lanes = lanes;
	stress->nr_queues = queues;
	stress->lanes =
		kvcalloc(lanes, sizeof(*stress->lanes), GFP_KERNEL_ACCOUNT);
	stress->tallies = kvcalloc(lanes * PROF_STRESS_WINDOW,
				   sizeof(*stress->tallies),
				   GFP_KERNEL_ACCOUNT);
	err = stress->lanes && stress->tallies ? 0 : -ENOMEM;
	while (!err && crew->started < queues)
		err = sim_crew_hire(crew, producer);
	if (!err)
		return crew;
	sim_crew_stop(crew);
	return ERR_PTR(err);
}
