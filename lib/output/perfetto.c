// SPDX-License-Identifier: MIT
/* Perfetto's protobuf trace, a packet at a time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "output/trace.h"
#include "output/wire.h"
#include "perfetto.pb-c.h"

/* Names past half of this are written out each time. */
#define NAME_SLOTS 16384U
/* An event's category and name, and a name and value for each annotation. */
#define PACKET_TEXTS (2 + 2 * EVENT_ANNOTATIONS)

/* No packet takes more, but for its flows. Measuring each is slow. */
#define PACKET_ROOM ((PACKET_TEXTS + 4) * (TRACE_TEXT_SIZE + 64))
#define FLOW_ROOM 10
#define WRITE_SIZE (128U << 10)
#define RECENT_NAMES 64

/* The fields of an event's packet, of its TrackEvent and of a DebugAnnotation. */
enum {
	TRACE_PACKET = 1,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_FLAGS = 13,
	EVENT_CATEGORY_IID = 3,
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK_UUID = 11,
	EVENT_CATEGORY = 22,
	EVENT_NAME = 23,
	EVENT_COUNTER = 30,
	EVENT_DOUBLE_COUNTER = 44,
	EVENT_FLOW_ID = 47,
	EVENT_TERMINATING_FLOW_ID = 48,
	ANNOTATION_NAME_IID = 1,
	ANNOTATION_UINT = 3,
	ANNOTATION_INT = 4,
	ANNOTATION_DOUBLE = 5,
	ANNOTATION_STRING = 6,
	ANNOTATION_NAME = 10,
};

enum event_type {
	SLICE_BEGIN = 1,
	SLICE_END,
	INSTANT,
	COUNTER
};

enum table {
	CATEGORIES,
	EVENT_NAMES,
	ANNOTATION_NAMES
};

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
	struct name *recent[RECENT_NAMES]; /* by where their text lay */

	/* These keep its ids apart from those of a trace that it is joined to. */
	uint32_t sequence;
	uint64_t first_uuid;
	uint64_t flow_mask;
	uint64_t shift_ns; /* from the timeline to the trace's clock */

	uint8_t *data; /* packets that are still to be written */
	size_t size, capacity;
};

static void flush(struct perfetto *trace)
{
	if (trace->size)
		fwrite(trace->data, 1, trace->size, trace->out);
	trace->size = 0;
}

/* Where the next packet goes, or null with no memory. */
static uint8_t *make_room(struct perfetto *trace, size_t flows)
{
	size_t size = WRITE_SIZE + PACKET_ROOM + FLOW_ROOM * flows;

	if (trace->size >= WRITE_SIZE || size > trace->capacity)
		flush(trace);
	if (size > trace->capacity) {
		free(trace->data);
		trace->data = malloc(2 * size);
		trace->capacity = trace->data ? 2 * size : 0;
		trace->failed |= !trace->data;
	}
	return trace->data ? trace->data + trace->size : NULL;
}

static void put_packet(struct perfetto *trace, Pf__TracePacket *packet)
{
	Pf__Trace whole = PF__TRACE__INIT;
	uint8_t *to = make_room(trace, 0);

	packet->has_trusted_packet_sequence_id = true;
	packet->trusted_packet_sequence_id = trace->sequence;
	whole.n_packet = 1;
	whole.packet = &packet;
	if (to)
		trace->size += pf__trace__pack(&whole, to);
}

static void set_flags(Pf__TracePacket *packet, uint32_t flags)
{
	packet->has_sequence_flags = true;
	packet->sequence_flags = flags;
}

/* As valid UTF-8, which protobuf's strings must be. */
static char *clean(char text[TRACE_TEXT_SIZE], const char *raw)
{
	value_format(text, TRACE_TEXT_SIZE, value_text(raw, SIZE_MAX));
	return text;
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
	if (trace->nr_names >= NAME_SLOTS / 2)
		return NULL;
	name->text = strdup(text);
	if (!name->text) {
		trace->failed = true;
		return NULL;
	}
	name->iid = ++trace->nr_names;
	return name;
}

static void put_name(struct perfetto *trace, enum table table,
		     const struct name *name)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
	Pf__InternedData data = PF__INTERNED_DATA__INIT;
	Pf__InternedName entry = PF__INTERNED_NAME__INIT;
	char text[TRACE_TEXT_SIZE];

	entry.iid = name->iid;
	entry.name = clean(text, name->text);
	if (table == CATEGORIES)
		data.event_categories = &entry;
	else if (table == EVENT_NAMES)
		data.event_names = &entry;
	else
		data.debug_annotation_names = &entry;
	packet.interned_data = &data;
	set_flags(&packet, PF__TRACE_PACKET__FLAGS__NEEDS_STATE);
	put_packet(trace, &packet);
}

/* The name's number in @table, or 0 if it has to be written out. */
static inline uint32_t intern(struct perfetto *trace, enum table table,
			      const char *raw)
{
	struct name **recent =
		&trace->recent[(uintptr_t)raw * 0x9e3779b1U >> 16 &
			       (RECENT_NAMES - 1)];
	struct name *name = *recent;

	if (!name || strcmp(name->text, raw) != 0) {
		name = find_name(trace, raw);
		*recent = name;
	}
	if (!name)
		return 0;
	if (!(name->tables & 1U << table))
		put_name(trace, table, name);
	name->tables |= 1U << table;
	return name->iid;
}

static void put_track(struct perfetto *trace, Pf__TrackDescriptor *track)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

	track->uuid += trace->first_uuid;
	track->parent_uuid += trace->first_uuid;
	packet.track_descriptor = track;
	put_packet(trace, &packet);
}

static void write_process(void *trace, const struct row *process)
{
	Pf__ProcessDescriptor about = PF__PROCESS_DESCRIPTOR__INIT;
	Pf__TrackDescriptor track = PF__TRACK_DESCRIPTOR__INIT;
	char text[TRACE_TEXT_SIZE];

	about.pid = process->pid;
	about.process_name = clean(text, process->name);
	track.uuid = process->id;
	track.process = &about;
	put_track(trace, &track);
}

static void write_row(void *trace, const struct row *row)
{
	Pf__CounterDescriptor counter = PF__COUNTER_DESCRIPTOR__INIT;
	Pf__ThreadDescriptor thread = PF__THREAD_DESCRIPTOR__INIT;
	Pf__TrackDescriptor track = PF__TRACK_DESCRIPTOR__INIT;
	char text[TRACE_TEXT_SIZE];

	track.uuid = row->id;
	if (row->thread && !row->parent) {
		thread.pid = row->pid;
		thread.tid = row->thread;
		thread.thread_name = clean(text, row->name);
		track.thread = &thread;
	} else {
		track.has_parent_uuid = true;
		track.parent_uuid = row->parent ?: row->process;
		track.name = clean(text, row->name);
		track.counter = row->counter ? &counter : NULL;
	}
	put_track(trace, &track);
}

/* An event's packet, while it is being written. */
struct draft {
	uint8_t *packet, *event;
};

/* Returns where the event's other fields go, or null. */
static inline uint8_t *open_event(struct perfetto *trace, struct draft *draft,
				  const struct row *row, enum event_type type,
				  uint64_t ns, size_t flows)
{
	uint8_t *to = make_room(trace, flows);

	if (!to)
		return NULL;
	draft->packet = wire_open(to, TRACE_PACKET);
	to = wire_uint(draft->packet, PACKET_TIMESTAMP, ns + trace->shift_ns);
	to = wire_uint(to, PACKET_SEQUENCE_ID, trace->sequence);
	if (type == SLICE_BEGIN || type == INSTANT)
		to = wire_uint(to, PACKET_FLAGS,
			       PF__TRACE_PACKET__FLAGS__NEEDS_STATE);
	draft->event = wire_open(to, PACKET_TRACK_EVENT);
	to = wire_uint(draft->event, EVENT_TYPE, type);
	return wire_uint(to, EVENT_TRACK_UUID, trace->first_uuid + row->id);
}

static inline void close_event(struct perfetto *trace,
			       const struct draft *draft, uint8_t *to)
{
	trace->size = wire_close(draft->packet, wire_close(draft->event, to)) -
		      trace->data;
}

static uint8_t *put_text(uint8_t *to, uint32_t field, struct prof_value value)
{
	to = wire_open(to, field);
	return wire_close(to, (uint8_t *)value_format((char *)to,
						      TRACE_TEXT_SIZE, value));
}

static inline uint8_t *put_label(uint8_t *to, uint32_t iid_field, uint32_t iid,
				 uint32_t field, const char *text)
{
	return iid ? wire_uint(to, iid_field, iid) :
		     put_text(to, field, value_text(text, SIZE_MAX));
}

static uint8_t *annotate(uint8_t *to, const struct annotation *from,
			 uint32_t iid)
{
	uint8_t *content = wire_open(to, EVENT_ANNOTATION);

	to = put_label(content, ANNOTATION_NAME_IID, iid, ANNOTATION_NAME,
		       from->name);
	if (from->value.type == PROF_VALUE_UINT)
		to = wire_uint(to, ANNOTATION_UINT, from->value.u);
	else if (from->value.type == PROF_VALUE_INT)
		to = wire_uint(to, ANNOTATION_INT, from->value.u);
	else if (from->value.type == PROF_VALUE_REAL)
		to = wire_fixed64(to, ANNOTATION_DOUBLE, from->value.u);
	else
		to = put_text(to, ANNOTATION_STRING, from->value);
	return wire_close(content, to);
}

static inline uint8_t *put_flows(const struct perfetto *trace, uint8_t *to,
				 uint32_t field, const uint64_t *ids,
				 size_t count, bool shared)
{
	for (size_t i = 0; i < count; i++)
		to = wire_fixed64(to, field,
				  ids[i] ^ (shared ? 0 : trace->flow_mask));
	return to;
}

static void write_start(struct perfetto *trace, const struct row *row,
			enum event_type type, const struct event *event)
{
	uint32_t category = intern(trace, CATEGORIES, event->category);
	uint32_t name = intern(trace, EVENT_NAMES, event->name);
	const struct flow_ids *own = &event->flows, *chains = &event->chains;
	uint32_t iids[EVENT_ANNOTATIONS];
	struct draft draft;
	uint8_t *to;

	for (size_t i = 0; i < event->nr_annotations; i++)
		iids[i] = intern(trace, ANNOTATION_NAMES,
				 event->annotations[i].name);
	to = open_event(trace, &draft, row, type, event->start_ns,
			own->nr_out + own->nr_in + chains->nr_out +
				chains->nr_in);
	if (!to)
		return;
	to = put_label(to, EVENT_CATEGORY_IID, category, EVENT_CATEGORY,
		       event->category);
	to = put_label(to, EVENT_NAME_IID, name, EVENT_NAME, event->name);
	for (size_t i = 0; i < event->nr_annotations; i++)
		to = annotate(to, &event->annotations[i], iids[i]);
	to = put_flows(trace, to, EVENT_FLOW_ID, own->out, own->nr_out, false);
	to = put_flows(trace, to, EVENT_FLOW_ID, chains->out, chains->nr_out,
		       true);
	to = put_flows(trace, to, EVENT_TERMINATING_FLOW_ID, own->in,
		       own->nr_in, false);
	to = put_flows(trace, to, EVENT_TERMINATING_FLOW_ID, chains->in,
		       chains->nr_in, true);
	close_event(trace, &draft, to);
}

static void write_event(void *trace, const struct row *row,
			enum trace_phase phase, const struct event *event)
{
	struct draft draft;
	uint8_t *to;

	if (phase != TRACE_END)
		write_start(trace, row,
			    phase == TRACE_INSTANT ? INSTANT : SLICE_BEGIN,
			    event);
	if (phase != TRACE_END && phase != TRACE_SLICE)
		return;
	to = open_event(trace, &draft, row, SLICE_END, event->end_ns, 0);
	if (to)
		close_event(trace, &draft, to);
}

static void write_level(void *trace, const struct row *row, uint64_t ns,
			struct prof_value value)
{
	struct draft draft;
	uint8_t *to = open_event(trace, &draft, row, COUNTER, ns, 0);

	if (!to)
		return;
	if (value.type == PROF_VALUE_UINT && value.u > INT64_MAX)
		value = (struct prof_value){ .type = PROF_VALUE_REAL,
					     .real = (double)value.u };
	if (value.type == PROF_VALUE_REAL)
		to = wire_fixed64(to, EVENT_DOUBLE_COUNTER, value.u);
	else
		to = wire_uint(to, EVENT_COUNTER, value.u);
	close_event(trace, &draft, to);
}

/* Of the ways to tell of loss, these two make the importer discard nothing. */
static void write_stats(void *trace, uint64_t lost, uint32_t verdict)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
	Pf__BufferStats buffer = PF__BUFFER_STATS__INIT;
	Pf__TraceStats stats = PF__TRACE_STATS__INIT;

	buffer.trace_writer_packet_loss = lost;
	stats.buffer_stats = &buffer;
	stats.final_flush_outcome = verdict == PROF_VERDICT_UNKNOWN ?
					    PF__TRACE_STATS__FLUSH__FAILED :
					    PF__TRACE_STATS__FLUSH__SUCCEEDED;
	packet.trace_stats = &stats;
	put_packet(trace, &packet);
}

static const struct trace_ops perfetto_ops = {
	.process = write_process,
	.row = write_row,
	.event = write_event,
	.level = write_level,
	.finish = write_stats,
};

/* The same captures give the same trace, and others give other ids. */
static void choose_ids(struct perfetto *trace, const struct prof_reader *reader)
{
	const struct prof_capture_stream *stream;
	uint64_t hash = 0;

	for (size_t i = 0; (stream = prof_reader_stream(reader, i)); i++) {
		hash += prof_label_hash(stream->boot_id,
					strlen(stream->boot_id)) +
			stream->id;
		hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
	}
	/* Each takes 4 or 6 bytes. A tracing service counts its sequences from 1. */
	trace->sequence = 1U << 27 | hash >> 37;
	trace->first_uuid = 1ULL << 41 | (hash >> 13 & ((1ULL << 40) - 1));
	trace->flow_mask = hash;
}

/* A system trace counts in CLOCK_BOOTTIME, so we do too, unless hosts differ. */
static void write_clocks(struct perfetto *trace,
			 const struct prof_reader *reader)
{
	Pf__Clock all[] = { PF__CLOCK__INIT, PF__CLOCK__INIT, PF__CLOCK__INIT };
	Pf__TracePacketDefaults defaults = PF__TRACE_PACKET_DEFAULTS__INIT;
	Pf__ClockSnapshot snapshot = PF__CLOCK_SNAPSHOT__INIT;
	Pf__Clock *clocks[] = { all, all + 1, all + 2 };
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;
	struct prof_clock_pair anchor;

	if (prof_reader_anchor(reader, &anchor)) {
		all[0].clock_id = PF__BUILTIN_CLOCK__BOOTTIME;
		all[0].timestamp = anchor.ticks;
		all[1].clock_id = PF__BUILTIN_CLOCK__MONOTONIC;
		all[1].timestamp = anchor.monotonic_ns;
		all[2].clock_id = PF__BUILTIN_CLOCK__REALTIME;
		all[2].timestamp = anchor.real_ns;
		snapshot.clocks = clocks;
		snapshot.n_clocks = ARRAY_SIZE(clocks);
		packet.clock_snapshot = &snapshot;
		trace->shift_ns = anchor.ticks - anchor.monotonic_ns;
	}
	if (snapshot.n_clocks && prof_reader_info(reader)->real_time) {
		snapshot.has_primary_trace_clock = true;
		snapshot.primary_trace_clock = PF__BUILTIN_CLOCK__REALTIME;
		defaults.timestamp_clock_id = PF__BUILTIN_CLOCK__REALTIME;
		packet.trace_packet_defaults = &defaults;
		trace->shift_ns = 0;
	}
	set_flags(&packet, PF__TRACE_PACKET__FLAGS__STATE_CLEARED);
	put_packet(trace, &packet);
}

static int write_trace(struct export_job *job, struct perfetto *trace)
{
	int err = output_open(&job->output, job->reader);

	if (err)
		return err;
	trace->out = job->output.file;
	choose_ids(trace, job->reader);
	write_clocks(trace, job->reader);
	err = trace_write(job, &perfetto_ops, trace);
	if (!err)
		flush(trace);
	if (!err && trace->failed)
		err = fail_errno(ENOMEM, "cannot build a packet");
	return output_close(&job->output, err);
}

int export_perfetto(struct export_job *job)
{
	struct perfetto *trace = calloc(1, sizeof(*trace));
	int err;

	if (!trace)
		return fail_errno(ENOMEM, "cannot start the export");
	err = write_trace(job, trace);
	for (size_t i = 0; i < NAME_SLOTS; i++)
		free(trace->names[i].text);
	free(trace->data);
	free(trace);
	return err;
}
