// SPDX-License-Identifier: MIT
/* wcstombs() follows the program's locale, and iconv() loads modules into it. */
#include <stdint.h>
#include <stdlib.h>

#include "nvtx/wide.h"

#define REPLACEMENT 0xfffd
#define LONGEST 4

static char *put(char *to, uint32_t point)
{
	static const uint8_t lead[LONGEST] = { 0, 0xc0, 0xe0, 0xf0 };
	int more;

	if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
		point = REPLACEMENT;
	more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
	*to++ = lead[more] | point >> 6 * more;
	while (more--)
		*to++ = 0x80 | (point >> 6 * more & 0x3f);
	return to;
}

char *wide_to_utf8(const wchar_t *text)
{
	char *copy = text ? malloc(LONGEST * wcslen(text) + 1) : NULL;
	char *end = copy;

	if (!copy)
		return NULL;
	while (*text)
		end = put(end, *text++);
	*end = '\0';
	return copy;
}
