// SPDX-License-Identifier: MIT
/* Sizes and times as users type them, in flags and in the environment. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <profring/schema.h>

#include "base/error.h"
#include "base/scale.h"

#define DIGITS "0123456789"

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

static int too_large(const char *text)
{
	return prof_fail(-ERANGE, "%s is too large", text);
}

static int scale_decimal(const char *text, uint64_t unit, uint64_t *value)
{
	uint64_t fraction = 0;
	char *end;

	errno = 0;
	*value = strtoull(text, &end, 10);
	if (errno || __builtin_mul_overflow(*value, unit, value))
		return too_large(text);
	if (*end == '.') {
		size_t i;

		for (i = strspn(end + 1, DIGITS); i; i--)
			fraction = (fraction + (end[i] - '0') * unit) / 10;
	}
	return __builtin_add_overflow(*value, fraction, value) ?
		       too_large(text) :
		       0;
}

/* What @unit multiplies a size by, or 0. */
static uint64_t size_scale(const char *unit)
{
	static const char prefixes[] = "KMGT";
	const char *prefix = strchr(prefixes, toupper((unsigned char)*unit));

	if (!*unit || !strcasecmp(unit, "b"))
		return 1;
	if (!prefix || (unit[1] && strcasecmp(unit + 1, "b") != 0 &&
			strcasecmp(unit + 1, "ib") != 0))
		return 0;
	return 1ULL << 10 * (prefix - prefixes + 1);
}

int prof_parse_size(const char *text, uint64_t *bytes)
{
	const char *unit = skip_decimal(text);
	uint64_t scale = unit ? size_scale(unit) : 0;

	if (!scale || (scale == 1 && strchr(text, '.')))
		return prof_fail(-EINVAL,
				 "'%s' is not a size, such as 4096, 32K or 2MiB",
				 text);
	return scale_decimal(text, scale, bytes);
}

int prof_parse_time(const char *text, uint64_t *ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s", "m", "h" };
	const char *unit = skip_decimal(text);
	uint64_t scale = 1;

	if (!strcmp(text, "0"))
		return scale_decimal(text, 1, ns);
	for (size_t i = 0; unit && i < sizeof(units) / sizeof(*units); i++) {
		if (!strcmp(unit, units[i]))
			return scale_decimal(text, scale, ns);
		scale *= scale < PROF_NS_PER_S ? 1000 : 60;
	}
	return prof_fail(-EINVAL,
			 "'%s' is not a time, such as 50us, 10ms or 2s", text);
}
