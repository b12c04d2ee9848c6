// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/counts.h"
#include "format/decode.h"

uint64_t prof_get(struct prof_cursor *cursor)
{
	uint64_t value = 0;
	unsigned int shift;

	for (shift = 0; shift < 64 && !cursor->bad; shift += 7) {
		if (cursor->at == cursor->end)
			break;
		value |= (uint64_t)(*cursor->at & 0x7f) << shift;
		if (*cursor->at++ < 0x80)
			return value;
	}
	cursor->bad = true;
	return 0;
}

static uint32_t get_range(struct prof_cursor *cursor, uint32_t min,
			  uint32_t max)
{
	uint64_t value = prof_get(cursor);

	cursor->bad |= value < min || value > max;
	return cursor->bad ? 0 : value;
}

static uint32_t get_u32(struct prof_cursor *cursor)
{
	return get_range(cursor, 0, UINT32_MAX);
}

uint64_t prof_get_count(struct prof_cursor *cursor)
{
	return prof_get(cursor) - 1;
}

const char *prof_get_text(struct prof_cursor *cursor)
{
	const char *text = (const char *)cursor->at;
	size_t left = cursor->end - cursor->at;
	size_t length = strnlen(text, left);

	cursor->bad |= length == left || length > PROF_MAX_NAME;
	if (cursor->bad)
		return "";
	cursor->at += length + 1;
	return text;
}

const char *prof_get_label(struct prof_cursor *cursor)
{
	const char *name = prof_get_text(cursor);
	const char *whole = (const char *)cursor->at;
	size_t left = cursor->end - cursor->at;
	size_t length = strnlen(whole, left);

	/* The first release's payload ends here. */
	if (cursor->bad || length == left || length > PROF_MAX_LABEL)
		return name;
	cursor->at += length + 1;
	return length > PROF_MAX_NAME ? whole : name;
}

static const char *get_optional_text(struct prof_cursor *cursor)
{
	const char *text = prof_get_text(cursor);

	return *text ? text : NULL;
}

void prof_get_counts(struct prof_cursor *cursor, struct prof_counts *counts)
{
	uint64_t values[PROF_STORED_COUNTS] = { 0 };
	uint64_t present = prof_get(cursor);
	unsigned int i;

	for (i = 0; present; i++, present >>= 1) {
		uint64_t value = present & 1 ? prof_get_count(cursor) : 0;

		if (i < PROF_STORED_COUNTS)
			values[i] = value;
	}
	memset(counts, 0, sizeof(*counts));
	memcpy(counts, values, sizeof(values));

	/* A later release's cause has no name here, but must still add up. */
	for (i = PROF_CAUSES; i < PROF_CAUSE_SLOTS; i++) {
		uint64_t *rest = &counts->lost[PROF_LOST_UNACCOUNTED];

		*rest = prof_count_add(*rest, counts->lost[i]);
		counts->lost[i] = 0;
	}
}

uint64_t prof_get_ledger(struct prof_cursor *cursor, struct prof_ledger *ledger)
{
	uint64_t now_ns;
	unsigned int i;

	memset(ledger, 0, sizeof(*ledger));
	ledger->serial = prof_get(cursor);
	ledger->run = prof_get(cursor);
	ledger->kinds = get_u32(cursor);
	now_ns = prof_get_count(cursor);
	ledger->verdict = get_range(cursor, 0, PROF_VERDICTS - 1);
	ledger->failed_queues = prof_get_count(cursor);
	for (i = 0; i < PROF_MAX_QUEUES / 64; i++)
		ledger->failed[i] = prof_get(cursor);
	prof_get_counts(cursor, &ledger->counts);
	return now_ns;
}

/* False for a field of a later release's type, which is left out. */
static bool get_field(struct prof_cursor *cursor, struct prof_field *field,
		      uint32_t record_size)
{
	uint64_t size;

	field->name = prof_get_text(cursor);
	field->type = get_u32(cursor);
	field->offset = get_u32(cursor);
	field->role = get_u32(cursor);
	field->count = get_u32(cursor);
	field->unit = get_optional_text(cursor);
	field->names = get_optional_text(cursor);
	if (field->role > PROF_ROLE_FLOW_END)
		field->role = PROF_ROLE_NONE;
	size = prof_type_size(field->type) * (uint64_t)(field->count ?: 1);
	cursor->bad |= field->offset + size > record_size;
	return size;
}

static int get_kind(struct prof_cursor *cursor, struct prof_kind *kind)
{
	struct prof_field *fields;
	uint32_t count;

	kind->name = prof_get_text(cursor);
	kind->collector = prof_get_text(cursor);
	kind->record_size = get_range(cursor, 1, PROF_CHUNK_SIZE);
	kind->lanes = get_range(cursor, 1, PROF_MAX_LANES);
	kind->buffer_size = get_u32(cursor);
	kind->slots = get_u32(cursor);
	kind->buffers = get_u32(cursor);
	kind->max_buffers = get_u32(cursor);
	kind->policy = get_u32(cursor);
	kind->budget_ns = prof_get(cursor);
	count = get_range(cursor, 0, PROF_MAX_FIELDS);
	fields = calloc(count + 1, sizeof(*fields));
	if (!fields)
		return -ENOMEM;
	kind->fields = fields;
	while (count--)
		kind->nr_fields += get_field(cursor, &fields[kind->nr_fields],
					     kind->record_size);
	return cursor->bad ? -EBADMSG : 0;
}

static int get_stream(struct prof_cursor *cursor,
		      struct prof_description *description)
{
	struct prof_capture_stream *stream = &description->stream;
	uint32_t i;

	stream->flags = prof_get(cursor) & PROF_CAPTURE_AUXILIARY;
	stream->device = prof_get_text(cursor);
	stream->host = prof_get_text(cursor);
	stream->boot_id = prof_get_text(cursor);
	stream->program = prof_get_text(cursor);
	stream->pid = prof_get(cursor);
	stream->clock = get_u32(cursor);
	stream->tick_hz = prof_get(cursor);
	stream->link = get_u32(cursor);
	stream->wait = get_u32(cursor);
	stream->mode = get_u32(cursor);
	stream->queues = get_u32(cursor);
	stream->shards = get_u32(cursor);
	stream->ready_slots = get_u32(cursor);
	stream->start_index = get_u32(cursor);
	stream->keep_bytes = prof_get(cursor);
	stream->nr_kinds = get_range(cursor, 1, PROF_MAX_KINDS);
	if (cursor->bad || !stream->tick_hz)
		return -EBADMSG;

	description->kinds = calloc(stream->nr_kinds, sizeof(*stream->kinds));
	if (!description->kinds)
		return -ENOMEM;
	stream->kinds = description->kinds;
	for (i = 0; i < stream->nr_kinds; i++) {
		int err = get_kind(cursor, &description->kinds[i]);

		if (err)
			return err;
		stream->lanes += stream->kinds[i].lanes;
		description->first_lane[i + 1] = stream->lanes;
	}
	/* The first release's payload ends here. */
	for (i = 0; i < stream->nr_kinds && cursor->at != cursor->end; i++)
		description->kinds[i].budget_period_ns = prof_get(cursor);
	if (cursor->at != cursor->end)
		stream->suspended_ns = prof_get(cursor);
	return stream->lanes > PROF_MAX_LANES ? -EBADMSG : 0;
}

int prof_description_decode(struct prof_description *description, uint64_t id,
			    const uint8_t *payload, size_t size)
{
	struct prof_cursor cursor = { 0 };
	int err;

	*description = (struct prof_description){
		.stream = { .size = sizeof(description->stream), .id = id },
		.payload = malloc(size + 1),
	};
	if (!description->payload)
		return -ENOMEM;
	cursor.at = memcpy(description->payload, payload, size);
	cursor.end = cursor.at + size;
	err = get_stream(&cursor, description);
	if (err)
		prof_description_free(description);
	return err;
}

void prof_description_free(struct prof_description *description)
{
	uint32_t i;

	for (i = 0; description->kinds && i < description->stream.nr_kinds; i++)
		free((void *)description->kinds[i].fields);
	free(description->kinds);
	free(description->payload);
	memset(description, 0, sizeof(*description));
}

/* Sets the kind, core and record size of a buffer whose lane is in range. */
static void place(const struct prof_description *description,
		  struct prof_buffer *buffer)
{
	buffer->kind = 0;
	while (buffer->lane >= description->first_lane[buffer->kind + 1])
		buffer->kind++;
	buffer->core = buffer->lane - description->first_lane[buffer->kind];
	buffer->record_size = description->kinds[buffer->kind].record_size;
}

bool prof_decode_buffer(const struct prof_description *description,
			const uint8_t *payload, size_t size,
			struct prof_buffer *buffer)
{
	struct prof_stored_buffer stored;

	if (size < sizeof(stored))
		return false;
	memcpy(&stored, payload, sizeof(stored));
	if (stored.lane >= description->stream.lanes)
		return false;
	*buffer = (struct prof_buffer){
		.records = payload + sizeof(stored),
		.count = stored.count,
		.lane = stored.lane,
		.queue = stored.queue,
		.run = stored.run,
		.serial = stored.serial,
		.seq = stored.seq,
		.published = stored.published,
		.dropped = stored.dropped,
		.flags = (stored.flags & PROF_STORED_FLAGS) |
			 (stored.serial ? 0 : PROF_BUFFER_NO_RUN),
	};
	place(description, buffer);
	return (uint64_t)buffer->count * buffer->record_size <=
	       size - sizeof(stored);
}

bool prof_decode_sequel(const struct prof_description *description,
			const uint8_t *payload, size_t size,
			struct prof_buffer *buffer, uint32_t *first)
{
	struct prof_cursor cursor = { .end = payload + size };

	if (!prof_decode_buffer(description, payload, size, buffer))
		return false;
	buffer->flags |= PROF_BUFFER_SALVAGED | PROF_BUFFER_PARTIAL;
	cursor.at = buffer->records;
	cursor.at += (size_t)buffer->count * buffer->record_size;
	*first = get_range(&cursor, 1, PROF_CHUNK_SIZE);
	return !cursor.bad &&
	       ((uint64_t)*first + buffer->count) * buffer->record_size <=
		       PROF_CHUNK_SIZE;
}
