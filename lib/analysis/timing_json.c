// SPDX-License-Identifier: MIT
/* Stage timings as JSON. */
#include "analysis/json.h"
#include "analysis/timing.h"

static json_t *duration_json(const struct prof_timing *timing, uint64_t ns)
{
	if (!timing->count)
		return json_null();
	return json_integer(ns < INT64_MAX ? (json_int_t)ns : INT64_MAX);
}

json_t *timing_json(const struct prof_timing *timing)
{
	json_t *bars = json_array();
	unsigned int bar;

	for (bar = 0; bar < PROF_TIMING_BARS; bar++)
		if (timing->bars[bar])
			list_add(&bars,
				 json_pack("{sIsI}", "under_ns",
					   (json_int_t)bar_limit(bar), "count",
					   (json_int_t)timing->bars[bar]));
	return json_pack("{sIsosososo}", "count", (json_int_t)timing->count,
			 "p50_ns", duration_json(timing, timing->p50_ns),
			 "p99_ns", duration_json(timing, timing->p99_ns),
			 "max_ns", duration_json(timing, timing->max_ns),
			 "histogram", bars);
}

static json_t *stream_json(const struct prof_stream_timing *stream)
{
	json_t *stages = json_object(), *pid = NULL, *comm = NULL;
	unsigned int point;

	for (point = 0; point < PROF_JOURNEY_POINTS; point++)
		if (prof_stage_name(point))
			object_set(&stages, prof_stage_name(point),
				   timing_json(&stream->stages[point]));
	if (stream->pid) {
		pid = json_integer(stream->pid);
		comm = prof_text_json(stream->program, sizeof(stream->program));
	}
	return json_pack("{sI so? so? ss? ss? so s{sIsIsI} sI sI sI}", "stream",
			 (json_int_t)stream->id, "pid", pid, "program", comm,
			 "slowest",
			 prof_stage_name(prof_timing_slowest(stream)),
			 "slowest_work",
			 prof_stage_name(prof_timing_slowest_work(stream)),
			 "stages", stages, "readbacks", "old",
			 (json_int_t)stream->readback_old, "new",
			 (json_int_t)stream->readback_new, "unknown",
			 (json_int_t)stream->readback_unknown, "quarantines",
			 (json_int_t)stream->quarantines, "starved_lanes",
			 (json_int_t)stream->starved_lanes, "unjoined",
			 (json_int_t)stream->unjoined);
}

json_t *prof_timings_json(const struct prof_timings *timings)
{
	json_t *streams = json_array();
	size_t i;

	for (i = 0; i < timings->count; i++)
		list_add(&streams, stream_json(&timings->streams[i]));
	return streams;
}
