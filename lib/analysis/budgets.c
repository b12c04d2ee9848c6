// SPDX-License-Identifier: MIT
/* When did a kind that blocks first spend its budget, and drop? */
#include <stdlib.h>

#include "analysis/analysis.h"

/* A lane's last buffer in a run. */
struct mark {
	uint64_t serial;
	uint64_t published; /* on the timeline, or 0 */
};

struct lane {
	struct mark last,
		before; /* a run may be reported after the next has begun */
};

struct spending {
	const struct prof_capture_run *run; /* null if it never was spent */
	uint32_t core;
	uint64_t after_ns; /* from the run's beginning; may be unknown */
};

struct stream {
	struct lane *lanes;
	struct spending kinds[PROF_MAX_KINDS];
};

struct finder {
	const struct prof_reader *reader;
	struct stream *streams;
};

/* Threads that record spans wait by an allowance of their own. */
static bool has_budget(const struct prof_capture_stream *stream, uint32_t kind)
{
	return stream->kinds[kind].policy == PROF_POLICY_BLOCK &&
	       !stream_has_spans(stream) && !stream_has_marks(stream);
}

/* The lane began to wait in vain after the buffer that was @published, if any. */
static void note(struct finder *finder, const struct prof_capture_run *run,
		 uint32_t kind, uint32_t core, uint64_t published)
{
	struct spending *first = &finder->streams[run->stream].kinds[kind];
	uint64_t after_ns = PROF_UNKNOWN;

	if (published && run->begin_ns != PROF_UNKNOWN &&
	    !(prof_reader_stream(finder->reader, run->stream)->flags &
	      PROF_CAPTURE_UNPAIRED))
		after_ns = time_between(run->begin_ns, published);
	if (!first->run || run->ledger.serial < first->run->ledger.serial ||
	    (run == first->run && after_ns < first->after_ns))
		*first = (struct spending){ run, core, after_ns };
}

static int take_buffer(void *context, uint32_t index,
		       const struct prof_buffer *buffer)
{
	struct finder *finder = context;
	const struct prof_capture_stream *about =
		prof_reader_stream(finder->reader, index);
	struct stream *stream = &finder->streams[index];
	const struct prof_capture_run *run;
	struct prof_records records;
	struct lane *lane;
	uint64_t ns;

	if (!buffer->serial || !has_budget(about, buffer->kind))
		return 0;
	if (!stream->lanes)
		stream->lanes = calloc(about->lanes, sizeof(*lane));
	if (!stream->lanes)
		return no_memory();
	lane = &stream->lanes[buffer->lane];
	if (lane->last.serial != buffer->serial)
		*lane = (struct lane){ { buffer->serial, 0 }, lane->last };
	run = buffer->dropped ?
		      prof_reader_run(finder->reader,
				      prof_reader_run_index(finder->reader,
							    index,
							    buffer->serial)) :
		      NULL;
	if (run)
		note(finder, run, buffer->kind, buffer->core,
		     lane->last.published);
	/* Only the buffer before the first drop tells the time. */
	lane->last.published = 0;
	if (buffer->dropped || buffer->flags & PROF_BUFFER_SALVAGED ||
	    !buffer->published)
		return 0;
	prof_records_start(&records, finder->reader, index, buffer);
	ns = prof_records_ns(&records, buffer->published);
	lane->last.published = ns == PROF_UNKNOWN ? 0 : ns;
	return 0;
}

static uint64_t last_published(const struct stream *stream, uint32_t index,
			       uint64_t serial)
{
	const struct lane *lane = stream->lanes ? &stream->lanes[index] : NULL;

	if (lane && lane->last.serial == serial)
		return lane->last.published;
	return lane && lane->before.serial == serial ? lane->before.published :
						       0;
}

static bool has_dropped(const struct prof_counts *counts)
{
	return counts->produced != PROF_UNKNOWN &&
	       (counts->lost[PROF_LOST_NO_BUFFER] ||
		counts->lost[PROF_LOST_RING_FULL]);
}

/* What a lane dropped after its last buffer, only the ledger tells. */
static int take_run(void *context, const struct prof_capture_run *run,
		    const struct prof_counts *counts)
{
	struct finder *finder = context;
	const struct prof_capture_stream *about =
		prof_reader_stream(finder->reader, run->stream);
	uint32_t lane = 0;

	for (uint32_t kind = 0; kind < about->nr_kinds; kind++)
		for (uint32_t core = 0; core < about->kinds[kind].lanes;
		     core++, lane++)
			if (has_dropped(&counts[lane]) &&
			    has_budget(about, kind))
				note(finder, run, kind, core,
				     last_published(&finder->streams[run->stream],
						    lane, run->ledger.serial));
	return 0;
}

static bool any_may_be_spent(const struct prof_reader *reader)
{
	const struct prof_capture_run *run;

	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++) {
		const struct prof_capture_stream *stream =
			prof_reader_stream(reader, run->stream);
		const uint64_t *lost = run->ledger.counts.lost;

		for (uint32_t kind = 0; kind < stream->nr_kinds; kind++)
			if ((lost[PROF_LOST_NO_BUFFER] ||
			     lost[PROF_LOST_RING_FULL]) &&
			    has_budget(stream, kind))
				return true;
	}
	return false;
}

static void list_stream(json_t **list, const struct finder *finder,
			size_t index)
{
	const struct prof_capture_stream *about =
		prof_reader_stream(finder->reader, index);

	for (uint32_t i = 0; i < about->nr_kinds; i++) {
		const struct spending *first = &finder->streams[index].kinds[i];
		const struct prof_kind *kind = &about->kinds[i];

		if (first->run)
			list_add(list,
				 json_pack("{sI so so so so sI so}",
					   "stream_index", (json_int_t)index,
					   "kind", text_json(kind->name),
					   "budget_ns",
					   count_json(kind->budget_ns),
					   "period_ns",
					   count_json(kind->budget_period_ns ?:
							      PROF_UNKNOWN),
					   "run",
					   id_json(first->run->ledger.run),
					   "lane", (json_int_t)first->core,
					   "after_ns",
					   count_json(first->after_ns)));
	}
}

int budgets_attach(const struct prof_reader *reader, json_t **report)
{
	size_t count = prof_reader_info(reader)->streams;
	struct finder finder = { reader,
				 calloc(count + 1, sizeof(struct stream)) };
	const struct prof_walk walk = { sizeof(walk), take_buffer, take_run,
					&finder };
	json_t *list;
	int err;

	if (!finder.streams)
		return no_memory();
	err = any_may_be_spent(reader) ? prof_reader_walk(reader, &walk) : 0;
	list = json_array();
	for (size_t i = 0; i < count; i++) {
		list_stream(&list, &finder, i);
		free(finder.streams[i].lanes);
	}
	free(finder.streams);
	object_set(report, "spent_budgets", list);
	return err || *report ? err : no_memory();
}
