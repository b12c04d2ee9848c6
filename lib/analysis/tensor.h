/* SPDX-License-Identifier: MIT */
/* An argument's record, and its elements. */
#ifndef PROFRING_ANALYSIS_TENSOR_H
#define PROFRING_ANALYSIS_TENSOR_H

#include "analysis/source.h"
#include "read/tensor.h"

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
