/* SPDX-License-Identifier: MIT */
/* The words and figures that list, top and doctor use for a survey. */
#ifndef PROFRING_SURVEY_DESCRIBE_H
#define PROFRING_SURVEY_DESCRIBE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include <profring/inspect.h>

/* One 64-bit word of the statistics. The table ends with a null @key. */
struct counter {
	const char *key; /* in JSON */
	const char *metric; /* in Prometheus; only a counter's ends in _total */
	size_t offset;
	const char *help;
};

extern const struct counter page_counters[], queue_counters[], shard_counters[];

static inline uint64_t counter_value(const struct counter *counter,
				     const void *stats)
{
	return *(const __u64 *)((const char *)stats + counter->offset);
}

/* No stream counts this high: its process wrote garbage. */
static inline bool count_known(uint64_t count)
{
	return count <= INT64_MAX;
}

static inline const char *or_unknown(const char *name)
{
	return name ?: "unknown";
}

/* Null for a value out of range. */
const char *state_name(uint32_t state);
const char *health_name(uint64_t health);
const char *readback_name(uint32_t outcome);
const char *entry_flag_name(uint32_t bit);
const char *feature_name(uint32_t bit);

/* The cause of an @error; for a device, with the remedy. */
const char *device_trouble(const struct prof_device_summary *device);
const char *stream_trouble(const struct prof_stream_summary *stream);

uint64_t total_lost(const struct prof_queue_stats *queue);

#define FIGURE_SIZE 24
/* At most 7 and 8 characters; "?" for what is not known. */
const char *format_count(char buf[FIGURE_SIZE], uint64_t count);
const char *format_bytes(char buf[FIGURE_SIZE], uint64_t bytes);

json_t *survey_json(const struct prof_survey *survey);
void survey_print_prometheus(const struct prof_survey *survey);

#endif
