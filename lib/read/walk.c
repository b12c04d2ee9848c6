// SPDX-License-Identifier: MIT
/* Hands out each buffer once, and each run after its last buffer. */
#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/sized.h"
#include "read/walk.h"

struct prof_walk_run {
	uint64_t buffers;
	bool done;
};

static int finish_run(struct prof_walker *walker, size_t index)
{
	const struct reader_run *run = &walker->reader->runs[index];
	uint32_t lanes =
		prof_reader_stream(walker->reader, run->run.stream)->lanes;
	struct prof_cursor cursor = { 0 };
	struct prof_ledger stated;
	struct prof_piece piece;
	uint32_t lane;

	walker->runs[index].done = true;
	if (run->ledger.size) {
		int err = prof_reader_fetch(walker->reader, &walker->ledgers,
					    &run->ledger, &piece);

		if (err)
			return err;
		cursor = prof_piece_cursor(&piece);
		prof_get_ledger(&cursor, &stated);
	}
	for (lane = 0; lane < lanes; lane++) {
		/* With records missing too, no lane knows its own share. */
		const struct prof_found found = {
			prof_map_take(&walker->lane_records, index, lane),
			prof_map_take(&walker->lane_buffers, index, lane),
			run->missing ? 0 : run->found.overwritten,
		};

		if (run->ledger.size)
			prof_get_counts(&cursor, &walker->lanes[lane]);
		else
			prof_counts_unknown(&walker->lanes[lane]);
		prof_counts_reconcile(&walker->lanes[lane], &found);
	}
	return walker->walk.run(walker->walk.context, &run->run, walker->lanes);
}

/* @buffer is null at a run's ledger, which may come before or after them. */
static int advance_run(struct prof_walker *walker, uint32_t stream,
		       uint64_t serial, const struct prof_buffer *buffer)
{
	const struct prof_reader *reader = walker->reader;
	const uint64_t *index = prof_map_find(&reader->run_ids, stream, serial);
	struct prof_walk_run *state;

	if (!index || !walker->runs)
		return 0;
	state = &walker->runs[*index];
	if (buffer) {
		uint64_t *records = prof_map_insert(&walker->lane_records,
						    *index, buffer->lane);
		uint64_t *buffers = prof_map_insert(&walker->lane_buffers,
						    *index, buffer->lane);

		if (!records || !buffers)
			return prof_reader_no_memory();
		*records += buffer->count;
		++*buffers;
		state->buffers++;
	}
	if (state->done || state->buffers < reader->runs[*index].found.buffers)
		return 0;
	return finish_run(walker, *index);
}

static int deliver(struct prof_walker *walker, uint32_t stream,
		   const struct prof_buffer *buffer)
{
	const struct prof_walk *walk = &walker->walk;
	struct prof_buffer shown = *buffer;
	int err = 0;

	walker->buffers++;
	if (buffer->flags & PROF_BUFFER_SKIPPED)
		shown.count = 0;
	if (walk->buffer)
		err = walk->buffer(walk->context, stream, &shown);
	return err ?: advance_run(walker, stream, buffer->serial, buffer);
}

static bool decode(const struct prof_walker *walker, uint32_t stream,
		   const struct prof_piece *piece, struct prof_buffer *buffer)
{
	return piece->frame.type == PROF_FRAME_BUFFER &&
	       prof_decode_buffer(&walker->reader->streams[stream].description,
				  piece->payload, piece->frame.size, buffer);
}

/* Puts the records of @copy in their place in @records. */
static int fetch_copy(struct prof_walker *walker,
		      const struct reader_salvaged *copy, uint8_t *records)
{
	const size_t head = sizeof(struct prof_stored_buffer);
	const size_t each = copy->buffer.record_size;
	struct prof_piece piece;
	int err = prof_reader_fetch(walker->reader, &walker->side, &copy->place,
				    &piece);

	if (err)
		return err;
	if (piece.frame.size < head + copy->buffer.count * each)
		return prof_reader_changed();
	memcpy(records, piece.payload + head, copy->buffer.count * each);
	return 0;
}

/* @next is a lane's, in @next_copy. */
static int deliver_salvaged(struct prof_walker *walker, uint64_t *next)
{
	const struct reader_salvaged *copies = &walker->reader->salvaged[*next];
	struct prof_buffer buffer;
	size_t count = prof_undelivered_buffer(walker->reader, *next, &buffer);
	int err = 0;

	*next += count;
	free(walker->joined);
	walker->joined = malloc((size_t)buffer.count * buffer.record_size + 1);
	if (!walker->joined)
		return prof_reader_no_memory();
	for (size_t i = 0; !err && i < count; i++)
		err = fetch_copy(walker, &copies[i],
				 walker->joined + (size_t)(copies[i].first -
							   copies->first) *
							  buffer.record_size);
	buffer.records = walker->joined;
	return err ?: deliver(walker, copies->stream, &buffer);
}

/* Whether the copy at @index is a part of one that its lane had before @buffer. */
static bool comes_before(const struct prof_reader *reader, size_t index,
			 uint32_t stream, const struct prof_buffer *buffer)
{
	const struct reader_salvaged *copy = &reader->salvaged[index];

	return index < reader->nr_salvaged && copy->stream == stream &&
	       copy->buffer.lane == buffer->lane &&
	       copy->buffer.seq < buffer->seq &&
	       copy->buffer.flags & PROF_BUFFER_PARTIAL;
}

/* Gives a buffer of which only the head was read its records, if they are wanted. */
static int fetch_wanted(struct prof_walker *walker, uint32_t stream,
			struct prof_buffer *buffer)
{
	const struct prof_piece *head = &walker->piece;
	const struct reader_place place = { head->offset, head->size,
					    walker->pass.file, head->inner };
	struct prof_piece piece;
	int err;

	buffer->flags |= walker->passed_over ? PROF_BUFFER_SKIPPED : 0;
	if (walker->wants ?
		    !walker->wants(walker->wants_context, stream, buffer) :
		    walker->passed_over) {
		buffer->flags |= PROF_BUFFER_SKIPPED;
		return 0;
	}
	err = prof_reader_fetch(walker->reader, &walker->side, &place, &piece);
	if (!err && !decode(walker, stream, &piece, buffer))
		return prof_reader_changed();
	return err;
}

static int visit(struct prof_walker *walker, int type,
		 const struct prof_piece *piece)
{
	struct prof_buffer buffer;
	const uint64_t *stream;
	uint64_t *next;
	int first, err;

	if (type != PROF_PIECE_CHUNK)
		return 0;
	stream = prof_reader_find(walker->reader, piece->frame.stream,
				  walker->pass.file);
	if (!stream)
		return 0;
	if (piece->frame.type == PROF_FRAME_RUN_END) {
		struct prof_cursor cursor = prof_piece_cursor(piece);

		return advance_run(walker, *stream, prof_get(&cursor), NULL);
	}
	if (!decode(walker, *stream, piece, &buffer) ||
	    buffer.flags & PROF_BUFFER_SALVAGED)
		return 0;
	next = prof_map_find(&walker->next_copy, *stream, buffer.lane);
	walker->held = next &&
		       comes_before(walker->reader, *next, *stream, &buffer);
	if (walker->held)
		return deliver_salvaged(walker, next);
	first = prof_first_sight(&walker->seen, *stream, &buffer);
	if (first < 0)
		return prof_reader_no_memory();
	if (!first)
		return 0;
	err = piece->head_only ? fetch_wanted(walker, *stream, &buffer) : 0;
	return err ?: deliver(walker, *stream, &buffer);
}

static int finish(struct prof_walker *walker)
{
	const struct prof_reader *reader = walker->reader;
	int err = walker->buffers == reader->buffers ? 0 :
						       prof_reader_changed();

	for (size_t i = 0; !err && walker->runs && i < reader->info.runs; i++)
		if (!walker->runs[i].done)
			err = finish_run(walker, i);
	walker->done = true;
	return err;
}

static int next_piece(struct prof_walker *walker)
{
	const struct prof_reader *reader = walker->reader;
	int type;

	walker->passed_over =
		prof_skip_next(reader, &walker->pass, &walker->piece);
	if (walker->passed_over)
		return PROF_PIECE_CHUNK;
	type = prof_pass_next(reader, &walker->pass, &walker->piece);
	walker->passed_over =
		type == PROF_PIECE_CHUNK &&
		prof_skip_found(reader, &walker->pass, &walker->piece);
	return type;
}

int prof_walker_step(struct prof_walker *walker)
{
	const struct prof_reader *reader = walker->reader;
	int type = PROF_PIECE_CHUNK;

	if (walker->scanned)
		type = 0;
	else if (!walker->held)
		type = next_piece(walker);
	if (type)
		return type < 0 ? type : visit(walker, type, &walker->piece);
	walker->scanned = true;
	for (; walker->salvaged < reader->nr_salvaged; walker->salvaged++) {
		const struct reader_salvaged *copy =
			&reader->salvaged[walker->salvaged];
		uint64_t *next = prof_map_find(&walker->next_copy, copy->stream,
					       copy->buffer.lane);

		if (*next == walker->salvaged)
			return deliver_salvaged(walker, next);
	}
	return finish(walker);
}

/* The copies are sorted, so each lane is left with its first. */
static int find_copies(struct prof_walker *walker)
{
	for (size_t i = walker->reader->nr_salvaged; i--;) {
		const struct reader_salvaged *copy =
			&walker->reader->salvaged[i];
		uint64_t *next = prof_map_insert(&walker->next_copy,
						 copy->stream,
						 copy->buffer.lane);

		if (!next)
			return prof_reader_no_memory();
		*next = i;
	}
	return 0;
}

int prof_walker_open(struct prof_walker *walker,
		     const struct prof_reader *reader,
		     const struct prof_walk *walk)
{
	int err;

	*walker = (struct prof_walker){ .reader = reader,
					.pass.heads_only = reader->nr_heads,
					.ledgers.heads_only = true };
	err = prof_read_sized(&walker->walk, walk, prof_walk, context);
	err = err ?: find_copies(walker);
	if (err || !walk->run)
		return err;
	walker->runs = calloc(reader->info.runs + 1, sizeof(*walker->runs));
	walker->lanes = calloc(PROF_MAX_LANES, sizeof(*walker->lanes));
	return walker->runs && walker->lanes ? 0 : prof_reader_no_memory();
}

void prof_walker_filter(struct prof_walker *walker,
			bool (*wants)(void *context, uint32_t stream,
				      const struct prof_buffer *buffer),
			void *context, bool few)
{
	walker->wants = wants;
	walker->wants_context = context;
	/* A head alone does not show damage, and costs a read of its own. */
	walker->pass.heads_only |= few && !walker->reader->spoiled;
}

void prof_walker_close(struct prof_walker *walker)
{
	prof_scan_close(&walker->pass.scan);
	prof_scan_close(&walker->side);
	prof_scan_close(&walker->ledgers);
	prof_map_free(&walker->seen);
	prof_map_free(&walker->next_copy);
	prof_map_free(&walker->lane_records);
	prof_map_free(&walker->lane_buffers);
	free(walker->joined);
	free(walker->runs);
	free(walker->lanes);
}

int prof_reader_walk(const struct prof_reader *reader,
		     const struct prof_walk *walk)
{
	struct prof_walker walker;
	int err = prof_walker_open(&walker, reader, walk);

	while (!err && !walker.done)
		err = prof_walker_step(&walker);
	prof_walker_close(&walker);
	return err;
}
