// SPDX-License-Identifier: MIT
/* Threads on the timeline: their spans, instants, counters and flows. */
#include <string.h>

#include "analysis/tally.h"
#include "output/threads.h"
#include "output/warps.h"

#define UNTIMED "time not known"

struct painter {
	struct export_job *job;
	struct timeline *timeline;
	const struct prof_span_item *item; /* in hand */
	uint32_t stream, thread, category; /* of @track */
	const char *thread_name; /* likewise */
	struct track *track;
	struct warp_painter warps;
};

static const char *name_of(const struct painter *painter, uint32_t id,
			   char buf[PROF_SPAN_LABEL_SIZE])
{
	return prof_span_label(painter->job->reader, painter->item->stream, id,
			       buf);
}

static struct track *thread_track(struct painter *painter)
{
	const struct prof_span_item *item = painter->item;
	char buf[PROF_SPAN_LABEL_SIZE];
	const char *name;

	if (item->warp.on_gpu)
		return warp_track(&painter->warps, painter->job,
				  painter->timeline, item);
	name = prof_span_thread_name(painter->job->spans, item->stream,
				     item->thread, item->start_ns);
	if (painter->track && painter->stream == item->stream &&
	    painter->thread_name == name && painter->thread == item->thread &&
	    painter->category == item->category)
		return painter->track;
	painter->stream = item->stream;
	painter->thread = item->thread;
	painter->thread_name = name;
	painter->category = item->category;
	painter->track =
		timeline_thread(painter->timeline, item->stream, item->thread,
				name,
				item->category ?
					name_of(painter, item->category, buf) :
					NULL);
	return painter->track;
}

static void draw_end(struct painter *painter, struct event *event)
{
	const struct prof_span_item *item = painter->item;

	event->kind = NULL;
	event->start_ns = item->end_ns;
	event->name = item->flags & PROF_SPAN_UNMATCHED ? MARK_NO_BEGINNING :
							  MARK_NO_END;
	if (item->flags == PROF_SPAN_UNTIMED)
		event->name = UNTIMED;
	if (item->flags)
		timeline_instant(painter->timeline, thread_track(painter),
				 event);
	if (!(item->flags & PROF_SPAN_UNMATCHED))
		timeline_end(painter->timeline, thread_track(painter),
			     item->end_ns);
}

static void draw_async(struct painter *painter, struct event event)
{
	const struct prof_span_item *item = painter->item;
	const char *thread = prof_span_thread_name(painter->job->spans,
						   item->stream, item->thread,
						   item->start_ns);
	struct annotation annotations[] = {
		{ "thread", value_uint(item->thread) },
		{ "thread_name", value_text(thread ?: "", SIZE_MAX) },
		{ "flaw",
		  value_text(item->flags == PROF_SPAN_UNTIMED ? UNTIMED :
								MARK_NO_END,
			     SIZE_MAX) },
	};

	if (item->flags & PROF_SPAN_UNMATCHED) {
		draw_end(painter, &event);
		return;
	}
	event.annotations = annotations;
	event.nr_annotations = ARRAY_SIZE(annotations) - !item->flags;
	event.flaw = item->flags ? annotations[2].value.data : NULL;
	timeline_slice(painter->timeline,
		       timeline_track(painter->timeline, item->stream,
				      "async %s", event.category),
		       &event);
}

/* A slice of no length, since Chrome's format ties no arrow to an instant. */
static void draw_flow(struct painter *painter, struct event event)
{
	const struct prof_span_item *item = painter->item;
	/* Apart from other processes' ids, and from those of the tasks' arrows. */
	uint64_t id = item->value ^ (item->stream + 1) * 0x9e3779b97f4a7c15ULL;

	event.flows.out = &id;
	event.flows.in = &id;
	event.flows.nr_out = item->type == PROF_SPAN_FLOW_BEGIN;
	event.flows.nr_in = item->type == PROF_SPAN_FLOW_END;
	timeline_begin(painter->timeline, thread_track(painter), &event);
	timeline_end(painter->timeline, thread_track(painter), event.start_ns);
}

static bool is_wanted(const char *kind, bool on_gpu)
{
	return !kind || !strcmp(kind, on_gpu ? PROF_GPU_KIND : "span") ||
	       !strcmp(kind,
		       on_gpu ? PROF_GPU_COLLECTOR : PROF_SPANS_COLLECTOR);
}

static int draw(void *context, const struct prof_span_item *item)
{
	char name[PROF_SPAN_LABEL_SIZE], category[PROF_SPAN_LABEL_SIZE];
	struct annotation annotations[WARP_ANNOTATIONS];
	struct painter *painter = context;
	struct timeline *timeline = painter->timeline;
	struct annotation flaw = { "flaw",
				   { .type = PROF_VALUE_TEXT,
				     .data = UNTIMED,
				     .size = sizeof(UNTIMED) - 1 } };
	struct event event = { .kind = TALLY_SPAN_KIND,
			       .start_ns = item->start_ns,
			       .end_ns = item->end_ns };

	if (!export_wants_run(painter->job, item->run) ||
	    !export_wants_time(painter->job, item->start_ns,
			       item->type == PROF_SPAN_BEGIN ? item->start_ns :
							       item->end_ns))
		return 0;
	if (!is_wanted(painter->job->options.kind, item->warp.on_gpu))
		return 0;
	if (item->warp.on_gpu) {
		event.annotations = annotations;
		event.nr_annotations = warp_annotate(item, annotations);
	}
	painter->item = item;
	painter->job->flawed += item->flags & PROF_SPAN_UNTIMED &&
				item->type != PROF_SPAN_BEGIN;
	event.name = name_of(painter, item->name, name);
	event.category = item->category ?
				 name_of(painter, item->category, category) :
				 PROF_SPANS_COLLECTOR;
	switch (item->type) {
	case PROF_SPAN_BEGIN:
		timeline_begin(timeline, thread_track(painter), &event);
		break;
	case PROF_SPAN_END:
		/* Only its end tells that an earlier span reaches the chosen time. */
		if (item->start_ns < painter->job->choice.from_ns)
			timeline_begin(timeline, thread_track(painter), &event);
		draw_end(painter, &event);
		break;
	case PROF_SPAN_INSTANT:
		event.annotations = &flaw;
		event.nr_annotations = !!item->flags;
		event.flaw = item->flags ? UNTIMED : NULL;
		timeline_instant(timeline, thread_track(painter), &event);
		break;
	case PROF_SPAN_COUNTER:
		if (item->flags)
			break;
		timeline_level(timeline,
			       timeline_counter(timeline, item->stream, "%s",
						event.name),
			       item->start_ns, span_level(item->value));
		break;
	case PROF_SPAN_ASYNC_END:
		draw_async(painter, event);
		break;
	case PROF_SPAN_FLOW_BEGIN:
	case PROF_SPAN_FLOW_END:
		draw_flow(painter, event);
		break;
	}
	return 0;
}

int threads_draw(struct export_job *job, struct timeline *timeline)
{
	struct painter painter = { .job = job, .timeline = timeline };

	if (!is_wanted(job->options.kind, false) &&
	    !is_wanted(job->options.kind, true))
		return 0;
	return prof_span_reader_walk(job->spans, draw, &painter);
}
