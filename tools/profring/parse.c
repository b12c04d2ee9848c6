// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "parse.h"

#define DIGITS "0123456789"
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

/* Returns what follows DIGITS[.DIGITS], or NULL if @text does not start so. */
static const char *skip_decimal(const char *text)
{
	size_t n = strspn(text, DIGITS);

	if (n && text[n] == '.') {
		text += n + 1;
		n = strspn(text, DIGITS);
	}
	return n ? text + n : NULL;
}

static int scale_decimal(const char *text, uint64_t unit, uint64_t *value)
{
	uint64_t fraction = 0;
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	if (errno || __builtin_mul_overflow(*value, unit, value))
		return -ERANGE;
	if (*end == '.') {
		size_t i;

		for (i = strspn(end + 1, DIGITS); i; i--)
			fraction = (fraction + (end[i] - '0') * unit) / 10;
	}
	return __builtin_add_overflow(*value, fraction, value) ? -ERANGE : 0;
}

int parse_size(const char *text, uint64_t *bytes)
{
	const char *rest = skip_decimal(text);
	const struct parse_unit *unit;

	if (!rest)
		return -EINVAL;
	if (!*rest || !strcasecmp(rest, "b"))
		return strchr(text, '.') ? -EINVAL :
					   scale_decimal(text, 1, bytes);
	if (rest[1] && strcasecmp(rest + 1, "b") != 0 &&
	    strcasecmp(rest + 1, "ib") != 0)
		return -EINVAL;
	for (unit = parse_size_units; unit->name; unit++)
		if (toupper((unsigned char)*rest) == *unit->name)
			return scale_decimal(text, unit->scale, bytes);
	return -EINVAL;
}

int parse_time_ns(const char *text, uint64_t *ns)
{
	const char *rest = skip_decimal(text);
	const struct parse_unit *unit;

	if (!strcmp(text, "0"))
		return scale_decimal(text, 1, ns);
	for (unit = parse_time_units; rest && unit->name; unit++)
		if (!strcmp(rest, unit->name))
			return scale_decimal(text, unit->scale, ns);
	return -EINVAL;
}
