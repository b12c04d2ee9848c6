// SPDX-License-Identifier: MIT
/* Sizes and times as users type them, in flags and in the environment. */
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include <profring/schema.h>

#include "base/error.h"
#include "base/scale.h"

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"
/* Text that is pasted from a page or a spreadsheet has these. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define NARROW_SPACE "\xe2\x80\xaf"

#define A_SIZE "a size, such as 4096, 32K or 2MiB"
#define A_TIME "a time, such as 50us, 10ms or 2s"

struct unit {
	uint64_t scale; /* 0 ends a table */
	const char *names; /* in lower case, with a space after each */
};

static const struct unit size_units[] = {
	{ 1, "b byte bytes " },
	{ 1ULL << 10, "k kb ki kib kilobyte kilobytes " },
	{ 1ULL << 20, "m mb mi mib megabyte megabytes " },
	{ 1ULL << 30, "g gb gi gib gigabyte gigabytes " },
	{ 1ULL << 40, "t tb ti tib terabyte terabytes " },
	{},
};

/* The escapes are the micro sign and the Greek mu. */
static const struct unit time_units[] = {
	{ 1, "ns nsec nanosecond nanoseconds " },
	{ 1000, "us \xc2\xb5s \xce\xbcs usec microsecond microseconds " },
	{ 1000000, "ms msec millisecond milliseconds " },
	{ PROF_NS_PER_S, "s sec secs second seconds " },
	{ 60ULL * PROF_NS_PER_S, "m min mins minute minutes " },
	{ 3600ULL * PROF_NS_PER_S, "h hr hrs hour hours " },
	{ 86400ULL * PROF_NS_PER_S, "d day days " },
	{},
};

/* A number and the word after it. Each part may be empty. */
struct term {
	const char *whole, *fraction, *unit;
	size_t whole_size, fraction_size, unit_size;
};

static size_t blank_size(const char *text)
{
	if (!strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
		return strlen(NO_BREAK_SPACE);
	if (!strncmp(text, NARROW_SPACE, strlen(NARROW_SPACE)))
		return strlen(NARROW_SPACE);
	return strspn(text, BLANKS);
}

static const char *skip_blanks(const char *text)
{
	while (blank_size(text))
		text += blank_size(text);
	return text;
}

/* Returns what follows the term, or NULL if @text starts with no number. */
static const char *read_term(const char *text, struct term *term)
{
	*term = (struct term){ .whole = skip_blanks(text) };
	term->whole_size = strspn(term->whole, DIGITS);
	text = term->whole + term->whole_size;
	if (*text == '.') {
		term->fraction = text + 1;
		term->fraction_size = strspn(term->fraction, DIGITS);
		text = term->fraction + term->fraction_size;
	}
	if (!(term->fraction ? term->fraction_size : term->whole_size))
		return NULL;
	term->unit = skip_blanks(text);
	for (text = term->unit;
	     !strchr(DIGITS ".", *text) && !blank_size(text);)
		text++;
	term->unit_size = text - term->unit;
	return skip_blanks(text);
}

/* Not strncasecmp(): the answer must not depend on the locale. */
static bool has_unit(const struct term *term, const char *name)
{
	for (size_t i = 0; i < term->unit_size; i++) {
		char c = term->unit[i];

		if (name[i] != (c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c))
			return false;
	}
	return name[term->unit_size] == ' ';
}

/* What the term's unit multiplies by, or 0 if it is not among @units. */
static uint64_t scale_of(const struct term *term, const struct unit *units)
{
	for (; units->scale; units++)
		for (const char *name = units->names; *name;
		     name += strcspn(name, " ") + 1)
			if (has_unit(term, name))
				return units->scale;
	return 0;
}

/* Returns false if the sum does not fit. */
static bool add_term(const struct term *term, uint64_t scale, uint64_t *sum)
{
	uint64_t whole = 0, part = 0;

	for (size_t i = 0; i < term->whole_size; i++)
		if (__builtin_mul_overflow(whole, 10, &whole) ||
		    __builtin_add_overflow(whole, term->whole[i] - '0', &whole))
			return false;
	for (size_t i = term->fraction_size; i; i--)
		part = (part + (term->fraction[i - 1] - '0') * scale) / 10;
	return !__builtin_mul_overflow(whole, scale, &whole) &&
	       !__builtin_add_overflow(*sum, whole, sum) &&
	       !__builtin_add_overflow(*sum, part, sum);
}

static int too_large(const char *text)
{
	return prof_fail(-ERANGE, "%s is too large", text);
}

static int refuse(const char *text, const char *wanted, const char *cause)
{
	if (strchr(text, ','))
		cause = "a comma can mean two things, so leave it out or write a point";
	return prof_fail(-EINVAL, "'%s' is not %s: %s", text, wanted, cause);
}

static int refuse_unit(const char *text, const char *wanted,
		       const struct term *term)
{
	if (!term->unit_size || strchr(text, ','))
		return refuse(text, wanted, "it needs a unit");
	return prof_fail(-EINVAL,
			 "'%s' is not %s: '%.*s' is not one of its units", text,
			 wanted, (int)term->unit_size, term->unit);
}

int prof_parse_size(const char *text, uint64_t *bytes)
{
	struct term term;
	const char *rest = read_term(text, &term);
	uint64_t scale, sum = 0;

	if (!rest)
		return refuse(text, A_SIZE, "it must start with a number");
	scale = term.unit_size ? scale_of(&term, size_units) : 1;
	if (!scale)
		return refuse_unit(text, A_SIZE, &term);
	if (*rest)
		return refuse(text, A_SIZE, "it takes one number and one unit");
	if (scale == 1 && term.fraction)
		return refuse(text, A_SIZE, "bytes are whole");
	if (!add_term(&term, scale, &sum))
		return too_large(text);
	*bytes = sum;
	return 0;
}

int prof_parse_time(const char *text, uint64_t *ns)
{
	const char *rest = skip_blanks(text);
	uint64_t larger = UINT64_MAX, sum = 0;

	if (*rest == '0' && !*skip_blanks(rest + 1)) {
		*ns = 0;
		return 0;
	}
	do {
		struct term term;
		uint64_t scale;

		rest = read_term(rest, &term);
		if (!rest)
			return refuse(text, A_TIME, "a number is missing");
		scale = scale_of(&term, time_units);
		/* Where a size would do as well, 10M is one. */
		if (!scale || (term.unit_size == 1 && *term.unit == 'M'))
			return refuse_unit(text, A_TIME, &term);
		if (scale >= larger)
			return refuse(text, A_TIME, "larger units go first");
		if (!add_term(&term, scale, &sum))
			return too_large(text);
		larger = scale;
	} while (*rest);
	*ns = sum;
	return 0;
}
