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
	static const char *const names[] = { "missing", "cut", "whole",
					     "metadata" };

	return names[state];
}

json_t *tensor_json(const struct source *source,
		    const struct prof_arg_record *record, uint32_t core)
{
	static const char *const directions[] = { "in", "out", "inout" };
	static const char *const moments[] = { "before", "after" };
	json_t *shape = json_array(), *strides = json_array();

	for (uint32_t i = 0; i < record->rank && i < PROF_MAX_RANK; i++) {
		list_add(&shape, count_json(record->shape[i]));
		list_add(&strides, json_integer(record->strides[i]));
	}
	return json_pack("{sososIsosIss?ss?ss?soso}", "task",
			 id_json(record->task), "function",
			 source_name_json(source, PROF_NAMES_FUNCTION,
					  record->function),
			 "core", (json_int_t)core, "core_type",
			 source_core_type_json(source, core), "arg",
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

/*
 * Of a float's @bits, those from @nan up are a NaN, and any other from @odd up an
 * infinity. Types without a negative zero have their one NaN in its place.
 */
struct float_format {
	uint64_t bits, odd, nan;
	bool only; /* @nan itself, and nothing above it */
};

#define IEEE(infinity)                                                       \
	{                                                                    \
		(infinity) | ((infinity)-1), infinity, (infinity) + 1, false \
	}

static const struct float_format formats[] = {
	[PROF_ELEMENT_F16] = IEEE(0x7c00),
	[PROF_ELEMENT_BF16] = IEEE(0x7f80),
	[PROF_ELEMENT_F32] = IEEE(0x7f800000),
	[PROF_ELEMENT_F64] = IEEE(0x7ff0000000000000ULL),
	[PROF_ELEMENT_F8_E5M2] = IEEE(0x7c),
	[PROF_ELEMENT_F8_E4M3FN] = { 0x7f, 0x7f, 0x7f, false },
	[PROF_ELEMENT_F8_E4M3FNUZ] = { 0xff, 0x80, 0x80, true },
	[PROF_ELEMENT_F8_E5M2FNUZ] = { 0xff, 0x80, 0x80, true },
	[PROF_ELEMENT_F8_E8M0] = { 0xff, 0xff, 0xff, false },
};

void tensor_scan(const struct prof_payload *payload, struct nonfinites *found)
{
	uint32_t size = prof_element_size(payload->tag);
	const char *data = payload->data;
	const struct float_format *format;

	*found = (struct nonfinites){};
	if (!size || payload->tag >= ARRAY_SIZE(formats))
		return;
	format = &formats[payload->tag];
	for (uint64_t i = 0; format->bits && i < payload->length / size; i++) {
		enum nonfinite type;
		uint64_t bits = 0;

		memcpy(&bits, data + i * size, size);
		bits &= format->bits;
		if (bits < format->odd || (format->only && bits != format->nan))
			continue;
		type = bits < format->nan ? NONFINITE_INFINITY : NONFINITE_NAN;
		if (!found->count[type]++)
			found->first[type] = i;
	}
}
