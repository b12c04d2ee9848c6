// SPDX-License-Identifier: MIT
/* Each run's tasks, phases, scopes and levels, with its graph and critical path. */
#include <inttypes.h>

#include "analysis/graph.h"
#include "analysis/loans.h"
#include "analysis/scopes.h"
#include "base/map.h"
#include "output/html/html.h"

/* Of a run, past which a browser could not hold its tracks. */
#define MOST_RECORDS 20000000U
/* A node's first inputs are packed as changes from those of the node before. */
#define RECENT_INPUTS 4U

struct writer {
	const struct detail *detail;
	FILE *out;
	/* The rest is of the run in hand. */
	struct recording *recording;
	struct graph graph;
	json_t *labels;
	struct prof_map label_numbers; /* collector, id: its place, plus 1 */
	size_t tracks;
	uint64_t count, now,
		node; /* the track's rows, last time and last node */
	int err; /* the first */
};

static void put(struct writer *writer, const char *before, json_t *value)
{
	int err = html_put(writer->out, before, value);

	writer->err = writer->err ?: err;
}

static uint64_t node_index(const struct writer *writer, uint64_t task)
{
	return graph_node(&writer->graph, task) - writer->graph.nodes.at;
}

static void put_node(struct writer *writer, uint64_t task)
{
	pack_change(writer->out, &writer->node, node_index(writer, task));
}

static json_t *kind_json(const struct writer *writer, uint32_t collector)
{
	const struct source *source = writer->recording->source;

	return text_json(source->stream->kinds[source->kind[collector]].name);
}

/* A scope has a @site. Other names come from a table, as in the summary. */
static json_t *label_json(const struct writer *writer, uint32_t collector,
			  uint64_t id, const struct site *site)
{
	json_t *label = json_pack("{sosn}", "kind",
				  kind_json(writer, collector), "category");

	if (site)
		object_merge(&label,
			     json_pack("{soso}", "name",
				       text_json(site_name(site)), "place",
				       sentence_json("%s:%u", site->file,
						     site->line)));
	else if (collector == PROF_KIND_SUBMIT)
		object_set(&label, "name", kind_json(writer, collector));
	else
		object_set(&label, "name",
			   source_name_json(writer->recording->source,
					    collector == PROF_KIND_TASK ?
						    PROF_NAMES_FUNCTION :
						    PROF_NAMES_PHASE,
					    id));
	return label;
}

static uint64_t label_of(struct writer *writer, uint32_t collector, uint64_t id,
			 const struct site *site)
{
	uint64_t *number =
		prof_map_insert(&writer->label_numbers, collector, id);

	if (!number) {
		writer->err = writer->err ?: no_memory();
		return 0;
	}
	if (!*number) {
		list_add(&writer->labels,
			 label_json(writer, collector, id, site));
		*number = json_array_size(writer->labels);
	}
	return *number - 1;
}

static void put_slice(struct writer *writer, uint64_t start, uint64_t end,
		      uint64_t label, uint32_t flags)
{
	pack_slice(writer->out, &writer->now, start, end, label, flags);
	writer->count++;
}

static void put_level(struct writer *writer, uint64_t ns, uint64_t level)
{
	pack_change(writer->out, &writer->now, ns);
	pack(writer->out, level);
	writer->count++;
}

static void end_track(struct writer *writer)
{
	if (writer->tracks)
		fprintf(writer->out, "\",\"count\":%" PRIu64 "}",
			writer->count);
}

/* Takes @about, which has the track's type and name. */
static void begin_track(struct writer *writer, uint32_t collector,
			uint32_t core, json_t *about)
{
	const struct recording *recording = writer->recording;

	end_track(writer);
	object_merge(&about, json_pack("{sIsosIsb}", "stream",
				       (json_int_t)recording->run->stream,
				       "kind", kind_json(writer, collector),
				       "lane", (json_int_t)core, "whole",
				       recording_lane_whole(recording,
							    collector, core)));
	put(writer,
	    writer->tracks++ ? ",\n{\"about\":" : "\n{\"about\":", about);
	fputs(",\"data\":\"", writer->out);
	writer->now = writer->detail->origin;
	writer->node = 0;
	writer->count = 0;
}

static json_t *titled(const char *type, json_t *name)
{
	return json_pack("{ssso}", "type", type, "name", name);
}

static void put_execution(struct writer *writer,
			  const struct execution *execution)
{
	put_slice(writer, execution->start, execution_end(execution),
		  label_of(writer, PROF_KIND_TASK, execution->function, NULL),
		  (execution->critical ? SLICE_CRITICAL : 0) |
			  (execution_untimed(execution) ? SLICE_UNTIMED : 0));
	put_node(writer, execution->task);
	pack_count(writer->out, execution_wait(execution));
}

/* A core that ran nothing is shown too. */
static void put_cores(struct writer *writer, struct recording *recording)
{
	const struct execution *at = recording->executions.at;
	uint32_t cores = recording_cores(recording);
	char name[NAME_SIZE];
	size_t next = 0;

	if (!(recording->on & KIND_BIT(TASK)))
		return;
	array_sort(&recording->executions, execution_by_core);
	for (uint32_t core = 0; core < cores; core++) {
		begin_track(writer, PROF_KIND_TASK, core,
			    titled("tasks",
				   text_json(source_core(recording->source,
							 core, name))));
		while (next < recording->executions.count &&
		       at[next].core == core)
			put_execution(writer, &at[next++]);
	}
}

static int phase_order(const void *left, const void *right)
{
	const struct phase *a = left, *b = right;
	int order = ORDER(a->core, b->core);

	return order ?: ORDER(a->record.start, b->record.start);
}

static void put_schedulers(struct writer *writer, struct recording *recording)
{
	array_sort(&recording->phases, phase_order);
	array_for_each(phase, &recording->phases) {
		const struct prof_phase_record *record = &phase->record;

		if (phase == recording->phases.at ||
		    phase[-1].core != phase->core)
			begin_track(writer, PROF_KIND_PHASE, phase->core,
				    titled("phases",
					   json_sprintf("scheduler %u",
							phase->core)));
		put_slice(writer, record->start, record->end,
			  label_of(writer, PROF_KIND_PHASE, record->phase,
				   NULL),
			  phase->untimed ? SLICE_UNTIMED : 0);
		pack_count(writer->out, record->tasks == PROF_NO_COUNT ?
						PROF_UNKNOWN :
						record->tasks);
	}
}

static int phase_end_order(const void *left, const void *right)
{
	const struct phase *a = left, *b = right;

	return ORDER(a->core, b->core) ?: ORDER(a->record.end, b->record.end);
}

/* A phase gives the depth of its queue as it ends. */
static void put_depths(struct writer *writer, struct recording *recording)
{
	const struct phase *last = NULL;

	array_sort(&recording->phases, phase_end_order);
	array_for_each(phase, &recording->phases) {
		if (phase->record.ready == PROF_NO_COUNT)
			continue;
		if (!last || last->core != phase->core)
			begin_track(writer, PROF_KIND_PHASE, phase->core,
				    json_pack("{ssssso}", "type", "levels",
					      "name", "ready tasks", "thread",
					      json_sprintf("scheduler %u",
							   phase->core)));
		put_level(writer, phase->record.end, phase->record.ready);
		last = phase;
	}
}

static int submit_order(const void *left, const void *right)
{
	const struct submit *a = left, *b = right;
	int order = ORDER(a->core, b->core);

	return order ?: ORDER(a->record.start, b->record.start);
}

static void put_orchestrators(struct writer *writer,
			      struct recording *recording)
{
	array_sort(&recording->submits, submit_order);
	array_for_each(submit, &recording->submits) {
		if (submit == recording->submits.at ||
		    submit[-1].core != submit->core)
			begin_track(writer, PROF_KIND_SUBMIT, submit->core,
				    titled("submits",
					   json_sprintf("orchestrator %u",
							submit->core)));
		put_slice(writer, submit->record.start, submit->record.end,
			  label_of(writer, PROF_KIND_SUBMIT, 0, NULL),
			  submit->untimed ? SLICE_UNTIMED : 0);
		put_node(writer, submit->record.task);
	}
}

static int span_order(const void *left, const void *right)
{
	const struct scope_span *a = left, *b = right;
	int order = ORDER(a->core, b->core) ?: ORDER(a->begin, b->begin);

	return order ?: ORDER(b->end, a->end);
}

static void put_spans(struct writer *writer, struct scopes *scopes)
{
	const struct source *source = writer->recording->source;
	char thread[NAME_SIZE];

	array_sort(&scopes->spans, span_order);
	array_for_each(span, &scopes->spans) {
		if (span == scopes->spans.at || span[-1].core != span->core)
			begin_track(writer, PROF_KIND_SCOPE, span->core,
				    titled("scopes",
					   sentence_json("%s scopes",
							 source_thread(source,
								       span->core,
								       thread))));
		put_slice(writer, span->begin, span->end,
			  label_of(writer, PROF_KIND_SCOPE, span->site->number,
				   span->site),
			  span->finished ? 0 : SLICE_OPEN);
	}
}

static int by_chart(const struct level *a, const struct level *b)
{
	int order = ORDER(a->resource->number, b->resource->number);

	return order ?: ORDER(a->core, b->core);
}

static int level_order(const void *left, const void *right)
{
	const struct level *a = left, *b = right;

	return by_chart(a, b) ?: ORDER(a->time, b->time);
}

static json_t *chart_json(const struct source *source,
			  const struct level *level)
{
	json_t *about = titled("levels", text_json(site_name(level->resource)));
	char thread[NAME_SIZE];

	object_set(&about, "thread",
		   text_json(source_thread(source, level->core, thread)));
	object_set(&about, "capacity", count_json(level->capacity));
	return about;
}

static void put_levels(struct writer *writer, struct scopes *scopes)
{
	array_sort(&scopes->levels, level_order);
	array_for_each(level, &scopes->levels) {
		if (level == scopes->levels.at || by_chart(level - 1, level))
			begin_track(writer, PROF_KIND_SCOPE, level->core,
				    chart_json(writer->recording->source,
					       level));
		put_level(writer, level->time, level->level);
	}
}

/* Each node's id and inputs. The graph has put the edges in the nodes' order. */
static void put_graph(struct writer *writer)
{
	const struct recording *recording = writer->recording;
	const struct prof_dep_record *deps = recording->deps.at;
	uint64_t id = 0, recent[RECENT_INPUTS] = {};
	size_t next = 0;

	fprintf(writer->out, "\"nodes\":%zu,\"edges\":%zu,\"graph\":\"",
		writer->graph.nodes.count, recording->deps.count);
	array_for_each(node, &writer->graph.nodes) {
		size_t inputs = 0;

		while (next + inputs < recording->deps.count &&
		       deps[next + inputs].task == node->task)
			inputs++;
		pack_id(writer->out, &id, node->task);
		pack(writer->out, inputs);
		for (size_t i = 0; i < inputs; i++)
			pack_change(writer->out, &recent[i % RECENT_INPUTS],
				    node_index(writer, deps[next++].after));
	}
	fputs("\",", writer->out);
}

static void put_path(struct writer *writer)
{
	struct path path = {};

	if (writer->recording->on & KIND_BIT(DEP) &&
	    graph_critical_path(&writer->graph, &path)) {
		writer->err = -ENOMEM;
		return;
	}
	writer->node = 0;
	fprintf(writer->out, "\"steps\":%zu,\"path\":\"", path.steps.count);
	array_for_each(step, &path.steps) {
		put_node(writer, step->node->task);
		pack_count(writer->out, step->data_ns);
		pack_count(writer->out, step->unsubmitted_ns);
		pack_count(writer->out, step->core_ns);
		pack_count(writer->out, step->compute_ns);
	}
	fputs("\",", writer->out);
	free(path.steps.at);
}

/* Dispatches are not drawn, so the longest is shown by its task. */
static json_t *longest_dispatch_json(const struct writer *writer)
{
	const struct execution *longest = NULL;

	array_for_each(execution, &writer->recording->executions)
		if (execution_latency(execution) != PROF_UNKNOWN &&
		    (!longest ||
		     execution_latency(execution) > execution_latency(longest)))
			longest = execution;
	return longest ? count_json(node_index(writer, longest->task)) :
			 json_null();
}

static void put_tracks(struct writer *writer, struct recording *recording)
{
	fputs(",\"tracks\":[", writer->out);
	writer->tracks = 0;
	put_cores(writer, recording);
	put_schedulers(writer, recording);
	put_orchestrators(writer, recording);
	if (recording->scopes)
		put_spans(writer, recording->scopes);
	put_depths(writer, recording);
	if (recording->scopes)
		put_levels(writer, recording->scopes);
	end_track(writer);
	fputc(']', writer->out);
}

/* The graph comes first, since the tracks reorder what its nodes point to. */
static int put_run(void *context, struct recording *recording)
{
	struct writer *writer = context;

	if (recording->too_large)
		return 0;
	if (loans_lend(writer->detail->report->loans, recording) ||
	    graph_init(&writer->graph, recording))
		return -ENOMEM;
	writer->recording = recording;
	writer->labels = json_array();
	html_begin_data(writer->out, "tracks-%zu", recording->index);
	fputc('{', writer->out);
	put_graph(writer);
	put_path(writer);
	put(writer, "\"longest_dispatch\":", longest_dispatch_json(writer));
	put_tracks(writer, recording);
	put(writer, ",\"labels\":", writer->labels);
	fputc('}', writer->out);
	html_end_data(writer->out);
	prof_map_free(&writer->label_numbers);
	writer->label_numbers = (struct prof_map){};
	graph_free(&writer->graph);
	return writer->err;
}

static bool is_wanted(void *context, size_t index)
{
	const struct writer *writer = context;

	return writer->detail->wanted[index];
}

int html_write_collectors(const struct detail *detail)
{
	const struct choice *choice = &detail->report->choice;
	struct writer writer = { .detail = detail, .out = detail->out };
	const struct recording_walk walk = {
		.kinds = GRAPH_KINDS | KIND_BIT(SCOPE),
		.choice = choice,
		.limit = choice_is_timed(choice) ? 0 : MOST_RECORDS,
		.admit = is_wanted,
		.visit = put_run,
		.context = &writer,
	};

	return recordings_walk(detail->report->reader, &walk);
}
