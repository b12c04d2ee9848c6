// SPDX-License-Identifier: MIT
#include <string.h>

#include "analysis/tensor.h"

/* False if the record describes no tensor that could exist. */
static bool tensor_size(const struct prof_arg_record *record, uint64_t *size)
{
	*size = prof_element_size(record->element);
	if (!*size || record->rank > PROF_MAX_RANK)
		return false;
	for (uint32_t i = 0; i < record->rank; i++)
		if (__builtin_mul_overflow(*size, record->shape[i], size))
			return false;
	return true;
}

enum tensor_state tensor_state(const struct prof_arg_record *record,
			       uint64_t size, uint32_t tag, uint32_t flags)
{
	uint64_t described;

	if (flags & PROF_PAYLOAD_MISSING || tag != record->element ||
	    !tensor_size(record, &described) || described != size)
		return TENSOR_MISSING;
	return flags & PROF_PAYLOAD_CUT ? TENSOR_CUT : TENSOR_WHOLE;
}

const char *tensor_state_name(enum tensor_state state)
{
	static const char *const names[] = { "missing", "cut", "whole" };

	return names[state];
}

json_t *tensor_json(const struct origin *origin,
		    const struct prof_arg_record *record, uint32_t core)
{
	static const char *const directions[] = { "in", "out", "inout" };
	static const char *const moments[] = { "before", "after" };
	json_t *shape = json_array(), *strides = json_array();

	for (uint32_t i = 0; i < record->rank && i < PROF_MAX_RANK; i++) {
		json_array_append_new(shape, count_json(record->shape[i]));
		json_array_append_new(strides,
				      json_integer(record->strides[i]));
	}
	return json_pack("{sososIsIss?ss?ss?soso}", "task",
			 id_json(record->task), "function",
			 origin_name_json(origin, PROF_NAMES_FUNCTION,
					  record->function),
			 "core", (json_int_t)core, "arg",
			 (json_int_t)record->arg, "direction",
			 record->direction < ARRAY_SIZE(directions) ?
				 directions[record->direction] :
				 NULL,
			 "moment",
			 record->moment < ARRAY_SIZE(moments) ?
				 moments[record->moment] :
				 NULL,
			 "element", prof_element_name(record->element), "shape",
			 shape, "strides", strides);
}

/* A float's bits at infinity. Without the sign, any above them are a NaN. */
static uint64_t infinity(uint32_t element)
{
	switch (element) {
	case PROF_ELEMENT_F16:
		return 0x7c00;
	case PROF_ELEMENT_BF16:
		return 0x7f80;
	case PROF_ELEMENT_F32:
		return 0x7f800000;
	case PROF_ELEMENT_F64:
		return 0x7ff0000000000000ULL;
	default:
		return 0;
	}
}

void tensor_scan(const struct prof_payload *payload, struct oddities *found)
{
	uint64_t infinite = infinity(payload->tag);
	uint32_t size = prof_element_size(payload->tag);
	const char *data = payload->data;

	*found = (struct oddities){};
	if (!infinite || !size)
		return;
	for (uint64_t i = 0; i < payload->length / size; i++) {
		enum oddity oddity;
		uint64_t bits = 0;

		memcpy(&bits, data + i * size, size);
		bits &= infinite | (infinite - 1);
		if (bits < infinite)
			continue;
		oddity = bits == infinite ? ODD_INFINITY : ODD_NAN;
		if (!found->count[oddity]++)
			found->first[oddity] = i;
	}
}
