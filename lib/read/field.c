// SPDX-License-Identifier: MIT
/* The fields of a record, read by their schema, and their names. */
#include <profring/collectors.h>
#include <profring/span_records.h>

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

static bool has_deps(const struct prof_capture_stream *stream)
{
	return stream->nr_kinds > PROF_KIND_DEP &&
	       prof_collector_kind_of(&stream->kinds[PROF_KIND_DEP]) ==
		       PROF_KIND_DEP;
}

const char *prof_value_name(const struct prof_reader *reader, uint32_t stream,
			    const char *table, uint64_t value)
{
	const struct prof_capture_stream *about =
		prof_reader_stream(reader, stream);
	const char *name = prof_reader_name(reader, stream, table, value);

	if (!name && value < PROF_DEP_CAUSES &&
	    !strcmp(table, PROF_NAMES_CAUSE) && has_deps(about))
		return prof_dep_cause_name(value);
	if (!name && !strcmp(table, PROF_NAMES_FUNCTION) &&
	    prof_span_kinds_match(about->kinds, about->nr_kinds))
		return prof_reader_name(reader, stream, PROF_NAMES_SPAN, value);
	return name;
}

const char *prof_field_name(const struct prof_reader *reader, uint32_t stream,
			    const struct prof_field *field, const void *record)
{
	if (!prof_field_is_named(field))
		return NULL;
	return prof_value_name(reader, stream, field->names,
			       prof_field_value(field, record, 0).u);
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
