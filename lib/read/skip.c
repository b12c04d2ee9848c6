// SPDX-License-Identifier: MIT
/*
 * Reads a part of a large capture. The index then sees only the heads of buffers,
 * and afterwards those that the part may need are read and checked.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <profring/collectors.h>
#include <profring/gpu.h>
#include <profring/span_records.h>

#include "base/error.h"
#include "read/reader.h"

/* More than a good stamp can lie after its buffer's publishing. */
#define SLACK_NS 200000000ULL
#define ODD_CLOCK                                                             \
	(PROF_CAPTURE_UNPAIRED | PROF_CAPTURE_JUMPED | PROF_CAPTURE_WRAPPED | \
	 PROF_CAPTURE_ADRIFT)

/* How a kind's records in one run can be told to lie outside a stretch of time. */
enum order {
	INSEPARABLE, /* they cannot, nor can one run's be left out */
	BY_RUN, /* a run's make sense only all together */
	BY_END, /* one that is written later may have begun at any time */
	BY_START,
};

struct chooser {
	struct prof_reader *reader;
	uint64_t from_ns, to_ns; /* with slack */
	uint8_t (*orders)[PROF_MAX_KINDS];
	struct prof_map lanes; /* stream, lane: its last buffer, plus 1 */
};

int prof_skip_note(struct prof_reader *reader, uint32_t stream,
		   const struct reader_place *place, const void *head)
{
	struct reader_head *all =
		prof_array_grow(reader->heads, reader->nr_heads, sizeof(*all));

	if (!all)
		return -ENOMEM;
	reader->heads = all;
	all += reader->nr_heads++;
	*all = (struct reader_head){ .place = *place, .stream = stream };
	memcpy(&all->stored, head, sizeof(all->stored));
	return 0;
}

static enum order order_of(const struct prof_kind *kind)
{
	int collector = prof_collector_kind_of(kind);
	struct prof_roles roles;

	prof_roles_find(&roles, kind);
	if (collector > PROF_KIND_PMU || (!roles.time && !roles.end))
		return BY_RUN;
	/* A core runs one task at a time. */
	return !prof_roles_last(&roles) || collector == PROF_KIND_TASK ?
		       BY_START :
		       BY_END;
}

static void find_orders(const struct prof_capture_stream *stream,
			uint8_t *orders)
{
	/* A span may end in any later run. */
	if (prof_span_kinds_match(stream->kinds, stream->nr_kinds) ||
	    prof_gpu_kinds_match(stream->kinds, stream->nr_kinds))
		return;
	for (uint32_t i = 0; i < stream->nr_kinds; i++)
		orders[i] = order_of(&stream->kinds[i]);
}

static enum order head_order(const struct chooser *chooser,
			     const struct reader_head *head)
{
	const uint32_t *first_lane =
		chooser->reader->streams[head->stream].description.first_lane;
	uint32_t kind = 0;

	while (head->stored.lane >= first_lane[kind + 1])
		kind++;
	return chooser->orders[head->stream][kind];
}

static bool wants_run(const struct prof_reader *reader, uint64_t run)
{
	return !reader->options.nr_runs ||
	       prof_runs_include(reader->options.runs, reader->options.nr_runs,
				 run);
}

/*
 * In a run, a lane keeps a whole buffer on each side of the stretch, by which an
 * analysis knows that there was more. @before is the lane's last, or null.
 */
static void choose_by_time(const struct chooser *chooser,
			   struct reader_head *head, struct reader_head *before,
			   enum order order)
{
	const struct prof_reader *reader = chooser->reader;
	const uint64_t *index = prof_map_find(&reader->run_ids, head->stream,
					      head->stored.serial);
	const struct reader_run *run = index ? &reader->runs[*index] : NULL;
	bool follows = before && before->stored.serial == head->stored.serial;
	uint64_t ns;

	if (!run || run->begin_ns == PROF_UNKNOWN || !head->stored.published ||
	    prof_reader_stream(reader, head->stream)->flags & ODD_CLOCK)
		return;
	ns = prof_reader_ns(reader, head->stream, head->stored.published);
	if (ns < chooser->from_ns && follows && order >= BY_END)
		before->skipped = true;
	if (run->end_ns != PROF_UNKNOWN &&
	    prof_reader_time(reader, head->stream, run->end_ns) <
		    chooser->from_ns)
		head->skipped = true;
	if (ns <= chooser->to_ns)
		return;
	head->late = before ? MIN(before->late + 1, 3) : 1;
	/* The last record of a run that hangs is what a report opens with. */
	if (head->late == 3 && follows && order == BY_START &&
	    run->end_ns != PROF_UNKNOWN)
		head->skipped = true;
	if (head->late > 1 && prof_reader_time(reader, head->stream,
					       run->begin_ns) > chooser->to_ns)
		head->skipped = true;
}

static int choose(struct chooser *chooser)
{
	struct prof_reader *reader = chooser->reader;

	for (size_t i = 0; i < reader->nr_heads; i++) {
		struct reader_head *head = &reader->heads[i], *before;
		enum order order = head_order(chooser, head);
		uint64_t *last = prof_map_insert(&chooser->lanes, head->stream,
						 head->stored.lane);

		if (!last)
			return prof_reader_no_memory();
		before = *last ? &reader->heads[*last - 1] : NULL;
		*last = i + 1;
		if (order == INSEPARABLE || !head->stored.serial)
			continue;
		head->skipped = !wants_run(reader, head->stored.run);
		if (chooser->from_ns || chooser->to_ns != UINT64_MAX)
			choose_by_time(chooser, head,
				       before && before->stored.seq <
							       head->stored.seq ?
					       before :
					       NULL,
				       order);
	}
	return 0;
}

static int place_stretch(struct chooser *chooser)
{
	const struct prof_reader_options *options = &chooser->reader->options;
	struct prof_extent all;
	int err;

	if (!options->from_ns && !options->to_ns)
		return 0;
	err = prof_reader_extent(chooser->reader, &all);
	if (err || all.first_ns > all.last_ns)
		return err;
	if (options->from_ns > SLACK_NS && options->from_ns < INT64_MAX)
		chooser->from_ns = all.first_ns + options->from_ns - SLACK_NS;
	if (options->to_ns && options->to_ns < INT64_MAX - SLACK_NS)
		chooser->to_ns = all.first_ns + options->to_ns + SLACK_NS;
	return 0;
}

/* Leaves only the heads of those that are skipped. */
static int check_chosen(struct prof_reader *reader)
{
	struct prof_scan scan = { 0 };
	struct prof_piece piece;
	size_t kept = 0;
	int err = 0;

	for (size_t i = 0; !err && i < reader->nr_heads; i++) {
		if (reader->heads[i].skipped)
			reader->heads[kept++] = reader->heads[i];
		else
			err = (i % 32 ? 0 : prof_reader_stopped(reader)) ?:
				      prof_reader_fetch(reader, &scan,
							&reader->heads[i].place,
							&piece);
	}
	prof_scan_close(&scan);
	reader->nr_heads = kept;
	reader->info.skipped_buffers = kept;
	return err;
}

/* A damaged head may have put a buffer into another run, or made one up. */
static bool heads_add_up(const struct prof_reader *reader)
{
	for (size_t i = 0; i < reader->info.runs; i++) {
		const struct reader_run *run = &reader->runs[i];
		uint64_t delivered = run->run.ledger.counts.delivered;

		if (run->run.flags & PROF_RUN_ENDED ?
			    run->found.records > delivered ||
				    (run->found.records < delivered &&
				     !reader->streams[run->run.stream]
					      .segmented) :
			    !run->run.ledger.kinds)
			return false;
	}
	return !reader->spoiled;
}

int prof_skip_settle(struct prof_reader *reader)
{
	struct chooser chooser = { .reader = reader, .to_ns = UINT64_MAX };
	int err;

	if (!reader->nr_heads)
		return 0;
	if (!heads_add_up(reader))
		return -ESTALE;
	chooser.orders = calloc(reader->info.streams, sizeof(*chooser.orders));
	if (!chooser.orders)
		return prof_reader_no_memory();
	for (size_t i = 0; i < reader->info.streams; i++)
		find_orders(prof_reader_stream(reader, i), chooser.orders[i]);
	err = place_stretch(&chooser) ?: choose(&chooser);
	prof_map_free(&chooser.lanes);
	free(chooser.orders);
	return err ?: check_chosen(reader);
}

bool prof_skip_next(const struct prof_reader *reader, struct prof_pass *pass,
		    struct prof_piece *piece)
{
	const struct reader_head *head;

	if (pass->skipped == reader->nr_heads || !pass->open)
		return false;
	head = &reader->heads[pass->skipped];
	if (head->place.file != pass->file || head->place.inner ||
	    !prof_scan_skip(&pass->scan, head->place.offset, head->place.size))
		return false;
	pass->skipped++;
	*piece = (struct prof_piece){
		.offset = head->place.offset,
		.size = head->place.size,
		.head_only = true,
		.frame = { .type = PROF_FRAME_BUFFER,
			   .stream =
				   prof_reader_stream(reader, head->stream)->id,
			   .size = head->place.size - sizeof(piece->frame) },
		.payload = (const uint8_t *)&head->stored,
	};
	return true;
}

bool prof_skip_found(const struct prof_reader *reader, struct prof_pass *pass,
		     const struct prof_piece *piece)
{
	const struct reader_place *place;

	if (pass->skipped == reader->nr_heads)
		return false;
	place = &reader->heads[pass->skipped].place;
	if (place->file != pass->file || place->offset != piece->offset ||
	    place->inner != piece->inner)
		return false;
	pass->skipped++;
	return true;
}
