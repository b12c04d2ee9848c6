/* SPDX-License-Identifier: MIT */
/*
 * The host's side of <profring/warp.h>. It fetches a device's marks while its
 * kernels run, and publishes them in an ordinary stream. <profring/cuda.h> and
 * <profring/opencl.h> open one for their runtimes.
 *
 * Calls return 0 or a negative errno, and any thread may make them, as in
 * <profring/profring.h>. A forked child must make none on an inherited handle.
 */
#ifndef PROF_GPU_H
#define PROF_GPU_H

#include <profring/gpu_pool.h>
#include <profring/profring.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct prof_gpu;

/* A port's @open fills this in. */
struct prof_gpu_device {
	uint64_t address; /* of the pool, for kernels */
	uint64_t timer_hz; /* of the global timer; 0 has it measured */
	uint64_t timer_step; /* its resolution, in its own counts */
	uint64_t cycle_hz; /* as last seen; 0 if the cycles are the timer */
	uint64_t reserved[4];
};

/*
 * A runtime's way to a device. One operation is called at a time, from any
 * thread, and none but @open and @close may need room for a kernel. Each returns
 * 0 or a negative errno, which loses the device.
 */
struct prof_gpu_ops {
	size_t size; /* of this structure */
	/* Allocates the pool. All copies go to and from @mirror, of that size. */
	int (*open)(void *context, void *mirror, size_t size,
		    struct prof_gpu_device *device);
	/* Always called last. Unless @idle, a kernel may still write the pool. */
	void (*close)(void *context, bool idle);
	/* These copy whole words, and may only queue the copy for @wait. */
	int (*read)(void *context, size_t offset, size_t size);
	int (*write)(void *context, size_t offset, size_t size);
	int (*wait)(void *context);
	/* What the global timer said at some moment during the call. */
	int (*clock)(void *context, uint64_t *timer);
	/* 1 while the runtime's @queue has work left, and then 0. */
	int (*busy)(void *context, void *queue);
	/* These may be null. The fetching thread calls the first as it starts. */
	void (*attach)(void *context);
	/* The last failure in words, or null. */
	const char *(*error)(void *context);
};

/* No thread fetches: the program calls prof_gpu_poll(). */
#define PROF_GPU_MANUAL (1U << 0)

/* Only @size is needed. Zero takes the default shown. */
struct prof_gpu_config {
	size_t size; /* of this structure */
	/* What the kernels' numbers stand for; at most PROF_GPU_NAMES. */
	const char *const *names;
	uint32_t nr_names;
	uint32_t flags;
	uint32_t stream_flags; /* PROF_STREAM_OVERWRITE, PROF_STREAM_NO_ENV */
	uint32_t sample; /* record one block in this many; 1 */
	uint64_t pool_bytes; /* for chunks, from 8 KiB to 256 MiB; 64 MiB */
	/*
	 * As in struct prof_config. With no place for the marks, from here or
	 * from `profring record`, the device is not touched and all is off.
	 */
	const char *device;
	const char *output;
	uint64_t keep_bytes;
	int (*collect)(void *context, const struct prof_buffer *buffer);
	void *context;
};

/* @ops->close is called in any case: at once, if this fails. */
int prof_gpu_open(const struct prof_gpu_config *config,
		  const struct prof_gpu_ops *ops, void *context,
		  struct prof_gpu **out);

/* Opens for <profring/warp.h> on CPU threads. A queue is an int, 0 when idle. */
int prof_gpu_open_cpu(const struct prof_gpu_config *config,
		      struct prof_gpu **gpu);

/*
 * Frees the handle, but after -EBUSY it is to be closed again, as a stream is. An
 * open run ends unknown, with all that the device can still give, and the pool is
 * then left to its kernels.
 */
int prof_gpu_close(struct prof_gpu *gpu, uint64_t deadline);

/* The argument for one launch of @kernel. It makes no call to the runtime. */
struct prof_gpu_arg prof_gpu_launch(struct prof_gpu *gpu, const char *kernel);

/* Warps record if their first mark falls in a run. One is open at a time. */
int prof_gpu_begin(struct prof_gpu *gpu, uint64_t run);

/*
 * Waits for the runtime's @queues, which are all those that the run's kernels
 * were launched on, and ends the run. On -ETIMEDOUT it stays open. If the device
 * is lost, or a warp is still running, the run ends unknown and the call fails.
 * @ledger may be null.
 */
int prof_gpu_end(struct prof_gpu *gpu, void *const *queues, size_t nr_queues,
		 uint64_t deadline, struct prof_ledger *ledger);

/* From now on, and in replays too: one block in @n, or with 0 none. */
int prof_gpu_sample(struct prof_gpu *gpu, uint32_t n);

/* Brings all marks so far to the collector and the output, a hung kernel's too. */
int prof_gpu_flush(struct prof_gpu *gpu, uint64_t deadline);

/* Does that, and then prof_stream_dump(), even if the device is lost. */
int prof_gpu_dump(struct prof_gpu *gpu, const char *path, uint32_t flags);

/* Fetches and recycles the chunks that warps are done with. Returns how many. */
int prof_gpu_poll(struct prof_gpu *gpu);

/* The stream, to look at. Its runs and its end are the handle's. */
struct prof_stream *prof_gpu_stream(struct prof_gpu *gpu);

#define PROF_GPU_COLLECTOR "gpu"
#define PROF_GPU_KIND "gpu_mark"

/* The value in the table "span" of a kernel's name 0. */
#define PROF_GPU_FIRST_NAME 16U
/* Its value 3 is the global timer's resolution: nanoseconds, in decimal. */
#define PROF_GPU_RESOLUTION_NAME 3U

/* Beside the three types of mark: a warp has ended inside a span. */
#define PROF_GPU_MARK_EXIT 4U
#define PROF_GPU_MARK_TYPE 7U
#define PROF_GPU_MARK_LAST (1U << 3) /* the warp ended after it */
#define PROF_GPU_MARK_BEFORE_LOSS (1U << 4) /* or found no chunk */
#define PROF_GPU_MARK_AFTER_LOSS (1U << 5) /* it may be in spans not seen */
/* No mark, but an open span's begin again, since the first may be missing. */
#define PROF_GPU_MARK_REPEATED (1U << 6)

/* The record of the kind PROF_GPU_KIND. Lane 0 has them, and lane 1 the drops. */
struct prof_gpu_mark {
	uint64_t time;
	uint32_t value;
	uint16_t name; /* of an end, that of its begin; 0 if not known */
	uint8_t type; /* and flags */
	uint8_t depth; /* spans around it, up to 255 */
	uint32_t writer; /* numbers a warp's marks up to its end, or a loss */
	uint32_t block;
	uint16_t kernel; /* its name */
	uint16_t launch; /* counts prof_gpu_launch(), and wraps */
	uint16_t unit; /* the multiprocessor */
	uint8_t row; /* the warp's place in that */
	uint8_t warp; /* and in its block */
};

/* Whether a capture's kinds are those of such a stream. */
int prof_gpu_kinds_match(const struct prof_kind *kinds, uint32_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PROF_GPU_H */
