// SPDX-License-Identifier: MIT
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "link/backend.h"
#include "link/runtime.h"

/* The most that one write zeroes. */
#define ZERO_STEP (1U << 20)

/* Only a negative result is an errno, but any but 0 is a failure. */
static int errno_of(int result)
{
	return result > 0 ? -EIO : result;
}

static int failed(int result, const char *what)
{
	return prof_fail(errno_of(result), "the runtime cannot %s: %s", what,
			 strerror(-errno_of(result)));
}

int prof_runtime_init(struct prof_runtime *runtime,
		      const struct prof_config *config)
{
	const struct prof_memory_ops *ops = config->memory;

	runtime->copy = config->link == PROF_LINK_COPY;
	if (!ops)
		return 0;
	if (!ops->allocate != !ops->free ||
	    !ops->register_host != !ops->unregister_host)
		return prof_fail(-EINVAL,
				 "memory operations come in pairs: allocate and free, register_host and unregister_host");
	if (runtime->copy && (!ops->allocate || !ops->read || !ops->write))
		return prof_fail(-EINVAL,
				 "a copy link needs the memory operations allocate, read and write");
	if (!runtime->copy && (ops->read || ops->write))
		return prof_fail(-EINVAL,
				 "the memory operations read and write are a copy link's: set link to PROF_LINK_COPY");
	runtime->ops = *ops;
	runtime->context = config->context;
	return 0;
}

int prof_runtime_read(struct prof_runtime *runtime, void *to, uint64_t offset,
		      size_t size)
{
	if (runtime->emulated) {
		prof_words_in(to, (uint8_t *)runtime->emulated + offset, size);
		return 0;
	}
	return errno_of(runtime->ops.read(runtime->context, to,
					  runtime->address + offset, size));
}

int prof_runtime_write(struct prof_runtime *runtime, uint64_t offset,
		       const void *from, size_t size)
{
	if (runtime->emulated) {
		prof_words_out((uint8_t *)runtime->emulated + offset, from,
			       size);
		prof_port_mb(); /* it has taken effect on return */
		return 0;
	}
	return errno_of(runtime->ops.write(runtime->context,
					   runtime->address + offset, from,
					   size));
}

static int emulate(struct prof_runtime *runtime)
{
	void *memory = mmap(NULL, runtime->size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return prof_fail(-errno,
				 "cannot map %zu bytes to stand in for device memory: %m",
				 runtime->size);
	runtime->emulated = memory;
	return 0;
}

static int allocate(struct prof_runtime *runtime)
{
	int err = runtime->ops.allocate(runtime->context, runtime->size,
					&runtime->address);

	if (err)
		return failed(err, "allocate the stream's memory");
	runtime->allocated = true;
	runtime->device_address = runtime->address;
	if (runtime->address % PROF_BUFFER_ALIGN)
		return prof_fail(-EINVAL,
				 "the runtime's memory must be aligned to %u bytes",
				 PROF_BUFFER_ALIGN);
	if (!runtime->copy) {
		runtime->host = (void *)(uintptr_t)runtime->address;
		memset(runtime->host, 0, runtime->size);
	}
	return 0;
}

/* The host's copy is all zeros yet, and may be registered for speed. */
static int zero_device(struct prof_runtime *runtime)
{
	for (size_t at = 0; at < runtime->size; at += ZERO_STEP) {
		size_t left = runtime->size - at;
		int err =
			prof_runtime_write(runtime, at, runtime->host,
					   left < ZERO_STEP ? left : ZERO_STEP);

		if (err)
			return failed(err, "zero the stream's memory");
	}
	return 0;
}

int prof_runtime_acquire(struct prof_runtime *runtime, void *host, size_t size)
{
	uint64_t address = 0;
	int err = 0;

	runtime->host = host;
	runtime->size = size;
	if (runtime->ops.allocate)
		err = allocate(runtime);
	else if (runtime->copy)
		return emulate(runtime);
	if (err)
		return err;

	if (runtime->ops.register_host) {
		err = runtime->ops.register_host(runtime->context,
						 runtime->host, size, &address);
		if (err)
			return failed(err, "register the stream's memory");
		runtime->registered = true;
		if (!runtime->copy)
			runtime->device_address = address;
	}
	return runtime->copy ? zero_device(runtime) : 0;
}

int prof_runtime_release(struct prof_runtime *runtime, bool reset)
{
	int err;

	if (runtime->ops.stop && !runtime->stopped && !reset) {
		err = runtime->ops.stop(runtime->context);
		if (err)
			return failed(err,
				      "stop the producer, so its memory is kept");
	}
	runtime->stopped = true;
	if (runtime->registered) {
		err = runtime->ops.unregister_host(runtime->context,
						   runtime->host,
						   runtime->size);
		if (err)
			return failed(err, "unregister the stream's memory");
		runtime->registered = false;
	}
	if (runtime->allocated) {
		err = runtime->ops.free(runtime->context, runtime->address,
					runtime->size);
		if (err)
			return failed(err, "free the stream's memory");
		runtime->allocated = false;
	}
	if (runtime->emulated)
		munmap(runtime->emulated, runtime->size);
	runtime->emulated = NULL;
	return 0;
}
