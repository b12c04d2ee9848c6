/* SPDX-License-Identifier: MIT */
/* Text that may not be the UTF-8 that it should be. Both libraries use these. */
#ifndef PROF_BASE_UTF8_H
#define PROF_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PROF_UTF8_REPLACEMENT "\xef\xbf\xbd"
#define PROF_UTF8_GROWTH (sizeof(PROF_UTF8_REPLACEMENT) - 1)

/* The length of the valid character in the @max bytes at @text, or 0. */
static inline size_t prof_utf8_decode(const char *text, size_t max,
				      uint32_t *code)
{
	static const uint32_t shortest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t len, i;

	if (!max)
		return 0;
	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	len = 2 + (*code >= 0xe0) + (*code >= 0xf0);
	if (len > max)
		return 0;
	*code &= 0x7f >> len;
	for (i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3f);
	}
	if (*code < shortest[len] || *code > 0x10ffff ||
	    (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

/* Each bad byte becomes U+FFFD. Returns the end, where it writes no NUL. */
static inline char *prof_utf8_copy(char *to, const char *text, size_t size)
{
	for (size_t at = 0; at < size;) {
		uint32_t code;
		size_t length = prof_utf8_decode(text + at, size - at, &code);

		if (length == 1)
			*to++ = text[at];
		else if (length)
			to = mempcpy(to, text + at, length);
		else
			to = mempcpy(to, PROF_UTF8_REPLACEMENT,
				     PROF_UTF8_GROWTH);
		at += length ?: 1;
	}
	return to;
}

#endif /* PROF_BASE_UTF8_H */
