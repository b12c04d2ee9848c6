/* SPDX-License-Identifier: MIT */
/* What an argument's record and its payload say together. */
#ifndef PROF_READ_TENSOR_H
#define PROF_READ_TENSOR_H

#include <stdbool.h>

#include <profring/assembler.h>
#include <profring/records.h>

enum prof_tensor_state {
	PROF_TENSOR_MISSING, /* a piece was lost, or the record makes no sense */
	PROF_TENSOR_CUT, /* by the producer's limit */
	PROF_TENSOR_WHOLE,
	PROF_TENSOR_METADATA, /* no elements were sent */
	PROF_TENSOR_STATES
};

/* Of a record whose payload has yet to be found. */
static inline enum prof_tensor_state
prof_tensor_state_alone(const struct prof_arg_record *record)
{
	return record->payload == PROF_NO_VALUE ? PROF_TENSOR_METADATA :
						  PROF_TENSOR_MISSING;
}

/* @size, @tag and @flags are those of the record's payload. */
static inline enum prof_tensor_state
prof_tensor_state(const struct prof_arg_record *record, uint64_t size,
		  uint32_t tag, uint32_t flags)
{
	uint64_t described = prof_element_size(record->element);

	if (flags & PROF_PAYLOAD_MISSING || tag != record->element ||
	    !described || record->rank > PROF_MAX_RANK)
		return PROF_TENSOR_MISSING;
	for (uint32_t i = 0; i < record->rank; i++)
		if (__builtin_mul_overflow(described, record->shape[i],
					   &described))
			return PROF_TENSOR_MISSING;
	if (described != size)
		return PROF_TENSOR_MISSING;
	return flags & PROF_PAYLOAD_CUT ? PROF_TENSOR_CUT : PROF_TENSOR_WHOLE;
}

static inline const char *prof_tensor_state_name(enum prof_tensor_state state)
{
	static const char *const names[] = { "missing", "cut", "whole",
					     "metadata" };

	return names[state];
}

/* These two are null for a value out of range. */
static inline const char *
prof_tensor_direction(const struct prof_arg_record *record)
{
	static const char *const names[] = { "in", "out", "inout" };

	return record->direction <= PROF_ARG_INOUT ? names[record->direction] :
						     NULL;
}

static inline const char *
prof_tensor_moment(const struct prof_arg_record *record)
{
	static const char *const names[] = { "before", "after" };

	return record->moment <= PROF_ARG_AFTER ? names[record->moment] : NULL;
}

#endif /* PROF_READ_TENSOR_H */
