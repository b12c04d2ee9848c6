// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <string.h>

#include <profring/label.h>

#include "base/utf8.h"
#include "output/text.h"

#define PIECE_SIZE 5 /* one character or one \xNN, and a NUL */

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
	size_t len = prof_utf8_decode(text, max, &code);

	if (!len || is_control(code)) {
		snprintf(piece, PIECE_SIZE, "\\x%02x", (unsigned char)*text);
		return 1;
	}
	memcpy(piece, text, len);
	piece[len] = '\0';
	return len;
}

void prof_text_print(FILE *out, const char *text, size_t max)
{
	char piece[PIECE_SIZE];
	size_t at = 0;

	while (at < max && text[at]) {
		at += next_piece(piece, text + at, max - at);
		fputs(piece, out);
	}
}

const char *prof_text_escape(char *buf, size_t size, const char *text,
			     size_t max)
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

const char *name_shown(char buf[SHOWN_SIZE], const char *name)
{
	char cut[PROF_MAX_NAME];

	return prof_text_escape(buf, SHOWN_SIZE, cut,
				prof_label_cut(cut, sizeof(cut), name,
					       strlen(name)));
}

const char *prof_duration_text(char buf[PROF_DURATION_SIZE], uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	locale_t callers = locale_enter();
	double value = (double)ns;
	size_t unit = 0;
	int decimals;

	for (; value >= 999.5 && unit < ARRAY_SIZE(units) - 1; unit++)
		value /= 1000;
	decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
	snprintf(buf, PROF_DURATION_SIZE, "%.*f %s", decimals, value,
		 units[unit]);
	locale_leave(callers);
	return buf;
}
