/* SPDX-License-Identifier: MIT */
/* Numbers, sizes and times as users type them. 0, -EINVAL or -ERANGE. */
#ifndef PROFRING_PARSE_H
#define PROFRING_PARSE_H

#include <stdint.h>

struct parse_unit {
	const char *name; /* NULL ends a table */
	uint64_t scale;
};

/* Smallest first, and each a multiple of the one before. */
extern const struct parse_unit parse_size_units[], parse_time_units[];

/* Decimal, or hexadecimal after 0x. */
int parse_number(const char *text, uint64_t *value);

/* K, M, G and T are powers of 1024 however they are spelled: k, KB, KiB. */
int parse_size(const char *text, uint64_t *bytes);

/* Every time but 0 needs a unit: ns, us, ms, s, m or h. */
int parse_time_ns(const char *text, uint64_t *ns);

#endif
