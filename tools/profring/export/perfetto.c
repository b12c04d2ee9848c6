// SPDX-License-Identifier: MIT
/* Perfetto's protobuf trace, a packet at a time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "export/trace.h"

/* Field numbers, by message. */
enum {
	TRACE_PACKET = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACE_STATS = 35,
	PACKET_TRACK_DESCRIPTOR = 60,
	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_PARENT_UUID = 5,
	TRACK_COUNTER = 8,
	PROCESS_PID = 1,
	PROCESS_NAME = 6,
	EVENT_CATEGORY_IIDS = 3,
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK_UUID = 11,
	EVENT_CATEGORIES = 22,
	EVENT_NAME = 23,
	EVENT_COUNTER_VALUE = 30,
	EVENT_DOUBLE_COUNTER_VALUE = 44,
	EVENT_FLOW_IDS = 47,
	EVENT_TERMINATING_FLOW_IDS = 48,
	ANNOTATION_NAME_IID = 1,
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_STRING = 6,
	ANNOTATION_NAME = 10,
	INTERNED_CATEGORIES = 1,
	INTERNED_EVENT_NAMES = 2,
	INTERNED_ANNOTATION_NAMES = 3,
	INTERNED_IID = 1,
	INTERNED_NAME = 2,
	STATS_BUFFER = 1,
	STATS_FINAL_FLUSH_OUTCOME = 15,
	BUFFER_WRITER_PACKET_LOSS = 19,
};

enum {
	WIRE_VARINT,
	WIRE_FIXED64,
	WIRE_BYTES
};
enum {
	TYPE_BEGIN = 1,
	TYPE_END,
	TYPE_INSTANT,
	TYPE_COUNTER
};
enum {
	SEQUENCE_STATE_CLEARED = 1,
	SEQUENCE_NEEDS_STATE
};
enum {
	FLUSH_SUCCEEDED = 1,
	FLUSH_FAILED
};

/* Names past half of this are written out each time. */
#define NAME_SLOTS 16384U
/* No one field takes more. */
#define FIELD_ROOM (TRACE_TEXT_SIZE + 32)
#define FLUSH_SIZE (64U << 10)

struct name {
	char *text;
	uint32_t iid;
	uint32_t tables; /* a bit for each that the trace has it in */
};

struct perfetto {
	FILE *out;
	bool failed; /* out of memory */
	uint32_t nr_names;
	struct name names[NAME_SLOTS];
	uint8_t *data;
	size_t size;
	size_t capacity;
};

static void put_varint(struct perfetto *trace, uint64_t value)
{
	uint8_t *at = trace->data + trace->size;

	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at++ = value;
	trace->size = at - trace->data;
}

/* With no memory, what follows is written over the start and never flushed. */
static void make_room(struct perfetto *trace)
{
	uint8_t *grown = realloc(trace->data, 2 * trace->capacity);

	if (grown) {
		trace->data = grown;
		trace->capacity *= 2;
	} else {
		trace->failed = true;
		trace->size = 0;
	}
}

static void put_key(struct perfetto *trace, uint32_t field, uint32_t wire)
{
	if (trace->size + FIELD_ROOM > trace->capacity)
		make_room(trace);
	put_varint(trace, field << 3 | wire);
}

static void put_uint(struct perfetto *trace, uint32_t field, uint64_t value)
{
	put_key(trace, field, WIRE_VARINT);
	put_varint(trace, value);
}

static void put_fixed(struct perfetto *trace, uint32_t field, const void *value)
{
	put_key(trace, field, WIRE_FIXED64);
	memcpy(trace->data + trace->size, value, sizeof(uint64_t));
	trace->size += sizeof(uint64_t);
}

/* Leaves one byte for the length, and returns where the content starts. */
static size_t open_message(struct perfetto *trace, uint32_t field)
{
	put_key(trace, field, WIRE_BYTES);
	return ++trace->size;
}

static void close_message(struct perfetto *trace, size_t start)
{
	size_t length, extra = 0, left;

	if (trace->size + FIELD_ROOM > trace->capacity)
		make_room(trace);
	if (trace->failed)
		return;
	length = trace->size - start;
	for (left = length >> 7; left; left >>= 7)
		extra++;
	if (extra)
		memmove(trace->data + start + extra, trace->data + start,
			length);
	trace->size = start - 1;
	put_varint(trace, length);
	trace->size += length;
}

static void put_value_text(struct perfetto *trace, uint32_t field,
			   struct value value)
{
	size_t start = open_message(trace, field);
	char *text = (char *)trace->data + start;

	trace->size += value_format(text, TRACE_TEXT_SIZE, value) - text;
	close_message(trace, start);
}

static void put_text(struct perfetto *trace, uint32_t field, const char *text)
{
	put_value_text(trace, field, value_text(text, SIZE_MAX));
}

static size_t open_packet(struct perfetto *trace)
{
	size_t start = open_message(trace, TRACE_PACKET);

	put_uint(trace, PACKET_SEQUENCE_ID, 1);
	return start;
}

static void flush(struct perfetto *trace)
{
	if (!trace->failed)
		fwrite(trace->data, 1, trace->size, trace->out);
	trace->size = 0;
}

static void close_packet(struct perfetto *trace, size_t start)
{
	close_message(trace, start);
	if (trace->size >= FLUSH_SIZE)
		flush(trace);
}

static struct name *find_name(struct perfetto *trace, const char *text)
{
	uint32_t hash = 0;
	struct name *name;
	const char *at;

	for (at = text; *at; at++)
		hash = hash * 131 + (unsigned char)*at;
	for (hash = hash * 0x9e3779b1U >> 16;; hash++) {
		name = &trace->names[hash % NAME_SLOTS];
		if (!name->text)
			break;
		if (!strcmp(name->text, text))
			return name;
	}
	if (trace->nr_names < NAME_SLOTS / 2)
		name->text = strdup(text);
	if (!name->text)
		return NULL;
	name->iid = ++trace->nr_names;
	return name;
}

/* Between packets. Returns the name's number in @table, or 0 if it has none. */
static uint32_t intern(struct perfetto *trace, uint32_t table, const char *text)
{
	struct name *name = find_name(trace, text);
	size_t packet, data, entry;

	if (!name)
		return 0;
	if (name->tables & 1U << table)
		return name->iid;
	name->tables |= 1U << table;
	packet = open_packet(trace);
	put_uint(trace, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	data = open_message(trace, PACKET_INTERNED_DATA);
	entry = open_message(trace, table);
	put_uint(trace, INTERNED_IID, name->iid);
	put_text(trace, INTERNED_NAME, text);
	close_message(trace, entry);
	close_message(trace, data);
	close_packet(trace, packet);
	return name->iid;
}

static void put_name(struct perfetto *trace, uint32_t iid_field, uint32_t iid,
		     uint32_t text_field, const char *text)
{
	if (iid)
		put_uint(trace, iid_field, iid);
	else
		put_text(trace, text_field, text);
}

static void write_process(void *context, uint32_t process, const char *name)
{
	struct perfetto *trace = context;
	size_t packet = open_packet(trace);
	size_t track = open_message(trace, PACKET_TRACK_DESCRIPTOR);
	size_t about;

	put_uint(trace, TRACK_UUID, process);
	about = open_message(trace, TRACK_PROCESS);
	put_uint(trace, PROCESS_PID, process);
	put_text(trace, PROCESS_NAME, name);
	close_message(trace, about);
	close_message(trace, track);
	close_packet(trace, packet);
}

static void write_row(void *context, const struct row *row)
{
	struct perfetto *trace = context;
	size_t packet = open_packet(trace);
	size_t track = open_message(trace, PACKET_TRACK_DESCRIPTOR);

	put_uint(trace, TRACK_UUID, row->id);
	put_uint(trace, TRACK_PARENT_UUID, row->process);
	put_text(trace, TRACK_NAME, row->name);
	if (row->counter)
		close_message(trace, open_message(trace, TRACK_COUNTER));
	close_message(trace, track);
	close_packet(trace, packet);
}

struct open_event {
	size_t packet;
	size_t event;
};

static struct open_event open_event(struct perfetto *trace,
				    const struct row *row, uint32_t type,
				    uint64_t ns)
{
	struct open_event open = { .packet = open_packet(trace) };

	put_uint(trace, PACKET_TIMESTAMP, ns);
	if (type == TYPE_BEGIN || type == TYPE_INSTANT)
		put_uint(trace, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	open.event = open_message(trace, PACKET_TRACK_EVENT);
	put_uint(trace, EVENT_TYPE, type);
	put_uint(trace, EVENT_TRACK_UUID, row->id);
	return open;
}

static void close_event(struct perfetto *trace, struct open_event open)
{
	close_message(trace, open.event);
	close_packet(trace, open.packet);
}

static void put_annotation(struct perfetto *trace, uint32_t iid,
			   const struct annotation *annotation)
{
	const struct value *value = &annotation->value;
	size_t start = open_message(trace, EVENT_ANNOTATION);

	put_name(trace, ANNOTATION_NAME_IID, iid, ANNOTATION_NAME,
		 annotation->name);
	if (value->type == VALUE_UINT)
		put_uint(trace, ANNOTATION_UINT, value->u);
	else if (value->type == VALUE_INT)
		put_uint(trace, ANNOTATION_INT, value->u);
	else if (value->type == VALUE_REAL)
		put_fixed(trace, ANNOTATION_DOUBLE, &value->real);
	else
		put_value_text(trace, ANNOTATION_STRING, *value);
	close_message(trace, start);
}

static void write_start(struct perfetto *trace, const struct row *row,
			uint32_t type, const struct event *event)
{
	const char *category = event->category ?: "profring";
	uint32_t category_iid = intern(trace, INTERNED_CATEGORIES, category);
	uint32_t name_iid = intern(trace, INTERNED_EVENT_NAMES, event->name);
	size_t count = event->nr_annotations, i;
	uint32_t iids[EVENT_ANNOTATIONS];
	struct open_event open;

	for (i = 0; i < count; i++)
		iids[i] = intern(trace, INTERNED_ANNOTATION_NAMES,
				 event->annotations[i].name);
	open = open_event(trace, row, type, event->start_ns);
	put_name(trace, EVENT_CATEGORY_IIDS, category_iid, EVENT_CATEGORIES,
		 category);
	put_name(trace, EVENT_NAME_IID, name_iid, EVENT_NAME, event->name);
	for (i = 0; i < count; i++)
		put_annotation(trace, iids[i], &event->annotations[i]);
	for (i = 0; i < event->nr_flows_out; i++)
		put_fixed(trace, EVENT_FLOW_IDS, &event->flows_out[i]);
	for (i = 0; i < event->nr_flows_in; i++)
		put_fixed(trace, EVENT_TERMINATING_FLOW_IDS,
			  &event->flows_in[i]);
	close_event(trace, open);
}

static void write_event(void *context, const struct row *row,
			enum trace_phase phase, const struct event *event)
{
	struct perfetto *trace = context;

	if (phase != TRACE_END)
		write_start(trace, row,
			    phase == TRACE_INSTANT ? TYPE_INSTANT : TYPE_BEGIN,
			    event);
	if (phase == TRACE_END || phase == TRACE_SLICE)
		close_event(trace,
			    open_event(trace, row, TYPE_END,
				       phase == TRACE_END ? event->start_ns :
							    event->end_ns));
}

static void write_level(void *context, const struct row *row, uint64_t ns,
			struct value value)
{
	struct perfetto *trace = context;
	struct open_event open = open_event(trace, row, TYPE_COUNTER, ns);
	double real = value.type == VALUE_REAL ? value.real : (double)value.u;

	if (value.type == VALUE_INT ||
	    (value.type == VALUE_UINT && value.u <= INT64_MAX))
		put_uint(trace, EVENT_COUNTER_VALUE, value.u);
	else
		put_fixed(trace, EVENT_DOUBLE_COUNTER_VALUE, &real);
	close_event(trace, open);
}

/* Of the ways to tell of loss, these two make the importer discard nothing. */
static void write_stats(void *context, uint64_t lost, bool whole)
{
	struct perfetto *trace = context;
	size_t packet = open_packet(trace);
	size_t stats = open_message(trace, PACKET_TRACE_STATS);
	size_t buffer = open_message(trace, STATS_BUFFER);

	put_uint(trace, BUFFER_WRITER_PACKET_LOSS, lost);
	close_message(trace, buffer);
	put_uint(trace, STATS_FINAL_FLUSH_OUTCOME,
		 whole ? FLUSH_SUCCEEDED : FLUSH_FAILED);
	close_message(trace, stats);
	close_message(trace, packet);
	flush(trace);
}

static const struct trace_ops perfetto_ops = {
	.process = write_process,
	.row = write_row,
	.event = write_event,
	.level = write_level,
	.finish = write_stats,
};

static int write_trace(struct export_job *job, struct perfetto *trace)
{
	size_t packet;
	int status;

	trace->out = output_open(job->output, &job->input, job->force);
	if (!trace->out)
		return CLI_FAILED;
	packet = open_packet(trace);
	put_uint(trace, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	close_packet(trace, packet);
	status = trace_write(job, &perfetto_ops, trace, trace->out);
	if (!status && trace->failed)
		status = cli_errno(ENOMEM, "cannot build a packet");
	return output_close(trace->out, job->output, status);
}

int export_perfetto(struct export_job *job)
{
	struct perfetto *trace = calloc(1, sizeof(*trace));
	int status;
	size_t i;

	if (trace) {
		trace->capacity = (size_t)2 * FLUSH_SIZE;
		trace->data = malloc(trace->capacity);
	}
	if (!trace || !trace->data) {
		free(trace);
		return cli_errno(ENOMEM, "cannot start the export");
	}
	status = write_trace(job, trace);
	for (i = 0; i < NAME_SLOTS; i++)
		free(trace->names[i].text);
	free(trace->data);
	free(trace);
	return status;
}
