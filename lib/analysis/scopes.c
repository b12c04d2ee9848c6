// SPDX-License-Identifier: MIT
/* Which scope exhausts a resource? */
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/scopes.h"

static int site_order(const void *left, const void *right)
{
	const struct site *a = left, *b = right;
	int order = ORDER(a->line, b->line) ?: strcmp(a->name, b->name);

	return order ?: strcmp(a->file, b->file);
}

static struct site *site_of(struct scopes *scopes,
			    const struct prof_scope_record *record)
{
	struct site key = { .line = record->line, .number = scopes->nr_sites };
	struct site **found, *site;

	memcpy(key.name, record->name, PROF_SCOPE_TEXT);
	memcpy(key.file, record->file, PROF_SCOPE_TEXT);
	found = tfind(&key, &scopes->sites, site_order);
	if (found)
		return *found;
	site = malloc(sizeof(*site));
	if (site)
		*site = key;
	if (!site || !tsearch(site, &scopes->sites, site_order)) {
		free(site);
		scopes->err = no_memory();
		return NULL;
	}
	scopes->nr_sites++;
	return site;
}

static void add_span(void *context, const struct prof_scope_record *begin,
		     __u64 end, bool finished)
{
	struct scopes *scopes = context;
	const struct scope_span span = {
		.site = site_of(scopes, begin),
		.begin = begin->time,
		.end = end < begin->time ? begin->time : end,
		.core = scopes->core,
		.finished = finished && end >= begin->time,
	};

	scopes->err = scopes->err ?: array_push(&scopes->spans, span);
}

static struct scopes *scopes_of(struct recording *recording)
{
	struct scopes *scopes = recording->scopes;

	if (scopes)
		return scopes;
	scopes = calloc(1, sizeof(*scopes));
	if (!scopes)
		return NULL;
	scopes->nr_nests = source_lanes(recording->source, PROF_KIND_SCOPE);
	scopes->nests = calloc(scopes->nr_nests + 1, sizeof(struct prof_nest));
	if (!scopes->nests) {
		free(scopes);
		return NULL;
	}
	for (uint32_t i = 0; i < scopes->nr_nests; i++)
		scopes->nests[i] = (struct prof_nest){ .closed = add_span,
						       .context = scopes };
	recording->scopes = scopes;
	return scopes;
}

int scopes_load(struct recording *recording, const void *data, uint32_t core)
{
	struct scopes *scopes = scopes_of(recording);
	struct prof_scope_record record;
	struct level level;
	struct prof_nest *nest;

	if (!scopes)
		return no_memory();
	memcpy(&record, data, sizeof(record));
	scopes->core = core;
	nest = &scopes->nests[core];
	if (!prof_nest_time(nest, recording->times, &record))
		return 0;
	if (prof_nest_feed(nest, &record))
		return -ENOMEM;
	if (nest->whole_name) {
		struct site *site = site_of(scopes, &record);

		if (site && !site->whole_name)
			site->whole_name = strdup(nest->whole_name);
		if (!site || !site->whole_name)
			return no_memory();
	}
	if (record.event != PROF_SCOPE_LEVEL || record.level == PROF_NO_VALUE)
		return scopes->err;
	level = (struct level){ .resource = site_of(scopes, &record),
				.time = record.time,
				.level = record.level,
				.capacity = record.capacity,
				.core = core };
	if (nest->around)
		level.scope = site_of(scopes, nest->around);
	return scopes->err ?: array_push(&scopes->levels, level);
}

int scopes_finish(struct scopes *scopes)
{
	for (uint32_t i = 0; scopes && i < scopes->nr_nests; i++) {
		scopes->core = i;
		prof_nest_finish(&scopes->nests[i]);
	}
	return scopes ? scopes->err : 0;
}

static void free_site(void *node)
{
	struct site *site = node;

	free(site->whole_name);
	free(site);
}

void scopes_free(struct scopes *scopes)
{
	if (!scopes)
		return;
	scopes_finish(scopes);
	tdestroy(scopes->sites, free_site);
	free(scopes->nests);
	free(scopes->levels.at);
	free(scopes->spans.at);
	free(scopes);
}

static json_t *site_json(const struct site *site)
{
	if (!site)
		return json_null();
	return json_pack("{sososI}", "name", text_json(site_name(site)), "file",
			 text_json(site->file), "line", (json_int_t)site->line);
}

struct site_times {
	const struct site *site;
	uint64_t count, finished, total, max;
	uint64_t until; /* @total covers the time before this, on @core */
	uint32_t core;
};

static int by_thread(const void *left, const void *right)
{
	const struct scope_span *a = left, *b = right;

	return ORDER(a->core, b->core) ?: ORDER(a->begin, b->begin);
}

/* Time that a thread spends in a scope counts once, however deep it recurses. */
static void add_time(struct site_times *times, const struct scope_span *span)
{
	if (times->core != span->core)
		times->until = 0;
	times->core = span->core;
	times->total = add_capped(times->total,
				  time_between(MAX(span->begin, times->until),
					       span->end));
	times->until = MAX(times->until, span->end);
	times->max = MAX(times->max, span->end - span->begin);
	times->finished++;
}

static json_t *spans_json(struct scopes *scopes)
{
	struct site_times *all = calloc(scopes->nr_sites + 1, sizeof(*all));
	json_t *result;

	if (!all)
		return NULL;
	result = json_array();
	array_sort(&scopes->spans, by_thread);
	array_for_each(span, &scopes->spans) {
		struct site_times *times = &all[span->site->number];

		times->site = span->site;
		times->count++;
		if (span->finished)
			add_time(times, span);
	}
	for (struct site_times *t = all; t < all + scopes->nr_sites; t++) {
		json_t *item;

		if (!t->site)
			continue;
		item = site_json(t->site);
		object_merge(&item,
			     json_pack("{sosososo}", "count",
				       count_json(t->count), "unfinished",
				       count_json(t->count - t->finished),
				       "total_ns",
				       count_json(t->finished ? t->total :
								PROF_UNKNOWN),
				       "max_ns",
				       count_json(t->finished ? t->max :
								PROF_UNKNOWN)));
		list_add(&result, item);
	}
	free(all);
	return largest_first(result, "total_ns");
}

static bool exhausted(const struct level *level)
{
	return level->capacity != PROF_NO_VALUE &&
	       level->level >= level->capacity;
}

/* The worse comes first: exhausted, then higher, then earlier. */
static int by_severity(const struct level *a, const struct level *b)
{
	int order = ORDER(exhausted(b), exhausted(a));

	order = order ?: ORDER(b->level, a->level);
	return order ?: ORDER(a->time, b->time);
}

static uint64_t scope_number(const struct level *level)
{
	return level->scope ? level->scope->number : UINT64_MAX;
}

static int by_resource(const void *left, const void *right)
{
	const struct level *a = left, *b = right;
	int order = ORDER(a->resource->number, b->resource->number);

	order = order ?: ORDER(scope_number(a), scope_number(b));
	return order ?: by_severity(a, b);
}

/* A level that was lost may have been the one at capacity. */
static json_t *peak_json(const struct recording *recording,
			 const struct level *level)
{
	bool known = exhausted(level) ||
		     (level->capacity != PROF_NO_VALUE &&
		      recording_whole(recording, KIND_BIT(SCOPE)));
	char thread[NAME_SIZE];

	return json_pack("{sososososo}", "peak", count_json(level->level),
			 "capacity", count_json(level->capacity), "scope",
			 site_json(level->scope), "thread",
			 text_json(source_thread(recording->source, level->core,
						 thread)),
			 "exhausted",
			 known ? json_boolean(exhausted(level)) : json_null());
}

/* Takes the levels of the resource at *@next. */
static json_t *resource_json(const struct recording *recording, size_t *next)
{
	const struct level *at = recording->scopes->levels.at;
	const struct level *worst = &at[*next];
	json_t *peaks = json_array(), *result;
	size_t i = *next;

	for (; i < recording->scopes->levels.count &&
	       at[i].resource == worst->resource;
	     i++) {
		if (i > *next && at[i].scope == at[i - 1].scope)
			continue;
		list_add(&peaks, peak_json(recording, &at[i]));
		if (by_severity(&at[i], worst) < 0)
			worst = &at[i];
	}
	*next = i;
	result = json_pack("{so}", "name",
			   text_json(site_name(worst->resource)));
	object_merge(&result, peak_json(recording, worst));
	object_set(&result, "peaks", largest_first(peaks, "peak"));
	return result;
}

json_t *scopes_json(struct recording *recording)
{
	struct scopes *scopes = scopes_of(recording);
	json_t *resources;

	if (!scopes)
		return NULL;
	resources = json_array();
	array_sort(&scopes->levels, by_resource);
	for (size_t next = 0; next < scopes->levels.count;)
		list_add(&resources, resource_json(recording, &next));
	return json_pack("{soso}", "scopes", spans_json(scopes), "resources",
			 resources);
}
