// SPDX-License-Identifier: MIT
/* Opens and closes a device's publisher, and names its spans and kernels. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include <profring/span_records.h>

#include "base/sized.h"
#include "base/thread.h"
#include "gpu/gpu.h"
#include "stream/stream.h"

#define LEAST_POOL (8U << 10)
#define DEFAULT_POOL (64U << 20)
#define MOST_POOL (256U << 20)
#define FIRST_KERNEL 2048U
#define KERNELS 4096U
#define STREAM_FLAGS (PROF_STREAM_OVERWRITE | PROF_STREAM_NO_ENV)

static int check(const struct prof_gpu_config *config,
		 const struct prof_gpu_ops *ops)
{
	if (!ops->open || !ops->read || !ops->write || !ops->wait ||
	    !ops->clock || !ops->busy)
		return prof_fail(-EINVAL,
				 "a port needs open, read, write, wait, clock and busy");
	if (config->flags & ~PROF_GPU_MANUAL ||
	    config->stream_flags & ~STREAM_FLAGS)
		return prof_fail(-EINVAL, "unknown flags must be zero");
	if (config->nr_names > PROF_GPU_NAMES)
		return prof_fail(-E2BIG,
				 "kernels can have at most %u names of spans, not %u",
				 PROF_GPU_NAMES, config->nr_names);
	if (config->nr_names && !config->names)
		return prof_fail(-EINVAL, "nr_names is set, and names is null");
	if (config->pool_bytes < LEAST_POOL || config->pool_bytes > MOST_POOL)
		return prof_fail(-EINVAL,
				 "a device's pool has 8 KiB to 256 MiB, not %" PRIu64
				 " bytes",
				 config->pool_bytes);
	return 0;
}

static int name(struct prof_gpu *gpu, uint32_t value, const char *text)
{
	char label[PROF_MAX_LABEL + 1];

	text = text && *text ? text : PROF_SPAN_MISSING_TEXT;
	label[prof_label_cut(label, PROF_MAX_LABEL, text, strlen(text))] = '\0';
	return prof_stream_name(gpu->stream, PROF_NAMES_SPAN, value, label);
}

static int open_stream(struct prof_gpu *gpu, const struct prof_gpu_config *own)
{
	const struct prof_config config = {
		.size = sizeof(config),
		.kinds = &prof_gpu_kind,
		.nr_kinds = 1,
		.flags = own->stream_flags,
		.device = own->device,
		.collect = own->collect,
		.context = own->context,
		.output = own->output,
		.keep_bytes = own->keep_bytes,
		.journal_size = 1U << 20,
		.silence_ns = PROF_FOREVER,
	};
	int err = prof_stream_open(&config, &gpu->stream);

	err = err ?: prof_stream_producer(gpu->stream, &gpu->producer);
	if (err)
		return err;
	err = prof_queue_init(&gpu->queue, &gpu->producer, 0);
	for (uint32_t i = 0; !err && i < PROF_GPU_LANES; i++)
		err = prof_lane_init(&gpu->lanes[i], &gpu->queue, 0, i, 0);
	if (err)
		return prof_fail(err, "cannot set the stream's lanes up: %s",
				 strerror(-err));
	gpu->keep_records = gpu->stream->plan.config.keep_bytes /
			    sizeof(struct prof_gpu_mark);
	err = name(gpu, PROF_SPAN_NAME_EXCESS, PROF_SPAN_EXCESS_TEXT);
	for (uint32_t i = 0; !err && i < own->nr_names; i++)
		err = name(gpu, PROF_GPU_FIRST_NAME + i, own->names[i]);
	return err;
}

/* An eighth of the pool goes to first chunks, which most warps never outgrow. */
static int open_pool(struct prof_gpu *gpu, uint64_t bytes)
{
	uint32_t small = MIN(bytes / 8 / PROF_GPU_SMALL, PROF_GPU_CHUNKS);
	char resolution[24];
	void *mirror;

	gpu->first[1] = small;
	gpu->first[2] = small + (bytes - (uint64_t)small * PROF_GPU_SMALL) /
					PROF_GPU_LARGE;
	gpu->size = PROF_GPU_CHUNK_AT(gpu->first[2], small);
	gpu->chunks = calloc(gpu->first[2], sizeof(*gpu->chunks));
	/* Ours and not the runtime's, which a device's reset would free. */
	mirror = mmap(NULL, gpu->size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (mirror != MAP_FAILED)
		gpu->mirror = mirror;
	if (!gpu->chunks || !gpu->mirror)
		return prof_fail(-ENOMEM,
				 "out of memory for a copy of the device's pool");
	madvise(mirror, gpu->size, MADV_DONTFORK);
	if (!prof_gpu_check(gpu,
			    gpu->ops.open(gpu->context, mirror, gpu->size,
					  &gpu->device),
			    "set up the device's pool"))
		prof_gpu_pool_prime(gpu);
	if (gpu->error || prof_gpu_clock_open(gpu))
		return prof_gpu_lost(gpu);
	snprintf(resolution, sizeof(resolution), "%" PRIu64,
		 (uint64_t)(gpu->clock.step * gpu->clock.slope / gpu->clock.hz *
				    1e9 +
			    0.999));
	return name(gpu, PROF_GPU_RESOLUTION_NAME, resolution);
}

static int set_up(struct prof_gpu *gpu, const struct prof_gpu_config *from)
{
	struct prof_gpu_config config = { 0 };
	int err = from ? prof_read_sized(&config, from, prof_gpu_config,
					 context) :
			 0;

	config.pool_bytes = config.pool_bytes ?: DEFAULT_POOL;
	gpu->sample = config.sample ?: 1;
	err = err ?: check(&config, &gpu->ops);
	err = err ?: open_stream(gpu, &config);
	if (err || !gpu->stream->plan.on)
		return err;
	err = open_pool(gpu, config.pool_bytes);
	if (err || config.flags & PROF_GPU_MANUAL)
		return err;
	err = prof_spawn(NULL, &gpu->fetcher, "prof-gpu", prof_gpu_fetch, gpu);
	gpu->has_fetcher = !err;
	return err;
}

int prof_gpu_open(const struct prof_gpu_config *config,
		  const struct prof_gpu_ops *ops, void *context,
		  struct prof_gpu **out)
{
	struct prof_gpu *gpu =
		aligned_alloc(_Alignof(struct prof_gpu), sizeof(*gpu));
	char message[PROF_MESSAGE_SIZE];
	int err;

	if (!gpu) {
		if (ops->close)
			ops->close(context, true);
		return prof_fail(-ENOMEM,
				 "out of memory for a device's handle");
	}
	memset(gpu, 0, sizeof(*gpu));
	pthread_mutex_init(&gpu->naming, NULL);
	gpu->context = context;
	err = prof_read_sized(&gpu->ops, ops, prof_gpu_ops, error);
	err = err ?: set_up(gpu, config);
	if (!err) {
		*out = gpu;
		return 0;
	}
	strcpy(message, prof_last_error());
	prof_gpu_close(gpu, PROF_FOREVER);
	return prof_fail(err, "%s", message);
}

int prof_gpu_close(struct prof_gpu *gpu, uint64_t deadline)
{
	int err;

	prof_set_release(&gpu->closing, 1);
	prof_event_signal(&gpu->wake);
	if (!prof_lock_take(&gpu->lock,
			    MAX(deadline, prof_deadline(PROF_NS_PER_S))))
		return prof_fail(-EBUSY,
				 "a copy from the device does not return: close it again later");
	gpu->in_use |= gpu->state == PROF_GPU_RUNNING || gpu->held;
	if (gpu->state == PROF_GPU_RUNNING)
		prof_gpu_give_up_run(gpu, deadline, NULL);
	prof_lock_give(&gpu->lock);
	if (gpu->has_fetcher)
		pthread_join(gpu->fetcher, NULL);
	gpu->has_fetcher = false;
	err = prof_stream_close(gpu->stream, deadline);
	if (err == -EBUSY)
		return err;
	if (gpu->ops.close)
		gpu->ops.close(gpu->context, !gpu->in_use);
	/* The runtime may still have the mirror pinned, and cannot say so. */
	if (gpu->mirror && !gpu->in_use)
		munmap(gpu->mirror, gpu->size);
	for (uint32_t i = 0; gpu->chunks && i < gpu->first[2]; i++)
		free(gpu->chunks[i].writer);
	free(gpu->chunks);
	prof_map_free(&gpu->kernels);
	pthread_mutex_destroy(&gpu->naming);
	free(gpu);
	return err;
}

static uint32_t kernel_name(struct prof_gpu *gpu, const char *text)
{
	const uint64_t hash = prof_hash_text(text), length = strlen(text);
	uint64_t *value = prof_map_find(&gpu->kernels, hash, length);

	if (value)
		return *value;
	if (gpu->nr_kernels == KERNELS)
		return PROF_SPAN_NAME_EXCESS;
	value = prof_map_insert(&gpu->kernels, hash, length);
	if (!value)
		return PROF_SPAN_NAME_EXCESS;
	*value = FIRST_KERNEL + gpu->nr_kernels++;
	name(gpu, *value, text);
	return *value;
}

struct prof_gpu_arg prof_gpu_launch(struct prof_gpu *gpu, const char *kernel)
{
	struct prof_gpu_arg arg = { 0 };

	if (!gpu || !gpu->mirror)
		return arg;
	arg.pool = gpu->device.address;
	arg.small = gpu->first[1];
	pthread_mutex_lock(&gpu->naming);
	arg.launch = ++gpu->launches << 16 | kernel_name(gpu, kernel ?: "");
	pthread_mutex_unlock(&gpu->naming);
	return arg;
}

struct prof_stream *prof_gpu_stream(struct prof_gpu *gpu)
{
	return gpu->stream;
}
