/* SPDX-License-Identifier: MIT */
/* The memory of an embedded stream's device, reached by a runtime's operations. */
#ifndef PROF_LINK_RUNTIME_H
#define PROF_LINK_RUNTIME_H

#include <profring/profring.h>

struct prof_runtime {
	struct prof_memory_ops ops;
	void *context;
	bool copy;
	size_t size;
	uint64_t address; /* from ops.allocate */
	uint64_t device_address; /* the device's name for the stream, or 0 */
	void *host; /* the stream on a shared link, else the host's copy */
	void *emulated; /* stands in for the device memory of a copy link */
	bool allocated;
	bool registered;
	bool stopped;
};

int prof_runtime_init(struct prof_runtime *runtime,
		      const struct prof_config *config);

/* @host is zeroed memory of our own, used unless the runtime allocates it. */
int prof_runtime_acquire(struct prof_runtime *runtime, void *host, size_t size);

/* A copy link's transfers, at offsets in the stream. */
int prof_runtime_read(struct prof_runtime *runtime, void *to, uint64_t offset,
		      size_t size);
int prof_runtime_write(struct prof_runtime *runtime, uint64_t offset,
		       const void *from, size_t size);

/* Stops, unregisters and frees, once each. After a failure it can be repeated. */
int prof_runtime_release(struct prof_runtime *runtime, bool reset);

#endif /* PROF_LINK_RUNTIME_H */
