/* SPDX-License-Identifier: MIT */
/* Builds chunks in memory. */
#ifndef PROF_FORMAT_ENCODE_H
#define PROF_FORMAT_ENCODE_H

#include "format/format.h"

/* Chunks of the stream @id, end to end. The rest starts zeroed. */
struct prof_bytes {
	uint64_t id;
	uint8_t *data;
	size_t size;
	size_t capacity;
	bool failed; /* out of memory, and so not to be used */
};

void prof_bytes_add(struct prof_bytes *bytes, const void *data, size_t size);
void prof_bytes_free(struct prof_bytes *bytes);

/* Adds @size bytes for the caller to fill. Null for none, or with no memory. */
void *prof_bytes_extend(struct prof_bytes *bytes, size_t size);

/* Empties it, and keeps its memory. */
static inline void prof_bytes_clear(struct prof_bytes *bytes)
{
	bytes->size = 0;
	bytes->failed = false;
}

/* A chunk is made of values between these two. The first gives @start. */
size_t prof_chunk_begin(struct prof_bytes *bytes);
void prof_put_number(struct prof_bytes *bytes, uint64_t value);
void prof_chunk_end(struct prof_bytes *bytes, size_t start, uint32_t type);

/* Each appends one chunk. */
void prof_encode_stream(struct prof_bytes *bytes,
			const struct prof_capture_stream *stream);
/* @since_ns is when it replaced another name, or 0. */
void prof_encode_name(struct prof_bytes *bytes, const char *table,
		      uint64_t value, const char *name, uint64_t since_ns);
void prof_encode_clock(struct prof_bytes *bytes,
		       const struct prof_clock_pair *pair);
void prof_encode_run_begin(struct prof_bytes *bytes, uint64_t run,
			   uint64_t serial, uint32_t kinds, uint64_t now_ns);
void prof_encode_overwritten(struct prof_bytes *bytes, uint64_t serial,
			     uint64_t records);
/* @type is PROF_FRAME_CLOSE or PROF_FRAME_SALVAGE_END. */
void prof_encode_close(struct prof_bytes *bytes, uint32_t type,
		       uint64_t unattributed, uint64_t runs);
/* @type is PROF_FRAME_RUN_END or PROF_FRAME_RUN_TOTALS. */
void prof_encode_run_end(struct prof_bytes *bytes, uint32_t type,
			 const struct prof_ledger *ledger, uint64_t now_ns,
			 const struct prof_counts *lanes, uint32_t nr_lanes);

/* @buffer's records are those from number @first on. */
void prof_encode_partial(struct prof_bytes *bytes,
			 const struct prof_buffer *buffer, uint32_t first);

/* What goes before the records, which are not copied. */
void prof_encode_buffer(struct prof_buffer_head *head, uint64_t id,
			const struct prof_buffer *buffer);

static inline size_t prof_records_size(const struct prof_buffer *buffer)
{
	return (size_t)buffer->count * buffer->record_size;
}

#endif /* PROF_FORMAT_ENCODE_H */
