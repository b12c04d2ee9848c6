// SPDX-License-Identifier: MIT
/*
 * <profring/cuda.h> against a mock of the calls that it makes, which holds it to
 * the rules in CUDA's headers. It shows nothing about a real driver.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <vector>

#include <profring/cuda.h>

extern "C" {
#include <cmocka.h>

#include "mock_kernel.h"
}

#define PATIENCE prof_deadline(20000000000ULL)
#define DEVICE 1
#define EPOCH 0x1800000000000000ULL /* of the mock's global timer */
#define MOCK(name, ...) extern "C" cudaError_t __wrap_##name(__VA_ARGS__)
#define COPIES ((cudaStream_t)&mock)
#define KERNELS ((cudaStream_t)&lock)

struct copy {
	void *to;
	const void *from;
	size_t size;
};

static struct mock_state {
	bool capturing, reset, hung;
	cudaError_t sticky;
	int broken; /* rules */
	int handles, launches, waits;
	void *pinned, *pool;
	std::vector<copy> queued;
	uint64_t events[2];
	int nr_events;
} mock;

static std::recursive_mutex lock;
static thread_local int current;
static thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;

#define LOCKED std::lock_guard<std::recursive_mutex> held(lock)

/* For a call on a handle. One that may wait spoils another thread's capture. */
static cudaError_t use(bool waits)
{
	mock.broken += current != DEVICE || mock.reset;
	mock.broken += waits && mock.capturing &&
		       mode != cudaStreamCaptureModeRelaxed;
	return mock.sticky;
}

static cudaError_t count_handle(int change)
{
	LOCKED;
	mock.handles += change;
	return use(true);
}

MOCK(cudaGetDevice, int *device)
{
	*device = current;
	return cudaSuccess;
}

MOCK(cudaSetDevice, int device)
{
	if (device > DEVICE)
		return cudaErrorInvalidDevice;
	current = device;
	return cudaSuccess;
}

MOCK(cudaThreadExchangeStreamCaptureMode, cudaStreamCaptureMode *other)
{
	std::swap(mode, *other);
	return cudaSuccess;
}

MOCK(cudaHostRegister, void *host, size_t size, unsigned int flags)
{
	mock.pinned = host;
	return count_handle(1);
}

MOCK(cudaHostUnregister, void *host)
{
	return count_handle(-1);
}

MOCK(cudaPointerGetAttributes, cudaPointerAttributes *about, const void *host)
{
	LOCKED;
	about->type = host == mock.pinned && !mock.reset ?
			      cudaMemoryTypeHost :
			      cudaMemoryTypeUnregistered;
	return mock.sticky;
}

MOCK(cudaDeviceGetStreamPriorityRange, int *least, int *greatest)
{
	return cudaSuccess;
}

MOCK(cudaStreamCreateWithPriority, cudaStream_t *stream, unsigned int flags,
     int)
{
	mock.broken += flags != cudaStreamNonBlocking;
	*stream = COPIES;
	return count_handle(1);
}

MOCK(cudaStreamDestroy, cudaStream_t stream)
{
	return count_handle(-1);
}

MOCK(cudaEventCreateWithFlags, cudaEvent_t *event, unsigned int flags)
{
	*event = (cudaEvent_t)&mock.events[mock.nr_events++];
	return count_handle(1);
}

MOCK(cudaEventDestroy, cudaEvent_t event)
{
	return count_handle(-1);
}

MOCK(cudaMalloc, void **memory, size_t size)
{
	mock.pool = *memory = malloc(size);
	return count_handle(1);
}

MOCK(cudaFree, void *memory)
{
	mock.broken += mock.hung;
	return count_handle(-1);
}

MOCK(cudaEventRecord, cudaEvent_t event, cudaStream_t stream)
{
	LOCKED;
	*(uint64_t *)event = prof_deadline(0);
	return use(false);
}

MOCK(cudaEventElapsedTime, float *ms, cudaEvent_t start, cudaEvent_t end)
{
	LOCKED;
	*ms = (*(uint64_t *)end - *(uint64_t *)start) / 1e6;
	return use(true);
}

MOCK(cudaLaunchKernel, const void *, dim3, dim3, void **args, size_t,
     cudaStream_t)
{
	const prof_gpu_word found[] = { EPOCH + prof_deadline(0), 32, 1500,
					1000 };

	memcpy(*(void **)args[0], found, sizeof(found));
	mock.launches++;
	return use(false);
}

/* A copy is made no sooner than it has to be. */
MOCK(cudaMemcpyAsync, void *to, const void *from, size_t size, cudaMemcpyKind,
     cudaStream_t stream)
{
	LOCKED;
	mock.broken += stream != COPIES;
	mock.queued.push_back({ to, from, size });
	return use(false);
}

MOCK(cudaStreamSynchronize, cudaStream_t stream)
{
	LOCKED;
	mock.broken += stream != COPIES;
	for (const copy &queued : mock.queued)
		memcpy(queued.to, queued.from, queued.size);
	mock.queued.clear();
	mock.waits++;
	return use(true);
}

MOCK(cudaStreamIsCapturing, cudaStream_t stream,
     cudaStreamCaptureStatus *status)
{
	LOCKED;
	*status = mock.capturing ? cudaStreamCaptureStatusActive :
				   cudaStreamCaptureStatusNone;
	return use(false);
}

MOCK(cudaStreamQuery, cudaStream_t stream)
{
	LOCKED;
	mock.broken += mock.capturing;
	return use(true) ?: mock.hung ? cudaErrorNotReady : cudaSuccess;
}

static int ignore(void *context, const struct prof_buffer *buffer)
{
	return 0;
}

static int open_on(int device, uint32_t flags, struct prof_gpu **gpu)
{
	struct prof_gpu_config config = {};

	free(mock.pool);
	mock = mock_state();
	config.size = sizeof(config);
	config.flags = flags;
	config.device = "embedded";
	config.pool_bytes = 1 << 20;
	config.collect = ignore;
	return prof_cuda_open(device, &config, gpu);
}

static struct prof_gpu *start(uint32_t flags, bool hangs)
{
	struct prof_gpu *gpu;
	int launches;

	assert_int_equal(open_on(DEVICE, flags, &gpu), 0);
	launches = mock.launches;
	assert_int_equal(prof_gpu_begin(gpu, 1), 0);
	mock_kernel(prof_gpu_launch(gpu, "mock"), 1000, hangs);
	assert_int_equal(prof_gpu_flush(gpu, PATIENCE), 0);
	assert_int_equal(mock.launches, launches);
	return gpu;
}

static void stop(struct prof_gpu *gpu)
{
	assert_int_equal(prof_gpu_close(gpu, PATIENCE), 0);
	assert_int_equal(mock.broken, 0);
	assert_int_equal(current, 0);
	assert_int_equal(mode, cudaStreamCaptureModeGlobal);
}

static int waits_after(bool capturing)
{
	LOCKED;
	mock.capturing = capturing;
	return mock.waits;
}

static void a_capture_is_not_spoiled_and_all_is_given_back(void **state)
{
	struct prof_gpu *gpu = start(0, false);
	const int waits = waits_after(true);
	struct prof_ledger ledger;

	while (waits_after(true) == waits)
		usleep(100);
	assert_int_equal(prof_gpu_flush(gpu, PATIENCE), 0);
	assert_int_equal(prof_cuda_end(gpu, KERNELS, 0, NULL), -ETIMEDOUT);
	waits_after(false);
	assert_int_equal(prof_cuda_end(gpu, KERNELS, PATIENCE, &ledger), 0);
	assert_int_equal(ledger.verdict, PROF_VERDICT_COMPLETE);
	assert_int_equal(ledger.counts.delivered, 2000);
	stop(gpu);
	assert_int_equal(mock.handles, 0);
}

static void a_hung_kernel_keeps_its_pool(void **state)
{
	struct prof_gpu *gpu = start(PROF_GPU_MANUAL, true);

	mock.hung = true;
	assert_int_equal(prof_cuda_end(gpu, KERNELS, 0, NULL), -ETIMEDOUT);
	stop(gpu);
}

static void ends_unknown(struct prof_gpu *gpu, int err, const char *words)
{
	struct prof_ledger ledger;

	assert_int_equal(prof_cuda_end(gpu, KERNELS, PATIENCE, &ledger), err);
	assert_non_null(strstr(prof_last_error(), words));
	assert_int_equal(ledger.verdict, PROF_VERDICT_UNKNOWN);
	assert_int_equal(ledger.counts.delivered, 2000);
	stop(gpu);
}

static void a_trap_is_named(void **state)
{
	struct prof_gpu *gpu = start(PROF_GPU_MANUAL, true);

	mock.sticky = cudaErrorLaunchFailure;
	ends_unknown(gpu, -EIO, cudaGetErrorString(mock.sticky));
}

static void after_a_reset_no_handle_is_used(void **state)
{
	struct prof_gpu *gpu = start(PROF_GPU_MANUAL, false);

	mock.reset = true;
	ends_unknown(gpu, -ENODEV, "has been reset");
}

static void a_missing_device_is_named(void **state)
{
	struct prof_gpu *gpu;

	assert_int_equal(open_on(DEVICE + 1, 0, &gpu), -EIO);
	assert_non_null(strstr(prof_last_error(), "invalid device"));
	assert_int_equal(mock.handles, 0);
}

static void events_go_on_telling_the_global_timer(void **state)
{
	struct prof_cuda_port *port = new prof_cuda_port();
	struct prof_gpu_device device = {};
	prof_gpu_word mirror[4];

	free(mock.pool);
	mock = mock_state();
	port->device = DEVICE;
	assert_int_equal(prof_cuda_op_open(port, mirror, sizeof(mirror),
					   &device),
			 0);
	assert_int_equal(device.cycle_hz, 1500000000);
	for (int i = 0; i < 1000; i++) {
		uint64_t before = prof_deadline(0), timer;

		assert_int_equal(prof_cuda_op_clock(port, &timer), 0);
		assert_in_range(timer - EPOCH, before - 6000,
				prof_deadline(6000));
	}
	prof_cuda_op_close(port, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_capture_is_not_spoiled_and_all_is_given_back),
		cmocka_unit_test(a_hung_kernel_keeps_its_pool),
		cmocka_unit_test(a_trap_is_named),
		cmocka_unit_test(after_a_reset_no_handle_is_used),
		cmocka_unit_test(a_missing_device_is_named),
		cmocka_unit_test(events_go_on_telling_the_global_timer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
