// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "output/text.h"

#define REPLACEMENT "\xef\xbf\xbd"
#define PIECE_SIZE 5 /* one character or one \xNN, and a NUL */

size_t text_decode(const char *text, size_t max, uint32_t *code)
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

/* Controls, and the separators and overrides that reorder a line. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) ||
	       (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

/* Fills @piece from the start of @text, and returns how many bytes it took. */
static size_t next_piece(char *piece, const char *text, size_t max)
{
	uint32_t code;
	size_t len = text_decode(text, max, &code);

	if (!len || is_control(code)) {
		snprintf(piece, PIECE_SIZE, "\\x%02x", (unsigned char)*text);
		return 1;
	}
	memcpy(piece, text, len);
	piece[len] = '\0';
	return len;
}

void text_print(FILE *out, const char *text, size_t max)
{
	char piece[PIECE_SIZE];
	size_t at = 0;

	while (at < max && text[at]) {
		at += next_piece(piece, text + at, max - at);
		fputs(piece, out);
	}
}

const char *text_escape(char *buf, size_t size, const char *text, size_t max)
{
	char piece[PIECE_SIZE];
	char *end = buf;
	size_t at = 0;

	*end = '\0';
	while (at < max && text[at]) {
		at += next_piece(piece, text + at, max - at);
		if (end + strlen(piece) >= buf + size)
			break;
		end = stpcpy(end, piece);
	}
	return buf;
}

char *text_to_utf8(const char *text, size_t max)
{
	size_t at = 0;
	char *copy, *end;

	while (at < max && text[at])
		at++;
	max = at;
	copy = malloc(max * strlen(REPLACEMENT) + 1);
	if (!copy)
		return NULL;
	for (at = 0, end = copy; at < max;) {
		uint32_t code;
		size_t len = text_decode(text + at, max - at, &code);

		if (len)
			end = mempcpy(end, text + at, len);
		else
			end = stpcpy(end, REPLACEMENT);
		at += len ? len : 1;
	}
	*end = '\0';
	return copy;
}
