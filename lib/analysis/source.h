/* SPDX-License-Identifier: MIT */
/* Numbers and names as the analyses give them. */
#ifndef PROFRING_ANALYSIS_VALUES_H
#define PROFRING_ANALYSIS_VALUES_H

#include <profring/capture.h>
#include <profring/collectors.h>

#include "cli.h"
#include "output/ledger.h"

#define NAME_SIZE (PROF_MAX_NAME + 1)

/* One stream of a capture, and which of its kinds are the collectors'. */
struct origin {
	const struct prof_reader *reader;
	const struct prof_capture_stream *stream;
	uint32_t index;
	int kind[PROF_COLLECTOR_KINDS]; /* of the stream, or -1 */
};

void origin_init(struct origin *origin, const struct prof_reader *reader,
		 uint32_t index);

/* Which enum prof_collector_kind the stream's @kind is, or -1. */
int origin_collector(const struct origin *origin, uint32_t kind);

uint32_t origin_lanes(const struct origin *origin, uint32_t collector);

/* On the capture's timeline. PROF_NO_VALUE gives PROF_UNKNOWN. */
uint64_t origin_ns(const struct origin *origin, uint64_t ticks);

/* The name of @value in @table, or else such as "function 7". Untrusted. */
const char *origin_name(const struct origin *origin, const char *table,
			uint64_t value, char buf[NAME_SIZE]);
json_t *origin_name_json(const struct origin *origin, const char *table,
			 uint64_t value);

/* For people: escaped, and cut as a label if it is longer than any other name. */
#define SHOWN_SIZE (4 * NAME_SIZE)
const char *name_shown(char buf[SHOWN_SIZE], const char *name);

/* Null if the runtime gave it none. Untrusted. */
const char *origin_core_type(const struct origin *origin, uint32_t core);
json_t *origin_core_type_json(const struct origin *origin, uint32_t core);

/* Such as "core 3", or "core 3 (vector)". Untrusted. */
const char *origin_core(const struct origin *origin, uint32_t core,
			char buf[NAME_SIZE]);

/* Whose lane of scopes that is, such as "scheduler 1". Untrusted. */
const char *origin_thread(const struct origin *origin, uint32_t core,
			  char buf[NAME_SIZE]);

/* As count_json(), but every value is known. */
json_t *id_json(uint64_t id);
/* Null if @whole is zero. */
json_t *ratio_json(double part, double whole);

/* Stops short of PROF_UNKNOWN, where a plain sum would wrap. */
static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
	return b < PROF_UNKNOWN - 1 - a ? a + b : PROF_UNKNOWN - 1;
}

/* How long after @from @to is, or 0 if it is not. */
static inline uint64_t time_between(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

/* Puts the objects of @array in falling order of @key, and keeps @most. */
json_t *largest_first(json_t *array, const char *key, size_t most);

#endif
