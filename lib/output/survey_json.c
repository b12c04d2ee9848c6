// SPDX-License-Identifier: MIT
/* A survey as JSON. What is not known is null. */
#include <jansson.h>

#include "output/survey.h"

static json_t *count_json(uint64_t count)
{
	return prof_count_known(count) ? json_integer((json_int_t)count) :
					 json_null();
}

static json_t *name_json(const char *name)
{
	return name && *name ? prof_text_json(name, SIZE_MAX) : json_null();
}

static json_t *bits_json(uint64_t bits, const char *(*name)(uint32_t))
{
	json_t *names = json_array();
	uint32_t bit;

	for (bit = 0; name(bit); bit++)
		if (bits >> bit & 1)
			json_array_append_new(names, json_string(name(bit)));
	return names;
}

static json_t *counts_json(const __u64 *counts, const char *(*name)(uint32_t))
{
	json_t *object = json_object();
	uint32_t i;

	for (i = 0; name(i); i++)
		json_object_set_new(object, name(i), count_json(counts[i]));
	return object;
}

static json_t *with_counters(json_t *object, const struct counter *counter,
			     const void *stats)
{
	for (; counter->key; counter++)
		json_object_set_new(object, counter->key,
				    count_json(counter_value(counter, stats)));
	return object;
}

static json_t *queue_json(const struct prof_queue_stats *queue)
{
	return with_counters(json_pack("{ss? so so}", "health",
				       prof_queue_health_name(queue->health),
				       "lost",
				       counts_json(queue->lost,
						   prof_cause_name),
				       "readbacks",
				       counts_json(queue->readbacks,
						   readback_name)),
			     queue_counters, queue);
}

static json_t *stats_json(const struct prof_stream_summary *stream)
{
	const struct prof_stats_page *page = &stream->page;
	json_t *queues = json_array(), *shards = json_array(), *stats;
	uint32_t i;

	for (i = 0; i < page->queues; i++)
		json_array_append_new(queues, queue_json(&stream->queue[i]));
	for (i = 0; i < page->shards; i++)
		json_array_append_new(shards, with_counters(json_object(),
							    shard_counters,
							    &stream->shard[i]));
	stats = json_pack("{ss? ss? ss? sI sI so so so so}", "link",
			  prof_link_name(page->link), "wait",
			  prof_wait_name(page->wait), "mode",
			  prof_mode_name(page->mode), "lanes",
			  (json_int_t)page->lanes, "ready_slots",
			  (json_int_t)page->ready_slots, "runs_ended",
			  counts_json(page->runs_ended, prof_verdict_name),
			  "total",
			  with_counters(queue_json(&stream->queues),
					shard_counters, &stream->shards),
			  "queues", queues, "shards", shards);
	return with_counters(stats, page_counters, page);
}

static json_t *stream_json(const struct prof_stream_summary *stream)
{
	return json_pack("{so ss ss? so sI so so so so ss? so?}", "stream",
			 count_json(stream->id), "device", stream->device,
			 "state", prof_stream_state_name(stream->state),
			 "flags", bits_json(stream->flags, entry_flag_name),
			 "uid", (json_int_t)stream->uid, "pid",
			 count_json(stream->pid ?: PROF_UNKNOWN), "program",
			 name_json(stream->program), "memory_bytes",
			 count_json(stream->bytes), "created_ns",
			 count_json(stream->created_ns), "error",
			 stream->error ? prof_stream_trouble(stream) : NULL,
			 "stats", stream->error ? NULL : stats_json(stream));
}

static json_t *device_json(const struct prof_device_summary *device)
{
	const struct prof_ioc_info *info = &device->info;

	if (device->error)
		return json_pack("{ss ss sn sn sn sn sn}", "device",
				 device->path, "error",
				 prof_device_trouble(device), "provider",
				 "parent", "features", "tick_hz", "user");
	return json_pack("{ss sn so so so so s{sI sI so so}}", "device",
			 device->path, "error", "provider",
			 name_json(info->provider), "parent",
			 name_json(info->parent), "features",
			 bits_json(info->features, prof_device_feature_name),
			 "tick_hz", count_json(info->tick_hz ?: PROF_UNKNOWN),
			 "user", "streams", (json_int_t)info->streams,
			 "max_streams", (json_int_t)info->max_streams, "bytes",
			 count_json(info->bytes), "max_bytes",
			 count_json(info->max_bytes));
}

json_t *prof_survey_json(const struct prof_survey *survey)
{
	json_t *devices = json_array(), *streams = json_array();
	json_t *orphans = json_array();
	const struct prof_device_summary *device;
	const struct prof_stream_summary *stream;
	size_t i;

	for (i = 0; (device = prof_survey_device(survey, i)); i++)
		json_array_append_new(devices, device_json(device));
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++)
		json_array_append_new(stream->state == PROF_STATE_ORPHAN ?
					      orphans :
					      streams,
				      stream_json(stream));
	return json_pack("{sososo}", "devices", devices, "streams", streams,
			 "orphans", orphans);
}
