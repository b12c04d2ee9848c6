/* SPDX-License-Identifier: MIT */
/* The words for a survey's statistics, which its JSON and Prometheus text share. */
#ifndef PROFRING_OUTPUT_SURVEY_H
#define PROFRING_OUTPUT_SURVEY_H

#include <profring/render.h>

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

/* Null for a value out of range. */
const char *readback_name(uint32_t outcome);
const char *entry_flag_name(uint32_t bit);

#endif
