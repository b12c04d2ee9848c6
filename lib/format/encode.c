// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "format/encode.h"

void *prof_bytes_extend(struct prof_bytes *bytes, size_t size)
{
	if (bytes->failed || !size)
		return NULL;
	if (size > bytes->capacity - bytes->size) {
		size_t capacity = 2 * (bytes->size + size);
		uint8_t *grown = realloc(bytes->data, capacity);

		if (!grown) {
			bytes->failed = true;
			return NULL;
		}
		bytes->data = grown;
		bytes->capacity = capacity;
	}
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

void prof_bytes_add(struct prof_bytes *bytes, const void *data, size_t size)
{
	void *to = prof_bytes_extend(bytes, size);

	if (to)
		memcpy(to, data, size);
}

void prof_bytes_free(struct prof_bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct prof_bytes){ .id = bytes->id };
}

void prof_put_number(struct prof_bytes *bytes, uint64_t value)
{
	uint8_t digits[10];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		digits[size++] = value | 0x80;
	digits[size++] = value;
	prof_bytes_add(bytes, digits, size);
}

/* One more than the value, so that unknown takes one byte. */
static void put_count(struct prof_bytes *bytes, uint64_t value)
{
	prof_put_number(bytes, value + 1);
}

static void put_text(struct prof_bytes *bytes, const char *text)
{
	if (text)
		prof_bytes_add(bytes, text, strnlen(text, PROF_MAX_NAME));
	prof_bytes_add(bytes, "", 1);
}

static void put_counts(struct prof_bytes *bytes,
		       const struct prof_counts *counts)
{
	uint64_t values[PROF_STORED_COUNTS];
	uint32_t present = 0, i;

	memcpy(values, counts, sizeof(values));
	for (i = 0; i < PROF_STORED_COUNTS; i++)
		present |= (uint32_t)(values[i] != 0) << i;
	prof_put_number(bytes, present);
	for (i = 0; i < PROF_STORED_COUNTS; i++)
		if (values[i])
			put_count(bytes, values[i]);
}

static void fill_frame(struct prof_frame *frame, uint32_t type, uint64_t id,
		       size_t size, uint32_t payload_check)
{
	*frame = (struct prof_frame){
		.magic = PROF_FRAME_MAGIC,
		.type = type,
		.stream = id,
		.size = size,
		.payload_check = payload_check,
	};
	frame->check = prof_head_check(frame);
}

size_t prof_chunk_begin(struct prof_bytes *bytes)
{
	static const struct prof_frame room;

	prof_bytes_add(bytes, &room, sizeof(room));
	return bytes->size;
}

void prof_chunk_end(struct prof_bytes *bytes, size_t start, uint32_t type)
{
	size_t size = bytes->size - start;
	struct prof_frame frame;

	if (bytes->failed)
		return;
	fill_frame(&frame, type, bytes->id, size,
		   prof_crc32c(0, bytes->data + start, size));
	memcpy(bytes->data + start - sizeof(frame), &frame, sizeof(frame));
}

static void put_kind(struct prof_bytes *bytes, const struct prof_kind *kind)
{
	uint32_t i;

	put_text(bytes, kind->name);
	put_text(bytes, kind->collector ?: kind->name);
	prof_put_number(bytes, kind->record_size);
	prof_put_number(bytes, kind->lanes ?: 1);
	prof_put_number(bytes, kind->buffer_size);
	prof_put_number(bytes, kind->slots);
	prof_put_number(bytes, kind->buffers);
	prof_put_number(bytes, kind->max_buffers);
	prof_put_number(bytes, kind->policy);
	prof_put_number(bytes, kind->budget_ns);
	prof_put_number(bytes, kind->nr_fields);
	for (i = 0; i < kind->nr_fields; i++) {
		const struct prof_field *field = &kind->fields[i];

		put_text(bytes, field->name);
		prof_put_number(bytes, field->type);
		prof_put_number(bytes, field->offset);
		prof_put_number(bytes, field->role);
		prof_put_number(bytes, field->count);
		put_text(bytes, field->unit);
		put_text(bytes, field->names);
	}
}

void prof_encode_stream(struct prof_bytes *bytes,
			const struct prof_capture_stream *stream)
{
	size_t start = prof_chunk_begin(bytes);
	uint32_t i;

	prof_put_number(bytes, stream->flags & PROF_CAPTURE_AUXILIARY);
	put_text(bytes, stream->device);
	put_text(bytes, stream->host);
	put_text(bytes, stream->boot_id);
	put_text(bytes, stream->program);
	prof_put_number(bytes, stream->pid);
	prof_put_number(bytes, stream->clock);
	prof_put_number(bytes, stream->tick_hz);
	prof_put_number(bytes, stream->link);
	prof_put_number(bytes, stream->wait);
	prof_put_number(bytes, stream->mode);
	prof_put_number(bytes, stream->queues);
	prof_put_number(bytes, stream->shards);
	prof_put_number(bytes, stream->ready_slots);
	prof_put_number(bytes, stream->start_index);
	prof_put_number(bytes, stream->keep_bytes);
	prof_put_number(bytes, stream->nr_kinds);
	for (i = 0; i < stream->nr_kinds; i++)
		put_kind(bytes, &stream->kinds[i]);
	for (i = 0; i < stream->nr_kinds; i++)
		prof_put_number(bytes, stream->kinds[i].budget_period_ns);
	prof_put_number(bytes, stream->suspended_ns);
	prof_chunk_end(bytes, start, PROF_FRAME_STREAM);
}

void prof_encode_name(struct prof_bytes *bytes, const char *table,
		      uint64_t value, const char *name, uint64_t since_ns)
{
	char text[PROF_MAX_LABEL + 1];
	size_t start = prof_chunk_begin(bytes);

	put_text(bytes, table);
	prof_put_number(bytes, value);
	put_text(bytes, prof_stored_label(text, PROF_MAX_NAME, name));
	if (strlen(name) > PROF_MAX_NAME)
		prof_bytes_add(bytes, text,
			       prof_label_cut(text, PROF_MAX_LABEL, name,
					      strlen(name)));
	prof_bytes_add(bytes, "", 1);
	if (since_ns)
		prof_put_number(bytes, since_ns);
	prof_chunk_end(bytes, start, PROF_FRAME_NAME);
}

void prof_encode_clock(struct prof_bytes *bytes,
		       const struct prof_clock_pair *pair)
{
	size_t start = prof_chunk_begin(bytes);

	prof_put_number(bytes, pair->ticks);
	prof_put_number(bytes, pair->monotonic_ns);
	prof_put_number(bytes, pair->real_ns);
	prof_chunk_end(bytes, start, PROF_FRAME_CLOCK);
}

void prof_encode_run_begin(struct prof_bytes *bytes, uint64_t run,
			   uint64_t serial, uint32_t kinds, uint64_t now_ns)
{
	size_t start = prof_chunk_begin(bytes);

	prof_put_number(bytes, serial);
	prof_put_number(bytes, run);
	prof_put_number(bytes, kinds);
	put_count(bytes, now_ns);
	prof_chunk_end(bytes, start, PROF_FRAME_RUN_BEGIN);
}

void prof_encode_overwritten(struct prof_bytes *bytes, uint64_t serial,
			     uint64_t records)
{
	size_t start = prof_chunk_begin(bytes);

	prof_put_number(bytes, serial);
	prof_put_number(bytes, records);
	prof_chunk_end(bytes, start, PROF_FRAME_OVERWRITTEN);
}

void prof_encode_close(struct prof_bytes *bytes, uint32_t type,
		       uint64_t unattributed, uint64_t runs)
{
	size_t start = prof_chunk_begin(bytes);

	put_count(bytes, unattributed);
	prof_put_number(bytes, runs);
	prof_chunk_end(bytes, start, type);
}

void prof_encode_run_end(struct prof_bytes *bytes, uint32_t type,
			 const struct prof_ledger *ledger, uint64_t now_ns,
			 const struct prof_counts *lanes, uint32_t nr_lanes)
{
	size_t start = prof_chunk_begin(bytes);
	uint32_t i;

	prof_put_number(bytes, ledger->serial);
	prof_put_number(bytes, ledger->run);
	prof_put_number(bytes, ledger->kinds);
	put_count(bytes, now_ns);
	prof_put_number(bytes, ledger->verdict);
	put_count(bytes, ledger->failed_queues);
	for (i = 0; i < PROF_MAX_QUEUES / 64; i++)
		prof_put_number(bytes, ledger->failed[i]);
	put_counts(bytes, &ledger->counts);
	for (i = 0; i < nr_lanes; i++)
		put_counts(bytes, &lanes[i]);
	prof_chunk_end(bytes, start, type);
}

static struct prof_stored_buffer stored(const struct prof_buffer *buffer)
{
	bool no_run = buffer->flags & PROF_BUFFER_NO_RUN || !buffer->serial;

	return (struct prof_stored_buffer){
		.run = no_run ? 0 : buffer->run,
		.serial = no_run ? 0 : buffer->serial,
		.seq = buffer->seq,
		.published = buffer->published,
		.lane = buffer->lane,
		.queue = buffer->queue,
		.count = buffer->count,
		.flags = buffer->flags & PROF_STORED_FLAGS,
		.dropped = buffer->dropped,
	};
}

void prof_encode_partial(struct prof_bytes *bytes,
			 const struct prof_buffer *buffer, uint32_t first)
{
	struct prof_stored_buffer head = stored(buffer);
	size_t start = prof_chunk_begin(bytes);

	head.flags = PROF_BUFFER_SALVAGED | PROF_BUFFER_PARTIAL;
	prof_bytes_add(bytes, &head, sizeof(head));
	prof_bytes_add(bytes, buffer->records, prof_records_size(buffer));
	if (first)
		prof_put_number(bytes, first);
	prof_chunk_end(bytes, start,
		       first ? PROF_FRAME_SEQUEL : PROF_FRAME_BUFFER);
}

void prof_encode_buffer(struct prof_buffer_head *head, uint64_t id,
			const struct prof_buffer *buffer)
{
	size_t size = prof_records_size(buffer);
	uint32_t check;

	head->buffer = stored(buffer);
	check = prof_crc32c(0, &head->buffer, sizeof(head->buffer));
	fill_frame(&head->frame, PROF_FRAME_BUFFER, id,
		   sizeof(head->buffer) + size,
		   prof_crc32c(check, buffer->records, size));
}
