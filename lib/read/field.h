/* SPDX-License-Identifier: MIT */
#ifndef PROF_READ_FIELD_H
#define PROF_READ_FIELD_H

#include <string.h>

#include <profring/read.h>

#define PROF_LOAD(type, at)                         \
	({                                          \
		type loaded_;                       \
		memcpy(&loaded_, at, sizeof(type)); \
		loaded_;                            \
	})

/* An integer field's value, with no call for the usual types. */
static inline uint64_t prof_field_bits(const struct prof_field *field,
				       const char *record)
{
	if (field->type == PROF_U64)
		return PROF_LOAD(uint64_t, record + field->offset);
	if (field->type == PROF_U32)
		return PROF_LOAD(uint32_t, record + field->offset);
	if (field->type == PROF_U16)
		return PROF_LOAD(uint16_t, record + field->offset);
	return prof_field_value(field, record, 0).u;
}

#endif /* PROF_READ_FIELD_H */
