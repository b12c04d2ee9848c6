// SPDX-License-Identifier: MIT
/* Makes events of records, by their schemas and with the help of tracks.c. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "output/marks.h"
#include "output/threads.h"
#include "output/trace.h"
#include "output/tracks.h"

/* Past this many, records stay on their lanes' tracks. */
#define MAX_TRACKS 65536
#define MAX_COUNTERS 64 /* of one field */
#define MAX_CHAINS 256 /* of one record and role */
#define ARRAY_TEXT_SIZE 1024

struct trace_state {
	struct export_job *job;
	const struct prof_reader *reader;
	struct timeline timeline;
	struct prof_lanes *lanes;
	struct flows *flows;
	struct tracks *tracks;
	uint64_t last_ns;
	uint64_t lost;

	/* Of the buffer in hand. */
	uint32_t stream;
	const struct prof_buffer *buffer;
	const struct prof_kind *kind;
	struct prof_roles roles;
	struct prof_records records;
	bool has_chains, has_counters;
	bool shows_run; /* it has one, and no field of that name */
	struct prof_gap gap;
	struct track *lane_track;
	struct track *chosen_track; /* by tracks.c, the last time */

	/* Of the record in hand. */
	uint32_t index;
	struct annotation annotations[EVENT_ANNOTATIONS];
	char arrays[PROF_MAX_FIELDS][ARRAY_TEXT_SIZE];
	char name[TRACE_TEXT_SIZE];
	uint64_t chains[2][MAX_CHAINS];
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
static struct prof_value shown_value(struct trace_state *state,
				     const struct prof_field *field,
				     const void *record)
{
	const char *name = field->names ?
				   prof_records_name(&state->records, field,
						     state->index) :
				   NULL;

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
static void annotate_fields(struct trace_state *state, const void *record,
			    const char *flaw, struct event *event)
{
	const struct prof_roles *roles = &state->roles;
	uint32_t i;

	for (i = 0; i < state->kind->nr_fields; i++) {
		const struct prof_field *field = &state->kind->fields[i];

		if (!flaw && (field == roles->time || field == roles->end ||
			      field == roles->duration || field == roles->name))
			continue;
		annotate(event, field->name,
			 prof_field_values(field) > 1 ?
				 array_text(state->arrays[i], field, record) :
				 shown_value(state, field, record));
	}
	if (state->shows_run)
		annotate(event, "run", value_uint(state->buffer->run));
	if (flaw)
		annotate(event, "flaw", value_text(flaw, SIZE_MAX));
}

/* A value's name or text, or else such as "function 7". */
static const char *label(struct trace_state *state, char *text,
			 const struct prof_field *field, const void *record)
{
	const char *name =
		prof_records_name(&state->records, field, state->index);
	char *end = text;

	if (name)
		return name;
	if (field->type != PROF_TEXT)
		end = stpcpy(stpcpy(text, field == state->roles.name ?
						  field->names ?: field->name :
						  field->name),
			     " ");
	value_format(end, 3 * PROF_MAX_LABEL + NUMBER_SIZE,
		     prof_field_value(field, record, 0));
	return text;
}

/* Such as "task 3" for a lane, or "copy engine 1" by a track field. */
static const char *place_of(struct trace_state *state, char *text,
			    const void *record)
{
	const struct prof_field *field = state->roles.track;

	if (field && state->timeline.nr_tracks < MAX_TRACKS)
		return label(state, text, field, record);
	number_format(text, value_uint(state->buffer->core));
	return text;
}

static struct track *track_of(struct trace_state *state, const void *record,
			      const char *chosen)
{
	char text[TRACE_TEXT_SIZE];

	if (chosen && state->timeline.nr_tracks < MAX_TRACKS) {
		if (!timeline_track_is(state->chosen_track, chosen))
			state->chosen_track = timeline_track(&state->timeline,
							     state->stream,
							     "%s", chosen);
		return state->chosen_track;
	}
	if (!state->lane_track || state->roles.track)
		state->lane_track =
			timeline_track(&state->timeline, state->stream, "%s %s",
				       state->kind->name,
				       place_of(state, text, record));
	return state->lane_track;
}

static void plot(struct trace_state *state, const struct prof_field *field,
		 const void *record, uint64_t ns)
{
	char text[TRACE_TEXT_SIZE], index[NUMBER_SIZE] = "";
	const char *place = place_of(state, text, record);
	uint32_t i;

	for (i = 0; i < prof_field_values(field) && i < MAX_COUNTERS; i++) {
		struct track *counter;

		if (field->count > 1)
			snprintf(index, sizeof(index), "[%u]", i);
		counter = timeline_counter(&state->timeline, state->stream,
					   "%s %s %s%s%s%s%s",
					   state->kind->name, place,
					   field->name, index,
					   field->unit ? " (" : "",
					   field->unit ?: "",
					   field->unit ? ")" : "");
		timeline_level(&state->timeline, counter, ns,
			       prof_field_value(field, record, i));
	}
}

static size_t find_chains(const struct prof_kind *kind, const void *record,
			  uint32_t role, uint64_t *ids)
{
	size_t count = 0;

	for (uint32_t i = 0; i < kind->nr_fields; i++) {
		const struct prof_field *field = &kind->fields[i];

		for (uint32_t n = 0;
		     field->role == role && field->type < PROF_F32 &&
		     n < prof_field_values(field) && count < MAX_CHAINS;
		     n++) {
			uint64_t id = prof_field_value(field, record, n).u;

			/* Apart from the ids of single arrows. */
			if (id)
				ids[count++] = id ^ 0x70726f6672696e67ULL;
		}
	}
	return count;
}

static void study_kind(struct trace_state *state)
{
	prof_roles_find(&state->roles, state->kind);
	state->shows_run = !(state->buffer->flags & PROF_BUFFER_NO_RUN);
	state->has_chains = false;
	state->has_counters = false;
	for (uint32_t i = 0; i < state->kind->nr_fields; i++) {
		const struct prof_field *field = &state->kind->fields[i];

		state->shows_run &= !!strcmp(field->name, "run");
		state->has_chains |= field->role == PROF_ROLE_FLOW ||
				     field->role == PROF_ROLE_FLOW_END;
		state->has_counters |= field->role == PROF_ROLE_COUNTER;
	}
}

static int trace_record(struct trace_state *state, const void *record)
{
	const struct prof_roles *roles = &state->roles;
	const struct prof_kind *kind = state->kind;
	const struct prof_interval span =
		prof_records_time(&state->records, state->index);
	struct event event = {
		.kind = kind->name,
		.category = kind->name,
		.name = roles->name ?
				label(state, state->name, roles->name, record) :
				kind->name,
		.start_ns = span.start_ns,
		.end_ns = span.end_ns,
		.flaw = span.flaw,
		.annotations = state->annotations,
	};
	struct track *track;
	size_t i;

	if (!export_wants_time(state->job, span.start_ns, span.end_ns))
		return 0;
	state->job->flawed += !!span.flaw;
	annotate_fields(state, record, span.flaw, &event);
	if (flows_find(state->flows, state->stream, state->buffer, record,
		       span.start_ns, &event.flows))
		return -ENOMEM;
	tracks_event(state->tracks, state->stream, state->buffer, record,
		     &event);
	track = track_of(state, record, event.track);
	if (state->has_chains && !span.estimated)
		event.chains = (struct flow_ids){
			state->chains[0],
			state->chains[1],
			find_chains(kind, record, PROF_ROLE_FLOW,
				    state->chains[0]),
			find_chains(kind, record, PROF_ROLE_FLOW_END,
				    state->chains[1]),
		};
	/* Chrome's format ties no arrow to an instant. */
	if (prof_roles_last(roles) || state->has_chains)
		timeline_slice(&state->timeline, track, &event);
	else
		timeline_instant(&state->timeline, track, &event);
	for (i = 0;
	     state->has_counters && !span.estimated && i < kind->nr_fields; i++)
		if (kind->fields[i].role == PROF_ROLE_COUNTER &&
		    kind->fields[i].type < PROF_TEXT &&
		    !(event.unknown >> i & 1))
			plot(state, &kind->fields[i], record, span.end_ns);
	return 0;
}

static int trace_status(const struct trace_state *state)
{
	if (state->timeline.failed)
		return fail_errno(ENOMEM, "cannot lay out the tracks");
	return state->job->output.file ? output_check(&state->job->output) : 0;
}

static int trace_buffer(void *context, uint32_t stream,
			const struct prof_buffer *buffer)
{
	struct trace_state *state = context;
	const char *record = buffer->records;
	int err = prof_lanes_advance(state->lanes, stream, buffer, &state->gap);
	int drawn;

	if (err)
		return err;
	state->last_ns = state->gap.last_ns;
	if (!export_wants(state->job, stream, buffer))
		return 0;
	state->stream = stream;
	state->buffer = buffer;
	state->kind =
		&prof_reader_stream(state->reader, stream)->kinds[buffer->kind];
	study_kind(state);
	state->lane_track = NULL;
	state->chosen_track = NULL;
	if (export_wants_time(state->job, state->gap.since_ns,
			      state->gap.first_ns))
		mark_gap(&state->timeline, stream, state->kind, buffer,
			 &state->gap);

	drawn = tracks_buffer(state->tracks, &state->timeline, stream, buffer);
	if (drawn < 0)
		return drawn;
	drawn |= prof_span_buffer(state->job->spans, stream, buffer) ||
		 stream_has_marks(prof_reader_stream(state->reader, stream));
	prof_records_start(&state->records, state->reader, stream, buffer);
	for (state->index = 0; !err && !drawn && state->index < buffer->count;
	     state->index++, record += buffer->record_size)
		err = trace_record(state, record);
	return err ?: trace_status(state);
}

static int trace_run(void *context, const struct prof_capture_run *run,
		     const struct prof_counts *counts)
{
	struct trace_state *state = context;

	if (!export_wants_ledger(state->job, run))
		return 0;
	state->lost += mark_run(&state->timeline, state->job, run, counts,
				state->lanes, state->last_ns);
	return trace_status(state);
}

static bool same_process(const struct prof_capture_stream *a,
			 const struct prof_capture_stream *b)
{
	return a->pid == b->pid && !strcmp(a->boot_id, b->boot_id) &&
	       !strcmp(a->host, b->host);
}

/* A process has its real pid, unless another has that, as on another host. */
static void choose_process(const struct trace_state *state, uint32_t index)
{
	const struct prof_capture_stream *stream =
		prof_reader_stream(state->reader, index);
	struct process *all = state->timeline.processes, *own = &all[index];
	bool taken = !stream->pid || stream->pid >= TRACE_MADE_UP_IDS;

	own->first = index;
	for (uint32_t i = 0; stream->pid && i < index; i++) {
		if (same_process(stream,
				 prof_reader_stream(state->reader, i)) &&
		    !(all[all[i].first].has_spans &&
		      stream_has_spans(stream))) {
			*own = all[i];
			break;
		}
		taken |= all[i].pid == stream->pid;
	}
	if (own->first == index)
		own->pid = taken ? TRACE_MADE_UP_IDS + index : stream->pid;
	own->guest = own->first != index &&
		     !(stream->flags & PROF_CAPTURE_AUXILIARY);
	all[own->first].has_spans |= stream_has_spans(stream);
}

static int name_processes(struct trace_state *state)
{
	struct timeline *timeline = &state->timeline;
	const struct prof_capture_stream *stream;
	char name[TRACE_TEXT_SIZE];
	uint32_t i;

	timeline->processes =
		calloc(prof_reader_info(state->reader)->streams + 1,
		       sizeof(*timeline->processes));
	if (!timeline->processes)
		return fail_errno(ENOMEM, "cannot start the export");
	for (i = 0; i < prof_reader_info(state->reader)->streams; i++) {
		struct row process = { .id = i + 1,
				       .process = i + 1,
				       .name = name };

		choose_process(state, i);
		stream = prof_reader_stream(state->reader,
					    timeline->processes[i].first);
		snprintf(name, sizeof(name), "%s (%s on %s, pid %" PRIu64 ")",
			 stream->program,
			 stream->flags & PROF_CAPTURE_AUXILIARY ?
				 stream->kinds[0].name :
				 stream->device,
			 stream->host, stream->pid);
		process.pid = timeline->processes[i].pid;
		timeline->ops->process(timeline->trace, &process);
	}
	timeline->last_id = i;
	return 0;
}

static int find_flows(struct trace_state *state)
{
	struct flows_left_out left_out;
	int err = flows_open(state->reader, &state->job->choice, &state->flows,
			     &left_out);

	if (!err && left_out.runs)
		export_note(state->job,
			    "runs left without flow arrows: %" PRIu64
			    ". An export draws %u, of runs with up to %u task and edge records; --run N picks a run",
			    left_out.runs, MAX_FLOWS, MAX_FLOW_RECORDS);
	if (!err && left_out.arrows)
		export_note(state->job,
			    "edges left without arrows, which would point back in time or number over %u: %" PRIu64,
			    MAX_FLOWS, left_out.arrows);
	return err;
}

int trace_write(struct export_job *job, const struct trace_ops *ops,
		void *trace)
{
	struct trace_state *state = calloc(1, sizeof(*state));
	const struct prof_walk walk = { sizeof(walk), trace_buffer, trace_run,
					state };
	int err;

	if (!state || prof_lanes_open(job->reader, &state->lanes)) {
		free(state);
		return fail_errno(ENOMEM, "cannot start the export");
	}
	state->job = job;
	state->reader = job->reader;
	state->timeline = (struct timeline){ .ops = ops, .trace = trace };

	err = name_processes(state);
	if (!err && !job->without_collectors)
		err = find_flows(state);
	err = err ?: tracks_open(job, &state->tracks);
	err = err ?: threads_draw(job, &state->timeline);
	err = err ?: prof_reader_walk(job->reader, &walk);
	tracks_close(state->tracks);
	flows_close(state->flows);
	if (!err) {
		ops->finish(trace, state->lost, export_verdict(job));
		err = trace_status(state);
	}
	timeline_free(&state->timeline);
	prof_lanes_close(state->lanes);
	free(state);
	return err;
}
