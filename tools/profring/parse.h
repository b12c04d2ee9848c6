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

#define PARSE_SIZE (1U << 0)
#define PARSE_TIME (1U << 1)

/*
 * Call it after getopt() has given a flag whose value has one of those @types.
 * The words that follow are taken into optarg while they continue the value, as
 * the KiB of "4 KiB" does. Returns null, or the word at which it stopped because
 * that could as well be a file's name.
 */
const char *parse_take_unit(unsigned int types, int argc, char **argv);

#endif
