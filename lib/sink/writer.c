// SPDX-License-Identifier: MIT
/* Writing a capture by hand, with no transport. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/error.h"
#include "base/scale.h"
#include "base/sized.h"
#include "format/decode.h"
#include "sink/folder.h"
#include "sink/origin.h"

/* Like a stream's own, an id that is picked is exact in a JSON reader's double. */
#define FIRST_ID (1ULL << 52)

struct prof_writer {
	struct prof_file *file;
	struct prof_description description;
	struct prof_bytes closing; /* the description, to be written again */
	uint64_t id;
	uint64_t runs;
	uint64_t runless; /* buffers */
};

static bool can_encode(const struct prof_capture_stream *stream)
{
	uint32_t i, j;

	if (!stream->kinds || stream->nr_kinds > PROF_MAX_KINDS)
		return false;
	for (i = 0; i < stream->nr_kinds; i++) {
		const struct prof_kind *kind = &stream->kinds[i];

		if (!kind->name || kind->nr_fields > PROF_MAX_FIELDS ||
		    (kind->nr_fields && !kind->fields))
			return false;
		for (j = 0; j < kind->nr_fields; j++)
			if (kind->fields[j].type >= PROF_TYPES)
				return false;
	}
	return true;
}

/* Reads the description back, so that it is one that a reader will take. */
static int encode(struct prof_writer *writer,
		  const struct prof_capture_stream *stream)
{
	const size_t head = sizeof(struct prof_frame);
	struct prof_bytes *bytes = &writer->closing;

	if (!can_encode(stream))
		return -EBADMSG;
	bytes->id = writer->id;
	prof_origin_describe(bytes, stream);
	if (bytes->failed)
		return -ENOMEM;
	return prof_description_decode(&writer->description, writer->id,
				       bytes->data + head, bytes->size - head);
}

static int describe(struct prof_writer *writer,
		    const struct prof_capture_stream *given)
{
	struct prof_capture_stream stream = { 0 };
	int err =
		prof_read_sized(&stream, given, prof_capture_stream, reserved);

	if (err)
		return err;
	if (!stream.id) {
		if (getrandom(&stream.id, sizeof(stream.id), 0) < 0)
			return prof_fail(-errno, "cannot pick a stream id: %m");
		stream.id = FIRST_ID + stream.id % FIRST_ID;
	}
	writer->id = stream.id;
	stream.tick_hz = stream.tick_hz ?: PROF_NS_PER_S;
	err = encode(writer, &stream);
	if (err == -EBADMSG)
		return prof_fail(-EINVAL,
				 "a stream has 1 to %u named kinds and at most %u lanes, and a kind has a record size and at most %u fields of known types within it",
				 PROF_MAX_KINDS, PROF_MAX_LANES,
				 PROF_MAX_FIELDS);
	return err ? prof_fail(err, "out of memory describing the stream") : 0;
}

static void destroy(struct prof_writer *writer)
{
	prof_description_free(&writer->description);
	prof_bytes_free(&writer->closing);
	free(writer);
}

int prof_writer_open(const char *path, uint32_t flags,
		     const struct prof_capture_stream *stream,
		     struct prof_writer **out)
{
	struct prof_writer *writer;
	int err;

	if (flags & ~(PROF_WRITER_OVERWRITE | PROF_WRITER_APPEND))
		return prof_fail(-EINVAL, "unknown writer flags %#x", flags);
	writer = calloc(1, sizeof(*writer));
	if (!writer)
		return prof_fail(-ENOMEM, "out of memory opening %s", path);
	err = describe(writer, stream);
	if (!err)
		err = prof_capture_open(path, flags, writer->id, &writer->file);
	if (!err)
		err = prof_file_bytes(writer->file, &writer->closing);
	if (!err) {
		*out = writer;
		return 0;
	}
	if (writer->file)
		prof_file_cancel(writer->file);
	destroy(writer);
	return err;
}

static int emit(struct prof_writer *writer, struct prof_bytes *chunk)
{
	int err = prof_file_bytes(writer->file, chunk);

	prof_bytes_free(chunk);
	return err;
}

int prof_writer_name(struct prof_writer *writer, const char *table,
		     uint64_t value, const char *name)
{
	struct prof_bytes chunk = { .id = writer->id };

	prof_encode_name(&chunk, table, value, name ?: "", 0);
	return emit(writer, &chunk);
}

int prof_writer_clock(struct prof_writer *writer,
		      const struct prof_clock_pair *pair)
{
	struct prof_bytes chunk = { .id = writer->id };

	prof_encode_clock(&chunk, pair);
	return emit(writer, &chunk);
}

static int note_run(struct prof_writer *writer, uint64_t serial)
{
	if (!serial)
		return prof_fail(-EINVAL, "a run's serial counts from 1");
	writer->runs = MAX(writer->runs, serial);
	return 0;
}

int prof_writer_run_begin(struct prof_writer *writer, uint64_t run,
			  uint64_t serial, uint32_t kinds)
{
	struct prof_bytes chunk = { .id = writer->id };

	if (note_run(writer, serial))
		return -EINVAL;
	prof_encode_run_begin(&chunk, run, serial, kinds, PROF_UNKNOWN);
	return emit(writer, &chunk);
}

int prof_writer_buffer(struct prof_writer *writer,
		       const struct prof_buffer *buffer)
{
	const struct prof_description *description = &writer->description;
	struct prof_buffer placed = *buffer;

	if (placed.kind >= description->stream.nr_kinds ||
	    placed.core >= description->kinds[placed.kind].lanes)
		return prof_fail(-EINVAL,
				 "the stream has no lane %u of kind %u",
				 placed.core, placed.kind);
	placed.lane = description->first_lane[placed.kind] + placed.core;
	placed.record_size = description->kinds[placed.kind].record_size;
	if (prof_records_size(&placed) > PROF_CHUNK_SIZE)
		return prof_fail(-EINVAL,
				 "a buffer holds at most 4 MiB of records");
	if ((!placed.serial || placed.flags & PROF_BUFFER_NO_RUN) &&
	    !(description->stream.flags & PROF_CAPTURE_AUXILIARY))
		writer->runless++;
	return prof_file_buffer(writer->file, writer->id, &placed);
}

int prof_writer_run_end(struct prof_writer *writer,
			const struct prof_ledger *ledger,
			const struct prof_counts *lanes)
{
	struct prof_bytes chunk = { .id = writer->id };

	if (ledger->verdict >= PROF_VERDICTS)
		return prof_fail(-EINVAL, "%u is no verdict", ledger->verdict);
	if (note_run(writer, ledger->serial))
		return -EINVAL;
	prof_encode_run_end(&chunk, PROF_FRAME_RUN_END, ledger, PROF_UNKNOWN,
			    lanes, writer->description.stream.lanes);
	return emit(writer, &chunk);
}

int prof_writer_close(struct prof_writer *writer)
{
	int err;

	prof_encode_close(&writer->closing, PROF_FRAME_CLOSE, writer->runless,
			  writer->runs);
	prof_file_bytes(writer->file, &writer->closing);
	err = prof_file_close(writer->file);
	destroy(writer);
	return err;
}
