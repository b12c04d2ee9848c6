// SPDX-License-Identifier: MIT
/*
 * Each run's slices and levels, for lanes.js to draw. A million tasks would be
 * slow to load as JSON numbers, so each track is one string: five bits of a
 * number to a character, the low ones first, with 32 added if more follow.
 */
#include <inttypes.h>

#include "analysis/graph.h"
#include "analysis/loans.h"
#include "analysis/scopes.h"
#include "output/html/html.h"

enum {
	CRITICAL = 1,
	FLAWED = 2
};

struct page {
	FILE *out;
	const struct loans *loans;
	struct recording *recording;
	uint64_t zero; /* of the run's times */
	uint64_t now; /* the track's last time */
	bool in_track;
	json_t *names; /* of the track's labels */
	uint64_t named; /* the last of them */
	int err; /* the first */
};

static void put(struct page *page, uint64_t number)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (; number >= 32; number >>= 5)
		putc(digits[32 | (number & 31)], page->out);
	putc(digits[number], page->out);
}

static void put_time(struct page *page, uint64_t ns)
{
	put(page, ns - page->now);
	page->now = ns;
}

static void put_slice(struct page *page, uint64_t start, uint64_t end,
		      uint32_t label, uint32_t flags)
{
	put_time(page, start);
	put(page, time_between(start, end));
	put(page, (uint64_t)label << 2 | flags);
}

/* In halves, since a JavaScript number holds 53 bits. */
static void put_task(struct page *page, uint64_t task)
{
	put(page, task >> 32);
	put(page, task & UINT32_MAX);
}

static void end_track(struct page *page)
{
	if (!page->in_track)
		return;
	fputs("\",\"names\":", page->out);
	page->err = page->err ?: html_put_json(page->out, page->names);
	fputc('}', page->out);
	json_object_clear(page->names);
}

/* Takes @about, which says what the track of this lane is. */
static void begin_lane(struct page *page, uint32_t collector, uint32_t core,
		       json_t *about)
{
	bool whole = recording_lane_whole(page->recording, collector, core);

	end_track(page);
	object_set(&about, "whole", json_boolean(whole));
	fputs(page->in_track ? ",\n{\"about\":" : "\n{\"about\":", page->out);
	page->err = page->err ?: html_put_json(page->out, about);
	fputs(",\"data\":\"", page->out);
	json_decref(about);
	page->in_track = true;
	page->now = page->zero;
	page->named = PROF_UNKNOWN;
}

static void begin_slices(struct page *page, const char *type,
			 uint32_t collector, uint32_t core, json_t *name)
{
	begin_lane(page, collector, core,
		   json_pack("{ssso}", "type", type, "name", name));
}

/* Names come from @table, or if that is null from @site. */
static void name_label(struct page *page, uint32_t label, const char *table,
		       const struct site *site)
{
	char key[16];

	if (label == page->named)
		return;
	page->named = label;
	snprintf(key, sizeof(key), "%u", label);
	if (json_object_get(page->names, key))
		return;
	object_set(&page->names, key,
		   site ? text_json(site_name(site)) :
			  source_name_json(page->recording->source, table,
					   label));
}

static void put_execution(struct page *page, const struct execution *execution)
{
	name_label(page, execution->function, PROF_NAMES_FUNCTION, NULL);
	put_slice(page, execution->start, execution_end(execution),
		  execution->function,
		  (execution->critical ? CRITICAL : 0) |
			  (execution_untimed(execution) ? FLAWED : 0));
	put_task(page, execution->task);
	put(page, execution_wait(execution) + 1); /* unknown wraps to 0 */
}

/* A core that ran nothing is shown too. */
static void put_cores(struct page *page, struct recording *recording)
{
	const struct execution *at = recording->executions.at;
	char name[NAME_SIZE];
	size_t next = 0;

	if (!(recording->on & KIND_BIT(TASK)))
		return;
	array_sort(&recording->executions, execution_by_core);
	for (uint32_t core = 0; core < recording_cores(recording); core++) {
		begin_slices(page, "tasks", PROF_KIND_TASK, core,
			     text_json(source_core(recording->source, core,
						   name)));
		while (next < recording->executions.count &&
		       at[next].core == core)
			put_execution(page, &at[next++]);
	}
}

static int phase_order(const void *left, const void *right)
{
	const struct phase *a = left, *b = right;
	int order = ORDER(a->core, b->core);

	return order ?: ORDER(a->record.start, b->record.start);
}

static void put_schedulers(struct page *page, struct recording *recording)
{
	array_sort(&recording->phases, phase_order);
	array_for_each(phase, &recording->phases) {
		if (phase == recording->phases.at ||
		    phase[-1].core != phase->core)
			begin_slices(page, "phases", PROF_KIND_PHASE,
				     phase->core,
				     json_sprintf("scheduler %u", phase->core));
		name_label(page, phase->record.phase, PROF_NAMES_PHASE, NULL);
		put_slice(page, phase->record.start, phase->record.end,
			  phase->record.phase, phase->untimed ? FLAWED : 0);
	}
}

static int phase_end_order(const void *left, const void *right)
{
	const struct phase *a = left, *b = right;

	return ORDER(a->core, b->core) ?: ORDER(a->record.end, b->record.end);
}

/* A phase gives the depth of its queue as it ends. */
static void put_depths(struct page *page, struct recording *recording)
{
	const struct phase *last = NULL;

	array_sort(&recording->phases, phase_end_order);
	array_for_each(phase, &recording->phases) {
		if (phase->record.ready == PROF_NO_COUNT)
			continue;
		if (!last || last->core != phase->core)
			begin_lane(page, PROF_KIND_PHASE, phase->core,
				   json_pack("{ssssso}", "type", "levels",
					     "name", "ready tasks", "thread",
					     json_sprintf("scheduler %u",
							  phase->core)));
		put_time(page, phase->record.end);
		put(page, phase->record.ready);
		last = phase;
	}
}

static int submit_order(const void *left, const void *right)
{
	const struct submit *a = left, *b = right;
	int order = ORDER(a->core, b->core);

	return order ?: ORDER(a->record.start, b->record.start);
}

static void put_orchestrators(struct page *page, struct recording *recording)
{
	array_sort(&recording->submits, submit_order);
	array_for_each(submit, &recording->submits) {
		if (submit == recording->submits.at ||
		    submit[-1].core != submit->core)
			begin_slices(page, "submits", PROF_KIND_SUBMIT,
				     submit->core,
				     json_sprintf("orchestrator %u",
						  submit->core));
		put_slice(page, submit->record.start, submit->record.end, 0,
			  submit->untimed ? FLAWED : 0);
		put_task(page, submit->record.task);
	}
}

static int span_order(const void *left, const void *right)
{
	const struct scope_span *a = left, *b = right;
	int order = ORDER(a->core, b->core) ?: ORDER(a->begin, b->begin);

	return order ?: ORDER(b->end, a->end);
}

static void put_spans(struct page *page, struct scopes *scopes)
{
	const struct source *source = page->recording->source;
	char thread[NAME_SIZE], name[2 * NAME_SIZE];

	array_sort(&scopes->spans, span_order);
	array_for_each(span, &scopes->spans) {
		if (span == scopes->spans.at || span[-1].core != span->core) {
			snprintf(name, sizeof(name), "%s scopes",
				 source_thread(source, span->core, thread));
			begin_slices(page, "scopes", PROF_KIND_SCOPE,
				     span->core, text_json(name));
		}
		name_label(page, span->site->number, NULL, span->site);
		put_slice(page, span->begin, span->end, span->site->number,
			  span->finished ? 0 : FLAWED);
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

static void put_levels(struct page *page, struct scopes *scopes)
{
	const struct source *source = page->recording->source;
	char thread[NAME_SIZE];

	array_sort(&scopes->levels, level_order);
	array_for_each(level, &scopes->levels) {
		if (level == scopes->levels.at || by_chart(level - 1, level))
			begin_lane(page, PROF_KIND_SCOPE, level->core,
				   json_pack("{sssososo}", "type", "levels",
					     "name",
					     text_json(site_name(level->resource)),
					     "thread",
					     text_json(source_thread(source,
								     level->core,
								     thread)),
					     "capacity",
					     count_json(level->capacity)));
		put_time(page, level->time);
		put(page, level->level);
	}
}

static uint64_t earliest(const struct recording *recording)
{
	uint64_t ns = recording->first;

	if (!recording->scopes)
		return ns;
	array_for_each(span, &recording->scopes->spans)
		ns = span->begin < ns ? span->begin : ns;
	array_for_each(level, &recording->scopes->levels)
		ns = level->time < ns ? level->time : ns;
	return ns;
}

static int put_run(void *context, struct recording *recording)
{
	struct page *page = context;

	if (loans_lend(page->loans, recording))
		return -ENOMEM;
	if (recording->on & KIND_BIT(DEP)) {
		struct graph graph;

		if (graph_init_marked(&graph, recording))
			return -ENOMEM;
		graph_free(&graph);
	}
	page->recording = recording;
	page->zero = earliest(recording);
	page->in_track = false;
	fprintf(page->out,
		"<script type=\"application/json\" id=\"data-run-%zu\">",
		recording->index);
	fprintf(page->out, "{\"offset\":%" PRIu64 ",\"tracks\":[",
		recording->first == PROF_UNKNOWN ?
			0 :
			recording->first - page->zero);
	put_cores(page, recording);
	put_schedulers(page, recording);
	put_depths(page, recording);
	put_orchestrators(page, recording);
	if (recording->scopes) {
		put_spans(page, recording->scopes);
		put_levels(page, recording->scopes);
	}
	end_track(page);
	fputs("]}</script>\n", page->out);
	return page->err;
}

int html_write_runs(FILE *out, const struct prof_report *report)
{
	struct page page = { .out = out,
			     .loans = report->loans,
			     .names = json_object() };
	const struct recording_walk walk = {
		.kinds = GRAPH_KINDS | KIND_BIT(SCOPE),
		.choice = &report->choice,
		.visit = put_run,
		.context = &page,
	};
	int err = recordings_walk(report->reader, &walk);

	json_decref(page.names);
	return err;
}
