// SPDX-License-Identifier: MIT
/* Perfetto's protobuf trace, a packet at a time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "output/trace.h"
#include "perfetto.pb-c.h"

/* Names past half of this are written out each time. */
#define NAME_SLOTS 16384U
/* An event's category and name, and a name and value for each annotation. */
#define PACKET_TEXTS (2 + 2 * EVENT_ANNOTATIONS)

/* No packet takes more, but for its flows. Measuring each is slow. */
#define PACKET_ROOM ((PACKET_TEXTS + 4) * (TRACE_TEXT_SIZE + 64))
#define FLOW_ROOM 10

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

	/* Of the packet in hand. */
	char texts[PACKET_TEXTS][TRACE_TEXT_SIZE];
	size_t nr_texts;
	Pf__DebugAnnotation annotations[EVENT_ANNOTATIONS];
	uint8_t *data;
	size_t capacity;
};

static void put_packet(struct perfetto *trace, Pf__TracePacket *packet)
{
	const Pf__TrackEvent *event = packet->track_event;
	Pf__Trace whole = PF__TRACE__INIT;
	size_t size = PACKET_ROOM;

	packet->has_trusted_packet_sequence_id = true;
	packet->trusted_packet_sequence_id = 1;
	whole.n_packet = 1;
	whole.packet = &packet;
	if (event)
		size += FLOW_ROOM *
			(event->n_flow_ids + event->n_terminating_flow_ids);
	if (size > trace->capacity) {
		free(trace->data);
		trace->capacity = 2 * size;
		trace->data = malloc(trace->capacity);
	}
	if (trace->data)
		fwrite(trace->data, 1, pf__trace__pack(&whole, trace->data),
		       trace->out);
	else
		trace->failed = true;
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

static char *next_text(struct perfetto *trace)
{
	return trace->texts[trace->nr_texts++];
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

/* Sets the name's number in @table and returns true, or else sets *@text. */
static bool intern(struct perfetto *trace, enum table table, const char *raw,
		   uint64_t *iid, char **text)
{
	struct name *name = find_name(trace, raw);

	if (!name) {
		*text = clean(next_text(trace), raw);
		return false;
	}
	if (!(name->tables & 1U << table))
		put_name(trace, table, name);
	name->tables |= 1U << table;
	*iid = name->iid;
	return true;
}

static void put_track(struct perfetto *trace, Pf__TrackDescriptor *track)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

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

static void put_event(struct perfetto *trace, const struct row *row,
		      Pf__TrackEvent__Type type, uint64_t ns,
		      Pf__TrackEvent *event)
{
	Pf__TracePacket packet = PF__TRACE_PACKET__INIT;

	event->type = type;
	event->track_uuid = row->id;
	packet.has_timestamp = true;
	packet.timestamp = ns;
	packet.track_event = event;
	if (type == PF__TRACK_EVENT__TYPE__SLICE_BEGIN ||
	    type == PF__TRACK_EVENT__TYPE__INSTANT)
		set_flags(&packet, PF__TRACE_PACKET__FLAGS__NEEDS_STATE);
	put_packet(trace, &packet);
}

static void annotate(struct perfetto *trace, Pf__DebugAnnotation *to,
		     const struct annotation *from)
{
	*to = (Pf__DebugAnnotation)PF__DEBUG_ANNOTATION__INIT;
	to->has_name_iid = intern(trace, ANNOTATION_NAMES, from->name,
				  &to->name_iid, &to->name);
	switch (from->value.type) {
	case PROF_VALUE_UINT:
		to->has_uint_value = true;
		to->uint_value = from->value.u;
		break;
	case PROF_VALUE_INT:
		to->has_int_value = true;
		to->int_value = from->value.i;
		break;
	case PROF_VALUE_REAL:
		to->has_double_value = true;
		to->double_value = from->value.real;
		break;
	default:
		to->string_value = next_text(trace);
		value_format(to->string_value, TRACE_TEXT_SIZE, from->value);
	}
}

static void write_start(struct perfetto *trace, const struct row *row,
			Pf__TrackEvent__Type type, const struct event *event)
{
	Pf__DebugAnnotation *annotations[EVENT_ANNOTATIONS];
	Pf__TrackEvent start = PF__TRACK_EVENT__INIT;
	uint64_t category_iid;
	char *category;

	trace->nr_texts = 0;
	start.category_iids = &category_iid;
	start.categories = &category;
	start.n_category_iids = intern(trace, CATEGORIES, event->category,
				       &category_iid, &category);
	start.n_categories = !start.n_category_iids;
	start.has_name_iid = intern(trace, EVENT_NAMES, event->name,
				    &start.name_iid, &start.name);
	for (size_t i = 0; i < event->nr_annotations; i++) {
		annotations[i] = &trace->annotations[i];
		annotate(trace, annotations[i], &event->annotations[i]);
	}
	start.debug_annotations = annotations;
	start.n_debug_annotations = event->nr_annotations;
	start.flow_ids = event->flows.out;
	start.n_flow_ids = event->flows.nr_out;
	start.terminating_flow_ids = event->flows.in;
	start.n_terminating_flow_ids = event->flows.nr_in;
	put_event(trace, row, type, event->start_ns, &start);
}

static void write_event(void *trace, const struct row *row,
			enum trace_phase phase, const struct event *event)
{
	Pf__TrackEvent end = PF__TRACK_EVENT__INIT;

	if (phase == TRACE_INSTANT)
		write_start(trace, row, PF__TRACK_EVENT__TYPE__INSTANT, event);
	if (phase == TRACE_BEGIN || phase == TRACE_SLICE)
		write_start(trace, row, PF__TRACK_EVENT__TYPE__SLICE_BEGIN,
			    event);
	if (phase == TRACE_END || phase == TRACE_SLICE)
		put_event(trace, row, PF__TRACK_EVENT__TYPE__SLICE_END,
			  event->end_ns, &end);
}

static void write_level(void *trace, const struct row *row, uint64_t ns,
			struct prof_value value)
{
	Pf__TrackEvent event = PF__TRACK_EVENT__INIT;

	if (value.type == PROF_VALUE_INT ||
	    (value.type == PROF_VALUE_UINT && value.u <= INT64_MAX)) {
		event.has_counter_value = true;
		event.counter_value = value.i;
	} else {
		event.has_double_counter_value = true;
		event.double_counter_value = value.type == PROF_VALUE_REAL ?
						     value.real :
						     (double)value.u;
	}
	put_event(trace, row, PF__TRACK_EVENT__TYPE__COUNTER, ns, &event);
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

static int write_trace(struct export_job *job, struct perfetto *trace)
{
	Pf__TracePacket first = PF__TRACE_PACKET__INIT;
	int err = output_open(&job->output, job->reader);

	if (err)
		return err;
	trace->out = job->output.file;
	set_flags(&first, PF__TRACE_PACKET__FLAGS__STATE_CLEARED);
	put_packet(trace, &first);
	err = trace_write(job, &perfetto_ops, trace);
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
