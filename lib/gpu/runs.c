// SPDX-License-Identifier: MIT
/* Runs, and the thread that fetches while one is open. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "gpu/gpu.h"

#define SHORTEST_NAP_NS 100000
#define LONGEST_NAP_NS 2000000
/* How often the chunks that warps still hold are read too. */
#define SWEEP_NS 250000000
/* Between runs. A port may tell the time only since it was last asked. */
#define REST_NS (8 * PROF_NS_PER_S)
#define PATIENCE_NS (5 * PROF_NS_PER_S)

static int lock(struct prof_gpu *gpu, uint64_t deadline)
{
	if (prof_lock_take(&gpu->lock, MAX(deadline, prof_deadline(SWEEP_NS))))
		return 0;
	return prof_fail(-ETIMEDOUT,
			 "the device's marks are still being copied or published");
}

static int unlock(struct prof_gpu *gpu, int err)
{
	prof_lock_give(&gpu->lock);
	return err;
}

int prof_gpu_lost(const struct prof_gpu *gpu)
{
	/* A port's timeout must not pass for one that leaves the run open. */
	return gpu->error ?
		       prof_fail(gpu->error == -ETIMEDOUT ? -EIO : gpu->error,
				 "%s", gpu->message) :
		       0;
}

static bool is_fetching(const struct prof_gpu *gpu)
{
	return gpu->mirror && gpu->state == PROF_GPU_RUNNING;
}

/* A run that began in standby has nowhere to put marks. */
static void switch_on(struct prof_gpu *gpu)
{
	if (prof_lane_on(&gpu->lanes[PROF_GPU_LANE_MARKS]))
		prof_gpu_pool_switch(gpu, gpu->sample);
}

static uint32_t look(struct prof_gpu *gpu, bool open_too)
{
	uint32_t freed;

	if (!is_fetching(gpu))
		return 0;
	prof_gpu_clock_renew(gpu);
	freed = prof_gpu_pool_poll(gpu, open_too);
	if (open_too || gpu->error)
		prof_lane_flush(&gpu->lanes[PROF_GPU_LANE_MARKS]);
	return freed;
}

void prof_gpu_fetch(void *context)
{
	struct prof_gpu *gpu = context;
	uint64_t sweep = 0, nap = SHORTEST_NAP_NS;

	if (gpu->ops.attach)
		gpu->ops.attach(gpu->context);
	for (;;) {
		uint32_t key = prof_event_key(&gpu->wake), freed;
		uint64_t now = prof_monotonic();
		bool resting;

		if (prof_get_acquire(&gpu->closing))
			return;
		prof_lock_take_last(&gpu->lock);
		freed = look(gpu, now >= sweep);
		resting = !is_fetching(gpu) || gpu->error;
		if (resting)
			prof_gpu_clock_renew(gpu);
		prof_lock_give(&gpu->lock);
		if (now >= sweep)
			sweep = prof_deadline(SWEEP_NS);
		nap = freed || resting ? SHORTEST_NAP_NS :
					 MIN(2 * nap, LONGEST_NAP_NS);
		if (freed <= gpu->first[2] / 32)
			prof_event_sleep(&gpu->wake, key,
					 prof_deadline(resting ? REST_NS :
								 nap));
	}
}

int prof_gpu_poll(struct prof_gpu *gpu)
{
	int err = lock(gpu, prof_deadline(PATIENCE_NS));
	uint32_t freed;

	if (err)
		return err;
	freed = look(gpu, false);
	return unlock(gpu, prof_gpu_lost(gpu) ?: (int)freed);
}

/* Ends the run with no totals, which makes it unknown. */
void prof_gpu_give_up_run(struct prof_gpu *gpu, uint64_t deadline,
			  struct prof_ledger *ledger)
{
	if (gpu->state == PROF_GPU_RUNNING && gpu->mirror) {
		prof_gpu_pool_switch(gpu, 0);
		look(gpu, true);
	}
	for (uint32_t i = 0; i < PROF_GPU_LANES; i++) {
		prof_lane_flush(&gpu->lanes[i]);
		gpu->lanes[i].limit = 0;
		gpu->lanes[i].part.run.token = 0;
		gpu->lanes[i].serving = 0;
	}
	deadline = MAX(deadline, prof_deadline(PATIENCE_NS));
	prof_stream_quiesce(gpu->stream, deadline);
	prof_run_retire(gpu->stream, gpu->run, deadline, ledger);
	gpu->state = PROF_GPU_NO_RUN;
}

static int begin(struct prof_gpu *gpu, uint64_t run)
{
	int err;

	if (gpu->state != PROF_GPU_NO_RUN)
		return prof_fail(-EBUSY,
				 "run %" PRIu64
				 " is still open on this device: end it first",
				 gpu->run);
	err = prof_gpu_lost(gpu);
	err = err ?: prof_run_begin(gpu->stream, run, PROF_ALL_KINDS);
	if (err)
		return err;
	gpu->run = run;
	gpu->state = PROF_GPU_RUNNING;
	err = prof_queue_begin(&gpu->queue, run);
	if (!err && gpu->mirror) {
		prof_gpu_clock_renew(gpu);
		switch_on(gpu);
	}
	if (!err && !gpu->error) {
		prof_event_signal(&gpu->wake);
		return 0;
	}
	prof_gpu_give_up_run(gpu, 0, NULL);
	return prof_gpu_lost(gpu) ?:
		       prof_fail(err, "cannot begin run %" PRIu64 ": %s", run,
				 strerror(-err));
}

int prof_gpu_begin(struct prof_gpu *gpu, uint64_t run)
{
	return lock(gpu, prof_deadline(PATIENCE_NS)) ?:
		       unlock(gpu, begin(gpu, run));
}

int prof_gpu_sample(struct prof_gpu *gpu, uint32_t n)
{
	int err = lock(gpu, prof_deadline(PATIENCE_NS));

	if (err)
		return err;
	gpu->sample = n;
	if (is_fetching(gpu))
		switch_on(gpu);
	return unlock(gpu, prof_gpu_lost(gpu));
}

static bool any_busy(struct prof_gpu *gpu, void *const *queues, size_t count)
{
	for (size_t i = 0; i < count && is_fetching(gpu) && !gpu->error; i++) {
		int busy = gpu->ops.busy(gpu->context, queues[i]);

		if (!prof_gpu_check(gpu, busy, "finish the run's kernels") &&
		    busy)
			return true;
	}
	return false;
}

/* The kernels have ended, so all that they wrote can be read. */
static int end(struct prof_gpu *gpu, uint64_t deadline,
	       struct prof_ledger *ledger)
{
	int err;

	if (gpu->state == PROF_GPU_NO_RUN)
		return prof_fail(-ENOENT, "no run is open on this device");
	if (is_fetching(gpu)) {
		prof_gpu_pool_switch(gpu, 0);
		look(gpu, true);
	}
	if (is_fetching(gpu) && (gpu->error || gpu->held || gpu->spoiled)) {
		bool spoiled = gpu->spoiled;

		gpu->spoiled = false;
		prof_gpu_give_up_run(gpu, deadline, ledger);
		if (gpu->error)
			return prof_gpu_lost(gpu);
		if (spoiled)
			return prof_fail(-EBADMSG,
					 "run %" PRIu64
					 " is unknown: a kernel has written over the pool",
					 gpu->run);
		return prof_fail(-EINPROGRESS,
				 "run %" PRIu64
				 " is unknown: warps still hold %u chunks, so a kernel runs on a queue that was not named, or left without prof_warp_close()",
				 gpu->run, gpu->held);
	}
	if (gpu->state == PROF_GPU_RUNNING)
		prof_queue_end(&gpu->queue, gpu->run);
	err = prof_run_finish(gpu->stream, gpu->run, deadline, ledger);
	gpu->state = err == -ETIMEDOUT ? PROF_GPU_ENDING : PROF_GPU_NO_RUN;
	return err;
}

int prof_gpu_end(struct prof_gpu *gpu, void *const *queues, size_t nr_queues,
		 uint64_t deadline, struct prof_ledger *ledger)
{
	uint64_t nap = SHORTEST_NAP_NS / 8;

	for (;;) {
		struct timespec time = prof_timespec(nap);
		int err = lock(gpu, deadline);

		if (err)
			return err;
		if (!any_busy(gpu, queues, nr_queues))
			return unlock(gpu, end(gpu, deadline, ledger));
		if (!gpu->has_fetcher)
			look(gpu, false);
		unlock(gpu, 0);
		if (prof_monotonic() >= deadline)
			return prof_fail(-ETIMEDOUT,
					 "the run's kernels are still running");
		nanosleep(&time, NULL);
		nap = MIN(2 * nap, LONGEST_NAP_NS);
	}
}

int prof_gpu_flush(struct prof_gpu *gpu, uint64_t deadline)
{
	int err = lock(gpu, deadline);

	if (err)
		return err;
	look(gpu, true);
	err = unlock(gpu, prof_gpu_lost(gpu));
	return prof_stream_quiesce(gpu->stream, deadline) ?: err;
}

/* With the lock, or the fetcher could overwrite what has just been restated. */
int prof_gpu_dump(struct prof_gpu *gpu, const char *path, uint32_t flags)
{
	const uint64_t deadline = prof_deadline(PATIENCE_NS);
	bool locked = !lock(gpu, deadline);
	int err;

	if (locked)
		look(gpu, true);
	prof_stream_quiesce(gpu->stream, deadline);
	err = prof_stream_dump(gpu->stream, path, flags);
	return locked ? unlock(gpu, err) : err;
}
