// SPDX-License-Identifier: MIT
/* Follows each lane through a walk, to tell when and where it lost records. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "read/reader.h"

struct lane {
	uint64_t next_seq;
	uint32_t dropped; /* as its last buffer told */
	struct prof_extent now;
	/* A run may end after its lanes have gone on. */
	struct prof_extent before;
};

struct prof_lanes {
	const struct prof_reader *reader;
	struct lane *streams[]; /* each made at its first buffer */
};

int prof_lanes_open(const struct prof_reader *reader, struct prof_lanes **out)
{
	*out = calloc(1, sizeof(**out) + reader->info.streams * sizeof(void *));
	if (!*out)
		return prof_reader_no_memory();
	(*out)->reader = reader;
	return 0;
}

void prof_lanes_close(struct prof_lanes *lanes)
{
	for (size_t i = 0; lanes && i < lanes->reader->info.streams; i++)
		free(lanes->streams[i]);
	free(lanes);
}

static struct lane *lanes_of(struct prof_lanes *lanes, uint32_t stream)
{
	const struct prof_capture_stream *about =
		prof_reader_stream(lanes->reader, stream);
	struct lane *all = lanes->streams[stream];

	if (all)
		return all;
	all = calloc(about->lanes, sizeof(*all));
	for (uint32_t i = 0; all && i < about->lanes; i++)
		all[i].next_seq = about->start_index;
	lanes->streams[stream] = all;
	return all;
}

/* Whether the buffer goes on with a run that is known to lack none. */
static bool amid_whole_run(const struct prof_reader *reader, uint32_t stream,
			   const struct lane *lane,
			   const struct prof_buffer *buffer)
{
	const struct prof_capture_run *run;

	if (lane->now.serial != buffer->serial)
		return false;
	run = prof_reader_run(reader, prof_reader_run_index(reader, stream,
							    buffer->serial));
	return run && run->ledger.verdict == PROF_VERDICT_COMPLETE;
}

int prof_lanes_advance(struct prof_lanes *lanes, uint32_t stream,
		       const struct prof_buffer *buffer, struct prof_gap *gap)
{
	const struct prof_capture_stream *about =
		prof_reader_stream(lanes->reader, stream);
	struct lane *lane = lanes_of(lanes, stream);
	struct prof_interval extent;

	if (!lane)
		return prof_reader_no_memory();
	lane += buffer->lane;
	extent = prof_buffer_extent(lanes->reader, stream, buffer);
	gap->first_ns = extent.start_ns;
	gap->last_ns = extent.end_ns;

	gap->skipped = 0;
	gap->dropped = 0;
	gap->since_ns = gap->first_ns;
	/* Salvage finds buffers whose successors have told all that they would. */
	if (buffer->seq < lane->next_seq && lane->now.serial)
		return 0;

	if (buffer->seq > lane->next_seq &&
	    !(about->flags & PROF_CAPTURE_AUXILIARY) &&
	    !amid_whole_run(lanes->reader, stream, lane, buffer))
		gap->skipped = buffer->seq - lane->next_seq;
	lane->next_seq = MAX(lane->next_seq, buffer->seq + 1);

	if (lane->now.last_ns && lane->now.last_ns < gap->first_ns)
		gap->since_ns = lane->now.last_ns;
	if (lane->now.serial != buffer->serial) {
		lane->dropped = 0;
		lane->before = lane->now;
		lane->now = (struct prof_extent){ buffer->serial, gap->first_ns,
						  0 };
	}
	if (buffer->serial)
		gap->dropped = buffer->dropped - lane->dropped;
	lane->dropped = buffer->dropped;
	lane->now.last_ns = MAX(lane->now.last_ns, gap->last_ns);
	return 0;
}

const struct prof_extent *prof_lanes_extent(const struct prof_lanes *lanes,
					    uint32_t stream, uint32_t lane,
					    uint64_t serial)
{
	const struct lane *own = lanes->streams[stream];

	if (!own)
		return NULL;
	own += lane;
	if (own->now.serial == serial || serial == PROF_UNKNOWN)
		return &own->now;
	return own->before.serial == serial ? &own->before : NULL;
}
