/* SPDX-License-Identifier: MIT */
/* Numbers as users type them, and the units of sizes and times. */
#ifndef PROFRING_PARSE_H
#define PROFRING_PARSE_H

#include <profring/schema.h>

struct parse_unit {
	const char *name; /* NULL ends a table */
	uint64_t scale;
};

/* Smallest first, and each a multiple of the one before. */
extern const struct parse_unit parse_size_units[], parse_time_units[];

/* Decimal, or hexadecimal after 0x. Returns 0, -EINVAL or -ERANGE. */
int parse_number(const char *text, uint64_t *value);

#endif
