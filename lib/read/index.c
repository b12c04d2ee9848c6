// SPDX-License-Identifier: MIT
/* The reader's first pass: notes what each chunk says, and what is skipped. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"
#include "read/reader.h"

/* A chunk of a known stream. Its handler returns -EBADMSG for nonsense. */
struct chunk {
	struct prof_reader *reader;
	uint32_t stream;
	struct reader_place place;
	struct prof_cursor cursor;
	bool head_only;
};

static struct reader_stream *stream_of(const struct chunk *chunk)
{
	return &chunk->reader->streams[chunk->stream];
}

static int add_flaw(struct prof_reader *reader, uint32_t file, uint32_t type,
		    const struct prof_piece *piece)
{
	struct prof_flaw *last = &reader->last_flaw;
	const char *path = reader->files[file].path;

	reader->files[file].damage += type == PROF_FLAW_DAMAGED;
	reader->files[file].cut |= type == PROF_FLAW_TORN;
	reader->spoiled |= type != PROF_FLAW_TORN;
	if (last->path == path && last->type == type &&
	    last->offset + last->size == piece->offset) {
		last->size += piece->size;
	} else {
		*last = (struct prof_flaw){ path, piece->offset, piece->size,
					    type };
		reader->info.flaws++;
	}
	if (!reader->flaws)
		reader->flaws = calloc(PROF_MAX_FLAWS, sizeof(*last));
	if (!reader->flaws)
		return -ENOMEM;
	if (reader->info.flaws <= PROF_MAX_FLAWS)
		reader->flaws[reader->info.flaws - 1] = *last;
	return 0;
}

/* Takes @description over, and returns its stream's index or -ENOMEM. */
static ssize_t get_stream(struct prof_reader *reader,
			  struct prof_description *description)
{
	const struct prof_capture_stream *about = &description->stream;
	uint64_t *slot = prof_map_insert(&reader->stream_boots, about->id,
					 prof_boot_key(about));
	struct reader_stream *streams = NULL;

	if (slot && !*slot)
		streams = prof_array_grow(reader->streams, reader->info.streams,
					  sizeof(*streams));
	if (streams) {
		description->stream.unattributed_buffers = PROF_UNKNOWN;
		streams[reader->info.streams++] =
			(struct reader_stream){ .description = *description };
		reader->streams = streams;
		*slot = reader->info.streams;
	} else {
		prof_description_free(description);
	}
	return slot && *slot ? (ssize_t)*slot - 1 : -ENOMEM;
}

/* The first binding stands. */
static int bind_id(struct prof_reader *reader, uint64_t id, uint64_t scope,
		   size_t index)
{
	uint64_t *slot;

	if (prof_map_find(&reader->stream_ids, id, scope))
		return 0;
	slot = prof_map_insert(&reader->stream_ids, id, scope);
	if (!slot)
		return -ENOMEM;
	*slot = index;
	return 0;
}

static int take_description(struct prof_reader *reader, uint32_t file,
			    const struct prof_piece *piece)
{
	uint64_t id = piece->frame.stream;
	struct prof_description description;
	ssize_t index;
	int err = prof_description_decode(&description, id, piece->payload,
					  piece->frame.size);

	if (err)
		return err;
	description.stream.path = reader->files[file].path;
	index = get_stream(reader, &description);
	if (index < 0)
		return (int)index;
	if (prof_map_find(&reader->strays, id, 0))
		reader->stale = true;
	err = bind_id(reader, id, file + 1ULL, index);
	return err ?: bind_id(reader, id, 0, index);
}

/* Finds a run, or adds one of which nothing is known. Null with no memory. */
static struct reader_run *get_run(struct prof_reader *reader, uint32_t stream,
				  uint64_t serial, uint32_t file)
{
	uint64_t *slot = prof_map_find(&reader->run_ids, stream, serial);
	struct reader_run *run;

	if (slot) {
		run = &reader->runs[*slot];
		run->scattered |= run->file != file;
		return run;
	}
	if (prof_run_is_unlisted(reader, stream, serial))
		return &reader->unlisted.stand_in;
	run = prof_array_grow(reader->runs, reader->info.runs, sizeof(*run));
	if (!run)
		return NULL;
	reader->runs = run;
	slot = prof_map_insert(&reader->run_ids, stream, serial);
	if (!slot)
		return NULL;
	*slot = reader->info.runs++;
	run += *slot;
	*run = (struct reader_run){
		.run = { .stream = stream,
			 .begin_ns = PROF_UNKNOWN,
			 .end_ns = PROF_UNKNOWN,
			 .ledger = { .serial = serial,
				     .failed_queues = PROF_UNKNOWN } },
		.file = file,
	};
	prof_counts_unknown(&run->run.ledger.counts);
	return run;
}

static int chunk_run(struct chunk *chunk, uint64_t serial,
		     struct reader_run **run)
{
	if (chunk->cursor.bad || !serial)
		return -EBADMSG;
	*run = get_run(chunk->reader, chunk->stream, serial, chunk->place.file);
	return *run ? 0 : -ENOMEM;
}

/* Names that come before the buffers of the run that has begun are for that. */
static uint64_t *naming_serial(struct reader_stream *stream, uint32_t file)
{
	if (stream->naming_file != file)
		stream->naming_serial = 0;
	stream->naming_file = file;
	return &stream->naming_serial;
}

static void name_from(struct reader_stream *stream, uint32_t file,
		      uint64_t serial)
{
	uint64_t *first = naming_serial(stream, file);

	*first = MAX(*first, serial);
}

static int take_name(struct chunk *chunk)
{
	return prof_names_note(chunk->reader, chunk->stream,
			       *naming_serial(stream_of(chunk),
					      chunk->place.file),
			       &chunk->cursor);
}

static int take_clock(struct chunk *chunk)
{
	struct reader_stream *stream = stream_of(chunk);
	uint64_t ticks = prof_get(&chunk->cursor);
	uint64_t monotonic_ns = prof_get(&chunk->cursor);
	uint64_t real_ns = prof_get(&chunk->cursor);

	if (chunk->cursor.bad)
		return -EBADMSG;
	stream->paired_ns = MAX(stream->paired_ns, monotonic_ns);
	if (!prof_curve_add(&stream->counter.pairs, ticks, monotonic_ns) ||
	    (real_ns && !prof_curve_add(&stream->real, monotonic_ns, real_ns)))
		return -ENOMEM;
	return 0;
}

static int take_run_begin(struct chunk *chunk)
{
	uint64_t serial = prof_get(&chunk->cursor);
	uint64_t id = prof_get(&chunk->cursor);
	uint32_t kinds = prof_get(&chunk->cursor);
	uint64_t now_ns = prof_get_count(&chunk->cursor);
	size_t known = chunk->reader->info.runs;
	struct reader_run *run;
	int err = chunk_run(chunk, serial, &run);

	if (err)
		return err;
	if (chunk->reader->info.runs > known)
		run->damage = chunk->reader->files[run->file].damage;
	run->run.ledger.run = id;
	run->run.ledger.kinds = kinds;
	run->run.begin_ns = now_ns;
	name_from(stream_of(chunk), chunk->place.file, serial);
	return 0;
}

/* The host's ledger stands above the totals that salvage finds. */
static int take_ledger(struct chunk *chunk, uint32_t flag)
{
	uint32_t lanes = stream_of(chunk)->description.stream.lanes;
	struct prof_ledger ledger;
	struct prof_counts counts;
	struct reader_run *run;
	uint64_t now_ns = prof_get_ledger(&chunk->cursor, &ledger);
	int err;

	while (lanes-- && !chunk->cursor.bad)
		prof_get_counts(&chunk->cursor, &counts);
	err = chunk_run(chunk, ledger.serial, &run);
	if (err || run->run.flags & PROF_RUN_ENDED)
		return err;
	name_from(stream_of(chunk), chunk->place.file, ledger.serial + 1);
	run->run.flags |= flag;
	run->run.ledger = ledger;
	run->run.end_ns = now_ns;
	run->ledger = chunk->place;
	if (chunk->reader->files[run->file].damage != run->damage)
		run->run.flags |= PROF_RUN_DAMAGED;
	return 0;
}

static int take_overwritten(struct chunk *chunk)
{
	uint64_t serial = prof_get(&chunk->cursor);
	uint64_t records = prof_get(&chunk->cursor);
	struct reader_run *run;
	int err;

	/* It does not name its run, so it cannot stand in for one that is lost. */
	if (!chunk->cursor.bad &&
	    !prof_map_find(&chunk->reader->run_ids, chunk->stream, serial))
		return 0;
	err = chunk_run(chunk, serial, &run);
	if (err)
		return err;
	run->found.overwritten = MAX(run->found.overwritten, records);
	run->dumps++;
	return 0;
}

static int take_close(struct chunk *chunk, uint32_t flag)
{
	struct reader_stream *stream = stream_of(chunk);
	uint64_t unattributed = prof_get_count(&chunk->cursor);
	uint64_t runs = prof_get(&chunk->cursor);

	if (chunk->cursor.bad)
		return -EBADMSG;
	stream->description.stream.flags |= flag;
	stream->runs = MAX(stream->runs, runs);
	if (unattributed != PROF_UNKNOWN)
		stream->description.stream.unattributed_buffers = unattributed;
	return 0;
}

int prof_first_sight(struct prof_map *seen, uint32_t stream,
		     const struct prof_buffer *buffer)
{
	uint64_t *bits = prof_map_insert(seen, prof_lane_key(stream, buffer),
					 buffer->seq / 64);
	uint64_t bit = 1ULL << buffer->seq % 64;

	if (!bits)
		return -ENOMEM;
	if (*bits & bit)
		return 0;
	*bits |= bit;
	return 1;
}

bool prof_was_seen(const struct prof_map *seen, uint32_t stream,
		   const struct prof_buffer *buffer)
{
	const uint64_t *bits = prof_map_find(seen,
					     prof_lane_key(stream, buffer),
					     buffer->seq / 64);

	return bits && *bits >> buffer->seq % 64 & 1;
}

int prof_reader_count(struct prof_reader *reader, uint32_t index,
		      const struct prof_buffer *buffer, uint32_t file)
{
	struct reader_stream *stream = &reader->streams[index];
	int first = prof_first_sight(&reader->seen, index, buffer);
	struct reader_run *run;

	if (first <= 0) {
		stream->description.stream.duplicate_buffers++;
		return first;
	}
	reader->buffers++;
	stream->description.stream.records[buffer->kind] += buffer->count;
	if (!buffer->serial)
		return prof_timeline_note(reader, index, buffer, NULL) ?: 1;
	run = get_run(reader, index, buffer->serial, file);
	if (!run)
		return -ENOMEM;
	run->run.ledger.run = buffer->run;
	run->unsegmented |= !reader->files[file].segment;
	run->found.records += buffer->count;
	run->found.buffers++;
	if ((buffer->flags & PROF_STORED_FLAGS) == PROF_BUFFER_SALVAGED)
		run->run.flags |= PROF_RUN_SALVAGED;
	name_from(stream, file, buffer->serial + 1);
	return prof_timeline_note(reader, index, buffer, run) ?: 1;
}

static int take_buffer(struct chunk *chunk, uint32_t type)
{
	struct reader_salvaged copy = { .place = chunk->place,
					.stream = chunk->stream };
	const struct prof_description *about = &stream_of(chunk)->description;
	const uint8_t *payload = chunk->cursor.at;
	size_t size = chunk->cursor.end - payload;
	int counted;

	if (type == PROF_FRAME_SEQUEL ?
		    !prof_decode_sequel(about, payload, size, &copy.buffer,
					&copy.first) :
		    !prof_decode_buffer(about, payload, size, &copy.buffer))
		return -EBADMSG;
	if (type == PROF_FRAME_BUFFER && copy.buffer.count &&
	    prof_extent_note(chunk->reader, chunk->stream, &copy.buffer,
			     &chunk->place))
		return -ENOMEM;
	if (chunk->head_only && !(copy.buffer.flags & PROF_STORED_FLAGS) &&
	    prof_skip_note(chunk->reader, chunk->stream, &chunk->place,
			   payload))
		return -ENOMEM;
	if (copy.buffer.flags & PROF_BUFFER_SALVAGED)
		return prof_undelivered_add(chunk->reader, &copy);
	counted = prof_reader_count(chunk->reader, chunk->stream, &copy.buffer,
				    chunk->place.file);
	return MIN(counted, 0);
}

static int take_chunk(struct chunk *chunk, uint32_t type)
{
	switch (type) {
	case PROF_FRAME_NAME:
		return take_name(chunk);
	case PROF_FRAME_CLOCK:
		return take_clock(chunk);
	case PROF_FRAME_RUN_BEGIN:
		return take_run_begin(chunk);
	case PROF_FRAME_BUFFER:
	case PROF_FRAME_SEQUEL:
		return take_buffer(chunk, type);
	case PROF_FRAME_RUN_END:
		return take_ledger(chunk, PROF_RUN_ENDED);
	case PROF_FRAME_RUN_TOTALS:
		return take_ledger(chunk, PROF_RUN_SALVAGED);
	case PROF_FRAME_OVERWRITTEN:
		return take_overwritten(chunk);
	case PROF_FRAME_BOUNDARY:
		return prof_segments_note(chunk->reader, chunk->stream,
					  &chunk->reader
						   ->files[chunk->place.file],
					  &chunk->cursor);
	case PROF_FRAME_CLOSE:
		return take_close(chunk, PROF_CAPTURE_CLOSED);
	case PROF_FRAME_SALVAGE_END:
		return take_close(chunk, PROF_CAPTURE_SALVAGED);
	default: /* a description, which has been taken */
		return 0;
	}
}

static int take_piece(struct prof_reader *reader, uint32_t index,
		      const struct prof_piece *piece)
{
	const struct prof_frame *frame = &piece->frame;
	struct reader_file *file = &reader->files[index];
	struct chunk chunk = {
		.reader = reader,
		.place = { piece->offset, piece->size, index, piece->inner },
		.cursor = prof_piece_cursor(piece),
		.head_only = piece->head_only,
	};
	const uint64_t *stream;
	int err = 0;

	/* A later release's chunk need not belong to any stream. */
	if (!frame->type || frame->type >= PROF_FRAME_TYPES ||
	    frame->type == PROF_FRAME_PACK)
		return 0;
	stream =
		prof_map_find(&reader->stream_ids, frame->stream, index + 1ULL);
	if (!stream) {
		if (frame->type == PROF_FRAME_STREAM)
			err = take_description(reader, index, piece);
		else if (!prof_map_insert(&reader->strays, frame->stream, 0))
			err = -ENOMEM;
		if (err)
			return err;
		stream = prof_reader_find(reader, frame->stream, index);
	}
	if (!stream)
		return add_flaw(reader, index, PROF_FLAW_STRAY, piece);

	chunk.stream = *stream;
	file->cut = frame->type != PROF_FRAME_CLOSE &&
		    frame->type != PROF_FRAME_SALVAGE_END;
	file->cut_stream = file->cut ? *stream + 1 : 0;
	return take_chunk(&chunk, frame->type);
}

static int visit(void *context, uint32_t file, int type,
		 const struct prof_piece *piece)
{
	int err = -EBADMSG;

	if (type == PROF_PIECE_CHUNK)
		err = take_piece(context, file, piece);
	if (err == -EBADMSG)
		err = add_flaw(context, file,
			       type == PROF_PIECE_TORN ? PROF_FLAW_TORN :
							 PROF_FLAW_DAMAGED,
			       piece);
	return err || prof_reader_bound(context) ? prof_reader_no_memory() : 0;
}

void prof_reader_drop_index(struct prof_reader *reader)
{
	size_t i;

	prof_names_free(&reader->names);
	prof_map_free(&reader->published);
	prof_map_free(&reader->run_ids);
	prof_map_free(&reader->unlisted.serials);
	prof_map_free(&reader->seen);
	prof_map_free(&reader->strays);
	prof_map_free(&reader->segments);
	prof_map_free(&reader->lane_ends);
	free(reader->ends);
	free(reader->heads);
	free(reader->marks);
	free(reader->runs);
	free(reader->salvaged);
	free(reader->flaws);
	memset(&reader->runs, 0,
	       sizeof(*reader) - offsetof(struct prof_reader, runs));
	reader->info.runs = 0;
	reader->info.flaws = 0;
	reader->info.skipped_buffers = 0;
	for (i = 0; i < reader->nr_files; i++) {
		reader->files[i].damage = 0;
		reader->files[i].cut_stream = 0;
	}
	for (i = 0; i < reader->info.streams; i++) {
		struct reader_stream *own = &reader->streams[i];
		struct prof_capture_stream *stream = &own->description.stream;

		prof_counter_free(&own->counter);
		prof_curve_free(&own->real);
		own->runs = 0;
		own->naming_serial = 0;
		own->runs_found = 0;
		own->segmented = false;
		stream->flags &= PROF_CAPTURE_AUXILIARY;
		stream->unattributed_buffers = PROF_UNKNOWN;
		stream->duplicate_buffers = 0;
		memset(stream->records, 0, sizeof(stream->records));
	}
}

int prof_reader_index(struct prof_reader *reader)
{
	int err = prof_reader_scan(reader, visit, reader);
	uint32_t i;

	if (!err && reader->stale) {
		prof_reader_drop_index(reader);
		err = prof_reader_scan(reader, visit, reader);
	}
	/* A file that is blank, or only a header, has lost a whole stream. */
	for (i = 0; !err && i < reader->nr_files; i++) {
		const struct reader_file *file = &reader->files[i];
		struct prof_piece nothing = { .size = file->size };

		if (!file->blank)
			nothing = (struct prof_piece){ .offset = file->size };
		if (file->blank ||
		    file->size == sizeof(struct prof_file_header))
			err = visit(reader, i, PROF_PIECE_TORN, &nothing);
	}
	return err;
}
