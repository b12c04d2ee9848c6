// SPDX-License-Identifier: MIT
/*
 * The collectors on the timeline: tracks named for their threads, scopes as
 * nested slices, and levels and pmu as counters.
 */
#include <string.h>

#include "read/nest.h"
#include "analysis/source.h"
#include "output/tracks.h"

/* One lane of scopes. */
struct thread {
	struct prof_nest nest;
	struct timeline *timeline;
	struct track *track;
	const struct choice *choice;
	uint64_t run, serial;
	uint64_t now;
};

struct stream_tracks {
	struct source source;
	const struct choice *choice;
	struct thread *threads; /* null until it has scopes */
};

struct tracks {
	struct export_job *job;
	struct prof_records
		times; /* of the buffer in hand, as are the next two */
	int collector;
	uint64_t named; /* the number that @name is for, if any */
	char name[2 * NAME_SIZE]; /* of the last event's track */
	size_t nr_streams;
	struct stream_tracks streams[];
};

int tracks_open(struct export_job *job, struct tracks **out)
{
	size_t count = prof_reader_info(job->reader)->streams;
	struct tracks *tracks =
		calloc(1,
		       sizeof(*tracks) + count * sizeof(struct stream_tracks));

	if (!tracks)
		return no_memory();
	tracks->job = job;
	tracks->nr_streams = count;
	for (size_t i = 0; i < count; i++) {
		source_init(&tracks->streams[i].source, job->reader, i);
		tracks->streams[i].choice = &job->choice;
	}
	*out = tracks;
	return 0;
}

static void begin_scope(struct thread *thread, const char *name,
			const struct prof_scope_record *record)
{
	struct annotation annotations[] = {
		{ "run", value_uint(thread->run) },
		{ "file", value_text(record->file, PROF_SCOPE_TEXT) },
		{ "line", value_uint(record->line) },
		{ "depth", value_uint(record->depth) },
	};
	const struct event event = { .category = "scopes",
				     .name = name,
				     .start_ns = record->time,
				     .end_ns = record->time,
				     .annotations = annotations,
				     .nr_annotations =
					     ARRAY_SIZE(annotations) };

	timeline_begin(thread->timeline, thread->track, &event);
}

static void end_scope(void *context, const struct prof_scope_record *begin,
		      __u64 end, bool finished)
{
	const struct event mark = { .category = "scopes",
				    .name = MARK_NO_END,
				    .start_ns = end,
				    .end_ns = end };
	struct thread *thread = context;

	if (!choice_has_time(thread->choice, begin->time, end))
		return;
	/* Only its end tells that an earlier scope reaches the chosen time. */
	if (begin->time < thread->choice->from_ns)
		begin_scope(thread, strndupa(begin->name, PROF_SCOPE_TEXT),
			    begin);
	if (!finished)
		timeline_instant(thread->timeline, thread->track, &mark);
	timeline_end(thread->timeline, thread->track, end);
}

static void show_level(struct timeline *timeline, uint32_t stream,
		       const char *owner, const char *name,
		       const struct prof_scope_record *record)
{
	if (record->level != PROF_NO_VALUE)
		timeline_level(timeline,
			       timeline_counter(timeline, stream, "%s %s",
						owner, name),
			       record->time, value_uint(record->level));
}

static int show_scopes(struct tracks *tracks, struct stream_tracks *own,
		       struct timeline *timeline,
		       const struct prof_buffer *buffer)
{
	const struct source *source = &own->source;
	char owner[NAME_SIZE], cut[PROF_SCOPE_TEXT + 1] = "";
	const char *records = buffer->records;
	struct prof_scope_record record;
	struct thread *thread;

	if (!own->threads)
		own->threads = calloc(source_lanes(source, PROF_KIND_SCOPE),
				      sizeof(*thread));
	if (!own->threads)
		return no_memory();
	thread = &own->threads[buffer->core];
	if (thread->serial != buffer->serial)
		prof_nest_finish(&thread->nest);
	thread->serial = buffer->serial;
	thread->run = buffer->run;
	thread->choice = own->choice;
	thread->nest.closed = end_scope;
	thread->nest.context = thread;
	thread->timeline = timeline;
	thread->track =
		timeline_track(timeline, source->index, "%s scopes",
			       source_thread(source, buffer->core, owner));

	for (uint32_t i = 0; i < buffer->count; i++) {
		const char *name;

		memcpy(&record, records + i * sizeof(record), sizeof(record));
		memcpy(cut, record.name, PROF_SCOPE_TEXT);
		if (!prof_nest_time(&thread->nest, &tracks->times, &record)) {
			tracks->job->flawed++;
			continue;
		}
		/* A viewer sorts by time, which must not undo the nesting. */
		thread->now += time_between(thread->now, record.time);
		record.time = thread->now;
		if (prof_nest_feed(&thread->nest, &record))
			return -ENOMEM;
		if (!choice_has_time(own->choice, record.time, record.time))
			continue;
		name = thread->nest.whole_name ?: cut;
		if (record.event == PROF_SCOPE_BEGIN)
			begin_scope(thread, name, &record);
		else if (record.event == PROF_SCOPE_LEVEL)
			show_level(timeline, source->index, owner, name,
				   &record);
	}
	return 0;
}

static void show_count(const struct source *source, struct timeline *timeline,
		       const char *core, const char *name, uint64_t ns,
		       uint64_t count)
{
	if (count != PROF_NO_VALUE)
		timeline_level(timeline,
			       timeline_counter(timeline, source->index,
						"%s %s", core, name),
			       ns, value_uint(count));
}

static void show_pmu(struct tracks *tracks, struct stream_tracks *own,
		     struct timeline *timeline,
		     const struct prof_buffer *buffer)
{
	struct source *source = &own->source;
	const char *records = buffer->records;
	struct prof_pmu_record record;
	char core[NAME_SIZE], buf[NAME_SIZE];
	uint64_t ns;

	source_core(source, buffer->core, core);
	for (uint32_t i = 0; i < buffer->count; i++) {
		memcpy(&record, records + i * sizeof(record), sizeof(record));
		ns = prof_records_ns(&tracks->times, record.time);
		tracks->job->flawed += ns == PROF_UNKNOWN;
		if (ns == PROF_UNKNOWN || !choice_has_time(own->choice, ns, ns))
			continue;
		source->serial = buffer->serial;
		source->now_ns = ns;
		show_count(source, timeline, core, "cycles", ns, record.cycles);
		for (uint32_t n = 0;
		     n < record.counters && n < PROF_PMU_COUNTERS; n++)
			show_count(source, timeline, core,
				   source_name(source, PROF_NAMES_COUNTER, n,
					       buf),
				   ns, record.counter[n]);
	}
}

int tracks_buffer(struct tracks *tracks, struct timeline *timeline,
		  uint32_t stream, const struct prof_buffer *buffer)
{
	struct stream_tracks *own = &tracks->streams[stream];

	prof_records_start(&tracks->times, tracks->job->reader, stream, buffer);
	tracks->collector = source_collector(&own->source, buffer->kind);
	tracks->named = PROF_UNKNOWN;
	if (tracks->collector >= 0 && tracks->job->without_collectors)
		return 1;
	switch (tracks->collector) {
	case PROF_KIND_SCOPE:
		return show_scopes(tracks, own, timeline, buffer) ?: 1;
	case PROF_KIND_PMU:
		show_pmu(tracks, own, timeline, buffer);
		return 1;
	case PROF_KIND_DEP:
	case PROF_KIND_PAYLOAD:
		/* These have no time, and are shown only if asked for. */
		return !tracks->job->options.kind;
	default:
		return 0;
	}
}

/* A stream of spans has threads in place of cores. */
static void name_thread_track(struct tracks *tracks, uint32_t stream,
			      const struct prof_buffer *buffer,
			      struct event *event)
{
	const struct prof_span_reader *spans = tracks->job->spans;
	uint32_t thread = prof_span_lane_owner(spans, stream, buffer->core,
					       event->end_ns);
	const char *what = buffer->kind == PROF_SPAN_KIND_TASK ? "tasks" :
								 "submissions";

	if (thread)
		snprintf(tracks->name, sizeof(tracks->name), "%s of %.255s %u",
			 what,
			 prof_span_thread_name(spans, stream, thread, event->end_ns) ?:
				 "thread",
			 thread);
	else
		snprintf(tracks->name, sizeof(tracks->name),
			 "%s of other threads", what);
	event->track = tracks->name;
}

/* Of a phase or a dispatch: all ones is what the runtime did not know. */
static void hide_unknown(const struct prof_kind *kind, const void *record,
			 struct event *event)
{
	for (uint32_t i = 0; i < kind->nr_fields; i++) {
		const struct prof_field *field = &kind->fields[i];
		uint64_t none = field->type == PROF_U64 ? PROF_NO_VALUE :
							  PROF_NO_COUNT;

		if (prof_field_value(field, record, 0).u != none ||
		    (!field->unit && strcmp(field->name, "tasks") != 0))
			continue;
		event->unknown |= 1ULL << i;
		for (size_t n = 0; n < event->nr_annotations; n++)
			if (event->annotations[n].name == field->name)
				event->annotations[n].value =
					value_text("unknown", SIZE_MAX);
	}
}

void tracks_event(struct tracks *tracks, uint32_t stream,
		  const struct prof_buffer *buffer, const void *record,
		  struct event *event)
{
	static const char *const suffixes[PROF_COLLECTOR_KINDS] = {
		[PROF_KIND_TASK] = "",	   [PROF_KIND_DISPATCH] = " dispatches",
		[PROF_KIND_PHASE] = "",	   [PROF_KIND_SUBMIT] = "",
		[PROF_KIND_ARG] = " args",
	};
	const struct source *source = &tracks->streams[stream].source;
	int id = tracks->collector;
	uint32_t number = buffer->core;
	char core[NAME_SIZE];

	if (id < 0 || !suffixes[id])
		return;
	if (tracks->named == PROF_UNKNOWN && stream_has_spans(source->stream)) {
		name_thread_track(tracks, stream, buffer, event);
		return;
	}
	if (id == PROF_KIND_PHASE || id == PROF_KIND_DISPATCH)
		hide_unknown(&source->stream->kinds[buffer->kind], record,
			     event);
	if (id == PROF_KIND_DISPATCH)
		memcpy(&number,
		       (const char *)record +
			       offsetof(struct prof_dispatch_record, core),
		       sizeof(number));
	event->track = tracks->name;
	if (tracks->named == number)
		return;
	tracks->named = number;
	if (id == PROF_KIND_PHASE || id == PROF_KIND_SUBMIT)
		snprintf(tracks->name, sizeof(tracks->name), "%s %u",
			 id == PROF_KIND_PHASE ? "scheduler" : "orchestrator",
			 number);
	else
		snprintf(tracks->name, sizeof(tracks->name), "%s%s",
			 source_core(source, number, core), suffixes[id]);
}

void tracks_close(struct tracks *tracks)
{
	for (size_t i = 0; tracks && i < tracks->nr_streams; i++) {
		struct stream_tracks *own = &tracks->streams[i];
		uint32_t count = source_lanes(&own->source, PROF_KIND_SCOPE);

		for (uint32_t n = 0; own->threads && n < count; n++)
			prof_nest_finish(&own->threads[n].nest);
		free(own->threads);
	}
	free(tracks);
}
