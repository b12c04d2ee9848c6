/* SPDX-License-Identifier: MIT */
/* An argument's record, and its elements. */
#ifndef PROFRING_ANALYSIS_TENSOR_H
#define PROFRING_ANALYSIS_TENSOR_H

#include "analysis/source.h"

enum tensor_state {
	TENSOR_MISSING, /* a piece was lost, or the record makes no sense */
	TENSOR_CUT, /* by the producer's limit */
	TENSOR_WHOLE,
	TENSOR_METADATA, /* no elements were sent */
	TENSOR_STATES
};

/* Of a record whose payload has yet to be found. */
static inline enum tensor_state
tensor_state_alone(const struct prof_arg_record *record)
{
	return record->payload == PROF_NO_VALUE ? TENSOR_METADATA :
						  TENSOR_MISSING;
}

/* @size, @tag and @flags are those of the record's payload. */
enum tensor_state tensor_state(const struct prof_arg_record *record,
			       uint64_t size, uint32_t tag, uint32_t flags);
const char *tensor_state_name(enum tensor_state state);

/* The task, function, core, argument, element type, shape and strides. */
json_t *tensor_json(const struct source *source,
		    const struct prof_arg_record *record, uint32_t core);

enum nonfinite {
	NONFINITE_NAN,
	NONFINITE_INFINITY,
	NONFINITE_TYPES
};

struct nonfinites {
	uint64_t count[NONFINITE_TYPES];
	uint64_t first[NONFINITE_TYPES]; /* the element's place in row-major order */
};

/* Finds none among integers, or in FP4, which has none. */
void tensor_scan(const struct prof_payload *payload, struct nonfinites *found);

#endif
