// SPDX-License-Identifier: MIT
#include "kmod/sim/worker.h"

#include <errno.h>
#include <stdlib.h>

#include <profring/profring.h>

#include "cli.h"
#include "stress/clock.h"
#include "stress/crew.h"
#include "tools/load/memory.h"

struct thread {
	struct prof_stress_worker worker;
	struct threads *crew;
	pthread_t id;
	uint32_t progress; /* under the crew's lock */
};

struct threads {
	struct crew crew;
	struct prof_stress stress;
	struct stress_memory *memory;
	pthread_mutex_t lock;
	pthread_cond_t orders; /* a release or a stop */
	pthread_cond_t progressed;
	uint32_t released;
	uint32_t started;
	struct thread thread[];
};

static __u64 prof_stress_ns(void)
{
	return prof_host_clock(PROF_CLOCK_MONOTONIC);
}

static void prof_stress_pause(__u32 round)
{
	prof_host_wait(round);
}

static void prof_stress_sleep(struct prof_stress_worker *worker, __u64 ns)
{
	struct threads *crew = ((struct thread *)worker)->crew;
	struct timespec until;

	if (!ns)
		return;
	until = timespec_at(prof_deadline(ns));
	pthread_mutex_lock(&crew->lock);
	while (!crew->stress.stop &&
	       !pthread_cond_clockwait(&crew->orders, &crew->lock,
				       CLOCK_MONOTONIC, &until))
		;
	pthread_mutex_unlock(&crew->lock);
}

static void prof_stress_progress(struct prof_stress_worker *worker,
				 __u32 progress)
{
	struct thread *thread = (struct thread *)worker;

	pthread_mutex_lock(&thread->crew->lock);
	thread->progress = progress;
	pthread_mutex_unlock(&thread->crew->lock);
	pthread_cond_signal(&thread->crew->progressed);
}

static bool await_release(struct threads *crew, uint32_t run)
{
	bool stop;

	pthread_mutex_lock(&crew->lock);
	while (!crew->stress.stop && crew->released < run)
		pthread_cond_wait(&crew->orders, &crew->lock);
	stop = crew->stress.stop;
	pthread_mutex_unlock(&crew->lock);
	return !stop;
}

static void *work(void *arg)
{
	struct thread *thread = arg;

	pthread_setname_np(pthread_self(), "stress-producer");
	for (uint32_t run = 1; await_release(thread->crew, run); run++)
		prof_stress_run(&thread->worker, run);
	return NULL;
}

static int advance(struct crew *base, struct prof_stress_advance *to)
{
	const struct timespec until = timespec_at(prof_deadline(200 * MS));
	struct threads *crew = (struct threads *)base;
	int late = 0;

	pthread_mutex_lock(&crew->lock);
	if (crew->released != to->release)
		pthread_cond_broadcast(&crew->orders);
	crew->released = to->release;
	for (uint32_t i = 0; i < crew->started; i++)
		while (!late && crew->thread[i].progress < to->progress)
			late = pthread_cond_clockwait(&crew->progressed,
						      &crew->lock,
						      CLOCK_MONOTONIC, &until);
	pthread_mutex_unlock(&crew->lock);
	return late ? -EAGAIN : 0;
}

static int get_result(struct crew *base, struct prof_stress_result *result)
{
	struct threads *crew = (struct threads *)base;

	prof_stress_report(&crew->stress, result);
	result->strikes = stress_memory_strikes(crew->memory);
	for (uint32_t i = 0; i < crew->started; i++)
		result->strikes += prof_load(&crew->thread[i].worker.strikes);
	return 0;
}

static void dismiss(struct crew *base)
{
	struct threads *crew = (struct threads *)base;

	pthread_mutex_lock(&crew->lock);
	prof_store(&crew->stress.stop, 1);
	pthread_cond_broadcast(&crew->orders);
	pthread_mutex_unlock(&crew->lock);
	for (uint32_t i = 0; i < crew->started; i++)
		pthread_join(crew->thread[i].id, NULL);
	free(crew->stress.lanes);
	free(crew->stress.tallies);
	free(crew);
}

static void ring(void *stream, __u32 shard)
{
	prof_stream_doorbell(stream, shard);
}

static int find_view(struct prof_stream *stream, struct stress_memory *memory,
		     struct prof_producer *producer)
{
	int err;

	if (!memory->base)
		return prof_stream_producer(stream, producer);
	err = prof_producer_init(producer, memory->base, memory->base);
	producer->doorbell = ring;
	producer->context = stream;
	return err;
}

static int start(struct threads *crew, const struct prof_producer *producer)
{
	struct prof_stress *stress = &crew->stress;

	pthread_cond_init(&crew->orders, NULL);
	pthread_cond_init(&crew->progressed, NULL);
	pthread_mutex_init(&crew->lock, NULL);

	stress->nr_lanes = producer->layout->lanes;
	stress->nr_queues = producer->layout->shape.queues;
	stress->lanes = calloc(stress->nr_lanes, sizeof(*stress->lanes));
	stress->tallies = calloc(stress->nr_lanes,
				 PROF_STRESS_WINDOW * sizeof(*stress->tallies));
	if (!stress->lanes || !stress->tallies)
		return -ENOMEM;

	for (; crew->started < stress->nr_queues; crew->started++) {
		struct thread *thread = &crew->thread[crew->started];
		int err = prof_stress_worker_init(&thread->worker, stress,
						  producer, crew->started);

		thread->crew = crew;
		if (!err)
			err = -pthread_create(&thread->id, NULL, work, thread);
		if (err)
			return err;
	}
	return 0;
}

struct crew *crew_of_threads(struct prof_stream *stream,
			     struct stress_memory *memory,
			     const struct prof_stress_plan *plan)
{
	struct prof_producer producer;
	struct threads *crew = NULL;
	int err = find_view(stream, memory, &producer);

	if (err)
		goto fail;
	err = -ENOMEM;
	crew = calloc(1, sizeof(*crew) + producer.layout->shape.queues *
						 sizeof(*crew->thread));
	if (!crew)
		goto fail;
	crew->crew = (struct crew){ advance, get_result, dismiss };
	crew->memory = memory;
	crew->stress.plan = *plan;
	crew->stress.link = &memory->link;
	if (memory->base)
		stress_memory_arm(memory, plan);
	err = start(crew, &producer);
	if (!err)
		return &crew->crew;
	dismiss(&crew->crew);
fail:
	cli_errno(err, "cannot start the producer threads");
	return NULL;
}
