// SPDX-License-Identifier: MIT
/* Stage timings as JSON. */
#include "analysis/json.h"
#include "analysis/timing.h"

static json_t *duration_json(const struct timing *timing, uint64_t ns)
{
	if (!timing->count)
		return json_null();
	return json_integer(ns < INT64_MAX ? (json_int_t)ns : INT64_MAX);
}

json_t *timing_json(const struct timing *timing)
{
	json_t *bars = json_array();
	unsigned int bar;

	for (bar = 0; bar < TIMING_BARS; bar++)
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

static json_t *stream_json(const struct stream_timing *stream)
{
	const struct prof_stream_value *info = &stream->info;
	json_t *stages = json_object(), *pid = NULL, *comm = NULL;
	unsigned int point;

	for (point = 0; point < PROF_JOURNEY_POINTS; point++)
		if (stage_name(point))
			object_set(&stages, stage_name(point),
				   timing_json(&stream->stages[point]));
	if (info->pid) {
		pid = json_integer(info->pid);
		comm = prof_text_json(info->comm, sizeof(info->comm));
	}
	return json_pack("{sI so? so? ss? ss? so s{sIsIsI} sI sI sI}", "stream",
			 (json_int_t)stream->id, "pid", pid, "program", comm,
			 "slowest", stage_name(timing_slowest(stream)),
			 "slowest_work",
			 stage_name(timing_slowest_work(stream)), "stages",
			 stages, "readbacks", "old",
			 (json_int_t)info->readback_old, "new",
			 (json_int_t)info->readback_new, "unknown",
			 (json_int_t)info->readback_unknown, "quarantines",
			 (json_int_t)info->quarantines, "starved_lanes",
			 (json_int_t)info->starved_lanes, "unjoined",
			 (json_int_t)info->unjoined);
}

json_t *timings_json(const struct timings *timings)
{
	json_t *streams = json_array();
	size_t i;

	for (i = 0; i < timings->count; i++)
		list_add(&streams, stream_json(&timings->streams[i]));
	return streams;
}
