// SPDX-License-Identifier: MIT
#include <string.h>

#include "analysis/tensor.h"

json_t *tensor_json(const struct source *source,
		    const struct prof_arg_record *record, uint32_t core)
{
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
			 prof_tensor_direction(record), "moment",
			 prof_tensor_moment(record), "element",
			 prof_element_name(record->element), "shape", shape,
			 "strides", strides);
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
