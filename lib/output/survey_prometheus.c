// SPDX-License-Identifier: MIT
/* A survey in Prometheus's text format. What is not known has no sample. */
#include <inttypes.h>
#include <string.h>

#include "output/survey.h"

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

static void print_heading(FILE *out, const char *metric, const char *help)
{
	const char *last_word = strrchr(metric, '_');

	fprintf(out, "# HELP profring_%s %s.\n# TYPE profring_%s %s\n", metric,
		help, metric,
		last_word && !strcmp(last_word, "_total") ? "counter" :
							    "gauge");
}

static void print_label(FILE *out, const char *name, const char *value)
{
	char safe[4 * PROF_NAME_SIZE + 1], *c;

	prof_text_escape(safe, sizeof(safe), value, SIZE_MAX);
	fprintf(out, ",%s=\"", name);
	for (c = safe; *c; c++)
		fprintf(out, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
	putc('"', out);
}

static void begin_sample(FILE *out, const char *metric,
			 const struct prof_stream_summary *stream)
{
	fprintf(out,
		"profring_%s{device=\"%s\",stream=\"%" PRIu64 "\",uid=\"%u\"",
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

static void print_part(FILE *out, const struct family *family,
		       const struct prof_stream_summary *stream, uint32_t index)
{
	const __u64 *words = part_of(stream, family->scope, index);
	uint32_t i;

	for (i = 0; family->label ? !!family->name(i) : !i; i++) {
		uint64_t value = counter_value(&family->counter, words + i);

		if (!prof_count_known(value))
			continue;
		begin_sample(out, family->counter.metric, stream);
		if (family->scope != STREAM)
			fprintf(out, ",%s=\"%u\"",
				family->scope == QUEUE ? "queue" : "shard",
				index);
		if (family->label)
			print_label(out, family->label, family->name(i));
		fprintf(out, "} %" PRIu64 "\n", value);
	}
}

static void print_family(FILE *out, const struct prof_survey *survey,
			 const struct family *family)
{
	const struct prof_stream_summary *stream;
	uint32_t part;
	size_t i;

	print_heading(out, family->counter.metric, family->counter.help);
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++)
		for (part = 0; part_of(stream, family->scope, part); part++)
			print_part(out, family, stream, part);
}

static void print_counters(FILE *out, const struct prof_survey *survey,
			   const struct counter *counter, enum scope scope)
{
	for (; counter->key; counter++)
		print_family(out, survey,
			     &(struct family){ .counter = *counter,
					       .scope = scope });
}

static void print_devices(FILE *out, const struct prof_survey *survey)
{
	const struct prof_device_summary *device;
	size_t i;

	print_heading(out, "device_up", "Whether the device could be asked");
	for (i = 0; (device = prof_survey_device(survey, i)); i++) {
		fprintf(out, "profring_device_up{device=\"%s\"", device->path);
		print_label(out, "provider", device->info.provider);
		print_label(out, "parent", device->info.parent);
		fprintf(out, "} %d\n", !device->error);
	}
}

static void print_streams(FILE *out, const struct prof_survey *survey)
{
	const struct prof_stream_summary *stream;
	size_t i;

	print_heading(out, "stream_up", "Whether its statistics could be read");
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++) {
		begin_sample(out, "stream_up", stream);
		print_label(out, "state",
			    prof_stream_state_name(stream->state) ?: "unknown");
		print_label(out, "program", stream->program);
		if (stream->pid)
			fprintf(out, ",pid=\"%u\"", stream->pid);
		fprintf(out, "} %d\n", !stream->error);
	}
	print_heading(out, "memory_bytes", "Memory that the stream holds");
	for (i = 0; (stream = prof_survey_stream(survey, i)); i++) {
		begin_sample(out, "memory_bytes", stream);
		fprintf(out, "} %" PRIu64 "\n", stream->bytes);
	}
}

void prof_survey_print_prometheus(FILE *out, const struct prof_survey *survey)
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
		    "Records lost, by cause" },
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
		    "0 if healthy, 1 if stalled or losing records, 2 if quarantined" },
		  QUEUE,
		  NULL,
		  NULL },
	};
	size_t i;

	print_devices(out, survey);
	print_streams(out, survey);
	print_counters(out, survey, page_counters, STREAM);
	print_counters(out, survey, queue_counters, QUEUE);
	for (i = 0; i < sizeof(families) / sizeof(*families); i++)
		print_family(out, survey, &families[i]);
	print_counters(out, survey, shard_counters, SHARD);
}
