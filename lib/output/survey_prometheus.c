// SPDX-License-Identifier: MIT
/* A survey in Prometheus's text format. What is not known has no sample. */
#include <inttypes.h>
#include <string.h>

#include "cli.h"
#include "survey/describe.h"

enum scope {
	STREAM,
	QUEUE,
	SHARD
};

/* With a @label, the counter is an array, whose entries @name names. */
struct family {
	struct counter counter;
	enum scope scope;
	const char *label;
	const char *(*name)(uint32_t index);
};

static void print_heading(const char *metric, const char *help)
{
	const char *last_word = strrchr(metric, '_');

	printf("# HELP profring_%s %s.\n# TYPE profring_%s %s\n", metric, help,
	       metric,
	       last_word && !strcmp(last_word, "_total") ? "counter" : "gauge");
}

static void print_label(const char *name, const char *value)
{
	char safe[4 * PROF_NAME_SIZE + 1], *c;

	prof_text_escape(safe, sizeof(safe), value, SIZE_MAX);
	printf(",%s=\"", name);
	for (c = safe; *c; c++)
		printf(*c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
	putchar('"');
}

static void begin_sample(const char *metric,
			 const struct prof_stream_summary *stream)
{
	printf("profring_%s{device=\"%s\",stream=\"%" PRIu64 "\",uid=\"%u\"",
	       metric, stream->device, stream->id, stream->uid);
}

/* The statistics of the stream, or of its queue or shard; null past the last. */
static const void *part_of(const struct prof_stream_summary *stream,
			   enum scope scope, uint32_t index)
{
	if (scope == QUEUE)
		return index < stream->page.queues ? &stream->queue[index] :
						     NULL;
	if (scope == SHARD)
		return index < stream->page.shards ? &stream->shard[index] :
						     NULL;
	return index || stream->error ? NULL : &stream->page;
}

static void print_part(const struct family *family,
		       const struct prof_stream_summary *stream, uint32_t index)
{
	const __u64 *words = part_of(stream, family->scope, index);
	uint32_t i;

	for (i = 0; family->label ? !!family->name(i) : !i; i++) {
		uint64_t value = counter_value(&family->counter, words + i);

		if (!count_known(value))
			continue;
		begin_sample(family->counter.metric, stream);
		if (family->scope != STREAM)
			printf(",%s=\"%u\"",
			       family->scope == QUEUE ? "queue" : "shard",
			       index);
		if (family->label)
			print_label(family->label, family->name(i));
		printf("} %" PRIu64 "\n", value);
	}
}

static void print_family(const struct prof_survey *survey,
			 const struct family *family)
{
	const struct prof_stream_summary *stream;
	uint32_t part;
	size_t i;

	print_heading(family->counter.metric, family->counter.help);
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++)
		for (part = 0; part_of(stream, family->scope, part); part++)
			print_part(family, stream, part);
}

static void print_counters(const struct prof_survey *survey,
			   const struct counter *counter, enum scope scope)
{
	for (; counter->key; counter++)
		print_family(survey, &(struct family){ .counter = *counter,
						       .scope = scope });
}

static void print_devices(const struct prof_survey *survey)
{
	const struct prof_device_summary *device;
	size_t i;

	print_heading("device_up", "Whether the device could be asked");
	for (i = 0; (device = prof_survey_device(survey, i)); i++) {
		printf("profring_device_up{device=\"%s\"", device->path);
		print_label("provider", device->info.provider);
		print_label("parent", device->info.parent);
		printf("} %d\n", !device->error);
	}
}

static void print_streams(const struct prof_survey *survey)
{
	const struct prof_stream_summary *stream;
	size_t i;

	print_heading("stream_up", "Whether its statistics could be read");
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++) {
		begin_sample("stream_up", stream);
		print_label("state", or_unknown(state_name(stream->state)));
		print_label("program", stream->program);
		if (stream->pid)
			printf(",pid=\"%u\"", stream->pid);
		printf("} %d\n", !stream->error);
	}
	print_heading("memory_bytes", "Memory that the stream holds");
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++) {
		begin_sample("memory_bytes", stream);
		printf("} %" PRIu64 "\n", stream->bytes);
	}
}

void survey_print_prometheus(const struct prof_survey *survey)
{
	static const struct family families[] = {
		{ { NULL, "runs_ended_total",
		    offsetof(struct prof_stats_page, runs_ended),
		    "Runs ended, by verdict" },
		  STREAM,
		  "verdict",
		  prof_verdict_name },
		{ { NULL, "lost_records_total",
		    offsetof(struct prof_queue_stats, lost),
		    "Records lost, by cause; a producer's drops count when their run is cut" },
		  QUEUE,
		  "cause",
		  prof_cause_name },
		{ { NULL, "readbacks_total",
		    offsetof(struct prof_queue_stats, readbacks),
		    "Indices read back, by outcome" },
		  QUEUE,
		  "outcome",
		  readback_name },
		{ { NULL, "queue_health",
		    offsetof(struct prof_queue_stats, health),
		    "0 if healthy, 1 if stalled, 2 if quarantined" },
		  QUEUE,
		  NULL,
		  NULL },
	};
	size_t i;

	print_devices(survey);
	print_streams(survey);
	print_counters(survey, page_counters, STREAM);
	print_counters(survey, queue_counters, QUEUE);
	for (i = 0; i < sizeof(families) / sizeof(*families); i++)
		print_family(survey, &families[i]);
	print_counters(survey, shard_counters, SHARD);
}
