// SPDX-License-Identifier: MIT
/* Makes events of records, by their schemas and with the plugins' help. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output/marks.h"
#include "output/threads.h"
#include "output/trace.h"

/* Past this many, records stay on their lanes' tracks. */
#define MAX_TRACKS 65536
#define MAX_COUNTERS 64 /* of one field */
#define MAX_PLUGINS 8
#define ARRAY_TEXT_SIZE 1024

/* The linker's bounds of what TIMELINE_PLUGIN() registered. */
extern const struct timeline_plugin *plugins[] asm("__start_timeline_plugins")
	__attribute__((__weak__));
extern const struct timeline_plugin *
	plugins_end[] asm("__stop_timeline_plugins") __attribute__((__weak__));

struct tracer {
	struct export_job *job;
	const struct prof_reader *reader;
	FILE *out;
	struct timeline timeline;
	struct prof_lanes *lanes;
	void *states[MAX_PLUGINS];
	size_t nr_plugins; /* that are open */
	uint64_t last_ns;
	uint64_t flawed; /* records */
	uint64_t lost;

	/* Of the buffer in hand. */
	uint32_t stream;
	const struct prof_buffer *buffer;
	const struct prof_kind *kind;
	struct prof_roles roles;
	struct prof_gap gap;
	struct track *lane_track;
	struct track *chosen_track; /* by a plugin, the last time */

	/* Of the record in hand. */
	struct annotation annotations[EVENT_ANNOTATIONS];
	char arrays[PROF_MAX_FIELDS][ARRAY_TEXT_SIZE];
	char name[TRACE_TEXT_SIZE];
};

static struct prof_value array_text(char *text, const struct prof_field *field,
				    const void *record)
{
	char *end = text;
	uint32_t i;

	for (i = 0; i < field->count; i++) {
		end = stpcpy(end, i ? ", " : "[");
		if (end - text > ARRAY_TEXT_SIZE - 2 * NUMBER_SIZE) {
			end = stpcpy(end, "...");
			break;
		}
		end = number_format(end, prof_field_value(field, record, i));
	}
	stpcpy(end, "]");
	return value_text(text, ARRAY_TEXT_SIZE);
}

/* The value's name, if it has one. */
static struct prof_value shown_value(const struct tracer *tracer,
				     const struct prof_field *field,
				     const void *record)
{
	const char *name =
		prof_field_name(tracer->reader, tracer->stream, field, record);

	return name ? value_text(name, SIZE_MAX) :
		      prof_field_value(field, record, 0);
}

static void annotate(struct event *event, const char *name,
		     struct prof_value value)
{
	event->annotations[event->nr_annotations++] =
		(struct annotation){ name, value };
}

/* Times and the name show as such. A flawed record shows all that it said. */
static void annotate_fields(struct tracer *tracer, const void *record,
			    const char *flaw, struct event *event)
{
	const struct prof_roles *roles = &tracer->roles;
	bool has_run = false;
	uint32_t i;

	for (i = 0; i < tracer->kind->nr_fields; i++) {
		const struct prof_field *field = &tracer->kind->fields[i];

		if (!flaw && (field == roles->time || field == roles->end ||
			      field == roles->duration || field == roles->name))
			continue;
		has_run |= !strcmp(field->name, "run");
		annotate(event, field->name,
			 prof_field_values(field) > 1 ?
				 array_text(tracer->arrays[i], field, record) :
				 shown_value(tracer, field, record));
	}
	if (!has_run && !(tracer->buffer->flags & PROF_BUFFER_NO_RUN))
		annotate(event, "run", value_uint(tracer->buffer->run));
	if (flaw)
		annotate(event, "flaw", value_text(flaw, SIZE_MAX));
}

/* A value's name or text, or else such as "function 7". */
static const char *label(const struct tracer *tracer, char *text,
			 const struct prof_field *field, const void *record)
{
	const char *name =
		prof_field_name(tracer->reader, tracer->stream, field, record);
	char *end = text;

	if (name)
		return name;
	if (field->type != PROF_TEXT)
		end = stpcpy(stpcpy(text, field->name), " ");
	value_format(end, 3 * PROF_MAX_LABEL + NUMBER_SIZE,
		     prof_field_value(field, record, 0));
	return text;
}

/* Such as "task 3" for a lane, or "copy engine 1" by a track field. */
static const char *place_of(const struct tracer *tracer, char *text,
			    const void *record)
{
	const struct prof_field *field = tracer->roles.track;

	if (field && tracer->timeline.nr_tracks < MAX_TRACKS)
		return label(tracer, text, field, record);
	number_format(text, value_uint(tracer->buffer->core));
	return text;
}

static struct track *track_of(struct tracer *tracer, const void *record,
			      const char *chosen)
{
	char text[TRACE_TEXT_SIZE];

	if (chosen && tracer->timeline.nr_tracks < MAX_TRACKS) {
		if (!timeline_track_is(tracer->chosen_track, chosen))
			tracer->chosen_track = timeline_track(&tracer->timeline,
							      tracer->stream,
							      "%s", chosen);
		return tracer->chosen_track;
	}
	if (!tracer->lane_track || tracer->roles.track)
		tracer->lane_track =
			timeline_track(&tracer->timeline, tracer->stream,
				       "%s %s", tracer->kind->name,
				       place_of(tracer, text, record));
	return tracer->lane_track;
}

static void plot(struct tracer *tracer, const struct prof_field *field,
		 const void *record, uint64_t ns)
{
	char text[TRACE_TEXT_SIZE], index[NUMBER_SIZE] = "";
	const char *place = place_of(tracer, text, record);
	uint32_t i;

	for (i = 0; i < prof_field_values(field) && i < MAX_COUNTERS; i++) {
		struct track *counter;

		if (field->count > 1)
			snprintf(index, sizeof(index), "[%u]", i);
		counter = timeline_counter(&tracer->timeline, tracer->stream,
					   "%s %s %s%s%s%s%s",
					   tracer->kind->name, place,
					   field->name, index,
					   field->unit ? " (" : "",
					   field->unit ?: "",
					   field->unit ? ")" : "");
		timeline_level(&tracer->timeline, counter, ns,
			       prof_field_value(field, record, i));
	}
}

static void trace_record(struct tracer *tracer, const void *record)
{
	const struct prof_roles *roles = &tracer->roles;
	const struct prof_kind *kind = tracer->kind;
	const struct prof_interval span =
		prof_record_time(tracer->reader, tracer->stream, roles, record,
				 tracer->buffer->published);
	struct event event = {
		.category = kind->name,
		.name = roles->name ? label(tracer, tracer->name, roles->name,
					    record) :
				      kind->name,
		.start_ns = span.start_ns,
		.end_ns = span.end_ns,
		.annotations = tracer->annotations,
	};
	struct track *track;
	size_t i;

	tracer->flawed += !!span.flaw;
	annotate_fields(tracer, record, span.flaw, &event);
	for (i = 0; i < tracer->nr_plugins; i++)
		if (plugins[i]->event)
			plugins[i]->event(tracer->states[i], tracer->stream,
					  tracer->buffer, record, &event);
	track = track_of(tracer, record, event.track);
	if (prof_roles_last(roles))
		timeline_slice(&tracer->timeline, track, &event);
	else
		timeline_instant(&tracer->timeline, track, &event);
	for (i = 0; i < kind->nr_fields; i++)
		if (kind->fields[i].role == PROF_ROLE_COUNTER &&
		    kind->fields[i].type < PROF_TEXT &&
		    !(event.unknown >> i & 1))
			plot(tracer, &kind->fields[i], record, span.end_ns);
}

static int trace_status(const struct tracer *tracer)
{
	if (ferror(tracer->out))
		return cli_errno(errno, "cannot write %s", tracer->job->output);
	if (tracer->timeline.failed)
		return cli_errno(ENOMEM, "cannot lay out the tracks");
	return CLI_OK;
}

static int trace_buffer(void *context, uint32_t stream,
			const struct prof_buffer *buffer)
{
	struct tracer *tracer = context;
	const char *record = buffer->records;
	bool claimed = prof_span_buffer(tracer->job->spans, stream, buffer);
	size_t i;

	if (prof_lanes_advance(tracer->lanes, stream, buffer, &tracer->gap))
		return cli_error("%s", prof_last_error());
	tracer->last_ns = tracer->gap.last_ns;
	if (!export_wants(tracer->job, stream, buffer))
		return CLI_OK;
	tracer->stream = stream;
	tracer->buffer = buffer;
	tracer->kind =
		&prof_reader_stream(tracer->reader, stream)->kinds[buffer->kind];
	prof_roles_find(&tracer->roles, tracer->kind);
	tracer->lane_track = NULL;
	tracer->chosen_track = NULL;
	mark_gap(&tracer->timeline, stream, tracer->kind, buffer, &tracer->gap);

	for (i = 0; i < tracer->nr_plugins; i++)
		if (plugins[i]->buffer)
			claimed |= plugins[i]->buffer(tracer->states[i],
						      &tracer->timeline, stream,
						      buffer);
	for (i = 0; !claimed && i < buffer->count; i++)
		trace_record(tracer, record + i * buffer->record_size);
	return trace_status(tracer);
}

static int trace_run(void *context, const struct prof_capture_run *run,
		     const struct prof_counts *counts)
{
	struct tracer *tracer = context;

	if (!export_wants_run(tracer->job, run->ledger.run))
		return CLI_OK;
	tracer->lost += mark_run(&tracer->timeline, tracer->job, run, counts,
				 tracer->lanes, tracer->last_ns);
	return trace_status(tracer);
}

/* Two processes with one pid, as from two hosts, must not become one. */
static bool pid_is_taken(const struct tracer *tracer, uint32_t index)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(tracer->reader, index);

	for (uint32_t i = 0; i < index; i++) {
		const struct prof_capture_stream *other =
			prof_reader_stream(tracer->reader, i);

		if (tracer->timeline.pids[i] == stream->pid &&
		    (strcmp(other->boot_id, stream->boot_id) != 0 ||
		     strcmp(other->host, stream->host) != 0 ||
		     (stream_has_spans(other) && stream_has_spans(stream))))
			return true;
	}
	return false;
}

/* Where there are threads, a process has its real pid. */
static uint32_t choose_pid(const struct tracer *tracer, uint32_t index)
{
	uint64_t pid = prof_reader_stream(tracer->reader, index)->pid;

	if (!prof_span_reader_threads(tracer->job->spans))
		return index + 1;
	if (!pid || pid >= TRACE_MADE_UP_IDS || pid_is_taken(tracer, index))
		return TRACE_MADE_UP_IDS + index;
	return pid;
}

static int name_processes(struct tracer *tracer)
{
	struct timeline *timeline = &tracer->timeline;
	const struct prof_capture_stream *stream;
	char name[TRACE_TEXT_SIZE];
	uint32_t i;

	timeline->pids = calloc(prof_reader_info(tracer->reader)->streams + 1,
				sizeof(*timeline->pids));
	if (!timeline->pids)
		return cli_errno(ENOMEM, "cannot start the export");
	for (i = 0; (stream = prof_reader_stream(tracer->reader, i)); i++) {
		const struct row process = { .id = i + 1,
					     .process = i + 1,
					     .name = name,
					     .pid = choose_pid(tracer, i) };

		snprintf(name, sizeof(name), "%s (%s on %s, pid %" PRIu64 ")",
			 stream->program,
			 stream->flags & PROF_CAPTURE_AUXILIARY ?
				 stream->kinds[0].name :
				 stream->device,
			 stream->host, stream->pid);
		timeline->pids[i] = process.pid;
		timeline->ops->process(timeline->trace, &process);
	}
	timeline->last_id = i;
	return CLI_OK;
}

static int open_plugins(struct tracer *tracer)
{
	size_t count =
		((uintptr_t)plugins_end - (uintptr_t)plugins) / sizeof(void *);

	if (count > MAX_PLUGINS)
		return cli_error("more than %d timeline plugins", MAX_PLUGINS);
	for (; tracer->nr_plugins < count; tracer->nr_plugins++) {
		size_t i = tracer->nr_plugins;

		if (plugins[i]->open &&
		    plugins[i]->open(tracer->job, &tracer->states[i]))
			return CLI_FAILED;
	}
	return CLI_OK;
}

int trace_write(struct export_job *job, const struct trace_ops *ops,
		void *trace, FILE *out)
{
	struct tracer *tracer = calloc(1, sizeof(*tracer));
	const struct prof_walk walk = { sizeof(walk), trace_buffer, trace_run,
					tracer };
	int status;
	size_t i;

	if (!tracer || prof_lanes_open(job->input.reader, &tracer->lanes)) {
		free(tracer);
		return cli_errno(ENOMEM, "cannot start the export");
	}
	tracer->job = job;
	tracer->reader = job->input.reader;
	tracer->out = out;
	tracer->timeline = (struct timeline){ .ops = ops, .trace = trace };

	status = name_processes(tracer) ?: open_plugins(tracer);
	status = status ?: threads_draw(job, &tracer->timeline);
	status = status ?: input_walk(&job->input, &walk);
	for (i = 0; i < tracer->nr_plugins; i++)
		if (plugins[i]->close)
			plugins[i]->close(tracer->states[i], &tracer->timeline);
	if (!status) {
		ops->finish(trace, tracer->lost, export_verdict(job));
		status = trace_status(tracer);
	}
	if (!status && tracer->flawed)
		cli_note("%" PRIu64
			 " records end before their start or never: each is kept, with no length and a 'flaw'",
			 tracer->flawed);
	timeline_free(&tracer->timeline);
	prof_lanes_close(tracer->lanes);
	free(tracer);
	return status;
}
