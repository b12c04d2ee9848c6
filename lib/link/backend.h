/* SPDX-License-Identifier: MIT */
/* The owner of a stream's memory and doorbells: the module, or this process. */
#ifndef PROF_LINK_BACKEND_H
#define PROF_LINK_BACKEND_H

#include <unistd.h>

#include <profring/profring.h>

#include "base/fd.h"
#include "core/link.h"

#define PROF_EMBEDDED "embedded"

struct prof_backend;

/* Failures are a negative errno, with prof_last_error() set. */
struct prof_backend_ops {
	/* Makes the memory, with an empty pool, and fills the second group. */
	int (*create)(struct prof_backend *backend,
		      const struct prof_shape *shape);
	/*
	 * Adds and maps one chunk. Its buffers take the next indices and lie
	 * end to end from @offset. One thread at a time calls it.
	 */
	int (*grow)(struct prof_backend *backend, uint32_t kind, uint32_t count,
		    uint64_t *offset);
	/* The lanes are full: the producer may begin. Optional. */
	int (*start)(struct prof_backend *backend);
	/* Reads a PROF_CLOCK_DEVICE counter. Optional. */
	int (*clock)(struct prof_backend *backend, uint64_t *ticks);
	/*
	 * With no doorbell: has the owner watch the tails, or rest if @max_ns is
	 * 0. Optional; without it the drain looks on a timeout.
	 */
	int (*watch)(struct prof_backend *backend, uint64_t max_ns);
	/* A new dma-buf descriptor. Optional. */
	int (*dmabuf)(struct prof_backend *backend);
	/*
	 * Stops the producer (unless the device has been @reset) and frees the
	 * backend, at any stage of set-up. After a failure it can be repeated.
	 * One that lingers is disowned instead of being unmapped and freed.
	 */
	int (*release)(struct prof_backend *backend, bool reset);
	/*
	 * In a forked child, so async-signal-safe: closes the descriptors, and
	 * covers every mapping.
	 */
	void (*disown)(struct prof_backend *backend);
};

struct prof_backend {
	/* Known once opened. */
	const struct prof_backend_ops *ops;
	char name[128]; /* "embedded", or the node's path */
	uint64_t tick_hz; /* of the device's own clock; 0 for the CPUs' */
	bool cpu; /* its producers are threads in userspace */
	bool no_doorbell; /* this device's producer cannot ring */
	bool fixed; /* the pool cannot grow once started */
	bool demand_paged; /* it can honour @sparse */

	/* Known once created. */
	struct prof_link link;
	struct prof_layout layout; /* a private copy of the header */
	void *stats; /* the statistics area */
	uint8_t *notes; /* the notes area */
	uint8_t *producer_base; /* for producers on our CPUs, else null */
	uint64_t address; /* of the stream, for the device, or 0 */
	int fd; /* that maps the stream */
	/*
	 * Like eventfds, non-blocking: each doorbell wakes pollers, an 8-byte
	 * read clears it, an 8-byte write rings it. POLLHUP: the device is gone.
	 */
	int wait_fd[PROF_MAX_SHARDS];

	/* Set by the stream. */
	bool linger; /* its producers may outlive it */
	bool sparse; /* new chunks need no pages until they are written */
};

int prof_embedded_open(const struct prof_config *config,
		       struct prof_backend **backend);

/* @name is a path or a PCI address. */
int prof_device_open(const char *device, const struct prof_config *config,
		     struct prof_backend **backend);

/* The link over memory that is mapped at @base. */
void prof_shared_link_init(struct prof_link *link, void *base);

/* Copy whole words from and to mapped memory, in the order that links keep. */
void prof_words_in(void *to, const void *from, size_t size);
void prof_words_out(void *to, const void *from, size_t size);

/*
 * For disown(): covers @size bytes of a stream with private zero pages. Its layout
 * stays but for the magic, so that a producer in mid-call finds its way.
 */
void prof_cover(const struct prof_layout *layout, void *base, size_t size);

#endif /* PROF_LINK_BACKEND_H */
