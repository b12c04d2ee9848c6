// SPDX-License-Identifier: MIT
/* Takes top's samples, and keeps the last for rates. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "top/view.h"

const struct prof_stream_summary *
view_before(const struct view *view, const struct prof_stream_summary *stream)
{
	const struct prof_stream_summary *old;
	size_t i;

	for (i = 0; view->before && (old = prof_survey_stream(view->before, i));
	     i++)
		if (old->id == stream->id && old->uid == stream->uid &&
		    !old->error && old->page.queues == stream->page.queues &&
		    old->page.shards == stream->page.shards &&
		    old->sampled_ns < stream->sampled_ns)
			return old;
	return NULL;
}

const struct latency *view_latency(const struct view *view, uint64_t id)
{
	size_t i;

	for (i = 0; i < view->nr_latencies; i++)
		if (view->latencies[i].id == id)
			return &view->latencies[i];
	return NULL;
}

/* A bucket that has shrunk was cleared, and then all of @now is new. */
static void time_since(struct prof_timing *timing,
		       const struct prof_fine_value *now,
		       const struct prof_fine_value *before)
{
	struct prof_fine_value added;
	struct prof_timing recent;
	bool cleared = false;
	size_t i;

	for (i = 0; i < PROF_FINE_BUCKETS; i++) {
		cleared |= now->buckets[i] < before->buckets[i];
		added.buckets[i] = now->buckets[i] - before->buckets[i];
	}
	prof_timing_from_buckets(&recent, cleared ? now : &added, UINT64_MAX);
	if (recent.count)
		*timing = recent;
}

static int sample_latency(const struct view *view, struct latency *latency,
			  uint64_t id)
{
	static const struct latency none;
	const struct latency *old = view_latency(view, id) ?: &none;
	unsigned int point;
	int err;

	latency->id = id;
	memcpy(latency->stages, old->stages, sizeof(latency->stages));
	err = probes_read_buckets(id, latency->seen);
	for (point = 0; !err && point < PROF_JOURNEY_POINTS; point++)
		time_since(&latency->stages[point], &latency->seen[point],
			   &old->seen[point]);
	return err;
}

static int sample_latencies(struct view *view)
{
	const struct prof_stream_summary *stream;
	struct latency *latencies = NULL, *more;
	size_t i, count = 0;
	int err = 0;

	for (i = 0; !err && (stream = prof_survey_stream(view->now, i)); i++) {
		if (!view_shows(view, stream))
			continue;
		more = reallocarray(latencies, count + 1, sizeof(*more));
		latencies = more ?: latencies;
		err = more ? sample_latency(view, &more[count++], stream->id) :
			     -ENOMEM;
	}
	free(view->latencies);
	view->latencies = latencies;
	view->nr_latencies = err ? 0 : count;
	return err;
}

const char *view_sample(struct view *view)
{
	struct prof_survey *survey;

	if (prof_survey_take(&survey))
		return prof_last_error();
	prof_survey_free(view->before);
	view->before = view->now;
	view->now = survey;
	view->probes_error = sample_latencies(view);
	return NULL;
}

void view_free(struct view *view)
{
	prof_survey_free(view->before);
	prof_survey_free(view->now);
	free(view->latencies);
}
