/* SPDX-License-Identifier: MIT */
/*
 * Spans inside CUDA kernels: <profring/warp.h>, and the port that gives
 * <profring/gpu.h> a CUDA device. It is compiled into the program, by nvcc, so
 * that the library needs no CUDA.
 */
#ifndef PROF_CUDA_H
#define PROF_CUDA_H

#include <profring/gpu.h>
#include <profring/warp.h>

#ifdef __CUDACC__
#include <errno.h>
#include <new>

#include <cuda_runtime.h>

struct prof_cuda_port {
	int device;
	cudaStream_t copies;
	cudaEvent_t events[2];
	int last; /* of those, which the timer stood at @timer for */
	uint64_t timer;
	char *pool;
	char *mirror; /* once it is pinned */
	bool checked; /* for a reset, since the last wait */
	const char *error;
};

/*
 * While any thread captures a graph, CUDA forbids the others to wait for a
 * stream, and spoils the capture if they try, unless they are in relaxed mode.
 */
struct prof_cuda_guard {
	cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
	int before = -1;
	bool switched = false;

	prof_cuda_guard(const struct prof_cuda_port *port)
	{
		cudaThreadExchangeStreamCaptureMode(&mode);
		if (cudaGetDevice(&before) == cudaSuccess &&
		    before != port->device)
			switched = cudaSetDevice(port->device) == cudaSuccess;
	}
	~prof_cuda_guard()
	{
		if (switched)
			cudaSetDevice(before);
		cudaThreadExchangeStreamCaptureMode(&mode);
	}
};

static inline int prof_cuda_check(struct prof_cuda_port *port,
				  cudaError_t error)
{
	if (error == cudaSuccess)
		return 0;
	port->error = cudaGetErrorString(error);
	return error == cudaErrorMemoryAllocation ? -ENOMEM : -EIO;
}

/* A reset unpins the mirror, and leaves handles that must not be used again. */
static inline int prof_cuda_alive(struct prof_cuda_port *port)
{
	cudaPointerAttributes about;
	int err = prof_cuda_check(port, cudaPointerGetAttributes(&about,
								 port->mirror));

	if (err || about.type == cudaMemoryTypeHost)
		return err;
	port->error = "the device has been reset";
	return -ENODEV;
}

/* Gives the timer, its smallest step, and the cycles and nanoseconds that passed. */
template <int unused>
static __global__ void prof_cuda_probe(prof_gpu_word *out, prof_gpu_word ns)
{
	prof_gpu_word first = 0, cycles = 0, step = ~0ULL;
	prof_gpu_word now = prof_warp_timer(0);

	while (ns && (!first || now - first < ns)) {
		prof_gpu_word last = now;

		while (now == last)
			now = prof_warp_timer(0);
		step = min(step, now - last);
		if (!first) {
			first = now;
			cycles = prof_warp_cycles();
		}
	}
	out[2] = prof_warp_cycles() - cycles;
	out[0] = now;
	out[1] = step;
	out[3] = now - first;
}

/* Runs the probe between the two events, and gives the time between those. */
static inline int prof_cuda_run_probe(struct prof_cuda_port *port,
				      prof_gpu_word ns, float *ms)
{
	void *args[] = { &port->pool, &ns };
	cudaError_t error = cudaEventRecord(port->events[0], port->copies);

	if (!error)
		error = cudaLaunchKernel((const void *)prof_cuda_probe<0>, 1, 1,
					 args, 0, port->copies);
	if (!error)
		error = cudaEventRecord(port->events[1], port->copies);
	if (!error)
		error = cudaMemcpyAsync(port->mirror, port->pool, 32,
					cudaMemcpyDeviceToHost, port->copies);
	if (!error)
		error = cudaStreamSynchronize(port->copies);
	if (!error)
		error = cudaEventElapsedTime(ms, port->events[0],
					     port->events[1]);
	return prof_cuda_check(port, error);
}

/* Ties an event to the timer. From here on events tell the time, with no kernel. */
static inline int prof_cuda_calibrate(struct prof_cuda_port *port,
				      struct prof_gpu_device *device)
{
	prof_gpu_word *found = (prof_gpu_word *)port->mirror;
	float ms = 0;
	int err = prof_cuda_run_probe(port, 1000000, &ms);

	if (err)
		return err;
	device->timer_hz = 1000000000;
	device->timer_step = found[1];
	device->cycle_hz = (uint64_t)(1e9 * found[2] / found[3]);
	/* The event is half of @ms from the reading, give or take as much. */
	for (int tries = 0; !err && tries < 16 && (!tries || ms > 0.01F);
	     tries++)
		err = prof_cuda_run_probe(port, 0, &ms);
	port->last = 1;
	port->timer = found[0] + (uint64_t)(ms * 0.5e6);
	for (int i = 0; i < 4; i++)
		found[i] = 0;
	return err;
}

static inline int prof_cuda_op_open(void *context, void *mirror, size_t size,
				    struct prof_gpu_device *device)
{
	struct prof_cuda_port *port = (struct prof_cuda_port *)context;
	struct prof_cuda_guard guard = port;
	cudaError_t error = cudaSetDevice(port->device);
	int least = 0, greatest = 0;

	if (!error)
		error = cudaHostRegister(mirror, size, cudaHostRegisterDefault);
	if (!error) {
		port->mirror = (char *)mirror;
		error = cudaDeviceGetStreamPriorityRange(&least, &greatest);
	}
	/* A blocking stream would queue behind the legacy default stream's kernel. */
	if (!error)
		error = cudaStreamCreateWithPriority(&port->copies,
						     cudaStreamNonBlocking,
						     greatest);
	for (int i = 0; !error && i < 2; i++)
		error = cudaEventCreateWithFlags(&port->events[i],
						 cudaEventDefault);
	if (!error)
		error = cudaMalloc((void **)&port->pool, size);
	device->address = (uintptr_t)port->pool;
	return error ? prof_cuda_check(port, error) :
		       prof_cuda_calibrate(port, device);
}

/* Freeing waits for every kernel, so under a hung one all is left as it is. */
static inline void prof_cuda_op_close(void *context, bool idle)
{
	struct prof_cuda_port *port = (struct prof_cuda_port *)context;

	if (idle && port->mirror) {
		struct prof_cuda_guard guard = port;

		if (!prof_cuda_alive(port)) {
			for (cudaEvent_t event : port->events)
				if (event)
					cudaEventDestroy(event);
			if (port->copies)
				cudaStreamDestroy(port->copies);
			cudaFree(port->pool);
			cudaHostUnregister(port->mirror);
		}
	}
	delete port;
}

static inline int prof_cuda_copy(void *context, size_t offset, size_t size,
				 cudaMemcpyKind kind)
{
	struct prof_cuda_port *port = (struct prof_cuda_port *)context;
	char *pool = port->pool + offset, *mirror = port->mirror + offset;
	bool in = kind == cudaMemcpyDeviceToHost;
	struct prof_cuda_guard guard = port;
	int err = port->checked ? 0 : prof_cuda_alive(port);

	if (err)
		return err;
	port->checked = true;
	return prof_cuda_check(port, cudaMemcpyAsync(in ? mirror : pool,
						     in ? pool : mirror, size,
						     kind, port->copies));
}

static inline int prof_cuda_op_read(void *context, size_t offset, size_t size)
{
	return prof_cuda_copy(context, offset, size, cudaMemcpyDeviceToHost);
}

static inline int prof_cuda_op_write(void *context, size_t offset, size_t size)
{
	return prof_cuda_copy(context, offset, size, cudaMemcpyHostToDevice);
}

static inline int prof_cuda_op_wait(void *context)
{
	struct prof_cuda_port *port = (struct prof_cuda_port *)context;

	if (!port->checked)
		return 0;

	struct prof_cuda_guard guard = port;

	port->checked = false;
	return prof_cuda_check(port, cudaStreamSynchronize(port->copies));
}

/* Each event is timed from the last, since the difference is only a float. */
static inline int prof_cuda_op_clock(void *context, uint64_t *timer)
{
	struct prof_cuda_port *port = (struct prof_cuda_port *)context;
	cudaEvent_t last = port->events[port->last];
	cudaEvent_t next = port->events[!port->last];
	struct prof_cuda_guard guard = port;
	int err = prof_cuda_alive(port);
	cudaError_t error;
	float ms = 0;

	if (err)
		return err;
	error = cudaEventRecord(next, port->copies);
	if (!error)
		error = cudaStreamSynchronize(port->copies);
	if (!error)
		error = cudaEventElapsedTime(&ms, last, next);
	port->last = !port->last;
	port->timer += (uint64_t)(ms * 1e6 + 0.5);
	*timer = port->timer;
	return prof_cuda_check(port, error);
}

static inline int prof_cuda_op_busy(void *context, void *queue)
{
	struct prof_cuda_port *port = (struct prof_cuda_port *)context;
	cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
	cudaStream_t stream = (cudaStream_t)queue;
	struct prof_cuda_guard guard = port;
	int err = prof_cuda_alive(port);
	cudaError_t error;

	if (err)
		return err;
	/* To ask a stream that is being captured would spoil the capture. */
	error = cudaStreamIsCapturing(stream, &status);
	if (error == cudaErrorStreamCaptureImplicit)
		cudaGetLastError();
	if (error == cudaErrorStreamCaptureImplicit ||
	    status != cudaStreamCaptureStatusNone)
		return 1;
	if (!error)
		error = cudaStreamQuery(stream);
	return error == cudaErrorNotReady ? 1 : prof_cuda_check(port, error);
}

/* Or the thread's first call would make a context on device 0. */
static inline void prof_cuda_op_attach(void *context)
{
	cudaSetDevice(((struct prof_cuda_port *)context)->device);
}

static inline const char *prof_cuda_op_error(void *context)
{
	return ((struct prof_cuda_port *)context)->error;
}

/* Runs a kernel of a millisecond on @device, so call it before any that stays. */
static inline int prof_cuda_open(int device,
				 const struct prof_gpu_config *config,
				 struct prof_gpu **gpu)
{
	static const struct prof_gpu_ops ops = {
		sizeof(ops),	    prof_cuda_op_open,	prof_cuda_op_close,
		prof_cuda_op_read,  prof_cuda_op_write, prof_cuda_op_wait,
		prof_cuda_op_clock, prof_cuda_op_busy,	prof_cuda_op_attach,
		prof_cuda_op_error,
	};
	struct prof_cuda_port *port = new (std::nothrow) prof_cuda_port();

	if (!port)
		return -ENOMEM;
	port->device = device;
	return prof_gpu_open(config, &ops, port, gpu);
}

/* prof_gpu_end(), for a run whose kernels were all launched on @stream. */
static inline int prof_cuda_end(struct prof_gpu *gpu, cudaStream_t stream,
				uint64_t deadline, struct prof_ledger *ledger)
{
	void *queue = stream;

	return prof_gpu_end(gpu, &queue, 1, deadline, ledger);
}

#endif /* __CUDACC__ */
#endif /* PROF_CUDA_H */
