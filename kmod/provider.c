// SPDX-License-Identifier: GPL-2.0
/* What a provider can ask of a stream: see <profring/provider.h>. */
#include <linux/dma-mapping.h>
#include <linux/export.h>

#include <profring/ring.h>

#include "internal.h"

void *prof_stream_device_data(const struct prof_stream *stream)
{
	return stream->device->data;
}
EXPORT_SYMBOL_GPL(prof_stream_device_data);

void prof_stream_set_data(struct prof_stream *stream, void *data)
{
	stream->data = data;
}
EXPORT_SYMBOL_GPL(prof_stream_set_data);

void *prof_stream_data(const struct prof_stream *stream)
{
	return stream->data;
}
EXPORT_SYMBOL_GPL(prof_stream_data);

const struct prof_layout *prof_stream_layout(const struct prof_stream *stream)
{
	return stream->layout;
}
EXPORT_SYMBOL_GPL(prof_stream_layout);

dma_addr_t prof_stream_dma_address(const struct prof_stream *stream,
				   const void *address)
{
	u32 i, chunks = prof_stream_chunks(stream);

	for (i = 0; i < chunks; i++) {
		const struct prof_region *chunk = &stream->chunks[i];
		uintptr_t at = (uintptr_t)address - (uintptr_t)chunk->cpu;

		if (at < chunk->size)
			return chunk->dma + at;
	}
	return DMA_MAPPING_ERROR;
}
EXPORT_SYMBOL_GPL(prof_stream_dma_address);

dma_addr_t prof_stream_address(const struct prof_stream *stream)
{
	return stream->chunks[0].dma;
}
EXPORT_SYMBOL_GPL(prof_stream_address);

void prof_stream_doorbell(struct prof_stream *stream, u32 shard)
{
	prof_doorbell_ring(stream->doorbell, shard);
}
EXPORT_SYMBOL_GPL(prof_stream_doorbell);

static void producer_doorbell(void *stream, u32 shard)
{
	prof_stream_doorbell(stream, shard);
}

void prof_stream_producer(struct prof_stream *stream,
			  struct prof_producer *producer)
{
	prof_producer_init(producer, stream->layout, NULL);
	producer->doorbell = producer_doorbell;
	producer->context = stream;
}
EXPORT_SYMBOL_GPL(prof_stream_producer);
