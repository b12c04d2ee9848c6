// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "output/value.h"

struct prof_value value_text(const char *text, size_t max)
{
	return (struct prof_value){ .type = PROF_VALUE_TEXT,
				    .data = text,
				    .size = strnlen(text, max) };
}

/* Most decimal fractions come back from fewer digits than the worst case. */
static char *real_format(char *to, struct prof_value number)
{
	bool single = number.size == sizeof(float);
	int length =
		snprintf(to, NUMBER_SIZE, "%.*g", single ? 6 : 15, number.real);

	if ((single ? strtof(to, NULL) : strtod(to, NULL)) != number.real)
		length = snprintf(to, NUMBER_SIZE, "%.*g", single ? 9 : 17,
				  number.real);
	return to + length;
}

char *number_format(char *to, struct prof_value number)
{
	char digits[20], *first = digits + sizeof(digits);
	uint64_t left = number.u;

	if (number.type == PROF_VALUE_REAL)
		return real_format(to, number);
	if (number.type == PROF_VALUE_INT && number.i < 0) {
		*to++ = '-';
		left = -left;
	}
	do {
		*--first = (char)('0' + left % 10);
		left /= 10;
	} while (left);
	to = mempcpy(to, first, digits + sizeof(digits) - first);
	*to = '\0';
	return to;
}

static char *utf8_format(char *to, const char *end, struct prof_value text)
{
	char *start = to;
	size_t at = 0;

	while (at < text.size && end - to > 4) {
		uint32_t code = (unsigned char)text.data[at];
		size_t length;

		if (code < 0x80) {
			*to++ = text.data[at++];
			continue;
		}
		length =
			prof_utf8_decode(text.data + at, text.size - at, &code);
		to = length ? mempcpy(to, text.data + at, length) :
			      stpcpy(to, PROF_UTF8_REPLACEMENT);
		at += length ?: 1;
	}
	if (at == text.size)
		return to;
	to = start + prof_label_fit(start, to - start,
				    end - start - PROF_LABEL_MARK - 1);
	prof_label_mark(to, text.data, text.size);
	return to + PROF_LABEL_MARK;
}

char *value_format(char *to, size_t size, struct prof_value value)
{
	static const char digits[] = "0123456789abcdef";
	const char *end = to + size;
	size_t i;

	if (value.type == PROF_VALUE_TEXT) {
		to = utf8_format(to, end, value);
	} else if (value.type == PROF_VALUE_BYTES) {
		for (i = 0; i < value.size && end - to > 2; i++) {
			*to++ = digits[(unsigned char)value.data[i] >> 4];
			*to++ = digits[value.data[i] & 0xf];
		}
	} else {
		return number_format(to, value);
	}
	*to = '\0';
	return to;
}
