// SPDX-License-Identifier: MIT
/*
 * Saves the records of buffers that have not been delivered: those of a quiet,
 * hung or dead producer. The buffers stay where they are, and the ledger as it
 * is. A reader prefers the delivered buffer, should that come after all.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "stream/clock.h"
#include "stream/stream.h"

/* Parts are written only while less than this waits for the output. */
#define MAX_BACKLOG ((uint64_t)8 << 20)
/* Under a cap, repeats take up no more than one part in so many of the folder. */
#define REPEAT_SHARE 4
/* A link that fails this often in a row is left alone. */
#define MAX_FAILURES 8

/* What the capture has of a buffer's present use. */
struct prof_flushed {
	uint32_t lane; /* plus one */
	uint32_t seq;
	uint32_t count;
	bool continued; /* in more parts than one */
	uint64_t segment; /* that has the first of them; the writer sets it too */
};

/* Appends the records from @first on. Returns as prof_preview_copy(). */
static int encode(struct prof_stream *stream,
		  const struct prof_preview *preview, uint32_t first,
		  struct prof_bytes *chunks)
{
	struct prof_buffer part = preview->view;
	void *records;
	int ret;

	part.count -= first;
	records = malloc(prof_records_size(&part));
	if (!records) {
		chunks->failed = true;
		return 0;
	}
	ret = prof_preview_copy(&stream->core, preview, first, records);
	part.records = records;
	part.published = prof_clock_ticks(stream);
	if (ret > 0)
		prof_encode_partial(chunks, &part, first);
	free(records);
	return ret;
}

/* A buffer is left alone the first time that it is seen: most are soon full. */
static void flush_buffer(struct prof_stream *stream,
			 const struct prof_preview *preview)
{
	struct prof_inspector *inspector = &stream->inspector;
	struct prof_flushed *flushed = &inspector->flushed[preview->index];
	const struct prof_buffer_header *header = &preview->header;
	struct prof_bytes chunk = { .id = stream->core.layout.id };
	uint64_t segment = prof_sink_segment(stream->sink);
	uint32_t first;

	if (flushed->lane != header->lane + 1 || flushed->seq != header->seq) {
		flushed->lane = header->lane + 1;
		flushed->seq = header->seq;
		flushed->count = 0;
		return;
	}
	/* A segment opens alone, so none is left with a sequel and no start. */
	if (prof_get(&flushed->segment) != segment &&
	    (inspector->repeating || flushed->continued ||
	     flushed->count < header->count)) {
		inspector->repeated +=
			(uint64_t)flushed->count * preview->view.record_size;
		flushed->count = 0;
	}
	first = flushed->count;
	if (!first)
		prof_set(&flushed->segment, segment);
	if (first < header->count &&
	    encode(stream, preview, first, &chunk) > 0 && !chunk.failed &&
	    !prof_sink_part(stream->sink, &chunk,
			    first ? NULL : &flushed->segment)) {
		flushed->continued = first;
		flushed->count = header->count;
	}
	prof_bytes_free(&chunk);
}

/* False if the link fails, or the output lags. */
static bool flush_lane(struct prof_stream *stream, uint32_t lane)
{
	struct prof_preview preview;
	uint32_t index;
	int ret = 1;

	for (uint32_t i = 0;
	     ret > 0 && prof_lane_nth(&stream->core, lane, i, &index); i++) {
		if (prof_sink_backlog(stream->sink) > MAX_BACKLOG)
			return false;
		ret = prof_preview_take(&stream->core, index, &preview);
		if (ret > 0)
			flush_buffer(stream, &preview);
	}
	return ret >= 0;
}

/*
 * A cap drops a hung producer's last records with their segment. So they are
 * written again to each new one or, if they are many, to every few.
 */
static void plan_repeats(struct prof_stream *stream)
{
	prof_restate_fn *restate = prof_get_acquire(&stream->remote.restate);
	struct prof_inspector *inspector = &stream->inspector;
	uint64_t size = prof_sink_capped_size(stream->sink);
	uint64_t segment = prof_sink_segment(stream->sink);

	if (inspector->repeating && size)
		inspector->repeat_from +=
			REPEAT_SHARE * inspector->repeated / size;
	inspector->repeated = 0;
	inspector->repeating = size && segment >= inspector->repeat_from;
	if (inspector->repeating)
		inspector->repeat_from = segment + (!restate || restate(false));
}

/* True once the round of the lanes is over. */
static bool flush_lanes(struct prof_stream *stream)
{
	struct prof_inspector *inspector = &stream->inspector;

	if (!inspector->flushed)
		inspector->flushed = calloc(stream->plan.shape.max_buffers,
					    sizeof(*inspector->flushed));
	if (!inspector->flush_lane)
		plan_repeats(stream);
	while (inspector->flushed &&
	       inspector->flush_lane < stream->core.layout.lanes) {
		if (!flush_lane(stream, inspector->flush_lane) &&
		    prof_sink_backlog(stream->sink) > MAX_BACKLOG)
			return false;
		inspector->flush_lane++;
	}
	inspector->flush_lane = 0;
	return true;
}

/* A record waits for two rounds at most, which leaves a fifth of the age. */
uint64_t prof_partials_flush(struct prof_stream *stream)
{
	struct prof_inspector *inspector = &stream->inspector;
	const uint64_t period = stream->plan.config.flush_ns / 5 * 2;
	uint64_t now = prof_monotonic();
	bool over = true;

	if (!period || !prof_sink_path(stream->sink))
		return PROF_FOREVER;
	if (now < inspector->flush_due)
		return inspector->flush_due;
	if (!prof_lock_try(&inspector->lock))
		return now + period / 8;
	if (prof_get(&stream->core.open_runs) && prof_stream_live(stream))
		over = flush_lanes(stream);
	prof_lock_give(&inspector->lock);
	inspector->flush_due = now + (over ? period : period / 8);
	return inspector->flush_due;
}

/* Host memory can be read though the device is not to be touched. */
static bool may_read(struct prof_stream *stream)
{
	return !prof_get(&stream->core.abandoned) &&
	       !(prof_get(&stream->hands_off) &&
		 (stream->core.link->fetch || stream->plan.memory.allocate));
}

/*
 * Goes through the whole pool, so that it misses no buffer on its way from a lane
 * to the sink. With @save, each goes to the capture rather than staying in @chunks.
 */
static int gather(struct prof_stream *stream, struct prof_bytes *chunks,
		  bool save)
{
	struct prof_core *core = &stream->core;
	uint32_t failures = 0, unread = 0;
	int err = 0;

	prof_lock_take(&stream->inspector.lock, PROF_FOREVER);
	for (uint32_t i = 0;
	     !err && i < prof_get(&core->nr_bufs) && may_read(stream);) {
		struct prof_preview preview;
		int ret = prof_preview_take(core, i, &preview);

		if (ret > 0)
			ret = encode(stream, &preview, 0, chunks);
		if (ret < 0 && ++failures < MAX_FAILURES)
			continue;
		if (ret < 0 && ++unread == MAX_FAILURES)
			break;
		failures = 0;
		i++;
		if (chunks->failed) {
			err = prof_fail(-ENOMEM,
					"out of memory for the buffers that were not published");
		} else if (save && chunks->size) {
			err = prof_sink_chunks(stream->sink, chunks);
			prof_sink_work(stream->sink);
		}
	}
	prof_lock_give(&stream->inspector.lock);
	if (unread)
		prof_core_warn(core,
			       "the link fails: records that were not published are missing from the %s",
			       save ? "capture" : "dump");
	return err;
}

/* For a dump, before it takes the flight recorder. */
int prof_partials_gather(struct prof_stream *stream, struct prof_bytes *chunks)
{
	return gather(stream, chunks, false);
}

/* For a close, once every run has been ended. Only an unknown one leaves any. */
int prof_partials_save(struct prof_stream *stream)
{
	struct prof_bytes chunks = { .id = stream->core.layout.id };
	int err = 0;

	if (prof_sink_path(stream->sink) &&
	    stream->core.stats->runs_ended[PROF_VERDICT_UNKNOWN])
		err = gather(stream, &chunks, true);
	prof_bytes_free(&chunks);
	return err;
}
