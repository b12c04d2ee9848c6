// SPDX-License-Identifier: MIT
#include <string.h>

#include "analysis/args.h"
#include "analysis/recording.h"
#include "analysis/scopes.h"
#include "output/value.h"

struct loader {
	const struct prof_reader *reader;
	const struct recording_walk *walk;
	struct origin *origins;
	struct recording **open; /* by run index */
};

bool capture_had_on(const struct prof_reader *reader, uint32_t collector,
		    const uint64_t *only)
{
	const struct prof_capture_run *run;
	struct origin origin = {};

	for (size_t i = 0; (run = prof_reader_run(reader, i)); i++) {
		if (!origin.stream || origin.index != run->stream)
			origin_init(&origin, reader, run->stream);
		if ((!only || *only == run->ledger.run) &&
		    origin.kind[collector] >= 0 &&
		    run->ledger.kinds >> origin.kind[collector] & 1 &&
		    (!stream_has_spans(origin.stream) ||
		     origin.stream->records[PROF_SPAN_KIND_TASK]))
			return true;
	}
	return false;
}

bool recording_lane_whole(const struct recording *recording, uint32_t collector,
			  uint32_t core)
{
	const struct origin *origin = recording->origin;
	const struct prof_counts *lane = &recording->lanes[core];

	if (!(recording->on >> collector & 1) ||
	    core >= origin_lanes(origin, collector) ||
	    recording->run->flags & PROF_RUN_DAMAGED)
		return false;
	for (int kind = 0; kind < origin->kind[collector]; kind++)
		lane += origin->stream->kinds[kind].lanes;
	return lane->produced != PROF_UNKNOWN &&
	       lane->produced == lane->delivered;
}

uint32_t recording_cores(const struct recording *recording)
{
	uint32_t cores = 0;

	if (!stream_has_spans(recording->origin->stream))
		return origin_lanes(recording->origin, PROF_KIND_TASK);
	array_for_each(execution, &recording->executions)
		if (execution->core >= cores)
			cores = execution->core + 1;
	return cores;
}

/* Converts a time of the timeline, which grows to hold it. */
static uint64_t place(struct recording *recording, uint64_t ticks)
{
	const struct origin *origin = recording->origin;
	uint64_t ns = prof_reader_ns(origin->reader, origin->index, ticks);

	if (ns < recording->first)
		recording->first = ns;
	if (ns > recording->last)
		recording->last = ns;
	return ns;
}

/* An end that is wrong must not stretch the timeline. Returns whether it is. */
static bool place_span(struct recording *recording, __u64 *start, __u64 *end)
{
	bool untimed = *end < *start || *end == PROF_NO_VALUE;

	*start = place(recording, *start);
	*end = untimed ? *start : place(recording, *end);
	return untimed;
}

static void load_task(struct recording *recording, const void *data,
		      uint32_t core)
{
	struct prof_task_record record;
	bool untimed;

	memcpy(&record, data, sizeof(record));
	untimed = place_span(recording, &record.start, &record.end);
	*array_add(&recording->executions) = (struct execution){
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
}

static void load_dispatch(struct recording *recording, const void *data,
			  uint32_t core)
{
	struct prof_dispatch_record *record = array_add(&recording->dispatches);

	memcpy(record, data, sizeof(*record));
	record->ready = origin_ns(recording->origin, record->ready);
	if (record->dispatched != PROF_NO_VALUE)
		record->dispatched = place(recording, record->dispatched);
	record->finished = origin_ns(recording->origin, record->finished);
}

static void load_phase(struct recording *recording, const void *data,
		       uint32_t core)
{
	struct phase *phase = array_add(&recording->phases);

	memcpy(&phase->record, data, sizeof(phase->record));
	phase->untimed =
		place_span(recording, &phase->record.start, &phase->record.end);
	phase->core = core;
}

static void load_submit(struct recording *recording, const void *data,
			uint32_t core)
{
	struct submit *submit = array_add(&recording->submits);

	memcpy(&submit->record, data, sizeof(submit->record));
	submit->untimed = place_span(recording, &submit->record.start,
				     &submit->record.end);
	submit->core = core;
}

static void load_pmu(struct recording *recording, const void *data,
		     uint32_t core)
{
	struct prof_pmu_record *record = array_add(&recording->pmu);

	memcpy(record, data, sizeof(*record));
}

static void load_dep(struct recording *recording, const void *data,
		     uint32_t core)
{
	struct prof_dep_record *record = array_add(&recording->deps);

	memcpy(record, data, sizeof(*record));
}

static void (*const load[PROF_COLLECTOR_KINDS])(struct recording *,
						const void *, uint32_t) = {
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
static void join(struct recording *recording)
{
	const struct prof_dispatch_record *at = recording->dispatches.at;
	size_t next = 0, count = recording->dispatches.count;

	if (!count)
		return;
	array_sort(&recording->executions, execution_by_token);
	array_sort(&recording->dispatches, dispatch_by_token);
	recording->unmatched = count;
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
		execution->ready = at[next].ready;
		execution->dispatched = at[next].dispatched;
		execution->finished = at[next++].finished;
		recording->unmatched--;
	}
	free(recording->dispatches.at);
	memset(&recording->dispatches, 0, sizeof(recording->dispatches));
}

static void recording_free(struct recording *recording)
{
	if (!recording)
		return;
	free(recording->executions.at);
	free(recording->dispatches.at);
	free(recording->phases.at);
	free(recording->submits.at);
	free(recording->pmu.at);
	free(recording->deps.at);
	args_free(recording->args);
	scopes_free(recording->scopes);
	free(recording);
}

/* Null for a run that is not wanted. */
static struct recording *recording_of(struct loader *loader, uint32_t stream,
				      uint64_t serial)
{
	size_t index = prof_reader_run_index(loader->reader, stream, serial);
	const struct prof_capture_run *run =
		prof_reader_run(loader->reader, index);
	struct recording *recording;

	if (!run ||
	    (loader->walk->run && *loader->walk->run != run->ledger.run))
		return NULL;
	if (loader->open[index])
		return loader->open[index];
	recording = must(calloc(1, sizeof(*recording)));
	recording->origin = &loader->origins[stream];
	recording->run = run;
	recording->index = index;
	recording->first = PROF_UNKNOWN;
	loader->open[index] = recording;
	return recording;
}

static int take_buffer(void *context, uint32_t stream,
		       const struct prof_buffer *buffer)
{
	struct loader *loader = context;
	int id = origin_collector(&loader->origins[stream], buffer->kind);
	const char *record = buffer->records;
	struct recording *recording;

	if (id < 0 || !(loader->walk->kinds >> id & 1))
		return 0;
	recording = recording_of(loader, stream, buffer->serial);
	if (!recording)
		return 0;
	recording->on |= 1U << id;
	recording->records += buffer->count;
	if (loader->walk->limit && recording->records > loader->walk->limit) {
		recording->too_large = true;
		return 0;
	}
	if (id == PROF_KIND_PAYLOAD)
		return args_load_payloads(recording, buffer);
	for (uint32_t i = 0; i < buffer->count; i++)
		load[id](recording, record + i * buffer->record_size,
			 buffer->core);
	return 0;
}

/* A tracer counts the records that it has no lane for, but not by their kind. */
static bool may_have_strays(const struct prof_ledger *ledger)
{
	return ledger->verdict == PROF_VERDICT_LOSSY &&
	       ledger->counts.lost[PROF_LOST_UNACCOUNTED];
}

static void read_ledger(struct recording *recording, uint32_t kinds)
{
	const struct origin *origin = recording->origin;

	for (uint32_t id = 0; id < PROF_COLLECTOR_KINDS; id++) {
		if (origin->kind[id] >= 0 && kinds >> id & 1 &&
		    recording->run->ledger.kinds >> origin->kind[id] & 1)
			recording->on |= 1U << id;
		if (!(recording->on >> id & 1))
			continue;
		for (uint32_t core = 0; core < origin_lanes(origin, id); core++)
			if (!recording_lane_whole(recording, id, core))
				recording->partial |= 1U << id;
	}
	if (may_have_strays(&recording->run->ledger))
		recording->partial = recording->on;
}

/* A stream of spans has the kinds of tasks on, though few programs have any. */
static bool is_taskless(const struct recording *recording)
{
	return !recording->records &&
	       stream_has_spans(recording->origin->stream);
}

static int end_run(void *context, const struct prof_capture_run *run,
		   const struct prof_counts *lanes)
{
	struct loader *loader = context;
	const struct recording_walk *walk = loader->walk;
	struct recording *recording =
		recording_of(loader, run->stream, run->ledger.serial);
	int status = CLI_OK;

	if (!recording)
		return CLI_OK;
	recording->lanes = lanes;
	read_ledger(recording, walk->kinds);
	if (recording->on && !is_taskless(recording)) {
		join(recording);
		scopes_finish(recording->scopes);
		status = walk->visit(walk->context, recording);
	}
	loader->open[recording->index] = NULL;
	recording_free(recording);
	return status;
}

int recordings_walk(struct input *input, const struct recording_walk *walk)
{
	const struct prof_reader *reader = input->reader;
	const struct prof_capture_info *info = prof_reader_info(reader);
	struct loader loader = {
		.reader = reader,
		.walk = walk,
		.origins =
			must(calloc(info->streams + 1, sizeof(struct origin))),
		.open = must(calloc(info->runs + 1, sizeof(*loader.open))),
	};
	const struct prof_walk steps = { .size = sizeof(steps),
					 .buffer = take_buffer,
					 .run = end_run,
					 .context = &loader };
	bool any = false;
	int result = 0;

	for (uint32_t i = 0; i < info->streams; i++) {
		origin_init(&loader.origins[i], reader, i);
		for (uint32_t id = 0; id < PROF_COLLECTOR_KINDS; id++)
			any |= loader.origins[i].kind[id] >= 0;
	}
	if (any)
		result = input_walk(input, &steps);
	for (size_t i = 0; i < info->runs; i++)
		recording_free(loader.open[i]);
	free(loader.open);
	free(loader.origins);
	return result;
}
