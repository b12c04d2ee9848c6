// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include <profring/collectors.h>
#include <profring/gpu.h>
#include <profring/span_records.h>

#include "analysis/advice.h"
#include "analysis/ledger.h"

#define MODEST_POOL (512ULL << 20)
#define BUFFER_OVERHEAD 128 /* at least what a flight recorder adds to each */

struct loss {
	uint64_t records;
	uint64_t worst; /* in one lane and run */
	uint32_t worst_lane;
};

struct kind_use {
	struct loss loss[PROF_CAUSES];
	uint64_t peak; /* records of one lane in one run */
	double shortfall; /* the highest of produced over delivered */
};

struct stream_use {
	struct kind_use *kinds;
	double bytes; /* of all runs, in a flight recorder */
};

struct gathering {
	const struct prof_reader *reader;
	struct stream_use *streams;
};

struct advice {
	char text[512];
	const char *setting;
	json_t *from, *to;
};

/* Records in one buffer. */
static uint64_t capacity(const struct prof_kind *kind)
{
	const size_t header = sizeof(struct prof_buffer_header);

	if (kind->buffer_size < header + kind->record_size)
		return 1;
	return (kind->buffer_size - header) / kind->record_size;
}

static void add_lane(struct stream_use *stream, struct kind_use *use,
		     const struct prof_kind *kind, uint32_t core,
		     const struct prof_counts *counts)
{
	uint64_t produced = counts->delivered + prof_counts_lost(counts);
	uint64_t buffers = produced / capacity(kind) + !!produced;
	unsigned int cause;

	for (cause = 0; cause < PROF_CAUSES; cause++) {
		struct loss *loss = &use->loss[cause];
		uint64_t lost = counts->lost[cause];

		if (lost == PROF_UNKNOWN)
			continue;
		loss->records += lost;
		if (lost > loss->worst) {
			loss->worst = lost;
			loss->worst_lane = core;
		}
	}
	use->peak = MAX(use->peak, produced);
	use->shortfall =
		MAX(use->shortfall,
		    (double)produced / ((double)counts->delivered + 1));
	stream->bytes += (double)produced * kind->record_size +
			 (double)buffers * BUFFER_OVERHEAD;
}

static int add_run(void *context, const struct prof_capture_run *run,
		   const struct prof_counts *lanes)
{
	struct gathering *gathering = context;
	const struct prof_capture_stream *stream =
		prof_reader_stream(gathering->reader, run->stream);
	struct stream_use *use = &gathering->streams[run->stream];
	uint32_t kind, core;

	if (!use->kinds)
		use->kinds = calloc(stream->nr_kinds, sizeof(*use->kinds));
	if (!use->kinds)
		return fail_errno(ENOMEM, "cannot add up the losses");
	for (kind = 0; kind < stream->nr_kinds; kind++)
		for (core = 0; core < stream->kinds[kind].lanes; core++)
			add_lane(use, &use->kinds[kind], &stream->kinds[kind],
				 core, lanes++);
	return 0;
}

static uint64_t power_of_two(double least)
{
	uint64_t power = 1;

	while ((double)power < least && power < 1ULL << 62)
		power *= 2;
	return power;
}

static void raise_setting(struct advice *advice, const char *setting,
			  uint64_t from, uint64_t to, const char *why)
{
	advice->setting = setting;
	advice->from = count_json(from);
	advice->to = count_json(to);
	snprintf(advice->text, sizeof(advice->text),
		 "Raise %s from %" PRIu64 " to %" PRIu64 "%s", setting, from,
		 to, why);
}

static void advise_buffers(struct advice *advice, const struct prof_kind *kind,
			   const struct kind_use *use)
{
	uint64_t whole_run = use->peak / capacity(kind) + 1;
	uint64_t slots =
		power_of_two(MAX((double)whole_run, 2.0 * kind->slots));
	uint64_t buffers =
		MAX(slots * kind->lanes * 3 / 2, 2ULL * kind->buffers);
	char why[256];

	if (kind->policy == PROF_POLICY_BLOCK) {
		raise_setting(advice, "budget_ns", kind->budget_ns,
			      (kind->budget_ns ?: 1000000) *
				      power_of_two(MIN(2 * use->shortfall, 64)),
			      ", or make the collector faster: a lane spent all the time that it may wait.");
	} else if (slots <= PROF_MAX_FREE_SLOTS &&
		   buffers <= PROF_MAX_BUFFERS &&
		   buffers * kind->buffer_size <= MODEST_POOL) {
		snprintf(why, sizeof(why),
			 ", and slots from %u to %" PRIu64
			 ", which hold the busiest lane's whole run. Or set policy to block.",
			 kind->slots, slots);
		raise_setting(advice, "buffers", kind->buffers, buffers, why);
	} else {
		advice->setting = "policy";
		advice->from = json_string("drop");
		advice->to = json_string("block");
		snprintf(advice->text, sizeof(advice->text), "%s",
			 "Change policy from drop to block, or make the collector faster: no pool of modest size holds a run.");
	}
}

static void advise_ring(struct advice *advice,
			const struct prof_capture_stream *stream)
{
	uint32_t queues = stream->queues ?: 1, i;
	double held = 0;

	for (i = 0; i < stream->nr_kinds; i++) {
		uint64_t lanes =
			howmany((uint64_t)stream->kinds[i].lanes, queues);

		held += (double)lanes * stream->kinds[i].slots;
	}
	held = MAX(held, 2.0 * stream->ready_slots);
	if (held <= PROF_MAX_READY_SLOTS)
		raise_setting(advice, "ready_slots", stream->ready_slots,
			      power_of_two(held),
			      ": a queue's ring is smaller than its lanes.");
	else
		raise_setting(advice, "queues", queues,
			      MIN(2ULL * queues, PROF_MAX_QUEUES),
			      ": one ring cannot hold all of a queue's lanes.");
}

static const char *remedy(unsigned int cause)
{
	switch (cause) {
	case PROF_LOST_UNREADABLE:
		return "Check the link, which could not copy a payload. If it recovers by itself, raise stall_ns above its longest outage.";
	case PROF_LOST_UNSETTLED:
		return "Check the link, which left an acknowledgment in doubt. Once it answers, prof_stream_recover() restarts the queue.";
	case PROF_LOST_SINK_FAILED:
		return "Give output a disk with room, or mend the collector: a write or a callback failed.";
	default:
		return "No setting helps: the capture is damaged or partial, or the producer wrote a bad descriptor.";
	}
}

static json_t *loss_json(const struct gathering *gathering, uint32_t index,
			 uint32_t kind, unsigned int cause)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(gathering->reader, index);
	const struct stream_use *use = &gathering->streams[index];
	const struct loss *loss = &use->kinds[kind].loss[cause];
	const char *words = remedy(cause);
	struct advice advice = { .from = json_null(), .to = json_null() };

	if (cause == PROF_LOST_NO_BUFFER &&
	    prof_span_kinds_match(stream->kinds, stream->nr_kinds))
		words = "Record fewer spans, or write to a faster disk: a thread spent all the time that it may wait for a buffer.";
	else if (cause == PROF_LOST_NO_BUFFER &&
		 prof_gpu_kinds_match(stream->kinds, stream->nr_kinds))
		words = "Raise pool_bytes, sample fewer blocks or mark less often: the warps filled the device's pool faster than the host could empty it.";
	else if (cause == PROF_LOST_NO_BUFFER)
		advise_buffers(&advice, &stream->kinds[kind],
			       &use->kinds[kind]);
	else if (cause == PROF_LOST_UNACCOUNTED &&
		 prof_reader_info(gathering->reader)->intact &&
		 prof_collector_kind_of(&stream->kinds[kind]) >= 0)
		words = "Give each prof_trace_ helper a tracer of its own role: this lane counts its tracer's records of any kind that it has no lane for. To write on a core's behalf, see prof_tracer_init_kinds(). Otherwise a file is missing, or the producer wrote a bad descriptor.";
	else if (cause == PROF_LOST_RING_FULL)
		advise_ring(&advice, stream);
	else if (cause == PROF_LOST_OVERWRITTEN &&
		 stream->flags & PROF_CAPTURE_TRUNCATED)
		words = "They went when the file was truncated: read it with the copy that was made then. To bound the disk, record with --rotate and --keep.";
	else if (cause == PROF_LOST_OVERWRITTEN &&
		 (stream->dropped_segments || !stream->keep_bytes))
		words = "They were written to segments that are not here. Name those too, or raise the cap that dropped them (--keep, folder_bytes).";
	else if (cause == PROF_LOST_OVERWRITTEN)
		raise_setting(&advice, "keep_bytes", stream->keep_bytes,
			      power_of_two(MAX(use->bytes,
					       (double)stream->keep_bytes + 1)),
			      ", which holds all of these runs.");
	return json_pack("{s:I, s:o, s:s, s:o, s:I, s:s, s:s?, s:o, s:o}",
			 "stream_index", (json_int_t)index, "kind",
			 text_json(stream->kinds[kind].name), "cause",
			 prof_cause_name(cause), "records",
			 count_json(loss->records), "worst_lane",
			 (json_int_t)loss->worst_lane, "advice",
			 advice.setting ? advice.text : words, "setting",
			 advice.setting, "from", advice.from, "to", advice.to);
}

static void list_stream(const struct gathering *gathering, uint32_t index,
			json_t **losses)
{
	const struct kind_use *kinds = gathering->streams[index].kinds;
	uint32_t count = prof_reader_stream(gathering->reader, index)->nr_kinds;
	unsigned int kind, cause;

	for (kind = 0; kinds && kind < count; kind++)
		for (cause = 0; cause < PROF_CAUSES; cause++)
			if (kinds[kind].loss[cause].records)
				list_add(losses, loss_json(gathering, index,
							   kind, cause));
}

static bool any_loss(const struct prof_reader *reader)
{
	const struct prof_capture_run *run;
	size_t i;

	for (i = 0; (run = prof_reader_run(reader, i)); i++)
		if (ledger_loss(&run->ledger.counts))
			return true;
	return false;
}

int advice_gather(const struct prof_reader *reader, json_t **losses)
{
	size_t count = prof_reader_info(reader)->streams, i;
	struct gathering gathering = { .reader = reader };
	const struct prof_walk walk = { sizeof(walk), NULL, add_run,
					&gathering };
	int err;

	if (!any_loss(reader))
		return 0;
	gathering.streams = calloc(count, sizeof(*gathering.streams));
	if (!gathering.streams)
		return fail_errno(ENOMEM, "cannot add up the losses");
	err = prof_reader_walk(reader, &walk);
	for (i = 0; i < count; i++) {
		if (!err)
			list_stream(&gathering, i, losses);
		free(gathering.streams[i].kinds);
	}
	free(gathering.streams);
	return err;
}
