/* SPDX-License-Identifier: MIT */
/*
 * Untrusted text, made safe to show. Each function reads up to a NUL or @max
 * bytes, whichever comes first; SIZE_MAX suits a C string.
 */
#ifndef PROFRING_TEXT_H
#define PROFRING_TEXT_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Returns the length of the valid UTF-8 character at @text, or 0. */
size_t text_decode(const char *text, size_t max, uint32_t *code);

/* For a terminal: control characters and bad UTF-8 become \xNN. */
void text_print(FILE *out, const char *text, size_t max);

/* The same into @buf, cut to fit between characters. Returns @buf. */
const char *text_escape(char *buf, size_t size, const char *text, size_t max);

/* A copy to free(), in which each byte of bad UTF-8 has become U+FFFD. */
char *text_to_utf8(const char *text, size_t max);

#endif
