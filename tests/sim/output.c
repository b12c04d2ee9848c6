// SPDX-License-Identifier: MIT
/*
 * The real sink, over a file of our own, which takes the place of the library's.
 * Its writer works only when it has been woken, stalls in mid-write and fails.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "format/decode.h"
#include "sim.h"
#include "sink/output.h"

#define JOURNAL_SIZE 8192U

static struct output {
	struct prof_sink *sink;
	bool woken;
	bool working;
	uint64_t stalled_until;
	uint64_t full_until;
	void (*done)(struct prof_request *request,
		     int err); /* a buffer's own */
	const struct prof_buffer *posted[RIG_BUFFERS];
} output;

static struct request *request_of(const void *records)
{
	return sim.in_buffer[rig_buffer_at((const uint8_t *)records -
					   rig.link.base)];
}

static void take_buffer(const struct prof_buffer_head *head,
			const void *records)
{
	struct request *request = request_of(records);

	require(!request->written, "a buffer is written twice");
	require(head->buffer.lane == request->lane &&
			head->buffer.seq == request->seq &&
			head->buffer.count == request->count,
		"a buffer was reused before it was written");
	request->written = true;
	if (head->buffer.serial)
		sim.runs[head->buffer.serial - 1].in_file += request->count;
}

static void take_chunks(const struct iovec *part, bool fails)
{
	const struct prof_entry entry = { .part = { *part } };
	struct prof_ledger ledger;
	struct prof_frame frame;
	const uint8_t *chunk;
	struct sim_run *run;

	for (size_t at = 0; (chunk = prof_entry_next(&entry, &at, &frame));) {
		struct prof_cursor cursor = {
			.at = chunk + sizeof(frame),
			.end = chunk + sizeof(frame) + frame.size,
		};

		if (frame.type == PROF_FRAME_BUFFER && !fails)
			take_buffer(part->iov_base, part[1].iov_base);
		if (frame.type != PROF_FRAME_RUN_END)
			continue;
		prof_get_ledger(&cursor, &ledger);
		run = &sim.runs[ledger.serial - 1];
		require(ledger.counts.delivered == run->in_file,
			"the file has not what the ledger of run %" PRIu64
			" calls delivered",
			ledger.serial);
		run->ledger_offered = true;
	}
}

int prof_file_write(struct prof_file *file, const struct iovec *parts,
		    int count)
{
	bool fails;

	for (uint32_t n = sim.guard ? 0 : below(4); n; n--)
		rig_interrupt();
	fails = !sim.guard && (rig.now < output.full_until || one_in(32));
	trace("a write of %d parts %s", count, fails ? "fails" : "lands");
	sim_seen[SIM_SAW_FAILED_WRITE] += fails;
	for (int i = 0; i < count; i++) {
		const struct prof_frame *frame = parts[i].iov_base;

		take_chunks(&parts[i], fails);
		i += frame->type == PROF_FRAME_BUFFER; /* its records */
	}
	return fails ? -ENOSPC : 0;
}

int prof_file_adopt(int fd, const char *path, uint32_t flags,
		    struct prof_file **out)
{
	*out = (struct prof_file *)&output;
	return 0;
}

const char *prof_file_path(const struct prof_file *file)
{
	return "simulated";
}

bool prof_file_regular(const struct prof_file *file)
{
	return true;
}

bool prof_file_truncated(const struct prof_file *file)
{
	return false;
}

int prof_file_bytes(struct prof_file *file, const struct prof_bytes *bytes)
{
	return 0;
}

int prof_file_close(struct prof_file *file)
{
	return 0;
}

/* The rest of a file's calls are for segments, forks and failures to open. */
static int unused(void)
{
	sim_fail("the sink makes a call that its file lacks");
}

int prof_file_open(const char *path, uint32_t flags, struct prof_file **out)
{
	return unused();
}

int prof_file_rename(struct prof_file *file, const char *path)
{
	return unused();
}

int prof_file_restart(struct prof_file *file, const struct prof_bytes *first)
{
	return unused();
}

uint64_t prof_file_size(const struct prof_file *file)
{
	return unused();
}

void prof_file_cancel(struct prof_file *file)
{
	unused();
}

void prof_file_disown(struct prof_file *file)
{
	unused();
}

static void wake(void *context)
{
	rig_interrupt();
	output.woken = true;
}

void output_open(void)
{
	static PROF_LINE uint8_t journal[JOURNAL_SIZE];
	static struct prof_kind kinds[RIG_KINDS];
	static struct prof_layout layout;
	const struct prof_sink_config config = {
		.layout = &layout,
		.kinds = kinds,
		.journal = memset(journal, 0, sizeof(journal)),
		.output.path = "simulated",
		.wake = wake,
	};

	memset(&output, 0, sizeof(output));
	if (!rig.core.has_output)
		return;
	layout = *rig.layout;
	layout.shape.journal_size = JOURNAL_SIZE;
	require(!prof_sink_open(&config, &output.sink), "%s",
		prof_last_error());
}

void output_close(void)
{
	if (!output.sink)
		return;
	require(!prof_sink_work(output.sink), "the writer sleeps on its line");
	prof_sink_close(output.sink, 0);
}

void output_run_begin(const struct prof_run *run)
{
	if (output.sink)
		prof_sink_run_begin(output.sink, run->id, run->serial,
				    run->token, run->kinds);
}

void output_run_end(struct prof_run *run)
{
	struct prof_counts lanes[SIM_LANES];

	oracle_run_end(run);
	if (!output.sink)
		return;
	for (uint32_t i = 0; i < rig.layout->lanes; i++)
		prof_ledger_lane(&rig.core, run, i, &lanes[i]);
	prof_sink_run_end(output.sink, &run->ledger, lanes);
	wake(NULL);
}

static uint32_t index_of(const struct prof_buffer *buffer)
{
	return (const struct prof_buf *)buffer - rig.core.bufs;
}

static void buffer_done(struct prof_request *posted, int err)
{
	const struct prof_buffer *buffer = posted->buffer;
	struct request *request = request_of(buffer->records);

	require(request->written == !err, "the output misreports a write");
	record_collected(request, buffer, err);
	request->run->in_collectors -= !(buffer->flags & PROF_BUFFER_NO_RUN);
	output.posted[index_of(buffer)] = NULL;
	output.done(posted, err);
}

void output_post(struct prof_request *posted)
{
	if (posted->buffer) {
		output.done = posted->done;
		posted->done = buffer_done;
		output.posted[index_of(posted->buffer)] = posted->buffer;
	}
	prof_sink_post(output.sink, posted);
}

uint32_t output_held(const struct prof_buffer **held)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < sim.nr_held; i++)
		if (!output.posted[index_of(sim.held[i])])
			held[count++] = sim.held[i];
	for (uint32_t i = 0; output.sink && i < rig.core.nr_bufs; i++)
		if (output.posted[i])
			held[count++] = output.posted[i];
	return count;
}

/* A second worker, as a caller that will not wait is, must leave it to the first. */
bool output_work(void)
{
	bool nested = output.working;

	if (!output.woken)
		return false;
	output.woken = false;
	output.working = true;
	require(!prof_sink_work(output.sink) || !nested,
		"two threads write at once");
	output.working = nested;
	return true;
}

void act_output(void)
{
	uint64_t until;

	if (rig.now < output.stalled_until)
		return;
	until = rig.now + below(rig.core.stall_ns);
	if (one_in(24)) {
		trace("the output stalls until %" PRIu64, until);
		sim_seen[SIM_SAW_OUTPUT_STALL]++;
		output.stalled_until = until;
	} else if (one_in(48)) {
		trace("the disk is full until %" PRIu64, until);
		output.full_until = until;
	} else {
		output_work();
	}
}
