// SPDX-License-Identifier: MIT
/* Where did each kernel's warps spend their time, and where are they stuck? */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/analysis.h"
#include "analysis/array.h"

#define PATH_DEPTH 16U
#define LISTED_WARPS 4U
/* Past this many places, warps are counted and not grouped. */
#define MAX_PLACES 1000U

struct kernel {
	uint32_t stream, name;
	uint64_t warp_ns;
};

/* The warps of one kernel that stand in the same spans. */
struct place {
	struct {
		uint32_t stream, kernel, after_loss, depth;
		uint32_t names[PATH_DEPTH]; /* the innermost first */
	} key;
	uint64_t warps;
	uint64_t first_ns, last_ns; /* at which one entered the innermost */
	struct prof_span_warp listed[LISTED_WARPS];
};

struct survey {
	const struct prof_reader *reader;
	const struct choice *choice;

	DECLARE_ARRAY(kernels, struct kernel);
	DECLARE_ARRAY(places, struct place);
	struct kernel *kernel; /* of the last item */
	struct place standing; /* of the warp whose open spans are coming */
	uint32_t writer;
	uint64_t open_warps;
};

static int add_time(struct survey *survey, const struct prof_span_item *item)
{
	const struct kernel key = { item->stream, item->category, 0 };
	struct kernel *kernel = survey->kernel;

	if (!kernel || kernel->stream != key.stream ||
	    kernel->name != key.name) {
		kernel = NULL;
		array_for_each(at, &survey->kernels)
			if (at->stream == key.stream && at->name == key.name)
				kernel = at;
	}
	if (!kernel) {
		if (array_push(&survey->kernels, key))
			return no_memory();
		kernel = &survey->kernels.at[survey->kernels.count - 1];
	}
	kernel->warp_ns = add_capped(kernel->warp_ns, item->warp.since_ns);
	survey->kernel = kernel;
	return 0;
}

static int file_warp(struct survey *survey)
{
	struct place warp = survey->standing;

	memset(&survey->standing, 0, sizeof(warp));
	if (!warp.warps)
		return 0;
	survey->open_warps++;
	array_for_each(place, &survey->places) {
		if (memcmp(&place->key, &warp.key, sizeof(warp.key)) != 0)
			continue;
		if (place->warps < LISTED_WARPS)
			place->listed[place->warps] = warp.listed[0];
		place->warps++;
		place->first_ns = MIN(place->first_ns, warp.first_ns);
		place->last_ns = MAX(place->last_ns, warp.last_ns);
		return 0;
	}
	if (survey->places.count < MAX_PLACES &&
	    array_push(&survey->places, warp))
		return no_memory();
	return 0;
}

/* A warp's open spans come together, the innermost first. */
static int add_open(struct survey *survey, const struct prof_span_item *item)
{
	struct place *warp = &survey->standing;
	int err = 0;

	if (survey->writer != item->thread || warp->key.stream != item->stream)
		err = file_warp(survey);
	survey->writer = item->thread;
	if (!warp->warps) {
		warp->key.stream = item->stream;
		warp->key.kernel = item->category;
		warp->warps = 1;
		warp->first_ns = item->start_ns;
		warp->last_ns = item->start_ns;
		warp->listed[0] = item->warp;
	}
	if (warp->key.depth < PATH_DEPTH) {
		warp->key.names[warp->key.depth++] = item->name;
		warp->key.after_loss = item->warp.after_loss || item->depth;
	}
	return err;
}

static int add_item(void *context, const struct prof_span_item *item)
{
	struct survey *survey = context;

	if (!item->warp.on_gpu || !choice_has_run(survey->choice, item->run))
		return 0;
	if ((item->flags & ~PROF_SPAN_UNTIMED) == PROF_SPAN_UNFINISHED)
		return add_open(survey, item);
	return add_time(survey, item);
}

static json_t *name_json(const struct survey *survey, uint32_t stream,
			 uint32_t id)
{
	char spare[PROF_SPAN_LABEL_SIZE];

	return text_json(prof_span_label(survey->reader, stream, id, spare));
}

/* From @ns to when the stream was last heard of. */
static json_t *age_json(const struct survey *survey, uint32_t stream,
			uint64_t ns)
{
	const struct prof_capture_run *run;
	uint64_t last = PROF_UNKNOWN;

	for (size_t i = 0; (run = prof_reader_run(survey->reader, i)); i++)
		if (run->stream == stream && run->last_ns != PROF_UNKNOWN)
			last = run->last_ns;
	return count_json(last == PROF_UNKNOWN ? last : time_between(ns, last));
}

static json_t *place_json(const struct survey *survey,
			  const struct place *place)
{
	const uint32_t stream = place->key.stream;
	json_t *spans = json_array(), *listed = json_array();

	for (uint32_t i = place->key.depth; i--;)
		list_add(&spans,
			 name_json(survey, stream, place->key.names[i]));
	for (uint32_t i = 0; i < MIN(place->warps, LISTED_WARPS); i++) {
		const struct prof_span_warp *warp = &place->listed[i];

		list_add(&listed,
			 json_pack("{si sI si si}", "launch", warp->launch,
				   "block", (json_int_t)warp->block, "warp",
				   warp->warp, "unit", warp->unit));
	}
	return json_pack("{sI so so sb so so so so}", "stream_index",
			 (json_int_t)stream, "kernel",
			 name_json(survey, stream, place->key.kernel), "spans",
			 spans, "outer_unknown", place->key.after_loss, "warps",
			 count_json(place->warps), "least_age_ns",
			 age_json(survey, stream, place->last_ns),
			 "most_age_ns",
			 age_json(survey, stream, place->first_ns), "first",
			 listed);
}

static int odd_first(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return ORDER(a->warps, b->warps) ?: ORDER(a->first_ns, b->first_ns);
}

static json_t *devices_json(const struct prof_reader *reader)
{
	const struct prof_capture_stream *stream;
	json_t *list = json_array();

	for (uint32_t i = 0; (stream = prof_reader_stream(reader, i)); i++) {
		const char *step = prof_reader_name(reader, i, PROF_NAMES_SPAN,
						    PROF_GPU_RESOLUTION_NAME);

		if (stream_has_marks(stream))
			list_add(&list,
				 json_pack("{sI so}", "stream_index",
					   (json_int_t)i, "resolution_ns",
					   count_json(step ? strtoull(step,
								      NULL, 10) :
							     PROF_UNKNOWN)));
	}
	return list;
}

/* Streams number their kernels apart, so these go by the text, as spans do. */
static json_t *times_json(const struct survey *survey)
{
	json_t *times = json_object();

	array_for_each(kernel, &survey->kernels) {
		json_t *name = name_json(survey, kernel->stream, kernel->name);
		const char *key = json_string_value(name);
		uint64_t ns = json_integer_value(json_object_get(times, key));

		object_set(&times, key ?: "",
			   drop_if(!key,
				   count_json(add_capped(ns, kernel->warp_ns))));
		json_decref(name);
	}
	return times;
}

/* A total that lacks more than a hundredth of its spans gives no share. */
static int add_shares(json_t *summary, const json_t *times)
{
	json_t *row;
	size_t i;

	json_array_foreach(summary, i, row) {
		const char *kernel =
			json_string_value(json_object_get(row, "category"));
		const json_t *whole = json_object_get(times, kernel);
		const json_t *total = json_object_get(row, "total_ns");
		double unfinished =
			json_number_value(json_object_get(row, "unfinished"));
		bool known =
			json_is_integer(total) &&
			100 * unfinished <=
				json_number_value(json_object_get(row,
								  "count"));

		if (whole &&
		    json_object_set_new(row, "warp_share",
					ratio_json(json_number_value(total),
						   known * json_number_value(whole))))
			return no_memory();
	}
	return 0;
}

static int attach(struct survey *survey, json_t **report, json_t *devices)
{
	json_t *times = times_json(survey), *open = json_array();
	int err = 0;

	/* The summary of a stretch of time has spans that reach beyond it. */
	if (choice_has_time(survey->choice, 0, 0) &&
	    choice_has_time(survey->choice, INT64_MAX, INT64_MAX))
		err = add_shares(json_object_get(*report, "summary"), times);
	array_sort(&survey->places, odd_first);
	array_for_each(place, &survey->places)
		list_add(&open, place_json(survey, place));
	object_set(report, "gpu",
		   json_pack("{sO so so so}", "devices", devices, "warp_ns",
			     times, "open_warps",
			     count_json(survey->open_warps), "open", open));
	return err || *report ? err : no_memory();
}

int gpu_attach(const struct prof_reader *reader, json_t **report,
	       const struct choice *choice)
{
	struct survey survey = { .reader = reader, .choice = choice };
	struct prof_span_reader *spans = NULL;
	json_t *devices = devices_json(reader);
	int err = devices ? 0 : no_memory();

	if (json_array_size(devices)) {
		err = prof_span_reader_open(reader, &spans);
		err = err ?: prof_span_reader_walk(spans, add_item, &survey);
		err = err ?: file_warp(&survey);
		err = err ?: attach(&survey, report, devices);
	}
	prof_span_reader_close(spans);
	json_decref(devices);
	free(survey.kernels.at);
	free(survey.places.at);
	return err;
}
