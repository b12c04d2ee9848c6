/* SPDX-License-Identifier: MIT */
/* Values as text. */
#ifndef PROFRING_OUTPUT_VALUE_H
#define PROFRING_OUTPUT_VALUE_H

#include "analysis/source.h"

#define NUMBER_SIZE 32

static inline struct prof_value value_uint(uint64_t number)
{
	return (struct prof_value){ .type = PROF_VALUE_UINT, .u = number };
}

/* Up to a NUL or @max bytes. */
struct prof_value value_text(const char *text, size_t max);

/* Room for the whole of @value as text. */
static inline size_t value_room(struct prof_value value)
{
	return NUMBER_SIZE +
	       (value.type >= PROF_VALUE_TEXT ? 3 * value.size : 0);
}

/* Writes a number that reads back exactly, and a NUL. Returns its end. */
char *number_format(char *to, struct prof_value number);

/*
 * Text as valid UTF-8, bytes in hexadecimal, and numbers in decimal. Writes a
 * NUL within @size bytes, which are at least NUMBER_SIZE, and returns its place.
 * Text that does not fit is cut as a label is.
 */
char *value_format(char *to, size_t size, struct prof_value value);

/* JavaScript holds each number in a double. */
#define MAX_EXACT_DOUBLE ((1ULL << 53) - 1)

#endif
