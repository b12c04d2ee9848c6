// SPDX-License-Identifier: MIT
/* Single buffers' journeys, from stamp rings into a capture. */
#include <inttypes.h>
#include <stdlib.h>

#include <profring/capture.h>

#include "analysis/error.h"
#include "analysis/join.h"

#define JOURNEYS_KIND "stages"
#define BATCH 1024
#define CUTS PROF_MAX_QUEUES /* they have rows as a queue does */
#define ROWS 64

/* One stage of one buffer, or of one cut. */
struct stage_record {
	uint64_t start;
	uint64_t end;
	uint64_t stream;
	uint64_t position; /* in the ready ring, or the cut's number */
	uint32_t queue;
	uint32_t stage; /* the point at its end */
	uint32_t track;
	uint32_t reserved;
};

#define FIELD(member, type, role, names)                                       \
	{                                                                      \
#member, type, offsetof(struct stage_record, member), role, 0, \
			NULL, names                                            \
	}

static const struct prof_field fields[] = {
	FIELD(start, PROF_U64, PROF_ROLE_TIME, NULL),
	FIELD(end, PROF_U64, PROF_ROLE_END, NULL),
	FIELD(stream, PROF_U64, PROF_ROLE_NONE, NULL),
	FIELD(position, PROF_U64, PROF_ROLE_NONE, NULL),
	FIELD(queue, PROF_U32, PROF_ROLE_NONE, NULL),
	FIELD(stage, PROF_U32, PROF_ROLE_NAME, "stage"),
	FIELD(track, PROF_U32, PROF_ROLE_TRACK, "journey"),
};

struct output {
	uint64_t stream;
	const char *path;
	struct prof_writer *writer; /* opened at the first journey */
	uint64_t row_ends[CUTS + 1][ROWS]; /* 0 for a row not used yet */
	uint64_t seq;
	uint32_t count;
	struct stage_record records[BATCH];
};

static int open_output(struct output *output)
{
	static const struct prof_kind kind = {
		.name = JOURNEYS_KIND,
		.fields = fields,
		.nr_fields = ARRAY_SIZE(fields),
		.record_size = sizeof(struct stage_record),
	};
	const struct prof_capture_stream stream = {
		.size = sizeof(stream),
		.kinds = &kind,
		.nr_kinds = 1,
		.flags = PROF_CAPTURE_AUXILIARY,
		.device = JOURNEYS_KIND,
		.clock = PROF_CLOCK_MONOTONIC,
	};
	unsigned int point;
	int err;

	err = prof_writer_open(output->path, PROF_WRITER_APPEND, &stream,
			       &output->writer);
	for (point = 0; !err && point < PROF_JOURNEY_POINTS; point++)
		if (prof_stage_name(point))
			err = prof_writer_name(output->writer, "stage", point,
					       prof_stage_name(point));
	return err;
}

static int flush(struct output *output)
{
	const struct prof_buffer buffer = {
		.records = output->records,
		.count = output->count,
		.seq = output->seq++,
		.published = output->records[0].start,
	};

	output->count = 0;
	return buffer.count ? prof_writer_buffer(output->writer, &buffer) : 0;
}

/*
 * A journey lies whole on the first of its queue's rows that is free. Past the
 * last row they overlap, which exports see to. Returns the track, or an errno.
 */
static int choose_track(struct output *output, const struct journey *journey)
{
	uint64_t start = UINT64_MAX, end = 0, *ends;
	unsigned int point, row, queue = journey->queue;
	char name[32];
	int err = 0;

	for (point = 0; point < PROF_JOURNEY_POINTS; point++) {
		uint64_t ns = journey->ns[point];

		start = ns && ns < start ? ns : start;
		end = ns > end ? ns : end;
		queue = ns && point >= PROF_POINT_CUT_BEGIN ? CUTS : queue;
	}
	ends = output->row_ends[queue];
	for (row = 0; row < ROWS - 1 && ends[row] > start; row++)
		;
	if (!ends[row]) {
		if (queue == CUTS)
			snprintf(name, sizeof(name), "cuts, row %u", row);
		else
			snprintf(name, sizeof(name), "queue %u, row %u", queue,
				 row);
		err = prof_writer_name(output->writer, "journey",
				       queue * ROWS + row, name);
	}
	ends[row] = end;
	return err ?: (int)(queue * ROWS + row);
}

static int write_journey(const struct journey *journey, void *arg)
{
	struct output *output = arg;
	unsigned int point;
	int track, err;

	if (journey->stream != output->stream ||
	    journey->queue >= PROF_MAX_QUEUES)
		return 0;
	err = output->writer ? 0 : open_output(output);
	track = err ?: choose_track(output, journey);
	if (track < 0)
		return track;

	for (point = 0; !err && point < PROF_JOURNEY_POINTS; point++) {
		uint64_t ns, start = prof_stage_start(journey->ns, point);

		if (!journey_stage(journey, point, &ns))
			continue;
		output->records[output->count++] = (struct stage_record){
			.start = start,
			.end = start + ns,
			.stream = journey->stream,
			.position = journey->number,
			.queue = journey->queue,
			.stage = point,
			.track = track,
		};
		if (output->count == BATCH)
			err = flush(output);
	}
	return err;
}

int prof_join_save(struct prof_join *join, uint64_t stream, const char *path)
{
	struct output *output = calloc(1, sizeof(*output));
	int err;

	if (!output)
		return fail_errno(ENOMEM, "cannot save the stages");
	output->stream = stream;
	output->path = path;
	err = join_journeys(join, write_journey, output);
	if (output->writer) {
		err = err ?: flush(output);
		err = prof_writer_close(output->writer) ?: err;
	} else if (!err) {
		err = prof_fail(-ENODATA,
				"stream %" PRIu64 " stamped no buffer", stream);
	}
	free(output);
	return err;
}
