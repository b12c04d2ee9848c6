// SPDX-License-Identifier: MIT
/*
 * Spans, GPU marks, a user's own kinds and loss, on the tracks that an export
 * gives them. The page is a third viewer of the trace, and keeps what lies in
 * its windows.
 */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "output/html/html.h"
#include "output/trace.h"

#define MOST_MARKS 2000000U
#define VALUE_SIZE 1024

/* A slice, an instant or a counter's sample. */
struct mark {
	uint64_t start, end;
	uint64_t number; /* in the order begun */
	union {
		size_t fields; /* where their text is */
		double level;
	};
	uint32_t label;
	uint16_t flags;
	bool linked;
};

struct lane {
	json_t *about;
	const char *type;
	bool hidden;
	DECLARE_ARRAY(marks, struct mark);
	DECLARE_ARRAY(open, struct mark);
};

/* A mark's part in a flow. */
struct passing {
	uint64_t flow, ns, mark;
	bool begins, ends;
};

struct events {
	const struct detail *detail;
	DECLARE_ARRAY(lanes, struct lane);
	struct prof_map tracks; /* track: its lane */
	json_t *labels;
	struct prof_map label_numbers; /* two hashes: its place, plus 1 */
	FILE *fields; /* a line for each mark, with tabs between its values */
	char *text;
	size_t text_size, written;
	DECLARE_ARRAY(passings, struct passing);
	struct prof_map gaps; /* track, run: records dropped in them, plus 1 */
	struct prof_map places; /* a linked mark: its lane and its place there */
	uint64_t numbered, kept, left_out;
	int err; /* the first */
};

static void fail_if(struct events *events, bool failed)
{
	if (failed && !events->err)
		events->err = no_memory();
}

static bool is_in_window(const struct events *events, uint64_t start,
			 uint64_t end)
{
	const struct prof_extent *at = events->detail->windows.at;
	size_t low = 0, high = events->detail->windows.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (at[middle].last_ns < start)
			low = middle + 1;
		else
			high = middle;
	}
	return low < events->detail->windows.count && at[low].first_ns <= end;
}

static struct lane *find_lane(const struct events *events, uint64_t track)
{
	const uint64_t *index = prof_map_find(&events->tracks, track, 0);

	return index && !events->err ? &events->lanes.at[*index] : NULL;
}

static json_t *title_json(const struct events *events, const struct row *row)
{
	const struct lane *parent = find_lane(events, row->parent);

	if (!row->thread)
		return text_json(row->name);
	if (!parent)
		return sentence_json("%s %u", row->name, row->thread);
	return sentence_json("%s: %s",
			     json_string_value(json_object_get(parent->about,
							       "name")),
			     row->name);
}

static void ignore_process(void *trace, const struct row *process)
{
}

static void add_row(void *trace, const struct row *row)
{
	struct events *events = trace;
	const struct prof_capture_stream *stream =
		prof_reader_stream(events->detail->report->reader,
				   row->process - 1);
	struct lane lane = { .type = row->counter ? "counter" : "events",
			     .hidden = stream->flags & PROF_CAPTURE_AUXILIARY };
	uint64_t *index;

	if (events->err || row->id != row->track)
		return;
	lane.about = json_pack("{sosI}", "name", title_json(events, row),
			       "stream", (json_int_t)row->process - 1);
	index = prof_map_insert(&events->tracks, row->track, 0);
	if (index)
		*index = events->lanes.count;
	fail_if(events,
		!lane.about || !index || array_push(&events->lanes, lane));
	if (events->err)
		json_decref(lane.about);
}

static const struct annotation *annotation_of(const struct event *event,
					      const char *name)
{
	for (size_t i = 0; i < event->nr_annotations; i++)
		if (!strcmp(event->annotations[i].name, name))
			return &event->annotations[i];
	return NULL;
}

/* Only a span has a category of its own, and only if it was given one. */
static const char *category_of(const struct event *event)
{
	if (!event->kind || !strcmp(event->category, event->kind) ||
	    !strcmp(event->category, PROF_SPANS_COLLECTOR))
		return NULL;
	return event->category;
}

static json_t *label_json(const struct event *event)
{
	const char *category = category_of(event);
	json_t *fields = json_array();

	for (size_t i = 0; i < event->nr_annotations; i++)
		list_add(&fields, text_json(event->annotations[i].name));
	return json_pack("{sosososo}", "kind",
			 event->kind ? text_json(event->kind) : json_null(),
			 "name", text_json(event->name), "category",
			 category ? text_json(category) : json_null(), "fields",
			 fields);
}

static uint64_t mix(uint64_t hash, const char *text)
{
	return (hash + prof_hash_text(text ?: "")) * 0x9e3779b97f4a7c15ULL;
}

/* Events share one if they have the same name, and fields of the same names. */
static uint32_t label_of(struct events *events, const struct event *event)
{
	uint64_t rest = mix(mix(0, event->kind), category_of(event)), *number;

	for (size_t i = 0; i < event->nr_annotations; i++)
		rest = mix(rest, event->annotations[i].name);
	number = prof_map_insert(&events->label_numbers,
				 prof_hash_text(event->name), rest);
	if (number && !*number) {
		list_add(&events->labels, label_json(event));
		*number = json_array_size(events->labels);
	}
	fail_if(events, !number || !events->labels);
	return number ? *number - 1 : 0;
}

static size_t keep_fields(struct events *events, const struct event *event)
{
	size_t at = events->written;
	char text[VALUE_SIZE];

	/* The first line is empty. */
	if (!event->nr_annotations)
		return 0;
	for (size_t i = 0; i < event->nr_annotations; i++) {
		char *end = value_format(text, sizeof(text) - 1,
					 event->annotations[i].value);

		for (char *c = text; c < end; c++)
			if (*c == '\t' || *c == '\n' || !*c)
				*c = ' ';
		*end++ = i + 1 < event->nr_annotations ? '\t' : '\n';
		events->written += fwrite(text, 1, end - text, events->fields);
	}
	return at;
}

static uint16_t flaw_flag(const char *flaw)
{
	return strcmp(flaw, MARK_NO_END) ? SLICE_UNTIMED : SLICE_OPEN;
}

static struct mark mark_of(struct events *events, const struct event *event)
{
	struct mark mark = { .start = event->start_ns,
			     .end = event->end_ns,
			     .number = ++events->numbered,
			     .fields = keep_fields(events, event),
			     .label = label_of(events, event) };

	if (event->flaw)
		mark.flags = flaw_flag(event->flaw);
	return mark;
}

static bool has_room(struct events *events, uint64_t start, uint64_t end)
{
	if (!is_in_window(events, start, end))
		return false;
	events->left_out += events->kept == MOST_MARKS;
	return events->kept < MOST_MARKS;
}

static void keep(struct events *events, struct lane *lane, struct mark mark)
{
	events->kept++;
	fail_if(events, array_push(&lane->marks, mark));
}

static void pass(struct events *events, struct mark *mark, uint64_t ns,
		 const struct flow_ids *ids, bool single)
{
	for (size_t i = 0; i < ids->nr_out + ids->nr_in; i++) {
		bool ends = i >= ids->nr_out;
		const struct passing passing = {
			ends ? ids->in[i - ids->nr_out] : ids->out[i], ns,
			mark->number, single && !ends, ends
		};

		mark->linked = true;
		if (events->passings.count < MOST_MARKS)
			fail_if(events, array_push(&events->passings, passing));
	}
}

/* Where a thread's flow begins or ends, it has a slice of no length. */
static void begin(struct events *events, struct lane *lane,
		  const struct event *event)
{
	struct mark mark = mark_of(events, event);

	if (event->flows.nr_in || event->flows.nr_out)
		mark.flags |= SLICE_INSTANT;
	if (is_in_window(events, event->start_ns, event->start_ns))
		pass(events, &mark, event->start_ns, &event->flows, true);
	fail_if(events, array_push(&lane->open, mark));
}

static void end(struct events *events, struct lane *lane, uint64_t ns)
{
	struct mark mark;

	if (!lane->open.count)
		return;
	mark = lane->open.at[--lane->open.count];
	mark.end = ns;
	if (has_room(events, mark.start, mark.end))
		keep(events, lane, mark);
}

static uint64_t count_of(const struct event *event, const char *name)
{
	const struct annotation *count = annotation_of(event, name);

	return count && count->value.type == PROF_VALUE_UINT ? count->value.u :
							       0;
}

/*
 * A lane's loss in a run is marked over all of it. But its gaps may explain it
 * all, and then that mark is not wanted; and with no gap, it came at the end.
 */
static bool narrow_loss(struct events *events, const struct row *row,
			struct event *event)
{
	uint64_t *gaps, dropped;

	if (!annotation_of(event, "records")) {
		gaps = prof_map_insert(&events->gaps, row->track,
				       event->serial);
		fail_if(events, !gaps);
		if (gaps)
			*gaps = (*gaps ?: 1) +
				count_of(event, "dropped_records");
		return true;
	}
	dropped = prof_map_take(&events->gaps, row->track, event->serial);
	if (!dropped && !count_of(event, "overwritten"))
		event->start_ns = MIN(event->recorded_ns, event->end_ns);
	return dropped != count_of(event, "records") + 1;
}

static void add_whole(struct events *events, struct lane *lane,
		      const struct row *row, struct event event, uint16_t flags)
{
	struct mark mark;

	if (!event.kind && !flags)
		lane->type = strcmp(event.category, "loss") ? "runs" : "loss";
	if ((!strcmp(lane->type, "loss") &&
	     !narrow_loss(events, row, &event)) ||
	    !has_room(events, event.start_ns, event.end_ns))
		return;
	mark = mark_of(events, &event);
	mark.flags |= flags;
	pass(events, &mark, event.start_ns, &event.chains, false);
	keep(events, lane, mark);
}

static void add_event(void *trace, const struct row *row,
		      enum trace_phase phase, const struct event *event)
{
	struct events *events = trace;
	struct lane *lane = find_lane(events, row->track);

	if (!lane || lane->hidden)
		return;
	if (phase == TRACE_BEGIN)
		begin(events, lane, event);
	else if (phase == TRACE_END)
		end(events, lane, event->end_ns);
	else if (phase == TRACE_SLICE)
		add_whole(events, lane, row, *event, 0);
	else if (!event->kind && lane->open.count &&
		 strcmp(event->name, MARK_NO_BEGINNING) != 0)
		lane->open.at[lane->open.count - 1].flags |=
			flaw_flag(event->name);
	else
		add_whole(events, lane, row, *event, SLICE_INSTANT);
}

static void add_level(void *trace, const struct row *row, uint64_t ns,
		      struct prof_value value)
{
	struct events *events = trace;
	struct lane *lane = find_lane(events, row->track);
	const struct mark mark = { ns, ns, ++events->numbered,
				   .level = value_real(value) };

	if (lane && !lane->hidden && isfinite(mark.level) &&
	    has_room(events, ns, ns))
		keep(events, lane, mark);
}

static void ignore_finish(void *trace, uint64_t lost, uint32_t verdict)
{
}

static int gather(struct events *events)
{
	static const struct trace_ops ops = { ignore_process, add_row,
					      add_event, add_level,
					      ignore_finish };
	const struct prof_report *report = events->detail->report;
	struct export_job job = { .reader = report->reader,
				  .choice = report->choice,
				  .without_collectors = true };
	int err;

	events->fields = open_memstream(&events->text, &events->text_size);
	if (!events->fields)
		return no_memory();
	events->written = fwrite("\n", 1, 1, events->fields);
	err = prof_span_reader_open(job.reader, &job.spans);
	err = err ?: trace_write(&job, &ops, events);
	prof_span_reader_close(job.spans);
	fail_if(events, ferror(events->fields) | fclose(events->fields));
	return err ?: events->err;
}

/* What encloses comes first. */
static int mark_order(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;
	int order = ORDER(a->start, b->start) ?: ORDER(b->end, a->end);

	return order ?: ORDER(a->number, b->number);
}

static json_t *fields_json(const struct events *events, const struct lane *lane)
{
	size_t size = 0;
	char *text, *end;
	json_t *string;

	array_for_each(mark, &lane->marks)
		size += strcspn(events->text + mark->fields, "\n") + 1;
	if (size == lane->marks.count)
		return json_null();
	text = malloc(size);
	if (!text)
		return NULL;
	end = text;
	array_for_each(mark, &lane->marks)
		end = memccpy(end, events->text + mark->fields, '\n',
			      text + size - end);
	string = json_stringn(text, size);
	free(text);
	return string;
}

static void put_levels(FILE *out, const struct lane *lane, uint64_t now)
{
	char number[NUMBER_SIZE];

	array_for_each(mark, &lane->marks)
		pack_change(out, &now, mark->start);
	fputs("\",\"values\":[", out);
	array_for_each(mark, &lane->marks) {
		number_format(number,
			      (struct prof_value){ .type = PROF_VALUE_REAL,
						   .real = mark->level,
						   .size = sizeof(double) });
		fprintf(out, "%s%s", mark == lane->marks.at ? "" : ",", number);
	}
	fputc(']', out);
}

static int put_slices(struct events *events, const struct lane *lane,
		      uint64_t index)
{
	uint64_t now = events->detail->origin, *place;
	FILE *out = events->detail->out;

	array_for_each(mark, &lane->marks) {
		pack_slice(out, &now, mark->start, mark->end, mark->label,
			   mark->flags);
		if (!mark->linked)
			continue;
		place = prof_map_insert(&events->places, mark->number, 0);
		if (!place)
			return no_memory();
		*place = index << 32 | (mark - lane->marks.at);
	}
	return html_put(out, "\",\"fields\":", fields_json(events, lane));
}

static int put_lanes(struct events *events)
{
	FILE *out = events->detail->out;
	uint64_t index = 0;
	int err = 0;

	array_for_each(lane, &events->lanes) {
		if (err || !lane->marks.count)
			continue;
		array_sort(&lane->marks, mark_order);
		object_set(&lane->about, "type", json_string(lane->type));
		err = html_put(out, index ? ",\n{\"about\":" : "\n{\"about\":",
			       json_incref(lane->about));
		fprintf(out, ",\"count\":%zu,\"data\":\"", lane->marks.count);
		if (!strcmp(lane->type, "counter"))
			put_levels(out, lane, events->detail->origin);
		else
			err = err ?: put_slices(events, lane, index);
		fputc('}', out);
		index++;
	}
	return err;
}

static int passing_order(const void *left, const void *right)
{
	const struct passing *a = left, *b = right;
	int order = ORDER(a->flow, b->flow) ?: ORDER(a->ns, b->ns);

	return order ?: ORDER(a->ends, b->ends);
}

static void put_flows(struct events *events)
{
	FILE *out = events->detail->out;

	array_sort(&events->passings, passing_order);
	for (size_t i = 1; i < events->passings.count; i++) {
		const struct passing *to = &events->passings.at[i],
				     *from = to - 1;
		const uint64_t *ends[] = {
			prof_map_find(&events->places, from->mark, 0),
			prof_map_find(&events->places, to->mark, 0)
		};

		if (from->flow != to->flow || from->ends || to->begins ||
		    !ends[0] || !ends[1] || ends[0] == ends[1])
			continue;
		for (size_t n = 0; n < ARRAY_SIZE(ends); n++) {
			pack(out, *ends[n] >> 32);
			pack(out, *ends[n] & UINT32_MAX);
		}
	}
}

static int put_events(struct events *events)
{
	FILE *out = events->detail->out;
	int err;

	html_begin_data(out, "events");
	err = html_put(out, "{\"left_out\":", count_json(events->left_out));
	err = err ?: html_put(out, ",\"labels\":", json_incref(events->labels));
	fputs(",\"tracks\":[", out);
	err = err ?: put_lanes(events);
	fputs("],\"flows\":\"", out);
	put_flows(events);
	fputs("\"}", out);
	html_end_data(out);
	return err;
}

int html_write_events(const struct detail *detail)
{
	struct events events = { .detail = detail, .labels = json_array() };
	int err = gather(&events) ?: put_events(&events);

	array_for_each(lane, &events.lanes) {
		json_decref(lane->about);
		free(lane->marks.at);
		free(lane->open.at);
	}
	free(events.lanes.at);
	free(events.passings.at);
	free(events.text);
	json_decref(events.labels);
	prof_map_free(&events.label_numbers);
	prof_map_free(&events.tracks);
	prof_map_free(&events.gaps);
	prof_map_free(&events.places);
	return err;
}
