/* SPDX-License-Identifier: MIT */
/*
 * The data of a report's page; types.d.ts has its shapes. A million tasks would
 * be slow to load as JSON numbers, so a track's are packed into one string: five
 * bits of a number to a character, the low ones first, with 32 added if more follow.
 */
#ifndef PROFRING_OUTPUT_HTML_HTML_H
#define PROFRING_OUTPUT_HTML_HTML_H

#include "analysis/array.h"
#include "output/document.h"

enum slice_flag {
	SLICE_CRITICAL = 1 << 0,
	SLICE_UNTIMED = 1 << 1,
	SLICE_OPEN = 1 << 2, /* its end is not here */
	SLICE_INSTANT = 1 << 3,
};

#define SLICE_FLAG_BITS 4

/* The runs of which the page holds the records, and where it puts them. */
struct detail {
	FILE *out;
	const struct prof_report *report;
	bool *wanted; /* by run index */
	DECLARE_ARRAY(windows, struct prof_extent); /* in order, and apart */
	uint64_t origin; /* of the page's times, as of --from and --to */
};

static inline void pack(FILE *out, uint64_t number)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (; number >= 32; number >>= 5)
		putc_unlocked(digits[32 | (number & 31)], out);
	putc_unlocked(digits[number], out);
}

/* One more, so that what is unknown wraps to 0. */
static inline void pack_count(FILE *out, uint64_t count)
{
	pack(out, count + 1);
}

/* How far @value is from *@last, with the sign in the lowest bit; and moves that. */
static inline void pack_change(FILE *out, uint64_t *last, uint64_t value)
{
	pack(out,
	     value >= *last ? (value - *last) << 1 : (*last - value) << 1 | 1);
	*last = value;
}

/* A script's number holds 53 bits, so an id that is not just past the last goes in halves. */
static inline void pack_id(FILE *out, uint64_t *last, uint64_t id)
{
	if (id >= *last && id >> 32 == *last >> 32) {
		pack_count(out, id - *last);
	} else {
		pack(out, 0);
		pack(out, id >> 32);
		pack(out, id & UINT32_MAX);
	}
	*last = id;
}

static inline void pack_slice(FILE *out, uint64_t *now, uint64_t start,
			      uint64_t end, uint64_t label, uint32_t flags)
{
	pack_change(out, now, start);
	pack(out, end > start ? end - start : 0);
	pack(out, label << SLICE_FLAG_BITS | flags);
}

/* Around JSON that the page's scripts find by its name. */
__printf(2, 3) void html_begin_data(FILE *out, const char *fmt, ...);
void html_end_data(FILE *out);
/* Writes @before, and then takes @value. */
int html_put(FILE *out, const char *before, json_t *value);

/* report.c: all of the data. */
int html_write_report(FILE *out, const struct prof_report *report);
/* collectors.c: for each run, its collectors' tracks, graph and critical path. */
int html_write_collectors(const struct detail *detail);
/* events.c: the tracks of all other kinds, and of loss. */
int html_write_events(const struct detail *detail);

#endif
