// SPDX-License-Identifier: MIT
/* Turns what a dead owner left in a stream's memory into chunks of a capture. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <profring/layout.h>
#include <profring/port.h>

#include "base/counts.h"
#include "base/error.h"
#include "base/scale.h"
#include "base/sized.h"
#include "format/journal.h"
#include "read/remains.h"
#include "sink/folder.h"

#define WRITER_FLAGS (PROF_WRITER_OVERWRITE | PROF_WRITER_APPEND)

struct salvager {
	struct prof_salvage_request *request;
	struct prof_remains remains;
	struct prof_file *file;
	struct prof_journal_page journal;
	struct prof_bytes notes; /* all that goes before the buffers */
	uint64_t last_serial;
	uint64_t last_ticks; /* that the stream is known to have lived to */
	struct prof_done_mark *done; /* of each buffer */
	uint64_t seq[PROF_MAX_LANES]; /* the highest that each has finished */
	struct prof_counts lanes[PROF_MAX_LANES];
	uint8_t records[PROF_CHUNK_SIZE];
};

static int no_memory(void)
{
	return prof_fail(-ENOMEM, "out of memory for salvage");
}

static int no_journal(void)
{
	return prof_fail(-ENODATA,
			 "the stream has no journal to say what its records are: it was not made by libprofring, or has been overwritten");
}

/* Keeps the chunks up to the first that is not whole and this stream's. */
static void keep_chunks(struct prof_bytes *notes, const uint8_t *at,
			size_t left)
{
	struct prof_frame frame;

	while (left >= sizeof(frame)) {
		memcpy(&frame, at, sizeof(frame));
		left -= sizeof(frame);
		if (!prof_frame_valid(&frame) || frame.size > left ||
		    frame.stream != notes->id ||
		    frame.type != (notes->size ? PROF_FRAME_NAME :
						 PROF_FRAME_STREAM) ||
		    frame.payload_check !=
			    prof_crc32c(0, at + sizeof(frame), frame.size))
			return;
		prof_bytes_add(notes, at, sizeof(frame) + frame.size);
		at += sizeof(frame) + frame.size;
		left -= frame.size;
	}
}

static int read_journal(struct salvager *salvager)
{
	struct prof_remains *remains = &salvager->remains;
	struct prof_journal_page *page = &salvager->journal;
	uint64_t size = remains->layout.shape.journal_size;
	uint64_t at = remains->layout.journal;
	uint8_t *chunks;
	int err;

	if (size < sizeof(*page))
		return no_journal();
	err = prof_remains_read(remains, PROF_AREA_NOTES, at, page,
				sizeof(*page));
	if (err)
		return err;
	if (page->magic != PROF_JOURNAL_MAGIC ||
	    page->used > size - sizeof(*page))
		return no_journal();
	chunks = malloc(page->used + 1);
	if (!chunks)
		return no_memory();
	err = prof_remains_read(remains, PROF_AREA_NOTES, at + sizeof(*page),
				chunks, page->used);
	if (!err)
		keep_chunks(&salvager->notes, chunks, page->used);
	free(chunks);
	if (!err && !salvager->notes.size)
		err = salvager->notes.failed ? no_memory() : no_journal();
	return err;
}

static void note_clocks(struct salvager *salvager)
{
	const struct prof_journal_clock *clock = salvager->journal.clock;
	uint64_t last_ns = 0;

	for (; clock < salvager->journal.clock + PROF_JOURNAL_CLOCKS; clock++) {
		if (clock->check != prof_head_check(clock))
			continue;
		prof_encode_clock(&salvager->notes, &clock->pair);
		if (clock->pair.monotonic_ns >= last_ns)
			salvager->last_ticks = clock->pair.ticks;
		last_ns = MAX(last_ns, clock->pair.monotonic_ns);
	}
}

static const struct prof_journal_run *run_in(const struct salvager *salvager,
					     uint32_t slot)
{
	const struct prof_journal_run *run = &salvager->journal.run[slot];

	if (slot >= salvager->remains.layout.shape.runs || !run->serial ||
	    run->check != prof_head_check(run) ||
	    PROF_TOKEN_SLOT(run->token) != slot)
		return NULL;
	return run;
}

/* Returns 1 if the lane stored totals for the run, 0 if not, or an error. */
static int read_totals(struct salvager *salvager, uint32_t token, uint32_t lane)
{
	const struct prof_layout *layout = &salvager->remains.layout;
	uint64_t entry = PROF_TOKEN_SLOT(token) * layout->lanes + lane;
	struct prof_counts *counts = &salvager->lanes[lane];
	uint64_t *lost = counts->lost;
	struct prof_totals totals;
	int err = prof_remains_read(&salvager->remains, PROF_AREA_PRODUCER,
				    layout->totals + entry * sizeof(totals),
				    &totals, sizeof(totals));

	if (err || totals.token != token ||
	    totals.check != prof_check(&totals, lane))
		return err;
	memset(counts, 0, sizeof(*counts));
	counts->produced = prof_join(totals.attempted);
	lost[PROF_LOST_NO_BUFFER] = prof_join(totals.no_buffer);
	lost[PROF_LOST_RING_FULL] = prof_join(totals.ring_full);
	counts->waited_ns = prof_scale(prof_join(totals.waited), PROF_NS_PER_S,
				       layout->shape.tick_hz);
	counts->delivered = prof_counts_rest(counts);
	if (counts->delivered != PROF_UNKNOWN)
		return 1;
	prof_counts_unknown(counts);
	return 0;
}

/* Returns 1 if all queues have ended the run, and name @lanes lanes in it. */
static int is_marked(struct salvager *salvager, uint32_t token, uint64_t lanes)
{
	const struct prof_layout *layout = &salvager->remains.layout;
	uint32_t queue;

	for (queue = 0; queue < layout->shape.queues; queue++) {
		uint64_t entry = queue * PROF_MAX_RUNS + PROF_TOKEN_SLOT(token);
		struct prof_end_mark mark;
		int err =
			prof_remains_read(&salvager->remains,
					  PROF_AREA_PRODUCER,
					  layout->marks + entry * sizeof(mark),
					  &mark, sizeof(mark));

		if (err || mark.token != token ||
		    mark.check != prof_check(&mark, queue))
			return err;
		lanes -= mark.lanes;
	}
	return !lanes;
}

/* Once a run has ended, a lane with no totals had no part in it. */
static void add_up(struct salvager *salvager, struct prof_ledger *ledger)
{
	for (uint32_t lane = 0; lane < salvager->remains.layout.lanes; lane++) {
		struct prof_counts *counts = &salvager->lanes[lane];

		if (counts->produced == PROF_UNKNOWN)
			memset(counts, 0, sizeof(*counts));
		prof_counts_add(&ledger->counts, counts);
	}
	ledger->verdict = prof_ledger_verdict(ledger);
}

/* States all that was not dropped as delivered. A reader checks that it is. */
static int note_totals(struct salvager *salvager,
		       const struct prof_journal_run *run)
{
	const uint32_t lanes = salvager->remains.layout.lanes;
	struct prof_ledger ledger = { .run = run->run,
				      .serial = run->serial,
				      .kinds = run->kinds };
	uint64_t end_ns = PROF_UNKNOWN;
	uint32_t lane, stored = 0;
	int found;

	for (lane = 0; lane < lanes; lane++) {
		prof_counts_unknown(&salvager->lanes[lane]);
		found = read_totals(salvager, run->token, lane);
		if (found < 0)
			return found;
		stored += found;
	}
	found = is_marked(salvager, run->token, stored);
	if (found < 0)
		return found;
	if (found) {
		add_up(salvager, &ledger);
	} else {
		prof_counts_unknown(&ledger.counts);
		ledger.failed_queues = PROF_UNKNOWN;
		if (salvager->request->flags & PROF_SALVAGE_JUST_DIED)
			end_ns = prof_host_clock(PROF_CLOCK_MONOTONIC);
	}
	prof_encode_run_end(&salvager->notes, PROF_FRAME_RUN_TOTALS, &ledger,
			    end_ns, salvager->lanes, lanes);
	return 0;
}

static int note_runs(struct salvager *salvager)
{
	uint32_t slot;
	int err = 0;

	for (slot = 0; !err && slot < PROF_MAX_RUNS; slot++) {
		const struct prof_journal_run *run = run_in(salvager, slot);

		if (!run)
			continue;
		salvager->last_serial = MAX(salvager->last_serial, run->serial);
		if (salvager->remains.layout.shape.clock ==
		    PROF_CLOCK_MONOTONIC)
			salvager->last_ticks =
				MAX(salvager->last_ticks, run->begin_ns);
		if (run->ended)
			continue;
		salvager->request->runs++;
		prof_encode_run_begin(&salvager->notes, run->run, run->serial,
				      run->kinds, run->begin_ns);
		err = note_totals(salvager, run);
	}
	return err;
}

static int read_done(struct salvager *salvager)
{
	const struct prof_layout *layout = &salvager->remains.layout;
	size_t count = layout->shape.max_buffers, i;
	int err;

	salvager->done = calloc(count, sizeof(*salvager->done));
	if (!salvager->done)
		return no_memory();
	err = prof_remains_read(&salvager->remains, PROF_AREA_NOTES,
				layout->done, salvager->done,
				count * sizeof(*salvager->done));
	for (i = 0; i < layout->lanes; i++)
		salvager->seq[i] = layout->shape.start_index;
	for (i = 0; !err && i < count; i++) {
		const struct prof_done_mark *mark = &salvager->done[i];

		if (mark->valid && mark->lane < layout->lanes)
			salvager->seq[mark->lane] =
				MAX(salvager->seq[mark->lane], mark->seq);
	}
	return err;
}

/* The number nearest to the lane's last that has these low bits. */
static uint64_t extend(const struct salvager *salvager, uint32_t lane,
		       uint32_t seq)
{
	uint64_t near = salvager->seq[lane];

	if (near == salvager->remains.layout.shape.start_index)
		return near + (uint32_t)(seq - near);
	return near + (int32_t)(seq - near);
}

static bool is_unfinished(const struct salvager *salvager, uint32_t kind,
			  uint32_t index,
			  const struct prof_buffer_header *header)
{
	const struct prof_done_mark *mark = &salvager->done[index];

	return prof_header_tells(&salvager->remains.layout, kind, index,
				 header) &&
	       !(mark->valid && mark->lane == header->lane &&
		 (uint32_t)mark->seq == header->seq);
}

static int save_buffer(struct salvager *salvager,
		       const struct prof_chunk *chunk, uint32_t index,
		       uint64_t offset)
{
	struct prof_remains *remains = &salvager->remains;
	const struct prof_journal_run *run;
	struct prof_buffer_header header;
	struct prof_buffer buffer;
	int err = prof_remains_read_pool(remains, chunk, offset, &header,
					 sizeof(header));

	if (err || !is_unfinished(salvager, chunk->kind, index, &header))
		return err;
	run = run_in(salvager, PROF_TOKEN_SLOT(header.token));
	buffer = (struct prof_buffer){
		.records = salvager->records,
		.count = header.count,
		.record_size =
			remains->layout.shape.kind[chunk->kind].record_size,
		.lane = header.lane,
		.seq = extend(salvager, header.lane, header.seq),
		.published = salvager->last_ticks,
		.flags = PROF_BUFFER_SALVAGED,
		.dropped = header.dropped,
	};
	if (run && run->token == header.token) {
		buffer.run = run->run;
		buffer.serial = run->serial;
	}
	err = prof_remains_read_pool(remains, chunk, offset + sizeof(header),
				     salvager->records,
				     prof_records_size(&buffer));
	if (err)
		return err;
	salvager->request->buffers++;
	salvager->request->records += buffer.count;
	return prof_file_buffer(salvager->file, remains->layout.id, &buffer);
}

static int save_pool(struct salvager *salvager)
{
	struct prof_remains *remains = &salvager->remains;
	const struct prof_layout *layout = &remains->layout;
	uint64_t next = layout->area[PROF_AREA_POOL].first_chunk;
	uint32_t index = 0;
	int err = 0;

	for (; !err && next < remains->chunks; next++) {
		struct prof_chunk chunk;
		uint64_t i;

		err = prof_remains_read(remains, PROF_AREA_LAYOUT,
					layout->chunk_table +
						next * sizeof(chunk),
					&chunk, sizeof(chunk));
		if (!err && (chunk.kind >= layout->shape.kinds ||
			     chunk.buffers > layout->shape.max_buffers - index))
			err = prof_fail(-EBADMSG,
					"the stream's table of chunks is damaged");
		for (i = 0; !err && i < chunk.buffers; i++)
			err = save_buffer(salvager, &chunk, index++,
					  i * layout->shape.kind[chunk.kind]
							  .buffer_size);
	}
	return err;
}

static int save(struct salvager *salvager)
{
	const struct prof_salvage_request *request = salvager->request;
	struct prof_bytes end = { .id = request->id };
	int err, closed;

	err = prof_capture_open(request->output, request->flags & WRITER_FLAGS,
				request->id, &salvager->file);
	if (err)
		return err;
	prof_encode_close(&end, PROF_FRAME_SALVAGE_END, PROF_UNKNOWN,
			  salvager->last_serial);
	err = prof_file_bytes(salvager->file, &salvager->notes);
	err = err ?: save_pool(salvager);
	err = err ?: prof_file_bytes(salvager->file, &end);
	prof_bytes_free(&end);
	/* The memory may go with this process: after a failure, what was saved stays. */
	closed = prof_file_close(salvager->file);
	return err ?: closed;
}

static int salvage(struct salvager *salvager)
{
	struct prof_salvage_request *request = salvager->request;
	int err = prof_remains_open(&salvager->remains, request->fd);

	if (err)
		return err;
	request->id = salvager->remains.layout.id;
	salvager->notes.id = request->id;
	err = read_journal(salvager);
	if (err)
		return err;
	note_clocks(salvager);
	err = note_runs(salvager);
	err = err ?: read_done(salvager);
	return err ?: save(salvager);
}

int prof_salvage(struct prof_salvage_request *request)
{
	struct prof_salvage_request own = { 0 };
	struct salvager *salvager;
	int err = prof_read_sized(&own, request, prof_salvage_request, runs);

	if (err)
		return err;
	if (!own.output || own.flags & ~(WRITER_FLAGS | PROF_SALVAGE_JUST_DIED))
		return prof_fail(-EINVAL,
				 "salvage needs an output, and no flags but its own and a writer's");
	salvager = calloc(1, sizeof(*salvager));
	if (!salvager)
		return no_memory();
	salvager->request = &own;
	own.id = 0;
	own.buffers = 0;
	own.records = 0;
	own.runs = 0;
	err = salvage(salvager);
	memcpy(request, &own, MIN(own.size, sizeof(own)));
	prof_remains_close(&salvager->remains);
	prof_bytes_free(&salvager->notes);
	free(salvager->done);
	free(salvager);
	return err;
}
