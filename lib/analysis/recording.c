// SPDX-License-Identifier: MIT
#include <string.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/args.h"
#include "analysis/bulk.h"
#include "analysis/scopes.h"

enum admission {
	UNSEEN,
	ADMITTED,
	REFUSED
};

struct loader {
	const struct prof_reader *reader;
	const struct recording_walk *walk;
	struct source *sources;
	struct prof_records times;
	struct recording **open; /* by run index */
	enum admission *admitted; /* likewise */
};

bool capture_has_collectors(const struct prof_reader *reader)
{
	const struct prof_capture_stream *stream;

	for (size_t i = 0; (stream = prof_reader_stream(reader, i)); i++) {
		struct source source;

		if (stream_has_spans(stream) &&
		    !stream->records[PROF_SPAN_KIND_TASK] &&
		    !stream->records[PROF_SPAN_KIND_SUBMIT] &&
		    !stream->records[PROF_SPAN_KIND_DEP])
			continue;
		source_init(&source, reader, i);
		for (uint32_t id = 0; id < PROF_COLLECTOR_KINDS; id++)
			if (source.kind[id] >= 0)
				return true;
	}
	return false;
}

static uint32_t kinds_on(const struct source *source,
			 const struct prof_capture_run *run)
{
	uint32_t kinds = 0;

	for (uint32_t id = 0; id < PROF_COLLECTOR_KINDS; id++)
		kinds |= (uint32_t)source_had_on(source, run, id) << id;
	return kinds;
}

bool capture_had_on(const struct prof_reader *reader, uint32_t on, uint32_t off,
		    const struct choice *choice)
{
	const struct prof_capture_run *run;
	struct source source = {};

	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++) {
		if (!source.stream || source.index != run->stream)
			source_init(&source, reader, run->stream);
		if (choice_has_run(choice, run->ledger.run) &&
		    (kinds_on(&source, run) & (on | off)) == on &&
		    (!stream_has_spans(source.stream) ||
		     source.stream->records[PROF_SPAN_KIND_TASK]))
			return true;
	}
	return false;
}

bool recording_lane_whole(const struct recording *recording, uint32_t collector,
			  uint32_t core)
{
	const struct source *source = recording->source;
	const struct prof_counts *lane = &recording->lanes[core];

	if (!(recording->on >> collector & 1) ||
	    core >= source_lanes(source, collector) ||
	    recording->run->flags & PROF_RUN_DAMAGED)
		return false;
	for (int kind = 0; kind < source->kind[collector]; kind++)
		lane += source->stream->kinds[kind].lanes;
	return lane->produced != PROF_UNKNOWN &&
	       lane->produced == lane->delivered;
}

uint32_t recording_cores(const struct recording *recording)
{
	uint32_t cores = 0;

	if (!stream_has_spans(recording->source->stream))
		return source_lanes(recording->source, PROF_KIND_TASK);
	array_for_each(execution, &recording->executions)
		if (execution->core >= cores)
			cores = execution->core + 1;
	return cores;
}

/* The timeline grows to hold @ns, if that is known. */
static uint64_t place(struct recording *recording, uint64_t ns)
{
	if (ns < recording->first)
		recording->first = ns;
	if (ns > recording->last && ns != PROF_UNKNOWN)
		recording->last = ns;
	return ns;
}

/* A time that is wrong must not stretch the timeline. Returns whether one is. */
static bool place_span(struct recording *recording, __u64 *start, __u64 *end)
{
	struct prof_interval time =
		prof_records_time(recording->times, recording->loading);

	*start = time.estimated ? time.start_ns :
				  place(recording, time.start_ns);
	*end = time.flaw ? *start : place(recording, time.end_ns);
	return time.flaw;
}

/* Nor may a time that stands in for one. */
static __u64 confine(struct recording *recording, uint64_t ns)
{
	if (recording->first > recording->last)
		return place(recording, ns);
	return MIN(MAX(ns, recording->first), recording->last);
}

static void confine_untimed(struct recording *recording)
{
	array_for_each(execution, &recording->executions)
		if (execution_untimed(execution))
			execution->start = confine(recording, execution->start);
	array_for_each(phase, &recording->phases)
		if (phase->untimed)
			phase->record.start = phase->record.end =
				confine(recording, phase->record.start);
	array_for_each(submit, &recording->submits)
		if (submit->untimed)
			submit->record.start = submit->record.end =
				confine(recording, submit->record.start);
}

static int load_task(struct recording *recording, const void *data,
		     uint32_t core)
{
	struct prof_task_record record;
	struct execution execution;
	bool untimed;

	memcpy(&record, data, sizeof(record));
	untimed = place_span(recording, &record.start, &record.end);
	execution = (struct execution){
		.start = record.start,
		.end = untimed ? PROF_UNKNOWN : record.end,
		.task = record.task,
		.ready = PROF_UNKNOWN,
		.dispatched = PROF_UNKNOWN,
		.finished = PROF_UNKNOWN,
		.function = record.function,
		.token = record.token,
		.core = core,
	};
	return array_push(&recording->executions, execution);
}

static int load_dispatch(struct recording *recording, const void *data,
			 uint32_t core)
{
	struct prof_dispatch_record record;

	memcpy(&record, data, sizeof(record));
	record.ready = prof_records_ns(recording->times, record.ready);
	record.dispatched =
		place(recording,
		      prof_records_ns(recording->times, record.dispatched));
	record.finished = prof_records_ns(recording->times, record.finished);
	return array_push(&recording->dispatches, record);
}

static int load_phase(struct recording *recording, const void *data,
		      uint32_t core)
{
	struct phase phase = { .core = core };

	memcpy(&phase.record, data, sizeof(phase.record));
	phase.untimed =
		place_span(recording, &phase.record.start, &phase.record.end);
	return array_push(&recording->phases, phase);
}

static int load_submit(struct recording *recording, const void *data,
		       uint32_t core)
{
	struct submit submit = { .core = core };

	memcpy(&submit.record, data, sizeof(submit.record));
	submit.untimed =
		place_span(recording, &submit.record.start, &submit.record.end);
	return array_push(&recording->submits, submit);
}

static int load_pmu(struct recording *recording, const void *data,
		    uint32_t core)
{
	struct prof_pmu_record record;

	memcpy(&record, data, sizeof(record));
	return pmu_add(recording, &record);
}

static int load_dep(struct recording *recording, const void *data,
		    uint32_t core)
{
	struct prof_dep_record record;

	memcpy(&record, data, sizeof(record));
	return array_push(&recording->deps, record);
}

static int (*const load[PROF_COLLECTOR_KINDS])(struct recording *, const void *,
					       uint32_t) = {
	[PROF_KIND_TASK] = load_task,	[PROF_KIND_DISPATCH] = load_dispatch,
	[PROF_KIND_PHASE] = load_phase, [PROF_KIND_SUBMIT] = load_submit,
	[PROF_KIND_PMU] = load_pmu,	[PROF_KIND_DEP] = load_dep,
	[PROF_KIND_ARG] = args_load,	[PROF_KIND_SCOPE] = scopes_load,
};

int execution_by_core(const void *left, const void *right)
{
	const struct execution *a = left, *b = right;

	return ORDER(a->core, b->core) ?: ORDER(a->start, b->start);
}

static int execution_by_token(const void *left, const void *right)
{
	const struct execution *a = left, *b = right;
	int order = ORDER(a->core, b->core) ?: ORDER(a->token, b->token);

	return order ?: ORDER(a->start, b->start);
}

static int dispatch_by_token(const void *left, const void *right)
{
	const struct prof_dispatch_record *a = left, *b = right;
	int order = ORDER(a->core, b->core) ?: ORDER(a->token, b->token);

	return order ?: ORDER(a->dispatched, b->dispatched);
}

static int token_order(const struct prof_dispatch_record *dispatch,
		       const struct execution *execution)
{
	int order = ORDER(dispatch->core, execution->core);

	return order ?: ORDER(dispatch->token, execution->token);
}

/*
 * A token may be used again, and either record may be lost. So an execution
 * takes its token's last dispatch before it, and only if their times overlap.
 */
void recording_join(struct recording *recording, bool last)
{
	struct prof_dispatch_record *at = recording->dispatches.at;
	size_t next = 0, count = recording->dispatches.count;
	bool patient = !last &&
		       recording->run->ledger.verdict != PROF_VERDICT_COMPLETE;
	size_t kept = 0, settled = 0;

	if (!count)
		return;
	array_sort(&recording->executions, execution_by_token);
	array_sort(&recording->dispatches, dispatch_by_token);
	array_for_each(execution, &recording->executions) {
		while (next < count && token_order(&at[next], execution) < 0)
			next++;
		while (next + 1 < count &&
		       !token_order(&at[next + 1], execution) &&
		       at[next + 1].dispatched <= execution->start)
			next++;
		if (next == count || token_order(&at[next], execution) ||
		    at[next].finished < execution->start ||
		    (at[next].dispatched > execution->start &&
		     at[next].dispatched >= execution_end(execution)))
			continue;
		/* This may be a lost execution's, with its own still to come. */
		if (patient &&
		    (next + 1 == count ||
		     token_order(&at[next + 1], execution)) &&
		    (at[next].finished == execution->start ||
		     at[next].finished == PROF_UNKNOWN))
			continue;
		execution->ready = at[next].ready;
		execution->dispatched = at[next].dispatched;
		execution->finished = at[next++].finished;
		execution->joined = true;
		while (++settled < next)
			at[kept++] = at[settled - 1];
	}
	while (settled < count)
		at[kept++] = at[settled++];
	recording->dispatches.count = kept;
	recording->unmatched = kept;
}

static void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	free(recording->executions.at);
	free(recording->dispatches.at);
	free(recording->phases.at);
	free(recording->submits.at);
	keyed_free(&recording->pmu);
	keyed_free(&recording->causes);
	timeline_sums_free(recording->timeline);
	bulk_free(recording->bulk);
	free(recording->deps.at);
	args_free(recording->args);
	scopes_free(recording->scopes);
	free(recording);
}

static bool is_admitted(struct loader *loader, size_t index)
{
	const struct recording_walk *walk = loader->walk;

	if (loader->admitted[index] == UNSEEN)
		loader->admitted[index] =
			!walk->admit || walk->admit(walk->context, index) ?
				ADMITTED :
				REFUSED;
	return loader->admitted[index] == ADMITTED;
}

static bool meets_needs(const struct loader *loader,
			const struct prof_capture_run *run)
{
	uint32_t needs = loader->walk->needs;

	return !needs ||
	       (kinds_on(&loader->sources[run->stream], run) & needs) == needs;
}

/* Gives null for a run that is not wanted. */
static int recording_of(struct loader *loader, uint32_t stream, uint64_t serial,
			struct recording **out)
{
	size_t index = prof_reader_run_index(loader->reader, stream, serial);
	const struct prof_capture_run *run =
		prof_reader_run(loader->reader, index);
	struct recording *recording;

	*out = NULL;
	if (!run || !is_admitted(loader, index) || !meets_needs(loader, run) ||
	    !choice_has_run(loader->walk->choice, run->ledger.run))
		return 0;
	*out = loader->open[index];
	if (*out)
		return 0;
	recording = calloc(1, sizeof(*recording));
	if (!recording)
		return no_memory();
	recording->source = &loader->sources[stream];
	recording->run = run;
	recording->choice = loader->walk->choice;
	recording->index = index;
	recording->fold_at = loader->walk->fold_at;
	recording->first = PROF_UNKNOWN;
	loader->open[index] = recording;
	*out = recording;
	return 0;
}

/* Edges have no time, and tensors and scopes make sense only all together. */
static bool is_wanted(struct recording *recording, int id)
{
	struct prof_interval time;

	if (!choice_is_timed(recording->choice))
		return true;
	time = prof_records_time(recording->times, recording->loading);
	if (choice_has_time(recording->choice, time.start_ns, time.end_ns)) {
		recording->inside = true;
		return true;
	}
	if (id > PROF_KIND_PMU)
		return true;
	recording->trimmed |= 1U << id;
	return false;
}

static size_t held_records(const struct recording *recording)
{
	return recording->executions.count + recording->dispatches.count +
	       recording->phases.count + recording->submits.count +
	       recording->deps.count;
}

/* For an analysis of what it holds. Names are those at its last record. */
static void prepare(struct loader *loader, struct recording *recording)
{
	struct source *source = &loader->sources[recording->run->stream];

	confine_untimed(recording);
	source->serial = recording->run->ledger.serial;
	source->now_ns = recording->last ?: PROF_UNKNOWN;
}

/* The later parts are small, to stay in the cache. What waits is not sorted too often. */
static int fold_if_due(struct loader *loader, struct recording *recording)
{
	const struct recording_walk *walk = loader->walk;
	int err;

	if (!walk->fold || held_records(recording) < recording->fold_at)
		return 0;
	recording->folded = true;
	prepare(loader, recording);
	err = walk->fold(walk->context, recording, false);
	recording->fold_at = walk->fold_at / 32 + 2 * held_records(recording);
	return err;
}

static int take_buffer(void *context, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	struct loader *loader = context;
	int id = source_collector(&loader->sources[stream], buffer->kind);
	const char *record = buffer->records;
	struct recording *recording;
	int err;

	if (id < 0 || !(loader->walk->kinds >> id & 1))
		return 0;
	err = recording_of(loader, stream, buffer->serial, &recording);
	if (!recording)
		return err;
	recording->on |= 1U << id;
	recording->records += buffer->count;
	if (loader->walk->limit && recording->records > loader->walk->limit) {
		recording->too_large = true;
		return 0;
	}
	if (id == PROF_KIND_PAYLOAD)
		return args_load_payloads(recording, buffer);
	prof_records_start(&loader->times, loader->reader, stream, buffer);
	recording->times = &loader->times;
	for (uint32_t i = 0; !err && i < buffer->count; i++) {
		recording->loading = i;
		if (is_wanted(recording, id))
			err = load[id](recording, record, buffer->core);
		record += buffer->record_size;
	}
	return err ?: fold_if_due(loader, recording);
}

/* A tracer counts the records that it has no lane for, but not by their kind. */
static bool may_have_strays(const struct prof_ledger *ledger)
{
	return ledger->verdict == PROF_VERDICT_LOSSY &&
	       ledger->counts.lost[PROF_LOST_UNACCOUNTED];
}

static void read_ledger(struct recording *recording, uint32_t kinds)
{
	const struct source *source = recording->source;

	for (uint32_t id = 0; id < PROF_COLLECTOR_KINDS; id++) {
		if (kinds >> id & 1 &&
		    source_had_on(source, recording->run, id))
			recording->on |= 1U << id;
		if (!(recording->on >> id & 1))
			continue;
		for (uint32_t core = 0; core < source_lanes(source, id); core++)
			if (!recording_lane_whole(recording, id, core))
				recording->partial |= 1U << id;
	}
	if (may_have_strays(&recording->run->ledger))
		recording->partial = recording->on;
	recording->partial |= recording->trimmed;
}

/* A stream of spans has the kinds of tasks on, though few programs have any. */
static bool is_taskless(const struct recording *recording)
{
	return !recording->records &&
	       stream_has_spans(recording->source->stream);
}

static int visit_run(struct loader *loader, const struct prof_capture_run *run,
		     const struct prof_counts *lanes)
{
	const struct recording_walk *walk = loader->walk;
	struct recording *recording;
	int err = recording_of(loader, run->stream, run->ledger.serial,
			       &recording);

	if (!recording)
		return err;
	recording->lanes = lanes;
	read_ledger(recording, walk->kinds);
	if (recording->on && !is_taskless(recording) &&
	    (recording->inside || !choice_is_timed(walk->choice))) {
		prepare(loader, recording);
		if (walk->fold)
			err = walk->fold(walk->context, recording, true);
		else
			recording_join(recording, true);
		err = err ?: scopes_finish(recording->scopes);
		err = err ?: walk->visit(walk->context, recording);
	}
	loader->open[recording->index] = NULL;
	recording_free(recording);
	return err;
}

static int end_run(void *context, const struct prof_capture_run *run,
		   const struct prof_counts *lanes)
{
	struct loader *loader = context;
	size_t index = prof_reader_run_index(loader->reader, run->stream,
					     run->ledger.serial);
	int err = visit_run(loader, run, lanes);

	if (err || !loader->walk->ended || !is_admitted(loader, index))
		return err;
	return loader->walk->ended(loader->walk->context, index);
}

int recordings_walk(const struct prof_reader *reader,
		    const struct recording_walk *walk)
{
	const struct prof_capture_info *info = prof_reader_info(reader);
	struct loader loader = {
		.reader = reader,
		.walk = walk,
		.sources = calloc(info->streams + 1, sizeof(struct source)),
		.open = calloc(info->runs + 1, sizeof(*loader.open)),
		.admitted = calloc(info->runs + 1, sizeof(*loader.admitted)),
	};
	const struct prof_walk steps = { .size = sizeof(steps),
					 .buffer = take_buffer,
					 .run = end_run,
					 .context = &loader };
	int result = loader.sources && loader.open && loader.admitted ?
			     0 :
			     no_memory();

	for (uint32_t i = 0; !result && i < info->streams; i++)
		source_init(&loader.sources[i], reader, i);
	if (!result && capture_has_collectors(reader))
		result = prof_reader_walk(reader, &steps);
	for (size_t i = 0; loader.open && i < info->runs; i++)
		recording_free(loader.open[i]);
	free(loader.open);
	free(loader.admitted);
	free(loader.sources);
	return result;
}
