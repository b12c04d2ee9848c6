/* SPDX-License-Identifier: MIT */
#ifndef PROFRING_ADAPTERS_WIDE_H
#define PROFRING_ADAPTERS_WIDE_H

#include <wchar.h>

/* A copy in UTF-8, to be freed. Null for null, and without memory. */
char *wide_to_utf8(const wchar_t *text);

#endif
