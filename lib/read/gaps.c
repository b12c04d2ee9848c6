// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli.h"
#include "export/lanes.h"

size_t run_index(const struct prof_reader *reader, uint32_t stream,
		 uint64_t serial)
{
	size_t low = 0, high = prof_reader_info(reader)->runs;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct prof_capture_run *run =
			prof_reader_run(reader, middle);

		if (run->stream == stream && run->ledger.serial == serial)
			return middle;
		if (run->stream == stream ? run->ledger.serial > serial :
					    run->stream > stream)
			high = middle;
		else
			low = middle + 1;
	}
	return SIZE_MAX;
}

struct lane *lanes_of(struct lanes *lanes, uint32_t stream)
{
	const struct prof_capture_stream *about =
		prof_reader_stream(lanes->reader, stream);
	struct lane *all;
	uint32_t i;

	if (!lanes->streams)
		lanes->streams =
			calloc(prof_reader_info(lanes->reader)->streams,
			       sizeof(void *));
	if (lanes->streams && lanes->streams[stream])
		return lanes->streams[stream];
	all = lanes->streams ? calloc(about->lanes, sizeof(*all)) : NULL;
	if (!all) {
		cli_errno(ENOMEM, "cannot follow the lanes");
		return NULL;
	}
	for (i = 0; i < about->lanes; i++)
		all[i].next_seq = about->start_index;
	lanes->streams[stream] = all;
	return all;
}

static void find_times(const struct prof_reader *reader, uint32_t stream,
		       const struct prof_buffer *buffer,
		       struct passage *passage)
{
	const char *records = buffer->records;
	size_t last = (size_t)(buffer->count - 1) * buffer->record_size;

	if (!buffer->count) {
		passage->first_ns =
			prof_reader_ns(reader, stream, buffer->published);
		passage->last_ns = passage->first_ns;
		return;
	}
	passage->first_ns = record_span(reader, stream, &passage->roles,
					records, buffer->published)
				    .start_ns;
	passage->last_ns = record_span(reader, stream, &passage->roles,
				       records + last, buffer->published)
				   .end_ns;
	passage->last_ns = MAX(passage->last_ns, passage->first_ns);
}

/* Whether the buffer goes on with a run that is known to lack none. */
static bool amid_whole_run(const struct prof_reader *reader, uint32_t stream,
			   const struct lane *lane,
			   const struct prof_buffer *buffer)
{
	const struct prof_capture_run *run;

	if (lane->now.serial != buffer->serial)
		return false;
	run = prof_reader_run(reader,
			      run_index(reader, stream, buffer->serial));
	return run && run->ledger.verdict == PROF_VERDICT_COMPLETE;
}

int lanes_pass(struct lanes *lanes, uint32_t stream,
	       const struct prof_buffer *buffer, struct passage *passage)
{
	const struct prof_capture_stream *about =
		prof_reader_stream(lanes->reader, stream);
	struct lane *lane = lanes_of(lanes, stream);

	if (!lane)
		return CLI_FAILED;
	lane += buffer->lane;
	roles_find(&passage->roles, &about->kinds[buffer->kind]);
	find_times(lanes->reader, stream, buffer, passage);

	passage->skipped = 0;
	passage->dropped = 0;
	passage->since_ns = passage->first_ns;
	/* Salvage finds buffers whose successors have told all that they would. */
	if (buffer->seq < lane->next_seq && lane->now.serial)
		return CLI_OK;

	if (buffer->seq > lane->next_seq &&
	    !(about->flags & PROF_CAPTURE_AUXILIARY) &&
	    !amid_whole_run(lanes->reader, stream, lane, buffer))
		passage->skipped = buffer->seq - lane->next_seq;
	lane->next_seq = MAX(lane->next_seq, buffer->seq + 1);

	if (lane->now.last_ns && lane->now.last_ns < passage->first_ns)
		passage->since_ns = lane->now.last_ns;
	if (lane->now.serial != buffer->serial) {
		lane->dropped = 0;
		lane->before = lane->now;
		lane->now =
			(struct stint){ buffer->serial, passage->first_ns, 0 };
	}
	if (buffer->serial)
		passage->dropped = buffer->dropped - lane->dropped;
	lane->dropped = buffer->dropped;
	lane->now.last_ns = MAX(lane->now.last_ns, passage->last_ns);
	return CLI_OK;
}

const struct stint *lane_stint(const struct lane *lane, uint64_t serial)
{
	if (lane->now.serial == serial)
		return &lane->now;
	return lane->before.serial == serial ? &lane->before : NULL;
}

void lanes_free(struct lanes *lanes)
{
	size_t i;

	if (!lanes->streams)
		return;
	for (i = 0; i < prof_reader_info(lanes->reader)->streams; i++)
		free(lanes->streams[i]);
	free(lanes->streams);
}
