// SPDX-License-Identifier: MIT
/* A CTF trace: a file for each lane, and a packet for each buffer. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "output/ctf.h"
#include "output/export.h"
#include "output/folder.h"
#include "output/value.h"

#define METADATA "metadata"
#define LANE_FILE(number) "stream" number "-kind" number "-lane" number ".ctf"
/* Names can make a buffer's events far larger than its records. */
#define PACKET_LIMIT (16U << 20)

/* A lane's file, in which counts and times may not go back. */
struct channel {
	uint64_t packets;
	uint64_t discarded;
	uint64_t ns;
};

struct ctf {
	struct export_job *job;
	const struct prof_reader *reader;
	struct folder folder;
	struct prof_lanes *lanes;
	struct channel **channels; /* by stream and lane */
	uint64_t **told; /* by open run and lane: drops that buffers told of */
	uint64_t last_ns;
	uint64_t latest_ns; /* past which readers' signed nanoseconds overflow */

	/* The packet in hand. */
	struct ctf_packet packet;
	struct channel *channel;
	struct prof_records records;
	uint32_t index; /* of the record in hand */
	char *data;
	size_t size;
	size_t capacity;
};

/* Ends the packet at the channel's time, and starts the next there. */
static int write_packet(struct ctf *ctf)
{
	struct ctf_packet *packet = &ctf->packet;
	char name[3 * NUMBER_SIZE];
	FILE *file;
	int err;

	packet->timestamp_end = ctf->channel->ns;
	packet->content_size = 8 * (sizeof(*packet) + ctf->size);
	packet->packet_size = packet->content_size;
	packet->packet_seq_num = ctf->channel->packets++;
	packet->events_discarded = ctf->channel->discarded;
	snprintf(name, sizeof(name), LANE_FILE("%u"), packet->stream,
		 packet->stream_id % PROF_MAX_KINDS, packet->lane);
	/* Lanes may outnumber the descriptors that a process may have. */
	err = folder_append(&ctf->folder, name, &file);
	if (err)
		return err;
	fwrite(packet, sizeof(*packet), 1, file);
	if (ctf->size)
		fwrite(ctf->data, 1, ctf->size, file);
	packet->timestamp_begin = packet->timestamp_end;
	ctf->size = 0;
	return folder_finish(&ctf->folder, file, name);
}

/* Readers give the rise of each count, so a file starts with an empty packet. */
static int begin_packet(struct ctf *ctf, uint32_t stream,
			const struct prof_buffer *place, uint64_t ns)
{
	if (!ctf->channels[stream])
		ctf->channels[stream] =
			calloc(prof_reader_stream(ctf->reader, stream)->lanes,
			       sizeof(struct channel));
	if (!ctf->channels[stream])
		return fail_errno(ENOMEM, "cannot follow the lanes");
	ctf->channel = &ctf->channels[stream][place->lane];
	ctf->channel->ns = MAX(ctf->channel->ns, MIN(ns, ctf->latest_ns));
	ctf->packet = (struct ctf_packet){
		.magic = CTF_MAGIC,
		.stream_id = ctf_class(stream, place->kind),
		.stream_instance_id = place->core,
		.timestamp_begin = ctf->channel->ns,
		.run = place->flags & PROF_BUFFER_NO_RUN ? PROF_UNKNOWN :
							   place->run,
		.stream = stream,
		.lane = place->core,
	};
	return ctf->channel->packets ? 0 : write_packet(ctf);
}

static bool make_room(struct ctf *ctf, size_t size)
{
	char *grown;

	if (size <= ctf->capacity - ctf->size)
		return true;
	grown = realloc(ctf->data, 2 * (ctf->size + size));
	if (!grown)
		return false;
	ctf->data = grown;
	ctf->capacity = 2 * (ctf->size + size);
	return true;
}

static bool put_bytes(struct ctf *ctf, const void *bytes, size_t size)
{
	if (!make_room(ctf, size))
		return false;
	memcpy(ctf->data + ctf->size, bytes, size);
	ctf->size += size;
	return true;
}

static bool put_text(struct ctf *ctf, struct prof_value text)
{
	if (!make_room(ctf, value_room(text)))
		return false;
	ctf->size =
		value_format(ctf->data + ctf->size, value_room(text), text) -
		ctf->data + 1;
	return true;
}

static bool put_field(struct ctf *ctf, const struct prof_field *field,
		      const char *record)
{
	const char *name;

	if (field->type == PROF_TEXT)
		return put_text(ctf, prof_field_value(field, record, 0));
	if (!put_bytes(ctf, record + field->offset,
		       prof_type_size(field->type) * (field->count ?: 1)))
		return false;
	if (!prof_field_is_named(field))
		return true;
	name = prof_records_name(&ctf->records, field, ctf->index);
	return put_text(ctf, value_text(name ?: "", SIZE_MAX));
}

static int packet_status(bool fits)
{
	return fits ? 0 : fail_errno(ENOMEM, "cannot build a packet");
}

static int begin_event(struct ctf *ctf, uint64_t ns)
{
	int err = ctf->size > PACKET_LIMIT ? write_packet(ctf) : 0;

	if (err)
		return err;
	ctf->channel->ns = MAX(ctf->channel->ns, MIN(ns, ctf->latest_ns));
	return packet_status(put_bytes(ctf, &ctf->channel->ns,
				       sizeof(ctf->channel->ns)));
}

static int put_record(struct ctf *ctf, const struct prof_kind *kind,
		      uint64_t ns, const char *record)
{
	int err = begin_event(ctf, ns);

	for (uint32_t i = 0; !err && i < kind->nr_fields; i++)
		err = packet_status(put_field(ctf, &kind->fields[i], record));
	return err;
}

static bool put_span_name(struct ctf *ctf, uint32_t id)
{
	char buf[PROF_SPAN_LABEL_SIZE];

	return put_text(ctf, value_text(id ? prof_span_label(ctf->reader,
							     ctf->packet.stream,
							     id, buf) :
					     "",
					SIZE_MAX));
}

/* The fields of CTF_SPAN_FIELDS. For a whole span, the id is when it began. */
static bool put_span_fields(struct ctf *ctf,
			    const struct prof_span_record *record, uint64_t ns)
{
	uint32_t stream = ctf->packet.stream;
	uint32_t ids[] = { prof_reader_stream(ctf->reader, stream)->pid,
			   record->thread };
	const char *thread = prof_span_thread_name(ctf->job->spans, stream,
						   record->thread, ns);
	uint64_t values[2] = { 0 };

	values[record->type == PROF_SPAN_COUNTER] =
		record->type == PROF_SPAN_WHOLE ?
			prof_records_ns(&ctf->records, record->value) :
			record->value;
	return put_bytes(ctf, ids, sizeof(ids)) &&
	       put_text(ctf, value_text(thread ?: "", SIZE_MAX)) &&
	       put_text(ctf, value_text(prof_span_type_name(record->type),
					SIZE_MAX)) &&
	       put_span_name(ctf, record->name) &&
	       put_span_name(ctf, record->category) &&
	       put_bytes(ctf, values, sizeof(values));
}

static int put_spans(struct ctf *ctf, const struct prof_buffer *buffer)
{
	struct prof_span_cursor cursor = { 0 };
	const struct prof_span_record *record = &cursor.record;
	int err = 0;

	while (!err && prof_span_next(&cursor, buffer)) {
		uint64_t ns = prof_records_ns(&ctf->records, record->time);

		if (record->flags & PROF_SPAN_REPEATED ||
		    !prof_span_type_name(record->type))
			continue;
		ctf->job->flawed += ns == PROF_UNKNOWN;
		ns = ns == PROF_UNKNOWN ? ctf->channel->ns : ns;
		if (!export_wants_time(ctf->job, ns, ns))
			continue;
		err = begin_event(ctf, ns);
		err = err ?: packet_status(put_span_fields(ctf, record, ns));
	}
	return err;
}

/* Readers place a loss between the ends of two packets. */
static int put_drops(struct ctf *ctf, uint32_t stream,
		     const struct prof_buffer *buffer,
		     const struct prof_gap *gap)
{
	size_t lanes = prof_reader_stream(ctf->reader, stream)->lanes;
	size_t run = prof_reader_run_index(ctf->reader, stream, buffer->serial);
	int err;

	if (run == SIZE_MAX)
		return 0;
	if (!ctf->told[run])
		ctf->told[run] = calloc(lanes, sizeof(**ctf->told));
	if (!ctf->told[run])
		return fail_errno(ENOMEM, "cannot follow the lanes");
	err = begin_packet(ctf, stream, buffer, gap->first_ns);
	if (err)
		return err;
	ctf->told[run][buffer->lane] += gap->dropped;
	ctf->channel->discarded += gap->dropped;
	return write_packet(ctf);
}

static int put_buffer(void *context, uint32_t stream,
		      const struct prof_buffer *buffer)
{
	struct ctf *ctf = context;
	const struct prof_kind *kind =
		&prof_reader_stream(ctf->reader, stream)->kinds[buffer->kind];
	const char *record = buffer->records;
	struct prof_gap gap;
	int err;

	err = prof_lanes_advance(ctf->lanes, stream, buffer, &gap);
	if (err)
		return err;
	ctf->last_ns = gap.first_ns;
	if (!export_wants(ctf->job, stream, buffer))
		return 0;
	if (gap.dropped &&
	    export_wants_time(ctf->job, gap.since_ns, gap.first_ns))
		err = put_drops(ctf, stream, buffer, &gap);
	err = err ?: begin_packet(ctf, stream, buffer, gap.first_ns);
	if (err)
		return err;
	ctf->channel->packets += MIN(gap.skipped, UINT32_MAX);
	prof_records_start(&ctf->records, ctf->reader, stream, buffer);
	if (prof_span_buffer(ctf->job->spans, stream, buffer))
		return put_spans(ctf, buffer) ?: write_packet(ctf);
	for (ctf->index = 0; ctf->index < buffer->count;
	     ctf->index++, record += buffer->record_size) {
		struct prof_interval span =
			prof_records_time(&ctf->records, ctf->index);

		if (!export_wants_time(ctf->job, span.start_ns, span.end_ns))
			continue;
		ctf->job->flawed += span.estimated;
		err = put_record(ctf, kind, span.estimated ? 0 : span.start_ns,
				 record);
		if (err)
			return err;
	}
	return write_packet(ctf);
}

/* What a lane lost and no buffer told of goes where the run's ledger comes. */
static int put_loss(struct ctf *ctf, const struct prof_capture_run *run,
		    const struct prof_buffer *place, uint64_t lost)
{
	const struct prof_extent *last =
		prof_lanes_extent(ctf->lanes, run->stream, place->lane,
				  PROF_UNKNOWN);
	uint64_t ns = 0;
	int err;

	if (!last || !last->last_ns)
		ns = run->begin_ns == PROF_UNKNOWN ? ctf->last_ns :
						     run->begin_ns;
	err = begin_packet(ctf, run->stream, place, ns);
	if (err)
		return err;
	ctf->channel->discarded += lost;
	return write_packet(ctf);
}

static int put_run(void *context, const struct prof_capture_run *run,
		   const struct prof_counts *counts)
{
	struct ctf *ctf = context;
	const struct prof_capture_stream *stream =
		prof_reader_stream(ctf->reader, run->stream);
	uint64_t **told =
		&ctf->told[prof_reader_run_index(ctf->reader, run->stream,
						 run->ledger.serial)];
	struct prof_buffer place = { .run = run->ledger.run };
	int err = 0;

	if (!export_wants_ledger(ctf->job, run))
		return 0;
	for (; place.kind < stream->nr_kinds; place.kind++) {
		const struct prof_kind *kind = &stream->kinds[place.kind];

		for (place.core = 0; place.core < kind->lanes;
		     place.core++, place.lane++) {
			uint64_t lost = prof_counts_lost(&counts[place.lane]);

			if (*told)
				lost -= MIN(lost, (*told)[place.lane]);
			if (lost && export_wants_kind(ctf->job, kind))
				err = err ?: put_loss(ctf, run, &place, lost);
		}
	}
	free(*told);
	*told = NULL;
	return err;
}

static int write_trace(struct ctf *ctf)
{
	const struct prof_walk walk = { sizeof(walk), put_buffer, put_run,
					ctf };
	FILE *metadata;
	int err = folder_append(&ctf->folder, METADATA, &metadata);

	if (err)
		return err;
	ctf_metadata(metadata, ctf->reader, export_verdict(ctf->job));
	err = folder_finish(&ctf->folder, metadata, METADATA);
	return err ?: prof_reader_walk(ctf->job->reader, &walk);
}

int export_ctf(struct export_job *job)
{
	size_t streams = prof_reader_info(job->reader)->streams;
	size_t runs = prof_reader_info(job->reader)->runs;
	struct ctf ctf = {
		.job = job,
		.reader = job->reader,
		.latest_ns = INT64_MAX - 1 - ctf_offset(job->reader),
	};
	int err;

	err = folder_open(&ctf.folder, &job->output, METADATA, LANE_FILE("*"));
	if (err)
		return err;
	ctf.channels = calloc(streams, sizeof(void *));
	ctf.told = calloc(runs + 1, sizeof(void *));
	if (ctf.channels && ctf.told &&
	    !prof_lanes_open(ctf.reader, &ctf.lanes))
		err = write_trace(&ctf);
	else
		err = fail_errno(ENOMEM, "cannot start the export");
	while (ctf.told && runs--)
		free(ctf.told[runs]);
	free(ctf.told);
	while (ctf.channels && streams--)
		free(ctf.channels[streams]);
	free(ctf.channels);
	free(ctf.data);
	prof_lanes_close(ctf.lanes);
	return folder_close(&ctf.folder, err);
}
