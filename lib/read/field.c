// SPDX-License-Identifier: MIT
/* The fields of a record, read by their schema. */
#include "read/field.h"

static struct prof_value value_uint(uint64_t number)
{
	return (struct prof_value){ .type = PROF_VALUE_UINT, .u = number };
}

static struct prof_value value_int(int64_t number)
{
	return (struct prof_value){ .type = PROF_VALUE_INT, .i = number };
}

static struct prof_value value_real(double number, size_t size)
{
	return (struct prof_value){ .type = PROF_VALUE_REAL,
				    .real = number,
				    .size = size };
}

struct prof_value prof_field_value(const struct prof_field *field,
				   const void *record, uint32_t index)
{
	const char *at = (const char *)record + field->offset;

	if (index)
		at += index * prof_type_size(field->type);
	switch (field->type) {
	case PROF_U8:
		return value_uint(PROF_LOAD(uint8_t, at));
	case PROF_U16:
		return value_uint(PROF_LOAD(uint16_t, at));
	case PROF_U32:
		return value_uint(PROF_LOAD(uint32_t, at));
	case PROF_U64:
		return value_uint(PROF_LOAD(uint64_t, at));
	case PROF_I8:
		return value_int(PROF_LOAD(int8_t, at));
	case PROF_I16:
		return value_int(PROF_LOAD(int16_t, at));
	case PROF_I32:
		return value_int(PROF_LOAD(int32_t, at));
	case PROF_I64:
		return value_int(PROF_LOAD(int64_t, at));
	case PROF_F32:
		return value_real(PROF_LOAD(float, at), sizeof(float));
	case PROF_F64:
		return value_real(PROF_LOAD(double, at), sizeof(double));
	case PROF_TEXT:
		return (struct prof_value){ .type = PROF_VALUE_TEXT,
					    .data = at,
					    .size = strnlen(at, field->count ?:
									1) };
	default:
		return (struct prof_value){ .type = PROF_VALUE_BYTES,
					    .data = at,
					    .size = field->count ?: 1 };
	}
}

void prof_roles_find(struct prof_roles *roles, const struct prof_kind *kind)
{
	uint32_t i = kind->nr_fields;

	memset(roles, 0, sizeof(*roles));
	while (i--) {
		const struct prof_field *field = &kind->fields[i];
		bool ticks = field->type <= PROF_U64;

		if (prof_field_values(field) > 1 || field->type == PROF_BYTES)
			continue;
		if (field->role == PROF_ROLE_TIME && ticks)
			roles->time = field;
		else if (field->role == PROF_ROLE_END && ticks)
			roles->end = field;
		else if (field->role == PROF_ROLE_DURATION && ticks)
			roles->duration = field;
		else if (field->role == PROF_ROLE_TRACK)
			roles->track = field;
		else if (field->role == PROF_ROLE_NAME)
			roles->name = field;
	}
}
