// SPDX-License-Identifier: MIT
/*
 * The usual design. For each queue, a drain thread sweeps, spins 64 times and
 * then sleeps 10 us, and a collector thread waits on a condition variable. One
 * recycling thread makes finished buffers spare again, and sleeps 10 us when
 * it has no work. Every hand-over is a lock-free ring.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "transport/transport.h"

#define SPINS 64
#define SLEEP_US 10

/* One writer and one reader. Only a lane's free ring can ever be full. */
struct fifo {
	uint32_t *slot, mask;

	atomic_uint tail __cacheline_aligned;
	uint32_t known_head;

	atomic_uint head __cacheline_aligned;
	uint32_t known_tail;
};

struct lane {
	struct fifo free, spare;
};

struct shard {
	struct fifo ready, drained, finished;
	unsigned int index;
	pthread_t drain, collector;
	pthread_mutex_t lock;
	pthread_cond_t arrived;

	atomic_uint quiet_epoch __cacheline_aligned;
};

static struct {
	struct shape shape;
	char *pool;
	struct lane *lanes;
	struct shard *shards;
	pthread_t recycler;
	atomic_bool stop;
	atomic_uint epoch;
} poller;

static void fifo_init(struct fifo *fifo, uint32_t entries)
{
	while (fifo->mask + 1 < entries)
		fifo->mask = 2 * fifo->mask + 1;
	fifo->slot = bench_alloc((fifo->mask + 1) * sizeof(*fifo->slot));
}

static bool fifo_has_room(struct fifo *fifo)
{
	uint32_t tail = atomic_load_explicit(&fifo->tail, memory_order_relaxed);

	if (tail - fifo->known_head > fifo->mask)
		fifo->known_head =
			atomic_load_explicit(&fifo->head, memory_order_acquire);
	return tail - fifo->known_head <= fifo->mask;
}

static void fifo_push(struct fifo *fifo, uint32_t buffer)
{
	uint32_t tail = atomic_load_explicit(&fifo->tail, memory_order_relaxed);

	fifo->slot[tail & fifo->mask] = buffer;
	atomic_store_explicit(&fifo->tail, tail + 1, memory_order_release);
}

static bool fifo_pop(struct fifo *fifo, uint32_t *buffer)
{
	uint32_t head = atomic_load_explicit(&fifo->head, memory_order_relaxed);

	if (head == fifo->known_tail)
		fifo->known_tail =
			atomic_load_explicit(&fifo->tail, memory_order_acquire);
	if (head == fifo->known_tail)
		return false;
	*buffer = fifo->slot[head & fifo->mask];
	atomic_store_explicit(&fifo->head, head + 1, memory_order_release);
	return true;
}

static unsigned int lane_of(uint32_t buffer)
{
	return buffer / (2 * poller.shape.slots);
}

static struct record *records_of(uint32_t buffer)
{
	return (void *)(poller.pool +
			(size_t)buffer * poller.shape.buffer_size);
}

/* Returns false if the lane is left short. */
static bool refill(struct lane *lane)
{
	uint32_t buffer;

	while (fifo_has_room(&lane->free)) {
		if (!fifo_pop(&lane->spare, &buffer))
			return false;
		fifo_push(&lane->free, buffer);
	}
	return true;
}

static bool refill_all(struct shard *shard)
{
	unsigned int i;
	bool full = true;

	for (i = shard->index; i < poller.shape.lanes; i += poller.shape.queues)
		full &= refill(&poller.lanes[i]);
	return full;
}

static void wake_collector(struct shard *shard)
{
	pthread_mutex_lock(&shard->lock);
	pthread_mutex_unlock(&shard->lock);
	pthread_cond_signal(&shard->arrived);
}

static void *drain(void *context)
{
	struct shard *shard = context;
	unsigned int idle = 0, epoch, found;
	bool full = true;
	uint32_t buffer;

	pthread_setname_np(pthread_self(), "drain");
	while (!atomic_load(&poller.stop)) {
		epoch = atomic_load(&poller.epoch);
		if (!full)
			full = refill_all(shard);
		for (found = 0; fifo_pop(&shard->ready, &buffer); found++) {
			full &= refill(&poller.lanes[lane_of(buffer)]);
			fifo_push(&shard->drained, buffer);
		}
		atomic_store_explicit(&shard->quiet_epoch, epoch,
				      memory_order_release);
		if (found) {
			wake_collector(shard);
			idle = 0;
		} else if (idle < SPINS) {
			idle++;
			prof_cpu_relax();
		} else {
			usleep(SLEEP_US);
		}
	}
	return NULL;
}

static void *run_collector(void *context)
{
	struct shard *shard = context;
	struct fifo *drained = &shard->drained;
	uint32_t buffer;

	pthread_setname_np(pthread_self(), "collector");
	while (!atomic_load(&poller.stop)) {
		while (fifo_pop(drained, &buffer)) {
			collect(lane_of(buffer), records_of(buffer),
				poller.shape.records);
			fifo_push(&shard->finished, buffer);
		}
		pthread_mutex_lock(&shard->lock);
		if (atomic_load(&drained->head) ==
			    atomic_load(&drained->tail) &&
		    !atomic_load(&poller.stop))
			pthread_cond_wait(&shard->arrived, &shard->lock);
		pthread_mutex_unlock(&shard->lock);
	}
	return NULL;
}

static void *recycle(void *unused)
{
	unsigned int i, found;
	uint32_t buffer;

	pthread_setname_np(pthread_self(), "recycler");
	while (!atomic_load(&poller.stop)) {
		found = 0;
		for (i = 0; i < poller.shape.queues; i++)
			for (; fifo_pop(&poller.shards[i].finished, &buffer);
			     found++)
				fifo_push(&poller.lanes[lane_of(buffer)].spare,
					  buffer);
		if (!found)
			usleep(SLEEP_US);
	}
	return NULL;
}

static void start(pthread_t *thread, void *(*run)(void *), void *context)
{
	bench_check(-pthread_create(thread, NULL, run, context),
		    "pthread_create");
}

static void poller_open(const struct shape *shape)
{
	uint32_t i, buffers = 2 * shape->slots * shape->lanes;

	poller.shape = *shape;
	poller.pool = bench_alloc((size_t)buffers * shape->buffer_size);
	poller.lanes = bench_alloc(shape->lanes * sizeof(*poller.lanes));
	poller.shards = bench_alloc(shape->queues * sizeof(*poller.shards));
	for (i = 0; i < shape->lanes; i++) {
		fifo_init(&poller.lanes[i].free, shape->slots);
		fifo_init(&poller.lanes[i].spare, 2 * shape->slots);
	}
	for (i = 0; i < buffers; i++)
		fifo_push(&poller.lanes[lane_of(i)].spare, i);
	for (i = 0; i < shape->queues; i++) {
		struct shard *shard = &poller.shards[i];

		shard->index = i;
		fifo_init(&shard->ready, buffers);
		fifo_init(&shard->drained, buffers);
		fifo_init(&shard->finished, buffers);
		pthread_mutex_init(&shard->lock, NULL);
		pthread_cond_init(&shard->arrived, NULL);
		refill_all(shard);
		start(&shard->drain, drain, shard);
		start(&shard->collector, run_collector, shard);
	}
	start(&poller.recycler, recycle, NULL);
}

static void poller_send(unsigned int lane, uint64_t first_number)
{
	uint32_t buffer;

	while (!fifo_pop(&poller.lanes[lane].free, &buffer))
		prof_cpu_relax();
	fill_buffer(&poller.shape, records_of(buffer), first_number);
	fifo_push(&poller.shards[lane % poller.shape.queues].ready, buffer);
}

/* Waits for a sweep that began after the call, and then for its collector. */
static void poller_quiesce(void)
{
	unsigned int i, epoch = atomic_fetch_add(&poller.epoch, 1) + 1;

	for (i = 0; i < poller.shape.queues; i++) {
		struct shard *shard = &poller.shards[i];

		while (atomic_load(&shard->quiet_epoch) != epoch ||
		       atomic_load(&shard->finished.tail) !=
			       atomic_load(&shard->drained.tail))
			usleep(SLEEP_US);
	}
}

static void poller_close(void)
{
	unsigned int i;

	atomic_store(&poller.stop, true);
	for (i = 0; i < poller.shape.queues; i++) {
		wake_collector(&poller.shards[i]);
		pthread_join(poller.shards[i].drain, NULL);
		pthread_join(poller.shards[i].collector, NULL);
	}
	pthread_join(poller.recycler, NULL);
}

const struct transport poller_transport = {
	.name = "poller",
	.open = poller_open,
	.send = poller_send,
	.quiesce = poller_quiesce,
	.close = poller_close,
};
