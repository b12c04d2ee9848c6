// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "parse.h"

#define NS_PER_S 1000000000ULL

const struct parse_unit parse_size_units[] = {
	{ "K", 1ULL << 10 },
	{ "M", 1ULL << 20 },
	{ "G", 1ULL << 30 },
	{ "T", 1ULL << 40 },
	{},
};

const struct parse_unit parse_time_units[] = {
	{ "ns", 1 },
	{ "us", 1000 },
	{ "ms", 1000000 },
	{ "s", NS_PER_S },
	{ "m", 60 * NS_PER_S },
	{ "h", 3600 * NS_PER_S },
	{},
};

int parse_number(const char *text, uint64_t *value)
{
	int base = strncasecmp(text, "0x", 2) ? 10 : 16;
	char *end;

	/* strtoull() would take a sign, and wrap a negative number. */
	if (!isdigit((unsigned char)*text))
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, &end, base);
	return *end ? -EINVAL : -errno;
}

static bool is_amount(unsigned int types, const char *text)
{
	uint64_t value;

	return (types & PARSE_SIZE &&
		prof_parse_size(text, &value) != -EINVAL) ||
	       (types & PARSE_TIME && prof_parse_time(text, &value) != -EINVAL);
}

const char *parse_take_unit(unsigned int types, int argc, char **argv)
{
	while (optind < argc && *optarg && *argv[optind]) {
		char *joined;

		if (asprintf(&joined, "%s %s", optarg, argv[optind]) < 0)
			break;
		if (!is_amount(types, joined)) {
			free(joined);
			break;
		}
		if (is_amount(types, optarg) && !access(argv[optind], F_OK)) {
			free(joined);
			return argv[optind];
		}
		/* Like any optarg, it lives in argv for good. */
		optarg = joined;
		argv[optind++] = joined;
	}
	return NULL;
}
