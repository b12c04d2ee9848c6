/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For drivers that offer their device as a /dev/profN. profring owns the host
 * memory and the user's interface; the provider starts and stops a producer.
 */
#ifndef PROF_PROVIDER_H
#define PROF_PROVIDER_H

#include <linux/types.h>

#include <profring/ioctl.h>
#include <profring/wire.h>

struct device;
struct module;
struct prof_device;
struct prof_producer;
struct prof_stream;

/*
 * Operations may sleep, must return in bounded time, and give 0 or a negative
 * errno, which reaches the user. They must not register, reset or unregister a
 * device. Each is optional unless its comment says otherwise.
 *
 * A stream sees open, then grow, start and command, then stop until that
 * succeeds, then close; one at a time. Between open and close, read, write, fetch
 * and clock run at any moment and in parallel, but never during stop or close.
 * Different streams run in parallel. Once prof_device_unregister() has returned,
 * no operation runs.
 */
struct prof_provider {
	struct module *owner;
	const char *name;
	/* PROF_FEATURE_SHARED, _COPY, _DOORBELL, _POSTED, _ADDRESSES, _FIXED */
	u32 features;
	/* The rate of the producer's clock, or 0 to leave it to the user. */
	u64 tick_hz;

	/*
	 * Accepts a new stream, whose pool is empty. On a copy link it sets aside
	 * prof_layout_end(layout, PROF_AREA_POOL) bytes of device memory, which
	 * profring zeroes and lays out through write, a chunk at a time.
	 */
	int (*open)(struct prof_stream *stream);
	/*
	 * A chunk, whose host memory has the bus address @dma, is about to join the
	 * pool. On a copy link it still does not if a write then fails.
	 */
	int (*grow)(struct prof_stream *stream, const struct prof_chunk *chunk,
		    dma_addr_t dma);
	/* The lanes are full. It succeeds at most once. */
	int (*start)(struct prof_stream *stream);
	/*
	 * Required. Success is the proof that the producer, if it ever started,
	 * will not touch the stream's memory again; a device that is gone cannot.
	 * Until then the memory is kept, and both modules are pinned.
	 */
	int (*stop)(struct prof_stream *stream);
	/*
	 * Undoes open. From its return on, @stream must not be used. If the device
	 * is unregistered while stop still fails, close runs all the same, and the
	 * host memory is never freed.
	 */
	void (*close)(struct prof_stream *stream);

	/*
	 * Required for a copy link. Offsets are the stream's, checked, and whole
	 * 32-bit words like sizes. Words are stored whole and in rising order.
	 * @to and @from may lie on the stack or in vmalloc space, so never map them
	 * for DMA. A read that fails may leave anything in @to.
	 */
	int (*read)(struct prof_stream *stream, void *to, u64 offset,
		    size_t size);
	int (*write)(struct prof_stream *stream, u64 offset, const void *from,
		     size_t size);
	/* Reads a payload by DMA to the bus address @to, in place of read. */
	int (*fetch)(struct prof_stream *stream, dma_addr_t to, u64 offset,
		     size_t size);

	int (*clock)(struct prof_stream *stream, u64 *ticks);
	/*
	 * PROF_IOC_COMMAND. @data is a private copy of the user's @size bytes, as
	 * untrusted as @command, and is copied back on success.
	 */
	int (*command)(struct prof_stream *stream, u32 command, void *data,
		       size_t size);
};

/*
 * Makes the next /dev/profN, whose memory is allocated for @dev, under its
 * coherent DMA mask. A provider with no hardware passes NULL. Returns ERR_PTR();
 * after -EINVAL, the kernel log says what is wrong with @provider or @dev.
 */
struct prof_device *prof_device_register(struct device *dev,
					 const struct prof_provider *provider,
					 void *data);

/*
 * Stops and closes every stream and frees all DMA memory, whatever users hold.
 * Call it while the driver is still bound. It waits for the operations that
 * are under way, and for nothing that a user can hold up.
 */
void prof_device_unregister(struct prof_device *device);

/* The same for the streams of a device that was reset. It stays registered. */
void prof_device_reset(struct prof_device *device);

/* The calls below work in any context, from open until close returns. */

/* The @data that the stream's device was registered with. */
void *prof_stream_device_data(const struct prof_stream *stream);

void prof_stream_set_data(struct prof_stream *stream, void *data);
void *prof_stream_data(const struct prof_stream *stream);

/* A private copy of the layout area, whose chunk addresses are the kernel's. */
const struct prof_layout *prof_stream_layout(const struct prof_stream *stream);

/*
 * The bus address of a byte of a chunk, given the kernel's, or DMA_MAPPING_ERROR.
 * It searches the chunks.
 */
dma_addr_t prof_stream_dma_address(const struct prof_stream *stream,
				   const void *address);

/* The bus address of the layout, for firmware: see PROF_FEATURE_ADDRESSES. */
dma_addr_t prof_stream_address(const struct prof_stream *stream);

/*
 * The view for a producer in the kernel: the private layout, no base, and
 * prof_stream_doorbell(). On a copy link, set its base to the device's memory.
 * The user chooses the lanes' budgets, so define a prof_port_wait() that gives
 * up once stop has been called.
 */
void prof_stream_producer(struct prof_stream *stream,
			  struct prof_producer *producer);

#define PROF_ALL_SHARDS (~0U)

/* Wakes a shard, or all. A number out of range is ignored. */
void prof_stream_doorbell(struct prof_stream *stream, u32 shard);

#endif /* PROF_PROVIDER_H */
