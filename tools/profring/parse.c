// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "parse.h"

#define DIGITS "0123456789"
#define NS_PER_S 1000000000ULL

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
	static const char prefixes[] = "kmgt";
	const char *unit = skip_decimal(text);
	const char *prefix;

	if (!unit)
		return -EINVAL;
	if (!*unit || !strcasecmp(unit, "b"))
		return strchr(text, '.') ? -EINVAL :
					   scale_decimal(text, 1, bytes);
	prefix = strchr(prefixes, tolower((unsigned char)*unit++));
	if (!prefix || (*unit && strcasecmp(unit, "b") != 0 &&
			strcasecmp(unit, "ib") != 0))
		return -EINVAL;
	return scale_decimal(text, 1024ULL << (10 * (prefix - prefixes)),
			     bytes);
}

int parse_time_ns(const char *text, uint64_t *ns)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", 1000000 },
		{ "s", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ NULL, 0 },
	};
	const char *unit = skip_decimal(text);
	size_t i;

	if (!strcmp(text, "0"))
		return scale_decimal(text, 1, ns);
	for (i = 0; unit && units[i].name; i++)
		if (!strcmp(unit, units[i].name))
			return scale_decimal(text, units[i].ns, ns);
	return -EINVAL;
}
